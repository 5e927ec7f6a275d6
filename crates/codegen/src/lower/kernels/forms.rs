//! Gives each pointer the cheapest form that is right.
//!
//! | The pointer | Its form |
//! |---|---|
//! | can be traced to its objects | it stays, for logical addressing |
//! | cannot, and is global or constant | a device address; every buffer is then passed as one |
//! | cannot, and is private or local | a tag and an offset into an arena, where its objects move |
//! | cannot, and is generic | either, with a test of the tag at each access |

use spirv_llc_ir::{
    AddressSpace, Body, CastOp, Function, GlobalValue, Module, Op, SecondaryMap, Type, Value,
    Variable,
};
use spirv_llc_mc_desc::Capability;
use spirv_llc_transforms::Bodies;
use spirv_llc_transforms::dead_code::remove_dead_code;

use super::arenas::{self, Encoding};
use super::data::Data;
use super::escapes::{Escapes, accessed_operands};
use super::generic_casts;
use super::layout::Layout;
use super::memory::{Class, Memory, relocate};
use super::numbers::{AddressMap, Numbering};
use super::webs::{Root, Source, Webs};
use crate::lower::context::Context;
use crate::support::error::{Error, Fault, Result};
use crate::support::options::{BufferForm, Options};
use crate::target::module_info::ModuleInfo;
use crate::target::requirements::{Need, Requirements};
use crate::target::spaces;

/// Rewrites every body and completes the reflection. Gives a remark for each dearer form, which
/// says what forced it.
pub(crate) fn run(
    module: &mut Module,
    bodies: &mut Bodies,
    options: &Options,
    mut memory: Memory,
    info: &mut ModuleInfo,
) -> Result<Vec<Error>, Vec<Error>> {
    each_body(module, bodies, |function, body| {
        generic_casts::lower(Context::new(module, options), &memory, function, body)
    })?;
    let data = Data::reached_from(module, used_data(module, bodies, &memory))?;

    // First see whether bindings will do. If not, buffers are numbers, and more may escape.
    let mut survey = Survey::of(module, bodies, options, &memory, false);
    let cause = survey.cause_of_addresses(&data);
    let passes_addresses = cause.is_some() || options.buffer_form == BufferForm::Addresses;
    if passes_addresses {
        check_addresses(module, options).map_err(|fault| match &cause {
            Some(cause) => cause.locate(fault, module, bodies),
            None => fault.into(),
        })?;
        survey = Survey::of(module, bodies, options, &memory, true);
    }
    let passing = "the kernels' buffers are passed as device addresses because of this";
    let mut remarks: Vec<Error> = cause
        .iter()
        .flat_map(|cause| cause.locate(Fault::unsupported(passing), module, bodies))
        .collect();
    remarks.extend(survey.remarks());
    let is_private_flat = survey.is_private_flat;
    let escapes = survey.escapes;

    // Each object that escapes becomes a variable, and gets its place.
    for ((function, body), escapes) in bodies.iter_mut().zip(escapes) {
        let alloca = |(root, _)| if let Root::Alloca(alloca) = root { Some(alloca) } else { None };
        let allocas: Vec<Value> = escapes.roots().filter_map(alloca).collect();
        memory.hoist(module, *function, body, &allocas)?;
    }
    let survey = Survey::of(module, bodies, options, &memory, passes_addresses);
    let escaped = survey.escaped_variables();
    let escapes = survey.escapes;
    let mut map = AddressMap {
        has_generic_addresses: passes_addresses,
        is_private_flat,
        ..Default::default()
    };
    map.regions = arenas::assign(module, &memory, &escaped, &mut map.placements)?;
    let buffers = data.place(module, passes_addresses, &mut map.placements)?;
    let placements = &mut map.placements;
    let layout = Layout { module, memory: &memory, info, placements, passes_addresses };
    let prologues;
    (map.holders, prologues) = layout.run(buffers)?;

    let mut escapes = escapes.iter();
    each_body(module, bodies, |function, body| {
        let escapes = escapes.next().expect("there is one for each function");
        let cx = Context::new(module, options);
        Numbering { cx, memory: &memory, map: &map, escapes }.rewrite(function, body)?;
        relocate(module, body, &map.placements);
        remove_dead_code(body);
        Ok(())
    })?;
    prologues.build(module, bodies);
    for &(function, _) in bodies.iter() {
        module.functions[function].signature = map.signature(module, &memory, function);
    }
    Ok(remarks)
}

