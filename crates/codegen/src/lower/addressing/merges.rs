//! Phis and selects of pointers and handles become phis and selects of the integers that describe
//! them.
//!
//! ```text
//! %p = select i1 %c, ptr @a, ptr @b    %tag = select i1 %c, i32 1, i32 2
//! %x = load i32, ptr %p                switch %tag: 1 => load @a, 2 => load @b
//!                                      %x = phi of the two
//! ```

use smallvec::SmallVec;
use spirv_llc_ir::{
    Block, Body, Builder, CastOp, Dfg, Edit, FlowBuilder, Op, SecondaryMap, Type, Value,
};

use super::addresses::{Merge, Place, Selectors};
use super::lowering::Lowering;
use super::objects::Root;
use super::offset::Arithmetic;
use crate::lower::context::Context;
use crate::support::error::Result;

/// An integer that describes a place.
#[derive(Clone, Copy)]
enum Field {
    Tag,
    Element,
    Coordinate(Type),
    Steps,
}

impl Field {
    fn ty(self) -> Type {
        if let Self::Coordinate(ty) = self { ty } else { Type::I32 }
    }

    fn of(self, merge: &mut Merge) -> &mut Value {
        let Merge { inst, selectors: Selectors { tag, element, coordinate }, steps, .. } = merge;
        match self {
            Self::Tag => tag.get_or_insert(*inst),
            Self::Element => element.get_or_insert(*inst),
            Self::Coordinate(_) => coordinate.get_or_insert(*inst),
            Self::Steps => steps,
        }
    }
}

/// Cuts long chains of `getelementptr` with selects that choose nothing. An offset is summed at
/// each select, so none grows with the function.
pub(super) fn cut_long_chains(cx: Context<'_>, body: &mut Body) -> Result<()> {
    const MAX_CHAIN: u8 = 8;
    let mut lengths = SecondaryMap::<Value, u8>::new();
    let derives = |dfg: &Dfg, inst: Value| {
        matches!(dfg[inst].op, Op::Gep(_) | Op::Cast(CastOp::AddrSpaceCast) | Op::Freeze)
            && dfg.ty(inst).is_pointer()
    };
    cx.rewrite(body, derives, |b, inst| {
        let (&base, indices) =
            b.body.dfg.operands(inst).split_first().expect("each of these takes a pointer");
        lengths[inst] = lengths[base]
            + u8::from(indices.iter().any(|&index| !b.body.dfg[index].op.is_constant()));
        if lengths[inst] > MAX_CHAIN {
            let always = b.constant(Type::I1, 1);
            b.body.dfg.operands_mut(inst)[0] = b.select(always, base, base);
            lengths[inst] = 1;
        }
        Ok(Edit::Keep)
    })
}

impl Lowering<'_, '_> {
    fn fields(&self, merge: usize) -> SmallVec<[Field; 4]> {
        let merge = &self.addresses.merges[merge];
        let fields = [
            (merge.roots.len() > 1).then_some(Field::Tag),
            merge.has_element.then_some(Field::Element),
            merge.coordinate_type.map(Field::Coordinate),
            (merge.modulus != 0).then_some(Field::Steps),
        ];
        fields.into_iter().flatten().collect()
    }

    fn tag_of(&mut self, b: &mut Builder<'_>, root: Root) -> Value {
        let next = self.tags.len() as u32 + 1;
        b.i32(if root == Root::NULL { 0 } else { *self.tags.entry(root).or_insert(next) })
    }

    /// The number of the root that a place has at run time.
    pub(super) fn tag(&mut self, b: &mut Builder<'_>, place: &Place) -> Value {
        match (place.selectors.tag, place.roots.first()) {
            (Some(tag), _) => tag,
            (None, Some(&root)) => self.tag_of(b, root),
            (None, None) => b.undef(Type::I32),
        }
    }

    /// What one choice of a merge gives a field.
    fn field(&mut self, b: &mut Builder<'_>, merge: usize, field: Field, choice: Value) -> Value {
        let place = self.addresses.sketch(choice);
        let merge = &self.addresses.merges[merge];
        let value = match field {
            _ if place.roots.is_empty() => None,
            Field::Element => place.selectors.element,
            Field::Coordinate(_) => place.selectors.coordinate,
            Field::Steps => Some(b.evaluate(
                &place.offset.plus((merge.residue as u32).wrapping_neg()).divided(merge.modulus),
            )),
            Field::Tag => Some(self.tag(b, &place)),
        };
        value.map(|value| b.body.dfg.resolve(value)).unwrap_or_else(|| b.zero(field.ty()))
    }

    /// Replaces a phi or a select. [`Self::complete_phis`] gives the new phis their operands.
    pub(super) fn split_merge(&mut self, b: &mut Builder<'_>, inst: Value) {
        let merge = self.addresses.merge_of(inst).expect("the instruction is its own base");
        for field in self.fields(merge) {
            let value = if b.body.dfg[inst].op == Op::Select {
                let [condition, first, second] = b.args(inst);
                let [first, second] =
                    [first, second].map(|choice| self.field(b, merge, field, choice));
                b.select(condition, first, second)
            } else {
                // The choices stand in as operands, so that they stay with their blocks when those
                // are split.
                let incoming: Vec<(Value, Block)> = b.body.dfg.incoming(inst).collect();
                b.phi(field.ty(), &incoming)
            };
            *field.of(&mut self.addresses.merges[merge]) = value;
        }
    }

    pub(super) fn complete_phis(&mut self, body: &mut Body) {
        for merge in 0..self.addresses.merges.len() {
            if body.dfg[self.addresses.merges[merge].inst].op == Op::Select {
                continue;
            }
            for field in self.fields(merge) {
                let phi = *field.of(&mut self.addresses.merges[merge]);
                for at in 0..body.dfg.operands(phi).len() {
                    let choice = body.dfg.operands(phi)[at];
                    let from = body.dfg.blocks(phi)[at];
                    let value = body
                        .build_at_end(self.cx.types, from, |b| self.field(b, merge, field, choice));
                    body.dfg.operands_mut(phi)[at] = value;
                }
            }
        }
    }

    /// Builds an operation for each root that a place may have, and runs the one for the root that
    /// it has.
    pub(super) fn for_each_root(
        &mut self,
        b: &mut Builder<'_>,
        place: &Place,
        ty: Type,
        mut build: impl FnMut(&mut Self, &mut Builder<'_>, Root) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        // Using a null or undefined pointer is undefined.
        let roots: SmallVec<[Root; 2]> =
            place.roots.iter().copied().filter(|&root| root != Root::NULL).collect();
        match roots[..] {
            [] => return Ok((ty != Type::VOID).then(|| b.undef(ty))),
            [root] => return build(self, b, root),
            _ => {}
        }
        let tag = self.tag(b, place);
        let cases: Vec<Value> = roots[1..].iter().map(|&root| self.tag_of(b, root)).collect();
        b.switch(tag, &cases, |b, arm| build(self, b, roots[arm]))
    }
}
