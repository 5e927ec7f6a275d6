//! The functions that `llvm.global_ctors` and `llvm.global_dtors` list.

use spirv_llc_ir::{Function, GlobalValue, Module, Op, STRUCTOR_ARRAYS, Type, Value, Variable};

/// One of the two lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Structors {
    /// `llvm.global_ctors`.
    Constructors,
    /// `llvm.global_dtors`.
    Destructors,
}

impl Structors {
    /// Each list.
    pub const BOTH: [Self; 2] = [Self::Constructors, Self::Destructors];

    /// The name of the variable that holds the list.
    pub const fn array_name(self) -> &'static str {
        let [constructors, destructors] = STRUCTOR_ARRAYS;
        match self {
            Self::Constructors => constructors,
            Self::Destructors => destructors,
        }
    }

    /// That variable, if the module has it.
    pub fn array(self, module: &Module) -> Option<Variable> {
        module
            .variables
            .iter()
            .find(|(_, data)| &*data.name == self.array_name())
            .map(|(variable, _)| variable)
    }

    /// The functions, in the order that they must run.
    pub fn functions(self, module: &Module) -> Vec<Function> {
        let Some(entries) =
            self.array(module).and_then(|array| module.variables[array].initializer)
        else {
            return Vec::new();
        };
        let entries = module.constants.operands(entries).iter();
        let mut listed: Vec<(u64, Function)> =
            entries.filter_map(|&entry| listed_function(module, entry)).collect();
        listed.sort_by_key(|&(priority, _)| priority);
        if self == Self::Destructors {
            listed.reverse();
        }
        listed.into_iter().map(|(_, function)| function).collect()
    }
}

/// An entry's priority and function. C++ for OpenCL lists a kernel, which the host launches by
/// name.
fn listed_function(module: &Module, entry: Value) -> Option<(u64, Function)> {
    let dfg = &module.constants;
    let &[priority, address, ..] = dfg.operands(entry) else { return None };
    let address =
        if let Op::Cast(_) = dfg[address].op { dfg.operands(address)[0] } else { address };
    let Op::Global(GlobalValue::Function(function)) = dfg[address].op else { return None };
    let data = &module.functions[function];
    let is_callable = !data.is_kernel() && data.signature == module.types.function(Type::VOID, &[]);
    is_callable.then_some((dfg.as_unsigned(priority)?, function))
}
