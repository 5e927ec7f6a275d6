// conda-forge's clang has no hlsl.h. This one gives the HLSL fixtures their basic types; they reach intrinsics through
// clang's `__builtin_hlsl_*` and `__builtin_elementwise_*` functions.
namespace hlsl {
typedef unsigned int uint;
typedef long int64_t;
typedef unsigned long uint64_t;

#define VECTORS_OF(T) typedef vector<T, 2> T##2; typedef vector<T, 3> T##3; typedef vector<T, 4> T##4;
VECTORS_OF(bool) VECTORS_OF(int) VECTORS_OF(uint) VECTORS_OF(int64_t) VECTORS_OF(uint64_t)
VECTORS_OF(half) VECTORS_OF(float) VECTORS_OF(double)
#undef VECTORS_OF
}
