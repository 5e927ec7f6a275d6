//! The type table.

use spirv_llc_ir::limits::{TypeError, is_too_deep};
use spirv_llc_ir::{
    AddressSpace, FloatKind, FunctionType, StructType, TargetType, Type, TypeData, Types,
};

use super::Result;
use super::codes::ty as code;
use super::operators::pick;
use super::record::{Record, text};
use super::stream::Block;
use crate::upgrade::{pointee_hint, pointer_type};

/// A type as it is written.
struct Entry<'a> {
    code: u32,
    name: Option<Box<str>>,
    record: Record<'a>,
}

/// The types of a module, by their numbers.
#[derive(Default)]
pub(super) struct TypeTable<'a> {
    types: Vec<Option<Type>>,
    entries: Vec<Entry<'a>>,
    has_typed_pointers: bool,
}

impl<'a> TypeTable<'a> {
    pub(super) fn read(mut block: Block<'a, '_>, types: &Types) -> Result<Self> {
        let mut table = Self::default();
        let mut record = Record::default();
        let mut name = None;
        while let Some(code) = block.next_record(&mut record)? {
            match code {
                code::COUNT => {}
                code::NAME => name = Some(text(record.operands()).into()),
                _ => table.entries.push(Entry { code, name: name.take(), record: record.clone() }),
            }
        }
        table.has_typed_pointers =
            table.entries.iter().any(|entry| entry.code == code::TYPED_POINTER);
        table.types = vec![None; table.entries.len()];
        let mut resolver = Resolver { entries: &table.entries, resolved: &mut table.types, types };
        for id in 0..table.entries.len() {
            resolver.resolve(id as u64, 0, &record)?;
        }
        Ok(table)
    }

    /// The type of a number that `record` gives.
    #[inline]
    pub(super) fn get(&self, id: u64, record: &Record<'_>) -> Result<Type> {
        pick(&self.types, id).flatten().ok_or_else(|| record.damaged("a type is undefined"))
    }

    /// The numbers of the result and the parameters of a function type, if any may be a typed
    /// pointer.
    pub(super) fn typed_signature(&self, id: u64) -> &[u64] {
        entry(&self.entries, id)
            .filter(|_| self.has_typed_pointers)
            .map_or(&[], |entry| entry.record.rest(1))
    }

    /// What is kept of a typed pointer's pointee; `None` for any other type.
    pub(super) fn pointee(&self, id: u64, types: &Types, depth: u32) -> Result<Option<Type>> {
        let Some(Entry { code: code::TYPED_POINTER, record, .. }) = entry(&self.entries, id) else {
            return Ok(None);
        };
        if !self.get(id, record)?.is_pointer() {
            return Ok(None);
        }
        if is_too_deep(depth) {
            return Err(record.bad_type(TypeError::Nesting));
        }
        let pointee = record.get(0)?;
        let hint = pointee_hint(
            types,
            self.get(pointee, record)?,
            self.pointee(pointee, types, depth + 1)?,
        );
        hint.map(Some).map_err(|error| record.bad_type(error))
    }
}

fn entry<'e, 'a>(entries: &'e [Entry<'a>], id: u64) -> Option<&'e Entry<'a>> {
    entries.get(usize::try_from(id).ok()?)
}

/// Builds types on demand, because a struct that points to itself is written after the types that
/// hold it.
struct Resolver<'r> {
    entries: &'r [Entry<'r>],
    resolved: &'r mut [Option<Type>],
    types: &'r Types,
}

