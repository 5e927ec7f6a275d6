//! Turns legal IR into SPIR-V words, in one walk of each function.
//!
//! ```text
//! %x = load i32, ptr %p, align 4      %x = OpLoad %uint %p Aligned 4
//! %y = add i32 %x, 1                  %y = OpIAdd %uint %x %uint_1
//! %f = load float, ptr %p, align 4    %cast = OpBitcast %ptr_to_float %p
//!                                     %f = OpLoad %float %cast Aligned 4
//! ```
//!
//! The words go to a fragment, with ids that are not final. A constant is requested at its first
//! use, and a pointer is cast wherever a use needs another pointee than the one that it has.

mod addresses;
mod arithmetic;
mod calls;
mod casts;
mod composites;
mod control_flow;
mod debug_records;
mod decorations;
mod memory;
mod operands;
mod scopes;
mod spirv_ops;

use hashbrown::HashMap;
use spirv_llc_ir::{
    Block, Body, Dfg, EntityRef, Flags, Function, Node, Op, OpKinds, Type, Types, Value,
};
use spirv_llc_mc_desc::{FPFastMathMode, Opcode};

use crate::emit::call_lowering;
use crate::emit::debug_info::Tracker;
use crate::emit::fragment::{Fragment, Ref, Uses};
use crate::emit::pointee_types::as_pointer;
use crate::emit::program::Program;
use crate::support::error::{Fault, Result};
use crate::support::type_cache::TypeCache;
use crate::target::opcodes::FunnelShift;
use crate::target::structure::Structure;

/// Above the usual mean, so that the words seldom have to move.
const WORDS_PER_INSTRUCTION: usize = 8;

/// A value in SPIR-V.
#[derive(Clone, Copy)]
struct Selected {
    id: Ref,
    /// What a pointer points to; `void` for any other value.
    pointee: Type,
}

impl Selected {
    const NONE: Self = Self { id: Ref::NONE, pointee: Type::VOID };
}

impl From<Ref> for Selected {
    #[inline]
    fn from(id: Ref) -> Self {
        Self { id, pointee: Type::VOID }
    }
}

struct Selector<'a, 'f> {
    program: Program<'a>,
    types: &'a Types,
    function: Function,
    body: &'f Body,
    dfg: &'f Dfg,
    structure: &'f Structure,
    out: &'f mut Fragment<'a>,
    uses: Uses,
    /// By value, what it became; `NONE` until it is selected.
    values: Vec<Selected>,
    labels: Vec<Ref>,
    block: Block,
    /// The latest cast of each pointer to each pointee, with its block.
    casts: HashMap<(Ref, Type), (Block, Ref)>,
    strides: TypeCache<Option<u64>>,
    /// How the latest constant offset stepped over whole elements.
    last_stepping: Option<addresses::Stepping>,
    phis: control_flow::Phis,
    /// With a `freeze` about, `undef` must be one fixed value wherever it flows.
    undef_is_zero: bool,
    /// The latest mask whose capability was required.
    last_fast_math_mode: FPFastMathMode,
    /// Where the code of the latest instruction with metadata starts.
    first_word: usize,
}

/// Appends a function's definition to `out`.
pub(crate) fn select<'a>(
    program: Program<'a>,
    function: Function,
    body: &Body,
    structure: &Structure,
    out: &mut Fragment<'a>,
) -> Result<()> {
    out.function = function;
    out.code.reserve(WORDS_PER_INSTRUCTION * body.blocks.values().map(Vec::len).sum::<usize>());
    let mut selector = Selector {
        program,
        types: program.types,
        function,
        body,
        dfg: &body.dfg,
        structure,
        out,
        uses: Uses::default(),
        values: vec![Selected::NONE; body.dfg.len()],
        labels: vec![Ref::NONE; body.blocks.len()],
        block: body.entry(),
        casts: HashMap::new(),
        strides: TypeCache::default(),
        last_stepping: None,
        phis: control_flow::Phis::default(),
        undef_is_zero: false,
        last_fast_math_mode: FPFastMathMode::None,
        first_word: 0,
    };
    selector.select_function()?;
    selector.out.uses.push((function, selector.uses));
    Ok(())
}

