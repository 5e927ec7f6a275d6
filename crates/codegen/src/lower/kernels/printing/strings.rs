//! Finds the text that a format or an argument for `%s` points to.

use hashbrown::HashMap;
use spirv_llc_ir::{
    BinaryOp, Body, Builder, CastOp, Dfg, Edit, GlobalValue, IntPredicate, Module, Op, Type, Types,
    Value, Variable,
};
use spirv_llc_transforms::dead_code::remove_dead_code;
use spirv_llc_transforms::limits;

use crate::lower::kernels::choices::{MAX_SEARCHED, search};
use crate::lower::kernels::memory::address_of;
use crate::support::error::{Fault, Result};
use crate::target::spirv_op::SpirvOp;

/// The most bytes of a string, which is one instruction of the reflection.
const MAX_LENGTH: usize = 262_000;

/// A place in a constant of the module.
#[derive(Clone, Copy)]
struct Place {
    variable: Variable,
    initializer: Value,
    /// `None` if it is known only at run time.
    offset: Option<u64>,
}

fn place_of(module: &Module, dfg: &Dfg, mut pointer: Value) -> Option<Place> {
    let mut offset = Some(0u64);
    for _ in 0..MAX_SEARCHED {
        match dfg[pointer].op {
            Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast) => {}
            Op::Gep(_) => {
                let added = dfg.gep_offset(&module.types, pointer);
                let known = offset.filter(|_| added.scaled.is_empty());
                offset = known.map(|offset| offset.wrapping_add_signed(added.constant));
            }
            Op::Global(GlobalValue::Variable(variable)) => {
                let data = &module.variables[variable];
                let initializer = data.initializer.filter(|_| data.is_constant)?;
                return Some(Place { variable, initializer, offset });
            }
            _ => return None,
        }
        pointer = dfg.operands(pointer)[0];
    }
    None
}

/// The bytes from `offset` on of a constant that is bytes. A front end may wrap those in a struct,
/// and split off the zeros at their end.
fn bytes_of<'d>(types: &Types, dfg: &'d Dfg, mut constant: Value, offset: u64) -> Option<&'d [u8]> {
    let mut ends_in_zeros = false;
    if let (Op::Aggregate, [first, rest @ ..]) = (dfg[constant].op, dfg.operands(constant)) {
        ends_in_zeros = rest.first().is_some_and(|&next| dfg[next].op == Op::Null);
        constant = *first;
    }
    match (dfg[constant].op, types.as_array(dfg.ty(constant))?) {
        (Op::Data(bytes), (Type::I8, _)) => {
            let rest = dfg[bytes].get(usize::try_from(offset).ok()?..)?;
            let end = rest.iter().position(|&byte| byte == 0);
            Some(&rest[..end.or(ends_in_zeros.then_some(rest.len()))?])
        }
        (Op::Null, (Type::I8, length)) if offset < length => Some(&[]),
        _ => None,
    }
}

/// The string that a pointer, which is no choice, points to.
pub(super) fn text(module: &Module, dfg: &Dfg, pointer: Value) -> Result<String> {
    let types = &module.types;
    let bytes = match SpirvOp::of(dfg, pointer) {
        Some(SpirvOp::ConstantVariable(_)) => bytes_of(types, dfg, dfg.operands(pointer)[0], 0),
        _ if dfg[pointer].op == Op::Null => Some(&b"(null)"[..]),
        _ => place_of(module, dfg, pointer)
            .and_then(|place| bytes_of(types, &module.constants, place.initializer, place.offset?)),
    };
    let bytes = bytes.ok_or_else(|| {
        Fault::unsupported("on Vulkan, `printf` needs a string literal as its format and for `%s`")
    })?;
    if bytes.len() > MAX_LENGTH {
        return Err(Fault::limit(format!("a string of `printf` has over {MAX_LENGTH} bytes")));
    }
    String::from_utf8(bytes.to_vec())
        .map_err(|_| Fault::unsupported("on Vulkan, the strings of `printf` must be UTF-8"))
}

