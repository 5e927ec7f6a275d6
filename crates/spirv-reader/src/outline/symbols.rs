//! The names and the linkage of functions and variables.

use hashbrown::HashMap;
use spirv_llc_ir::{GlobalValue, Linkage};
use spirv_llc_mc_desc::{Decoration, LinkageType};

use super::Outline;
use crate::Result;
use crate::binary::{after_text, text};
use crate::body::Source;
use crate::context::Context;

/// Gives out names, each once.
#[derive(Default)]
pub(crate) struct UniqueNames {
    /// Each name that is taken, with the last suffix that was tried for it.
    taken: HashMap<Box<str>, u32>,
}

impl UniqueNames {
    /// `name` itself if it is free, or else with a number, as LLVM does it.
    pub(crate) fn claim(&mut self, name: String) -> Box<str> {
        let mut unique = name.clone();
        while self.taken.contains_key(&*unique)
            && let Some(suffix) = self.taken.get_mut(&*name)
        {
            *suffix += 1;
            unique = format!("{name}.{suffix}");
        }
        self.taken.insert(unique.as_str().into(), 0);
        unique.into()
    }
}

/// The name under which other modules see an id, and how.
pub(super) fn linkage_of(cx: &Context, id: u32) -> Option<(String, LinkageType)> {
    let operands = cx.index.decoration(id, Decoration::LinkageAttributes)?;
    Some((text(operands), LinkageType(*after_text(operands).first()?)))
}

/// Producers expand an intrinsic into a function of such a name, in each module that uses it.
const HELPER_PREFIX: &str = "spirv.llvm_";

impl Outline {
    /// SPIR-V lets ids share a name. Those that the host or a linker looks up keep theirs.
    pub(super) fn name_globals(&mut self, cx: &Context) -> Result<()> {
        let mut wanted = Vec::new();
        let kernel_names: HashMap<_, _> =
            self.kernels.iter().map(|kernel| (kernel.function, &kernel.name)).collect();
        for (function, source) in &self.sources {
            let global = GlobalValue::Function(function);
            wanted.push(match (kernel_names.get(&function), source) {
                (Some(&name), _) => (Rank::Kernel, global, name.clone(), Linkage::External),
                (None, &Source::Span(position)) => {
                    let span = &cx.index.functions[position];
                    let id = cx.index.binary.inst(span.words.start).result;
                    symbol(cx, global, id, span.has_body)
                }
                (None, Source::Forward(_)) => continue,
            });
        }
        for (variable, &at) in &self.variables {
            let id = cx.index.binary.inst(at).result;
            let global = GlobalValue::Variable(variable);
            wanted.push(match cx.builtin_variable(id) {
                Some(name) => {
                    (Rank::Linked, global, format!("__spirv_BuiltIn{name}"), Linkage::External)
                }
                None => symbol(cx, global, id, true),
            });
        }

        wanted.sort_by_key(|&(rank, ..)| rank);
        for (_, global, name, linkage) in wanted {
            let name = if name.is_empty() { Box::default() } else { self.symbols.claim(name) };
            match global {
                GlobalValue::Function(function) => {
                    let data = &mut self.module.functions[function];
                    (data.name, data.linkage) = (name, linkage);
                }
                GlobalValue::Variable(variable) => {
                    let data = &mut self.module.variables[variable];
                    (data.name, data.linkage) = (name, linkage);
                }
                GlobalValue::Alias(_) => {}
            }
        }
        Ok(())
    }
}

/// Who has first claim on a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Kernel,
    Linked,
    Local,
}

fn symbol(
    cx: &Context,
    global: GlobalValue,
    id: u32,
    can_be_defined: bool,
) -> (Rank, GlobalValue, String, Linkage) {
    let Some((name, kind)) = linkage_of(cx, id) else {
        let linkage = if can_be_defined { Linkage::Internal } else { Linkage::External };
        return (Rank::Local, global, cx.index.name(id).unwrap_or_default(), linkage);
    };
    let linkage = match kind {
        _ if !can_be_defined => Linkage::External,
        LinkageType::Export if name.starts_with(HELPER_PREFIX) => Linkage::LinkOnceOdr,
        // So the translator writes a body that another module has too.
        LinkageType::Import if matches!(global, GlobalValue::Function(_)) => {
            Linkage::AvailableExternally
        }
        LinkageType::LinkOnceODR => Linkage::LinkOnceOdr,
        LinkageType::WeakAMD => Linkage::Weak,
        _ => Linkage::External,
    };
    (Rank::Linked, global, name, linkage)
}
