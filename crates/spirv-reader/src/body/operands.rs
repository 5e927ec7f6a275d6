//! What the id of an operand gives: a value of the function, a copy of a constant, or a block.

use smallvec::SmallVec;
use spirv_llc_ir::{Block, ErrorKind, GlobalValue, Op, Type, Value, stack};
use spirv_llc_mc_desc::Opcode;

use super::{Decoder, Scope, as_code};
use crate::Result;
use crate::context::{Constant, Meaning};

pub(crate) type Values = SmallVec<[Value; 8]>;

/// What is known of an id that the function defines.
#[derive(Clone, Copy)]
pub(super) enum Local {
    Unknown,
    Value(Value),
    /// It is used before its definition. The node stands in until then.
    Forward(Value),
    Block(Block),
}

impl<'a> Decoder<'a> {
    #[inline]
    fn local(&mut self, id: u32) -> Option<&mut Local> {
        self.locals.get_mut(self.cx.index.ordinal(id)?.wrapping_sub(self.first_local))
    }

    #[inline]
    pub(super) fn define(&mut self, id: u32, value: Value) {
        let Some(local) = self.local(id) else { return };
        if let Local::Forward(stand_in) = std::mem::replace(local, Local::Value(value)) {
            self.body.dfg.replace(stand_in, value);
        }
    }

    #[inline]
    pub(crate) fn value(&mut self, id: u32) -> Result<Value> {
        match self.local(id) {
            Some(&mut (Local::Value(value) | Local::Forward(value))) => Ok(value),
            Some(_) => self.forward(id),
            None => self.shared_value(id),
        }
    }

    /// A value that takes no code and is defined by now, for a debug record.
    pub(super) fn known_value(&mut self, id: u32) -> Option<Value> {
        match (self.cx.meaning(id), self.local(id)) {
            (_, Some(&mut Local::Value(value))) => Some(value),
            (Meaning::Constant(Constant { is_computed: false, .. }), _) => self.value(id).ok(),
            _ => None,
        }
    }

    /// The first `N` operands, all of them values.
    #[inline]
    pub(crate) fn operands<const N: usize>(&mut self) -> Result<[Value; N]> {
        let mut values = [Value::from_u32(0); N];
        for (value, id) in values.iter_mut().zip(self.inst.take::<N>()?) {
            *value = self.value(id)?;
        }
        Ok(values)
    }

    pub(crate) fn values(&mut self, ids: &[u32]) -> Result<Values> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// The type that the module gives a value.
    pub(crate) fn type_of(&self, id: u32) -> Result<Type> {
        let ty = self.cx.ty(self.inst, self.cx.declared_type(self.inst, id)?.result)?;
        match self.types().is_sized(ty) {
            true => Ok(ty),
            false => Err(self.inst.invalid(format_args!("needs %{id} to be a value"))),
        }
    }

    fn forward(&mut self, id: u32) -> Result<Value> {
        let stand_in = self.body.dfg.leaf(Op::Forward, self.type_of(id)?);
        self.local(id).into_iter().for_each(|local| *local = Local::Forward(stand_in));
        Ok(stand_in)
    }

    pub(super) fn block_of(&mut self, id: u32) -> Result<Block> {
        if let Some(&mut Local::Block(block)) = self.local(id) {
            return Ok(block);
        }
        let is_label = self.cx.index.definition(id).is_some_and(|it| it.opcode == Opcode::Label);
        let block = self.body.blocks.push(Vec::new());
        match self.local(id) {
            Some(local) if is_label => *local = Local::Block(block),
            _ => {
                return Err(self.inst.invalid(format_args!("needs %{id} to be one of its blocks")));
            }
        }
        Ok(block)
    }

    /// Refuses a function that uses the result of an instruction which gives none in the IR.
    pub(super) fn check_references(&self) -> Result<()> {
        match self.locals.iter().position(|local| matches!(local, Local::Forward(_))) {
            Some(position) => {
                let definition = self.cx.index.defined_at(self.first_local + position);
                Err(definition.invalid("gives no value, but is used as one"))
            }
            None => Ok(()),
        }
    }

    #[inline]
    fn shared_value(&mut self, id: u32) -> Result<Value> {
        match (self.cx.meaning(id), self.scope) {
            (Meaning::Constant(Constant { value: Some(value), .. }), Scope::Constant) => Ok(value),
            (Meaning::Constant(constant), Scope::Function(constants)) => match constant.value {
                Some(value) if !constant.is_computed => Ok(match constants[value].op {
                    op @ (Op::Int(_) | Op::Float(_) | Op::Null | Op::Undef | Op::Global(_)) => {
                        self.body.dfg.leaf(op, constants.ty(value))
                    }
                    _ => self.body.dfg.import(constants, value, &mut self.copied),
                }),
                _ => self.computed_value(id),
            },
            _ => self.other_value(id),
        }
    }

    fn other_value(&mut self, id: u32) -> Result<Value> {
        match (self.cx.function(id), self.scope) {
            (Some(function), _) => {
                Ok(self.body.dfg.leaf(Op::Global(GlobalValue::Function(function)), Type::PTR))
            }
            (None, Scope::Survey) => Ok(self.body.dfg.undef(self.type_of(id)?)),
            _ => Err(self
                .inst
                .invalid(format_args!("uses %{id}, which is no value that it can see"))),
        }
    }

    /// A value at module scope that takes code. The prologue has it, for every block to use.
    fn computed_value(&mut self, id: u32) -> Result<Value> {
        if let Some(&value) = self.computed.get(&id) {
            return Ok(value);
        }
        let definition = self.cx.definition(self.inst, id)?;
        if !stack::has_room() {
            return Err(definition.error(ErrorKind::Limit, "nests too deep"));
        }
        let inst = as_code(definition)?;
        let value = self.in_prologue(|this| match inst.opcode {
            Opcode::Variable | Opcode::UntypedVariableKHR => {
                this.begin(inst)?;
                this.builtin()
            }
            _ => this.translate(inst)?.ok_or_else(|| inst.misfit()),
        })?;
        self.computed.insert(id, value);
        Ok(value)
    }

    /// Builds before the entry block's own code, then goes on with the instruction at hand.
    fn in_prologue<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let (inst, result) = (self.inst, self.result);
        let block = std::mem::replace(&mut self.block, self.prologue);
        let location = self.location.take();
        let built = build(self);
        (self.inst, self.result) = (inst, result);
        self.block = block;
        self.location = location;
        built
    }

    /// Memory for the instruction at hand, which a loop around it uses again each time.
    pub(crate) fn temporary(&mut self, ty: Type) -> Result<Value> {
        self.inst.ensure(self.types().is_sized(ty))?;
        Ok(self.in_prologue(|this| this.b().alloca(ty)))
    }
}
