//! Attribute groups, each about one position of a function, and the lists that combine them.

use spirv_llc_ir::{
    FunctionAttributes, FunctionFlags, ParamAttributes, ParamFlags, StringAttributes, Type,
};
use spirv_llc_ir_reader::codes::{attribute as code, block};

use super::numbering::Numbering;
use super::stream::Stream;
use super::types::TypeTable;

const LIST_RECORD: u32 = 2;
const GROUP_RECORD: u32 = 3;

/// The position of the attributes that are a global's own.
const OWN_POSITION: u64 = u32::MAX as u64;

// What follows in an attribute.
const KIND: u64 = 0;
const KIND_AND_NUMBER: u64 = 1;
const KEY: u64 = 3;
const KEY_AND_VALUE: u64 = 4;
const KIND_AND_TYPE: u64 = 6;

/// Nothing throws on a device, so every function has it.
const NO_UNWIND: u64 = 18;

const FUNCTION_FLAGS: &[(FunctionFlags, u64)] = &[
    (FunctionFlags::ALWAYS_INLINE, 2),
    (FunctionFlags::NO_INLINE, 14),
    (FunctionFlags::NO_RETURN, 17),
    (FunctionFlags::READ_NONE, 20),
    (FunctionFlags::READ_ONLY, 21),
    (FunctionFlags::OPT_NONE, 37),
    (FunctionFlags::CONVERGENT, 43),
];

const PARAM_FLAGS: &[(ParamFlags, u64)] = &[
    (ParamFlags::NO_ALIAS, 9),
    (ParamFlags::NO_CAPTURE, 11),
    (ParamFlags::READ_NONE, 20),
    (ParamFlags::READ_ONLY, 21),
    (ParamFlags::SIGN_EXT, 24),
    (ParamFlags::ZERO_EXT, 34),
    (ParamFlags::NO_UNDEF, 68),
];

const POINTEE_FLAGS: &[(ParamFlags, u64)] =
    &[(ParamFlags::BY_VAL, 3), (ParamFlags::STRUCT_RET, 29), (ParamFlags::BY_REF, 69)];

#[derive(Clone, PartialEq, Eq, Hash)]
enum Group {
    Function(FunctionFlags, StringAttributes),
    Variable(StringAttributes),
    /// The position is 0 for the result, and a parameter's index plus one.
    Passed(u32, ParamAttributes),
}

/// Groups and lists are both numbered from 1.
#[derive(Default)]
pub(super) struct AttributeTable {
    groups: Numbering<Group>,
    lists: Numbering<Vec<u64>>,
}

impl AttributeTable {
    /// The number of the list with these attributes.
    pub(super) fn add(&mut self, attributes: &FunctionAttributes) -> u32 {
        let of_function = Group::Function(attributes.flags, attributes.strings.clone());
        let passed = (0..).zip([&attributes.result].into_iter().chain(&attributes.params));
        let passed = passed.filter(|(_, it)| **it != ParamAttributes::default());
        let groups = passed.map(|(position, &it)| Group::Passed(position, it)).chain([of_function]);
        let list = groups.map(|group| u64::from(self.groups.add(group)) + 1).collect();
        self.lists.add(list) + 1
    }

    /// The same for a variable, with 0 for none.
    pub(super) fn add_of_variable(&mut self, strings: &StringAttributes) -> u32 {
        if strings.pairs().is_empty() {
            return 0;
        }
        let group = self.groups.add(Group::Variable(strings.clone()));
        self.lists.add(vec![u64::from(group) + 1]) + 1
    }

    /// The types that the attributes name.
    pub(super) fn types(&self) -> impl Iterator<Item = Type> {
        self.groups.items().iter().filter_map(|group| match group {
            Group::Passed(_, attributes) => attributes.pointee,
            Group::Function(..) | Group::Variable(_) => None,
        })
    }

    pub(super) fn write(&self, module: &mut Stream, types: &TypeTable<'_>) {
        module.add_block(block::ATTRIBUTE_GROUPS, |out| {
            for (number, group) in (1..).zip(self.groups.items()) {
                let mut record = vec![number];
                match group {
                    Group::Function(flags, strings) => of_function(&mut record, *flags, strings),
                    Group::Variable(strings) => {
                        record.push(OWN_POSITION);
                        of_strings(&mut record, strings);
                    }
                    Group::Passed(position, attributes) => {
                        record.push((*position).into());
                        of_passed(&mut record, attributes, types);
                    }
                }
                out.record(GROUP_RECORD, &record);
            }
        });
        module.add_block(block::ATTRIBUTE_LISTS, |out| {
            self.lists.items().iter().for_each(|list| out.record(LIST_RECORD, list));
        });
    }
}

fn of_function(record: &mut Vec<u64>, flags: FunctionFlags, strings: &StringAttributes) {
    record.extend([OWN_POSITION, KIND, NO_UNWIND]);
    for &(_, kind) in FUNCTION_FLAGS.iter().filter(|row| flags.contains(row.0)) {
        record.extend([KIND, kind]);
    }
    of_strings(record, strings);
}

fn of_strings(record: &mut Vec<u64>, strings: &StringAttributes) {
    for (key, value) in strings.pairs() {
        record.push(if value.is_empty() { KEY } else { KEY_AND_VALUE });
        for text in [key].into_iter().chain(Some(value).filter(|value| !value.is_empty())) {
            // A zero ends the string.
            record.extend(text.bytes().filter(|&byte| byte != 0).chain([0]).map(u64::from));
        }
    }
}

fn of_passed(record: &mut Vec<u64>, attributes: &ParamAttributes, types: &TypeTable<'_>) {
    let kinds = |table: &'static [(ParamFlags, u64)]| {
        table.iter().filter(|row| attributes.flags.contains(row.0)).map(|row| row.1)
    };
    record.extend(kinds(PARAM_FLAGS).flat_map(|kind| [KIND, kind]));
    if let Some((kind, pointee)) = kinds(POINTEE_FLAGS).next().zip(attributes.pointee) {
        record.extend([KIND_AND_TYPE, kind, types.number(pointee)]);
    }
    if let Some(align) = attributes.align {
        record.extend([KIND_AND_NUMBER, code::ALIGN, align.bytes()]);
    }
    if attributes.dereferenceable > 0 {
        record.extend([KIND_AND_NUMBER, code::DEREFERENCEABLE, attributes.dereferenceable]);
    }
}
