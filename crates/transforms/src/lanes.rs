//! Follows the lanes of vectors through inserts, extracts and shuffles, and builds each vector that
//! is used whole in one step from where its lanes really come.
//!
//! ```text
//! %x = extractelement <2 x float> %v, 0
//! %y = extractelement <2 x float> %v, 1
//! %a = insertelement <2 x float> undef, %y, 0
//! %b = insertelement <2 x float> %a, %x, 1       %b = shufflevector %v, undef, <1, 0>
//! ```
//!
//! The steps that are no longer used stay, as dead code.

use std::convert::Infallible;

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{Body, Builder, Dfg, Edit, EntityRef, Op, Type, Types, UNDEFINED_LANE, Value};

/// Longer vectors are left alone, so that each instruction costs a bounded time.
const MAX_LANES: u32 = 4;

/// Where a lane's value is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lane {
    Undefined,
    Scalar(Value),
    Of(Value, u32),
}

type Lanes = SmallVec<[Lane; MAX_LANES as usize]>;

/// Builds a vector of a type from scalars and shorter vectors, which LLVM has no instruction for.
pub type Concatenate = fn(&mut Builder<'_>, Type, &[Value]) -> Value;

/// Rewrites a body whose blocks follow their dominators.
pub fn run(types: &Types, body: &mut Body, concatenate: Concatenate) {
    let mut is_used_whole = vec![false; body.dfg.len()];
    for inst in body.insts() {
        if !moves_lanes(&body.dfg, inst) && !matches!(body.dfg[inst].op, Op::Debug(_)) {
            let operands = body.dfg.operands(inst);
            operands.iter().for_each(|operand| is_used_whole[operand.index()] = true);
        }
    }

    let mut tracker = Tracker { known: HashMap::new(), is_used_whole, concatenate };
    let Ok(()) =
        body.rewrite(types, moves_lanes, |b, inst| Ok::<_, Infallible>(tracker.edit(b, inst)));
}

/// Whether an instruction only moves lanes of short vectors between places that are constant.
fn moves_lanes(dfg: &Dfg, inst: Value) -> bool {
    let is_short = |value: Value| dfg.ty(value).lanes() <= MAX_LANES;
    match (dfg[inst].op, dfg.operands(inst)) {
        (Op::ExtractElement | Op::InsertElement, &[vector, ..]) => {
            is_short(vector) && fixed_lane(dfg, inst).is_some()
        }
        (Op::Shuffle(_), &[first, _]) => is_short(first) && is_short(inst),
        _ => false,
    }
}

struct Tracker {
    /// The lanes of each vector that is only a step towards others.
    known: HashMap<Value, Lanes>,
    is_used_whole: Vec<bool>,
    concatenate: Concatenate,
}

impl Tracker {
    fn edit(&mut self, b: &mut Builder<'_>, inst: Value) -> Edit {
        let operands = b.operands(inst);
        let position = |b: &Builder<'_>| fixed_lane(&b.body.dfg, inst).expect("it moves lanes");
        let lanes: Lanes = match b.body.dfg[inst].op {
            Op::ExtractElement => {
                let at = position(b);
                return match self.lane(b, operands[0], at) {
                    lane if lane == Lane::Of(operands[0], at) => Edit::Keep,
                    lane => Edit::Replace(scalar(b, lane, b.ty(inst))),
                };
            }
            Op::Shuffle(mask) => {
                let count = b.ty(operands[0]).lanes();
                let mask: SmallVec<[u32; 4]> = b.body.dfg[mask].into();
                let pick = |at: u32| match at {
                    UNDEFINED_LANE => Lane::Undefined,
                    _ => self.lane(b, operands[(at / count) as usize], at % count),
                };
                mask.into_iter().map(pick).collect()
            }
            _ => {
                let changed = position(b);
                let count = b.ty(inst).lanes();
                let pick = |at: u32| match at == changed {
                    true => origin(&b.body.dfg, operands[1]),
                    false => self.lane(b, operands[0], at),
                };
                (0..count).map(pick).collect()
            }
        };
        if self.is_used_whole[inst.index()] {
            return Edit::Replace(self.build(b, b.ty(inst), &lanes));
        }
        // A vector that is only put together again is its source, so a debug record keeps its value.
        if let Lane::Of(source, _) = lanes[0]
            && b.ty(source) == b.ty(inst)
            && (0..).zip(&lanes).all(|(at, &lane)| lane == Lane::Of(source, at))
        {
            return Edit::Replace(source);
        }
        self.known.insert(inst, lanes);
        Edit::Keep
    }

    fn lane(&self, b: &mut Builder<'_>, vector: Value, at: u32) -> Lane {
        if let Some(lanes) = self.known.get(&vector) {
            return lanes[at as usize];
        }
        match b.body.dfg.constant_member(b.types, vector, at.into()) {
            Some(constant) => origin(&b.body.dfg, constant),
            None => Lane::Of(vector, at),
        }
    }

    /// The shortest way to a vector of these lanes.
    fn build(&self, b: &mut Builder<'_>, ty: Type, lanes: &[Lane]) -> Value {
        let mut sources = SmallVec::<[Value; 4]>::new();
        let mut scalars = SmallVec::<[(u32, Value); 4]>::new();
        let mut is_in_place = true;
        for (at, &lane) in (0..).zip(lanes) {
            match lane {
                Lane::Undefined => {}
                Lane::Scalar(value) => scalars.push((at, value)),
                Lane::Of(vector, from) => {
                    is_in_place &= from == at && b.ty(vector) == ty;
                    if !sources.contains(&vector) {
                        sources.push(vector);
                    }
                }
            }
        }
        match (&*sources, &*scalars) {
            ([], []) => b.undef(ty),
            (&[source], []) if is_in_place => source,
            (&[source], &[(at, value)]) if is_in_place => b.insert_lane(source, value, at),
            (&[source], []) => shuffle(b, [source; 2], lanes),
            (&[first, second], []) if b.ty(first) == b.ty(second) => {
                shuffle(b, [first, second], lanes)
            }
            _ => {
                let parts = parts(b, ty, lanes);
                let is_number =
                    |&part: &Value| matches!(b.body.dfg[part].op, Op::Int(_) | Op::Float(_));
                match parts.len() == lanes.len() && parts.iter().all(is_number) {
                    true => b.body.dfg.aggregate(ty, &parts),
                    false => (self.concatenate)(b, ty, &parts),
                }
            }
        }
    }
}

/// The lane that an extract or an insert names, if it is a constant within the vector.
fn fixed_lane(dfg: &Dfg, inst: Value) -> Option<u32> {
    let operands = dfg.operands(inst);
    let lane = u32::try_from(dfg.as_unsigned(*operands.last()?)?).ok()?;
    (lane < dfg.ty(operands[0]).lanes()).then_some(lane)
}

/// A scalar as a lane: of the vector that it was taken from, if it was.
fn origin(dfg: &Dfg, scalar: Value) -> Lane {
    match dfg[scalar].op {
        Op::Undef => Lane::Undefined,
        Op::ExtractElement
            if moves_lanes(dfg, scalar)
                && let Some(at) = fixed_lane(dfg, scalar) =>
        {
            Lane::Of(dfg.operands(scalar)[0], at)
        }
        _ => Lane::Scalar(scalar),
    }
}

fn scalar(b: &mut Builder<'_>, lane: Lane, ty: Type) -> Value {
    match lane {
        Lane::Undefined => b.undef(ty),
        Lane::Scalar(value) => value,
        Lane::Of(vector, at) => b.extract_lane(vector, at),
    }
}

/// An undefined lane gets a real one, so that a `freeze` of the result has a fixed value.
fn shuffle(b: &mut Builder<'_>, [first, second]: [Value; 2], lanes: &[Lane]) -> Value {
    let count = b.ty(first).lanes();
    let mask = lanes.iter().map(|&lane| match lane {
        Lane::Of(vector, at) if vector == first => at,
        Lane::Of(_, at) => count + at,
        _ => 0,
    });
    b.shuffle(first, second, mask)
}

/// Scalars and whole vectors that give these lanes when they are joined.
fn parts(b: &mut Builder<'_>, ty: Type, mut lanes: &[Lane]) -> SmallVec<[Value; 4]> {
    let mut parts = SmallVec::new();
    while let Some(&lane) = lanes.first() {
        let starts_whole = |vector| {
            (0..b.ty(vector).lanes())
                .all(|at| lanes.get(at as usize) == Some(&Lane::Of(vector, at)))
        };
        let part = match lane {
            Lane::Of(vector, 0) if starts_whole(vector) => vector,
            _ => scalar(b, lane, ty.scalar()),
        };
        lanes = &lanes[b.ty(part).lanes() as usize..];
        parts.push(part);
    }
    parts
}
