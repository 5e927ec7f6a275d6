//! The types that an instruction's id operands may have, and the conversions from C's view of them.
//!
//! The grammar knows no types. A [`Signature`] adds them, so that a call either fits or is refused.

use spirv_llc_ir::{AddressSpace, CastOp, FloatKind, IntPredicate, Op, Type, Types, Value};
use spirv_llc_mc_desc::StorageClass;

use super::call::Call;
use super::matrices;
use crate::support::error::Result;
use crate::target::spaces;
use crate::target::spirv_op::SpirvBuilder;
use crate::target::spirv_type::TargetKind;

/// A set of types.
pub(super) type Class = fn(Type) -> bool;

/// A condition on an instruction's result type and finished operands, beyond what its slots say.
pub(super) type Rule = fn(&Call<'_, '_>, Type, &[Value]) -> bool;

/// The type of a result or an id operand, in terms of the signature's generic type `T`.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    /// `T`. A scalar is splatted, and a struct of one member, such as SYCL's `half`, is unwrapped.
    T,
    /// One lane of `T`.
    Lane,
    /// `T`'s shape, with these lanes. A scalar is splatted.
    Lanes(Type),
    /// Integers of `T`'s shape and width.
    Bits,
    /// Booleans of `T`'s shape, for which integers may stand. True is 1 in a scalar and all ones in
    /// a vector.
    Truths,
    /// One boolean, for which an integer may stand.
    Truth,
    /// `{ T, T }`.
    Pair,
    /// `i32`, for which any integer may stand.
    Word,
    /// `size_t`, for which any integer may stand.
    Size,
    Exactly(Type),
    /// Any type of a class, in `T`'s shape.
    Shaped(Class),
    /// Any type of a class. As a pointee: the declared one, that of the call's matrix, or that of
    /// the pointer's origin.
    Any(Class),
    /// A pointee that only guides the device: the declared number, or else a byte.
    Hint,
    /// A target type of this kind.
    Handle(TargetKind),
    Pointer(Space, &'static Slot),
}

/// Where a pointer may point.
#[derive(Clone, Copy)]
pub(super) enum Space {
    Readable,
    Writable,
    /// Anything writable, cast to a generic pointer.
    Generic,
}

/// The types of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Signature {
    class: Class,
    pub(super) result: Slot,
    /// A slot for each `IdRef` operand. The last one serves any further operands too.
    operands: &'static [Slot],
    pub(super) rule: Option<Rule>,
}

impl Signature {
    pub(super) const fn new(result: Slot, operands: &'static [Slot]) -> Self {
        Self { class: anything, result, operands, rule: None }
    }

    /// Bounds `T`, which is the first operand's type where no slot is [`Slot::T`].
    pub(super) const fn over(self, class: Class) -> Self {
        Self { class, ..self }
    }

    pub(super) const fn such_that(self, rule: Rule) -> Self {
        Self { rule: Some(rule), ..self }
    }

    pub(super) fn operand(&self, index: usize) -> Option<Slot> {
        self.operands.get(index).or(self.operands.last()).copied()
    }

    /// `T`, given the types of the result and the id operands.
    pub(super) fn generic_type(
        &self,
        types: &Types,
        result: Type,
        operands: &[Type],
    ) -> Option<Type> {
        let slots = operands.iter().enumerate().map(|(index, &ty)| (self.operand(index), ty));
        let generic = slots
            .chain([(Some(self.result), result)])
            .filter(|(slot, _)| matches!(slot, Some(Slot::T)));
        let widest = generic.map(|(_, ty)| unwrapped(types, ty)).max_by_key(|ty| ty.lanes());
        Some(widest.or(operands.first().copied()).unwrap_or(Type::VOID))
            .filter(|&ty| (self.class)(ty))
    }
}

pub(super) fn anything(_: Type) -> bool {
    true
}

fn has_shape(ty: Type) -> bool {
    !ty.is_vector() || matches!(ty.lanes(), 2 | 3 | 4 | 8 | 16)
}

pub(super) fn ints(ty: Type) -> bool {
    matches!(ty.int_bits(), Some(8 | 16 | 32 | 64)) && has_shape(ty)
}

pub(super) fn floats(ty: Type) -> bool {
    ty.float_kind().is_some_and(|kind| kind <= FloatKind::Double) && has_shape(ty)
}

pub(super) fn numbers(ty: Type) -> bool {
    ints(ty) || floats(ty)
}

pub(super) fn bools(ty: Type) -> bool {
    ty.scalar() == Type::I1 && has_shape(ty)
}

pub(super) fn truths(ty: Type) -> bool {
    ints(ty) || bools(ty)
}

pub(super) fn values(ty: Type) -> bool {
    numbers(ty) || bools(ty)
}

pub(super) fn int(ty: Type) -> bool {
    ints(ty) && !ty.is_vector()
}

fn only_member(types: &Types, ty: Type) -> Option<Type> {
    types
        .as_struct(ty)
        .and_then(|structure| if let [member] = *structure.fields { Some(member) } else { None })
}

fn unwrapped(types: &Types, ty: Type) -> Type {
    only_member(types, ty).map_or(ty, |member| unwrapped(types, member))
}

