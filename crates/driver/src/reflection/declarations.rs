//! A module's ids, looked up in its words.

use std::collections::HashMap;

use spirv_llc_mc_desc::{self as mc, Decoration, Instruction, Opcode, SectionKind, StorageClass};

use super::text;

pub(super) struct Declarations<'a> {
    definitions: Vec<Option<Instruction<'a>>>,
    /// By the target, the member and the decoration: its first operand, or zero.
    decorations: HashMap<(u32, Option<u32>, Decoration), u32>,
    /// By the target and the member.
    names: HashMap<(u32, Option<u32>), &'a [u32]>,
}

impl<'a> Declarations<'a> {
    pub(super) fn of(module: &'a mc::Module) -> Self {
        let mut definitions = vec![None; module.id_bound as usize];
        for instruction in module.instructions() {
            if let Some(slot) =
                instruction.result().and_then(|id| definitions.get_mut(id.0 as usize))
            {
                *slot = Some(instruction);
            }
        }
        let decoration = |instruction: Instruction<'_>| {
            let (target, member, rest) = match (instruction.opcode, instruction.words) {
                (Opcode::Decorate, [target, rest @ ..]) => (*target, None, rest),
                (Opcode::MemberDecorate, [target, at, rest @ ..]) => (*target, Some(*at), rest),
                _ => return None,
            };
            Some(((target, member, Decoration(*rest.first()?)), rest.get(1).copied().unwrap_or(0)))
        };
        let decorations =
            module[SectionKind::Annotations].instructions().filter_map(decoration).collect();
        let name = |instruction: Instruction<'a>| match (instruction.opcode, instruction.words) {
            (Opcode::Name, [target, name @ ..]) => Some(((*target, None), name)),
            (Opcode::MemberName, [target, at, name @ ..]) => Some(((*target, Some(*at)), name)),
            _ => None,
        };
        let names = module[SectionKind::DebugNames].instructions().filter_map(name).collect();
        Self { definitions, decorations, names }
    }

    pub(super) fn name(&self, id: u32, member: Option<u32>) -> Option<String> {
        self.names.get(&(id, member)).map(|words| text(words))
    }

    /// The opcode that defines an id, and the words after that id.
    pub(super) fn definition(&self, id: u32) -> Option<(Opcode, &'a [u32])> {
        let instruction = (*self.definitions.get(id as usize)?)?;
        let skipped = 1 + usize::from(instruction.opcode.has_type());
        Some((instruction.opcode, &instruction.words[skipped..]))
    }

    pub(super) fn decoration(&self, id: u32, member: Option<u32>, kind: Decoration) -> Option<u32> {
        self.decorations.get(&(id, member, kind)).copied()
    }

    pub(super) fn type_of(&self, value: u32) -> Option<u32> {
        Some((*self.definitions.get(value as usize)?)?.result_type()?.0)
    }

    /// The low word of a constant.
    pub(super) fn number(&self, value: u32) -> Option<u32> {
        match self.definition(value)? {
            (Opcode::Constant | Opcode::SpecConstant, &[number, ..]) => Some(number),
            _ => None,
        }
    }

    /// Where a pointer points, and the type that is there.
    pub(super) fn pointee(&self, pointer: u32) -> Option<(StorageClass, u32)> {
        match self.definition(self.type_of(pointer)?)? {
            (Opcode::TypePointer, &[class, ty]) => Some((StorageClass(class), ty)),
            _ => None,
        }
    }

    /// The kind and the width of a number type, or of a vector's lanes.
    pub(super) fn lane(&self, ty: u32) -> Option<(Opcode, u32)> {
        match self.definition(ty)? {
            (Opcode::TypeVector, &[lane, _]) => self.lane(lane),
            (kind @ (Opcode::TypeInt | Opcode::TypeFloat), &[bits, ..]) => Some((kind, bits)),
            _ => None,
        }
    }
}
