//! Enough of `spirv-as` for the reader's tests to need no tool. It checks nothing, so that it can
//! make invalid modules too, and panics at what it cannot spell.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

use spirv_llc_mc_desc::{ExtInstSet, Instruction, Opcode, OperandKind, Version, encode_string};

const MAGIC_NUMBER: u32 = 0x0723_0203;

/// The name and the text of each `.spvasm` file in `fixtures/spirv`, sorted by name.
pub fn assembly_fixtures() -> io::Result<Vec<(String, String)>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("fixtures/spirv");
    let mut fixtures = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if let Some(name) = path.file_stem().filter(|_| path.extension() == Some("spvasm".as_ref()))
        {
            fixtures.push((name.display().to_string(), fs::read_to_string(&path)?));
        }
    }
    fixtures.sort();
    Ok(fixtures)
}

/// The binary for some assembly, with one instruction to a line. A float is of 32 bits, a string
/// has no space, and extended instructions are those of `OpenCL.std`.
pub fn assemble(text: &str) -> Vec<u8> {
    let mut ids = HashMap::new();
    let mut wide_types = Vec::new();
    let mut words = vec![MAGIC_NUMBER, Version::LATEST.word(), 0, 0, 0];
    for line in text.lines() {
        let tokens = line.split_whitespace().take_while(|token| !token.starts_with(';'));
        let mut tokens: Vec<&str> = tokens.collect();
        let result = (tokens.get(1) == Some(&"=")).then(|| tokens.drain(..2).next()).flatten();
        let Some(name) = tokens.first().and_then(|name| name.strip_prefix("Op")) else { continue };
        let opcode = Opcode::from_name(name).unwrap_or_else(|| panic!("no Op{name}"));
        tokens.remove(0);
        if let Some(result) = result {
            tokens.insert(usize::from(opcode.has_type()), result);
        }

        let mut operands = Vec::new();
        for &token in &tokens {
            let next_id = ids.len() as u32 + 1;
            match token.as_bytes()[0] {
                b'%' => operands.push(*ids.entry(token).or_insert(next_id)),
                b'"' => operands.extend(encode_string(token.trim_matches('"').as_bytes())),
                _ => operands.push(word(opcode, &operands, token)),
            }
        }
        match (opcode, &tokens[..]) {
            (Opcode::TypeInt, [id, "64", _]) => wide_types.push(*id),
            (Opcode::Constant | Opcode::SpecConstant, [ty, ..]) if wide_types.contains(ty) => {
                operands.push(0);
            }
            _ => {}
        }
        words.push(opcode.header(operands.len() as u16 + 1));
        words.extend(operands);
    }
    words[3] = ids.len() as u32 + 1;
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// The word for a number or a name that follows some operands.
fn word(opcode: Opcode, before: &[u32], token: &str) -> u32 {
    const MAX_ENUMERANT: u32 = 7000;
    if let Ok(number) = token.parse::<i64>() {
        return number as u32;
    }
    if let Ok(number) = token.parse::<f32>() {
        return number.to_bits();
    }
    let words = [before, &[0]].concat();
    let kind = Instruction { opcode, words: &words }.operands().last().map(|operand| operand.kind);
    let value = |name: &str| match kind? {
        OperandKind::LiteralExtInstInteger => {
            Some(ExtInstSet::OpenClStd.instruction_named(name)?.number())
        }
        OperandKind::LiteralSpecConstantOpInteger => Some(Opcode::from_name(name)?.0.into()),
        kind => (0..MAX_ENUMERANT)
            .chain((0..32).map(|bit| 1 << bit))
            .find(|&value| kind.enumerant(value).is_some_and(|known| known.name() == name)),
    };
    token
        .split('|')
        .map(|name| value(name).unwrap_or_else(|| panic!("no {name} in {opcode}")))
        .sum()
}
