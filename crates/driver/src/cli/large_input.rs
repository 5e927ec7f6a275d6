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
    use std::sync::Barrier;
    use std::thread;

    let useful = Some(length / BYTES_PER_THREAD).filter(|&useful| useful > 1)?;
    let allowed = crate::process_limits::threads(threads, length)
        .or_else(|| thread::available_parallelism().ok())
        .filter(|allowed| allowed.get() > 1)?;
    let share = length.div_ceil(useful.min(allowed.get()));

    let mut bytes = vec![0; length];
    let read = |offset: usize, part: &mut [u8]| file.read_exact_at(part, offset as u64).ok();
    // A scheduler may leave a new thread on its parent's core until the reading is over. So the two
    // meet first: one of them sleeps, and wakes on an idle core.
    let meeting = &Barrier::new(2);
    thread::scope(|scope| {
        let (own, rest) = bytes.split_at_mut(share);
        let mut others = Vec::new();
        for (offset, part) in (share..length).step_by(share).zip(rest.chunks_mut(share)) {
            let meet_and_read = move || {
                meeting.wait();
                read(offset, part)
            };
            others.push(thread::Builder::new().spawn_scoped(scope, meet_and_read).ok()?);
            meeting.wait();
        }
        read(0, own)?;
        others.into_iter().try_for_each(|other| other.join().ok()?)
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
