//! Changes to text that often leave it valid, so that the mutant reaches the code generator.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::grafts::graft;

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "1", "2", "3", "4", "5", "7", "8", "9", "10", "11", "12", "13", "16", "17", "31", "32", "33", "64", "65", "255",
    "256", "1000", "65535", "65536", "2147483648", "4294967295", "4294967296", "9223372036854775807",
    "18446744073709551615", "-1",
];

#[rustfmt::skip]
const TYPES: &[&str] = &[
    "i1", "i8", "i16", "i32", "i64", "i4", "i24", "i65", "i128", "i1000", "half", "bfloat", "float", "double", "fp128",
    "ptr", "<1 x i32>", "<2 x i1>", "<3 x i8>", "<4 x i32>", "<5 x i64>", "<2 x half>", "<4 x float>", "<7 x double>",
    "<2 x ptr>", "{}", "{ i1, i64 }", "<{ i8, ptr }>", "[0 x i32]", "[3 x i24]", "void", "token",
    "target(\"spirv.Event\")", "target(\"spirv.Image\", void, 1, 0, 0, 0, 0, 0, 0)",
];

const CONSTANTS: &[&str] = &["undef", "poison", "zeroinitializer", "null", "0", "1", "-1", "true"];

/// Pieces of mangled names, builtins' suffixes and data layouts.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "P", "K", "V", "S_", "S0_", "S9_", "U3AS1", "U3AS4", "U7_Atomic", "Dv2_", "Dv4_", "Dv99999999999_", "Dh", "N", "E",
    "I", "T_", "b", "c", "h", "s", "t", "i", "j", "l", "m", "f", "d", "v", "z", "11ocl_sampler", "14ocl_image2d_ro",
    "_sat", "_rtz", "_explicit", "_R", "2", "3", "4", "8", "16", "-", ":", ":0", "p:16:16", "p1:32:32", "-i8:64", "-ve",
    "-A1", "-P4", "-a:64", "\\00", "\\FF", "é", "",
];

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.%@!#$-+".contains(&byte)
}

/// Words, strings and single bytes, without the comments. Together they give the rest of the text.
fn split(mut text: &[u8]) -> Vec<&[u8]> {
    let mut tokens = Vec::new();
    while let Some(&first) = text.first() {
        let run =
            |inside: fn(u8) -> bool| 1 + text[1..].iter().take_while(|&&byte| inside(byte)).count();
        let length = match first {
            b';' => run(|byte| byte != b'\n'),
            b'"' => (run(|byte| byte != b'"') + 1).min(text.len()),
            _ if is_word_byte(first) => run(is_word_byte),
            _ => 1,
        };
        tokens.extend(Some(&text[..length]).filter(|_| first != b';'));
        text = &text[length..];
    }
    tokens
}

/// The index of each word or string, with the token before it that is not space.
fn contexts<'a>(tokens: &[&'a [u8]]) -> Vec<(usize, &'a [u8])> {
    let mut contexts = Vec::new();
    let mut before = &b""[..];
    for (index, &token) in
        tokens.iter().enumerate().filter(|(_, token)| !token[0].is_ascii_whitespace())
    {
        if is_word_byte(token[0]) || token[0] == b'"' {
            contexts.push((index, before));
        }
        before = token;
    }
    contexts
}

fn pick<'a>(choices: &[&'a str], rng: &mut Rng) -> &'a [u8] {
    choices[rng.usize(..choices.len())].as_bytes()
}

/// What the corpus has to offer a mutant.
pub(crate) struct Dictionary<'a> {
    /// The words that follow each token.
    followers: BTreeMap<&'a [u8], Vec<&'a [u8]>>,
    lines: Vec<&'a [u8]>,
    /// The lines that declare a function, each once.
    declarations: Vec<&'a str>,
}

