//! Prints and verifies the IR between stages, for `--print-after` and `--verify-each`.
//!
//! Most stages take one function at a time, so the module as one of them leaves it never exists.
//! Each body is therefore copied after each stage, and the copies are put together at the end of
//! the phase.

use std::sync::{Mutex, PoisonError};

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    Body, EntityRef, Function, Module, Origin, Type, verify_body_from, verify_module_from,
};
use spirv_llc_transforms::call_graph::calls;

use crate::support::body_source::BodySource;
use crate::support::error::{Error, Fault};
use crate::support::options::Options;
use crate::support::parallel::lock;
use crate::support::stage::Stage;
use crate::target::printing::{FunctionView, module_text};
use crate::target::rules::Rules;
use crate::target::structure::Structure;

pub(super) struct Inspector<'a> {
    options: &'a Options,
    copies: Mutex<Vec<BodyCopy>>,
    printed: Mutex<String>,
}

/// A function as a stage left it.
struct BodyCopy {
    stage: Stage,
    function: Function,
    body: Body,
    structure: Option<Structure>,
}

impl BodyCopy {
    fn view(&self) -> FunctionView<'_> {
        let structure = self.structure.as_ref();
        FunctionView { function: self.function, body: &self.body, structure }
    }
}

impl<'a> Inspector<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        Self { options, copies: Mutex::default(), printed: Mutex::default() }
    }

    /// The modules that were asked for, in the order of their stages.
    pub(super) fn into_printed(self) -> String {
        self.printed.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether any stage's result is to be printed or verified.
    pub(super) fn is_active(&self) -> bool {
        self.options.verify_each || !self.options.print_after.is_empty()
    }

    fn wants(&self, stage: Stage) -> bool {
        (self.options.verify_each || self.options.print_after.contains(&stage))
            && stage.produces_ir()
    }

    /// Prints the input. Stages change the module before its bodies are due to be read, so this
    /// reads them an extra time. One that cannot be read is declared, and reported in its turn.
    pub(super) fn print_input(&self, module: &Module, source: &dyn BodySource) {
        if !self.options.print_after.contains(&Stage::Reader) {
            return;
        }
        let defined = module.functions.iter().filter(|(_, data)| data.is_defined);
        let bodies: Vec<(Function, Body)> = defined
            .filter_map(|(function, _)| Some((function, source.decode(module, function).ok()?)))
            .collect();
        self.print(Stage::Reader, module, &Vec::from_iter(views_of(&bodies)));
    }

    /// Looks at the result of a stage that had the whole module.
    pub(super) fn inspect<'f>(
        &self,
        stage: Stage,
        module: &Module,
        functions: impl Iterator<Item = FunctionView<'f>>,
    ) -> Result<(), Vec<Error>> {
        if !self.wants(stage) {
            return Ok(());
        }
        let functions: Vec<_> = functions.collect();
        if self.options.print_after.contains(&stage) {
            self.print(stage, module, &functions);
        }
        if self.options.verify_each { verify(stage, module, &functions) } else { Ok(()) }
    }

    /// Adds comments to what was printed after a stage.
    pub(super) fn print_remarks(&self, stage: Stage, remarks: &[Error]) {
        if !self.options.print_after.contains(&stage) {
            return;
        }
        let mut printed = lock(&self.printed);
        for Error { message, function, instruction, place, .. } in remarks {
            let lines = [
                Some(format!("remark: {message}")),
                function.as_ref().map(|name| format!("  in `{name}`")),
                place.as_ref().map(|at| format!("  at {}:{}:{}", at.file, at.line, at.column)),
                instruction.as_ref().map(|text| format!("  {text}")),
            ];
            for line in lines.iter().flatten().flat_map(|text| text.lines()) {
                *printed += &format!("; {line}\n");
            }
        }
    }

    /// Remembers the result of a stage on one function, for [`Self::inspect_kept`].
    pub(super) fn keep(&self, stage: Stage, view: FunctionView<'_>) {
        if self.wants(stage) {
            let body = view.body.clone();
            let structure = view.structure.cloned();
            lock(&self.copies).push(BodyCopy { stage, function: view.function, body, structure });
        }
    }

    /// Forgets what was kept, when that work is thrown away.
    pub(super) fn discard_kept(&self) {
        lock(&self.copies).clear();
    }

    /// Looks at what was kept, a stage at a time. The functions of `module` from `first_helper` on
    /// are helpers.
    pub(super) fn inspect_kept(
        &self,
        module: &mut Module,
        first_helper: usize,
    ) -> Result<(), Vec<Error>> {
        let mut copies = std::mem::take(&mut *lock(&self.copies));
        copies.sort_by_key(|copy| (copy.stage, copy.function));
        for copies in copies.chunk_by(|one, other| one.stage == other.stage) {
            let stage = copies[0].stage;
            let functions = existing_functions(module, copies, first_helper);
            // A legalized body has the parameters that its function will only get later. They are
            // lent to it, so that the two agree.
            let own_signatures: Vec<Type> =
                module.functions.values().map(|data| data.signature).collect();
            if stage >= Stage::Legalizer {
                self.legalize_signatures(module);
            }
            let inspected = self.inspect(stage, module, functions.into_iter());
            for (data, signature) in module.functions.values_mut().zip(own_signatures) {
                data.signature = signature;
            }
            inspected?;
        }
        Ok(())
    }

    fn legalize_signatures(&self, module: &mut Module) {
        let rules = Rules::new(&self.options.target, &module.types);
        for data in module.functions.values_mut() {
            if let Some(signature) = module.types.as_function(data.signature) {
                data.signature = rules.signature(signature, data.is_kernel());
            }
        }
    }

    fn print(&self, stage: Stage, module: &Module, functions: &[FunctionView<'_>]) {
        let text = module_text(module, functions);
        *lock(&self.printed) += &format!("; after {}\n{text}\n", stage.name());
    }
}

