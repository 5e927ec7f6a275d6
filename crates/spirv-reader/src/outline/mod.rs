//! Everything but the function bodies.

mod aux_data;
mod constants;
mod functions;
mod kernels;
mod module_metadata;
mod symbols;
mod types;
mod variables;

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    Body, ErrorKind, Function, Module, PrimaryMap, SecondaryMap, Variable, verify_module,
};
use spirv_llc_ir_reader::{Position, ReadError};
use spirv_llc_mc_desc::{AddressingModel, Capability, Class, ExecutionModel, Opcode};
use spirv_llc_target_info::Triple;

use self::kernels::Kernel;
pub(crate) use self::symbols::UniqueNames;
pub(crate) use self::types::number_type;
use crate::binary::{Inst, error_at, text};
use crate::body::{EncodedBodies, Source};
use crate::builtins::Declarations;
use crate::context::{Context, InstructionSet, Meaning, distinct_tuple, tuple};
use crate::index::{Index, is_continuation};
use crate::{Options, Result, Summary, debug_info};

/// The module as it is put together. The [`Context`] stays apart, so that an instruction of its
/// index can be held while this changes.
struct Outline {
    module: Module,
    /// A body that is never placed in the module, for its graph: the constants at module scope.
    constants: Body,
    /// Each variable's instruction.
    variables: PrimaryMap<Variable, u32>,
    sources: PrimaryMap<Function, Source>,
    kernels: Vec<Kernel>,
    /// The bits of specialisation constants, by their `SpecId`.
    specializations: HashMap<u32, u64>,
    /// Those that cannot stay open to specialisation.
    pinned: HashSet<u32>,
    struct_names: UniqueNames,
    symbols: UniqueNames,
}

pub(crate) fn read(index: Index, options: &Options) -> Result<(Module, EncodedBodies)> {
    let summary = Summary::of(&index)?;
    refuse_shaders(&index, &summary)?;
    let mut cx = Context::new(index, options.clone());
    let mut outline = Outline::new(&summary, options);
    if options.for_compiler && !summary.spec_constants.is_empty() {
        outline.pinned = constants::pinned_specializations(&cx);
    }

    // Handles come first, since a constant may hold the address of what follows it.
    outline.kernels = kernels::find(&cx)?;
    cx.functions = outline.reserve_functions(&cx);
    let preamble: Vec<u32> = cx.index.preamble().map(|inst| inst.at).collect();
    for &at in &preamble {
        let inst = cx.index.binary.inst(at);
        if matches!(inst.opcode, Opcode::Variable | Opcode::UntypedVariableKHR) {
            let id = inst.result;
            let address = outline.reserve_variable(&cx, inst)?;
            cx.define(id, Meaning::Constant(address));
        }
    }

    for &at in &preamble {
        let inst = cx.index.binary.inst(at);
        let (id, opcode) = (inst.result, inst.opcode);
        if let Some(meaning) = outline.shared(&cx, inst)? {
            cx.define(id, meaning);
        }
        cx.has_matrices |= opcode == Opcode::TypeCooperativeMatrixKHR;
    }
    if let Some(stray) = cx.index.strays().find(|&inst| !is_passed_over(&cx, inst)) {
        return Err(stray.invalid("must come before the functions, or within one"));
    }

    outline.name_globals(&cx)?;
    outline.describe_variables(&cx)?;
    outline.describe_functions(&cx)?;
    outline.describe_kernels(&cx)?;
    outline.restore_aux_data(&cx)?;
    outline.describe_module(&cx, &summary)?;

    if options.debug_info {
        cx.debug_info = debug_info::read(&cx, &mut outline.module);
        cx.debug_info.attach_subprograms(&mut outline.module);
    }

    let Outline { mut module, constants, sources, mut symbols, .. } = outline;
    let declarations = Declarations::survey(&cx, &mut module, &mut symbols)?;
    let mut attachments = SecondaryMap::new();
    for (function, data) in module.functions.iter_mut().filter(|(_, data)| data.is_defined) {
        attachments[function] = std::mem::take(&mut data.attachments);
    }
    verify_module(&module)
        .map_err(|error| ReadError::new(error.message, Position::Whole).with_kind(error.kind))?;
    Ok((module, EncodedBodies { cx, constants: constants.dfg, declarations, sources, attachments }))
}

