//! Makes every private pointer of a module generic, so that it may also point to a variable that
//! moved to global memory. Only allocas and the parameters of kernels stay private, and are cast at
//! once.

use std::convert::Infallible;

use hashbrown::HashMap;
use spirv_llc_ir::{
    AddressSpace, Body, Builder, CastOp, Dfg, Edit, EntityRef, FunctionData, Intrinsic, Module, Op,
    ParamFlags, StructType, Type, TypeData, Types, Value,
};

use super::Bodies;

struct Conversion<'a> {
    types: &'a Types,
    /// The pointer that gives way, and the one that replaces it.
    old: Type,
    new: Type,
    known: HashMap<Type, Type>,
}

pub(super) fn convert(
    module: &mut Module,
    bodies: &mut Bodies,
    private: AddressSpace,
    generic: AddressSpace,
) {
    let private = Type::pointer(private);
    let generic = Type::pointer(generic);
    let conversion =
        &mut Conversion { types: &module.types, old: private, new: generic, known: HashMap::new() };
    for (function, body) in bodies.iter_mut() {
        conversion.graph(&mut body.dfg);
        conversion.instructions(module, body);
        body.build_at_entry(&module.types, |b| {
            conversion.parameters(&module.functions[*function], b)
        });
        body.dfg.resolve_aliases();
    }
    conversion.graph(&mut module.constants);
    for variable in module.variables.values_mut() {
        variable.ty = conversion.ty(variable.ty);
        variable.initializer =
            variable.initializer.map(|initializer| module.constants.resolve(initializer));
    }
    for function in module.functions.values_mut() {
        if function.is_kernel() {
            function.signature = conversion.kernel_signature(function.signature);
            continue;
        }
        function.signature = conversion.ty(function.signature);
        for attributes in &mut function.attributes.params {
            attributes.flags -= ParamFlags::BY_VAL;
            attributes.pointee = attributes.pointee.map(|pointee| conversion.ty(pointee));
        }
    }
}

/// Moves all that is in the address space `from` to `to`: variables, pointers, and kernels'
/// parameters too.
pub(super) fn merge_spaces(
    module: &mut Module,
    bodies: &mut Bodies,
    from: AddressSpace,
    to: AddressSpace,
) {
    let mut conversion = Conversion {
        types: &module.types,
        old: Type::pointer(from),
        new: Type::pointer(to),
        known: HashMap::new(),
    };
    for (_, body) in bodies {
        conversion.graph(&mut body.dfg);
        for block in body.blocks.values_mut() {
            block.retain(|&inst| !matches!(body.dfg[inst].op, Op::Replaced(_)));
        }
    }
    conversion.graph(&mut module.constants);
    for variable in module.variables.values_mut() {
        variable.ty = conversion.ty(variable.ty);
        variable.initializer =
            variable.initializer.map(|initializer| module.constants.resolve(initializer));
        if variable.address_space == from {
            variable.address_space = to;
        }
    }
    for function in module.functions.values_mut() {
        function.signature = conversion.ty(function.signature);
        for attributes in &mut function.attributes.params {
            attributes.pointee = attributes.pointee.map(|pointee| conversion.ty(pointee));
        }
    }
}