/// Bodies that have no merge instructions yet.
pub(super) fn views_of(bodies: &[(Function, Body)]) -> impl Iterator<Item = FunctionView<'_>> {
    bodies.iter().map(|(function, body)| FunctionView {
        function: *function,
        body,
        structure: None,
    })
}

/// The input's functions among one stage's `copies`, and then by name the helpers that they reach.
/// A helper goes through every stage, even those before the one that asked for it.
fn existing_functions<'c>(
    module: &Module,
    copies: &'c [BodyCopy],
    first_helper: usize,
) -> Vec<FunctionView<'c>> {
    let own_count = copies.partition_point(|copy| copy.function.index() < first_helper);
    let (own, helpers) = copies.split_at(own_count);
    let helpers: HashMap<Function, &BodyCopy> =
        helpers.iter().map(|copy| (copy.function, copy)).collect();

    let mut functions: Vec<FunctionView<'c>> = own.iter().map(BodyCopy::view).collect();
    let mut reached = HashSet::new();
    let mut next = 0;
    while let Some(&caller) = functions.get(next) {
        for (_, callee) in calls(caller.body) {
            if let Some(helper) = helpers.get(&callee)
                && reached.insert(callee)
            {
                functions.push(helper.view());
            }
        }
        next += 1;
    }
    functions[own_count..].sort_by_key(|helper| &module.functions[helper.function].name);
    functions
}

fn verify(stage: Stage, module: &Module, functions: &[FunctionView<'_>]) -> Result<(), Vec<Error>> {
    verify_module_from(Origin::Stage, module).map_err(|error| Fault::broken_by(stage, error))?;
    for &FunctionView { function, body, .. } in functions {
        verify_body_from(Origin::Stage, module, function, body).map_err(|error| {
            let name = &module.functions[function].name;
            vec![*Fault::broken_by(stage, error).locate(module, name, body)]
        })?;
    }
    Ok(())
}
