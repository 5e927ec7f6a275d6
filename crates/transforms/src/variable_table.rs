//! Leaves only the entry points naming certain variables. Each lists the addresses in a table of
//! its own, and passes that to the functions which lead to a use:
//!
//! ```text
//! define internal void @count() {         define internal void @count(ptr %table) {
//!   store i32 1, ptr @total                 %total = load ptr, ptr %table
//! }                                         store i32 1, ptr %total
//!                                         }
//! ```

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    Body, Builder, Dfg, Function, GlobalValue, Module, Op, Type, Value, Variable, VariableData,
};

use crate::Bodies;
use crate::call_graph::{Callers, calls};
use crate::extra_parameters;

/// Moves the addresses of the variables that `is_listed` picks, which share an address space. No
/// constant in a body holds an address.
pub fn lower(module: &mut Module, bodies: &mut Bodies, is_listed: impl Fn(&VariableData) -> bool) {
    let callers = Callers::of(bodies);
    let mut table = Table::default();
    let mut users = HashSet::new();
    for (function, body) in bodies.iter().filter(|(function, _)| callers.is_called(*function)) {
        for (_, variable) in addresses(&body.dfg) {
            if is_listed(&module.variables[variable]) {
                users.insert(*function);
                table.add(variable);
            }
        }
    }
    if users.is_empty() {
        return;
    }
    let carriers = callers.closure(users.iter().copied());
    let added = [Type::pointer(module.types.data_layout.alloca_space)];
    let receivers = extra_parameters::add(module, bodies, &callers, &carriers, &added, "tabled");

    let with_parameter: HashSet<Function> = receivers.values().copied().collect();
    for (function, body) in bodies {
        let pointer = if with_parameter.contains(function) {
            table.read(module, body)
        } else if carriers.contains(function) {
            body.build_at_entry(&module.types, |b| table.write(module, b))
        } else {
            continue;
        };
        for (call, callee) in calls(body).collect::<Vec<_>>() {
            let Some(&receiver) = receivers.get(&callee) else { continue };
            let operands = [body.dfg.operands(call), &[pointer]].concat();
            body.dfg[call].op = Op::Call(receiver);
            body.dfg.set_operands(call, &operands);
        }
    }
}

/// The values that are addresses of variables.
fn addresses(dfg: &Dfg) -> impl Iterator<Item = (Value, Variable)> {
    dfg.iter().filter_map(|(value, node)| match node.op {
        Op::Global(GlobalValue::Variable(variable)) => Some((value, variable)),
        _ => None,
    })
}

#[derive(Default)]
struct Table {
    variables: Vec<Variable>,
    positions: HashMap<Variable, u64>,
}

impl Table {
    fn add(&mut self, variable: Variable) {
        if self.positions.try_insert(variable, self.variables.len() as u64).is_ok() {
            self.variables.push(variable);
        }
    }

    fn entry_type(&self, module: &Module) -> Type {
        module.address_type(GlobalValue::Variable(self.variables[0]))
    }

    /// Fills a new table, and gives its address.
    fn write(&self, module: &Module, b: &mut Builder<'_>) -> Value {
        let ty = self.entry_type(module);
        let table = b.alloca(b.types.array(ty, self.variables.len() as u64));
        for (position, &variable) in (0..).zip(&self.variables) {
            let address = b.body.dfg.leaf(Op::Global(GlobalValue::Variable(variable)), ty);
            let entry = b.byte_offset(table, position * b.types.size(ty));
            b.store(address, entry, b.types.align(ty));
        }
        table
    }

    /// Makes a body take its addresses from the table in its last parameter, and gives that.
    fn read(&self, module: &Module, body: &mut Body) -> Value {
        let ty = self.entry_type(module);
        let table = *body.params.last().expect("the parameter has been added");
        let listed: Vec<(Value, u64)> = addresses(&body.dfg)
            .filter(|&(address, _)| body.dfg.ty(address) == ty)
            .filter_map(|(address, variable)| Some((address, *self.positions.get(&variable)?)))
            .collect();
        body.build_at_entry(&module.types, |b| {
            let mut loaded = HashMap::new();
            for (address, position) in listed {
                let load = *loaded.entry(position).or_insert_with(|| {
                    let entry = b.byte_offset(table, position * b.types.size(ty));
                    b.load(ty, entry, b.types.align(ty))
                });
                b.body.dfg.replace(address, load);
            }
        });
        body.dfg.resolve_aliases();
        table
    }
}
