//! Vectors and aggregates, and the instructions that pass any value along.

use std::fmt::Write;

use spirv_llc_ir::Type;

use super::device::Device;
use super::program::{Generator, Value};

impl Generator {
    pub(super) fn vector_operation(&mut self) -> Value {
        let ty = self.vector_type();
        let vector = self.value(ty);
        let lanes = ty.lanes();
        let constant_lane = self.rng.u32(..lanes);
        let lane = if self.one_in(2) {
            self.index(lanes.into())
        } else {
            self.named(Type::I32, constant_lane)
        };
        match self.rng.u32(..7) {
            0 | 1 => self.emit(ty.scalar(), format_args!("extractelement {vector}, {lane}")),
            2 | 3 => {
                let element = self.value(ty.scalar());
                self.emit(ty, format_args!("insertelement {vector}, {element}, {lane}"))
            }
            4 => self.intrinsic(ty, "vector.reverse", vector),
            _ => {
                let other = self.value(ty);
                let result = self.vector_of(ty.scalar());
                let mask: Vec<_> = (0..result.lanes())
                    .map(|_| format!("i32 {}", self.rng.u32(..2 * lanes)))
                    .collect();
                let mask = self
                    .named(result.with_scalar(Type::I32), format_args!("<{}>", mask.join(", ")));
                self.emit(result, format_args!("shufflevector {vector}, {other}, {mask}"))
            }
        }
    }

    pub(super) fn reduction(&mut self) -> Value {
        let ty = self.vector_type();
        let vector = self.value(ty);
        let lane = ty.scalar();
        if lane.is_int() {
            let op = self.pick(&["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]);
            return self.intrinsic(lane, &format!("vector.reduce.{op}"), vector);
        }
        let op = self.pick(&["fadd", "fmul", "fmin", "fmax", "fminimum", "fmaximum"]);
        // A shader may flush a partial product that is subnormal.
        let op = if op == "fmul" && self.device != Device::OpenCl { "fadd" } else { op };
        let start = if matches!(op, "fadd" | "fmul") {
            format!("{}, ", self.value(lane))
        } else {
            String::new()
        };
        let result =
            self.intrinsic(lane, &format!("vector.reduce.{op}"), format_args!("{start}{vector}"));
        let result = if matches!(op, "fmin" | "fmax") {
            self.without_negative_zero(&result)
        } else {
            result
        };
        self.tame(result)
    }

    pub(super) fn member(&mut self, aggregate: &Value, index: u64) -> Value {
        self.emit(
            self.member_type(aggregate.ty, index),
            format_args!("extractvalue {aggregate}, {index}"),
        )
    }

    pub(super) fn new_aggregate(&mut self, ty: Type) -> Value {
        let is_whole = self.one_in(2);
        let mut aggregate = if is_whole { self.named(ty, "undef") } else { self.constant(ty) };
        for index in 0..self.types.member_count(ty).unwrap_or(0) {
            if is_whole || self.one_in(2) {
                let member = self.value(self.member_type(ty, index));
                aggregate =
                    self.emit(ty, format_args!("insertvalue {aggregate}, {member}, {index}"));
            }
        }
        aggregate
    }

    /// A value of any type, through `select`, `freeze` or a call.
    pub(super) fn passage(&mut self) -> Value {
        let ty = self.any_type(2);
        let a = self.value(ty);
        let b = self.value(ty);
        let shape = if self.one_in(2) { ty } else { Type::I1 };
        let condition = self.value(shape.with_scalar(Type::I1));
        match self.rng.u32(..5) {
            0 => self.emit(ty, format_args!("freeze {a}")),
            1 | 2 => self.select(&condition, &a, &b),
            _ => {
                let name = format!("@seed{}.{}", self.seed, self.globals.len());
                let spelled = self.spell(ty);
                let params = format!("{:?} %c, {spelled} %a, {spelled} %b", condition.ty);
                let body = format!("  %r = select {params}\n  ret {spelled} %r");
                writeln!(
                    self.globals,
                    "define internal {spelled} {name}({params}) noinline {{\n{body}\n}}"
                )
                .expect("a string has room");
                self.emit(ty, format_args!("call {spelled} {name}({condition}, {a}, {b})"))
            }
        }
    }
}
