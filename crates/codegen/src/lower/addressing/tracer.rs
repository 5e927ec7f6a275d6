//! Follows each pointer and handle of a function back to a root, or to a phi or select. It changes
//! nothing.
//!
//! ```text
//! %v = alloca [8 x i32]                     the root %v, at 0
//! %p = getelementptr i32, ptr %v, i32 %i    the root %v, at 4 * %i
//! %q = getelementptr i8, ptr %p, i32 4      the root %v, at 4 * %i + 4
//! %r = select i1 %c, ptr %q, ptr @g         a merge of %v and @g, at some multiple of 4
//! ```

use spirv_llc_ir::{
    AddressSpace, Body, CastOp, Dfg, GlobalValue, Intrinsic, Op, SecondaryMap, Type, Types, Value,
};
use spirv_llc_transforms::narrowing::Ranges;

use super::addresses::{Address, Addresses, Base, Selectors};
use super::objects::{Object, Objects, Origin, Root};
use super::offset::Offset;
use crate::lower::addressing::address_types::is_address;
use crate::lower::context::Context;
use crate::lower::resources::{Descriptor, Resource};
use crate::lower::spv_intrinsics::{Intrinsics, ResourceOp};
use crate::support::error::{Fault, Result};
use crate::target::spaces;
use crate::target::spirv_type::SpirvType;

/// The argument of `llvm.spv.resource.handlefrombinding` that picks one resource of an array.
const BINDING_INDEX: usize = 3;

pub(super) fn trace(
    intrinsics: &Intrinsics,
    objects: &mut Objects<'_>,
    body: &Body,
) -> Result<Addresses> {
    let cx = objects.cx;
    let pointees = guess_pointees(objects.cx.types, body);
    let mut tracer = Tracer {
        cx,
        intrinsics,
        objects,
        body,
        pointees,
        ranges: None,
        addresses: Addresses::default(),
    };

    // Blocks follow their dominators, so an operand's address is known before its use. Only a phi's
    // may not be, and a merge starts out knowing nothing.
    for inst in body.insts() {
        tracer.visit(inst).map_err(|fault| fault.at(inst))?;
    }

    // With all of their choices known, the merges learn their offsets and their roots.
    let mut addresses = tracer.addresses;
    addresses.solve_merges(objects, &body.dfg)?;
    addresses.list_roots(body)?;
    Ok(addresses)
}

/// The largest type that each parameter is used as a pointer to. An exported function has to
/// declare one, and the IR gives none.
fn guess_pointees(types: &Types, body: &Body) -> SecondaryMap<Value, Option<Type>> {
    let dfg = &body.dfg;
    let mut pointees = SecondaryMap::new();
    if !body.params.iter().any(|&param| dfg.ty(param).is_pointer()) {
        return pointees;
    }
    for inst in body.insts() {
        let (pointer, ty) = match (dfg[inst].op, dfg.operands(inst)) {
            (Op::Gep(ty), &[pointer, ..]) => (pointer, ty),
            (Op::Load(_), &[pointer]) => (pointer, dfg.ty(inst)),
            (Op::Store(_), &[value, pointer])
            | (Op::AtomicRmw(..) | Op::CmpXchg(..), &[pointer, value, ..]) => {
                (pointer, dfg.ty(value))
            }
            _ => continue,
        };
        let is_largest = pointees[pointer].is_none_or(|known| types.size(known) <= types.size(ty));
        if matches!(dfg[pointer].op, Op::Param(_)) && is_largest {
            pointees[pointer] = Some(ty);
        }
    }
    pointees
}

struct Tracer<'a, 'o> {
    cx: Context<'a>,
    intrinsics: &'a Intrinsics,
    objects: &'a mut Objects<'o>,
    body: &'a Body,
    /// The largest type that each parameter is used as a pointer to.
    pointees: SecondaryMap<Value, Option<Type>>,
    /// Found when they are first needed.
    ranges: Option<Ranges>,
    addresses: Addresses,
}

fn start_of(root: Root) -> Address {
    Address {
        base: Base::Root(root),
        selectors: Selectors::default(),
        offset: Offset::at(root.member.unwrap_or(0)),
    }
}

