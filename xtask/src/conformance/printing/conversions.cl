// Every kind of argument, and formats and strings that are chosen at run time or passed down.
__attribute__((noinline)) void say(constant char *label, int n) { printf("%s = %d\n", label, n); }

constant char *constant sides[] = {"north", "east", "south", "west"};

kernel void test(global const int *in) {
  int n = in[0];
  float x = n / 8.0f;
  printf("no arguments, 100%%\n");
  printf("%d %5i %-5u| %#x %o %c\n", -n, n, n, n * 85, n + 6, 'a' + n);
  printf("%hhd %hu %ld %lx\n", (char)(n * 70), (ushort)-n, -((long)n << 40), (ulong)n << 36);
  printf("%f %+.2e %g %8.3f\n", x, x * 1024, 0.5f, (double)n / 16);
  printf("%v2hhd %v3hu %v4hlx\n", (char2)(n, -n), (ushort3)(n, 2, 3), (uint4)(n, 10, 11, 12));
  printf("%.1v3hlf %v2ld %.2v2lf\n", (float3)(x * 8, 1, 2), (long2)(n, -n), (double2)(n, 0.25));
  printf("%v8hhu\n", (uchar8)(n, 1, 2, 3, 4, 5, 6, 7));
  say("first", n);
  say("second", printf("%s|%6s|%.2s\n", "", "right", "cut"));
  for (int i = 0; i <= n + 1; i++) {
    if (i & 1)
      printf("odd %d\n", i);
    else
      printf("even %d\n", i);
    printf("%s %s\n", i == n ? "last" : "other", sides[i & 3]);
  }
}
