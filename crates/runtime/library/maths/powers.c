// Powers, as the exponential of a multiple of a logarithm.

// |x|^y, where neither is a NaN, and y is 0 only if x is ordinary.
ROUTINE real power_of_magnitude(real x, Pair y) {
  if (!is_ordinary(x)) return is_zero(x) == has_sign(y.hi) ? INFINITY : 0;
  // With a greater exponent, even the neighbours of 1 overflow or vanish.
  y.hi = clamp_magnitude(y.hi, power_of_two(PRECISION + 12));
  return value_of(exponential(pair_product(long_log(x), y)));
}

SHARED Pair pair_of_int(int n) { return ordered_sum(n & ~255, n & 255); }

ROUTINE real pow(real x, real y) {
  if (x == 1 || is_zero(y)) return 1;
  // A subnormal exponent is a fraction, even if arithmetic takes it for 0.
  bool is_fraction = !is_whole(y) | (exponent_field(y) == 0);
  if (is_nan(x) | is_nan(y) | (has_sign(x) & is_ordinary(x) & is_fraction)) return NAN;
  bool is_odd = !is_fraction & !is_whole(y / 2);
  return negated_if(has_sign(x) & is_odd, power_of_magnitude(x, single(y)));
}

ROUTINE real powr(real x, real y) {
  bool is_indeterminate = is_ordinary(x) ? (x == 1) & is_infinite(y) : is_zero(y);
  if (is_nan(x) | is_nan(y) | (has_sign(x) & !is_zero(x)) | is_indeterminate) return NAN;
  return power_of_magnitude(x, single(y));
}

ROUTINE real pown(real x, int n) {
  if (n == 0) return 1;
  return is_nan(x) ? x : negated_if(has_sign(x) & n, power_of_magnitude(x, pair_of_int(n)));
}

ROUTINE real rootn(real x, int n) {
  if ((n == 0) | is_nan(x) | (has_sign(x) & !is_zero(x) & ~n)) return NAN;
  Pair inverse = pair_quotient(single(1), pair_of_int(n));
  return negated_if(has_sign(x) & n, power_of_magnitude(x, inverse));
}
