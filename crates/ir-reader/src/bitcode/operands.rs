//! The operands of an instruction's record that name a type, a block or a value.

use spirv_llc_ir::{Block, EntityRef, Op, Type, Value};

use super::Result;
use super::body::BodyReader;
use super::record::Operands;

impl BodyReader<'_> {
    #[inline(always)]
    pub(super) fn ty(&self, operands: &mut Operands<'_>) -> Result<Type> {
        self.context.types.get(operands.next()?, operands.record)
    }

    #[inline(always)]
    pub(super) fn block(&self, operands: &mut Operands<'_>) -> Result<Block> {
        match operands.next()? {
            index if index < self.block_count as u64 => Ok(Block::new(index as usize)),
            _ => Err(operands.record.damaged("a block is undefined")),
        }
    }

    /// A value's number. Operands count back from the instruction, and wrap to reach forward.
    #[inline(always)]
    pub(super) fn id(&self, distance: u64) -> usize {
        (self.values.next_id() as u32).wrapping_sub(distance as u32) as usize
    }

    /// An operand that may have any type.
    #[inline(always)]
    pub(super) fn typed_value(&mut self, operands: &mut Operands<'_>) -> Result<Value> {
        let distance = operands.next()?;
        match self.values.at_distance(distance as u32) {
            Some(value) => Ok(value),
            None => self.value_or_typed_forward(operands, self.id(distance)),
        }
    }

    /// An operand whose type follows from the others.
    #[inline(always)]
    pub(super) fn value(&mut self, operands: &mut Operands<'_>, ty: Type) -> Result<Value> {
        let distance = operands.next()?;
        let known = self.values.at_distance(distance as u32);
        Ok(known.unwrap_or_else(|| self.value_or_forward(self.id(distance), ty)))
    }

    /// An operand that is given by its own number, and comes earlier.
    #[inline]
    pub(super) fn absolute_value(&mut self, operands: &mut Operands<'_>) -> Result<Value> {
        self.values
            .get(operands.next()? as usize, &mut self.body.dfg)
            .ok_or_else(|| operands.record.damaged("a value is undefined"))
    }

    /// The value of a number. Its type is the next operand if the value comes later.
    #[inline(always)]
    pub(super) fn value_or_typed_forward(
        &mut self,
        operands: &mut Operands<'_>,
        id: usize,
    ) -> Result<Value> {
        match self.values.get(id, &mut self.body.dfg) {
            Some(value) => Ok(value),
            None => self.ty(operands).map(|ty| self.forward(id, ty)),
        }
    }

    pub(super) fn value_or_forward(&mut self, id: usize, ty: Type) -> Value {
        self.values.get(id, &mut self.body.dfg).unwrap_or_else(|| self.forward(id, ty))
    }

    #[cold]
    fn forward(&mut self, id: usize, ty: Type) -> Value {
        let placeholder = self.body.dfg.leaf(Op::Forward, ty);
        self.forward.push((placeholder, id));
        placeholder
    }
}
