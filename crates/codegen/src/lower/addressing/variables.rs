//! The module's variables after rewriting: one for each view that some function uses.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{
    Dfg, GlobalValue, Linkage, Op, PrimaryMap, Type, Types, Value, Variable, VariableData,
    little_endian,
};

use super::names;
use super::objects::{Objects, Origin};
use super::shape::{Form, Shape, Shapes};
use super::uses::Uses;
use crate::support::error::{Fault, Result};
use crate::target::module_info::ModuleInfo;
use crate::target::reflection::ArgumentKind;
use crate::target::spaces;

/// The most bytes that a module's initialisers may have, apart from those that are all zeros.
const MAX_RETYPED: u64 = 1 << 24;

/// What replaces a module's variables and constants.
pub(crate) struct Variables {
    pub(crate) variables: PrimaryMap<Variable, VariableData>,
    pub(crate) constants: Dfg,
}

impl Objects<'_> {
    pub(super) fn declare(mut self, uses: Uses, info: &mut ModuleInfo) -> Result<Variables> {
        let module = self.cx.module;
        let types = self.cx.types;
        // The variables are numbered anew, and take their decorations along.
        let is_variable =
            |global: &GlobalValue, _: &mut _| matches!(global, GlobalValue::Variable(_));
        let mut decorations: HashMap<_, _> = info.decorations.extract_if(is_variable).collect();
        let mut declared = Variables { variables: PrimaryMap::new(), constants: Dfg::default() };
        let mut initialized_bytes = 0;
        for (variable, view) in uses.variables() {
            let shape = self.shape(view);
            let object = &self.objects[view.object as usize];
            let ty = self.variable_type(view, shape);
            let global = GlobalValue::Variable(variable);
            let data = match object.origin {
                Origin::Descriptor(..) => {
                    let source = object.name.map(|variable| &module.variables[variable]);
                    let text = source.and_then(|source| {
                        module.constants.as_c_string(types, source.initializer?)
                    });
                    let name = match text {
                        Some(text) => &*String::from_utf8_lossy(text),
                        None => source.map_or("", |holder| holder.name.trim_end_matches(".cb")),
                    };
                    let suffix = if object.ty == Type::I32 && object.is_writable() {
                        ".counter"
                    } else {
                        ""
                    };
                    let data =
                        VariableData::new(format!("{name}{suffix}").into(), ty, object.space);
                    VariableData {
                        linkage: Linkage::Internal,
                        initializer: Some(declared.constants.undef(ty)),
                        ..data
                    }
                }
                Origin::Global(variable) => {
                    let source = &module.variables[variable];
                    info.decorations.extend(
                        decorations
                            .remove(&GlobalValue::Variable(variable))
                            .map(|own| (global, own)),
                    );
                    let initializer =
                        source.initializer.filter(|&value| module.constants[value].op != Op::Undef);
                    let initializer = match initializer {
                        Some(value)
                            if object.space == spaces::PRIVATE
                                || object.space == spaces::OUTPUT =>
                        {
                            self.initializer(
                                source,
                                value,
                                shape,
                                &mut declared.constants,
                                &mut initialized_bytes,
                            )?
                        }
                        Some(value)
                            if object.space == spaces::WORKGROUP
                                && is_zero(&module.constants, value) =>
                        {
                            // Vulkan takes only `OpConstantNull` here, even for a number.
                            declared.constants.leaf(Op::Null, ty)
                        }
                        Some(_) if object.space == spaces::WORKGROUP => {
                            let message = format!(
                                "group-shared `{}` can start only as zero or undefined",
                                source.name
                            );
                            return Err(Fault::unsupported(message));
                        }
                        _ => declared.constants.undef(ty),
                    };
                    let linkage = if object.space == spaces::PRIVATE {
                        source.linkage
                    } else {
                        Linkage::Internal
                    };
                    let name = match object.space {
                        spaces::PUSH_CONSTANT => names::of_variable(&source.name),
                        _ => &source.name,
                    };
                    VariableData {
                        name: name.into(),
                        ty,
                        address_space: object.space,
                        linkage,
                        initializer: Some(initializer),
                        ..source.clone()
                    }
                }
                Origin::Null | Origin::Address(_) | Origin::Local(_) | Origin::Parameter(_) => {
                    unreachable!("these have no variable")
                }
            };
            declared.variables.push(data);
            if let Some((length_id, unit)) = object.length_id.zip(view.unit) {
                set_element_size(info, length_id, types.size(unit) as u32);
            }
        }
        self.decorate_resources(&uses, info);
        info.addressed_blocks = uses.addressed_blocks;
        info.struct_names = self.shapes.struct_names;
        Ok(declared)
    }

    /// A constant of the shape's type with the bytes of `value`, which are added to `total`.
    fn initializer(
        &self,
        variable: &VariableData,
        value: Value,
        shape: Shape,
        constants: &mut Dfg,
        total: &mut u64,
    ) -> Result<Value> {
        let old = &self.cx.module.constants;
        let types = self.cx.types;
        let ty = self.shapes[shape].plain;
        if is_zero(old, value) {
            return Ok(constants.zero(ty));
        }
        let size = types.size(variable.ty).max(self.shapes[shape].size.into());
        *total = total.saturating_add(size);
        if *total > MAX_RETYPED {
            let message = format!(
                "with that of `{}`, the initialisers are longer than {MAX_RETYPED} bytes",
                variable.name
            );
            return Err(Fault::limit(message));
        }
        let mut bytes = vec![0; size as usize];
        let mut copy = Dfg::default();
        let value = copy.import(old, value, &mut HashMap::new());
        write_bytes(&mut copy, types, value, &mut bytes).ok_or_else(|| {
            Fault::unsupported(format!(
                "a shader cannot have an address in the initialiser of `{}`",
                variable.name
            ))
        })?;
        Ok(read_bytes(constants, types, &self.shapes, shape, &bytes))
    }
}

