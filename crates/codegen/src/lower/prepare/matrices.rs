//! `llvm.matrix.*`. A matrix is a vector that holds one column after another.

use spirv_llc_ir::{Access, Align, BinaryOp, Edit, Flags, Op, Type, Value};

use super::calls::malformed;
use super::expander::Expander;
use crate::support::error::Result;

/// The call's own alignment is not kept, and it may be less than the elements'.
const ELEMENT_ACCESS: Access = Access::plain(Align::ONE);

impl Expander<'_, '_> {
    pub(super) fn load_matrix(&mut self, ty: Type, args: &[Value]) -> Result<Value> {
        let (addresses, flags) = self.element_addresses(ty, args)?;
        let load = |address| self.flagged(Op::Load(ELEMENT_ACCESS), ty.scalar(), flags, &[address]);
        let elements: Vec<Value> = addresses.into_iter().map(load).collect();
        Ok(self.vector(&elements))
    }

    pub(super) fn store_matrix(&mut self, args: &[Value]) -> Result<Edit> {
        let (&matrix, place) = args.split_first().ok_or_else(malformed)?;
        let (addresses, flags) = self.element_addresses(self.ty(matrix), place)?;
        for (element, address) in self.lanes(matrix).into_iter().zip(addresses) {
            self.flagged(Op::Store(ELEMENT_ACCESS), Type::VOID, flags, &[element, address]);
        }
        Ok(Edit::Remove)
    }

    /// Where each element is, and how to access it. `place` is the pointer, stride, volatility,
    /// rows and columns.
    fn element_addresses(&mut self, ty: Type, place: &[Value]) -> Result<(Vec<Value>, Flags)> {
        let [pointer, stride, is_volatile, rows, columns] = *place else { return Err(malformed()) };
        let [rows, columns] = [rows, columns].map(|size| self.immediate(size));
        let is_shaped = ty.is_vector() && rows.checked_mul(columns) == Some(ty.lanes().into());
        if !is_shaped || !self.ty(pointer).is_pointer() || !self.ty(stride).is_int() {
            return Err(malformed());
        }
        let address_type = self.address_type(pointer);
        let stride = self.zext_or_trunc(stride, address_type);
        let mut addresses = Vec::new();
        for column in 0..columns {
            let start = self.binary_with(BinaryOp::Mul, stride, column);
            for row in 0..rows {
                let index = self.binary_with(BinaryOp::Add, start, row);
                addresses.push(self.gep(ty.scalar(), pointer, &[index]));
            }
        }
        Ok((
            addresses,
            if self.immediate(is_volatile) == 0 { Flags::empty() } else { Flags::VOLATILE },
        ))
    }

    pub(super) fn matrix_transpose(&mut self, matrix: Value, rows: Value, columns: Value) -> Value {
        let [rows, columns] = [rows, columns].map(|size| self.immediate(size) as u32);
        self.shuffle(
            matrix,
            matrix,
            (0..rows).flat_map(|row| (0..columns).map(move |column| column * rows + row)),
        )
    }

    pub(super) fn matrix_multiply(&mut self, args: &[Value]) -> Value {
        let [rows, inner] = [args[2], args[3]].map(|size| self.immediate(size) as usize);
        let is_float = self.ty(args[0]).float_kind().is_some();
        let (multiply, add) = if is_float {
            (BinaryOp::FMul, BinaryOp::FAdd)
        } else {
            (BinaryOp::Mul, BinaryOp::Add)
        };
        let left = self.lanes(args[0]);
        let right = self.lanes(args[1]);
        let mut result = Vec::new();
        for column in right.chunks(inner) {
            for row in 0..rows {
                let mut sum = None;
                for (&left, &right) in left[row..].iter().step_by(rows).zip(column) {
                    let product = self.relaxed(multiply, left, right);
                    sum = Some(sum.map_or(product, |sum| self.relaxed(add, sum, product)));
                }
                result.extend(sum);
            }
        }
        self.vector(&result)
    }
}
