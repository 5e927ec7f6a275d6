//! The first pass: finds where each top-level entity lies and what it is called, skipping all that
//! is in brackets. Anything may be used before it is defined, so the parser needs this before it
//! starts.

use std::ops::Range;
use std::sync::OnceLock;

use hashbrown::HashMap;
use spirv_llc_ir::{
    Alias, Comdat, ComdatData, ComdatSelection, EntityRef, Function, GlobalValue, PrimaryMap, Type,
    Variable,
};

use super::Result;
use super::cursor::Cursor;
use super::name_table::Table;
use super::names::Name;
use crate::upgrade::Callee;

/// Entities of one kind, in the input's order and by name.
pub(super) struct Entities<'a, T> {
    pub(super) list: Vec<T>,
    index: Table<'a, u32>,
}

impl<'a, T> Entities<'a, T> {
    fn for_text_of(length: usize) -> Self {
        Self { list: Vec::new(), index: Table::for_text_of(length) }
    }

    #[inline]
    pub(super) fn index_of(&self, name: Name<'_>) -> Option<usize> {
        self.index.get(name).map(|index| index as usize)
    }

    #[inline]
    pub(super) fn get(&self, name: Name<'_>) -> Option<&T> {
        self.index_of(name).map(|index| &self.list[index])
    }

    /// `at` is where the name is written.
    fn add(&mut self, cursor: &Cursor<'_>, at: usize, name: Name<'a>, entity: T) -> Result<()> {
        if self.index.slot(name).replace(self.list.len() as u32).is_some() {
            return Err(
                cursor.error_at(at, format_args!("`{}` is defined twice", cursor.spelling_at(at)))
            );
        }
        self.list.push(entity);
        Ok(())
    }
}

/// `%name = type …`.
pub(super) struct NamedType<'a> {
    pub(super) name: Name<'a>,
    /// What follows `type`.
    pub(super) text: Range<usize>,
    pub(super) resolved: OnceLock<Type>,
}

/// A function, variable or alias.
pub(super) struct Global<'a> {
    pub(super) name: Name<'a>,
    pub(super) value: GlobalValue,
    /// What follows `=`, or a function from its `define` or `declare` on.
    pub(super) text: Range<usize>,
    /// The type of its address. The definition or the first use sets it, and the others must agree.
    pub(super) address: OnceLock<Type>,
    pub(super) callee: Option<Callee>,
}

/// The top level of a file. Each range of text starts after the entity's `=`.
pub(super) struct Outline<'a> {
    pub(super) file: &'a [u8],
    pub(super) debug_info: bool,
    pub(super) other_metadata: bool,
    pub(super) triple: Box<str>,
    pub(super) source_filename: Box<str>,
    /// With its offset.
    pub(super) data_layout: Option<(Box<str>, usize)>,
    pub(super) types: Entities<'a, NamedType<'a>>,
    pub(super) globals: Entities<'a, Global<'a>>,
    pub(super) comdats: PrimaryMap<Comdat, ComdatData>,
    /// In the order of `comdats`.
    pub(super) comdat_names: Entities<'a, ()>,
    pub(super) attribute_groups: Entities<'a, Range<usize>>,
    pub(super) nodes: Entities<'a, Range<usize>>,
    pub(super) named_metadata: Vec<(&'a [u8], Range<usize>)>,
    /// The functions that mention each `llvm.*` name.
    pub(super) intrinsic_users: HashMap<&'a [u8], Vec<Function>>,
}

struct Scanner<'a> {
    cursor: Cursor<'a>,
    outline: Outline<'a>,
    functions: usize,
    variables: usize,
    aliases: usize,
}

impl<'a> Outline<'a> {
    pub(super) fn scan(file: &'a [u8], debug_info: bool) -> Result<Self> {
        const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();
        let start = if file.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let outline = Self {
            file,
            debug_info,
            other_metadata: false,
            triple: Box::default(),
            source_filename: Box::default(),
            data_layout: None,
            types: Entities::for_text_of(file.len()),
            globals: Entities::for_text_of(file.len()),
            comdats: PrimaryMap::new(),
            comdat_names: Entities::for_text_of(file.len()),
            attribute_groups: Entities::for_text_of(file.len()),
            nodes: Entities::for_text_of(file.len()),
            named_metadata: Vec::new(),
            intrinsic_users: HashMap::new(),
        };
        let cursor = Cursor::new(file, start..file.len());
        let mut scanner = Scanner { cursor, outline, functions: 0, variables: 0, aliases: 0 };
        while !scanner.cursor.is_at_end() {
            scanner.entity()?;
        }
        Ok(scanner.outline)
    }
}

fn next<T: EntityRef>(count: &mut usize) -> T {
    *count += 1;
    T::new(*count - 1)
}

impl<'a> Scanner<'a> {
    fn entity(&mut self) -> Result<()> {
        let at = self.cursor.offset();
        match self.cursor.peek() {
            b'!' if self.cursor.peek_second().is_ascii_digit() => {
                let name = self.defined_name()?;
                let start = self.cursor.offset();
                self.cursor.eat_word("distinct");
                self.cursor.skip_node()?;
                self.outline.nodes.add(&self.cursor, at, name, start..self.cursor.offset())
            }
            b'!' => {
                let name = self.cursor.metadata_name();
                self.cursor.expect(b'=')?;
                let text = self.rest_of_entity(None)?;
                self.outline.named_metadata.push((name, text));
                Ok(())
            }
            b'%' => {
                let name = self.defined_name()?;
                self.cursor.expect_word("type")?;
                let text = self.rest_of_entity(None)?;
                self.outline.types.add(
                    &self.cursor,
                    at,
                    name,
                    NamedType { name, text, resolved: OnceLock::new() },
                )
            }
            b'@' => self.variable_or_alias(),
            b'$' => self.comdat(),
            // Summaries mean nothing to a backend.
            b'^' => self.defined_name().and_then(|_| self.rest_of_entity(None)).map(drop),
            _ => self.keyword_entity(),
        }
    }

