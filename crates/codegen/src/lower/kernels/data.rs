//! The program's variables and tables, as buffers that the host makes from the reflection.
//!
//! ```text
//! @count = addrspace(1) global i32 7           a buffer of variables: 07000000 00000000 …
//! @next = addrspace(1) global ptr @count       the host writes the address of byte 0 at byte 8
//! ```
//!
//! A small table stays in the module, as a private variable, unless its address is needed.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    BinaryOp, CastOp, Dfg, GlobalValue, Module, Op, Type, Types, Value, Variable, stack,
};

use super::memory::{Placement, Placements, add_variable, align_of, unsized_bytes};
use crate::support::error::{Fault, Result};
use crate::target::reflection::{BufferContents, Relocation};
use crate::target::spaces;

/// The largest table that stays in the module.
const SMALL_TABLE: u64 = 256;

/// The most bytes of a buffer. The reflection spells them in hexadecimal, in one instruction.
const MAX_BUFFER: u64 = 131_064;

/// A variable's first value.
struct Image {
    bytes: Vec<u8>,
    addresses: Vec<HeldAddress>,
    /// Whether every part is a plain number, so that a private variable can start with it.
    is_plain: bool,
}

/// An address that a variable holds.
struct HeldAddress {
    at: usize,
    size: usize,
    target: Variable,
    offset: u64,
}

/// The data that a program reaches.
pub(super) struct Data {
    /// A table that no buffer can hold has no image.
    variables: Vec<(Variable, Option<Image>)>,
}

impl Data {
    /// `used`, and the variables whose addresses they hold.
    pub(super) fn reached_from(module: &Module, used: Vec<Variable>) -> Result<Self> {
        let mut seen: HashSet<Variable> = used.iter().copied().collect();
        let mut variables: Vec<_> = used.into_iter().map(|variable| (variable, None)).collect();
        let mut next = 0;
        while let Some(&(variable, _)) = variables.get(next) {
            let name = &module.variables[variable].name;
            let image = image_of(module, variable).map_err(|fault| fault.in_variable(name))?;
            let targets = image.iter().flat_map(|image| &image.addresses).map(|held| held.target);
            variables.extend(targets.filter(|&target| seen.insert(target)).map(|it| (it, None)));
            variables[next].1 = image;
            next += 1;
        }
        Ok(Self { variables })
    }

    /// A variable that starts with an address in it, if there is one.
    pub(super) fn holder_of_address(&self) -> Option<Variable> {
        let holds = |image: &Option<Image>| image.iter().any(|image| !image.addresses.is_empty());
        self.variables.iter().find(|(_, image)| holds(image)).map(|&(variable, _)| variable)
    }

    /// Puts the variables into buffers, and gives each buffer's variable and contents.
    pub(super) fn place(
        self,
        module: &mut Module,
        needs_addresses: bool,
        placements: &mut Placements,
    ) -> Result<Vec<(Variable, BufferContents)>> {
        // The host resolves addresses only within the buffer of variables.
        let mut is_linked = HashSet::new();
        for (variable, image) in &self.variables {
            for held in image.iter().flat_map(|image| &image.addresses) {
                is_linked.extend([*variable, held.target]);
            }
        }

        let mut variables = Buffer::default();
        let mut tables = vec![Buffer::default()];
        for (variable, image) in self.variables {
            let data = &module.variables[variable];
            let is_table = data.is_constant && !is_linked.contains(&variable);
            let is_small = module.types.size(data.ty) <= SMALL_TABLE;
            let can_stay = image.as_ref().is_none_or(|image| is_small && image.is_plain);
            if is_table && can_stay && !needs_addresses {
                continue;
            }
            let too_large = || {
                Fault::limit(format!(
                    "with `{}`, the program's variables take more than the {MAX_BUFFER} bytes \
                     that Vulkan's reflection can describe",
                    data.name
                ))
                .help("pass the kernel a buffer instead")
            };
            let image = image.ok_or_else(too_large)?;
            if is_table && !tables[tables.len() - 1].has_room(module, variable) {
                tables.push(Buffer::default());
            }
            let buffer = tables.last_mut().filter(|_| is_table).unwrap_or(&mut variables);
            if !buffer.has_room(module, variable) {
                return Err(too_large());
            }
            buffer.put(module, variable, image);
        }

        let mut declared = Vec::new();
        let all = tables.into_iter().map(|buffer| (buffer, true)).chain([(variables, false)]);
        for (buffer, is_constant) in all.filter(|(buffer, _)| !buffer.offsets.is_empty()) {
            let name = if is_constant { "constants" } else { "variables" };
            let bytes = unsized_bytes(&module.types);
            let host = add_variable(module, name, bytes, spaces::CROSS_WORKGROUP);
            for (&variable, &offset) in &buffer.offsets {
                placements[variable] = Some(Placement { host, offset });
            }
            declared.push((host, buffer.finish(is_constant)));
        }
        Ok(declared)
    }
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    offsets: HashMap<Variable, u32>,
    addresses: Vec<HeldAddress>,
}

impl Buffer {
    fn next_offset(&self, module: &Module, variable: Variable) -> u64 {
        align_of(module, variable).round_up(self.bytes.len() as u64)
    }

