//! A function block: its frame of blocks, locations and attachments around the instructions.

use spirv_llc_ir::{
    Body, DebugKind, DebugRecord, EntityRef, Flags, Function, Location, Module, Op, PackedOption,
    Type, Types, Value,
};

use super::codes::{block, function as code, metadata, value_names};
use super::constants::ConstantReader;
use super::metadata::{Kind, MetadataTable, Nodes, Uses};
use super::record::{Operands, Record, text};
use super::stream::{Entry, Span};
use super::values::Values;
use super::{Context, Result};

/// Roughly how many instructions a function block holds.
pub(super) fn size_hint(span: Span<'_>) -> usize {
    const BITS_PER_INSTRUCTION: usize = 72;
    span.bits() / BITS_PER_INSTRUCTION
}

pub(super) struct BodyReader<'r> {
    pub(super) context: &'r Context<'r>,
    pub(super) module: &'r Module,
    pub(super) types: &'r Types,
    pub(super) body: Body,
    pub(super) values: Values<'r>,
    /// The operands of the instruction being read, where their number varies.
    pub(super) args: Vec<Value>,
    /// The token of a `convergencectrl` bundle, for the next call.
    pub(super) convergence_token: Option<Value>,
    /// Their operands hold bitcode's numbers until the end, since most phis look forward.
    pub(super) phis: Vec<Value>,
    /// What stands for each other use of a later value, with the value's number.
    pub(super) forward: Vec<(Value, usize)>,
    metadata: MetadataTable<'r>,
    /// What each instruction of the input became.
    insts: Vec<PackedOption<Value>>,
    /// The instructions of the block being read. A finished block gets a list of just its size.
    pub(super) open_block: Vec<Value>,
    pub(super) block_count: usize,
    location: Option<Location>,
}

pub(super) fn read(
    context: &Context<'_>,
    module: &Module,
    function: Function,
    span: Span<'_>,
) -> Result<Body> {
    let size = size_hint(span);
    let params = &module.signature(function).params;
    // Constants, and what the stages build, are nodes too.
    let nodes = params.len() + size + size.min(1024) * 7 / 8 + 16;
    let mut reader = BodyReader {
        context,
        module,
        types: &module.types,
        body: Body::with_capacity(params, nodes),
        values: Values::new(&context.values, nodes),
        args: Vec::with_capacity(16),
        convergence_token: None,
        phis: Vec::new(),
        forward: Vec::new(),
        metadata: MetadataTable::default(),
        insts: Vec::with_capacity(size),
        open_block: Vec::with_capacity(size.min(256)),
        block_count: 0,
        location: None,
    };
    reader.body.params.iter().for_each(|&param| reader.values.push(param));
    let mut block = context.block_info.enter(span);
    let mut record = Record::default();
    loop {
        match block.open(&mut record)? {
            Entry::Record(mut open) => match reader.usual_instruction(&mut open, &record) {
                Some(outcome) => outcome?,
                None => {
                    let code = open.read(&mut record)?;
                    reader.read_record(&record, code, span)?;
                }
            },
            Entry::Block(span) => reader.read_block(span)?,
            Entry::End => return reader.finish(&record),
        }
    }
}

impl<'r> BodyReader<'r> {
    #[inline(never)]
    fn read_record(&mut self, record: &Record<'_>, code: u32, span: Span<'_>) -> Result<()> {
        let operands = &mut Operands::new(record, record.operands());
        match code {
            code::DECLARE_BLOCKS => self.declare_blocks(record, span),
            code::BUNDLE => self.bundle(operands),
            code::LOCATION
            | code::SAME_LOCATION
            | code::DEBUG_LABEL
            | code::DEBUG_VALUE
            | code::DEBUG_SIMPLE_VALUE
            | code::DEBUG_ASSIGN
            | code::DEBUG_DECLARE
            | code::DEBUG_DECLARE_VALUE => {
                if self.context.debug_info {
                    self.debug(record, code)
                } else {
                    Ok(())
                }
            }
            code::BLOCK_ADDRESS_USERS => Ok(()),
            _ => self.instruction(operands, code),
        }
    }

