// Takes whole quarter turns from an angle, and leaves at most an eighth of a turn.

typedef struct {
  Pair rest;
  // Only the last two bits count.
  int quarters;
} Angle;

enum {
  // Below 2 to this power, a count of quarters times a short piece of pi / 2 is exact.
  MODEST_EXPONENT = WIDTH == 32 ? 10 : 22,
  // The words of 2 / pi that matter to one number, with room for the worst cancellation.
  WINDOW = WIDTH == 32 ? 3 : 6,
  // The window starts at one of so many words.
  STARTS = WIDTH == 32 ? 8 : 32,
};

// The bits of 2 / pi from `start` on, most significant first. Selects stand for a table in memory.
SHARED void window_at(unsigned start, unsigned window[WINDOW]) {
  unsigned words[STARTS + WINDOW] = {TWO_OVER_PI_WORDS};
  UNROLLED for (int level = __builtin_ctz(STARTS) - 1; level >= 0; level--) {
    int stride = 1 << level;
    bool moves = start / 32 & stride;
    UNROLLED for (int at = 0; at < STARTS + WINDOW; at++) {
      if (at < stride + WINDOW) words[at] = moves ? words[at + stride] : words[at];
    }
  }
  unsigned shift = start % 32;
  UNROLLED for (int at = 0; at < WINDOW; at++)
    window[at] = words[at] << shift | words[at + 1] >> 1 >> (31 - shift);
}

// Adds `factor` times the window, moved up by `words`, and drops what overflows.
SHARED void add_product(unsigned sum[WINDOW], const unsigned *window, unsigned factor, int words) {
  unsigned carry = 0;
  UNROLLED for (int at = WINDOW - 1; at >= words; at--) {
    unsigned low = window[at] * factor + carry;
    carry = device_high_product(window[at], factor) + (low < carry);
    sum[at - words] += low;
    carry += sum[at - words] < low;
  }
}

// Payne and Hanek's method: the bits of 2 / pi before the window add only whole turns. It gives the
// rest's head and tail, and the quarters.
ROUTINE real3 reduce_large(real x) {
  int last_place = exponent_field(x) - BIAS - (PRECISION - 1);
  unsigned window[WINDOW], product[WINDOW] = {};
  window_at(last_place + 30, window);
  if (WIDTH == 64) add_product(product, window, low_word(x), 0);
  add_product(product, window, (high_word(x) & HIGH_FRACTION) + HIGH_FRACTION + 1, WIDTH / 64);

  // The product has two bits before its point.
  unsigned quarters = (product[0] + (1 << 29)) >> 30;
  product[0] -= quarters << 30;
  unsigned complement = (int)product[0] >> 31;
  Pair fraction = single(0);
  UNROLLED for (int at = 0; at < 2 * WINDOW; at++) {
    int digit = (product[at / 2] ^ complement) >> (at % 2 ? 0 : 16) & 0xFFFF;
    Pair sum = ordered_sum(fraction.hi, digit * power_of_two(-15 - 16 * at));
    fraction = pair(sum.hi, fraction.lo + sum.lo);
  }
  Pair rest = normalized(pair_product(fraction, pair(PI_PIECES)));
  return (real3){negated_if(complement, rest.hi), negated_if(complement, rest.lo), (int)quarters};
}

// For a finite angle that is not negative. A modest one takes Cody and Waite's method.
SHARED Angle reduce_radians(real x) {
  if (x >= power_of_two(MODEST_EXPONENT)) {
    real3 reduced = reduce_large(x);
    return (Angle){pair(reduced.x, reduced.y), (int)reduced.z};
  }
  const real pieces[] = {HALF_PI_SHORT_PIECES};
  real count = nearest_whole(x * (2 * INVERSE_PI));
  Pair second = ordered_sum(mad(-count, pieces[0], x), -count * pieces[1]);
  Pair third = ordered_sum(second.hi, -count * pieces[2]);
  return (Angle){ordered_sum(third.hi, mad(-count, pieces[3], second.lo + third.lo)), (int)count};
}

// The same for `x` * pi.
SHARED Angle reduce_half_turns(real x) {
  real within_turn = mad(-2, whole_below(x / 2), x);
  real count = nearest_whole(2 * within_turn);
  return (Angle){pair_product(single(mad(-0.5f, count, within_turn)), pair(PI_PIECES)), (int)count};
}
