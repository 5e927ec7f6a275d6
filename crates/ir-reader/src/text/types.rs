//! Types, and the definitions of named ones.

use spirv_llc_ir::limits::TypeError;
use spirv_llc_ir::{
    AddressSpace, ErrorKind, FloatKind, FunctionType, StructType, TargetType, Type, TypeData,
};

use super::Result;
use super::names::Name;
use super::parser::Parser;
use crate::upgrade::{pointee_hint, pointer_type};

/// Whether a type starts with this keyword.
pub(super) fn is_type_word(word: &[u8]) -> bool {
    matches!(word, [b'i' | b'b', b'0'..=b'9', ..] | b"ptr" | b"target" | b"x86_mmx" | b"x86_amx")
        || simple_type(word).is_some()
}

#[inline]
fn simple_type(word: &[u8]) -> Option<Type> {
    match word {
        b"void" => Some(Type::VOID),
        b"label" => Some(Type::LABEL),
        b"metadata" => Some(Type::METADATA),
        b"token" => Some(Type::TOKEN),
        _ => FloatKind::from_bytes(word).map(Type::float),
    }
}

impl Parser<'_, '_> {
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<Type> {
        // Most types are one of these, with a value or the next operand after them.
        let ty = match self.cursor.rest() {
            [b'i', b'3', b'2', b' ', b'%' | b'0'..=b'9', ..] | [b'i', b'3', b'2', b',', ..] => {
                Type::I32
            }
            [b'i', b'6', b'4', b' ', b'%' | b'0'..=b'9', ..] => Type::I64,
            [b'p', b't', b'r', b' ', b'%', ..] => Type::PTR,
            _ => return self.other_type(),
        };
        self.cursor.advance(3);
        Ok(ty)
    }

    fn other_type(&mut self) -> Result<Type> {
        let waiting = self.unresolved_types.len();
        let ty = self.base_type()?;
        if self.is_at_suffix() { Ok(self.suffixes(ty, waiting, false)?.0) } else { Ok(ty) }
    }

    /// A type, and what it points to if it is a typed pointer.
    pub(super) fn type_and_pointee(&mut self) -> Result<(Type, Option<Type>)> {
        let ty = self.base_type()?;
        self.suffixes(ty, 0, true)
    }

    #[inline]
    fn is_at_suffix(&self) -> bool {
        match self.cursor.peek() {
            b'*' | b'(' => true,
            b'a' => self.cursor.peek_word() == b"addrspace",
            _ => false,
        }
    }

    #[inline]
    fn checked<T>(&self, at: usize, made: std::result::Result<T, TypeError>) -> Result<T> {
        made.map_err(|error| self.cursor.error_at(at, error).with_kind(error.kind()))
    }

    pub(super) fn intern(&self, at: usize, data: TypeData) -> Result<Type> {
        self.checked(at, self.types.try_intern(data))
    }

    fn base_type(&mut self) -> Result<Type> {
        let at = self.cursor.offset();
        if self.cursor.eat_word("ptr") {
            return Ok(Type::pointer(self.address_space()?.unwrap_or_default()));
        }
        match self.cursor.peek() {
            b'%' => self.named_type(),
            b'[' => self.nested(Self::array_type),
            b'<' | b'{' => match self.struct_opening() {
                Some(packed) => {
                    let structure = self.nested(|parser| parser.struct_type(None, packed))?;
                    self.intern(at, TypeData::Struct(structure))
                }
                None => self.vector_type(),
            },
            // A byte type differs from an integer only in what the optimiser may assume.
            b'i' | b'b' if self.cursor.peek_second().is_ascii_digit() => {
                let (bits, length) =
                    self.cursor.peek_digits(1).ok_or_else(|| self.cursor.expected("a type"))?;
                self.cursor.advance(length);
                self.checked(at, Type::try_int(bits))
            }
            _ => match self.cursor.eat_keyword(simple_type) {
                Some(ty) => Ok(ty),
                None if self.cursor.eat_word("target") => {
                    self.nested(|parser| parser.target_type(at))
                }
                None if self.cursor.eat_word("x86_mmx") => Ok(Type::I64.vector(1)),
                None if self.cursor.eat_word("x86_amx") => {
                    self.foreign_type(at, "type", "x86_amx".into())
                }
                None => Err(self.cursor.expected("a type")),
            },
        }
    }

