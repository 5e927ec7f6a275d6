//! Compiles LLVM IR of any version to SPIR-V, with no LLVM linked.
