//! Bitcode numbers its values in one sequence: the module's, then those of the function being read.

use hashbrown::HashMap;
use spirv_llc_ir::{Dfg, Value};

/// As many shared values as most functions use.
const FEW_IMPORTS: usize = 28;

/// The module's globals and constants.
#[derive(Default)]
pub(super) struct SharedValues {
    pub(super) dfg: Dfg,
    values: Vec<Value>,
    depths: HashMap<usize, u32>,
}

impl SharedValues {
    /// The finished values of a module, which live in `dfg`.
    pub(super) fn new(dfg: Dfg, values: Values<'_>) -> Self {
        Self { dfg, values: values.own, depths: values.depths }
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
    own: Vec<Value>,
    imported: HashMap<Value, Value>,
    /// How deep each constant with operands nests.
    depths: HashMap<usize, u32>,
}

impl<'m> Values<'m> {
    pub(super) fn new(shared: &'m SharedValues, capacity: usize) -> Self {
        Self {
            shared,
            own: Vec::with_capacity(capacity),
            imported: HashMap::with_capacity(capacity.min(FEW_IMPORTS)),
            depths: HashMap::new(),
        }
    }

    /// The number that the next value gets.
    #[inline]
    pub(super) fn next_id(&self) -> usize {
        self.shared.values.len() + self.own.len()
    }

    #[inline]
    pub(super) fn push(&mut self, value: Value) {
        self.own.push(value);
    }

    /// The value of this number, if there is one yet.
    #[inline]
    pub(super) fn get(&mut self, id: usize, dfg: &mut Dfg) -> Option<Value> {
        match id.checked_sub(self.shared.values.len()) {
            Some(index) => self.own.get(index).copied(),
            None => Some(self.import(self.shared.values[id], dfg)),
        }
    }

    #[inline(never)]
    fn import(&mut self, shared: Value, dfg: &mut Dfg) -> Value {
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
        self.own[id - self.shared.values.len()] = value;
        self.depths.insert(id, depth);
    }

    pub(super) fn depth(&self, id: usize) -> u32 {
        let depths = if id < self.shared.values.len() { &self.shared.depths } else { &self.depths };
        depths.get(&id).copied().unwrap_or(0)
    }
}
