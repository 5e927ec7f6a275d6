//! The memory objects of a module, and what each is declared as.

use hashbrown::HashMap;
use spirv_llc_ir::{AddressSpace, Type, Value, Variable};
use spirv_llc_mc_desc::StorageClass;

use super::names;
use super::shape::{MAX_SIZE, Shape, Shapes};
use super::uses::Uses;
use super::views::View;
use crate::lower::addressing::constant_buffers::Member;
use crate::lower::context::Context;
use crate::lower::resources::{Descriptor, Resource};
use crate::support::error::{Fault, Result};
use crate::target::module_info::{BoundBuffer, ModuleInfo};
use crate::target::rules::OptionalInt;
use crate::target::spaces;
use crate::target::spirv_type::SpirvType;
use crate::target::vulkan_builtins::is_boolean_builtin;

/// Where a pointer or a handle comes from. Its number tells it from others at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Root {
    pub(super) object: u32,
    /// The offset of the member of a constant buffer that the program names as a variable of its
    /// own.
    pub(super) member: Option<u32>,
}

#[derive(Clone, Copy)]
pub(super) enum Origin {
    Null,
    /// An `alloca`.
    Local(Value),
    /// A parameter of an exported function, whose type its callers rely on.
    Parameter(Value),
    Global(Variable),
    Descriptor(Descriptor, Resource),
    /// What this integer is the device address of. It is a multiple of four.
    Address(Value),
}

#[derive(Clone)]
pub(super) struct Object {
    pub(super) origin: Origin,
    pub(super) space: AddressSpace,
    /// The type that the program declares.
    pub(super) ty: Type,
    /// `None` if that type has no form in `space`.
    pub(super) shape: Option<Shape>,
    /// Set if the accesses do not fit `shape`, so that the object is declared as an array of this
    /// type instead.
    pub(super) flat_unit: Option<Type>,
    /// Whether it is a shader's constant buffer or push constant, and all its data is in members.
    has_only_constant_members: bool,
    pub(super) is_used: bool,
    /// The constant that a resource's name is in.
    pub(super) name: Option<Variable>,
    /// Whether another binding may be the same memory.
    pub(super) may_alias: bool,
    /// For a kernel's local argument, the id of the specialisation constant for its length.
    pub(super) length_id: Option<u32>,
}

#[derive(Clone)]
pub(super) struct Objects<'a> {
    pub(super) cx: Context<'a>,
    pub(super) shapes: Shapes<'a>,
    pub(super) objects: Vec<Object>,
    members: &'a HashMap<Variable, Member>,
    /// The same members, by their buffers and offsets.
    pub(super) members_by_place: HashMap<(Descriptor, u32), Variable>,
    bound_buffers: HashMap<Variable, BoundBuffer>,
    specialized_lengths: HashMap<Variable, u32>,
    globals: HashMap<Variable, u32>,
    descriptors: HashMap<Descriptor, u32>,
    pub(super) flat_shapes: HashMap<View, Shape>,
    /// The widest type of an object's atomic accesses, which is its unit if it is flattened.
    pub(super) atomic_types: HashMap<u32, Type>,
    /// For each object, those whose bytes are copied into its padding.
    pub(super) padding_sources: HashMap<u32, Vec<Root>>,
    /// How many members of aggregates the survey has looked at.
    pub(super) members_surveyed: usize,
    /// What the function that is being rewritten has used so far.
    pub(super) uses: Uses,
}

impl std::ops::Index<Root> for Objects<'_> {
    type Output = Object;

    fn index(&self, root: Root) -> &Object {
        &self.objects[root.object as usize]
    }
}

impl std::ops::IndexMut<Root> for Objects<'_> {
    fn index_mut(&mut self, root: Root) -> &mut Object {
        &mut self.objects[root.object as usize]
    }
}

impl Root {
    pub(super) const NULL: Self = Self { object: 0, member: None };
}

impl Object {
    fn new(origin: Origin, space: AddressSpace, ty: Type, shape: Option<Shape>) -> Self {
        Self {
            origin,
            space,
            ty,
            shape,
            flat_unit: None,
            has_only_constant_members: false,
            is_used: false,
            name: None,
            may_alias: false,
            length_id: None,
        }
    }

    pub(super) fn resource(&self) -> Option<Resource> {
        if let Origin::Descriptor(_, resource) = self.origin { Some(resource) } else { None }
    }

