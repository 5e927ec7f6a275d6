//! `to_global`, `to_local`, `to_private` and `get_fence`, which ask where a generic pointer points.
//!
//! ```text
//! %g = addrspacecast ptr addrspace(3) @tile to ptr addrspace(4)
//! %p = OpGenericCastToPtrExplicit %g, CrossWorkgroup               %p = null
//! ```
//!
//! The answer comes from the pointer's object if that is known, and else from its tag.

use spirv_llc_ir::{
    BinaryOp, Body, Builder, CastOp, Dfg, Edit, Function, IntPredicate, Type, Value,
};
use spirv_llc_mc_desc::{MemorySemantics, Opcode};

use super::arenas::Encoding;
use super::memory::{Class, Memory};
use super::webs::{Root, Webs};
use crate::lower::context::Context;
use crate::support::error::Result;
use crate::target::spaces;
use crate::target::spirv_op::SpirvOp;

fn asks_for_space(dfg: &Dfg, inst: Value) -> bool {
    let questions = [Opcode::GenericCastToPtrExplicit, Opcode::GenericPtrMemSemantics];
    matches!(SpirvOp::of(dfg, inst), Some(SpirvOp::Instruction(opcode)) if questions.contains(&opcode))
}

pub(super) fn lower(
    cx: Context<'_>,
    memory: &Memory,
    function: Function,
    body: &mut Body,
) -> Result<()> {
    if !body.insts().any(|inst| asks_for_space(&body.dfg, inst)) {
        return Ok(());
    }
    let webs = Webs::of(cx.types, body, &memory.anchors[function], |_| false);
    cx.rewrite(body, asks_for_space, |b, inst| {
        let [pointer] = b.args(inst);
        let class = webs.root(pointer).map(|root| match root {
            Root::Alloca(_) => Class::Private,
            Root::Variable(variable) => memory.class(cx.module, variable),
        });
        let [is_private, is_local] = match class {
            Some(class) => {
                let is_local = matches!(class, Class::Local | Class::LocalArgument(_));
                [class == Class::Private, is_local].map(|holds| b.constant(Type::I1, holds.into()))
            }
            None => test_tag(b, Encoding::of(cx.module), pointer),
        };

        let Some(space) = b.ty(inst).address_space() else {
            let [local, global] =
                [MemorySemantics::WorkgroupMemory, MemorySemantics::CrossWorkgroupMemory]
                    .map(|memory| b.i32(memory.0));
            return Ok(Edit::Replace(b.select(is_local, local, global)));
        };
        let fits = match space {
            spaces::WORKGROUP => is_local,
            _ if space.number() == cx.target.private_address_space().into() => is_private,
            _ => {
                let is_either = b.or(is_private, is_local);
                b.not(is_either)
            }
        };
        let cast = b.cast(CastOp::AddrSpaceCast, pointer, Type::pointer(space));
        let null = b.zero(Type::pointer(space));
        Ok(Edit::Replace(b.select(fits, cast, null)))
    })
}

/// Whether a pointer is to private memory, and whether it is to local memory.
fn test_tag(b: &mut Builder<'_>, encoding: Encoding, pointer: Value) -> [Value; 2] {
    let number = b.cast(CastOp::PtrToInt, pointer, encoding.number);
    let tag = encoding.tag(b, number);
    let rank = b.binary_with(BinaryOp::Sub, tag, (encoding.private_tag + 1).into());
    [
        b.icmp_with(IntPredicate::Eq, tag, encoding.private_tag.into()),
        b.icmp_with(IntPredicate::Ult, rank, Encoding::LOCAL_TAGS.into()),
    ]
}
