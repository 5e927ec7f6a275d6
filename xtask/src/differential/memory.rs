//! Memory. Bytes are reinterpreted only as types without padding, so the host's data layout gives
//! the same values.

use std::fmt::Write;

use spirv_llc_ir::{AddressSpace, RmwOp, Type};

use super::device::Device;
use super::program::{GLOBAL, Generator, SCRATCH_SIZE, Value, whole_bytes};

pub(super) const GLOBAL_POINTER: Type = Type::pointer(AddressSpace::new(1));
const CONSTANT_POINTER: Type = Type::pointer(AddressSpace::new(2));

impl Generator {
    /// Fills the two areas of bytes that the program works in: the start of its output, and
    /// `%private`.
    pub(super) fn fill_scratch(&mut self) {
        self.line(format_args!("%private = alloca [{SCRATCH_SIZE} x i8], align 16"));
        for area in [&format!("{GLOBAL} %out"), "ptr %private"] {
            self.line(format_args!(
                "call void @llvm.memcpy({area}, {GLOBAL} %in, i64 {SCRATCH_SIZE}, i1 false)"
            ));
        }
        if self.hides_pointers() {
            self.fill_hidden_areas();
        }
    }

    fn scratch_area(&mut self) -> Value {
        if self.one_in(2) {
            self.named(GLOBAL_POINTER, "%out")
        } else {
            self.named(Type::PTR, "%private")
        }
    }

    /// A pointer near the start of an area, so that accesses overlap, at a multiple of `step`'s
    /// size.
    pub(super) fn scratch_pointer(&mut self, area: &Value, step: Type) -> Value {
        let index = self.index(32 / self.types.store_size(step));
        self.emit(area.ty, format_args!("getelementptr inbounds {step:?}, {area}, {index}"))
    }

    fn load(&mut self, ty: Type, pointer: &Value) -> Value {
        let value = self.emit(ty, format!("load {}, {pointer}, align 1", self.spell(ty)));
        self.tame(value)
    }

    pub(super) fn memory_operation(&mut self) -> Value {
        match self.rng.u32(..7) {
            0 | 1 => self.variable_access(),
            2 => self.table_access(),
            3 if self.device == Device::OpenCl => self.masked_access(),
            4 => self.atomic_update(),
            _ => self.byte_access(),
        }
    }

    /// Loads some part of what `pointer` points to, after storing to another part if it may.
    fn member_access(&mut self, ty: Type, pointer: &Value, may_store: bool) -> Value {
        if may_store {
            let (part, address) = self.part(ty, pointer);
            let value = self.value(part);
            self.line(format_args!("store {value}, {address}, align 1"));
        }
        let (part, address) = self.part(ty, pointer);
        self.load(part, &address)
    }

    fn part(&mut self, whole: Type, pointer: &Value) -> (Type, Value) {
        let mut ty = whole;
        let mut indices = String::from("i32 0");
        while let Some(count @ 1..) =
            self.types.member_count(ty).filter(|_| !ty.is_vector() && !self.one_in(4))
        {
            let field = self.rng.u64(..count);
            let index = if self.types.as_struct(ty).is_some() {
                self.named(Type::I32, field)
            } else {
                self.index(count)
            };
            write!(indices, ", {index}").expect("a string has room");
            ty = self.member_type(ty, field);
        }
        (
            ty,
            self.emit(
                pointer.ty,
                format!("getelementptr {}, {pointer}, {indices}", self.spell(whole)),
            ),
        )
    }

    fn variable_access(&mut self) -> Value {
        let ty = self.any_type(2);
        let variable = self.emit(Type::PTR, format!("alloca {}", self.spell(ty)));
        let value = self.value(ty);
        let volatile = self.pick(&["", "volatile "]);
        self.line(format_args!("store {volatile}{value}, {variable}"));
        let may_store = self.types.is_aggregate(ty);
        self.member_access(ty, &variable, may_store)
    }

