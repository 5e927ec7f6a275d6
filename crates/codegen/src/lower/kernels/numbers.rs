//! Makes integers of the pointers that cannot be traced, and traceable pointers again of those
//! integers at each access.
//!
//! ```text
//! %p = load ptr addrspace(4), ptr %slot        %p = load i64, ptr %slot
//! %q = getelementptr i8, ptr %p, i64 4         %q = add i64 %p, 4
//! store i32 0, ptr %q                          %private = getelementptr i8, ptr @private_arena, %q
//!                                              %device = inttoptr i64 %q to ptr addrspace(254)
//!                                              %r = select <%q has that arena's tag>, %private, %device
//!                                              store i32 0, ptr %r
//! ```
//!
//! Logical addressing then makes the select a switch. A parameter that is known to point into one
//! variable becomes an offset instead.

use hashbrown::HashMap;
use spirv_llc_ir::{
    AddressSpace, Align, BinaryOp, Body, Builder, CastOp, Dfg, Edit, EntityRef, Function,
    GlobalValue, IntPredicate, Module, Op, StructType, Type, TypeData, Types, Value, Variable,
};

use super::arenas::{Encoding, Region, Regions};
use super::device_addresses::{device_pointer, promised_alignment, varying_zero};
use super::escapes::{Escapes, accessed_operands};
use super::layout::AddressHolders;
use super::memory::{Memory, Placement, Placements, address_of};
use super::webs::{Root, Source};
use crate::lower::context::Context;
use crate::support::error::{Fault, Result};
use crate::target::spaces;

/// Where a module's objects are, and which of them a number can point to.
#[derive(Default)]
pub(super) struct AddressMap {
    pub(super) regions: Regions,
    pub(super) placements: Placements,
    pub(super) holders: AddressHolders,
    /// Whether a generic pointer may be a device address.
    pub(super) has_generic_addresses: bool,
    /// Whether a private pointer may point wherever a generic one can.
    pub(super) is_private_flat: bool,
    /// Whether a load may hold an address that is valid only when the load is reached.
    pub(super) has_guarded_loads: bool,
}

impl AddressMap {
    /// The variable that holds the address of the buffer that a variable is in, and its offset.
    fn holder(&self, variable: Variable) -> Option<Placement> {
        let place = self.placements[variable].unwrap_or(Placement { host: variable, offset: 0 });
        Some(Placement { host: self.holders[place.host]?, offset: place.offset })
    }

    /// The variable that a parameter is an offset into, if it is one.
    fn anchor(&self, memory: &Memory, function: Function, index: usize) -> Option<Variable> {
        let anchor = memory.anchors[function].get(index).copied().flatten();
        anchor.filter(|&variable| self.holder(variable).is_none())
    }

    /// The signature that a function has once its pointers are numbers and offsets.
    pub(super) fn signature(&self, module: &Module, memory: &Memory, function: Function) -> Type {
        let mut numeric = NumericTypes::new(module);
        let signature = module.signature(function);
        let mut params: Vec<Type> = signature.params.iter().map(|&ty| numeric.of(ty)).collect();
        for (index, param) in params.iter_mut().enumerate() {
            if self.anchor(memory, function, index).is_some() {
                *param = Type::I32;
            }
        }
        module.types.function(numeric.of(signature.result), &params)
    }
}

/// The signature that calls of an intrinsic have once vectors and aggregates hold numbers. A
/// pointer that stands alone stays one, since it must be traced.
pub(super) fn declared_signature(module: &Module, function: Function) -> Type {
    let mut numeric = NumericTypes::new(module);
    let new =
        module.signature(function).map(|ty| if ty.is_pointer() { ty } else { numeric.of(ty) });
    module.types.intern(TypeData::Function(new))
}

/// Types with integers for their pointers.
struct NumericTypes<'a> {
    types: &'a Types,
    number: Type,
    known: HashMap<Type, Type>,
}

impl<'a> NumericTypes<'a> {
    fn new(module: &'a Module) -> Self {
        Self { types: &module.types, number: Encoding::of(module).number, known: HashMap::new() }
    }

    fn of(&mut self, ty: Type) -> Type {
        if ty.address_space().is_some() {
            return ty.with_scalar(self.number);
        }
        if !self.types.is_aggregate(ty) || self.types.holds_only_numbers(ty) {
            return ty;
        }
        if let Some(&known) = self.known.get(&ty) {
            return known;
        }
        let numeric = match self.types.data(ty) {
            Some(&TypeData::Array(element, length)) => self.types.array(self.of(element), length),
            Some(TypeData::Struct(old)) => {
                let fields = old.fields.iter().map(|&field| self.of(field)).collect();
                self.types.intern(TypeData::Struct(StructType { fields, ..old.clone() }))
            }
            _ => ty,
        };
        *self.known.entry(ty).or_insert(numeric)
    }
}

