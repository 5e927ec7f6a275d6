//! What rewritten functions need the module to declare.
//!
//! Each function numbers its variables from zero, so that any thread can rewrite it. The module
//! then numbers them all in the order of its functions.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use spirv_llc_ir::{Body, EntityRef, GlobalValue, Op, Type, Value, Variable};

use super::views::View;

/// What one function uses, or the whole module.
#[derive(Clone, Default)]
pub(super) struct Uses {
    /// What each variable is.
    views: SmallVec<[View; 4]>,
    numbers: HashMap<View, Variable>,
    /// The blocks that device addresses point to.
    pub(super) addressed_blocks: Vec<Type>,
    /// The objects that are images with a volatile access, which an image instruction has no
    /// operand for.
    pub(super) volatile_images: HashSet<u32>,
}

/// The module's number for each variable of one function.
pub(super) struct Renumbering(SmallVec<[Variable; 4]>);

impl Uses {
    pub(super) fn variable(&mut self, view: View) -> Variable {
        *self.numbers.entry(view).or_insert_with(|| {
            self.views.push(view);
            Variable::new(self.views.len() - 1)
        })
    }

    pub(super) fn add_addressed_block(&mut self, block: Type) {
        if !self.addressed_blocks.contains(&block) {
            self.addressed_blocks.push(block);
        }
    }

    /// Takes out what one function has used. The table stays, empty, to serve the next.
    pub(super) fn take(&mut self) -> Self {
        let mut taken = std::mem::take(self);
        self.numbers = std::mem::take(&mut taken.numbers);
        // Clearing it would cost as much as the largest function so far.
        for view in &taken.views {
            self.numbers.remove(view);
        }
        taken
    }

    /// The variables, in the order of their first uses.
    pub(super) fn variables(&self) -> impl Iterator<Item = (Variable, View)> {
        self.views.iter().enumerate().map(|(index, &view)| (Variable::new(index), view))
    }

    /// Adds the uses of one more function.
    pub(super) fn absorb(&mut self, function: Self) -> Renumbering {
        function.addressed_blocks.into_iter().for_each(|block| self.add_addressed_block(block));
        self.volatile_images.extend(function.volatile_images);
        Renumbering(function.views.into_iter().map(|view| self.variable(view)).collect())
    }
}

impl Renumbering {
    pub(super) fn apply(&self, body: &mut Body) {
        for value in (0..body.dfg.len()).map(Value::new) {
            if let Op::Global(GlobalValue::Variable(own)) = body.dfg[value].op {
                body.dfg[value].op = Op::Global(GlobalValue::Variable(self.0[own.index()]));
            }
        }
    }
}
