//! Constant arrays with more elements than one instruction can list. Each becomes a struct of the
//! same layout: an array of shorter arrays, and then the remainder.

use hashbrown::HashMap;
use spirv_llc_ir::{ByteList, Dfg, Op, StructType, Type, TypeData, Types, Value};

/// An instruction has at most 65,535 words, three of which come before a composite's members.
pub(super) const MAX_MEMBERS: u64 = 65_532;

/// Splits the long arrays in constants of memory types.
pub(super) struct LongArrays<'a> {
    types: &'a Types,
    split_types: HashMap<Type, Type>,
    split_constants: HashMap<Value, Value>,
}

impl<'a> LongArrays<'a> {
    pub(super) fn new(types: &'a Types) -> Self {
        Self { types, split_types: HashMap::new(), split_constants: HashMap::new() }
    }

    /// An initialiser with the same bytes. One that lists no members keeps its type.
    pub(super) fn split_initializer(&mut self, dfg: &mut Dfg, constant: Value) -> Value {
        if matches!(dfg[constant].op, Op::Aggregate | Op::Data(_)) {
            self.split(dfg, constant)
        } else {
            constant
        }
    }

    fn split_type(&mut self, ty: Type) -> Type {
        let types = self.types;
        if types.size(ty) <= MAX_MEMBERS {
            return ty;
        }
        if let Some(&known) = self.split_types.get(&ty) {
            return known;
        }
        let split = match types.data(ty) {
            Some(&TypeData::Array(element, length @ ..=MAX_MEMBERS)) => {
                types.array(self.split_type(element), length)
            }
            Some(&TypeData::Array(element, length)) => {
                let element = self.split_type(element);
                let rows = types.array(types.array(element, MAX_MEMBERS), length / MAX_MEMBERS);
                match length % MAX_MEMBERS {
                    0 => rows,
                    rest => types.structure(&[rows, types.array(element, rest)]),
                }
            }
            Some(TypeData::Struct(old)) => {
                let fields = old.fields.iter().map(|&field| self.split_type(field)).collect();
                types.intern(TypeData::Struct(StructType { fields, ..old.clone() }))
            }
            _ => ty,
        };
        *self.split_types.entry(ty).or_insert(split)
    }

    fn split(&mut self, dfg: &mut Dfg, constant: Value) -> Value {
        let types = self.types;
        let node = dfg[constant];
        let ty = self.split_type(node.ty);
        if ty == node.ty {
            return constant;
        }
        if matches!(node.op, Op::Null | Op::Undef) {
            return dfg.leaf(node.op, ty);
        }
        if let Some(&known) = self.split_constants.get(&constant) {
            return known;
        }
        let split = match types.as_array(node.ty) {
            Some((element, length)) if length > MAX_MEMBERS => {
                let mut rows = match node.op {
                    Op::Data(bytes) => self.rows_of_data(dfg, bytes, element),
                    _ => self.rows_of_members(dfg, constant),
                };
                let rest = rows.pop_if(|_| length % MAX_MEMBERS != 0);
                let rows = self.array(dfg, &rows);
                rest.map_or(rows, |rest| dfg.aggregate(ty, &[rows, rest]))
            }
            _ => {
                let members = self.split_members(dfg, constant);
                dfg.aggregate(ty, &members)
            }
        };
        *self.split_constants.entry(constant).or_insert(split)
    }

    fn split_members(&mut self, dfg: &mut Dfg, constant: Value) -> Vec<Value> {
        let count = self.types.member_count(dfg.ty(constant)).unwrap_or(0);
        let members: Vec<Value> =
            (0..count).filter_map(|at| dfg.constant_member(self.types, constant, at)).collect();
        members.into_iter().map(|member| self.split(dfg, member)).collect()
    }

    fn rows_of_members(&mut self, dfg: &mut Dfg, constant: Value) -> Vec<Value> {
        let members = self.split_members(dfg, constant);
        members.chunks(MAX_MEMBERS as usize).map(|row| self.array(dfg, row)).collect()
    }

    /// Packed numbers stay packed, since a node for each would take many times their size.
    fn rows_of_data(&self, dfg: &mut Dfg, bytes: ByteList, element: Type) -> Vec<Value> {
        let element_size = self.types.store_size(element);
        let row = |bytes: ByteList| {
            let length = dfg[bytes].len() as u64 / element_size;
            dfg.leaf(Op::Data(bytes), self.types.array(element, length))
        };
        bytes.chunks((MAX_MEMBERS * element_size) as u32).map(row).collect()
    }

    fn array(&self, dfg: &mut Dfg, members: &[Value]) -> Value {
        dfg.aggregate(self.types.array(dfg.ty(members[0]), members.len() as u64), members)
    }
}

#[cfg(test)]
mod tests {
    use spirv_llc_ir::{Dfg, Op, Type, Types};

    use super::{LongArrays, MAX_MEMBERS};

    #[test]
    fn a_split_array_keeps_its_elements_in_place() {
        let mut dfg = Dfg::default();
        let types = Types::default();
        let length = 2 * MAX_MEMBERS + 3;
        let bytes = dfg.byte_list((0..length as u32).flat_map(u32::to_le_bytes));
        let array = dfg.leaf(Op::Data(bytes), types.array(Type::I32, length));
        let split = LongArrays::new(&types).split_initializer(&mut dfg, array);
        assert_eq!(types.size(dfg.ty(split)), 4 * length);
        assert!(dfg.len() < 10, "the elements must stay packed");

        let mut element = |path: &[u64]| {
            let element = path
                .iter()
                .try_fold(split, |value, &index| dfg.constant_member(&types, value, index));
            dfg.as_unsigned(element?)
        };
        assert_eq!(element(&[0, 1, 5]), Some(MAX_MEMBERS + 5));
        assert_eq!(element(&[1, 2]), Some(length - 1));
    }
}
