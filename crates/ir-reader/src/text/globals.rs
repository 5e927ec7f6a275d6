//! Variables, aliases and the headers of functions.

use spirv_llc_ir::{
    AliasData, Attachments, Comdat, EntityRef, FunctionAttributes, FunctionData, Linkage,
    ParamAttributes, Type, VariableData, Visibility,
};

use super::Result;
use super::instructions::Definition;
use super::names::Name;
use super::operations::is_operation_word;
use super::outline::Global;
use super::parser::Parser;

pub(super) struct Parameter<'a> {
    /// Where its name is, or would be.
    pub(super) at: usize,
    pub(super) name: Option<Name<'a>>,
    ty: Type,
    attributes: ParamAttributes,
}

impl<'a> Parser<'a, '_> {
    fn set_address_type(&self, global: &Global<'_>, ty: Type) -> Result<()> {
        let used = *global.address.get_or_init(|| ty);
        if used == ty {
            return Ok(());
        }
        let message =
            format_args!("`@{}` has type `{ty:?}`, but is used as `{used:?}`", global.name.text());
        Err(self.cursor.error_at(global.text.start, message))
    }

    /// Reads up to and past `global`, `constant` or `alias`. Also says whether the linkage makes it
    /// a declaration.
    fn variable_prefix(&mut self, name: Name<'_>) -> Result<(VariableData, bool)> {
        let mut variable = VariableData::new(name.text(), Type::VOID, Default::default());
        let mut is_declaration = false;
        loop {
            if let Some(space) = self.address_space()? {
                variable.address_space = space;
            } else if let Some(linkage) = self.cursor.eat_keyword(Linkage::from_bytes) {
                variable.linkage = linkage;
                is_declaration = matches!(linkage, Linkage::External | Linkage::ExternWeak);
            } else if let Some(visibility) = self.cursor.eat_keyword(Visibility::from_bytes) {
                variable.visibility = visibility;
            } else if matches!(self.cursor.peek_word(), b"global" | b"constant" | b"alias") {
                variable.is_constant = self.cursor.word() == b"constant";
                return Ok((variable, is_declaration));
            } else {
                variable.is_thread_local |= self.cursor.peek_word() == b"thread_local";
                variable.is_externally_initialized |=
                    self.cursor.peek_word() == b"externally_initialized";
                self.skip_attribute()?;
            }
        }
    }

    pub(super) fn variable(
        &mut self,
        global: &Global<'_>,
        groups: &[FunctionAttributes],
    ) -> Result<VariableData> {
        let (mut variable, is_declaration) = self.variable_prefix(global.name)?;
        self.set_address_type(global, Type::pointer(variable.address_space))?;
        variable.ty = self.value_type()?;
        if !is_declaration {
            variable.initializer = Some(self.constant(variable.ty)?);
        }
        while self.cursor.eat(b',') {
            if self.cursor.eat_word("align") {
                variable.align = Some(self.alignment()?);
            } else if self.cursor.peek() == b'!' {
                self.attachment(&mut variable.attachments)?;
            } else if self.cursor.eat_word("comdat") {
                variable.comdat = self.comdat(global.name)?;
            } else {
                self.skip_property()?;
            }
        }
        let mut attributes = FunctionAttributes::default();
        let mut strings = Vec::new();
        while matches!(self.cursor.peek(), b'#' | b'"') {
            if self.cursor.peek() == b'"' {
                strings.push(self.string_attribute()?);
            } else if let Some(index) =
                self.source.outline.attribute_groups.index_of(self.cursor.name()?)
            {
                self.merge_strings(&mut attributes, &groups[index].strings)?;
            }
        }
        if !strings.is_empty() {
            self.merge_strings(&mut attributes, &strings.into())?;
        }
        variable.attributes = attributes.strings;
        Ok(variable)
    }

    /// What follows `comdat`, which without a name means that of its global.
    fn comdat(&mut self, own: Name<'_>) -> Result<Option<Comdat>> {
        let mut name = own;
        if self.cursor.eat(b'(') {
            if self.cursor.peek() != b'$' {
                return Err(self.cursor.expected("a comdat's name"));
            }
            name = self.cursor.name()?;
            self.cursor.expect(b')')?;
        }
        Ok(self.source.outline.comdat_names.index_of(name).map(Comdat::new))
    }

    /// `section "name"` and the like.
    fn skip_property(&mut self) -> Result<()> {
        let has_string =
            matches!(self.cursor.peek_word(), b"section" | b"partition" | b"code_model" | b"gc");
        self.skip_attribute()?;
        if has_string { self.cursor.raw_string().map(drop) } else { Ok(()) }
    }

    pub(super) fn alias(&mut self, global: &Global<'_>) -> Result<AliasData> {
        let VariableData { name, linkage, .. } = self.variable_prefix(global.name)?.0;
        self.ty()?;
        self.cursor.expect(b',')?;
        let at = self.cursor.offset();
        let is_untyped = is_operation_word(self.cursor.peek_word());
        let aliasee = if is_untyped { self.expression(Type::PTR) } else { self.typed_value() }?;
        let ty = self.body.dfg.ty(aliasee);
        if !ty.is_pointer() {
            return Err(self.cursor.error_at(at, "an alias must stand for a pointer"));
        }
        self.set_address_type(global, ty)?;
        while self.cursor.eat(b',') {
            self.skip_property()?;
        }
        Ok(AliasData { name, linkage, aliasee })
    }

    /// Gives each parameter of a list to `take`, with its index, and says whether the function is
    /// variadic.
    pub(super) fn parameters(
        &mut self,
        mut take: impl FnMut(&mut Self, usize, Parameter<'a>) -> Result<()>,
    ) -> Result<bool> {
        self.cursor.expect(b'(')?;
        let mut count = 0;
        while self.cursor.next_item(count, b')')? {
            if self.eat_ellipsis()? {
                return Ok(true);
            }
            let type_at = self.cursor.offset();
            let (ty, pointee) = self.type_and_pointee()?;
            self.check_value_type(type_at, ty)?;
            let mut attributes = self.argument_attributes()?;
            attributes.pointee = attributes.pointee.or(pointee);
            let at = self.cursor.offset();
            let name = if self.cursor.peek() == b'%' { Some(self.cursor.name()?) } else { None };
            take(self, count, Parameter { at, name, ty, attributes })?;
            count += 1;
        }
        Ok(false)
    }

    /// Reads a declaration, or a definition up to its attachments. `groups` are the outline's
    /// attribute groups.
    pub(super) fn function_header(
        &mut self,
        global: &Global<'_>,
        groups: &[FunctionAttributes],
    ) -> Result<(FunctionData, Option<Definition>)> {
        self.seek(global.text.clone());
        let is_defined = self.cursor.word() == b"define";
        let attachments = if is_defined { Attachments::default() } else { self.attachments()? };
        let prefix = self.function_prefix()?;
        let at = self.cursor.offset();
        let (result, pointee) = self.type_and_pointee()?;
        if self.cursor.peek() != b'@' {
            return Err(self.cursor.expected("the function's name"));
        }
        self.cursor.name()?;

        let params = self.cursor.offset();
        let mut param_types = Vec::new();
        let result_attributes =
            ParamAttributes { pointee: prefix.result.pointee.or(pointee), ..prefix.result };
        let mut attributes =
            FunctionAttributes { result: result_attributes, ..FunctionAttributes::default() };
        let variadic = self.parameters(|_, _, param| {
            param_types.push(param.ty);
            attributes.params.push(param.attributes);
            Ok(())
        })?;
        let mut function = FunctionData {
            name: global.name.text(),
            signature: self.signature(at, result, param_types, variadic)?,
            linkage: prefix.linkage,
            visibility: prefix.visibility,
            calling_convention: prefix.calling_convention,
            address_space: self.types.data_layout.program_space,
            attributes,
            attachments,
            comdat: None,
            is_defined,
        };
        self.function_suffix(global.name, &mut function, groups)?;
        self.set_address_type(global, Type::pointer(function.address_space))?;
        if is_defined == self.cursor.is_at_end() {
            return Err(self.cursor.expected(if is_defined {
                "`{`"
            } else {
                "the end of the declaration"
            }));
        }
        Ok((
            function,
            is_defined.then(|| Definition { params, text: self.cursor.offset()..global.text.end }),
        ))
    }

    fn function_suffix(
        &mut self,
        name: Name<'_>,
        function: &mut FunctionData,
        groups: &[FunctionAttributes],
    ) -> Result<()> {
        let attributes = &mut function.attributes;
        let mut strings = Vec::new();
        while matches!(self.cursor.peek(), b'a'..=b'z' | b'"' | b'#') {
            match self.cursor.peek_word() {
                b"addrspace" => function.address_space = self.address_space()?.unwrap_or_default(),
                b"comdat" => {
                    self.cursor.word();
                    function.comdat = self.comdat(name)?;
                }
                b"section" | b"partition" | b"gc" => self.skip_property()?,
                b"prefix" | b"prologue" | b"personality" => {
                    self.cursor.word();
                    self.typed_value()?;
                }
                [] if self.cursor.peek() == b'#' => {
                    // As in LLVM, a group that is not defined is empty.
                    if let Some(index) =
                        self.source.outline.attribute_groups.index_of(self.cursor.name()?)
                    {
                        attributes.flags |= groups[index].flags;
                        self.merge_strings(attributes, &groups[index].strings)?;
                    }
                }
                _ => self.function_attribute(&mut attributes.flags, &mut strings)?,
            }
        }
        if strings.is_empty() { Ok(()) } else { self.merge_strings(attributes, &strings.into()) }
    }
}
