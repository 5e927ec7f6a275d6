// Lengths and directions, without overflow or underflow on the way. A shorter vector is padded with
// zeros.

SHARED real largest_magnitude(real4 v) {
  return greater(greater(magnitude(v.x), magnitude(v.y)), greater(magnitude(v.z), magnitude(v.w)));
}

// The power of two that brings a number near 1.
SHARED int levelling_exponent(real x) {
  return clamp_int(BIAS - exponent_field(x), LEAST_EXPONENT, BIAS);
}

SHARED real sum_of_squares(real4 v) { return mad(v.x, v.x, v.y * v.y) + mad(v.z, v.z, v.w * v.w); }

SHARED bool has_infinity(real4 v) {
  return is_infinite(v.x) | is_infinite(v.y) | is_infinite(v.z) | is_infinite(v.w);
}

SHARED real norm(real4 v) {
  int exponent = levelling_exponent(largest_magnitude(v));
  real sum = sum_of_squares(v * power_of_two(exponent));
  // The optimiser would make comparisons a test of class, which takes a 64-bit integer.
  bool is_normal = exponent_field(sum) - 1u < 2 * BIAS;
  return is_normal ? scaled(root(sum), -exponent) : sum;
}

ROUTINE real length(real4 v) { return norm(v); }

// An infinity prevails over a NaN. C wants the same result for either order, and beside a zero the
// other operand's magnitude.
ROUTINE real hypot(real x, real y) {
  if (is_infinite(x) | is_infinite(y)) return INFINITY;
  bool swaps = has_greater_magnitude(y, x);
  real longer = swaps ? y : x, shorter = swaps ? x : y;
  return is_zero(shorter) ? with_sign_of(longer, 0) : norm((real4){longer, shorter, 0, 0});
}

// OpenCL takes the infinite lanes of a vector for 1, and its other lanes for 0.
SHARED real beside_infinity(real x) { return is_infinite(x) ? with_sign_of(1, x) : 0 * x; }

ROUTINE real4 normalize(real4 v) {
  if (has_infinity(v))
    v = (real4){beside_infinity(v.x), beside_infinity(v.y), beside_infinity(v.z),
                beside_infinity(v.w)};
  real4 level = v * power_of_two(levelling_exponent(largest_magnitude(v)));
  real sum = sum_of_squares(level);
  if (sum == 0) return v;
  return level * (is_nan(sum) ? sum : refined_rsqrt(sum, inverse_root(sum)));
}
