//! A summary of a graph, which lets a stage skip a search for operations that it does not have.

use std::hint::cold_path;

use crate::{CastOp, FloatKind, Intrinsic, Op, Type};

bitflags::bitflags! {
    /// The kinds of operation that stages search for, and that plain arithmetic lacks.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct OpKinds: u16 {
        /// A call of a function or through a pointer, but not of an intrinsic.
        const CALL = 1;
        /// The address of a variable, a function or an alias.
        const GLOBAL = 1 << 1;
        /// An `alloca`.
        const ALLOCA = 1 << 2;
        /// A `bitcast`.
        const BITCAST = 1 << 3;
        /// An operation of the target.
        const TARGET = 1 << 4;
        /// A `freeze`.
        const FREEZE = 1 << 5;
        /// A call through a pointer.
        const INDIRECT_CALL = 1 << 6;
        /// A `va_arg`.
        const VA_ARG = 1 << 7;
        /// Any operation that gives `fp128`, or a vector of it.
        const QUAD_FLOAT = 1 << 8;
    }
}

impl OpKinds {
    #[inline(always)]
    pub(crate) fn of(op: Op, ty: Type) -> Self {
        let mut kinds = match op {
            Op::Call(_) => Self::CALL,
            Op::CallIndirect(_) => Self::CALL | Self::INDIRECT_CALL,
            Op::Intrinsic(Intrinsic::VaArg) => Self::VA_ARG,
            Op::Global(_) => Self::GLOBAL,
            Op::Alloca(..) => Self::ALLOCA,
            Op::Cast(CastOp::Bitcast) => Self::BITCAST,
            Op::Target(_) => Self::TARGET,
            Op::Freeze => Self::FREEZE,
            _ => Self::empty(),
        };
        if ty.has_lanes_of(Type::float(FloatKind::Fp128)) {
            cold_path();
            kinds |= Self::QUAD_FLOAT;
        }
        kinds
    }
}

#[cfg(test)]
mod tests {
    use super::OpKinds;
    use crate::{CastOp, Dfg, Flags, FloatKind, Op, Type};

    #[test]
    fn a_graph_never_denies_a_kind_that_it_has() {
        let mut dfg = Dfg::default();
        let one = dfg.leaf(Op::Int(1), Type::I32);
        let cast = dfg.push(Op::Cast(CastOp::Bitcast), Type::FLOAT, Flags::empty(), &[one]);
        dfg.add_flags(cast, Flags::ATTACHED);
        assert!(dfg.may_have(OpKinds::BITCAST));
        assert!(!dfg.may_have(OpKinds::ALLOCA | OpKinds::CALL | OpKinds::QUAD_FLOAT));

        dfg.leaf(Op::Undef, Type::float(FloatKind::Fp128).vector(2));
        assert!(dfg.may_have(OpKinds::QUAD_FLOAT));

        dfg[cast].op = Op::CallIndirect(Type::VOID);
        assert!(dfg.may_have(OpKinds::CALL));
    }
}
