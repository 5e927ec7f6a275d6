//! Keeps recursion within a caller's stack, which may be as small as 128 kB.
//!
//! Dozens of functions recurse over types and constants, and at the
//! [limit](crate::limits::MAX_NESTING) they need megabytes. Few modules nest more than a few
//! levels, though, and a thread costs several times what a small module does. So [`with_enough`]
//! starts on the caller's stack, where the readers refuse deep nesting. If they did, it discards
//! the result and starts again on a thread of its own.
//!
//! Recursion over a type or a constant therefore needs no check. Any other that input can deepen
//! asks [`has_room`].

use std::cell::Cell;
use std::{panic, thread};

/// A stack that is enough for any input within the limits, in an unoptimised build too.
pub const AMPLE_BYTES: usize = 8 << 20;

/// How deep types and constants may nest on a caller's stack.
const SHALLOW_NESTING: u32 = 16;

/// How much of a caller's stack may be in use where a recursion goes deeper. The rest is for what
/// its last level calls.
const BORROWED_BYTES: usize = 64 << 10;

/// The stack that a thread runs on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stack {
    Ample,
    /// A caller's, from this address on.
    Borrowed(usize),
    /// A caller's, which has proved too small.
    Outgrown,
}

thread_local! {
    static CURRENT: Cell<Stack> = const { Cell::new(Stack::Ample) };
}

/// Runs `work`, and runs it again on an ample stack if the caller's may be too small for it.
pub fn with_enough<T: Send>(mut work: impl FnMut() -> T + Send) -> T {
    // A caller's thread pool may start one compilation while another waits on the same thread.
    let outer = CURRENT.replace(Stack::Borrowed(position()));
    let result = work();
    if CURRENT.replace(outer) != Stack::Outgrown {
        return result;
    }
    drop(result);
    let on_own_thread = thread::scope(|scope| {
        let thread =
            thread::Builder::new().stack_size(AMPLE_BYTES).spawn_scoped(scope, &mut work).ok()?;
        Some(thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    });
    // Where no thread can be started, the caller's stack is all there is.
    on_own_thread.unwrap_or_else(work)
}

/// Whether later stages could recurse over a type or constant of this depth. If not, the caller
/// gives up as it does at the limit, and [`with_enough`] starts again.
#[inline]
pub fn can_nest(depth: u32) -> bool {
    depth <= SHALLOW_NESTING || is_ample()
}

/// Whether a recursion can go one level deeper. If not, the caller gives up in any way, and
/// [`with_enough`] starts again.
pub fn has_room() -> bool {
    matches!(CURRENT.get(), Stack::Borrowed(start) if start.abs_diff(position()) < BORROWED_BYTES)
        || is_ample()
}

/// Whether the stack is ample. Asking this of a borrowed one marks it as outgrown.
fn is_ample() -> bool {
    if CURRENT.get() == Stack::Ample {
        return true;
    }
    CURRENT.set(Stack::Outgrown);
    false
}

/// An address at the top of the stack.
#[inline(never)]
fn position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::{SHALLOW_NESTING, can_nest, with_enough};

    #[test]
    fn only_deep_work_leaves_the_callers_thread() {
        let caller = thread::current().id();
        let thread_for =
            |depth| with_enough(|| can_nest(depth).then(|| thread::current().id())).unwrap();
        assert_ne!(thread_for(SHALLOW_NESTING + 1), caller);
        assert_eq!(thread_for(SHALLOW_NESTING), caller);
    }
}
