//! Types with an explicit layout, which only shaders have, and inline SPIR-V types.

use spirv_llc_ir::Type;
use spirv_llc_mc_desc::{Capability, Class, Decoration, Id, Opcode, Quantifier, SectionKind};

use super::{Registry, Words};
use crate::support::error::{Fault, Result};
use crate::target::spirv_type::SpirvType;

impl Registry<'_> {
    /// `None` for any other target type. A decorated type is never shared with a plain one.
    pub(super) fn shader_type(&mut self, ty: SpirvType<'_>) -> Option<Result<Id>> {
        let types = self.program.types;
        Some(match ty {
            SpirvType::ExplicitArray { element, length, stride } => {
                self.explicit_array(element, length, stride)
            }
            SpirvType::SpecializedArray { element, length_id } => {
                self.specialized_array(element, length_id)
            }
            SpirvType::ExplicitStruct { names, members, offsets } => {
                self.named_struct(names, members, offsets)
            }
            SpirvType::Block { content } => self.block(content),
            // Only a value has padding as a member: memory leaves it out.
            SpirvType::Padding { bytes } => {
                self.ty(types.array(Type::I32, bytes.div_ceil(4).max(1).into()))
            }
            _ => return None,
        })
    }

    fn explicit_array(&mut self, element: Type, length: u32, stride: Option<u32>) -> Result<Id> {
        let element = self.ty(element)?.0;
        let id = if length == 0 {
            self.define(Opcode::TypeRuntimeArray, &[element])?
        } else {
            let length = self.number(Type::I32, length.into())?.0;
            self.define(Opcode::TypeArray, &[element, length])?
        };
        stride
            .map_or(Ok(()), |stride| self.decorate(id, Decoration::ArrayStride, &[stride]))
            .map(|()| id)
    }

    fn specialized_array(&mut self, element: Type, length_id: u32) -> Result<Id> {
        let words = [self.ty(element)?.0, self.specialized(length_id, 1)?.0];
        self.share(Opcode::TypeArray, &words)
    }

    fn explicit_struct(&mut self, members: &[Type], offsets: &[u32]) -> Result<Id> {
        let id = self.define_struct(members)?;
        for (index, &offset) in (0..).zip(offsets) {
            self.emit(Opcode::MemberDecorate, &[id.0, index, Decoration::Offset.0, offset])?;
        }
        Ok(id)
    }

    fn named_struct(&mut self, names: u32, members: &[Type], offsets: &[u32]) -> Result<Id> {
        let id = self.explicit_struct(members, offsets)?;
        if let Some(names) = self.program.info.struct_names.get(names as usize) {
            self.name(id, &names.name);
            let known = (0..members.len() as u32).zip(&names.members);
            for (index, name) in known.filter(|(_, name)| !name.is_empty()) {
                let section = &mut self.module[SectionKind::DebugNames];
                section.begin(Opcode::MemberName).word(id).word(index).string(name.as_bytes());
            }
        }
        Ok(id)
    }

    /// A block cannot be a member of another, so a struct is declared anew for it.
    fn block(&mut self, content: Type) -> Result<Id> {
        let id = match SpirvType::of(self.program.types, content) {
            Some(SpirvType::ExplicitStruct { names, members, offsets }) => {
                self.named_struct(names, members, offsets)?
            }
            _ => self.explicit_struct(&[content], &[0])?,
        };
        self.decorate(id, Decoration::Block, &[]).map(|()| id)
    }

    /// Each operand is a type, a `spirv.IntegralConstant`, or the words of a `spirv.Literal`.
    pub(super) fn inline_type(&mut self, ty: Type, opcode: u32, operands: &[Type]) -> Result<Id> {
        let types = self.program.types;
        let malformed =
            || Fault::invalid(format!("`{}` does not spell a SPIR-V type", types.display(ty)));
        let declares_type =
            |opcode: &Opcode| opcode.class() == Class::TypeDeclaration && opcode.has_result();
        let opcode =
            u16::try_from(opcode).ok().map(Opcode).filter(declares_type).ok_or_else(malformed)?;
        let mut words = Words::new();
        for &operand in operands {
            match SpirvType::of(types, operand) {
                Some(SpirvType::Literal { words: literal }) => words.extend_from_slice(literal),
                Some(SpirvType::IntegralConstant { ty, words: parts }) => {
                    let bits =
                        parts.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
                    words.push(self.number(ty, bits)?.0);
                }
                _ => words.push(self.ty(operand)?.0),
            }
        }
        let required = opcode
            .operands()
            .iter()
            .filter(|operand| operand.quantifier == Quantifier::One)
            .count();
        if 1 + words.len() < required
            || required == opcode.operands().len() && 1 + words.len() > required
        {
            return Err(malformed());
        }
        match (opcode, &*words) {
            (Opcode::TypeInt, [8, _]) => self.require(Capability::Int8)?,
            (Opcode::TypeInt, [16, _]) => self.require(Capability::Int16)?,
            (Opcode::TypeInt, [64, _]) => self.require(Capability::Int64)?,
            (Opcode::TypeFloat, [16]) => self.require(Capability::Float16)?,
            (Opcode::TypeFloat, [64]) => self.require(Capability::Float64)?,
            _ => {}
        }
        self.share(opcode, &words)
    }
}
