//! A block of constants, of the module or of one function.

use num_bigint::BigUint;
use smallvec::SmallVec;
use spirv_llc_ir::limits::{MAX_NESTING, is_too_deep};
use spirv_llc_ir::{
    Dfg, EntityRef, ErrorKind, Flags, FloatKind, InlineAsm, Op, Type, Types, Value,
};

use super::attributes::skip_range;
use super::codes::constant as code;
use super::record::{Record, signed, text};
use super::stream::Block;
use super::types::TypeTable;
use super::values::Values;
use super::{Result, operators};
use crate::upgrade::{aggregate_constant, data_constant, data_element_size, is_idle_cast};

/// A constant with operands, which may come later in the block.
struct Compound<'a> {
    code: u32,
    ty: Type,
    record: Record<'a>,
}

pub(super) struct ConstantReader<'r, 'm> {
    pub(super) dfg: &'r mut Dfg,
    pub(super) values: &'r mut Values<'m>,
    pub(super) table: &'r TypeTable<'r>,
    pub(super) types: &'r Types,
}

/// The constants with operands that are not built yet, by rising number.
type Pending<'a> = [(usize, Option<Compound<'a>>)];

impl ConstantReader<'_, '_> {
    pub(super) fn read(mut self, mut block: Block<'_, '_>) -> Result<()> {
        let mut record = Record::default();
        let mut ty = Type::I32;
        let mut pending = Vec::new();
        while let Some(code) = block.next_record(&mut record)? {
            if code == code::SET_TYPE {
                ty = self.table.get(record.get(0)?, &record)?;
                if matches!(ty, Type::VOID | Type::LABEL | Type::METADATA)
                    || self.types.as_function(ty).is_some()
                {
                    return Err(record.damaged("a constant has a type without values"));
                }
                continue;
            }
            let value = self.leaf(code, ty, &record)?.unwrap_or_else(|| {
                pending.push((
                    self.values.next_id(),
                    Some(Compound { code, ty, record: record.clone() }),
                ));
                Value::new(0)
            });
            self.values.push(value);
        }
        (0..pending.len()).try_for_each(|index| self.build_pending(&mut pending, index, 0))
    }

    /// A constant without operands; `None` for any other.
    fn leaf(&mut self, code: u32, ty: Type, record: &Record<'_>) -> Result<Option<Value>> {
        let value = match code {
            code::NULL => Some(self.dfg.zero(ty)),
            code::UNDEF | code::POISON => Some(self.dfg.undef(ty)),
            code::INTEGER | code::BYTE => {
                let number = signed(record.get(0)?);
                ty.int_bits().map(|_| self.dfg.signed_constant(ty, number))
            }
            code::WIDE_INTEGER | code::WIDE_BYTE => {
                let bytes: Vec<_> =
                    record.operands().iter().flat_map(|&word| signed(word).to_le_bytes()).collect();
                ty.int_bits().map(|_| self.dfg.big_constant(ty, &BigUint::from_bytes_le(&bytes)))
            }
            code::FLOAT => self.float(ty, record.get(0)?, record.optional(1)),
            code::STRING | code::DATA => self.data(ty, record.operands(), &[]),
            code::C_STRING => self.data(ty, record.operands(), &[0]),
            code::INLINE_ASM_12 | code::INLINE_ASM_13 => self.inline_asm(ty, record.operands()),
            code::INLINE_ASM => self.inline_asm(ty, record.rest(1)),
            code::BLOCK_ADDRESS => return Err(record.foreign("`blockaddress`")),
            code::PTRAUTH_21 | code::PTRAUTH => return Err(record.foreign("`ptrauth`")),
            _ => return Ok(None),
        };
        value.map(Some).ok_or_else(|| record.damaged("a constant does not fit its type"))
    }

    fn float(&mut self, ty: Type, first: u64, second: u64) -> Option<Value> {
        let bits = match ty.float_kind()? {
            FloatKind::X86Fp80 => u128::from(first) << 16 | u128::from(second & 0xFFFF),
            FloatKind::Fp128 | FloatKind::PpcFp128 => u128::from(second) << 64 | u128::from(first),
            _ => return Some(self.dfg.bits_constant(ty, first)),
        };
        Some(self.dfg.big_constant(ty, &bits.into()))
    }

