// The routines of C's library. Each is declared without a header, and called by `-fno-builtin`.
typedef __SIZE_TYPE__ size_t;
int bcmp(const void *, const void *, size_t), memcmp(const void *, const void *, size_t);
void *memchr(const void *, int, size_t), *memrchr(const void *, int, size_t);
void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t), *memset(void *, int, size_t);
char *stpcpy(char *, const char *), *strcpy(char *, const char *), *strcat(char *, const char *);
char *strncpy(char *, const char *, size_t), *strncat(char *, const char *, size_t);
char *strchr(const char *, int), *strrchr(const char *, int);
char *strpbrk(const char *, const char *), *strstr(const char *, const char *);
int strcmp(const char *, const char *), strncmp(const char *, const char *, size_t), abs(int);
size_t strlen(const char *), strnlen(const char *, size_t);
size_t strspn(const char *, const char *), strcspn(const char *, const char *);
double floor(double), fmod(double, double), ldexp(double, int), frexp(double, int *), modf(double, double *);
float sqrtf(float), fmaxf(float, float), nearbyintf(float);
long lround(double), lrintf(float);

static int sign(int order) { return (order > 0) - (order < 0); }
static int offset(const void *found, const char *text) { return found ? (const char *)found - text : -1; }

void test(unsigned *out, const unsigned char *in) {
  // Few letters, so that searches often succeed; one is negative as a `char`.
  static const char letters[] = "ab\xE9";
  for (int round = 0; round < 200; round++) {
    char a[12] = {0}, b[12] = {0}, copy[32];
    for (int i = 0; i < in[round] % 11; i++)
      a[i] = letters[in[round + i * i % 50] % 3];
    for (int i = 0; i < in[round + 1] % 4; i++)
      b[i] = letters[in[round + 3 * i] / 4 % 3];
    int letter = letters[round % 4], limit = round % 7, exponent;
    double number = (in[round] - 128) / 8.0, whole;

    unsigned *next = out;
#define KEEP(value) *next = *next * 31 + (int)(value), next++
#define KEEP_COPY(call) \
  KEEP(offset(call, copy)); \
  for (int i = 0; i < 32; i++) \
    next[-1] = next[-1] * 3 + copy[i]
    KEEP(sign(memcmp(a, b, limit)));
    KEEP(!bcmp(a, b, limit));
    KEEP(sign(strcmp(a, b)));
    KEEP(sign(strncmp(a, b, limit)));
    KEEP(strlen(a));
    KEEP(strnlen(a, limit));
    KEEP(strspn(a, b));
    KEEP(strcspn(a, b));
    KEEP(offset(memchr(a, letter, limit), a));
    KEEP(offset(memrchr(a, letter, limit), a));
    KEEP(offset(strchr(a, letter), a));
    KEEP(offset(strrchr(a, letter), a));
    KEEP(offset(strpbrk(a, b), a));
    KEEP(offset(strstr(a, b), a));
    KEEP_COPY(memset(copy, 0x100 + '.', sizeof copy));
    KEEP_COPY(strncpy(copy, a, limit));
    KEEP_COPY(stpcpy(copy, b));
    KEEP_COPY(strcpy(copy, a));
    KEEP_COPY(strcat(copy, b));
    KEEP_COPY(strncat(copy, a, limit));
    KEEP_COPY(memmove(copy + 2, copy, limit));
    KEEP_COPY(memcpy(copy, in, limit));
    KEEP(abs(in[round] - 128));
    KEEP(floor(number) + 8 * fmod(number, 3) + ldexp(number, limit));
    KEEP(frexp(number, &exponent) * 256);
    KEEP(modf(number, &whole) * 8);
    KEEP(exponent + whole);
    KEEP(sqrtf(limit * limit) + fmaxf(number, 2) + nearbyintf(number));
    KEEP(lround(number) * 100 + lrintf(number));
  }
}
