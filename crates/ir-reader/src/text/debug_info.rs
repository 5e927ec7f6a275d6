//! `!DI…` nodes, source locations and debug records.

use spirv_llc_ir::debug_info::{
    DebugNode, Field, FieldValue, NodeKind, SP_DEFINITION, SP_LOCAL_TO_UNIT, SP_OPTIMIZED,
};
use spirv_llc_ir::{DebugKind, Flags, Md, MdNode, Op, ParamAttributes, Type, Value, dwarf};

use super::Result;
use super::metadata::DecodedNodes;
use super::numbers::Bits;
use super::parser::Parser;
use crate::upgrade::{Call, Callee};

type Fields = Vec<(Field, FieldValue)>;

/// Fills in what the text leaves out and bitcode does not.
fn add_defaults(kind: NodeKind, fields: &mut Fields) {
    let mut default = |field, number| {
        if fields.iter().all(|entry| entry.0 != field) {
            fields.push((field, FieldValue::Int(number)));
        }
    };
    match kind {
        NodeKind::BasicType => default(Field::Tag, dwarf::TAG_BASE_TYPE),
        NodeKind::GlobalVariable => default(Field::IsDefinition, 1),
        NodeKind::Subprogram if fields.iter().all(|entry| entry.0 != Field::SpFlags) => {
            // LLVM 7 has a field for each flag.
            let mut flags = SP_DEFINITION;
            fields.retain(|&(field, value)| {
                let flag = match field {
                    Field::IsLocal => SP_LOCAL_TO_UNIT,
                    Field::IsDefinition => SP_DEFINITION,
                    Field::IsOptimized => SP_OPTIMIZED,
                    _ => return true,
                };
                flags = if value == FieldValue::Int(0) { flags & !flag } else { flags | flag };
                false
            });
            fields.push((Field::SpFlags, FieldValue::Int(flags)));
        }
        _ => {}
    }
}

impl Parser<'_, '_> {
    /// The parentheses after `!kind`.
    pub(super) fn debug_node(&mut self, kind: &[u8], nodes: &mut DecodedNodes) -> Result<MdNode> {
        let kind = NodeKind::from_bytes(kind).filter(|_| self.source.outline.debug_info);
        let (Some(kind), b'(') = (kind, self.cursor.peek()) else {
            return self.cursor.skip().map(|()| MdNode::Skipped);
        };
        self.cursor.advance(1);
        let mut fields = Fields::new();
        let mut count = 0;
        while self.cursor.next_item(count, b')')? {
            count += 1;
            if kind == NodeKind::Expression {
                // Leaving out an operation that we do not know would change the meaning of the
                // rest.
                fields.push((
                    Field::Operation,
                    FieldValue::Int(self.symbolic_number()?.unwrap_or(u64::MAX)),
                ));
                continue;
            }
            let field = Field::from_bytes(self.cursor.word());
            self.cursor.expect(b':')?;
            match field.filter(|&field| fields.iter().all(|entry| entry.0 != field)) {
                Some(field) => fields.extend(self.field_value(nodes)?.map(|value| (field, value))),
                None => {
                    while !matches!(self.cursor.peek(), b',' | b')') {
                        self.cursor.skip()?;
                    }
                }
            }
        }
        add_defaults(kind, &mut fields);
        Ok(MdNode::Debug(DebugNode { kind, fields: fields.into() }))
    }

    fn field_value(&mut self, nodes: &mut DecodedNodes) -> Result<Option<FieldValue>> {
        if self.cursor.peek() == b'"' {
            let text = Some(self.cursor.string()?).filter(|text| !text.is_empty());
            return Ok(
                text.map(|text| FieldValue::Node(self.module.metadata.push(MdNode::String(text))))
            );
        }
        if matches!(self.cursor.peek(), b'0'..=b'9' | b'-' | b'A'..=b'Z')
            || matches!(self.cursor.peek_word(), b"true" | b"false")
        {
            let mut number = self.symbolic_number()?;
            while self.cursor.eat(b'|') {
                number = Some(number.unwrap_or(0) | self.symbolic_number()?.unwrap_or(0));
            }
            return Ok(number.map(FieldValue::Int));
        }
        Ok(self.metadata_operand(nodes)?.map(FieldValue::Node))
    }

    /// A number, truth value or DWARF constant; `None` for a name that we do not know.
    fn symbolic_number(&mut self) -> Result<Option<u64>> {
        if let Some(Bits::Narrow(number)) = self.cursor.literal(Type::I64)? {
            return Ok(Some(number));
        }
        match self.cursor.word() {
            b"true" => Ok(Some(1)),
            b"false" => Ok(Some(0)),
            [] => Err(self.cursor.expected("a number")),
            name => Ok(dwarf::constant(name)),
        }
    }

    /// Gives an instruction the place that a `DILocation` describes.
    pub(super) fn locate(&mut self, inst: Value, location: Md) {
        self.body.locations[inst] = self.module.metadata.location(location);
    }

    /// Whether this is a debug record without the location that gives it its scope.
    #[inline]
    pub(super) fn is_stray_debug_record(&self, inst: Value) -> bool {
        matches!(self.body.dfg[inst].op, Op::Debug(_)) && self.body.locations[inst].is_none()
    }

    /// `#dbg_kind(…)`: the arguments of the intrinsic that it replaced, and then the location.
    pub(super) fn debug_record(&mut self, insts: &mut Vec<Value>) -> Result<()> {
        let at = self.cursor.offset();
        let kind = match &*self.cursor.name()?.bytes() {
            b"dbg_declare" => Some(DebugKind::Declare),
            b"dbg_value" | b"dbg_assign" | b"dbg_declare_value" => Some(DebugKind::Value),
            name if name.starts_with(b"dbg_") && self.cursor.peek() == b'(' => None,
            _ => return Err(self.complain(at, "is not a debug record")),
        };
        let Some(kind) = kind.filter(|_| self.source.outline.debug_info) else {
            return self.cursor.skip();
        };
        self.cursor.expect(b'(')?;
        while self.cursor.next_item(self.operands.len(), b')')? {
            let argument = self.metadata_argument()?;
            self.operands.push(argument);
        }
        let location = self.operands.pop().map(|location| self.body.dfg[location].op);
        let args = &mut self.operands;
        let result_attributes = ParamAttributes::default();
        let call = Call {
            result: Type::VOID,
            flags: Flags::empty(),
            args,
            arg_attributes: &[],
            result_attributes,
        };
        let upgraded = Callee::Debug(kind).upgrade(&mut self.body.dfg, self.types, call);
        let (Ok(Some((op, flags))), Some(Op::Metadata(location))) = (upgraded, location) else {
            return Err(
                self.complain(at, "needs a value, a variable, an expression and a location")
            );
        };
        let inst = self.body.dfg.push(op, Type::VOID, flags, &self.operands);
        self.locate(inst, location);
        insts.extend(Some(inst).filter(|&inst| !self.is_stray_debug_record(inst)));
        Ok(())
    }
}
