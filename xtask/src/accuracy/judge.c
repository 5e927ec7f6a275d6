// `judge FUNCTION WIDTH FLUSHES TRIALS` compares a device's results with MPFR's. TRIALS is a file
// of `Trial`s. It prints the greatest error in units in the last place, and the index of its trial.
// A wrong NaN, infinity or zero is an infinite error, and so is any error in a prescribed result.

#include <math.h>
#include <mpfr.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LANES = 4, OPERANDS = 2 * LANES };
#define NEAREST MPFR_RNDN

typedef struct {
  double operands[OPERANDS], results[LANES];
} Trial;

static int precision, greatest_exponent;
static bool device_flushes;
// The operands, and the true results.
static mpfr_t in[OPERANDS], out[LANES], spare;

static long integer(int at) { return mpfr_get_si(in[at], NEAREST); }
static double least_normal(void) { return ldexp(1, 1 - greatest_exponent); }
static double last_place(long exponent) {
  return ldexp(1, fmax(exponent, 1 - greatest_exponent) + 1 - precision);
}

// What MPFR lacks, or defines otherwise than OpenCL does.

static void true_rsqrt(void) {
  mpfr_sqrt(spare, in[0], NEAREST);
  mpfr_ui_div(out[0], 1, spare, NEAREST);
}

static void true_logb(void) {
  if (mpfr_regular_p(in[0])) mpfr_set_si(out[0], mpfr_get_exp(in[0]) - 1, NEAREST);
  else mpfr_abs(spare, in[0], NEAREST), mpfr_log2(out[0], spare, NEAREST);
}

// The kernel clamps it, so that a half can hold it.
static void true_ilogb(void) {
  true_logb();
  if (!mpfr_number_p(out[0])) mpfr_set_si(out[0], mpfr_zero_p(in[0]) ? -2000 : 2000, NEAREST);
}

static void true_frexp(void) {
  mpfr_exp_t exponent = 0;
  mpfr_frexp(&exponent, out[0], in[0], NEAREST);
  mpfr_set_si(out[1], mpfr_regular_p(in[0]) ? exponent : 0, NEAREST);
}

static void true_fract(void) {
  mpfr_floor(out[1], in[0]);
  if (!mpfr_regular_p(in[0])) return (void)mpfr_frac(out[0], in[0], NEAREST);
  mpfr_sub(out[0], in[0], out[1], NEAREST);
  if (mpfr_cmp_d(out[0], 1 - last_place(-1)) > 0) mpfr_set_d(out[0], 1 - last_place(-1), NEAREST);
}

static void true_nextafter(void) {
  double x = mpfr_get_d(in[0], NEAREST), y = mpfr_get_d(in[1], NEAREST), next;
  if (isnan(x) || isnan(y) || x == y) next = x == y ? y : NAN;
  else if (isinf(x)) next = copysign(ldexp(2 - last_place(0), greatest_exponent), x);
  else next = x + copysign(last_place(ilogb(nextafter(x, y))), x < y ? 1 : -1);
  mpfr_set_d(out[0], next == 0 && x != y ? copysign(0, x) : next, NEAREST);
}

static void by_magnitude(int wanted) {
  int order = mpfr_unordered_p(in[0], in[1]) ? 0 : mpfr_cmpabs(in[0], in[1]);
  if (order) mpfr_set(out[0], in[order * wanted < 0], NEAREST);
  else (wanted > 0 ? mpfr_max : mpfr_min)(out[0], in[0], in[1], NEAREST);
}

static void true_remquo(void) {
  long quotient = 0;
  mpfr_remquo(out[0], &quotient, in[0], in[1], NEAREST);
  mpfr_set_si(out[1], mpfr_nan_p(out[0]) ? 0 : quotient % 128, NEAREST);
}

static void true_lgamma_r(void) {
  int sign;
  mpfr_lgamma(out[0], &sign, in[0], NEAREST);
  bool has_no_sign = !mpfr_number_p(out[0]) && !(mpfr_sgn(in[0]) > 0);
  mpfr_set_si(out[1], has_no_sign ? 0 : sign, NEAREST);
}

static void true_length(void) {
  mpfr_set_zero(spare, 1);
  for (int at = 0; at < LANES; at++) mpfr_fma(spare, in[at], in[at], spare, NEAREST);
  mpfr_sqrt(out[0], spare, NEAREST);
}

static void true_distance(void) {
  for (int at = 0; at < LANES; at++) mpfr_sub(in[at], in[at], in[LANES + at], NEAREST);
  true_length();
}

