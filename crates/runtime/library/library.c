// The runtime library. `cargo xtask gen` compiles this file to ../src/generated/library.ll.

// Routines call no other function, so all that they share is inlined.
#define SHARED static inline __attribute__((always_inline))

#include "strings.c"
#include "quad.c"
