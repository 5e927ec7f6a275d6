//! What each pointer and handle of a function may refer to: some roots, and an offset.

use std::collections::BTreeSet;

use num_integer::gcd;
use smallvec::SmallVec;
use spirv_llc_ir::{Body, Dfg, Op, SecondaryMap, Type, Value};
use spirv_llc_transforms::gathering::{Graph, TooManySteps};

use super::objects::{Objects, Root};
use super::offset::{Offset, Term};
use crate::support::error::{Fault, Result};

/// The most roots that a function's uses of phis and selects may choose among, in all. Each becomes
/// a case of a switch.
const MAX_CHOICES: usize = 1 << 20;
/// The most steps that listing those roots may take.
const MAX_STEPS: usize = 16 * MAX_CHOICES;
/// How many roots tell whether a place has none, one or several.
const SKETCHED_ROOTS: usize = 2;

#[derive(Clone, Copy, Default)]
pub(super) enum Base {
    #[default]
    Undefined,
    Root(Root),
    /// An entry of [`Addresses::merges`].
    Merge(usize),
}

/// The parts of a place that are known only at run time, other than its offset.
#[derive(Clone, Copy, Default)]
pub(super) struct Selectors {
    /// Which root it is, where it has several.
    pub(super) tag: Option<Value>,
    /// Which resource of an array.
    pub(super) element: Option<Value>,
    /// Which texel of an image.
    pub(super) coordinate: Option<Value>,
}

/// A place, relative to its base.
#[derive(Clone, Default)]
pub(super) struct Address {
    pub(super) base: Base,
    pub(super) selectors: Selectors,
    pub(super) offset: Offset,
}

/// What a pointer or a handle may refer to.
pub(super) struct Place {
    /// None if the value is undefined.
    pub(super) roots: SmallVec<[Root; 2]>,
    pub(super) selectors: Selectors,
    pub(super) offset: Offset,
    /// Whether control flow chose it, so that lanes may disagree on it.
    pub(super) is_merged: bool,
}

/// A phi or a select. Its offset is `residue + modulus * steps`.
pub(super) struct Merge {
    pub(super) inst: Value,
    /// All of them if the merge is used, and only a sketch if it leads to nothing but other merges.
    pub(super) roots: SmallVec<[Root; 2]>,
    /// Whether any root is an array of resources.
    pub(super) has_element: bool,
    pub(super) modulus: u32,
    pub(super) residue: i32,
    pub(super) coordinate_type: Option<Type>,
    /// These stand in for the instruction once it is rewritten.
    pub(super) selectors: Selectors,
    pub(super) steps: Value,
}

#[derive(Default)]
pub(super) struct Addresses {
    /// For each value, one more than its entry in `list`.
    positions: SecondaryMap<Value, u32>,
    list: Vec<Address>,
    pub(super) merges: Vec<Merge>,
}

/// The operands that a phi or a select chooses among.
fn choices(dfg: &Dfg, merge: Value) -> &[Value] {
    &dfg.operands(merge)[usize::from(dfg[merge].op == Op::Select)..]
}

impl Addresses {
    pub(super) fn get(&self, value: Value) -> Option<&Address> {
        self.list.get(self.positions[value].checked_sub(1)? as usize)
    }

    pub(super) fn set(&mut self, value: Value, address: Address) {
        self.list.push(address);
        self.positions[value] = self.list.len() as u32;
    }

    /// The address of a phi or select, of which nothing is known yet.
    pub(super) fn add_merge(&mut self, inst: Value) -> Address {
        self.merges.push(Merge {
            inst,
            roots: SmallVec::new(),
            has_element: false,
            modulus: 0,
            residue: 0,
            coordinate_type: None,
            selectors: Selectors::default(),
            steps: inst,
        });
        Address { base: Base::Merge(self.merges.len() - 1), ..Address::default() }
    }

    pub(super) fn contains(&self, value: Value) -> bool {
        self.positions[value] != 0
    }

    /// The entry in `merges` of the phi or select that `value` derives from.
    pub(super) fn merge_of(&self, value: Value) -> Option<usize> {
        if let Base::Merge(merge) = self.get(value)?.base { Some(merge) } else { None }
    }

    /// What an operand of any instruction but a phi or select may refer to.
    pub(super) fn place(&self, value: Value) -> Place {
        let mut place = self.sketch(value);
        if let Some(merge) = self.merge_of(value) {
            place.roots.clone_from(&self.merges[merge].roots);
        }
        place
    }

    /// A place with no more than [`SKETCHED_ROOTS`] of its roots.
    pub(super) fn sketch(&self, value: Value) -> Place {
        let Address { base, selectors, offset } = self.get(value).cloned().unwrap_or_default();
        let mut place = Place { roots: SmallVec::new(), selectors, offset, is_merged: false };
        match base {
            Base::Undefined => {}
            Base::Root(root) => place.roots.push(root),
            Base::Merge(merge) => {
                let merge = &self.merges[merge];
                place.roots.extend(merge.roots.iter().copied().take(SKETCHED_ROOTS));
                place.selectors = Selectors {
                    coordinate: selectors.coordinate.or(merge.selectors.coordinate),
                    ..merge.selectors
                };
                place.offset = place.offset.plus(merge.residue as u32);
                if merge.modulus != 0 {
                    place.offset.terms.push(Term {
                        index: merge.steps,
                        stride: merge.modulus,
                        max: None,
                    });
                }
                place.is_merged = true;
            }
        }
        place
    }