impl<'a> Dictionary<'a> {
    pub(crate) fn new(texts: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut followers = BTreeMap::<_, Vec<_>>::new();
        let mut lines = Vec::new();
        for text in texts {
            let tokens = split(text);
            for (index, before) in
                contexts(&tokens).into_iter().filter(|&(index, _)| tokens[index][0] != b'%')
            {
                followers.entry(before).or_default().push(tokens[index]);
            }
            lines.extend(
                text.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.starts_with(b";")),
            );
        }
        for words in followers.values_mut() {
            words.sort_unstable();
            words.dedup();
        }
        let declarations = lines.iter().filter_map(|line| str::from_utf8(line).ok());
        let declarations: BTreeSet<&str> =
            declarations.filter(|line| line.starts_with("declare")).collect();
        Self { followers, lines, declarations: declarations.into_iter().collect() }
    }

    pub(crate) fn mutate(&self, text: &[u8], rng: &mut Rng) -> Vec<u8> {
        let mutant = match rng.u32(..10) {
            0..2 => self.change_lines(text, rng),
            2..5 => str::from_utf8(text)
                .ok()
                .and_then(|text| graft(text, &self.declarations, rng))
                .map(Vec::from),
            _ => self.replace_token(text, rng),
        };
        mutant.unwrap_or_else(|| text.to_vec())
    }

    fn change_lines(&self, text: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
        let mut lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').collect();
        let at = rng.choice(0..lines.len())?;
        let other = rng.choice(0..lines.len())?;
        match rng.u32(..5) {
            0 => _ = lines.remove(at),
            1 => lines.insert(at, lines[other]),
            2 => lines.insert(at, rng.choice(&self.lines)?),
            3 => lines[at] = lines[other],
            _ => lines[at.min(other)..=at.max(other)].rotate_left(1),
        }
        Some(lines.concat())
    }

    /// Replaces a token in one place, on one line, or wherever it stands.
    fn replace_token(&self, text: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
        let tokens = split(text);
        let contexts = contexts(&tokens);
        let line_start = |index: usize| {
            tokens[..index].iter().rposition(|&token| token == b"\n").map_or(0, |at| at + 1)
        };
        // Much of a file is metadata and attributes, which matter less than the rest.
        let is_code = |index| {
            !tokens[line_start(index)].starts_with(b"!")
                && tokens[line_start(index)] != b"attributes"
        };
        let tries = [rng.choice(&contexts)?, rng.choice(&contexts)?, rng.choice(&contexts)?];
        let &(index, before) =
            tries.into_iter().find(|context| is_code(context.0)).unwrap_or(tries[0]);
        let edited;
        let old = tokens[index];
        let is_type = TYPES.iter().any(|name| name.as_bytes() == old) && old != b"ptr";
        let is_number = matches!(old[0], b'0'..=b'9' | b'-');
        let new = match (old[0], rng.u32(..4)) {
            (_, 1..) if is_type => pick(TYPES, rng),
            (_, 1..) if is_number => pick(NUMBERS, rng),
            (b'%', 1) => pick(CONSTANTS, rng),
            (b'@' | b'"', 1 | 2) => {
                edited = edit_name(old, rng);
                &edited
            }
            (b'%' | b'!', _) | (_, 0) => {
                let peers: Vec<_> = contexts.iter().filter(|context| context.1 == before).collect();
                tokens[rng.choice(peers)?.0]
            }
            _ => rng.choice(self.followers.get(before)?)?,
        };
        let line = line_start(index)
            ..index + tokens[index..].iter().position(|&token| token == b"\n").unwrap_or(1);
        let reach = match rng.u32(..4) {
            0 => index..index + 1,
            1 => line,
            _ if is_type
                || old[0] == b'@'
                || before == b"("
                || before == b"<"
                || before == b"[" =>
            {
                0..tokens.len()
            }
            _ => index..index + 1,
        };
        let mut mutant = tokens.clone();
        for &(at, context) in
            contexts.iter().filter(|(at, _)| reach.contains(at) && tokens[*at] == old)
        {
            if !is_number || context == before {
                mutant[at] = new;
            }
        }
        Some(mutant.concat())
    }
}

/// Changes a piece of a name or string. A mangled name keeps the length of its first part right.
fn edit_name(name: &[u8], rng: &mut Rng) -> Vec<u8> {
    let digits = name
        .strip_prefix(b"@_Z")
        .map_or(0, |rest| rest.iter().take_while(|c| c.is_ascii_digit()).count());
    let stem_length = name
        .get(3..3 + digits)
        .and_then(|digits| str::from_utf8(digits).ok()?.parse::<usize>().ok());
    let parts = stem_length.and_then(|length| name[3 + digits..].split_at_checked(length));
    let edits_stem = rng.bool();
    let mut edit = |part: &[u8]| {
        let at = rng.usize(..=part.len());
        [&part[..at], pick(FRAGMENTS, rng), &part[(at + rng.usize(..3)).min(part.len())..]].concat()
    };
    match parts {
        Some((stem, params)) if edits_stem => {
            let stem = edit(stem);
            [format!("@_Z{}", stem.len()).as_bytes(), &stem, params].concat()
        }
        Some((_, params)) => [&name[..name.len() - params.len()], &edit(params)].concat(),
        None => [&name[..1], &edit(&name[1..])].concat(),
    }
}