pub(super) struct Numbering<'a> {
    pub(super) cx: Context<'a>,
    pub(super) memory: &'a Memory,
    pub(super) map: &'a AddressMap,
    pub(super) escapes: &'a Escapes,
}

impl Numbering<'_> {
    pub(super) fn rewrite(&self, function: Function, body: &mut Body) -> Result<()> {
        // A rewrite hides which value an operand was, so all that depends on that is noted first.
        let dfg = &body.dfg;
        let old_count = dfg.len();
        let mut is_wanted = vec![false; old_count];
        let mut spaces_of = HashMap::new();
        for inst in body.insts() {
            let op = dfg[inst].op;
            let values = || dfg.operands(inst).iter().copied().chain([inst]);
            let has_number = values().any(|value| self.escapes.is_number(value));
            is_wanted[inst.index()] = values().any(|value| dfg.ty(value).address_space().is_some())
                && (has_number || !matches!(op, Op::Load(_)));
            if !has_number {
                continue;
            }
            if self.needs_traced_pointers(op) {
                let message = "on Vulkan, this needs a pointer that can be traced to its object";
                return Err(Fault::unsupported(message).at(inst));
            }
            for (at, &pointer) in dfg.operands(inst)[accessed_operands(op)].iter().enumerate() {
                if self.escapes.is_number(pointer) {
                    spaces_of.insert((inst, at), self.escapes.accessed_space(dfg, pointer));
                }
            }
        }

        self.retype(&mut body.dfg)?;
        let zero = (self.map.has_guarded_loads && !spaces_of.is_empty())
            .then(|| body.build_at_entry(self.cx.types, varying_zero));
        self.cx.rewrite(
            body,
            |_, inst| is_wanted.get(inst.index()) == Some(&true),
            |b, inst| self.edit(b, inst, zero, |at| spaces_of.get(&(inst, at)).copied().flatten()),
        )?;
        self.complete_phis(body)?;
        self.bind_leaves(function, body, old_count);
        Ok(())
    }

    /// Whether an operation is left to logical addressing, which takes its pointers or refuses it.
    fn needs_traced_pointers(&self, op: Op) -> bool {
        match op {
            Op::Call(callee) => !self.cx.function(callee).is_defined,
            _ => matches!(
                op,
                Op::Target(_) | Op::Masked(..) | Op::CallIndirect(_) | Op::InlineAsm(_)
            ),
        }
    }

    fn encoding(&self) -> Encoding {
        Encoding::of(self.cx.module)
    }

    /// Gives integer types to the numeric pointers, and to every vector and aggregate of pointers.
    fn retype(&self, dfg: &mut Dfg) -> Result<()> {
        let types = self.cx.types;
        let mut numeric = NumericTypes::new(self.cx.module);
        for value in (0..dfg.len()).map(Value::new) {
            let old = dfg.ty(value);
            if old.is_pointer() && !self.escapes.is_number(value) {
                continue;
            }
            let new = numeric.of(old);
            if new == old {
                continue;
            }
            if types.size(new) != types.size(old)
                || types.field_offsets(new) != types.field_offsets(old)
            {
                let message = "on Vulkan, a pointer must be laid out like an integer of its width";
                return Err(Fault::unsupported(message));
            }
            dfg[value].ty = new;
            match dfg[value].op {
                Op::Null if new.is_vector() => dfg[value].op = Op::Int(0),
                // The regularizer has left only null and undefined pointers in constants.
                Op::Aggregate => {
                    for at in 0..dfg.operands(value).len() {
                        if dfg.ty(dfg.operands(value)[at]).is_pointer() {
                            dfg.operands_mut(value)[at] = dfg.zero(numeric.number);
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// `space_of` gives the address space that each accessed pointer had, if it is now a number.
    fn edit(
        &self,
        b: &mut Builder<'_>,
        inst: Value,
        varying_zero: Option<Value>,
        space_of: impl Fn(usize) -> Option<AddressSpace>,
    ) -> Result<Edit> {
        let node = b.body.dfg[inst];
        let mut operands = b.operands(inst);
        let is_traced = |b: &Builder<'_>, value: Value| b.ty(value).is_pointer();
        match node.op {
            Op::Phi(_) | Op::Alloca(..) => return Ok(Edit::Keep),
            Op::Gep(_) | Op::Cast(_) | Op::Freeze | Op::Select if node.ty.is_pointer() => {
                return Ok(Edit::Keep);
            }
            Op::Debug(_) if operands.iter().all(|&operand| is_traced(b, operand)) => {
                return Ok(Edit::Keep);
            }
            Op::Debug(_) => return Ok(Edit::Remove),
            Op::ICmp(_) if operands.iter().all(|&operand| is_traced(b, operand)) => {
                return Ok(Edit::Keep);
            }
            // Only distances are taken in an object that has no number.
            Op::Cast(CastOp::PtrToInt)
                if is_traced(b, operands[0]) && !self.has_number(operands[0]) =>
            {
                let offset = b.cast(CastOp::PtrToInt, operands[0], Type::I32);
                return Ok(match self.cx.target.has_opencl_source() {
                    true => Edit::Replace(b.zext_or_trunc(offset, node.ty)),
                    false => Edit::Keep,
                });
            }
            Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast) => {
                let number = self.number(b, operands[0])?;
                return Ok(Edit::Replace(b.zext_or_trunc(number, node.ty)));
            }
            Op::Gep(source) => {
                return self.add_offset(b, source, node.ty, &operands).map(Edit::Replace);
            }
            Op::Call(callee) if self.cx.function(callee).is_defined => {
                for (at, operand) in operands.iter_mut().enumerate() {
                    *operand = match self.map.anchor(self.memory, callee, at) {
                        Some(variable) => self.offset_into(b, variable, *operand),
                        None => self.number(b, *operand)?,
                    };
                }
            }
            op if self.needs_traced_pointers(op) => return Ok(Edit::Keep),
            op => {
                let accessed = accessed_operands(op);
                for (at, operand) in operands.iter_mut().enumerate() {
                    if !accessed.contains(&at) {
                        *operand = self.number(b, *operand)?;
                    } else if let Some(space) = space_of(at - accessed.start) {
                        let is_read = matches!(
                            (op, at),
                            (Op::Load(_), _) | (Op::MemCopy(..) | Op::MemMove(..), 1)
                        );
                        let zero = varying_zero.filter(|_| is_read);
                        *operand =
                            self.traceable(b, *operand, space, promised_alignment(op, at), zero);
                    }
                }
            }
        }
        b.body.dfg.set_operands(inst, &operands);
        Ok(Edit::Keep)
    }

    fn tag_of(&self, pointer: Value) -> Option<u32> {
        match self.escapes.webs.root(pointer)? {
            Root::Variable(variable) => self.map.regions.tags[variable],
            Root::Alloca(_) => None,
        }
    }

    fn has_number(&self, pointer: Value) -> bool {
        let source = self.escapes.webs.pointer(pointer).map(|pointer| pointer.source);
        source == Some(Source::Null) || self.tag_of(pointer).is_some()
    }

    /// The number of a traced pointer. Any other value is returned as it is.
    fn number(&self, b: &mut Builder<'_>, value: Value) -> Result<Value> {
        let Encoding { number, offset_bits, .. } = self.encoding();
        if !b.ty(value).is_pointer() {
            return Ok(value);
        }
        let source = self.escapes.webs.pointer(value).map(|pointer| pointer.source);
        match (self.tag_of(value), source) {
            (Some(tag), _) => {
                let offset = b.cast(CastOp::PtrToInt, value, Type::I32);
                let offset = b.sext_or_trunc(offset, number);
                Ok(b.binary_with(BinaryOp::Add, offset, u64::from(tag) << offset_bits))
            }
            (None, Some(Source::Null | Source::Undefined)) => Ok(b.zero(number)),
            (None, _) => Err(Fault::unsupported("on Vulkan, this pointer has no address")),
        }
    }

    fn offset_into(&self, b: &mut Builder<'_>, variable: Variable, pointer: Value) -> Value {
        let start = address_of(b, self.cx.module, variable);
        let start = b.cast(CastOp::PtrToInt, start, Type::I32);
        let place = match b.ty(pointer).is_pointer() {
            true => b.cast(CastOp::PtrToInt, pointer, Type::I32),
            false => self.encoding().offset(b, pointer),
        };
        b.sub(place, start)
    }

    /// A `getelementptr` as arithmetic, on a number or on a vector of them.
    fn add_offset(
        &self,
        b: &mut Builder<'_>,
        source: Type,
        ty: Type,
        operands: &[Value],
    ) -> Result<Value> {
        let base = self.number(b, operands[0])?;
        let mut sum = b.splat(base, ty);
        let mut constant = 0u64;
        let mut reached = source;
        for (at, &index) in operands[1..].iter().enumerate() {
            let known = b.body.dfg.as_signed(index).map(|number| number as u64);
            let outer = reached;
            if at > 0 {
                reached = b.types.member(outer, known.unwrap_or(0)).unwrap_or(outer);
            }
            let stride = b.types.size(reached);
            let bytes = match known {
                Some(field) if at > 0 && b.types.as_struct(outer).is_some() => {
                    b.types.member_offset(outer, field).unwrap_or(0)
                }
                Some(number) => number.wrapping_mul(stride),
                None => {
                    let index = b.splat(index, ty);
                    let index = b.sext_or_trunc(index, ty);
                    let scaled = if stride == 1 {
                        index
                    } else {
                        b.binary_with(BinaryOp::Mul, index, stride)
                    };
                    sum = b.add(sum, scaled);
                    0
                }
            };
            constant = constant.wrapping_add(bytes);
        }
        Ok(if constant == 0 { sum } else { b.binary_with(BinaryOp::Add, sum, constant) })
    }

    /// A pointer that chooses among all that a number of this address space may point to.
    fn traceable(
        &self,
        b: &mut Builder<'_>,
        number: Value,
        space: AddressSpace,
        align: Align,
        varying_zero: Option<Value>,
    ) -> Value {
        let target = self.cx.target;
        let is_private = space.number() == target.private_address_space().into();
        let is_flat = space.number() == target.generic_address_space().into()
            || is_private && self.map.is_private_flat;
        let is_local = space == spaces::WORKGROUP;
        let regions = &self.map.regions;
        let private = regions.private.iter().filter(|_| is_flat || is_private);
        let local = regions.local.iter().filter(|_| is_flat || is_local);
        let may_be_device =
            if is_flat { self.map.has_generic_addresses } else { !is_private && !is_local };

        let encoding = self.encoding();
        let ty = Type::pointer(space);
        let mut chosen = may_be_device.then(|| {
            let address = varying_zero.map_or(number, |zero| b.or(number, zero));
            let pointer = device_pointer(b, address, align);
            b.cast(CastOp::AddrSpaceCast, pointer, ty)
        });
        for &Region { variable, tag } in private.chain(local) {
            let start = address_of(b, self.cx.module, variable);
            let offset = encoding.offset(b, number);
            let pointer = b.gep(Type::I8, start, &[offset]);
            let pointer = b.cast(CastOp::AddrSpaceCast, pointer, ty);
            chosen = Some(chosen.map_or(pointer, |other| {
                let high = encoding.tag(b, number);
                let has_tag = b.icmp_with(IntPredicate::Eq, high, tag.into());
                b.select(has_tag, pointer, other)
            }));
        }
        // No object's address was ever a number, so the access cannot happen.
        chosen.unwrap_or_else(|| b.undef(ty))
    }

    fn complete_phis(&self, body: &mut Body) -> Result<()> {
        let phis = body.order.iter().flat_map(|&block| body.phis(block));
        let phis: Vec<Value> = phis.copied().filter(|&phi| self.escapes.is_number(phi)).collect();
        for phi in phis {
            for (at, (choice, from)) in
                body.dfg.incoming(phi).collect::<Vec<_>>().into_iter().enumerate()
            {
                let number = body.build_at_end(self.cx.types, from, |b| self.number(b, choice));
                body.dfg.operands_mut(phi)[at] = number.map_err(|fault| fault.at(phi))?;
            }
        }
        Ok(())
    }

    /// Computes the parameters that are offsets, and loads the addresses of buffers.
    fn bind_leaves(&self, function: Function, body: &mut Body, old_count: usize) {
        let module = self.cx.module;
        body.build_at_entry(self.cx.types, |b| {
            for (index, old) in b.body.params.clone().into_iter().enumerate() {
                if let Some(variable) = self.map.anchor(self.memory, function, index) {
                    let offset = b.body.dfg.leaf(Op::Param(index as u32), Type::I32);
                    b.body.params[index] = offset;
                    let start = address_of(b, module, variable);
                    let pointer = b.gep(Type::I8, start, &[offset]);
                    let pointer = b.cast(CastOp::AddrSpaceCast, pointer, b.ty(old));
                    b.body.dfg.replace(old, pointer);
                }
            }
            for value in
                (0..old_count).map(Value::new).filter(|&value| self.escapes.is_number(value))
            {
                let Op::Global(GlobalValue::Variable(variable)) = b.body.dfg[value].op else {
                    continue;
                };
                // A variable that nothing uses any more has been given no place.
                let address = match self.map.holder(variable) {
                    Some(Placement { host, offset }) => {
                        let holder = address_of(b, module, host);
                        let start = b.load(Type::I64, holder, Align::covering(8));
                        b.binary_with(BinaryOp::Add, start, offset.into())
                    }
                    None => b.undef(b.ty(value)),
                };
                b.body.dfg.replace(value, address);
            }
        });
        body.dfg.resolve_aliases();
    }
}
