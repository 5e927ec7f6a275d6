//! Serves the program's first megabyte from an arena, which is all that a small compilation needs.
//!
//! A block is cut from the arena once, and then recycled through the free list of its size class. Pages are mapped in
//! runs, which costs less than a fault for each. What the arena cannot serve goes to the system's allocator,
//! and the largest blocks ask for huge pages.

#![expect(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

const ARENA_BYTES: usize = 1 << 20;
const RUN_BYTES: usize = 32 << 10;
const MAX_BLOCK_BYTES: usize = 64 << 10;
/// A block this large holds at least one whole huge page.
const HUGE_BLOCK_BYTES: usize = 4 << 20;
const PAGE_BYTES: usize = 4096;
/// The alignment of every block, and the step between the smallest classes.
const GRAIN: usize = 16;
const CLASSES: usize = Class::of(MAX_BLOCK_BYTES).index + 1;
const FIRST_SPLIT_CLASS: usize = Class::of(1024).index;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

#[repr(align(4096))]
struct Arena(UnsafeCell<[u8; ARENA_BYTES]>);

// SAFETY: one thread cuts it into blocks, and each block has one owner at a time.
unsafe impl Sync for Arena {}

static ARENA: Arena = Arena(UnsafeCell::new([0; _]));
static IS_CLAIMED: AtomicBool = AtomicBool::new(false);

/// A thread's share: the blocks that it has freed and, for the first thread to allocate, the rest of the arena.
struct Heap {
    /// Each free block starts with a pointer to the next.
    free: [Cell<*mut u8>; CLASSES],
    /// The start and size of what is left of a split block.
    spare: Cell<(*mut u8, usize)>,
    used: Cell<usize>,
    /// 0 unless this thread has claimed the arena.
    mapped: Cell<usize>,
}

thread_local! {
    static HEAP: Heap = const {
        Heap { free: [const { Cell::new(ptr::null_mut()) }; _], spare: Cell::new((ptr::null_mut(), 0)), used: Cell::new(0), mapped: Cell::new(0) }
    };
}

#[derive(Clone, Copy, PartialEq)]
struct Class {
    index: usize,
    bytes: usize,
}

impl Class {
    /// The smallest that holds `bytes`, which is not 0. There are four between two powers of two.
    const fn of(bytes: usize) -> Self {
        let shift = ((bytes - 1) | (4 * GRAIN)).ilog2() - 2;
        let steps = (bytes - 1) >> shift;
        Self { index: 4 * (shift - GRAIN.ilog2()) as usize + steps, bytes: (steps + 1) << shift }
    }

    fn at(index: usize) -> Self {
        let doublings = (index / 4).saturating_sub(1);
        Self { index, bytes: ((index - 4 * doublings + 1) * GRAIN) << doublings }
    }
}

impl Heap {
    fn take(&self, layout: Layout) -> Option<*mut u8> {
        if layout.size() > MAX_BLOCK_BYTES || layout.align() > GRAIN {
            return None;
        }
        let class = Class::of(layout.size());
        self.pop(class.index).or_else(|| self.cut(class))
    }

    fn pop(&self, class: usize) -> Option<*mut u8> {
        let block = Some(self.free[class].get()).filter(|block| !block.is_null())?;
        // SAFETY: `give_back` wrote the link, and nothing else uses a free block.
        self.free[class].set(unsafe { block.cast::<*mut u8>().read() });
        Some(block)
    }

    #[inline(never)]
    fn cut(&self, class: Class) -> Option<*mut u8> {
        // Lists that grow leave large blocks behind, which are better split than kept.
        let larger = (class.index + 1).max(FIRST_SPLIT_CLASS);
        if self.spare.get().1 < class.bytes
            && let Some((index, block)) = (larger..CLASSES).find_map(|index| Some((index, self.pop(index)?)))
        {
            let (rest, bytes) = self.spare.replace((block, Class::at(index).bytes));
            if bytes > 0 {
                // SAFETY: the rest is unused, and the class before that of one more byte fits in it.
                unsafe { self.give_back(rest, Class::at(Class::of(bytes + 1).index - 1)) };
            }
        }
        let (spare, bytes) = self.spare.get();
        if bytes >= class.bytes {
            self.spare.set((spare.wrapping_add(class.bytes), bytes - class.bytes));
            return Some(spare);
        }
        let (start, end) = (self.used.get(), self.used.get() + class.bytes);
        if end > self.mapped.get() {
            self.map_up_to(end)?;
        }
        self.used.set(end);
        Some(at(start))
    }

