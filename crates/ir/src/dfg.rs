//! The data-flow graph: what each value computes, apart from where it stands.

use std::ops::{Index, IndexMut, Range};

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Block, Flags, Op, OpKinds, Type};

/// A constant, parameter or instruction in a [`Dfg`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%");

/// In a shuffle's mask, a lane whose value does not matter.
pub const UNDEFINED_LANE: u32 = u32::MAX;

/// A run of one of a graph's pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Span {
    start: u32,
    len: u32,
}

impl Span {
    #[inline]
    fn push<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self { start: start as u32, len: (pool.len() - start) as u32 }
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

macro_rules! pooled_list {
    ($(#[$meta:meta])* $List:ident of $Item:ty, in $pool:ident, made by $new:ident) => {
        $(#[$meta])*
        ///
        /// Index its [`Dfg`] with it to read it.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $List(Span);

        impl Dfg {
            #[doc = concat!("Stores a [`", stringify!($List), "`].")]
            pub fn $new(&mut self, items: impl IntoIterator<Item = $Item>) -> $List {
                $List(Span::push(&mut self.$pool, items))
            }
        }

        impl Index<$List> for Dfg {
            type Output = [$Item];

            #[inline]
            fn index(&self, list: $List) -> &[$Item] {
                &self.$pool[list.0.range()]
            }
        }
    };
}

pooled_list! {
    /// The blocks of a phi or switch. Each has its own, since they are edited in place.
    BlockList of Block, in blocks, made by block_list
}
pooled_list! {
    /// A shuffle's mask, or a path into an aggregate.
    IndexList of u32, in indices, made by index_list
}
pooled_list! {
    /// The bytes of a constant.
    ByteList of u8, in bytes, made by byte_list
}

impl ByteList {
    /// Runs of `size` bytes, of which the last may be shorter. They share this list's storage.
    pub fn chunks(self, size: u32) -> impl Iterator<Item = Self> {
        let Span { start, len } = self.0;
        (0..len)
            .step_by(size as usize)
            .map(move |at| Self(Span { start: start + at, len: size.min(len - at) }))
    }
}

/// One value: its operation, type and flags. [`Dfg::operands`] gives its operands.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// What it computes.
    pub op: Op,
    /// The type of the result; `void` if it has none.
    pub ty: Type,
    /// An instruction's flags.
    pub flags: Flags,
    operands: Span,
}

const _: () = assert!(size_of::<Node>() == 32, "every stage walks these: keep two to a cache line");

/// The values of one function, or the constants of a module.
///
/// There are no use lists. To replace a value, make it an alias with [`replace`](Self::replace),
/// and let [`resolve_aliases`](Self::resolve_aliases) rewrite every operand in one pass.
#[derive(Clone, Debug, Default)]
pub struct Dfg {
    nodes: PrimaryMap<Value, Node>,
    operands: Vec<Value>,
    blocks: Vec<Block>,
    indices: Vec<u32>,
    bytes: Vec<u8>,
    has_aliases: bool,
    /// Every kind of operation that a node has or had, and perhaps more.
    kinds: OpKinds,
}

impl Dfg {
    /// Makes room for about `nodes` more values.
    pub fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve(nodes);
        self.operands.reserve(2 * nodes);
    }

    /// Adds a value.
    #[inline(always)]
    pub fn push(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        let span = Span { start: self.operands.len() as u32, len: operands.len() as u32 };
        // There are so few that a call to copy them would cost more.
        for &operand in operands {
            self.operands.push(operand);
        }
        self.kinds |= OpKinds::of(op, ty);
        self.nodes.push(Node { op, ty, flags, operands: span })
    }

    /// Adds a value without flags or operands.
    #[inline]
    pub fn leaf(&mut self, op: Op, ty: Type) -> Value {
        self.kinds |= OpKinds::of(op, ty);
        self.nodes.push(Node { op, ty, flags: Flags::empty(), operands: Span::default() })
    }

    /// How many values there are, replaced and removed ones included.
    #[inline]
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether some node may be of one of these kinds. If not, no node is.
    #[inline]
    pub fn may_have(&self, kinds: OpKinds) -> bool {
        self.kinds.intersects(kinds)
    }

    /// Sets flags of a node. Unlike a change through indexing, it keeps
    /// [`may_have`](Self::may_have) as exact as it was.
    pub fn add_flags(&mut self, value: Value, flags: Flags) {
        self.nodes[value].flags |= flags;
    }

    /// The room that the nodes, their operands and constants' bytes take, counted in nodes.
    pub fn footprint(&self) -> usize {
        self.nodes.len() + (size_of_val(&*self.operands) + self.bytes.len()) / size_of::<Node>()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Every value in order of creation, replaced and removed ones included.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Node)> {
        self.nodes.iter()
    }

    /// The node of a value that may not be in the graph.
    pub(crate) fn get(&self, value: Value) -> Option<&Node> {
        self.nodes.get(value)
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty
    }

    /// The operands of a value.
    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        self.operands_of(&self.nodes[value])
    }

    /// The same, for a caller that has the value's node at hand.
    #[inline]
    pub fn operands_of(&self, node: &Node) -> &[Value] {
        &self.operands[node.operands.range()]
    }