impl Conversion<'_> {
    fn ty(&mut self, ty: Type) -> Type {
        let Some(data) = self.types.data(ty) else {
            return if ty.scalar() == self.old { ty.with_scalar(self.new) } else { ty };
        };
        if let Some(&known) = self.known.get(&ty) {
            return known;
        }
        let data = match data {
            TypeData::Struct(old) => {
                let fields = old.fields.iter().map(|&ty| self.ty(ty)).collect();
                TypeData::Struct(StructType { fields, ..old.clone() })
            }
            TypeData::Function(old) => TypeData::Function(old.map(|ty| self.ty(ty))),
            &TypeData::Array(element, length) => TypeData::Array(self.ty(element), length),
            _ => return ty,
        };
        *self.known.entry(ty).or_insert(self.types.intern(data))
    }

    /// A parameter that is a private pointer stays one, but no pointer inside a parameter does.
    fn kernel_signature(&mut self, signature: Type) -> Type {
        let Some(old) = self.types.as_function(signature) else { return signature };
        let mut new = old.map(|ty| if ty == self.old { ty } else { self.ty(ty) });
        new.result = self.ty(old.result);
        self.types.intern(TypeData::Function(new))
    }

    fn graph(&mut self, dfg: &mut Dfg) {
        for value in (0..dfg.len()).map(Value::new) {
            let node = &mut dfg[value];
            node.ty = self.ty(node.ty);
            if let Op::Alloca(ty, _) | Op::Gep(ty) | Op::CallIndirect(ty) = &mut node.op {
                *ty = self.ty(*ty);
            }
        }
        // A cast between the two spaces is now idle.
        for value in (0..dfg.len()).map(Value::new) {
            if let (Op::Cast(CastOp::AddrSpaceCast), &[operand]) =
                (dfg[value].op, dfg.operands(value))
                && dfg.ty(operand) == dfg.ty(value)
            {
                dfg.replace(value, operand);
            }
        }
        dfg.resolve_aliases();
    }

    fn instructions(&self, module: &Module, body: &mut Body) {
        let is_wanted = |dfg: &Dfg, inst: Value| match dfg[inst].op {
            Op::Replaced(_) | Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                true
            }
            Op::Alloca(..) => dfg.ty(inst) == self.new,
            Op::Call(callee) => module.functions[callee].is_kernel(),
            _ => false,
        };
        let Ok(()) = body.rewrite(self.types, is_wanted, |b, inst| {
            let op = b.body.dfg[inst].op;
            let mut operands = b.operands(inst);
            Ok::<_, Infallible>(match op {
                Op::Alloca(..) => {
                    let memory = b.inst(op, self.old, &operands);
                    Edit::Replace(b.cast(CastOp::AddrSpaceCast, memory, self.new))
                }
                Op::Call(kernel) => {
                    for (operand, &param) in
                        operands.iter_mut().zip(&module.signature(kernel).params)
                    {
                        if param == self.old {
                            *operand = b.cast(CastOp::AddrSpaceCast, *operand, param);
                        }
                    }
                    b.body.dfg.set_operands(inst, &operands);
                    Edit::Keep
                }
                _ => Edit::Remove,
            })
        });
    }

    /// A kernel's private parameters stay so. Any other function makes its own copy of a `byval`
    /// argument.
    fn parameters(&mut self, function: &FunctionData, b: &mut Builder<'_>) {
        let Some(signature) = self.types.as_function(function.signature) else { return };
        for (index, &original) in signature.params.iter().enumerate() {
            let old = b.body.params[index];
            let attributes = function.attributes.param(index);
            let by_value =
                attributes.pointee.filter(|_| attributes.flags.contains(ParamFlags::BY_VAL));
            let (new, private) = match by_value {
                _ if function.is_kernel() && original == self.old => {
                    let new = b.body.dfg.leaf(Op::Param(index as u32), original);
                    (new, new)
                }
                Some(pointee) if !function.is_kernel() => {
                    let new = b.body.dfg.leaf(Op::Param(index as u32), b.ty(old));
                    let align = attributes.align.unwrap_or_else(|| self.types.align(pointee));
                    let copy = b.inst(Op::Alloca(self.ty(pointee), align), self.old, &[]);
                    let size = b.constant(Type::I64, self.types.size(pointee));
                    b.inst(Op::MemCopy(align, align), Type::VOID, &[copy, new, size]);
                    (new, copy)
                }
                _ => continue,
            };
            b.body.params[index] = new;
            let generic = b.cast(CastOp::AddrSpaceCast, private, b.ty(old));
            b.body.dfg.replace(old, generic);
        }
    }
}
