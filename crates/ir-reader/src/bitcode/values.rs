//! Bitcode numbers its values in one sequence: the module's, then those of the function being read.

use hashbrown::HashMap;
use spirv_llc_ir::{Dfg, InlineAsm, PackedOption, Value};

/// As many shared values as most functions use.
const FEW_IMPORTS: usize = 28;

/// The module's globals and constants.
#[derive(Default)]
pub(super) struct SharedValues {
    pub(super) dfg: Dfg,
    values: Vec<Value>,
    depths: HashMap<usize, u32>,
    /// LLVM writes inline assembly with the function that calls it, but Zig with the module.
    assembly: HashMap<Value, InlineAsm>,
}

impl SharedValues {
    /// The finished values of a module, which live in `dfg`.
    pub(super) fn new(dfg: Dfg, values: Values<'_>) -> Self {
        let Values { latest, depths, assembly, .. } = values;
        let values = latest.into_iter().filter_map(PackedOption::expand).collect();
        Self { dfg, values, depths, assembly }
    }

    /// How many there are, which is the number of a function's first parameter.
    pub(super) fn count(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub(super) fn get(&self, id: usize) -> Option<Value> {
        self.values.get(id).copied()
    }
}

/// The values of one graph, numbered after the shared ones, which are copied into it on first use.
pub(super) struct Values<'m> {
    shared: &'m SharedValues,
    /// The values from the number `first_listed` on: the last of the shared ones, each once it is
    /// copied, and then the graph's own.
    latest: Vec<PackedOption<Value>>,
    first_listed: usize,
    imported: HashMap<Value, Value>,
    /// How deep each constant with operands nests.
    depths: HashMap<usize, u32>,
    /// Each piece of inline assembly, under the value that stands for it as a callee.
    pub(super) assembly: HashMap<Value, InlineAsm>,
}

impl<'m> Values<'m> {
    pub(super) fn new(shared: &'m SharedValues, capacity: usize) -> Self {
        // Listing them all would make each small function pay for the size of its module.
        let listed = shared.count().min(capacity);
        let mut latest = Vec::with_capacity(listed + capacity);
        latest.resize(listed, None.into());
        Self {
            shared,
            latest,
            first_listed: shared.count() - listed,
            imported: HashMap::with_capacity(capacity.min(FEW_IMPORTS)),
            depths: HashMap::new(),
            assembly: HashMap::new(),
        }
    }

    /// The number that the next value gets.
    #[inline]
    pub(super) fn next_id(&self) -> usize {
        self.first_listed + self.latest.len()
    }

    #[inline(always)]
    pub(super) fn push(&mut self, value: Value) {
        self.latest.push(value.into());
    }

    /// Finds most operands at once: the value that is numbered so far before the next.
    #[inline(always)]
    pub(super) fn at_distance(&self, distance: u32) -> Option<Value> {
        self.latest.get(self.latest.len().wrapping_sub(distance as usize))?.expand()
    }

    /// The value of this number, if there is one yet.
    #[inline]
    pub(super) fn get(&mut self, id: usize, dfg: &mut Dfg) -> Option<Value> {
        let listed = self.latest.get(id.wrapping_sub(self.first_listed));
        listed.and_then(|value| value.expand()).or_else(|| self.import(id, dfg))
    }

    #[inline(never)]
    fn import(&mut self, id: usize, dfg: &mut Dfg) -> Option<Value> {
        let shared = self.shared.get(id)?;
        let value = self.copy_of(shared, dfg);
        if let Some(assembly) = self.shared.assembly.get(&shared) {
            self.assembly.entry(value).or_insert_with(|| assembly.clone());
        }
        if let Some(index) = id.checked_sub(self.first_listed) {
            self.latest[index] = value.into();
        }
        Some(value)
    }

    fn copy_of(&mut self, shared: Value, dfg: &mut Dfg) -> Value {
        if let Some(&value) = self.imported.get(&shared) {
            return value;
        }
        let leaf = dfg
            .import_leaf(&self.shared.dfg, shared)
            .inspect(|&leaf| _ = self.imported.insert(shared, leaf));
        leaf.unwrap_or_else(|| dfg.import(&self.shared.dfg, shared, &mut self.imported))
    }

    /// Gives a number of this graph to a constant whose operands came later.
    pub(super) fn set(&mut self, id: usize, value: Value, depth: u32) {
        self.latest[id - self.first_listed] = value.into();
        self.depths.insert(id, depth);
    }

    pub(super) fn depth(&self, id: usize) -> u32 {
        let depths = if id < self.shared.values.len() { &self.shared.depths } else { &self.depths };
        depths.get(&id).copied().unwrap_or(0)
    }
}
