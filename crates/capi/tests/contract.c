/* What the header promises. `cargo xtask conformance capi` builds and runs it under LeakSanitizer. */

#include <assert.h>
#include <pthread.h>
#include <spirv_llc.h>
#include <stdio.h>
#include <string.h>

static const char kernel[] = "define spir_kernel void @k(ptr addrspace(1) %p) {\n"
                             "  store i32 7, ptr addrspace(1) %p\n"
                             "  ret void\n"
                             "}\n";

/* `text` must be in the assembly after a success, and in the message after a failure. */
static void check(spirv_llc_result *result, uint32_t status, const char *text) {
  fprintf(stderr, "expecting %s: %s\n", text, result->message);
  assert(result->status == status);
  if (status == SPIRV_LLC_SUCCESS)
    assert(strlen(result->data) == result->size && strstr(result->data, text) && !*result->message);
  else
    assert(!result->data && !result->size && !result->reflection && strstr(result->message, text));
  spirv_llc_free(result);
}

static void expect(const char *input, const void *options, uint32_t status, const char *text) {
  check(spirv_llc_compile(input, input ? strlen(input) : 1, options), status, text);
}

static void *compile_with_defaults(void *unused) {
  for (int round = 0; round < 20; round++) {
    spirv_llc_result *result = spirv_llc_compile(kernel, strlen(kernel), NULL);
    assert(result->status == SPIRV_LLC_SUCCESS && result->size % 4 == 0 && (uintptr_t)result->data % 4 == 0);
    assert(*(const uint32_t *)result->data == 0x07230203);
    spirv_llc_free(result);
  }
  return unused;
}

static void options_are_read(void) {
  spirv_llc_options options = SPIRV_LLC_OPTIONS_INIT;
  options.format = SPIRV_LLC_FORMAT_READABLE_TEXT;
  expect(kernel, &options, SPIRV_LLC_SUCCESS, "%uint_7");
  options.dialect = SPIRV_LLC_DIALECT_LLVM_SPIRV;
  expect(kernel, &options, SPIRV_LLC_WRONG_TARGET, "no target triple");
  options.triple = "spirv32";
  options.extensions = "-all,+SPV_KHR_linkonce_odr";
  expect(kernel, &options, SPIRV_LLC_SUCCESS, "Physical32");
  expect(kernel, &options, SPIRV_LLC_SUCCESS, "; Version: 1.0");
  options.extensions = "+SPV_NO_such";
  expect(kernel, &options, SPIRV_LLC_INVALID_ARGUMENT, "SPV_NO_such");
  options.dialect = 9;
  expect(kernel, &options, SPIRV_LLC_INVALID_ARGUMENT, "options.dialect");
}

static void other_headers_work(void) {
  struct {
    spirv_llc_options known;
    uint64_t added_later;
  } newer = {SPIRV_LLC_OPTIONS_INIT, 0};
  newer.known.size = sizeof newer;
  newer.known.format = SPIRV_LLC_FORMAT_TEXT;
  expect(kernel, &newer, SPIRV_LLC_SUCCESS, "OpEntryPoint");
  newer.added_later = 1;
  expect(kernel, &newer, SPIRV_LLC_INVALID_ARGUMENT, "does not have");

  spirv_llc_options older = newer.known;
  older.size = offsetof(spirv_llc_options, debug_info);
  older.debug_info = 99;
  expect(kernel, &older, SPIRV_LLC_SUCCESS, "OpEntryPoint");
  older.size = 0;
  expect(kernel, &older, SPIRV_LLC_INVALID_ARGUMENT, "options.size");
}

static void expect_linked(const spirv_llc_input *inputs, size_t count, const spirv_llc_options *options,
                          uint32_t status, const char *text) {
  check(spirv_llc_compile_inputs(inputs, count, options), status, text);
}

static void inputs_are_linked(void) {
  static const char user[] = "declare i32 @count()\n"
                             "define void @run() { %n = call i32 @count() %p = alloca i8, i32 %n ret void }";
  static const char library[] = "define i32 @count() { ret i32 42 }";
  const spirv_llc_input inputs[] = {{"user.ll", user, sizeof user - 1},
                                    {"library.ll", library, sizeof library - 1},
                                    {NULL, library, sizeof library - 1},
                                    {"null.ll", NULL, 1}};
  const char *const entries[] = {"run", NULL};
  spirv_llc_options options = SPIRV_LLC_OPTIONS_INIT;
  options.format = SPIRV_LLC_FORMAT_READABLE_TEXT;
  expect_linked(inputs, 2, &options, SPIRV_LLC_SUCCESS, "\"count\" Export");
  expect_linked(inputs, 3, &options, SPIRV_LLC_INVALID_INPUT, "in library.ll and in <input>");
  expect_linked(inputs, 4, &options, SPIRV_LLC_INVALID_ARGUMENT, "NULL");
  expect_linked(inputs, 0, &options, SPIRV_LLC_INVALID_ARGUMENT, "no input");
  expect_linked(NULL, 1, &options, SPIRV_LLC_INVALID_ARGUMENT, "no input");

  options.entries = entries;
  expect_linked(inputs, 2, &options, SPIRV_LLC_SUCCESS, "OpEntryPoint Kernel %run");
  expect_linked(inputs, 1, &options, SPIRV_LLC_INVALID_INPUT, "`count` is not defined");
  options.stack_size = 404;
  expect_linked(inputs, 2, &options, SPIRV_LLC_SUCCESS, "%uint_404");
  options.stack_size = (size_t)-1;
  expect_linked(inputs, 2, &options, SPIRV_LLC_LIMIT_EXCEEDED, "1 GiB");
}

