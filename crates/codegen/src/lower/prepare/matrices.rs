//! `llvm.matrix.*`. A matrix is a vector that holds one column after another.

use spirv_llc_ir::{Access, Align, BinaryOp, Edit, Flags, Op, Type, Value};
use spirv_llc_mc_desc::Opcode;

use super::calls::malformed;
use super::expander::Expander;
use crate::support::error::Result;
use crate::target::float_controls::may_rearrange;
use crate::target::spirv_op::SpirvBuilder;
use crate::target::spirv_type::SpirvType;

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
        let element = self.ty(matrix).scalar();
        if !self.has_matrix(element, rows, columns) {
            let places =
                (0..rows).flat_map(|row| (0..columns).map(move |column| column * rows + row));
            return self.shuffle(matrix, matrix, places);
        }
        let native = self.native_matrix(matrix, rows);
        let column_type = element.vector(columns);
        let ty = self.matrix_type(column_type, rows);
        let transposed = self.spirv(Opcode::Transpose, ty, &[native]);
        let column = |index: u32| {
            let operands = [transposed, self.literal(index)];
            self.spirv(Opcode::CompositeExtract, column_type, &operands)
        };
        let result: Vec<Value> = (0..rows).map(column).collect();
        self.join_columns(&result)
    }

    pub(super) fn matrix_multiply(&mut self, args: &[Value]) -> Value {
        let [left, right] = [args[0], args[1]];
        let [rows, inner, columns] = [2, 3, 4].map(|at| self.immediate(args[at]) as u32);
        let element = self.ty(left).scalar();
        let is_relaxed = may_rearrange(self.flags, self.cx.options);
        if is_relaxed && rows == 1 && self.has_matrix(element, inner, columns) {
            let operands = [left, self.native_matrix(right, inner)];
            return self.spirv(Opcode::VectorTimesMatrix, element.vector(columns), &operands);
        }

        // Each column of the result is the left matrix times a column of the right one.
        let weights = self.columns(right, inner);
        let result: Vec<Value> = if is_relaxed && self.has_matrix(element, rows, inner) {
            let native = self.native_matrix(left, rows);
            let product = |column| {
                self.spirv(Opcode::MatrixTimesVector, element.vector(rows), &[native, column])
            };
            weights.into_iter().map(product).collect()
        } else {
            let left = self.columns(left, rows);
            weights.into_iter().map(|column| self.weighted_sum(&left, column)).collect()
        };
        self.join_columns(&result)
    }

    /// The sum of the `columns`, in order, each times its lane of `weights`.
    fn weighted_sum(&mut self, columns: &[Value], weights: Value) -> Value {
        let ty = self.ty(columns[0]);
        let (multiply, add) = match ty.float_kind() {
            Some(_) => (BinaryOp::FMul, BinaryOp::FAdd),
            None => (BinaryOp::Mul, BinaryOp::Add),
        };
        let mut sum = None;
        for (&column, weight) in columns.iter().zip(self.lanes(weights)) {
            let weight = self.splat(weight, ty);
            let product = self.relaxed(multiply, column, weight);
            sum = Some(sum.map_or(product, |sum| self.relaxed(add, sum, product)));
        }
        sum.expect("a matrix has a column")
    }

    fn columns(&mut self, matrix: Value, rows: u32) -> Vec<Value> {
        let starts = (0..self.ty(matrix).lanes()).step_by(rows as usize);
        starts.map(|start| self.shuffle(matrix, matrix, start..start + rows)).collect()
    }

    fn join_columns(&mut self, columns: &[Value]) -> Value {
        let elements: Vec<Value> = columns.iter().flat_map(|&column| self.lanes(column)).collect();
        self.vector(&elements)
    }

    /// Whether the target has a type for such a matrix.
    fn has_matrix(&self, element: Type, rows: u32, columns: u32) -> bool {
        !self.is_opencl()
            && matches!(element, Type::HALF | Type::FLOAT | Type::DOUBLE)
            && [rows, columns].iter().all(|size| (2..=4).contains(size))
    }

    fn matrix_type(&self, column: Type, columns: u32) -> Type {
        let count = SpirvType::Literal { words: &[columns] }.intern(self.types);
        let opcode = Opcode::TypeMatrix.0.into();
        SpirvType::Inline { opcode, operands: &[column, count], size: 0, align: 0 }
            .intern(self.types)
    }

    fn native_matrix(&mut self, matrix: Value, rows: u32) -> Value {
        let columns = self.columns(matrix, rows);
        let ty = self.matrix_type(self.ty(columns[0]), columns.len() as u32);
        self.spirv(Opcode::CompositeConstruct, ty, &columns)
    }
}
