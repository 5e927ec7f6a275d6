//! Which functions and variables a module's roots reach.
//!
//! Taking a function's address does not by itself reach its code. That needs an indirect call which
//! fits it too, so a table of virtual functions that nothing calls through brings in none of them.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    AddressSpace, Alias, Block, Body, Dfg, EntityRef, Function, GlobalValue, Linkage, Module, Op,
    OpKinds, SecondaryMap, Type, Types, Value, Variable, VariableData,
};

use crate::Bodies;

/// The result and the arguments of an indirect call, as a signature that is not variadic.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallShape(pub(crate) Type);

impl CallShape {
    /// The shape of an [`Op::CallIndirect`].
    pub fn of(types: &Types, dfg: &Dfg, call: Value) -> Self {
        let arguments: Vec<Type> =
            dfg.operands(call)[1..].iter().map(|&argument| dfg.ty(argument)).collect();
        Self(types.function(dfg.ty(call), &arguments))
    }

    /// Whether such a call may be to `function`.
    pub fn fits(self, module: &Module, function: Function) -> bool {
        let own = module.signature(function);
        let takes_more = |call: &spirv_llc_ir::FunctionType| {
            own.variadic && call.result == own.result && call.params.starts_with(&own.params)
        };
        module.functions[function].signature == self.0
            || module.types.as_function(self.0).is_some_and(takes_more)
    }
}

/// What one body names.
#[derive(Default)]
pub struct Uses {
    callees: Vec<Function>,
    addresses: Vec<GlobalValue>,
    indirect_calls: Vec<CallShape>,
}

impl Uses {
    /// For a body whose constants hold no addresses. It may list variables that only removed
    /// instructions named.
    pub fn of(types: &Types, body: &Body) -> Self {
        if !body.dfg.may_have(OpKinds::CALL | OpKinds::GLOBAL) {
            return Self::default();
        }
        // Most bodies have lost no block and take no function's address, and then one scan of the
        // nodes will do.
        let mut uses = Self::default();
        let mut is_plain = body.order.len() == body.blocks.len();
        for (_, node) in body.dfg.iter() {
            match node.op {
                Op::Call(callee) => uses.callees.push(callee),
                Op::Global(global @ GlobalValue::Variable(_)) => uses.addresses.push(global),
                Op::Global(_) | Op::CallIndirect(_) => is_plain = false,
                _ => {}
            }
        }
        if is_plain { uses } else { Self::exactly(types, body, |_| true) }
    }

    /// Every call, and the addresses in the blocks that `counts_addresses` picks.
    pub fn exactly(types: &Types, body: &Body, counts_addresses: impl Fn(Block) -> bool) -> Self {
        let dfg = &body.dfg;
        let mut uses = Self::default();
        for &block in &body.order {
            let counts_addresses = counts_addresses(block);
            for &inst in &body.blocks[block] {
                match dfg[inst].op {
                    Op::Call(callee) => uses.callees.push(callee),
                    Op::CallIndirect(_) => {
                        uses.indirect_calls.push(CallShape::of(types, dfg, inst))
                    }
                    Op::Debug(_) => continue,
                    _ => {}
                }
                for &operand in dfg.operands(inst).iter().filter(|_| counts_addresses) {
                    if let Op::Global(global) = dfg[operand].op {
                        uses.addresses.push(global);
                    }
                }
            }
        }
        uses
    }
}

/// A search in progress. What it reaches does not depend on the order in which it is given bodies.
pub struct Search<'a> {
    module: &'a Module,
    /// Whether a function can be called, once its address is taken, in ways that the search does
    /// not see.
    is_called_unseen: &'a (dyn Fn(Function) -> bool + Sync),
    reached: Reached,
    /// The definitions that have been reached, and not yet handed out.
    pending: Vec<Function>,
    is_constant_seen: Vec<bool>,
    shapes: HashSet<CallShape>,
    /// The functions whose address is taken and which no call fits yet, each with what took it.
    /// They are listed under their signatures, or if variadic under `None`.
    waiting: HashMap<Option<Type>, Vec<(Function, GlobalValue)>>,
}

