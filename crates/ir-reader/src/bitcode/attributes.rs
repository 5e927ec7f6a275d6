//! Attribute groups, each about one position of a function, and the lists that combine them.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{
    Align, FunctionAttributes, FunctionFlags, ParamAttributes, ParamFlags, StringAttribute,
    StringAttributes,
};

use super::Result;
use super::codes::attribute as code;
use super::record::{Record, text};
use super::stream::Block;
use super::types::TypeTable;
use crate::upgrade::{FlagAttribute, max_error, memory_flags};

const RESULT: u32 = 0;
const FUNCTION: u32 = u32::MAX;

#[derive(Default)]
struct Group {
    /// [`RESULT`], [`FUNCTION`], or a parameter's index plus one.
    position: u32,
    function: FunctionFlags,
    param: ParamAttributes,
    /// A type's id, since old files give their attributes before their types.
    pointee: Option<u64>,
    strings: StringAttributes,
}

impl Group {
    /// Reads attributes up to the first whose encoding, and so whose length, is unknown.
    fn read(position: u32, mut operands: &[u64]) -> Self {
        let mut group = Self { position, ..Self::default() };
        let mut strings = Vec::new();
        while let Some(rest) = group.read_one(operands, &mut strings) {
            operands = rest;
        }
        if !strings.is_empty() {
            group.strings = strings.into();
        }
        group
    }

    fn read_one<'o>(
        &mut self,
        operands: &'o [u64],
        strings: &mut Vec<StringAttribute>,
    ) -> Option<&'o [u64]> {
        match *operands {
            [0 | 5, kind, ref rest @ ..] => {
                self.set(kind, 0);
                Some(rest)
            }
            [1, kind, value, ref rest @ ..] => {
                self.set(kind, value);
                Some(rest)
            }
            [encoding @ (3 | 4), ref rest @ ..] => {
                let (key, rest) = split_string(rest)?;
                let (value, rest) =
                    if encoding == 4 { split_string(rest)? } else { (&[][..], rest) };
                if self.position == FUNCTION {
                    strings.push((text(key).into(), text(value).into()));
                }
                Some(rest)
            }
            [6, kind, ty, ref rest @ ..] => {
                if code::WITH_POINTEE.contains(&kind) {
                    self.pointee = Some(ty);
                }
                self.set(kind, 0);
                Some(rest)
            }
            [7, _, width, ref rest @ ..] => skip_range(width, rest),
            [8, _, count, width, ref rest @ ..] => {
                (0..count).try_fold(rest, |rest, _| skip_range(width, rest))
            }
            _ => None,
        }
    }

    fn set(&mut self, kind: u64, value: u64) {
        // Two bits a location, the higher for writes, below a version in the top byte.
        const READS: u64 = 0x0055_5555_5555_5555;
        match kind {
            code::MEMORY => {
                self.function |= memory_flags(value & READS != 0, value >> 1 & READS != 0)
            }
            code::CAPTURES if value == 0 => self.param.flags |= ParamFlags::NO_CAPTURE,
            code::ALIGN => self.param.align = Align::new(value),
            code::DEREFERENCEABLE => self.param.dereferenceable = value,
            _ => {
                if let Some(flags) = FlagAttribute::from_code(kind) {
                    self.function |= flags.on_function;
                    self.param.flags |= flags.on_param;
                }
            }
        }
    }
}

fn split_string(operands: &[u64]) -> Option<(&[u64], &[u64])> {
    let end = operands.iter().position(|&byte| byte == 0)?;
    Some((&operands[..end], &operands[end + 1..]))
}

/// What follows a range of integers of this width.
pub(super) fn skip_range(width: u64, operands: &[u64]) -> Option<&[u64]> {
    if width <= 64 {
        return operands.get(2..);
    }
    let (&word_counts, rest) = operands.split_first()?;
    rest.get(usize::try_from((word_counts >> 32) + (word_counts & 0xFFFF_FFFF)).ok()?..)
}

/// The attributes of a module.
#[derive(Default)]
pub(super) struct AttributeTable {
    groups: HashMap<u64, Group>,
    lists: Vec<SmallVec<[u64; 6]>>,
    /// The accuracy that each group asks of a call, for the few that do.
    max_errors: HashMap<u64, f32>,
}

impl AttributeTable {
    pub(super) fn read_groups(&mut self, mut block: Block<'_, '_>) -> Result<()> {
        let mut record = Record::default();
        while block.next_record(&mut record)?.is_some() {
            let id = record.get(0)?;
            let group = Group::read(record.get(1)? as u32, record.rest(2));
            self.max_errors.extend(max_error(group.strings.pairs()).map(|ulps| (id, ulps)));
            self.groups.insert(id, group);
        }
        Ok(())
    }

    pub(super) fn read_lists(&mut self, mut block: Block<'_, '_>) -> Result<()> {
        let mut record = Record::default();
        while block.next_record(&mut record)?.is_some() {
            self.lists.push(SmallVec::from_slice(record.operands()));
        }
        Ok(())
    }

    /// The ids of the groups in a list, numbered from 1. As in LLVM, one that does not exist is
    /// empty.
    fn group_ids(&self, list: u64) -> impl Iterator<Item = &u64> {
        usize::try_from(list.wrapping_sub(1))
            .ok()
            .and_then(|index| self.lists.get(index))
            .into_iter()
            .flatten()
    }

    /// The accuracy that a call with this list asks for.
    #[inline]
    pub(super) fn max_error(&self, list: u64) -> Option<f32> {
        if self.max_errors.is_empty() {
            return None;
        }
        self.group_ids(list).find_map(|id| self.max_errors.get(id).copied())
    }

    /// The attributes of a function or call with so many parameters.
    pub(super) fn get(
        &self,
        list: u64,
        param_count: usize,
        types: &TypeTable<'_>,
        record: &Record<'_>,
    ) -> Result<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        for group in self.group_ids(list).filter_map(|id| self.groups.get(id)) {
            let pointee = group.pointee.map(|id| types.get(id, record)).transpose()?;
            match group.position {
                FUNCTION => {
                    attributes.flags = group.function;
                    attributes.strings = group.strings.clone();
                }
                RESULT => attributes.result = ParamAttributes { pointee, ..group.param },
                position if position as usize <= param_count => {
                    attributes.params.resize(param_count, ParamAttributes::default());
                    attributes.params[position as usize - 1] =
                        ParamAttributes { pointee, ..group.param };
                }
                _ => {}
            }
        }
        Ok(attributes)
    }
}
