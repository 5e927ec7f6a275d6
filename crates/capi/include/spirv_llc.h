/* spirv-llc: compiles LLVM IR, text or bitcode, to SPIR-V, and translates it back.
 *
 * The library keeps no global state, and every function may be called from many threads at once. */

#ifndef SPIRV_LLC_H
#define SPIRV_LLC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* spirv_llc_options.dialect: whose conventions the output follows. */
enum { SPIRV_LLC_DIALECT_LLC = 0, SPIRV_LLC_DIALECT_LLVM_SPIRV = 1 };

/* spirv_llc_options.format. Text is assembly for spirv-as; readable text has names for ids. */
enum { SPIRV_LLC_FORMAT_BINARY = 0, SPIRV_LLC_FORMAT_TEXT = 1, SPIRV_LLC_FORMAT_READABLE_TEXT = 2 };

/* spirv_llc_options.debug_info: the form in which to keep the input's debug info. */
enum {
  SPIRV_LLC_DEBUG_INFO_NONE = 0,
  SPIRV_LLC_DEBUG_INFO_OPENCL_100 = 1,
  SPIRV_LLC_DEBUG_INFO_SHADER_100 = 2,
  SPIRV_LLC_DEBUG_INFO_SHADER_200 = 3
};

/* spirv_llc_options.contraction: floating-point operations may be fused as the IR says, never, or always. */
enum { SPIRV_LLC_CONTRACTION_ON = 0, SPIRV_LLC_CONTRACTION_OFF = 1, SPIRV_LLC_CONTRACTION_FAST = 2 };

/* spirv_llc_options.buffer_form: how kernels on Vulkan are passed their buffers, as --buffers. */
enum { SPIRV_LLC_BUFFERS_AUTO = 0, SPIRV_LLC_BUFFERS_BINDINGS = 1, SPIRV_LLC_BUFFERS_ADDRESSES = 2 };

/* spirv_llc_options.reflection: where a module for Vulkan is described. */
enum {
  SPIRV_LLC_REFLECTION_EMBEDDED = 0, /* in the NonSemantic.ClspvReflection instructions of a module of kernels */
  SPIRV_LLC_REFLECTION_JSON = 1,     /* in spirv_llc_result.reflection */
  SPIRV_LLC_REFLECTION_BOTH = 2,
  SPIRV_LLC_REFLECTION_NONE = 3
};

/* spirv_llc_result.status. Later releases may add kinds of failure. */
enum {
  SPIRV_LLC_SUCCESS = 0,
  SPIRV_LLC_INVALID_ARGUMENT = 1, /* a pointer or an option */
  SPIRV_LLC_INVALID_INPUT = 2,    /* not well-formed LLVM IR or SPIR-V */
  SPIRV_LLC_WRONG_TARGET = 3,     /* the triple is not SPIR-V's, or disagrees with the options */
  SPIRV_LLC_UNSUPPORTED = 4,      /* valid IR that the target cannot express */
  SPIRV_LLC_LIMIT_EXCEEDED = 5,   /* past a limit of SPIR-V or of the compiler */
  SPIRV_LLC_INTERNAL_ERROR = 6    /* a bug in the library */
};

/* Start from SPIRV_LLC_OPTIONS_INIT: zero or NULL is every field's default. Later releases only add fields at the
 * end, so a program keeps working with a newer library, and with an older one while it leaves the new fields zero. */
typedef struct spirv_llc_options {
  size_t size;                      /* sizeof(spirv_llc_options) */
  const char *triple;               /* in place of the module's */
  const char *max_version;          /* such as "1.2": use the lowest version that suffices, up to this one */
  const char *extensions;           /* the value of --spirv-ext, in the dialect's syntax */
  const char *avoided_capabilities; /* names, separated by commas */
  const char *unknown_intrinsics;   /* the prefixes of those to import, separated by commas; "" for all */
  uint32_t dialect;
  uint32_t format;
  uint32_t debug_info;
  uint32_t contraction;
  uint32_t kernel_argument_strings; /* non-zero: record kernels' argument types as OpStrings */
  uint32_t threads;                 /* the most to use; 0 for one a core */
  const char *const *entries;       /* the entry points of a whole program, as --entry names them; ends with NULL */
  size_t stack_size;                /* the bytes of each work-item's stack, as --stack-size; 0 for the default */
  uint32_t buffer_form;
  uint32_t reflection;
  size_t preserve_aux_data;         /* non-zero: as --spirv-preserve-auxdata */
} spirv_llc_options;