impl Selector<'_, '_> {
    fn select_function(&mut self) -> Result<()> {
        let body = self.body;
        let params =
            call_lowering::begin_function(self.program, self.function, Some(body), self.out)?;
        for (&param, (id, ty)) in body.params.iter().zip(params) {
            let pointee = as_pointer(self.types, ty).map_or(Type::VOID, |pointer| pointer.0);
            self.values[param.index()] = Selected { id, pointee };
        }

        // A branch may name a block that comes later.
        for block in &body.order {
            self.labels[block.index()] = self.out.fresh();
        }

        // The function's variables must follow its first label at once, even before debug
        // instructions.
        self.out.code.push(Opcode::Label, &[self.label(body.entry())]);
        self.survey()?;
        let mut tracker = Tracker::begin(self.program, self.function, body, self.out);

        // Blocks follow their dominators, so every operand but a phi's has its id when it is used.
        for &block in &body.order {
            self.block = block;
            if block != body.entry() {
                self.out.code.push(Opcode::Label, &[self.label(block)]);
            }
            let insts = &body.blocks[block];
            match &mut tracker {
                None => self.select_each(insts)?,
                Some(tracker) => {
                    for &inst in insts {
                        self.describe(tracker, inst);
                        self.select_each(&[inst])?;
                    }
                }
            }
        }

        self.fill_phis();
        self.out.code.push(Opcode::FunctionEnd, &[]);
        self.out.fault.take().map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn select_each(&mut self, insts: &[Value]) -> Result<()> {
        let dfg = self.dfg;
        for &inst in insts {
            let node = &dfg[inst];
            let selected = match node.flags.contains(Flags::ATTACHED) {
                true => self.select_attached(inst),
                false => self.select_inst(inst, node),
            };
            self.values[inst.index()] = selected;
            self.check(inst)?;
        }
        Ok(())
    }

    /// What must be done before any instruction: SPIR-V wants variables first, and phis cast in
    /// their predecessors.
    fn survey(&mut self) -> Result<()> {
        let body = self.body;
        let dfg = self.dfg;
        if dfg.may_have(OpKinds::ALLOCA | OpKinds::FREEZE) {
            for inst in body.insts() {
                match dfg[inst].op {
                    Op::Alloca(ty, align) => {
                        self.values[inst.index()] = self.variable(inst, ty, align);
                        self.check(inst)?;
                    }
                    Op::Freeze => self.undef_is_zero = true,
                    _ => {}
                }
            }
        }
        let phis = body.order.iter().flat_map(|&block| body.phis(block));
        for &phi in phis.filter(|&&phi| dfg.ty(phi).is_pointer()) {
            self.phis.add_pointer_edges(dfg, phi);
        }
        Ok(())
    }

    /// Takes the fault that selecting `inst` left in the fragment, if it left one.
    #[inline]
    fn check(&mut self, inst: Value) -> Result<()> {
        if self.out.fault.is_none() {
            Ok(())
        } else {
            self.out.fault.take().map_or(Ok(()), |f| Err(f.at(inst)))
        }
    }

    /// The commonest operations are selected inside the caller's loop.
    #[inline(always)]
    fn select_inst(&mut self, inst: Value, node: &Node) -> Selected {
        match node.op {
            Op::Load(access) if access.ordering.is_none() => self.load(inst, node, access.align),
            Op::Store(access) if access.ordering.is_none() => self.store(inst, node, access.align),
            Op::Gep(source) => self.gep(inst, node, source),
            Op::Binary(op) => self.binary(inst, node, op).into(),
            Op::Intrinsic(_) if let Some(shift) = FunnelShift::of(self.dfg, inst) => {
                self.funnel_shift(node.ty, &shift).into()
            }
            _ => self.select_other(inst),
        }
    }

    #[inline(never)]
    fn select_other(&mut self, inst: Value) -> Selected {
        match self.dfg[inst].op {
            Op::FNeg => self.negate(inst).into(),
            Op::ICmp(predicate) => self.compare_ints(inst, predicate).into(),
            Op::FCmp(predicate) => self.compare_floats(inst, predicate).into(),
            Op::Cast(op) => self.cast(inst, op),
            Op::Select => self.select(inst),
            Op::Freeze => self.selected(self.dfg.operands(inst)[0]),
            Op::Phi(_) => self.phi(inst),
            Op::ExtractElement => self.extract_element(inst).into(),
            Op::InsertElement => self.insert_element(inst).into(),
            Op::Shuffle(mask) => self.with_literals(Opcode::VectorShuffle, inst, mask),
            Op::ExtractValue(path) => self.with_literals(Opcode::CompositeExtract, inst, path),
            Op::InsertValue(path) => self.with_literals(Opcode::CompositeInsert, inst, path),
            Op::Alloca(..) => self.address_of_variable(inst),
            Op::MemCopy(destination, source) => self.copy_memory(inst, destination, source),
            Op::Call(callee) => self.call(inst, callee),
            Op::CallIndirect(signature) => self.call_indirect(inst, signature),
            Op::Target(op) => self.spirv_op(inst, op),
            Op::Debug(_) => Selected::NONE,
            op if op.is_terminator() => self.terminator(inst),
            _ => self.refuse("this instruction has no SPIR-V equivalent on this target"),
        }
    }

    #[cold]
    fn refuse(&mut self, message: impl Into<String>) -> Selected {
        self.out.fail(Fault::unsupported(message));
        Selected { id: Ref::NONE, pointee: Type::I8 }
    }

    fn label(&self, block: Block) -> u32 {
        self.labels[block.index()].into()
    }

    /// An instruction of every target, with the IR's own operands and type, none of them a pointer
    /// result.
    #[inline]
    fn simple(&mut self, opcode: Opcode, inst: Value) -> Ref {
        let ty = self.out.ty(self.dfg.ty(inst));
        let id = match *self.dfg.operands(inst) {
            [left, right] => {
                let operands = [self.value(left), self.value(right)];
                self.out.define_pair(opcode, ty, operands)
            }
            ref operands => {
                let operands = self.values_of(operands);
                self.out.define_core(opcode, ty, &operands)
            }
        };
        self.decorate_result(inst, id);
        id
    }
}
