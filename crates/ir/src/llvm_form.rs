//! What an instruction is in LLVM's own IR, for the printer and the bitcode writer alike.
//!
//! Intrinsics are nodes of their own here, and calls there:
//!
//! ```text
//! Op::MemSet(align 4) %p, %byte, %n      call void @llvm.memset.p0.i64(ptr align 4 %p, i8 %byte,
//!                                                                      i64 %n, i1 false)
//! ```

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::verifier::overloaded_types;
use crate::{
    Align, BinaryOp, CastOp, DebugKind, DebugRecord, Dfg, Flags, FloatKind, Function, InlineAsmRef,
    Intrinsic, MaskedOp, Md, Module, Op, Type, TypeKind, Value,
};

/// Which of LLVM's spellings to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// The newest, with all that our reader needs to give the same IR back.
    Newest,
    /// Older ones, which later releases upgrade, and all that a SPIR consumer expects of a
    /// function: `spir_func`, `nounwind`, and the callee's attributes at each call.
    Portable,
    /// The same, with a pointer in place of each target type.
    PortableWithPointers,
}

impl Syntax {
    /// Whether the older spellings are used.
    pub fn is_portable(self) -> bool {
        self != Self::Newest
    }
}

/// What a [`Call`] calls.
pub enum Callee {
    /// A function of the module.
    Function(Function),
    /// What a value points to.
    Pointer {
        /// The value.
        address: Value,
        /// The type that it is called with.
        signature: Type,
    },
    /// Inline assembly.
    Assembly(InlineAsmRef),
    /// A function of this name, whose parameters are the call's arguments.
    Implied(String),
    /// The same, but it takes any arguments.
    ImpliedVariadic(String),
}

/// What a [`Call`] passes.
#[derive(Clone, Copy)]
pub enum Argument {
    /// An operand.
    Value(Value),
    /// A pointer with `align`.
    Aligned(Value, Align),
    /// A pointer to what the call copies, with that one's type.
    ByValue(Value, Type, Align),
    /// A number that is no operand in our IR.
    Immediate(Type, u64),
    /// A node of metadata.
    Metadata(Md),
    /// As metadata, the value that a debug intrinsic describes, unless it is lost.
    Described(Option<Value>),
}

/// An instruction as a call.
pub struct Call {
    /// What it calls.
    pub callee: Callee,
    /// What it passes.
    pub arguments: SmallVec<[Argument; 6]>,
    /// The token of a `convergencectrl` bundle that is one of the instruction's operands.
    pub token: Option<Value>,
}

impl Call {
    pub(crate) fn new(callee: Callee, operands: &[Value]) -> Self {
        let arguments = operands.iter().copied().map(Argument::Value).collect();
        Self { callee, arguments, token: None }
    }

    fn align(&mut self, index: usize, align: Align) {
        if let Some(&Argument::Value(pointer)) = self.arguments.get(index) {
            self.arguments[index] = Argument::Aligned(pointer, align);
        }
    }
}

/// Tells what the instructions of one graph are in LLVM. The graph need not be valid.
pub struct Forms<'a, T> {
    /// The graph's module.
    pub module: &'a Module,
    /// The graph.
    pub dfg: &'a Dfg,
    /// The spellings to use.
    pub syntax: Syntax,
    /// Gives the type that an operand has in LLVM.
    pub type_of: T,
}

