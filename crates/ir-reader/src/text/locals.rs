//! The names of a function's values and blocks, which may be used before they are defined.

use spirv_llc_ir::{Block, EntityRef, Op, Type, Value};

use super::Result;
use super::name_table::Table;
use super::names::Name;
use super::parser::Parser;

#[derive(Clone, Copy)]
enum Local {
    Defined(Value),
    /// An [`Op::Forward`].
    Awaited(Value),
    /// Blocks are numbered as they are first mentioned, until [`Parser::finish_locals`] puts them
    /// in order.
    Block(Block),
}

struct Mention {
    at: usize,
    /// The block's place in the function, once it is defined.
    place: Option<Block>,
}

pub(super) struct Locals<'a> {
    names: Table<'a, Local>,
    /// The number of the next value or block without a name.
    next_number: u64,
    /// Each [`Op::Forward`], with its first use.
    forwards: Vec<(Value, usize)>,
    blocks: Vec<Mention>,
    /// The instructions that name blocks.
    pub(super) block_users: Vec<Value>,
}

impl<'a> Locals<'a> {
    pub(super) fn for_text_of(length: usize) -> Self {
        let names = Table::for_text_of(length);
        Self {
            names,
            next_number: 0,
            forwards: Vec::new(),
            blocks: Vec::new(),
            block_users: Vec::new(),
        }
    }

    #[inline]
    fn name_or_number(&mut self, name: Option<Name<'a>>) -> Name<'a> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number.saturating_add(1);
        }
        name
    }

    /// `None` if the name is a value's.
    fn mention_block(&mut self, at: usize, name: Name<'a>) -> Option<Block> {
        let local = self.names.slot(name).get_or_insert_with(|| {
            self.blocks.push(Mention { at, place: None });
            Local::Block(Block::new(self.blocks.len() - 1))
        });
        if let Local::Block(block) = *local { Some(block) } else { None }
    }
}

impl<'a> Parser<'a, '_> {
    /// `%name`.
    #[inline]
    pub(super) fn local(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.offset();
        let name = self.cursor.name()?;
        match self.locals.names.get(name) {
            Some(Local::Defined(value) | Local::Awaited(value)) => {
                self.check_type(at, self.body.dfg.ty(value), ty).map(|()| value)
            }
            Some(Local::Block(_)) => Err(self.complain(at, "is a block, not a value")),
            None => Ok(self.await_value(at, name, ty)),
        }
    }

    #[inline(never)]
    fn await_value(&mut self, at: usize, name: Name<'a>, ty: Type) -> Value {
        let forward = self.body.dfg.leaf(Op::Forward, ty);
        *self.locals.names.slot(name) = Some(Local::Awaited(forward));
        self.locals.forwards.push((forward, at));
        forward
    }

    /// Gives `value` the name written at `at`, or the next number.
    #[inline]
    pub(super) fn define_value(
        &mut self,
        at: usize,
        name: Option<Name<'a>>,
        value: Value,
    ) -> Result<()> {
        let name = self.locals.name_or_number(name);
        match self.locals.names.slot(name).replace(Local::Defined(value)) {
            None => Ok(()),
            Some(Local::Awaited(forward)) => self.fulfil(at, forward, value),
            Some(Local::Defined(_)) => Err(self.complain(at, "is defined twice")),
            Some(Local::Block(_)) => Err(self.complain(at, "is both a value and a block")),
        }
    }

    fn fulfil(&mut self, at: usize, forward: Value, value: Value) -> Result<()> {
        let ty = self.body.dfg.ty(forward);
        self.check_type(at, self.body.dfg.ty(value), ty)?;
        let dfg = &mut self.body.dfg;
        // Unreachable code may cast a pointer to itself.
        let value = if dfg.resolve(value) == forward { dfg.undef(ty) } else { value };
        dfg.replace(forward, value);
        Ok(())
    }

    /// `%name`, of a block.
    pub(super) fn block(&mut self) -> Result<Block> {
        let at = self.cursor.offset();
        if self.cursor.peek() != b'%' {
            return Err(self.cursor.expected("a block's name"));
        }
        let name = self.cursor.name()?;
        self.locals
            .mention_block(at, name)
            .ok_or_else(|| self.complain(at, "is a value, not a block"))
    }

    /// Reads a label, if there is one, and starts the next block.
    pub(super) fn define_block(&mut self) -> Result<Block> {
        let at = self.cursor.offset();
        let name = self.cursor.label()?;
        let name = self.locals.name_or_number(name);
        let mentioned = self.locals.mention_block(at, name);
        let mentioned =
            mentioned.ok_or_else(|| self.complain(at, "is both a value and a block"))?;
        let place = self.body.append_block();
        match self.locals.blocks[mentioned.index()].place.replace(place) {
            None => Ok(place),
            Some(_) => Err(self.complain(at, "is defined twice")),
        }
    }

    /// Checks that all that was used has been defined, and makes the uses refer to it.
    pub(super) fn finish_locals(&mut self) -> Result<()> {
        let Locals { forwards, blocks, block_users, .. } = &self.locals;
        let values = forwards
            .iter()
            .filter(|entry| self.body.dfg[entry.0].op == Op::Forward)
            .map(|entry| entry.1);
        let labels =
            blocks.iter().filter(|mention| mention.place.is_none()).map(|mention| mention.at);
        if let Some(at) = values.chain(labels).min() {
            return Err(self.complain(at, "is not defined"));
        }
        for &inst in block_users {
            for block in self.body.dfg.blocks_mut(inst) {
                *block = blocks[block.index()].place.unwrap_or(*block);
            }
        }
        self.body.dfg.resolve_aliases();
        Ok(())
    }
}