fn refuse_shaders(index: &Index, summary: &Summary) -> Result<()> {
    let is_physical = [AddressingModel::Physical32, AddressingModel::Physical64]
        .contains(&summary.addressing_model);
    let is_for_opencl = is_physical || summary.capabilities.contains(&Capability::Kernel);
    let gives_it_away = |inst: &Inst<'_>| match inst.opcode {
        Opcode::MemoryModel => !is_for_opencl,
        Opcode::EntryPoint => inst.args.first().is_some_and(|&id| id != ExecutionModel::Kernel.0),
        _ => false,
    };
    index.preamble().find(gives_it_away).map_or(Ok(()), |inst| {
        let message =
            "the input is a SPIR-V shader module, and only OpenCL's kernel modules are read";
        Err(error_at(inst.at, ErrorKind::Unsupported, message))
    })
}

/// Whether an instruction outside the functions adds nothing to a program.
fn is_passed_over(cx: &Context, inst: Inst<'_>) -> bool {
    match cx.set_of(inst) {
        Some(set) => !matches!(set, InstructionSet::OpenCl | InstructionSet::Unknown),
        None => matches!(inst.opcode, Opcode::Nop | Opcode::Line | Opcode::NoLine),
    }
}

impl Outline {
    fn new(summary: &Summary, options: &Options) -> Self {
        let name = match summary.addressing_model {
            AddressingModel::Physical32 => "spir-unknown-unknown",
            _ => "spir64-unknown-unknown",
        };
        let triple: Triple = name.parse().expect("both are triples");
        let mut module = Module { triple: name.into(), ..Module::default() };
        module.types.data_layout =
            triple.default_data_layout().parse().expect("the default layouts are well formed");
        let mut constants = Body::new(&[]);
        constants.append_block();
        Self {
            module,
            constants,
            variables: PrimaryMap::new(),
            sources: PrimaryMap::new(),
            kernels: Vec::new(),
            specializations: options.specializations.iter().copied().collect(),
            pinned: HashSet::new(),
            struct_names: UniqueNames::default(),
            symbols: UniqueNames::default(),
        }
    }

    /// What an instruction before the functions defines. `None` for one that is read elsewhere.
    fn shared(&mut self, cx: &Context, inst: Inst<'_>) -> Result<Option<Meaning>> {
        use Opcode as O;
        let metadata = &self.module.metadata;
        let node = |id: u32| match cx.meaning(id) {
            Meaning::Metadata(node) => Ok(node),
            _ => Err(inst.misfit()),
        };
        Ok(Some(match inst.opcode {
            O::ExtInstImport => Meaning::Set(InstructionSet::named(&text(inst.args))),
            O::AliasDomainDeclINTEL => Meaning::Metadata(distinct_tuple(metadata, [])),
            O::AliasScopeDeclINTEL => {
                Meaning::Metadata(distinct_tuple(metadata, [node(inst.take::<1>()?[0])?]))
            }
            O::AliasScopeListDeclINTEL => {
                let scopes: Result<Vec<_>> = inst.args.iter().map(|&id| node(id)).collect();
                Meaning::Metadata(tuple(metadata, scopes?))
            }
            O::Variable | O::UntypedVariableKHR | O::TypeForwardPointer => return Ok(None),
            O::AsmTargetINTEL | O::AsmINTEL => return Ok(None),
            opcode if is_continuation(opcode) || is_passed_over(cx, inst) => return Ok(None),
            opcode if !opcode.is_known() => return Err(inst.unknown()),
            opcode if opcode.name().starts_with("Type") => Meaning::Type(self.ty(cx, inst)?),
            opcode => match opcode.class() {
                Class::Annotation | Class::Debug => return Ok(None),
                Class::ModeSetting | Class::Extension if !opcode.has_type() => return Ok(None),
                _ => Meaning::Constant(self.constant(cx, inst)?),
            },
        }))
    }
}
