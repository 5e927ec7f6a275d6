//! The decorations of the variables that stand for resources.
//!
//! A driver takes each variable for memory of its own that no other invocation touches, unless it
//! is told otherwise.

use hashbrown::HashMap;
use spirv_llc_ir::{GlobalValue, Variable};
use spirv_llc_mc_desc::{AccessQualifier, Decoration};

use super::objects::{Object, Objects, Origin};
use super::uses::Uses;
use crate::lower::resources::{Descriptor, Resource, Storage, assign_bindings};
use crate::target::module_info::ModuleInfo;
use crate::target::spirv_type::ImageType;

/// A variable that stands for a resource.
struct Bound<'o> {
    variable: Variable,
    object: &'o Object,
    descriptor: Descriptor,
    resource: Resource,
    has_volatile_texels: bool,
}

/// The variables through which a shader reaches one storage buffer or image.
#[derive(Clone, Copy, Default)]
struct Views {
    count: usize,
    has_writer: bool,
}

impl Objects<'_> {
    pub(super) fn decorate_resources(&self, uses: &Uses, info: &mut ModuleInfo) {
        let resources: Vec<Bound<'_>> = self.bound_variables(uses).collect();
        let bindings =
            assign_bindings(resources.iter().flat_map(|bound| bound.descriptor.slots()).collect());
        let memory_of = |bound: &Bound<'_>| -> Option<(u32, u32, Storage)> {
            let slot = bound.descriptor.slot;
            Some((slot.set, bindings[&slot], bound.resource.storage()?))
        };
        let mut views_of = HashMap::<_, Views>::new();
        for bound in &resources {
            if let Some(memory) = memory_of(bound) {
                let views = views_of.entry(memory).or_default();
                views.count += 1;
                views.has_writer |= bound.object.is_writable();
            }
        }

        for bound in &resources {
            let global = GlobalValue::Variable(bound.variable);
            let slot = bound.descriptor.slot;
            info.decorate(global, Decoration::DescriptorSet, &[slot.set]);
            info.decorate(global, Decoration::Binding, &[bindings[&slot]]);
            let Some(views) = memory_of(bound).map(|memory| views_of[&memory]) else { continue };
            let kernel_image = ImageType::of(self.cx.types, bound.descriptor.handle)
                .filter(|_| self.cx.target.has_opencl_source());
            let is_write_only =
                kernel_image.is_some_and(|image| image.access == Some(AccessQualifier::WriteOnly));
            // Two of a kernel's arguments may be one image.
            let may_alias = bound.object.may_alias || kernel_image.is_some() && views.has_writer;
            let decorations = [
                (Decoration::NonReadable, is_write_only),
                (Decoration::NonWritable, !bound.object.is_writable()),
                (Decoration::Aliased, views.has_writer && views.count > 1 || may_alias),
                (Decoration::Volatile, bound.has_volatile_texels),
            ];
            for (decoration, _) in decorations.into_iter().filter(|(_, applies)| *applies) {
                info.decorate(global, decoration, &[]);
            }
            if views.has_writer || bound.object.may_alias {
                info.writable_resources.push(bound.variable);
            }
        }
    }

    fn bound_variables(&self, uses: &Uses) -> impl Iterator<Item = Bound<'_>> {
        uses.variables().filter_map(|(variable, view)| {
            let object = &self.objects[view.object as usize];
            let Origin::Descriptor(descriptor, resource) = object.origin else { return None };
            let has_volatile_texels = uses.volatile_images.contains(&view.object);
            Some(Bound { variable, object, descriptor, resource, has_volatile_texels })
        })
    }
}
