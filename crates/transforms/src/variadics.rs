//! Variadic functions. The caller packs the spare arguments into a buffer, whose address is one
//! more parameter:
//!
//! ```text
//! call @sum(i32 2, i32 %a, double %b)      store %a and %b in %buffer
//!                                          call @sum(i32 2, ptr %buffer)
//! call @llvm.va_start(ptr %list)           store ptr %buffer, ptr %list
//! %x = va_arg ptr %list, i32               load %x through %list, and move %list on
//! ```
//!
//! Front ends often expand `va_arg` themselves, so the buffer and the list are laid out as the
//! module's triple says.

use std::convert::Infallible;

use hashbrown::HashSet;
use spirv_llc_ir::{
    Align, BinaryOp, Builder, CastOp, Dfg, Edit, Function, FunctionFlags, Intrinsic, Module, Op,
    Type, Types, Value,
};

use crate::Bodies;
use crate::call_graph::{addressed, calls};

/// How a processor's calling convention keeps spare arguments in memory.
#[derive(Clone, Copy)]
struct Convention {
    /// Each argument takes a multiple of this many bytes.
    slot: u64,
    /// Whether an argument is also aligned as its type is.
    aligns_arguments: bool,
    /// The size of a `va_list` that is a struct, or `None` if it is the cursor alone.
    list_size: Option<u64>,
    /// Where in the list the cursor is.
    cursor_offset: u64,
    /// The list's `i32` members, each at its offset, with the values that say that no argument is
    /// in a register.
    counters: &'static [(u64, u32)],
}

impl Convention {
    /// SPIR-V's own, and NVPTX's.
    const NATURAL: Self =
        Self { slot: 1, aligns_arguments: true, list_size: None, cursor_offset: 0, counters: &[] };

    fn of(triple: &str) -> Self {
        let architecture = triple.split('-').next().unwrap_or_default();
        let is_windows = triple.contains("windows");
        let slots = |slot, aligns_arguments| Self { slot, aligns_arguments, ..Self::NATURAL };
        match architecture {
            "x86_64" | "aarch64" if is_windows => slots(8, false),
            "x86_64" => Self {
                list_size: Some(24),
                cursor_offset: 8,
                counters: &[(0, 48), (4, 176)],
                ..slots(8, true)
            },
            "aarch64" if !triple.contains("apple") => {
                Self { list_size: Some(32), counters: &[(24, 0), (28, 0)], ..slots(8, true) }
            }
            "aarch64" | "arm64" | "riscv64" | "powerpc64le" | "loongarch64" => slots(8, true),
            "i386" | "i586" | "i686" | "amdgcn" => slots(4, false),
            "wasm32" | "wasm64" | "riscv32" => slots(4, true),
            _ if architecture.starts_with("arm") || architecture.starts_with("thumb") => {
                slots(4, true)
            }
            _ => Self::NATURAL,
        }
    }

    /// The alignment in the buffer of an argument that has its `own` elsewhere.
    fn align(self, own: Align) -> Align {
        let slot = Align::covering(self.slot);
        if self.aligns_arguments { slot.max(own) } else { slot }
    }

    fn size(self, types: &Types, ty: Type) -> u64 {
        Align::covering(self.slot).round_up(types.size(ty))
    }
}

/// One of the `llvm.va_*` intrinsics, which stay calls.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ListCall {
    Start,
    Copy,
    End,
}

impl ListCall {
    fn of(module: &Module, callee: Function) -> Option<Self> {
        let name = module.functions[callee].name.strip_prefix("llvm.va_")?;
        let (call, list_count) = match name.split('.').next()? {
            "start" => (Self::Start, 1),
            "copy" => (Self::Copy, 2),
            "end" => (Self::End, 1),
            _ => return None,
        };
        let signature = module.signature(callee);
        let is_sound = signature.result == Type::VOID
            && signature.params.len() == list_count
            && signature.params.iter().all(|param| param.is_pointer());
        is_sound.then_some(call)
    }
}

/// Whether a module's declarations show that [`lower`] has work. A `va_arg` or an indirect call may
/// be work too.
pub fn are_declared(module: &Module) -> bool {
    module.functions.iter().any(|(function, data)| {
        if data.is_defined {
            module.signature(function).variadic
        } else {
            ListCall::of(module, function).is_some()
        }
    })
}

