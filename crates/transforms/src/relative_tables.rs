//! Turns a table of 32-bit distances back into the table of pointers that LLVM's optimiser made it
//! from.
//!
//! That saves relocations on a CPU. On a device, two variables may lie further apart than 32 bits
//! can say.
//!
//! ```text
//! @t = [i32 trunc (sub (@a, @t)), ...]              @t = [ptr @a, ...]
//! %p = call @llvm.load.relative(ptr @t, %offset)    %p = load ptr, @t[%offset / 4]
//! ```

use std::convert::Infallible;

use hashbrown::HashMap;
use spirv_llc_ir::{
    BinaryOp, CastOp, Dfg, Edit, FunctionData, GlobalValue, Module, Op, Type, Value, Variable,
};

use crate::Bodies;

fn is_relative_load(function: &FunctionData) -> bool {
    function.name.starts_with("llvm.load.relative.")
}

/// Whether [`lower`] may have work.
pub fn are_declared(module: &Module) -> bool {
    module.functions.values().any(is_relative_load)
}

/// The table that an instruction loads from, if it is such a load.
fn table_of(module: &Module, dfg: &Dfg, inst: Value) -> Option<Variable> {
    let (Op::Call(callee), &[table, offset]) = (dfg[inst].op, dfg.operands(inst)) else {
        return None;
    };
    let Op::Global(GlobalValue::Variable(table)) = dfg[table].op else { return None };
    (is_relative_load(&module.functions[callee]) && dfg.ty(offset).is_int()).then_some(table)
}

/// The pointers whose distances a table holds, if it is one that only this module reads.
fn targets(module: &Module, table: Variable) -> Option<Vec<Value>> {
    let constants = &module.constants;
    let operand_of =
        |value: Value, op: Op| (constants[value].op == op).then(|| constants.operands(value)[0]);
    let target = |&entry: &Value| {
        let distance = operand_of(entry, Op::Cast(CastOp::Trunc)).unwrap_or(entry);
        let target = operand_of(distance, Op::Binary(BinaryOp::Sub))?;
        let base = operand_of(constants.operands(distance)[1], Op::Cast(CastOp::PtrToInt))?;
        let is_from_table = constants[base].op == Op::Global(GlobalValue::Variable(table));
        operand_of(target, Op::Cast(CastOp::PtrToInt))
            .filter(|_| is_from_table && constants.ty(entry) == Type::I32)
    };
    let data = &module.variables[table];
    let entries = data.initializer.filter(|_| data.is_constant && data.linkage.is_local())?;
    let targets: Vec<Value> =
        constants.operands(entries).iter().map(target).collect::<Option<_>>()?;
    let ty = constants.ty(*targets.first()?);
    targets.iter().all(|&target| constants.ty(target) == ty).then_some(targets)
}

/// Rewrites each such table and its loads. The optimiser leaves it no other use.
pub fn lower(module: &mut Module, bodies: &mut Bodies) {
    let mut pointer_types = HashMap::<Variable, Option<Type>>::new();
    for (_, body) in bodies.iter() {
        for inst in body.insts() {
            let Some(table) = table_of(module, &body.dfg, inst) else { continue };
            pointer_types.entry(table).or_insert_with(|| {
                let targets = targets(module, table)?;
                let pointer = module.constants.ty(targets[0]);
                let data = &mut module.variables[table];
                data.ty = module.types.array(pointer, targets.len() as u64);
                data.align = None;
                data.initializer = Some(module.constants.aggregate(data.ty, &targets));
                Some(pointer)
            });
        }
    }
    for (_, body) in bodies {
        let is_wanted = |dfg: &Dfg, inst: Value| {
            table_of(module, dfg, inst)
                .is_some_and(|table| pointer_types[&table] == Some(dfg.ty(inst)))
        };
        let Ok(()) = body.rewrite(&module.types, is_wanted, |b, load| {
            let pointer = b.ty(load);
            let [table, offset] = b.args(load);
            let index = b.binary_with(BinaryOp::LShr, offset, 2);
            let entry = b.gep(pointer, table, &[index]);
            Ok::<_, Infallible>(Edit::Replace(b.load(pointer, entry, b.types.align(pointer))))
        });
    }
}