/// Tells the host in what units the local arguments with this length are counted.
fn set_element_size(info: &mut ModuleInfo, id: u32, size: u32) {
    let kernels = info.reflection.iter_mut().flat_map(|reflection| &mut reflection.kernels);
    for argument in kernels.flat_map(|kernel| &mut kernel.arguments) {
        if let ArgumentKind::Local { length_id, element_size } = &mut argument.kind
            && *length_id == id
        {
            *element_size = size;
        }
    }
}

fn is_zero(constants: &Dfg, value: Value) -> bool {
    matches!(constants[value].op, Op::Null | Op::Int(0) | Op::Float(0))
}

/// Writes a constant to the start of zeroed memory. `None` if it is not made of numbers.
fn write_bytes(constants: &mut Dfg, types: &Types, value: Value, bytes: &mut [u8]) -> Option<()> {
    let ty = constants.ty(value);
    match constants[value].op {
        Op::Null | Op::Undef => {}
        _ if types.size(ty) == 0 => {}
        Op::Data(data) => bytes[..constants[data].len()].copy_from_slice(&constants[data]),
        _ if types.is_aggregate(ty) => {
            for index in 0..types.member_count(ty)? {
                let member = constants.constant_member(types, value, index)?;
                write_bytes(
                    constants,
                    types,
                    member,
                    &mut bytes[types.member_offset(ty, index)? as usize..],
                )?;
            }
        }
        _ => {
            let packed = constants.packed_bytes(types, value)?;
            bytes[..packed.len()].copy_from_slice(&packed);
        }
    }
    Some(())
}

fn read_bytes(
    constants: &mut Dfg,
    types: &Types,
    shapes: &Shapes<'_>,
    shape: Shape,
    bytes: &[u8],
) -> Value {
    let data = &shapes[shape];
    if types.is_aggregate(data.plain) && bytes[..data.size as usize].iter().all(|&byte| byte == 0) {
        return constants.zero(data.plain);
    }
    // A table of numbers stays packed, since a node for each would take many times its size.
    if let &Form::Sequence { element, stride, length } = &data.form
        && types.as_array(data.plain).is_some()
        && shapes[element].plain.is_scalar()
        && shapes[element].plain.scalar_bits() == Some(8 * stride)
    {
        let packed = constants.byte_list(bytes[..(stride * length) as usize].iter().copied());
        return constants.leaf(Op::Data(packed), data.plain);
    }
    let mut member =
        |at: u32, shape| read_bytes(constants, types, shapes, shape, &bytes[at as usize..]);
    let members: SmallVec<[Value; 8]> = match &data.form {
        Form::Leaf if !data.plain.is_scalar() => return constants.zero(data.plain),
        Form::Leaf => {
            let bits = little_endian(&bytes[..data.size as usize]);
            return constants.bits_constant(data.plain, bits);
        }
        &Form::Sequence { element, stride, length } => {
            (0..length).map(|index| member(index * stride, element)).collect()
        }
        Form::Struct(members) => {
            members.iter().map(|field| member(field.offset, field.shape)).collect()
        }
    };
    constants.aggregate(data.plain, &members)
}
