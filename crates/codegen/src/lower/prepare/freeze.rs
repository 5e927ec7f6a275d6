//! Makes the operand of each `freeze` one fixed value.
//!
//! SPIR-V has no `freeze`, and a consumer that translates it back to LLVM turns an undefined result
//! into poison again. So each instruction that leads to a `freeze` is made to have a result for all
//! operands:
//!
//! ```text
//! %s = shl i32 1, %n              %count = and i32 %n, 31
//! %f = freeze i32 %s              %f = shl i32 1, %count
//! ```
//!
//! Poison can also come from where one function cannot see: a parameter, a call, a private
//! variable. Then the operand passes through a volatile variable, which no optimiser looks through.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use spirv_llc_ir::{
    Access, BinaryOp, Body, CastOp, Dfg, Edit, Flags, Function, Op, ParamFlags, Type,
    UNDEFINED_LANE, Value,
};
use spirv_llc_mc_desc::{Opcode, StorageClass};

use super::expander::{Expander, lane_bits};
use super::integers::Sign;
use crate::lower::context::HelperContext;
use crate::support::error::Result;
use crate::target::spirv_op::SpirvOp;

/// The flags that make a result poison when they do not hold.
const PROMISES: Flags =
    Flags::NSW.union(Flags::NUW).union(Flags::INBOUNDS).union(Flags::NNAN).union(Flags::NINF);

/// Where a value's poison would come from.
enum Origin {
    Nowhere,
    /// Its operands, or its own operation.
    Computation,
    /// Outside the function, or memory that a consumer keeps in registers.
    Hidden,
}

/// The values that lead to a function's `freeze`s.
#[derive(Default)]
struct Slice {
    /// Each of them, with those among them that use it.
    users: HashMap<Value, SmallVec<[Value; 2]>>,
    /// Those that depend on a hidden origin, and the `freeze`s of those.
    tainted: HashSet<Value>,
}

pub(super) fn fix_values(
    cx: HelperContext<'_>,
    function: Function,
    body: &mut Body,
    freezes: &[Value],
) -> Result<()> {
    if freezes.is_empty() {
        return Ok(());
    }
    let slice = Slice::leading_to(cx, function, &body.dfg, freezes);

    // What needs no new instruction is changed in place.
    for &value in slice.users.keys() {
        body.dfg[value].flags -= PROMISES;
        // The selector does this for whole constants, but not for the members of one.
        if body.dfg[value].op == Op::Undef && body.dfg.ty(value).scalar_bits().is_some() {
            let zero = body.dfg.zero(body.dfg.ty(value));
            body.dfg[value].op = body.dfg[zero].op;
        }
    }
    let decorated = decorated_values(body);
    let has_work = |dfg: &Dfg, inst: Value| match dfg[inst].op {
        Op::Freeze => slice.tainted.contains(&inst),
        // A decoration can make a conversion saturate, and then every operand has its own result.
        Op::Cast(_) if dfg[inst].flags.contains(Flags::ATTACHED) || decorated.contains(&inst) => {
            false
        }
        Op::Binary(_) | Op::Cast(_) | Op::Shuffle(_) => slice.users.contains_key(&inst),
        _ => false,
    };
    cx.rewrite(body, has_work, |b, inst| {
        Expander::new(cx, b, Flags::empty()).define_everywhere(inst);
        Ok(Edit::Keep)
    })
}

fn decorated_values(body: &Body) -> HashSet<Value> {
    let is_decoration = |&inst: &Value| {
        SpirvOp::of(&body.dfg, inst) == Some(SpirvOp::Instruction(Opcode::Decorate))
    };
    body.insts()
        .filter(is_decoration)
        .filter_map(|inst| body.dfg.operands(inst).first().copied())
        .collect()
}

impl Slice {
    fn leading_to(cx: HelperContext<'_>, function: Function, dfg: &Dfg, freezes: &[Value]) -> Self {
        let mut slice = Self::default();

        // Walk back from each `freeze` through what computes it, meeting each value once.
        let mut hidden = Vec::new();
        let mut pending = freezes.to_vec();
        while let Some(user) = pending.pop() {
            for &operand in dfg.operands(user) {
                let users = slice.users.entry(operand).or_default();
                users.push(user);
                if users.len() == 1 {
                    match origin(cx, function, dfg, operand) {
                        Origin::Nowhere => {}
                        Origin::Computation => pending.push(operand),
                        Origin::Hidden => hidden.push(operand),
                    }
                }
            }
        }
        // The taint spreads back along the same edges, as far as the first `freeze`.
        while let Some(value) = hidden.pop() {
            if slice.tainted.insert(value) && dfg[value].op != Op::Freeze {
                hidden.extend(&slice.users[&value]);
            }
        }
        slice
    }
}

