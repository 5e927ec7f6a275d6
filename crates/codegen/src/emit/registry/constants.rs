//! Constants, and the constant expressions of initialisers.
//!
//! ```text
//! @a = addrspace(1) global i32 7                  %seven = OpConstant %uint 7
//! @b = addrspace(1) global ptr addrspace(1) @a    %address = OpSpecConstantOp %byte_ptr Bitcast %a
//! ```

use hashbrown::HashMap;
use spirv_llc_ir::{CastOp, Dfg, Flags, GlobalValue, Op, Type, Value};
use spirv_llc_mc_desc::{Id, Opcode};

use super::{Registry, Words};
use crate::emit::pointee_types::pointer_to;
use crate::support::error::{Fault, Result};
use crate::target::opcodes::{address_space_casts, binary_opcode, cast_opcode};

/// A constant in SPIR-V.
#[derive(Clone, Copy)]
struct Constant {
    id: Id,
    /// What a pointer points to; `i8` for any other constant.
    pointee: Type,
    /// Whether it depends on an address, and so is a specialisation constant.
    is_computed: bool,
}

impl Constant {
    fn plain(id: Id) -> Self {
        Self { id, pointee: Type::I8, is_computed: false }
    }

    fn computed(id: Id, pointee: Type) -> Self {
        Self { id, pointee, is_computed: true }
    }
}