    /// `*`, `addrspace(…)*` and parameter lists. `waiting` is how many named types were unresolved
    /// before this type.
    fn suffixes(
        &mut self,
        mut ty: Type,
        waiting: usize,
        wants_pointee: bool,
    ) -> Result<(Type, Option<Type>)> {
        let mut pointee = None;
        while self.is_at_suffix() {
            let at = self.cursor.offset();
            if self.cursor.eat(b'(') {
                ty = self.nested(|parser| parser.function_type(at, ty))?;
                pointee = None;
                continue;
            }
            let space = self.address_space()?.unwrap_or_default();
            self.cursor.expect(b'*')?;
            // A pointer does not need its pointee, which is what lets a struct point to itself.
            self.unresolved_types.truncate(waiting);
            let pointer = pointer_type(self.types, ty, space);
            let is_hinted = wants_pointee && pointer.is_pointer();
            pointee = if is_hinted {
                Some(self.checked(at, pointee_hint(self.types, ty, pointee))?)
            } else {
                None
            };
            ty = pointer;
        }
        Ok((ty, pointee))
    }

    /// `addrspace(…)`, if it comes next.
    #[inline]
    pub(super) fn address_space(&mut self) -> Result<Option<AddressSpace>> {
        if !self.cursor.eat_word("addrspace") {
            return Ok(None);
        }
        self.cursor.expect(b'(')?;
        let at = self.cursor.offset();
        let layout = &self.types.data_layout;
        let space = if self.cursor.peek() == b'"' {
            match self.cursor.raw_string()? {
                b"A" => layout.alloca_space,
                b"G" => layout.globals_space,
                b"P" => layout.program_space,
                _ => return Err(self.cursor.error_at(at, "no address space has this name")),
            }
        } else {
            let number = self.cursor.number()?;
            self.checked(at, AddressSpace::try_new(number))?
        };
        self.cursor.expect(b')')?;
        Ok(Some(space))
    }

    /// A type that a value can have, as a member, parameter or variable must.
    pub(super) fn value_type(&mut self) -> Result<Type> {
        let at = self.cursor.offset();
        let ty = self.ty()?;
        self.check_value_type(at, ty)?;
        Ok(ty)
    }

    pub(super) fn check_value_type(&self, at: usize, ty: Type) -> Result<()> {
        if matches!(ty, Type::VOID | Type::LABEL) || self.types.as_function(ty).is_some() {
            return Err(self
                .cursor
                .error_at(at, format_args!("no value has type `{}`", self.types.display(ty))));
        }
        Ok(())
    }

    fn array_type(&mut self) -> Result<Type> {
        let at = self.cursor.offset();
        self.cursor.advance(1);
        let length = self.cursor.number()?;
        self.cursor.expect_word("x")?;
        let element = self.value_type()?;
        self.cursor.expect(b']')?;
        if let Some(&ty) = self.arrays.get(&(element, length)) {
            return Ok(ty);
        }
        let ty = self.intern(at, TypeData::Array(element, length))?;
        self.arrays.insert((element, length), ty);
        Ok(ty)
    }

    fn vector_type(&mut self) -> Result<Type> {
        let at = self.cursor.offset();
        self.cursor.advance(1);
        let is_scalable = self.cursor.eat_word("vscale") && self.cursor.eat_word("x");
        let lanes = self.cursor.number()?;
        self.cursor.expect_word("x")?;
        let lane = self.nested(Self::ty)?;
        self.cursor.expect(b'>')?;
        let vector = self.checked(at, lane.try_vector(lanes))?;
        if is_scalable {
            return self.foreign_type(
                at,
                "scalable vector",
                format!("<vscale x {lanes} x {lane:?}>").into(),
            );
        }
        Ok(vector)
    }

    /// A declaration may mention such a type. Code may not, and its other types could not be worked
    /// out.
    fn foreign_type(&self, at: usize, what: &str, spelling: Box<str>) -> Result<Type> {
        if self.in_constant {
            return self.intern(at, TypeData::Foreign(spelling));
        }
        let message = format_args!("the {what} `{spelling}` has no meaning on a device");
        Err(self.cursor.error_at(at, message).with_kind(ErrorKind::Unsupported))
    }

    /// Moves past `{` or `<{`, and says whether the struct is packed.
    pub(super) fn struct_opening(&mut self) -> Option<bool> {
        let mut ahead = self.cursor.clone();
        let packed = ahead.eat(b'<');
        ahead.eat(b'{').then(|| {
            self.cursor = ahead;
            packed
        })
    }

