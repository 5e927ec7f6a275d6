//! A folder to run the program in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_spirv-llc");
pub(crate) const KERNEL: &str = r#"target triple = "spirv64-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %p) {
  store i32 7, ptr addrspace(1) %p
  ret void
}
"#;

/// A folder of one test's own, which holds `k.ll`.
pub(crate) struct Folder(pub(crate) PathBuf);

impl Folder {
    pub(crate) fn new(name: &str) -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        if path.exists() {
            fs::remove_dir_all(&path).unwrap();
        }
        fs::create_dir_all(&path).unwrap();
        let folder = Self(path);
        folder.write("k.ll", KERNEL);
        folder
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.join(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.join(name)).unwrap()
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    /// Runs a shell script, in which `$LLC` is the program, and gives its standard error. It must
    /// succeed.
    #[cfg(target_os = "linux")]
    pub(crate) fn script(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        let output =
            shell.current_dir(&self.0).env("LLC", PROGRAM).args(["-ec", script]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(output.status.success(), "{script}: {}\n{said}", output.status);
        said
    }

    /// Standard output, of a line that must succeed in silence.
    pub(crate) fn run(&self, line: &str) -> Vec<u8> {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        assert!(
            status.success() && stderr.is_empty(),
            "{line}: {}",
            String::from_utf8_lossy(&stderr)
        );
        stdout
    }

    pub(crate) fn text(&self, line: &str) -> String {
        String::from_utf8(self.run(line)).unwrap()
    }

    /// Standard error, of a line that must fail.
    pub(crate) fn refusal(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        assert_eq!((status.code(), stdout.len()), (Some(1), 0), "{line}");
        String::from_utf8(stderr).unwrap()
    }
}

pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(&0x0723_0203_u32.to_ne_bytes())
}
