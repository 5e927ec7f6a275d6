//! `printf` appends a record to a buffer, and the host does the formatting.
//!
//! ```text
//! %r = printf @"%s: %d", @"x", %n    %at = atomicrmw add ptr @printf, i32 3
//!                                    if it fits: store <the format's id>, <the id of "x">, %n
//!                                    %r = phi 0, -1
//! ```
//!
//! The strings go in the reflection. This runs once functions have been copied for their
//! arguments, when a format that is passed down has become a constant.

mod strings;

use hashbrown::HashMap;
use spirv_llc_ir::{
    Access, Align, BinaryOp, Body, Builder, CastOp, Dfg, Edit, FlowBuilder, IntPredicate, Module,
    Op, Ordering, RmwOp, SyncScope, Type, Value, Variable, little_endian,
};
use spirv_llc_mc_desc::opencl_std;
use spirv_llc_transforms::call_graph::Callers;
use spirv_llc_transforms::dead_code::remove_unused;
use spirv_llc_transforms::{Bodies, limits};

use super::choices::{Choice, Twins};
use super::memory::{Class, Memory, add_variable, address_of, unsized_bytes};
use crate::lower::builtins::format::{Conversion, conversions};
use crate::support::error::{Error, Fault, Result};
use crate::support::growth::Growth;
use crate::target::module_info::ModuleInfo;
use crate::target::reflection::PrintfString;
use crate::target::spaces;
use crate::target::spirv_op::SpirvOp;

/// The bytes of the buffer: the least that OpenCL's full profile allows.
pub(super) const BUFFER_SIZE: u32 = 1 << 20;
const WORD: u32 = 4;
/// The most arguments of a call, which one instruction of the reflection lists.
const MAX_ARGUMENTS: usize = 1 << 15;

fn is_print(dfg: &Dfg, inst: Value) -> bool {
    SpirvOp::of(dfg, inst) == Some(SpirvOp::Extended(opencl_std::printf))
}

fn prints(body: &Body) -> bool {
    body.insts().any(|inst| is_print(&body.dfg, inst))
}

/// Whether some function calls `printf`.
pub(crate) fn is_used(bodies: &Bodies) -> bool {
    bodies.iter().any(|(_, body)| prints(body))
}

pub(crate) fn run(
    module: &mut Module,
    bodies: &mut Bodies,
    memory: &mut Memory,
    info: &mut ModuleInfo,
    growth: &Growth,
) -> Result<(), Vec<Error>> {
    let Some(reflection) = &mut info.reflection else { return Ok(()) };
    let printers = bodies.iter().filter(|(_, body)| prints(body)).map(|&(function, _)| function);
    let printers = Callers::of(bodies).closure(printers);
    for (kernel, entry) in reflection.kernels.iter_mut().zip(&info.entry_points) {
        kernel.may_print = printers.contains(&entry.function);
    }

    let bytes = unsized_bytes(&module.types);
    let buffer = add_variable(module, "printed", bytes, spaces::CROSS_WORKGROUP);
    memory.classify(buffer, Class::Printed);
    memory.printed = Some(buffer);

    let strings = &mut reflection.printf_strings;
    let mut printer = Printer { module, buffer, strings, ids: HashMap::new() };
    for (function, body) in bodies.iter_mut().filter(|(_, body)| prints(body)) {
        growth.track(body, |body| printer.rewrite(body)).map_err(|fault| {
            vec![*fault.locate(module, &module.functions[*function].name, body)]
        })?;
    }
    Ok(())
}

/// One call of `printf`.
struct Print {
    format: Choice<String>,
    /// By its position, each argument that some format takes for `%s`.
    strings: HashMap<usize, Choice<String>>,
}

impl Print {
    fn of(module: &Module, dfg: &mut Dfg, twins: &mut Twins, call: Value) -> Result<Self> {
        let operands = dfg.operands(call).to_vec();
        let mut choice = |value| {
            twins.choice(dfg, value, |dfg, source| strings::text(module, dfg, source).map(Some))
        };
        let format = choice(operands[0])?;
        let mut strings = HashMap::new();
        for text in format.options() {
            let conversions = conversions(text);
            if conversions.len() >= operands.len() {
                return Err(Fault::invalid(format!("`printf` has too few arguments for {text:?}")));
            }
            if conversions.len() > MAX_ARGUMENTS {
                return Err(Fault::limit(format!("`printf` has over {MAX_ARGUMENTS} arguments")));
            }
            for (at, conversion) in conversions.into_iter().enumerate() {
                if conversion == Conversion::String && !strings.contains_key(&at) {
                    strings.insert(at, choice(operands[at + 1])?);
                }
            }
        }
        Ok(Self { format, strings })
    }
}

struct Printer<'a> {
    module: &'a Module,
    buffer: Variable,
    strings: &'a mut Vec<PrintfString>,
    ids: HashMap<PrintfString, u32>,
}

