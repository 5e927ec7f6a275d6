//! The attributes and metadata that a producer kept as `NonSemantic.AuxData`.
//!
//! ```text
//! %1 = OpExtInst %void %aux 1 %f %key %value     define void @f() "target-cpu"="gfx90a"
//! %2 = OpExtInst %void %aux 0 %f %kind %true         !sycl_kernel_omit_args !{i1 true}
//! ```

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    Attachment, AttachmentKind, Attachments, FunctionFlags, GlobalValue, Linkage, Md, MdNode,
    Metadata, Op, StringAttribute, StringAttributes,
};

use super::Outline;
use crate::Result;
use crate::binary::Inst;
use crate::context::{Context, InstructionSet, Meaning, string_node, tuple};

const FUNCTION_METADATA: u32 = 0;
const FUNCTION_ATTRIBUTE: u32 = 1;
const VARIABLE_METADATA: u32 = 2;
const VARIABLE_ATTRIBUTE: u32 = 3;
const LINKAGE: u32 = 4;

/// LLVM's own attributes look like any other key. The IR keeps some, and the rest are hints.
const KEYWORDS: [(&str, FunctionFlags); 18] = [
    ("alwaysinline", FunctionFlags::empty()),
    ("cold", FunctionFlags::empty()),
    ("convergent", FunctionFlags::CONVERGENT),
    ("hot", FunctionFlags::empty()),
    ("inlinehint", FunctionFlags::empty()),
    ("minsize", FunctionFlags::empty()),
    ("mustprogress", FunctionFlags::empty()),
    ("nocallback", FunctionFlags::empty()),
    ("nofree", FunctionFlags::empty()),
    ("noinline", FunctionFlags::empty()),
    ("norecurse", FunctionFlags::empty()),
    ("noreturn", FunctionFlags::NO_RETURN),
    ("nosync", FunctionFlags::empty()),
    ("nounwind", FunctionFlags::empty()),
    ("optnone", FunctionFlags::OPT_NONE),
    ("optsize", FunctionFlags::empty()),
    ("speculatable", FunctionFlags::empty()),
    ("willreturn", FunctionFlags::empty()),
];

/// What was kept of one global.
#[derive(Default)]
struct Kept {
    flags: FunctionFlags,
    strings: Vec<StringAttribute>,
    attachments: Vec<Attachment>,
    is_available_externally: bool,
}

impl Outline {
    /// What was kept takes the place of what has been guessed.
    pub(super) fn restore_aux_data(&mut self, cx: &Context) -> Result<()> {
        let mut globals = HashMap::<GlobalValue, Kept>::new();
        let insts = cx.index.preamble().chain(cx.index.strays());
        for inst in insts.filter(|&inst| cx.set_of(inst) == Some(InstructionSet::AuxData)) {
            // The set is not semantic, so what is not understood is passed over.
            let [_, number] = inst.take()?;
            let Some((&target, operands)) = inst.rest(2).split_first() else { continue };
            let Some(global) = self.global(cx, target) else { continue };
            let kept = globals.entry(global).or_default();
            match number {
                FUNCTION_ATTRIBUTE | VARIABLE_ATTRIBUTE => kept.add_attribute(cx, operands),
                FUNCTION_METADATA | VARIABLE_METADATA => {
                    kept.attachments.extend(self.attachment(cx, inst, operands));
                }
                LINKAGE => kept.is_available_externally = true,
                _ => {}
            }
        }
        for (global, kept) in globals {
            self.restore(global, kept);
        }
        Ok(())
    }

    fn global(&self, cx: &Context, id: u32) -> Option<GlobalValue> {
        let Meaning::Constant(constant) = cx.meaning(id) else {
            return cx.function(id).map(GlobalValue::Function);
        };
        if let Op::Global(global) = self.constants.dfg[constant.value?].op {
            Some(global)
        } else {
            None
        }
    }

    fn attachment(&self, cx: &Context, inst: Inst<'_>, operands: &[u32]) -> Option<Attachment> {
        let metadata = &self.module.metadata;
        let (&kind, values) = operands.split_first()?;
        let node = |&id: &u32| -> Option<Md> {
            let Some(text) = cx.index.string(id) else {
                let ty = cx.ty(inst, cx.index.definition(id)?.result_type).ok()?;
                let number = if ty.is_int() { MdNode::Int } else { MdNode::Float };
                return (ty.is_int() || ty.is_float())
                    .then_some(metadata.push(number(ty, cx.bits(id)?)));
            };
            Some(string_node(metadata, &text))
        };
        let list = tuple(metadata, values.iter().map(node).collect::<Option<Vec<_>>>()?);
        // Debug info is never a list.
        let name = cx.index.string(kind).filter(|name| !matches!(&**name, "" | "dbg"))?;
        Some(metadata.attachment(&name, list))
    }

    fn restore(&mut self, global: GlobalValue, kept: Kept) {
        let module = &mut self.module;
        let (strings, attachments) = match global {
            GlobalValue::Function(function) => {
                let data = &mut module.functions[function];
                data.attributes.flags |= kept.flags;
                if kept.is_available_externally && data.is_defined && !data.is_kernel() {
                    data.linkage = Linkage::AvailableExternally;
                }
                (&mut data.attributes.strings, &mut data.attachments)
            }
            GlobalValue::Variable(variable) => {
                let data = &mut module.variables[variable];
                (&mut data.attributes, &mut data.attachments)
            }
            GlobalValue::Alias(_) => return,
        };
        *strings = merged_strings(kept.strings, strings);
        *attachments = merged_attachments(&module.metadata, kept.attachments, attachments);
    }
}

impl Kept {
    fn add_attribute(&mut self, cx: &Context, operands: &[u32]) {
        let string = |position: usize| cx.index.string(*operands.get(position)?);
        let Some(key) = string(0).filter(|key| !key.is_empty()) else { return };
        match (string(1), KEYWORDS.iter().find(|row| row.0 == key)) {
            (None, Some(&(_, flags))) => self.flags |= flags,
            // Such as `memory(read)`.
            (None, None) if key.ends_with(')') => {}
            (value, _) => self.strings.push((key.into(), value.unwrap_or_default().into())),
        }
    }
}

/// The translator describes a kernel and its wrapper alike, so here and below there are repeats.
fn merged_strings(mut kept: Vec<StringAttribute>, known: &StringAttributes) -> StringAttributes {
    kept.extend_from_slice(known.pairs());
    let mut keys = HashSet::new();
    kept.retain(|(key, _)| keys.insert(key.clone()));
    kept.into()
}

fn merged_attachments(
    metadata: &Metadata,
    kept: Vec<Attachment>,
    known: &Attachments,
) -> Attachments {
    let mut names = HashSet::new();
    let mut merged = Attachments::default();
    for (kind, md) in kept.into_iter().chain(known.iter()) {
        // A variable may have several of debug info.
        if kind == AttachmentKind::Dbg || names.insert(metadata.name_and_node((kind, md)).0) {
            merged.push(kind, md);
        }
    }
    merged
}
