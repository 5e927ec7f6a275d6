//! Internal to spirv-llc: what each SPIR-V target may use.