/// Makes device addresses of the global pointers that an HLSL shader loads or makes from integers.
/// Logical addressing refuses any other pointer that cannot be traced.
pub(crate) fn address_shader_pointers(
    cx: Context<'_>,
    function: Function,
    body: &mut Body,
) -> Result<()> {
    let global = Type::pointer(spaces::CROSS_WORKGROUP);
    let makes_address = |inst: &Value| {
        body.dfg.ty(*inst) == global
            && matches!(body.dfg[*inst].op, Op::Cast(CastOp::IntToPtr) | Op::Load(_))
    };
    let Some(first) = body.insts().find(makes_address) else { return Ok(()) };
    check_addresses(cx.module, cx.options).map_err(|fault| fault.at(first))?;

    let memory = Memory::default();
    let webs = Webs::of_one_space(cx.types, body, spaces::CROSS_WORKGROUP);
    let escapes = Escapes::of(cx.module, &memory, body, webs);
    let map = AddressMap::default();
    Numbering { cx, memory: &memory, map: &map, escapes: &escapes }.rewrite(function, body)
}

fn each_body(
    module: &Module,
    bodies: &mut Bodies,
    mut work: impl FnMut(Function, &mut Body) -> Result<()>,
) -> Result<(), Vec<Error>> {
    bodies.iter_mut().try_for_each(|(function, body)| {
        work(*function, body)
            .map_err(|fault| vec![*fault.locate(module, &module.functions[*function].name, body)])
    })
}

/// The program's variables that some instruction names, in order of first use.
fn used_data(module: &Module, bodies: &Bodies, memory: &Memory) -> Vec<Variable> {
    let mut is_listed = SecondaryMap::<Variable, bool>::new();
    let mut used = Vec::new();
    for (function, body) in bodies {
        let uses = body.insts().filter(|&inst| !matches!(body.dfg[inst].op, Op::Debug(_)));
        let named = uses.flat_map(|inst| body.dfg.operands(inst)).filter_map(|&operand| {
            if let Op::Global(GlobalValue::Variable(it)) = body.dfg[operand].op {
                Some(it)
            } else {
                None
            }
        });
        for variable in named.chain(memory.anchors[*function].iter().copied().flatten()) {
            let is_new = !std::mem::replace(&mut is_listed[variable], true);
            if is_new && memory.class(module, variable) == Class::Data {
                used.push(variable);
            }
        }
    }
    used
}

/// Refuses device addresses where the target or the options rule them out.
fn check_addresses(module: &Module, options: &Options) -> Result<()> {
    const SUBJECT: &str = "a pointer to global memory that cannot be traced to its buffer";
    let capability = Capability::PhysicalStorageBufferAddresses;
    if options.buffer_form == BufferForm::Bindings || options.target.avoids(capability) {
        return Err(Fault::unsupported(format!("{SUBJECT} needs device addresses"))
            .help("the options rule them out"));
    }
    if Encoding::of(module).number != Type::I64 {
        return Err(Fault::unsupported(format!("{SUBJECT} needs pointers of 64 bits")));
    }
    Requirements::new(&options.target).require_for(Need::from(capability), &SUBJECT)
}

/// What made a dearer form necessary.
enum Cause {
    /// An instruction, with the position of its function among the bodies.
    Instruction(usize, Value),
    Initializer(Variable),
}

impl Cause {
    fn locate(&self, fault: Fault, module: &Module, bodies: &Bodies) -> Vec<Error> {
        match *self {
            Self::Instruction(position, inst) => {
                let (function, body) = &bodies[position];
                vec![*fault.at(inst).locate(module, &module.functions[*function].name, body)]
            }
            Self::Initializer(variable) => {
                fault.in_variable(&module.variables[variable].name).into()
            }
        }
    }
}

/// What escapes in each function.
struct Survey<'a> {
    module: &'a Module,
    bodies: &'a Bodies,
    options: &'a Options,
    memory: &'a Memory,
    escapes: Vec<Escapes>,
    is_private_flat: bool,
}

