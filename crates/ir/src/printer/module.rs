//! A whole module, and the definitions of its functions.

use std::fmt::{self, Display, Formatter, from_fn};

use hashbrown::HashMap;

use super::calls::Implied;
use super::instructions::Placement;
use super::names::{LocalNames, Namespace, quoted};
use super::values::{Locals, Scope};
use super::{Printer, TargetNames, TargetSpelling};
use crate::llvm_form::Syntax;
use crate::{
    Block, Body, EntityRef, Function, FunctionData, GlobalValue, Intrinsic, Md, MdNode, Module, Op,
    Value, VariableData,
};

/// The longest text of a module.
const MAX_BYTES: usize = 1 << 28;

/// A function with its body.
pub struct Definition<'a> {
    /// The function.
    pub function: Function,
    /// Its code.
    pub body: &'a Body,
    /// What a backend knows of its blocks that the IR cannot say.
    pub remarks: HashMap<Block, Remark>,
}

impl<'a> Definition<'a> {
    /// One without remarks.
    pub fn new(function: Function, body: &'a Body) -> Self {
        Self { function, body, remarks: HashMap::new() }
    }
}

/// A comment before a block's terminator.
pub struct Remark {
    /// What it starts with.
    pub text: String,
    /// The blocks whose labels follow.
    pub blocks: Vec<Block>,
}

