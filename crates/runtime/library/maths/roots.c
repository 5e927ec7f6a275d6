// Square and cube roots.

SHARED real refined_rsqrt(real x, real estimate) {
  return mad(estimate, mad(x * estimate, estimate * -0.5f, 0.5f), estimate);
}

// Within two units in the last place, for a positive normal number.
SHARED real inverse_root(real x) {
  real estimate = device_rsqrt(x);
  UNROLLED for (int bits = 24; bits < PRECISION; bits *= 2) estimate = refined_rsqrt(x, estimate);
  return estimate;
}

// Within one unit in the last place, for a positive number far from overflow and underflow.
SHARED real root(real x) {
  real inverse = inverse_root(x);
  real estimate = x * inverse;
  return mad(mad(-estimate, estimate, x), inverse / 2, estimate);
}

SHARED Pair pair_root(Pair x) {
  real inverse = inverse_root(x.hi);
  real estimate = x.hi * inverse;
  return ordered_sum(estimate, (residual(x.hi, estimate, estimate) + x.lo) * (inverse / 2));
}

// A significand in [1, 4), and the exponent of its root.
SHARED Parts radicand(real x) {
  Parts parts = parts_of(x);
  return (Parts){parts.exponent & 1 ? 2 * parts.significand : parts.significand,
                 parts.exponent >> 1};
}

SHARED real root_or_special(real x, real root) {
  return (is_zero(x) | (x == INFINITY)) ? x : (has_sign(x) | is_nan(x)) ? NAN : root;
}

ROUTINE real rounded_sqrt(real x) {
  Parts parts = radicand(x);
  real close = pair_root(single(parts.significand)).hi;
  // The squares of the two nearest midpoints differ from that of `close` by a little over `reach`.
  real rest = residual(parts.significand, close, close), reach = close * ULP_OF_ONE;
  real step = rest > reach ? ULP_OF_ONE : rest <= -reach ? -ULP_OF_ONE : 0;
  return root_or_special(x, (close + step) * power_of_two(parts.exponent));
}

#if WIDTH == 32
ROUTINE real sqrt(real x) {
  bool is_small = x < 0x1p-64f;
  real moderate = x * (is_small ? 0x1p64f : 0x1p-2f);
  return root_or_special(moderate, root(moderate) * (is_small ? 0x1p-32f : 2));
}
#endif

ROUTINE real rsqrt(real x) {
  Parts parts = radicand(x);
  real result = inverse_root(parts.significand) * power_of_two(-parts.exponent);
  if (is_zero(x)) return with_sign_of(INFINITY, x);
  return x == INFINITY ? 0 : (has_sign(x) | is_nan(x)) ? NAN : result;
}

ROUTINE real cbrt(real x) {
  Parts parts = parts_of(x);
  unsigned raised = parts.exponent + 6 * BIAS;
  // A product, since the optimiser would narrow a division to 16 bits.
  unsigned third = device_high_product(raised, 0x55555556), rest = raised - 3 * third;
  real cube = parts.significand * power_of_two(rest);
  real estimate =
      POLYNOMIAL(parts.significand, CBRT_TERMS) * (rest == 0 ? 1 : rest == 1 ? CBRT_2 : CBRT_4);
  UNROLLED for (int step = 0; step < WIDTH / 32; step++) {
    real square = estimate * estimate;
    estimate += device_quotient(mad(-square, estimate, cube), 3 * square);
  }
  return is_ordinary(x) ? with_sign_of(estimate * power_of_two(third - 2 * BIAS), x) : x;
}
