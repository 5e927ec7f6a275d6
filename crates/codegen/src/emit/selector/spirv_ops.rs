//! The instructions that earlier stages already chose.
//!
//! ```text
//! %n = call i32 @spirv.OpBitCount(i32 %x)        %n = OpBitCount %uint %x
//! %m = call i32 @spirv.OpenCL.std.clz(i32 %x)    %m = OpExtInst %uint %opencl_std clz %x
//! ```

use spirv_llc_ir::{EntityRef, Op, TargetOp, Type, Value};
use spirv_llc_mc_desc::{
    Capability, Class, Decoration, ExecutionMode, Extension, Opcode, SectionKind, decode_string,
};

use super::operands::Words;
use super::{Selected, Selector};
use crate::emit::fragment::{Ref, Request};
use crate::target::requirements::Need;
use crate::target::spirv_op::SpirvOp;

/// Ends a block in SPIR-V. In the IR it is followed by `unreachable`.
fn is_terminator(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::Kill | Opcode::TerminateInvocation | Opcode::EmitMeshTasksEXT | Opcode::AbortKHR
    )
}

impl Selector<'_, '_> {
    pub(super) fn spirv_op(&mut self, inst: Value, op: TargetOp) -> Selected {
        let ty = self.dfg.ty(inst);
        let operands = self.dfg.operands(inst);
        match SpirvOp::decode(op) {
            SpirvOp::Instruction(opcode) => match opcode.section() {
                SectionKind::FunctionDefinitions => {
                    self.result(ty, |this| this.local_instruction(inst, opcode))
                }
                // The length of a stack variable is selected ahead of its place.
                _ if self.values[inst.index()].id != Ref::NONE => self.values[inst.index()],
                section => self.result(ty, |this| this.module_instruction(inst, opcode, section)),
            },
            SpirvOp::Extended(extended) => {
                if !extended.availability().capabilities.is_empty() {
                    self.out.require(Need::Extended(extended));
                }
                let mut words = Words::from_slice(&[
                    self.out.request(Request::Import(extended.set())).into(),
                    extended.number(),
                ]);
                self.push_operands(&mut words, operands);
                let type_id = self.out.ty(ty);
                let selected =
                    self.result(ty, |this| this.out.define_core(Opcode::ExtInst, type_id, &words));
                self.decorate_result(inst, selected.id);
                selected
            }
            SpirvOp::Specialized { id, default } => {
                self.out.request(Request::Specialized { id, default }).into()
            }
            SpirvOp::View(pointee) => Selected { id: self.pointer(operands[0], pointee), pointee },
            SpirvOp::ConstantVariable(align) => {
                let held = self.dfg.ty(operands[0]);
                let space = self.space(inst);
                let initializer = self.value(operands[0]);
                let pointer = self.out.pointer_type(held, space);
                self.global(Request::ConstantVariable(pointer, space, initializer, align), held)
            }
            // One that was placed after all is selected at its uses.
            SpirvOp::Literal(_)
            | SpirvOp::TypeId(_)
            | SpirvOp::FunctionId(_)
            | SpirvOp::BuiltIn(..) => Selected::NONE,
        }
    }

    fn push_operands(&mut self, words: &mut Words, operands: &[Value]) {
        for &operand in operands {
            words.push(match self.dfg[operand].op {
                Op::Target(op) if let SpirvOp::Literal(word) = SpirvOp::decode(op) => {
                    self.out.literal(word)
                }
                Op::Target(op) if let SpirvOp::TypeId(ty) = SpirvOp::decode(op) => {
                    self.out.ty(ty).into()
                }
                Op::Target(op) if let SpirvOp::FunctionId(function) = SpirvOp::decode(op) => {
                    self.callee(function).into()
                }
                _ => self.value(operand).into(),
            });
        }
    }

    fn local_instruction(&mut self, inst: Value, opcode: Opcode) -> Ref {
        let ty = self.dfg.ty(inst);
        let operands = self.dfg.operands(inst);
        let mut words = Words::new();
        self.push_operands(&mut words, operands);
        if opcode.class() == Class::Atomic
            && operands
                .last()
                .map(|&last| self.dfg.ty(last))
                .into_iter()
                .chain([ty])
                .any(|ty| ty == Type::I64)
        {
            self.out.require(Capability::Int64Atomics);
        }
        self.check_scopes(opcode, operands);
        if opcode == Opcode::SetMeshOutputsEXT {
            let limits = [ExecutionMode::OutputVertices, ExecutionMode::OutputPrimitivesEXT];
            for (limit, &count) in limits.into_iter().zip(operands) {
                self.uses.mesh_counts.extend(self.constant_bits(count).map(|count| (limit, count)));
            }
        }
        if !opcode.has_type() {
            self.out.emit(opcode, &words);
            return Ref::NONE;
        }
        let ty = self.out.ty(ty);
        let id = self.out.define(opcode, ty, &words);
        self.decorate_result(inst, id);
        id
    }

    /// An instruction that stands in a function in the IR, and belongs at module scope.
    fn module_instruction(&mut self, inst: Value, opcode: Opcode, section: SectionKind) -> Ref {
        let operands = self.dfg.operands(inst);
        let mut words: Words =
            opcode.has_type().then(|| self.out.ty(self.dfg.ty(inst)).into()).into_iter().collect();
        let literal = |&operand| {
            if let SpirvOp::Literal(word) = SpirvOp::of(self.dfg, operand)? {
                Some(word)
            } else {
                None
            }
        };
        // A mode is for every entry point that reaches this function, which only the merge knows.
        if section == SectionKind::ExecutionModes {
            let mut literals = operands.iter().filter_map(literal);
            self.uses
                .modes
                .extend(literals.next().map(|mode| (ExecutionMode(mode), literals.collect())));
            return Ref::NONE;
        }
        // A decoration takes the path that keeps repeats out.
        if let (Opcode::Decorate, [target, rest @ ..]) = (opcode, operands)
            && let Some([decoration, parameters @ ..]) =
                rest.iter().map(literal).collect::<Option<Words>>().as_deref()
        {
            let target = self.value(*target);
            self.out.decorate_as_asked(target, &[(Decoration(*decoration), parameters.into())]);
            return Ref::NONE;
        }
        self.push_operands(&mut words, operands);
        match section {
            SectionKind::Capabilities => self.out.require(Capability(words[0])),
            SectionKind::Extensions => {
                let name: String = decode_string(&words).map(char::from).collect();
                Extension::from_name(&name)
                    .into_iter()
                    .for_each(|name| self.out.require(Need::Extension(name)));
            }
            _ if !opcode.has_result() => self.out.emit_at_module_scope(opcode, &words),
            _ if words.iter().any(|&word| Ref::is_local(word)) => {
                self.refuse(format!("the operands of {opcode} must be constants"));
            }
            // Two specialisation constants that look alike can be given different values.
            _ if crate::target::opcodes::is_specializable(opcode) => {
                return self.out.request_new(Request::Instruction(opcode, words[..].into()));
            }
            _ => return self.out.request(Request::Instruction(opcode, words[..].into())),
        }
        Ref::NONE
    }

    /// Whether the block's last instruction before its terminator has already ended it.
    pub(super) fn follows_spirv_terminator(&self) -> bool {
        let [.., previous, _] = self.body.blocks[self.block][..] else { return false };
        matches!(SpirvOp::of(self.dfg, previous), Some(SpirvOp::Instruction(opcode)) if is_terminator(opcode))
    }
}
