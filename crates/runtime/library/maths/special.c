// The error function and the gamma function.

// For |x| up to 1.
SHARED real small_erf(real x) { return mad(x, POLYNOMIAL(x * x, ERF_TERMS), x); }

// erfc(x) from 1/2 up. (1 + 2x) e^(x^2) erfc(x) is a nearly flat function of (x - 3) / (x + 3).
ROUTINE real large_erfc(real x) {
  x = lesser(x, WIDTH == 32 ? 11 : 28);
  real position = quotient(x - 3, x + 3);
  real factor = quotient(POLYNOMIAL(position, ERFC_TERMS), mad(2, x, 1));
  Exponential power = exponential(negative(exact_product(x, x)));
  return scaled(mad(factor, rounded(power.excess), factor), power.exponent);
}

ROUTINE real erf(real x) {
  if (is_zero(x)) return x;
  return magnitude(x) >= 1 ? with_sign_of(1 - large_erfc(magnitude(x)), x) : small_erf(x);
}

ROUTINE real erfc(real x) {
  if (!(magnitude(x) >= 0.5f)) return 1 - small_erf(x);
  real tail = large_erfc(magnitude(x));
  return x < 0 ? 2 - tail : tail;
}

// From here on, Stirling's series gives the gamma function.
enum { STIRLING_START = 6 };

// log(gamma(x)) - ((x - 1/2) log(x) - x + log(2 pi) / 2).
SHARED real stirling_tail(real x) {
  real inverse = reciprocal(lesser(x, 1 / ULP_OF_ONE));
  return inverse * POLYNOMIAL(inverse * inverse, STIRLING_TERMS);
}

// Below Stirling's range, gamma(x) is `product` / (1 + `excess`), and over x too if |x| <= 1/2.
typedef struct {
  real product, excess;
} Recurrence;

SHARED Recurrence recurrence(real x) {
  real whole = nearest_whole(x), offset = x - whole, product = 1;
  UNROLLED for (int step = 1; step < STIRLING_START; step++)
    product *= step < whole ? x - step : 1;
  return (Recurrence){product, offset * POLYNOMIAL(offset, GAMMA_TERMS)};
}

// For an `x` above 1/2. The significand is moderate, and the exponent one that `scaled` takes.
SHARED Parts gamma_parts(real x) {
  if (x < STIRLING_START) {
    Recurrence steps = recurrence(x);
    return (Parts){pair_quotient(single(steps.product), ordered_sum(1, steps.excess)).hi, 0};
  }
  x = lesser(x, BIAS);
  Pair sum = pair_sum(pair_product(long_log(x), single(x - 0.5f)), single(-x));
  Pair constant = pair(LN_SQRT_2_PI_PIECES);
  sum = pair_sum(sum, ordered_sum(constant.hi, constant.lo + stirling_tail(x)));
  Exponential power = exponential(sum);
  return (Parts){significand_of(power), power.exponent};
}

ROUTINE real tgamma(real x) {
  if (is_nan(x) | (x == INFINITY)) return x;
  // It is close to 1 / x here, which may overflow.
  if (magnitude(x) <= 0.5f) {
    if (is_zero(x)) return with_sign_of(INFINITY, x);
    Parts parts = parts_of(x);
    real inverse = quotient(1, mad(parts.significand, recurrence(x).excess, parts.significand));
    return with_sign_of(scaled(inverse, -parts.exponent), x);
  }
  if (x < 0 && is_whole(x)) return NAN;
  Parts gamma = gamma_parts(magnitude(x));
  if (x > 0) return scaled(gamma.significand, gamma.exponent);
  // Euler's reflection.
  Pair divisor = pair_product(exact_product(-x, sinpi(x)), single(gamma.significand));
  return scaled(pair_quotient(pair(PI_PIECES), divisor).hi, -gamma.exponent);
}

// For a finite `x` above -1/2, other than 0.
SHARED real log_gamma(real x) {
  if (x >= STIRLING_START) {
    real constant = pair(LN_SQRT_2_PI_PIECES).hi - 0.5f;
    return mad(x - 0.5f, log(x) - 1, constant + stirling_tail(x));
  }
  Recurrence steps = recurrence(x);
  if (x <= 0.5f) return -log(magnitude(x)) - log1p(steps.excess);
  // This form keeps its precision at the zeros, 1 and 2.
  return log1p(quotient((steps.product - 1) - steps.excess, 1 + steps.excess));
}

// The second result is the sign of gamma(x). OpenCL makes that 0 at the poles.
ROUTINE real2 lgamma_r(real x) {
  if (is_nan(x)) return (real2){x, 0};
  if (is_zero(x) | (x <= -1 && is_whole(x))) return (real2){INFINITY, 0};
  if (x == INFINITY) return (real2){x, 1};
  bool reflects = x < -0.5f;
  real direct = log_gamma(reflects ? -x : x);
  if (!reflects) return (real2){direct == 0 ? 0 : direct, with_sign_of(1, x)};
  real sine = sinpi(x);
  return (real2){-log(magnitude(x * sine) * INVERSE_PI) - direct, with_sign_of(1, sine)};
}

ROUTINE real lgamma(real x) { return lgamma_r(x).x; }
