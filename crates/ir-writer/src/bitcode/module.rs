//! Numbers what the functions share, and turns the drafted records into bits.

use spirv_llc_ir::{Function, GlobalValue, Module, Op, PrimaryMap, SecondaryMap, Type};
use spirv_llc_ir_reader::codes::{block, function, identification, module as code};

use super::attributes::AttributeTable;
use super::constants::Constants;
use super::function::{FunctionDraft, Implied};
use super::globals::{self, Globals};
use super::metadata::{self, MetadataTable};
use super::numbering::Numbering;
use super::operators::{SYNC_SCOPES, signed};
use super::records::{Operand, Record, Records, Space};
use super::stream::Stream;
use super::types::TypeTable;
use crate::{LlvmVersion, WriteError};

/// The bits of one function.
pub struct EncodedFunction(Function, Vec<u8>);

/// A module in which everything that functions share has its number.
pub struct ModuleDraft<'a> {
    module: &'a Module,
    types: TypeTable<'a>,
    metadata: MetadataTable<'a>,
    attributes: AttributeTable,
    function_attributes: PrimaryMap<Function, u32>,
    /// For each function, the numbers of the lists that its calls need.
    call_attributes: SecondaryMap<Function, Vec<u32>>,
    implied: Numbering<Implied>,
    globals: Globals,
    constants: Records,
    constant_count: u32,
    /// The named nodes, and the metadata of globals.
    attachments: Records,
}

impl<'a> ModuleDraft<'a> {
    /// `functions` are all that a [prepared](crate::prepare_module) module defines.
    pub fn new(
        module: &'a Module,
        functions: &[FunctionDraft],
        version: LlvmVersion,
    ) -> Result<Self, WriteError> {
        let mut attributes = AttributeTable::default();
        let function_attributes =
            module.functions.values().map(|data| attributes.add(&data.attributes)).collect();
        let mut call_attributes = SecondaryMap::new();
        let mut implied = Numbering::default();
        let mut metadata = MetadataTable::new(module);
        for draft in functions {
            call_attributes[draft.function] =
                draft.call_attributes.iter().map(|list| attributes.add(list)).collect();
            draft.implied.iter().for_each(|intrinsic| _ = implied.add(intrinsic.clone()));
            draft.nodes.iter().for_each(|&md| metadata.add(md));
            metadata.add_named_by(draft.attachments.operands());
        }

        let mut constants = Constants::new(&module.types, &module.constants);
        let mut attachments = Records::default();
        metadata::draft_names(&mut attachments, module);
        globals::draft_attachments(&mut attachments, module);
        metadata.add_named_by(attachments.operands());
        metadata.complete(&mut constants);
        let is_named = named_functions(module, functions, [&metadata.records, &attachments]);
        let globals =
            Globals::new(module, implied.items(), &is_named, &mut attributes, &mut constants);
        if let Some(failure) = constants.failure {
            return Err(failure);
        }

        // The functions' types come first, since low numbers are shorter.
        let mut types = TypeTable::new(&module.types, version.syntax());
        let of_functions = functions.iter().flat_map(|draft| &draft.types).copied();
        let of_module = [&globals.records, &constants.records, &metadata.records].map(types_in);
        // LLVM's reader looks for the types of addresses in the table.
        let implicit = module.globals().map(|global| module.address_type(global));
        let all = of_functions.chain(of_module.into_iter().flatten()).chain(attributes.types());
        all.chain(implicit).try_for_each(|ty| types.add(ty))?;

        Ok(Self {
            module,
            types,
            metadata,
            attributes,
            function_attributes,
            call_attributes,
            implied,
            globals,
            constant_count: constants.count,
            constants: constants.records,
            attachments,
        })
    }