    fn table_access(&mut self) -> Value {
        let element = self.any_type(1);
        let ty = self.types.array(element, 3);
        let name = format!("@seed{}.{}", self.seed, self.globals.len());
        let initializer = self.constant(ty);
        writeln!(self.globals, "{name} = internal addrspace(2) constant {initializer}")
            .expect("a string has room");
        self.member_access(ty, &self.named(CONSTANT_POINTER, name), false)
    }

    fn byte_access(&mut self) -> Value {
        let area = self.scratch_area();
        let other_area = self.scratch_area();
        let to = self.scratch_pointer(&area, Type::I8);
        let length =
            if self.one_in(2) { self.index(40) } else { self.named(Type::I32, self.seed % 40) };
        let length =
            self.cast(if length.ty == Type::I64 { "trunc" } else { "zext" }, &length, Type::I32);
        match self.rng.u32(..4) {
            0 => {
                let byte = self.value(Type::I8);
                self.line(format_args!("call void @llvm.memset({to}, {byte}, {length}, i1 false)"));
            }
            1 => {
                let from = self.scratch_pointer(&other_area, Type::I8);
                self.line(format_args!(
                    "call void @llvm.memmove({to}, {from}, {length}, i1 false)"
                ));
            }
            _ => {
                let ty = self.unpadded_type();
                let value = self.value(ty);
                self.line(format_args!("store {value}, {to}, align 1"));
            }
        }
        let ty = self.unpadded_type();
        let from = self.scratch_pointer(&area, Type::I8);
        self.load(ty, &from)
    }

    fn unpadded_type(&mut self) -> Type {
        let ty = self.number_type();
        if self.types.bits(ty).is_multiple_of(8) { ty } else { whole_bytes(ty) }
    }

    fn masked_access(&mut self) -> Value {
        let lane =
            self.pick(&[Type::I8, Type::I16, Type::I32, Type::I64, Type::FLOAT, Type::DOUBLE]);
        let ty = self.vector_of(lane);
        let area = self.scratch_area();
        let value = self.value(ty);
        let mask = self.value(ty.with_scalar(Type::I1));
        let [load, store] =
            self.pick(&[["load", "store"], ["gather", "scatter"], ["expandload", "compressstore"]]);
        let pointer = if load == "gather" {
            let indices = self.value(ty.with_scalar(Type::I8));
            let indices = self.binary_with("and", &indices, 7);
            self.emit(
                ty.with_scalar(area.ty),
                format_args!("getelementptr {lane:?}, {area}, {indices}"),
            )
        } else {
            self.scratch_pointer(&area, lane)
        };
        let result = if self.one_in(2) {
            self.intrinsic(
                ty,
                &format!("masked.{load}"),
                format_args!("{pointer}, {mask}, {value}"),
            )
        } else {
            self.line(format_args!("call void @llvm.masked.{store}({value}, {pointer}, {mask})"));
            self.load(ty, &area)
        };
        self.tame(result)
    }

    fn atomic_update(&mut self) -> Value {
        let ty = match self.device {
            Device::OpenCl | Device::RoundTrip => {
                self.pick(&[Type::I8, Type::I16, Type::I32, Type::I64])
            }
            Device::Shader | Device::VulkanKernel => Type::I32,
        };
        let area = match self.hides_pointers() {
            true => self.hidden_area(),
            false => self.named(GLOBAL_POINTER, "%out"),
        };
        let pointer = self.scratch_pointer(&area, ty);
        let value = self.value(ty);
        let ordering = self.pick(&["monotonic", "acquire", "seq_cst"]);
        if self.one_in(4) {
            let expected = if self.one_in(2) { self.load(ty, &pointer) } else { self.value(ty) };
            let result = self.types.structure(&[ty, Type::I1]);
            return self.emit(
                result,
                format_args!("cmpxchg {pointer}, {expected}, {value} {ordering} monotonic"),
            );
        }
        let on_integers: Vec<_> =
            RmwOp::ALL.iter().filter(|op| !op.name().starts_with('f')).collect();
        let op = self.pick(&on_integers);
        self.emit(ty, format_args!("atomicrmw {op} {pointer}, {value} {ordering}"))
    }
}
