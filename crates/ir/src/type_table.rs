//! The interned types of a module. Any thread may add one.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{OnceLock, PoisonError, RwLock};

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::layout::Layout;
use crate::limits::{TypeError, is_too_deep};
use crate::{AddressSpace, DataLayout, Type};

/// A struct with a body. Pointers are opaque, so none is recursive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructType {
    /// The name without its `%`. Structs of different names are different types.
    pub name: Option<Box<str>>,
    /// The members.
    pub fields: Box<[Type]>,
    /// Whether members follow each other without padding.
    pub packed: bool,
}

/// A signature.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    /// The result, or `void`.
    pub result: Type,
    /// The fixed parameters.
    pub params: Box<[Type]>,
    /// Whether more arguments may follow.
    pub variadic: bool,
}

impl FunctionType {
    /// This signature with other types for its parameters and its result.
    pub fn map(&self, mut retype: impl FnMut(Type) -> Type) -> Self {
        let result = retype(self.result);
        let params = self.params.iter().map(|&param| retype(param)).collect();
        Self { result, params, variadic: self.variadic }
    }
}

/// `target("name", types…, integers…)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetType {
    /// For example `spirv.Image`.
    pub name: Box<str>,
    /// The type parameters.
    pub types: Box<[Type]>,
    /// The integer parameters.
    pub ints: Box<[u32]>,
}

/// A type that does not fit in its handle.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeData {
    /// An element type and a length.
    Array(Type, u64),
    /// A struct.
    Struct(StructType),
    /// A named struct without a body.
    Opaque(Box<str>),
    /// A signature.
    Function(FunctionType),
    /// A target extension type.
    Target(TargetType),
    /// A pointer that knows its pointee. No value has this type: it describes pointers to pointers.
    TypedPointer(Type, AddressSpace),
    /// A type with no meaning on a device, such as a scalable vector, spelled for the error that a
    /// use of it gets.
    Foreign(Box<str>),
}

impl TypeData {
    /// The types that this one is made of.
    pub fn parts(&self) -> impl Iterator<Item = Type> {
        let (first, rest): (_, &[Type]) = match self {
            Self::Array(part, _) | Self::TypedPointer(part, _) => (Some(*part), &[]),
            Self::Struct(structure) => (None, &structure.fields),
            Self::Function(function) => (Some(function.result), &function.params),
            Self::Target(target) => (None, &target.types),
            Self::Opaque(_) | Self::Foreign(_) => (None, &[]),
        };
        first.into_iter().chain(rest.iter().copied())
    }
}

pub(crate) struct Entry {
    pub(crate) data: TypeData,
    depth: u32,
    holds_only_numbers: bool,
    holds_target_type: bool,
    /// Filled on first use, because bitcode gives its types before its data layout.
    pub(crate) layout: OnceLock<Layout>,
    stand_in: OnceLock<Type>,
}

/// The types of a module, with the data layout that sizes them.
#[derive(Default)]
pub struct Types {
    /// Set it before asking for any size.
    pub data_layout: DataLayout,
    /// Boxed, since its table of buckets would be a third of a module, which is moved by value.
    entries: Box<boxcar::Vec<Entry>>,
    /// Each entry's hash and position.
    index: RwLock<HashTable<(u64, usize)>>,
    recent: Box<RecentTypes>,
    hasher: DefaultHashBuilder,
}

/// By hash, the position of the entry that was found last. Even a lock for reading is a write to
/// memory that all threads share, and most lookups are of a few types, so these come first.
struct RecentTypes([AtomicU32; 64]);

impl Default for RecentTypes {
    fn default() -> Self {
        Self([const { AtomicU32::new(0) }; _])
    }
}

impl RecentTypes {
    fn slot(&self, hash: u64) -> &AtomicU32 {
        &self.0[hash as usize % self.0.len()]
    }
}

impl Types {
    /// Changes the data layout, and forgets the sizes that came from the old one.
    pub fn replace_data_layout(&mut self, data_layout: DataLayout) {
        self.data_layout = data_layout;
        for at in 0..self.entries.count() {
            self.entries.get_mut(at).and_then(|entry| entry.layout.take());
        }
    }

