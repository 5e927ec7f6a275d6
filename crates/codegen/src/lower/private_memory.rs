//! Tells whether a pointer is into the invocation's own stack, where an atomic must become a plain
//! access.
//!
//! A pointer's type does not settle that. A generic one may be derived from an `alloca`, and front
//! ends made for CPUs cast buffers to the private address space:
//!
//! ```text
//! %flat = addrspacecast ptr addrspace(1) %buffer to ptr
//! call void @increment(ptr %flat)         ; its atomic must stay one
//! ```

use std::sync::OnceLock;

use smallvec::{SmallVec, smallvec};
use spirv_llc_ir::{Body, CastOp, Dfg, Module, Op, Value, verify_body};
use spirv_llc_mc_desc::StorageClass;
use spirv_llc_target_info::Subtarget;

use crate::support::body_source::BodySource;
use crate::target::spirv_op::SpirvOp;

/// What a pointer is derived from, as far as its own function shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The function's `alloca`s alone.
    Stack,
    /// Also private pointers from elsewhere, such as parameters. They are into a stack unless there
    /// are [`Disguises`].
    PrivateType,
    /// Possibly memory that invocations share.
    Shared,
}

impl Origin {
    pub(crate) fn of(dfg: &Dfg, target: &Subtarget, pointer: Value) -> Self {
        // The bound keeps many uses of one large web of pointers linear.
        const MAX_SOURCES: usize = 64;
        // A shader has no casts of pointers by the time that this is asked.
        if !target.has_physical_addressing() && has_private_type(dfg, target, pointer) {
            return Self::Stack;
        }
        let mut origin = None;
        let mut found: SmallVec<[Value; 8]> = smallvec![dfg.resolve(pointer)];
        let mut visited = 0;
        while let Some(&value) = found.get(visited) {
            visited += 1;
            let operands = dfg.operands(value);
            let sources = match dfg[value].op {
                Op::Undef | Op::Null => continue,
                Op::Alloca(..) => {
                    origin.get_or_insert(Self::Stack);
                    continue;
                }
                Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast) | Op::Gep(_) | Op::Freeze => {
                    &operands[..1]
                }
                Op::Target(_) if matches!(SpirvOp::of(dfg, value), Some(SpirvOp::View(_))) => {
                    operands
                }
                Op::Select => &operands[1..],
                Op::Phi(_) => operands,
                Op::Cast(CastOp::IntToPtr) => return Self::Shared,
                _ if has_private_type(dfg, target, value) => {
                    origin = Some(Self::PrivateType);
                    continue;
                }
                _ => return Self::Shared,
            };
            if found.len() + sources.len() > MAX_SOURCES {
                return Self::Shared;
            }
            for source in sources.iter().map(|&source| dfg.resolve(source)) {
                if !found.contains(&source) {
                    found.push(source);
                }
            }
        }
        // Of a null pointer, only the type says anything.
        origin.unwrap_or(if has_private_type(dfg, target, pointer) {
            Self::Stack
        } else {
            Self::Shared
        })
    }
}

fn has_private_type(dfg: &Dfg, target: &Subtarget, value: Value) -> bool {
    let space = dfg.ty(value).scalar().address_space();
    space.and_then(|space| target.storage_class(space.number())) == Some(StorageClass::Function)
}

/// Whether a module hands out pointers to shared memory that have the private type. It is worked
/// out when first asked, which few modules ever do.
pub(crate) struct Disguises<'a> {
    source: &'a dyn BodySource,
    exist: OnceLock<bool>,
}

impl<'a> Disguises<'a> {
    pub(crate) fn new(source: &'a dyn BodySource) -> Self {
        Self { source, exist: OnceLock::new() }
    }

    /// Takes the answer from bodies that have been rewritten with their module, which the source no
    /// longer matches.
    pub(crate) fn settle<'b>(
        &self,
        module: &Module,
        target: &Subtarget,
        mut bodies: impl Iterator<Item = &'b Body>,
    ) {
        self.exist.get_or_init(|| {
            is_in_initializer(module, target) || bodies.any(|body| hands_out(body, target))
        });
    }

    pub(crate) fn were_asked_for(&self) -> bool {
        self.exist.get().is_some()
    }

    pub(crate) fn exist(&self, module: &Module, target: &Subtarget) -> bool {
        // A body's own turn reports its errors.
        let read = |function| {
            self.source
                .decode(module, function)
                .ok()
                .filter(|body| verify_body(module, function, body).is_ok())
        };
        *self.exist.get_or_init(|| {
            let defined = module.functions.iter().filter(|(_, data)| data.is_defined);
            let mut bodies = defined.filter_map(|(function, _)| read(function));
            is_in_initializer(module, target) || bodies.any(|body| hands_out(&body, target))
        })
    }
}

fn is_disguised(dfg: &Dfg, target: &Subtarget, value: Value) -> bool {
    has_private_type(dfg, target, value) && Origin::of(dfg, target, value) == Origin::Shared
}

fn is_in_initializer(module: &Module, target: &Subtarget) -> bool {
    module.constants.iter().any(|(value, _)| is_disguised(&module.constants, target, value))
}

/// Whether a disguised pointer goes where [`Origin::of`] cannot follow it back.
pub(crate) fn hands_out(body: &Body, target: &Subtarget) -> bool {
    let dfg = &body.dfg;
    body.insts().any(|inst| {
        let operands = dfg.operands(inst);
        let handed = match dfg[inst].op {
            Op::Load(_) | Op::Gep(_) | Op::Phi(_) | Op::Select | Op::Freeze | Op::Debug(_) => &[],
            Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast) => &[],
            Op::Store(_) => &operands[..1],
            Op::AtomicRmw(..) | Op::CmpXchg(..) => &operands[1..],
            _ => operands,
        };
        handed.iter().any(|&operand| is_disguised(dfg, target, operand))
    })
}