impl Tracer<'_, '_> {
    fn visit(&mut self, inst: Value) -> Result<()> {
        let dfg = &self.body.dfg;
        let types = self.cx.types;
        let op = self.intrinsics.resource_op(dfg, inst);

        // Operands that no block lists get their addresses at their first use. A binding's only
        // pointer is its name, and debug info must not make a variable.
        let is_binding = matches!(op, Some(ResourceOp::Handle { .. }));
        if !is_binding && !matches!(dfg[inst].op, Op::Debug(_)) {
            for &operand in
                dfg.operands(inst).iter().filter(|&&operand| is_address(types, dfg.ty(operand)))
            {
                self.visit_leaf(operand)?;
            }
        }

        // A binding has an address even where its type is an inline one, which is no handle.
        if is_binding || is_address(types, dfg.ty(inst)) {
            let address = match op {
                Some(op) => self.trace_call(inst, op)?,
                None => self.trace(inst)?,
            };
            self.addresses.set(inst, address);
        }
        Ok(())
    }

    /// Gives an address to a value that no block lists.
    fn visit_leaf(&mut self, value: Value) -> Result<()> {
        let node = &self.body.dfg[value];
        let types = self.cx.types;
        let address = match node.op {
            _ if self.addresses.contains(value) => return Ok(()),
            _ if node.ty.is_vector() => {
                return Err(Fault::unsupported("a shader cannot have a vector of pointers"));
            }
            Op::Undef => Address::default(),
            Op::Null => start_of(Root::NULL),
            Op::Global(GlobalValue::Variable(variable)) => start_of(self.objects.global(variable)?),
            Op::Global(_) => {
                return Err(Fault::unsupported("a shader cannot take the address of a function"));
            }
            Op::Param(_) if !node.ty.is_pointer() => {
                return Err(Fault::unsupported("an exported function cannot take a resource"));
            }
            Op::Param(_) => {
                let can_be_passed = |space: &AddressSpace| {
                    [spaces::FUNCTION, spaces::PRIVATE, spaces::WORKGROUP].contains(space)
                };
                let Some(space) = node.ty.address_space().filter(can_be_passed) else {
                    let ty = types.display(node.ty);
                    return Err(Fault::unsupported(format!(
                        "an exported function cannot take a `{ty}`"
                    )));
                };
                let pointee = self.pointees[value].unwrap_or(Type::I32);
                start_of(self.objects.add(Origin::Parameter(value), space, pointee)?)
            }
            _ => return Ok(()),
        };
        self.addresses.set(value, address);
        Ok(())
    }

    /// The address of an instruction's first operand.
    fn operand(&self, inst: Value) -> Address {
        self.addresses.get(self.body.dfg.operands(inst)[0]).cloned().unwrap_or_default()
    }

