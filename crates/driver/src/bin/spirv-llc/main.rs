//! The `spirv-llc` program.
//!
//! Most of a small compilation goes to starting the process, so on Linux with glibc the program has an entry point and
//! an allocator of its own. `docs/performance.md` gives what each saves. The library has neither, and no `unsafe`.

#![cfg_attr(all(target_os = "linux", target_env = "gnu", not(test)), no_main)]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;

/// Stands in for Rust's runtime, which parses `/proc/self/maps` and maps a second stack only to report an overflow of
/// the first. With glibc, `std::env::args` works without it.
#[cfg(all(target_os = "linux", target_env = "gnu", not(test)))]
#[expect(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    const PANICKED: std::ffi::c_int = 101;
    // SAFETY: ignoring a signal runs no handler. A closed pipe then shows as an error of `write`.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    let status = std::panic::catch_unwind(spirv_llc::cli::main);
    status.map_or(PANICKED, |status| (status != std::process::ExitCode::SUCCESS).into())
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn main() -> std::process::ExitCode {
    spirv_llc::cli::main()
}
