//! The instructions with which geometry, mesh and task shaders hand on their work.
//!
//! ```text
//! call void @__spirv_EmitVertex()                             OpEmitVertex
//! call void @__spirv_EmitMeshTasksEXT(i32 %x, i32 1, i32 1)   OpEmitMeshTasksEXT %x, 1, 1
//! ret void                                                    unreachable
//! ```
//!
//! They are no rows of `builtins`, because each belongs to one stage and one ends its block. This
//! follows logical addressing, which has shown what variable a task's payload is.

use hashbrown::HashMap;
use spirv_llc_ir::{Body, Builder, Dfg, Edit, Function, Module, Op, Type, Value};
use spirv_llc_mc_desc::{ExecutionModel as Model, Opcode};
use spirv_llc_transforms::block_order::order_blocks;

use crate::lower::builtins::plain_name;
use crate::lower::context::Context;
use crate::lower::entry_points::Callers;
use crate::support::error::{Fault, Result};
use crate::target::spaces;
use crate::target::spirv_op::SpirvBuilder;

#[derive(Clone, Copy)]
struct Row {
    opcode: Opcode,
    stage: Model,
    /// How many `i32`s it takes.
    words: usize,
}

const ROWS: [Row; 6] = [
    Row { opcode: Opcode::EmitVertex, stage: Model::Geometry, words: 0 },
    Row { opcode: Opcode::EndPrimitive, stage: Model::Geometry, words: 0 },
    Row { opcode: Opcode::EmitStreamVertex, stage: Model::Geometry, words: 1 },
    Row { opcode: Opcode::EndStreamPrimitive, stage: Model::Geometry, words: 1 },
    Row { opcode: Opcode::SetMeshOutputsEXT, stage: Model::MeshEXT, words: 2 },
    Row { opcode: Opcode::EmitMeshTasksEXT, stage: Model::TaskEXT, words: 3 },
];

/// Those that a module declares.
pub(crate) struct StageInstructions(HashMap<Function, Row>);

impl StageInstructions {
    /// `None` if it declares none.
    pub(crate) fn look_up(module: &Module) -> Option<Self> {
        let declared = module.functions.iter().filter(|(_, data)| !data.is_defined);
        let found = declared.filter_map(|(function, data)| {
            let opcode = Opcode::from_name(plain_name(&data.name).strip_prefix("__spirv_")?)?;
            Some((function, *ROWS.iter().find(|row| row.opcode == opcode)?))
        });
        Some(Self(found.collect())).filter(|found| !found.0.is_empty())
    }

    fn of_call(&self, dfg: &Dfg, inst: Value) -> Option<Row> {
        if let Op::Call(callee) = dfg[inst].op { self.0.get(&callee).copied() } else { None }
    }

    pub(crate) fn lower(&self, cx: Context<'_>, body: &mut Body, callers: &Callers) -> Result<()> {
        cx.rewrite(
            body,
            |dfg, inst| self.of_call(dfg, inst).is_some(),
            |b, inst| {
                let row = self.of_call(&b.body.dfg, inst).expect("only such calls are visited");
                callers.need_stage(row.stage, row.opcode)?;
                let args = b.operands(inst);
                check_call(b, row, b.ty(inst), &args)?;
                b.spirv(row.opcode, Type::VOID, &args);
                if row.opcode == Opcode::EmitMeshTasksEXT {
                    b.inst(Op::Unreachable, Type::VOID, &[]);
                    b.start_dead_block();
                }
                Ok(Edit::Remove)
            },
        )?;
        order_blocks(body);
        Ok(())
    }
}

fn check_call(b: &Builder<'_>, row: Row, result: Type, args: &[Value]) -> Result<()> {
    let Row { opcode, words, .. } = row;
    let dfg = &b.body.dfg;
    let misfit = || {
        Fault::invalid(format!("{opcode} takes {words} arguments of type `i32`, and has no result"))
    };
    let (counts, rest) = args.split_at_checked(words).ok_or_else(misfit)?;
    if result != Type::VOID || counts.iter().any(|&count| dfg.ty(count) != Type::I32) {
        return Err(misfit());
    }
    match (opcode, rest) {
        (Opcode::EmitStreamVertex | Opcode::EndStreamPrimitive, [])
            if dfg.as_unsigned(counts[0]).is_none() =>
        {
            Err(Fault::unsupported(format!("the stream of {opcode} must be a constant")))
        }
        (_, []) => Ok(()),
        (Opcode::EmitMeshTasksEXT, &[payload]) => {
            let is_variable = matches!(dfg[payload].op, Op::Global(_));
            if is_variable && dfg.ty(payload) == Type::pointer(spaces::TASK_PAYLOAD) {
                return Ok(());
            }
            Err(Fault::invalid("a task's payload must be a whole variable in address space 14"))
        }
        _ => Err(misfit()),
    }
}
