//! One scan of a module, which checks the length of each instruction and finds the definition, the
//! name and the decorations of each id.

use std::ops::Range;

use smallvec::SmallVec;
use spirv_llc_ir::ErrorKind;
use spirv_llc_mc_desc::{Decoration, Opcode};

use crate::Result;
use crate::binary::{Binary, HEADER_WORDS, Inst, damaged, text};

/// SPIR-V's universal limit on a module's bound.
const MAX_ID_BOUND: u32 = 0x3F_FFFF;

/// Far more than any id has use for. It keeps a look-up short, and a group from multiplying.
const MAX_DECORATIONS: u32 = 1024;

/// An id's place in the order of definition. Unlike ids, these are dense, and a function's are
/// adjacent.
pub(crate) type Ordinal = usize;

struct Definition {
    at: u32,
    /// The offset of its last `OpName`, or 0.
    name: u32,
    /// One more than the position of its first [`Link`], or 0.
    decorations: u32,
}

/// An entry in the list of one id's decorations.
struct Link {
    at: u32,
    /// As [`Definition::decorations`].
    next: u32,
    /// How many links there are from this one on.
    count: u32,
}

/// Where a function lies.
#[derive(Clone)]
pub(crate) struct Span {
    /// From its `OpFunction` to its `OpFunctionEnd`.
    pub(crate) words: Range<u32>,
    /// Its own id, then those that it defines.
    pub(crate) ordinals: Range<Ordinal>,
    pub(crate) has_body: bool,
}

/// A decoration of an id.
#[derive(Clone, Copy)]
pub(crate) struct Decorated<'a> {
    pub(crate) kind: Decoration,
    pub(crate) operands: &'a [u32],
    pub(crate) inst: Inst<'a>,
}

pub(crate) struct Index {
    pub(crate) binary: Binary,
    /// By id: one more than its ordinal, or 0.
    ordinals: Vec<u32>,
    definitions: Vec<Definition>,
    links: Vec<Link>,
    pub(crate) functions: Vec<Span>,
    /// The id of the callee of each `OpFunctionCall`.
    pub(crate) callees: Vec<u32>,
}

impl Index {
    pub(crate) fn new(input: &[u8]) -> Result<Self> {
        let binary = Binary::new(input)?;
        // Zeroed pages cost nothing until an id on them is defined.
        let mut ordinals = vec![0; binary.id_bound.min(MAX_ID_BOUND) as usize];
        let mut definitions = Vec::new();
        let mut functions = Vec::new();
        let mut callees = Vec::new();
        let mut open: Option<Span> = None;
        let mut annotations = Vec::new();

        let mut at = HEADER_WORDS;
        while at < binary.len() {
            let inst = binary.checked_inst(at).ok_or_else(|| binary.misfit(at))?;
            match (inst.opcode, &mut open) {
                (Opcode::Function, None) => {
                    let first = definitions.len();
                    open = Some(Span { words: at..at, ordinals: first..first, has_body: false });
                }
                (Opcode::Label, Some(span)) => span.has_body = true,
                (Opcode::FunctionCall, _) => callees.extend(inst.args.first()),
                (Opcode::FunctionEnd, Some(span)) => {
                    span.words.end = at;
                    span.ordinals.end = definitions.len();
                    functions.extend(open.take());
                }
                (Opcode::Function, Some(_)) => return Err(inst.invalid("is within a function")),
                (Opcode::Label | Opcode::FunctionEnd, None) => {
                    return Err(inst.invalid("is outside any function"));
                }
                (opcode, None) if is_annotation(opcode) => annotations.push(at),
                _ => {}
            }
            if inst.opcode.has_result() {
                definitions.push(Definition { at, name: 0, decorations: 0 });
                *vacancy(&mut ordinals, inst, binary.id_bound)? = definitions.len() as u32;
            }
            at = inst.end;
        }
        if open.is_some() {
            return Err(damaged(at, "it ends within a function"));
        }

        let mut index =
            Self { binary, ordinals, definitions, links: Vec::new(), functions, callees };
        index.annotate(&annotations)?;
        Ok(index)
    }