    /// The address that an instruction gives, unless it is an intrinsic on a resource.
    fn trace(&mut self, inst: Value) -> Result<Address> {
        use Intrinsic::{
            LaunderInvariantGroup, PtrAnnotation, SsaCopy, StripInvariantGroup, ThreadLocalAddress,
        };
        let dfg = &self.body.dfg;
        let types = self.cx.types;
        let what =
            if dfg.ty(inst).address_space().is_some() { "pointer" } else { "resource handle" };
        let origin = match dfg[inst].op {
            _ if dfg.ty(inst).is_vector() => {
                return Err(Fault::unsupported("a shader cannot have a vector of pointers"));
            }
            Op::Alloca(..) if !dfg.operands(inst).is_empty() => {
                return Err(Fault::unsupported(
                    "a shader cannot have an array whose length is known only at run time",
                ));
            }
            Op::Alloca(ty, _) => {
                return self.objects.add(Origin::Local(inst), spaces::FUNCTION, ty).map(start_of);
            }
            Op::Gep(_) => {
                let mut address = self.operand(inst);
                address.offset.add_gep(dfg, types, inst);
                if let Base::Root(root) = address.base
                    && self.objects[root].is_constant_block()
                {
                    self.bound_indices(&mut address.offset);
                }
                return Ok(address);
            }
            Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast)
            | Op::Freeze
            | Op::Intrinsic(
                LaunderInvariantGroup
                | StripInvariantGroup
                | ThreadLocalAddress
                | PtrAnnotation
                | SsaCopy,
            ) => {
                return Ok(self.operand(inst));
            }
            Op::Intrinsic(Intrinsic::InvariantStart | Intrinsic::StackSave) => {
                return Ok(Address::default());
            }
            Op::Phi(_) | Op::Select => return Ok(self.addresses.add_merge(inst)),
            Op::Cast(CastOp::IntToPtr) if dfg.ty(inst) == Type::pointer(spaces::DEVICE_ADDRESS) => {
                let origin = Origin::Address(dfg.operands(inst)[0]);
                let bytes = types.array(Type::I8, 0);
                return self.objects.add(origin, spaces::DEVICE_ADDRESS, bytes).map(start_of);
            }
            Op::Cast(CastOp::IntToPtr) | Op::Intrinsic(Intrinsic::PtrMask) => {
                "made from an integer"
            }
            // Clang declares an entry point's `out` or `inout` parameter as an input that holds its
            // address.
            Op::Load(_) if dfg.ty(dfg.operands(inst)[0]) == Type::pointer(spaces::INPUT) => {
                let fault = Fault::unsupported(format!("a shader's input cannot be a {what}"));
                return Err(fault.help(
                    "clang writes this for an entry point's `out` or `inout` parameter; return \
                     the value instead, or a struct whose members have the semantics",
                ));
            }
            Op::Load(_) | Op::AtomicRmw(..) => "loaded from memory",
            Op::ExtractValue(_) | Op::ExtractElement => "taken from an aggregate",
            _ => "returned by a call",
        };
        let fault = Fault::unsupported(format!("a shader cannot have a {what} {origin}"));
        Err(fault.help(
            "under Vulkan's logical addressing, each one must be traceable to a variable or a \
             binding",
        ))
    }

    /// Gives indices such as loops' counters their bounds, so that a load has fewer cases.
    fn bound_indices(&mut self, offset: &mut Offset) {
        for term in &mut offset.terms {
            let ranges = self.ranges.get_or_insert_with(|| Ranges::new(self.body));
            let known = ranges.greatest_if_natural(&self.body.dfg, term.index);
            term.max = known.into_iter().chain(term.max).min();
        }
    }

    /// The address that an intrinsic on a resource gives.
    fn trace_call(&mut self, call: Value, op: ResourceOp) -> Result<Address> {
        let dfg = &self.body.dfg;
        let types = self.cx.types;
        let args = dfg.operands(call);
        let mut address = self.operand(call);
        match op {
            // A binding is a root, and its index picks one resource of an array.
            ResourceOp::Handle { is_implicit } => {
                let name = args.last().and_then(|&name| match dfg[name].op {
                    Op::Global(GlobalValue::Variable(name)) => Some(name),
                    _ => None,
                });
                let descriptor = Descriptor::bound_by(dfg, call, is_implicit)?;
                address = start_of(self.objects.descriptor(descriptor, name)?);
                address.selectors.element = Some(args[BINDING_INDEX]);
            }

            // A counter is a root of its own. It keeps the index of its buffer.
            ResourceOp::Counter { is_implicit } => {
                let buffer = if let Base::Root(root) = address.base {
                    Some(&self.objects[root])
                } else {
                    None
                };
                let Some(&Object { origin: Origin::Descriptor(buffer, _), name, .. }) = buffer
                else {
                    return Err(Fault::unsupported(
                        "a counter must be bound directly after its buffer",
                    ));
                };
                let counter = buffer.counter(dfg, call, is_implicit)?;
                address.base = Base::Root(self.objects.descriptor(counter, name)?);
            }
            // A texel has a coordinate, and anything in a buffer an offset.
            ResourceOp::ElementPointer => match Resource::of(types, dfg.ty(args[0]))? {
                Resource::Image(_) => address.selectors.coordinate = Some(args[1]),
                Resource::Buffer { content, .. } if dfg.ty(args[1]).is_int() => {
                    add_element(&mut address.offset, dfg, types, content, args[1])?
                }
                _ => return Err(Fault::invalid("this resource has no element of such an index")),
            },
            _ => {}
        }
        Ok(address)
    }
}

/// Moves an offset to an element or a member of a buffer that holds `content`.
fn add_element(
    offset: &mut Offset,
    dfg: &Dfg,
    types: &Types,
    content: Type,
    index: Value,
) -> Result<()> {
    match types.as_array(content) {
        // In a byte-address buffer, only the arithmetic behind the index tells how it is aligned.
        Some((Type::I8, _)) => offset.add_expression(dfg, index, 1, false),
        Some((element, _)) => offset.add_term(dfg, index, types.size(element) as u32, None),
        None => *offset = offset.plus(member_offset(types, content, dfg.as_unsigned(index))?),
    }
    Ok(())
}

/// The offset of a member of a buffer that is no array.
fn member_offset(types: &Types, content: Type, index: Option<u64>) -> Result<u32> {
    let offset = index.and_then(|index| match SpirvType::of(types, content) {
        Some(SpirvType::Layout { offsets, .. }) => {
            offsets.get(usize::try_from(index).ok()?).copied()
        }
        _ => types
            .member_offset(content, index)
            .map(|offset| offset as u32)
            .or((index == 0).then_some(0)),
    });
    offset.ok_or_else(|| Fault::invalid("the buffer has no such member"))
}
