// `model FUSES` is a device that differs from lavapipe: it keeps subnormal numbers, and its
// quotients and roots are as far off as Vulkan allows. It runs `evaluate`, which calls a routine of
// the library, on each set of operands in `in.bin`, and writes the results to `out.bin`.

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if WIDTH == 32
typedef float real;
#define FUSED fmaf
#define NEXT nextafterf
#else
typedef double real;
#define FUSED fma
#define NEXT nextafter
#endif

enum { LANES = 4, OPERANDS = 2 * LANES, FLOAT_PRECISION = 24 };

void evaluate(real results[LANES], const real operands[OPERANDS]);

static bool fuses;

real device_mad(real left, real right, real addend) {
  volatile real product = left * right;
  return fuses ? FUSED(left, right, addend) : product + addend;
}

// Misses `truth` by up to so many units in the last place of a float, and mostly by nearly that.
static real estimate(double truth, double ulps) {
  if (!isnormal(truth)) return truth;
  double reach = ldexp(ulps, ilogb(truth) + 1 - FLOAT_PRECISION);
  double share = rand() % 2 ? 1 : (double)rand() / RAND_MAX;
  real result = truth + (rand() % 2 ? reach : -reach) * share;
  return fabs(result - truth) > reach ? NEXT(result, truth) : result;
}

real device_quotient(real dividend, real divisor) {
  return estimate((double)dividend / divisor, 2.5);
}

real device_rsqrt(real x) { return estimate(1 / sqrt(x), 2); }

unsigned device_high_product(unsigned left, unsigned right) {
  return (uint64_t)left * right >> 32;
}

int main(int count, char **arguments) {
  FILE *in = fopen("in.bin", "rb"), *out = fopen("out.bin", "wb");
  if (count != 2 || !in || !out) return fputs("usage: model FUSES\n", stderr), EXIT_FAILURE;
  fuses = !strcmp(arguments[1], "true");

  real operands[OPERANDS], results[LANES];
  while (fread(operands, sizeof operands, 1, in)) {
    evaluate(results, operands);
    fwrite(results, sizeof results, 1, out);
  }
  return fclose(out) ? EXIT_FAILURE : EXIT_SUCCESS;
}
