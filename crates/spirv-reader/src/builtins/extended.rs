//! The instructions of `OpenCL.std`.

use std::borrow::Cow;

use spirv_llc_ir::{CastOp, FunctionFlags, Type, Value};
use spirv_llc_mc_desc::{ExtInst, ExtInstSet, opencl_std as cl};

use super::Sign::{self, Signed, Unsigned};
use super::mangle::{CType, mangle};
use super::{Arg, Args};
use crate::Result;
use crate::binary::text;
use crate::body::Decoder;
use crate::context::{CONSTANT, InstructionSet};

impl Decoder<'_> {
    pub(super) fn extended(&mut self) -> Result<Value> {
        let inst = self.inst;
        let [set, number] = inst.take()?;
        if self.cx.set_of(inst) != Some(InstructionSet::OpenCl) {
            let name = text(self.cx.definition(inst, set)?.args);
            return Err(inst.unsupported(format_args!("is of the unknown set {name:?}")));
        }
        let unknown = || inst.invalid(format_args!("names {number}, which OpenCL.std lacks"));
        let function = ExtInstSet::OpenClStd.instruction(number).ok_or_else(unknown)?;
        let operands = inst.rest(2);
        if function == cl::printf {
            return self.printf(operands);
        }
        inst.ensure(operands.len() == function.operands().len())?;
        if function.name().starts_with('v') {
            return self.vector_access(function, operands);
        }

        let is_opencl = self.cx.options.calls_opencl();
        let mut args = Args::new();
        let mut flags = FunctionFlags::READ_NONE;
        for (position, &id) in operands.iter().enumerate() {
            let value = self.value(id)?;
            let sign = sign_of(function, position, is_opencl);
            args.push(if self.ty(value).is_pointer() {
                flags = FunctionFlags::empty();
                let (pointee, qualifiers) = match function {
                    cl::prefetch => (self.pointee_of(id)?, if is_opencl { "K" } else { "" }),
                    cl::fract | cl::modf | cl::sincos => (self.result, ""),
                    _ => (self.result.with_scalar(Type::I32), ""),
                };
                let pointee = Some(pointee).filter(|ty| ty.scalar_bits().is_some());
                self.pointer_arg(
                    value,
                    CType::number(pointee.unwrap_or(Type::I8), Signed),
                    qualifiers,
                )?
            } else {
                self.number_arg(value, sign)
            });
        }
        let name = match is_opencl {
            true => Cow::Borrowed(opencl_name(function)),
            false => ["__spirv_ocl_", function.name()].concat().into(),
        };
        self.call_with(flags, &name, &args, self.result)
    }

    fn printf(&mut self, operands: &[u32]) -> Result<Value> {
        let mut values = self.values(operands)?;
        let format = *values.first().ok_or_else(|| self.inst.misfit())?;
        if self.cx.options.calls_opencl() {
            values[0] = self.b().cast(CastOp::AddrSpaceCast, format, Type::pointer(CONSTANT));
            return self.call_variadic("printf", &values);
        }
        let format = self.pointer_arg(format, CType::number(Type::I8, Signed), "K")?;
        self.call_variadic(
            &mangle("__spirv_ocl_printf", [&format.c_type, &CType::ellipsis()]),
            &values,
        )
    }

    /// The family of `vload` and `vstore`. OpenCL C puts the length and the rounding in the name.
    fn vector_access(&mut self, function: ExtInst, operands: &[u32]) -> Result<Value> {
        let name = function.name();
        let is_load = name.starts_with("vload");
        let is_opencl = self.cx.options.calls_opencl();
        let (ids, literal) = operands.split_at(if is_load { 2 } else { 3 });
        let values = self.values(ids)?;
        let (data, &[offset, pointer]) = values.split_last_chunk().expect("there are two or three");
        let ty = data.first().map_or(self.result, |&data| self.ty(data));
        let element = if name.contains("half") { Type::HALF } else { ty.scalar() };

        let mut args: Args = data.iter().map(|&data| self.number_arg(data, Signed)).collect();
        let qualifiers = if is_opencl && is_load { "K" } else { "" };
        let pointer: Arg = self.pointer_arg(pointer, CType::number(element, Signed), qualifiers)?;
        if !is_opencl {
            args.extend([self.number_arg(offset, Signed), pointer]);
            args.extend(literal.first().map(|&word| self.int_arg(word, Signed)));
            let result = if is_load { self.result_suffix(Signed)? } else { String::new() };
            return self.call(&format!("__spirv_ocl_{name}{result}"), &args, self.result);
        }

        let size = self.size_type();
        let offset = self.b().zext_or_trunc(offset, size);
        args.extend([self.number_arg(offset, Unsigned), pointer]);
        let (name, rounding) = match (name.strip_suffix("_r"), literal) {
            (Some(stem), &[mode]) => (stem, self.rounding_suffix(mode)?),
            _ => (name, ""),
        };
        let lanes = if ty.is_vector() { ty.lanes().to_string() } else { String::new() };
        let stem = name.strip_suffix('n').unwrap_or(name);
        self.call(&format!("{stem}{lanes}{rounding}"), &args, self.result)
    }
}

fn opencl_name(function: ExtInst) -> &'static str {
    let name = function.name();
    match function {
        cl::fclamp => "clamp",
        cl::fmax_common => "max",
        cl::fmin_common => "min",
        _ => name.strip_prefix("s_").or(name.strip_prefix("u_")).unwrap_or(name),
    }
}

fn sign_of(function: ExtInst, position: usize, is_opencl: bool) -> Sign {
    match (function, position) {
        _ if function.name().starts_with("u_") => Unsigned,
        (cl::s_upsample, 1) => Unsigned,
        (cl::nan, _) | (cl::shuffle | cl::prefetch, 1) | (cl::shuffle2, 2) if is_opencl => Unsigned,
        _ => Signed,
    }
}