    /// What gives the numbers outside any function.
    fn resolver(&self) -> Resolver<'_> {
        let function = self.module.variables.len() as u32;
        let implied = function + self.globals.function_count;
        let alias = implied + self.implied.items().len() as u32;
        let constant = alias + self.module.aliases.len() as u32;
        let end = constant + self.constant_count;
        Resolver {
            module: self,
            // In the order of `Space`.
            firsts: [0, function, implied, alias, end, constant, end],
            implied: Vec::new(),
            call_attributes: &[],
            next_result: end,
        }
    }

    /// Encodes one of the functions that this was made with.
    pub fn encode(&self, draft: FunctionDraft) -> EncodedFunction {
        let mut resolver = self.resolver();
        let first_constant = resolver.firsts[Space::Parameter as usize] + draft.parameter_count;
        resolver.next_result = first_constant + draft.constant_count;
        resolver.firsts[Space::Constant as usize] = first_constant;
        resolver.firsts[Space::Instruction as usize] = resolver.next_result;
        resolver.implied = draft.implied.iter().map(|it| self.implied.number(it)).collect();
        resolver.call_attributes = &self.call_attributes[draft.function];

        let mut out = Stream::block();
        out.reserve(2 * draft.instructions.operands().len());
        out.record(function::DECLARE_BLOCKS, &[draft.block_count.into()]);
        resolver.add_block(&mut out, block::CONSTANTS, &draft.constants);
        resolver.add_block(&mut out, block::METADATA, &draft.described);
        for record in draft.instructions.iter() {
            out.start_instruction(record.code, record.operands.len());
            resolver.write_operands(&mut out, &record, &draft.instructions);
            resolver.next_result += u32::from(record.has_result);
        }
        resolver.add_block(&mut out, block::VALUE_NAMES, &draft.names);
        resolver.add_block(&mut out, block::ATTACHMENTS, &draft.attachments);
        EncodedFunction(draft.function, out.end())
    }

    /// The file, given each of its functions.
    pub fn finish(&self, mut functions: Vec<EncodedFunction>) -> Vec<u8> {
        /// Values are named relative to their users, and globals' names are in a table.
        const MODULE_VERSION: u64 = 2;
        const EPOCH: u64 = 0;
        const TABLE_RECORD: u32 = 1;

        // Only their order ties the bodies to their declarations.
        functions.sort_by_key(|function| function.0);
        let mut file = Stream::file();
        file.add_block(block::IDENTIFICATION, |out| {
            let producer = concat!("spirv-llc ", env!("CARGO_PKG_VERSION"));
            out.text_record(identification::PRODUCER, &[], producer);
            out.record(identification::EPOCH, &[EPOCH]);
        });
        file.add_block(block::MODULE, |out| {
            out.record(code::VERSION, &[MODULE_VERSION]);
            self.write_outline(out);
            out.reserve(functions.iter().map(|function| function.1.len() + 8).sum::<usize>() + 4);
            for EncodedFunction(_, bits) in functions {
                out.add_ended_block(block::FUNCTION, &bits);
            }
        });
        file.add_block(block::STRING_TABLE, |out| {
            out.blob_record(TABLE_RECORD, &[], &self.globals.names);
        });
        file.into_bytes()
    }

    /// All but the bodies.
    fn write_outline(&self, out: &mut Stream) {
        const SCOPE_NAME: u32 = 1;
        let module = self.module;
        let resolver = self.resolver();
        out.add_block_info();
        self.types.write(out);
        self.attributes.write(out, &self.types);
        out.text_record(code::TRIPLE, &[], &module.triple);
        out.text_record(code::DATA_LAYOUT, &[], &module.types.data_layout.to_string());
        if !module.source_filename.is_empty() {
            out.text_record(code::SOURCE_FILENAME, &[], &module.source_filename);
        }
        resolver.write_all(out, &self.globals.records);
        resolver.add_block(out, block::CONSTANTS, &self.constants);
        self.metadata.write_kinds(out);
        out.add_block(block::METADATA, |out| {
            self.metadata.write_strings(out);
            let nodes = &self.metadata.records;
            for record in nodes.iter().collect::<Vec<_>>().iter().rev() {
                resolver.write(out, record, nodes);
            }
            resolver.write_all(out, &self.attachments);
        });
        out.add_block(block::SYNC_SCOPES, |out| {
            SYNC_SCOPES.iter().for_each(|scope| out.text_record(SCOPE_NAME, &[], scope.name()));
        });
    }
}