static void true_normalize(void) {
  bool has_infinity = false;
  for (int at = 0; at < LANES; at++) has_infinity |= mpfr_inf_p(in[at]);
  for (int at = 0; has_infinity && at < LANES; at++) {
    if (mpfr_inf_p(in[at])) mpfr_set_si(in[at], mpfr_sgn(in[at]), NEAREST);
    else mpfr_mul_ui(in[at], in[at], 0, NEAREST);
  }
  true_length();
  if (mpfr_zero_p(out[0])) mpfr_set_ui(out[0], 1, NEAREST);
  for (int at = LANES - 1; at >= 0; at--) mpfr_div(out[at], in[at], out[0], NEAREST);
}

static void true_powr(void) {
  if (mpfr_nan_p(in[1])) mpfr_set_nan(out[0]);
  else mpfr_powr(out[0], in[0], in[1], NEAREST);
}

static void true_maxmag(void) { by_magnitude(1); }
static void true_minmag(void) { by_magnitude(-1); }
static void true_recip(void) { mpfr_ui_div(out[0], 1, in[0], NEAREST); }
static void true_fma(void) { mpfr_fma(out[0], in[0], in[1], in[2], NEAREST); }
static void true_ldexp(void) { mpfr_mul_2si(out[0], in[0], integer(1), NEAREST); }
static void true_pown(void) { mpfr_pow_si(out[0], in[0], integer(1), NEAREST); }
static void true_rootn(void) { mpfr_rootn_si(out[0], in[0], integer(1), NEAREST); }
static void true_modf(void) { mpfr_modf(out[1], out[0], in[0], NEAREST); }
static void true_sincos(void) { mpfr_sin_cos(out[0], out[1], in[0], NEAREST); }

typedef struct {
  const char *name;
  int results;
  // One of these.
  int (*unary)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  int (*binary)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
  void (*other)(void);
} Function;

#define UNARY_AS(name, own) {#name, 1, .unary = mpfr_##own}
#define BINARY_AS(name, own) {#name, 1, .binary = mpfr_##own}
#define UNARY(name) UNARY_AS(name, name)
#define BINARY(name) BINARY_AS(name, name)
#define OTHER(name, results) {#name, results, .other = true_##name}

static const Function FUNCTIONS[] = {
  UNARY(acos), UNARY(acosh), UNARY(acospi), UNARY(asin), UNARY(asinh), UNARY(asinpi), UNARY(atan),
  UNARY(atanh), UNARY(atanpi), UNARY(cbrt), UNARY(cos), UNARY(cosh), UNARY(cospi), UNARY(erf),
  UNARY(erfc), UNARY(exp), UNARY(exp2), UNARY(exp10), UNARY(expm1), UNARY(log), UNARY(log2),
  UNARY(log10), UNARY(log1p), UNARY(sin), UNARY(sinh), UNARY(sinpi), UNARY(sqrt), UNARY(tan),
  UNARY(tanh), UNARY(tanpi), UNARY_AS(tgamma, gamma), UNARY_AS(ceil, rint_ceil),
  UNARY_AS(floor, rint_floor), UNARY_AS(rint, rint_roundeven), UNARY_AS(round, rint_round),
  UNARY_AS(trunc, rint_trunc), BINARY(atan2), BINARY(atan2pi), BINARY(fmod), BINARY(hypot),
  BINARY(pow), OTHER(powr, 1), BINARY(remainder), BINARY_AS(divide, div), BINARY_AS(fdim, dim),
  OTHER(fma, 1), OTHER(fract, 2), OTHER(frexp, 2), OTHER(ilogb, 1), OTHER(ldexp, 1),
  OTHER(lgamma_r, 2), OTHER(logb, 1), OTHER(maxmag, 1), OTHER(minmag, 1), OTHER(modf, 2),
  OTHER(nextafter, 1), OTHER(pown, 1), OTHER(remquo, 2), OTHER(rootn, 1), OTHER(rsqrt, 1),
  OTHER(sincos, 2), OTHER(length, 1), OTHER(distance, 1), OTHER(normalize, LANES),
  OTHER(recip, 1),
};

