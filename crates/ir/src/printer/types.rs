//! Types, and the definitions of those that have names.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display, Formatter, from_fn};

use hashbrown::HashMap;

use super::Printer;
use super::names::{Namespace, quoted};
use crate::llvm_form::Syntax;
use crate::{AddressSpace, StructType, Type, TypeData, Types};

/// The named types that a text has mentioned.
#[derive(Default)]
pub(super) struct TypeNames {
    /// A struct keeps its name when a stage changes its members, so two types may want one name.
    namespace: Namespace,
    spellings: HashMap<Type, String>,
    in_order: Vec<Type>,
}

impl TypeNames {
    fn spelling(&mut self, ty: Type, name: &str) -> String {
        let claim = || {
            self.in_order.push(ty);
            self.namespace.claim('%', name)
        };
        self.spellings.entry(ty).or_insert_with(claim).clone()
    }
}

impl Types {
    /// `ty` as LLVM's text spells it, for a message.
    pub fn display(&self, ty: Type) -> impl Display {
        // Literal structs share their parts, so a full spelling can be exponential in the input's
        // size.
        const MAX_PARTS: usize = 256;
        from_fn(move |f| {
            let parts_left = Cell::new(MAX_PARTS);
            TypeWriter { types: self, names: None, syntax: Syntax::Newest, parts_left }.write(f, ty)
        })
    }
}

impl Printer<'_> {
    fn type_writer(&self) -> TypeWriter<'_> {
        // The printer has a limit of its own.
        let parts_left = Cell::new(usize::MAX);
        TypeWriter {
            types: &self.module.types,
            names: Some(&self.type_names),
            syntax: self.syntax,
            parts_left,
        }
    }

    pub(super) fn ty(&self, ty: Type) -> impl Display {
        from_fn(move |f| self.type_writer().write(f, ty))
    }

    /// `pointee addrspace(…)*`. Every LLVM reads it as a pointer, and ours keeps the pointee.
    pub(super) fn typed_pointer(&self, pointee: Type, space: AddressSpace) -> impl Display {
        from_fn(move |f| self.type_writer().write_typed_pointer(f, pointee, space))
    }

    /// A line for each named type that was mentioned, and for those that these lines mention.
    pub(super) fn type_definitions(&self) -> impl Display {
        from_fn(move |f| {
            let mentioned = |index: usize| self.type_names.borrow().in_order.get(index).copied();
            for ty in (0..).map_while(mentioned) {
                write!(f, "{} = type ", self.ty(ty))?;
                match self.module.types.as_struct(ty) {
                    Some(structure) => self.type_writer().write_members(f, structure)?,
                    None => f.write_str("opaque")?,
                }
                writeln!(f)?;
            }
            Ok(())
        })
    }
}

struct TypeWriter<'a> {
    types: &'a Types,
    /// Without them, a name is written as it is.
    names: Option<&'a RefCell<TypeNames>>,
    syntax: Syntax,
    parts_left: Cell<usize>,
}

impl TypeWriter<'_> {
    fn write(&self, f: &mut Formatter<'_>, ty: Type) -> fmt::Result {
        let Some(data) = self.types.data(ty) else { return write!(f, "{ty:?}") };
        match data {
            TypeData::Array(element, length) => {
                write!(f, "[{length} x ")?;
                self.write(f, *element)?;
                f.write_str("]")
            }
            TypeData::Struct(StructType { name: Some(name), .. }) | TypeData::Opaque(name) => {
                match self.names {
                    Some(names) => f.write_str(&names.borrow_mut().spelling(ty, name)),
                    None => write!(f, "%{name}"),
                }
            }
            TypeData::Struct(structure) => self.write_members(f, structure),
            TypeData::Function(function) => {
                self.write(f, function.result)?;
                f.write_str(" (")?;
                self.write_list(f, &function.params, "")?;
                f.write_str(match (function.variadic, function.params.is_empty()) {
                    (false, _) => ")",
                    (true, true) => "...)",
                    (true, false) => ", ...)",
                })
            }
            TypeData::Target(target) if self.syntax == Syntax::PortableWithPointers => {
                self.write(f, target.as_pointer())
            }
            TypeData::Target(target) => {
                write!(f, "target({}", quoted(&target.name))?;
                self.write_list(f, &target.types, ", ")?;
                for int in &target.ints {
                    write!(f, ", {int}")?;
                }
                f.write_str(")")
            }
            &TypeData::TypedPointer(pointee, space) => self.write_typed_pointer(f, pointee, space),
            TypeData::Foreign(spelling) => f.write_str(spelling),
        }
    }

    fn write_typed_pointer(
        &self,
        f: &mut Formatter<'_>,
        pointee: Type,
        space: AddressSpace,
    ) -> fmt::Result {
        match pointee.address_space() {
            // LLVM refuses `ptr*`.
            Some(inner) if pointee.is_pointer() => self.write_typed_pointer(f, Type::I8, inner)?,
            _ => self.write(f, pointee)?,
        }
        write!(f, " addrspace({})*", space.number())
    }

    fn write_members(&self, f: &mut Formatter<'_>, structure: &StructType) -> fmt::Result {
        f.write_str(if structure.packed { "<{ " } else { "{ " })?;
        self.write_list(f, &structure.fields, "")?;
        f.write_str(if structure.packed { " }>" } else { " }" })
    }

    /// Types with commas between them, and `lead` before the first.
    fn write_list(&self, f: &mut Formatter<'_>, list: &[Type], lead: &str) -> fmt::Result {
        for (index, &ty) in list.iter().enumerate() {
            f.write_str(if index == 0 { lead } else { ", " })?;
            let Some(parts_left) = self.parts_left.get().checked_sub(1) else {
                return f.write_str("…");
            };
            self.parts_left.set(parts_left);
            self.write(f, ty)?;
        }
        Ok(())
    }
}
