//! The source's names for what an engine looks up by name, recovered from clang's.
//!
//! ```text
//! %struct.Light.0        Light
//! %__cblayout_Camera     Camera
//! @_ZN5scene3eyeE        eye
//! ```

use hashbrown::HashMap;
use spirv_llc_ir::{Body, CastOp, GlobalValue, Module, Op, StructType, Types, Variable};

use super::constant_buffers::Member;
use super::objects::{Objects, Root};
use super::shape::Form;
use crate::lower::builtins::plain_name;
use crate::lower::resources::Descriptor;
use crate::support::member_names::{Base, MemberNames};
use crate::target::module_info::StructNames;

/// The names of a struct and of each of its fields. What is not known is empty.
pub(super) fn of_struct(types: &Types, known: &MemberNames, structure: &StructType) -> StructNames {
    let symbol = structure.name.as_deref().unwrap_or_default();
    // LLVM numbers the types that would share a name.
    let symbol = match symbol.rsplit_once('.') {
        Some((stem, number)) if number.parse::<u32>().is_ok() => stem,
        _ => symbol,
    };
    // Only the types that clang makes for constant buffers lack a keyword.
    let (name, base) = match symbol.split_once('.') {
        Some(("struct" | "class", name)) => (name.into(), Base::Nested),
        _ => (symbol.replace("__cblayout_", "").into_boxed_str(), Base::Spread),
    };
    let count = structure.fields.iter().filter(|&&field| !types.is_padding(field)).count();
    let mut members = known.get(&name, base, count).unwrap_or_default().iter();
    let member = |&field| if types.is_padding(field) { None } else { members.next().cloned() };
    let members = structure.fields.iter().map(member).map(Option::unwrap_or_default).collect();
    StructNames { name, members }
}

/// The variable that stands for each member of a `cbuffer`, by its buffer and its offset.
pub(super) fn members_by_place(
    module: &Module,
    members: &HashMap<Variable, Member>,
) -> HashMap<(Descriptor, u32), Variable> {
    // In the module's order, so that the same one stands if two have one place.
    let place = |(variable, _)| {
        let member: &Member = members.get(&variable)?;
        Some(((member.buffer, member.offset), variable))
    };
    module.variables.iter().filter_map(place).collect()
}

impl Objects<'_> {
    /// A `cbuffer`'s members are named after the variables that stand for them.
    pub(super) fn name_members(&mut self, root: Root, buffer: Descriptor) {
        let Some(shape) = self[root].shape else { return };
        let Form::Struct(members) = &self.shapes[shape].form else { return };
        let variables = &self.cx.module.variables;
        let at = |offset| self.members_by_place.get(&(buffer, offset));
        if members.iter().any(|member| at(member.offset).is_some()) {
            let name_at = |offset| at(offset).map_or("", |&it| of_variable(&variables[it].name));
            self[root].shape = self.shapes.with_members_named(shape, name_at).or(Some(shape));
        }
    }
}

/// A variable's name without its mangling and its namespaces.
pub(super) fn of_variable(symbol: &str) -> &str {
    let demangled = || {
        let mangled = symbol.strip_prefix("_Z")?;
        let mut rest = mangled.strip_prefix('N').unwrap_or(mangled);
        loop {
            // Each part is its length and its letters, after an `L` if it is internal.
            rest = rest.strip_prefix('L').unwrap_or(rest);
            let (length, letters) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
            let (name, after) = letters.split_at_checked(length.parse().ok()?)?;
            if matches!(after, "" | "E") {
                return Some(name);
            }
            rest = after;
        }
    };
    demangled().unwrap_or(symbol)
}

/// By its id, the variable that each specialisation constant is first stored in.
pub(crate) fn of_specialization_constants<'b>(
    module: &Module,
    bodies: impl Iterator<Item = &'b Body>,
) -> HashMap<u32, Box<str>> {
    let mut names = HashMap::new();
    for body in bodies {
        let dfg = &body.dfg;
        for store in body.insts().filter(|&inst| matches!(dfg[inst].op, Op::Store(_))) {
            let [mut value, pointer] = dfg.args(store);
            // A boolean is stored as a word.
            if dfg[value].op == Op::Cast(CastOp::ZExt) {
                [value] = dfg.args(value);
            }
            if let Op::Global(GlobalValue::Variable(variable)) = dfg[pointer].op
                && let Op::Call(callee) = dfg[value].op
                && plain_name(&module.functions[callee].name) == "__spirv_SpecConstant"
                && let Some(id) = dfg.operands(value).first().and_then(|&id| dfg.as_unsigned(id))
            {
                let name = of_variable(&module.variables[variable].name);
                names.entry(id as u32).or_insert_with(|| name.into());
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::of_variable;

    #[test]
    fn variables_lose_their_mangling() {
        for symbol in ["eye", "_ZL3eye", "_ZN5scene3eyeE", "_ZN1a1bL3eyeE"] {
            assert_eq!(of_variable(symbol), "eye");
        }
        for symbol in ["_Z", "_Z9eye", "_ZZ4mainvE3eye", "_Z1é"] {
            assert_eq!(of_variable(symbol), symbol);
        }
    }
}
