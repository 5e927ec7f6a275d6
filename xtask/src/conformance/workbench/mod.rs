//! The steps that cases are made of.

mod binary;
mod opencl;
mod reflection;
mod vulkan;

use std::cell::{OnceCell, RefCell};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use spirv_llc_tests::Language;

use self::binary::{HEADER_WORDS, read_words, universal_environment};
pub(crate) use self::binary::{is_shader, validator};
pub(crate) use self::opencl::use_pocl;
pub(crate) use self::reflection::{layout_feature, reflection_of, targets_vulkan};
pub(crate) use self::vulkan::{build_once, example_host, kernel_host, use_lavapipe};
use super::environment::{self, Input};
use crate::tools::{CLANG, SPIRV_TOOLS};
use crate::{process, workspace_root};

/// A case's own empty folder, and the tools that work in it.
pub(crate) struct Workbench {
    compiler: PathBuf,
    folder: PathBuf,
    /// What the latest module was made from, which may allow what a rule of the environment
    /// otherwise forbids.
    input: RefCell<Input>,
    /// The link through which PoCL runs the compiler, if that stands in for its translator.
    translator: OnceCell<PathBuf>,
}

impl Workbench {
    pub(crate) fn new(compiler: &Path, folder: &Path) -> Result<Self> {
        process::empty_folder(folder)?;
        Ok(Self {
            compiler: compiler.to_owned(),
            folder: folder.to_owned(),
            input: RefCell::default(),
            translator: OnceCell::new(),
        })
    }

    /// The program under test.
    pub(crate) fn compiler(&self) -> &Path {
        &self.compiler
    }

    /// A path in the case's folder.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Runs a command that must succeed, and returns what it said.
    pub(crate) fn run(&self, command: &mut Command) -> Result<String> {
        process::run(command, &self.folder)
    }

    /// `clang -cc1`, with its headers.
    pub(crate) fn clang(&self) -> Result<Command> {
        let mut clang = CLANG.command("clang-23")?;
        clang.args(["-cc1", "-isystem"]).arg(CLANG.prefix()?.join("lib/clang/23/include"));
        clang.arg("-isystem").arg(workspace_root().join("xtask/include"));
        Ok(clang)
    }

    /// The file's LLVM IR, from clang if it is source. `flags` come last, so they override the
    /// defaults.
    pub(crate) fn front_end(
        &self,
        source: &Path,
        language: Language,
        flags: &[String],
    ) -> Result<PathBuf> {
        let defaults: &[&str] = match language {
            Language::LlvmIr => return Ok(source.to_owned()),
            Language::OpenClC => &[
                "-triple",
                "spirv64-unknown-unknown",
                "-cl-std=CL3.0",
                "-fdeclare-opencl-builtins",
            ],
            Language::Hlsl => &[
                "-triple",
                "spirv1.6-unknown-vulkan1.3-compute",
                "-x",
                "hlsl",
                "-hlsl-entry",
                "main",
            ],
        };
        let ir = self.path("input.ll");
        let mut clang = self.clang()?;
        clang.args(["-emit-llvm", "-O2", "-finclude-default-header"]).args(defaults);
        self.run(clang.args(flags).arg(source).arg("-o").arg(&ir))?;
        Ok(ir)
    }

    /// Compiles to a binary. For Vulkan, its reflection is written beside it.
    pub(crate) fn compile(&self, ir: &Path, flags: &[String]) -> Result<PathBuf> {
        let reflection = self.path("out.json");
        if reflection.exists() {
            fs::remove_file(&reflection)?;
        }
        let reflect = format!("--reflect={}", reflection.display());
        let mut format = vec!["--filetype=obj", "--verify-each"];
        if targets_vulkan(&String::from_utf8_lossy(&fs::read(ir)?), flags) {
            format.push(&reflect);
        }
        self.compile_to("out.spv", ir, flags, &format)
    }

    /// What `--print-after-all` writes.
    pub(crate) fn print_stages(&self, ir: &Path, flags: &[String]) -> Result<String> {
        let mut command = Command::new(&self.compiler);
        self.run(command.args(flags).args(["--print-after-all", "--filetype=null"]).arg(ir))
    }

    /// Compiles to text with readable names.
    pub(crate) fn compile_to_text(&self, ir: &Path, flags: &[String]) -> Result<PathBuf> {
        self.compile_to("readable.s", ir, flags, &["--filetype=asm", "--readable-names"])
    }

    fn compile_to(
        &self,
        name: &str,
        ir: &Path,
        flags: &[String],
        format: &[&str],
    ) -> Result<PathBuf> {
        let output = self.path(name);
        self.input.replace(Input::new(&String::from_utf8_lossy(&fs::read(ir)?), flags));
        self.run(
            Command::new(&self.compiler).args(flags).args(format).arg(ir).arg("-o").arg(&output),
        )?;
        Ok(output)
    }

    /// The messages for an input that must be refused.
    pub(crate) fn refusal(&self, ir: &Path, flags: &[String]) -> Result<String> {
        let output = self.path("out.spv");
        let mut command = Command::new(&self.compiler);
        let outcome =
            process::attempt(command.args(flags).arg(ir).arg("-o").arg(&output), &self.folder)?;
        ensure!(
            outcome.status.code() == Some(1),
            "expected a refusal, got {}\n{}",
            outcome.status,
            outcome.said
        );
        ensure!(!output.exists(), "a refusal left an output file");
        Ok(outcome.said)
    }

    /// Runs `spirv-val` on the latest module, and then checks the rules of the environment that it
    /// misses.
    pub(crate) fn validate(&self, module: &Path) -> Result<()> {
        // Vulkan itself takes no library of shaders' functions.
        match reflection_of(module)?.filter(|it| it["entry_points"].get(0).is_some()) {
            Some(reflection) => self.validate_as_reflected(module, &reflection)?,
            None => drop(self.run(validator(module)?.1.arg(module))?),
        }
        let mut disassembler = SPIRV_TOOLS.command("spirv-dis")?;
        let disassembly = self.run(disassembler.args(["--raw-id", "--no-indent"]).arg(module))?;
        environment::check(&disassembly, &self.input.borrow())
    }

    /// Makes a module of SPIR-V's text, as if it had been compiled from `input`.
    pub(super) fn assemble(&self, text: &str, input: Input) -> Result<PathBuf> {
        self.input.replace(input);
        let source = self.path("source.spvasm");
        let module = self.path("assembled.spv");
        fs::write(&source, text)?;
        self.run(SPIRV_TOOLS.command("spirv-as")?.arg(&source).arg("-o").arg(&module))?;
        Ok(module)
    }

    /// Checks that `spirv-as` turns the compiler's text into the instructions of `module`.
    pub(crate) fn check_text(&self, ir: &Path, flags: &[String], module: &Path) -> Result<()> {
        let words = read_words(module)?;
        let assemble = |text: &Path| {
            let output = text.with_extension("spv");
            let mut assembler = SPIRV_TOOLS.command("spirv-as")?;
            assembler.args([
                "--preserve-numeric-ids",
                "--target-env",
                &universal_environment(&words),
            ]);
            self.run(assembler.arg(text).arg("-o").arg(&output))?;
            read_words(&output)
        };
        let numeric = assemble(&self.compile_to("numeric.s", ir, flags, &["--filetype=asm"])?)?;
        ensure!(
            numeric[HEADER_WORDS..] == words[HEADER_WORDS..],
            "the text assembles to other words than the binary"
        );
        let readable = assemble(&self.compile_to_text(ir, flags)?)?;
        ensure!(
            readable.len() == words.len(),
            "the text with readable names assembles to another length"
        );
        Ok(())
    }
}
