//! Gives images, samplers and events their types back where a module passes them as plain pointers,
//! as LLVM 15 and 16 do with opaque pointers, or a sampler as `i32`, as SPIR 1.2 does.
//!
//! ```text
//! define void @f(ptr %image)           define void @f(target("spirv.Image", …) %image)
//!   call @_Z…ocl_image2d_ro(%image)      call @_Z…ocl_image2d_ro(%image)
//! ```
//!
//! Values that flow into each other are merged into sets, and a set takes the type that a mangled
//! name, a builtin or a kernel's metadata gives any of its members.

use spirv_llc_ir::{
    Body, CastOp, Edit, EntityRef, Function, FunctionType, Module, Op, ParamFlags, SecondaryMap,
    Type, TypeData, Types, Value,
};
use spirv_llc_transforms::dead_code::remove_unused;

use super::Builtins;
use super::named_handles::{FIRST_PARAM, RESULT, kernel_handle, named_handles};
use crate::support::error::{Fault, Result};

fn can_disguise(ty: Type) -> bool {
    ty.is_pointer() || ty == Type::I32
}

fn slots(signature: &FunctionType) -> impl Iterator<Item = Type> {
    std::iter::once(signature.result).chain(signature.params.iter().copied())
}

/// Whether a kernel's metadata says that a plain parameter is a handle. No declaration shows one
/// that is never used.
pub(crate) fn has_disguised_arguments(module: &Module, bodies: &[(Function, Body)]) -> bool {
    bodies.iter().any(|(_, body)| {
        body.params.iter().enumerate().any(|(index, &param)| {
            can_disguise(body.dfg.ty(param)) && kernel_handle(module, body, index).is_some()
        })
    })
}

impl Builtins {
    /// Whether the module needs [`recover_handles`](Self::recover_handles).
    pub(crate) fn has_disguised_handles(&self, module: &Module) -> bool {
        module.functions.iter().any(|(function, data)| {
            let is_builtin = self.declaration(function).is_some();
            let slots = || slots(module.signature(function));
            let is_disguised = |&(at, _): &(usize, Type)| slots().nth(at).is_some_and(can_disguise);
            let is_candidate = is_builtin && slots().any(Type::is_pointer)
                || data.name.starts_with("_Z") && data.name.contains("ocl_");
            is_candidate && named_handles(module, function, is_builtin).iter().any(is_disguised)
        })
    }

    /// Retypes the values and signatures of a whole module.
    pub(crate) fn recover_handles(
        &self,
        module: &mut Module,
        bodies: &mut [(Function, Body)],
    ) -> Result<()> {
        // Each signature's result and parameters get sets, and learn what its name says.
        let mut sets = Sets::default();
        for function in module.functions.keys() {
            sets.signatures[function] = sets.add(slots(module.signature(function)).count());
            for (at, ty) in named_handles(module, function, self.declaration(function).is_some()) {
                if slots(module.signature(function)).nth(at).is_some_and(can_disguise) {
                    sets.learn(sets.signatures[function] + at, ty);
                }
            }
        }

        // Merge the values that flow into each other, within functions and across calls.
        let starts: Vec<usize> = bodies
            .iter()
            .map(|(function, body)| self.connect(module, *function, body, &mut sets))
            .collect();

        // What a builtin takes counts only where nothing else is known.
        for (set, ty) in std::mem::take(&mut sets.defaults) {
            let known = sets.handle(set);
            sets.learn(set, known.unwrap_or(ty));
        }

        // Every set has its type now.
        for function in module.functions.keys() {
            let signature = module.signature(function);
            let start = sets.signatures[function];
            let mut types =
                slots(signature).enumerate().map(|(at, ty)| sets.handle(start + at).unwrap_or(ty));
            let result = types.next().unwrap_or(Type::VOID);
            let params = types.collect();
            let signature = FunctionType { result, params, variadic: signature.variadic };
            // `byval` and its like say that a parameter is the address of data.
            let attributes = &module.functions[function].attributes;
            let is_address =
                |index| attributes.param(index).flags.intersects(ParamFlags::IN_MEMORY);
            if signature
                .params
                .iter()
                .enumerate()
                .any(|(at, ty)| is_address(at) && !ty.is_pointer())
            {
                return Err(misused(module, function));
            }
            module.functions[function].signature =
                module.types.intern(TypeData::Function(signature));
        }
        for ((function, body), start) in bodies.iter_mut().zip(starts) {
            self.retype(module, *function, body, |value| sets.handle(start + value.index()))?;
        }
        Ok(())
    }

