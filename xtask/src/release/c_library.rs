//! Installs the C libraries, with their header and what pkg-config and CMake look for.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::write;
use crate::process::{self, Profile};
use crate::{VERSION, workspace_root};

/// Each file of `crates/capi`, and where it goes. `@VERSION@` in it is filled in.
const TEXTS: [(&str, &str); 4] = [
    ("include/spirv_llc.h", "include/spirv_llc.h"),
    ("packaging/spirv-llc.pc.in", "lib/pkgconfig/spirv-llc.pc"),
    ("packaging/config.cmake.in", "lib/cmake/spirv-llc/spirv-llc-config.cmake"),
    ("packaging/config-version.cmake.in", "lib/cmake/spirv-llc/spirv-llc-config-version.cmake"),
];

/// Fills `prefix`'s `include` and `lib`.
pub(crate) fn install(prefix: &Path, profile: Profile) -> Result<()> {
    let built = process::build("spirv-llc-capi", profile)?;
    for (source, place) in TEXTS {
        let text = fs::read_to_string(workspace_root().join("crates/capi").join(source))?;
        write(&prefix.join(place), text.replace("@VERSION@", VERSION))?;
    }
    for library in ["libspirvllc.a".to_owned(), format!("{DLL_PREFIX}spirvllc{DLL_SUFFIX}")] {
        // A running program may have the old library mapped, so that file is replaced, not
        // overwritten.
        let partial = prefix.join("lib").join(format!("{library}.new"));
        fs::copy(built.join(&library), &partial)?;
        fs::rename(partial, prefix.join("lib").join(library))?;
    }
    Ok(())
}
