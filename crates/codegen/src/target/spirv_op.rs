//! SPIR-V's own instructions, as nodes of the IR.
//!
//! Builtins, intrinsics and resources are lowered to these, and the selector emits them without
//! knowing what they mean. It sends each to its section of the module and derives its requirements
//! from the grammar.

use smallvec::SmallVec;
use spirv_llc_ir::{
    Align, Builder, Dfg, EntityRef, Flags, Function, Op, TargetOp, Type, TypeData, Value,
};
use spirv_llc_mc_desc::{
    BuiltIn, Capability, Decoration, ExtInst, ExtInstSet, Extension, Opcode, encode_string,
};

use crate::target::spaces;

/// What an [`Op::Target`] means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SpirvOp {
    /// Operands: those after the result id. One that belongs at module scope, such as a decoration,
    /// a capability or a constant, goes there; `OpExecutionMode` takes no target, and applies to
    /// every entry point that reaches it.
    Instruction(Opcode),
    /// Operands: those after the instruction's number.
    Extended(ExtInst),
    /// Its operand, as a pointer to this type. The selector casts if the operand points to another.
    View(Type),
    /// The address of a read-only module-scope variable, one for each initialiser. Operand: the
    /// initialiser.
    ConstantVariable(Align),

    /// The `i32` specialisation constant of this id, of which a module has one. Its default is
    /// small.
    Specialized { id: u32, default: u8 },
    /// In no block: a literal word.
    Literal(u32),
    /// In no block: the id of a type.
    TypeId(Type),
    /// In no block: the id of a function, which is not its address.
    FunctionId(Function),
    /// In no block: the address of a builtin variable of this type.
    BuiltIn(BuiltIn, Type),
}

impl SpirvOp {
    /// A tag in the top byte, a small field in the next three, and a word in the low half.
    pub(crate) fn encode(self) -> Op {
        let (tag, field, word): (u64, u32, u32) = match self {
            Self::Instruction(opcode) => (0, 0, opcode.0.into()),
            Self::Extended(inst) => (1, inst.set() as u32, inst.number()),
            Self::View(pointee) => (2, 0, pointee.to_bits()),
            Self::ConstantVariable(align) => (3, 0, align.bytes().ilog2()),
            Self::Literal(word) => (4, 0, word),
            Self::TypeId(ty) => (5, 0, ty.to_bits()),
            Self::FunctionId(function) => (6, 0, function.index() as u32),
            Self::BuiltIn(builtin, ty) => (7, builtin.0, ty.to_bits()),
            Self::Specialized { id, default } => (8, default.into(), id),
        };
        Op::Target(TargetOp(tag << 56 | u64::from(field) << 32 | u64::from(word)))
    }

    #[inline]
    pub(crate) fn decode(TargetOp(bits): TargetOp) -> Self {
        let field = (bits >> 32) as u32 & 0xFF_FFFF;
        let word = bits as u32;
        match bits >> 56 {
            0 => Self::Instruction(Opcode(word as u16)),
            1 => Self::Extended(
                ExtInstSet::ALL[field as usize].instruction(word).expect("it was encoded from one"),
            ),
            2 => Self::View(Type::from_bits(word)),
            3 => Self::ConstantVariable(Align::covering(1 << word)),
            4 => Self::Literal(word),
            5 => Self::TypeId(Type::from_bits(word)),
            6 => Self::FunctionId(Function::new(word as usize)),
            7 => Self::BuiltIn(BuiltIn(field), Type::from_bits(word)),
            _ => Self::Specialized { id: word, default: field as u8 },
        }
    }

    /// What `value` is, if it is a target operation.
    #[inline]
    pub(crate) fn of(dfg: &Dfg, value: Value) -> Option<Self> {
        if let Op::Target(op) = dfg[value].op { Some(Self::decode(op)) } else { None }
    }
}

