// The functions whose results are exact, or rounded once. None computes with a subnormal number,
// apart from `fdim` and `fract`.

// `x` * 2^`exponent`, rounded once. The head is ordinary, and only the tail's sign counts.
ROUTINE real round_scaled(Pair x, int exponent) {
  Parts head = parts_of(x.hi);
  exponent += head.exponent;
  if (exponent > BIAS) return with_sign_of(INFINITY, x.hi);
  if (exponent >= LEAST_EXPONENT)
    return with_sign_of(head.significand * power_of_two(exponent), x.hi);

  // A sum with 1 has the last place of a subnormal number, and its fraction.
  int shift = clamp_int(exponent - LEAST_EXPONENT, -PRECISION - 2, 0);
  Pair sum = ordered_sum(1, head.significand * power_of_two(shift));
  real tail = negated_if(has_sign(x.hi), x.lo);
  bool is_false_tie = magnitude(sum.lo) == ULP_OF_ONE / 2 && (sum.lo > 0 ? tail > 0 : tail < 0);
  real biased = is_false_tie ? sum.hi + 2 * sum.lo : sum.hi;
  return with_sign_of(with_high_word(biased, high_word(biased) - HIGH_WORD_OF_ONE), x.hi);
}

ROUTINE real ldexp(real x, int exponent) {
  return is_ordinary(x) ? round_scaled(single(x), clamp_int(exponent, -4 * BIAS, 4 * BIAS)) : x;
}

ROUTINE real2 frexp(real x) {
  Parts parts = parts_of(x);
  if (!is_ordinary(x)) return (real2){x, 0};
  return (real2){with_sign_of(parts.significand / 2, x), parts.exponent + 1};
}

// OpenCL C's FP_ILOGB0 is the least integer, and its FP_ILOGBNAN the greatest.
ROUTINE int ilogb(real x) {
  return is_zero(x) ? -__INT_MAX__ - 1 : is_finite(x) ? parts_of(x).exponent : __INT_MAX__;
}

ROUTINE real logb(real x) {
  return is_zero(x) ? -INFINITY : is_finite(x) ? parts_of(x).exponent : magnitude(x);
}

// Compares encodings, since a comparison may take every subnormal number for zero.
SHARED bool has_greater_magnitude(real x, real y) {
  unsigned left = high_word(x) << 1, right = high_word(y) << 1;
  return left == right ? low_word(x) > low_word(y) : left > right;
}

ROUTINE real nextafter(real x, real y) {
  if (is_nan(x) | is_nan(y)) return NAN;
  if (is_zero(x)) return is_zero(y) ? y : with_sign_of(neighbour(0, true), y);
  if (has_sign(x) != has_sign(y) || has_greater_magnitude(x, y)) return neighbour(x, false);
  return has_greater_magnitude(y, x) ? neighbour(x, true) : y;
}

SHARED real by_magnitude(real x, real y, bool wants_greater) {
  if (is_nan(x) | is_nan(y)) return is_nan(x) ? y : x;
  bool is_greater = has_greater_magnitude(x, y) || (!has_greater_magnitude(y, x) && has_sign(y));
  return is_greater == wants_greater ? x : y;
}

ROUTINE real maxmag(real x, real y) { return by_magnitude(x, y, true); }
ROUTINE real minmag(real x, real y) { return by_magnitude(x, y, false); }
ROUTINE real fdim(real x, real y) { return x <= y ? 0 : x - y; }

SHARED real2 fraction_up_to(real x, real most) {
  if (is_nan(x)) return (real2){x, x};
  if (x == 0) return (real2){with_sign_of(0, x), with_sign_of(0, x)};
  if (is_infinite(x)) return (real2){with_sign_of(0, x), x};
  real whole = whole_below(x);
  return (real2){lesser(x - whole, most), whole};
}

ROUTINE real2 fract(real x) { return fraction_up_to(x, 1 - ULP_OF_ONE / 2); }