/// Leaves no variadic definition or indirect call. Calls of variadic declarations, such as
/// `printf`, stay.
pub fn lower(module: &mut Module, bodies: &mut Bodies) {
    let addressed = addressed(module, bodies);
    let buffer_type = Type::pointer(module.types.data_layout.alloca_space);
    let mut lowering = Lowering {
        convention: Convention::of(&module.triple),
        buffer_type,
        cursor_type: cursor_type(module, bodies).unwrap_or(buffer_type),
        has_va_arg: bodies.iter().any(|(_, body)| {
            body.insts().any(|inst| body.dfg[inst].op == Op::Intrinsic(Intrinsic::VaArg))
        }),
        takes_buffer: HashSet::new(),
    };

    // One that never reads its spare arguments needs no buffer, unless an indirect call, which
    // cannot know, brings one.
    for (function, body) in
        bodies.iter().filter(|(function, _)| module.signature(*function).variadic)
    {
        let reads =
            calls(body).any(|(_, callee)| ListCall::of(module, callee) == Some(ListCall::Start));
        if reads || addressed.contains(function) {
            lowering.takes_buffer.insert(*function);
        }
    }
    for (function, body) in bodies.iter_mut() {
        let buffer =
            lowering.takes_buffer.contains(function).then(|| body.append_param(buffer_type));
        let is_wanted = |dfg: &Dfg, inst: Value| match dfg[inst].op {
            Op::Call(callee) if module.functions[callee].is_defined => {
                module.signature(callee).variadic
            }
            Op::Call(callee) => ListCall::of(module, callee).is_some(),
            Op::CallIndirect(signature) => {
                module.types.as_function(signature).is_some_and(|called| called.variadic)
            }
            op => op == Op::Intrinsic(Intrinsic::VaArg),
        };
        let Ok(()) = body.rewrite(&module.types, is_wanted, |b, inst| {
            Ok::<_, Infallible>(lowering.instruction(module, b, inst, buffer))
        });
    }
    for (function, body) in bodies.iter() {
        let signature = module.signature(*function);
        if signature.variadic {
            let params: Vec<Type> = body.params.iter().map(|&param| body.dfg.ty(param)).collect();
            let signature = module.types.function(signature.result, &params);
            let data = &mut module.functions[*function];
            data.signature = signature;
            if lowering.takes_buffer.contains(function) {
                data.attributes.flags -= FunctionFlags::READ_NONE;
            }
        }
    }
}

/// The pointer that the front end declares a `va_list` as, which may be generic.
fn cursor_type(module: &Module, bodies: &Bodies) -> Option<Type> {
    bodies.iter().find_map(|(_, body)| {
        let (start, _) = calls(body)
            .find(|&(_, callee)| ListCall::of(module, callee) == Some(ListCall::Start))?;
        let mut list = body.dfg.operands(start)[0];
        while let Op::Cast(CastOp::AddrSpaceCast) = body.dfg[list].op {
            list = body.dfg.operands(list)[0];
        }
        if let Op::Alloca(ty, _) = body.dfg[list].op { ty.is_pointer().then_some(ty) } else { None }
    })
}

/// The alignment that a `byval` argument was given, or `None` for any other argument.
fn by_value_align(dfg: &Dfg, argument: Value) -> Option<Align> {
    (dfg[argument].op == Op::Intrinsic(Intrinsic::ByValue)).then(|| {
        match dfg[dfg.resolve(dfg.operands(argument)[0])].op {
            Op::Load(access) => access.align,
            _ => Align::ONE,
        }
    })
}

struct Lowering {
    convention: Convention,
    buffer_type: Type,
    cursor_type: Type,
    /// Whether the front end leaves `va_arg` to us. Such a one reads a `byval` argument as a
    /// pointer to the copy, and any other reads the copy from the buffer itself.
    has_va_arg: bool,
    takes_buffer: HashSet<Function>,
}

