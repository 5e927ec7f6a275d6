// IEEE 754 binary128 on its encodings. Every result is rounded once, to nearest even.

typedef unsigned __int128 u128;
typedef unsigned _BitInt(256) u256;

typedef struct {
  int fraction_bits, exponent_bits;
} Format;

#define QUAD ((Format){112, 15})
#define SIGN ((u128)1 << 127)
#define INFINITY ((u128)0x7FFF << 112)
#define NAN (INFINITY | (u128)1 << 111)

// The number `significand` * 2^`scale`.
typedef struct {
  bool is_negative;
  u256 significand;
  int scale;
} Number;

SHARED u128 magnitude(u128 bits) { return bits & ~SIGN; }
SHARED bool is_nan(u128 bits) { return magnitude(bits) > INFINITY; }
SHARED bool is_infinite(u128 bits) { return magnitude(bits) == INFINITY; }
SHARED bool is_zero(u128 bits) { return !magnitude(bits); }
SHARED int bias_of(Format format) { return (1 << (format.exponent_bits - 1)) - 1; }
SHARED u128 sign_of(Format format) { return (u128)1 << (format.fraction_bits + format.exponent_bits); }
SHARED u128 infinity_of(Format format) { return sign_of(format) - ((u128)1 << format.fraction_bits); }
SHARED int width_of(u256 number) { return 256 - __builtin_clzg(number, 256); }

// A right shift whose lowest bit tells whether any set bit was lost, which is all that rounding needs of them.
SHARED u256 shift_sticky(u256 number, int count) {
  if (count >= 256) return number != 0;
  u256 kept = number >> count;
  return kept | (kept << count != number);
}

// The same number with a significand of `width` bits, which is no fewer than it has.
SHARED Number widened(Number number, int width) {
  int shift = number.significand ? width - width_of(number.significand) : 0;
  return (Number){number.is_negative, number.significand << shift, number.scale - shift};
}

// The value of a finite encoding.
SHARED Number decode(u128 bits, Format format) {
  u128 implicit_bit = (u128)1 << format.fraction_bits;
  int exponent = (bits & (sign_of(format) - 1)) >> format.fraction_bits;
  u128 significand = (bits & (implicit_bit - 1)) | (exponent ? implicit_bit : 0);
  int scale = (exponent ? exponent : 1) - bias_of(format) - format.fraction_bits;
  return (Number){bits & sign_of(format), significand, scale};
}

// The nearest encoding. An inexact significand has two bits more than the format keeps, the last of them sticky.
SHARED u128 encode(Number number, Format format) {
  u128 sign = number.is_negative ? sign_of(format) : 0;
  if (!number.significand) return sign;
  int bias = bias_of(format);
  int exponent = width_of(number.significand) - 1 + number.scale;
  if (exponent > bias) return sign | infinity_of(format);
  if (exponent < 1 - bias) exponent = 1 - bias;

  // Keep two bits below the last place: a half, and whether there is more.
  int excess = exponent - format.fraction_bits - 2 - number.scale;
  u128 guarded = excess > 0 ? shift_sticky(number.significand, excess) : number.significand << -excess;
  u128 rounded = (guarded + 1 + (guarded >> 2 & 1)) >> 2;
  // The implicit bit adds one to the exponent, and so does a carry from rounding.
  return sign | (((u128)(exponent + bias - 1) << format.fraction_bits) + rounded);
}

SHARED u128 sum(Number left, Number right) {
  if (!left.significand && !right.significand) return left.is_negative && right.is_negative ? SIGN : 0;
  left = widened(left, 254);
  right = widened(right, 254);
  bool is_left_larger = !right.significand || left.significand && (left.scale > right.scale ||
                        left.scale == right.scale && left.significand >= right.significand);
  Number larger = is_left_larger ? left : right;
  Number smaller = is_left_larger ? right : left;
  u256 aligned = smaller.significand ? shift_sticky(smaller.significand, larger.scale - smaller.scale) : 0;
  larger.significand += larger.is_negative == smaller.is_negative ? aligned : -aligned;
  return larger.significand ? encode(larger, QUAD) : 0;
}

SHARED Number product(u128 left_bits, u128 right_bits) {
  Number left = decode(left_bits, QUAD);
  Number right = decode(right_bits, QUAD);
  return (Number){left.is_negative != right.is_negative, left.significand * right.significand, left.scale + right.scale};
}

// The sum of two encodings of which at least one is not finite.
SHARED u128 special_sum(u128 left, u128 right) {
  if (is_nan(left) || is_nan(right) || (left ^ right) == SIGN) return NAN;
  return is_infinite(left) ? left : right;
}

// The product of two encodings of which at least one is not finite.
SHARED u128 special_product(u128 left, u128 right) {
  if (is_nan(left) || is_nan(right) || is_zero(left) || is_zero(right)) return NAN;
  return ((left ^ right) & SIGN) | INFINITY;
}

SHARED bool are_finite(u128 left, u128 right) { return magnitude(left) < INFINITY && magnitude(right) < INFINITY; }

u128 quad_add(u128 left, u128 right) {
  return are_finite(left, right) ? sum(decode(left, QUAD), decode(right, QUAD)) : special_sum(left, right);
}

u128 quad_multiply(u128 left, u128 right) {
  return are_finite(left, right) ? encode(product(left, right), QUAD) : special_product(left, right);
}

u128 quad_fma(u128 left, u128 right, u128 addend) {
  if (!are_finite(left, right)) return special_sum(special_product(left, right), addend);
  return are_finite(addend, 0) ? sum(product(left, right), decode(addend, QUAD)) : special_sum(0, addend);
}