/// What a search found.
#[derive(Default)]
pub struct Reached {
    /// Each global with the first that was found to name it; a root has none.
    users: HashMap<GlobalValue, Option<GlobalValue>>,
    /// In the order that they were found.
    addressed: Vec<Function>,
    is_addressed: SecondaryMap<Function, bool>,
}

impl<'a> Search<'a> {
    /// Starts from `roots`. All that the initialiser of an `llvm.*` variable among them names is a
    /// root too.
    pub fn new(
        module: &'a Module,
        roots: &[GlobalValue],
        is_called_unseen: &'a (dyn Fn(Function) -> bool + Sync),
    ) -> Self {
        let mut search = Self {
            module,
            is_called_unseen,
            reached: Reached::default(),
            pending: Vec::new(),
            is_constant_seen: vec![false; module.constants.len()],
            shapes: HashSet::new(),
            waiting: HashMap::new(),
        };
        for root in roots.iter().filter_map(|&root| module.behind_aliases(root)) {
            match root {
                GlobalValue::Variable(list) if module.variables[list].name.starts_with("llvm.") => {
                    search.reach_listed(list);
                }
                _ => search.reach(root, None),
            }
        }
        search
    }

    /// The definitions that have been reached since the last call. Each one's uses should be
    /// [added](Self::add).
    pub fn take_pending(&mut self) -> Vec<Function> {
        std::mem::take(&mut self.pending)
    }

    /// Follows what the body of `function` names.
    pub fn add(&mut self, function: Function, uses: &Uses) {
        let user = GlobalValue::Function(function);
        for &callee in &uses.callees {
            self.reach(GlobalValue::Function(callee), Some(user));
        }
        for &global in &uses.addresses {
            match global {
                GlobalValue::Function(addressed) => self.take_address(addressed, user),
                _ => self.reach(global, Some(user)),
            }
        }
        for &shape in &uses.indirect_calls {
            if !self.shapes.insert(shape) {
                continue;
            }
            let module = self.module;
            let mut fitting = self.waiting.remove(&Some(shape.0)).unwrap_or_default();
            let variadic = self.waiting.entry(None).or_default();
            fitting.extend(variadic.extract_if(.., |&mut (callee, _)| shape.fits(module, callee)));
            for (callee, taker) in fitting {
                self.reach(GlobalValue::Function(callee), Some(taker));
            }
        }
    }

    /// What has been found so far.
    pub fn reached(&self) -> &Reached {
        &self.reached
    }

    /// Ends the search.
    pub fn finish(self) -> Reached {
        self.reached
    }

    /// Runs the search to its end, breadth first, over bodies that are at hand.
    pub fn through(mut self, bodies: &Bodies, uses_of: impl Fn(&Body) -> Uses) -> Reached {
        let by_function: HashMap<Function, &Body> =
            bodies.iter().map(|(function, body)| (*function, body)).collect();
        while !self.pending.is_empty() {
            for function in self.take_pending() {
                if let Some(body) = by_function.get(&function) {
                    self.add(function, &uses_of(body));
                }
            }
        }
        self.reached
    }

    fn reach_listed(&mut self, list: Variable) {
        self.reached.users.insert(GlobalValue::Variable(list), None);
        let constants = &self.module.constants;
        let mut seen = HashSet::new();
        let mut unvisited = Vec::from_iter(self.module.variables[list].initializer);
        while let Some(value) = unvisited.pop() {
            if let Op::Global(global) = constants[value].op {
                self.module
                    .behind_aliases(global)
                    .into_iter()
                    .for_each(|listed| self.reach(listed, None));
            }
            unvisited
                .extend(constants.operands(value).iter().filter(|&&operand| seen.insert(operand)));
        }
    }

