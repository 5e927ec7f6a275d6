//! Gives each opaque pointer a SPIR-V pointee type.
//!
//! ```text
//! define void @f(ptr %p, ptr %q, ptr %r, i1 %c) {    %p: float, by its store
//!   store float 1.0, ptr %p                          %s: float, from %p
//!   %s = select i1 %c, ptr %p, ptr %q                %q: float, from %s
//!   ret void                                         %r: i8, for want of evidence
//! }
//! ```
//!
//! A pointer's own uses are the best evidence. One without any takes the type of the nearest
//! pointer that it flows from or to, through phis, selects, calls and stack slots. The selector
//! casts wherever a use disagrees, so a poor guess costs only casts.

mod constraints;

use std::collections::VecDeque;
use std::iter::{once, successors};

pub(crate) use constraints::{Constraints, is_byte_offset};
use constraints::{Node, Slot};
use smallvec::SmallVec;
use spirv_llc_ir::{
    AddressSpace, Body, Function, Module, SecondaryMap, Type, TypeData, Types, Value,
};

/// The type of a pointer to `pointee`. A plain `ptr` stands for a pointer to `i8`, in aggregates
/// too.
pub(crate) fn pointer_to(types: &Types, pointee: Type, space: AddressSpace) -> Type {
    if pointee == Type::I8 { Type::pointer(space) } else { types.typed_pointer(pointee, space) }
}

/// The inverse of [`pointer_to`]; `None` for a type that is no pointer.
#[inline]
pub(crate) fn as_pointer(types: &Types, ty: Type) -> Option<(Type, AddressSpace)> {
    match types.data(ty) {
        Some(&TypeData::TypedPointer(pointee, space)) => Some((pointee, space)),
        _ => ty.address_space().map(|space| (Type::I8, space)),
    }
}

/// The solution for a module.
pub(crate) struct Pointees {
    /// By function, then by [`Slot`]; `void` where nothing is known.
    tables: SecondaryMap<Function, Vec<Type>>,
    signatures: SecondaryMap<Function, Option<Type>>,
}

impl Pointees {
    /// Joins the evidence that each function gave on its own.
    pub(crate) fn solve(module: &Module, all: Vec<(Function, Constraints)>) -> Self {
        let mut solution = Self { tables: SecondaryMap::new(), signatures: SecondaryMap::new() };
        let mut links = Vec::new();
        for (function, constraints) in all {
            solution.tables[function] = constraints.pointees;
            links.extend(constraints.links);
        }

        module.functions.keys().for_each(|function| solution.declare(module, function));
        solution.spread(&links);

        // Callers and callees are selected on different threads, and must agree on these.
        for function in module.functions.keys() {
            solution.signatures[function] = Some(solution.type_signature(module, function));
        }
        solution
    }

    /// The solution for a function that calls none, if it is sure to be the module's: its own
    /// evidence must type its whole signature, through which alone callers reach it.
    pub(crate) fn solve_alone(
        module: &Module,
        function: Function,
        constraints: &Constraints,
    ) -> Option<Self> {
        let mut solution = Self { tables: SecondaryMap::new(), signatures: SecondaryMap::new() };
        solution.tables[function] = constraints.pointees.clone();
        solution.declare(module, function);

        let signature = module.signature(function);
        let types = once(&signature.result).chain(&signature.params);
        let is_open = |(ty, pointee): (&Type, &Type)| ty.is_pointer() && *pointee == Type::VOID;
        if types.zip(&solution.tables[function]).any(is_open) {
            return None;
        }
        solution.spread(&constraints.links);
        solution.signatures[function] = Some(solution.type_signature(module, function));
        Some(solution)
    }

