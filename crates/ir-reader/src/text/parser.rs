//! The parser's state. Its methods are spread over the files beside this one, by subject.

use std::ops::Range;
use std::sync::Mutex;

use hashbrown::HashMap;
use spirv_llc_ir::limits::{MAX_NESTING, is_too_deep};
use spirv_llc_ir::{Block, Body, ErrorKind, Function, Module, Type, Types, Value};

use super::Result;
use super::constants::ConstantCache;
use super::cursor::Cursor;
use super::locals::Locals;
use super::metadata::DecodedNodes;
use super::outline::Outline;
use crate::ReadError;

/// An intrinsic that is called without a declaration: its name and the call's signature.
pub(super) type Undeclared = (Box<str>, Type);

/// What all the parsers of one file share.
pub(super) struct Source<'a> {
    pub(super) outline: Outline<'a>,
    pub(super) decoded_nodes: Mutex<DecodedNodes>,
    pub(super) undeclared: HashMap<Undeclared, Function>,
    /// The accuracy that each attribute group asks of a call, for the few that do, by the group's
    /// index.
    pub(super) max_errors: HashMap<usize, f32>,
}

/// Reads one function body, or parts of the top level.
pub(super) struct Parser<'a, 's> {
    pub(super) cursor: Cursor<'a>,
    pub(super) source: &'s Source<'a>,
    pub(super) module: &'s Module,
    pub(super) types: &'s Types,
    /// At the top level, only its graph is used: for the module's constants.
    pub(super) body: Body,
    pub(super) locals: Locals<'a>,
    /// Whether local values are out of reach.
    pub(super) in_constant: bool,
    /// A stack of the operands of the instruction being read and of the constants in it.
    pub(super) operands: Vec<Value>,
    pub(super) constants: ConstantCache<'a>,
    /// Spares the type table's lock.
    pub(super) arrays: HashMap<(Type, u64), Type>,
    /// The named types that the one being defined waits for.
    pub(super) unresolved_types: Vec<usize>,
    /// The intrinsics that were called and are not yet in [`Source::undeclared`].
    pub(super) undeclared: Vec<Undeclared>,
    /// The accuracy that the call being read asks for.
    pub(super) max_error: Option<f32>,
    /// Where the `invoke` that is being read goes next.
    pub(super) after_invoke: Option<Block>,
    depth: u32,
}

impl<'a, 's> Parser<'a, 's> {
    pub(super) fn new(source: &'s Source<'a>, module: &'s Module) -> Self {
        Self {
            cursor: Cursor::new(source.outline.file, 0..0),
            source,
            module,
            types: &module.types,
            body: Body::default(),
            locals: Locals::for_text_of(0),
            in_constant: true,
            operands: Vec::new(),
            constants: ConstantCache::default(),
            arrays: HashMap::new(),
            unresolved_types: Vec::new(),
            undeclared: Vec::new(),
            max_error: None,
            after_invoke: None,
            depth: 0,
        }
    }

    pub(super) fn seek(&mut self, text: Range<usize>) {
        self.cursor = Cursor::new(self.source.outline.file, text);
    }

    /// Reads all of `text` with `parse`.
    pub(super) fn whole<T>(
        &mut self,
        text: Range<usize>,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.seek(text);
        let parsed = parse(self)?;
        if self.cursor.is_at_end() {
            Ok(parsed)
        } else {
            Err(self.cursor.expected("the end of the definition"))
        }
    }

    /// Every recursion of the parser goes through here, which bounds its stack.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if is_too_deep(self.depth + 1) {
            let message = format_args!("this is nested more than {MAX_NESTING} deep");
            return Err(self.cursor.error(message).with_kind(ErrorKind::Limit));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        if self.cursor.peek() == b'%' && !self.in_constant {
            self.local(ty)
        } else {
            self.constant(ty)
        }
    }

    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// Reads a type and a value, stacks the value and gives the type.
    #[inline]
    pub(super) fn operand(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand_of(ty)?;
        Ok(ty)
    }

    /// Reads a value and stacks it.
    #[inline]
    pub(super) fn operand_of(&mut self, ty: Type) -> Result<()> {
        let value = self.value(ty)?;
        self.operands.push(value);
        Ok(())
    }

    /// A comma, then as [`operand`](Self::operand).
    #[inline]
    pub(super) fn next_operand(&mut self) -> Result<Type> {
        self.cursor.expect(b',')?;
        self.operand()
    }

    /// Checks that what starts at `at` has the type that is written for it.
    #[inline]
    pub(super) fn check_type(&self, at: usize, actual: Type, written: Type) -> Result<()> {
        if actual == written { Ok(()) } else { Err(self.mismatch(at, actual, written)) }
    }

    #[cold]
    fn mismatch(&self, at: usize, actual: Type, written: Type) -> ReadError {
        let actual = self.types.display(actual);
        let written = self.types.display(written);
        self.complain(at, format_args!("has type `{actual}`, but `{written}` is expected"))
    }

    /// An error whose message starts with the token at `at`.
    #[cold]
    pub(super) fn complain(&self, at: usize, predicate: impl std::fmt::Display) -> ReadError {
        self.cursor.error_at(at, format_args!("`{}` {predicate}", self.cursor.spelling_at(at)))
    }
}
