//! What LLVM knows of a global and SPIR-V has no place for, as `NonSemantic.AuxData`, for a reverse
//! translation to restore. Its instructions name functions, so they end the module.
//!
//! ```text
//! define void @f() "target-cpu"="gfx90a"     %key = OpString "target-cpu"
//!                                            %value = OpString "gfx90a"
//!                                            %1 = OpExtInst %void %aux 1 %f %key %value
//! ```

use spirv_llc_ir::{
    AttachmentKind, Attachments, Function, FunctionFlags, MdNode, StringAttributes, Type,
};
use spirv_llc_mc_desc::{Id, Opcode, Section};

use crate::emit::fragment::FinishedFragment;
use crate::emit::registry::Registry;
use crate::support::error::Result;
use crate::target::literals::string_words;

const SET: &str = "NonSemantic.AuxData";

/// The instructions, by their numbers in the set. The one for `available_externally` is not
/// written: DPC++'s translator crashes on it, and a private copy of the function means the same.
#[derive(Clone, Copy)]
enum Instruction {
    FunctionMetadata = 0,
    FunctionAttribute = 1,
    VariableMetadata = 2,
    VariableAttribute = 3,
}

/// The attributes that no function control stands for.
const FLAGS: [(FunctionFlags, &str); 3] = [
    (FunctionFlags::CONVERGENT, "convergent"),
    (FunctionFlags::NO_RETURN, "noreturn"),
    (FunctionFlags::OPT_NONE, "optnone"),
];

/// The instructions, if the options ask for them.
pub(super) fn emit(registry: &mut Registry<'_>, fragments: &[FinishedFragment]) -> Result<Section> {
    let program = registry.program;
    let mut writer = Writer { registry, set: None, section: Section::default() };
    if !program.options.preserves_aux_data {
        return Ok(writer.section);
    }
    for (function, attachments) in fragments.iter().flat_map(|fragment| &fragment.attachments) {
        writer.function(*function, attachments)?;
    }
    for (variable, data) in &program.module.variables {
        if let Some(id) = writer.registry.variables[variable] {
            writer.attributes(Instruction::VariableAttribute, id, pairs(&data.attributes))?;
            writer.metadata(Instruction::VariableMetadata, id, &data.attachments)?;
        }
    }
    Ok(writer.section)
}

fn pairs(attributes: &StringAttributes) -> impl Iterator<Item = (&str, &str)> {
    attributes.pairs().iter().map(|(key, value)| (&**key, &**value))
}

struct Writer<'r, 'a> {
    registry: &'r mut Registry<'a>,
    /// Imported with the first instruction.
    set: Option<Id>,
    section: Section,
}

impl Writer<'_, '_> {
    fn function(&mut self, function: Function, attachments: &Attachments) -> Result<()> {
        let data = &self.registry.program.module.functions[function];
        let id = self.registry.function(function);
        let flags = FLAGS.iter().filter(|row| data.attributes.flags.contains(row.0));
        let all = flags.map(|row| (row.1, "")).chain(pairs(&data.attributes.strings));
        self.attributes(Instruction::FunctionAttribute, id, all)?;
        self.metadata(Instruction::FunctionMetadata, id, attachments)
    }

    fn attributes<'s>(
        &mut self,
        kind: Instruction,
        target: Id,
        pairs: impl Iterator<Item = (&'s str, &'s str)>,
    ) -> Result<()> {
        for (key, value) in pairs {
            let mut operands = vec![target, self.string(key)?];
            if !value.is_empty() {
                operands.push(self.string(value)?);
            }
            self.write(kind, &operands)?;
        }
        Ok(())
    }

    /// The set can hold only a flat list of strings and numbers.
    fn metadata(&mut self, kind: Instruction, target: Id, attachments: &Attachments) -> Result<()> {
        let metadata = &self.registry.program.module.metadata;
        let is_flat = |element: &Option<_>| {
            let node = element.map(|md| metadata.node(md));
            matches!(
                node,
                Some(
                    MdNode::String(_)
                        | MdNode::Int(Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64, _)
                )
            )
        };
        for attachment in attachments.iter() {
            let (name, md) = metadata.name_and_node(attachment);
            let MdNode::Tuple(elements) = metadata.node(md) else { continue };
            let has_own_place = matches!(
                attachment.0,
                AttachmentKind::Decorations | AttachmentKind::ParameterDecorations
            );
            if has_own_place || !elements.iter().all(is_flat) {
                continue;
            }
            let mut operands = vec![target, self.string(name)?];
            for &element in elements.iter().flatten() {
                operands.push(match *metadata.node(element) {
                    MdNode::Int(ty, bits) => self.registry.number(ty, bits)?,
                    _ => self.string(metadata.string(element).unwrap_or_default())?,
                });
            }
            self.write(kind, &operands)?;
        }
        Ok(())
    }

    fn string(&mut self, text: &str) -> Result<Id> {
        self.registry.share(Opcode::String, &string_words(text))
    }

    fn write(&mut self, instruction: Instruction, operands: &[Id]) -> Result<()> {
        let registry = &mut *self.registry;
        let void = registry.ty(Type::VOID)?;
        let set = match self.set {
            Some(set) => set,
            None => *self.set.insert(registry.import_named(SET)?),
        };
        let mut words = vec![void.0, registry.module.fresh_id().0, set.0, instruction as u32];
        words.extend(operands.iter().map(|id| id.0));
        self.section.push(Opcode::ExtInst, &words);
        Ok(())
    }
}