impl<T: Fn(Value) -> Type> Forms<'_, T> {
    /// The flags of `inst` that LLVM allows on it. A stage may leave others.
    pub fn flags(&self, inst: Value) -> Flags {
        let node = &self.dfg[inst];
        let types = &self.module.types;
        let allowed = match node.op {
            _ if node.flags.is_empty() => Flags::empty(),
            Op::Cast(_) if self.syntax.is_portable() => Flags::empty(),
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl)
            | Op::Cast(CastOp::Trunc) => Flags::NUW | Flags::NSW,
            Op::Gep(_) => Flags::INBOUNDS,
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) => Flags::VOLATILE,
            Op::CmpXchg(..) => Flags::WEAK | Flags::VOLATILE,
            Op::Cast(CastOp::Bitcast) | Op::Freeze | Op::Shuffle(_) => Flags::empty(),
            // Only LLVM 23 has flags on these, and they change no SPIR-V.
            Op::Cast(CastOp::SiToFp | CastOp::UiToFp) => Flags::empty(),
            Op::ExtractElement | Op::InsertElement => Flags::empty(),
            Op::ExtractValue(_) | Op::InsertValue(_) => Flags::empty(),
            Op::FCmp(_) => Flags::FAST,
            _ if self.syntax.is_portable() && types.is_aggregate(node.ty) => Flags::empty(),
            _ if types.has_leaf(node.ty, |leaf| leaf.float_kind().is_some()) => Flags::FAST,
            _ => Flags::empty(),
        };
        node.flags & allowed
    }

    /// `None` for an instruction that LLVM has a keyword for, and for a backend's own.
    pub fn call(&self, inst: Value) -> Option<Call> {
        let operands = self.dfg.operands(inst);
        Some(match self.dfg[inst].op {
            Op::Call(function) => self.with_copies(self.direct_call(function, operands)),
            Op::CallIndirect(signature) => {
                let (&address, arguments) = operands.split_first()?;
                self.with_copies(Call::new(Callee::Pointer { address, signature }, arguments))
            }
            Op::InlineAsm(asm) => Call::new(Callee::Assembly(asm), operands),
            Op::Intrinsic(Intrinsic::VaArg) => return None,
            Op::Intrinsic(intrinsic) => self.intrinsic_call(inst, intrinsic),
            Op::MemCopy(to, from) => self.memory_call(inst, "memcpy", to, Some(from)),
            Op::MemMove(to, from) => self.memory_call(inst, "memmove", to, Some(from)),
            Op::MemSet(to) => self.memory_call(inst, "memset", to, None),
            Op::Masked(op, align) => self.masked_call(inst, op, align),
            Op::Debug(record) if self.syntax.is_portable() => debug_call(record, operands),
            _ => return None,
        })
    }

    /// The type that an argument has in its call's signature.
    pub fn argument_type(&self, argument: Argument) -> Type {
        match argument {
            Argument::Value(value) | Argument::Aligned(value, _) | Argument::ByValue(value, ..) => {
                (self.type_of)(value)
            }
            Argument::Immediate(ty, _) => ty,
            Argument::Metadata(_) | Argument::Described(_) => Type::METADATA,
        }
    }

    /// What a value computes; [`Op::Forward`] for one that the graph does not have.
    pub(crate) fn op(&self, value: Value) -> Op {
        if value.index() < self.dfg.len() {
            self.dfg[self.dfg.resolve(value)].op
        } else {
            Op::Forward
        }
    }

    /// The readers make a load and a mark of a variadic call's `byval` argument. Given such a mark,
    /// this gives the load, and the argument as it was.
    pub(crate) fn copy_behind(&self, marked: Value) -> Option<(Value, Argument)> {
        if self.op(marked) != Op::Intrinsic(Intrinsic::ByValue) {
            return None;
        }
        let &load = self.dfg.operands(marked).first()?;
        let Op::Load(access) = self.op(load) else { return None };
        let &pointer = self.dfg.operands(load).first()?;
        Some((load, Argument::ByValue(pointer, (self.type_of)(load), access.align)))
    }

    fn with_copies(&self, mut call: Call) -> Call {
        for argument in &mut call.arguments {
            if let Argument::Value(value) = *argument
                && let Some((_, copy)) = self.copy_behind(value)
            {
                *argument = copy;
            }
        }
        call
    }

    fn direct_call(&self, function: Function, operands: &[Value]) -> Call {
        let mut call = Call::new(Callee::Function(function), operands);
        // A call's attributes are not kept, and LLVM demands that the pointers of an atomic copy or
        // fill are aligned to its elements.
        let name = self.module.functions.get(function).map_or("", |data| &data.name);
        if name.starts_with("llvm.mem")
            && name.contains(".element.unordered.atomic")
            && let &[_, source, _, element_size] = operands
            && let Op::Int(bytes) = self.op(element_size)
        {
            call.align(0, Align::covering(bytes));
            if (self.type_of)(source).is_pointer() {
                call.align(1, Align::covering(bytes));
            }
        }
        call
    }

    fn operand_types(&self, inst: Value) -> Vec<Type> {
        self.dfg.operands(inst).iter().map(|&operand| (self.type_of)(operand)).collect()
    }

    fn intrinsic_call(&self, inst: Value, intrinsic: Intrinsic) -> Call {
        let types = &self.module.types;
        let operands = self.dfg.operands(inst);
        let overloads = match intrinsic {
            // These once had no suffix, and LLVM adds one where it is due.
            Intrinsic::StackSave | Intrinsic::StackRestore if self.syntax.is_portable() => vec![],
            _ => overloaded_types(types, intrinsic, self.dfg.ty(inst), &self.operand_types(inst)),
        };
        let name = intrinsic_name(intrinsic.name(), overloads);
        match (intrinsic, operands) {
            (Intrinsic::ConvergenceLoop, &[token]) => {
                Call { token: Some(token), ..Call::new(Callee::Implied(name), &[]) }
            }
            (Intrinsic::FakeUse, _) => Call::new(Callee::ImpliedVariadic(name), operands),
            // Since LLVM 22 these take only an `alloca`. The older form, with a size that may be
            // unknown, takes any pointer and is still read.
            (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, &[pointer])
                if self.syntax.is_portable() || !matches!(self.op(pointer), Op::Alloca(..)) =>
            {
                let mut call = Call::new(Callee::Implied(name), operands);
                call.arguments.insert(0, Argument::Immediate(Type::I64, u64::MAX));
                call
            }
            _ => Call::new(Callee::Implied(name), operands),
        }
    }

    /// A copy, which has a source to align, or a fill.
    fn memory_call(&self, inst: Value, stem: &str, to: Align, from: Option<Align>) -> Call {
        let mut overloads = self.operand_types(inst);
        if from.is_none() && overloads.len() > 1 {
            // A fill's byte is always an `i8`.
            overloads.remove(1);
        }
        let callee = Callee::Implied(intrinsic_name(stem, overloads));
        let mut call = Call::new(callee, self.dfg.operands(inst));
        call.align(0, to);
        if let Some(from) = from {
            call.align(1, from);
        }
        let is_volatile = self.dfg[inst].flags.contains(Flags::VOLATILE);
        call.arguments.push(Argument::Immediate(Type::I1, is_volatile.into()));
        call
    }

    fn masked_call(&self, inst: Value, op: MaskedOp, align: Align) -> Call {
        let result = self.dfg.ty(inst);
        let is_store = result == Type::VOID;
        let pointer = usize::from(is_store);
        // The name has the type of the data and then the pointer's. A store's operands start so.
        let loaded = (!is_store).then_some(result);
        let overloads = loaded.into_iter().chain(self.operand_types(inst)).take(2);
        let callee = Callee::Implied(intrinsic_name(op.name(), overloads));
        let mut call = Call::new(callee, self.dfg.operands(inst));
        let had_operand = !matches!(op, MaskedOp::ExpandLoad | MaskedOp::CompressStore);
        if self.syntax.is_portable() && had_operand && pointer < call.arguments.len() {
            let bytes = align.bytes().min(1 << 30);
            call.arguments.insert(pointer + 1, Argument::Immediate(Type::I32, bytes));
        } else {
            call.align(pointer, align);
        }
        call
    }
}

