//! The arrays of words that hold the private and local objects whose addresses escape.
//!
//! An address in one is its region's tag, in the top bits, plus an offset. With 64 bits, the tags
//! lie in the middle of the address space, where no device has memory.

use spirv_llc_ir::{
    AddressSpace, BinaryOp, Builder, Function, Module, Op, SecondaryMap, Type, Value, Variable,
};

use super::memory::{Class, Memory, Placement, Placements, add_variable, align_of};
use crate::support::error::{Fault, Result};
use crate::target::spaces;

/// How a pointer's number is divided into a tag and an offset.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    /// The integer that a pointer becomes.
    pub(super) number: Type,
    pub(super) offset_bits: u32,
    /// The tag of the private arena. Those of local memory follow it.
    pub(super) private_tag: u32,
}

impl Encoding {
    /// How many tags are kept for local memory.
    pub(super) const LOCAL_TAGS: u32 = 64;

    pub(super) fn of(module: &Module) -> Self {
        let number = module.types.pointer_int(spaces::CROSS_WORKGROUP);
        match number {
            Type::I64 => Self { number, offset_bits: 32, private_tag: 0x7F00_0000 },
            _ => Self { number, offset_bits: 24, private_tag: 1 },
        }
    }

    /// The tag in a pointer's number, as an `i32`.
    pub(super) fn tag(self, b: &mut Builder<'_>, number: Value) -> Value {
        let tag = b.binary_with(BinaryOp::LShr, number, self.offset_bits.into());
        b.zext_or_trunc(tag, Type::I32)
    }

    /// The offset in a pointer's number, as an `i32`.
    pub(super) fn offset(self, b: &mut Builder<'_>, number: Value) -> Value {
        let low = b.zext_or_trunc(number, Type::I32);
        match self.offset_bits {
            u32::BITS => low,
            bits => b.binary_with(BinaryOp::And, low, (1 << bits) - 1),
        }
    }
}

/// Memory that a tag names.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub(super) variable: Variable,
    pub(super) tag: u32,
}

#[derive(Default)]
pub(super) struct Regions {
    pub(super) private: Option<Region>,
    /// The local arena, and each local argument that escapes. Only the host knows their sizes.
    pub(super) local: Vec<Region>,
    /// The tag of each variable that is in a region.
    pub(super) tags: SecondaryMap<Variable, Option<u32>>,
}

/// Gives a region to each of the `escaped` variables, which are private or local.
pub(super) fn assign(
    module: &mut Module,
    memory: &Memory,
    escaped: &[Variable],
    placements: &mut Placements,
) -> Result<Regions> {
    let encoding = Encoding::of(module);
    let mut regions = Regions::default();
    let mut is_escaped = SecondaryMap::<Variable, bool>::new();
    escaped.iter().for_each(|&variable| is_escaped[variable] = true);

    // A function's objects lie after those of every function that can be active beside it.
    let mut private = Arena::default();
    let mut starts = SecondaryMap::<Function, u64>::new();
    for (function, callees) in &memory.call_graph {
        let frame = memory.frames[*function].iter().filter(|&&variable| is_escaped[variable]);
        let end = frame.fold(starts[*function], |at, &variable| private.put(module, variable, at));
        callees.iter().for_each(|&callee| starts[callee] = starts[callee].max(end));
    }
    let mut local = Arena::default();
    let mut local_arguments = Vec::new();
    let is_placed: hashbrown::HashSet<Variable> = private.objects.iter().map(|it| it.0).collect();
    for &variable in escaped.iter().filter(|variable| !is_placed.contains(*variable)) {
        let data = &module.variables[variable];
        if data.initializer.is_some_and(|value| module.constants[value].op != Op::Undef) {
            let message = "Vulkan has no address for a local or thread-local variable with a value";
            return Err(Fault::unsupported(message).in_variable(&data.name));
        }
        match memory.class(module, variable) {
            Class::LocalArgument(_) => local_arguments.push(variable),
            Class::Local => _ = local.put(module, variable, local.size),
            _ => _ = private.put(module, variable, private.size),
        }
    }

    let mut declare = |arena: Arena, name, space, tag| -> Result<Option<Region>> {
        let Some(variable) = arena.declare(module, name, space, encoding)? else { return Ok(None) };
        for (object, offset) in arena.objects {
            placements[object] = Some(Placement { host: variable, offset: offset as u32 });
            regions.tags[object] = Some(tag);
        }
        Ok(Some(Region { variable, tag }))
    };
    let first_local_tag = encoding.private_tag + 1;
    regions.private = declare(private, "private_arena", spaces::PRIVATE, encoding.private_tag)?;
    regions.local.extend(declare(local, "local_arena", spaces::WORKGROUP, first_local_tag)?);
    if local_arguments.len() >= Encoding::LOCAL_TAGS as usize {
        return Err(Fault::limit("the addresses of more than 63 local arguments are needed"));
    }
    for (tag, variable) in (first_local_tag + 1..).zip(local_arguments) {
        regions.local.push(Region { variable, tag });
        regions.tags[variable] = Some(tag);
    }
    Ok(regions)
}

#[derive(Default)]
struct Arena {
    objects: Vec<(Variable, u64)>,
    size: u64,
}

impl Arena {
    /// Puts an object at `start` or soon after, and gives where it ends.
    fn put(&mut self, module: &Module, variable: Variable, start: u64) -> u64 {
        // Each takes whole words, so that a store to it never has to keep a neighbour's bytes.
        let offset = align_of(module, variable).round_up(start);
        let words = module.types.size(module.variables[variable].ty).div_ceil(4).max(1);
        let end = offset.saturating_add(words.saturating_mul(4));
        self.objects.push((variable, offset));
        self.size = self.size.max(end);
        end
    }

    fn declare(
        &self,
        module: &mut Module,
        name: &str,
        space: AddressSpace,
        encoding: Encoding,
    ) -> Result<Option<Variable>> {
        let limit = 1u64 << encoding.offset_bits.min(31);
        if self.size >= limit {
            return Err(Fault::limit(format!(
                "the objects whose addresses are needed take {limit} bytes or more"
            )));
        }
        let words = module.types.array(Type::I32, self.size / 4);
        Ok((self.size > 0).then(|| add_variable(module, name, words, space)))
    }
}