fn origin(cx: HelperContext<'_>, function: Function, dfg: &Dfg, value: Value) -> Origin {
    let hidden_unless =
        |is_defined: bool| if is_defined { Origin::Nowhere } else { Origin::Hidden };
    match dfg[value].op {
        Op::Freeze | Op::Alloca(..) => Origin::Nowhere,
        Op::Param(index) => {
            let data = cx.function(function);
            hidden_unless(
                data.is_kernel()
                    || data.attributes.param(index as usize).flags.contains(ParamFlags::NO_UNDEF),
            )
        }
        Op::Call(callee) if cx.helpers.declaration(callee).is_some() => Origin::Computation,
        Op::Call(callee) => hidden_unless(
            cx.function(callee).attributes.result.flags.contains(ParamFlags::NO_UNDEF),
        ),
        Op::CallIndirect(_) => Origin::Hidden,
        Op::Load(_) => {
            let space = dfg.ty(dfg.operands(value)[0]).address_space();
            let class = space.and_then(|space| cx.target.storage_class(space.number()));
            let may_be_private = matches!(
                class,
                Some(StorageClass::Function | StorageClass::Private | StorageClass::Generic)
            );
            hidden_unless(!may_be_private || dfg[value].flags.contains(Flags::VOLATILE))
        }
        _ => Origin::Computation,
    }
}

impl Expander<'_, '_> {
    /// Changes the operands of an instruction wherever they would make its result poison.
    fn define_everywhere(&mut self, inst: Value) {
        let ty = self.ty(inst);
        let mut operands = self.operands(inst);
        match self.body.dfg[inst].op {
            Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) => {
                operands[1] = self.shift_count(operands[1])
            }
            Op::Cast(op @ (CastOp::FpToSi | CastOp::FpToUi))
                if lane_bits(self.ty(operands[0])) <= u64::BITS =>
            {
                let sign = if op == CastOp::FpToSi { Sign::Signed } else { Sign::Unsigned };
                operands[0] = self.convertible(sign, ty, operands[0]);
            }
            Op::Shuffle(mask) => {
                let defined = |&lane: &u32| if lane == UNDEFINED_LANE { 0 } else { lane };
                let lanes: Vec<u32> = self.body.dfg[mask].iter().map(defined).collect();
                self.body.dfg[inst].op = Op::Shuffle(self.body.dfg.index_list(lanes));
            }
            Op::Freeze if self.can_be_a_variable(ty) => {
                operands[0] = self.through_volatile_variable(operands[0])
            }
            _ => {}
        }
        self.body.dfg.operands_mut(inst).copy_from_slice(&operands);
    }

    /// A count modulo the width that it shifts.
    fn shift_count(&mut self, count: Value) -> Value {
        let width = u64::from(lane_bits(self.ty(count)));
        if self.body.dfg.is_plainly_below(count, width) {
            count
        } else if width.is_power_of_two() {
            self.binary_with(BinaryOp::And, count, width - 1)
        } else {
            self.binary_with(BinaryOp::URem, count, width)
        }
    }

    /// A shader's variables are settled by now, so it can add only those that need no rewriting.
    fn can_be_a_variable(&self, ty: Type) -> bool {
        if self.is_opencl() {
            self.types.as_target(ty).is_none()
        } else {
            ty.scalar_bits().is_some() && self.cx.rules().is_legal(ty)
        }
    }

    fn through_volatile_variable(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let access = Access::plain(self.types.align(ty));
        let variable = self.alloca(ty);
        // An optimiser drops a store of poison, which leaves this zero. PoCL crashes on a variable
        // that is never set.
        let zero = self.zero(ty);
        self.flagged(Op::Store(access), Type::VOID, Flags::VOLATILE, &[zero, variable]);
        self.flagged(Op::Store(access), Type::VOID, Flags::empty(), &[value, variable]);
        self.flagged(Op::Load(access), ty, Flags::VOLATILE, &[variable])
    }
}
