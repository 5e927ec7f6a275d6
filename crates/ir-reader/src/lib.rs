//! Internal to spirv-llc: readers for LLVM's text and bitcode.
