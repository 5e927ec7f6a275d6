//! Supplies the functions that C's library and the compiler's own have on a CPU. A call becomes an
//! instruction, or a call of a routine from the runtime library, which is added once for each use
//! of address spaces:
//!
//! ```text
//! call i128 @__udivti3(i128 %a, i128 %b)    udiv i128 %a, %b
//! call i64 @strlen(ptr addrspace(1) %s)     call i64 @spirv_llc.strlen_p1(ptr addrspace(1) %s)
//! ```

mod c_library;
mod compiler_rt;
mod cxx_abi;
pub(crate) mod quad_floats;

use spirv_llc_ir::{
    AddressSpace, Body, Builder, CastOp, Dfg, Edit, Function, FunctionType, Module, Op,
    SecondaryMap, Type, Value,
};
use spirv_llc_runtime::Routine;
use spirv_llc_transforms::OWN_PREFIX;
use spirv_llc_transforms::block_order::order_blocks;

use crate::lower::context::HelperContext;
use crate::support::error::{Fault, Result};
use crate::support::options::Options;

/// What stands for a call.
#[derive(Clone, Copy)]
enum Supply {
    /// The routine of this name.
    Routine(&'static str),
    /// One operation on the arguments, which are first converted to the first one's type.
    Operation(Op),
    /// One operation on the arguments as they are.
    Mixed(Op),
    /// What this builds, from the arguments and the type of the result.
    With(fn(&mut Builder<'_>, &[Value], Type) -> Value),
}

impl Supply {
    /// Does nothing, and gives zero.
    const IGNORED: Self = Self::With(|b, _, ty| b.zero(ty));
}

/// Whether a function has the signature that `pattern` gives as `result:parameters`, in which `v`
/// is `void`, `p` a pointer, `i` an integer, `f` a float, and `=` the type of the first parameter.
fn matches(pattern: &str, signature: &FunctionType) -> bool {
    let types = [signature.result].into_iter().chain(signature.params.iter().copied());
    let letters = pattern.bytes().filter(|&letter| letter != b':');
    let is_as = |(letter, ty): (u8, Type)| match letter {
        b'v' => ty == Type::VOID,
        b'p' => ty.is_pointer(),
        b'i' => ty.is_int(),
        b'f' => ty.is_float(),
        _ => signature.params.first() == Some(&ty),
    };
    !signature.variadic
        && letters.clone().count() == 1 + signature.params.len()
        && letters.zip(types).all(is_as)
}

/// LLVM lets these intrinsics give null for a frame that cannot be identified. Zig's allocators and
/// error traces call them.
fn frame_query(name: &str, options: &Options) -> Option<(&'static str, Supply)> {
    let family = name.strip_prefix("llvm.")?.split('.').next()?;
    let is_imported = options.target.is_opencl() && options.imports_intrinsic(name);
    (matches!(family, "returnaddress" | "frameaddress") && !is_imported)
        .then_some(("p:i", Supply::IGNORED))
}

/// What is supplied for each declaration of a module.
pub(crate) struct Runtime(SecondaryMap<Function, Option<Supply>>);

impl Runtime {
    pub(crate) fn look_up(module: &Module, options: &Options) -> Self {
        let mut supplies = SecondaryMap::new();
        let declared = module
            .functions
            .iter()
            .filter(|(_, data)| !data.is_defined && options.supplies_libraries());
        for (function, data) in declared {
            let found = c_library::find(&data.name, options)
                .or_else(|| compiler_rt::find(&data.name))
                .or_else(|| frame_query(&data.name, options))
                .or_else(|| cxx_abi::find(&data.name).filter(|_| options.is_whole_program()));
            if let Some((_, supply)) =
                found.filter(|(pattern, _)| matches(pattern, module.signature(function)))
            {
                supplies[function] = Some(supply);
            }
        }
        Self(supplies)
    }

    pub(crate) fn has(&self, function: Function) -> bool {
        self.0[function].is_some()
    }

    fn of_call(&self, dfg: &Dfg, inst: Value) -> Option<Supply> {
        if let Op::Call(callee) = dfg[inst].op { self.0[callee] } else { None }
    }

    /// Whether the module declares nothing that is supplied.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn lower(&self, cx: HelperContext<'_>, body: &mut Body) -> Result<()> {
        let is_supplied = |dfg: &Dfg, inst: Value| self.of_call(dfg, inst).is_some();
        cx.rewrite(body, is_supplied, |b, call| {
            let ty = b.ty(call);
            let mut args = b.operands(call);
            // A pointer may have proved to be a handle since the declaration was looked up.
            if args.iter().chain([&call]).any(|&value| b.types.holds_target_type(b.ty(value))) {
                return Err(Fault::unsupported(
                    "a function of the runtime library takes and gives no image, sampler or event",
                ));
            }
            let result = match self.of_call(&b.body.dfg, call).expect("only such calls are visited")
            {
                Supply::Routine(name) => call_routine(cx, b, name, &args, ty)?,
                Supply::Operation(op) => {
                    let own = b.ty(args[0]);
                    args.iter_mut().for_each(|arg| *arg = convert(b, *arg, own));
                    let result = b.inst(op, own, &args);
                    convert(b, result, ty)
                }
                Supply::Mixed(op) => b.inst(op, ty, &args),
                Supply::With(build) => build(b, &args, ty),
            };
            Ok(if ty == Type::VOID { Edit::Remove } else { Edit::Replace(result) })
        })
    }
}

/// An integer at another width, or a pointer in another address space.
fn convert(b: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    if ty.is_pointer() {
        b.cast(CastOp::AddrSpaceCast, value, ty)
    } else {
        b.zext_or_trunc(value, ty)
    }
}

/// Calls a routine of the library, whose integers may be of other widths than the caller's.
fn call_routine(
    cx: HelperContext<'_>,
    b: &mut Builder<'_>,
    name: &str,
    args: &[Value],
    ty: Type,
) -> Result<Value> {
    let spaces: Vec<AddressSpace> =
        args.iter().filter_map(|&arg| b.ty(arg).address_space()).collect();
    let routine =
        Routine::named(name, &spaces).expect("the tables name only routines of the library");
    let suffix: String = spaces.iter().map(|space| format!("_p{}", space.number())).collect();
    let params = routine.params();
    let helper = cx.helpers.request(
        cx.types,
        &format!("{OWN_PREFIX}{name}{suffix}"),
        routine.result(),
        &params,
        |b| {
            *b.body = routine.body(cx.module);
            order_blocks(b.body);
            Ok(())
        },
    )?;
    let args: Vec<Value> =
        args.iter().zip(params).map(|(&arg, param)| convert(b, arg, param)).collect();
    let result = b.call(helper, routine.result(), &args);
    // The only results that are narrower than their callers' are those of comparisons, which are
    // signed.
    Ok(if ty.is_int() { b.sext_or_trunc(result, ty) } else { convert(b, result, ty) })
}