impl Call<'_, '_> {
    /// The type that an instruction has in a slot where the call has `given`.
    pub(super) fn slot_type(&self, slot: Slot, generic: Type, given: Type) -> Option<Type> {
        let types = self.cx.types;
        let is_scalar_truth = given.is_int() && truths(given);
        let accept = |fits: bool, ty| fits.then_some(ty);
        let splattable = |ty: Type, given| accept(given == ty || given == ty.scalar(), ty);
        match slot {
            Slot::T => splattable(generic, unwrapped(types, given)),
            Slot::Lane => accept(given == generic.scalar(), given),
            Slot::Lanes(lane) => splattable(generic.with_scalar(lane), given),
            Slot::Bits => {
                accept(given == generic.with_scalar(Type::int(generic.scalar_bits()?)), given)
            }
            Slot::Truths => accept(
                truths(given) && given.lanes() == generic.lanes(),
                generic.with_scalar(Type::I1),
            ),
            Slot::Truth => accept(is_scalar_truth, Type::I1),
            Slot::Pair => accept(*types.as_struct(given)?.fields == [generic; 2], given),
            Slot::Word => accept(is_scalar_truth, Type::I32),
            Slot::Size => accept(is_scalar_truth, self.size_type()),
            Slot::Exactly(ty) => accept(given == ty, ty),
            Slot::Shaped(class) => accept(class(given) && given.lanes() == generic.lanes(), given),
            Slot::Any(class) => accept(class(given), given),
            Slot::Handle(kind) => accept(TargetKind::of(types, given) == Some(kind), given),
            Slot::Hint => Some(given),
            Slot::Pointer(..) => accept(given.is_pointer(), given),
        }
    }

    /// An argument as the operand in a slot.
    pub(super) fn fill_slot(
        &mut self,
        slot: Slot,
        generic: Type,
        mut value: Value,
    ) -> Result<Value> {
        let given = self.ty(value);
        match slot {
            Slot::Pointer(space, pointee) => {
                return self.fill_pointer(space, *pointee, generic, value);
            }
            // Where handles are spelled as pointers, so is the absence of one.
            Slot::Handle(
                kind @ (TargetKind::Event
                | TargetKind::DeviceEvent
                | TargetKind::Queue
                | TargetKind::ReserveId),
            ) if given.is_pointer() && self.b.body.dfg[value].op == Op::Null => {
                return Ok(self.b.zero(kind.plain_type(self.cx.types)));
            }
            _ => {}
        }
        let ty = self.fit(self.slot_type(slot, generic, given))?;
        while self.ty(value) != ty && only_member(self.cx.types, self.ty(value)).is_some() {
            value = self.b.extract_member(value, 0);
        }
        Ok(match slot {
            _ if self.ty(value) == ty => value,
            Slot::Truths | Slot::Truth => self.b.icmp_with(IntPredicate::Ne, value, 0),
            Slot::Word | Slot::Size => self.resize(value, ty),
            _ => self.b.splat(value, ty),
        })
    }

    /// An instruction's result as the type that the call has.
    pub(super) fn convert_result(&mut self, value: Value, ty: Type) -> Result<Value> {
        let native = self.ty(value);
        if native == ty {
            return Ok(value);
        }
        if let Some(member) = only_member(self.cx.types, ty) {
            let member = self.convert_result(value, member)?;
            return Ok(self.b.aggregate(ty, &[member]));
        }
        self.ensure(truths(native) && truths(ty) && native.lanes() == ty.lanes())?;
        Ok(if bools(native) && ty.is_vector() {
            self.b.sext_or_trunc(value, ty)
        } else {
            self.resize(value, ty)
        })
    }

    /// The storage class of a pointer.
    pub(super) fn storage_class(&self, ty: Type) -> Option<StorageClass> {
        self.cx.target.storage_class(ty.address_space().filter(|_| ty.is_pointer())?.number())
    }

    fn fill_pointer(
        &mut self,
        space: Space,
        pointee: Slot,
        generic: Type,
        mut pointer: Value,
    ) -> Result<Value> {
        let class = self.fit(self.storage_class(self.ty(pointer)))?;
        self.ensure(matches!(space, Space::Readable) || class != StorageClass::UniformConstant)?;
        self.ensure(!matches!(class, StorageClass::Input | StorageClass::CodeSectionINTEL))?;
        let pointee = match pointee {
            Slot::T => Some(generic),
            Slot::Lane => Some(generic.scalar()),
            Slot::Lanes(lane) => Some(generic.with_scalar(lane)),
            Slot::Exactly(ty) => Some(ty),
            Slot::Hint => {
                self.declared_pointee(pointer).filter(|&ty| numbers(ty)).or(Some(Type::I8))
            }
            Slot::Handle(kind) => Some(kind.plain_type(self.cx.types)),
            Slot::Any(class) => {
                let mut types = self.args.iter().map(|&arg| self.ty(arg)).chain([self.result]);
                let component = types.find_map(|ty| matrices::component(self.cx.types, ty));
                let guesses =
                    [self.declared_pointee(pointer), component, self.traced_pointee(pointer)];
                // Both ends of a copy have one type.
                let of_others = self
                    .args
                    .iter()
                    .map(|&arg| self.declared_pointee(arg).or(self.traced_pointee(arg)));
                guesses.into_iter().chain(of_others).flatten().find(|&ty| class(ty))
            }
            _ => None,
        };
        let pointee = self.fit(pointee)?;
        if matches!(class, StorageClass::DeviceOnlyINTEL | StorageClass::HostOnlyINTEL) {
            pointer =
                self.b.cast(CastOp::AddrSpaceCast, pointer, Type::pointer(spaces::CROSS_WORKGROUP));
        }
        if matches!(space, Space::Generic) && class != StorageClass::Generic {
            let number = self.cx.target.generic_address_space();
            pointer = self.b.cast(
                CastOp::AddrSpaceCast,
                pointer,
                Type::pointer(AddressSpace::new(number)),
            );
        }
        Ok(self.b.view(pointer, pointee))
    }
}