static void expect_reflected(const spirv_llc_options *options, int is_embedded, const char *json) {
  spirv_llc_result *result = spirv_llc_compile(kernel, strlen(kernel), options);
  assert(result->status == SPIRV_LLC_SUCCESS);
  assert((strstr(result->data, "ClspvReflection") != NULL) == is_embedded);
  assert(json ? strstr(result->reflection, json) != NULL : !result->reflection);
  spirv_llc_free(result);
}

static void kernels_are_reflected(void) {
  spirv_llc_options options = SPIRV_LLC_OPTIONS_INIT;
  options.format = SPIRV_LLC_FORMAT_TEXT;
  options.reflection = SPIRV_LLC_REFLECTION_BOTH;
  expect_reflected(&options, 0, NULL);
  options.triple = "spirv1.6-unknown-vulkan1.3-compute";
  expect_reflected(&options, 1, "\"kind\": \"buffer\"");
  options.reflection = SPIRV_LLC_REFLECTION_EMBEDDED;
  expect_reflected(&options, 1, NULL);
  options.reflection = SPIRV_LLC_REFLECTION_NONE;
  expect_reflected(&options, 0, NULL);
  options.reflection = SPIRV_LLC_REFLECTION_JSON;
  options.buffer_form = SPIRV_LLC_BUFFERS_ADDRESSES;
  expect_reflected(&options, 0, "bufferDeviceAddress");
  options.buffer_form = 3;
  expect(kernel, &options, SPIRV_LLC_INVALID_ARGUMENT, "options.buffer_form");
}

static void modules_are_read_back(void) {
  static const char source[] = "declare i32 @_Z20__spirv_SpecConstantii(i32, i32)\n"
                               "define spir_kernel void @k(ptr addrspace(1) %p) \"key\"=\"kept\" {\n"
                               "  %n = call i32 @_Z20__spirv_SpecConstantii(i32 5, i32 1)\n"
                               "  store i32 %n, ptr addrspace(1) %p\n"
                               "  ret void\n"
                               "}\n";
  spirv_llc_options forward = SPIRV_LLC_OPTIONS_INIT;
  forward.preserve_aux_data = 1;
  spirv_llc_result *module = spirv_llc_compile(source, strlen(source), &forward);
  spirv_llc_result *bitcode = spirv_llc_reverse(module->data, module->size, NULL);
  assert(bitcode->status == SPIRV_LLC_SUCCESS && !memcmp(bitcode->data, "BC\xC0\xDE", 4));
  spirv_llc_free(bitcode);

  const spirv_llc_specialization value = {5, 1234};
  spirv_llc_reverse_options options = SPIRV_LLC_REVERSE_OPTIONS_INIT;
  options.format = SPIRV_LLC_IR_TEXT;
  check(spirv_llc_reverse(module->data, module->size, &options), SPIRV_LLC_SUCCESS, "\"key\"=\"kept\"");
  options.specialization_count = 1;
  check(spirv_llc_reverse(module->data, module->size, &options), SPIRV_LLC_INVALID_ARGUMENT, "NULL");
  options.specializations = &value;
  check(spirv_llc_reverse(module->data, module->size, &options), SPIRV_LLC_SUCCESS, "store i32 1234");
  check(spirv_llc_reverse(source, strlen(source), &options), SPIRV_LLC_INVALID_INPUT, "not a SPIR-V binary");
  options.max_version = "1.2";
  check(spirv_llc_reverse(module->data, module->size, &options), SPIRV_LLC_WRONG_TARGET, "above the maximum");
  options.llvm_version = 14;
  check(spirv_llc_reverse(module->data, module->size, &options), SPIRV_LLC_INVALID_ARGUMENT, "LLVM 15");
  spirv_llc_free(module);
}

int main(void) {
  modules_are_read_back();
  kernels_are_reflected();
  inputs_are_linked();
  options_are_read();
  other_headers_work();
  expect(NULL, NULL, SPIRV_LLC_INVALID_ARGUMENT, "NULL");
  expect("\nnonsense", NULL, SPIRV_LLC_INVALID_INPUT, ":2:1: error:");
  expect("declare void @f(i40000)", NULL, SPIRV_LLC_LIMIT_EXCEEDED, "40000 bits");
  expect("@f = ifunc void (), ptr @f", NULL, SPIRV_LLC_UNSUPPORTED, "ifunc");
  spirv_llc_free(NULL);
  assert(strchr(spirv_llc_version(), '.'));

  pthread_t threads[4];
  for (int i = 0; i < 4; i++)
    assert(pthread_create(&threads[i], NULL, compile_with_defaults, NULL) == 0);
  for (int i = 0; i < 4; i++)
    assert(pthread_join(threads[i], NULL) == 0);
  return 0;
}
