//! Calls to `llvm.*` functions, in the forms of every version.

use spirv_llc_ir::{
    Align, DebugKind, DebugRecord, Dfg, Flags, Intrinsic, MaskedOp, Op, ParamAttributes, Type,
    Types, Value,
};
use thiserror::Error;

/// What a call to an `llvm.*` function becomes. Work it out once for each declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Callee {
    Intrinsic(Intrinsic),
    /// A float reduction of LLVM 7 or 8, which ignored its start value when it was free to
    /// reassociate.
    EarlyReduction(Intrinsic),
    MemCopy,
    MemMove,
    MemSet,
    Masked(MaskedOp),
    SpliceLeft,
    SpliceRight,
    StructuredGep,
    StructuredAlloca,
    /// The readers pass the value in `metadata i32 %x` as itself, and any other metadata as
    /// [`Op::Metadata`].
    Debug(DebugKind),
    /// The call goes, so its arguments need not be decoded.
    Dropped,
}

/// A call as the input gives it.
pub(crate) struct Call<'a> {
    pub(crate) result: Type,
    /// The fast-math flags.
    pub(crate) flags: Flags,
    /// Becomes the new instruction's operands.
    pub(crate) args: &'a mut Vec<Value>,
    /// The call's own attributes, with `elementtype` as `pointee`. Trailing arguments without any
    /// may be left out.
    pub(crate) arg_attributes: &'a [ParamAttributes],
    pub(crate) result_attributes: ParamAttributes,
}

/// A call that fits no version of its intrinsic.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub(crate) enum CallError {
    #[error("an intrinsic is called with the wrong number of arguments")]
    ArgumentCount,
    #[error("an intrinsic's argument must be a constant in its range")]
    Immediate,
    #[error("an intrinsic lacks its `elementtype` attribute")]
    ElementType,
    #[error("a debug intrinsic is malformed")]
    Debug,
}

/// Names after `llvm.` that are not in [`Intrinsic`], or start like one that is. The first match
/// counts.
const SPECIAL_NAMES: &[(&str, Callee)] = &[
    ("memcpy", Callee::MemCopy),
    ("memmove", Callee::MemMove),
    ("memset", Callee::MemSet),
    ("dbg.declare", Callee::Debug(DebugKind::Declare)),
    ("dbg.addr", Callee::Debug(DebugKind::Declare)),
    ("dbg.value", Callee::Debug(DebugKind::Value)),
    ("dbg.assign", Callee::Debug(DebugKind::Value)),
    ("dbg", Callee::Dropped),
    ("structured.gep", Callee::StructuredGep),
    ("structured.alloca", Callee::StructuredAlloca),
    ("vector.splice.left", Callee::SpliceLeft),
    ("vector.splice.right", Callee::SpliceRight),
    ("invariant.group.barrier", Callee::Intrinsic(Intrinsic::LaunderInvariantGroup)),
    ("experimental.stepvector", Callee::Intrinsic(Intrinsic::StepVector)),
    ("experimental.vector.reduce.v2.fadd", Callee::Intrinsic(Intrinsic::ReduceFAdd)),
    ("experimental.vector.reduce.v2.fmul", Callee::Intrinsic(Intrinsic::ReduceFMul)),
    ("experimental.vector.reduce.fadd", Callee::EarlyReduction(Intrinsic::ReduceFAdd)),
    ("experimental.vector.reduce.fmul", Callee::EarlyReduction(Intrinsic::ReduceFMul)),
];

