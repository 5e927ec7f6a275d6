//! The module block: everything but the contents of function blocks.

use hashbrown::HashMap;
use spirv_llc_ir::{
    AddressSpace, AliasData, CallingConvention, Comdat, ComdatData, ComdatSelection, Dfg,
    EntityRef, FunctionData, GlobalValue, Linkage, Module, Op, ParamAttributes, SyncScope, Type,
    Value, VariableData, Visibility,
};

use super::codes::{block, module as code};
use super::constants::ConstantReader;
use super::metadata::{Nodes, Uses};
use super::operators::{alignment, pick};
use super::record::{Record, text};
use super::stream::{Block, Entry, Span};
use super::types::TypeTable;
use super::values::{SharedValues, Values};
use super::{Context, Result};
use crate::ReadOptions;
use crate::upgrade::{Callee, KERNEL_CONVENTIONS, keeps_named_metadata};

/// The only version of the block since LLVM 5: relative operands, and names in a string table.
const VERSION: u64 = 2;

struct ModuleReader<'a, 'r> {
    module: Module,
    context: &'r mut Context<'a>,
    strings: &'a [u8],
    dfg: Dfg,
    values: Values<'r>,
    /// Each variable or alias with the number of its constant, which may come later.
    definitions: Vec<(GlobalValue, u64)>,
    metadata_uses: Uses<'a>,
    function_blocks: Vec<Span<'a>>,
    has_layout: bool,
}

/// Reads the module in `span`, and leaves in `context` what its bodies need.
pub(super) fn read<'a>(
    span: Span<'a>,
    strings: &'a [u8],
    context: &mut Context<'a>,
    options: &ReadOptions<'_>,
) -> Result<Module> {
    let no_values = SharedValues::default();
    let mut reader = ModuleReader {
        module: Module::default(),
        context,
        strings,
        dfg: Dfg::default(),
        values: Values::new(&no_values, 0),
        definitions: Vec::new(),
        metadata_uses: Uses::default(),
        function_blocks: Vec::new(),
        has_layout: false,
    };
    let mut block = Block::plain(span);
    let mut record = Record::default();
    loop {
        match block.next(&mut record)? {
            Entry::Record(code) => reader.record(code, &record)?,
            Entry::Block(span) => reader.block(span)?,
            Entry::End => return reader.finish(options, &record),
        }
    }
}

