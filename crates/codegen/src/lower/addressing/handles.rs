//! What is done with a resource's handle: counters, sizes, sampling and calls.

use smallvec::SmallVec;
use spirv_llc_ir::{
    Access, Align, BinaryOp, Builder, IntPredicate, Op, Ordering, RmwOp, SyncScope, Type, Value,
    stack,
};
use spirv_llc_mc_desc::{Decoration, Opcode};

use super::addresses::Place;
use super::lowering::Lowering;
use super::objects::Root;
use super::offset::Arithmetic;
use super::views::{Element, View};
use crate::lower::addressing::address_types::is_address;
use crate::lower::resources::{ImageOp, Resource, is_handle};
use crate::support::error::{Fault, Result};
use crate::target::spaces;
use crate::target::spirv_op::SpirvBuilder;

/// An instruction is built once for each combination of its operands' roots.
const MAX_COMBINATIONS: usize = 1 << 12;

/// Builds an instruction from operands that are ready, knowing whether any came through a
/// non-uniform index.
type Build<'b> = dyn FnMut(&mut Builder<'_>, &[Value], bool) -> Result<Option<Value>> + 'b;

/// An operand that is a pointer or a handle.
struct AddressOperand {
    /// Its position among the operands.
    at: usize,
    place: Place,
    is_handle: bool,
}

impl Lowering<'_, '_> {
    pub(super) fn element(&self, b: &Builder<'_>, place: &Place) -> Option<Element> {
        let index = b.body.dfg.resolve(place.selectors.element?);
        let may_differ = place.is_merged || self.intrinsics.has_non_uniform_indices;
        Some(Element { index, is_non_uniform: may_differ && !b.body.dfg[index].op.is_constant() })
    }

    /// The image, sampler or other opaque value that a descriptor holds, and whether lanes may
    /// disagree on it.
    pub(super) fn load_descriptor(
        &mut self,
        b: &mut Builder<'_>,
        place: &Place,
        root: Root,
    ) -> Result<(Value, bool)> {
        let object = &self.objects[root];
        match object.resource() {
            Some(Resource::Image(image)) => image.require_capabilities(b),
            Some(Resource::Opaque(_)) => {}
            _ => return Err(Fault::unsupported("a buffer's handle cannot be used in this way")),
        }
        let ty = object.ty;
        let element = self.element(b, place).filter(|_| object.is_array_of_resources());
        let pointer =
            self.objects.chain(b, View { object: root.object, unit: None }, element, [], ty);
        let value = b.load(ty, pointer, Align::ONE);
        let is_non_uniform = element.is_some_and(|it| it.is_non_uniform);
        if is_non_uniform {
            b.decorate(value, Decoration::NonUniform, &[]);
        }
        Ok((value, is_non_uniform))
    }

    /// Adds to a counter. An increment gives the old value, and a decrement the new one.
    pub(super) fn update_counter(
        &mut self,
        b: &mut Builder<'_>,
        place: &Place,
        root: Root,
        step: Value,
    ) -> Result<Value> {
        let object = &self.objects[root];
        if object.ty != Type::I32 || object.space != spaces::STORAGE_BUFFER || !object.is_writable()
        {
            return Err(Fault::invalid("this resource is no counter"));
        }
        let element = self.element(b, place);
        let content = b.i32(0);
        let pointer = self.objects.chain(
            b,
            View { object: root.object, unit: None },
            element,
            [content],
            Type::I32,
        );
        let step = b.sext_or_trunc(step, Type::I32);
        let access = Access {
            align: Align::covering(4),
            ordering: Some(Ordering::Monotonic),
            scope: SyncScope::Device,
        };
        let old = b.inst(Op::AtomicRmw(RmwOp::Add, access), Type::I32, &[pointer, step]);
        let is_decrement = b.icmp_with(IntPredicate::Slt, step, 0);
        let new = b.add(old, step);
        Ok(b.select(is_decrement, new, old))
    }

