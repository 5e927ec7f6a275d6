//! Names: how they are quoted, and how each is kept apart from the others.

use std::fmt::{Display, Write, from_fn};
use std::hash::Hash;

use cranelift_entity::{EntityRef, SecondaryMap};
use hashbrown::{HashMap, HashSet};

use super::Printer;
use crate::{Block, Body, GlobalValue, Module, Type, Value};

/// A string between quotes.
pub(super) fn quoted(text: &str) -> impl Display {
    from_fn(move |f| {
        f.write_char('"')?;
        for character in text.chars() {
            if character.is_ascii_control() || matches!(character, '"' | '\\') {
                write!(f, "\\{:02X}", u32::from(character))?;
            } else {
                f.write_char(character)?;
            }
        }
        f.write_char('"')
    })
}

/// Whether a name may hold this byte without quotes.
pub(super) fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"$._-".contains(&byte)
}

/// A name after its sigil, in quotes if it needs them.
pub(super) fn with_sigil(sigil: char, name: &str) -> String {
    if name.bytes().all(is_plain) && name.starts_with(|first: char| !first.is_ascii_digit()) {
        format!("{sigil}{name}")
    } else {
        format!("{sigil}{}", quoted(name))
    }
}

/// A global's name with its `@`, for a message; its kind and index if it has no name.
pub fn display_global(module: &Module, global: GlobalValue) -> String {
    let (name, kind, index) = match global {
        GlobalValue::Function(at) => {
            (module.functions.get(at).map(|data| &*data.name), "function", at.index())
        }
        GlobalValue::Variable(at) => {
            (module.variables.get(at).map(|data| &*data.name), "variable", at.index())
        }
        GlobalValue::Alias(at) => {
            (module.aliases.get(at).map(|data| &*data.name), "alias", at.index())
        }
    };
    match name {
        None | Some("") => format!("@{kind}{index}"),
        Some(name) => with_sigil('@', name),
    }
}

impl Printer<'_> {
    /// A global's name, where something uses it.
    pub(super) fn global(&self, global: GlobalValue) -> String {
        if let GlobalValue::Function(function) = global {
            self.mentioned_functions.borrow_mut().insert(function);
        }
        match self.global_names.get(&global) {
            Some(name) => name.clone(),
            None => display_global(self.module, global),
        }
    }
}

/// The names that are taken under one sigil. Our IR lets several things have one name, or none.
#[derive(Default)]
pub(super) struct Namespace {
    taken: HashSet<String>,
    /// How many things have asked for each name that was taken.
    repeats: HashMap<String, u32>,
    next_number: u32,
}

impl Namespace {
    /// A spelling that nothing else has: `wanted`, `wanted.1` and so on, or a number if it is
    /// empty.
    pub(super) fn claim(&mut self, sigil: char, wanted: &str) -> String {
        if wanted.is_empty() {
            let number = self.next_number;
            self.next_number += 1;
            return format!("{sigil}{number}");
        }
        let mut name = wanted.to_owned();
        while self.taken.contains(&name) {
            let repeats = self.repeats.entry_ref(wanted).or_default();
            *repeats += 1;
            name = format!("{wanted}.{repeats}");
        }
        let spelling = with_sigil(sigil, &name);
        self.taken.insert(name);
        spelling
    }
}

/// Numbers things in the order in which they are first mentioned.
pub(super) struct Numbering<T> {
    numbers: HashMap<T, usize>,
    items: Vec<T>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { numbers: HashMap::new(), items: Vec::new() }
    }
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    pub(super) fn number(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }

    pub(super) fn item(&self, number: usize) -> Option<T> {
        self.items.get(number).cloned()
    }
}

/// The names of one function's values and blocks. They count in the order of the text, so they do
/// not depend on how the body came to be.
pub(super) struct LocalNames {
    /// With their `%`. Constants have none.
    values: SecondaryMap<Value, Option<String>>,
    block_positions: SecondaryMap<Block, Option<usize>>,
    /// `block`, unless a parameter's name starts so.
    block_prefix: String,
}

impl LocalNames {
    pub(super) fn new(body: &Body) -> Self {
        let mut namespace = Namespace::default();
        let mut values = SecondaryMap::new();
        let mut block_prefix = String::from("block");
        for (index, &param) in body.params.iter().enumerate() {
            let name = body.param_name(index).unwrap_or_default();
            values[param] = Some(namespace.claim('%', name));
            if let Some(rest) = name.strip_prefix(&block_prefix) {
                // Going on with another letter than the parameter does parts the two for good.
                block_prefix.push(if rest.starts_with('_') { '.' } else { '_' });
            }
        }
        // A backend's operation may have a result that has no type.
        let insts = body.blocks.values().flatten();
        let operands = insts.flat_map(|&inst| body.dfg.operands(inst));
        let is_void =
            |operand: &&Value| body.dfg.get(**operand).is_some_and(|n| n.ty == Type::VOID);
        let untyped_results: HashSet<Value> = operands.filter(is_void).copied().collect();

        let mut block_positions = SecondaryMap::new();
        for (position, &block) in body.order.iter().enumerate() {
            block_positions[block] = Some(position);
            for &inst in body.blocks.get(block).into_iter().flatten() {
                if body.dfg.ty(inst) != Type::VOID || untyped_results.contains(&inst) {
                    values[inst] = Some(namespace.claim('%', ""));
                }
            }
        }
        Self { values, block_positions, block_prefix }
    }

    pub(super) fn value(&self, value: Value) -> Option<&str> {
        self.values[value].as_deref()
    }

    /// A block's label, without a `%`.
    pub(super) fn block(&self, block: Block) -> String {
        match self.block_positions[block] {
            Some(position) => format!("{}{position}", self.block_prefix),
            None => format!("missing.{block}"),
        }
    }
}