    /// Whether each access may declare it as it likes, so that it is never flattened.
    pub(super) fn has_views(&self) -> bool {
        matches!(self.origin, Origin::Descriptor(..) | Origin::Address(_))
    }

    pub(super) fn is_array_of_resources(&self) -> bool {
        matches!(self.origin, Origin::Descriptor(descriptor, _) if descriptor.count != 1)
    }

    /// Whether it is in a block and has offsets and strides.
    pub(super) fn is_laid_out(&self) -> bool {
        matches!(
            self.space,
            spaces::STORAGE_BUFFER
                | spaces::UNIFORM
                | spaces::PUSH_CONSTANT
                | spaces::DEVICE_ADDRESS
        )
    }

    /// Whether a load from it may have [several cases](super::cases), and may skip its padding.
    pub(super) fn is_constant_block(&self) -> bool {
        self.has_only_constant_members && self.flat_unit.is_none()
    }

    /// Whether other invocations may write next to what this one writes.
    pub(super) fn is_shared(&self) -> bool {
        matches!(
            self.space,
            spaces::STORAGE_BUFFER
                | spaces::WORKGROUP
                | spaces::TASK_PAYLOAD
                | spaces::DEVICE_ADDRESS
        )
    }

    /// Whether other code relies on its type.
    pub(super) fn is_interface(&self) -> bool {
        matches!(self.space, spaces::INPUT | spaces::OUTPUT | spaces::TASK_PAYLOAD)
            || matches!(self.origin, Origin::Parameter(_))
    }

    pub(super) fn is_writable(&self) -> bool {
        match self.resource() {
            Some(Resource::Buffer { is_writable, .. }) => is_writable,
            _ => !matches!(self.space, spaces::INPUT | spaces::PUSH_CONSTANT),
        }
    }
}

impl<'a> Objects<'a> {
    pub(super) fn new(
        cx: Context<'a>,
        members: &'a HashMap<Variable, Member>,
        info: &mut ModuleInfo,
    ) -> Self {
        Self {
            cx,
            members_by_place: names::members_by_place(cx.module, members),
            shapes: Shapes::new(cx),
            objects: vec![Object::new(Origin::Null, spaces::FUNCTION, Type::VOID, None)],
            members,
            bound_buffers: std::mem::take(&mut info.bound_buffers),
            specialized_lengths: std::mem::take(&mut info.specialized_lengths),
            globals: HashMap::new(),
            descriptors: HashMap::new(),
            flat_shapes: HashMap::new(),
            atomic_types: HashMap::new(),
            padding_sources: HashMap::new(),
            members_surveyed: 0,
            uses: Uses::default(),
        }
    }

    /// Adds an object of a sized type.
    pub(super) fn add(&mut self, origin: Origin, space: AddressSpace, ty: Type) -> Result<Root> {
        let types = self.cx.types;
        let runtime_element =
            types.as_array(ty).and_then(|(element, length)| (length == 0).then_some(element));
        if types.size(runtime_element.unwrap_or(ty)) > MAX_SIZE.into() {
            return Err(Fault::limit(format!(
                "`{}` is larger than a shader's limit of 2 GiB",
                types.display(ty)
            )));
        }
        let shape = match runtime_element {
            // A byte-address buffer says nothing of what it holds.
            Some(Type::I8) => None,
            Some(element) if space == spaces::STORAGE_BUFFER => self
                .shapes
                .of(element)
                .map(|shape| self.shapes.sequence(shape, types.size(element) as u32, 0)),
            _ => self.shapes.of(ty),
        };
        let shape = shape.filter(|&shape| self.shapes[shape].is_declarable);
        let mut object = Object::new(origin, space, ty, shape);
        object.shape =
            shape.filter(|&shape| !object.is_laid_out() || self.shapes[shape].explicit.is_some());
        object.has_only_constant_members = matches!(space, spaces::UNIFORM | spaces::PUSH_CONSTANT)
            && !self.cx.target.has_opencl_source()
            && object.shape.is_some()
            && self.shapes.marks_its_padding(ty);
        self.objects.push(object);
        Ok(Root { object: self.objects.len() as u32 - 1, member: None })
    }

