//! Entry points: their execution modes, and the metadata from which a runtime learns their
//! arguments.
//!
//! ```text
//! OpEntryPoint Kernel %k "k"            define spir_kernel void @k(ptr addrspace(1) %p)
//! OpExecutionMode %k LocalSize 8 4 1        !kernel_arg_type !{!"float*"} …
//!                                           !reqd_work_group_size !{i32 8, i32 4, i32 1}
//! ```

use hashbrown::HashMap;
use spirv_llc_ir::{
    AttachmentKind as Kind, EntityRef, Function, GlobalValue, Linkage, Md, MdNode, Op, ParamFlags,
    Type, VariableData,
};
use spirv_llc_mc_desc::{Decoration, ExecutionMode as Mode, Opcode};

use super::Outline;
use super::symbols::linkage_of;
use crate::Result;
use crate::binary::{Inst, text};
use crate::builtins::{Handle, Sign, number_name};
use crate::context::{Context, GLOBAL, enumerant_nodes, int_node, string_node, tuple};

/// The modes whose operands are an attachment's.
const ATTACHED_MODES: [(Mode, Kind); 9] = [
    (Mode::LocalSize, Kind::ReqdWorkGroupSize),
    (Mode::LocalSizeId, Kind::ReqdWorkGroupSize),
    (Mode::LocalSizeHint, Kind::WorkGroupSizeHint),
    (Mode::LocalSizeHintId, Kind::WorkGroupSizeHint),
    (Mode::SubgroupSize, Kind::ReqdSubGroupSize),
    (Mode::MaxWorkgroupSizeINTEL, Kind::MaxWorkGroupSize),
    (Mode::MaxWorkDimINTEL, Kind::MaxGlobalWorkDim),
    (Mode::NumSIMDWorkitemsINTEL, Kind::NumSimdWorkItems),
    (Mode::NoGlobalOffsetINTEL, Kind::NoGlobalWorkOffset),
];

/// The lane types of `VecTypeHint`, by their codes.
const HINTED_TYPES: [Type; 7] =
    [Type::I8, Type::I16, Type::I32, Type::I64, Type::HALF, Type::FLOAT, Type::DOUBLE];

const STRUCTORS: [(Mode, &str); 2] =
    [(Mode::Initializer, "llvm.global_ctors"), (Mode::Finalizer, "llvm.global_dtors")];

pub(super) struct Kernel {
    pub(super) name: String,
    /// The position in the index of the function that has its code.
    pub(super) span: usize,
    /// That of the entry point's own function, if it only calls the other.
    pub(super) wrapper: Option<usize>,
    /// Set when the functions get their handles.
    pub(super) function: Function,
}

pub(super) fn find(cx: &Context) -> Result<Vec<Kernel>> {
    let mut kernels = Vec::new();
    for inst in cx.index.preamble().filter(|inst| inst.opcode == Opcode::EntryPoint) {
        let [_, id] = inst.take()?;
        let span = cx.index.function(id).filter(|&span| cx.index.functions[span].has_body);
        let span = span.ok_or_else(|| inst.invalid("must name a function with a body"))?;
        let name = text(inst.rest(2));
        kernels.push(Kernel { name, span, wrapper: None, function: Function::new(0) });
    }
    let mut entries = vec![0; cx.index.functions.len()];
    kernels.iter().for_each(|kernel| entries[kernel.span] += 1);
    for kernel in kernels.iter_mut().filter(|kernel| entries[kernel.span] == 1) {
        if let Some(inner) = wrapped(cx, kernel).filter(|&inner| entries[inner] == 0) {
            kernel.wrapper = Some(std::mem::replace(&mut kernel.span, inner));
        }
    }
    Ok(kernels)
}

/// The function behind an entry point that only passes its parameters on to a namesake. The
/// translator writes each kernel so, as SPIR-V forbids calling an entry point.
fn wrapped(cx: &Context, kernel: &Kernel) -> Option<usize> {
    let index = &cx.index;
    let span = &index.functions[kernel.span];
    let mut code = index.insts(span).skip_while(|inst| inst.opcode != Opcode::Label).skip(1);
    let call = code.next().filter(|inst| inst.opcode == Opcode::FunctionCall)?;
    let (&callee, args) = call.args.split_first()?;
    let inner = index.function(callee).filter(|&inner| index.functions[inner].has_body)?;
    let name = linkage_of(cx, callee).map(|(name, _)| name).or_else(|| index.name(callee))?;
    let only_forwards = code.next()?.opcode == Opcode::Return
        && index.params(span).map(|param| param.result).eq(args.iter().copied());
    (only_forwards && name == kernel.name).then_some(inner)
}

