//! Reduces each pointer and handle of a function to a root and an offset. It changes nothing.

use smallvec::SmallVec;
use spirv_llc_ir::{Body, CastOp, Dfg, GlobalValue, Intrinsic, Op, SecondaryMap, Type, Types, Value};

use super::objects::{Objects, Origin, Root};
use super::offset::{Offset, Term, gcd};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::spaces;
use crate::vulkan::intrinsics::{Intrinsics, ResourceOp};
use crate::vulkan::resources::{Descriptor, Resource, is_handle};

/// Whether a value of this type has a root.
#[inline]
pub(super) fn is_address(types: &Types, ty: Type) -> bool {
    ty.address_space().is_some() || is_handle(types, ty)
}

#[derive(Clone, Copy, Default)]
enum Base {
    #[default]
    Undefined,
    Root(Root),
    /// An entry of [`Addresses::merges`].
    Merge(usize),
}

/// The parts of a place that are known only at run time, other than its offset.
#[derive(Clone, Copy, Default)]
pub(super) struct Selectors {
    /// Which root it is, where it has several.
    pub(super) tag: Option<Value>,
    /// Which resource of an array.
    pub(super) element: Option<Value>,
    /// Which texel of an image.
    pub(super) coordinate: Option<Value>,
}

/// A place, relative to its base.
#[derive(Clone, Default)]
struct Address {
    base: Base,
    selectors: Selectors,
    offset: Offset,
}

/// What a pointer or a handle may refer to.
pub(super) struct Place {
    /// None if the value is undefined.
    pub(super) roots: SmallVec<[Root; 2]>,
    pub(super) selectors: Selectors,
    pub(super) offset: Offset,
    /// Whether control flow chose it, so that lanes may disagree on it.
    pub(super) is_merged: bool,
}

/// A phi or a select. Its offset is `residue + modulus * steps`.
pub(super) struct Merge {
    pub(super) inst: Value,
    pub(super) roots: SmallVec<[Root; 2]>,
    pub(super) modulus: u32,
    pub(super) residue: i32,
    pub(super) coordinate_type: Option<Type>,
    /// These stand in for the instruction once it is rewritten.
    pub(super) selectors: Selectors,
    pub(super) steps: Value,
}

#[derive(Default)]
pub(super) struct Addresses {
    /// For each value, one more than its entry in `list`.
    positions: SecondaryMap<Value, u32>,
    list: Vec<Address>,
    pub(super) merges: Vec<Merge>,
}

/// The operands that a phi or a select chooses among.
pub(super) fn choices(dfg: &Dfg, merge: Value) -> &[Value] {
    &dfg.operands(merge)[usize::from(dfg[merge].op == Op::Select)..]
}

impl Addresses {
    pub(super) fn of(cx: Context<'_>, intrinsics: &Intrinsics, objects: &mut Objects<'_>, body: &Body) -> Result<Self> {
        let mut tracer = Tracer { cx, intrinsics, objects, body, addresses: Self::default() };
        for inst in body.insts() {
            tracer.visit(inst).map_err(|fault| fault.at(inst))?;
        }
        let mut addresses = tracer.addresses;
        addresses.solve_merges(&body.dfg)?;
        Ok(addresses)
    }

    fn get(&self, value: Value) -> Option<&Address> {
        self.list.get(self.positions[value].checked_sub(1)? as usize)
    }

    fn set(&mut self, value: Value, address: Address) {
        self.list.push(address);
        self.positions[value] = self.list.len() as u32;
    }

    pub(super) fn contains(&self, value: Value) -> bool {
        self.positions[value] != 0
    }

    /// The entry in `merges` of the phi or select that `value` derives from.
    pub(super) fn merge_of(&self, value: Value) -> Option<usize> {
        if let Base::Merge(merge) = self.get(value)?.base { Some(merge) } else { None }
    }

    pub(super) fn place(&self, value: Value) -> Place {
        let Address { base, selectors, offset } = self.get(value).cloned().unwrap_or_default();
        let mut place = Place { roots: SmallVec::new(), selectors, offset, is_merged: false };
        match base {
            Base::Undefined => {}
            Base::Root(root) => place.roots.push(root),
            Base::Merge(merge) => {
                let merge = &self.merges[merge];
                place.roots.clone_from(&merge.roots);
                place.selectors =
                    Selectors { coordinate: selectors.coordinate.or(merge.selectors.coordinate), ..merge.selectors };
                place.offset = place.offset.plus(merge.residue as u32);
                if merge.modulus != 0 {
                    place.offset.terms.push(Term { index: merge.steps, stride: merge.modulus, max: None });
                }
                place.is_merged = true;
            }
        }
        place
    }