    /// Adds a body's values, two sets for each: itself, then what it holds if it is a variable.
    /// Returns the first set.
    fn connect(&self, module: &Module, function: Function, body: &Body, sets: &mut Sets) -> usize {
        let dfg = &body.dfg;
        let start = sets.add(2 * dfg.len());
        let set_of = |value: Value| start + value.index();
        let contents = |pointer: Value| match dfg[pointer].op {
            Op::Alloca(ty, _) if can_disguise(ty) => Some(start + dfg.len() + pointer.index()),
            _ => None,
        };
        let is_movable = |value: Value| can_disguise(dfg.ty(value)) && !dfg[value].op.is_constant();
        let link = |sets: &mut Sets, value: Value, other: Option<usize>| {
            if let Some(other) = other.filter(|_| is_movable(value)) {
                sets.merge(set_of(value), other);
            }
        };
        let own = sets.signatures[function];
        for (index, &param) in body.params.iter().enumerate() {
            link(sets, param, Some(own + FIRST_PARAM + index));
            if let Some(ty) =
                kernel_handle(module, body, index).filter(|_| can_disguise(dfg.ty(param)))
            {
                sets.learn(set_of(param), ty);
            }
        }
        for inst in body.insts() {
            let operands = dfg.operands(inst);
            match dfg[inst].op {
                Op::Phi(_) | Op::Select | Op::Freeze | Op::Cast(CastOp::AddrSpaceCast) => {
                    operands.iter().for_each(|&operand| link(sets, operand, Some(set_of(inst))));
                }
                Op::Load(_) => link(sets, inst, contents(operands[0])),
                Op::Store(_) => link(sets, operands[0], contents(operands[1])),
                Op::Return => {
                    operands.iter().for_each(|&value| link(sets, value, Some(own + RESULT)))
                }
                Op::Call(callee) => {
                    let first = sets.signatures[callee];
                    let count = slots(module.signature(callee)).count();
                    for (at, &value) in [inst].iter().chain(operands).take(count).enumerate() {
                        if self.declaration(callee).is_none() {
                            link(sets, value, Some(first + at));
                        } else if let Some(ty) =
                            sets.handle(first + at).filter(|_| is_movable(value))
                        {
                            // A builtin's calls stay apart: an old mangled name serves images of
                            // any access.
                            sets.defaults.push((set_of(value), ty));
                        }
                    }
                }
                _ => {}
            }
        }
        start
    }

