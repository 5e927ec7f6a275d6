//! Exceptions, and the arguments of variadic calls.
//!
//! Nothing throws on a device. So an `invoke` is read as a call and a branch, which leaves its
//! landing pad unreachable:
//!
//! ```text
//! invoke void @f() to label %next unwind label %pad       call void @f()
//!                                                         br label %next
//! pad: %e = landingpad { ptr, i32 } cleanup               pad: %e = freeze { ptr, i32 } undef
//!      resume { ptr, i32 } %e                                  unreachable
//! ```

use spirv_llc_ir::{Access, Dfg, Flags, Intrinsic, Op, ParamAttributes, ParamFlags, Types, Value};

/// Takes the entries from the phis of a landing pad, since no edge leads there any more. `block`
/// holds what has been read of it.
pub(crate) fn orphan_phis(dfg: &mut Dfg, block: &[Value]) {
    for &inst in block {
        if let Op::Phi(_) = dfg[inst].op {
            dfg.set_incoming(inst, &[]);
        }
    }
}

/// What a variadic call passes for an argument past the fixed ones. No parameter says that it is
/// `byval`, and a call keeps no attributes, so such an argument is loaded and marked, by
/// instructions that are added to `block`.
pub(crate) fn variadic_argument(
    dfg: &mut Dfg,
    types: &Types,
    block: &mut Vec<Value>,
    argument: Value,
    attributes: ParamAttributes,
) -> Value {
    let is_copied = attributes.flags.contains(ParamFlags::BY_VAL) && dfg.ty(argument).is_pointer();
    let Some(ty) = attributes.pointee.filter(|_| is_copied) else { return argument };
    let align = attributes.align.unwrap_or_else(|| types.align(ty));
    let value = dfg.push(Op::Load(Access::plain(align)), ty, Flags::empty(), &[argument]);
    let marked = dfg.push(Op::Intrinsic(Intrinsic::ByValue), ty, Flags::empty(), &[value]);
    block.extend([value, marked]);
    marked
}
