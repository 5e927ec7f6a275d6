//! The instructions that become calls, with the names that the Khronos translator gives them.
//!
//! | Instruction | OpenCL C | SPIR-V-friendly IR |
//! |---|---|---|
//! | `OpExtInst u_max` | `_Z3maxjj` | `_Z17__spirv_ocl_u_maxjj` |
//! | `OpIsNan` | `_Z5isnanf` | `_Z13__spirv_IsNanf` |
//!
//! An instruction that OpenCL C has no function for takes the second form in any case.
//!
//! Each is translated twice: by the outline, with `undef` for its operands, to declare what it
//! calls, and then in its body. So a choice of function may depend on the module's types and
//! constants, but never on a value of the body.

mod conversions;
mod declarations;
mod extended;
mod friendly;
mod handles;
mod mangle;
mod opencl;
mod variables;

use smallvec::SmallVec;
use spirv_llc_ir::{AddressSpace, FunctionFlags, FunctionType, Op, Type, TypeData, Value};
use spirv_llc_mc_desc::{Class, Decoration, Opcode};

use self::declarations::Callee;
pub(crate) use self::declarations::{Callees, Declarations};
pub(crate) use self::handles::Handle;
use self::mangle::{CType, mangle};
pub(crate) use self::mangle::{Sign, number_name};
use crate::Result;
use crate::binary::Inst;
use crate::body::Decoder;
use crate::context::CONSTANT;

/// An argument, with the type that the callee's name gives it.
#[derive(Clone)]
struct Arg {
    value: Value,
    c_type: CType,
}

type Args = SmallVec<[Arg; 4]>;

impl<'a> Decoder<'a> {
    pub(crate) fn builtin(&mut self) -> Result<Value> {
        use Opcode as O;
        match self.inst.opcode {
            O::ExtInst => self.extended(),
            O::Variable | O::UntypedVariableKHR => self.copy_builtin_variable(),
            O::ConstantSampler => self.sampler(),
            O::SpecConstant | O::SpecConstantTrue | O::SpecConstantFalse => self.spec_constant(),
            opcode if !is_operation(opcode) => Err(self.inst.unknown()),
            opcode if conversions::signs(opcode).is_some() => self.modified_conversion(),
            _ => match self.opencl_function()? {
                Some(value) => Ok(value),
                None => self.friendly_function(),
            },
        }
    }

    /// The call that clang makes of a sampler's `CLK_*` bits.
    fn sampler(&mut self) -> Result<Value> {
        let [addressing, is_normalized, filter] = self.inst.take()?;
        self.inst.ensure(addressing < 8 && is_normalized < 2 && filter < 2)?;
        let bits = self.b().i32(is_normalized | addressing << 1 | (filter + 1) << 4);
        let ty = if self.cx.options.calls_opencl() { Type::pointer(CONSTANT) } else { self.result };
        self.call_unmangled("__translate_sampler_initializer", &[bits], ty)
    }

    fn spec_constant(&mut self) -> Result<Value> {
        let (inst, ty) = (self.inst, self.result);
        let id = self.cx.index.decoration_word(inst.result, Decoration::SpecId);
        let id = self.int_arg(id.ok_or_else(|| inst.unknown())?, Sign::Signed);
        let default = self.cx.number(inst, inst.result)?;
        let default = self.b().constant(ty, default);
        self.call("__spirv_SpecConstant", &[id, self.number_arg(default, Sign::Signed)], ty)
    }

    /// An operand, with the type that the module gives it.
    fn arg(&mut self, id: u32, sign: Sign) -> Result<Arg> {
        let value = self.value(id)?;
        let c_type = match self.ty(value) {
            ty if ty.scalar_bits().is_some() => CType::number(ty, sign),
            _ => self.c_type(self.cx.definition(self.inst, id)?, sign)?,
        };
        Ok(Arg { value, c_type })
    }

    /// The type of what an instruction defines.
    fn c_type(&self, definition: Inst<'_>, sign: Sign) -> Result<CType> {
        if definition.opcode == Opcode::Function {
            return Ok(CType::block());
        }
        let ty = self.cx.declared_type(self.inst, definition.result)?;
        let Some(space) = self.pointer_space(ty) else { return Ok(self.plain_c_type(ty, sign)) };
        let pointee = match self.cx.pointee(ty) {
            Some((inner, _)) if let Some(space) = self.pointer_space(inner) => {
                CType::number(Type::I8, sign).pointer(space, "")
            }
            Some((pointee, _)) => self.plain_c_type(pointee, sign),
            None => CType::number(Type::I8, sign),
        };
        Ok(pointee.pointer(space, ""))
    }

    fn pointer_space(&self, ty: Inst<'_>) -> Option<AddressSpace> {
        let is_pointer = matches!(ty.opcode, Opcode::TypePointer | Opcode::TypeUntypedPointerKHR);
        self.cx.ty(ty, ty.result).ok()?.address_space().filter(|_| is_pointer)
    }

