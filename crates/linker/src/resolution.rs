//! Which parts are linked, and which definition each name means.

use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{Comdat, ComdatSelection, GlobalValue, Linkage, Module};

use crate::{LinkError, Part};

/// A global of one part.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Symbol {
    pub(crate) part: usize,
    pub(crate) global: GlobalValue,
}

pub(crate) struct Resolution<'a> {
    /// The positions of the parts that are linked, in rising order.
    pub(crate) linked: Vec<usize>,
    /// The definition that prevails, for each name that has one and that other modules can see.
    pub(crate) definitions: HashMap<&'a str, Symbol>,
    /// The comdats that gave way to another part's.
    dropped_comdats: HashSet<(usize, Comdat)>,
}

impl Resolution<'_> {
    /// Whether a global belongs to a comdat that gave way.
    pub(crate) fn is_dropped(&self, module: &Module, symbol: Symbol) -> bool {
        let comdat = match module.behind_aliases(symbol.global) {
            Some(GlobalValue::Function(function)) => module.functions[function].comdat,
            Some(GlobalValue::Variable(variable)) => module.variables[variable].comdat,
            _ => None,
        };
        comdat.is_some_and(|comdat| self.dropped_comdats.contains(&(symbol.part, comdat)))
    }
}

/// How firmly a definition holds its name against another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    AvailableExternally,
    LinkOnce,
    Weak,
    /// With its size, since the largest prevails.
    Common(u64),
    Strong,
}

/// Whether other modules can name a global. Appending variables are joined instead.
pub(crate) fn is_shared(module: &Module, global: GlobalValue) -> bool {
    let linkage = module.linkage(global);
    !linkage.is_local() && linkage != Linkage::Appending && !module.name(global).is_empty()
}

fn size_of(module: &Module, global: GlobalValue) -> u64 {
    match module.behind_aliases(global) {
        Some(GlobalValue::Variable(variable)) => module.types.size(module.variables[variable].ty),
        _ => 0,
    }
}

/// `None` unless `global` is a definition that other modules can name.
fn strength(module: &Module, global: GlobalValue) -> Option<Strength> {
    (is_shared(module, global) && module.defines(global)).then(|| match module.linkage(global) {
        Linkage::AvailableExternally => Strength::AvailableExternally,
        Linkage::LinkOnce | Linkage::LinkOnceOdr => Strength::LinkOnce,
        Linkage::Weak | Linkage::WeakOdr => Strength::Weak,
        Linkage::Common => Strength::Common(size_of(module, global)),
        _ => Strength::Strong,
    })
}

/// The names that a module defines for others.
fn offered_names(module: &Module) -> impl Iterator<Item = &str> {
    let is_offered =
        |&global: &GlobalValue| strength(module, global) > Some(Strength::AvailableExternally);
    module.globals().filter(is_offered).map(|global| module.name(global))
}

pub(crate) fn resolve<'a>(
    parts: &[Part<'a>],
    wanted: &[String],
) -> Result<Resolution<'a>, LinkError> {
    let linked = choose_parts(parts, wanted);
    let dropped_comdats = choose_comdats(parts, &linked)?;
    let mut resolution =
        Resolution { linked: Vec::new(), definitions: HashMap::new(), dropped_comdats };
    for &part in &linked {
        let module = parts[part].module;
        for global in module.globals() {
            let symbol = Symbol { part, global };
            let Some(own) = strength(module, global) else { continue };
            if resolution.is_dropped(module, symbol) {
                continue;
            }
            let name = module.name(global);
            let holder = resolution.definitions.entry(name).or_insert(symbol);
            let held = strength(parts[holder.part].module, holder.global);
            if Some(own) > held {
                *holder = symbol;
            } else if own == Strength::Strong && *holder != symbol {
                let first = parts[holder.part].name.into();
                return Err(LinkError::DefinedTwice {
                    symbol: name.into(),
                    first,
                    second: parts[part].name.into(),
                });
            }
        }
    }
    resolution.linked = linked;
    Ok(resolution)
}

/// The parts that are always linked, and the members of archives that those need, wherever the
/// archives stand.
fn choose_parts(parts: &[Part<'_>], wanted: &[String]) -> Vec<usize> {
    let (members, mut linked): (Vec<usize>, Vec<usize>) =
        (0..parts.len()).partition(|&part| parts[part].is_on_demand);
    // Archives alone, with nothing asked of them, are linked whole.
    if members.is_empty() || linked.is_empty() && wanted.is_empty() {
        return (0..parts.len()).collect();
    }
    // The first member that defines each name which no linked part does.
    let mut offers = HashMap::<&str, usize>::new();
    for &member in members.iter().rev() {
        offers.extend(offered_names(parts[member].module).map(|name| (name, member)));
    }
    let withdraw = |offers: &mut HashMap<&str, usize>, part: usize| {
        offered_names(parts[part].module).for_each(|name| _ = offers.remove(name));
    };
    linked.iter().for_each(|&part| withdraw(&mut offers, part));

    let mut needed: Vec<&str> = wanted.iter().map(String::as_str).collect();
    let mut searched = 0;
    loop {
        for name in needed.drain(..) {
            if let Some(&member) = offers.get(name) {
                withdraw(&mut offers, member);
                linked.push(member);
            }
        }
        let Some(&part) = linked.get(searched) else { break };
        searched += 1;
        let module = parts[part].module;
        // As in any linker, a weak reference brings in nothing.
        let is_needed = |&global: &GlobalValue| {
            !module.defines(global) && module.linkage(global) != Linkage::ExternWeak
        };
        needed.extend(module.globals().filter(is_needed).map(|global| module.name(global)));
    }
    linked.sort_unstable();
    linked
}

/// Keeps one comdat of each name, and gives the others.
fn choose_comdats(
    parts: &[Part<'_>],
    linked: &[usize],
) -> Result<HashSet<(usize, Comdat)>, LinkError> {
    struct Candidate {
        part: usize,
        comdat: Comdat,
        selection: ComdatSelection,
        /// Of the variable that has the comdat's name.
        size: u64,
    }
    let mut kept = HashMap::<&str, Candidate>::new();
    let mut dropped = HashSet::new();
    for &part in linked {
        let module = parts[part].module;
        let sizes: HashMap<&str, u64> = (module.variables.iter())
            .filter(|(_, data)| data.comdat.is_some())
            .map(|(variable, data)| (&*data.name, size_of(module, GlobalValue::Variable(variable))))
            .collect();
        for (comdat, data) in module.comdats.iter() {
            let size = sizes.get(&*data.name).copied().unwrap_or(0);
            let mut other = Candidate { part, comdat, selection: data.selection, size };
            let holder = match kept.entry(&data.name) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(other);
                    continue;
                }
            };
            use ComdatSelection::{Any, ExactMatch, Largest, NoDeduplicate, SameSize};
            match (holder.selection, other.selection) {
                (NoDeduplicate, NoDeduplicate) => continue,
                (Any, Any) => {}
                (Any | Largest, Any | Largest) if other.size > holder.size => {
                    std::mem::swap(holder, &mut other)
                }
                (Any | Largest, Any | Largest) => {}
                (SameSize, SameSize) | (ExactMatch, ExactMatch) if other.size == holder.size => {}
                _ => {
                    return Err(LinkError::Disagreement {
                        subject: format!("the comdat `{}`", data.name),
                        first: parts[holder.part].name.into(),
                        second: parts[part].name.into(),
                    });
                }
            }
            dropped.insert((other.part, other.comdat));
        }
    }
    Ok(dropped)
}
