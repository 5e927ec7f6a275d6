/* Compiles a kernel in process, and writes the module to the file named on the command line.
 *
 *     cc compile.c $(pkg-config --cflags --libs spirv-llc) -o compile && ./compile twice.spv */

#include <spirv_llc.h>
#include <stdio.h>
#include <string.h>

static const char kernel[] = "define spir_kernel void @twice(ptr addrspace(1) %data) {\n"
                             "  %old = load float, ptr addrspace(1) %data\n"
                             "  %new = fadd float %old, %old\n"
                             "  store float %new, ptr addrspace(1) %data\n"
                             "  ret void\n"
                             "}\n";

static int save(const char *path, const void *data, size_t size) {
  FILE *file = fopen(path, "wb");
  int written = file && fwrite(data, 1, size, file) == size;
  if (!file || fclose(file) != 0 || !written) {
    perror(path);
    return 1;
  }
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s OUTPUT\n", argv[0]);
    return 1;
  }
  spirv_llc_options options = SPIRV_LLC_OPTIONS_INIT;
  options.triple = "spirv64-unknown-unknown";
  options.max_version = "1.2";

  spirv_llc_result *result = spirv_llc_compile(kernel, strlen(kernel), &options);
  int failed = 1;
  if (result->status == SPIRV_LLC_SUCCESS)
    failed = save(argv[1], result->data, result->size);
  else
    fprintf(stderr, "%s\n", result->message);
  spirv_llc_free(result);
  return failed;
}