impl Callee {
    /// What calls to the function of this name become; `None` if they stay calls.
    pub(crate) fn of(function: &str, debug_info: bool) -> Option<Self> {
        let name = function.strip_prefix("llvm.")?;
        let is_named = |stem| {
            name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        match SPECIAL_NAMES.iter().find(|entry| is_named(entry.0)).map(|entry| entry.1) {
            Some(Self::MemCopy | Self::MemMove | Self::MemSet)
                if name.contains(".unordered.atomic") =>
            {
                None
            }
            Some(Self::Debug(_)) if !debug_info => Some(Self::Dropped),
            Some(callee) => Some(callee),
            // Its name only starts like that of `vector.extract`.
            None if name.contains("vector.extract.last.active") => None,
            None => match name.strip_prefix("experimental.vector.") {
                Some(rest) => {
                    Intrinsic::of_function(&format!("llvm.vector.{rest}")).map(Self::Intrinsic)
                }
                None => (MaskedOp::ALL
                    .iter()
                    .find(|op| is_named(op.name()))
                    .map(|&op| Self::Masked(op)))
                .or_else(|| Intrinsic::of_function(function).map(Self::Intrinsic)),
            },
        }
    }

    /// The instruction that a call becomes, if any. Its type is `call.result` and its operands are
    /// left in `call.args`.
    pub(crate) fn upgrade(
        self,
        dfg: &mut Dfg,
        types: &Types,
        mut call: Call<'_>,
    ) -> Result<Option<(Op, Flags)>, CallError> {
        let op = match self {
            Self::Intrinsic(intrinsic) => call.intrinsic(dfg, intrinsic),
            Self::EarlyReduction(intrinsic) => call.early_reduction(dfg, intrinsic),
            Self::MemCopy => call.memory(dfg).map(|[to, from]| Op::MemCopy(to, from))?,
            Self::MemMove => call.memory(dfg).map(|[to, from]| Op::MemMove(to, from))?,
            Self::MemSet => call.memory(dfg).map(|[to, _]| Op::MemSet(to))?,
            Self::Masked(op) => call.masked(dfg, types, op)?,
            Self::SpliceLeft | Self::SpliceRight => call.splice(dfg, self == Self::SpliceRight)?,
            Self::StructuredGep => call.structured_gep(dfg)?,
            Self::StructuredAlloca => {
                let ty = call.result_attributes.pointee.ok_or(CallError::ElementType)?;
                Op::Alloca(ty, call.result_attributes.align.unwrap_or_else(|| types.align(ty)))
            }
            Self::Debug(kind) => call.debug(dfg, kind)?,
            Self::Dropped if call.result == Type::VOID => return Ok(None),
            Self::Dropped => return Err(CallError::Debug),
        };
        Ok(Some((op, call.flags)))
    }
}

/// Whether a call of `intrinsic` has had the same operands in every version, and needs no upgrade.
#[inline]
pub(crate) fn is_read_as_written(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    !matches!(
        intrinsic,
        LifetimeStart
            | LifetimeEnd
            | Ctlz
            | Cttz
            | ObjectSize
            | PtrAnnotation
            | VarAnnotation
            | ConvergenceLoop
    )
}

fn immediate(dfg: &Dfg, value: Value) -> Result<u64, CallError> {
    if let Op::Int(number) = dfg[value].op { Ok(number) } else { Err(CallError::Immediate) }
}

/// An alignment that is given as an argument, where 0 means `default`.
fn immediate_align(dfg: &Dfg, value: Value, default: Align) -> Result<Align, CallError> {
    match immediate(dfg, value)? {
        0 => Ok(default),
        bytes => Align::new(bytes).ok_or(CallError::Immediate),
    }
}

impl Call<'_> {
    fn align(&self, arg: usize) -> Align {
        self.arg_attributes.get(arg).and_then(|attributes| attributes.align).unwrap_or(Align::ONE)
    }

    fn intrinsic(&mut self, dfg: &mut Dfg, intrinsic: Intrinsic) -> Op {
        match (intrinsic, self.args.len()) {
            _ if is_read_as_written(intrinsic) => {}
            (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, 2) => _ = self.args.remove(0),
            (Intrinsic::Ctlz | Intrinsic::Cttz, 1) => self.args.push(dfg.zero(Type::I1)),
            (Intrinsic::ObjectSize, 2 | 3) => self.args.resize(4, dfg.zero(Type::I1)),
            (Intrinsic::PtrAnnotation | Intrinsic::VarAnnotation, 4) => {
                self.args.push(dfg.zero(dfg.ty(self.args[1])))
            }
            _ => {}
        }
        Op::Intrinsic(intrinsic)
    }

    fn early_reduction(&mut self, dfg: &mut Dfg, intrinsic: Intrinsic) -> Op {
        let one = match self.result {
            Type::HALF => Some(0x3C00),
            Type::FLOAT => Some(1f32.to_bits().into()),
            Type::DOUBLE => Some(1f64.to_bits()),
            _ => None,
        };
        if let (Some(start), Some(one)) = (self.args.first_mut(), one)
            && self.flags.contains(Flags::FAST)
        {
            *start = dfg.bits_constant(
                self.result,
                if intrinsic == Intrinsic::ReduceFMul { one } else { 0 },
            );
        }
        Op::Intrinsic(intrinsic)
    }

