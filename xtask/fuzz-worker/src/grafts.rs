//! Additions to text that no fixture has in that place: a call, a decoration, an execution mode or
//! a data layout.

use fastrand::Rng;

/// The numbers of decorations and execution modes: the core's, then those of extensions.
const ENUMERANTS: [std::ops::Range<u32>; 6] =
    [0..48, 0..48, 0..48, 4459..4471, 5270..5372, 5599..6192];

/// Small enumerants and sizes, memory semantics, and the numbers of some builtins and image
/// operands.
const WORDS: &[u32] = &[
    0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 10, 15, 16, 17, 20, 22, 25, 28, 32, 36, 42, 64, 72, 264,
    272, 528, 784, 2056, 4096, 4416, 4440, 8192,
];

#[rustfmt::skip]
const LAYOUT_PARTS: &[&str] = &[
    "p:32:32", "p:64:64:64:32", "p1:64:128", "p3:32:32", "i1:32", "i8:16", "i16:8", "i32:64", "i64:32", "i64:64",
    "i128:128", "f16:32", "f32:16", "f64:32", "v24:32", "v96:32", "v128:32", "ve", "a:64", "a:0:32", "n8:16:32:64", "S32",
    "G1", "G10", "A4", "P9", "m:e", "Fi8", "ni:1",
];

/// Adds something to `text`. `declarations` are lines of the corpus.
pub(crate) fn graft(text: &str, declarations: &[&str], rng: &mut Rng) -> Option<String> {
    match rng.u32(..10) {
        0 => Some(with_layout(text, rng)),
        1 => with_mode(text, rng),
        2..5 => with_decoration(text, rng),
        _ => with_call(text, rng.choice(declarations)?, rng),
    }
}

fn word(rng: &mut Rng) -> u32 {
    WORDS[rng.usize(..WORDS.len())]
}

/// An enumerant and its operands, as metadata.
fn enumerant(rng: &mut Rng) -> String {
    let number = rng.usize(..ENUMERANTS.len());
    let number = rng.u32(ENUMERANTS[number].clone());
    let count = [0, 0, 0, 1, 1, 1, 2, 3][rng.usize(..8)];
    (0..count).fold(format!("i32 {number}"), |text, _| format!("{text}, i32 {}", word(rng)))
}

/// One of the lines that `is_wanted`, with where it starts.
fn choose_line<'t>(
    text: &'t str,
    rng: &mut Rng,
    is_wanted: impl Fn(&str) -> bool,
) -> Option<(usize, &'t str)> {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    rng.choice(
        starts.zip(text.lines()).filter(|line| is_wanted(line.1.trim_start())).collect::<Vec<_>>(),
    )
}

fn with_layout(text: &str, rng: &mut Rng) -> String {
    let parts: Vec<&str> =
        (0..rng.usize(1..6)).map(|_| LAYOUT_PARTS[rng.usize(..LAYOUT_PARTS.len())]).collect();
    let rest: Vec<&str> =
        text.lines().filter(|line| !line.starts_with("target datalayout")).collect();
    format!("target datalayout = \"e-{}\"\n{}\n", parts.join("-"), rest.join("\n"))
}

fn with_mode(text: &str, rng: &mut Rng) -> Option<String> {
    let (_, line) = choose_line(text, rng, |line| line.starts_with("define"))?;
    let name = line.split_once('@')?.1.split('(').next()?;
    let node = rng.u16(9000..);
    Some(format!(
        "{text}\n!spirv.ExecutionMode = !{{!{node}}}\n!{node} = !{{ptr @{name}, {}}}\n",
        enumerant(rng)
    ))
}

fn with_decoration(text: &str, rng: &mut Rng) -> Option<String> {
    let (start, line) =
        choose_line(text, rng, |line| line.starts_with(['@', '%']) || line.starts_with("define"))?;
    let list = format!("!{{!{{{}}}}}", enumerant(rng));
    let (at, addition) = match line.strip_suffix('{') {
        Some(head) if rng.bool() => (head.len(), format!("!spirv.Decorations {list} ")),
        Some(head) => (head.len(), format!("!spirv.ParameterDecorations !{{{list}}} ")),
        None => match line.split_once("!spirv.Decorations !{") {
            Some((_, rest)) => (line.len() - rest.len(), format!("{}, ", &list[2..list.len() - 1])),
            None => (line.len(), format!(", !spirv.Decorations {list}")),
        },
    };
    let (before, after) = text.split_at_checked(start + at)?;
    Some([before, &addition, after].concat())
}

/// The pieces of `text` between the separators that no bracket encloses, up to a bracket that
/// closes nothing.
fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, character) in text.char_indices().chain([(text.len(), ')')]) {
        depth += i32::from("([{<".contains(character)) - i32::from(")]}>".contains(character));
        if depth < 0 || depth == 0 && character == separator {
            pieces.extend(Some(text[start..at].trim()).filter(|piece| !piece.is_empty()));
            start = at + 1;
        }
        if depth < 0 {
            break;
        }
    }
    pieces
}

/// Calls a function of another input before a `ret`, with constants and with values that are at
/// hand.
fn with_call(text: &str, declaration: &str, rng: &mut Rng) -> Option<String> {
    let (result, rest) = declaration.strip_prefix("declare")?.split_once('@')?;
    let (name, params) = rest.split_once('(')?;
    let (end, _) = choose_line(text, rng, |line| line.starts_with("ret "))?;
    let function = &text[text[..end].rfind("define")?..end];
    let mut locals = String::new();
    let mut globals = String::new();
    let mut arguments = Vec::new();
    for param in split_outside_brackets(params, ',') {
        let words = split_outside_brackets(param, ' ');
        let space = words.get(1).filter(|word| word.starts_with("addrspace"));
        let ty = words.get(..1 + usize::from(space.is_some()))?.join(" ");
        let value_at = |(at, _): (usize, &str)| {
            function[at + ty.len() + 1..].split([',', ')', ' ', '\n']).next()
        };
        let at_hand: Vec<&str> =
            function.match_indices(&format!("{ty} %")).filter_map(value_at).collect();
        let fresh = rng.u16(..);
        let element = ["i32", "i64", "float", "[16 x i32]"][rng.usize(..4)];
        let value = match (rng.choice(at_hand).filter(|_| rng.bool()), &*ty, space) {
            (Some(value), ..) => value.into(),
            (_, "i32" | "i64", _) => word(rng).to_string(),
            (_, "ptr", _) => {
                locals += &format!("  %graft{fresh} = alloca {element}\n");
                format!("%graft{fresh}")
            }
            (.., Some(space)) => {
                globals += &format!("@graft{fresh} = {space} global {element} undef\n");
                format!("@graft{fresh}")
            }
            _ => if rng.bool() { "zeroinitializer" } else { "poison" }.into(),
        };
        arguments.push(format!("{ty} {value}"));
    }
    if !text.contains(&format!("@{name}(")) {
        globals += declaration;
    }
    let result = result.replace("dso_local", "");
    let arguments = arguments.join(", ");
    let label =
        if result.contains("void ") { String::new() } else { format!("%call{} = ", rng.u16(..)) };
    Some(format!(
        "{}{locals}  {label}call{result}@{name}({arguments})\n{}\n{globals}\n",
        &text[..end],
        &text[end..]
    ))
}
