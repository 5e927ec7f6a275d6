//! Follows the address of each alloca to its uses.
//!
//! ```text
//! %a = alloca [4 x { i32, i32 }]            object 0, offset 0
//! %p = getelementptr i8, ptr %a, i32 4      object 0, offset 4
//! %q = getelementptr i64, ptr %p, i32 %i    object 0, offset 4, stride 8
//! call void @f(ptr %q)                      object 0 escapes
//! ```

use num_integer::gcd;
use spirv_llc_ir::{Body, CastOp, Dfg, Flags, Intrinsic, Op, SecondaryMap, Type, Types, Value};

/// Where a pointer into an alloca points.
#[derive(Clone, Copy)]
pub(super) struct Address {
    /// An index into [`Addresses::objects`].
    pub(super) object: u32,
    /// The offset in bytes, or one that it may have.
    pub(super) offset: i64,
    /// The true offset differs from `offset` by a multiple of this. It is 0 for a constant.
    pub(super) stride: u64,
}

/// An alloca.
pub(super) struct Object {
    pub(super) ty: Type,
    /// Allocas whose addresses meet in a phi, select or comparison form a group, named by its
    /// first.
    pub(super) group: u32,
    /// Whether its address has a use that is not understood.
    pub(super) escapes: bool,
}

pub(super) struct Addresses {
    pub(super) objects: Vec<Object>,
    of_value: SecondaryMap<Value, Option<Address>>,
    /// The loads, stores, copies and fills, each with the index of an operand that is an address.
    pub(super) accesses: Vec<(Value, usize)>,
}

impl Addresses {
    pub(super) fn new(types: &Types, body: &Body) -> Self {
        let mut this =
            Self { objects: Vec::new(), of_value: SecondaryMap::new(), accesses: Vec::new() };

        // Blocks follow their dominators, so a pointer's base is met before it is.
        for inst in body.insts().filter(|&inst| body.dfg.ty(inst).is_pointer()) {
            if let Some(address) = this.derive(types, &body.dfg, inst) {
                this.of_value[inst] = Some(address);
            }
        }

        // Uses wait for a second walk, since a phi may use an address that comes after it.
        if !this.objects.is_empty() {
            body.insts().for_each(|inst| this.note_uses(&body.dfg, inst));
        }

        // Each object then names its group's first directly.
        for object in 0..this.objects.len() {
            this.objects[object].group = this.group(object as u32);
        }
        this
    }

    pub(super) fn of(&self, value: Value) -> Option<Address> {
        self.of_value[value]
    }

    fn derive(&mut self, types: &Types, dfg: &Dfg, inst: Value) -> Option<Address> {
        let operands = dfg.operands(inst);
        match dfg[inst].op {
            Op::Alloca(ty, _) if operands.is_empty() => {
                let object = self.objects.len() as u32;
                self.objects.push(Object { ty, group: object, escapes: false });
                Some(Address { object, offset: 0, stride: 0 })
            }
            Op::Gep(_) => {
                let base = self.of(operands[0])?;
                let terms = dfg.gep_offset(types, inst);
                // Any sum of multiples of the strides is a multiple of their common divisor.
                let stride =
                    terms.scaled.iter().fold(base.stride, |stride, term| gcd(stride, term.1));
                Some(Address { offset: base.offset.wrapping_add(terms.constant), stride, ..base })
            }
            Op::Cast(CastOp::AddrSpaceCast) | Op::Freeze => self.of(operands[0]),
            // A phi's other operands may come later. They are checked with the uses.
            Op::Phi(_) | Op::Select => operands
                .iter()
                .find_map(|&one| self.of(one))
                .map(|one| Address { stride: 1, ..one }),
            _ => None,
        }
    }

    /// Records the accesses of `inst`, the groups that it joins, and the addresses that escape
    /// through it.
    fn note_uses(&mut self, dfg: &Dfg, inst: Value) {
        let node = &dfg[inst];
        let operands = dfg.operands(inst);
        let is_plain = !node.flags.contains(Flags::VOLATILE);
        let mut first_object = None;
        let mut meets_only_addresses = None;
        for (at, &operand) in operands.iter().enumerate() {
            let Some(Address { object, .. }) = self.of(operand) else { continue };
            let is_access = match node.op {
                Op::Load(access) => access.ordering.is_none(),
                // An address that is the stored value escapes.
                Op::Store(access) => access.ordering.is_none() && at == 1,
                Op::MemCopy(..) | Op::MemMove(..) | Op::MemSet(_) => true,
                _ => false,
            };
            let is_understood = match node.op {
                _ if is_access && is_plain => {
                    self.accesses.push((inst, at));
                    true
                }
                // These will work on offsets in one group, so every pointer among their operands
                // must have one. A wide phi is searched only once.
                Op::Phi(_) | Op::Select | Op::ICmp(_) => {
                    self.unite(*first_object.get_or_insert(object), object);
                    let is_address = |&other: &Value| {
                        self.of(other).is_some()
                            || dfg[other].op == Op::Undef
                            || !dfg.ty(other).is_pointer()
                    };
                    (self.of(inst).is_some() || node.ty == Type::I1)
                        && *meets_only_addresses
                            .get_or_insert_with(|| operands.iter().all(is_address))
                }
                Op::Debug(_) | Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                    true
                }
                // `derive` has followed it, or nothing can.
                _ => self.of(inst).is_some(),
            };
            self.objects[object as usize].escapes |= !is_understood;
        }
    }

    /// The first object of a group, by union-find with path halving.
    fn group(&mut self, mut object: u32) -> u32 {
        while self.objects[object as usize].group != object {
            let above = self.objects[self.objects[object as usize].group as usize].group;
            self.objects[object as usize].group = above;
            object = above;
        }
        object
    }

    fn unite(&mut self, one: u32, other: u32) {
        let one = self.group(one);
        let other = self.group(other);
        self.objects[one.max(other) as usize].group = one.min(other);
    }
}
