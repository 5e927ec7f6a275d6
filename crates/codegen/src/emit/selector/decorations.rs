//! An instruction's flags and metadata, as decorations and memory operands.

use smallvec::SmallVec;
use spirv_llc_ir::{
    AttachmentKind, BinaryOp, CastOp, EntityRef, Flags, MdNode, Module, Op, Type, Value,
};
use spirv_llc_mc_desc::{
    Capability, Class, Decoration, FPFastMathMode, Id, Instructions, MemoryAccess, Opcode, glsl_std,
};

use super::{Selected, Selector};
use crate::emit::fragment::{Ref, Request};
use crate::emit::pointee_types::as_pointer;
use crate::emit::program::Program;
use crate::support::error::{Fault, Result};
use crate::support::options::Contraction;
use crate::target::decorations::{self, Argument, Site};
use crate::target::float_controls::{FloatControls, Fusing};
use crate::target::spirv_op::SpirvOp;

const WRAP_FLAGS: [(Flags, Decoration); 2] =
    [(Flags::NSW, Decoration::NoSignedWrap), (Flags::NUW, Decoration::NoUnsignedWrap)];

/// Each kind of scope list, as a load's or store's operand and as another instruction's decoration.
const ALIAS_LISTS: [(AttachmentKind, MemoryAccess, Decoration); 2] = [
    (AttachmentKind::AliasScope, MemoryAccess::AliasScopeINTELMask, Decoration::AliasScopeINTEL),
    (AttachmentKind::NoAlias, MemoryAccess::NoAliasINTELMask, Decoration::NoAliasINTEL),
];

/// The decorations that say how a result may be computed.
const ON_ARITHMETIC: [Decoration; 3] =
    [Decoration::FPFastMathMode, Decoration::NoContraction, Decoration::RelaxedPrecision];

impl Selector<'_, '_> {
    /// Decorates the new result of an instruction. What its metadata asks for comes first, and so
    /// prevails.
    #[inline(always)]
    pub(super) fn decorate_result(&mut self, inst: Value, id: Ref) {
        let node = &self.dfg[inst];
        if !node.flags.is_empty() || node.ty.float_kind().is_some() {
            self.decorate_flagged(inst, id);
        }
    }

