//! What the program does only for a large input. The first touch of each page of memory is a fifth
//! of such a compilation.

use std::fs::File;
use std::num::NonZeroUsize;

/// A thread is worth starting to read so much.
const BYTES_PER_THREAD: usize = 1 << 20;

/// The whole of a file, if it has `length` bytes and several threads could read it.
#[cfg(unix)]
pub(super) fn read_in_parallel(
    file: &File,
    length: usize,
    threads: Option<NonZeroUsize>,
) -> Option<Vec<u8>> {
    use std::os::unix::fs::FileExt;
    use std::thread;

    let useful = Some(length / BYTES_PER_THREAD).filter(|&useful| useful > 1)?;
    let allowed = crate::process_limits::threads(threads, length)
        .or_else(|| thread::available_parallelism().ok())
        .filter(|allowed| allowed.get() > 1)?;
    let share = length.div_ceil(useful.min(allowed.get()));

    let mut bytes = vec![0; length];
    let read = |offset: usize, part: &mut [u8]| file.read_exact_at(part, offset as u64).ok();
    thread::scope(|scope| {
        let (own, rest) = bytes.split_at_mut(share);
        let others: Vec<_> = (share..length)
            .step_by(share)
            .zip(rest.chunks_mut(share))
            .map(|(at, part)| thread::Builder::new().spawn_scoped(scope, move || read(at, part)))
            .collect();
        read(0, own)?;
        others.into_iter().try_for_each(|other| other.ok()?.join().ok()?)
    })?;
    let has_ended = file.read_at(&mut [0], length as u64).ok()? == 0;
    has_ended.then_some(bytes)
}

#[cfg(not(unix))]
pub(super) fn read_in_parallel(_: &File, _: usize, _: Option<NonZeroUsize>) -> Option<Vec<u8>> {
    None
}

/// Lets one large function reuse the memory of another. glibc maps and unmaps each large block
/// afresh until it has seen a larger one freed. This one is never touched.
pub(super) fn keep_freed_memory(input_bytes: usize) {
    const BLOCK_BYTES: usize = 16 << 20;
    if input_bytes >= BYTES_PER_THREAD {
        spirv_llc_codegen::reserve_and_free(BLOCK_BYTES);
    }
}
