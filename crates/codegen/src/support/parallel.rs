//! Runs a phase's work on several threads, when there is enough of it to pay for starting them.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use rayon::{ScopeFifo, ThreadPool, ThreadPoolBuilder};
use spirv_llc_ir::stack;

/// Starting a thread costs about as much as compiling this many instructions.
const THREAD_COST: usize = 400;

/// The threads of one compilation. With none, work runs on the caller's.
pub struct Workers(Option<ThreadPool>);

impl Workers {
    /// Only the caller's thread.
    pub(crate) const NONE: Self = Self(None);

    /// As many threads as so many instructions are worth, up to `most` or one a core.
    pub fn new(most: Option<NonZeroUsize>, instructions: usize) -> Self {
        // With n threads the time is `instructions / n + n * THREAD_COST`, which is least here.
        let useful = (instructions / THREAD_COST).isqrt();
        if useful < 2 {
            return Self(None);
        }
        let threads = most
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, usize::from)
            .min(useful);
        // Where threads cannot be started, the caller's does the work.
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(stack::AMPLE_BYTES)
            .start_handler(|_| widen_heap());
        Self(if threads > 1 { pool.build().ok() } else { None })
    }

    /// Runs the whole compilation on one of the threads. They read bodies that nest to any depth,
    /// which the caller's [stack] could not follow.
    pub fn host<R: Send>(&self, compile: impl FnOnce() -> R + Send) -> R {
        match &self.0 {
            Some(pool) => pool.install(compile),
            None => compile(),
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.0.as_ref().map_or(1, ThreadPool::current_num_threads)
    }

    /// The result of `work` on each item, in order.
    pub fn map<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> R + Send + Sync,
    ) -> Vec<R> {
        match &self.0 {
            // Functions differ in size by orders of magnitude, so any one may be worth stealing.
            Some(pool) if items.len() > 1 => {
                pool.install(|| items.into_par_iter().with_max_len(1).map(work).collect())
            }
            _ => items.into_iter().map(work).collect(),
        }
    }

    /// The same, where `work` also changes `state`, or its thread's copy of that. So no result may
    /// depend on what an earlier item did to it.
    pub(crate) fn map_with<S: Clone + Send + Sync, T: Send, R: Send>(
        &self,
        state: &mut S,
        items: Vec<T>,
        work: impl Fn(&mut S, T) -> R + Send + Sync,
    ) -> Vec<R> {
        if self.0.is_none() {
            return items.into_iter().map(|item| work(state, item)).collect();
        }
        let idle_copies = Mutex::new(Vec::new());
        self.map(items, |item| {
            let idle = lock(&idle_copies).pop();
            let mut copy = idle.unwrap_or_else(|| state.clone());
            let result = work(&mut copy, item);
            lock(&idle_copies).push(copy);
            result
        })
    }

    /// Runs `work` on each item, and on each that it hands to its second argument. The items
    /// start roughly in their order.
    pub(crate) fn explore<T: Send>(&self, mut items: Vec<T>, work: impl Explore<T>) {
        fn spawn<'s, T: Send + 's>(scope: &ScopeFifo<'s>, item: T, work: &'s impl Explore<T>) {
            scope.spawn_fifo(move |scope| work(item, &mut |next| spawn(scope, next, work)));
        }
        let Some(pool) = &self.0 else {
            items.reverse();
            while let Some(item) = items.pop() {
                work(item, &mut |next| items.push(next));
            }
            return;
        };
        pool.scope_fifo(|scope| items.into_iter().for_each(|item| spawn(scope, item, &work)));
    }
}

/// glibc grows a thread's heap by just the pages that are needed, and each time stalls the other
/// threads' page faults. One large block, which is never touched, makes it do so once.
fn widen_heap() {
    const BLOCK_BYTES: usize = 12 << 20;
    reserve_and_free(BLOCK_BYTES);
}

/// Shows the allocator a block of this size, without touching its pages. A failure changes nothing.
pub fn reserve_and_free(bytes: usize) {
    let mut block = Vec::<u8>::new();
    _ = block.try_reserve_exact(bytes);
    std::hint::black_box(block);
}

/// The work of [`Workers::explore`].
pub(crate) trait Explore<T>: Fn(T, &mut dyn FnMut(T)) + Sync {}

impl<T, F: Fn(T, &mut dyn FnMut(T)) + Sync> Explore<T> for F {}

/// A panic on another thread ends the compilation anyway, so poison needs no handling.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