    /// Ties names and decorations to their ids. Those of an id that is not defined are ignored.
    fn annotate(&mut self, annotations: &[u32]) -> Result<()> {
        let mut groups = Vec::new();
        // Each link goes in front, so going backwards leaves the lists in the module's order.
        for &at in annotations.iter().rev() {
            let inst = self.binary.inst(at);
            let [target] = inst.take()?;
            match (inst.opcode, self.ordinal(target)) {
                (_, None) => {}
                (Opcode::GroupDecorate, _) => groups.push(at),
                (Opcode::Name, Some(ordinal)) => {
                    let name = &mut self.definitions[ordinal].name;
                    *name = at.max(*name);
                }
                (_, Some(ordinal)) => {
                    inst.take::<2>()?;
                    self.link(ordinal, at)?;
                }
            }
        }
        for at in groups {
            let ids = self.binary.inst(at).args.to_vec();
            let shared: Vec<u32> = self.decorations(ids[0]).map(|found| found.inst.at).collect();
            for &target in &ids[1..] {
                let Some(ordinal) = self.ordinal(target) else { continue };
                shared.iter().try_for_each(|&decoration| self.link(ordinal, decoration))?;
            }
        }
        Ok(())
    }

    fn link(&mut self, ordinal: Ordinal, at: u32) -> Result<()> {
        let next = self.definitions[ordinal].decorations;
        let count = 1 + self.link_at(next).map_or(0, |link| link.count);
        if count > MAX_DECORATIONS || self.links.len() > 16 * self.binary.len() as usize {
            let inst = self.binary.inst(at);
            return Err(inst.error(ErrorKind::Limit, "is past the limit on decorations"));
        }
        self.links.push(Link { at, next, count });
        self.definitions[ordinal].decorations = self.links.len() as u32;
        Ok(())
    }

    #[inline]
    fn link_at(&self, position: u32) -> Option<&Link> {
        self.links.get((position as usize).checked_sub(1)?)
    }

    #[inline]
    pub(crate) fn ordinal(&self, id: u32) -> Option<Ordinal> {
        (*self.ordinals.get(id as usize)? as usize).checked_sub(1)
    }

