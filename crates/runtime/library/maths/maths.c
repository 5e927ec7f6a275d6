// OpenCL's maths functions, for devices that have only Vulkan's arithmetic. `cargo xtask gen`
// compiles this file twice, with a WIDTH of 32 and of 64, to ../../src/generated/maths_*.rs.
//
// The routines count on sums and products that are rounded to nearest, and on little else:
// - `mad` may round once or twice;
// - quotients and roots are estimates, as good as a float's;
// - arithmetic may flush subnormal numbers;
// - the only integers have 32 bits, and there is no memory.

#define SHARED static inline __attribute__((always_inline))
#ifdef MODEL
// `cargo xtask accuracy` runs the routines on the host too, beside its functions of the same names.
#define ROUTINE static
#else
// A module gets one copy of a routine, however many others call it.
#define ROUTINE __attribute__((noinline))
#endif
#define UNROLLED _Pragma("clang loop unroll(full)")

#include "coefficients.h"

#include "format.c"
#include "pairs.c"
#include "exact.c"
#include "roots.c"
#include "exponentials.c"
#include "logarithms.c"
#include "powers.c"
#include "reduction.c"
#include "trigonometry.c"
#include "angles.c"
#include "hyperbolic.c"
#include "special.c"
#include "geometry.c"
#if WIDTH == 32
#include "half.c"
#endif
