//! Operands: the names of values, and constants.

use std::fmt::{self, Display, Formatter, Write, from_fn};

use cranelift_entity::EntityRef;
use hashbrown::HashMap;

use super::names::{LocalNames, quoted};
use super::{Printer, TargetSpelling, commas};
use crate::constants::sign_extend;
use crate::limits::is_too_deep;
use crate::{Block, Body, Dfg, FloatKind, GlobalValue, Op, TargetOp, Type, Value, little_endian};

/// Prints the values of one graph.
pub(super) struct Scope<'a> {
    pub(super) printer: &'a Printer<'a>,
    pub(super) dfg: &'a Dfg,
    pub(super) locals: Locals<'a>,
}

/// What a graph has besides constants.
pub(super) enum Locals<'a> {
    /// Nothing: it holds the module's initialisers.
    Absent,
    /// A body from which one instruction is quoted. A stage may have left its blocks half
    /// rewritten.
    ByIndex(&'a Body),
    /// A body that is printed whole.
    Named {
        body: &'a Body,
        names: LocalNames,
        /// How many edges lead from one block to another.
        edge_counts: HashMap<(Block, Block), usize>,
    },
}

impl Scope<'_> {
    pub(super) fn body(&self) -> Option<&Body> {
        match self.locals {
            Locals::Absent => None,
            Locals::ByIndex(body) | Locals::Named { body, .. } => Some(body),
        }
    }

    /// A block's label, without a `%`.
    pub(super) fn block(&self, block: Block) -> String {
        match &self.locals {
            Locals::Named { names, .. } => names.block(block),
            _ => block.to_string(),
        }
    }

    /// What a value computes; [`Op::Forward`] for one that the graph does not have.
    pub(super) fn op(&self, value: Value) -> Op {
        self.forms().op(value)
    }

    /// The type that an operand has in the text.
    pub(super) fn type_of(&self, value: Value) -> Type {
        if value.index() >= self.dfg.len() {
            return Type::VOID;
        }
        let Op::Target(op) = self.op(value) else { return self.dfg.ty(self.dfg.resolve(value)) };
        match (self.printer.targets)(op) {
            TargetSpelling::Literal(_) | TargetSpelling::Type(_) => Type::I32,
            TargetSpelling::Function(function) => {
                self.printer.address_type(GlobalValue::Function(function))
            }
            TargetSpelling::Call(_) if self.dfg.ty(value) == Type::VOID => Type::I32,
            TargetSpelling::Call(_) | TargetSpelling::Variable(..) => self.dfg.ty(value),
        }
    }

    /// The type of an instruction's result in the text.
    pub(super) fn result_type(&self, inst: Value) -> Type {
        match &self.locals {
            Locals::Named { names, .. } if names.value(inst).is_some() => self.type_of(inst),
            _ => self.dfg.ty(inst),
        }
    }

    /// Values with their types, and commas between them.
    pub(super) fn list(&self, values: &[Value]) -> impl Display {
        commas(move || values.iter().map(|&value| self.typed(value)))
    }

    pub(super) fn typed(&self, value: Value) -> impl Display {
        from_fn(move |f| {
            write!(f, "{} {}", self.printer.ty(self.type_of(value)), self.value(value))
        })
    }

    pub(super) fn value(&self, value: Value) -> impl Display {
        from_fn(move |f| {
            if value.index() >= self.dfg.len() {
                return write!(f, "{value}");
            }
            let value = self.dfg.resolve(value);
            match &self.locals {
                Locals::Named { names, .. } if let Some(name) = names.value(value) => {
                    f.write_str(name)
                }
                Locals::ByIndex(_) if !self.is_plainly_constant(value) => write!(f, "{value}"),
                _ => self.nested_constant(f, value),
            }
        })
    }

    /// Only a search of every block tells an expression from an instruction, so a quote spells out
    /// just the usual kinds: a cast or constant offset of a global.
    fn is_plainly_constant(&self, value: Value) -> bool {
        let operands = self.dfg.operands(value);
        match self.op(value) {
            Op::Gep(_) | Op::Cast(_) => {
                operands.first().is_some_and(|&base| matches!(self.op(base), Op::Global(_)))
                    && operands.iter().all(|&operand| self.op(operand).is_constant())
            }
            Op::Target(op) => !matches!((self.printer.targets)(op), TargetSpelling::Call(_)),
            op => op.is_constant(),
        }
    }

    /// A constant that no verifier has seen may hold itself.
    fn nested_constant(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let depth = self.printer.depth.get();
        if is_too_deep(depth) {
            return f.write_str("…");
        }
        self.printer.depth.set(depth + 1);
        let written = self.constant(f, value);
        self.printer.depth.set(depth);
        written
    }

    fn constant(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let ty = self.dfg.ty(value);
        let is_portable = self.printer.syntax.is_portable();
        match self.dfg[value].op {
            Op::Int(0) | Op::Float(0) if ty.is_vector() => f.write_str("zeroinitializer"),
            Op::Int(_) | Op::Float(_) | Op::Wide(_) if ty.is_vector() && is_portable => {
                let lane = |_| from_fn(|f| write!(f, "{:?} {}", ty.scalar(), self.lane(value)));
                write!(f, "<{}>", commas(|| (0..ty.lanes()).map(lane)))
            }
            Op::Int(_) | Op::Float(_) | Op::Wide(_) if ty.is_vector() => {
                write!(f, "splat ({:?} {})", ty.scalar(), self.lane(value))
            }
            Op::Int(_) | Op::Float(_) | Op::Wide(_) => self.lane(value).fmt(f),
            Op::Data(bytes) => self.data(f, value, &self.dfg[bytes]),
            Op::Null if ty.is_pointer() => f.write_str("null"),
            Op::Null if ty == Type::TOKEN => f.write_str("none"),
            Op::Null => f.write_str("zeroinitializer"),
            Op::Undef => f.write_str("undef"),
            Op::Aggregate => self.bracketed(f, ty, &self.list(self.dfg.operands(value))),
            Op::Global(global) => f.write_str(&self.printer.global(global)),
            Op::Metadata(md) => self.metadata(md).fmt(f),
            Op::Target(op) => self.target_operand(f, value, op),
            op if op.is_pure() && !matches!(op, Op::Phi(_)) => self.expression(f, value),
            _ => f.write_str("<badref>"),
        }
    }

    /// A number of any width, or the one in every lane of a vector.
    fn lane(&self, value: Value) -> impl Display {
        from_fn(move |f| {
            let ty = self.dfg.ty(value).scalar();
            match (self.dfg[value].op, ty.float_kind()) {
                (Op::Wide(bytes), Some(kind)) => {
                    let (low, high) = self.dfg[bytes].split_at(self.dfg[bytes].len().min(8));
                    write_float(f, kind, little_endian(high), little_endian(low))
                }
                (Op::Int(bits) | Op::Float(bits), _) => number(ty, bits).fmt(f),
                _ => write!(f, "u0x{:X}", self.dfg.as_big(value).unwrap_or_default()),
            }
        })
    }

    fn data(&self, f: &mut Formatter<'_>, value: Value, bytes: &[u8]) -> fmt::Result {
        let types = &self.printer.module.types;
        let ty = self.dfg.ty(value);
        let element = types.member(ty, 0).unwrap_or(Type::I8);
        if element == Type::I8 && !ty.is_vector() {
            return write_byte_string(f, bytes);
        }
        let typed = |bits| from_fn(move |f| write!(f, "{element:?} {}", number(element, bits)));
        self.bracketed(f, ty, &commas(|| self.dfg.data_elements(types, value).map(typed)))
    }

    /// The members of a constant, between the brackets for its type.
    fn bracketed(&self, f: &mut Formatter<'_>, ty: Type, members: &dyn Display) -> fmt::Result {
        match self.printer.module.types.as_struct(ty) {
            Some(structure) if structure.packed => write!(f, "<{{ {members} }}>"),
            Some(_) => write!(f, "{{ {members} }}"),
            None if ty.is_vector() => write!(f, "<{members}>"),
            None => write!(f, "[{members}]"),
        }
    }

    fn target_operand(&self, f: &mut Formatter<'_>, value: Value, op: TargetOp) -> fmt::Result {
        let printer = self.printer;
        match (printer.targets)(op) {
            TargetSpelling::Literal(word) => write!(f, "\"literal\" {word}"),
            TargetSpelling::Type(ty) => {
                let spelling = printer.module.types.display(ty).to_string();
                write!(f, "\"type\"={} poison", quoted(&spelling))
            }
            TargetSpelling::Function(function) => {
                f.write_str(&printer.global(GlobalValue::Function(function)))
            }
            TargetSpelling::Variable(name, held) => {
                let space = self.dfg.ty(value).address_space().unwrap_or_default();
                f.write_str(&printer.implied_variable(name, held, space))
            }
            TargetSpelling::Call(_) => f.write_str("<badref>"),
        }
    }
}

