// Numbers of twice the precision, each the sum of a head and a much smaller tail. Their users keep
// them far from overflow and underflow.

// A vector, so that a routine can return it. `hi` is the head, and `lo` the tail.
typedef real2 Pair;

SHARED Pair pair(real head, real tail) { return (Pair){tail, head}; }
SHARED Pair single(real x) { return pair(x, 0); }
SHARED Pair negative(Pair x) { return pair(-x.hi, -x.lo); }
SHARED real rounded(Pair x) { return x.hi + x.lo; }

// Exact if `large` is a multiple of the last place of `small`, as it is if it is no smaller.
SHARED Pair ordered_sum(real large, real small) {
  real sum = large + small;
  return pair(sum, small - (sum - large));
}

SHARED Pair normalized(Pair x) { return ordered_sum(x.hi, x.lo); }

SHARED Pair exact_sum(real x, real y) {
  real sum = x + y;
  real from_y = sum - x;
  return pair(sum, (x - (sum - from_y)) + (y - from_y));
}

// Veltkamp's split, into two numbers of half the precision.
SHARED Pair halves(real x) {
  real spread = x * (power_of_two((PRECISION + 1) / 2) + 1);
  real head = spread - (spread - x);
  return pair(head, x - head);
}

// Dekker's product. Each step is exact, so it does not matter whether `mad` fuses.
SHARED Pair exact_product(real x, real y) {
  Pair a = halves(x), b = halves(y);
  real product = x * y;
  real error = mad(a.lo, b.hi, mad(a.hi, b.lo, mad(a.hi, b.hi, -product)));
  return pair(product, mad(a.lo, b.lo, error));
}

// `x` - `left` * `right`, for a product that is close to `x`.
SHARED real residual(real x, real left, real right) {
  Pair product = exact_product(left, right);
  return (x - product.hi) - product.lo;
}

SHARED Pair pair_sum(Pair x, Pair y) {
  Pair sum = exact_sum(x.hi, y.hi);
  return ordered_sum(sum.hi, sum.lo + (x.lo + y.lo));
}

SHARED Pair pair_product(Pair x, Pair y) {
  Pair product = exact_product(x.hi, y.hi);
  return pair(product.hi, mad(x.hi, y.lo, mad(x.lo, y.hi, product.lo)));
}

// Within a few units in the last place. Each of Newton's steps doubles an estimate's precision.
SHARED real reciprocal(real x) {
  real estimate = device_quotient(1, x);
  UNROLLED for (int bits = 24; bits < PRECISION; bits *= 2)
    estimate = mad(estimate, mad(-x, estimate, 1), estimate);
  return estimate;
}

// Within one and a half units in the last place.
SHARED real quotient(real dividend, real divisor) {
  real inverse = reciprocal(divisor);
  real estimate = dividend * inverse;
  return mad(mad(-estimate, divisor, dividend), inverse, estimate);
}

SHARED Pair pair_quotient(Pair dividend, Pair divisor) {
  real inverse = reciprocal(divisor.hi);
  real estimate = dividend.hi * inverse;
  real rest = residual(dividend.hi, estimate, divisor.hi) + mad(-estimate, divisor.lo, dividend.lo);
  return ordered_sum(estimate, rest * inverse);
}
