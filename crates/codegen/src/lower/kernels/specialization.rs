//! Copies a function for each set of objects that its callers pass it.
//!
//! ```text
//! call void @fill(ptr @table)    call void @fill.0()          ; names @table itself
//! call void @fill(ptr %row)      call void @fill.1(ptr %row)  ; knows that %row is into @out
//! ```
//!
//! An `alloca` that is passed becomes a private variable first. A parameter that may point into
//! several objects stays as it is, and `forms` makes it a number.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{
    Body, CastOp, Function, FunctionData, Linkage, Module, Op, SecondaryMap, Type, Value, Variable,
};
use spirv_llc_transforms::Bodies;
use spirv_llc_transforms::call_graph::calls;

use super::inlining::order_calls;
use super::memory::{Class, Memory, address_of};
use super::webs::{Root, Source, Webs};
use crate::support::error::{Error, Result};
use crate::support::growth::Growth;
use crate::target::module_info::EntryPoint;

/// The most instructions that the copies of one function may have in all. Further callers pass it
/// numbers.
const MAX_COPIED: usize = 1 << 18;

/// What a copy knows of one argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Known {
    Nothing,
    Null,
    At(Variable, i64),
    Within(Variable),
}

impl Known {
    fn is_passed(self) -> bool {
        matches!(self, Self::Nothing | Self::Within(_))
    }
}

type Key = SmallVec<[Known; 8]>;

pub(crate) fn run(
    module: &mut Module,
    defined: &mut Bodies,
    memory: &mut Memory,
    entries: &[EntryPoint],
    growth: &Growth,
) -> Result<(), Vec<Error>> {
    let mut originals = SecondaryMap::<Function, Option<Body>>::new();
    let listed: Vec<Function> = defined.iter().map(|&(function, _)| function).collect();
    defined.drain(..).for_each(|(function, body)| originals[function] = Some(body));
    let order = order_calls(module, entries, |function| originals[function].as_ref())?;
    let with_callees = |&function: &Function| {
        let callees = originals[function].iter().flat_map(calls).map(|(_, callee)| callee);
        (function, callees.collect())
    };
    memory.call_graph = order.iter().rev().map(with_callees).collect();

    // Only the functions that take pointers are ever copied.
    for function in listed {
        if module.signature(function).params.iter().any(|ty| ty.is_pointer()) {
            module.functions[function].is_defined = false;
        } else {
            defined.extend(originals[function].take().map(|body| (function, body)));
        }
    }

    let mut copier = Copier {
        module,
        memory,
        growth,
        originals,
        copies: HashMap::new(),
        copied_sizes: SecondaryMap::new(),
        pending: Vec::new(),
    };
    let mut next = 0;
    while let Some((function, body)) = defined.get_mut(next) {
        copier.redirect_calls(*function, body).map_err(|fault| {
            vec![*fault.locate(copier.module, &copier.module.functions[*function].name, body)]
        })?;
        defined.append(&mut copier.pending);
        next += 1;
    }
    Ok(())
}

struct Copier<'a> {
    module: &'a mut Module,
    memory: &'a mut Memory,
    growth: &'a Growth,
    originals: SecondaryMap<Function, Option<Body>>,
    copies: HashMap<(Function, Key), Function>,
    copied_sizes: SecondaryMap<Function, usize>,
    /// The copies whose own calls are still to be redirected.
    pending: Bodies,
}

