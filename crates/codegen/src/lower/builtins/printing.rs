//! `printf`, and the `puts` and `putchar` that an optimiser makes of it.
//!
//! OpenCL wants the format, and each string for `%s`, in constant memory, so constant strings
//! elsewhere are copied there. Drivers read the format when they compile, so a choice among formats
//! becomes a choice among calls. For Vulkan the pointers stay as they are, and `kernels/printing`
//! finds their strings. A shader's calls go to `debug_printf`.

use hashbrown::HashSet;
use spirv_llc_ir::{
    Align, CastOp, Dfg, FlowBuilder, GlobalValue, IntPredicate, Module, Op, Type, Value, Variable,
};
use spirv_llc_mc_desc::{Extension, StorageClass, opencl_std};

use super::call::Call;
use super::{Lowering, debug_printf, with};
use crate::support::error::Result;
use crate::target::pointers::{Offsets, base_of};
use crate::target::spaces;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

const RELAXED: Extension = Extension::SPV_EXT_relaxed_printf_string_address_space;
/// The most values that are searched for the strings that one pointer may be.
const MAX_SEARCHED: usize = 256;

/// The functions of C's library that print with a fixed format.
pub(super) fn find(name: &str) -> Option<Lowering> {
    let format: &[u8] = match name {
        "puts" => b"%s\n",
        "putchar" => b"%c",
        _ => return None,
    };
    Some(with(move |call| {
        let argument = *call.fit(call.args.first())?;
        let status = if call.cx.target.has_opencl_source() {
            let argument = in_constant_memory(call, argument);
            let format = constant_copy(call, format);
            print(call, format, &[argument])?
        } else {
            debug_printf::print(call, format, &[argument])?
        };
        // `putchar` gives its character, and `puts` any number that is not negative.
        Ok(if call.ty(argument) == call.result { argument } else { status })
    }))
}

pub(super) fn printf(call: &mut Call<'_, '_>) -> Result<Value> {
    if !call.cx.target.has_opencl_source() {
        return debug_printf::printf(call);
    }
    let mut args = call.args.clone();
    let (&mut format, values) = call.fit(args.split_first_mut())?;
    if call.cx.target.has_kernels_on_vulkan() {
        call.ensure(call.ty(format).is_pointer())?;
        return print(call, format, values);
    }
    let is_constant =
        call.fit(call.storage_class(call.ty(format)))? == StorageClass::UniformConstant;
    if is_constant || call.cx.target.allows(RELAXED) {
        if !is_constant {
            call.b.require_extension(RELAXED);
        }
        return print(call, format, values);
    }

    let help = || format!("allow other formats with `--spirv-ext=+{RELAXED}`");
    let formats = strings_of(call.cx.module, &call.b.body.dfg, format);
    let formats = formats.ok_or_else(|| call.needs("a constant format").help(help()))?;
    if let [(_, text)] = formats[..] {
        let format = constant_copy(call, text);
        values.iter_mut().for_each(|value| *value = in_constant_memory(call, *value));
        return print(call, format, values);
    }
    values.iter_mut().for_each(|value| *value = in_constant_memory(call, *value));
    let positions: Vec<Value> =
        (0..formats.len() as u32).map(|position| call.b.i32(position)).collect();
    let selector = choose(call, format, &formats, &positions);
    let status = call.switch(selector, &positions[1..], |call, arm| {
        let format = constant_copy(call, formats[arm].1);
        print(call, format, values).map(Some)
    })?;
    Ok(status.expect("each arm gives one"))
}

fn print(call: &mut Call<'_, '_>, format: Value, values: &[Value]) -> Result<Value> {
    let mut operands = vec![format];
    for &value in values {
        let ty = call.ty(value);
        let is_boolean = ty.scalar() == Type::I1;
        operands.push(if is_boolean {
            call.b.cast(CastOp::ZExt, value, ty.with_scalar(Type::I32))
        } else {
            value
        });
    }
    let result = if call.result == Type::VOID { Type::I32 } else { call.result };
    if call.cx.target.has_kernels_on_vulkan() {
        call.ensure(result.is_int())?;
        let status = call.b.extended(opencl_std::printf, Type::I32, &operands);
        return Ok(call.b.sext_or_trunc(status, result));
    }
    call.extended(opencl_std::printf, result, &operands)
}

