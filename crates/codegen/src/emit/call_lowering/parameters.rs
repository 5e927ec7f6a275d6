//! What attributes and metadata say of a kernel-side parameter.

use spirv_llc_ir::{AttachmentKind, Attachments, Metadata, ParamAttributes, ParamFlags, Type};
use spirv_llc_mc_desc::{Decoration, FunctionParameterAttribute as Attribute, Opcode};

use crate::emit::fragment::{Fragment, Ref, Request};
use crate::emit::pointee_types::as_pointer;
use crate::emit::program::Program;
use crate::support::error::Result;
use crate::support::options::Dialect;
use crate::target::decorations::{self, Site, is_available};
use crate::target::literals::alignment_word;

const INTEGER_ATTRIBUTES: &[(ParamFlags, Attribute)] =
    &[(ParamFlags::ZERO_EXT, Attribute::Zext), (ParamFlags::SIGN_EXT, Attribute::Sext)];

const POINTER_ATTRIBUTES: &[(ParamFlags, Attribute)] = &[
    (ParamFlags::BY_VAL, Attribute::ByVal),
    (ParamFlags::STRUCT_RET, Attribute::Sret),
    (ParamFlags::NO_ALIAS, Attribute::NoAlias),
    (ParamFlags::NO_CAPTURE, Attribute::NoCapture),
    (ParamFlags::READ_ONLY, Attribute::NoWrite),
    (ParamFlags::READ_NONE, Attribute::NoReadWrite),
];

/// The attributes that `llc` does not pass on.
const TRANSLATOR_ONLY: ParamFlags = ParamFlags::NO_CAPTURE.union(ParamFlags::READ_NONE);

/// One parameter of a function.
pub(super) struct Parameter<'f> {
    pub(super) id: Ref,
    pub(super) index: usize,
    pub(super) name: Option<&'f str>,
    pub(super) ty: Type,
    pub(super) attributes: ParamAttributes,
    /// The function's.
    pub(super) attachments: &'f Attachments,
}

impl Parameter<'_> {
    fn text<'m>(&self, metadata: &'m Metadata, kind: AttachmentKind) -> Option<&'m str> {
        metadata.string_at(self.attachments.get(kind)?, self.index)
    }

    pub(super) fn decorate(&self, program: Program<'_>, out: &mut Fragment<'_>) -> Result<()> {
        let id = self.id;
        let metadata = &program.module.metadata;
        let target = program.target;
        let lists = self.attachments.get(AttachmentKind::ParameterDecorations);
        let list = lists.and_then(|lists| metadata.element(lists, self.index));
        let is_pointer = as_pointer(program.types, self.ty).is_some();
        out.decorate_as_asked(
            id,
            &decorations::read_list(metadata, list, Site::Parameter { is_pointer }, target)?,
        );

        let mut flags = self.attributes.flags;
        let mut name = self.name;
        match program.options.dialect {
            Dialect::Llc => flags -= TRANSLATOR_ONLY,
            Dialect::Translator => {
                name = self.text(metadata, AttachmentKind::KernelArgName).or(name)
            }
        }
        out.name(id, name.unwrap_or_default());
        if !is_pointer {
            decorate_with_attributes(
                id,
                if self.ty.int_bits().is_some() { INTEGER_ATTRIBUTES } else { &[] },
                flags,
                out,
            );
            return Ok(());
        }

        let qualifiers = self.text(metadata, AttachmentKind::KernelArgTypeQual).unwrap_or_default();
        let is_qualified = |qualifier| qualifiers.split(' ').any(|word| word == qualifier);
        if is_qualified("restrict") {
            flags |= ParamFlags::NO_ALIAS;
        }
        decorate_with_attributes(id, POINTER_ATTRIBUTES, flags, out);
        if is_qualified("volatile") {
            out.decorate(id, Decoration::Volatile, &[]);
        }
        if let Some(align) = self.attributes.align {
            out.decorate(id, Decoration::Alignment, &[alignment_word(align)]);
        }
        // Consumers read this back as `dereferenceable`.
        if let Ok(bytes @ 1..) = i32::try_from(self.attributes.dereferenceable)
            && is_available(Decoration::MaxByteOffset, target)
        {
            out.decorate(id, Decoration::MaxByteOffset, &[bytes.cast_unsigned()]);
        }
        Ok(())
    }
}

/// Tells the callers in other modules, whose declarations may count on it, how a function extends
/// its result.
pub(super) fn decorate_result(function: Ref, attributes: ParamAttributes, out: &mut Fragment<'_>) {
    decorate_with_attributes(function, INTEGER_ATTRIBUTES, attributes.flags, out);
}

fn decorate_with_attributes(
    id: Ref,
    table: &[(ParamFlags, Attribute)],
    flags: ParamFlags,
    out: &mut Fragment<'_>,
) {
    for &(_, attribute) in table.iter().filter(|row| flags.contains(row.0)) {
        out.decorate(id, Decoration::FuncParamAttr, &[attribute.0]);
    }
}

/// Records a kernel's argument types and qualifiers in the strings that Mesa reads.
pub(super) fn record_argument_strings(
    metadata: &Metadata,
    kernel: &str,
    attachments: &Attachments,
    out: &mut Fragment<'_>,
) {
    for kind in [AttachmentKind::KernelArgType, AttachmentKind::KernelArgTypeQual] {
        let Some(list) = attachments.get(kind) else { continue };
        let items = (0..metadata.tuple(list).len())
            .flat_map(|index| [metadata.string_at(list, index).unwrap_or_default(), ","]);
        let words = out.string(&format!("{kind}.{kernel}.{}", items.collect::<String>()));
        out.request(Request::Instruction(Opcode::String, words[..].into()));
    }
}