impl Printer<'_> {
    /// The type of a global's address.
    pub(super) fn address_type(&self, global: GlobalValue) -> Type {
        self.module.checked_address_type(global).unwrap_or(Type::PTR)
    }
}

fn write_byte_string(f: &mut Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    f.write_str("c\"")?;
    for &byte in bytes {
        if matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\') {
            f.write_char(byte.into())?;
        } else {
            write!(f, "\\{byte:02X}")?;
        }
    }
    f.write_char('"')
}

/// A scalar whose bits past the 64th are zero.
pub(super) fn number(ty: Type, bits: u64) -> impl Display {
    from_fn(move |f| match (ty.float_kind(), ty.int_bits()) {
        (Some(kind), _) => write_float(f, kind, 0, bits),
        (_, Some(1)) => write!(f, "{}", bits != 0),
        (_, Some(width @ ..=64)) => write!(f, "{}", sign_extend(bits, width)),
        _ => write!(f, "{bits}"),
    })
}

/// A float with these two words of bits, in a form that every version of LLVM reads exactly.
fn write_float(f: &mut Formatter<'_>, kind: FloatKind, high: u64, low: u64) -> fmt::Result {
    match kind {
        FloatKind::Half => write!(f, "0xH{low:04X}"),
        FloatKind::BFloat => write!(f, "0xR{low:04X}"),
        FloatKind::Float => write_double(f, widen(low as u32)),
        FloatKind::Double => write_double(f, low),
        FloatKind::X86Fp80 => write!(f, "0xK{high:04X}{low:016X}"),
        FloatKind::Fp128 => write!(f, "0xL{low:016X}{high:016X}"),
        FloatKind::PpcFp128 => write!(f, "0xM{low:016X}{high:016X}"),
    }
}

/// LLVM writes a `float` as the `double` of the same value. A cast might change a NaN's bits.
fn widen(bits: u32) -> u64 {
    const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    const ADDED_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let number = f32::from_bits(bits);
    if !number.is_nan() {
        return f64::from(number).to_bits();
    }
    let infinity = if number.is_sign_negative() { f64::NEG_INFINITY } else { f64::INFINITY };
    let fraction = u64::from(bits) & ((1 << FRACTION_BITS) - 1);
    infinity.to_bits() | fraction << ADDED_BITS
}

fn write_double(f: &mut Formatter<'_>, bits: u64) -> fmt::Result {
    let number = f64::from_bits(bits);
    if !number.is_finite() {
        return write!(f, "0x{bits:016X}");
    }
    // LLVM needs a point, which Rust leaves out of `1e20`.
    let digits = format!("{number:?}");
    if digits.contains('.') {
        f.write_str(&digits)
    } else {
        f.write_str(&digits.replace('e', ".0e"))
    }
}
