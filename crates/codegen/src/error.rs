//! What stops a compilation. Stages raise a [`Fault`]; the pipeline adds its place to make an [`Error`].

use spirv_llc_ir::debug_info::Field;
use spirv_llc_ir::{Body, ErrorKind, Location, Metadata, Module, Value, VerifyError, display_inst};

use crate::spirv_op::SpirvOp;

/// A line of the source program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourcePlace {
    /// The file, as the debug info names it.
    pub file: String,
    /// The line.
    pub line: u32,
    /// The column, or 0.
    pub column: u32,
}

/// Why a function or a module could not be compiled.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// Whose fault it is.
    pub kind: ErrorKind,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// The function that it is in.
    pub function: Option<String>,
    /// The instruction that it is at, as IR.
    pub instruction: Option<String>,
    /// The instruction's place in the source, if debug info was read.
    pub place: Option<SourcePlace>,
    /// The error of the [`BodySource`](crate::BodySource), if that is what failed.
    pub read_error: Option<Box<dyn std::error::Error + Send + Sync>>,
}

/// An [`Error`] that does not know its function yet. Boxed, so that results stay small.
#[derive(Debug)]
pub(crate) struct Fault(Box<(Error, Option<Value>)>);

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    #[cold]
    fn new(kind: ErrorKind, message: String) -> Self {
        let error =
            Error { kind, message, help: None, function: None, instruction: None, place: None, read_error: None };
        Self(Box::new((error, None)))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message.into())
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message.into())
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message.into())
    }

    pub(crate) fn unreadable(error: Box<dyn std::error::Error + Send + Sync>) -> Self {
        let mut fault = Self::invalid(error.to_string());
        fault.0.0.read_error = Some(error);
        fault
    }

    /// Says what to do about it.
    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.0.help = Some(help.into());
        self
    }

    /// Says which global variable it is in.
    pub(crate) fn in_variable(mut self, name: &str) -> Self {
        self.0.0.message.insert_str(0, &format!("in the variable @{name}: "));
        self
    }

    /// Ties it to an instruction, unless it has one.
    pub(crate) fn at(mut self, inst: Value) -> Self {
        self.0.1.get_or_insert(inst);
        self
    }

    /// Names the function that it is in.
    pub(crate) fn in_function(self, function: &str) -> Vec<Error> {
        vec![Error { function: Some(function.into()), ..self.0.0 }]
    }

    /// Names the function that it is in, and describes its instruction.
    pub(crate) fn locate(self, module: &Module, function: &str, body: &Body) -> Box<Error> {
        let (mut error, inst) = *self.0;
        error.function = Some(function.into());
        if let Some(inst) = inst {
            error.instruction =
                Some(display_inst(module, body, inst, &|op| SpirvOp::decode(op).name(&module.types)).to_string());
            error.place = body.locations[inst].and_then(|location| SourcePlace::of(&module.metadata, location));
        }
        Box::new(error)
    }
}

impl From<VerifyError> for Fault {
    fn from(error: VerifyError) -> Self {
        let mut fault = Self::new(error.kind, error.message);
        fault.0.1 = error.inst;
        fault
    }
}

/// A fault of the module as a whole.
impl From<Fault> for Vec<Error> {
    fn from(fault: Fault) -> Self {
        vec![fault.0.0]
    }
}

impl SourcePlace {
    fn of(metadata: &Metadata, location: Location) -> Option<Self> {
        let file = metadata.debug(location.scope)?.node(Field::File)?;
        let file = metadata.string(metadata.debug(file)?.node(Field::Filename)?)?;
        (location.line > 0).then(|| Self { file: file.into(), line: location.line, column: location.column })
    }
}