    /// The operands of a value, to edit.
    #[inline]
    pub fn operands_mut(&mut self, value: Value) -> &mut [Value] {
        &mut self.operands[self.nodes[value].operands.range()]
    }

    /// The first `N` operands of a verified instruction that has so many.
    #[inline]
    pub fn args<const N: usize>(&self, value: Value) -> [Value; N] {
        let operands = self.operands(value);
        std::array::from_fn(|at| operands[at])
    }

    /// Gives a value another list of operands.
    pub fn set_operands(&mut self, value: Value, operands: &[Value]) {
        let span = &mut self.nodes[value].operands;
        if operands.len() <= span.len as usize {
            span.len = operands.len() as u32;
            self.operands[span.range()].copy_from_slice(operands);
        } else {
            *span = Span::push(&mut self.operands, operands.iter().copied());
        }
    }

    /// Whether `value` is an `alloca` without a count, whose memory can have one fixed place.
    pub fn is_fixed_alloca(&self, value: Value) -> bool {
        matches!(self[value].op, Op::Alloca(..)) && self.operands(value).is_empty()
    }

    /// A phi's entries; none for any other value.
    pub fn incoming(&self, phi: Value) -> impl Iterator<Item = (Value, Block)> {
        let blocks = if let Op::Phi(blocks) = self[phi].op { &self[blocks] } else { &[] };
        self.operands(phi).iter().copied().zip(blocks.iter().copied())
    }

    /// Makes `phi` a phi with these entries.
    pub fn set_incoming(&mut self, phi: Value, incoming: &[(Value, Block)]) {
        self.nodes[phi].op = Op::Phi(self.block_list(incoming.iter().map(|entry| entry.1)));
        self.nodes[phi].operands =
            Span::push(&mut self.operands, incoming.iter().map(|entry| entry.0));
    }

    /// The blocks that an instruction names: a terminator's successors, repeats included, or a
    /// phi's predecessors.
    #[inline]
    pub fn blocks(&self, inst: Value) -> &[Block] {
        match &self.nodes[inst].op {
            Op::Jump(target) => std::slice::from_ref(target),
            Op::Branch(targets) => targets,
            Op::Switch(list) | Op::Phi(list) => &self[*list],
            _ => &[],
        }
    }

    /// The blocks that an instruction names, to edit.
    pub fn blocks_mut(&mut self, inst: Value) -> &mut [Block] {
        match &mut self.nodes[inst].op {
            Op::Jump(target) => std::slice::from_mut(target),
            Op::Branch(targets) => targets,
            Op::Switch(list) | Op::Phi(list) => &mut self.blocks[list.0.range()],
            _ => &mut [],
        }
    }

    /// An operation of another graph, with its lists copied into this one.
    pub fn copy_op(&mut self, from: &Self, op: Op) -> Op {
        match op {
            Op::Wide(list) => Op::Wide(self.byte_list(from[list].iter().copied())),
            Op::Data(list) => Op::Data(self.byte_list(from[list].iter().copied())),
            Op::Shuffle(list) => Op::Shuffle(self.index_list(from[list].iter().copied())),
            Op::ExtractValue(list) => Op::ExtractValue(self.index_list(from[list].iter().copied())),
            Op::InsertValue(list) => Op::InsertValue(self.index_list(from[list].iter().copied())),
            Op::Phi(list) => Op::Phi(self.block_list(from[list].iter().copied())),
            Op::Switch(list) => Op::Switch(self.block_list(from[list].iter().copied())),
            op => op,
        }
    }

    /// Makes every use of `old` mean `new`. Replacing a value by itself, or by an alias of itself,
    /// does nothing.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.nodes[old].op = Op::Replaced(new);
            self.nodes[old].operands = Span::default();
            self.has_aliases = true;
        }
    }

    /// What `value` stands for, after any replacements.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Op::Replaced(new) = self.nodes[value].op {
            value = new;
        }
        value
    }

    fn resolve_range(&mut self, range: Range<usize>) {
        for operand in &mut self.operands[range] {
            if let Op::Replaced(_) = self.nodes[*operand].op {
                *operand = shorten_chain(&mut self.nodes, *operand);
            }
        }
    }

    /// Rewrites the operands of one value past any replacements.
    #[inline]
    pub fn resolve_operands(&mut self, value: Value) {
        if self.has_aliases {
            self.resolve_range(self.nodes[value].operands.range());
        }
    }

    /// Rewrites every operand past any replacements. No stage hands on a graph that needs this.
    pub fn resolve_aliases(&mut self) {
        if std::mem::take(&mut self.has_aliases) {
            self.resolve_range(0..self.operands.len());
        }
    }
}

/// The end of a chain of aliases. Each link then names it, so that the total work stays linear.
fn shorten_chain(nodes: &mut PrimaryMap<Value, Node>, mut link: Value) -> Value {
    let mut root = link;
    while let Op::Replaced(next) = nodes[root].op {
        root = next;
    }
    while let Op::Replaced(next) = &mut nodes[link].op {
        link = std::mem::replace(next, root);
    }
    root
}

impl Index<Value> for Dfg {
    type Output = Node;

    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.nodes[value]
    }
}

impl IndexMut<Value> for Dfg {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Node {
        // The caller may make any operation of it.
        self.kinds = OpKinds::all();
        &mut self.nodes[value]
    }
}