    fn declare_blocks(&mut self, record: &Record<'_>, span: Span<'_>) -> Result<()> {
        let count = record.get(0)?;
        if count > span.bits() as u64 / 2 || self.block_count != 0 {
            return Err(record.damaged("a function declares too many blocks"));
        }
        self.block_count = count as usize;
        self.body.blocks.reserve(self.block_count.min(size_hint(span)));
        Ok(())
    }

    fn read_block(&mut self, span: Span<'r>) -> Result<()> {
        let block = self.context.block_info.enter(span);
        match span.id {
            block::CONSTANTS => {
                let dfg = &mut self.body.dfg;
                let values = &mut self.values;
                ConstantReader { dfg, values, table: &self.context.types, types: self.types }
                    .read(block)
            }
            block::METADATA => {
                self.metadata.read(block, self.context.debug_info, &mut Uses::default())
            }
            block::ATTACHMENTS => self.read_attachments(span),
            block::VALUE_NAMES => self.read_param_names(span),
            _ => Ok(()),
        }
    }

    /// Picks the parameters from the table of local names, which is in no order.
    fn read_param_names(&mut self, span: Span<'r>) -> Result<()> {
        let mut block = self.context.block_info.enter(span);
        let mut record = Record::default();
        let first_param = self.context.values.count() as u64;
        let mut unnamed = self.body.params.len();
        while unnamed > 0
            && let Some(code) = block.next_record(&mut record)?
        {
            let index = record.get(0)?.wrapping_sub(first_param);
            if code == value_names::VALUE && index < self.body.params.len() as u64 {
                self.body.name_param(index as usize, text(record.rest(1)).into());
                unnamed -= 1;
            }
        }
        Ok(())
    }