/// Builds [`SpirvOp`]s.
///
/// A pointer operand is passed with whatever pointee it was solved to have, so give it a
/// [`view`](Self::view) where the instruction cares. For a pointer result, pass a [typed
/// pointer](spirv_llc_ir::Types::typed_pointer) as the type and get a plain pointer back.
pub(crate) trait SpirvBuilder {
    /// Any placed operation. With [`Flags::LANEWISE`], the legalizer may split it by lanes.
    fn spirv_op(&mut self, op: SpirvOp, ty: Type, flags: Flags, operands: &[Value]) -> Value;

    /// An operand that is in no block, such as [`SpirvOp::Literal`].
    fn spirv_leaf(&mut self, op: SpirvOp) -> Value;

    /// `pointer`, as a pointer to `pointee`.
    fn view(&mut self, pointer: Value, pointee: Type) -> Value;

    /// A core instruction. `ty` is `void` if it has no result.
    fn spirv(&mut self, opcode: Opcode, ty: Type, operands: &[Value]) -> Value {
        self.spirv_op(SpirvOp::Instruction(opcode), ty, Flags::empty(), operands)
    }

    /// An instruction of an extended set.
    fn extended(&mut self, inst: ExtInst, ty: Type, operands: &[Value]) -> Value {
        self.spirv_op(SpirvOp::Extended(inst), ty, Flags::empty(), operands)
    }

    /// A literal word or an enumerant. Scopes and memory semantics are not literals, but `i32`
    /// constants.
    fn literal(&mut self, word: impl Into<u32>) -> Value {
        self.spirv_leaf(SpirvOp::Literal(word.into()))
    }

    /// The literal words of a string, which ends at its first zero.
    fn string(&mut self, text: impl AsRef<[u8]>) -> Vec<Value> {
        encode_string(text.as_ref()).map(|word| self.literal(word)).collect()
    }

    /// The address of a builtin variable that holds `ty`.
    fn builtin_variable(&mut self, builtin: BuiltIn, ty: Type) -> Value {
        self.spirv_leaf(SpirvOp::BuiltIn(builtin, ty))
    }

    /// The `i32` specialisation constant of this id.
    fn specialized(&mut self, id: u32, default: u8) -> Value {
        self.spirv_op(SpirvOp::Specialized { id, default }, Type::I32, Flags::empty(), &[])
    }

    /// Decorates the result of an instruction.
    fn decorate(&mut self, value: Value, decoration: Decoration, parameters: &[u32]) {
        let mut operands = SmallVec::<[Value; 4]>::from_slice(&[value, self.literal(decoration)]);
        operands.extend(parameters.iter().map(|&word| self.literal(word)));
        self.spirv(Opcode::Decorate, Type::VOID, &operands);
    }

    /// Declares a capability that the grammar does not tie to the instructions being built.
    fn require(&mut self, capability: Capability) {
        let capability = self.literal(capability);
        self.spirv(Opcode::Capability, Type::VOID, &[capability]);
    }

    /// Declares an extension that brings no instruction or capability.
    fn require_extension(&mut self, extension: Extension) {
        let name = self.string(extension.name());
        self.spirv(Opcode::Extension, Type::VOID, &name);
    }
}

impl SpirvBuilder for Builder<'_> {
    fn spirv_op(&mut self, op: SpirvOp, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        let result = self.flagged(op.encode(), ty, flags, operands);
        match self.types.data(ty) {
            Some(&TypeData::TypedPointer(pointee, space)) => {
                self.inst(SpirvOp::View(pointee).encode(), Type::pointer(space), &[result])
            }
            _ => result,
        }
    }

    fn spirv_leaf(&mut self, op: SpirvOp) -> Value {
        let ty = if matches!(op, SpirvOp::BuiltIn(..)) {
            Type::pointer(spaces::INPUT)
        } else {
            Type::VOID
        };
        self.body.dfg.leaf(op.encode(), ty)
    }

    fn view(&mut self, pointer: Value, pointee: Type) -> Value {
        self.inst(SpirvOp::View(pointee).encode(), self.ty(pointer), &[pointer])
    }
}
