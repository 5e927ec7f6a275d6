//! `__spirv_BuiltIn*` global variables.
//!
//! ```text
//! %p = getelementptr i8, ptr @__spirv_BuiltInWorkgroupId, 4    %id = load <3 x i32>, WorkgroupId
//! %y = load i32, ptr %p                                        %y = extractelement %id, 1
//! ```
//!
//! Front ends declare them in global or constant memory, but SPIR-V's are inputs, whose addresses
//! cannot be cast. A load at a known offset becomes a load of the input; any other use gets a
//! private copy.

use hashbrown::HashMap;
use spirv_llc_ir::{
    Body, Builder, CastOp, Dfg, Edit, GlobalValue, Module, Op, Type, UNDEFINED_LANE, Value,
    Variable,
};
use spirv_llc_mc_desc::{BuiltIn, StorageClass};

use super::{typing, work_items};
use crate::lower::context::Context;
use crate::support::error::{Fault, Result};

/// The builtin variables that a module declares.
#[derive(Default)]
pub(super) struct Variables(HashMap<Variable, BuiltIn>);

/// What a pointer into a builtin variable has become.
#[derive(Clone, Copy)]
enum Address {
    /// So many bytes into the variable.
    Known(Variable, u64),
    /// A pointer into a private copy.
    Copied(Value),
}

impl Variables {
    pub(super) fn look_up(module: &Module) -> Self {
        let declared = module
            .variables
            .iter()
            .filter(|(_, data)| data.initializer.is_none() && typing::values(data.ty));
        let builtin = |name: &str| BuiltIn::from_name(name.strip_prefix("__spirv_BuiltIn")?);
        Self(
            declared
                .filter_map(|(variable, data)| Some((variable, builtin(&data.name)?)))
                .collect(),
        )
    }

    pub(super) fn lower(&self, cx: Context<'_>, body: &mut Body) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut addresses: HashMap<Value, Address> = HashMap::new();
        for (value, node) in body.dfg.iter() {
            if let Op::Global(GlobalValue::Variable(variable)) = node.op
                && self.0.contains_key(&variable)
            {
                addresses.insert(value, Address::Known(variable, 0));
            }
        }
        if addresses.is_empty() {
            return Ok(());
        }
        // Blocks follow their dominators, so an address is known before its uses, but for those in
        // phis.
        let has_pointer = |dfg: &Dfg, inst| {
            dfg.operands(inst).iter().any(|&operand| dfg.ty(operand).is_pointer())
        };
        cx.rewrite(body, has_pointer, |b, inst| self.edit(cx, b, inst, &mut addresses))?;
        let mut phis = body.order.iter().flat_map(|&block| body.phis(block));
        match phis.find(|&&phi| {
            body.dfg.operands(phi).iter().any(|operand| addresses.contains_key(operand))
        }) {
            Some(&phi) => Err(escapes().at(phi)),
            None => Ok(()),
        }
    }

    fn edit(
        &self,
        cx: Context<'_>,
        b: &mut Builder<'_>,
        inst: Value,
        addresses: &mut HashMap<Value, Address>,
    ) -> Result<Edit> {
        let op = b.body.dfg[inst].op;
        let mut operands = b.operands(inst);
        match (op, addresses.get(&operands[0]).copied()) {
            (Op::Phi(_), _) => return Ok(Edit::Keep),
            (Op::Cast(CastOp::AddrSpaceCast), Some(address)) => {
                addresses.insert(inst, address);
                return Ok(Edit::Remove);
            }
            (Op::Gep(source), Some(address)) if b.ty(inst).is_pointer() => {
                let offset = b.body.dfg.gep_offset(cx.types, inst);
                let address = match address {
                    Address::Known(variable, base) if offset.scaled.is_empty() => {
                        Address::Known(variable, base.wrapping_add_signed(offset.constant))
                    }
                    _ => {
                        let base = self.private_pointer(cx, b, address)?;
                        Address::Copied(b.gep(source, base, &operands[1..]))
                    }
                };
                addresses.insert(inst, address);
                return Ok(Edit::Remove);
            }
            (Op::Load(_), Some(Address::Known(variable, offset))) => {
                if let Some(part) = self.load_part(cx, b, variable, offset, b.ty(inst))? {
                    return Ok(Edit::Replace(part));
                }
            }
            _ => {}
        }
        for operand in &mut operands {
            let Some(&address) = addresses.get(operand) else { continue };
            let ty = b.ty(*operand);
            let copy = self.private_pointer(cx, b, address)?;
            let class =
                ty.address_space().and_then(|space| cx.target.storage_class(space.number()));
            *operand = match op {
                Op::Load(_) | Op::MemCopy(..) | Op::MemMove(..) => copy,
                _ if class == Some(StorageClass::Generic) => {
                    b.cast(CastOp::AddrSpaceCast, copy, ty)
                }
                _ => return Err(escapes()),
            };
        }
        b.body.dfg.set_operands(inst, &operands);
        Ok(Edit::Keep)
    }

    /// The variable's value, in the type that the module declares.
    fn load(&self, cx: Context<'_>, b: &mut Builder<'_>, variable: Variable) -> Result<Value> {
        let builtin = self.0[&variable];
        let declared = cx.module.variables[variable].ty;
        let ty = work_items::variable_type(cx.target, builtin).unwrap_or(declared);
        if ty != declared && !(typing::ints(declared) && ty.lanes() == declared.lanes()) {
            return Err(Fault::unsupported(format!(
                "the builtin variable {builtin} holds {ty:?}, not {declared:?}"
            )));
        }
        let value = work_items::load(b, builtin, ty);
        Ok(b.zext_or_trunc(value, declared))
    }

    /// What a load gives, if it takes whole lanes.
    fn load_part(
        &self,
        cx: Context<'_>,
        b: &mut Builder<'_>,
        variable: Variable,
        offset: u64,
        ty: Type,
    ) -> Result<Option<Value>> {
        let held = cx.module.variables[variable].ty;
        let lane_size = cx.types.size(held.scalar());
        if ty.scalar() != held.scalar()
            || !offset.is_multiple_of(lane_size)
            || offset / lane_size >= held.lanes().into()
        {
            return Ok(None);
        }
        let whole = self.load(cx, b, variable)?;
        let first = (offset / lane_size) as u32;
        Ok(match (held.is_vector(), ty.is_vector()) {
            _ if ty == held && first == 0 => Some(whole),
            (true, false) => Some(b.extract_lane(whole, first)),
            (true, true) => {
                let lanes = (first..first + ty.lanes())
                    .map(|lane| if lane < held.lanes() { lane } else { UNDEFINED_LANE });
                Some(b.shuffle(whole, whole, lanes))
            }
            (false, _) => None,
        })
    }

    fn private_pointer(
        &self,
        cx: Context<'_>,
        b: &mut Builder<'_>,
        address: Address,
    ) -> Result<Value> {
        match address {
            Address::Copied(pointer) => Ok(pointer),
            Address::Known(variable, offset) => {
                let value = self.load(cx, b, variable)?;
                let copy = b.alloca(b.ty(value));
                b.store(value, copy, cx.types.align(b.ty(value)));
                Ok(b.byte_offset(copy, offset))
            }
        }
    }
}

fn escapes() -> Fault {
    Fault::unsupported(
        "the address of a builtin variable can only be loaded from, or passed on as a generic \
         pointer",
    )
}