    /// Finds the roots of each merge, and the stride by which its offsets differ.
    fn solve_merges(&mut self, dfg: &Dfg) -> Result<()> {
        let mut users = vec![SmallVec::<[(usize, Value); 2]>::new(); self.merges.len()];
        let mut pending = Vec::new();
        for (at, merge) in self.merges.iter().enumerate().rev() {
            for &choice in choices(dfg, merge.inst).iter().rev() {
                match self.merge_of(choice) {
                    Some(source) => users[source].push((at, choice)),
                    None => pending.push((at, choice)),
                }
            }
        }
        // Every root is taken in before any is passed on, so that a chain of merges is walked about once.
        let mut changed = std::collections::BTreeSet::new();
        loop {
            while let Some((at, choice)) = pending.pop() {
                if self.absorb(dfg, at, choice)? {
                    changed.insert(at);
                }
            }
            let Some(next) = changed.pop_first() else { return Ok(()) };
            pending.extend_from_slice(&users[next]);
        }
    }

    /// Widens a merge to cover one of its choices, and says whether that changed it.
    fn absorb(&mut self, dfg: &Dfg, at: usize, choice: Value) -> Result<bool> {
        let Place { roots, selectors, offset, .. } = self.place(choice);
        let inherited = self.merge_of(choice).and_then(|source| self.merges[source].coordinate_type);
        let coordinate_type = selectors.coordinate.map(|coordinate| dfg.ty(coordinate)).or(inherited);
        let merge = &mut self.merges[at];
        if roots.is_empty() {
            return Ok(false);
        }
        let before = (merge.roots.len(), merge.modulus, merge.coordinate_type);
        if merge.roots.is_empty() {
            merge.residue = offset.constant;
        }
        merge.modulus = gcd(gcd(merge.modulus, offset.modulus()), merge.residue.abs_diff(offset.constant));
        if merge.modulus != 0 {
            merge.residue = i64::from(merge.residue).rem_euclid(merge.modulus.into()) as i32;
        }
        merge.roots.extend(roots);
        merge.roots.sort_by_key(|root| (root.object, root.member));
        merge.roots.dedup();
        if coordinate_type.is_some_and(|ty| *merge.coordinate_type.get_or_insert(ty) != ty) {
            let fault = Fault::unsupported("a pointer may refer to texels of images with different dimensions");
            return Err(fault.at(merge.inst));
        }
        Ok(before != (merge.roots.len(), merge.modulus, merge.coordinate_type))
    }
}

struct Tracer<'a, 'o> {
    cx: Context<'a>,
    intrinsics: &'a Intrinsics,
    objects: &'a mut Objects<'o>,
    body: &'a Body,
    addresses: Addresses,
}

fn start_of(root: Root) -> Address {
    Address { base: Base::Root(root), selectors: Selectors::default(), offset: Offset::at(root.member.unwrap_or(0)) }
}

impl Tracer<'_, '_> {
    fn visit(&mut self, inst: Value) -> Result<()> {
        let (dfg, types) = (&self.body.dfg, self.cx.types);
        let op = self.intrinsics.resource_op(dfg, inst);
        let is_binding = matches!(op, Some(ResourceOp::Handle { .. }));
        if !is_binding && !matches!(dfg[inst].op, Op::Debug(_)) {
            for &operand in dfg.operands(inst).iter().filter(|&&operand| is_address(types, dfg.ty(operand))) {
                self.visit_leaf(operand)?;
            }
        }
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
        let (node, types) = (&self.body.dfg[value], self.cx.types);
        let address = match node.op {
            _ if self.addresses.contains(value) => return Ok(()),
            _ if node.ty.is_vector() => return Err(Fault::unsupported("a shader cannot have a vector of pointers")),
            Op::Undef => Address::default(),
            Op::Null => start_of(Root::NULL),
            Op::Global(GlobalValue::Variable(variable)) => start_of(self.objects.global(variable)?),
            Op::Global(_) => return Err(Fault::unsupported("a shader cannot take the address of a function")),
            Op::Param(_) if !node.ty.is_pointer() => {
                return Err(Fault::unsupported("an exported function cannot take a resource"));
            }
            Op::Param(_) => {
                let space = node
                    .ty
                    .address_space()
                    .filter(|space| [spaces::FUNCTION, spaces::PRIVATE, spaces::WORKGROUP].contains(space));
                let space = space.ok_or_else(|| {
                    Fault::unsupported(format!("an exported function cannot take a `{}`", types.display(node.ty)))
                })?;
                start_of(self.objects.add(Origin::Parameter(value), space, self.guess_pointee(value))?)
            }
            _ => return Ok(()),
        };
        self.addresses.set(value, address);
        Ok(())
    }

    /// The largest type that a parameter is used as a pointer to.
    fn guess_pointee(&self, parameter: Value) -> Type {
        let dfg = &self.body.dfg;
        let used_as = self.body.insts().filter_map(|inst| match (dfg[inst].op, dfg.operands(inst)) {
            (Op::Gep(ty), &[pointer, ..]) if pointer == parameter => Some(ty),
            (Op::Load(_), &[pointer]) if pointer == parameter => Some(dfg.ty(inst)),
            (Op::Store(_), &[value, pointer]) | (Op::AtomicRmw(..) | Op::CmpXchg(..), &[pointer, value, ..])
                if pointer == parameter =>
            {
                Some(dfg.ty(value))
            }
            _ => None,
        });
        used_as.max_by_key(|&ty| self.cx.types.size(ty)).unwrap_or(Type::I32)
    }