    /// How many elements a structured buffer has, or how many bytes a byte-address buffer has.
    pub(super) fn buffer_length(
        &mut self,
        b: &mut Builder<'_>,
        place: &Place,
        root: Root,
    ) -> Result<Value> {
        let object = &self.objects[root];
        let stride = match b.types.as_array(object.ty) {
            Some((element, 0)) if object.space == spaces::STORAGE_BUFFER => {
                b.types.size(element).max(1)
            }
            _ => return Err(Fault::invalid("only a storage buffer of elements has a length")),
        };
        let view = View { object: root.object, unit: object.shape.is_none().then_some(Type::I32) };
        let shape = self.objects.shape(view);
        let element = self.element(b, place);
        let block =
            self.objects.chain(b, view, element, [], self.objects.element_type(view, shape));
        let member = b.literal(0u32);
        let length = b.spirv(Opcode::ArrayLength, Type::I32, &[block, member]);
        if view.unit.is_none() {
            return Ok(length);
        }
        let bytes = b.binary_with(BinaryOp::Mul, length, 4);
        Ok(if stride == 1 { bytes } else { b.divide(bytes, stride as u32) })
    }

    pub(super) fn image_operation(
        &mut self,
        b: &mut Builder<'_>,
        call: Value,
        op: ImageOp,
    ) -> Result<Option<Value>> {
        let ty = b.ty(call);
        let mut args = b.operands(call);
        let Resource::Image(image) = Resource::of(b.types, b.ty(args[0]))? else {
            return Err(Fault::invalid("this resource is no image"));
        };
        self.with_operands(b, ty, &mut args, &mut |b, args, is_non_uniform| {
            image.build(b, op, ty, args, |b, sampled| {
                if is_non_uniform {
                    b.decorate(sampled, Decoration::NonUniform, &[]);
                }
            })
        })
    }

    /// A call of a declaration, such as a `__spirv_*` builtin, that takes pointers or handles.
    pub(super) fn call(&mut self, b: &mut Builder<'_>, call: Value) -> Result<Option<Value>> {
        let node = b.body.dfg[call];
        let mut args = b.operands(call);
        self.with_operands(b, node.ty, &mut args, &mut |b, args, is_non_uniform| {
            let result = b.flagged(node.op, node.ty, node.flags, args);
            // Such as the sampled image of `__spirv_SampledImage`.
            if is_non_uniform && b.types.as_target(node.ty).is_some() {
                b.decorate(result, Decoration::NonUniform, &[]);
            }
            Ok(Some(result).filter(|_| node.ty != Type::VOID))
        })
    }

    /// Runs `build` with each handle among `args` loaded, and each pointer made an access chain.
    fn with_operands(
        &mut self,
        b: &mut Builder<'_>,
        ty: Type,
        args: &mut [Value],
        build: &mut Build<'_>,
    ) -> Result<Option<Value>> {
        let addresses = args.iter().enumerate().filter(|(_, arg)| is_address(b.types, b.ty(**arg)));
        let places: SmallVec<[AddressOperand; 2]> = addresses
            .map(|(at, &arg)| AddressOperand {
                at,
                place: self.addresses.place(arg),
                is_handle: is_handle(b.types, b.ty(arg)),
            })
            .collect();
        let combinations = places
            .iter()
            .fold(1usize, |count, operand| count.saturating_mul(operand.place.roots.len().max(2)));
        if combinations > MAX_COMBINATIONS {
            return Err(Fault::limit(format!(
                "this call may refer to more than {MAX_COMBINATIONS} combinations of variables and \
                 resources"
            )));
        }
        self.with_places(b, ty, args, &places, false, build)
    }

    /// Branches on the root of the first of `places`, and within each case on those of the rest.
    fn with_places(
        &mut self,
        b: &mut Builder<'_>,
        ty: Type,
        args: &mut [Value],
        places: &[AddressOperand],
        is_non_uniform: bool,
        build: &mut Build<'_>,
    ) -> Result<Option<Value>> {
        let Some((AddressOperand { at, place, is_handle }, rest)) = places.split_first() else {
            return build(b, args, is_non_uniform);
        };
        if !stack::has_room() {
            return Err(Fault::limit("a call has too many pointers for the stack"));
        }
        if !is_handle && place.roots.iter().all(|&root| root == Root::NULL) {
            return Err(Fault::unsupported("a shader cannot pass a null or undefined pointer"));
        }
        self.for_each_root(b, place, ty, |this, b, root| {
            let (operand, differs) = if *is_handle {
                this.load_descriptor(b, place, root)?
            } else {
                (this.argument(b, place, root)?, false)
            };
            args[*at] = operand;
            this.with_places(b, ty, args, rest, is_non_uniform || differs, build)
        })
    }
}
