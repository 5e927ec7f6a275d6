// A function of `half` is that of `float`, rounded. These are the ones for which that would be
// wrong. They too take and give floats.

enum { HALF_PRECISION = 11, HALF_LEAST_EXPONENT = -14 };
#define GREATEST_HALF 65504.0f

// The product is exact.
ROUTINE real fma_for_half(real x, real y, real z) { return sum_to_odd(x * y, z); }

ROUTINE real2 fract_for_half(real x) {
  return fraction_up_to(x, 1 - power_of_two(-HALF_PRECISION));
}

ROUTINE real nextafter_for_half(real x, real y) {
  if (is_nan(x) | is_nan(y)) return NAN;
  if (x == y) return y;
  if (is_infinite(x)) return with_sign_of(GREATEST_HALF, x);
  // The next float lies in the gap that is to be crossed.
  int exponent = clamp_int(exponent_field(nextafter(x, y)) - BIAS, HALF_LEAST_EXPONENT, BIAS);
  real gap = power_of_two(exponent - (HALF_PRECISION - 1));
  real next = x < y ? x + gap : x - gap;
  return next == 0 ? with_sign_of(0, x) : next;
}