    pub(super) fn nodes(&self) -> Nodes<'_> {
        let Context { metadata: outer, values, .. } = self.context;
        Nodes { table: &self.metadata, outer: Some(outer), values, metadata: &self.module.metadata }
    }

    fn read_attachments(&mut self, span: Span<'r>) -> Result<()> {
        let mut block = self.context.block_info.enter(span);
        let mut record = Record::default();
        let kinds = &self.context.kinds;
        loop {
            block.skip_triples(metadata::ATTACHMENT, |kind| kinds.get(kind).is_none());
            if block.next_record(&mut record)?.is_none() {
                return Ok(());
            }
            if record.operands().len() % 2 == 0 {
                self.body.function_attachments =
                    self.nodes().attachments(kinds, record.operands(), &record)?;
                continue;
            }
            for (kind, id) in kinds.filter(record.rest(1)) {
                let inst = self.insts.get(record.operands()[0] as usize).map(|inst| inst.expand());
                match (
                    inst.ok_or_else(|| record.damaged("metadata is attached to no instruction"))?,
                    kind,
                ) {
                    (Some(inst), Kind::Kept(kind)) => {
                        self.body.attach(inst, kind, self.nodes().get(id, &record)?)
                    }
                    (Some(inst), Kind::NonTemporal) => {
                        self.body.dfg.add_flags(inst, Flags::NONTEMPORAL)
                    }
                    (None, _) => {}
                }
            }
        }
    }

    /// Reads a location or a debug record. Both follow their instruction.
    fn debug(&mut self, record: &Record<'_>, code: u32) -> Result<()> {
        match code {
            code::LOCATION => self.location = self.location_record(record)?,
            code::SAME_LOCATION => {}
            code::DEBUG_LABEL => return Ok(()),
            code::DEBUG_DECLARE => return self.debug_record(record, DebugKind::Declare, code),
            _ => return self.debug_record(record, DebugKind::Value, code),
        }
        if let Some(inst) = self.last_instruction() {
            self.body.locations[inst] = self.location;
        }
        Ok(())
    }

    /// What the input's latest instruction became.
    fn last_instruction(&self) -> Option<Value> {
        self.insts.last()?.expand()
    }

    fn location_record(&self, record: &Record<'_>) -> Result<Option<Location>> {
        let node = |index| {
            record.get(index)?.checked_sub(1).map(|id| self.nodes().get(id, record)).transpose()
        };
        let line = record.get(0)? as u32;
        let column = record.get(1)? as u32;
        let inlined_at = node(3)?;
        Ok(node(2)?.map(|scope| Location { line, column, scope, inlined_at }))
    }

    fn debug_record(&mut self, record: &Record<'_>, kind: DebugKind, code: u32) -> Result<()> {
        let node = |index| self.nodes().get(record.get(index)?, record);
        let location = node(0)?;
        let variable = node(1)?;
        let expression = node(2)?;
        let Some(location) = self.module.metadata.location(location) else { return Ok(()) };
        let operand = match code {
            code::DEBUG_SIMPLE_VALUE => {
                Some(self.typed_value(&mut Operands::new(record, record.rest(3)))?)
            }
            _ => self.wrapped_value(record, record.get(3)?)?,
        };
        let op = Op::Debug(DebugRecord { kind, variable, expression });
        let inst = self.body.dfg.push(op, Type::VOID, Flags::empty(), operand.as_slice());
        self.body.locations[inst] = Some(location);
        match self.last_instruction() {
            Some(last) => {
                let is_finished = self.body.dfg[last].op.is_terminator();
                let finished = self.body.blocks.last_mut().filter(|_| is_finished);
                let insts = finished.map_or(&mut self.open_block, |entry| entry.1);
                insts.insert(insts.len() - 1, inst);
            }
            None => self.open_block.push(inst),
        }
        Ok(())
    }

    /// The value in `metadata i32 %x`; `None` for any other metadata.
    pub(super) fn wrapped_value(&mut self, record: &Record<'_>, id: u64) -> Result<Option<Value>> {
        let Some([ty, id]) = self.nodes().wrapped_value(id) else { return Ok(None) };
        let ty = self.context.types.get(ty, record)?;
        Ok(Some(self.value_or_forward(id as usize, ty)))
    }

    /// Adds an instruction that the input does not number.
    #[inline(always)]
    pub(super) fn place(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        let inst = self.body.dfg.push(op, ty, flags, operands);
        self.open_block.push(inst);
        inst
    }

    /// Adds an instruction of the input.
    #[inline(always)]
    pub(super) fn emit(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        let inst = self.place(op, ty, flags, operands);
        self.number(inst, ty)
    }

    /// Gives an instruction its places among the input's instructions and values.
    #[inline(always)]
    fn number(&mut self, inst: Value, ty: Type) -> Value {
        self.insts.push(inst.into());
        if ty != Type::VOID {
            self.values.push(inst);
        }
        inst
    }

    /// Adds an instruction whose operands are in `args`.
    #[inline(always)]
    pub(super) fn emit_with_args(&mut self, op: Op, ty: Type, flags: Flags) -> Value {
        let inst = self.body.dfg.push(op, ty, flags, &self.args);
        self.open_block.push(inst);
        self.number(inst, ty)
    }

    /// Passes over an instruction of the input, whose result, if it has one, is an existing value.
    pub(super) fn omit(&mut self, result: Option<Value>) {
        self.insts.push(None.into());
        result.into_iter().for_each(|value| self.values.push(value));
    }

    /// Ends the block, after its terminator.
    pub(super) fn close_block(&mut self) {
        self.body.blocks.push(self.open_block.clone());
        self.open_block.clear();
    }

    fn finish(self, record: &Record<'_>) -> Result<Body> {
        let Self { mut body, mut values, .. } = self;
        if body.blocks.len() != self.block_count
            || self.block_count == 0
            || !self.open_block.is_empty()
        {
            return Err(record.damaged("a function does not have the blocks that it declares"));
        }
        body.order = body.blocks.keys().collect();
        let dfg = &mut body.dfg;
        let undefined = || record.damaged("a value is undefined");
        for phi in self.phis {
            for at in 0..dfg.operands(phi).len() {
                let id = dfg.operands(phi)[at].index();
                dfg.operands_mut(phi)[at] = values.get(id, dfg).ok_or_else(undefined)?;
            }
        }
        for (placeholder, id) in self.forward {
            let value = values.get(id, dfg).ok_or_else(undefined)?;
            if dfg.ty(value) != dfg.ty(placeholder) {
                return Err(record.damaged("a value is used as another type before its definition"));
            }
            // An omitted cast may, in unreachable code, be its own operand. Then `replace` leaves
            // this.
            dfg[placeholder].op = Op::Undef;
            dfg.replace(placeholder, value);
        }
        dfg.resolve_aliases();
        Ok(body)
    }
}