    fn retype(
        &self,
        module: &Module,
        function: Function,
        body: &mut Body,
        mut handle: impl FnMut(Value) -> Option<Type>,
    ) -> Result<()> {
        // A handle cannot be followed into a struct, but one that nothing reads does no harm.
        remove_unused(body, |dfg, inst| matches!(dfg[inst].op, Op::InsertValue(_)));

        // First change the types in place. A variable takes that of what it holds.
        let count = body.dfg.len();
        for value in (0..count).map(Value::new) {
            match (body.dfg[value].op, handle(value), handle(Value::new(count + value.index()))) {
                (Op::Alloca(_, align), None, Some(held)) => {
                    body.dfg[value].op = Op::Alloca(held, align)
                }
                // A program-scope sampler of SPIR 1.2, which its reads look through.
                (Op::Load(_), ..)
                    if body.dfg[body.dfg.operands(value)[0]].op.is_constant()
                        && body.dfg.ty(value).is_int() => {}
                (_, Some(ty), _) => body.dfg[value].ty = ty,
                _ => {}
            }
        }

        // Then see that each operand has the type which its user wants. Null and `undef` can be
        // made to.
        let types = &module.types;
        body.rewrite(
            types,
            |_, _| true,
            |b, inst| {
                let op = b.body.dfg[inst].op;
                let ty = b.ty(inst);
                let mut operands = b.operands(inst);
                let held = |pointer: Value| {
                    if let Op::Alloca(ty, _) = b.body.dfg[pointer].op { Some(ty) } else { None }
                };
                let wanted: Vec<Option<Type>> = match op {
                    Op::Cast(CastOp::AddrSpaceCast) if is_handle(types, ty) => {
                        return Ok(Edit::Replace(operands[0]));
                    }
                    Op::Call(callee) if self.declaration(callee).is_some() => {
                        // A builtin's pointer may be a handle that its name does not tell of. Its
                        // number never is.
                        let is_number = module.signature(callee).result.is_int();
                        return match is_number && is_handle(types, ty) {
                            true => Err(misused(module, function)),
                            false => Ok(Edit::Keep),
                        };
                    }
                    Op::Call(callee) => {
                        module.signature(callee).params.iter().map(|&ty| Some(ty)).collect()
                    }
                    Op::Phi(_) => vec![Some(ty); operands.len()],
                    Op::Select => vec![None, Some(ty), Some(ty)],
                    Op::Store(_) if !is_handle(types, b.ty(operands[1])) => {
                        vec![held(operands[1]).filter(|_| b.body.dfg[operands[0]].op.is_constant())]
                    }
                    Op::Return => vec![Some(module.signature(function).result)],
                    Op::Debug(_) | Op::Freeze => return Ok(Edit::Keep),
                    Op::Load(_) if !is_handle(types, b.ty(operands[0])) => return Ok(Edit::Keep),
                    _ if operands
                        .iter()
                        .chain([&inst])
                        .any(|&value| value.index() < count && handle(value).is_some()) =>
                    {
                        return Err(misused(module, function));
                    }
                    _ => return Ok(Edit::Keep),
                };
                for (operand, wanted) in operands.iter_mut().zip(wanted) {
                    let Some(ty) =
                        wanted.filter(|&ty| is_handle(types, ty) && ty != b.ty(*operand))
                    else {
                        continue;
                    };
                    *operand = match b.body.dfg[*operand].op {
                        op @ (Op::Null | Op::Undef) => b.body.dfg.leaf(op, ty),
                        _ => return Err(misused(module, function)),
                    };
                }
                b.body.dfg.set_operands(inst, &operands);
                Ok(Edit::Keep)
            },
        )
    }
}

fn is_handle(types: &Types, ty: Type) -> bool {
    types.as_target(ty).is_some()
}

fn misused(module: &Module, function: Function) -> Fault {
    let name = &module.functions[function].name;
    Fault::unsupported(format!(
        "`{name}` uses one value both as an image, a sampler or an event and as something else"
    ))
    .help("LLVM 17 and later write these as `target(\"spirv.*\")` types")
}

/// Disjoint sets, each with the handle type that is known of it.
#[derive(Default)]
struct Sets {
    parents: Vec<usize>,
    handles: Vec<Option<Type>>,
    /// The types that builtins take, for the sets that nothing else tells of.
    defaults: Vec<(usize, Type)>,
    /// The set of each function's result, which those of its parameters follow.
    signatures: SecondaryMap<Function, usize>,
}

impl Sets {
    /// Adds so many sets, and returns the first.
    fn add(&mut self, count: usize) -> usize {
        let start = self.parents.len();
        self.parents.extend(start..start + count);
        self.handles.resize(start + count, None);
        start
    }

    fn root(&mut self, mut set: usize) -> usize {
        while self.parents[set] != set {
            self.parents[set] = self.parents[self.parents[set]];
            set = self.parents[set];
        }
        set
    }

    fn handle(&mut self, set: usize) -> Option<Type> {
        let root = self.root(set);
        self.handles[root]
    }

    fn learn(&mut self, set: usize, ty: Type) {
        let root = self.root(set);
        self.handles[root] = Some(ty);
    }

    fn merge(&mut self, left: usize, right: usize) {
        let left = self.root(left);
        let right = self.root(right);
        self.parents[right] = left;
        self.handles[left] = self.handles[left].or(self.handles[right]);
    }
}
