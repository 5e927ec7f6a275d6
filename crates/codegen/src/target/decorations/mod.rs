//! The decorations and execution modes that a front end asks for by number, in metadata or
//! annotations.
//!
//! ```text
//! @g = addrspace(1) global i32 0, !spirv.Decorations !0    OpDecorate %g Alignment 16
//! !0 = !{!1}
//! !1 = !{i32 44, i32 16}
//! ```

mod annotations;
mod host_access;
mod sites;

use hashbrown::HashSet;
use spirv_llc_ir::{AttachmentKind, GlobalValue, Md, MdNode, Metadata, Module};
use spirv_llc_mc_desc::{Category, Decoration, OperandKind, Quantifier};
use spirv_llc_target_info::Subtarget;

pub(crate) use self::annotations::annotation_decorations;
pub(crate) use self::sites::Site;
use crate::support::error::{Fault, Result};
use crate::target::float_controls::{FloatControls, spelled_out};
use crate::target::literals::{Literals, string_words};
use crate::target::module_info::ModuleInfo;
use crate::target::requirements::Need;

/// A decoration with its operands.
pub(crate) type Decorated = (Decoration, Literals);

/// One operand of an enumerant, as the front end gave it.
#[derive(Clone, Copy)]
pub(crate) enum Argument<'a> {
    Number(u64),
    Float(f32),
    Text(&'a str),
    /// Anything that is no literal.
    Other,
}

impl<'a> Argument<'a> {
    pub(crate) fn of(metadata: &'a Metadata, node: Option<Md>) -> Self {
        match node.map(|node| metadata.node(node)) {
            Some(&MdNode::Int(_, number)) => Self::Number(number),
            Some(&MdNode::Float(ty, bits)) if ty.scalar_bits() == Some(32) => {
                Self::Float(f32::from_bits(bits as u32))
            }
            Some(&MdNode::Float(ty, bits)) if ty.scalar_bits() == Some(64) => {
                Self::Float(f64::from_bits(bits) as f32)
            }
            Some(MdNode::String(text)) => Self::Text(text),
            _ => Self::Other,
        }
    }
}

/// The words for an enumerant's operands, checked against the grammar.
pub(crate) fn encode_operands<'a>(
    kind: OperandKind,
    value: u32,
    arguments: impl IntoIterator<Item = Argument<'a>>,
) -> Result<Literals> {
    let subject = Need::Enumerant(kind, value);
    let enumerant = kind
        .enumerant(value)
        .ok_or_else(|| Fault::invalid(format!("{subject} does not exist in SPIR-V")))?;
    let misfit = || Fault::invalid(format!("the operands given for {subject} do not fit it"));
    let mut arguments = arguments.into_iter().peekable();
    let mut words = Literals::new();
    for parameter in enumerant.parameters() {
        if parameter.kind.category() == Category::Id {
            return Err(Fault::unsupported(format!(
                "{subject} takes an id, which metadata cannot give"
            )));
        }
        let mut is_required = parameter.quantifier == Quantifier::One;
        while is_required || parameter.quantifier != Quantifier::One && arguments.peek().is_some() {
            match (parameter.kind, arguments.next().ok_or_else(misfit)?) {
                (OperandKind::LiteralString, Argument::Text(text)) => {
                    words.extend(string_words(text))
                }
                (OperandKind::LiteralFloat, Argument::Float(number)) => {
                    words.push(number.to_bits())
                }
                (OperandKind::LiteralString, _) => return Err(misfit()),
                (_, Argument::Number(number)) => {
                    words.push(u32::try_from(number).map_err(|_| misfit())?)
                }
                _ => return Err(misfit()),
            }
            is_required = false;
        }
    }
    if arguments.next().is_some() { Err(misfit()) } else { Ok(words) }
}

/// The decorations that change what a program does, among those that a target may lack. Any other
/// is a hint or a promise, which front ends attach for any consumer, and is left out where it is
/// lacking.
const BINDING: &[Decoration] = &[
    Decoration::IOPipeStorageALTERA,
    Decoration::ConditionalINTEL,
    Decoration::FunctionRoundingModeINTEL,
    Decoration::FunctionDenormModeINTEL,
    Decoration::FunctionFloatingPointModeINTEL,
    Decoration::SaturatedConversion,
    Decoration::SaturatedToLargestFloat8NormalConversionEXT,
    Decoration::NonUniform,
    Decoration::PerVertexKHR,
    Decoration::PerPrimitiveEXT,
    Decoration::ExplicitInterpAMD,
];

/// Whether the target has a decoration.
pub(crate) fn is_available(decoration: Decoration, target: &Subtarget) -> bool {
    // SPIRV-Tools cannot parse a module that has this one, and `llc` leaves it out too.
    decoration != Decoration::InitModeALTERA
        && Need::Enumerant(Decoration::KIND, decoration.0).is_welcome_to(target)
}