fn debug_call(record: DebugRecord, operands: &[Value]) -> Call {
    let name = match record.kind {
        DebugKind::Declare => "llvm.dbg.declare",
        DebugKind::Value => "llvm.dbg.value",
    };
    let mut call = Call::new(Callee::Implied(name.to_owned()), &[]);
    call.arguments.extend([
        Argument::Described(operands.first().copied()),
        Argument::Metadata(record.variable),
        Argument::Metadata(record.expression),
    ]);
    call
}

/// For example `llvm.memset.p1.i64`.
fn intrinsic_name(stem: &str, overloads: impl IntoIterator<Item = Type>) -> String {
    let suffixes = overloads.into_iter().filter_map(type_suffix);
    suffixes.fold(format!("llvm.{stem}"), |name, suffix| name + "." + &suffix)
}

/// `None` for an aggregate or a target type. LLVM completes a name that lacks a suffix.
fn type_suffix(ty: Type) -> Option<String> {
    Some(match ty.kind() {
        TypeKind::Int(bits) => format!("i{bits}"),
        TypeKind::Float(FloatKind::BFloat) => "bf16".to_owned(),
        TypeKind::Float(FloatKind::PpcFp128) => "ppcf128".to_owned(),
        TypeKind::Float(kind) => format!("f{}", kind.bits()),
        TypeKind::Pointer(space) => format!("p{}", space.number()),
        TypeKind::Vector(scalar, lanes) => format!("v{lanes}{}", type_suffix(scalar)?),
        _ => return None,
    })
}
