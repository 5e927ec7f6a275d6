//! What each version of LLVM can read.

use spirv_llc_ir::llvm_form::Syntax;
use spirv_llc_ir::{BinaryOp, Body, CastOp, Dfg, Op, RmwOp, SecondaryMap, Value};

use crate::WriteError;

/// A major version of LLVM that can be written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LlvmVersion(u32);

impl LlvmVersion {
    /// The first with opaque pointers by default.
    pub const OLDEST: Self = Self(15);
    /// The last that is known.
    pub const NEWEST: Self = Self(23);

    /// `None` for one that is too old. One that is too new is taken for the newest, whose bitcode
    /// it will read.
    pub fn new(major: u32) -> Option<Self> {
        (major >= Self::OLDEST.0).then(|| Self(major).min(Self::NEWEST))
    }

    /// The number.
    pub const fn major(self) -> u32 {
        self.0
    }

    pub(crate) fn syntax(self) -> Syntax {
        if self.0 < 16 { Syntax::PortableWithPointers } else { Syntax::Portable }
    }

    pub(crate) fn check_atomic(self, op: RmwOp) -> Result<(), WriteError> {
        let first = match op {
            RmwOp::UIncWrap | RmwOp::UDecWrap => 16,
            RmwOp::USubCond | RmwOp::USubSat => 20,
            RmwOp::FMaximum | RmwOp::FMinimum => 21,
            RmwOp::FMaximumNum | RmwOp::FMinimumNum => 23,
            _ => return Ok(()),
        };
        if self.0 >= first {
            return Ok(());
        }
        let message = format!("`atomicrmw {op}` needs LLVM {first}, and this is for {}", self.0);
        Err(WriteError::unsupported(message))
    }

    /// LLVM has dropped its constant expressions one by one.
    fn has_expression(self, op: Op) -> bool {
        use {BinaryOp as B, CastOp as C};
        let last = match op {
            Op::Gep(_) | Op::ExtractElement | Op::InsertElement | Op::Shuffle(_) => u32::MAX,
            Op::Cast(C::Trunc | C::PtrToInt | C::IntToPtr | C::Bitcast | C::AddrSpaceCast)
            | Op::Binary(B::Add | B::Sub | B::Xor) => u32::MAX,
            Op::Binary(B::Mul) => 20,
            Op::Binary(B::Shl) | Op::ICmp(_) | Op::FCmp(_) => 18,
            Op::Binary(B::And | B::Or | B::LShr | B::AShr) | Op::Cast(_) => 17,
            Op::Select => 16,
            Op::FNeg => 15,
            _ => return op.is_constant(),
        };
        self.0 <= last
    }

    /// Checks `pending` and their operands, except those that are `seen`.
    pub(crate) fn check_expressions(
        self,
        dfg: &Dfg,
        mut pending: Vec<Value>,
        mut seen: SecondaryMap<Value, bool>,
    ) -> Result<(), WriteError> {
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut seen[value], true) {
                continue;
            }
            let op = dfg[value].op;
            if !self.has_expression(op) {
                let (name, major) = (expression_name(op), self.0);
                let message = format!("LLVM {major} has no constant expression for {name}");
                return Err(WriteError::unsupported(message));
            }
            pending.extend(dfg.operands(value));
        }
        Ok(())
    }

    /// In a function, the reader of bitcode turns an expression that LLVM has dropped into an
    /// instruction. The reader of text does not.
    pub(crate) fn check_expressions_in_text(self, body: &Body) -> Result<(), WriteError> {
        let mut is_local = SecondaryMap::new();
        for value in body.params.iter().copied().chain(body.insts()) {
            is_local[value] = true;
        }
        let operands = body.insts().flat_map(|inst| body.dfg.operands(inst)).copied();
        self.check_expressions(&body.dfg, operands.collect(), is_local)
    }
}

pub(crate) fn expression_name(op: Op) -> String {
    match op {
        Op::Binary(op) => format!("`{op}`"),
        Op::Cast(op) => format!("`{op}`"),
        Op::ICmp(_) | Op::FCmp(_) => "a comparison".to_owned(),
        Op::Select => "`select`".to_owned(),
        Op::FNeg => "`fneg`".to_owned(),
        Op::ExtractValue(_) | Op::InsertValue(_) => "a member of an aggregate".to_owned(),
        _ => "this operation".to_owned(),
    }
}