impl Registry<'_> {
    /// An integer or float of at most 64 bits; with a vector type, every lane.
    pub(crate) fn number(&mut self, ty: Type, bits: u64) -> Result<Id> {
        if let Some(id) = self.numbers.get(ty, bits) {
            return Ok(id);
        }
        let id = match ty.scalar_bits().unwrap_or(0) {
            _ if ty.is_vector() && bits == 0 => self.null(ty)?,
            _ if ty.is_vector() => {
                let lane = self.number(ty.scalar(), bits)?;
                self.splat(ty, lane)?
            }
            1 => {
                let ty = self.ty(ty)?;
                self.define(
                    if bits == 0 { Opcode::ConstantFalse } else { Opcode::ConstantTrue },
                    &[ty.0],
                )?
            }
            _ => {
                let words = self.number_words(ty, &bits.to_le_bytes())?;
                self.define(Opcode::Constant, &words)?
            }
        };
        Ok(self.numbers.insert(ty, bits, id))
    }

    /// The operands of an `OpConstant`, from its little-endian bytes.
    fn number_words(&mut self, ty: Type, bytes: &[u8]) -> Result<Words> {
        let word = |index: usize| {
            u32::from_le_bytes(std::array::from_fn(|at| *bytes.get(4 * index + at).unwrap_or(&0)))
        };
        let count = ty.scalar_bits().unwrap_or(0).div_ceil(32) as usize;
        Ok([self.value_type(ty)?.0].into_iter().chain((0..count).map(word)).collect())
    }

    fn splat(&mut self, ty: Type, lane: Id) -> Result<Id> {
        let mut words = Words::from_elem(lane.0, 1 + ty.lanes() as usize);
        words[0] = self.ty(ty)?.0;
        self.share(Opcode::ConstantComposite, &words)
    }

    fn null(&mut self, ty: Type) -> Result<Id> {
        let ty = self.ty(ty)?;
        self.null_of(ty)
    }

    /// All zeros. A null image or sampler cannot be used, so any value serves for it.
    pub(super) fn null_of(&mut self, ty: Id) -> Result<Id> {
        match self.without_null.get(&ty) {
            None => self.share(Opcode::ConstantNull, &[ty.0]),
            Some(false) => self.share(Opcode::Undef, &[ty.0]),
            Some(true) => Err(Fault::unsupported(
                "an aggregate that holds an image, sampler, pipe or named barrier has no zero",
            )),
        }
    }

    /// Remembers `id` if it is a type without a null.
    pub(super) fn note_missing_null(&mut self, id: Id, opcode: Opcode, operands: &[u32]) {
        let is_aggregate = matches!(opcode, Opcode::TypeArray | Opcode::TypeStruct);
        if matches!(
            opcode,
            Opcode::TypeImage
                | Opcode::TypeSampler
                | Opcode::TypeSampledImage
                | Opcode::TypePipe
                | Opcode::TypePipeStorage
                | Opcode::TypeNamedBarrier
        ) || is_aggregate
            && operands.iter().any(|&part| self.without_null.contains_key(&Id(part)))
        {
            self.without_null.insert(id, is_aggregate);
        }
    }

    /// Any constant. The variables that it names must have their ids. A pointer comes out as one to
    /// `i8`.
    pub(super) fn constant(&mut self, dfg: &Dfg, root: Value) -> Result<Id> {
        let constant = match dfg.operands(root) {
            [] => self.lower_constant(dfg, root, &[])?,
            _ => self.compound_constant(dfg, root)?,
        };
        Ok(self.pointing_to(constant, dfg.ty(root), Type::I8)?.id)
    }

    fn compound_constant(&mut self, dfg: &Dfg, root: Value) -> Result<Constant> {
        // Operands first, without recursion: bitcode can chain expressions to any depth.
        let mut done = HashMap::<Value, Constant>::new();
        let mut pending = vec![root];
        while let Some(&value) = pending.last() {
            let before = pending.len();
            if !done.contains_key(&value) {
                pending.extend(
                    dfg.operands(value).iter().rev().filter(|operand| !done.contains_key(*operand)),
                );
                if pending.len() > before {
                    continue;
                }
                let operands: Vec<Constant> =
                    dfg.operands(value).iter().map(|operand| done[operand]).collect();
                done.insert(value, self.lower_constant(dfg, value, &operands)?);
            }
            pending.pop();
        }
        Ok(done[&root])
    }

    fn lower_constant(
        &mut self,
        dfg: &Dfg,
        value: Value,
        operands: &[Constant],
    ) -> Result<Constant> {
        let types = self.program.types;
        let node = &dfg[value];
        let ty = node.ty;
        let operand_type = |index: usize| dfg.ty(dfg.operands(value)[index]);
        match node.op {
            Op::Int(bits) | Op::Float(bits) => self.number(ty, bits).map(Constant::plain),
            Op::Undef if ty.scalar_bits().is_some() => self.number(ty, 0).map(Constant::plain),
            Op::Null | Op::Undef => self.null(ty).map(Constant::plain),
            Op::Wide(bytes) => {
                let words = self.number_words(ty.scalar(), &dfg[bytes])?;
                let scalar = self.share(Opcode::Constant, &words)?;
                Ok(Constant::plain(if ty.is_vector() { self.splat(ty, scalar)? } else { scalar }))
            }
            Op::Data(_) => {
                let element = types.member(ty, 0).unwrap_or(Type::I8);
                let mut words = Vec::new();
                for bits in dfg.data_elements(types, value) {
                    words.push(self.number(element, bits)?.0);
                }
                self.composite(ty, words, false)
            }
            Op::Aggregate => {
                let mut words = Vec::with_capacity(operands.len() + 1);
                for (index, &member) in operands.iter().enumerate() {
                    let is_variable = matches!(
                        dfg[dfg.operands(value)[index]].op,
                        Op::Global(GlobalValue::Variable(_))
                    );
                    let ty = operand_type(index);
                    // A member must be a constant. A cast makes one of any other variable.
                    let member = if is_variable && member.pointee == Type::I8 {
                        let zero = Constant::plain(self.number(Type::I32, 0)?);
                        self.operation(
                            Opcode::InBoundsPtrAccessChain,
                            ty,
                            Type::I8,
                            &[member, zero],
                        )?
                    } else {
                        self.pointing_to(member, ty, Type::I8)?
                    };
                    words.push(member.id.0);
                }
                self.composite(ty, words, operands.iter().any(|member| member.is_computed))
            }
            Op::Global(GlobalValue::Variable(variable)) => {
                let id = self.variables[variable]
                    .expect("a variable is defined before those that name it");
                Ok(Constant::computed(id, self.program.module.variables[variable].ty))
            }
            Op::Global(GlobalValue::Function(function)) => {
                let pointee = self.program.pointees.signature(function);
                let words = [self.type_with_pointee(ty, pointee)?.0, self.function(function).0];
                Ok(Constant::computed(
                    self.share(Opcode::ConstantFunctionPointerINTEL, &words)?,
                    pointee,
                ))
            }
            Op::Gep(_) if operands.len() == 1 => Ok(operands[0]),
            Op::Gep(source) => {
                let mut operands = operands.to_vec();
                operands[0] = self.pointing_to(operands[0], ty, source)?;
                let is_in_bounds = node.flags.contains(Flags::INBOUNDS);
                let opcode = if is_in_bounds {
                    Opcode::InBoundsPtrAccessChain
                } else {
                    Opcode::PtrAccessChain
                };
                self.operation(opcode, ty, dfg.indexed_type(types, value, source), &operands)
            }
            Op::Cast(_) if operand_type(0) == ty => Ok(operands[0]),
            Op::Cast(CastOp::AddrSpaceCast) => {
                let [from, to] =
                    [operand_type(0), ty].map(|ty| ty.address_space().unwrap_or_default());
                let mut steps = address_space_casts(self.program.target, from, to);
                // `OpSpecConstantOp` has neither of these, and all three classes share their
                // addresses.
                let extended =
                    [Opcode::PtrCastToCrossWorkgroupINTEL, Opcode::CrossWorkgroupCastToPtrINTEL];
                if let Some(at) = steps.iter().position(|step| extended.contains(&step.0)) {
                    steps[at].0 = Opcode::ConvertUToPtr;
                    steps.insert(at, (Opcode::ConvertPtrToU, None));
                }
                steps.into_iter().try_fold(operands[0], |pointer, step| {
                    let ty = step.1.map_or_else(|| types.pointer_int(from), Type::pointer);
                    self.operation(step.0, ty, pointer.pointee, &[pointer])
                })
            }
            Op::Cast(op) if let Some(opcode) = cast_opcode(op) => {
                self.operation(opcode, ty, Type::I8, operands)
            }
            Op::Binary(op) => self.operation(binary_opcode(op, ty), ty, Type::I8, operands),
            _ => Err(Fault::unsupported(
                "an initialiser has a constant expression that SPIR-V cannot express",
            )),
        }
    }

    fn composite(
        &mut self,
        ty: Type,
        mut members: Vec<u32>,
        is_computed: bool,
    ) -> Result<Constant> {
        members.insert(0, self.ty(ty)?.0);
        let opcode =
            if is_computed { Opcode::SpecConstantComposite } else { Opcode::ConstantComposite };
        Ok(Constant { is_computed, ..Constant::plain(self.share(opcode, &members)?) })
    }

    fn type_with_pointee(&mut self, ty: Type, pointee: Type) -> Result<Id> {
        self.ty(ty
            .address_space()
            .map_or(ty, |space| pointer_to(self.program.types, pointee, space)))
    }

    fn operation(
        &mut self,
        opcode: Opcode,
        ty: Type,
        pointee: Type,
        operands: &[Constant],
    ) -> Result<Constant> {
        let mut words =
            Words::from_slice(&[self.type_with_pointee(ty, pointee)?.0, opcode.0.into()]);
        words.extend(operands.iter().map(|operand| operand.id.0));
        Ok(Constant::computed(self.share(Opcode::SpecConstantOp, &words)?, pointee))
    }

    /// A constant of type `ty`, cast to point to `pointee` if it is a pointer.
    fn pointing_to(&mut self, constant: Constant, ty: Type, pointee: Type) -> Result<Constant> {
        if !ty.is_pointer() || constant.pointee == pointee {
            return Ok(constant);
        }
        self.operation(Opcode::Bitcast, ty, pointee, &[constant])
    }
}
