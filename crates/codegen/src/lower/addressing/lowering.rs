//! Rewrites each instruction that makes or uses a pointer or a handle.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    BinaryOp, Body, Builder, CastOp, Dfg, Edit, EntityRef, GlobalValue, IntPredicate, Intrinsic,
    Op, Type, Value,
};

use super::Analysis;
use super::addresses::Addresses;
use super::objects::{Objects, Root};
use super::offset::Arithmetic;
use super::survey::Request;
use super::texels::TexelStores;
use super::uses::Uses;
use super::views::View;
use crate::lower::addressing::address_types::is_address;
use crate::lower::context::Context;
use crate::lower::resources::{ImageOp, Resource, is_handle};
use crate::lower::spv_intrinsics::{Intrinsics, ResourceOp};
use crate::support::error::{Fault, Result};

/// Afterwards the body names its variables by their numbers in the result.
pub(super) fn rewrite(
    intrinsics: &Intrinsics,
    objects: &mut Objects<'_>,
    analysis: Analysis,
    body: &mut Body,
) -> Result<Uses> {
    // A function that failed has left its uses behind.
    objects.uses.take();
    let cx = objects.cx;
    let old_values = body.dfg.len();
    let Analysis { addresses, padding } = analysis;
    let texel_stores = TexelStores::find(body, &addresses);
    let mut lowering = Lowering {
        cx,
        intrinsics,
        objects,
        addresses,
        padding,
        texel_stores,
        tags: HashMap::new(),
    };
    let involves_address = |dfg: &Dfg, inst: Value| {
        // A builtin variable is already read as it is declared.
        let is_traced = |&value: &Value| {
            is_address(cx.types, dfg.ty(value)) && !matches!(dfg[value].op, Op::Target(_))
        };
        dfg.operands(inst).iter().chain([&inst]).any(is_traced)
    };
    cx.rewrite(body, involves_address, |b, inst| lowering.lower(b, inst))?;
    lowering.complete_phis(body);
    // Nothing uses these any more, and their numbers now mean other variables.
    for value in (0..old_values).map(Value::new) {
        if let Op::Global(GlobalValue::Variable(_)) = body.dfg[value].op {
            body.dfg[value].op = Op::Undef;
        }
    }
    Ok(objects.uses.take())
}

/// The rewrite of one function. The files beside this one add its methods for accesses, handles and
/// merges.
pub(super) struct Lowering<'a, 'o> {
    pub(super) cx: Context<'a>,
    pub(super) intrinsics: &'a Intrinsics,
    pub(super) objects: &'a mut Objects<'o>,
    pub(super) addresses: Addresses,
    padding: HashSet<Value>,
    pub(super) texel_stores: TexelStores,
    /// The numbers by which roots are told apart at run time.
    pub(super) tags: HashMap<Root, u32>,
}

impl Lowering<'_, '_> {
    fn lower(&mut self, b: &mut Builder<'_>, inst: Value) -> Result<Edit> {
        let node = b.body.dfg[inst];
        let operands = b.operands(inst);
        if let Some((pointer, request)) = Request::of(&b.body.dfg, b.types, &self.padding, inst) {
            let place = self.addresses.place(pointer);
            let result = self.for_each_root(b, &place, node.ty, |this, b, root| {
                this.access(b, inst, &place, root, request)
            })?;
            return Ok(result.map_or(Edit::Remove, Edit::Replace));
        }
        let result = match node.op {
            // A local variable takes the type that the survey settled on.
            Op::Alloca(_, align) => {
                let root = self.addresses.place(inst).roots[0];
                let object = &self.objects[root];
                if !object.is_used || object.shape.is_none() && object.flat_unit.is_none() {
                    return Ok(Edit::Remove);
                }
                let shape =
                    self.objects.shape(View { object: root.object, unit: object.flat_unit });
                let node = &mut b.body.dfg[inst];
                node.op = Op::Alloca(self.objects.shapes[shape].plain, align);
                node.ty = Type::PTR;
                return Ok(Edit::Keep);
            }
            Op::Phi(_) | Op::Select => {
                self.split_merge(b, inst);
                None
            }
            Op::Call(_) if let Some(op) = self.intrinsics.resource_op(&b.body.dfg, inst) => {
                self.resource_op(b, inst, op)?
            }
            Op::Call(callee)
                if let name = &self.cx.function(callee).name
                    && name.starts_with("llvm.") =>
            {
                let family = name.split('.').take(5).collect::<Vec<_>>().join(".");
                return Err(Fault::unsupported(format!(
                    "the intrinsic `{family}` has no equivalent in a Vulkan shader"
                )));
            }
            Op::Call(_) => self.call(b, inst)?,
            // A kernel's image instructions are built before their handles are loaded.
            Op::Target(_) if operands.first().is_some_and(|&it| is_handle(b.types, b.ty(it))) => {
                self.call(b, inst)?
            }
            // Each access builds its own chain, so what only derives an address goes.
            _ if self.addresses.contains(inst) => None,
            Op::ICmp(predicate) => Some(self.compare(b, predicate, operands[0], operands[1])?),
            Op::Cast(CastOp::PtrToInt)
                if node.ty == Type::I32 && self.cx.target.has_opencl_source() =>
            {
                Some(self.describe(b, operands[0])?[1])
            }
            // The object's number goes in the high word, and the offset in the low one.
            Op::Cast(CastOp::PtrToInt) => {
                let [tag, offset] =
                    self.describe(b, operands[0])?.map(|part| b.zext_or_trunc(part, Type::I64));
                let base = b.binary_with(BinaryOp::Shl, tag, 32);
                let address = b.or(base, offset);
                Some(b.zext_or_trunc(address, node.ty))
            }
            Op::Debug(_) if self.is_declared_local(&b.body.dfg, operands[0]) => {
                return Ok(Edit::Keep);
            }
            Op::Debug(_) => None,
            Op::Intrinsic(intrinsic) if is_hint(intrinsic) => None,
            Op::CallIndirect(_) => {
                return Err(Fault::unsupported("a shader cannot call through a pointer"));
            }
            Op::Return => {
                return Err(Fault::unsupported(
                    "an exported function cannot return a pointer or a resource",
                ));
            }
            _ => {
                return Err(Fault::unsupported(
                    "a shader cannot use a pointer or a resource handle in this instruction",
                ));
            }
        };
        Ok(result.map_or(Edit::Remove, Edit::Replace))
    }

