//! The `spirv-llc` program.

fn main() -> std::process::ExitCode {
    spirv_llc::cli::main()
}
