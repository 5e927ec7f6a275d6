//! The decorations of an instruction, as flags and metadata.

use spirv_llc_ir::{AttachmentKind, BinaryOp, Flags, MdNode, Op, Type, Value};
use spirv_llc_mc_desc::{Decoration, FPFastMathMode as Mode};

use super::{Decoder, becomes_call};
use crate::context::{Meaning, tuple};

const FAST_MATH: [(Mode, Flags); 8] = [
    (Mode::NotNaN, Flags::NNAN),
    (Mode::NotInf, Flags::NINF),
    (Mode::NSZ, Flags::NSZ),
    (Mode::AllowRecip, Flags::ARCP),
    (Mode::Fast, Flags::FAST),
    (Mode::AllowContract, Flags::CONTRACT),
    (Mode::AllowReassoc, Flags::REASSOC),
    (Mode::AllowTransform, Flags::REASSOC.union(Flags::CONTRACT)),
];

impl Decoder<'_> {
    /// Applies the decorations of the instruction at hand to what it has become.
    pub(super) fn decorate(&mut self, inst: Value) {
        use BinaryOp::{Add, Mul, Shl, Sub};
        let (id, metadata) = (self.inst.result, &self.module.metadata);
        let node = self.body.dfg[inst];
        let can_wrap = matches!(node.op, Op::Binary(Add | Sub | Mul | Shl));
        let is_float_maths = match node.op {
            Op::FCmp(_) => true,
            Op::Binary(_) | Op::FNeg | Op::Call(_) => node.ty.float_kind().is_some(),
            _ => false,
        };

        let mut has_others = false;
        for found in self.cx.index.decorations(id) {
            let flags = &mut self.body.dfg[inst].flags;
            match (found.kind, found.operands) {
                (Decoration::NoSignedWrap, _) if can_wrap => *flags |= Flags::NSW,
                (Decoration::NoUnsignedWrap, _) if can_wrap => *flags |= Flags::NUW,
                (Decoration::FPFastMathMode, &[mode]) if is_float_maths => {
                    let rows = FAST_MATH.iter().filter(|row| Mode(mode).contains(row.0));
                    rows.for_each(|row| *flags |= row.1);
                }
                (Decoration::FPMaxErrorDecorationINTEL, &[ulps]) => {
                    // LLVM takes only a positive bound, and only on a float.
                    if f32::from_bits(ulps).is_normal()
                        && ulps >> 31 == 0
                        && node.ty.float_kind().is_some()
                    {
                        let bound = metadata.push(MdNode::Float(Type::FLOAT, ulps.into()));
                        self.body.attach(inst, AttachmentKind::FpMath, tuple(metadata, [bound]));
                    }
                }
                (Decoration::AliasScopeINTEL, &[list]) => {
                    self.attach_scopes(inst, AttachmentKind::AliasScope, list)
                }
                (Decoration::NoAliasINTEL, &[list]) => {
                    self.attach_scopes(inst, AttachmentKind::NoAlias, list)
                }
                // A builtin's name says these.
                (Decoration::FPRoundingMode | Decoration::SaturatedConversion, _)
                    if becomes_call(self.cx, self.inst) => {}
                _ => has_others = true,
            }
        }
        if has_others && let Some(listed) = self.cx.listed_decorations(metadata, id) {
            self.body.attach(inst, AttachmentKind::Decorations, listed);
        }
    }

    pub(super) fn attach_scopes(&mut self, inst: Value, kind: AttachmentKind, list: u32) {
        if let Meaning::Metadata(list) = self.cx.meaning(list) {
            self.body.attach(inst, kind, list);
        }
    }
}