    /// Leaves the three operands of `memcpy`, `memmove` or `memset`, and gives the alignments of
    /// the first two.
    fn memory(&mut self, dfg: &Dfg) -> Result<[Align; 2], CallError> {
        let (aligns, volatile) = match self.args[..] {
            [_, _, _, volatile] => ([self.align(0), self.align(1)], volatile),
            [_, _, _, align, volatile] => ([immediate_align(dfg, align, Align::ONE)?; 2], volatile),
            _ => return Err(CallError::ArgumentCount),
        };
        self.flags.set(Flags::VOLATILE, immediate(dfg, volatile)? != 0);
        self.args.truncate(3);
        Ok(aligns)
    }

    fn masked(&mut self, dfg: &Dfg, types: &Types, op: MaskedOp) -> Result<Op, CallError> {
        let pointer = usize::from(matches!(
            op,
            MaskedOp::Store | MaskedOp::Scatter | MaskedOp::CompressStore
        ));
        let align = match self.args.len() {
            3 => self.align(pointer),
            4 => {
                let data = if pointer == 0 { self.result } else { dfg.ty(self.args[0]) };
                immediate_align(dfg, self.args.remove(pointer + 1), types.align(data.scalar()))?
            }
            _ => return Err(CallError::ArgumentCount),
        };
        Ok(Op::Masked(op, align))
    }

    fn splice(&mut self, dfg: &mut Dfg, from_right: bool) -> Result<Op, CallError> {
        let [_, _, offset] = self.args[..] else { return Err(CallError::ArgumentCount) };
        let lanes = self.result.lanes();
        let offset = u32::try_from(immediate(dfg, offset)?).ok().filter(|&offset| offset <= lanes);
        let offset = offset.ok_or(CallError::Immediate)?;
        let start = if from_right { lanes - offset } else { offset };
        self.args.pop();
        Ok(Op::Shuffle(dfg.index_list(start..start + lanes)))
    }

    fn structured_gep(&mut self, dfg: &mut Dfg) -> Result<Op, CallError> {
        if self.args.is_empty() {
            return Err(CallError::ArgumentCount);
        }
        let source = self.arg_attributes.first().and_then(|attributes| attributes.pointee);
        self.args.insert(1, dfg.zero(Type::I32));
        self.flags |= Flags::INBOUNDS;
        source.map(Op::Gep).ok_or(CallError::ElementType)
    }

    fn debug(&mut self, dfg: &Dfg, kind: DebugKind) -> Result<Op, CallError> {
        let (&value, rest) = self.args.split_first().ok_or(CallError::Debug)?;
        let mut nodes = rest
            .iter()
            .filter_map(|&arg| if let Op::Metadata(md) = dfg[arg].op { Some(md) } else { None });
        let (variable, expression) = nodes.next().zip(nodes.next()).ok_or(CallError::Debug)?;
        self.args.truncate(usize::from(!matches!(dfg[value].op, Op::Metadata(_))));
        Ok(Op::Debug(DebugRecord { kind, variable, expression }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_new_names_are_classified() {
        for (name, expected) in [
            ("llvm.memcpy.inline.p0.p0.i64", Some(Callee::MemCopy)),
            ("llvm.memcpy.element.unordered.atomic.p0.p0.i32", None),
            (
                "llvm.experimental.vector.reduce.smax.i32.v4i32",
                Some(Callee::Intrinsic(Intrinsic::ReduceSMax)),
            ),
            (
                "llvm.experimental.vector.reduce.v2.fadd.f32.v4f32",
                Some(Callee::Intrinsic(Intrinsic::ReduceFAdd)),
            ),
            ("llvm.masked.gather.v4i32.v4p1", Some(Callee::Masked(MaskedOp::Gather))),
            ("llvm.dbg.value", Some(Callee::Dropped)),
            ("llvm.spv.thread.id.i32", None),
            ("memcpy", None),
        ] {
            assert_eq!(Callee::of(name, false), expected, "{name}");
        }
    }
}
