//! The reader of LLVM's text.
//!
//! A quick scan finds the top-level entities. Types, headers and variables are then parsed in
//! order, while bodies and metadata wait until they are asked for.

mod attributes;
mod calls;
mod constants;
mod cursor;
mod debug_info;
mod globals;
mod instructions;
mod locals;
mod metadata;
mod name_table;
mod names;
mod numbers;
mod operations;
mod outline;
mod parser;
mod types;

use std::collections::BTreeSet;

use spirv_llc_ir::{
    Body, DataLayout, Function, FunctionAttributes, FunctionData, GlobalValue, Module, PrimaryMap,
    Type,
};

use self::cursor::Cursor;
use self::instructions::{Definition, INSTRUCTION_LENGTH};
use self::names::Name;
use self::outline::Outline;
use self::parser::{Parser, Source};
use crate::upgrade::{Callee, keeps_named_metadata, max_error};
use crate::{Bodies, Position, ReadError, ReadOptions};

type Result<T> = std::result::Result<T, ReadError>;

struct TextBodies<'a> {
    source: Source<'a>,
    definitions: PrimaryMap<Function, Option<Definition>>,
}

pub(crate) fn read<'a>(
    input: &'a [u8],
    options: &ReadOptions<'_>,
) -> Result<(Module, Box<dyn Bodies + 'a>)> {
    let outline = Outline {
        other_metadata: options.other_metadata,
        ..Outline::scan(input, options.debug_info)?
    };
    let triple = outline.triple.to_string();
    let source_filename = outline.source_filename.to_string();
    let mut module =
        Module { triple, source_filename, comdats: outline.comdats.clone(), ..Module::default() };
    module.types.data_layout = match &outline.data_layout {
        Some((layout, at)) if !layout.is_empty() => layout
            .parse::<DataLayout>()
            .map_err(|error| Cursor::new(input, 0..input.len()).error_at(*at, error))?,
        _ => (options.default_layout)(&module.triple),
    };
    let mut source = Source {
        outline,
        decoded_nodes: Default::default(),
        undeclared: Default::default(),
        max_errors: Default::default(),
    };
    let definitions = read_top_level(&mut source, &mut module)?;
    let mut bodies = TextBodies { source, definitions };
    bodies.declare_intrinsics(&mut module);
    Ok((module, Box::new(bodies)))
}

fn read_top_level(
    source: &mut Source<'_>,
    module: &mut Module,
) -> Result<PrimaryMap<Function, Option<Definition>>> {
    let outline = &source.outline;
    let mut parser = Parser::new(source, module);
    parser.resolve_named_types()?;
    let groups = outline
        .attribute_groups
        .list
        .iter()
        .map(|text| parser.whole(text.clone(), Parser::attribute_group));
    let groups = groups.collect::<Result<Vec<_>>>()?;

    let mut functions = PrimaryMap::new();
    let mut variables = PrimaryMap::new();
    let mut aliases = PrimaryMap::new();
    let mut definitions = PrimaryMap::new();
    for global in &outline.globals.list {
        let text = global.text.clone();
        match global.value {
            GlobalValue::Function(_) => {
                let (function, definition) = parser.function_header(global, &groups)?;
                functions.push(function);
                definitions.push(definition);
            }
            GlobalValue::Variable(_) => {
                _ = variables.push(parser.whole(text, |parser| parser.variable(global, &groups))?)
            }
            GlobalValue::Alias(_) => {
                _ = aliases.push(parser.whole(text, |parser| parser.alias(global))?)
            }
        }
    }

    let mut named = Vec::new();
    for (name, text) in &outline.named_metadata {
        let name = Name::Quoted(name).text();
        if keeps_named_metadata(&name, outline.debug_info) {
            named.push((name, parser.whole(text.clone(), Parser::named_metadata)?));
        }
    }
    module.constants = parser.body.dfg;
    module.functions = functions;
    module.variables = variables;
    module.aliases = aliases;
    module.metadata.named = named;
    let accuracy = |(index, group): (usize, &FunctionAttributes)| {
        Some((index, max_error(group.strings.pairs())?))
    };
    source.max_errors = groups.iter().enumerate().filter_map(accuracy).collect();
    Ok(definitions)
}

impl<'a> TextBodies<'a> {
    fn parse<'s>(&'s self, module: &'s Module, function: Function) -> (Parser<'a, 's>, Result<()>) {
        let mut parser = Parser::new(&self.source, module);
        let outcome = match self.definitions.get(function) {
            Some(Some(definition)) => {
                parser.function_body(definition, &module.signature(function).params)
            }
            _ => Err(ReadError::new("the function has no body", Position::Whole)),
        };
        (parser, outcome)
    }

    /// Declares the intrinsics that stay calls and have no declaration. Only their calls tell their
    /// signatures, so the bodies with such calls are read an extra time.
    fn declare_intrinsics(&mut self, module: &mut Module) {
        let outline = &self.source.outline;
        // A backend learns from the declarations, before it reads any body, whether a module can
        // trap.
        for (name, params) in [("llvm.trap", &[][..]), ("llvm.ubsantrap", &[Type::I8])] {
            let is_used = outline.intrinsic_users.iter().any(|(used, _)| *used == name.as_bytes());
            if is_used && outline.globals.get(Name::Plain(name.as_bytes())).is_none() {
                module.functions.push(FunctionData::new(
                    name.into(),
                    module.types.function(Type::VOID, params),
                ));
            }
        }
        let is_missing = |name| {
            let name = Name::Plain(name);
            outline.globals.get(name).is_none()
                && Callee::of(&name.text(), outline.debug_info).is_none()
        };
        let missing = outline.intrinsic_users.iter().filter(|(name, _)| is_missing(name));
        let callers: BTreeSet<Function> = missing.flat_map(|(_, users)| users).copied().collect();
        for caller in callers {
            // An error comes back when the body is decoded.
            let undeclared = self.parse(module, caller).0.undeclared;
            for key in undeclared {
                self.source.undeclared.entry(key).or_insert_with_key(|(name, signature)| {
                    module.functions.push(FunctionData::new(name.clone(), *signature))
                });
            }
        }
    }
}

impl Bodies for TextBodies<'_> {
    fn decode(&self, module: &Module, function: Function) -> Result<Body> {
        let (parser, outcome) = self.parse(module, function);
        outcome?;
        match parser.undeclared.first() {
            // The scan does not see names in quotes.
            Some((name, _)) => {
                Err(ReadError::new(format!("`@{name}` is not declared"), Position::Whole))
            }
            None => Ok(parser.body),
        }
    }

    fn size_hint(&self, function: Function) -> usize {
        let definition = self.definitions.get(function).and_then(Option::as_ref);
        definition.map_or(0, |definition| definition.text.len() / INSTRUCTION_LENGTH)
    }
}