impl Printer<'_> {
    fn rewrite(&mut self, body: &mut Body) -> Result<()> {
        let module = self.module;
        let calls: Vec<Value> = body.insts().filter(|&inst| is_print(&body.dfg, inst)).collect();
        strings::spell_out_tables(module, body, &calls)?;
        let mut twins = Twins::default();
        let mut prints = HashMap::new();
        for call in calls {
            let print = Print::of(module, &mut body.dfg, &mut twins, call);
            prints.insert(call, print.map_err(|fault| fault.at(call))?);
        }
        twins.place(body);

        limits::rewrite(&module.types, body, is_print, |b, call| -> Result<Edit> {
            let print = &prints[&call];
            let status = print.format.branch(b, Type::I32, |b, format| {
                let record = self.record(b, call, print, format)?;
                Ok(Some(self.append(b, &record)))
            })?;
            Ok(status.map_or(Edit::Remove, Edit::Replace))
        })?;
        // Nothing may name the strings now, or they would stay as the module's data.
        remove_unused(body, |dfg, inst| {
            dfg[inst].op.is_pure()
                || matches!(SpirvOp::of(dfg, inst), Some(SpirvOp::ConstantVariable(_)))
        });
        Ok(())
    }

    fn id(&mut self, text: &str, argument_sizes: Vec<u32>) -> u32 {
        let string = PrintfString { text: text.into(), argument_sizes };
        *self.ids.entry(string).or_insert_with_key(|string| {
            self.strings.push(string.clone());
            self.strings.len() as u32 - 1
        })
    }

    /// The words of a record. Hosts step over only the arguments that the format takes.
    fn record(
        &mut self,
        b: &mut Builder<'_>,
        call: Value,
        print: &Print,
        format: &str,
    ) -> Result<Vec<Value>> {
        let operands = b.operands(call);
        let mut arguments = Vec::new();
        for (at, conversion) in conversions(format).into_iter().enumerate() {
            arguments.push(if conversion == Conversion::String {
                let id = print.strings[&at].select(b, |text| self.id(text, Vec::new()));
                vec![id.unwrap_or_else(|| b.i32(self.id("", Vec::new())))]
            } else {
                words(b, operands[at + 1], conversion)?
            });
        }
        let sizes = arguments.iter().map(|words| words.len() as u32 * WORD).collect();
        Ok([vec![b.i32(self.id(format, sizes))], arguments.concat()].concat())
    }

    /// Reserves room for a record and writes it. Gives 0, or -1 if the buffer is too full.
    fn append(&self, b: &mut Builder<'_>, record: &[Value]) -> Value {
        let align = Align::covering(WORD.into());
        let access =
            Access { align, ordering: Some(Ordering::Monotonic), scope: SyncScope::Device };
        let count = address_of(b, self.module, self.buffer);
        let length = b.i32(record.len() as u32);
        let start = b.inst(Op::AtomicRmw(RmwOp::Add, access), Type::I32, &[count, length]);
        let end = b.add(start, length);
        let fits = b.icmp_with(IntPredicate::Ult, end, (BUFFER_SIZE / WORD).into());
        let write = |b: &mut Builder<'_>| {
            for (position, &word) in (1..).zip(record) {
                let index = b.binary_with(BinaryOp::Add, start, position);
                let place = b.gep(Type::I32, count, &[index]);
                b.store(word, place, align);
            }
            [b.i32(0)]
        };
        // Every reservation fails until the first that failed is given back. So the count ends as
        // that of whole records, and never wraps.
        let give_back = |b: &mut Builder<'_>| {
            b.inst(Op::AtomicRmw(RmwOp::UMin, access), Type::I32, &[count, start]);
            [b.signed(Type::I32, -1)]
        };
        let [status] = b.if_else(fits, write, give_back);
        status
    }
}

/// The bytes of an argument, padded to whole words.
fn words(b: &mut Builder<'_>, argument: Value, conversion: Conversion) -> Result<Vec<Value>> {
    let value = as_recorded(b, argument, conversion)?;
    // A constant `double` or `long` needs no such type of the device.
    if let Some(bytes) = b.body.dfg.packed_bytes(b.types, value) {
        let word = |bytes| b.constant(Type::I32, little_endian(bytes));
        return Ok(bytes.chunks(WORD as usize).map(word).collect());
    }
    Ok(match b.types.bits(b.ty(value)) as u32 {
        bits @ ..=32 => {
            let number = b.bitcast(value, Type::int(bits));
            vec![b.zext_or_trunc(number, Type::I32)]
        }
        bits => {
            let words = b.bitcast(value, Type::I32.vector(bits / 32));
            (0..bits / 32).map(|lane| b.extract_lane(words, lane)).collect()
        }
    })
}

/// An argument as a scalar of 32 or 64 bits, or as a vector whose length is a power of two.
fn as_recorded(b: &mut Builder<'_>, value: Value, conversion: Conversion) -> Result<Value> {
    let ty = b.ty(value);
    Ok(match (ty, ty.scalar_bits()) {
        _ if ty.is_pointer() => {
            let number = b.types.pointer_int(ty.address_space().unwrap_or_default());
            b.cast(CastOp::PtrToInt, value, number)
        }
        (_, Some(8 | 16 | 32 | 64)) if (2..=16).contains(&ty.lanes()) => {
            if ty.lanes().is_power_of_two() {
                return Ok(value);
            }
            let zeros = b.zero(ty);
            b.shuffle(value, zeros, 0..ty.lanes().next_power_of_two())
        }
        // Hosts print a `float` too, so undoing C's promotion spares the device its doubles.
        (Type::DOUBLE, _) if b.body.dfg[value].op == Op::Cast(CastOp::FpExt) => {
            let [narrow] = b.args(value);
            b.fpext_or_trunc(narrow, Type::FLOAT)
        }
        (Type::DOUBLE | Type::FLOAT, _) => value,
        (Type::HALF | Type::BFLOAT, _) => b.fpext_or_trunc(value, Type::FLOAT),
        (_, Some(bits @ ..=64)) if ty.is_int() => {
            let wide = if bits <= 32 { Type::I32 } else { Type::I64 };
            let is_signed = conversion == Conversion::Signed && ty != Type::I1;
            b.cast(if is_signed { CastOp::SExt } else { CastOp::ZExt }, value, wide)
        }
        _ => {
            let ty = b.types.display(ty);
            return Err(Fault::unsupported(format!("`printf` cannot print a `{ty}` on Vulkan")));
        }
    })
}
