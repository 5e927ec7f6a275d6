//! `__attribute__((annotate))`, as `llvm.*.annotation` and `llvm.global.annotations` carry it.

use spirv_llc_ir::{Dfg, GlobalValue, Module, Op, Value};
use spirv_llc_mc_desc::Decoration;
use spirv_llc_target_info::Subtarget;

use super::{Argument, Decorated, Site, encode, is_available};
use crate::target::literals::string_words;
use crate::target::module_info::ModuleInfo;
use crate::target::pointers::{Offsets, base_of};

/// The global that a constant pointer points into.
fn global_of(dfg: &Dfg, pointer: Value) -> Option<GlobalValue> {
    if let Op::Global(global) = dfg[base_of(dfg, pointer, Offsets::Any)].op {
        Some(global)
    } else {
        None
    }
}

fn initializer_of(module: &Module, dfg: &Dfg, pointer: Value) -> Option<Value> {
    let GlobalValue::Variable(variable) = global_of(dfg, pointer)? else { return None };
    module.variables[variable].initializer
}

/// The decorations for an annotation with these operands: pointer, text, file, line and arguments.
///
/// SYCL spells decorations as `{number:"operand,…"}`. Any other text is a `UserSemantic`, followed
/// by its arguments.
pub(crate) fn annotation_decorations(
    module: &Module,
    dfg: &Dfg,
    operands: &[Value],
    site: Site,
    target: &Subtarget,
) -> Vec<Decorated> {
    let operand = |index: usize| initializer_of(module, dfg, *operands.get(index)?);
    let Some(text) = operand(1).and_then(|text| module.constants.as_c_string(&module.types, text))
    else {
        return Vec::new();
    };
    let mut text = String::from_utf8_lossy(text).into_owned();
    if let Some(numbered) = parse_numbered(&text, site, target) {
        return numbered;
    }
    for (index, number) in operand(4)
        .map(|arguments| numbers(module, arguments))
        .unwrap_or_default()
        .iter()
        .enumerate()
    {
        text += &format!("{} {number}", if index == 0 { ":" } else { "," });
    }
    let is_kept = is_available(Decoration::UserSemantic, target);
    Vec::from_iter(is_kept.then(|| (Decoration::UserSemantic, string_words(&text))))
}

/// The integers in a constant struct.
fn numbers(module: &Module, arguments: Value) -> Vec<i64> {
    let dfg = &module.constants;
    let number = |&value: &Value| match dfg.ty(value).int_bits()? {
        1 => dfg.as_unsigned(value).map(u64::cast_signed),
        _ => dfg.as_signed(value),
    };
    match (dfg[arguments].op, module.types.as_struct(dfg.ty(arguments))) {
        (Op::Null, Some(structure)) => {
            vec![0; structure.fields.iter().filter(|field| field.is_int()).count()]
        }
        _ => dfg.operands(arguments).iter().filter_map(number).collect(),
    }
}

/// `None` unless all of the text is decorations that the target has and the site takes.
fn parse_numbered(text: &str, site: Site, target: &Subtarget) -> Option<Vec<Decorated>> {
    let parse_one = |item: &str| {
        let (number, operands) = item.split_once(':').unwrap_or((item, ""));
        let decoration =
            Some(Decoration(number.parse().ok()?)).filter(|&found| is_available(found, target))?;
        let operands = operands
            .split(',')
            .map(|operand| operand.trim_matches([' ', '"']))
            .filter(|text| !text.is_empty());
        let operands =
            operands.map(|text| text.parse().map_or(Argument::Text(text), Argument::Number));
        encode(decoration, operands, site, target).ok()
    };
    text.strip_prefix('{')?.strip_suffix('}')?.split("}{").map(parse_one).collect()
}

pub(super) fn decorate_annotated_globals(
    module: &Module,
    entries: Value,
    target: &Subtarget,
    info: &mut ModuleInfo,
) {
    let dfg = &module.constants;
    for operands in dfg.operands(entries).iter().map(|&entry| dfg.operands(entry)) {
        let Some(global) = operands.first().and_then(|&pointer| global_of(dfg, pointer)) else {
            continue;
        };
        let site = Site::of_global(module, global, target);
        for (decoration, words) in annotation_decorations(module, dfg, operands, site, target) {
            info.decorate(global, decoration, &words);
        }
    }
}
