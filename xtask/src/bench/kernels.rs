//! Real kernels: hashcat's and darktable's, from Debian's packages, as LLVM 19 IR, which every tool
//! reads.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process;
use crate::tools::CLANG_19;

const HASHCAT_KERNELS: [&str; 3] = ["m00000_a0-pure", "m01700_a3-optimized", "m13721-pure"];

/// What hashcat's host program defines for a generic device.
const HASHCAT_MACROS: &str = "KERNEL_STATIC INCLUDE_PATH=. XM2S(x)=#x M2S(x)=XM2S(x) LOCAL_MEM_TYPE=1 VENDOR_ID=64 \
    CUDA_ARCH=0 VECT_SIZE=1 DEVICE_TYPE=4 DGST_R0=0 DGST_R1=3 DGST_R2=2 DGST_R3=1 DGST_ELEM=4 KERN_TYPE=0 \
    ATTACK_EXEC=11 ATTACK_KERN=0 ATTACK_MODE=0 FIXED_LOCAL_SIZE=8 _unroll";

/// Modules that are measured together.
pub(super) struct Load {
    pub name: String,
    /// Bitcode files, each with its text beside it as `.ll`.
    pub modules: Vec<PathBuf>,
}

/// Fetches and builds the loads on first use.
pub(super) fn loads(folder: &Path) -> Result<Vec<Load>> {
    let mut loads = Vec::new();
    for kernel in HASHCAT_KERNELS {
        let module = hashcat(kernel, &[], folder, folder)?;
        loads.push(Load { name: format!("hashcat {kernel}"), modules: vec![module] });
    }
    loads.push(darktable(folder)?);
    Ok(loads)
}

/// The first load, built with `-g`.
pub(super) fn hashcat_with_debug_info(folder: &Path) -> Result<PathBuf> {
    let output = folder.join("debug");
    fs::create_dir_all(&output)?;
    hashcat(HASHCAT_KERNELS[0], &["-g"], folder, &output)
}

fn hashcat(kernel: &str, flags: &[&str], packages: &Path, output: &Path) -> Result<PathBuf> {
    let sources = unpack("hashcat-data", packages)?.join("usr/share/hashcat/OpenCL");
    let macros = HASHCAT_MACROS.split_whitespace().map(|name| format!("-D{name}"));
    let flags: Vec<String> = macros.chain(flags.iter().map(|&flag| flag.to_owned())).collect();
    build(&sources.join(kernel).with_extension("cl"), &flags, output)
}

fn darktable(folder: &Path) -> Result<Load> {
    let darktable = unpack("darktable", folder)?.join("usr/share/darktable/kernels");
    let mut sources =
        fs::read_dir(darktable)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    sources.sort();
    let modules = sources.iter().map(|source| build(source, &[], folder)).collect::<Result<_>>()?;
    Ok(Load { name: "darktable".into(), modules })
}

/// Downloads a package and unpacks it, without installing it.
fn unpack(package: &str, folder: &Path) -> Result<PathBuf> {
    let root = folder.join(package);
    if !root.exists() {
        let download = folder.join("download");
        process::empty_folder(&download)?;
        process::run(Command::new("apt-get").args(["download", package]).current_dir(&download), folder)
            .context("the kernels come from Debian's packages, so this needs apt-get with its lists up to date")?;
        let archive =
            fs::read_dir(&download)?.next().context("apt-get downloaded nothing")??.path();
        process::run(Command::new("dpkg-deb").arg("--extract").arg(archive).arg(&root), folder)?;
    }
    Ok(root)
}

fn build(source: &Path, flags: &[String], folder: &Path) -> Result<PathBuf> {
    let bitcode =
        folder.join(source.file_name().context("a source has a name")?).with_extension("bc");
    let text = bitcode.with_extension("ll");
    if !text.exists() {
        let clang = || -> Result<Command> {
            let mut clang = CLANG_19.command("clang-19")?;
            clang.args([
                "--no-default-config",
                "--target=spirv64-unknown-unknown",
                "-emit-llvm",
                "-w",
            ]);
            Ok(clang)
        };
        let mut compile = clang()?;
        compile
            .args(["-c", "-O2", "-cl-std=CL1.2", "-I"])
            .arg(source.with_file_name(""))
            .args(flags)
            .arg(source);
        process::run(compile.arg("-o").arg(&bitcode), folder)?;
        process::run(
            clang()?
                .args(["-S", "-Xclang", "-disable-llvm-passes"])
                .arg(&bitcode)
                .arg("-o")
                .arg(text),
            folder,
        )?;
    }
    Ok(bitcode)
}
