//! A random function without undefined behaviour, as LLVM's text. It stores each value that it
//! computes.

use std::fmt::{self, Display, Write};
use std::ops::Range;

use fastrand::Rng;
use spirv_llc_ir::{Type, Types};

use super::device::Device;

/// The bytes that a program may read at `%in`.
pub(super) const INPUT_SIZE: u64 = 1024;
/// The bytes that a program may write at `%out`.
pub(super) const OUTPUT_SIZE: u64 = 8192;
/// The start of the output is memory for the program to work in.
pub(super) const SCRATCH_SIZE: u64 = 384;
pub(super) const GLOBAL: &str = "ptr addrspace(1)";

/// The function `@seed<N>(out, in)`, with what it needs.
pub(super) struct Program {
    pub(super) seed: u64,
    pub(super) text: String,
    /// The same program without the constructs that LLVM gets wrong on the host.
    pub(super) host_text: String,
    /// Whether it may recurse.
    pub(super) needs_stack: bool,
    /// The values in the output, in the order that they were made: each one's bytes and its
    /// instruction.
    pub(super) results: Vec<(Range<usize>, String)>,
}

/// A value. It displays with its type, as an operand does.
#[derive(Clone)]
pub(super) struct Value {
    pub(super) ty: Type,
    pub(super) spelled_type: String,
    pub(super) name: String,
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.spelled_type, self.name)
    }
}

pub(super) struct Generator {
    pub(super) device: Device,
    pub(super) seed: u64,
    /// It must not change the use of `rng`.
    pub(super) is_for_host: bool,
    pub(super) rng: Rng,
    pub(super) types: Types,
    /// A few types that most values have, so that results feed each other.
    pub(super) favourites: Vec<Type>,
    /// The values that the next instruction may use.
    pub(super) pool: Vec<Value>,
    /// The block being written.
    pub(super) code: String,
    /// Helper functions and tables.
    pub(super) globals: String,
    /// How each value was computed, by number.
    instructions: Vec<String>,
    results: Vec<(Range<usize>, String)>,
}

impl Program {
    pub(super) fn generate(device: Device, seed: u64) -> Self {
        let mut generator = Generator::new(device, seed, false);
        let text = generator.function();
        let host_text = Generator::new(device, seed, true).function();
        let needs_stack = generator.has_whole_program_constructs();
        Self { seed, text, host_text, needs_stack, results: generator.results }
    }
}

impl Generator {
    fn new(device: Device, seed: u64, is_for_host: bool) -> Self {
        Self {
            device,
            seed,
            is_for_host,
            rng: Rng::with_seed(seed),
            types: Types::default(),
            favourites: Vec::new(),
            pool: Vec::new(),
            code: String::new(),
            globals: String::new(),
            instructions: Vec::new(),
            results: Vec::new(),
        }
    }

    fn function(&mut self) -> String {
        self.favourites = vec![self.new_int_type(), self.new_int_type(), self.new_float_type()];
        let body = self.body();
        format!(
            "{}define void @seed{}({GLOBAL} %out, {GLOBAL} %in) noinline {{\n{body}}}\n",
            self.globals, self.seed
        )
    }

