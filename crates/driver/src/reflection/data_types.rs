//! The types of a shader's buffers, inputs and outputs. Structs are listed once and referred to by
//! their positions, since to spell each out where it is used could take exponential space.

use std::collections::HashMap;

use serde_json::{Value, json};
use spirv_llc_mc_desc::{Decoration, Opcode};

use super::declarations::Declarations;
use super::joined;

/// A type as JSON, and where its last byte ends if it has a layout.
pub(super) struct Described {
    pub(super) json: Value,
    /// An array whose length is known only at run time counts as empty.
    pub(super) size: Option<u64>,
}

pub(super) struct DataTypes<'a> {
    ids: &'a Declarations<'a>,
    /// Each struct's position in `structs`, and its size.
    listed: HashMap<u32, (usize, Option<u64>)>,
    pub(super) structs: Vec<Value>,
}

impl<'a> DataTypes<'a> {
    pub(super) fn new(ids: &'a Declarations<'a>) -> Self {
        Self { ids, listed: HashMap::new(), structs: Vec::new() }
    }

    /// What a block holds, without the struct that SPIR-V wants around an array or a number.
    pub(super) fn content(&self, block: u32) -> u32 {
        let is_nameless = [None, Some(0)].iter().all(|&at| self.ids.name(block, at).is_none());
        let starts_at_zero = self.ids.decoration(block, Some(0), Decoration::Offset) == Some(0);
        match self.ids.definition(block) {
            Some((Opcode::TypeStruct, &[only])) if is_nameless && starts_at_zero => only,
            _ => block,
        }
    }

    pub(super) fn describe(&mut self, ty: u32) -> Described {
        let number = |kind: &str, bits: u32| Described {
            json: json!({ "kind": kind, "bits": bits }),
            size: Some(bits.div_ceil(8).into()),
        };
        match self.ids.definition(ty) {
            Some((Opcode::TypeBool, _)) => {
                Described { json: json!({ "kind": "bool" }), size: None }
            }
            Some((Opcode::TypeInt, &[bits, ..])) => number("int", bits),
            Some((Opcode::TypeFloat, &[bits, ..])) => number("float", bits),
            Some((Opcode::TypeVector, &[lane, lanes])) => {
                let Described { json, size } = self.describe(lane);
                let size = size.map(|size| size.saturating_mul(lanes.into()));
                Described { json: joined(json, json!({ "lanes": lanes })), size }
            }
            Some((Opcode::TypeArray, &[element, length])) => {
                self.array(ty, element, self.ids.number(length))
            }
            Some((Opcode::TypeRuntimeArray, &[element])) => self.array(ty, element, None),
            Some((Opcode::TypeStruct, members)) => {
                let known = self.listed.get(&ty).copied();
                let (index, size) = known.unwrap_or_else(|| self.list_struct(ty, members));
                Described { json: json!({ "kind": "struct", "index": index }), size }
            }
            _ => Described { json: json!({ "kind": "opaque" }), size: None },
        }
    }

    fn array(&mut self, ty: u32, element: u32, length: Option<u32>) -> Described {
        let element = self.describe(element);
        let stride = self.ids.decoration(ty, None, Decoration::ArrayStride);
        let last = length.and_then(|length| length.checked_sub(1));
        let size = stride.zip(element.size).map(|(stride, size)| {
            last.map_or(0, |last| size.saturating_add(u64::from(last) * u64::from(stride)))
        });
        let mut json = json!({ "kind": "array", "length": length, "stride": stride });
        json["element"] = element.json;
        Described { json, size }
    }

    fn list_struct(&mut self, ty: u32, members: &[u32]) -> (usize, Option<u64>) {
        let mut end = Some(0);
        let mut described = Vec::new();
        for (index, &member) in (0..).zip(members) {
            let Described { json, size } = self.describe(member);
            let name = self.ids.name(ty, Some(index));
            let offset = self.ids.decoration(ty, Some(index), Decoration::Offset);
            let own_end = offset.zip(size).map(|(offset, size)| size.saturating_add(offset.into()));
            end = end.zip(own_end).map(|(end, own_end)| own_end.max(end));
            described.push(json!({ "name": name, "offset": offset, "size": size, "type": json }));
        }
        let entry = (self.structs.len(), end);
        let name = self.ids.name(ty, None);
        self.structs.push(json!({ "name": name, "size": end, "members": described }));
        self.listed.insert(ty, entry);
        entry
    }
}