    /// A type that is no pointer.
    fn plain_c_type(&self, declaration: Inst<'_>, sign: Sign) -> CType {
        let types = self.types();
        let ty = self.cx.ty(declaration, declaration.result).unwrap_or(Type::VOID);
        if ty.scalar_bits().is_some() {
            return CType::number(ty, sign);
        }
        if let Ok(handle) = Handle::of(self.cx, declaration) {
            return handle.c_type(self.cx.options.calls_opencl());
        }
        match types.data(ty) {
            Some(&TypeData::Array(element, _)) if element.scalar_bits().is_some() => {
                CType::number(element, sign).pointer(<_>::default(), "")
            }
            Some(TypeData::Struct(structure)) => {
                let name = structure.name.as_deref().filter(|name| name.len() < 256);
                CType::named(name.map_or("structtype", |name| name.trim_start_matches("struct.")))
            }
            _ => CType::void(),
        }
    }

    /// A number or a vector.
    fn number_arg(&self, value: Value, sign: Sign) -> Arg {
        Arg { value, c_type: CType::number(self.ty(value), sign) }
    }

    fn int_arg(&mut self, word: u32, sign: Sign) -> Arg {
        let value = self.b().i32(word);
        self.number_arg(value, sign)
    }

    /// A pointer to `pointee`, whatever the module says that it points to.
    fn pointer_arg(&self, value: Value, pointee: CType, qualifiers: &str) -> Result<Arg> {
        let space = self.ty(value).address_space().ok_or_else(|| self.inst.misfit())?;
        Ok(Arg { value, c_type: pointee.pointer(space, qualifiers) })
    }

    /// The integer type of `size_t`.
    fn size_type(&self) -> Type {
        self.types().pointer_int(<_>::default())
    }

    fn call(&mut self, name: &str, args: &[Arg], result: Type) -> Result<Value> {
        self.call_with(FunctionFlags::empty(), name, args, result)
    }

    /// A call of the overload of `name` for these arguments.
    fn call_with(
        &mut self,
        mut flags: FunctionFlags,
        name: &str,
        args: &[Arg],
        result: Type,
    ) -> Result<Value> {
        let symbol = mangle(name, args.iter().map(|arg| &arg.c_type));
        let values: SmallVec<[Value; 8]> = args.iter().map(|arg| arg.value).collect();
        if involves_group(self.inst.opcode) {
            flags |= FunctionFlags::CONVERGENT;
        }
        let callee = Callee { flags, ..Callee::new(&symbol, self.signature(&values, result)) };
        self.call_callee(callee, &values, result)
    }

    fn call_unmangled(&mut self, symbol: &str, values: &[Value], result: Type) -> Result<Value> {
        let mut callee = Callee::new(symbol, self.signature(values, result));
        callee.flags.set(FunctionFlags::CONVERGENT, involves_group(self.inst.opcode));
        self.call_callee(callee, values, result)
    }

    /// A call whose result is a struct, which C returns through a pointer.
    fn call_for_struct(&mut self, name: &str, args: &[Arg]) -> Result<Value> {
        let ty = self.result;
        let symbol = mangle(name, args.iter().map(|arg| &arg.c_type));
        let slot = self.temporary(ty)?;
        let values: Vec<Value> =
            [slot].into_iter().chain(args.iter().map(|arg| arg.value)).collect();
        let signature = self.signature(&values, Type::VOID);
        let callee = Callee { struct_result: Some(ty), ..Callee::new(&symbol, signature) };
        self.call_callee(callee, &values, Type::VOID)?;
        let align = self.types().align(ty);
        Ok(self.b().load(ty, slot, align))
    }

    /// A call of a function that takes `first` and anything after it.
    fn call_variadic(&mut self, symbol: &str, values: &[Value]) -> Result<Value> {
        let result = self.result;
        let params = values.iter().take(1).map(|&first| self.ty(first)).collect();
        let signature = TypeData::Function(FunctionType { result, params, variadic: true });
        self.call_callee(Callee::new(symbol, self.types().intern(signature)), values, result)
    }

    fn signature(&self, values: &[Value], result: Type) -> Type {
        let params: SmallVec<[Type; 8]> = values.iter().map(|&value| self.ty(value)).collect();
        self.types().function(result, &params)
    }

    fn call_callee(&mut self, callee: Callee<'_>, values: &[Value], result: Type) -> Result<Value> {
        self.inst.ensure(result == Type::VOID || self.types().is_sized(result))?;
        let function = self.callees.find(self.module, callee).ok_or_else(|| self.inst.misfit())?;
        Ok(self.b().inst(Op::Call(function), result, values))
    }
}

/// Whether an instruction computes something, as one in a kernel's block does.
fn is_operation(opcode: Opcode) -> bool {
    use Class::*;
    let is_declaration = opcode.name().starts_with("Type") || opcode.name().contains("Decl");
    let is_computation = !matches!(
        opcode.class(),
        Annotation
            | ConstantCreation
            | ControlFlow
            | Debug
            | Derivative
            | Extension
            | Function
            | Graph
            | ModeSetting
            | Primitive
    );
    opcode.is_known() && !is_declaration && is_computation || opcode == Opcode::AbortKHR
}

/// Whether the work-items of a group must reach an instruction together.
fn involves_group(opcode: Opcode) -> bool {
    const FAMILIES: [&str; 4] = ["Group", "Subgroup", "ControlBarrier", "CooperativeMatrix"];
    opcode != Opcode::ExtInst && FAMILIES.iter().any(|family| opcode.name().starts_with(family))
        || opcode == Opcode::MemoryNamedBarrier
}