    /// The instruction that defines an id.
    #[inline]
    pub(crate) fn definition(&self, id: u32) -> Option<Inst<'_>> {
        Some(self.defined_at(self.ordinal(id)?))
    }

    #[inline]
    pub(crate) fn defined_at(&self, ordinal: Ordinal) -> Inst<'_> {
        self.binary.inst(self.definitions[ordinal].at)
    }

    /// What `OpName` calls an id, unless that is nothing.
    pub(crate) fn name(&self, id: u32) -> Option<String> {
        let at = self.definitions[self.ordinal(id)?].name;
        (at != 0).then(|| text(self.binary.inst(at).rest(1))).filter(|name| !name.is_empty())
    }

    /// The text of an `OpString`.
    pub(crate) fn string(&self, id: u32) -> Option<String> {
        self.definition(id).filter(|inst| inst.opcode == Opcode::String).map(|inst| text(inst.args))
    }

    #[inline]
    pub(crate) fn is_decorated(&self, id: u32) -> bool {
        self.ordinal(id).is_some_and(|ordinal| self.definitions[ordinal].decorations != 0)
    }

    pub(crate) fn decorations(&self, id: u32) -> impl Iterator<Item = Decorated<'_>> {
        let first = self.ordinal(id).map_or(0, |ordinal| self.definitions[ordinal].decorations);
        std::iter::successors(self.link_at(first), |link| self.link_at(link.next)).map(|link| {
            let inst = self.binary.inst(link.at);
            Decorated { kind: Decoration(inst.args[1]), operands: inst.rest(2), inst }
        })
    }

    /// The operands of an id's first decoration of a kind.
    pub(crate) fn decoration(&self, id: u32, kind: Decoration) -> Option<&[u32]> {
        self.decorations(id).find(|found| found.kind == kind).map(|found| found.operands)
    }

    /// The first of those operands.
    pub(crate) fn decoration_word(&self, id: u32, kind: Decoration) -> Option<u32> {
        self.decoration(id, kind)?.first().copied()
    }

    /// The instructions before the first function.
    pub(crate) fn preamble(&self) -> impl Iterator<Item = Inst<'_>> {
        let end = self.functions.first().map_or(self.binary.len(), |span| span.words.start);
        self.binary.insts(HEADER_WORDS, end)
    }

    /// The instructions between the functions and after them.
    pub(crate) fn strays(&self) -> impl Iterator<Item = Inst<'_>> {
        let starts = self.functions.iter().skip(1).map(|span| span.words.start);
        let gaps = self.functions.iter().zip(starts.chain([self.binary.len()]));
        gaps.flat_map(|(span, next)| self.binary.insts(span.words.end, next).skip(1))
    }

    /// How many ids are defined before the first function.
    pub(crate) fn shared_count(&self) -> usize {
        self.functions.first().map_or(self.definitions.len(), |span| span.ordinals.start)
    }

    /// A function's instructions, from its `OpFunction` on.
    pub(crate) fn insts(&self, span: &Span) -> impl Iterator<Item = Inst<'_>> + use<'_> {
        self.binary.insts(span.words.start, span.words.end)
    }

    /// A function's `OpFunctionParameter`s.
    pub(crate) fn params(&self, span: &Span) -> impl Iterator<Item = Inst<'_>> + use<'_> {
        let head = self.insts(span).take_while(|inst| inst.opcode != Opcode::Label);
        head.filter(|inst| inst.opcode == Opcode::FunctionParameter)
    }

    /// The position in [`functions`](Self::functions) of the one with this id.
    pub(crate) fn function(&self, id: u32) -> Option<usize> {
        let ordinal = self.ordinal(id)?;
        self.functions.binary_search_by_key(&ordinal, |span| span.ordinals.start).ok()
    }

    /// The members of a composite, with those of the instructions that continue it.
    pub(crate) fn members(&self, inst: Inst<'_>) -> SmallVec<[u32; 16]> {
        let following = self.binary.insts(inst.end, self.binary.len());
        let continued = following.take_while(|next| is_continuation(next.opcode));
        let mut members = SmallVec::from_slice(inst.args);
        continued.for_each(|next| members.extend_from_slice(next.args));
        members
    }
}

/// Where the ordinal of an instruction's result goes.
fn vacancy<'o>(ordinals: &'o mut [u32], inst: Inst<'_>, id_bound: u32) -> Result<&'o mut u32> {
    let id = inst.result;
    match ordinals.get_mut(id as usize) {
        _ if id == 0 || id >= id_bound => {
            Err(inst.invalid(format_args!("defines %{id}, and the header's bound is {id_bound}")))
        }
        None => Err(inst.error(ErrorKind::Limit, "is past SPIR-V's limit of 4,194,303 ids")),
        Some(1..) => Err(inst.invalid(format_args!("defines %{id} a second time"))),
        Some(vacant) => Ok(vacant),
    }
}

fn is_annotation(opcode: Opcode) -> bool {
    use Opcode as O;
    matches!(opcode, O::Name | O::Decorate | O::DecorateId | O::DecorateString | O::GroupDecorate)
}

/// Whether an instruction holds more members for the one before it.
pub(crate) fn is_continuation(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::TypeStructContinuedINTEL
            | Opcode::ConstantCompositeContinuedINTEL
            | Opcode::SpecConstantCompositeContinuedINTEL
            | Opcode::CompositeConstructContinuedINTEL
    )
}