impl Copier<'_> {
    fn redirect_calls(&mut self, function: Function, body: &mut Body) -> Result<()> {
        let is_copied = |&(_, callee): &(Value, Function)| self.originals[callee].is_some();
        let sites: Vec<(Value, Function)> = calls(body).filter(is_copied).collect();
        if sites.is_empty() {
            return Ok(());
        }

        let mut webs = self.trace(function, body);
        let arguments = sites.iter().flat_map(|&(call, _)| body.dfg.operands(call));
        let alloca_of = |&argument: &Value| match webs.root(argument)? {
            Root::Alloca(alloca) => Some(alloca),
            Root::Variable(_) => None,
        };
        let allocas: Vec<Value> = arguments.filter_map(alloca_of).collect();
        if !allocas.is_empty() {
            self.memory.hoist(self.module, function, body, &allocas)?;
            webs = self.trace(function, body);
        }

        for (call, callee) in sites {
            let arguments = body.dfg.operands(call);
            let mut key: Key = arguments.iter().map(|&value| self.known(&webs, value)).collect();
            if self.copied_sizes[callee] > MAX_COPIED
                && !self.copies.contains_key(&(callee, key.clone()))
            {
                key.fill(Known::Nothing);
            }
            let passed = arguments.iter().zip(&key).filter(|(_, known)| known.is_passed());
            let passed: SmallVec<[Value; 8]> = passed.map(|(&value, _)| value).collect();
            body.dfg[call].op = Op::Call(self.copy(callee, key)?);
            body.dfg.set_operands(call, &passed);
        }
        Ok(())
    }

    fn trace(&self, function: Function, body: &Body) -> Webs {
        Webs::of(&self.module.types, body, &self.memory.anchors[function], |_| false)
    }

    fn known(&self, webs: &Webs, argument: Value) -> Known {
        let Some(pointer) = webs.pointer(argument) else { return Known::Nothing };
        let Some(Root::Variable(variable)) = webs.root(argument) else {
            return if pointer.source == Source::Null { Known::Null } else { Known::Nothing };
        };
        // A constant offset lets a variable keep its type. A buffer has none to keep.
        let class = self.memory.class(self.module, variable);
        match pointer.offset {
            Some(offset) if offset == 0 || matches!(class, Class::Private | Class::Local) => {
                Known::At(variable, offset)
            }
            _ => Known::Within(variable),
        }
    }

    fn copy(&mut self, original: Function, key: Key) -> Result<Function> {
        if let Some(&copy) = self.copies.get(&(original, key.clone())) {
            return Ok(copy);
        }
        let source = self.originals[original].as_ref().expect("only definitions are copied");
        let module = &*self.module;
        let mut body = Body::default();
        self.growth.track(&mut body, |body| {
            body.clone_from(source);
            bind_parameters(module, body, &key);
            Ok(())
        })?;
        self.copied_sizes[original] += body.insts().count();

        let params: Vec<Type> = body.params.iter().map(|&param| body.dfg.ty(param)).collect();
        let mut data = FunctionData {
            name: format!("{}.{}", module.functions[original].name, self.copies.len()).into(),
            signature: module.types.function(module.signature(original).result, &params),
            linkage: Linkage::Internal,
            is_defined: true,
            ..module.functions[original].clone()
        };
        data.attributes.params = Default::default();
        let copy = self.module.functions.push(data);

        let anchor = |known: &Known| {
            if let Known::Within(variable) = *known { Some(variable) } else { None }
        };
        self.memory.anchors[copy] =
            key.iter().filter(|known| known.is_passed()).map(anchor).collect();
        self.memory.note_copy(copy, original);
        self.copies.insert((original, key), copy);
        self.pending.push((copy, body));
        Ok(copy)
    }
}

/// Replaces the parameters that are known by their values, and numbers the rest anew.
fn bind_parameters(module: &Module, body: &mut Body, key: &[Known]) {
    let params = std::mem::take(&mut body.params);
    body.build_at_entry(&module.types, |b| {
        for (param, &known) in params.into_iter().zip(key) {
            let value = match known {
                Known::Nothing | Known::Within(_) => {
                    b.body.dfg[param].op = Op::Param(b.body.params.len() as u32);
                    b.body.params.push(param);
                    continue;
                }
                Known::Null => b.zero(b.ty(param)),
                Known::At(variable, offset) => {
                    let start = address_of(b, module, variable);
                    let place = b.byte_offset(start, offset as u64);
                    b.cast(CastOp::AddrSpaceCast, place, b.ty(param))
                }
            };
            b.body.dfg.replace(param, value);
        }
    });
    body.forget_param_names();
    body.dfg.resolve_aliases();
}
