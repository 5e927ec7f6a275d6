//! Settles what LLVM's verifier demands and ours does not, for bitcode and text alike.

use spirv_llc_ir::{
    AttachmentKind, Body, FunctionFlags, Intrinsic, Linkage, Location, MdNode, Module, Op,
    ParamAttributes, ParamFlags, SecondaryMap, Type, Visibility, display_global,
};

use crate::{LlvmVersion, WriteError};

/// Makes a verified module ready to be written.
pub fn prepare_module(module: &mut Module, version: LlvmVersion) -> Result<(), WriteError> {
    for function in module.functions.keys() {
        let signature = module.signature(function).clone();
        let data = &mut module.functions[function];
        settle_linkage(&mut data.linkage, &mut data.visibility, data.is_defined);
        let attributes = &mut data.attributes;
        attributes.flags = compatible(attributes.flags);
        attributes.result = suited(attributes.result, signature.result);
        attributes.params.truncate(signature.params.len());
        for (param, &ty) in attributes.params.iter_mut().zip(&signature.params) {
            *param = suited(*param, ty);
        }
    }
    for data in module.variables.values_mut() {
        settle_linkage(&mut data.linkage, &mut data.visibility, data.initializer.is_some());
    }
    add_debug_info_version(module);
    check_initializers(module, version)
}

fn settle_linkage(linkage: &mut Linkage, visibility: &mut Visibility, is_defined: bool) {
    if !is_defined && *linkage != Linkage::ExternWeak {
        *linkage = Linkage::External;
    }
    if linkage.is_local() {
        *visibility = Visibility::Default;
    }
}

/// SPIR-V's function controls can say what LLVM finds contradictory.
fn compatible(mut flags: FunctionFlags) -> FunctionFlags {
    if flags.contains(FunctionFlags::OPT_NONE) {
        flags |= FunctionFlags::NO_INLINE;
    }
    if flags.contains(FunctionFlags::NO_INLINE) {
        flags -= FunctionFlags::ALWAYS_INLINE;
    }
    if flags.contains(FunctionFlags::READ_NONE) {
        flags -= FunctionFlags::READ_ONLY;
    }
    flags
}

/// The attributes that LLVM allows together on a parameter or result of type `ty`.
fn suited(mut attributes: ParamAttributes, ty: Type) -> ParamAttributes {
    const EXTENSIONS: ParamFlags = ParamFlags::ZERO_EXT.union(ParamFlags::SIGN_EXT);
    const WITH_POINTEE: [ParamFlags; 3] =
        [ParamFlags::BY_VAL, ParamFlags::BY_REF, ParamFlags::STRUCT_RET];

    if !ty.is_pointer() {
        let mut flags = attributes.flags & (EXTENSIONS | ParamFlags::NO_UNDEF);
        if !ty.is_int() || flags.contains(EXTENSIONS) {
            flags -= EXTENSIONS;
        }
        if ty == Type::VOID {
            flags = ParamFlags::empty();
        }
        return ParamAttributes { flags, ..ParamAttributes::default() };
    }
    let passing = WITH_POINTEE.into_iter().find(|&flag| attributes.flags.contains(flag));
    let passing = passing.filter(|_| attributes.pointee.is_some());
    attributes.flags -= EXTENSIONS | ParamFlags::from_iter(WITH_POINTEE);
    attributes.flags.extend(passing);
    attributes.pointee = attributes.pointee.filter(|_| passing.is_some());
    if attributes.flags.contains(ParamFlags::READ_NONE) {
        attributes.flags -= ParamFlags::READ_ONLY;
    }
    attributes
}

/// Without this flag LLVM strips the debug info.
fn add_debug_info_version(module: &mut Module) {
    const FLAGS: &str = "llvm.module.flags";
    const KEY: &str = "Debug Info Version";
    const WARN_ON_CONFLICT: u64 = 2;
    const VERSION: u64 = 3;

    let metadata = &mut module.metadata;
    let is_the_flag = |&flag| metadata.string_at(flag, 1) == Some(KEY);
    if metadata.named("llvm.dbg.cu").is_empty() || metadata.named(FLAGS).iter().any(is_the_flag) {
        return;
    }
    let parts = [
        MdNode::Int(Type::I32, WARN_ON_CONFLICT),
        MdNode::String(KEY.into()),
        MdNode::Int(Type::I32, VERSION),
    ];
    let flag = metadata.push(MdNode::Tuple(parts.map(|part| Some(metadata.push(part))).into()));
    match metadata.named.iter_mut().find(|entry| &*entry.0 == FLAGS) {
        Some((_, flags)) => flags.push(flag),
        None => metadata.named.push((FLAGS.into(), vec![flag])),
    }
}

fn check_initializers(module: &Module, version: LlvmVersion) -> Result<(), WriteError> {
    let initializers = module.variables.values().filter_map(|data| data.initializer);
    let roots = initializers.chain(module.aliases.values().map(|data| data.aliasee));
    let check = |roots| version.check_expressions(&module.constants, roots, SecondaryMap::new());
    let Err(mut error) = check(roots.collect()) else { return Ok(()) };
    // Only a failure is worth a search for its variable.
    let is_at_fault = |initializer| check(vec![initializer]).is_err();
    let mut variables = module.variables.iter();
    if let Some((variable, _)) = variables.find(|it| it.1.initializer.is_some_and(is_at_fault)) {
        let name = display_global(module, spirv_llc_ir::GlobalValue::Variable(variable));
        error.message = format!("{name}: {error}");
    }
    Err(error)
}

/// Makes a verified body ready to be written.
pub fn prepare_body(body: &mut Body, version: LlvmVersion) -> Result<(), WriteError> {
    let subprogram = body.function_attachments.get(AttachmentKind::Dbg);
    let nowhere = subprogram.map(|scope| Location { line: 0, column: 0, scope, inlined_at: None });
    for &block in &body.order {
        // Without a location a debug record has no scope.
        body.blocks[block].retain(|&inst| {
            !matches!(body.dfg[inst].op, Op::Debug(_)) || body.locations[inst].is_some()
        });
        for &inst in &body.blocks[block] {
            match body.dfg[inst].op {
                // What is inlined at a call takes its place from the call's.
                Op::Call(_) if nowhere.is_some() && body.locations[inst].is_none() => {
                    body.locations[inst] = nowhere;
                }
                Op::AtomicRmw(op, _) => version.check_atomic(op)?,
                Op::Target(_) => return Err(not_written("an operation of the backend")),
                Op::Intrinsic(Intrinsic::ByValue) => {
                    return Err(not_written("a variadic argument with `byval`"));
                }
                Op::Intrinsic(
                    Intrinsic::ConvergenceEntry
                    | Intrinsic::ConvergenceAnchor
                    | Intrinsic::ConvergenceLoop
                    | Intrinsic::ConvergenceUse,
                ) => return Err(not_written("a convergence token")),
                _ => {}
            }
        }
    }
    Ok(())
}

/// For what no module of SPIR-V is read as.
fn not_written(construct: &str) -> WriteError {
    WriteError::unsupported(format!("{construct} cannot be written as LLVM IR"))
}
