//! Internal to spirv-llc: SPIR-V modules as binary or text.
