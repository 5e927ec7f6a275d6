//! Merges `!llvm.module.flags`, each of which is `!{i32 behaviour, !"key", value}`.

use hashbrown::HashMap;
use spirv_llc_ir::{Md, MdNode, Metadata};

use crate::LinkError;

pub(crate) const NAME: &str = "llvm.module.flags";

/// What becomes of two values for one key, in the order of LLVM's numbers, which start at 1.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Behaviour {
    Error,
    Warning,
    Require,
    Override,
    Append,
    AppendUnique,
    Max,
    Min,
}

impl Behaviour {
    fn of(metadata: &Metadata, flag: Md) -> Option<Self> {
        use Behaviour::*;
        let index = metadata.int_at(flag, 0)?.checked_sub(1)?;
        [Error, Warning, Require, Override, Append, AppendUnique, Max, Min]
            .get(index as usize)
            .copied()
    }
}

/// One flag for each key. `flags` has each with the name of its part.
pub(crate) fn merge(metadata: &Metadata, flags: &[(&str, Md)]) -> Result<Vec<Md>, LinkError> {
    let mut merged = Vec::<(&str, Md)>::new();
    let mut positions = HashMap::new();
    for &(part, flag) in flags {
        let Some(key) = metadata.string_at(flag, 1) else { continue };
        let position = *positions.entry(key).or_insert_with(|| {
            merged.push((part, flag));
            merged.len() - 1
        });
        let (first_part, held) = &mut merged[position];
        if *held != flag {
            *held = combine(metadata, *held, flag).ok_or_else(|| LinkError::Disagreement {
                subject: format!("the module flag {key:?}"),
                first: (*first_part).into(),
                second: part.into(),
            })?;
        }
    }
    Ok(merged.into_iter().map(|(_, flag)| flag).collect())
}

/// `None` if the two conflict. Behaviours may differ, since versions of LLVM give one key different
/// ones.
fn combine(metadata: &Metadata, held: Md, new: Md) -> Option<Md> {
    use Behaviour::*;
    let values = [held, new].map(|flag| metadata.element(flag, 2));
    let [Some(held_value), Some(new_value)] = values else { return Some(held) };
    let differ = match (metadata.node(held_value), metadata.node(new_value)) {
        (MdNode::Int(_, one), MdNode::Int(_, other)) => one != other,
        (MdNode::String(one), MdNode::String(other)) => one != other,
        _ => false,
    };
    let is_greater = metadata.int(new_value) > metadata.int(held_value);
    match [held, new].map(|flag| Behaviour::of(metadata, flag)) {
        [Some(Override), Some(Override)] | [Some(Error), Some(Error)] if differ => None,
        [Some(Override), _] => Some(held),
        [_, Some(Override)] => Some(new),
        [Some(Max), _] | [_, Some(Max)] => Some(if is_greater { new } else { held }),
        [Some(Min), _] | [_, Some(Min)] => Some(if is_greater { held } else { new }),
        [Some(behaviour @ (Append | AppendUnique)), _] => {
            let mut elements = metadata.tuple(held_value).to_vec();
            let content = |element: Option<Md>| element.map(|node| metadata.node(node));
            for &element in metadata.tuple(new_value) {
                if behaviour == Append
                    || !elements.iter().any(|&known| content(known) == content(element))
                {
                    elements.push(element);
                }
            }
            let list = metadata.push(MdNode::Tuple(elements.into()));
            Some(metadata.push(MdNode::Tuple(
                [metadata.element(held, 0), metadata.element(held, 1), Some(list)].into(),
            )))
        }
        _ => Some(held),
    }
}
