//! Writes the IR as LLVM's text: a whole module that the reader and `llvm-as` take, or one
//! instruction to quote in a message.
//!
//! It trusts nothing: IR that the verifier refuses prints too. Types and constants share their
//! parts, so their text can be exponentially long, and all that is printed has a limit.

mod calls;
mod debug_info;
mod globals;
mod instructions;
mod metadata;
mod module;
mod names;
mod types;
mod values;

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display, Write, from_fn};

use hashbrown::{HashMap, HashSet};

use self::calls::ImpliedGlobals;
pub use self::module::{Definition, Remark, module_text, module_text_in};
use self::names::Numbering;
pub use self::names::display_global;
use self::types::TypeNames;
use self::values::{Locals, Scope};
use crate::llvm_form::Syntax;
use crate::{Body, Comdat, Function, GlobalValue, Md, Module, TargetOp, Type, Value};

/// What stands in the text for an [`Op::Target`](crate::Op::Target), which LLVM does not have.
pub enum TargetSpelling {
    /// A call of a function of this name, which is declared.
    Call(String),
    /// An argument that is a literal word: `i32 "literal" 7`.
    Literal(u32),
    /// An argument that is a type: `i32 "type"="float" poison`.
    Type(Type),
    /// The address of a function.
    Function(Function),
    /// The address of a variable of this name and type, which is declared.
    Variable(String, Type),
}

/// Spells the backend's own operations.
pub type TargetNames<'a> = &'a dyn Fn(TargetOp) -> TargetSpelling;

/// One instruction for a message, without its metadata. Values and blocks go by their indices, as
/// in the verifier's messages.
pub fn instruction_text(
    module: &Module,
    body: &Body,
    inst: Value,
    targets: TargetNames<'_>,
) -> String {
    const MAX_BYTES: usize = 4096;
    let printer = Printer::new(module, targets, Syntax::Newest, MAX_BYTES);
    let scope = Scope { printer: &printer, dfg: &body.dfg, locals: Locals::ByIndex(body) };
    printer.render(scope.instruction(inst, None))
}

/// What the parts of one text share. The tables fill as things are mentioned, and tell at the end
/// what the text must define.
struct Printer<'a> {
    module: &'a Module,
    targets: TargetNames<'a>,
    syntax: Syntax,
    /// With their `@`. Empty in a quote.
    global_names: HashMap<GlobalValue, String>,
    mentioned_functions: RefCell<HashSet<Function>>,
    implied_globals: RefCell<ImpliedGlobals>,
    type_names: RefCell<TypeNames>,
    attribute_groups: RefCell<Numbering<String>>,
    comdats: RefCell<Numbering<Comdat>>,
    nodes: RefCell<Numbering<Md>>,
    /// How many constants the one that is being written is inside.
    depth: Cell<u32>,
    bytes_left: Cell<usize>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, targets: TargetNames<'a>, syntax: Syntax, max_bytes: usize) -> Self {
        Self {
            module,
            targets,
            syntax,
            global_names: HashMap::new(),
            mentioned_functions: RefCell::default(),
            implied_globals: RefCell::default(),
            type_names: RefCell::default(),
            attribute_groups: RefCell::default(),
            comdats: RefCell::default(),
            nodes: RefCell::default(),
            depth: Cell::new(0),
            bytes_left: Cell::new(max_bytes),
        }
    }

    /// The text of `item`, which ends in `…` if the limit cut it short.
    fn render(&self, item: impl Display) -> String {
        let mut limited = LimitedText { text: String::new(), bytes_left: &self.bytes_left };
        if write!(limited, "{item}").is_err() {
            limited.text.push('…');
        }
        limited.text
    }
}

/// A string that refuses what goes past the printer's limit.
struct LimitedText<'a> {
    text: String,
    bytes_left: &'a Cell<usize>,
}

impl Write for LimitedText<'_> {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        let fitting = &more[..more.floor_char_boundary(self.bytes_left.get())];
        self.text.push_str(fitting);
        self.bytes_left.set(self.bytes_left.get() - fitting.len());
        if fitting.len() == more.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

/// The items that `list` gives, with commas between them.
fn commas<I: IntoIterator<Item: Display>>(list: impl Fn() -> I) -> impl Display {
    from_fn(move |f| {
        for (index, item) in list().into_iter().enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            write!(f, "{separator}{item}")?;
        }
        Ok(())
    })
}

/// `text` if the condition holds, and otherwise nothing.
fn when(condition: bool, text: &'static str) -> &'static str {
    if condition { text } else { "" }
}
