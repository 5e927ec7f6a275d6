//! Attributes. Unknown ones are skipped, so that the files of newer versions can be read.

use spirv_llc_ir::{
    CallingConvention, ErrorKind, FunctionAttributes, FunctionFlags, Linkage, ParamAttributes,
    ParamFlags, StringAttribute, StringAttributes, Visibility,
};

use super::Result;
use super::constants::is_constant_word;
use super::operations::is_operation_word;
use super::parser::Parser;
use super::types::is_type_word;
use crate::upgrade::{FlagAttribute, KERNEL_CONVENTIONS, memory_flags};

/// A function with strings from several places gets its own copy of them, so their number must be
/// bounded.
const MAX_MERGED_STRINGS: usize = 1024;

/// What stands before the result type of a function or call.
pub(super) struct FunctionPrefix {
    pub(super) linkage: Linkage,
    pub(super) visibility: Visibility,
    pub(super) calling_convention: CallingConvention,
    pub(super) result: ParamAttributes,
}

impl Parser<'_, '_> {
    pub(super) fn function_prefix(&mut self) -> Result<FunctionPrefix> {
        let mut prefix = FunctionPrefix {
            linkage: Linkage::External,
            visibility: Visibility::Default,
            calling_convention: CallingConvention::Function,
            result: ParamAttributes::default(),
        };
        loop {
            let word = self.cursor.peek_word();
            match word {
                b"spir_func" => {}
                b"spir_kernel" | b"amdgpu_kernel" | b"ptx_kernel" => {
                    prefix.calling_convention = CallingConvention::Kernel
                }
                b"addrspace" => return Ok(prefix),
                [] if self.cursor.peek() != b'"' => return Ok(prefix),
                _ if is_type_word(word) => return Ok(prefix),
                [b'c', b'c'] | [b'c', b'c', b'0'..=b'9', ..] => {
                    self.cursor.advance(2);
                    if KERNEL_CONVENTIONS.contains(&self.cursor.number()?) {
                        prefix.calling_convention = CallingConvention::Kernel;
                    }
                    continue;
                }
                _ => match (Linkage::from_bytes(word), Visibility::from_bytes(word)) {
                    (Some(linkage), _) => prefix.linkage = linkage,
                    (_, Some(visibility)) => prefix.visibility = visibility,
                    _ => {
                        self.param_attribute(&mut prefix.result)?;
                        continue;
                    }
                },
            }
            self.cursor.advance(word.len());
        }
    }

    /// The attributes between an argument's or parameter's type and its value or name.
    #[inline(always)]
    pub(super) fn argument_attributes(&mut self) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        while matches!(self.cursor.peek(), b'a'..=b'z' | b'"') {
            if self.cursor.eat_word("noundef") {
                attributes.flags |= ParamFlags::NO_UNDEF;
                continue;
            }
            let word = self.cursor.peek_word();
            if is_constant_word(word) || is_operation_word(word) {
                break;
            }
            self.param_attribute(&mut attributes)?;
        }
        Ok(attributes)
    }

    fn param_attribute(&mut self, attributes: &mut ParamAttributes) -> Result<()> {
        let word = self.cursor.peek_word();
        attributes.flags |=
            FlagAttribute::from_name(word).map_or(ParamFlags::empty(), |flag| flag.on_param);
        if !matches!(
            word,
            b"align"
                | b"dereferenceable"
                | b"captures"
                | b"byval"
                | b"sret"
                | b"byref"
                | b"elementtype"
        ) {
            return self.skip_attribute();
        }
        self.cursor.advance(word.len());
        let has_argument = self.cursor.eat(b'(');
        match word {
            b"align" => attributes.align = Some(self.alignment()?),
            b"dereferenceable" => attributes.dereferenceable = self.cursor.number()?,
            // Before LLVM 12 the type was the typed pointer's.
            _ if !has_argument => {}
            b"captures" => {
                if self.cursor.eat_word("none") && self.cursor.peek() == b')' {
                    attributes.flags |= ParamFlags::NO_CAPTURE;
                }
                while self.cursor.peek() != b')' {
                    self.cursor.skip()?;
                }
            }
            _ => attributes.pointee = Some(self.ty()?),
        }
        if has_argument { self.cursor.expect(b')') } else { Ok(()) }
    }

    pub(super) fn skip_attribute(&mut self) -> Result<()> {
        if self.cursor.peek() == b'"' {
            return self.string_attribute().map(drop);
        }
        if !self.cursor.peek().is_ascii_alphabetic() {
            return Err(self.cursor.expected("an attribute"));
        }
        let word = self.cursor.word();
        if self.cursor.peek() == b'(' || self.cursor.eat(b'=') || word == b"align" {
            self.cursor.skip()?;
        }
        Ok(())
    }

    pub(super) fn string_attribute(&mut self) -> Result<StringAttribute> {
        let key = self.cursor.string()?;
        Ok((key, if self.cursor.eat(b'=') { self.cursor.string()? } else { Box::default() }))
    }

    /// The braces of `attributes #N = { … }`.
    pub(super) fn attribute_group(&mut self) -> Result<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        let mut strings = Vec::new();
        self.cursor.expect(b'{')?;
        while !self.cursor.eat(b'}') {
            self.function_attribute(&mut attributes.flags, &mut strings)?;
        }
        attributes.strings = strings.into();
        Ok(attributes)
    }

    pub(super) fn function_attribute(
        &mut self,
        flags: &mut FunctionFlags,
        strings: &mut Vec<StringAttribute>,
    ) -> Result<()> {
        if self.cursor.peek() == b'"' {
            strings.push(self.string_attribute()?);
        } else if self.cursor.eat_word("memory") {
            *flags |= self.memory_effects()?;
        } else {
            let flag = FlagAttribute::from_name(self.cursor.peek_word());
            *flags |= flag.map_or(FunctionFlags::empty(), |flag| flag.on_function);
            self.skip_attribute()?;
        }
        Ok(())
    }

    fn memory_effects(&mut self) -> Result<FunctionFlags> {
        let mut reads = false;
        let mut writes = false;
        self.cursor.expect(b'(')?;
        while !self.cursor.eat(b')') {
            reads |= matches!(self.cursor.peek_word(), b"read" | b"readwrite");
            writes |= matches!(self.cursor.peek_word(), b"write" | b"readwrite");
            self.cursor.skip()?;
        }
        Ok(memory_flags(reads, writes))
    }

    /// Adds `more` to a function's strings, sharing them if it has no others.
    pub(super) fn merge_strings(
        &self,
        to: &mut FunctionAttributes,
        more: &StringAttributes,
    ) -> Result<()> {
        let own = to.strings.pairs();
        let added = more.pairs();
        if added.is_empty() {
            return Ok(());
        }
        if own.is_empty() {
            to.strings = more.clone();
        } else if own.len() + added.len() <= MAX_MERGED_STRINGS {
            to.strings = [own, added].concat().into();
        } else {
            let message = format_args!(
                "a function has more than {MAX_MERGED_STRINGS} string attributes from several lists"
            );
            return Err(self.cursor.error(message).with_kind(ErrorKind::Limit));
        }
        Ok(())
    }
}