    pub(super) fn global(&mut self, variable: Variable) -> Result<Root> {
        if let Some(member) = self.members.get(&variable) {
            let root = self.descriptor(member.buffer, Some(member.holder))?;
            return Ok(Root { member: Some(member.offset), ..root });
        }
        if let Some(&object) = self.globals.get(&variable) {
            return Ok(Root { object, member: None });
        }
        if let Some(&buffer) = self.bound_buffers.get(&variable) {
            return self.kernel_buffer(variable, buffer);
        }
        let data = &self.cx.module.variables[variable];
        let space = match data.address_space {
            space @ (spaces::WORKGROUP
            | spaces::INPUT
            | spaces::OUTPUT
            | spaces::PUSH_CONSTANT
            | spaces::TASK_PAYLOAD) => space,
            spaces::STORAGE_BUFFER | spaces::UNIFORM => {
                return Err(Fault::unsupported(format!(
                    "the variable `{}` is in no buffer that has a binding",
                    data.name
                )));
            }
            _ if data.initializer.is_none() => {
                return Err(Fault::unsupported(format!(
                    "a shader cannot import the variable `{}`",
                    data.name
                )));
            }
            _ => spaces::PRIVATE,
        };
        let ty = match SpirvType::of(self.cx.types, data.ty) {
            Some(SpirvType::PushConstant { content }) => content,
            _ => data.ty,
        };
        let root = self.add(Origin::Global(variable), space, ty)?;
        // A boolean needs no 8-bit integers while it is used as one, and some builtins have to be
        // booleans.
        if space == spaces::PRIVATE && ty == Type::I1
            || ty.is_int() && is_boolean_builtin(self.cx.module, data)
        {
            self[root].shape = Some(self.shapes.leaf(Type::I1, self.cx.types.size(ty) as u32));
        }
        // A mesh shader's output has one for each primitive.
        if let Some((element, length)) = self.cx.types.as_array(ty)
            && element.is_int()
            && is_boolean_builtin(self.cx.module, data)
        {
            let size = self.cx.types.size(element) as u32;
            let boolean = self.shapes.leaf(Type::I1, size);
            self[root].shape = Some(self.shapes.sequence(boolean, size, length as u32));
        }
        // The optimiser picks the width of the table that it makes of a `switch`. As words, it asks
        // no feature of the device.
        let is_table = space == spaces::PRIVATE && data.is_constant && data.linkage.is_local();
        if is_table
            && !self.cx.target.has_opencl_source()
            && self.cx.types.has_leaf(ty, |leaf| OptionalInt::holding(leaf).is_some())
        {
            self[root].shape = None;
        }
        self[root].length_id = self.specialized_lengths.get(&variable).copied();
        self.globals.insert(variable, root.object);
        Ok(root)
    }

    fn kernel_buffer(&mut self, variable: Variable, buffer: BoundBuffer) -> Result<Root> {
        let BoundBuffer { binding, is_uniform, is_writable, may_alias } = buffer;
        let class = if is_uniform { StorageClass::Uniform } else { StorageClass::StorageBuffer };
        let content = self.cx.module.variables[variable].ty;
        let handle = SpirvType::Buffer { content, class, is_writable }.intern(self.cx.types);
        let root =
            self.descriptor(Descriptor::at(binding.set, binding.binding, handle), Some(variable))?;
        self[root].may_alias |= may_alias;
        Ok(root)
    }

    pub(super) fn descriptor(
        &mut self,
        descriptor: Descriptor,
        name: Option<Variable>,
    ) -> Result<Root> {
        if let Some(&object) = self.descriptors.get(&descriptor) {
            return Ok(Root { object, member: None });
        }
        let resource = Resource::of(self.cx.types, descriptor.handle)?;
        let origin = Origin::Descriptor(descriptor, resource);
        let root = match resource {
            Resource::Buffer { content, space, .. } => self.add(origin, space, content)?,
            Resource::Image(image) => self.add_opaque(origin, image.declared_type(self.cx.types)),
            Resource::Opaque(ty) => self.add_opaque(origin, ty),
        };
        self[root].name = name;
        self.name_members(root, descriptor);
        self.descriptors.insert(descriptor, root.object);
        Ok(root)
    }

    fn add_opaque(&mut self, origin: Origin, ty: Type) -> Root {
        let shape = self.shapes.leaf(ty, 1);
        self.objects.push(Object::new(origin, spaces::UNIFORM_CONSTANT, ty, Some(shape)));
        Root { object: self.objects.len() as u32 - 1, member: None }
    }
}
