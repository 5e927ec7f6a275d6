//! The variables that become of an object, one for each type that it is viewed as, and the access
//! chains into them.

use smallvec::SmallVec;
use spirv_llc_ir::{Builder, GlobalValue, Op, Type, Value};
use spirv_llc_mc_desc::{Capability, Decoration, Extension, Opcode, Version};

use super::objects::{Objects, Origin};
use super::shape::{Form, Shape};
use crate::lower::resources::Descriptor;
use crate::target::spirv_op::SpirvBuilder;
use crate::target::spirv_type::SpirvType;
use crate::target::{explicit_types, spaces};

/// An object as it is declared, or as an array of one scalar type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct View {
    pub(super) object: u32,
    pub(super) unit: Option<Type>,
}

/// Which resource of an array is meant.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub(super) index: Value,
    pub(super) is_non_uniform: bool,
}

impl Objects<'_> {
    /// Whether a view is the one member of its block. A struct is a block itself.
    pub(super) fn is_wrapped(&mut self, view: View) -> bool {
        let shape = self.shape(view);
        self.objects[view.object as usize].is_laid_out()
            && !matches!(self.shapes[shape].form, Form::Struct(_))
    }

    /// The shape of a view. Without a unit, the object must have a shape.
    pub(super) fn shape(&mut self, view: View) -> Shape {
        let object = &self.objects[view.object as usize];
        let types = self.cx.types;
        let Some(unit) = view.unit else {
            return object.shape.expect("an object without a shape is flat");
        };
        *self.flat_shapes.entry(view).or_insert_with(|| {
            let declared = object.shape.map_or(0, |shape| self.shapes[shape].size.into());
            let size = types.size(object.ty).max(declared);
            let is_unsized = object.length_id.is_some()
                || matches!(object.space, spaces::STORAGE_BUFFER | spaces::DEVICE_ADDRESS);
            let length = if is_unsized { 0 } else { size.div_ceil(types.size(unit)).max(1) };
            let element = self.shapes.of(unit).expect("a unit holds data");
            self.shapes.sequence(element, types.size(unit) as u32, length as u32)
        })
    }

    /// The type that a variable of this view holds, or each element of it if it is an array of
    /// resources.
    pub(super) fn element_type(&self, view: View, shape: Shape) -> Type {
        match self.shapes[shape].explicit {
            Some(content) if self.objects[view.object as usize].is_laid_out() => {
                explicit_types::block(self.cx.types, content)
            }
            _ => self.shapes[shape].plain,
        }
    }

    pub(super) fn variable_type(&self, view: View, shape: Shape) -> Type {
        let ty = self.element_type(view, shape);
        let object = &self.objects[view.object as usize];
        if let Some((length_id, element)) = object.length_id.zip(view.unit) {
            return SpirvType::SpecializedArray { element, length_id }.intern(self.cx.types);
        }
        match object.origin {
            Origin::Descriptor(Descriptor { count, .. }, _) if count != 1 => {
                explicit_types::array(self.cx.types, ty, count, None)
            }
            _ => ty,
        }
    }

    /// The variable, `alloca` or parameter of a view.
    fn base(&mut self, b: &mut Builder<'_>, view: View) -> Value {
        let shape = self.shape(view);
        let object = &self.objects[view.object as usize];
        match object.origin {
            Origin::Local(alloca) => return alloca,
            Origin::Parameter(parameter) => return b.view(parameter, self.shapes[shape].plain),
            _ => {}
        }
        let narrow_access = match object.space {
            spaces::STORAGE_BUFFER | spaces::DEVICE_ADDRESS => [
                Some(Capability::StorageBuffer8BitAccess),
                Some(Capability::StorageBuffer16BitAccess),
            ],
            spaces::UNIFORM => [
                Some(Capability::UniformAndStorageBuffer8BitAccess),
                Some(Capability::UniformAndStorageBuffer16BitAccess),
            ],
            spaces::PUSH_CONSTANT => {
                [Some(Capability::StoragePushConstant8), Some(Capability::StoragePushConstant16)]
            }
            spaces::INPUT | spaces::OUTPUT => [None, Some(Capability::StorageInputOutput16)],
            _ => [None; 2],
        };
        for (size, capability) in (1..).zip(narrow_access) {
            capability
                .filter(|_| self.shapes[shape].scalar_sizes & size != 0)
                .inspect(|&needed| b.require(needed));
        }
        if let Origin::Address(address) = object.origin {
            return self.at_address(b, address, self.element_type(view, shape));
        }
        let variable = self.uses.variable(view);
        b.body.dfg.leaf(Op::Global(GlobalValue::Variable(variable)), Type::pointer(object.space))
    }

    /// A pointer to the `block` at a device address.
    fn at_address(&mut self, b: &mut Builder<'_>, address: Value, block: Type) -> Value {
        self.uses.add_addressed_block(block);
        let ty = b.types.typed_pointer(block, spaces::DEVICE_ADDRESS);
        let address = b.body.dfg.resolve(address);
        if self.cx.target.max_version() < Version::V1_5 {
            b.require_extension(Extension::SPV_KHR_physical_storage_buffer);
        }
        if self.cx.target.avoids(Capability::Int64) {
            let words = b.bitcast(address, Type::I32.vector(2));
            b.spirv(Opcode::Bitcast, ty, &[words])
        } else {
            b.spirv(Opcode::ConvertUToPtr, ty, &[address])
        }
    }

    /// A pointer to the `ty` that `indices` reach. In a buffer they start at the block.
    pub(super) fn chain(
        &mut self,
        b: &mut Builder<'_>,
        view: View,
        element: Option<Element>,
        indices: impl IntoIterator<Item = Value>,
        ty: Type,
    ) -> Value {
        let mut operands = SmallVec::<[Value; 8]>::from_slice(&[self.base(b, view)]);
        let object = &self.objects[view.object as usize];
        let mut is_non_uniform = false;
        if let Origin::Descriptor(descriptor, resource) = object.origin
            && descriptor.count != 1
        {
            let index = element.map_or_else(|| b.i32(0), |element| element.index);
            operands.push(index);
            is_non_uniform = element.is_some_and(|element| element.is_non_uniform);
            let [dynamic, non_uniform] = resource.indexing_capabilities();
            let needs = [
                (Capability::RuntimeDescriptorArray, descriptor.count == 0),
                (dynamic, !b.body.dfg[index].op.is_constant()),
                (non_uniform, is_non_uniform),
            ];
            for (capability, is_needed) in needs {
                if is_needed {
                    b.require(capability);
                }
            }
        }
        operands.extend(indices);
        if let [base] = operands[..] {
            return base;
        }
        let pointer =
            b.spirv(Opcode::AccessChain, b.types.typed_pointer(ty, object.space), &operands);
        if is_non_uniform {
            b.decorate(pointer, Decoration::NonUniform, &[]);
        }
        pointer
    }
}