// The last place is that of a number with at least `least_exponent`.
static double error_of(double result, mpfr_srcptr truth, long least_exponent) {
  if (mpfr_nan_p(truth) || isnan(result)) return mpfr_nan_p(truth) && isnan(result) ? 0 : INFINITY;
  bool has_its_sign = !signbit(result) == !mpfr_signbit(truth);
  if (mpfr_zero_p(truth)) return result == 0 && has_its_sign ? 0 : INFINITY;
  if (mpfr_inf_p(truth)) return isinf(result) && has_its_sign ? 0 : INFINITY;
  long exponent = mpfr_get_exp(truth) - 1;
  if (isinf(result) && has_its_sign && exponent > greatest_exponent) return 0;
  if (result == 0 && device_flushes && exponent < 1 - greatest_exponent) return 0;

  // An infinity stands for the power of two that follows the greatest number.
  if (isinf(result)) mpfr_set_si_2exp(spare, result > 0 ? 1 : -1, greatest_exponent + 1, NEAREST);
  else mpfr_set_d(spare, result, NEAREST);
  double unit = last_place(fmin(fmax(exponent, least_exponent), greatest_exponent));
  mpfr_sub(spare, spare, truth, MPFR_RNDA);
  mpfr_div_d(spare, spare, unit, MPFR_RNDA);
  mpfr_abs(spare, spare, NEAREST);
  double error = mpfr_get_d(spare, MPFR_RNDA);
  bool is_wrong_tie = mpfr_cmp_d(spare, 0.5) == 0 && fabs(fmod(result / unit, 2)) == 1;
  return is_wrong_tie ? nextafter(error, 1) : error;
}

// C and OpenCL prescribe the results for zeros and infinities.
static bool is_prescribed(const Function *function) {
  if (function->unary) return !mpfr_regular_p(in[0]);
  return function->binary && !(mpfr_regular_p(in[0]) && mpfr_regular_p(in[1]));
}

// With the operands that have a bit in `flushed` taken for zeros.
static double error_with(const Function *function, const Trial *trial, unsigned flushed) {
  for (int at = 0; at < OPERANDS; at++) {
    double operand = trial->operands[at];
    mpfr_set_d(in[at], flushed >> at & 1 ? copysign(0, operand) : operand, NEAREST);
  }
  if (function->unary) function->unary(out[0], in[0], NEAREST);
  else if (function->binary) function->binary(out[0], in[0], in[1], NEAREST);
  else function->other();

  // No bound is set for lgamma, whose negative zeros are beyond a relative one.
  bool is_absolute = function->other == true_lgamma_r && trial->operands[0] < 0;
  double worst = 0;
  for (int at = 0; at < function->results; at++)
    worst = fmax(worst, error_of(trial->results[at], out[at], is_absolute ? 0 : MPFR_EMIN_DEFAULT));
  return worst > 0.5 && is_prescribed(function) ? INFINITY : worst;
}

// A device that flushes may take any subnormal operand for zero.
static double judge(const Function *function, const Trial *trial) {
  unsigned subnormal = 0;
  for (int at = 0; device_flushes && at < OPERANDS; at++)
    subnormal |= (trial->operands[at] != 0 && fabs(trial->operands[at]) < least_normal()) << at;
  double least = error_with(function, trial, 0);
  for (unsigned subset = subnormal; subset && least > 0.5; subset = (subset - 1) & subnormal)
    least = fmin(least, error_with(function, trial, subset));
  return least;
}

static const Function *prepare(const char *name, int width) {
  precision = width == 16 ? 11 : width == 32 ? 24 : 53;
  greatest_exponent = (1 << (width - precision - 1)) - 1;
  // A sum is held exactly, so that a far smaller term can still break a tie.
  int bits = strcmp(name, "fma") && strcmp(name, "fdim") ? 160 : 5 * greatest_exponent + 160;
  mpfr_init2(spare, bits);
  for (int at = 0; at < OPERANDS; at++) mpfr_init2(in[at], 160);
  for (int at = 0; at < LANES; at++) mpfr_init2(out[at], bits);
  for (size_t at = 0; at < sizeof FUNCTIONS / sizeof *FUNCTIONS; at++)
    if (!strcmp(FUNCTIONS[at].name, name)) return &FUNCTIONS[at];
  return NULL;
}

int main(int count, char **arguments) {
  const Function *function = count == 5 ? prepare(arguments[1], atoi(arguments[2])) : NULL;
  FILE *trials = function ? fopen(arguments[4], "rb") : NULL;
  if (!trials) return fputs("usage: judge FUNCTION WIDTH FLUSHES TRIALS\n", stderr), EXIT_FAILURE;
  device_flushes = !strcmp(arguments[3], "true");

  double worst = -1;
  long worst_index = -1;
  Trial trial;
  for (long index = 0; fread(&trial, sizeof trial, 1, trials); index++) {
    double error = judge(function, &trial);
    if (error > worst) worst = error, worst_index = index;
  }
  printf("%.17g %ld\n", worst, worst_index);
}