/// A module as text. `definitions` take the places of their functions in the order that they are
/// given, and every other function is declared.
pub fn module_text(
    module: &Module,
    definitions: &[Definition<'_>],
    targets: TargetNames<'_>,
) -> String {
    render_module(module, definitions, targets, Syntax::Newest).0
}

/// As [`module_text`], for IR that has no operation of a backend's. `None` if the text would be
/// past the limit on its length.
pub fn module_text_in(
    syntax: Syntax,
    module: &Module,
    definitions: &[Definition<'_>],
) -> Option<String> {
    let targets = |_| TargetSpelling::Call("target.operation".to_owned());
    let (text, is_whole) = render_module(module, definitions, &targets, syntax);
    is_whole.then_some(text)
}

/// The text, and whether it is whole.
fn render_module(
    module: &Module,
    definitions: &[Definition<'_>],
    targets: TargetNames<'_>,
    syntax: Syntax,
) -> (String, bool) {
    let functions = functions_in_order(module, definitions);
    let mut printer = Printer::new(module, targets, syntax, MAX_BYTES);
    printer.name_globals(&functions);

    // These fill the printer's tables, so they are written before what defines their entries.
    let mut variables = printer.render(printer.variables_and_aliases());
    let bodies: HashMap<Function, String> = definitions
        .iter()
        .map(|definition| (definition.function, printer.render(printer.definition(definition))))
        .collect();
    let named_metadata = printer.render(printer.named_metadata());

    variables += &printer.render(printer.implied_variables());
    let functions = printer.functions(&functions, bodies);
    let attribute_groups = printer.render(printer.attribute_group_definitions());
    let nodes = printer.render(printer.node_definitions());
    let types = printer.render(printer.type_definitions());
    let comdats = printer.render(printer.comdat_definitions());
    let target = printer.render(target_lines(module));

    let mut sections = vec![target, types, comdats, variables];
    sections.extend(functions);
    sections.extend([attribute_groups, named_metadata + &nodes]);
    sections.retain(|section| !section.is_empty());
    // A cut leaves less room than a character takes.
    (sections.join("\n"), printer.bytes_left.get() >= size_of::<char>())
}

fn functions_in_order(module: &Module, definitions: &[Definition<'_>]) -> Vec<Function> {
    let mut order: Vec<Function> = module.functions.keys().collect();
    let mut places: Vec<Function> = definitions.iter().map(|one| one.function).collect();
    places.sort_unstable();
    for (place, definition) in places.into_iter().zip(definitions) {
        order[place.as_u32() as usize] = definition.function;
    }
    order
}

fn target_lines(module: &Module) -> impl Display {
    from_fn(move |f| {
        if !module.source_filename.is_empty() {
            writeln!(f, "source_filename = {}", quoted(&module.source_filename))?;
        }
        writeln!(f, "target datalayout = \"{}\"", module.types.data_layout)?;
        if !module.triple.is_empty() {
            writeln!(f, "target triple = {}", quoted(&module.triple))?;
        }
        Ok(())
    })
}

impl Printer<'_> {
    /// Gives each global its spelling. LLVM wants numbers to rise through the text.
    fn name_globals(&mut self, functions: &[Function]) {
        let module = self.module;
        let variables = module.variables.keys().map(GlobalValue::Variable);
        let aliases = module.aliases.keys().map(GlobalValue::Alias);
        let functions = functions.iter().copied().map(GlobalValue::Function);
        // The declaration of an intrinsic gives way to the one that its calls imply, so it must not
        // keep the name from that.
        let mut of_intrinsics = Namespace::default();
        for global in variables.chain(aliases).chain(functions) {
            let name = module.name(global);
            let namespace = if name.starts_with("llvm.") {
                &mut of_intrinsics
            } else {
                &mut self.implied_globals.get_mut().namespace
            };
            self.global_names.insert(global, namespace.claim('@', name));
        }
    }

    fn variables_and_aliases(&self) -> impl Display {
        from_fn(move |f| {
            for (variable, data) in &self.module.variables {
                self.variable(&self.global_names[&GlobalValue::Variable(variable)], data).fmt(f)?;
            }
            for (alias, data) in &self.module.aliases {
                self.alias(&self.global_names[&GlobalValue::Alias(alias)], data).fmt(f)?;
            }
            Ok(())
        })
    }

    fn implied_variables(&self) -> impl Display {
        from_fn(move |f| {
            for (name, global) in &self.implied_globals.borrow().in_order {
                if let Implied::Variable { ty, space } = *global {
                    self.variable(name, &VariableData::new("".into(), ty, space)).fmt(f)?;
                }
            }
            Ok(())
        })
    }

    /// The text of each function in `order`, and then of those that are only implied.
    fn functions(&self, order: &[Function], mut bodies: HashMap<Function, String>) -> Vec<String> {
        let implied_globals = self.implied_globals.borrow();
        let mut implied = HashMap::new();
        for (name, global) in &implied_globals.in_order {
            if let Implied::Function { signature } = *global {
                let address_space = self.module.types.data_layout.program_space;
                let data =
                    FunctionData { address_space, ..FunctionData::new("".into(), signature) };
                implied.insert(name, self.render(self.declaration(name, &data)));
            }
        }

        // Metadata is written later, and may name a function that nothing else does.
        let metadata = &self.module.metadata;
        for md in (0..metadata.node_count()).map(Md::new) {
            if let MdNode::Global(GlobalValue::Function(function)) = *metadata.node(md) {
                self.mentioned_functions.borrow_mut().insert(function);
            }
        }

        let mut texts = Vec::new();
        for &function in order {
            let data = &self.module.functions[function];
            let name = &self.global_names[&GlobalValue::Function(function)];
            // An intrinsic's calls may have become operations, and a local function that has no
            // body was inlined.
            let is_left_over = (data.name.starts_with("llvm.") || data.linkage.is_local())
                && !self.mentioned_functions.borrow().contains(&function);
            match bodies.remove(&function).or_else(|| implied.remove(name)) {
                Some(text) => texts.push(text),
                None if is_left_over => {}
                None => texts.push(self.render(self.declaration(name, data))),
            }
        }
        texts.extend(implied_globals.in_order.iter().filter_map(|(name, _)| implied.remove(name)));
        texts
    }

    fn definition(&self, definition: &Definition<'_>) -> impl Display {
        from_fn(move |f| {
            let Definition { function, body, ref remarks } = *definition;
            let mut edge_counts = HashMap::new();
            for &from in &body.order {
                for &to in body.successors(from) {
                    *edge_counts.entry((from, to)).or_default() += 1;
                }
            }
            let locals = Locals::Named { body, names: LocalNames::new(body), edge_counts };
            let scope = Scope { printer: self, dfg: &body.dfg, locals };

            f.write_str("define ")?;
            let name = &self.global_names[&GlobalValue::Function(function)];
            self.header(f, name, &self.module.functions[function], Some(&scope))?;
            writeln!(f, "{} {{", self.attachments(&body.function_attachments, " "))?;
            for &block in &body.order {
                scope.write_block(f, body, block, remarks.get(&block))?;
            }
            writeln!(f, "}}")
        })
    }
}

impl Scope<'_> {
    fn write_block(
        &self,
        f: &mut Formatter<'_>,
        body: &Body,
        block: Block,
        remark: Option<&Remark>,
    ) -> fmt::Result {
        writeln!(f, "{}:", self.block(block))?;
        let insts = &body.blocks[block];
        let copies = self.spelled_as_copies(insts);
        let mut token = None;
        for (position, &inst) in insts.iter().enumerate() {
            let op = self.dfg[inst].op;
            if let Some(bundled) = self.bundled_token(inst, insts.get(position + 1).copied()) {
                token = Some(bundled);
                continue;
            }
            if copies.contains(&inst) {
                continue;
            }
            // Without a location a record has no scope, and nothing reads it.
            if matches!(op, Op::Debug(_)) && body.locations[inst].is_none() {
                continue;
            }
            if let Some(remark) = remark.filter(|_| op.is_terminator()) {
                write!(f, "  ; {}", remark.text)?;
                for &block in &remark.blocks {
                    write!(f, " %{}", self.block(block))?;
                }
                writeln!(f)?;
            }
            let instruction =
                self.instruction(inst, Some(Placement { block, token: token.take() }));
            writeln!(f, "  {instruction}{}", self.instruction_metadata(inst))?;
        }
        Ok(())
    }

    /// The token of an [`Intrinsic::ConvergenceUse`], if the `next` instruction is a call that can
    /// take it back as its bundle.
    fn bundled_token(&self, inst: Value, next: Option<Value>) -> Option<Value> {
        let is_use = self.dfg[inst].op == Op::Intrinsic(Intrinsic::ConvergenceUse);
        let takes_bundle = matches!(
            self.dfg[next?].op,
            Op::Call(_) | Op::CallIndirect(_) | Op::InlineAsm(_) | Op::Target(_)
        );
        self.dfg.operands(inst).first().copied().filter(|_| is_use && takes_bundle)
    }
}
