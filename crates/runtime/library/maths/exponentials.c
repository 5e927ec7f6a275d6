// Exponentials. Each takes a multiple of log(2) from its argument, which becomes the exponent.

// Beyond this power of two, every result overflows or vanishes.
#define EXPONENT_LIMIT ((real)(BIAS + 3 * PRECISION))

// The number (1 + `excess`) * 2^`exponent`. The tail of the excess need not be very small.
typedef struct {
  Pair excess;
  int exponent;
} Exponential;

// For |head + tail| up to log(2) / 2.
SHARED Exponential near_one(real head, real tail, real exponent) {
  real x = head + tail;
  return (Exponential){pair(head, mad(x * x, POLYNOMIAL(x, EXP_TERMS), tail)), (int)exponent};
}

// For any argument. A NaN counts as a large one.
SHARED Exponential exponential(Pair x) {
  real head = clamp_magnitude(x.hi, EXPONENT_LIMIT * LN_2);
  real count = nearest_whole(head * LOG2_E);
  Pair ln_2 = pair(LN_2_SHORT_PIECES);
  return near_one(mad(-count, ln_2.hi, head), mad(-count, ln_2.lo, head == x.hi ? x.lo : 0), count);
}

SHARED real significand_of(Exponential power) { return 1 + rounded(power.excess); }
SHARED real value_of(Exponential power) { return scaled(significand_of(power), power.exponent); }

ROUTINE real exp(real x) { return is_nan(x) ? x : value_of(exponential(single(x))); }

ROUTINE real exp2(real x) {
  real clamped = clamp_magnitude(x, EXPONENT_LIMIT);
  real count = nearest_whole(clamped);
  return is_nan(x) ? x : value_of(near_one((clamped - count) * LN_2, 0, count));
}

ROUTINE real exp10(real x) {
  real clamped = clamp_magnitude(x, EXPONENT_LIMIT / LOG2_10);
  real count = nearest_whole(clamped * LOG2_10);
  Pair log_2 = pair(LOG10_2_SHORT_PIECES);
  real head = mad(-count, log_2.hi, clamped) * LN_10;
  return is_nan(x) ? x : value_of(near_one(head, count * (-log_2.lo * LN_10), count));
}

ROUTINE real expm1(real x) {
  if (!(magnitude(x) >= ULP_OF_ONE / 4)) return x;
  Exponential power = exponential(single(x));
  // The 1 is taken from the significand, before that is rounded.
  real one = power_of_two(-clamp_int(power.exponent, -2 * PRECISION, 2 * PRECISION));
  Pair head = ordered_sum(1 - one, power.excess.hi);
  real result = scaled(head.hi + (head.lo + power.excess.lo), power.exponent);
  return power.exponent < -PRECISION - 1 ? -1 : result;
}