    fn comdat(&mut self) -> Result<()> {
        let at = self.cursor.offset();
        let name = self.defined_name()?;
        self.cursor.expect_word("comdat")?;
        let selection = match self.cursor.word() {
            // Its name up to LLVM 12.
            b"noduplicates" => ComdatSelection::NoDeduplicate,
            word => ComdatSelection::from_bytes(word).ok_or_else(|| {
                self.cursor.error_at(at, "a comdat needs a selection kind, such as `any`")
            })?,
        };
        self.outline.comdats.push(ComdatData { name: name.text(), selection });
        self.outline.comdat_names.add(&self.cursor, at, name, ())
    }

    fn keyword_entity(&mut self) -> Result<()> {
        if !self.is_at_keyword_entity() {
            return Err(self.cursor.expected("a definition or declaration of LLVM IR"));
        }
        let start = self.cursor.offset();
        match self.cursor.word() {
            b"define" | b"declare" => return self.function(start),
            b"attributes" => {
                let at = self.cursor.offset();
                if self.cursor.peek() != b'#' {
                    return Err(self.cursor.expected("`#`"));
                }
                let name = self.defined_name()?;
                let text = self.rest_of_entity(None)?;
                self.outline.attribute_groups.add(&self.cursor, at, name, text)?;
            }
            b"source_filename" => self.outline.source_filename = self.assigned_string()?,
            b"target" if self.cursor.word() == b"triple" => {
                self.outline.triple = self.assigned_string()?
            }
            b"target" => self.outline.data_layout = Some((self.assigned_string()?, start)),
            _ => _ = self.rest_of_entity(None)?,
        }
        Ok(())
    }

    fn assigned_string(&mut self) -> Result<Box<str>> {
        self.cursor.expect(b'=')?;
        self.cursor.string()
    }

    fn defined_name(&mut self) -> Result<Name<'a>> {
        let name = self.cursor.name()?;
        self.cursor.expect(b'=')?;
        Ok(name)
    }

    fn variable_or_alias(&mut self) -> Result<()> {
        let at = self.cursor.offset();
        let name = self.defined_name()?;
        let start = self.cursor.offset();
        let value = loop {
            match self.cursor.peek_word() {
                b"global" | b"constant" => {
                    break GlobalValue::Variable(next::<Variable>(&mut self.variables));
                }
                b"alias" => break GlobalValue::Alias(next::<Alias>(&mut self.aliases)),
                b"ifunc" => return Err(self.cursor.foreign_word(self.cursor.offset())),
                [] if self.cursor.peek() != b'(' => {
                    return Err(self.cursor.expected("`global` or `constant`"));
                }
                _ => self.cursor.skip()?,
            }
        };
        let text = start..self.rest_of_entity(None)?.end;
        let global = Global { name, value, text, address: OnceLock::new(), callee: None };
        self.outline.globals.add(&self.cursor, at, name, global)
    }

    fn function(&mut self, start: usize) -> Result<()> {
        while self.cursor.peek() != b'@' {
            if self.cursor.is_at_end() {
                return Err(self.cursor.error_at(start, "the function has no name"));
            }
            self.cursor.skip()?;
        }
        let at = self.cursor.offset();
        let name = self.cursor.name()?;
        let function = next(&mut self.functions);
        let text = start..self.rest_of_entity(Some(function))?.end;
        let callee = str::from_utf8(&name.bytes())
            .ok()
            .and_then(|name| Callee::of(name, self.outline.debug_info));
        let global = Global {
            name,
            value: GlobalValue::Function(function),
            text,
            address: OnceLock::new(),
            callee,
        };
        self.outline.globals.add(&self.cursor, at, name, global)
    }

    fn is_at_keyword_entity(&self) -> bool {
        match self.cursor.peek_word() {
            b"define" | b"declare" | b"attributes" | b"source_filename" | b"module"
            | b"deplibs" => true,
            b"uselistorder" | b"uselistorder_bb" => true,
            b"target" => {
                let mut ahead = self.cursor.clone();
                ahead.word();
                matches!(ahead.word(), b"triple" | b"datalayout")
            }
            _ => false,
        }
    }

    /// Moves to the start of the next entity, and gives the text that it passed.
    fn rest_of_entity(&mut self, function: Option<Function>) -> Result<Range<usize>> {
        let start = self.cursor.offset();
        while !self.cursor.is_at_end() && !self.is_at_keyword_entity() {
            if let sigil @ (b'%' | b'@' | b'!' | b'$' | b'^') = self.cursor.peek() {
                let before = self.cursor.clone();
                if sigil == b'!' {
                    self.cursor.metadata_name();
                } else {
                    self.cursor.name()?;
                }
                if self.cursor.peek() == b'=' {
                    self.cursor = before;
                    break;
                }
                continue;
            }
            let users = &mut self.outline.intrinsic_users;
            self.cursor.skip_noting(|name| {
                let users = users.entry(name).or_default();
                users.extend(function.filter(|function| users.last() != Some(function)));
            })?;
        }
        Ok(start..self.cursor.offset())
    }
}
