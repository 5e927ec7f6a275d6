//! What a module declares of itself.

use spirv_llc_ir::Type;
use spirv_llc_mc_desc::{AddressingModel, Capability, Decoration, MemoryModel, Opcode, Version};

use crate::Result;
use crate::binary::{HEADER_WORDS, damaged, text};
use crate::index::Index;
use crate::outline::number_type;

/// What a module declares of itself, each list in the module's order.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The header's version.
    pub version: Version,
    /// The first operand of `OpMemoryModel`.
    pub addressing_model: AddressingModel,
    /// The second operand of `OpMemoryModel`.
    pub memory_model: MemoryModel,
    /// Each `OpCapability`.
    pub capabilities: Vec<Capability>,
    /// Each `OpExtension`.
    pub extensions: Vec<String>,
    /// Each `OpExtInstImport`.
    pub instruction_sets: Vec<String>,
    /// The constants that can be specialised.
    pub spec_constants: Vec<SpecConstant>,
}

/// A scalar constant that the host may give another value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    /// Its `SpecId`.
    pub id: u32,
    /// An integer or float type; `i1` for a boolean.
    pub ty: Type,
}

/// Reads no function, so it takes shaders too.
pub fn summarize(input: &[u8]) -> Result<Summary> {
    Summary::of(&Index::new(input)?)
}

impl Summary {
    pub(crate) fn of(index: &Index) -> Result<Self> {
        let models = index.preamble().find(|inst| inst.opcode == Opcode::MemoryModel);
        let models = models.ok_or_else(|| damaged(HEADER_WORDS, "it has no OpMemoryModel"))?;
        let [addressing_model, memory_model] = models.take()?;
        let mut summary = Self {
            version: index.binary.version,
            addressing_model: AddressingModel(addressing_model),
            memory_model: MemoryModel(memory_model),
            capabilities: Vec::new(),
            extensions: Vec::new(),
            instruction_sets: Vec::new(),
            spec_constants: Vec::new(),
        };
        for inst in index.preamble() {
            match inst.opcode {
                Opcode::Capability => summary.capabilities.push(Capability(inst.take::<1>()?[0])),
                Opcode::Extension => summary.extensions.push(text(inst.args)),
                Opcode::ExtInstImport => summary.instruction_sets.push(text(inst.args)),
                Opcode::SpecConstant | Opcode::SpecConstantTrue | Opcode::SpecConstantFalse => {
                    let Some(id) = index.decoration_word(inst.result, Decoration::SpecId) else {
                        continue;
                    };
                    let ty = index.definition(inst.result_type).ok_or_else(|| inst.misfit())?;
                    summary.spec_constants.push(SpecConstant { id, ty: number_type(ty)? });
                }
                _ => {}
            }
        }
        Ok(summary)
    }
}
