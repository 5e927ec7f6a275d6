//! Names for ids, in the manner of `spirv-dis`.

use std::collections::{HashMap, HashSet};

use spirv_llc_mc_desc::{
    Id, Instruction, Module, NumberType, Opcode, SectionKind, StorageClass, decode_string,
};

/// Names are built from the names of their parts; this keeps deeply nested types from growing
/// without bound.
const MAX_LENGTH: usize = 120;

/// A distinct name for each id that has an `OpName`, and for types and simple constants.
pub(crate) fn choose(module: &Module) -> HashMap<Id, String> {
    let mut namer = Namer::default();
    for instruction in module[SectionKind::DebugNames].instructions() {
        if let (Opcode::Name, [target, name @ ..]) = (instruction.opcode, instruction.words) {
            namer.assign(
                Id(*target),
                &String::from_utf8_lossy(&decode_string(name).collect::<Vec<_>>()),
            );
        }
    }
    for instruction in module[SectionKind::Globals].instructions() {
        let Some(result) = instruction.result() else { continue };
        namer
            .number_types
            .extend(NumberType::declared_by(instruction).map(|number_type| (result, number_type)));
        if let Some(name) = namer.describe(instruction) {
            namer.assign(result, &name);
        }
    }
    namer.names
}

#[derive(Default)]
struct Namer {
    names: HashMap<Id, String>,
    taken: HashSet<String>,
    number_types: HashMap<Id, NumberType>,
}

impl Namer {
    fn assign(&mut self, id: Id, wish: &str) {
        if self.names.contains_key(&id) {
            return;
        }
        let mut name: String = wish
            .chars()
            .take(MAX_LENGTH)
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
            .collect();
        // Digits alone would clash with an unnamed id.
        if name.bytes().all(|byte| byte.is_ascii_digit()) {
            name.insert(0, '_');
        }
        while !self.taken.insert(name.clone()) {
            name = format!("{name}_{}", id.0);
        }
        self.names.insert(id, name);
    }

    fn name(&self, id: u32) -> String {
        self.names.get(&Id(id)).cloned().unwrap_or_else(|| id.to_string())
    }

    fn describe(&self, instruction: Instruction<'_>) -> Option<String> {
        if let Some(number_type) = NumberType::declared_by(instruction) {
            return Some(number_type_name(number_type));
        }
        Some(match (instruction.opcode, instruction.words) {
            (Opcode::TypeVoid, _) => "void".to_owned(),
            (Opcode::TypeBool, _) => "bool".to_owned(),
            (Opcode::TypeVector, &[_, lane, count]) => format!("v{count}{}", self.name(lane)),
            (Opcode::TypeMatrix, &[_, column, count]) => format!("mat{count}{}", self.name(column)),
            (Opcode::TypeArray, &[_, item, length]) => {
                format!("_arr_{}_{}", self.name(item), self.name(length))
            }
            (Opcode::TypeRuntimeArray, &[_, item]) => format!("_runtimearr_{}", self.name(item)),
            (Opcode::TypePointer, &[_, class, pointee]) => {
                format!("_ptr_{}_{}", StorageClass(class), self.name(pointee))
            }
            (Opcode::TypeStruct, &[id, ..]) => format!("_struct_{id}"),
            (Opcode::ConstantTrue, _) => "true".to_owned(),
            (Opcode::ConstantFalse, _) => "false".to_owned(),
            (Opcode::ConstantNull, &[ty, _]) => format!("null_{}", self.name(ty)),
            (Opcode::Undef, &[ty, _]) => format!("undef_{}", self.name(ty)),
            (Opcode::Constant, &[ty, _, ref value @ ..]) => {
                let mut name = self.name(ty) + "_";
                self.number_types.get(&Id(ty))?.write(value, &mut name).ok()?;
                name.replace('-', "n")
            }
            _ => return None,
        })
    }
}

fn number_type_name(number_type: NumberType) -> String {
    let integer = |width| match width {
        8 => "char".to_owned(),
        16 => "short".to_owned(),
        32 => "int".to_owned(),
        64 => "long".to_owned(),
        _ => format!("int{width}"),
    };
    match number_type {
        NumberType::Unsigned(width) => format!("u{}", integer(width)),
        NumberType::Signed(width) => integer(width),
        NumberType::Float(16) => "half".to_owned(),
        NumberType::Float(32) => "float".to_owned(),
        NumberType::Float(64) => "double".to_owned(),
        NumberType::EncodedFloat(16) => "bfloat16".to_owned(),
        NumberType::Float(width) | NumberType::EncodedFloat(width) => format!("fp{width}"),
    }
}
