//! The limits that keep a pass from turning a few bytes of IR into more than memory holds.

use spirv_llc_ir::{Body, Builder, Dfg, Edit, Types, Value};

/// The most values that passes may add. It is twice the ids that a module may have, since constants
/// and values that are replaced count too.
pub const MAX_GROWTH: usize = 1 << 23;

/// Why a pass gave up.
#[derive(Debug)]
pub struct LimitExceeded {
    /// Which limit, for the user.
    pub message: String,
    /// The instruction that met it.
    pub inst: Option<Value>,
}

pub(crate) type Result<T> = std::result::Result<T, LimitExceeded>;

impl LimitExceeded {
    pub(crate) fn new(message: String) -> Self {
        Self { message, inst: None }
    }
}

/// An error that can name the instruction that it is at.
pub trait PassError: From<LimitExceeded> {
    /// Ties it to an instruction, unless it has one.
    fn at(self, inst: Value) -> Self;
}

impl PassError for LimitExceeded {
    fn at(mut self, inst: Value) -> Self {
        self.inst.get_or_insert(inst);
        self
    }
}

/// The error for passing [`MAX_GROWTH`].
pub fn too_much_growth() -> LimitExceeded {
    LimitExceeded::new(format!(
        "the module expands by more than {MAX_GROWTH} instructions and constants"
    ))
}

/// [`Body::rewrite`] within [`MAX_GROWTH`], with each error tied to the instruction that was being
/// edited.
pub fn rewrite<E: PassError>(
    types: &Types,
    body: &mut Body,
    wanted: impl FnMut(&Dfg, Value) -> bool,
    mut edit: impl FnMut(&mut Builder<'_>, Value) -> std::result::Result<Edit, E>,
) -> std::result::Result<(), E> {
    let most_values = body.dfg.len() + MAX_GROWTH;
    body.rewrite(types, wanted, |b, inst| {
        let has_room = b.body.dfg.len() <= most_values;
        let edited = if has_room { edit(b, inst) } else { Err(too_much_growth().into()) };
        edited.map_err(|error| error.at(inst))
    })
}
