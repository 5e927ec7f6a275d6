//! Internal to spirv-llc: SPIR-V's instructions, as tables and as words.
