// Sines, cosines and tangents, of radians and of half turns.

// These two take at most an eighth of a turn.
SHARED Pair small_sine(Pair x) {
  real square = x.hi * x.hi;
  return pair(x.hi, mad(x.hi * square, POLYNOMIAL(square, SIN_TERMS), x.lo));
}

SHARED Pair small_cosine(Pair x) {
  real square = x.hi * x.hi;
  return pair(1, mad(square, POLYNOMIAL(square, COS_TERMS), -x.hi * x.lo));
}

SHARED real sine(Angle angle) {
  Pair result = angle.quarters & 1 ? small_cosine(angle.rest) : small_sine(angle.rest);
  return negated_if(angle.quarters & 2, rounded(result));
}

SHARED real cosine(Angle angle) { return sine((Angle){angle.rest, angle.quarters + 1}); }

SHARED real tangent(Angle angle) {
  Pair rise = normalized(small_sine(angle.rest)), run = normalized(small_cosine(angle.rest));
  bool is_steep = angle.quarters & 1;
  return pair_quotient(is_steep ? negative(run) : rise, is_steep ? rise : run).hi;
}

ROUTINE real2 sincos(real x) {
  if (!is_finite(x)) return (real2){NAN, NAN};
  Angle angle = reduce_radians(magnitude(x));
  return (real2){magnitude(x) < TINY ? x : negated_if(has_sign(x), sine(angle)), cosine(angle)};
}

// The two share nearly all of their work, and a driver drops the rest.
ROUTINE real sin(real x) { return sincos(x).x; }
ROUTINE real cos(real x) { return sincos(x).y; }

ROUTINE real tan(real x) {
  if (!is_finite(x)) return NAN;
  return magnitude(x) < TINY ? x : negated_if(has_sign(x), tangent(reduce_radians(magnitude(x))));
}

// The sine or the tangent of so few half turns is their angle.
SHARED bool is_sliver(real half_turns) { return magnitude(half_turns) < TINY / 4; }

ROUTINE real sinpi(real x) {
  if (!is_finite(x)) return NAN;
  if (is_sliver(x)) return x * pair(PI_PIECES).hi;
  return negated_if(has_sign(x), is_whole(x) ? 0 : sine(reduce_half_turns(magnitude(x))));
}

ROUTINE real cospi(real x) {
  if (!is_finite(x)) return NAN;
  real result = cosine(reduce_half_turns(magnitude(x)));
  return result == 0 ? 0 : result;
}

ROUTINE real tanpi(real x) {
  if (!is_finite(x)) return NAN;
  if (is_sliver(x)) return x * pair(PI_PIECES).hi;
  Angle angle = reduce_half_turns(magnitude(x));
  real on_axis = negated_if(angle.quarters & 2, angle.quarters & 1 ? INFINITY : 0);
  return negated_if(has_sign(x), angle.rest.hi == 0 ? on_axis : tangent(angle));
}