/// Whether anything names each function.
fn named_functions(
    module: &Module,
    drafts: &[FunctionDraft],
    metadata: [&Records; 2],
) -> SecondaryMap<Function, bool> {
    let in_bodies = drafts.iter().flat_map(|draft| &draft.functions).copied();
    let in_metadata =
        metadata.into_iter().flat_map(Records::operands).filter_map(|it| it.function());
    let in_constants = module.constants.iter().filter_map(|(_, node)| match node.op {
        Op::Global(GlobalValue::Function(function)) => Some(function),
        _ => None,
    });
    let mut is_named = SecondaryMap::new();
    for function in in_bodies.chain(in_metadata).chain(in_constants) {
        is_named[function] = true;
    }
    is_named
}

fn types_in(records: &Records) -> impl Iterator<Item = Type> {
    let ty = |operand: &Operand| if let &Operand::Type(ty) = operand { Some(ty) } else { None };
    records.operands().iter().filter_map(ty)
}

/// Gives the number for each operand of one function, or of the module.
struct Resolver<'a> {
    module: &'a ModuleDraft<'a>,
    /// The number of the first value in each [`Space`].
    firsts: [u32; 7],
    /// The module's index for each of the function's intrinsics.
    implied: Vec<u32>,
    call_attributes: &'a [u32],
    /// What relative operands count back from.
    next_result: u32,
}

impl Resolver<'_> {
    #[inline]
    fn value(&self, space: Space, index: u32) -> u32 {
        let index = match space {
            Space::Function => self.module.globals.function_places[Function::from_u32(index)],
            Space::Implied => self.implied[index as usize],
            _ => index,
        };
        self.firsts[space as usize] + index
    }

    #[inline]
    fn resolve(&self, operand: Operand, records: &Records) -> u64 {
        let ModuleDraft { types, metadata, function_attributes, .. } = self.module;
        let back_to = |number: u32| self.next_result.wrapping_sub(number);
        u64::from(match operand {
            Operand::Number(number) => number,
            Operand::Wide(index) => return records.wide[index as usize],
            Operand::Type(ty) => return types.number(ty),
            Operand::Absolute(space, index) => self.value(space, index),
            Operand::Optional(space, index) => self.value(space, index) + 1,
            Operand::Relative(space, index) => back_to(self.value(space, index)),
            Operand::SignedRelative(space, index) => {
                return signed(back_to(self.value(space, index)).cast_signed().into());
            }
            Operand::AttributesOf(function) => function_attributes[function],
            Operand::CallAttributes(index) => self.call_attributes[index as usize],
            Operand::OtherKind(md) => metadata.kind_number(md),
            Operand::Node(md) => metadata.number(md),
            Operand::OptionalNode(md) => metadata.number(md) + 1,
            Operand::NodeArgument(md) => back_to(metadata.number(md)),
            Operand::ValueArgument(index) => back_to(metadata.count() + index),
        })
    }

    #[inline]
    fn write_operands(&self, out: &mut Stream, record: &Record<'_>, records: &Records) {
        for &operand in record.operands {
            out.operand(self.resolve(operand, records));
        }
    }

    fn write(&self, out: &mut Stream, record: &Record<'_>, records: &Records) {
        out.start(record.code, record.operands.len());
        self.write_operands(out, record, records);
    }

    fn write_all(&self, out: &mut Stream, records: &Records) {
        records.iter().for_each(|record| self.write(out, &record, records));
    }

    /// An empty block is left out.
    fn add_block(&self, parent: &mut Stream, id: u32, records: &Records) {
        if !records.is_empty() {
            parent.add_block(id, |out| self.write_all(out, records));
        }
    }
}