    /// A pointee that a parameter declares, as `byval` does, prevails over its uses. A function
    /// without a body gets its slots here, so that its callers can type them.
    fn declare(&mut self, module: &Module, function: Function) {
        let params = module.signature(function).params.len();
        let table = &mut self.tables[function];
        table.resize(table.len().max(Slot::param(params).index()), Type::VOID);
        let attributes = &module.functions[function].attributes;
        for (index, attributes) in attributes.params.iter().enumerate().take(params) {
            // Only a declaration of the pointee can be a function or `void`, and SPIR-V has no
            // pointers to those.
            let declared =
                attributes.pointee.filter(|&pointee| module.types.as_function(pointee).is_none());
            if let Some(pointee) = declared.filter(|&pointee| pointee != Type::VOID) {
                table[Slot::param(index).index()] = pointee;
            }
        }
    }

    fn entry(&mut self, node: Node) -> Option<&mut Type> {
        // A variadic call has more arguments than its callee has slots.
        self.tables[node.function].get_mut(node.slot.index())
    }

    /// A breadth-first search from every pointer that has a type, through those that have none.
    fn spread(&mut self, links: &[[Node; 2]]) {
        // Each pointer's neighbours are a list in `neighbours`, of a pointer and the next entry.
        let mut neighbours = Vec::<(Node, Option<u32>)>::new();
        let mut first_neighbours = SecondaryMap::<Function, Vec<Option<u32>>>::new();
        let mut reached = VecDeque::new();

        // A link between two pointers without types is an edge of the search, and one from a
        // pointer with a type is a start. Both are added at the front, so going backwards lets the
        // earliest link win a tie.
        for &[a, b] in links.iter().rev() {
            match [a, b].map(|node| self.entry(node).copied()) {
                [Some(Type::VOID), Some(Type::VOID)] => {
                    for (node, neighbour) in [(a, b), (b, a)] {
                        let firsts = &mut first_neighbours[node.function];
                        firsts.resize(self.tables[node.function].len(), None);
                        let next = firsts[node.slot.index()];
                        firsts[node.slot.index()] = Some(neighbours.len() as u32);
                        neighbours.push((neighbour, next));
                    }
                }
                [Some(Type::VOID), Some(pointee)] => reached.push_front((a, pointee)),
                [Some(pointee), Some(Type::VOID)] => reached.push_front((b, pointee)),
                _ => {}
            }
        }

        // The first type to arrive is the nearest, and stays.
        let entry_at = |at: Option<u32>| Some(neighbours[at? as usize]);
        while let Some((node, pointee)) = reached.pop_front() {
            if let Some(entry @ &mut Type::VOID) = self.entry(node) {
                *entry = pointee;
                let first = first_neighbours[node.function]
                    .get(node.slot.index())
                    .and_then(|&at| entry_at(at));
                let listed = successors(first, |&(_, next)| entry_at(next));
                reached.extend(listed.map(|(neighbour, _)| (neighbour, pointee)));
            }
        }
    }

    #[inline]
    fn get(&self, function: Function, slot: Slot) -> Type {
        match self.tables[function][slot.index()] {
            Type::VOID => Type::I8,
            pointee => pointee,
        }
    }

    fn type_signature(&self, module: &Module, function: Function) -> Type {
        let typed = |ty: Type, slot| match ty.address_space() {
            Some(space) => pointer_to(&module.types, self.get(function, slot), space),
            None => ty,
        };
        let signature = module.signature(function);
        let params: SmallVec<[Type; 8]> = signature
            .params
            .iter()
            .enumerate()
            .map(|(index, &ty)| typed(ty, Slot::param(index)))
            .collect();
        module.types.function(typed(signature.result, Slot::RESULT), &params)
    }

    /// What a pointer should best point to. For an `alloca` of a pointer, what the stored pointer
    /// should.
    #[inline]
    pub(crate) fn of(&self, function: Function, body: &Body, value: Value) -> Type {
        self.get(function, Slot::of(body, value))
    }

    /// A function's signature, with typed pointers.
    pub(crate) fn signature(&self, function: Function) -> Type {
        self.signatures[function].expect("every function is solved")
    }
}