impl<'a> Survey<'a> {
    fn of(
        module: &'a Module,
        bodies: &'a Bodies,
        options: &'a Options,
        memory: &'a Memory,
        passes_addresses: bool,
    ) -> Self {
        let is_addressed =
            |variable| passes_addresses && is_in_buffer(memory.class(module, variable));
        let escapes = |(function, body): &(Function, Body)| {
            let webs = Webs::of(&module.types, body, &memory.anchors[*function], is_addressed);
            Escapes::of(module, memory, body, webs)
        };
        // Front ends that were made for CPUs use private pointers for all memory.
        let private = AddressSpace::new(options.target.private_address_space());
        let is_disguise = |body: &Body, inst: Value| {
            body.dfg[inst].op == Op::Cast(CastOp::AddrSpaceCast)
                && body.dfg.ty(inst).address_space() == Some(private)
                && body.dfg.ty(body.dfg.operands(inst)[0]).address_space() != Some(spaces::PRIVATE)
        };
        let is_private_flat = module.variables.values().any(|data| data.address_space == private)
            || bodies.iter().any(|(_, body)| body.insts().any(|inst| is_disguise(body, inst)));
        let escapes = bodies.iter().map(escapes).collect();
        Self { module, bodies, options, memory, escapes, is_private_flat }
    }

    fn class(&self, root: Root) -> Class {
        match root {
            Root::Alloca(_) => Class::Private,
            Root::Variable(variable) => self.memory.class(self.module, variable),
        }
    }

    fn escaped_roots(&self) -> impl Iterator<Item = (Root, Cause)> {
        self.escapes.iter().enumerate().flat_map(|(position, escapes)| {
            escapes.roots().map(move |(root, inst)| (root, Cause::Instruction(position, inst)))
        })
    }

    fn escaped_variables(&self) -> Vec<Variable> {
        let mut is_listed = SecondaryMap::<Variable, bool>::new();
        let variable = |(root, _)| if let Root::Variable(it) = root { Some(it) } else { None };
        let variables = self.escaped_roots().filter_map(variable);
        variables.filter(|&variable| !std::mem::replace(&mut is_listed[variable], true)).collect()
    }

    fn cause_of_addresses(&self, data: &Data) -> Option<Cause> {
        let mut escaped = self.escaped_roots();
        if let Some((_, cause)) = escaped.find(|&(root, _)| is_in_buffer(self.class(root))) {
            return Some(cause);
        }

        // The host may also put addresses in memory. A generic pointer can be one only if the
        // device has them, and some kernel reads what the host wrote.
        let target = &self.options.target;
        let may_be_given =
            self.reads_arguments() && check_addresses(self.module, self.options).is_ok();
        let may_be_global = |space: AddressSpace| match space.number() {
            number if number == target.generic_address_space().into() => may_be_given,
            number if number == target.private_address_space().into() => {
                may_be_given && self.is_private_flat
            }
            _ => space != spaces::WORKGROUP,
        };
        for (position, (escapes, (_, body))) in self.escapes.iter().zip(self.bodies).enumerate() {
            if let Some((inst, _)) =
                escapes.numeric_accesses(body).find(|&(_, space)| may_be_global(space))
            {
                return Some(Cause::Instruction(position, inst));
            }
        }
        data.holder_of_address().map(Cause::Initializer)
    }

    fn reads_arguments(&self) -> bool {
        let may_be_argument = |webs: &Webs, pointer: Value| match webs.root(pointer) {
            Some(root) => matches!(self.class(root), Class::Argument(_) | Class::Value),
            None => webs.pointer(pointer).is_some_and(|pointer| pointer.source == Source::Merge),
        };
        self.escapes.iter().zip(self.bodies).any(|(escapes, (_, body))| {
            body.insts().any(|inst| {
                let op = body.dfg[inst].op;
                let read = body.dfg.operands(inst)[accessed_operands(op)].last();
                !matches!(op, Op::Store(_) | Op::MemSet(_))
                    && read.is_some_and(|&pointer| may_be_argument(&escapes.webs, pointer))
            })
        })
    }

    /// A remark for each object that moves to an arena, if they are to be printed.
    fn remarks(&self) -> Vec<Error> {
        if self.options.print_after.is_empty() {
            return Vec::new();
        }
        let remark = |(root, cause): (Root, Cause)| {
            let memory = if self.class(root) == Class::Private { "private" } else { "local" };
            let message = format!("an object in {memory} memory gets an address because of this");
            cause.locate(Fault::unsupported(message), self.module, self.bodies)
        };
        self.escaped_roots().flat_map(remark).collect()
    }
}

fn is_in_buffer(class: Class) -> bool {
    matches!(class, Class::Argument(_) | Class::Data)
}