#define SPIRV_LLC_OPTIONS_INIT \
  {sizeof(spirv_llc_options), NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0, NULL, 0, 0, 0, 0}

/* Only the library makes these, and later releases may add fields. */
typedef struct spirv_llc_result {
  uint32_t status;
  const void *data;    /* the module, aligned for uint32_t and followed by a zero byte; NULL after a failure */
  size_t size;         /* in bytes, without that zero */
  const char *message; /* what went wrong, as UTF-8; "" after a success */
  /* The JSON of --reflect; NULL unless the options ask for it and there is a module for Vulkan. */
  const char *reflection;
} spirv_llc_result;

/* Compiles `input_size` bytes of LLVM IR. `options` may be NULL. The result is never NULL, and refers to none of the
 * arguments. */
spirv_llc_result *spirv_llc_compile(const void *input, size_t input_size, const spirv_llc_options *options);

/* One of the files to link: LLVM IR as text or bitcode, an object file with embedded bitcode, or an archive. */
typedef struct spirv_llc_input {
  const char *name; /* what messages call it; may be NULL */
  const void *data;
  size_t size;
} spirv_llc_input;

/* Links `count` inputs and compiles them as one module. Otherwise like spirv_llc_compile. */
spirv_llc_result *spirv_llc_compile_inputs(const spirv_llc_input *inputs, size_t count,
                                           const spirv_llc_options *options);

/* spirv_llc_reverse_options.format. */
enum { SPIRV_LLC_IR_BITCODE = 0, SPIRV_LLC_IR_TEXT = 1 };

/* spirv_llc_reverse_options.builtins: the library that the IR will be linked with. */
enum {
  SPIRV_LLC_BUILTINS_OPENCL_1_2 = 0,
  SPIRV_LLC_BUILTINS_OPENCL_2_0 = 1,
  SPIRV_LLC_BUILTINS_SPIRV = 2,               /* functions such as __spirv_AtomicIAdd */
  SPIRV_LLC_BUILTINS_SPIRV_WITH_VARIABLES = 3 /* the same, and variables such as __spirv_BuiltInWorkgroupId */
};

/* A new value for a specialisation constant. */
typedef struct spirv_llc_specialization {
  uint32_t id;
  uint64_t bits; /* of an integer or a float, in the low end; 0 or 1 for a boolean */
} spirv_llc_specialization;

/* Start from SPIRV_LLC_REVERSE_OPTIONS_INIT. It grows as spirv_llc_options does. */
typedef struct spirv_llc_reverse_options {
  size_t size;             /* sizeof(spirv_llc_reverse_options) */
  const char *max_version; /* such as "1.2": refuse a module of a higher version */
  const char *extensions;  /* such as "-all,+SPV_KHR_linkonce_odr": refuse a module that declares another */
  const spirv_llc_specialization *specializations;
  size_t specialization_count;
  uint32_t llvm_version; /* the major version that will read the IR, from 15 on; 0 for the newest */
  uint32_t format;
  uint32_t builtins;
  uint32_t kernel_argument_names; /* non-zero: give kernels !kernel_arg_name */
  size_t threads;                 /* the most to use; 0 for one a core */
} spirv_llc_reverse_options;

#define SPIRV_LLC_REVERSE_OPTIONS_INIT {sizeof(spirv_llc_reverse_options), NULL, NULL, NULL, 0, 0, 0, 0, 0, 0}

/* Translates a SPIR-V kernel module to LLVM IR, as `llvm-spirv -r` does. Otherwise like spirv_llc_compile. */
spirv_llc_result *spirv_llc_reverse(const void *input, size_t input_size, const spirv_llc_reverse_options *options);

/* Frees a result with its data, its message and its reflection. NULL is ignored. */
void spirv_llc_free(spirv_llc_result *result);

/* The library's version, such as "0.1.0". It is never freed. */
const char *spirv_llc_version(void);

#ifdef __cplusplus
}
#endif

#endif