    /// Marks a function, or a variable with all the variables that its initialiser leads to.
    fn reach(&mut self, global: GlobalValue, user: Option<GlobalValue>) {
        let module = self.module;
        let mut unvisited = Vec::new();
        self.mark(global, user, &mut unvisited);
        while let Some((value, holder)) = unvisited.pop() {
            if std::mem::replace(&mut self.is_constant_seen[value.index()], true) {
                continue;
            }
            match module.constants[value].op {
                Op::Global(GlobalValue::Function(function)) => self.take_address(function, holder),
                Op::Global(named) => self.mark(named, Some(holder), &mut unvisited),
                _ => unvisited.extend(
                    module.constants.operands(value).iter().map(|&operand| (operand, holder)),
                ),
            }
        }
    }

    /// If `global` is new, notes its body or the constant that it holds as still to be visited.
    fn mark(
        &mut self,
        global: GlobalValue,
        user: Option<GlobalValue>,
        unvisited: &mut Vec<(Value, GlobalValue)>,
    ) {
        if self.reached.users.try_insert(global, user).is_err() {
            return;
        }
        let module = self.module;
        match global {
            GlobalValue::Function(function) => {
                self.pending.extend(module.functions[function].is_defined.then_some(function));
            }
            GlobalValue::Variable(variable) => {
                unvisited
                    .extend(module.variables[variable].initializer.map(|value| (value, global)));
            }
            GlobalValue::Alias(alias) => unvisited.push((module.aliases[alias].aliasee, global)),
        }
    }

    fn take_address(&mut self, function: Function, taker: GlobalValue) {
        if std::mem::replace(&mut self.reached.is_addressed[function], true) {
            return;
        }
        self.reached.addressed.push(function);
        let module = self.module;
        let signature = Some(module.functions[function].signature)
            .filter(|_| !module.signature(function).variadic);
        let is_fitted = match signature {
            Some(signature) => self.shapes.contains(&CallShape(signature)),
            None => self.shapes.iter().any(|shape| shape.fits(module, function)),
        };
        if is_fitted || (self.is_called_unseen)(function) {
            self.mark(GlobalValue::Function(function), Some(taker), &mut Vec::new());
        } else {
            self.waiting.entry(signature).or_default().push((function, taker));
        }
    }
}

impl Reached {
    /// Whether a variable is named, or a function may be called.
    pub fn contains(&self, global: GlobalValue) -> bool {
        self.users.contains_key(&global)
    }

    /// The functions whose addresses are taken by what is reached, in the order that they were
    /// found.
    pub fn addressed(&self) -> &[Function] {
        &self.addressed
    }

    /// What names `global`, what names that, and so on up to a root.
    pub fn users_of(&self, global: GlobalValue) -> impl Iterator<Item = GlobalValue> {
        let user = |global: &GlobalValue| self.users.get(global).copied().flatten();
        std::iter::successors(user(&global), user)
    }

    /// Turns the functions that were not reached into declarations, and such variables into empty
    /// ones in `space`. Handles stay valid, and nothing is emitted for either.
    pub fn drop_the_rest(&self, module: &mut Module, space: AddressSpace) {
        for (function, data) in module.functions.iter_mut() {
            data.is_defined &= self.contains(GlobalValue::Function(function));
        }
        let mut dropped = None;
        for (variable, data) in module.variables.iter_mut() {
            if !self.contains(GlobalValue::Variable(variable)) {
                let name = std::mem::take(&mut data.name);
                *data = VariableData {
                    linkage: Linkage::Internal,
                    ..VariableData::new(name, Type::I8, space)
                };
                dropped = Some(variable);
            }
        }

        // An alias that was not reached may hold such a variable's address in its old space.
        let Some(dropped) = dropped else { return };
        let is_stale = |&alias: &Alias| {
            let behind = module.behind_aliases(GlobalValue::Alias(alias));
            behind.is_some_and(|it| !matches!(it, GlobalValue::Function(_)) && !self.contains(it))
        };
        for alias in module.aliases.keys().filter(is_stale).collect::<Vec<_>>() {
            let address = Op::Global(GlobalValue::Variable(dropped));
            module.aliases[alias].aliasee = module.constants.leaf(address, Type::pointer(space));
            // LLVM wants an alias to name a definition.
            module.variables[dropped].initializer = Some(module.constants.undef(Type::I8));
        }
    }
}
