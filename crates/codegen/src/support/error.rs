//! What stops a compilation. Stages raise a [`Fault`]; the pipeline adds its place to make an
//! [`Error`].

use spirv_llc_ir::debug_info::Field;
use spirv_llc_ir::{ErrorKind, Location, Metadata, Value, VerifyError};
use spirv_llc_transforms::limits::{LimitExceeded, PassError};

use crate::support::stage::Stage;

/// The help of an error that [`verify_each`](crate::support::options::Options::verify_each) found.
pub const BROKEN_STAGE_HELP: &str = "this is a bug in spirv-llc, and no fault of the input";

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
    /// The error of the [`BodySource`](crate::support::body_source::BodySource), if that is what
    /// failed.
    pub read_error: Option<Box<dyn std::error::Error + Send + Sync>>,
}

/// An [`Error`] that does not know its function yet. Boxed, so that results stay small.
#[derive(Debug)]
pub(crate) struct Fault(Box<Unplaced>);

#[derive(Debug)]
struct Unplaced {
    error: Error,
    inst: Option<Value>,
}

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    #[cold]
    fn new(kind: ErrorKind, message: String) -> Self {
        let error = Error {
            kind,
            message,
            help: None,
            function: None,
            instruction: None,
            place: None,
            read_error: None,
        };
        Self(Box::new(Unplaced { error, inst: None }))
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
        fault.0.error.read_error = Some(error);
        fault
    }

    /// A stage has made IR that the verifier refuses.
    pub(crate) fn broken_by(stage: Stage, error: VerifyError) -> Self {
        let message = format!("the stage `{}` left IR that is not valid: {error}", stage.name());
        let kind = ErrorKind::Unsupported;
        Self::from(VerifyError { message, kind, ..error }).help(BROKEN_STAGE_HELP)
    }

    /// Says what to do about it.
    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.error.help = Some(help.into());
        self
    }

    /// Says which global variable it is in.
    pub(crate) fn in_variable(mut self, name: &str) -> Self {
        self.0.error.message.insert_str(0, &format!("in the variable @{name}: "));
        self
    }

    /// Ties it to an instruction, unless it has one.
    pub(crate) fn at(mut self, inst: Value) -> Self {
        self.0.inst.get_or_insert(inst);
        self
    }

    /// The error, and the instruction that it is at.
    pub(crate) fn into_parts(self) -> (Error, Option<Value>) {
        (self.0.error, self.0.inst)
    }

    /// Names the function that it is in.
    pub(crate) fn in_function(self, function: &str) -> Vec<Error> {
        vec![Error { function: Some(function.into()), ..self.0.error }]
    }
}

impl PassError for Fault {
    fn at(self, inst: Value) -> Self {
        self.at(inst)
    }
}

impl From<LimitExceeded> for Fault {
    fn from(exceeded: LimitExceeded) -> Self {
        let mut fault = Self::limit(exceeded.message);
        fault.0.inst = exceeded.inst;
        fault
    }
}

impl From<VerifyError> for Fault {
    fn from(error: VerifyError) -> Self {
        let mut fault = Self::new(error.kind, error.message);
        fault.0.inst = error.inst;
        fault
    }
}

/// A fault of the module as a whole.
impl From<Fault> for Vec<Error> {
    fn from(fault: Fault) -> Self {
        vec![fault.0.error]
    }
}

impl SourcePlace {
    pub(crate) fn of(metadata: &Metadata, location: Location) -> Option<Self> {
        let file = metadata.debug(location.scope)?.node(Field::File)?;
        let file = metadata.string(metadata.debug(file)?.node(Field::Filename)?)?;
        (location.line > 0).then(|| Self {
            file: file.into(),
            line: location.line,
            column: location.column,
        })
    }
}

/// Every result, or else every error, so that each function that fails is reported.
pub(crate) fn all_or_errors<R>(
    results: impl IntoIterator<Item = Result<R, Box<Error>>>,
) -> Result<Vec<R>, Vec<Error>> {
    let mut errors = Vec::new();
    let results = results
        .into_iter()
        .filter_map(|result| result.map_err(|error| errors.push(*error)).ok())
        .collect();
    if errors.is_empty() { Ok(results) } else { Err(errors) }
}
