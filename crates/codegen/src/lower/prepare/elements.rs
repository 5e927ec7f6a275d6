//! Intrinsics that update memory an element at a time: patterns, element-wise atomic copies, and
//! histograms.

use spirv_llc_ir::{
    Access, Align, BinaryOp, Edit, Flags, FlowBuilder, Intrinsic, Op, Ordering, Type, Value,
};

use super::calls::{first_part, is_named, malformed};
use super::expander::Expander;
use crate::support::error::Result;

/// The widest element that a device can access atomically.
const MAX_ATOMIC_BYTES: u64 = 8;

const PATTERN: &str = "experimental.memset.pattern";
const HISTOGRAM: &str = "experimental.vector.histogram.";

/// Whether the intrinsic of this name, without `llvm.`, is one of these.
pub(super) fn updates_elements(name: &str) -> bool {
    let is_atomic = |stem| {
        name.strip_prefix(stem).is_some_and(|rest| is_named(rest, ".element.unordered.atomic"))
    };
    is_named(name, PATTERN)
        || name.starts_with(HISTOGRAM)
        || ["memcpy", "memmove", "memset"].into_iter().any(is_atomic)
}

impl Expander<'_, '_> {
    pub(super) fn update_elements(&mut self, name: &str, args: &[Value]) -> Result<Option<Edit>> {
        match name.strip_prefix(HISTOGRAM) {
            Some(update) => self.histogram(update, args),
            None if is_named(name, PATTERN) => self.fill_with_pattern(args).map(Some),
            None => self.atomic_elements(name, args),
        }
    }

    /// `llvm.experimental.memset.pattern`. The call's own alignment is not kept.
    fn fill_with_pattern(&mut self, args: &[Value]) -> Result<Edit> {
        let [to, pattern, count, is_volatile] = *args else { return Err(malformed()) };
        let ty = self.ty(pattern);
        if !self.ty(to).is_pointer() || !self.types.is_sized(ty) || !self.ty(count).is_int() {
            return Err(malformed());
        }
        let flags = if self.immediate(is_volatile) == 0 { Flags::empty() } else { Flags::VOLATILE };
        let count = self.as_index(count, to);
        self.for_each_index(count, |e, index| {
            let address = e.gep(ty, to, &[index]);
            e.flagged(Op::Store(Access::plain(Align::ONE)), Type::VOID, flags, &[pattern, address]);
        });
        Ok(Edit::Remove)
    }

    /// `llvm.mem*.element.unordered.atomic`. `None` for elements that are too wide.
    fn atomic_elements(&mut self, name: &str, args: &[Value]) -> Result<Option<Edit>> {
        let [to, from, length, size] = *args else { return Err(malformed()) };
        let size = self.immediate(size);
        let is_fill = first_part(name) == "memset";
        let is_source =
            if is_fill { self.ty(from) == Type::I8 } else { self.ty(from).is_pointer() };
        if !self.ty(to).is_pointer()
            || !is_source
            || !self.ty(length).is_int()
            || !size.is_power_of_two()
        {
            return Err(malformed());
        }
        if size > MAX_ATOMIC_BYTES {
            return Ok(None);
        }
        let ty = Type::int(8 * size as u32);
        let access =
            Access { ordering: Some(Ordering::Unordered), ..Access::plain(Align::covering(size)) };
        let length = self.as_index(length, to);
        let count = self.shifted(BinaryOp::LShr, length, size.ilog2());
        let last = self.binary_with(BinaryOp::Sub, count, 1);
        let goes_forward = (first_part(name) == "memmove" && self.may_overlap(to, from))
            .then(|| self.is_below(to, from));

        let mut outcome = Ok(Edit::Remove);
        self.for_each_index(count, |e, step| {
            let index = goes_forward.map_or(step, |goes_forward| {
                let mirrored = e.sub(last, step);
                e.select(goes_forward, step, mirrored)
            });
            let element = if is_fill {
                let byte = e.zext_or_trunc(from, ty);
                Ok(e.binary_with(BinaryOp::Mul, byte, (u64::MAX / 0xff) >> (64 - 8 * size)))
            } else {
                let source = e.gep(ty, from, &[index]);
                e.atomic_load(access, ty, source)
            };
            let address = e.gep(ty, to, &[index]);
            outcome = element.and_then(|element| e.atomic_store(access, element, address));
        });
        outcome.map(Some)
    }

    /// `llvm.experimental.vector.histogram.<update>`. `None` for an update that we do not know.
    fn histogram(&mut self, update: &str, args: &[Value]) -> Result<Option<Edit>> {
        let [buckets, amount, mask] = *args else { return Err(malformed()) };
        let shape = self.ty(buckets);
        let ty = self.ty(amount);
        let are_addresses = shape.is_vector() && shape.scalar().is_pointer();
        if !are_addresses || !ty.is_int() || self.ty(mask) != shape.with_scalar(Type::I1) {
            return Err(malformed());
        }
        let intrinsic = match Intrinsic::of_function(&format!("llvm.{update}")) {
            known @ Some(Intrinsic::UAddSat | Intrinsic::UMax | Intrinsic::UMin) => known,
            _ if first_part(update) == "add" => None,
            _ => return Ok(None),
        };
        let mut outcome = Ok(());
        for (lane, is_on) in (0..).zip(self.lanes(mask)) {
            let bucket = self.lane_address(buckets, lane);
            self.when(is_on, None, |e| {
                let old = e.load(ty, bucket, Align::ONE);
                let new = match intrinsic {
                    Some(intrinsic) => e.value_of(intrinsic, ty, &[old, amount]),
                    None => Ok(e.add(old, amount)),
                };
                outcome = new.map(|new| _ = e.store(new, bucket, Align::ONE));
                None
            });
        }
        outcome.map(|()| Some(Edit::Remove))
    }

    /// An unsigned count, as wide as `pointer`.
    fn as_index(&mut self, count: Value, pointer: Value) -> Value {
        let address_type = self.address_type(pointer);
        self.zext_or_trunc(count, address_type)
    }
}
