//! Reads the inputs' modules, makes them one, and gives the code generator their bodies.

use spirv_llc_codegen::BodySource;
use spirv_llc_ir as ir;
use spirv_llc_ir_reader::{self as reader, Bodies, ReadError, ReadModule, ReadOptions};
use spirv_llc_linker::{self as linker, Links, Origin, Part};
use spirv_llc_spirv_reader as spirv_reader;

use crate::containers::Piece;
use crate::{Diagnostic, Error, ErrorKind, Input, excerpt, input};

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// One module of the inputs.
struct Unit<'a> {
    piece: &'a Piece<'a>,
    /// Empty if it is the only one, which needs no linking and is handed over as it is.
    module: ir::Module,
    bodies: Box<dyn Bodies + 'a>,
}

/// The bodies of the linked module, each still encoded in its input.
pub(crate) struct Source<'a> {
    units: Vec<Unit<'a>>,
    /// `None` if there is one module.
    links: Option<Links>,
}

/// A body that cannot be read, on its way through the code generator.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub(crate) struct Unreadable(pub(crate) Diagnostic);

/// The module that `pieces` make together. Archives also supply the `wanted` symbols.
pub(crate) fn link<'a>(
    pieces: &'a [Piece<'a>],
    options: &ReadOptions<'_>,
    wanted: &[String],
) -> Result<(ir::Module, Source<'a>), Error> {
    let mut units = Vec::new();
    for piece in pieces {
        let modules = read(piece.bytes, options).map_err(|error| {
            let foreign = input::foreign_format(piece.bytes);
            foreign.map_or_else(
                || describe(&error, piece.as_input()),
                |known| known.in_input(&piece.name),
            )
        })?;
        let unit = |ReadModule { module, bodies }| Unit { piece, module, bodies };
        units.extend(modules.into_iter().map(unit));
    }
    if units.len() < 2 {
        let module = units.first_mut().map(|unit| std::mem::take(&mut unit.module));
        return Ok((module.unwrap_or_default(), Source { units, links: None }));
    }

    let parts: Vec<Part<'_>> = units.iter().map(Unit::as_part).collect();
    let (module, links) = linker::link(&parts, wanted)
        .map_err(|error| Diagnostic::new(ErrorKind::InvalidInput, error.to_string()))?;
    Ok((module, Source { units, links: Some(links) }))
}

/// The modules in some text, bitcode or SPIR-V.
fn read<'a>(bytes: &'a [u8], options: &ReadOptions<'_>) -> Result<Vec<ReadModule<'a>>, ReadError> {
    if !spirv_reader::is_spirv(bytes) {
        return reader::read(bytes, options);
    }
    Ok(vec![spirv_reader::read(bytes, &spirv_reader::Options::for_compiler(options.debug_info))?])
}

impl Unit<'_> {
    fn as_part(&self) -> Part<'_> {
        let is_on_demand = self.piece.is_archive_member;
        Part { name: &self.piece.name, module: &self.module, is_on_demand }
    }

    fn decode(&self, module: &ir::Module, function: ir::Function) -> Result<ir::Body, AnyError> {
        let body = self.bodies.decode(module, function);
        body.map_err(|error| Unreadable(describe(&error, self.piece.as_input())).into())
    }
}

impl Source<'_> {
    /// The name of the input whose definition of a function was linked, if there are several.
    pub(crate) fn home_of(&self, function_name: &str) -> Option<&str> {
        self.links.as_ref()?.origins.values().find_map(|origin| {
            let unit = &self.units[origin.part];
            let data = &unit.module.functions[origin.function];
            (data.is_defined && *data.name == *function_name).then_some(&*unit.piece.name)
        })
    }

    fn origin(&self, function: ir::Function) -> Origin {
        self.links.as_ref().map_or(Origin { part: 0, function }, |links| links.origins[function])
    }
}

impl BodySource for Source<'_> {
    fn decode(&self, module: &ir::Module, function: ir::Function) -> Result<ir::Body, AnyError> {
        let origin = self.origin(function);
        let unit = &self.units[origin.part];
        let Some(links) = &self.links else {
            return unit.decode(module, function);
        };
        let mut body = unit.decode(&unit.module, origin.function)?;
        links.importers[origin.part].import_body(&unit.module, module, &mut body);
        Ok(body)
    }

    fn size_hint(&self, function: ir::Function) -> usize {
        let origin = self.origin(function);
        self.units[origin.part].bodies.size_hint(origin.function)
    }
}

pub(crate) fn describe(error: &ReadError, input: Input<'_>) -> Diagnostic {
    let mut diagnostic = Diagnostic::new(ErrorKind::of(error.kind()), error.to_string());
    match error.position() {
        reader::Position::Whole => {}
        reader::Position::Bit(bit) => {
            diagnostic.message += &format!(" (at byte {} of the bitcode)", bit / 8)
        }
        reader::Position::Word(word) => diagnostic.message += &format!(" (at word {word})"),
        reader::Position::Text(range) => {
            let (position, excerpt) = excerpt::locate(input.bytes, range.clone());
            diagnostic.position = Some(position);
            diagnostic.excerpt = Some(excerpt);
        }
    }
    diagnostic.in_input(input.name)
}
