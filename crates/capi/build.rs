//! What each system's linker must be told about the shared library.

use std::env;

/// The most stack that a compilation needs. WebAssembly cannot start a thread to get it.
const WASM_STACK_BYTES: u32 = 8 << 20;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |key: &str, value: &str| env::var(key).is_ok_and(|actual| actual == value);
    // Without a name of its own, a library is looked for at the path that it was linked from.
    let argument = if is("CARGO_CFG_TARGET_OS", "linux") {
        "-Wl,-soname,libspirvllc.so".to_owned()
    } else if is("CARGO_CFG_TARGET_VENDOR", "apple") {
        "-Wl,-install_name,@rpath/libspirvllc.dylib".to_owned()
    } else if is("TARGET", "wasm32-unknown-unknown") {
        format!("-zstack-size={WASM_STACK_BYTES}")
    } else {
        return;
    };
    println!("cargo::rustc-link-arg-cdylib={argument}");
}
