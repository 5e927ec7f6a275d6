//! Declares each builtin function that a module's instructions will call.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{
    Body, EntityRef, Function, FunctionData, FunctionFlags, GlobalValue, Module, ParamAttributes,
    ParamFlags, Type,
};
use spirv_llc_mc_desc::Opcode;

use crate::Result;
use crate::body::{Decoder, as_code, becomes_call};
use crate::context::{Context, Meaning};
use crate::outline::UniqueNames;

/// A function that an instruction wants to call.
#[derive(Clone, Copy)]
pub(super) struct Callee<'a> {
    pub(super) symbol: &'a str,
    pub(super) signature: Type,
    pub(super) flags: FunctionFlags,
    /// What its first parameter points to, if that is `sret`.
    pub(super) struct_result: Option<Type>,
}

impl<'a> Callee<'a> {
    pub(super) fn new(symbol: &'a str, signature: Type) -> Self {
        Self { symbol, signature, flags: FunctionFlags::empty(), struct_result: None }
    }

    fn declaration(self) -> FunctionData {
        let mut data = FunctionData::new(self.symbol.into(), self.signature);
        data.attributes.flags = self.flags;
        data.attributes.params.extend(self.struct_result.map(|ty| ParamAttributes {
            flags: ParamFlags::STRUCT_RET,
            pointee: Some(ty),
            ..ParamAttributes::default()
        }));
        data
    }
}

/// The functions that builtins call, by symbol. A mangling leaves out the result, so one symbol may
/// be wanted with several signatures.
#[derive(Default)]
pub(crate) struct Declarations(HashMap<Box<str>, SmallVec<[(Type, Function); 1]>>);

/// How a [`Decoder`] comes by the functions that it calls.
pub(crate) enum Callees<'a> {
    /// It may call none.
    None,
    /// One that is new joins the list, which will follow the module's functions.
    Declaring(&'a mut Declarations, &'a mut Vec<FunctionData>),
    Declared(&'a Declarations),
}

impl Callees<'_> {
    pub(super) fn find(&mut self, module: &Module, callee: Callee<'_>) -> Option<Function> {
        match self {
            Self::None => None,
            Self::Declared(declarations) => declarations.get(callee),
            Self::Declaring(declarations, added) => declarations.get(callee).or_else(|| {
                let function = Function::new(module.functions.len() + added.len());
                added.push(callee.declaration());
                declarations.insert(callee.symbol, callee.signature, function);
                Some(function)
            }),
        }
    }
}

impl Declarations {
    fn get(&self, callee: Callee<'_>) -> Option<Function> {
        let overloads = self.0.get(callee.symbol)?;
        overloads.iter().find(|known| known.0 == callee.signature).map(|known| known.1)
    }

    fn insert(&mut self, symbol: &str, signature: Type, function: Function) {
        self.0.entry(symbol.into()).or_default().push((signature, function));
    }

    /// Adds to a module all that its instructions will call. `symbols` holds its globals' names.
    pub(crate) fn survey(
        cx: &Context,
        module: &mut Module,
        symbols: &mut UniqueNames,
    ) -> Result<Self> {
        // The module may import such a function itself. To the compiler, a definition is no builtin.
        let mut declarations = Self::default();
        for (function, data) in &module.functions {
            if !(data.linkage.is_local() || data.is_defined && cx.options.for_compiler) {
                declarations.insert(&data.name, data.signature, function);
            }
        }

        let mut added = Vec::new();
        let mut scratch = Body::default();
        let mut survey = |inst| {
            const MAX_SCRATCH: usize = 1 << 10;
            if scratch.order.is_empty() || scratch.dfg.len() > MAX_SCRATCH {
                scratch = Body::default();
                scratch.append_block();
            }
            let callees = Callees::Declaring(&mut declarations, &mut added);
            Decoder::survey(cx, module, &mut scratch, callees, inst)
        };
        for definition in cx.index.preamble() {
            if matches!(cx.meaning(definition.result), Meaning::Constant(it) if it.is_computed) {
                let inst = as_code(definition)?;
                let is_variable =
                    matches!(inst.opcode, Opcode::Variable | Opcode::UntypedVariableKHR);
                if is_variable || becomes_call(cx, inst) {
                    survey(inst)?;
                }
            }
        }
        for span in &cx.index.functions {
            let code = cx.index.insts(span).skip(1);
            let code = code.filter(|inst| inst.opcode != Opcode::FunctionParameter);
            code.filter(|&inst| becomes_call(cx, inst)).try_for_each(&mut survey)?;
        }
        add_to(module, added, symbols);
        Ok(declarations)
    }
}

/// A builtin takes its name from a global that only this module sees.
fn add_to(module: &mut Module, added: Vec<FunctionData>, symbols: &mut UniqueNames) {
    let locals = module.globals().filter(|&global| module.linkage(global).is_local());
    let mut locals: HashMap<Box<str>, GlobalValue> =
        locals.map(|global| (module.name(global).into(), global)).collect();
    for mut data in added {
        let unique = symbols.claim(data.name.to_string());
        match locals.remove(&data.name) {
            Some(GlobalValue::Function(local)) => module.functions[local].name = unique,
            Some(GlobalValue::Variable(local)) => module.variables[local].name = unique,
            _ => data.name = unique,
        }
        module.functions.push(data);
    }
}
