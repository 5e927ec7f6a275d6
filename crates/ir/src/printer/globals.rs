//! Variables, aliases, comdats, and the headers of functions with their attributes.

use std::fmt::{self, Display, Formatter, from_fn};

use super::names::{quoted, with_sigil};
use super::values::{Locals, Scope};
use super::{Printer, commas, when};
use crate::llvm_form::Syntax;
use crate::{
    AliasData, Body, Comdat, FunctionData, FunctionFlags, Intrinsic, Linkage, Op, ParamAttributes,
    ParamFlags, StringAttributes, Type, VariableData, Visibility,
};

const FUNCTION_FLAGS: [(FunctionFlags, &str); 7] = [
    (FunctionFlags::ALWAYS_INLINE, "alwaysinline"),
    (FunctionFlags::CONVERGENT, "convergent"),
    (FunctionFlags::NO_INLINE, "noinline"),
    (FunctionFlags::NO_RETURN, "noreturn"),
    (FunctionFlags::OPT_NONE, "optnone"),
    (FunctionFlags::READ_ONLY, "memory(read)"),
    (FunctionFlags::READ_NONE, "memory(none)"),
];

const INTEGER_FLAGS: [(ParamFlags, &str); 2] =
    [(ParamFlags::ZERO_EXT, "zeroext"), (ParamFlags::SIGN_EXT, "signext")];

const POINTER_FLAGS: [(ParamFlags, &str); 4] = [
    (ParamFlags::NO_ALIAS, "noalias"),
    (ParamFlags::READ_NONE, "readnone"),
    (ParamFlags::READ_ONLY, "readonly"),
    (ParamFlags::NO_CAPTURE, "captures(none)"),
];

/// These take the pointee, in parentheses.
const POINTEE_FLAGS: [(ParamFlags, &str); 3] = [
    (ParamFlags::BY_VAL, "byval"),
    (ParamFlags::BY_REF, "byref"),
    (ParamFlags::STRUCT_RET, "sret"),
];

/// Attributes with the names that they had first.
const OLDER_NAMES: [(&str, &str); 3] =
    [("memory(read)", "readonly"), ("memory(none)", "readnone"), ("captures(none)", "nocapture")];

fn spelled(attribute: &str, syntax: Syntax) -> &str {
    let older = OLDER_NAMES.iter().find(|row| syntax.is_portable() && row.0 == attribute);
    older.map_or(attribute, |row| row.1)
}

/// A linkage and a visibility other than the defaults, each followed by a space.
fn linkage_words(linkage: Linkage, visibility: Visibility, is_defined: bool) -> impl Display {
    // A function that loses its body keeps its linkage, which LLVM allows only on a definition.
    let is_written = linkage != Linkage::External && (is_defined || linkage == Linkage::ExternWeak);
    from_fn(move |f| {
        if is_written {
            write!(f, "{linkage} ")?;
        }
        if visibility != Visibility::Default && !linkage.is_local() {
            write!(f, "{visibility} ")?;
        }
        Ok(())
    })
}