impl Outline {
    pub(super) fn describe_kernels(&mut self, cx: &Context) -> Result<()> {
        // Strings of the form `kernel_arg_type.NAME.int*,float,` keep what the source said.
        let mut recorded = HashMap::new();
        let mut modes: HashMap<Function, Vec<Inst<'_>>> = HashMap::new();
        for inst in cx.index.preamble() {
            match inst.opcode {
                Opcode::String => {
                    let text = text(inst.args);
                    let mut parts = text.splitn(3, '.').map(str::to_owned);
                    if let [Some(kind), Some(kernel), Some(list)] = [(); 3].map(|()| parts.next())
                        && let Some(kind) = Kind::from_name(&kind)
                    {
                        recorded.insert((kind, kernel), list);
                    }
                }
                Opcode::ExecutionMode | Opcode::ExecutionModeId => {
                    let function =
                        cx.function(inst.take::<2>()?[0]).ok_or_else(|| inst.misfit())?;
                    modes.entry(function).or_default().push(inst);
                }
                _ => {}
            }
        }

        let mut listed = Vec::new();
        let mut structors = Vec::new();
        for kernel in std::mem::take(&mut self.kernels) {
            self.describe_arguments(cx, &kernel, &recorded)?;
            for &inst in modes.get(&cx.functions[kernel.span]).into_iter().flatten() {
                listed.extend(self.apply_mode(cx, kernel.function, inst)?);
                structors.push((Mode(inst.args[1]), kernel.function));
            }
        }
        if !listed.is_empty() {
            self.module.metadata.named.push(("spirv.ExecutionMode".into(), listed));
        }
        if !cx.options.for_compiler {
            for (mode, array) in STRUCTORS {
                let of_mode = structors.iter().filter(|row| row.0 == mode).map(|row| row.1);
                self.list_structors(array, &of_mode.collect::<Vec<_>>());
            }
        }
        Ok(())
    }

    /// Attaches a mode to its kernel, or gives its entry for `!spirv.ExecutionMode`.
    fn apply_mode(&mut self, cx: &Context, kernel: Function, inst: Inst<'_>) -> Result<Option<Md>> {
        let metadata = &self.module.metadata;
        let attachments = &mut self.module.functions[kernel].attachments;
        let mode = match Mode(inst.args[1]) {
            // IR fuses and relaxes nothing that it is not told to, instruction by instruction.
            Mode::ContractionOff | Mode::FPFastMathDefault => return Ok(None),
            Mode::SubgroupsPerWorkgroupId => Mode::SubgroupsPerWorkgroup,
            mode => mode,
        };
        let literal = |&word: &u32| match inst.opcode {
            Opcode::ExecutionModeId => Ok(cx.number(inst, word)? as u32),
            _ => Ok(word),
        };
        let operands: Vec<u32> = inst.rest(2).iter().map(literal).collect::<Result<_>>()?;

        let (kind, nodes) = match ATTACHED_MODES.iter().find(|row| row.0 == mode) {
            Some(row) => (row.1, operands.iter().map(|&word| int_node(metadata, word)).collect()),
            None if mode == Mode::VecTypeHint => {
                let [_, _, hint] = inst.take()?;
                let lane =
                    *HINTED_TYPES.get(hint as usize & 0xFFFF).ok_or_else(|| inst.misfit())?;
                let ty = match hint >> 16 {
                    0 | 1 => lane,
                    lanes => lane.try_vector(lanes.into()).map_err(|error| inst.bad_type(error))?,
                };
                (
                    Kind::VecTypeHint,
                    vec![metadata.push(MdNode::Constant(ty)), int_node(metadata, 1)],
                )
            }
            None => {
                let function = metadata.push(MdNode::Global(GlobalValue::Function(kernel)));
                let nodes = enumerant_nodes(metadata, Mode::KIND, mode.0, &operands);
                let nodes = nodes.ok_or_else(|| inst.unsupported(format_args!("has {mode}")))?;
                return Ok(Some(tuple(metadata, [function].into_iter().chain(nodes))));
            }
        };
        if attachments.get(kind).is_none() {
            attachments.push(kind, tuple(metadata, nodes));
        }
        Ok(None)
    }

    /// Adds `llvm.global_ctors` or `llvm.global_dtors`, unless the module has its own.
    fn list_structors(&mut self, array: &str, kernels: &[Function]) {
        const LAST_PRIORITY: u64 = 65535;
        let module = &mut self.module;
        if kernels.is_empty() || module.variables.values().any(|data| &*data.name == array) {
            return;
        }
        let dfg = &mut module.constants;
        let entry_type = module.types.structure(&[Type::I32, Type::PTR, Type::PTR]);
        let entry = |&kernel: &Function| {
            let priority = dfg.bits_constant(Type::I32, LAST_PRIORITY);
            let function = dfg.leaf(Op::Global(GlobalValue::Function(kernel)), Type::PTR);
            let data = dfg.zero(Type::PTR);
            dfg.aggregate(entry_type, &[priority, function, data])
        };
        let entries: Vec<_> = kernels.iter().map(entry).collect();
        let ty = module.types.array(entry_type, entries.len() as u64);
        module.variables.push(VariableData {
            linkage: Linkage::Appending,
            initializer: Some(dfg.aggregate(ty, &entries)),
            ..VariableData::new(array.into(), ty, GLOBAL)
        });
    }

