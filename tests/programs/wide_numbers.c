// `fp128` arithmetic and the compiler's integer routines, over thousands of operands near the
// edges.
typedef unsigned long long u64;
typedef __int128 i128;
typedef unsigned __int128 u128;
typedef __float128 quad;

i128 __divti3(i128, i128), __modti3(i128, i128), __multi3(i128, i128), __negti2(i128);
u128 __udivti3(u128, u128), __umodti3(u128, u128), __udivmodti4(u128, u128, u128 *);
i128 __ashlti3(i128, int), __ashrti3(i128, int), __lshrti3(i128, int), __muloti4(i128, i128, int *);
int __clzti2(i128), __ctzti2(i128), __ffsti2(i128), __popcountti2(i128), __parityti2(i128);
int __cmpti2(i128, i128), __ucmpti2(u128, u128);
double __floattidf(i128);
float __floatuntisf(u128);
i128 __fixdfti(double);

static u64 next(u64 *state) {
  *state = *state * 6364136223846793005 + 1442695040888963407;
  return *state ^ *state >> 29;
}

// Long runs of ones and zeros find the faults of rounding.
__attribute__((noinline)) static u128 integer(u64 *state) {
  u128 bits = (u128)next(state) << 64;
  bits |= next(state);
  u64 choice = next(state);
  u128 run = ~(u128)0 >> choice % 128;
  switch (choice >> 8 & 7) {
  case 0: return run;
  case 1: return ~run;
  case 2: return bits & run;
  case 3: return bits & ~run;
  case 4: return bits | run;
  default: return bits;
  }
}

__attribute__((noinline)) static quad number(u64 *state) {
  static const int exponents[] = {0, 0, 60, 8130, 15310, 16240, 16330, 16383, 16383, 16383, 24570, 32767};
  u64 choice = next(state);
  int exponent = exponents[choice % 12] + (choice >> 8 & 1 ? choice >> 16 & 127 : choice >> 16 & 1);
  u128 fraction = choice >> 24 & 15 ? integer(state) >> 16 : 0;
  u128 bits = (u128)(choice >> 63) << 127 | (u128)(exponent > 32767 ? 32767 : exponent) << 112 | fraction;
  return __builtin_bit_cast(quad, bits);
}

__attribute__((noinline)) static void keep(unsigned *hash, u128 bits) {
  for (int word = 0; word < 4; word++, bits >>= 32)
    *hash = (*hash << 5 | *hash >> 27) * 0x9E3779B1 + (unsigned)bits;
}

// The sign and the payload of a NaN are not specified.
__attribute__((noinline)) static void keep_number(unsigned *hash, quad value) {
  keep(hash, value != value ? 1 : __builtin_bit_cast(u128, value));
}

void test(unsigned *out, const unsigned char *in) {
  u64 state = in[0];
  for (int round = 0; round < 5000; round++) {
    quad a = number(&state), b = number(&state), c = number(&state);
    u128 x = integer(&state), y = integer(&state) | 2, rest;
    unsigned *hash = out;
    keep_number(hash++, a + b);
    keep_number(hash++, a - b);
    keep_number(hash++, a * b);
    keep_number(hash++, a / b);
    keep_number(hash++, __builtin_fmodf128(a, b));
    keep_number(hash++, __builtin_sqrtf128(a));
    keep_number(hash++, __builtin_fmaf128(a, b, c));
    keep_number(hash++, __builtin_fmaf128(a, b, -(a * b)));
    keep_number(hash++, __builtin_floorf128(a));
    keep_number(hash++, __builtin_ceilf128(a));
    keep_number(hash++, __builtin_truncf128(a));
    keep_number(hash++, __builtin_roundf128(a));
    keep_number(hash++, __builtin_rintf128(a));
    keep_number(hash++, __builtin_copysignf128(__builtin_fabsf128(a), b));
    keep_number(hash++, (double)a);
    keep_number(hash++, (float)a);
    keep_number(hash++, (i128)x);
    keep_number(hash++, x);
    keep_number(hash++, (int)x);
    keep(hash++, (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a > b) + 16 * (a == -a));
    keep(hash++, __builtin_fabsf128(a) < 0x1p127 ? (i128)a : 0);
    keep(hash++, a >= 0 && a < 0x1p64 ? (u64)a : 0);

    int overflowed, shift = y % 128;
    keep(hash++, __divti3(x | 1, y));
    keep(hash++, __modti3(x | 1, y));
    keep(hash++, __udivti3(x, y));
    keep(hash++, __umodti3(x, y));
    keep(hash++, __udivmodti4(x, y, &rest));
    keep(hash++, rest);
    keep(hash++, __multi3(x, y) ^ __negti2(x));
    keep(hash++, __muloti4((i128)x >> 60, y, &overflowed));
    keep(hash++, overflowed);
    keep(hash++, __ashlti3(x, shift) ^ __ashrti3(y, shift) ^ __lshrti3(x, shift));
    keep(hash++, __clzti2(y) | __ctzti2(y) << 8 | __ffsti2(x) << 16);
    keep(hash++, __popcountti2(x) | __parityti2(x) << 8 | __cmpti2(x, y) << 12 | __ucmpti2(x, y) << 16);
    keep(hash++, __fixdfti(__floattidf(x >> 2)));
    keep_number(hash++, __floatuntisf(x));
  }
}
