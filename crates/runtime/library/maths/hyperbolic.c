// Hyperbolic functions and their inverses.

// Above this, 1 is lost beside a square.
#define HUGE (1 / TINY)

// (e^x + `sign` * e^-x) / 2, for an `x` that is not negative. It overflows later than e^x does.
SHARED real mean_of_exponentials(real x, real sign) {
  Exponential power = exponential(single(x));
  real half = scaled(significand_of(power), power.exponent - 1);
  return mad(sign / 4, reciprocal(lesser(half, HUGE)), half);
}

ROUTINE real sinh(real x) {
  real size = magnitude(x), square = x * x;
  if (!(size >= TINY)) return x;
  if (size < 1) return mad(x * square, POLYNOMIAL(square, SINH_TERMS), x);
  return with_sign_of(mean_of_exponentials(size, -1), x);
}

ROUTINE real cosh(real x) {
  return is_nan(x) ? x : magnitude(x) < TINY ? 1 : mean_of_exponentials(magnitude(x), 1);
}

ROUTINE real tanh(real x) {
  if (!(magnitude(x) >= TINY)) return x;
  // The result rounds to 1 well before the limit.
  real grown = expm1(2 * lesser(magnitude(x), PRECISION / 2));
  return with_sign_of(pair_quotient(single(grown), exact_sum(grown, 2)).hi, x);
}

// log(x + sqrt(x^2 + `addend`)), for a finite `x` and a positive radicand.
SHARED real log_with_root(real x, real addend) {
  if (x > HUGE) return log_of_pair(single(x), 1);
  Pair root = pair_root(pair_sum(exact_product(x, x), single(addend)));
  return log_of_pair(pair_sum(root, single(x)), 0);
}

ROUTINE real asinh(real x) {
  if (!is_finite(x) | (magnitude(x) < TINY)) return x;
  return with_sign_of(log_with_root(magnitude(x), 1), x);
}

ROUTINE real acosh(real x) {
  if (!(x > 1)) return x == 1 ? 0 : NAN;
  return x == INFINITY ? x : log_with_root(x, -1);
}

ROUTINE real atanh(real x) {
  real size = magnitude(x);
  if (!(size < 1)) return size == 1 ? with_sign_of(INFINITY, x) : NAN;
  if (size < TINY) return x;
  Pair ratio = pair_quotient(ordered_sum(1, size), ordered_sum(1, -size));
  return with_sign_of(log_of_pair(ratio, 0) / 2, x);
}