impl Printer<'_> {
    fn constants(&self) -> Scope<'_> {
        Scope { printer: self, dfg: &self.module.constants, locals: Locals::Absent }
    }

    /// The line of a variable, whose `name` has its `@`.
    pub(super) fn variable(&self, name: &str, data: &VariableData) -> impl Display {
        from_fn(move |f| {
            let is_defined = data.initializer.is_some();
            let external = when(!is_defined && data.linkage != Linkage::ExternWeak, "external ");
            let linkage = linkage_words(data.linkage, data.visibility, is_defined);
            write!(f, "{name} = {external}{linkage}")?;
            f.write_str(when(data.is_thread_local, "thread_local "))?;
            if data.address_space.number() != 0 {
                write!(f, "addrspace({}) ", data.address_space.number())?;
            }
            f.write_str(when(data.is_externally_initialized, "externally_initialized "))?;
            f.write_str(if data.is_constant { "constant" } else { "global" })?;
            write!(f, " {}", self.ty(data.ty))?;
            if let Some(initializer) = data.initializer {
                write!(f, " {}", self.constants().value(initializer))?;
            }
            if let Some(comdat) = data.comdat.filter(|_| is_defined) {
                write!(f, ", {}", self.comdat(comdat))?;
            }
            if let Some(align) = data.align {
                write!(f, ", align {}", align.bytes())?;
            }
            self.attachments(&data.attachments, ", ").fmt(f)?;
            writeln!(f, "{}", string_attributes(&data.attributes))
        })
    }

    /// The line of an alias. The type of what it names is not kept, and changes nothing.
    pub(super) fn alias(&self, name: &str, data: &AliasData) -> impl Display {
        from_fn(move |f| {
            let linkage = linkage_words(data.linkage, Visibility::Default, true);
            writeln!(f, "{name} = {linkage}alias i8, {}", self.constants().typed(data.aliasee))
        })
    }

    pub(super) fn declaration(&self, name: &str, data: &FunctionData) -> impl Display {
        from_fn(move |f| {
            write!(f, "declare{} ", self.attachments(&data.attachments, " "))?;
            self.header(f, name, data, None)?;
            writeln!(f)
        })
    }

    /// A function from its linkage to its attributes. A definition comes with its body's `scope`.
    pub(super) fn header(
        &self,
        f: &mut Formatter<'_>,
        name: &str,
        data: &FunctionData,
        scope: Option<&Scope<'_>>,
    ) -> fmt::Result {
        let types = &self.module.types;
        let Some(signature) = types.as_function(data.signature) else { return f.write_str(name) };
        let attributes = &data.attributes;
        let body = scope.and_then(Scope::body);

        write!(f, "{}", linkage_words(data.linkage, data.visibility, body.is_some()))?;
        f.write_str(self.convention(name.trim_start_matches(['@', '"']), data.is_kernel()))?;
        for word in self.attribute_words(signature.result, attributes.result) {
            write!(f, "{word} ")?;
        }
        write!(f, "{} {name}(", self.passed_type(signature.result, attributes.result))?;

        let parameter = |(index, &ty): (usize, &Type)| {
            from_fn(move |f| {
                self.passed_type(ty, attributes.param(index)).fmt(f)?;
                for word in self.attribute_words(ty, attributes.param(index)) {
                    write!(f, " {word}")?;
                }
                match scope.zip(body.and_then(|body| body.params.get(index))) {
                    Some((scope, &param)) => write!(f, " {}", scope.value(param)),
                    None => Ok(()),
                }
            })
        };
        commas(|| signature.params.iter().enumerate().map(parameter)).fmt(f)?;
        if signature.variadic {
            write!(f, "{}...", when(!signature.params.is_empty(), ", "))?;
        }
        f.write_str(")")?;

        if data.address_space != types.data_layout.program_space {
            write!(f, " addrspace({})", data.address_space.number())?;
        }
        let group = self.render(function_attributes(data, body, self.syntax));
        if !group.is_empty() {
            write!(f, " #{}", self.attribute_groups.borrow_mut().number(group))?;
        }
        if let Some(comdat) = data.comdat.filter(|_| body.is_some()) {
            write!(f, " {}", self.comdat(comdat))?;
        }
        Ok(())
    }

    /// The calling convention of a function of this name, followed by a space.
    pub(super) fn convention(&self, name: &str, is_kernel: bool) -> &'static str {
        let is_spir = self.syntax.is_portable() && !name.starts_with("llvm.");
        if is_kernel { "spir_kernel " } else { when(is_spir, "spir_func ") }
    }

    /// What a member says of its comdat.
    fn comdat(&self, comdat: Comdat) -> String {
        let Some(data) = self.module.comdats.get(comdat) else { return "comdat(<badref>)".into() };
        self.comdats.borrow_mut().number(comdat);
        format!("comdat({})", with_sigil('$', &data.name))
    }

    /// A line for each comdat that still has a member.
    pub(super) fn comdat_definitions(&self) -> impl Display {
        from_fn(move |f| {
            let mentioned = self.comdats.borrow();
            for comdat in (0..).map_while(|number| mentioned.item(number)) {
                let data = &self.module.comdats[comdat];
                writeln!(f, "{} = comdat {}", with_sigil('$', &data.name), data.selection)?;
            }
            Ok(())
        })
    }

    /// The type of a parameter or result. A pointee that no attribute can hold came from a typed
    /// pointer, and goes back into one.
    fn passed_type(&self, ty: Type, attributes: ParamAttributes) -> impl Display {
        let is_held = POINTEE_FLAGS.iter().any(|&(flag, _)| attributes.flags.contains(flag));
        let hint = attributes.pointee.filter(|&pointee| !is_held && pointee != Type::VOID);
        let hint = hint.filter(|_| !self.syntax.is_portable());
        from_fn(move |f| match (hint, ty.address_space()) {
            (Some(pointee), Some(space)) if ty.is_pointer() => {
                self.typed_pointer(pointee, space).fmt(f)
            }
            _ => self.ty(ty).fmt(f),
        })
    }

    /// The attributes of a parameter or result that suit its type, which the reader or a stage may
    /// have changed.
    pub(super) fn attribute_words(&self, ty: Type, attributes: ParamAttributes) -> Vec<String> {
        let names_in = |table: &[(ParamFlags, &str)]| -> Vec<String> {
            let set = table.iter().filter(|&&(flag, _)| attributes.flags.contains(flag));
            set.map(|&(_, name)| spelled(name, self.syntax).to_owned()).collect()
        };
        let mut words = names_in(&[(ParamFlags::NO_UNDEF, "noundef")]);
        if ty.int_bits().is_some() {
            words.extend(names_in(&INTEGER_FLAGS));
        }
        if !ty.is_pointer() {
            return words;
        }
        words.extend(names_in(&POINTER_FLAGS));
        // A kernel's `byref` gains `byval`, and LLVM allows only one.
        if let Some(name) = names_in(&POINTEE_FLAGS).into_iter().next() {
            words.push(match attributes.pointee {
                Some(pointee) => self.render(format_args!("{name}({})", self.ty(pointee))),
                None => name,
            });
        }
        words.extend(attributes.align.map(|align| format!("align {}", align.bytes())));
        if attributes.dereferenceable > 0 {
            words.push(format!("dereferenceable({})", attributes.dereferenceable));
        }
        words
    }

    /// A line for each group of attributes that a function has named.
    pub(super) fn attribute_group_definitions(&self) -> impl Display {
        from_fn(move |f| {
            let groups = self.attribute_groups.borrow();
            for (number, group) in (0..).map_while(|number| groups.item(number)).enumerate() {
                writeln!(f, "attributes #{number} = {{{group} }}")?;
            }
            Ok(())
        })
    }
}

/// A function's own attributes, each after a space.
fn function_attributes(data: &FunctionData, body: Option<&Body>, syntax: Syntax) -> impl Display {
    // LLVM demands `convergent` of a function that takes its caller's token.
    let takes_token = |body: &Body| {
        body.dfg.iter().any(|(_, node)| node.op == Op::Intrinsic(Intrinsic::ConvergenceEntry))
    };
    from_fn(move |f| {
        let mut flags = data.attributes.flags;
        if body.is_some_and(takes_token) {
            flags |= FunctionFlags::CONVERGENT;
        }
        for (flag, name) in FUNCTION_FLAGS {
            if flags.contains(flag) {
                write!(f, " {}", spelled(name, syntax))?;
            }
        }
        f.write_str(when(syntax.is_portable(), " nounwind"))?;
        string_attributes(&data.attributes.strings).fmt(f)
    })
}

/// Each after a space.
fn string_attributes(attributes: &StringAttributes) -> impl Display {
    from_fn(move |f| {
        for (key, value) in attributes.pairs() {
            write!(f, " {}", quoted(key))?;
            if !value.is_empty() {
                write!(f, "={}", quoted(value))?;
            }
        }
        Ok(())
    })
}
