//! A summary of a graph, which lets a stage skip a search for operations that it does not have.

use crate::{CastOp, Op};

bitflags::bitflags! {
    /// The kinds of operation that stages search for, and that plain arithmetic lacks.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct OpKinds: u8 {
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
    }
}

impl OpKinds {
    #[inline(always)]
    pub(crate) fn of(op: Op) -> Self {
        match op {
            Op::Call(_) | Op::CallIndirect(_) => Self::CALL,
            Op::Global(_) => Self::GLOBAL,
            Op::Alloca(..) => Self::ALLOCA,
            Op::Cast(CastOp::Bitcast) => Self::BITCAST,
            Op::Target(_) => Self::TARGET,
            Op::Freeze => Self::FREEZE,
            _ => Self::empty(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::OpKinds;
    use crate::{CastOp, Dfg, Flags, Op, Type};

    #[test]
    fn a_graph_never_denies_a_kind_that_it_has() {
        let mut dfg = Dfg::default();
        let one = dfg.leaf(Op::Int(1), Type::I32);
        let cast = dfg.push(Op::Cast(CastOp::Bitcast), Type::FLOAT, Flags::empty(), &[one]);
        dfg.add_flags(cast, Flags::ATTACHED);
        assert!(dfg.may_have(OpKinds::BITCAST));
        assert!(!dfg.may_have(OpKinds::ALLOCA | OpKinds::CALL));

        dfg[cast].op = Op::CallIndirect(Type::VOID);
        assert!(dfg.may_have(OpKinds::CALL));
    }
}
