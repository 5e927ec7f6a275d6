//! Records that hold handles where the module's numbers will go.

use spirv_llc_ir::{EntityRef, Function, GlobalValue, Md, Type};

/// The lists that values are numbered in, which follow each other in this order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Space {
    Variable,
    Function,
    /// The intrinsics that one function calls.
    Implied,
    Alias,
    Parameter,
    /// Those of one function, or else those of the module.
    Constant,
    /// Only the instructions that have a result.
    Instruction,
}

/// A value, by its place in a list.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub space: Space,
    pub index: u32,
}

impl Slot {
    pub(super) fn of_global(global: GlobalValue) -> Self {
        let (space, index) = match global {
            GlobalValue::Variable(variable) => (Space::Variable, variable.index()),
            GlobalValue::Function(function) => (Space::Function, function.index()),
            GlobalValue::Alias(alias) => (Space::Alias, alias.index()),
        };
        Self { space, index: index as u32 }
    }

    pub(super) fn absolute(self) -> Operand {
        Operand::Absolute(self.space, self.index)
    }

    pub(super) fn optional(self) -> Operand {
        Operand::Optional(self.space, self.index)
    }

    pub(super) fn relative(self) -> Operand {
        Operand::Relative(self.space, self.index)
    }
}

/// An operand of a record.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Number(u32),
    /// An index into [`Records::wide`].
    Wide(u32),
    Type(Type),
    /// A value's number.
    Absolute(Space, u32),
    /// A value's number plus one, in a place where 0 means none.
    Optional(Space, u32),
    /// How far a value lies before the instruction's own.
    Relative(Space, u32),
    /// The same with a sign, for a phi.
    SignedRelative(Space, u32),
    /// A function's list of attributes.
    AttributesOf(Function),
    /// One of the lists that the function's own calls need.
    CallAttributes(u32),
    /// The number of the kind that an [`Other`](spirv_llc_ir::AttachmentKind::Other) node names.
    OtherKind(Md),
    /// A node's number.
    Node(Md),
    /// A node's number plus one, in a place where 0 means none.
    OptionalNode(Md),
    /// A node as a call's argument, which counts back from the instruction as a value does.
    NodeArgument(Md),
    /// The same for one of the function's own values, as metadata.
    ValueArgument(u32),
}

impl Operand {
    /// The function whose address or call this is.
    #[inline]
    pub(super) fn function(self) -> Option<Function> {
        match self {
            Self::Absolute(Space::Function, index)
            | Self::Relative(Space::Function, index)
            | Self::SignedRelative(Space::Function, index) => Some(Function::from_u32(index)),
            _ => None,
        }
    }
}

const _: () = assert!(size_of::<Operand>() == 8, "all of a module's are held at once");

#[derive(Clone, Copy)]
struct Header {
    code: u8,
    has_result: bool,
    count: u32,
}

/// A record, as [`Records::iter`] gives it.
pub(super) struct Record<'a> {
    pub code: u32,
    pub operands: &'a [Operand],
    /// Whether it is an instruction that defines a value.
    pub has_result: bool,
}

/// The records of one block. Operands are pushed first, and [`end`](Self::end) makes them a record.
#[derive(Default)]
pub(super) struct Records {
    headers: Vec<Header>,
    operands: Vec<Operand>,
    /// How many operands belong to records that have ended.
    ended: usize,
    /// The numbers that do not fit in an operand.
    pub wide: Vec<u64>,
}

impl Records {
    pub(super) fn for_instructions(count: usize) -> Self {
        let operands = Vec::with_capacity(4 * count);
        Self { headers: Vec::with_capacity(count + 1), operands, ..Self::default() }
    }

    #[inline]
    pub(super) fn push(&mut self, operand: Operand) {
        self.operands.push(operand);
    }

    #[inline]
    pub(super) fn number(&mut self, number: impl Into<u64>) {
        let number = number.into();
        let operand = u32::try_from(number).map(Operand::Number).unwrap_or_else(|_| {
            self.wide.push(number);
            Operand::Wide(self.wide.len() as u32 - 1)
        });
        self.push(operand);
    }

    pub(super) fn numbers<T: Into<u64>>(&mut self, numbers: impl IntoIterator<Item = T>) {
        numbers.into_iter().for_each(|number| self.number(number));
    }

    /// A last operand that is left out if it is 0.
    #[inline]
    pub(super) fn optional(&mut self, number: u32) {
        if number != 0 {
            self.push(Operand::Number(number));
        }
    }

    #[inline]
    pub(super) fn ty(&mut self, ty: Type) {
        self.push(Operand::Type(ty));
    }

    #[inline]
    pub(super) fn end(&mut self, code: u32) {
        self.end_instruction(code, false);
    }

    #[inline]
    pub(super) fn end_instruction(&mut self, code: u32, has_result: bool) {
        let count = (self.operands.len() - self.ended) as u32;
        self.headers.push(Header { code: code as u8, has_result, count });
        self.ended = self.operands.len();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.headers.is_empty()
    }

    pub(super) fn operands(&self) -> &[Operand] {
        &self.operands
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Record<'_>> {
        let mut rest = &self.operands[..];
        self.headers.iter().map(move |header| {
            let operands;
            (operands, rest) = rest.split_at(header.count as usize);
            Record { code: header.code.into(), operands, has_result: header.has_result }
        })
    }
}
