// The type `real`, its encoding, and the device's own operations on it.

#define VECTOR(lanes) __attribute__((ext_vector_type(lanes)))

// The high word of an encoding has the sign, the exponent and the start of the fraction.
#if WIDTH == 32
typedef float real;
enum { PRECISION = 24, BIAS = 127, HIGH_FRACTION_BITS = 23 };
SHARED unsigned high_word(real x) { return __builtin_bit_cast(unsigned, x); }
SHARED unsigned low_word(real) { return 0; }
SHARED real from_words(unsigned high, unsigned) { return __builtin_bit_cast(real, high); }
#else
typedef double real;
enum { PRECISION = 53, BIAS = 1023, HIGH_FRACTION_BITS = 20 };
typedef unsigned Words VECTOR(2);
SHARED unsigned high_word(real x) { return __builtin_bit_cast(Words, x).y; }
SHARED unsigned low_word(real x) { return __builtin_bit_cast(Words, x).x; }
SHARED real from_words(unsigned high, unsigned low) {
  return __builtin_bit_cast(real, (Words){low, high});
}
#endif

// How a routine gives several results. An integer among them is converted.
typedef real real2 VECTOR(2);
typedef real real3 VECTOR(3);
typedef real real4 VECTOR(4);

#define INFINITY ((real)__builtin_inff())
#define NAN ((real)__builtin_nanf(""))
#define SIGN_BIT 0x80000000u
#define HIGH_FRACTION ((1u << HIGH_FRACTION_BITS) - 1)
#define HIGH_WORD_OF_ONE ((unsigned)BIAS << HIGH_FRACTION_BITS)
#define LEAST_EXPONENT (1 - BIAS)
// Below this, a square is lost beside 1.
#define TINY power_of_two(-PRECISION / 2 - 1)
#define ULP_OF_ONE power_of_two(1 - PRECISION)

// The compiler puts one instruction in place of each of these.
real device_quotient(real dividend, real divisor);
real device_rsqrt(real x);
unsigned device_high_product(unsigned left, unsigned right);

SHARED real magnitude(real x) { return __builtin_elementwise_abs(x); }
SHARED real whole_below(real x) { return __builtin_elementwise_floor(x); }

#ifdef MODEL
real device_mad(real left, real right, real addend);
#define mad device_mad
#else
SHARED real mad(real left, real right, real addend) {
#pragma clang fp contract(on)
  return left * right + addend;
}
#endif

SHARED real horner(real x, const real *terms, int count) {
  real sum = terms[0];
  UNROLLED for (int at = 1; at < count; at++) sum = mad(sum, x, terms[at]);
  return sum;
}

// The terms go from the highest power down.
#define POLYNOMIAL(x, ...) \
  horner(x, (const real[]){__VA_ARGS__}, sizeof((real[]){__VA_ARGS__}) / sizeof(real))

SHARED int clamp_int(int n, int least, int most) { return n < least ? least : n > most ? most : n; }
SHARED real lesser(real x, real y) { return x < y ? x : y; }
SHARED real greater(real x, real y) { return x > y ? x : y; }
SHARED real clamp_magnitude(real x, real most) { return greater(lesser(x, most), -most); }

SHARED bool is_nan(real x) { return x != x; }
SHARED bool is_finite(real x) { return magnitude(x) < INFINITY; }
SHARED bool is_infinite(real x) { return magnitude(x) == INFINITY; }
SHARED bool is_whole(real x) { return whole_below(x) == x; }
// Unlike a comparison, these see the sign of a zero, and never flush.
SHARED bool has_sign(real x) { return high_word(x) & SIGN_BIT; }
SHARED bool is_zero(real x) { return !(high_word(x) << 1 | low_word(x)); }
SHARED bool is_ordinary(real x) { return is_finite(x) & !is_zero(x); }

SHARED real with_high_word(real x, unsigned high) { return from_words(high, low_word(x)); }
SHARED real negated_if(bool condition, real x) {
  return with_high_word(x, high_word(x) ^ (condition ? SIGN_BIT : 0));
}
SHARED real with_sign_of(real x, real sign) {
  return with_high_word(x, (high_word(x) & ~SIGN_BIT) | (high_word(sign) & SIGN_BIT));
}

// The next encoding, away from zero or towards it.
SHARED real neighbour(real x, bool is_outwards) {
  unsigned step = is_outwards ? 1 : -1;
  if (WIDTH == 32) return from_words(high_word(x) + step, 0);
  unsigned low = low_word(x) + step;
  bool carries = (is_outwards ? low : low_word(x)) == 0;
  return from_words(high_word(x) + (carries ? step : 0), low);
}

// For the exponent of a normal number.
SHARED real power_of_two(int exponent) {
  return from_words((unsigned)(exponent + BIAS) << HIGH_FRACTION_BITS, 0);
}

// For |x| up to 2^(PRECISION - 2). The sum has no places for a fraction.
SHARED real nearest_whole(real x) {
  real shift = 3 * power_of_two(PRECISION - 2);
  return (x + shift) - shift;
}

SHARED int exponent_field(real x) { return (int)(high_word(x) << 1 >> (HIGH_FRACTION_BITS + 1)); }
SHARED real significand_field(real x) {
  return with_high_word(x, (high_word(x) & HIGH_FRACTION) | HIGH_WORD_OF_ONE);
}

// `x` * 2^`exponent`, for an `x` near 1 and an exponent within twice the normal range.
SHARED real scaled(real x, int exponent) {
  int half = exponent >> 1;
  return x * power_of_two(half) * power_of_two(exponent - half);
}

// The number `significand` * 2^`exponent`.
typedef struct {
  real significand;
  int exponent;
} Parts;

// The magnitude of an ordinary number, with a significand in [1, 2).
SHARED Parts parts_of(real x) {
  bool is_subnormal = exponent_field(x) == 0;
  real normal = is_subnormal ? significand_field(x) - 1 : x;
  int bias = is_subnormal ? BIAS - LEAST_EXPONENT : BIAS;
  return (Parts){significand_field(normal), exponent_field(normal) - bias};
}
