//! `llvm.vp.*`: operations on the lanes that a mask and a length leave on. The other lanes' results
//! are poison, so most are the plain operation.

use spirv_llc_ir::{Align, BinaryOp, CastOp, Edit, Intrinsic, MaskedOp, Op, Type, Value};

use super::calls::{first_part, malformed};
use super::expander::Expander;
use crate::support::error::Result;

impl Expander<'_, '_> {
    /// `None` for a name that we do not know.
    pub(super) fn predicated(
        &mut self,
        name: &str,
        ty: Type,
        args: &[Value],
    ) -> Result<Option<Edit>> {
        let word = first_part(name);
        if let ("select" | "merge", &[mask, on, off, length]) = (word, args) {
            let enabled = self.enabled_lanes(mask, length)?;
            return Ok(Some(Edit::Replace(self.checked(Op::Select, ty, &[enabled, on, off])?)));
        }
        let [ref operands @ .., mask, length] = *args else { return Err(malformed()) };
        let access = match word {
            "load" => Some(MaskedOp::Load),
            "store" => Some(MaskedOp::Store),
            "gather" => Some(MaskedOp::Gather),
            "scatter" => Some(MaskedOp::Scatter),
            _ => None,
        };
        if let Some(op) = access {
            let mut operands = [operands, &[self.enabled_lanes(mask, length)?]].concat();
            operands.extend((ty != Type::VOID).then(|| self.undef(ty)));
            self.check(Op::Masked(op, Align::ONE), ty, &operands)?;
            return Ok(Some(self.masked(op, Align::ONE, &operands)));
        }
        if word == "reduce" {
            let Some(reduction) = Intrinsic::of_function(&format!("llvm.vector.{name}")) else {
                return Ok(None);
            };
            let enabled = self.enabled_lanes(mask, length)?;
            return Ok(Some(Edit::Replace(
                self.predicated_reduction(reduction, ty, operands, enabled)?,
            )));
        }

        // `trunc` names both a cast and a rounding; this family's rounding is `roundtozero`.
        let op = match word {
            "trunc" => Some(Op::Cast(CastOp::Trunc)),
            "roundtozero" => Some(Op::Intrinsic(Intrinsic::Trunc)),
            _ => self.wrapped_operation(name, args),
        };
        let Some(op) = op else { return Ok(None) };
        let mut operands = self.values_among(operands);
        if let Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) = op {
            // A lane that is off must not divide by zero.
            self.check(op, ty, &operands)?;
            let enabled = self.enabled_lanes(mask, length)?;
            let one = self.constant(ty, 1);
            operands[1] = self.checked(Op::Select, ty, &[enabled, operands[1], one])?;
        }
        Ok(Some(Edit::Replace(self.checked(op, ty, &operands)?)))
    }

    fn enabled_lanes(&mut self, mask: Value, length: Value) -> Result<Value> {
        let shape = self.ty(mask);
        if !shape.is_vector() || shape.scalar() != Type::I1 || self.ty(length) != Type::I32 {
            return Err(malformed());
        }
        let within = self.first_lanes(shape, length);
        Ok(self.and(mask, within))
    }

    fn predicated_reduction(
        &mut self,
        reduction: Intrinsic,
        ty: Type,
        args: &[Value],
        enabled: Value,
    ) -> Result<Value> {
        let [start, vector] = *args else { return Err(malformed()) };
        let takes_start = matches!(reduction, Intrinsic::ReduceFAdd | Intrinsic::ReduceFMul);
        self.check(Op::Intrinsic(reduction), ty, &args[usize::from(!takes_start)..])?;
        self.refuse_wide_floats(reduction, ty, args)?;
        if self.ty(start) != ty || self.ty(enabled).lanes() != self.ty(vector).lanes() {
            return Err(malformed());
        }
        Ok(self.lanes(vector).into_iter().zip(self.lanes(enabled)).fold(
            start,
            |so_far, (lane, is_on)| {
                let combined = self.combine(reduction, so_far, lane);
                self.select(is_on, combined, so_far)
            },
        ))
    }
}