/// `!{i32 decoration, operands…}`, or `None` for a hint that the target lacks.
pub(crate) fn read_one(
    metadata: &Metadata,
    parts: &[Option<Md>],
    site: Site,
    target: &Subtarget,
) -> Result<Option<Decorated>> {
    let mut arguments = parts.iter().map(|&part| Argument::of(metadata, part));
    let Some(Argument::Number(number @ ..=0xFFFF_FFFF)) = arguments.next() else {
        return Err(Fault::invalid("a decoration in metadata must start with its number"));
    };
    let decoration = Decoration(number as u32);
    // `llvm-spirv -r` repeats a global's linkage here, and Vulkan links nothing.
    if decoration == Decoration::LinkageAttributes && target.is_vulkan() {
        return Ok(None);
    }
    // Of a number that is not in the grammar, nothing says that it is only a hint.
    let is_known_hint =
        !BINDING.contains(&decoration) && Decoration::KIND.enumerant(decoration.0).is_some();
    if is_known_hint && !host_access::forms(decoration).any(|form| is_available(form, target)) {
        return Ok(None);
    }
    // One that the target lacks is refused when it is emitted, with the flag that allows it.
    Ok(Some(host_access::in_available_form(encode(decoration, arguments, site, target)?, target)))
}

/// A decoration with the words for its operands, if it suits them and its site.
fn encode<'a>(
    decoration: Decoration,
    arguments: impl IntoIterator<Item = Argument<'a>>,
    site: Site,
    target: &Subtarget,
) -> Result<Decorated> {
    let mut operands = encode_operands(Decoration::KIND, decoration.0, arguments)?;
    if decoration == Decoration::FPFastMathMode
        && !matches!(FloatControls::of(target), FloatControls::Kernel { .. })
    {
        operands[0] = spelled_out(operands[0])?;
    }
    if !site.takes(decoration, &operands, target) {
        return Err(Fault::invalid(format!(
            "the decoration {decoration} does not apply to {site}"
        )));
    }
    Ok((decoration, operands))
}

/// A list such as `!spirv.Decorations`.
pub(crate) fn read_list(
    metadata: &Metadata,
    list: Option<Md>,
    site: Site,
    target: &Subtarget,
) -> Result<Vec<Decorated>> {
    let entries = list.iter().flat_map(|&list| metadata.tuple(list)).flatten();
    entries
        .filter_map(|&entry| read_one(metadata, metadata.tuple(entry), site, target).transpose())
        .collect()
}

/// Records the decorations of variables, and the annotations of all globals.
pub(crate) fn decorate_globals(
    module: &Module,
    target: &Subtarget,
    info: &mut ModuleInfo,
) -> Result<()> {
    for (variable, data) in module.variables.iter() {
        let global = GlobalValue::Variable(variable);
        let list = data.attachments.get(AttachmentKind::Decorations);
        let asked =
            read_list(&module.metadata, list, Site::of_global(module, global, target), target);
        let mut asked = asked.map_err(|fault| fault.in_variable(&data.name))?;
        asked.extend(host_access::of_externally_initialized(data, target));
        for (decoration, operands) in asked {
            info.decorate(global, decoration, &operands);
        }
        if let ("llvm.global.annotations", Some(entries)) = (&*data.name, data.initializer) {
            annotations::decorate_annotated_globals(module, entries, target, info);
        }
    }
    Ok(())
}

/// The decorations that ids have, to keep out the repeats that SPIR-V forbids.
#[derive(Default)]
pub(crate) struct Applied(HashSet<(u32, Decoration, Literals)>);

impl Applied {
    fn key(id: u32, decoration: Decoration, operands: &[u32]) -> (u32, Decoration, Literals) {
        // Cache controls may repeat too, once for each level, but the validator refuses that.
        let may_repeat = matches!(decoration, Decoration::UserSemantic | Decoration::FuncParamAttr);
        // Of two that contradict each other, the second counts as a repeat.
        let decoration = match decoration {
            Decoration::Aliased => Decoration::Restrict,
            Decoration::NoContraction => Decoration::FPFastMathMode,
            other => other,
        };
        (id, decoration, if may_repeat { operands.into() } else { Literals::new() })
    }

    #[inline]
    pub(crate) fn contains(&self, id: u32, decoration: Decoration, operands: &[u32]) -> bool {
        !self.0.is_empty() && self.0.contains(&Self::key(id, decoration, operands))
    }

    /// Whether it is new.
    pub(crate) fn insert(&mut self, id: u32, decoration: Decoration, operands: &[u32]) -> bool {
        self.0.insert(Self::key(id, decoration, operands))
    }
}