impl Lowering {
    fn instruction(
        &self,
        module: &Module,
        b: &mut Builder<'_>,
        inst: Value,
        own_buffer: Option<Value>,
    ) -> Edit {
        let operands = b.operands(inst);
        match b.body.dfg[inst].op {
            Op::Call(callee) if let Some(call) = ListCall::of(module, callee) => {
                match (call, own_buffer) {
                    (ListCall::Start, Some(buffer)) => self.start(b, operands[0], buffer),
                    // LLVM's verifier allows none in a function that is not variadic. A later stage
                    // reports it.
                    (ListCall::Start, None) => return Edit::Keep,
                    (ListCall::Copy, _) => self.copy(b, operands[0], operands[1]),
                    (ListCall::End, _) => {}
                }
                Edit::Remove
            }
            Op::Call(callee) => {
                let (fixed, spare) = operands.split_at(module.signature(callee).params.len());
                let buffer = self.takes_buffer.contains(&callee).then(|| self.pack(b, spare));
                b.body.dfg.set_operands(inst, &[fixed, buffer.as_slice()].concat());
                Edit::Keep
            }
            Op::CallIndirect(signature) => {
                let called = b.types.as_function(signature).expect("the verifier checks it");
                let (fixed, spare) = operands.split_at(1 + called.params.len());
                let buffer = self.pack(b, spare);
                let params = [&called.params[..], &[self.buffer_type]].concat();
                b.body.dfg[inst].op = Op::CallIndirect(b.types.function(called.result, &params));
                b.body.dfg.set_operands(inst, &[fixed, &[buffer]].concat());
                Edit::Keep
            }
            _ => Edit::Replace(self.next_argument(b, operands[0], b.ty(inst))),
        }
    }

    fn pack(&self, b: &mut Builder<'_>, arguments: &[Value]) -> Value {
        let mut placed = Vec::new();
        let mut size = 0u64;
        let mut buffer_align = Align::ONE;
        for &(mut argument) in arguments {
            let mut own_align = b.types.align(b.ty(argument));
            if let Some(asked) = by_value_align(&b.body.dfg, argument) {
                own_align = own_align.max(asked);
                if self.has_va_arg {
                    let copy = b.inst(Op::Alloca(b.ty(argument), own_align), self.buffer_type, &[]);
                    b.store(argument, copy, own_align);
                    argument = copy;
                    own_align = b.types.align(self.buffer_type);
                }
            }
            let align = self.convention.align(own_align);
            let offset = align.round_up(size);
            placed.push((argument, offset, align));
            size = offset.saturating_add(self.convention.size(b.types, b.ty(argument)));
            buffer_align = buffer_align.max(align);
        }
        let bytes = b.types.array(Type::I8, size.max(1));
        let buffer = b.inst(Op::Alloca(bytes, buffer_align), self.buffer_type, &[]);
        for (argument, offset, align) in placed {
            let place = b.byte_offset(buffer, offset);
            b.store(argument, place, align);
        }
        buffer
    }

    fn start(&self, b: &mut Builder<'_>, list: Value, buffer: Value) {
        for &(offset, count) in self.convention.counters {
            let counter = b.byte_offset(list, offset);
            let count = b.i32(count);
            b.store(count, counter, b.types.align(Type::I32));
        }
        let place = b.byte_offset(list, self.convention.cursor_offset);
        let cursor = b.cast(CastOp::AddrSpaceCast, buffer, self.cursor_type);
        b.store(cursor, place, b.types.align(self.cursor_type));
    }

    fn copy(&self, b: &mut Builder<'_>, to: Value, from: Value) {
        let align = b.types.align(self.cursor_type);
        let size = self.convention.list_size.unwrap_or(b.types.size(self.cursor_type));
        let size = b.constant(Type::I32, size);
        b.inst(Op::MemCopy(align, align), Type::VOID, &[to, from, size]);
    }

    fn next_argument(&self, b: &mut Builder<'_>, list: Value, ty: Type) -> Value {
        let cursor_align = b.types.align(self.cursor_type);
        let place = b.byte_offset(list, self.convention.cursor_offset);
        let mut cursor = b.load(self.cursor_type, place, cursor_align);

        let align = self.convention.align(b.types.align(ty));
        if align.bytes() > self.convention.slot {
            let address = b.cast(CastOp::PtrToInt, cursor, Type::I32);
            let negated = b.neg(address);
            let padding = b.binary_with(BinaryOp::And, negated, align.bytes() - 1);
            cursor = b.gep(Type::I8, cursor, &[padding]);
        }
        let argument = b.load(ty, cursor, align);
        let next = b.byte_offset(cursor, self.convention.size(b.types, ty));
        b.store(next, place, cursor_align);
        argument
    }
}
