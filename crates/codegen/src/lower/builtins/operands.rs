//! Makes a call's arguments into an instruction's operands. The grammar says which are literals,
//! and the instruction's signature gives the types of the rest.

use smallvec::SmallVec;
use spirv_llc_ir::{Align, Type, Value};
use spirv_llc_mc_desc::{Category, MemoryAccess, OperandKind, OperandSpec, Quantifier};

use super::call::{Call, Values};
use super::typing::{self, Signature};
use crate::support::error::Result;
use crate::target::spirv_op::SpirvBuilder;

/// What an argument is to its instruction.
#[derive(Clone, Copy)]
enum Role {
    /// An operand that the signature describes.
    Slot,
    /// Any other id.
    Id,
    /// A scope, or memory semantics.
    Synchronization,
    Literal(u32),
}

impl Call<'_, '_> {
    /// The instruction's own result type and operands.
    pub(super) fn operands(
        &mut self,
        signature: Signature,
        grammar: &[OperandSpec],
        result: Type,
        args: &[Value],
    ) -> Result<(Type, Values)> {
        // The arguments' types settle the signature's `T`, and that the result's type.
        let roles = self.roles(grammar, args)?;
        let slotted = roles.iter().zip(args).filter(|(role, _)| matches!(role, Role::Slot));
        let given: SmallVec<[Type; 8]> = slotted.map(|(_, &arg)| self.ty(arg)).collect();
        let generic = self.fit(signature.generic_type(self.cx.types, result, &given))?;
        let ty = self.fit(self.slot_type(signature.result, generic, result))?;

        // Each argument is then converted to what its place takes.
        let mut slots = (0..).map_while(|index| signature.operand(index));
        let mut operands = Values::new();
        for (role, &arg) in roles.into_iter().zip(args) {
            operands.push(match role {
                Role::Slot => self.fill_slot(self.fit(slots.next())?, generic, arg)?,
                Role::Id => self.ensure(typing::numbers(self.ty(arg))).map(|()| arg)?,
                Role::Synchronization => self.synchronization(arg)?,
                Role::Literal(word) => self.b.literal(word),
            });
        }
        self.ensure(signature.rule.is_none_or(|rule| rule(self, ty, &operands)))?;
        Ok((ty, operands))
    }

    /// A scope or memory semantics, as an operand.
    pub(super) fn synchronization(&mut self, arg: Value) -> Result<Value> {
        let word = self.any_int_as_i32(arg)?;
        if !self.cx.target.has_opencl_source() && self.constant(word).is_none() {
            return Err(self.needs("constant scopes and memory semantics in a shader"));
        }
        Ok(word)
    }

    /// Matches the arguments with the grammar's operands, one role for each.
    fn roles(&self, grammar: &[OperandSpec], args: &[Value]) -> Result<SmallVec<[Role; 8]>> {
        let mut roles = SmallVec::new();
        for spec in grammar
            .iter()
            .filter(|spec| !matches!(spec.kind, OperandKind::IdResultType | OperandKind::IdResult))
        {
            while roles.len() < args.len() || spec.quantifier == Quantifier::One {
                self.push_role(spec.kind, Role::Slot, args, &mut roles)?;
                if spec.quantifier != Quantifier::Any {
                    break;
                }
            }
        }
        self.ensure(roles.len() == args.len())?;
        Ok(roles)
    }

    /// Gives the next argument its role, and those that follow as an enumerant's parameters theirs.
    fn push_role(
        &self,
        kind: OperandKind,
        id: Role,
        args: &[Value],
        roles: &mut SmallVec<[Role; 8]>,
    ) -> Result<()> {
        let arg = *self.fit(args.get(roles.len()))?;
        match (kind, kind.category()) {
            (OperandKind::IdScope | OperandKind::IdMemorySemantics, _) => {
                roles.push(Role::Synchronization)
            }
            (_, Category::Id) => roles.push(id),
            (_, Category::Literal | Category::Composite) => {
                roles.push(Role::Literal(self.word(arg, "argument")?))
            }
            (_, category) => {
                let word = self.constant(arg).and_then(|number| u32::try_from(number).ok());
                let count = |word: u32| {
                    if category == Category::BitEnum { word.count_ones() as usize } else { 1 }
                };
                let word = word.filter(|&word| kind.enumerants_in(word).count() == count(word));
                let word = word.ok_or_else(|| {
                    self.needs(&format!("a constant and valid {kind:?} argument"))
                })?;
                if kind == OperandKind::MemoryAccess {
                    self.memory_operands(&args[roles.len()..])?;
                }
                roles.push(Role::Literal(word));
                for parameter in
                    kind.enumerants_in(word).flat_map(|enumerant| enumerant.parameters())
                {
                    self.push_role(parameter.kind, Role::Id, args, roles)?;
                }
            }
        }
        Ok(())
    }

    /// The mask of memory operands that starts `args`, and the alignment that it gives.
    pub(super) fn memory_operands(&self, args: &[Value]) -> Result<(MemoryAccess, Option<Align>)> {
        let mask = MemoryAccess(
            args.first().map_or(Ok(0), |&mask| self.word(mask, "MemoryAccess argument"))?,
        );
        // The others need Vulkan's memory model, or ids that a call cannot give.
        if !(MemoryAccess::Volatile | MemoryAccess::Aligned | MemoryAccess::Nontemporal)
            .contains(mask)
        {
            return Err(self.needs("memory operands among Volatile, Aligned and Nontemporal"));
        }
        let Some(&bytes) = args.get(1).filter(|_| mask.contains(MemoryAccess::Aligned)) else {
            return Ok((mask, None));
        };
        let align = Align::new(self.word(bytes, "alignment")?.into());
        Ok((mask, Some(align.ok_or_else(|| self.needs("an alignment that is a power of two"))?)))
    }
}
