//! Types.
//!
//! ```text
//! OpTypePointer CrossWorkgroup %float          ptr addrspace(1)
//! OpTypePipe ReadOnly                          target("spirv.Pipe", 0), or for OpenCL C a pointer
//! ```

use spirv_llc_ir::{FunctionType, StructType, Type, TypeData};
use spirv_llc_mc_desc::{Decoration, FPEncoding, Opcode};

use super::Outline;
use crate::Result;
use crate::binary::{Inst, text};
use crate::builtins::Handle;
use crate::context::{CONSTANT, Context, GLOBAL};

/// The type that an `OpTypeBool`, `OpTypeInt` or `OpTypeFloat` declares.
pub(crate) fn number_type(inst: Inst<'_>) -> Result<Type> {
    match (inst.opcode, inst.args) {
        (Opcode::TypeBool, _) => Ok(Type::I1),
        (Opcode::TypeInt, &[bits, ..]) => Type::try_int(bits.into()).map_err(|e| inst.bad_type(e)),
        (Opcode::TypeFloat, [16]) => Ok(Type::HALF),
        (Opcode::TypeFloat, [32]) => Ok(Type::FLOAT),
        (Opcode::TypeFloat, [64]) => Ok(Type::DOUBLE),
        (Opcode::TypeFloat, &[16, encoding]) if encoding == FPEncoding::BFloat16KHR.0 => {
            Ok(Type::BFLOAT)
        }
        (Opcode::TypeFloat, [bits, ..]) => {
            Err(inst.unsupported(format_args!("has a format of {bits} bits that LLVM lacks")))
        }
        _ => Err(inst.invalid("does not declare a number")),
    }
}

/// A type that is a part of another. Only a pointer may be declared after its use.
fn part(cx: &Context, user: Inst<'_>, id: u32) -> Result<Type> {
    match cx.definition(user, id)? {
        pointer
            if matches!(pointer.opcode, Opcode::TypePointer | Opcode::TypeUntypedPointerKHR) =>
        {
            Ok(Type::pointer(cx.address_space(pointer, pointer.take::<1>()?[0])?))
        }
        _ => cx.ty(user, id),
    }
}

impl Outline {
    pub(super) fn ty(&mut self, cx: &Context, inst: Inst<'_>) -> Result<Type> {
        use Opcode as O;
        let types = &self.module.types;
        let member = |id: u32| {
            let ty = part(cx, inst, id)?;
            inst.ensure(ty != Type::VOID && types.as_function(ty).is_none()).map(|()| ty)
        };
        let data = match inst.opcode {
            O::TypeVoid => return Ok(Type::VOID),
            O::TypeBool | O::TypeInt | O::TypeFloat => return number_type(inst),
            O::TypePointer | O::TypeUntypedPointerKHR => return part(cx, inst, inst.result),
            O::TypeVector | O::TypeVectorIdEXT => {
                let [lane, count] = inst.take()?;
                let count = match inst.opcode {
                    O::TypeVector => count.into(),
                    _ => cx.number(inst, count)?,
                };
                return member(lane)?.try_vector(count).map_err(|error| inst.bad_type(error));
            }
            O::TypeArray => {
                let [element, length] = inst.take()?;
                TypeData::Array(member(element)?, cx.number(inst, length)?)
            }
            O::TypeRuntimeArray => TypeData::Array(member(inst.take::<1>()?[0])?, 0),
            O::TypeStruct => TypeData::Struct(StructType {
                fields: cx.index.members(inst).into_iter().map(member).collect::<Result<_>>()?,
                name: cx.index.name(inst.result).map(|name| self.struct_names.claim(name)),
                packed: cx.index.decoration(inst.result, Decoration::CPacked).is_some(),
            }),
            O::TypeOpaque => {
                let name = Some(text(inst.args)).filter(|name| !name.is_empty());
                TypeData::Opaque(self.struct_names.claim(name.unwrap_or("opaque".into())))
            }
            O::TypeFunction => TypeData::Function(FunctionType {
                result: part(cx, inst, inst.take::<1>()?[0])?,
                params: inst.rest(1).iter().map(|&id| member(id)).collect::<Result<_>>()?,
                variadic: false,
            }),
            _ => return self.handle_type(cx, inst),
        };
        types.try_intern(data).map_err(|error| inst.bad_type(error))
    }

    /// An image, a sampler or one of their kin.
    fn handle_type(&self, cx: &Context, inst: Inst<'_>) -> Result<Type> {
        let types = &self.module.types;
        let handle = Handle::of(cx, inst)?;
        Ok(match inst.opcode {
            _ if !cx.options.calls_opencl() || handle.opencl_name().is_none() => {
                handle.target_type(types)
            }
            Opcode::TypeImage | Opcode::TypePipe => Type::pointer(GLOBAL),
            Opcode::TypeSampler => Type::pointer(CONSTANT),
            // OpenCL C has no such type, and passes the two apart.
            Opcode::TypeSampledImage => {
                types.structure(&[Type::pointer(GLOBAL), Type::pointer(CONSTANT)])
            }
            _ => Type::PTR,
        })
    }
}
