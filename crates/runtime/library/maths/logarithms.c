// Logarithms. Each takes the exponent from its argument, and leaves a number near 1.

// The magnitude of an ordinary number, with a significand between sqrt(1/2) and sqrt(2).
SHARED Parts centred_parts(real x) {
  Parts parts = parts_of(x);
  return parts.significand > SQRT_2 ? (Parts){parts.significand / 2, parts.exponent + 1} : parts;
}

// log(1 + `excess`) - `excess`.
SHARED real log_tail(real excess) {
  return excess * excess * mad(excess, POLYNOMIAL(excess, LOG_TERMS), -0.5f);
}

// `exponent` * `unit` + `head` + `tail`. The product with the unit's head is exact.
SHARED real plus_multiple(real head, real tail, real exponent, Pair unit) {
  return mad(exponent, unit.hi, head + mad(exponent, unit.lo, tail));
}

SHARED real log_or_special(real x, real logarithm) {
  return is_zero(x) ? -INFINITY : has_sign(x) ? NAN : is_finite(x) ? logarithm : x;
}

ROUTINE real log(real x) {
  Parts parts = centred_parts(x);
  real excess = parts.significand - 1;
  Pair ln_2 = pair(LN_2_SHORT_PIECES);
  return log_or_special(x, plus_multiple(excess, log_tail(excess), parts.exponent, ln_2));
}

SHARED real log_to_base(real x, Pair log_e, Pair log_2) {
  Parts parts = centred_parts(x);
  real excess = parts.significand - 1;
  real tail = mad(log_tail(excess), log_e.hi, excess * log_e.lo);
  return log_or_special(x, plus_multiple(excess * log_e.hi, tail, parts.exponent, log_2));
}

ROUTINE real log2(real x) { return log_to_base(x, pair(LOG2_E_PIECES), single(1)); }
ROUTINE real log10(real x) {
  return log_to_base(x, pair(LOG10_E_PIECES), pair(LOG10_2_SHORT_PIECES));
}

// The logarithm of `x` * 2^`doublings`, for a positive and finite `x`.
ROUTINE real log_of_pair(Pair x, int doublings) {
  Parts parts = centred_parts(x.hi);
  real excess = parts.significand - 1;
  // The tail adds its ratio to the head, for which three terms of a series are enough.
  real tail = x.lo * power_of_two(-clamp_int(parts.exponent, 1 - BIAS, BIAS - 1));
  real rest = mad(tail * excess, excess - 1, log_tail(excess)) + tail;
  return plus_multiple(excess, rest, parts.exponent + doublings, pair(LN_2_SHORT_PIECES));
}

ROUTINE real log1p(real x) {
  if (magnitude(x) < ULP_OF_ONE / 4) return x;
  Pair sum = ordered_sum(greater(x, 1), lesser(x, 1));
  return is_nan(x) ? x : log_or_special(sum.hi, log_of_pair(sum, 0));
}

// The logarithm of an ordinary number's magnitude, with the extra bits that a power needs: its
// error is multiplied by the greatest exponent. It is twice the atanh of (m - 1) / (m + 1).
ROUTINE Pair long_log(real x) {
  Parts parts = centred_parts(x);
  real excess = parts.significand - 1;
  Pair ratio = pair_quotient(single(excess), ordered_sum(2, excess));
  Pair square = pair_product(ratio, ratio), two_thirds = pair(TWO_THIRDS_PIECES);
  real higher = mad(square.hi, POLYNOMIAL(square.hi, ATANH_TERMS), two_thirds.lo);
  Pair factor = ordered_sum(two_thirds.hi, higher);
  Pair cubic = WIDTH == 32 ? single(square.hi * mad(3, ratio.lo, ratio.hi) * factor.hi)
                           : pair_product(pair_product(square, ratio), factor);
  Pair series = ordered_sum(2 * ratio.hi, cubic.hi);

  Pair ln_2 = pair(LN_2_SHORT_PIECES);
  real exponent = parts.exponent;
  Pair sum = ordered_sum(exponent * ln_2.hi, series.hi);
  real tail = mad(2, ratio.lo, cubic.lo) + series.lo + sum.lo;
  return ordered_sum(sum.hi, mad(exponent, ln_2.lo, tail));
}
