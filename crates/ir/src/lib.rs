//! Internal to spirv-llc: LLVM IR in dense arrays.
