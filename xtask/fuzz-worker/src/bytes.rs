//! Damage that knows nothing of the format.

use fastrand::Rng;

pub(crate) fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    if bytes.is_empty() {
        return;
    }
    let at = rng.usize(..bytes.len());
    let from = rng.usize(..bytes.len());
    let length = rng.usize(1..32).min(bytes.len() - at.max(from));
    match rng.u32(..20) {
        0 => bytes.truncate(at),
        1 => _ = bytes.drain(at..at + length),
        2 => _ = bytes.splice(at..at, bytes[from..from + length].to_vec()),
        3 => bytes.copy_within(from..from + length, at),
        4 => bytes[at..at + length.min(8)].fill(if rng.bool() { 0 } else { 0xFF }),
        5..8 => bytes[at] = rng.u8(..),
        8..10 => bytes[at] = bytes[from],
        _ => bytes[at] ^= 1 << rng.u32(..8),
    }
}
