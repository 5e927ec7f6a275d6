//! The `llvm.*` functions that reach this stage as calls: families that wrap other operations, rare
//! intrinsics, and those that we do not know.

use smallvec::SmallVec;
use spirv_llc_ir::{
    BinaryOp, CastOp, Edit, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value,
    verify_instruction,
};
use spirv_llc_mc_desc::Decoration;

use super::elements::updates_elements;
use super::expander::Expander;
use super::float_bits::Rounding;
use crate::support::error::{Fault, Result};
use crate::support::options::Dialect;

/// The first parts, after `llvm.`, of the names of targets' own intrinsics.
const TARGETS: &[&str] = &[
    "aarch64",
    "amdgcn",
    "arm",
    "bpf",
    "dx",
    "hexagon",
    "loongarch",
    "mips",
    "nvvm",
    "ppc",
    "r600",
    "riscv",
    "s390",
    "spv",
    "ve",
    "wasm",
    "x86",
    "xcore",
];

/// The first parts of the names of LLVM's other intrinsics. Most need a host's stack, runtime or
/// floating-point state.
const UNSUPPORTED: &[&str] = &[
    "addressofreturnaddress",
    "adjust",
    "call",
    "clear_cache",
    "coro",
    "eh",
    "experimental",
    "frameaddress",
    "gcread",
    "gcroot",
    "gcwrite",
    "get",
    "init",
    "load",
    "localaddress",
    "localescape",
    "localrecover",
    "matrix",
    "memcpy",
    "memmove",
    "memset",
    "objc",
    "read_register",
    "read_volatile_register",
    "reset",
    "returnaddress",
    "seh",
    "set",
    "sponentry",
    "stackaddress",
    "stackguard",
    "stackprotector",
    "thread",
    "type",
    "va_copy",
    "va_end",
    "va_start",
    "vector",
    "vp",
    "vscale",
    "write_register",
];

/// Profiling counters and notes for other tools.
const IGNORED: &[&str] = &["instrprof", "codeview.annotation", "pcmarker", "xray"];

