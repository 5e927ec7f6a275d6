//! Pointers that Vulkan cannot trace: stored, made integers, generic, returned and compared.

use std::fmt::Write;

use spirv_llc_ir::{AddressSpace, Type};

use super::device::Device;
use super::memory::GLOBAL_POINTER;
use super::program::{GLOBAL, Generator, Value};

/// What `scratch_pointer` can reach.
const AREA_SIZE: u64 = 32;
const GENERIC_POINTER: Type = Type::pointer(AddressSpace::new(4));

/// The variables that such programs also work in: each one's name, address space and first value.
const VARIABLES: [(&str, u8, &str); 2] = [("global", 1, "zeroinitializer"), ("local", 3, "undef")];

impl Generator {
    /// Only one kernel in five does, since lavapipe takes several times as long to build it.
    pub(super) fn hides_pointers(&self) -> bool {
        self.device == Device::VulkanKernel && (40..60).contains(&(self.seed % 100))
    }

    fn variable(&self, (name, space, _): (&str, u8, &str)) -> Value {
        let ty = Type::pointer(AddressSpace::new(space));
        self.named(ty, format_args!("@seed{}.{name}", self.seed))
    }

    /// `%hidden` is apart from `%private`, whose many unaligned accesses would swell in an arena.
    pub(super) fn fill_hidden_areas(&mut self) {
        self.line(format_args!("%hidden = alloca [{AREA_SIZE} x i8], align 16"));
        let mut areas = vec![self.named(Type::PTR, "%hidden")];
        for row @ (_, space, first) in VARIABLES {
            let variable = self.variable(row);
            writeln!(
                self.globals,
                "{} = internal addrspace({space}) global [{AREA_SIZE} x i8] {first}, align 16",
                variable.name
            )
            .expect("a string has room");
            areas.push(variable);
        }
        for Value { spelled_type, name, .. } in areas {
            self.line(format_args!(
                "call void @llvm.memcpy({spelled_type} align 16 {name}, {GLOBAL} align 16 %in, \
                 i64 {AREA_SIZE}, i1 false)"
            ));
        }
    }

    /// The start of some area of scratch memory, after a few detours.
    pub(super) fn hidden_area(&mut self) -> Value {
        let mut pointer = self.any_area();
        for _ in 0..self.rng.u32(..3) {
            let detours: [fn(&mut Self, &Value) -> Value; 4] =
                [Self::via_memory, Self::via_integer, Self::via_call, Self::or_another_area];
            pointer = self.pick(&detours)(self, &pointer);
        }
        pointer
    }

    fn any_area(&mut self) -> Value {
        let [global, local] = VARIABLES.map(|row| self.variable(row));
        let private = self.named(Type::PTR, "%hidden");
        self.pick(&[global, local, private, self.named(GLOBAL_POINTER, "%out")])
    }

    /// Through a table that holds it twice, and is read at a run-time index.
    fn via_memory(&mut self, pointer: &Value) -> Value {
        let ty = &pointer.spelled_type;
        let table = self.emit(Type::PTR, format_args!("alloca [2 x {ty}]"));
        let slot = |generator: &mut Self, index: Value| {
            generator.emit(Type::PTR, format_args!("getelementptr {ty}, {table}, {index}"))
        };
        for index in 0..2 {
            let place = slot(self, self.named(Type::I32, index));
            self.line(format_args!("store {pointer}, {place}"));
        }
        let index = self.index(2);
        let place = slot(self, index);
        self.emit(pointer.ty, format_args!("load {ty}, {place}"))
    }

    fn via_integer(&mut self, pointer: &Value) -> Value {
        let distance = self.rng.i64(0..AREA_SIZE as i64);
        let address = self.cast("ptrtoint", pointer, Type::I64);
        let moved = self.binary_with("add", &address, distance);
        let moved = self.cast("inttoptr", &moved, pointer.ty);
        self.emit(pointer.ty, format_args!("getelementptr i8, {moved}, i64 {}", -distance))
    }

    fn via_call(&mut self, pointer: &Value) -> Value {
        let ty = &pointer.spelled_type;
        let callee = self.define(pointer.ty, &format!("({ty} %p) noinline {{ ret {ty} %p }}"));
        self.emit(pointer.ty, format_args!("call {ty} {callee}({pointer})"))
    }

    fn or_another_area(&mut self, pointer: &Value) -> Value {
        let other = self.any_area();
        let [pointer, other] = self.in_one_space([pointer, &other]);
        let condition = self.value(Type::I1);
        self.select(&condition, &pointer, &other)
    }

    fn in_one_space(&mut self, pointers: [&Value; 2]) -> [Value; 2] {
        let ty = if pointers[0].ty == pointers[1].ty { pointers[0].ty } else { GENERIC_POINTER };
        pointers.map(|pointer| self.cast("addrspacecast", pointer, ty))
    }

    pub(super) fn pointer_operation(&mut self) -> Value {
        if self.one_in(3) { self.pointer_comparison() } else { self.hidden_access() }
    }

    /// Its types are short and aligned, since lavapipe is slow to build stores to parts of words.
    fn hidden_access(&mut self) -> Value {
        let types = [Type::I8, Type::I16, Type::I32, Type::I64, Type::I32.vector(2)];
        let [(stored, to), (loaded, from)] = [(); 2].map(|()| {
            let ty = self.pick(&types);
            let area = self.hidden_area();
            (ty, self.scratch_pointer(&area, ty))
        });
        let value = self.value(stored);
        self.line(format_args!("store {value}, {to}"));
        self.emit(loaded, format_args!("load {loaded:?}, {from}"))
    }

    /// A result that does not depend on where the areas lie.
    fn pointer_comparison(&mut self) -> Value {
        let area = self.hidden_area();
        let one = self.scratch_pointer(&area, Type::I64);
        if self.one_in(2) {
            let elsewhere = self.hidden_area();
            let other = self.scratch_pointer(&elsewhere, Type::I64);
            let [one, other] = self.in_one_space([&one, &other]);
            let other = if self.one_in(4) { self.named(one.ty, "null") } else { other };
            return self.binary("icmp eq", &one, &other);
        }
        let other = self.scratch_pointer(&area, Type::I8);
        if self.one_in(2) {
            return self.binary("icmp ult", &one, &other);
        }
        let [one, other] = [one, other].map(|pointer| self.cast("ptrtoint", &pointer, Type::I64));
        self.binary("sub", &one, &other)
    }
}
