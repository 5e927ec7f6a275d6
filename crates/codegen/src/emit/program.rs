//! What the selector and the merge know of the whole module.

use spirv_llc_ir::{Module, Types};
use spirv_llc_mc_desc::Decoration;
use spirv_llc_target_info::Subtarget;

use crate::emit::pointee_types::Pointees;
use crate::support::options::Options;
use crate::target::decorations::is_available;
use crate::target::float_controls::FloatControls;
use crate::target::module_info::ModuleInfo;

/// The module once every body is legal: what the selector and the merge share.
#[derive(Clone, Copy)]
pub(crate) struct Program<'a> {
    pub(crate) module: &'a Module,
    pub(crate) types: &'a Types,
    pub(crate) options: &'a Options,
    pub(crate) target: &'a Subtarget,
    pub(crate) pointees: &'a Pointees,
    pub(crate) info: &'a ModuleInfo,
    pub(crate) hints: Hints,
}

impl<'a> Program<'a> {
    pub(crate) fn new(
        module: &'a Module,
        options: &'a Options,
        pointees: &'a Pointees,
        info: &'a ModuleInfo,
    ) -> Self {
        let target = &options.target;
        let hints = Hints::of(target);
        Self { module, types: &module.types, options, target, pointees, info, hints }
    }
}

/// The hints that a target takes, worked out once.
#[derive(Clone, Copy)]
pub(crate) struct Hints {
    pub(crate) floats: FloatControls,
    pub(crate) wrap_flags: bool,
    pub(crate) aliasing: bool,
    pub(crate) max_error: bool,
    pub(crate) cache_controls: bool,
}

impl Hints {
    fn of(target: &Subtarget) -> Self {
        let kernel_has = |decoration| target.is_opencl() && is_available(decoration, target);
        Self {
            floats: FloatControls::of(target),
            wrap_flags: is_available(Decoration::NoSignedWrap, target),
            aliasing: kernel_has(Decoration::AliasScopeINTEL),
            max_error: kernel_has(Decoration::FPMaxErrorDecorationINTEL),
            cache_controls: kernel_has(Decoration::CacheControlLoadINTEL),
        }
    }
}
