//! The ids of operands: constants on first use, and pointers cast to the pointee that a use needs.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{AddressSpace, EntityRef, GlobalValue, Op, Type, Value};
use spirv_llc_mc_desc::Opcode;

use super::{Selected, Selector};
use crate::emit::fragment::{Ref, Request, TypeRef};
use crate::emit::pointee_types::as_pointer;
use crate::target::spirv_op::SpirvOp;

pub(super) type Words = SmallVec<[u32; 16]>;

impl Selector<'_, '_> {
    #[inline(always)]
    pub(super) fn selected(&mut self, value: Value) -> Selected {
        let selected = self.values[value.index()];
        if selected.id != Ref::NONE { selected } else { self.select_constant(value) }
    }

    /// The id of a value. A pointer keeps whatever pointee it has.
    #[inline]
    pub(super) fn value(&mut self, value: Value) -> Ref {
        self.selected(value).id
    }

    #[inline]
    pub(super) fn values_of(&mut self, values: &[Value]) -> Words {
        let mut words = Words::new();
        values.iter().for_each(|&value| words.push(self.value(value).into()));
        words
    }

    /// The number that an operand is in SPIR-V, if it is a constant there. In the IR it may be an
    /// instruction that needs no code, such as a `freeze`.
    pub(super) fn constant_bits(&self, operand: Value) -> Option<u64> {
        self.out.bits_of(self.values[operand.index()].id)
    }

    #[inline(never)]
    fn select_constant(&mut self, value: Value) -> Selected {
        let node = &self.dfg[value];
        let selected = match node.op {
            Op::Int(bits) | Op::Float(bits) => self.out.number(node.ty, bits).into(),
            Op::Null | Op::Undef => {
                let ty = self.out.ty(node.ty);
                self.result(self.dfg.ty(value), |this| this.null_or_undef(node.op, ty))
            }
            Op::Wide(_) | Op::Data(_) | Op::Aggregate => {
                let constants = &mut self.out.constants;
                let copy = constants.import_leaf(self.dfg, value);
                let copy =
                    copy.unwrap_or_else(|| constants.import(self.dfg, value, &mut HashMap::new()));
                self.out.request_new(Request::Constant(copy)).into()
            }
            Op::Global(GlobalValue::Variable(variable)) => {
                let data = &self.program.module.variables[variable];
                if data.is_thread_local && !data.is_constant && self.program.target.is_opencl() {
                    let name = &data.name;
                    return self.refuse(format!(
                        "`@{name}` is `thread_local`, but work-items share every variable"
                    ));
                }
                self.global(Request::Variable(variable), data.ty)
            }
            Op::Global(GlobalValue::Function(function)) => self.function_pointer(function),
            Op::Target(op) if let SpirvOp::BuiltIn(builtin, ty) = SpirvOp::decode(op) => {
                self.global(Request::BuiltIn(builtin, ty), ty)
            }
            _ => self.refuse("an operand has no SPIR-V equivalent"),
        };
        self.values[value.index()] = selected;
        selected
    }

    /// A variable at module scope that holds `ty`.
    pub(super) fn global(&mut self, request: Request, ty: Type) -> Selected {
        let id = self.out.request(request);
        self.uses.globals.push(id);
        Selected { id, pointee: ty }
    }

    pub(super) fn null_or_undef(&mut self, op: Op, ty: TypeRef) -> Ref {
        self.out.request(if op == Op::Null || self.undef_is_zero {
            Request::Null(ty)
        } else {
            Request::Undef(ty)
        })
    }

    /// A value of `ty`, which may be a typed pointer.
    pub(super) fn result(&mut self, ty: Type, make: impl FnOnce(&mut Self) -> Ref) -> Selected {
        Selected {
            id: make(self),
            pointee: as_pointer(self.types, ty).map_or(Type::VOID, |pointer| pointer.0),
        }
    }

    #[inline]
    pub(super) fn space(&self, pointer: Value) -> AddressSpace {
        let ty = self.dfg.ty(pointer);
        ty.address_space().or_else(|| Some(as_pointer(self.types, ty)?.1)).unwrap_or_default()
    }

    /// The pointee that the solver found best for a pointer.
    #[inline]
    pub(super) fn solved(&self, pointer: Value) -> Type {
        self.program.pointees.of(self.function, self.body, pointer)
    }

    /// The id of `pointer` as a pointer to `pointee`.
    #[inline(always)]
    pub(super) fn pointer(&mut self, pointer: Value, pointee: Type) -> Ref {
        match self.values[pointer.index()] {
            selected if selected.pointee == pointee => selected.id,
            _ => self.cast_pointer(pointer, pointee),
        }
    }

    #[inline(never)]
    fn cast_pointer(&mut self, pointer: Value, pointee: Type) -> Ref {
        let space = self.space(pointer);
        // These exist in every pointer type, and need no cast.
        if let op @ (Op::Null | Op::Undef) = self.dfg[pointer].op {
            let ty = self.out.pointer_type(pointee, space);
            return self.null_or_undef(op, ty);
        }
        let from = self.selected(pointer);
        if from.pointee == pointee {
            return from.id;
        }
        if !self.program.target.has_physical_addressing() {
            let from = self.types.display(from.pointee);
            let to = self.types.display(pointee);
            return self
                .refuse(format!(
                    "logical addressing cannot use a pointer to {from} as a pointer to {to}"
                ))
                .id;
        }
        // An earlier cast serves if it is plain that it dominates this use.
        match self.casts.get(&(from.id, pointee)) {
            Some(&(block, cast)) if block == self.block || block == self.body.entry() => cast,
            _ => {
                let ty = self.out.pointer_type(pointee, space);
                let cast = self.out.define_core(Opcode::Bitcast, ty, &[from.id]);
                self.casts.insert((from.id, pointee), (self.block, cast));
                cast
            }
        }
    }

    /// The id of `value` where SPIR-V wants the type `ty`, which may be a typed pointer.
    #[inline]
    pub(super) fn value_as(&mut self, value: Value, ty: Type) -> Ref {
        match as_pointer(self.types, ty) {
            Some((pointee, _)) => self.pointer(value, pointee),
            None => self.value(value),
        }
    }
}
