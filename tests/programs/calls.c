// Recursion, variadic functions, arrays of run-time length and callbacks.
#include <stdarg.h>
#include <stddef.h>

typedef int (*Compare)(const void *, const void *);

static int rising(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static int by_low_bits(const void *a, const void *b) { return *(const int *)a % 8 - *(const int *)b % 8; }

static void merge_sort(void *base, size_t count, size_t size, Compare compare) {
  if (count < 2)
    return;
  char *left = base, *middle = left + count / 2 * size, *right = middle, *end = left + count * size;
  merge_sort(left, count / 2, size, compare);
  merge_sort(right, count - count / 2, size, compare);
  char merged[count * size];
  for (char *to = merged; to < merged + sizeof merged; to += size) {
    char **from = right == end || (left < middle && compare(left, right) <= 0) ? &left : &right;
    __builtin_memcpy(to, *from, size);
    *from += size;
  }
  __builtin_memcpy(base, merged, sizeof merged);
}

struct Small { int a; float b; };
struct Large { long a[5]; };

static unsigned vmix(const char *kinds, va_list list) {
  unsigned hash = 0;
  for (; *kinds; kinds++) {
    hash *= 31;
    switch (*kinds) {
    case 'i': hash += va_arg(list, int); break;
    case 'l': hash += va_arg(list, long long) >> 20; break;
    case 'd': hash += (int)(va_arg(list, double) * 4); break;
    case 's': hash += va_arg(list, const char *)[1]; break;
    case 'S': { struct Small s = va_arg(list, struct Small); hash += s.a + (int)s.b; break; }
    case 'L': hash += va_arg(list, struct Large).a[4]; break;
    case 'w': hash += va_arg(list, __int128) >> 64; break;
    }
  }
  return hash;
}

static unsigned mix(const char *kinds, ...) {
  va_list list, again;
  va_start(list, kinds);
  va_copy(again, list);
  unsigned hash = vmix(kinds, list) * 3 + vmix(kinds, again);
  va_end(again);
  va_end(list);
  return hash;
}

static int countdown(int n, ...) {
  va_list list;
  va_start(list, n);
  int sum = va_arg(list, int);
  va_end(list);
  return n ? countdown(n - 1, sum + n) ^ n : sum;
}

static unsigned ackermann(unsigned m, unsigned n) {
  return !m ? n + 1 : !n ? ackermann(m - 1, 1) : ackermann(m - 1, ackermann(m, n - 1));
}

static struct Large rotate(struct Large value, int turns) {
  long first = value.a[0];
  for (int i = 0; i < 4; i++)
    value.a[i] = value.a[i + 1];
  value.a[4] = first;
  struct Large deeper = turns ? rotate(value, turns - 1) : value;
  deeper.a[0] += value.a[1];
  return deeper;
}

// Tables that point at each other, at functions and into the middle of a string.
struct Node { int value; const struct Node *next; const char *name; Compare compare; };
static const struct Node ring[3] = {
    {1, &ring[2], "one", rising}, {2, &ring[0], &"a two"[2], by_low_bits}, {3, &ring[1], "three", rising}};
static int counter = 5;
static struct { char tag; int *target; } indirect = {1, &counter};

static const char *weekday(int day) {
  switch (day) {
  case 0: return "Monday";
  case 1: return "Tuesday";
  case 2: return "Wednesday";
  case 3: return "Thursday";
  default: return "later";
  }
}

void test(unsigned *out, const unsigned char *in) {
  int count = 9 + in[0] % 8, numbers[count];
  const struct Node *node = &ring[in[1] % 3];
  for (int round = 0; round < 3; round++, node = node->next) {
    for (int i = 0; i < count; i++)
      numbers[i] = in[i + round];
    merge_sort(numbers, count, sizeof *numbers, node->compare);
    for (int i = 0; i < count; i++)
      out[round] = out[round] * 7 + numbers[i] + node->name[1];
  }
  struct Large large = {{in[0], in[1], in[2], in[3], in[4]}};
  unsigned (*volatile mixer)(const char *, ...) = mix;
  out[3] = mix("ildsSL", in[2], (long long)in[3] << 33, in[4] / 4.0, in, (struct Small){in[5], in[6]}, large);
  out[4] = mixer("iiiiiiiddddddddd", 1, 2, 3, 4, 5, 6, in[7], 1., 2., 3., 4., 5., 6., 7., 8., in[8] * .5);
  out[5] = countdown(in[9] % 8, in[10]);
  out[6] = ackermann(2, in[11] % 4);
  out[7] = rotate(large, in[12] % 7).a[0];
  indirect.target[0] += in[13];
  indirect.tag += in[14];
  out[8] = counter + indirect.tag;
  for (int i = 0; i < 8; i++)
    out[9] = out[9] * 5 + weekday(in[i] % 5)[2];
  out[10] = mix("iiiw", in[1], in[2], in[3], (__int128)in[4] << 64);
}