/// A pointer in a constant table.
struct Entry {
    /// Where it is in the table.
    at: u64,
    /// `None` for null.
    target: Option<(Variable, u64)>,
}

/// The pointers that a load may read, if it is of a small table whose pointers are to constants.
fn entries_read(module: &Module, dfg: &Dfg, load: Value) -> Option<Vec<Entry>> {
    let (Op::Load(_), &[pointer]) = (dfg[load].op, dfg.operands(load)) else { return None };
    let table = place_of(module, dfg, pointer).filter(|_| dfg.ty(load).is_pointer())?;
    let (types, constants) = (&module.types, &module.constants);
    let mut entries = Vec::new();
    let mut pending = vec![(table.initializer, 0)];
    for _ in 0..4 * MAX_SEARCHED {
        let Some((constant, at)) = pending.pop() else {
            return (!entries.is_empty()).then_some(entries);
        };
        let ty = constants.ty(constant);
        match constants[constant].op {
            Op::Aggregate => {
                for (index, &member) in (0..).zip(constants.operands(constant)) {
                    pending.push((member, at + types.member_offset(ty, index)?));
                }
            }
            _ if !ty.is_pointer() || table.offset.is_some_and(|offset| offset != at) => {}
            Op::Null | Op::Undef => entries.push(Entry { at, target: None }),
            _ => {
                let target = place_of(module, constants, constant)?;
                entries.push(Entry { at, target: Some((target.variable, target.offset?)) });
            }
        }
    }
    None
}

/// How far into its table a pointer is. The table itself must go unnamed, or the addresses in it
/// would have to exist.
fn offset_in_table(b: &mut Builder<'_>, mut pointer: Value) -> Value {
    let mut offset = b.i32(0);
    while let Op::Gep(_) | Op::Cast(_) = b.body.dfg[pointer].op {
        if let Op::Gep(_) = b.body.dfg[pointer].op {
            let added = b.body.dfg.gep_offset(b.types, pointer);
            offset = b.binary_with(BinaryOp::Add, offset, u64::from(added.constant as u32));
            for (index, stride) in added.scaled {
                let index = b.sext_or_trunc(index, Type::I32);
                let bytes = b.binary_with(BinaryOp::Mul, index, u64::from(stride as u32));
                offset = b.add(offset, bytes);
            }
        }
        pointer = b.operands(pointer)[0];
    }
    offset
}

/// Turns each load from a constant table that reaches one of `calls` into a choice among the
/// table's entries. An optimiser makes such tables of a `switch`.
pub(super) fn spell_out_tables(module: &Module, body: &mut Body, calls: &[Value]) -> Result<()> {
    let mut loads = HashMap::new();
    for &call in calls {
        for &operand in body.dfg.operands(call).iter().filter(|&&it| body.dfg.ty(it).is_pointer()) {
            let (_, sources) = search(&body.dfg, operand).map_err(|fault| fault.at(call))?;
            let with_entries = |load| Some((load, entries_read(module, &body.dfg, load)?));
            loads.extend(sources.into_iter().filter_map(with_entries));
        }
    }
    let is_wanted = |_: &Dfg, inst| loads.contains_key(&inst);
    limits::rewrite(&module.types, body, is_wanted, |b, load| -> Result<Edit> {
        let entries = &loads[&load];
        let [pointer] = b.args(load);
        let offset = offset_in_table(b, pointer);
        let has_null = entries.iter().any(|entry| entry.target.is_none());
        let mut chosen = if has_null { b.zero(b.ty(load)) } else { b.undef(b.ty(load)) };
        for (at, (variable, within)) in entries.iter().filter_map(|it| Some((it.at, it.target?))) {
            let string = address_of(b, module, variable);
            let string = b.byte_offset(string, within);
            let string = b.cast(CastOp::AddrSpaceCast, string, b.ty(load));
            let is_read = b.icmp_with(IntPredicate::Eq, offset, at);
            chosen = b.select(is_read, string, chosen);
        }
        Ok(Edit::Replace(chosen))
    })?;
    remove_dead_code(body);
    Ok(())
}