    /// Whether a pointer is an `alloca` that stays, with the members that it had.
    fn is_declared_local(&self, dfg: &Dfg, pointer: Value) -> bool {
        let is_kept = |root: &Root| {
            let object = &self.objects[*root];
            object.is_used && object.shape.is_some() && object.flat_unit.is_none()
        };
        matches!(dfg[pointer].op, Op::Alloca(..))
            && self.addresses.place(pointer).roots.first().is_some_and(is_kept)
    }

    fn resource_op(
        &mut self,
        b: &mut Builder<'_>,
        call: Value,
        op: ResourceOp,
    ) -> Result<Option<Value>> {
        let ty = b.ty(call);
        let args = b.operands(call);
        let place =
            self.addresses.place(if self.addresses.contains(call) { call } else { args[0] });
        match op {
            // A descriptor of an inline SPIR-V type is an ordinary value.
            ResourceOp::Handle { .. } if !is_address(b.types, ty) => {
                let (value, _) = self.load_descriptor(b, &place, place.roots[0])?;
                Ok(Some(value))
            }
            // Its uses are not rewritten, so they would outlive it.
            ResourceOp::Counter { .. } if !is_address(b.types, ty) => Err(Fault::invalid(format!(
                "`{}` is not the type of a counter",
                b.types.display(ty)
            ))),
            ResourceOp::Handle { .. }
            | ResourceOp::Counter { .. }
            | ResourceOp::ElementPointer
            | ResourceOp::BasePointer => Ok(None),
            ResourceOp::UpdateCounter => self.for_each_root(b, &place, ty, |this, b, root| {
                this.update_counter(b, &place, root, args[1]).map(Some)
            }),
            ResourceOp::Image(ImageOp::Size(None))
                if ty == Type::I32
                    && matches!(Resource::of(b.types, b.ty(args[0]))?, Resource::Buffer { .. }) =>
            {
                self.for_each_root(b, &place, ty, |this, b, root| {
                    this.buffer_length(b, &place, root).map(Some)
                })
            }
            ResourceOp::Image(op) => self.image_operation(b, call, op),
        }
    }

    /// A pointer as a number: which object it is in, and how far into it.
    fn describe(&mut self, b: &mut Builder<'_>, pointer: Value) -> Result<[Value; 2]> {
        let place = self.addresses.place(pointer);
        let mut objects = place.roots.iter().map(|&root| &self.objects[root]);
        if place.selectors.coordinate.is_some()
            || objects.any(|object| object.is_array_of_resources())
        {
            return Err(Fault::unsupported(
                "a pointer into an image or an array of resources has no numeric value",
            ));
        }
        Ok([self.tag(b, &place), b.evaluate(&place.offset)])
    }

    /// Objects are ordered by their numbers, and places in one object by their offsets.
    fn compare(
        &mut self,
        b: &mut Builder<'_>,
        predicate: IntPredicate,
        left: Value,
        right: Value,
    ) -> Result<Value> {
        let [left_tag, left_offset] = self.describe(b, left)?;
        let [right_tag, right_offset] = self.describe(b, right)?;
        let by_offset = b.icmp(predicate, left_offset, right_offset);
        let by_tag = b.icmp(predicate, left_tag, right_tag);
        let is_same_object = b.icmp(IntPredicate::Eq, left_tag, right_tag);
        Ok(b.select(is_same_object, by_offset, by_tag))
    }
}

/// Whether an intrinsic that takes a pointer does nothing that a program can see.
fn is_hint(intrinsic: Intrinsic) -> bool {
    use Intrinsic::{
        FakeUse, InvariantEnd, LifetimeEnd, LifetimeStart, Prefetch, StackRestore, VarAnnotation,
    };
    matches!(
        intrinsic,
        LifetimeStart
            | LifetimeEnd
            | InvariantEnd
            | Prefetch
            | VarAnnotation
            | FakeUse
            | StackRestore
    )
}