    #[inline(never)]
    fn decorate_flagged(&mut self, inst: Value, id: Ref) {
        let node = self.dfg[inst];
        let hints = self.program.hints;
        if node.flags.contains(Flags::ATTACHED) {
            self.decorate_as_asked(inst, id);
        }
        // In SPIR-V a broken promise is undefined behaviour at once, so a `freeze` could not undo
        // it.
        let promises = Flags::NSW | Flags::NUW | Flags::NNAN | Flags::NINF;
        let mut flags = if self.undef_is_zero { node.flags - promises } else { node.flags };
        match node.op {
            Op::Binary(op) if op.is_float() => self.control_fusing(op, &mut flags, id),
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl)
                if hints.wrap_flags =>
            {
                for &(_, decoration) in WRAP_FLAGS.iter().filter(|row| flags.contains(row.0)) {
                    self.out.decorate(id, decoration, &[]);
                }
            }
            Op::Target(op) if SpirvOp::decode(op) == SpirvOp::Extended(glsl_std::Fma) => {
                self.forbid_rearranging(flags, id)
            }
            // Mesa otherwise cancels it against a conversion back, and so skips the rounding.
            Op::Cast(CastOp::FpTrunc | CastOp::UiToFp | CastOp::SiToFp)
                if self.program.target.has_opencl_source() =>
            {
                self.forbid_rearranging(flags, id)
            }
            Op::Target(op) if !matches!(SpirvOp::decode(op), SpirvOp::Extended(_)) => return,
            _ => {}
        }
        if flags.intersects(Flags::FAST) {
            self.relax(id, hints.floats.mode(node.op, flags));
        }
    }

    fn control_fusing(&mut self, op: BinaryOp, flags: &mut Flags, id: Ref) {
        match self.program.options.contraction {
            Contraction::Forbidden => *flags -= Flags::CONTRACT | Flags::REASSOC,
            Contraction::Allowed => *flags |= Flags::CONTRACT,
            Contraction::AsWritten => {}
        }
        self.uses.fusing = self.uses.fusing.max(Fusing::of(op, *flags));
        self.forbid_rearranging(*flags, id);
    }

    /// Vulkan has one decoration against both fusing and reassociating, so `contract` alone cannot
    /// lift it.
    fn forbid_rearranging(&mut self, flags: Flags, id: Ref) {
        if self.program.hints.floats == FloatControls::Shader && !flags.contains(Flags::REASSOC) {
            self.out.decorate(id, Decoration::NoContraction, &[]);
        }
    }

    fn relax(&mut self, id: Ref, mode: FPFastMathMode) {
        if mode == FPFastMathMode::None {
            return;
        }
        if std::mem::replace(&mut self.last_fast_math_mode, mode) != mode {
            match self.program.hints.floats {
                FloatControls::Explicit => self.out.require(Capability::FloatControls2),
                _ if mode.0 >= FPFastMathMode::AllowContract.0 => {
                    self.out.require(Capability::FPFastMathModeINTEL)
                }
                _ => {}
            }
        }
        self.out.decorate(id, Decoration::FPFastMathMode, &[mode.0]);
    }

    /// Selects an instruction that has metadata.
    #[cold]
    pub(super) fn select_attached(&mut self, inst: Value) -> Selected {
        let originals = self.control_caches(inst).unwrap_or_else(|fault| {
            self.out.fail(fault);
            SmallVec::new()
        });
        self.first_word = self.out.code.words().len();
        let mut selected = self.select_inst(inst, &self.dfg[inst]);
        for (pointer, original) in originals {
            self.values[pointer.index()] = original;
        }
        if Ref::is_local(selected.id.into()) && !matches!(self.dfg[inst].op, Op::Alloca(..)) {
            selected.id = self.id_to_decorate(inst, selected);
            self.decorate_as_asked(inst, selected.id);
        }
        selected
    }

    /// A kernel's pointer that needed no code shares the id of its operand. If it has decorations,
    /// it gets a copy, since the operand has its own, and its other uses made no such promises.
    fn id_to_decorate(&mut self, inst: Value, selected: Selected) -> Ref {
        let needs_copy = self.program.target.is_opencl()
            && self.dfg.ty(inst).is_pointer()
            && self.body.attachment(inst, AttachmentKind::Decorations).is_some()
            && matches!(self.site(inst, selected.id), Site::Result(Opcode::CopyObject, _));
        if !needs_copy {
            return selected.id;
        }
        let ty = self.out.pointer_type(selected.pointee, self.space(inst));
        self.out.define_core(Opcode::CopyObject, ty, &[selected.id])
    }

    /// What the result of an instruction with metadata has become. One that needed no code is a
    /// copy of an operand.
    fn site(&self, inst: Value, id: Ref) -> Site {
        if let Op::Alloca(..) = self.dfg[inst].op {
            return Site::Local;
        }
        let mut emitted = Instructions(&self.out.code.words()[self.first_word..]);
        let definition = emitted.find(|instruction| instruction.result() == Some(Id(id.into())));
        Site::Result(
            definition.map_or(Opcode::CopyObject, |instruction| instruction.opcode),
            self.dfg.ty(inst),
        )
    }

    /// Applies an instruction's metadata to its result. Doing so twice changes nothing.
    pub(super) fn decorate_as_asked(&mut self, inst: Value, id: Ref) {
        let Program { module, target, hints, .. } = self.program;
        let node = self.dfg[inst];
        let attachment = |kind| self.body.attachment(inst, kind);
        let site = self.site(inst, id);
        let mut asked = decorations::read_list(
            &module.metadata,
            attachment(AttachmentKind::Decorations),
            site,
            target,
        )
        .unwrap_or_else(|fault| {
            self.out.fail(fault);
            Vec::new()
        });
        // A copy computes nothing, and shares its id with a value that these must not change.
        if let Site::Result(Opcode::CopyObject, _) = site {
            asked.retain(|(decoration, _)| !ON_ARITHMETIC.contains(decoration));
        }
        if hints.max_error
            && let Some(accuracy) = attachment(AttachmentKind::FpMath)
            && let Argument::Float(ulps) =
                Argument::of(&module.metadata, module.metadata.element(accuracy, 0))
        {
            asked.push((Decoration::FPMaxErrorDecorationINTEL, [ulps.to_bits()][..].into()));
        }
        self.out.decorate_as_asked(id, &asked);

        let is_atomic = matches!(SpirvOp::of(self.dfg, inst), Some(SpirvOp::Instruction(op)) if op.class() == Class::Atomic);
        if is_atomic || matches!(node.op, Op::Call(_)) {
            for (_, decoration, list) in self.alias_lists(inst) {
                if self.out.asked.insert(id.into(), decoration, &[]) {
                    self.out.emit_at_module_scope(
                        Opcode::DecorateId,
                        &[id.into(), decoration.0, list.into()],
                    );
                }
            }
        }
    }

    /// The lists of scopes that an access is in and is not in.
    #[inline]
    pub(super) fn alias_lists(
        &mut self,
        inst: Value,
    ) -> SmallVec<[(MemoryAccess, Decoration, Ref); 2]> {
        if !self.program.hints.aliasing {
            return SmallVec::new();
        }
        let metadata = &self.program.module.metadata;
        let has_domain =
            |scope: &Option<_>| scope.is_some_and(|scope| metadata.element(scope, 1).is_some());
        let is_list = |&list: &_| {
            !metadata.tuple(list).is_empty() && metadata.tuple(list).iter().all(has_domain)
        };
        let lists = ALIAS_LISTS.iter().filter_map(|&(kind, operand, decoration)| {
            let list = self.body.attachment(inst, kind)?;
            let is_valid = *self.out.alias_lists.entry(list).or_insert_with_key(is_list);
            is_valid.then(|| (operand, decoration, self.out.request(Request::AliasScopes(list))))
        });
        lists.collect()
    }

    /// Stands a decorated copy in for each pointer operand that has cache controls, since the
    /// pointer's other uses must not have them. Gives what to put back.
    fn control_caches(&mut self, inst: Value) -> Result<SmallVec<[(Value, Selected); 2]>> {
        let mut originals = SmallVec::<[(Value, Selected); 2]>::new();
        let Program { module: Module { metadata, .. }, target, hints, .. } = self.program;
        let controls = hints
            .cache_controls
            .then(|| self.body.attachment(inst, AttachmentKind::CacheControl))
            .flatten();
        for &control in controls.iter().flat_map(|&controls| metadata.tuple(controls)).flatten() {
            let misfit = || {
                Fault::invalid("a cache control must end with the position of a pointer operand")
            };
            let (&position, parts) = metadata.tuple(control).split_last().ok_or_else(misfit)?;
            let Some(&MdNode::Int(_, position)) = position.map(|node| metadata.node(node)) else {
                return Err(misfit());
            };
            let position = usize::try_from(position).map_err(|_| misfit())?;
            let pointer = self
                .dfg
                .operands(inst)
                .get(position)
                .filter(|&&operand| self.dfg.ty(operand).is_pointer());
            let &pointer = pointer.ok_or_else(misfit)?;
            if originals.iter().all(|entry| entry.0 != pointer) {
                originals.push((pointer, self.selected(pointer)));
                self.values[pointer.index()] = self.copy_pointer(inst, position, pointer);
            }
            let site = Site::Result(Opcode::PtrAccessChain, self.dfg.ty(pointer));
            let asked = decorations::read_one(metadata, parts, site, target)?;
            self.out.decorate_as_asked(self.values[pointer.index()].id, asked.as_slice());
        }
        Ok(originals)
    }

    /// A new id for an operand, with the pointee that `inst` will want.
    fn copy_pointer(&mut self, inst: Value, position: usize, pointer: Value) -> Selected {
        let wanted = match self.dfg[inst].op {
            Op::Load(_) => Some(self.dfg.ty(inst)),
            Op::Store(_) => Some(self.dfg.ty(self.dfg.operands(inst)[0])),
            Op::Call(callee) => (self.types.as_function(self.program.pointees.signature(callee)))
                .and_then(|signature| {
                    Some(as_pointer(self.types, *signature.params.get(position)?)?.0)
                }),
            _ => None,
        };
        let pointee =
            wanted.filter(|ty| !ty.is_pointer()).unwrap_or(self.values[pointer.index()].pointee);
        let operands = [self.pointer(pointer, pointee), self.out.number(Type::I32, 0)];
        let ty = self.out.pointer_type(pointee, self.space(pointer));
        Selected { id: self.out.define(Opcode::PtrAccessChain, ty, &operands), pointee }
    }
}