    /// The handle for `data`.
    pub fn intern(&self, data: TypeData) -> Type {
        let hash = self.hash(&data);
        self.find(hash, |known| *known == data).unwrap_or_else(|| self.insert(hash, data))
    }

    /// Signatures and target types hash as their parts do, so that looking one up need not build
    /// it.
    fn hash(&self, data: &TypeData) -> u64 {
        match data {
            TypeData::Function(function) => {
                self.hasher.hash_one((function.result, &*function.params))
            }
            TypeData::Target(target) => {
                self.hasher.hash_one((&*target.name, &*target.types, &*target.ints))
            }
            _ => self.hasher.hash_one(data),
        }
    }

    fn find(&self, hash: u64, is_it: impl Fn(&TypeData) -> bool) -> Option<Type> {
        // The position is only a guess, which the entry itself confirms.
        let recent = self.recent.slot(hash);
        let guess = recent.load(Ordering::Relaxed) as usize;
        if self.entries.get(guess).is_some_and(|entry| is_it(&entry.data)) {
            return Some(Type::interned(guess));
        }
        let index = self.index.read().unwrap_or_else(PoisonError::into_inner);
        let &(_, at) = index.find(hash, |&(_, at)| is_it(&self.entries[at].data))?;
        recent.store(at as u32, Ordering::Relaxed);
        Some(Type::interned(at))
    }

    fn insert(&self, hash: u64, data: TypeData) -> Type {
        let mut index = self.index.write().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have come first.
        let entry = index
            .entry(hash, |&(_, at)| self.entries[at].data == data, |entry| entry.0)
            .or_insert_with(|| {
                let depth = 1 + data.parts().map(|part| self.depth(part)).max().unwrap_or(0);
                let is_aggregate = matches!(data, TypeData::Array(..) | TypeData::Struct(_));
                let entry = Entry {
                    depth,
                    holds_only_numbers: is_aggregate
                        && data.parts().all(|part| self.holds_only_numbers(part)),
                    holds_target_type: matches!(data, TypeData::Target(_))
                        || is_aggregate && data.parts().any(|part| self.holds_target_type(part)),
                    layout: OnceLock::new(),
                    stand_in: OnceLock::new(),
                    data,
                };
                (hash, self.entries.push(entry))
            });
        Type::interned(entry.get().1)
    }

    /// The handle for a type that the input names.
    pub fn try_intern(&self, data: TypeData) -> Result<Type, TypeError> {
        if data.parts().any(|part| is_too_deep(self.depth(part) + 1)) {
            return Err(TypeError::Nesting);
        }
        Ok(self.intern(data))
    }

    /// `[length x element]`.
    pub fn array(&self, element: Type, length: u64) -> Type {
        self.intern(TypeData::Array(element, length))
    }

    /// `{ fields… }`.
    pub fn structure(&self, fields: &[Type]) -> Type {
        self.intern(TypeData::Struct(StructType {
            name: None,
            fields: fields.into(),
            packed: false,
        }))
    }

    /// `result (params…)`.
    pub fn function(&self, result: Type, params: &[Type]) -> Type {
        let hash = self.hasher.hash_one((result, params));
        let is_it = |known: &FunctionType| {
            (known.result, &*known.params, known.variadic) == (result, params, false)
        };
        self.find(hash, |known| matches!(known, TypeData::Function(known) if is_it(known)))
            .unwrap_or_else(|| {
                self.insert(
                    hash,
                    TypeData::Function(FunctionType {
                        result,
                        params: params.into(),
                        variadic: false,
                    }),
                )
            })
    }

    /// `target("name", types…, ints…)`.
    pub fn target(&self, name: &str, types: &[Type], ints: &[u32]) -> Type {
        let hash = self.hasher.hash_one((name, types, ints));
        let is_it =
            |known: &TargetType| (&*known.name, &*known.types, &*known.ints) == (name, types, ints);
        self.find(hash, |known| matches!(known, TypeData::Target(known) if is_it(known)))
            .unwrap_or_else(|| {
                self.insert(
                    hash,
                    TypeData::Target(TargetType {
                        name: name.into(),
                        types: types.into(),
                        ints: ints.into(),
                    }),
                )
            })
    }