    fn data(&mut self, ty: Type, elements: &[u64], terminator: &[u64]) -> Option<Value> {
        let size = data_element_size(self.types.member(ty, 0)?)?;
        let count = (elements.len() + terminator.len()) as u64;
        if self.types.member_count(ty) != Some(count) || self.types.as_struct(ty).is_some() {
            return None;
        }
        let bytes = elements
            .iter()
            .chain(terminator)
            .flat_map(|element| element.to_le_bytes().into_iter().take(size));
        Some(data_constant(self.dfg, ty, &bytes.collect::<SmallVec<[u8; 128]>>()))
    }

    fn inline_asm(&mut self, ty: Type, operands: &[u64]) -> Option<Value> {
        let (flags, rest) = operands.split_first()?;
        let (assembly, rest) = counted_text(rest)?;
        let (constraints, _) = counted_text(rest)?;
        let callee = self.dfg.undef(ty);
        self.values.assembly.insert(
            callee,
            InlineAsm { text: assembly, constraints, has_side_effects: flags & 1 != 0 },
        );
        Some(callee)
    }

    /// Builds a constant unless that is done, after those that it needs. A cycle ends at the limit
    /// on nesting.
    fn build_pending(
        &mut self,
        pending: &mut Pending<'_>,
        index: usize,
        nesting: u32,
    ) -> Result<()> {
        let (id, Some(compound)) = &pending[index] else { return Ok(()) };
        let id = *id;
        let mut shape = self.shape(compound)?;
        let user = compound.record.place();
        let too_deep = || {
            user.refuse(format_args!("a constant is nested more than {MAX_NESTING} deep"))
                .with_kind(ErrorKind::Limit)
        };
        let mut depth = 0;
        let mut operands = SmallVec::<[Value; 4]>::new();
        for operand in std::mem::take(&mut shape.operands) {
            let operand = usize::try_from(operand).unwrap_or(usize::MAX);
            if let Ok(index) = pending.binary_search_by_key(&operand, |entry| entry.0) {
                if is_too_deep(nesting + 1) {
                    return Err(too_deep());
                }
                self.build_pending(pending, index, nesting + 1)?;
            }
            let value = self
                .values
                .get(operand, self.dfg)
                .filter(|&value| self.is_constant(operand, value));
            operands.push(value.ok_or_else(|| user.damaged("a constant's operand is undefined"))?);
            depth = depth.max(self.values.depth(operand) + 1);
        }
        if is_too_deep(depth) {
            return Err(too_deep());
        }
        let value = self
            .build(&shape, &operands)
            .ok_or_else(|| user.damaged("a constant does not fit its type"))?;
        self.values.set(id, value, depth);
        pending[index].1 = None;
        Ok(())
    }

    fn is_constant(&self, id: usize, value: Value) -> bool {
        self.dfg[value].op.is_constant() || self.values.depth(id) > 0
    }