    fn describe_arguments(
        &mut self,
        cx: &Context,
        kernel: &Kernel,
        recorded: &HashMap<(Kind, String), String>,
    ) -> Result<()> {
        let mut arguments = Vec::new();
        for (position, param) in cx.index.params(&cx.index.functions[kernel.span]).enumerate() {
            let flags = self.module.functions[kernel.function].attributes.param(position).flags;
            arguments.push(Argument::of(cx, param, flags)?);
        }

        let metadata = &self.module.metadata;
        let is_guessed = !cx.options.for_compiler;
        let strings = |kind: Kind, guess: fn(&Argument) -> &str| {
            let list = recorded.get(&(kind, kernel.name.clone())).map(|list| split_list(list));
            let list = list.filter(|list| list.len() == arguments.len());
            let list =
                list.or_else(|| is_guessed.then(|| arguments.iter().map(guess).collect()))?;
            Some(tuple(metadata, list.into_iter().map(|text| string_node(metadata, text))))
        };
        let spaces = arguments.iter().map(|argument| int_node(metadata, argument.space));
        let types = strings(Kind::KernelArgType, |argument| &argument.type_name);
        let names = || strings(Kind::KernelArgName, |argument| &argument.name);
        let lists = [
            (Kind::KernelArgAddrSpace, is_guessed.then(|| tuple(metadata, spaces))),
            (Kind::KernelArgAccessQual, strings(Kind::KernelArgAccessQual, |it| it.access)),
            (Kind::KernelArgType, types),
            (Kind::KernelArgTypeQual, strings(Kind::KernelArgTypeQual, |it| &it.qualifiers)),
            (Kind::KernelArgBaseType, strings(Kind::KernelArgBaseType, |it| &it.type_name)),
            (Kind::KernelArgName, cx.options.kernel_arg_names.then(names).flatten()),
        ];
        let attachments = &mut self.module.functions[kernel.function].attachments;
        for (kind, list) in lists {
            list.into_iter().for_each(|list| attachments.push(kind, list));
        }
        Ok(())
    }
}

/// The items of a list that has a comma after each. A template's arguments have commas too.
fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let ends_item = |letter: char| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        letter == ',' && depth == 0
    };
    list.split_terminator(ends_item).collect()
}

/// A kernel's parameter as `clGetKernelArgInfo` describes it, as far as SPIR-V tells.
struct Argument {
    name: String,
    space: u32,
    access: &'static str,
    type_name: String,
    qualifiers: String,
}

impl Argument {
    fn of(cx: &Context, param: Inst<'_>, flags: ParamFlags) -> Result<Self> {
        let id = param.result;
        let mut ty = cx.declared_type(param, id)?;
        if flags.contains(ParamFlags::BY_VAL) {
            ty = cx.pointee(ty).map_or(ty, |(pointee, _)| pointee);
        }
        let is_pipe = ty.opcode == Opcode::TypePipe;
        let (space, access) = match ty.opcode {
            Opcode::TypeImage | Opcode::TypePipe => (GLOBAL, Handle::of(cx, ty)?.access_name()),
            Opcode::TypePointer | Opcode::TypeUntypedPointerKHR => {
                (cx.address_space(ty, ty.args[0])?, "none")
            }
            _ => (<_>::default(), "none"),
        };
        let qualifiers = [
            (flags.contains(ParamFlags::NO_ALIAS), "restrict"),
            (cx.index.decoration(id, Decoration::Volatile).is_some(), "volatile"),
            (is_pipe, "pipe"),
        ];
        let qualifiers: Vec<_> = qualifiers.iter().filter(|row| row.0).map(|row| row.1).collect();
        let sign = if flags.contains(ParamFlags::ZERO_EXT) { Sign::Unsigned } else { Sign::Signed };
        Ok(Self {
            name: cx.index.name(id).unwrap_or_default(),
            space: space.number(),
            access,
            type_name: type_name(cx, ty, sign),
            qualifiers: qualifiers.join(" "),
        })
    }
}

/// A type as OpenCL C spells it.
fn type_name<'a>(cx: &'a Context, mut ty: Inst<'a>, sign: Sign) -> String {
    // Forward declarations let a pointer point to itself.
    const MAX_STARS: usize = 8;
    let mut stars = String::new();
    while stars.len() < MAX_STARS {
        let inner = match ty.opcode {
            Opcode::TypePointer => cx.pointee(ty).map(|(pointee, _)| pointee),
            Opcode::TypeArray => cx.index.definition(ty.args[0]),
            _ => None,
        };
        let Some(inner) = inner else { break };
        ty = inner;
        stars.push('*');
    }
    let name = match (ty.opcode, cx.ty(ty, ty.result)) {
        (_, Ok(number)) if number.scalar_bits().is_some() => number_name(number, sign),
        (Opcode::TypeUntypedPointerKHR, _) => "void*".into(),
        (Opcode::TypeStruct, _) => match cx.index.name(ty.result).unwrap_or_default() {
            name if name.starts_with("struct.") || name.starts_with("union.") => {
                name.replacen('.', " ", 1)
            }
            name => name,
        },
        (Opcode::TypeOpaque, _) => text(ty.args),
        _ => Handle::of(cx, ty).ok().and_then(|it| it.source_name()).unwrap_or("void".into()),
    };
    name + &stars
}