    /// `pointee addrspace(space)*`.
    pub fn typed_pointer(&self, pointee: Type, space: AddressSpace) -> Type {
        self.intern(TypeData::TypedPointer(pointee, space))
    }

    #[inline]
    pub(crate) fn entry(&self, ty: Type) -> Option<&Entry> {
        ty.interned_index().map(|at| &self.entries[at])
    }

    fn depth(&self, ty: Type) -> u32 {
        self.entry(ty).map_or(0, |entry| entry.depth)
    }

    /// The description of an interned type.
    #[inline]
    pub fn data(&self, ty: Type) -> Option<&TypeData> {
        self.entry(ty).map(|entry| &entry.data)
    }

    /// The type that the backend uses in place of an interned one. `choose` runs once for each, on
    /// any thread, and may ask this of the type's parts.
    #[inline]
    pub fn stand_in(&self, ty: Type, choose: impl FnOnce(&TypeData) -> Type) -> Option<Type> {
        self.entry(ty).map(|entry| *entry.stand_in.get_or_init(|| choose(&entry.data)))
    }

    /// The element type and length of an array.
    pub fn as_array(&self, ty: Type) -> Option<(Type, u64)> {
        if let Some(&TypeData::Array(element, length)) = self.data(ty) {
            Some((element, length))
        } else {
            None
        }
    }

    /// The description of a struct.
    pub fn as_struct(&self, ty: Type) -> Option<&StructType> {
        if let Some(TypeData::Struct(structure)) = self.data(ty) { Some(structure) } else { None }
    }

    /// The description of a signature.
    pub fn as_function(&self, ty: Type) -> Option<&FunctionType> {
        if let Some(TypeData::Function(function)) = self.data(ty) { Some(function) } else { None }
    }

    /// The description of a target extension type.
    pub fn as_target(&self, ty: Type) -> Option<&TargetType> {
        if let Some(TypeData::Target(target)) = self.data(ty) { Some(target) } else { None }
    }

    /// Whether `ty` is an array or a struct.
    #[inline]
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.data(ty), Some(TypeData::Array(..) | TypeData::Struct(_)))
    }

    /// Whether `ty` is the filler with which clang lays out a constant buffer.
    pub fn is_padding(&self, ty: Type) -> bool {
        self.as_target(ty).is_some_and(|target| &*target.name == "spirv.Padding")
    }

    /// Whether `ty` is made of integers and floats alone.
    pub fn holds_only_numbers(&self, ty: Type) -> bool {
        self.entry(ty).map_or(ty.scalar_bits().is_some(), |entry| entry.holds_only_numbers)
    }

    /// Whether `ty` is a target type, or an aggregate with one at any depth.
    #[inline]
    pub fn holds_target_type(&self, ty: Type) -> bool {
        self.entry(ty).is_some_and(|entry| entry.holds_target_type)
    }

    /// How many members an array, struct or vector has.
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self.data(ty) {
            Some(TypeData::Array(_, length)) => Some(*length),
            Some(TypeData::Struct(structure)) => Some(structure.fields.len() as u64),
            _ => ty.is_vector().then(|| ty.lanes().into()),
        }
    }

    /// The type of a member. As in `getelementptr`, only a struct bounds the index.
    pub fn member(&self, ty: Type, index: u64) -> Option<Type> {
        match self.data(ty) {
            Some(TypeData::Array(element, _)) => Some(*element),
            Some(TypeData::Struct(structure)) => {
                structure.fields.get(usize::try_from(index).ok()?).copied()
            }
            _ => ty.is_vector().then(|| ty.scalar()),
        }
    }

    /// The type that `extractvalue` reaches by `path`, if the path stays in bounds.
    pub fn member_at(&self, ty: Type, path: &[u32]) -> Option<Type> {
        path.iter().try_fold(ty, |ty, &index| {
            let index = u64::from(index);
            if self.is_aggregate(ty) && index < self.member_count(ty)? {
                self.member(ty, index)
            } else {
                None
            }
        })
    }
}