impl<'a> ModuleReader<'a, '_> {
    fn block(&mut self, span: Span<'a>) -> Result<()> {
        let context = &mut *self.context;
        let block = context.block_info.enter(span);
        match span.id {
            block::FUNCTION => self.function_blocks.push(span),
            block::INFO => context.block_info.read(span)?,
            block::TYPES => context.types = TypeTable::read(block, &self.module.types)?,
            block::ATTRIBUTE_GROUPS => context.attributes.read_groups(block)?,
            block::ATTRIBUTE_LISTS => context.attributes.read_lists(block)?,
            block::METADATA_KINDS => context.kinds.read(block, context.debug_info)?,
            block::METADATA => {
                context.metadata.read(block, context.debug_info, &mut self.metadata_uses)?
            }
            block::BUNDLE_TAGS => {
                context.convergence_tag =
                    names(block)?.iter().position(|tag| tag == "convergencectrl");
            }
            block::SYNC_SCOPES => {
                context.scopes = names(block)?.iter().map(|name| SyncScope::parse(name)).collect();
            }
            block::CONSTANTS => {
                let dfg = &mut self.dfg;
                let values = &mut self.values;
                ConstantReader { dfg, values, table: &context.types, types: &self.module.types }
                    .read(block)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn record(&mut self, code: u32, record: &Record<'_>) -> Result<()> {
        match code {
            code::VERSION if record.get(0)? != VERSION => {
                return Err(record.refuse(
                    "this version of bitcode cannot be read: it must come from LLVM 7 or later",
                ));
            }
            code::TRIPLE => self.module.triple = text(record.operands()),
            code::SOURCE_FILENAME => self.module.source_filename = text(record.operands()),
            code::DATA_LAYOUT if !record.operands().is_empty() => {
                self.module.types.data_layout =
                    text(record.operands()).parse().map_err(|error| record.refuse(error))?;
                self.has_layout = true;
            }
            code::VARIABLE => self.variable(record)?,
            code::FUNCTION => self.function(record)?,
            code::COMDAT => {
                let selection = record
                    .get(2)?
                    .checked_sub(1)
                    .and_then(|index| ComdatSelection::ALL.get(index as usize));
                let selection = selection.copied().unwrap_or(ComdatSelection::Any);
                self.module.comdats.push(ComdatData { name: self.name(record)?, selection });
            }
            code::ALIAS => self.alias(record)?,
            code::IFUNC => return Err(record.foreign("`ifunc`")),
            _ => {}
        }
        Ok(())
    }

    fn name(&self, record: &Record<'_>) -> Result<Box<str>> {
        let offset = record.get(0)? as usize;
        let length = record.get(1)? as usize;
        let name = self.strings.get(offset..).and_then(|rest| rest.get(..length));
        Ok(String::from_utf8_lossy(
            name.ok_or_else(|| record.damaged("a name is outside the string table"))?,
        )
        .into())
    }

    /// The comdat that an operand names, counting from 1.
    fn comdat(&self, number: u64) -> Option<Comdat> {
        let index =
            number.checked_sub(1).filter(|&index| index < self.module.comdats.len() as u64)?;
        Some(Comdat::new(index as usize))
    }

    fn add_global(&mut self, global: GlobalValue, space: AddressSpace) {
        self.values.push(self.dfg.leaf(Op::Global(global), Type::pointer(space)));
    }

    fn variable(&mut self, record: &Record<'_>) -> Result<()> {
        let [_, _, ty, bits, initializer, linkage_code, align, ..] = record.operands()[..] else {
            return Err(record.damaged("a record is too short"));
        };
        let space = address_space(bits >> 2, record)?;
        let comdat = self.comdat(record.optional(13));
        let types = &self.context.types;
        let attributes =
            self.context.attributes.get(record.optional(14), 0, types, record)?.strings;
        let variable = GlobalValue::Variable(self.module.variables.push(VariableData {
            linkage: linkage(linkage_code),
            visibility: visibility(record.optional(8)),
            is_constant: bits & 1 != 0,
            is_thread_local: record.optional(9) != 0,
            is_externally_initialized: record.optional(11) != 0,
            align: alignment(align, record)?,
            comdat,
            attributes,
            ..VariableData::new(self.name(record)?, self.context.types.get(ty, record)?, space)
        }));
        self.definitions.extend(initializer.checked_sub(1).map(|id| (variable, id)));
        self.add_global(variable, space);
        Ok(())
    }

    fn function(&mut self, record: &Record<'_>) -> Result<()> {
        let [_, _, ty, convention, is_declaration, linkage_code, list, ..] = record.operands()[..]
        else {
            return Err(record.damaged("a record is too short"));
        };
        let table = &self.context.types;
        let types = &self.module.types;
        let signature = table.get(ty, record)?;
        let params = &types
            .as_function(signature)
            .ok_or_else(|| record.damaged("a function has no signature"))?
            .params;
        let mut attributes = self.context.attributes.get(list, params.len(), table, record)?;
        for (position, &id) in table.typed_signature(ty).iter().enumerate() {
            let Some(pointee) = table.pointee(id, types, 0)? else { continue };
            attributes.params.resize(params.len(), ParamAttributes::default());
            let param = position
                .checked_sub(1)
                .map_or(&mut attributes.result, |index| &mut attributes.params[index]);
            param.pointee.get_or_insert(pointee);
        }
        let is_kernel = KERNEL_CONVENTIONS.contains(&convention);
        let space = address_space(record.optional(18), record)?;
        let data = FunctionData {
            linkage: linkage(linkage_code),
            visibility: visibility(record.optional(9)),
            calling_convention: if is_kernel {
                CallingConvention::Kernel
            } else {
                CallingConvention::Function
            },
            address_space: space,
            attributes,
            comdat: self.comdat(record.optional(14)),
            is_defined: is_declaration == 0,
            ..FunctionData::new(self.name(record)?, signature)
        };
        self.context.callees.push(Callee::of(&data.name, self.context.debug_info));
        let function = self.module.functions.push(data);
        self.add_global(GlobalValue::Function(function), space);
        Ok(())
    }

    fn alias(&mut self, record: &Record<'_>) -> Result<()> {
        let data = AliasData {
            name: self.name(record)?,
            linkage: linkage(record.get(5)?),
            aliasee: Value::new(0),
        };
        let alias = self.module.aliases.push(data);
        self.definitions.push((GlobalValue::Alias(alias), record.get(4)?));
        self.add_global(GlobalValue::Alias(alias), address_space(record.get(3)?, record)?);
        Ok(())
    }

    fn finish(self, options: &ReadOptions<'_>, end: &Record<'_>) -> Result<Module> {
        let Self { mut module, context, .. } = self;
        if !self.has_layout {
            module.types.data_layout = (options.default_layout)(&module.triple);
        }
        context.values = SharedValues::new(self.dfg, self.values);

        let mut copied = HashMap::new();
        for (global, id) in self.definitions {
            let constant = context
                .values
                .get(id as usize)
                .ok_or_else(|| end.damaged("an initializer is undefined"))?;
            let constant = module.constants.import(&context.values.dfg, constant, &mut copied);
            match global {
                GlobalValue::Variable(variable) => {
                    module.variables[variable].initializer = Some(constant)
                }
                GlobalValue::Alias(alias) => module.aliases[alias].aliasee = constant,
                GlobalValue::Function(_) => {}
            }
        }

        let mut blocks = self.function_blocks.into_iter();
        for data in module.functions.values() {
            let block = data
                .is_defined
                .then(|| blocks.next().ok_or_else(|| end.damaged("a function has no body")));
            context.bodies.push(block.transpose()?);
        }
        attach_metadata(&mut module, context, self.metadata_uses)?;
        Ok(module)
    }
}

fn attach_metadata(module: &mut Module, context: &Context<'_>, uses: Uses<'_>) -> Result<()> {
    let nodes = Nodes {
        table: &context.metadata,
        outer: None,
        values: &context.values,
        metadata: &module.metadata,
    };
    for record in &uses.attached {
        let attachments = nodes.attachments(&context.kinds, record.rest(1), record)?;
        match context.global(record.get(0)? as usize) {
            Some(GlobalValue::Function(function)) => {
                module.functions[function].attachments = attachments
            }
            Some(GlobalValue::Variable(variable)) => {
                module.variables[variable].attachments = attachments
            }
            _ => return Err(record.damaged("metadata is attached to no global")),
        }
    }
    let named =
        uses.named.into_iter().filter(|(name, _)| keeps_named_metadata(name, context.debug_info));
    let named = named.map(|(name, record)| {
        Ok((
            name.into(),
            record.operands().iter().map(|&id| nodes.get(id, &record)).collect::<Result<_>>()?,
        ))
    });
    module.metadata.named = named.collect::<Result<_>>()?;
    Ok(())
}

/// The text of each record of a block.
fn names(mut block: Block<'_, '_>) -> Result<Vec<String>> {
    let mut record = Record::default();
    let mut names = Vec::new();
    while block.next_record(&mut record)?.is_some() {
        names.push(text(record.operands()));
    }
    Ok(names)
}

fn address_space(number: u64, record: &Record<'_>) -> Result<AddressSpace> {
    AddressSpace::try_new(number).map_err(|error| record.bad_type(error))
}

fn visibility(code: u64) -> Visibility {
    pick(Visibility::ALL, code).unwrap_or(Visibility::Default)
}

fn linkage(code: u64) -> Linkage {
    match code {
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        9 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        16 => Linkage::Weak,
        17 => Linkage::WeakOdr,
        18 => Linkage::LinkOnce,
        19 => Linkage::LinkOnceOdr,
        _ => Linkage::External,
    }
}
