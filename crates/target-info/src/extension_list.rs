//! The value of `--spirv-ext`, in both tools' grammars.

use spirv_llc_mc_desc::{Extension, ExtensionSet};

/// Whose grammar a list is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListSyntax {
    /// `llc`: `all`, `khr`, `+NAME` and `-NAME` in any order. A name may not have both signs. The
    /// list may be empty.
    Llc,
    /// `llvm-spirv`: `+all`, `-all`, `+NAME` and `-NAME`, applied from left to right.
    Translator,
}

/// Why a list was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExtensionListError {
    /// A name that no extension has.
    #[error("unknown SPIR-V extension {0:?}")]
    Unknown(String),
    /// An item with no sign.
    #[error("{0:?} needs a sign: write \"+{0}\" to allow it or \"-{0}\" to forbid it")]
    MissingSign(String),
    /// `+all` or `-all`, given to `llc`.
    #[error(
        "\"+all\" and \"-all\" belong to llvm-spirv's syntax: write \"all\", or leave the option out for none"
    )]
    SignedAll,
    /// `+X,-X`, given to `llc`.
    #[error("{0} is both allowed and forbidden")]
    Contradiction(Extension),
    /// An empty list or item, given to `llvm-spirv`.
    #[error("empty item in the list of extensions: expected \"+NAME\" or \"-NAME\"")]
    Empty,
}

/// Applies a comma-separated list to a set. After an error the set is unchanged.
pub fn apply_extension_list(
    set: &mut ExtensionSet,
    list: &str,
    syntax: ListSyntax,
) -> Result<(), ExtensionListError> {
    *set = match syntax {
        ListSyntax::Llc => apply_unordered(*set, list)?,
        ListSyntax::Translator => apply_in_order(*set, list)?,
    };
    Ok(())
}

fn apply_unordered(mut set: ExtensionSet, list: &str) -> Result<ExtensionSet, ExtensionListError> {
    let mut allowed = ExtensionSet::EMPTY;
    let mut forbidden = ExtensionSet::EMPTY;
    for item in list.split(',').filter(|item| !item.is_empty()) {
        match item {
            "all" => set = ExtensionSet::all(),
            "khr" | "KHR" => set.extend(
                Extension::all().filter(|extension| extension.name().starts_with("SPV_KHR_")),
            ),
            "+all" | "-all" => return Err(ExtensionListError::SignedAll),
            _ => {
                let (allow, spellings) = parse_item(item)?;
                if allow { &mut allowed } else { &mut forbidden }.extend(spellings);
            }
        }
    }
    for extension in forbidden.iter() {
        if allowed.contains(extension) {
            return Err(ExtensionListError::Contradiction(extension));
        }
        set.remove(extension);
    }
    Ok(set.union(allowed))
}

fn apply_in_order(mut set: ExtensionSet, list: &str) -> Result<ExtensionSet, ExtensionListError> {
    for item in list.split(',') {
        match item {
            "" => return Err(ExtensionListError::Empty),
            "+all" => set = ExtensionSet::all(),
            "-all" => set = ExtensionSet::EMPTY,
            _ => match parse_item(item)? {
                (true, spellings) => set.extend(spellings),
                (false, spellings) => {
                    spellings.into_iter().for_each(|extension| set.remove(extension))
                }
            },
        }
    }
    Ok(set)
}

/// An item's sign, and the extensions that it switches: forbidding one spelling of a renamed
/// extension forbids both, while allowing one allows only that, since it is the name that the
/// consumer knows.
fn parse_item(item: &str) -> Result<(bool, Vec<Extension>), ExtensionListError> {
    let name = item
        .strip_prefix(['+', '-'])
        .ok_or_else(|| ExtensionListError::MissingSign(item.to_owned()))?;
    let extension =
        Extension::from_name(name).ok_or_else(|| ExtensionListError::Unknown(name.to_owned()))?;
    let allow = item.starts_with('+');
    let twins = [name.replace("_INTEL_", "_ALTERA_"), name.replace("_ALTERA_", "_INTEL_")];
    let twins = twins.iter().filter(|_| !allow).filter_map(|twin| Extension::from_name(twin));
    Ok((allow, twins.chain([extension]).collect()))
}