impl Resolver<'_> {
    fn resolve(&mut self, id: u64, depth: u32, user: &Record<'_>) -> Result<Type> {
        let entry = entry(self.entries, id).ok_or_else(|| user.damaged("a type is undefined"))?;
        if let Some(ty) = self.resolved[id as usize] {
            return Ok(ty);
        }
        if is_too_deep(depth) {
            return Err(user.bad_type(TypeError::Nesting));
        }
        let ty = self.build(entry, depth + 1)?.map_err(|error| entry.record.bad_type(error))?;
        self.resolved[id as usize] = Some(ty);
        Ok(ty)
    }

    fn list(&mut self, ids: &[u64], depth: u32, user: &Record<'_>) -> Result<Box<[Type]>> {
        ids.iter().map(|&id| self.resolve(id, depth, user)).collect()
    }

    /// The types of members or parameters.
    fn value_types(&mut self, ids: &[u64], depth: u32, user: &Record<'_>) -> Result<Box<[Type]>> {
        let list = self.list(ids, depth, user)?;
        if list.iter().any(|&ty| ty == Type::VOID || self.types.as_function(ty).is_some()) {
            return Err(user.damaged("a member or parameter has a type without values"));
        }
        Ok(list)
    }

    fn build(
        &mut self,
        Entry { code, name, record }: &Entry<'_>,
        depth: u32,
    ) -> Result<Result<Type, TypeError>> {
        let data = match *code {
            code::INTEGER | code::BYTE => return Ok(Type::try_int(record.get(0)?)),
            code::POINTER => return Ok(AddressSpace::try_new(record.get(0)?).map(Type::pointer)),
            code::TYPED_POINTER => {
                // Only an opaque struct can make a pointer something else, and any other may hold
                // this pointer.
                let id = record.get(0)?;
                let is_opaque =
                    entry(self.entries, id).is_none_or(|pointee| pointee.code == code::OPAQUE);
                let pointee = if is_opaque { self.resolve(id, depth, record)? } else { Type::I8 };
                let space = AddressSpace::try_new(record.optional(1));
                return Ok(space.map(|space| pointer_type(self.types, pointee, space)));
            }
            code::VECTOR => {
                let lanes = record.get(0)?;
                let lane = self.resolve(record.get(1)?, depth, record)?;
                if record.optional(2) == 0 {
                    return Ok(lane.try_vector(lanes));
                }
                TypeData::Foreign(format!("<vscale x {lanes} x {lane:?}>").into())
            }
            code::ARRAY => TypeData::Array(
                self.value_types(&[record.get(1)?], depth, record)?[0],
                record.get(0)?,
            ),
            code::LITERAL_STRUCT | code::NAMED_STRUCT => TypeData::Struct(StructType {
                name: name.clone(),
                packed: record.get(0)? != 0,
                fields: self.value_types(record.rest(1), depth, record)?,
            }),
            code::OPAQUE => TypeData::Opaque(name.clone().unwrap_or_default()),
            code::FUNCTION => TypeData::Function(FunctionType {
                variadic: record.get(0)? != 0,
                result: self.resolve(record.get(1)?, depth, record)?,
                params: self.value_types(record.rest(2), depth, record)?,
            }),
            code::TARGET => {
                let parts = record.rest(1).split_at_checked(record.get(0)? as usize);
                let (types, ints) = parts.ok_or_else(|| record.damaged("a record is too short"))?;
                TypeData::Target(TargetType {
                    name: name.clone().unwrap_or_default(),
                    types: self.list(types, depth, record)?,
                    ints: ints.iter().map(|&int| int as u32).collect(),
                })
            }
            code::X86_MMX => TypeData::Foreign("x86_mmx".into()),
            code::X86_AMX => TypeData::Foreign("x86_amx".into()),
            code => match simple_type(code) {
                Some(ty) => return Ok(Ok(ty)),
                None => TypeData::Foreign(format!("<unknown type {code}>").into()),
            },
        };
        Ok(self.types.try_intern(data))
    }
}

fn simple_type(code: u32) -> Option<Type> {
    Some(match code {
        code::VOID => Type::VOID,
        code::LABEL => Type::LABEL,
        code::METADATA => Type::METADATA,
        code::TOKEN => Type::TOKEN,
        code::HALF => Type::HALF,
        code::BFLOAT => Type::BFLOAT,
        code::FLOAT => Type::FLOAT,
        code::DOUBLE => Type::DOUBLE,
        code::X86_FP80 => Type::float(FloatKind::X86Fp80),
        code::FP128 => Type::float(FloatKind::Fp128),
        code::PPC_FP128 => Type::float(FloatKind::PpcFp128),
        _ => return None,
    })
}