/// Whether `name` is `stem`, with or without further parts.
pub(super) fn is_named(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub(super) fn first_part(name: &str) -> &str {
    name.split_once('.').map_or(name, |parts| parts.0)
}

pub(super) fn malformed() -> Fault {
    Fault::invalid("an intrinsic is called with arguments that do not fit it")
}

impl Expander<'_, '_> {
    pub(super) fn call_by_name(
        &mut self,
        full_name: &str,
        ty: Type,
        args: &[Value],
    ) -> Result<Edit> {
        let name = &full_name["llvm.".len()..];
        let expanded = if let Some(name) = name.strip_prefix("experimental.constrained.") {
            self.constrained(name, ty, args)?.map(Edit::Replace)
        } else if let Some(name) = name.strip_prefix("vp.") {
            self.predicated(name, ty, args)?
        } else if is_named(name, "matrix.column.major.load") {
            Some(Edit::Replace(self.load_matrix(ty, args)?))
        } else if is_named(name, "matrix.column.major.store") && ty == Type::VOID {
            Some(self.store_matrix(args)?)
        } else if ty == Type::VOID && self.has_untyped_memory() && updates_elements(name) {
            self.update_elements(name, args)?
        } else if ty == Type::VOID && IGNORED.iter().any(|stem| is_named(name, stem)) {
            Some(Edit::Remove)
        } else {
            self.rare_intrinsic(name, ty, args)?.map(Edit::Replace)
        };
        expanded.map_or_else(|| self.import(full_name, first_part(name)), Ok)
    }

    /// Leaves a call to an import, if that was asked for. Like `llc`, we need no asking for a name
    /// that is not LLVM's.
    fn import(&self, name: &str, family: &str) -> Result<Edit> {
        let options = self.cx.options;
        let problem = if TARGETS.contains(&family) {
            if family == "spv" { "is not supported here" } else { "belongs to another target" }
        } else if UNSUPPORTED.contains(&family) {
            "is not supported on a device"
        } else if options.dialect == Dialect::Llc
            && options.unknown_intrinsics.is_empty()
            && self.is_opencl()
        {
            return Ok(Edit::Keep);
        } else {
            "is unknown"
        };
        let fault = Fault::unsupported(format!("the intrinsic `{name}` {problem}"));
        match (self.is_opencl(), options.imports_intrinsic(name)) {
            (true, true) => Ok(Edit::Keep),
            (true, false) => {
                Err(fault.help("--spirv-allow-unknown-intrinsics imports it as a function"))
            }
            (false, _) => Err(fault),
        }
    }

    /// Checks an operation that a call stands for, which the verifier could not do.
    pub(super) fn check(&mut self, op: Op, ty: Type, args: &[Value]) -> Result<()> {
        let inst = self.body.dfg.push(op, ty, Flags::empty(), args);
        Ok(verify_instruction(self.cx.module, &self.body.dfg, inst)?)
    }

    /// Checks and builds an operation that has a result.
    pub(super) fn checked(&mut self, op: Op, ty: Type, args: &[Value]) -> Result<Value> {
        self.check(op, ty, args)?;
        let flags = self.flags & Flags::FAST;
        match op {
            Op::Intrinsic(intrinsic) => self.value_of(intrinsic, ty, args),
            Op::Binary(binary)
                if let Some(remainder) = self.remainder(binary, args[0], args[1])? =>
            {
                Ok(remainder)
            }
            _ => Ok(self.flagged(op, ty, flags, args)),
        }
    }

    /// The instruction or intrinsic that a wrapper's name starts with. A comparison's predicate is
    /// its third argument.
    pub(super) fn wrapped_operation(&self, name: &str, args: &[Value]) -> Option<Op> {
        let predicate = || self.metadata_string(*args.get(2)?);
        match first_part(name) {
            "fneg" => Some(Op::FNeg),
            "icmp" => IntPredicate::from_name(predicate()?).map(Op::ICmp),
            "fcmp" | "fcmps" => FloatPredicate::from_name(predicate()?).map(Op::FCmp),
            word => (BinaryOp::from_name(word).map(Op::Binary))
                .or_else(|| Intrinsic::of_function(&format!("llvm.{name}")).map(Op::Intrinsic))
                .or_else(|| CastOp::from_name(word).map(Op::Cast)),
        }
    }

    /// The operands that are not metadata.
    pub(super) fn values_among(&self, args: &[Value]) -> SmallVec<[Value; 4]> {
        args.iter().copied().filter(|&arg| self.ty(arg) != Type::METADATA).collect()
    }

    /// A device raises no exceptions, and its arithmetic has one rounding mode. Only conversions
    /// can take another.
    fn constrained(&mut self, name: &str, ty: Type, args: &[Value]) -> Result<Option<Value>> {
        let Some(op) = self.wrapped_operation(name, args) else { return Ok(None) };
        let values = self.values_among(args);
        self.check(op, ty, &values)?;
        let rounding =
            args.get(1).and_then(|&mode| Rounding::from_name(self.metadata_string(mode)?));
        Ok(Some(match (op, rounding) {
            (Op::Cast(CastOp::FpTrunc), Some(_)) => {
                self.checked(Op::Intrinsic(Intrinsic::FpTruncRound), ty, &args[..2])?
            }
            (
                Op::Cast(cast @ (CastOp::SiToFp | CastOp::UiToFp)),
                Some(Rounding::Directed(mode)),
            ) if self.can_decorate_conversion(self.ty(values[0]), ty) => {
                self.decorated_cast(cast, values[0], ty, Decoration::FPRoundingMode, &[mode.0])
            }
            _ => self.checked(op, ty, &values)?,
        }))
    }

    fn rare_intrinsic(&mut self, name: &str, ty: Type, args: &[Value]) -> Result<Option<Value>> {
        let name = name.strip_prefix("experimental.").unwrap_or(name);
        let types: SmallVec<[Type; 8]> = args.iter().map(|&arg| self.ty(arg)).collect();
        let ways =
            |stem| name.strip_prefix(stem).and_then(|rest| first_part(rest).parse::<u32>().ok());
        let is_part = |part: Type, whole: Type, ways: u32| {
            part.is_vector()
                && whole.scalar() == part.scalar()
                && Some(whole.lanes()) == part.lanes().checked_mul(ways)
        };
        let is_mask_for =
            |mask: Type, vector: Type| vector.is_vector() && mask == vector.with_scalar(Type::I1);
        let require = |fits: bool| if fits { Ok(()) } else { Err(malformed()) };

        Ok(Some(if let Some(ways @ 2..) = ways("vector.interleave") {
            require(
                types.len() == ways as usize && types.iter().all(|&part| is_part(part, ty, ways)),
            )?;
            self.interleave(args)
        } else if let Some(ways @ 2..) = ways("vector.deinterleave") {
            let parts = self.types.as_struct(ty).map_or(&[][..], |result| &result.fields);
            let are_parts = |whole| {
                parts.len() == ways as usize && parts.iter().all(|&part| is_part(part, whole, ways))
            };
            require(matches!(*types, [whole] if are_parts(whole)))?;
            self.deinterleave(ty, args[0], ways)
        } else if is_named(name, "vector.partial.reduce.add")
            || is_named(name, "vector.partial.reduce.fadd")
        {
            let is_float = name.contains(".fadd");
            let adds = ty.scalar_bits().is_some() && ty.float_kind().is_some() == is_float;
            let fits =
                |sum: Type, all: Type| sum == ty && is_part(ty, all, all.lanes() / ty.lanes());
            require(adds && matches!(*types, [sum, all] if fits(sum, all)))?;
            self.partial_sums(
                if is_float { BinaryOp::FAdd } else { BinaryOp::Add },
                args[0],
                args[1],
            )
        } else if is_named(name, "vector.compress") {
            let fits =
                |from: Type, mask, rest: Type| from == ty && rest == ty && is_mask_for(mask, ty);
            require(matches!(*types, [from, mask, rest] if fits(from, mask, rest)))?;
            self.compress(args[0], args[1], args[2])
        } else if is_named(name, "vector.extract.last.active") {
            let fits = |from: Type, mask, other| {
                from.scalar() == ty && other == ty && is_mask_for(mask, from)
            };
            require(matches!(*types, [from, mask, other] if fits(from, mask, other)))?;
            self.last_active(args[0], args[1], args[2])
        } else if is_named(name, "vector.match") {
            let fits = |from: Type, set: Type| {
                is_mask_for(ty, from) && from.scalar().is_int() && set.scalar() == from.scalar()
            };
            require(matches!(*types, [from, set, mask] if fits(from, set) && mask == ty))?;
            self.matching_lanes(args[0], args[1], args[2])
        } else if is_named(name, "cttz.elts") {
            require(
                ty.is_int()
                    && matches!(*types, [from, _] if from.is_vector() && from.scalar().is_int()),
            )?;
            self.leading_zero_lanes(ty, args[0])
        } else if ["get.rounding", "flt.rounds", "widenable.condition"].contains(&name) {
            // 1 is both "to nearest" and true.
            require(ty.is_int())?;
            self.constant(ty, 1)
        } else {
            return Ok(None);
        }))
    }
}
