//! What a declaration's name says: which builtin it is, and what the IR no longer tells of its
//! parameters.

use smallvec::SmallVec;
use spirv_llc_ir::limits::MAX_LANES;
use spirv_llc_ir::{Function, FunctionType, Module, Type, Types};
use spirv_llc_mc_desc::{ExtInstSet, opencl_std};

use super::demangle::{CType, Element, Mangled};
use super::{Lowering, opencl_builtin, printing, signatures, spirv_names, typing, work_items};
use crate::support::options::Options;

/// A builtin that a module declares.
pub(super) struct Declaration {
    pub(super) lowering: Lowering,
    /// Whether it is `printf`, or what an optimiser makes of that.
    pub(super) prints: bool,
    /// Empty if the name is not mangled. A result that is returned through a pointer is not among
    /// them.
    pub(super) params: SmallVec<[Param; 4]>,
}

/// A parameter, as the mangled name gives it.
#[derive(Clone, Copy, Default)]
pub(super) struct Param {
    /// Whether it is, or points to, a signed integer or a vector of them.
    pub(super) is_signed: bool,
    /// The number or vector that it points to.
    pub(super) pointee: Option<Type>,
    /// The image, sampler or other handle that it is.
    pub(super) handle: Option<Type>,
}

impl Declaration {
    pub(super) fn look_up(module: &Module, function: Function, options: &Options) -> Option<Self> {
        let data = &module.functions[function];
        if data.is_defined {
            return None;
        }
        let mangled = Mangled::parse(&data.name);
        let name = mangled.as_ref().map_or(&*data.name, |mangled| mangled.name);
        let types = &module.types;
        let signature = module.signature(function);
        let lowering = match name.strip_prefix("__spirv_") {
            Some(name) => spirv_names::find(name, types, signature),
            None if mangled.is_some() || name.starts_with("__") || name == "printf" => {
                opencl_builtin(name)
            }
            None if (options.supplies_libraries() || !options.target.has_opencl_source())
                && let Some(lowering) = printing::find(name) =>
            {
                Some(lowering)
            }
            None => match unmangled_builtin(name, signature, options) {
                Some(name) => opencl_builtin(name),
                // A C library may well have its own `select` or `rotate`.
                None => work_items::find(name),
            },
        }?;
        Some(Self {
            lowering,
            prints: matches!(name, "printf" | "puts" | "putchar" | "__spirv_ocl_printf"),
            params: mangled.map(|mangled| Param::all(&module.types, mangled)).unwrap_or_default(),
        })
    }
}

/// The OpenCL builtin that a function which is not mangled may stand for.
fn unmangled_builtin<'n>(
    name: &'n str,
    signature: &FunctionType,
    options: &Options,
) -> Option<&'n str> {
    if !options.supplies_libraries() {
        return None;
    }
    // C names its maths on `float` with a suffix.
    let takes_float = signature.params.first() == Some(&Type::FLOAT);
    let stem = name.strip_suffix('f').filter(|_| takes_float);
    let is_maths =
        |name: &&str| is_unmistakable(name, signature) || is_mixed_maths(name, signature);
    // In a whole program nothing else could define the name. Only a mangling tells integers' signs,
    // though.
    let is_wanted_anyway = options.is_whole_program()
        && (typing::floats(signature.result)
            || name.ends_with("barrier")
            || name.ends_with("mem_fence"));
    [Some(name), stem].into_iter().flatten().find(is_maths).or(is_wanted_anyway.then_some(name))
}

/// Whether a function is one of C's on a float and an `int`, which OpenCL has under the same name.
fn is_mixed_maths(name: &str, signature: &FunctionType) -> bool {
    let result = signature.result;
    match (name, &*signature.params) {
        ("ilogb", &[number]) => typing::floats(number) && result == Type::I32,
        ("remquo", &[left, right, quotient]) => {
            typing::floats(result) && [left, right] == [result; 2] && quotient.is_pointer()
        }
        _ => false,
    }
}

/// Whether a name that is not mangled has the type of OpenCL C's `barrier`, or of its maths on one
/// float type.
fn is_unmistakable(name: &str, signature: &FunctionType) -> bool {
    let FunctionType { result, ref params, variadic } = *signature;
    match ExtInstSet::OpenClStd.instruction_named(name) {
        _ if variadic => false,
        Some(inst) => {
            // Past these come `sign`, `step` and `mix`, which a C library may mean otherwise.
            inst.number() <= opencl_std::native_tan.number()
                && typing::floats(result)
                && params.len() == inst.operands().len()
                && params.iter().all(|&param| param == result)
                && signatures::is_plain_float_maths(inst)
        }
        None => name == "barrier" && result == Type::VOID && **params == [Type::I32],
    }
}

/// A function's name without any mangling.
pub(crate) fn plain_name(symbol: &str) -> &str {
    Mangled::parse(symbol).map_or(symbol, |mangled| mangled.name)
}

impl Param {
    pub(super) fn all(types: &Types, mangled: Mangled<'_>) -> SmallVec<[Self; 4]> {
        mangled.params().into_iter().map(|ty| Self::new(types, ty)).collect()
    }

    fn new(types: &Types, ty: CType<'_>) -> Self {
        match ty.element {
            Element::Unsigned(scalar) | Element::Signed(scalar) => {
                let value = if (2..=MAX_LANES).contains(&ty.lanes) {
                    scalar.vector(ty.lanes)
                } else {
                    scalar
                };
                let is_signed = matches!(ty.element, Element::Signed(_));
                Self { is_signed, pointee: (ty.indirections == 1).then_some(value), handle: None }
            }
            Element::Named(name) => {
                Self { handle: handle_type(types, name, ty.indirections), ..Self::default() }
            }
            Element::Other => Self::default(),
        }
    }
}

fn handle_type(types: &Types, name: &str, indirections: u32) -> Option<Type> {
    let name = match (name.strip_prefix("ocl_"), name.strip_prefix("__spirv_"), indirections) {
        (Some("clkevent"), _, 0) => "opencl.clk_event_t".into(),
        (Some("reserveid"), _, 0) => "opencl.reserve_id_t".into(),
        (Some("image1dbuffer"), _, 0) => "opencl.image1d_buffer_t".into(),
        (Some(stem @ ("image1darray" | "image2darray")), _, 0) => {
            format!("opencl.{}_array_t", &stem[..7])
        }
        // Its mangling leaves out which end of the pipe it is.
        (Some("pipe"), ..) => return None,
        (Some(stem), _, 0) => format!("opencl.{stem}_t"),
        (_, Some(kind @ ("Sampler" | "Event" | "DeviceEvent" | "Queue" | "ReserveId")), 1) => {
            format!("spirv.{kind}")
        }
        (_, Some(stem), 1) => {
            stem.split_once("__").map(|(kind, rest)| format!("spirv.{kind}._{rest}"))?
        }
        _ => return None,
    };
    types.handle_named(&name)
}