ROUTINE real rounded_quotient(real x, real y) {
  bool is_negative = has_sign(x) != has_sign(y);
  if (!(is_ordinary(x) & is_ordinary(y))) {
    bool is_large = is_infinite(x) | is_zero(y), is_small = is_zero(x) | is_infinite(y);
    if (is_nan(x) | is_nan(y) | (is_large & is_small)) return NAN;
    return negated_if(is_negative, is_large ? INFINITY : 0);
  }
  // The quotient of the significands is in [1, 2), so its last place is known.
  Parts top = parts_of(x), bottom = parts_of(y);
  bool borrows = top.significand < bottom.significand;
  real dividend = borrows ? 2 * top.significand : top.significand, divisor = bottom.significand;
  real close = pair_quotient(single(dividend), single(divisor)).hi;
  real rest = residual(dividend, close, divisor);
  bool is_off = magnitude(rest) > divisor * (ULP_OF_ONE / 2);
  Pair result = is_off ? pair(close + with_sign_of(ULP_OF_ONE, rest), -rest) : pair(close, rest);
  return negated_if(is_negative, round_scaled(result, top.exponent - bottom.exponent - borrows));
}

// An inexact sum gets an odd last bit, so that rounding it again to fewer bits is rounding once.
SHARED real sum_to_odd(real x, real y) {
  Pair sum = exact_sum(x, y);
  bool is_odd = (WIDTH == 32 ? high_word(sum.hi) : low_word(sum.hi)) & 1;
  if (is_odd || !(magnitude(sum.lo) > 0)) return sum.hi;
  return neighbour(sum.hi, has_sign(sum.hi) == has_sign(sum.lo));
}

// Boldo and Melquiond's method, on the significands.
ROUTINE real fma(real x, real y, real z) {
  bool is_negative = has_sign(x) != has_sign(y);
  bool has_zero = is_zero(x) | is_zero(y);
  if (!(is_finite(x) & is_finite(y)))
    return (has_zero | is_nan(x) | is_nan(y)) ? NAN : negated_if(is_negative, INFINITY) + z;
  if (has_zero) return is_zero(z) ? negated_if(is_negative & has_sign(z), 0) : z;
  if (!is_finite(z)) return z;

  Parts left = parts_of(x), right = parts_of(y), addend = parts_of(z);
  int exponent = left.exponent + right.exponent;
  int lead = addend.exponent - exponent;
  if (!is_zero(z) && lead > PRECISION + 3) return z;
  // An addend far below the product's last bit can only break a tie.
  real aligned = addend.significand * power_of_two(clamp_int(lead, -2 * PRECISION - 4, BIAS));
  Pair product = exact_product(negated_if(is_negative, left.significand), right.significand);
  Pair heads = exact_sum(is_zero(z) ? 0 : with_sign_of(aligned, z), product.hi);
  Pair sum = exact_sum(heads.hi, sum_to_odd(heads.lo, product.lo));
  return sum.hi == 0 ? 0 : round_scaled(sum, exponent);
}

// So many bits of a quotient, times half of a divisor, are exact.
enum { BITS_PER_STEP = PRECISION / 2 - 2 };

// The remainder, and the last seven bits of the quotient, which is rounded to nearest or to zero.
SHARED real2 long_division(real x, real y, bool is_to_nearest) {
  if (!is_finite(x) | is_nan(y) | is_zero(y)) return (real2){NAN, 0};
  Parts top = parts_of(x), bottom = parts_of(y);
  int gap = top.exponent - bottom.exponent;
  if (is_zero(x) | is_infinite(y) | (gap < -1)) return (real2){x, 0};

  real divisor = bottom.significand, inverse = reciprocal(divisor);
  Pair split = halves(divisor);
  real rest = gap < 0 ? top.significand / 2 : top.significand;
  unsigned count = 0;
  while (gap >= 0) {
    int step = gap < BITS_PER_STEP ? gap : BITS_PER_STEP;
    rest *= power_of_two(step);
    real digit = nearest_whole(rest * inverse);
    rest = mad(-digit, split.lo, mad(-digit, split.hi, rest));
    count = (count << step) + (int)digit;
    gap = gap > step ? gap - step : -1;
  }
  if (rest < 0) rest += divisor, count--;
  if (is_to_nearest && (count & 1 ? 2 * rest >= divisor : 2 * rest > divisor))
    rest -= divisor, count++;

  real remainder = rest == 0 ? 0 : round_scaled(single(rest), bottom.exponent);
  int last_bits = count & 127;
  return (real2){negated_if(has_sign(x), remainder),
                 has_sign(x) != has_sign(y) ? -last_bits : last_bits};
}

ROUTINE real fmod(real x, real y) { return long_division(x, y, false).x; }
ROUTINE real2 remquo(real x, real y) { return long_division(x, y, true); }
ROUTINE real remainder(real x, real y) { return remquo(x, y).x; }
