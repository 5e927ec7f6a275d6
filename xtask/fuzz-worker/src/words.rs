//! Damage to a SPIR-V binary that leaves each instruction's length right, so that reading gets past
//! the first scan.

use fastrand::Rng;

pub(crate) const MAGIC_NUMBER: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
/// Core opcodes end before this one.
const CORE_OPCODES: u32 = 404;
const NUMBERS: [u32; 10] = [0, 1, 2, 3, 8, 16, 64, 8192, 1 << 31, u32::MAX];

pub(crate) fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let words: Vec<u32> =
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let Some((header, mut rest)) = words.split_at_checked(HEADER_WORDS) else { return };
    let mut insts = Vec::new();
    while let Some(length) = rest.first().map(|first| (first >> 16).max(1) as usize)
        && let Some(inst) = rest.split_off(..length)
    {
        insts.push(inst.to_vec());
    }
    if insts.is_empty() {
        return;
    }

    let at = rng.usize(..insts.len());
    let from = rng.usize(..insts.len());
    // One with the same opcode has operands of the right kinds.
    let mut kin = insts.iter().cycle().skip(from).take(insts.len());
    let kin = kin.find(|other| other[0] as u16 == insts[at][0] as u16).cloned().unwrap_or_default();
    let other = insts[from].clone();
    let inst = &mut insts[at];
    let operand = rng.usize(1..inst.len().max(2));
    let id = rng.u32(..header[3].max(1));
    match (rng.u32(..16), inst.get_mut(operand)) {
        (0..3, Some(word)) => *word = kin.get(operand).copied().unwrap_or(id),
        (3..5, Some(word)) => *word = id,
        (5..7, Some(word)) => *word = word.wrapping_add_signed(rng.i32(-3..=3)),
        (7, Some(word)) => *word = NUMBERS[rng.usize(..NUMBERS.len())],
        (8, Some(_)) => _ = inst.remove(operand),
        (9, _) => inst.push(id),
        (10, _) => inst[0] = inst[0].wrapping_add_signed(rng.i32(-4..=4)),
        (11, _) => inst[0] = rng.u32(..CORE_OPCODES),
        (12, _) => inst[0] = other[0],
        (13, _) => _ = insts.remove(at),
        (14, _) => insts.insert(at, other),
        _ => insts.swap(at, from),
    }

    for inst in &mut insts {
        inst[0] = (inst.len() as u32) << 16 | inst[0] & 0xFFFF;
    }
    let words = header.iter().chain(insts.iter().flatten());
    *bytes = words.flat_map(|word| word.to_le_bytes()).collect();
}