u128 quad_divide(u128 dividend_bits, u128 divisor_bits) {
  u128 sign = (dividend_bits ^ divisor_bits) & SIGN;
  bool is_huge = is_infinite(dividend_bits) || is_zero(divisor_bits);
  bool is_tiny = is_zero(dividend_bits) || is_infinite(divisor_bits);
  if (is_nan(dividend_bits) || is_nan(divisor_bits) || is_huge && is_tiny) return NAN;
  if (is_huge || is_tiny) return sign | (is_huge ? INFINITY : 0);

  enum { QUOTIENT_BITS = 117 };
  Number dividend = widened(decode(dividend_bits, QUAD), 113);
  Number divisor = widened(decode(divisor_bits, QUAD), 113);
  u128 remainder = dividend.significand;
  u128 quotient = 0;
  for (int bit = 0; bit < QUOTIENT_BITS; bit++) {
    bool fits = remainder >= (u128)divisor.significand;
    remainder = (remainder - (fits ? (u128)divisor.significand : 0)) << 1;
    quotient = quotient << 1 | fits;
  }
  int scale = dividend.scale - divisor.scale - (QUOTIENT_BITS - 1);
  return encode((Number){sign, quotient | (remainder != 0), scale}, QUAD);
}

// C's fmod.
u128 quad_remainder(u128 dividend_bits, u128 divisor_bits) {
  if (!are_finite(dividend_bits, 0) || is_nan(divisor_bits) || is_zero(divisor_bits)) return NAN;
  if (magnitude(dividend_bits) < magnitude(divisor_bits)) return dividend_bits;

  Number dividend = widened(decode(dividend_bits, QUAD), 113);
  Number divisor = widened(decode(divisor_bits, QUAD), 113);
  u128 remainder = dividend.significand;
  for (int scale = dividend.scale;; scale--) {
    if (remainder >= (u128)divisor.significand) remainder -= (u128)divisor.significand;
    if (scale == divisor.scale) return encode((Number){dividend.is_negative, remainder, scale}, QUAD);
    remainder <<= 1;
  }
}

u128 quad_sqrt(u128 bits) {
  if (is_zero(bits) || bits == INFINITY) return bits;
  if (bits > INFINITY) return NAN;

  // Each step takes two bits from the top of the radicand, and finds one bit of the root.
  enum { ROOT_BITS = 116 };
  Number number = widened(decode(bits, QUAD), 127);
  int odd = number.scale & 1;
  u128 radicand = (u128)number.significand << odd;
  u128 remainder = 0;
  u128 root = 0;
  for (int bit = 0; bit < ROOT_BITS; bit++) {
    remainder = remainder << 2 | radicand >> 126;
    radicand <<= 2;
    u128 trial = root << 2 | 1;
    bool fits = remainder >= trial;
    remainder -= fits ? trial : 0;
    root = root << 1 | fits;
  }
  return encode((Number){false, root | (remainder != 0), (number.scale - odd) / 2 - (ROOT_BITS - 64)}, QUAD);
}

// The one relation that holds, as its bit in LLVM's numbers for the predicates of `fcmp`.
int quad_compare(u128 left, u128 right) {
  enum { EQUAL = 1, GREATER = 2, LESS = 4, UNORDERED = 8 };
  if (is_nan(left) || is_nan(right)) return UNORDERED;
  __int128 left_rank = left & SIGN ? -magnitude(left) : left;
  __int128 right_rank = right & SIGN ? -magnitude(right) : right;
  return left_rank == right_rank ? EQUAL : left_rank > right_rank ? GREATER : LESS;
}

// From one format to another.
u128 quad_convert(u128 bits, int from_fraction, int from_exponent, int to_fraction, int to_exponent) {
  Format from = {from_fraction, from_exponent};
  Format to = {to_fraction, to_exponent};
  u128 unsigned_bits = bits & (sign_of(from) - 1);
  if (unsigned_bits < infinity_of(from)) return encode(decode(bits, from), to);
  u128 quiet_bit = unsigned_bits > infinity_of(from) ? (u128)1 << (to_fraction - 1) : 0;
  return (bits & sign_of(from) ? sign_of(to) : 0) | infinity_of(to) | quiet_bit;
}

u128 quad_from_integer(u128 integer, int is_signed) {
  bool is_negative = is_signed && integer & SIGN;
  return encode((Number){is_negative, is_negative ? -integer : integer, 0}, QUAD);
}

// Rounds towards zero. LLVM leaves the result undefined where it does not fit.
u128 quad_to_integer(u128 bits) {
  Number number = decode(bits, QUAD);
  if (number.scale <= -128 || number.scale >= 128) return 0;
  u128 significand = number.significand;
  u128 integer = number.scale < 0 ? significand >> -number.scale : significand << number.scale;
  return number.is_negative ? -integer : integer;
}

// To an integral value. `direction` counts as `Direction` in the compiler's `quad_floats.rs` does.
u128 quad_round(u128 bits, int direction) {
  enum { TOWARDS_ZERO, DOWN, UP, NEAREST_AWAY, NEAREST_EVEN };
  Number number = decode(bits, QUAD);
  if (number.scale >= 0) return bits;

  // Two bits stay below the units: a half, and whether there is more.
  u128 guarded = shift_sticky(number.significand << 2, -number.scale);
  int increment = direction == NEAREST_AWAY   ? 2
                  : direction == NEAREST_EVEN ? 1 + (guarded >> 2 & 1)
                  : direction == (number.is_negative ? DOWN : UP) ? 3 : 0;
  return encode((Number){number.is_negative, (guarded + increment) >> 2, 0}, QUAD);
}
