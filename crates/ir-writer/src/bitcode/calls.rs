//! Calls, and the nodes of our IR that are calls in LLVM's.

use smallvec::SmallVec;
use spirv_llc_ir::llvm_form::{Argument, Call, Callee};
use spirv_llc_ir::{
    Flags, FunctionAttributes, FunctionData, FunctionType, GlobalValue, MdNode, Op, Type, TypeData,
    Value,
};
use spirv_llc_ir_reader::codes::function as code;

use super::function::Drafter;
use super::operators::arithmetic_flags;
use super::records::{Operand, Slot, Space};

/// The calling convention of intrinsics.
pub(super) const C_CONVENTION: u32 = 0;
const SPIR_FUNC: u32 = 75;
const SPIR_KERNEL: u32 = 76;

pub(super) fn convention(function: &FunctionData) -> u32 {
    match function.is_kernel() {
        true => SPIR_KERNEL,
        false if function.name.starts_with("llvm.") => C_CONVENTION,
        false => SPIR_FUNC,
    }
}

impl Drafter<'_> {
    pub(super) fn call(&mut self, inst: Value, flags: Flags) -> u32 {
        const HAS_EXPLICIT_TYPE: u32 = 1 << 15;
        const HAS_FLAGS: u32 = 1 << 17;

        let call = self.forms().call(inst).expect("any other verified instruction is a call");
        let (convention, signature) = match call.callee {
            Callee::Function(function) => {
                let data = &self.module.functions[function];
                (convention(data), data.signature)
            }
            Callee::Pointer { signature, .. } => (SPIR_FUNC, signature),
            Callee::Assembly(_) => (SPIR_FUNC, self.signature_of(inst, &call)),
            _ => (C_CONVENTION, self.signature_of(inst, &call)),
        };
        let attributes = self.attributes_of(&call);
        let fast_math = arithmetic_flags(flags);
        self.out.push(attributes);
        let has_flags = if fast_math == 0 { 0 } else { HAS_FLAGS };
        self.out.number(convention << 1 | HAS_EXPLICIT_TYPE | has_flags);
        self.out.optional(fast_math);
        self.out.ty(signature);
        self.callee(call.callee, signature);

        let fixed = self.module.types.as_function(signature).map_or(0, |it| it.params.len());
        for (index, &argument) in call.arguments.iter().enumerate() {
            self.argument(argument, index < fixed);
        }
        code::CALL
    }

    /// The signature that a call's arguments imply.
    fn signature_of(&self, inst: Value, call: &Call) -> Type {
        let types = &self.module.types;
        let result = self.body.dfg.ty(inst);
        if let Callee::ImpliedVariadic(_) = call.callee {
            let signature = FunctionType { result, params: Box::default(), variadic: true };
            return types.intern(TypeData::Function(signature));
        }
        let forms = self.forms();
        let params: SmallVec<[Type; 8]> =
            call.arguments.iter().map(|&argument| forms.argument_type(argument)).collect();
        types.function(result, &params)
    }

    /// A call repeats its callee's attributes, as `byval` and the like must agree, unless it has
    /// alignments of its own to state.
    fn attributes_of(&mut self, call: &Call) -> Operand {
        let mut own = None::<FunctionAttributes>;
        for (index, argument) in call.arguments.iter().enumerate() {
            if let &Argument::Aligned(_, align) = argument {
                let params = &mut own.get_or_insert_default().params;
                params.resize(index + 1, Default::default());
                params[index].align = Some(align);
            }
        }
        match (own, &call.callee) {
            (Some(own), _) => Operand::CallAttributes(self.call_attributes.add(own)),
            (None, &Callee::Function(function)) => Operand::AttributesOf(function),
            (None, _) => Operand::Number(0),
        }
    }

    fn callee(&mut self, callee: Callee, signature: Type) {
        let slot = match callee {
            Callee::Pointer { address, .. } => return self.typed(address),
            Callee::Function(function) => Slot::of_global(GlobalValue::Function(function)),
            Callee::Assembly(asm) => self.constants.assembly(&self.body.inline_asm[asm], signature),
            Callee::Implied(name) | Callee::ImpliedVariadic(name) => {
                Slot { space: Space::Implied, index: self.implied.add((name, signature)) }
            }
        };
        self.out.push(slot.relative());
    }

    /// The signature gives the type of an argument that `is_fixed`.
    fn argument(&mut self, argument: Argument, is_fixed: bool) {
        let operand = match argument {
            Argument::Value(value) if let Op::Metadata(md) = self.body.dfg[value].op => {
                Operand::NodeArgument(md)
            }
            Argument::Value(value) | Argument::Aligned(value, _) | Argument::ByValue(value, ..) => {
                return if is_fixed { self.value(value) } else { self.typed(value) };
            }
            Argument::Immediate(ty, bits) => self.constants.leaf(Op::Int(bits), ty).relative(),
            Argument::Metadata(md) => Operand::NodeArgument(md),
            Argument::Described(Some(value)) => self.describe(value),
            Argument::Described(None) => {
                Operand::NodeArgument(self.module.metadata.push(MdNode::Tuple(Box::default())))
            }
        };
        self.out.push(operand);
    }
}