    /// Only one batch of kernels in five has them, so that the others still test the pipeline that
    /// takes one function at a time.
    fn has_whole_program_constructs(&self) -> bool {
        self.device != Device::Shader && self.seed % 100 >= 80
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub(super) fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    pub(super) fn spell(&self, ty: Type) -> String {
        self.types.display(ty).to_string()
    }

    pub(super) fn named(&self, ty: Type, name: impl Display) -> Value {
        Value { ty, spelled_type: self.spell(ty), name: name.to_string() }
    }

    /// Writes an instruction without a result.
    pub(super) fn line(&mut self, instruction: impl Display) {
        writeln!(self.code, "  {instruction}").expect("a string has room");
    }

    /// A name for a value that `instruction` describes.
    pub(super) fn fresh(&mut self, ty: Type, instruction: impl Display) -> Value {
        let value = self.named(ty, format_args!("%v{}", self.instructions.len()));
        self.instructions.push(format!("{} = {instruction}", value.name));
        value
    }

    /// Writes an instruction with a result.
    pub(super) fn emit(&mut self, ty: Type, instruction: impl Display) -> Value {
        let value = self.fresh(ty, &instruction);
        self.line(format_args!("{} = {instruction}", value.name));
        value
    }

    pub(super) fn binary(&mut self, op: &str, left: &Value, right: &Value) -> Value {
        let ty = if op.contains("cmp") { left.ty.with_scalar(Type::I1) } else { left.ty };
        self.emit(ty, format_args!("{op} {left}, {}", right.name))
    }

    pub(super) fn binary_with(&mut self, op: &str, left: &Value, right: impl Display) -> Value {
        self.binary(op, left, &self.splat(left.ty, right))
    }

    pub(super) fn cast(&mut self, op: &str, value: &Value, ty: Type) -> Value {
        if value.ty == ty {
            value.clone()
        } else {
            self.emit(ty, format!("{op} {value} to {}", self.spell(ty)))
        }
    }

    pub(super) fn select(&mut self, condition: &Value, if_true: &Value, if_false: &Value) -> Value {
        self.emit(if_true.ty, format_args!("select {condition}, {if_true}, {if_false}"))
    }

    /// Both compilers take an intrinsic without its declaration or suffixes.
    pub(super) fn intrinsic(&mut self, ty: Type, name: &str, arguments: impl Display) -> Value {
        self.emit(ty, format!("call {} @llvm.{name}({arguments})", self.spell(ty)))
    }

    /// Makes random instructions that end in one value, stores it, and offers it to later ones.
    pub(super) fn statement(&mut self) {
        let first = self.instructions.len();
        let kinds: [fn(&mut Self) -> Value; 10] = [
            Self::integer_operation,
            Self::integer_operation,
            Self::integer_intrinsic,
            Self::integer_intrinsic,
            Self::float_operation,
            Self::conversion,
            Self::vector_operation,
            Self::reduction,
            Self::passage,
            Self::memory_operation,
        ];
        let is_for_vulkan = self.device != Device::OpenCl && self.one_in(4);
        let value = if is_for_vulkan {
            self.operation_that_vulkan_lacks()
        } else if self.hides_pointers() && self.one_in(4) {
            self.pointer_operation()
        } else if self.has_whole_program_constructs() && self.one_in(3) {
            self.operation_that_devices_lack()
        } else {
            self.pick(&kinds)(self)
        };
        let instructions = self.instructions[first..].join("\n");
        self.keep(value, &instructions);
    }

    pub(super) fn keep(&mut self, value: Value, instructions: &str) {
        self.observe(&value, instructions);
        self.pool.push(value);
    }

    /// Stores a value in a form whose bytes do not depend on the data layout.
    fn observe(&mut self, value: &Value, instructions: &str) {
        if self.types.is_aggregate(value.ty) {
            for index in 0..self.types.member_count(value.ty).unwrap_or(0) {
                let member = self.member(value, index);
                self.keep(member, instructions);
            }
            return;
        }
        let ty = whole_bytes(value.ty);
        let start = self.results.last().map_or(SCRATCH_SIZE as usize, |result| result.0.end);
        // A shader needs atomic operations to store part of a word, and lavapipe is slow to compile
        // so many.
        let (start, align) =
            if self.device != Device::OpenCl { (start.next_multiple_of(8), 8) } else { (start, 1) };
        let end = start + self.types.store_size(ty) as usize;
        if end <= OUTPUT_SIZE as usize {
            let extension = self.pick(&["zext", "sext"]);
            let stored = self.cast(extension, value, ty);
            self.line(format_args!("%at{start} = getelementptr i8, {GLOBAL} %out, i64 {start}"));
            self.line(format_args!("store {stored}, {GLOBAL} %at{start}, align {align}"));
            self.results.push((start..end, format!("{}, after\n{instructions}", value.name)));
        }
    }
}

/// A scalar or vector type with its integers widened to whole bytes.
pub(super) fn whole_bytes(ty: Type) -> Type {
    ty.int_bits().map_or(ty, |bits| ty.with_scalar(Type::int(bits.next_multiple_of(8))))
}