    fn shape(&self, Compound { code, ty, record }: &Compound<'_>) -> Result<Shape> {
        let plain = |op| Some((Form::Op(op), Flags::empty()));
        let flagged = |(op, flags)| (Form::Op(op), flags);
        let (form, operands): (_, &[u64]) = match (*code, record.operands()) {
            (code::AGGREGATE, members) => (plain(Op::Aggregate), members),
            (code::BINARY, &[op, left, right, ..]) => {
                (operators::binary(op, *ty, record.optional(3)).map(flagged), &[left, right])
            }
            (code::UNARY, &[_, operand, ..]) => (plain(Op::FNeg), &[operand]),
            (code::CAST, &[op, _, operand, ..]) => {
                (operators::cast(op, 0).and_then(|op| plain(Op::Cast(op.0))), &[operand])
            }
            (code::COMPARE, &[_, left, right, predicate, ..]) => {
                (operators::compare(predicate, 0).map(flagged), &[left, right])
            }
            (code::SELECT, &[condition, first, second, ..]) => {
                (plain(Op::Select), &[condition, first, second])
            }
            (code::EXTRACT_ELEMENT, &[_, vector, _, lane, ..]) => {
                (plain(Op::ExtractElement), &[vector, lane])
            }
            (code::INSERT_ELEMENT, &[vector, element, _, lane, ..]) => {
                (plain(Op::InsertElement), &[vector, element, lane])
            }
            (code::SHUFFLE, &[first, second, mask, ..])
            | (code::RESIZING_SHUFFLE, &[_, first, second, mask, ..]) => {
                (Some((Form::Shuffle, Flags::empty())), &[first, second, mask])
            }
            (code::DSO_LOCAL_EQUIVALENT | code::NO_CFI, &[_, global, ..]) => {
                (Some((Form::Operand, Flags::empty())), &[global])
            }
            (
                code::GEP_18
                | code::INBOUNDS_GEP_18
                | code::INRANGE_GEP_18
                | code::INRANGE_GEP
                | code::GEP,
                _,
            ) => {
                return self.gep(*code, *ty, record);
            }
            _ => (None, &[]),
        };
        let (form, flags) =
            form.ok_or_else(|| record.refuse(format_args!("constant record {code} is unknown")))?;
        Ok(Shape { form, ty: *ty, flags, operands: operands.into() })
    }

    fn gep(&self, code: u32, ty: Type, record: &Record<'_>) -> Result<Shape> {
        let source = self.table.get(record.get(0)?, record)?;
        let (flags, pairs) = match code {
            code::GEP_18 => (Flags::empty(), record.rest(1)),
            code::INBOUNDS_GEP_18 => (Flags::INBOUNDS, record.rest(1)),
            code::INRANGE_GEP => (
                operators::gep_flags(record.get(1)?),
                skip_range(record.get(2)?, record.rest(3)).unwrap_or(&[]),
            ),
            _ => (operators::gep_flags(record.get(1)?), record.rest(2)),
        };
        let operands = pairs.iter().skip(1).step_by(2).copied().collect();
        Ok(Shape { form: Form::Op(Op::Gep(source)), ty, flags, operands })
    }

    fn build(
        &mut self,
        &Shape { form, ty, flags, .. }: &Shape,
        operands: &[Value],
    ) -> Option<Value> {
        match (form, operands) {
            (Form::Operand, &[operand]) => Some(operand),
            (Form::Shuffle, &[first, second, mask]) => {
                let op = operators::shuffle(self.dfg, self.types, mask)?;
                Some(self.dfg.push(op, ty, flags, &[first, second]))
            }
            (Form::Op(Op::Aggregate), members) => {
                let fits = self.types.member_count(ty)? == members.len() as u64
                    && (0..).zip(members).all(|(at, &member)| {
                        self.types.member(ty, at) == Some(self.dfg.ty(member))
                    });
                fits.then(|| aggregate_constant(self.dfg, ty, members))
            }
            (Form::Op(Op::Cast(op)), &[operand])
                if is_idle_cast(self.types, op, self.dfg.ty(operand), ty) =>
            {
                Some(operand)
            }
            (Form::Op(op), [_, ..]) => Some(self.dfg.push(op, ty, flags, operands)),
            _ => None,
        }
    }
}

/// A constant with its operands still as numbers.
struct Shape {
    form: Form,
    ty: Type,
    flags: Flags,
    operands: SmallVec<[u64; 4]>,
}

#[derive(Clone, Copy)]
enum Form {
    Op(Op),
    /// The last operand is the mask.
    Shuffle,
    /// The constant means its one operand.
    Operand,
}

fn counted_text(operands: &[u64]) -> Option<(Box<str>, &[u64])> {
    let (&length, rest) = operands.split_first()?;
    let (bytes, rest) = rest.split_at_checked(usize::try_from(length).ok()?)?;
    Some((text(bytes).into(), rest))
}