    fn operand(&self, inst: Value) -> Address {
        self.addresses.get(self.body.dfg.operands(inst)[0]).cloned().unwrap_or_default()
    }

    fn trace(&mut self, inst: Value) -> Result<Address> {
        use Intrinsic::{LaunderInvariantGroup, PtrAnnotation, SsaCopy, StripInvariantGroup, ThreadLocalAddress};
        let (dfg, types) = (&self.body.dfg, self.cx.types);
        let what = if dfg.ty(inst).address_space().is_some() { "pointer" } else { "resource handle" };
        let origin = match dfg[inst].op {
            _ if dfg.ty(inst).is_vector() => {
                return Err(Fault::unsupported("a shader cannot have a vector of pointers"));
            }
            Op::Alloca(..) if !dfg.operands(inst).is_empty() => {
                return Err(Fault::unsupported("a shader cannot have an array whose length is known only at run time"));
            }
            Op::Alloca(ty, _) => return self.objects.add(Origin::Local(inst), spaces::FUNCTION, ty).map(start_of),
            Op::Gep(_) => {
                let mut address = self.operand(inst);
                address.offset.add_gep(dfg, types, inst);
                return Ok(address);
            }
            Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast)
            | Op::Freeze
            | Op::Intrinsic(
                LaunderInvariantGroup | StripInvariantGroup | ThreadLocalAddress | PtrAnnotation | SsaCopy,
            ) => {
                return Ok(self.operand(inst));
            }
            Op::Intrinsic(Intrinsic::InvariantStart | Intrinsic::StackSave) => return Ok(Address::default()),
            Op::Phi(_) | Op::Select => {
                self.addresses.merges.push(Merge {
                    inst,
                    roots: SmallVec::new(),
                    modulus: 0,
                    residue: 0,
                    coordinate_type: None,
                    selectors: Selectors::default(),
                    steps: inst,
                });
                return Ok(Address { base: Base::Merge(self.addresses.merges.len() - 1), ..Address::default() });
            }
            Op::Cast(CastOp::IntToPtr) | Op::Intrinsic(Intrinsic::PtrMask) => "made from an integer",
            Op::Load(_) | Op::AtomicRmw(..) => "loaded from memory",
            Op::ExtractValue(_) | Op::ExtractElement => "taken from an aggregate",
            _ => "returned by a call",
        };
        let fault = Fault::unsupported(format!("a shader cannot have a {what} {origin}"));
        Err(fault.help("under Vulkan's logical addressing, each one must be traceable to a variable or a binding"))
    }

    fn trace_call(&mut self, call: Value, op: ResourceOp) -> Result<Address> {
        let (dfg, types) = (&self.body.dfg, self.cx.types);
        let args = dfg.operands(call);
        let mut address = self.operand(call);
        match op {
            ResourceOp::Handle { is_implicit } => {
                let name = args.last().and_then(|&name| match dfg[name].op {
                    Op::Global(GlobalValue::Variable(name)) => Some(name),
                    _ => None,
                });
                address = start_of(self.objects.descriptor(Descriptor::bound_by(dfg, call, is_implicit)?, name)?);
                address.selectors.element = Some(args[3]);
            }
            ResourceOp::Counter { is_implicit } => {
                let buffer = if let Base::Root(root) = address.base { Some(&self.objects[root]) } else { None };
                let Some(&super::objects::Object { origin: Origin::Descriptor(buffer, _), name, .. }) = buffer else {
                    return Err(Fault::unsupported("a counter must be bound directly after its buffer"));
                };
                address.base = Base::Root(self.objects.descriptor(buffer.counter(dfg, call, is_implicit)?, name)?);
            }
            ResourceOp::ElementPointer => match Resource::of(types, dfg.ty(args[0]))? {
                Resource::Image(_) => address.selectors.coordinate = Some(args[1]),
                Resource::Buffer { content, .. } if dfg.ty(args[1]).is_int() => match types.as_array(content) {
                    Some((Type::I8, _)) => address.offset.add_expression(dfg, args[1], 1),
                    Some((element, _)) => address.offset.add_term(dfg, args[1], types.size(element) as u32, None),
                    None => {
                        address.offset = address.offset.plus(member_offset(types, content, dfg.as_unsigned(args[1]))?)
                    }
                },
                _ => return Err(Fault::invalid("this resource has no element of such an index")),
            },
            _ => {}
        }
        Ok(address)
    }
}

/// The offset of a member of a buffer that is no array.
fn member_offset(types: &Types, content: Type, index: Option<u64>) -> Result<u32> {
    let offset = index.and_then(|index| match types.as_target(content) {
        Some(layout) => layout.ints.get(usize::try_from(index).ok()?.checked_add(1)?).copied(),
        None => types.member_offset(content, index).map(|offset| offset as u32).or((index == 0).then_some(0)),
    });
    offset.ok_or_else(|| Fault::invalid("the buffer has no such member"))
}
