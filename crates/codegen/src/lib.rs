//! Internal to spirv-llc: the stages from LLVM IR to a SPIR-V module.
