//! Logical addressing: no pointer casts, no pointer arithmetic and no choice among pointers remain.
//!
//! Each pointer is reduced to a root and a byte offset. Each access then finds the members of the root's declared type
//! that hold its bytes, and its value is cut up or joined to suit. Where the member is known only at run time, the
//! memory is declared as an array of words instead. So every function is surveyed before any is rewritten.

mod access;
mod addresses;
mod copies;
mod descriptors;
mod fragments;
mod handles;
mod lowering;
mod merges;
mod objects;
mod offset;
mod plan;
mod shape;
mod survey;
mod tracer;
mod variables;

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{Body, Value, Variable};

use self::addresses::Addresses;
use self::objects::Objects;
pub(super) use self::variables::Variables;
use super::entry_points::Callers;
use super::intrinsics::Intrinsics;
use super::resources::Member;
use crate::context::Context;
use crate::error::Result;
use crate::module_info::ModuleInfo;

/// What is known of one function's pointers.
pub(super) struct Analysis {
    addresses: Addresses,
    /// The loads and stores that only move padding.
    padding: HashSet<Value>,
}

pub(super) struct Addressing<'a> {
    intrinsics: &'a Intrinsics,
    objects: Objects<'a>,
}

impl<'a> Addressing<'a> {
    pub(super) fn new(cx: Context<'a>, intrinsics: &'a Intrinsics, members: &'a HashMap<Variable, Member>) -> Self {
        Self { intrinsics, objects: Objects::new(cx, members) }
    }

    pub(super) fn survey(&mut self, body: &mut Body, callers: &Callers) -> Result<Analysis> {
        let (cx, objects) = (self.objects.cx, &mut self.objects);
        merges::cut_long_chains(cx, body)?;
        let mut analysis =
            Analysis { addresses: tracer::trace(self.intrinsics, objects, body)?, padding: HashSet::new() };
        if body.insts().any(|inst| copies::is_copy(&body.dfg, inst)) {
            analysis.padding = copies::expand(objects, &analysis.addresses, body)?;
            analysis.addresses = tracer::trace(self.intrinsics, objects, body)?;
        }
        objects.survey(body, &analysis, callers).map(|()| analysis)
    }

    /// Call this after every survey and before any rewrite.
    pub(super) fn settle(&mut self) {
        self.objects.keep_copied_padding();
    }

    pub(super) fn rewrite(&mut self, body: &mut Body, analysis: Analysis) -> Result<()> {
        lowering::rewrite(self.intrinsics, &mut self.objects, analysis, body)
    }

    pub(super) fn declare_variables(self, info: &mut ModuleInfo) -> Result<Variables> {
        self.objects.declare(info)
    }
}
