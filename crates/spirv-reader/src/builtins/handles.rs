//! Images, samplers, events and their kin, each of which has a name in several places.
//!
//! | Place | `OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly` |
//! |---|---|
//! | a type of IR | `target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)` |
//! | a `__spirv_` function's name | `PU3AS133__spirv_Image__void_1_0_0_0_0_0_0` |
//! | an OpenCL C function's name | `14ocl_image2d_ro` |
//! | `!kernel_arg_type` | `image2d_t` |

use smallvec::SmallVec;
use spirv_llc_ir::{Type, Types};
use spirv_llc_mc_desc::{Dim, Opcode};

use super::mangle::{CType, Sign, number_name};
use crate::Result;
use crate::binary::Inst;
use crate::context::{CONSTANT, Context, GLOBAL, PRIVATE};

/// The handles without parameters that OpenCL C has: as mangled, and as in source.
const PLAIN: [(Opcode, &str, &str); 6] = [
    (Opcode::TypeSampler, "ocl_sampler", "sampler_t"),
    (Opcode::TypeEvent, "ocl_event", "event_t"),
    (Opcode::TypeDeviceEvent, "ocl_clkevent", "clk_event_t"),
    (Opcode::TypeQueue, "ocl_queue", "queue_t"),
    (Opcode::TypeReserveId, "ocl_reserveid", "reserve_id_t"),
    (Opcode::TypePipe, "ocl_pipe", "pipe"),
];

/// By `AccessQualifier`: as in a mangled name, and as in source.
const ACCESSES: [(&str, &str); 3] =
    [("ro", "read_only"), ("wo", "write_only"), ("rw", "read_write")];

/// A type that IR has as a target type.
pub(crate) struct Handle {
    opcode: Opcode,
    /// An image's sampled type, or a matrix's component.
    element: Option<Type>,
    numbers: SmallVec<[u32; 8]>,
}

/// What OpenCL C tells apart among images.
#[derive(Clone, Copy)]
pub(super) struct ImageShape {
    pub(super) dim: Dim,
    pub(super) is_depth: bool,
    pub(super) is_arrayed: bool,
    pub(super) is_multisampled: bool,
}

impl Handle {
    pub(crate) fn of(cx: &Context, inst: Inst<'_>) -> Result<Self> {
        use Opcode as O;
        let opcode = inst.opcode;
        let element = |id: u32| {
            let ty = cx.ty(inst, id)?;
            inst.ensure(ty == Type::VOID || ty.is_int() || ty.is_float()).map(|()| Some(ty))
        };
        let (element, numbers) = match opcode {
            O::TypeImage => {
                let [texel, shape @ ..] = inst.take::<7>()?;
                let access = inst.args.get(7).copied().unwrap_or(0);
                (element(texel)?, shape.into_iter().chain([access]).collect())
            }
            O::TypeSampledImage | O::TypeVmeImageINTEL => {
                let image = cx.definition(inst, inst.take::<1>()?[0])?;
                inst.ensure(image.opcode == O::TypeImage)?;
                return Ok(Self { opcode, ..Self::of(cx, image)? });
            }
            O::TypePipe | O::TypeBufferSurfaceINTEL => {
                (None, inst.take::<1>()?.into_iter().collect())
            }
            O::TypeCooperativeMatrixKHR => {
                let [component, shape @ ..] = inst.take::<5>()?;
                let shape = shape.iter().map(|&id| Ok(cx.number(inst, id)? as u32));
                (element(component)?, shape.collect::<Result<_>>()?)
            }
            O::TypeVoid | O::TypeBool => return Err(inst.misfit()),
            _ if opcode.operands().len() == 1 && opcode.name().starts_with("Type") => {
                <_>::default()
            }
            _ => return Err(inst.unknown()),
        };
        Ok(Self { opcode, element, numbers })
    }

    fn kind(&self) -> String {
        self.opcode.name()["Type".len()..].replace("ALTERA", "INTEL")
    }

    pub(crate) fn target_type(&self, types: &Types) -> Type {
        types.target(&format!("spirv.{}", self.kind()), self.element.as_slice(), &self.numbers)
    }

    /// The shape of an image or a sampled image.
    pub(super) fn image_shape(&self) -> Option<ImageShape> {
        let &[dim, depth, arrayed, multisampled, _, _, _] = self.numbers.as_slice() else {
            return None;
        };
        Some(ImageShape {
            dim: Dim(dim),
            is_depth: depth == 1,
            is_arrayed: arrayed != 0,
            is_multisampled: multisampled != 0,
        })
    }

    /// Such as `image2d_array_depth`.
    fn image_stem(&self) -> Option<String> {
        let shape = self.image_shape()?;
        let base = match shape.dim {
            Dim::Dim1D => "image1d",
            Dim::Dim2D => "image2d",
            Dim::Dim3D => "image3d",
            Dim::Buffer => "image1d_buffer",
            _ => return None,
        };
        let words = [
            (true, base),
            (shape.is_arrayed, "_array"),
            (shape.is_multisampled, "_msaa"),
            (shape.is_depth, "_depth"),
        ];
        Some(words.iter().filter(|word| word.0).map(|word| word.1).collect())
    }

    fn access(&self) -> (&'static str, &'static str) {
        let access = self.numbers.last().and_then(|&access| ACCESSES.get(access as usize));
        *access.unwrap_or(&ACCESSES[0])
    }

    /// The access of an image or a pipe, as in source.
    pub(crate) fn access_name(&self) -> &'static str {
        self.access().1
    }

    /// The same, as in a function's name.
    pub(super) fn access_suffix(&self) -> &'static str {
        self.access().0
    }

    /// The class that stands for it in OpenCL C's mangled names. A sampled image has its image's.
    pub(crate) fn opencl_name(&self) -> Option<String> {
        match self.opcode {
            Opcode::TypeImage | Opcode::TypeSampledImage => {
                Some(format!("ocl_{}_{}", self.image_stem()?, self.access_suffix()))
            }
            opcode => PLAIN.iter().find(|row| row.0 == opcode).map(|row| row.1.into()),
        }
    }

    pub(crate) fn source_name(&self) -> Option<String> {
        match self.opcode {
            Opcode::TypeImage => Some(self.image_stem()? + "_t"),
            opcode => PLAIN.iter().find(|row| row.0 == opcode).map(|row| row.2.into()),
        }
    }

    pub(super) fn c_type(&self, is_opencl: bool) -> CType {
        if let Some(name) = is_opencl.then(|| self.opencl_name()).flatten() {
            return CType::named(&name);
        }
        let element = self.element.map(|ty| number_name(ty, Sign::Signed));
        let parameters = element.into_iter().chain(self.numbers.iter().map(u32::to_string));
        let parameters: String = parameters.map(|parameter| format!("_{parameter}")).collect();
        let (separator, space) = match self.opcode {
            Opcode::TypeSampler => ("", CONSTANT),
            _ if parameters.is_empty() => ("", PRIVATE),
            _ => ("_", GLOBAL),
        };
        CType::named(&format!("__spirv_{}{separator}{parameters}", self.kind())).pointer(space, "")
    }
}