    fn map_up_to(&self, end: usize) -> Option<()> {
        let (start, end) = (self.mapped.get(), end.next_multiple_of(RUN_BYTES));
        let is_owner = || start > 0 || !IS_CLAIMED.load(Ordering::Relaxed) && !IS_CLAIMED.swap(true, Ordering::Relaxed);
        (end <= ARENA_BYTES && is_owner()).then(|| {
            // SAFETY: the range is in the arena, whose contents do not change. Where it fails, the pages fault as usual.
            unsafe { libc::madvise(at(start).cast(), end - start, libc::MADV_POPULATE_WRITE) };
            self.mapped.set(end);
        })
    }

    /// # Safety
    ///
    /// `block` is an unused block of the arena, of this class.
    unsafe fn give_back(&self, block: *mut u8, class: Class) {
        // SAFETY: the smallest block has the size and the alignment for a pointer.
        unsafe { block.cast::<*mut u8>().write(self.free[class.index].replace(block)) };
    }
}

fn at(offset: usize) -> *mut u8 {
    ARENA.0.get().cast::<u8>().wrapping_add(offset)
}

fn is_in_arena(block: *mut u8) -> bool {
    (at(0)..at(ARENA_BYTES)).contains(&block)
}

/// Asks for huge pages for a large block, which spares most of its page faults and misses of the TLB.
///
/// # Safety
///
/// `block` is null, or a live block of the system's allocator.
unsafe fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= HUGE_BLOCK_BYTES && !block.is_null() {
        // The advice covers the block's whole mapping, because one that it had split could not grow in place.
        let lead = block.addr() % PAGE_BYTES;
        // SAFETY: the pages hold the block, and the advice does not change their contents. It may fail without harm.
        unsafe {
            let bytes = lead + libc::malloc_usable_size(block.cast());
            libc::madvise(block.wrapping_sub(lead).cast(), bytes, libc::MADV_HUGEPAGE);
        }
    }
    block
}

// SAFETY: blocks do not overlap, each is as large as its class and aligned to `GRAIN`, and each goes back to where it
// came from. Nothing here allocates or unwinds. Inlining these would swell the code that a process must page in.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the same.
        HEAP.with(|heap| heap.take(layout)).unwrap_or_else(|| unsafe { advised(System.alloc(layout), layout.size()) })
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: a block holds `layout`, and the caller's promise to the system is the same.
        unsafe {
            let block = HEAP.with(|heap| heap.take(layout)).inspect(|block| block.write_bytes(0, layout.size()));
            block.unwrap_or_else(|| advised(System.alloc_zeroed(layout), layout.size()))
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller is done with the block, which was allocated for `layout`.
        unsafe {
            match is_in_arena(block) {
                true => HEAP.with(|heap| heap.give_back(block, Class::of(layout.size()))),
                false => System.dealloc(block, layout),
            }
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises a block of `layout`, and a size that is valid with its alignment.
        unsafe {
            if !is_in_arena(block) {
                return advised(System.realloc(block, layout, size), size);
            }
            if Class::of(size) == Class::of(layout.size()) {
                return block;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{CLASSES, Class, GRAIN, MAX_BLOCK_BYTES};

    #[test]
    fn each_class_has_one_size_that_holds_its_members() {
        for bytes in 1..=MAX_BLOCK_BYTES {
            let class = Class::of(bytes);
            assert!(class.bytes >= bytes && class.bytes < bytes + GRAIN.max(bytes / 4 + 1), "{bytes}");
            assert!(class.bytes.is_multiple_of(GRAIN), "{bytes}");
            assert!(class.index < CLASSES && Class::at(class.index) == class, "{bytes}");
        }
    }

    /// The test program runs on this allocator, and these lists outgrow the arena.
    #[test]
    fn blocks_keep_their_contents_as_they_grow_shrink_and_change_threads() {
        let grow = |mut lists: Vec<Vec<u16>>| {
            for (mark, list) in (0..).zip(&mut lists) {
                assert!(list.iter().all(|&item| item == mark));
                list.resize((list.len() * 7 + usize::from(mark)) % 40_000, mark);
                list.shrink_to_fit();
                assert!(vec![0u8; list.len()].iter().all(|&byte| byte == 0));
            }
            lists
        };
        let mut lists = vec![Vec::new(); 64];
        for _ in 0..4 {
            lists = grow(std::thread::spawn(move || grow(lists)).join().unwrap());
        }
    }
}
