// Inverse sines, cosines and tangents, in radians and in half turns.

// The angle `eighths` * pi / 4 + `rest`, with the sign of `sign`.
typedef struct {
  real eighths, rest, sign;
} Direction;

SHARED real in_radians(Direction angle) {
  Pair eighth = pair(QUARTER_PI_SHORT_PIECES);
  real sum = mad(angle.eighths, eighth.hi, mad(angle.eighths, eighth.lo, angle.rest));
  return with_sign_of(sum, angle.sign);
}

SHARED real in_half_turns(Direction angle) {
  return with_sign_of(mad(angle.rest, INVERSE_PI, angle.eighths / 4), angle.sign);
}

// `eighths` * pi / 4 less the angle's magnitude.
SHARED Direction taken_from(real eighths, Direction angle) {
  return (Direction){eighths - angle.eighths, -angle.rest, angle.sign};
}

// Near 1, asin(x) is pi / 2 - 2 asin(sqrt((1 - x) / 2)).
SHARED Direction inverse_sine(real x) {
  real size = magnitude(x);
  if (!(size < 1)) return (Direction){2, size == 1 ? 0 : NAN, x};
  bool is_steep = size > 0.5f;
  real square = is_steep ? (1 - size) / 2 : size * size;
  Pair sine = is_steep ? pair_root(single(square)) : single(size);
  real angle = sine.hi + mad(sine.hi * square, POLYNOMIAL(square, ASIN_TERMS), sine.lo);
  return (Direction){is_steep ? 2 : 0, is_steep ? -2 * angle : angle, x};
}

SHARED Direction inverse_cosine(real x) {
  Direction angle = inverse_sine(x);
  return x < 0 ? (Direction){2 + angle.eighths, angle.rest, 1}
               : (Direction){2 - angle.eighths, -angle.rest, 1};
}

// The eighths and the rest of the direction of (x, |y|).
ROUTINE real2 upper_direction(real y, real x) {
  if (is_nan(x) | is_nan(y)) return (real2){0, NAN};
  bool is_steep = has_greater_magnitude(y, x);
  real shorter = is_steep ? x : y, longer = is_steep ? y : x;
  Direction angle = {is_infinite(shorter) ? 1 : 0, 0, 1};
  if (is_ordinary(shorter) & is_ordinary(longer)) {
    // A slope below 2^-PRECISION is its own angle, so the rest of its exponent can come last.
    Parts top = parts_of(shorter), bottom = parts_of(longer);
    int gap = clamp_int(top.exponent - bottom.exponent, -BIAS - 2 * PRECISION, 0);
    int first = gap < -PRECISION ? -PRECISION : gap;
    real rise = top.significand * power_of_two(first), run = bottom.significand;
    // Nearer to the diagonal, the angle is measured from that.
    bool is_diagonal = 2 * rise > run;
    real slope = quotient(is_diagonal ? rise - run : rise, is_diagonal ? rise + run : run);
    real square = slope * slope;
    angle.eighths = is_diagonal ? 1 : 0;
    angle.rest = scaled(mad(slope * square, POLYNOMIAL(square, ATAN_TERMS), slope), gap - first);
  }
  if (is_steep) angle = taken_from(2, angle);
  if (has_sign(x)) angle = taken_from(4, angle);
  return (real2){angle.eighths, angle.rest};
}

SHARED Direction direction(real y, real x) {
  real2 upper = upper_direction(y, x);
  return (Direction){upper.x, upper.y, y};
}

ROUTINE real asin(real x) { return magnitude(x) < TINY ? x : in_radians(inverse_sine(x)); }
ROUTINE real acos(real x) { return in_radians(inverse_cosine(x)); }
ROUTINE real atan(real x) { return magnitude(x) < TINY ? x : in_radians(direction(x, 1)); }
ROUTINE real atan2(real y, real x) { return in_radians(direction(y, x)); }
ROUTINE real asinpi(real x) { return in_half_turns(inverse_sine(x)); }
ROUTINE real acospi(real x) { return in_half_turns(inverse_cosine(x)); }
ROUTINE real atanpi(real x) { return in_half_turns(direction(x, 1)); }
ROUTINE real atan2pi(real y, real x) { return in_half_turns(direction(y, x)); }
