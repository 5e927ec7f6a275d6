//! The inputs that `cargo test` shares with `cargo xtask`: fixtures, generated IR and random
//! shaders.

mod assembler;
mod checks;
mod directives;
mod generated;
mod random_shaders;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use assembler::{assemble, assembly_fixtures};
pub use checks::Checks;
pub use directives::Directives;
pub use generated::{archive, lines, shader};
pub use random_shaders::{RandomShader, THREADS};

/// The language of a fixture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// `.ll`.
    LlvmIr,
    /// `.cl`; needs clang.
    OpenClC,
    /// `.hlsl`; needs clang.
    Hlsl,
}

/// A file under `fixtures/`.
#[derive(Clone, Debug)]
pub struct Fixture {
    /// Its path from `fixtures/`, with forward slashes.
    pub name: String,
    /// Its full path.
    pub path: PathBuf,
    /// Its language.
    pub language: Language,
}

impl Fixture {
    /// Every fixture, sorted by name.
    pub fn all() -> io::Result<Vec<Self>> {
        Self::under(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("fixtures"))
    }

    /// The files under any folder, as fixtures, sorted by name.
    pub fn under(folder: PathBuf) -> io::Result<Vec<Self>> {
        let mut fixtures = Vec::new();
        let mut folders = vec![(String::new(), folder)];
        while let Some((prefix, folder)) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                let name = format!("{prefix}{}", entry.file_name().display());
                let path = entry.path();
                let language = match path.extension().and_then(|extension| extension.to_str()) {
                    _ if path.is_dir() => {
                        folders.push((name + "/", path));
                        continue;
                    }
                    Some("ll") => Language::LlvmIr,
                    Some("cl") => Language::OpenClC,
                    Some("hlsl") => Language::Hlsl,
                    _ => continue,
                };
                fixtures.push(Self { name, path, language });
            }
        }
        fixtures.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(fixtures)
    }

    /// Reads its directives.
    pub fn directives(&self) -> Result<Directives, String> {
        let source = fs::read(&self.path).map_err(|error| error.to_string())?;
        let directives = Directives::parse(&String::from_utf8_lossy(&source))?;
        let has_snapshot = directives.snapshot || directives.stage.is_some();
        if has_snapshot && self.language != Language::LlvmIr {
            return Err("only a `.ll` fixture can have a SNAPSHOT or a STAGE".to_owned());
        }
        Ok(directives)
    }
}
