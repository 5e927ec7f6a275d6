// More records than the buffer holds, of two lengths. Counts the calls that succeed and that fail.
kernel void test(global int *counts) {
  int id = get_global_id(0);
  for (int i = 0; i < 100; i++) {
    int status = id & 1 ? printf("%d %d\n", id, -id) : printf("%d %d %d %d\n", id, -id, id, -id);
    atomic_inc(&counts[-status]);
  }
}