    /// Sketches the roots of each merge, and finds the stride by which its offsets differ.
    pub(super) fn solve_merges(&mut self, objects: &Objects<'_>, dfg: &Dfg) -> Result<()> {
        // A choice that derives from another merge waits for that one. Any other can be taken in at
        // once.
        let mut users = vec![SmallVec::<[(usize, Value); 2]>::new(); self.merges.len()];
        let mut pending = Vec::new();
        for (at, merge) in self.merges.iter().enumerate().rev() {
            for &choice in choices(dfg, merge.inst).iter().rev() {
                match self.merge_of(choice) {
                    Some(source) => users[source].push((at, choice)),
                    None => pending.push((at, choice)),
                }
            }
        }
        // Every root is taken in before any is passed on, so that a chain of merges is walked about
        // once.
        let mut changed = BTreeSet::new();
        loop {
            while let Some((at, choice)) = pending.pop() {
                if self.absorb(objects, dfg, at, choice)? {
                    changed.insert(at);
                }
            }
            let Some(next) = changed.pop_first() else { return Ok(()) };
            pending.extend_from_slice(&users[next]);
        }
    }

    /// Widens a merge to cover one of its choices, and says whether that changed it.
    fn absorb(
        &mut self,
        objects: &Objects<'_>,
        dfg: &Dfg,
        at: usize,
        choice: Value,
    ) -> Result<bool> {
        let Place { roots, selectors, offset, .. } = self.sketch(choice);
        let source = self.merge_of(choice).map(|source| &self.merges[source]);
        let has_element = source.is_some_and(|source| source.has_element)
            || roots.iter().any(|&root| objects[root].is_array_of_resources());
        let inherited = source.and_then(|source| source.coordinate_type);
        let coordinate_type =
            selectors.coordinate.map(|coordinate| dfg.ty(coordinate)).or(inherited);
        let merge = &mut self.merges[at];
        if roots.is_empty() {
            return Ok(false);
        }

        // Each of these only ever moves one way, so the search ends.
        let state = |merge: &Merge| {
            (merge.roots.len(), merge.has_element, merge.modulus, merge.coordinate_type)
        };
        let before = state(merge);

        // The modulus is the greatest step that all offsets so far differ by. It is 0 while they
        // are one constant.
        if merge.roots.is_empty() {
            merge.residue = offset.constant;
        }
        let distance = merge.residue.abs_diff(offset.constant);
        merge.modulus = gcd(gcd(merge.modulus, offset.modulus()), distance);
        if merge.modulus != 0 {
            merge.residue = i64::from(merge.residue).rem_euclid(merge.modulus.into()) as i32;
        }

        // Two roots are enough to know that the merge needs a tag. `list_roots` finds the rest.
        for root in roots {
            if merge.roots.len() < SKETCHED_ROOTS && !merge.roots.contains(&root) {
                merge.roots.push(root);
            }
        }
        merge.has_element |= has_element;
        merge.coordinate_type = merge.coordinate_type.or(coordinate_type);
        if coordinate_type.is_some() && coordinate_type != merge.coordinate_type {
            let fault = Fault::unsupported(
                "a pointer may refer to texels of images with different dimensions",
            );
            return Err(fault.at(merge.inst));
        }
        Ok(before != state(merge))
    }

    /// Lists every root of the merges that are used. To do so for each link of a chain would take
    /// quadratic space.
    pub(super) fn list_roots(&mut self, body: &Body) -> Result<()> {
        let dfg = &body.dfg;
        let has_several = |merge: &Merge| merge.roots.len() > 1;
        if !self.merges.iter().any(has_several) {
            return Ok(());
        }

        // Count the uses of each merge, other than those that only derive another address from it.
        let mut use_counts = vec![0usize; self.merges.len()];
        let is_use = |&inst: &Value| match dfg[inst].op {
            Op::Call(_) => true,
            Op::Debug(_) => false,
            _ => !self.contains(inst),
        };
        let operands = body.insts().filter(is_use).flat_map(|inst| dfg.operands(inst));
        operands
            .filter_map(|&operand| self.merge_of(operand))
            .for_each(|merge| use_counts[merge] += 1);
        let used: Vec<usize> = (0..self.merges.len())
            .filter(|&at| use_counts[at] > 0 && has_several(&self.merges[at]))
            .collect();

        // A merge's roots are those of its own choices, and of every merge that it reaches.
        let mut graph = Graph::new(self.merges.len());
        for (at, merge) in self.merges.iter().enumerate() {
            let choices = || choices(dfg, merge.inst).iter().copied();
            let root_of = |choice| {
                if let Base::Root(root) = self.get(choice)?.base { Some(root) } else { None }
            };
            graph.set(
                at,
                choices().filter_map(root_of),
                choices().filter_map(|choice| self.merge_of(choice)),
            );
        }

        // Each use becomes a switch over the roots, so stop keeping them once those would be too
        // many.
        let mut remaining = used.iter();
        let mut total = 0usize;
        let take = |roots: &[Root]| {
            let &merge = remaining.next().expect("there is a result for each");
            total = total.saturating_add(roots.len().saturating_mul(use_counts[merge]));
            if total <= MAX_CHOICES {
                self.merges[merge].roots = roots.into();
            }
        };
        match graph.gather(&used, MAX_STEPS, take) {
            Ok(()) if total <= MAX_CHOICES => Ok(()),
            Ok(()) | Err(TooManySteps) => {
                let message = format!(
                    "pointers choose among more than {MAX_CHOICES} variables and resources in all"
                );
                Err(Fault::limit(message)
                    .help("index an array instead of selecting among separate ones"))
            }
        }
    }
}