    fn has_room(&self, module: &Module, variable: Variable) -> bool {
        let size = module.types.size(module.variables[variable].ty).max(1);
        self.next_offset(module, variable).saturating_add(size) <= MAX_BUFFER
    }

    fn put(&mut self, module: &Module, variable: Variable, image: Image) {
        let start = self.next_offset(module, variable) as usize;
        self.bytes.resize(start, 0);
        self.bytes.extend(&image.bytes);
        // Even an empty variable has an address of its own, and accesses may go by whole words.
        self.bytes.resize(self.bytes.len().max(start + 1).next_multiple_of(4), 0);
        self.offsets.insert(variable, start as u32);
        let moved = |held: HeldAddress| HeldAddress { at: start + held.at, ..held };
        self.addresses.extend(image.addresses.into_iter().map(moved));
    }

    fn finish(self, is_constant: bool) -> BufferContents {
        let relocate = |held: &HeldAddress| Relocation {
            target: self.offsets[&held.target].wrapping_add(held.offset as u32),
            offset: held.at as u32,
            size: held.size as u32,
        };
        let relocations = self.addresses.iter().map(relocate).collect();
        match is_constant {
            true => BufferContents::Constants(self.bytes),
            false => BufferContents::Variables { bytes: self.bytes, relocations },
        }
    }
}

/// `None` for a variable that is too large for a buffer.
fn image_of(module: &Module, variable: Variable) -> Result<Option<Image>> {
    let data = &module.variables[variable];
    let initializer = data
        .initializer
        .filter(|_| data.address_space != spaces::WORKGROUP)
        .ok_or_else(|| Fault::unsupported("Vulkan has no address for this variable"))?;
    let size = module.types.size(data.ty);
    if size > MAX_BUFFER {
        return Ok(None);
    }
    let mut constants = Dfg::default();
    let value = constants.import(&module.constants, initializer, &mut HashMap::new());
    let mut image = Image { bytes: vec![0; size as usize], addresses: Vec::new(), is_plain: true };
    image.write(&mut constants, &module.types, value, 0).ok_or_else(|| {
        Fault::unsupported("the initialiser is no number and no address that a host can compute")
    })?;
    Ok(Some(image))
}

impl Image {
    fn write(&mut self, constants: &mut Dfg, types: &Types, value: Value, at: usize) -> Option<()> {
        let ty = constants.ty(value);
        let has_members = types.is_aggregate(ty) || ty.is_vector() && ty.address_space().is_some();
        let packed = if has_members { None } else { constants.packed_bytes(types, value) };
        let bytes = match constants[value].op {
            Op::Null | Op::Undef => return Some(()),
            _ if types.size(ty) == 0 => return Some(()),
            Op::Data(data) => constants[data].to_vec(),
            _ if has_members => {
                return (0..types.member_count(ty)?).try_for_each(|index| {
                    let member = constants.constant_member(types, value, index)?;
                    self.write(
                        constants,
                        types,
                        member,
                        at + types.member_offset(ty, index)? as usize,
                    )
                });
            }
            _ if let Some(bytes) = packed => bytes,
            _ => {
                self.is_plain = false;
                let size = types.store_size(ty) as usize;
                let (target, offset) = evaluate(constants, types, value)?;
                if let Some(target) = target {
                    self.addresses.push(HeldAddress { at, size, target, offset });
                    return (size <= size_of::<u64>()).then_some(());
                }
                offset.to_le_bytes().get(..size)?.to_vec()
            }
        };
        self.bytes[at..at + bytes.len()].copy_from_slice(&bytes);
        Some(())
    }
}

/// A scalar constant as a number, perhaps added to the address of a variable.
fn evaluate(constants: &Dfg, types: &Types, value: Value) -> Option<(Option<Variable>, u64)> {
    let operand = |at: usize| {
        stack::has_room().then_some(())?;
        evaluate(constants, types, constants.operands(value)[at])
    };
    let (base, number) = match constants[value].op {
        Op::Null | Op::Undef => (None, 0),
        Op::Int(number) => (None, number),
        Op::Global(GlobalValue::Variable(variable)) => (Some(variable), 0),
        Op::Cast(
            CastOp::AddrSpaceCast
            | CastOp::Bitcast
            | CastOp::PtrToInt
            | CastOp::IntToPtr
            | CastOp::Trunc,
        ) => operand(0)?,
        Op::Gep(_) => {
            let added = constants.gep_offset(types, value);
            let (base, number) = operand(0).filter(|_| added.scaled.is_empty())?;
            (base, number.wrapping_add_signed(added.constant))
        }
        Op::Binary(op) => match (op, operand(0)?, operand(1)?) {
            (BinaryOp::Add, (base, left), (None, right))
            | (BinaryOp::Add, (None, left), (base, right)) => (base, left.wrapping_add(right)),
            (BinaryOp::Sub, (base, left), (None, right)) => (base, left.wrapping_sub(right)),
            (BinaryOp::Sub, (one, left), (other, right)) if one == other => {
                (None, left.wrapping_sub(right))
            }
            _ => return None,
        },
        _ => return None,
    };
    let ty: Type = constants.ty(value);
    let bits = types.bits(ty).min(64);
    Some((base, if base.is_some() { number } else { number & u64::MAX >> (64 - bits) }))
}