    fn struct_type(&mut self, name: Option<Box<str>>, packed: bool) -> Result<StructType> {
        let mut fields = Vec::new();
        while self.cursor.next_item(fields.len(), b'}')? {
            fields.push(self.value_type()?);
        }
        if packed {
            self.cursor.expect(b'>')?;
        }
        Ok(StructType { name, fields: fields.into(), packed })
    }

    /// Moves past `...)`, if it comes next.
    pub(super) fn eat_ellipsis(&mut self) -> Result<bool> {
        let found = self.cursor.rest().starts_with(b"...");
        if found {
            self.cursor.advance(3);
            self.cursor.expect(b')')?;
        }
        Ok(found)
    }

    fn function_type(&mut self, at: usize, result: Type) -> Result<Type> {
        let mut params = Vec::new();
        let mut variadic = false;
        while !variadic && self.cursor.next_item(params.len(), b')')? {
            variadic = self.eat_ellipsis()?;
            if !variadic {
                params.push(self.value_type()?);
            }
        }
        self.signature(at, result, params, variadic)
    }

    pub(super) fn signature(
        &self,
        at: usize,
        result: Type,
        params: Vec<Type>,
        variadic: bool,
    ) -> Result<Type> {
        if result != Type::VOID {
            self.check_value_type(at, result)?;
        }
        self.intern(
            at,
            TypeData::Function(FunctionType { result, params: params.into(), variadic }),
        )
    }

    fn target_type(&mut self, at: usize) -> Result<Type> {
        self.cursor.expect(b'(')?;
        let name = self.cursor.string()?;
        let mut types = Vec::new();
        let mut ints = Vec::new();
        while self.cursor.next_item(1, b')')? {
            if self.cursor.peek().is_ascii_digit() || !ints.is_empty() {
                ints.push(self.cursor.number()?);
            } else {
                types.push(self.ty()?);
            }
        }
        self.intern(
            at,
            TypeData::Target(TargetType { name, types: types.into(), ints: ints.into() }),
        )
    }

    fn named_type(&mut self) -> Result<Type> {
        let at = self.cursor.offset();
        let named = &self.source.outline.types;
        let name = self.cursor.name()?;
        let index =
            named.index_of(name).ok_or_else(|| self.complain(at, "is not a defined type"))?;
        Ok(named.list[index].resolved.get().copied().unwrap_or_else(|| {
            // Any type will do until the definition that met this one is read again.
            self.unresolved_types.push(index);
            Type::I8
        }))
    }

    /// Reads the definitions of all named types, each after those that it contains.
    pub(super) fn resolve_named_types(&mut self) -> Result<()> {
        let named = &self.source.outline.types.list;
        // These come first because a pointer to one may be a target type.
        for definition in named {
            self.seek(definition.text.clone());
            if self.cursor.eat_word("opaque") && self.cursor.is_at_end() {
                definition
                    .resolved
                    .get_or_init(|| self.types.intern(TypeData::Opaque(definition.name.text())));
            }
        }
        let mut was_tried = vec![false; named.len()];
        let mut pending: Vec<usize> = (0..named.len()).rev().collect();
        while let Some(&index) = pending.last() {
            let definition = &named[index];
            if definition.resolved.get().is_some() {
                pending.pop();
            } else if let Some(ty) =
                self.whole(definition.text.clone(), |it| it.type_definition(definition.name))?
            {
                definition.resolved.get_or_init(|| ty);
            } else if std::mem::replace(&mut was_tried[index], true) {
                let message =
                    format_args!("the type `%{}` contains itself", definition.name.text());
                return Err(self.cursor.error_at(definition.text.start, message));
            } else {
                pending.append(&mut self.unresolved_types);
            }
        }
        Ok(())
    }

    /// `None` if the type contains others that are not resolved yet.
    fn type_definition(&mut self, name: Name<'_>) -> Result<Option<Type>> {
        let at = self.cursor.offset();
        let Some(packed) = self.struct_opening() else {
            return self.ty().map(|ty| self.unresolved_types.is_empty().then_some(ty));
        };
        let structure =
            self.struct_type(Some(name.text()).filter(|name| !name.is_empty()), packed)?;
        self.unresolved_types
            .is_empty()
            .then(|| self.intern(at, TypeData::Struct(structure)))
            .transpose()
    }
}