/// A variable that never changes, with its text.
type ConstantString<'m> = (Variable, &'m [u8]);

/// The strings that `pointer` may point to, if all are constant. There is at least one.
pub(super) fn strings_of<'m>(
    module: &'m Module,
    dfg: &Dfg,
    pointer: Value,
) -> Option<Vec<ConstantString<'m>>> {
    let mut strings = Vec::new();
    let mut seen = HashSet::new();
    // Each value, with whether it is one of the module's constants.
    let mut pending = vec![(pointer, false)];
    while let Some((value, is_initializer)) = pending.pop() {
        let graph = if is_initializer { &module.constants } else { dfg };
        let value = base_of(graph, graph.resolve(value), Offsets::Zero);
        if !seen.insert((value, is_initializer)) {
            continue;
        }
        let constant_variable = |address: Value| match graph[address].op {
            Op::Global(GlobalValue::Variable(variable))
                if module.variables[variable].is_constant =>
            {
                Some(variable).zip(module.variables[variable].initializer)
            }
            _ => None,
        };
        let operands = graph.operands(value).iter().map(|&operand| (operand, is_initializer));
        match graph[value].op {
            _ if seen.len() > MAX_SEARCHED => return None,
            Op::Select => pending.extend(operands.skip(1)),
            Op::Phi(_) | Op::Freeze | Op::Aggregate => pending.extend(operands),
            // An entry of a constant table.
            Op::Load(_) => {
                let (_, table) =
                    constant_variable(base_of(graph, graph.operands(value)[0], Offsets::Any))?;
                pending.push((table, true));
            }
            _ => {
                let (variable, initializer) = constant_variable(value)?;
                strings.push((variable, module.constants.as_c_string(&module.types, initializer)?));
            }
        }
    }
    (!strings.is_empty()).then_some(strings)
}

/// The one of `results` that goes with the string that `pointer` points to.
pub(super) fn choose(
    call: &mut Call<'_, '_>,
    pointer: Value,
    strings: &[ConstantString<'_>],
    results: &[Value],
) -> Value {
    let mut chosen = results[0];
    for (&(variable, _), &result) in strings.iter().zip(results).skip(1) {
        let global = GlobalValue::Variable(variable);
        let address = call.b.body.dfg.leaf(Op::Global(global), call.cx.module.address_type(global));
        let address = call.b.cast(CastOp::AddrSpaceCast, address, call.ty(pointer));
        let is_it = call.b.icmp(IntPredicate::Eq, pointer, address);
        chosen = call.b.select(is_it, result, chosen);
    }
    chosen
}

/// `value`, or its copy in constant memory if it points to a constant string.
fn in_constant_memory(call: &mut Call<'_, '_>, value: Value) -> Value {
    let is_pointer = call.ty(value).is_pointer() && !call.cx.target.has_kernels_on_vulkan();
    let Some(strings) =
        is_pointer.then(|| strings_of(call.cx.module, &call.b.body.dfg, value)).flatten()
    else {
        return value;
    };
    let copies: Vec<Value> = strings.iter().map(|&(_, text)| constant_copy(call, text)).collect();
    choose(call, value, &strings, &copies)
}

fn constant_copy(call: &mut Call<'_, '_>, text: &[u8]) -> Value {
    let bytes = call.b.body.dfg.byte_list(text.iter().copied().chain([0]));
    let string =
        call.b.body.dfg.leaf(Op::Data(bytes), call.b.types.array(Type::I8, text.len() as u64 + 1));
    let pointer = Type::pointer(spaces::UNIFORM_CONSTANT);
    call.b.inst(SpirvOp::ConstantVariable(Align::ONE).encode(), pointer, &[string])
}
