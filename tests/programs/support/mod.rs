//! What the Rust programs share: a bump allocator, a panic handler and a hash.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::UnsafeCell;
use core::sync::atomic::{AtomicUsize, Ordering};

const HEAP_BYTES: usize = 1 << 16;

#[repr(align(16))]
struct Bump(UnsafeCell<[u8; HEAP_BYTES]>, AtomicUsize);

unsafe impl Sync for Bump {}

unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let size = layout.size().next_multiple_of(16);
        let start = self.1.fetch_add(size, Ordering::Relaxed);
        if start + size > HEAP_BYTES {
            return core::ptr::null_mut();
        }
        unsafe { self.0.get().cast::<u8>().add(start) }
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static HEAP: Bump = Bump(UnsafeCell::new([0; HEAP_BYTES]), AtomicUsize::new(0));

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}

pub fn hash(bytes: impl AsRef<[u8]>) -> u32 {
    let step = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    bytes.as_ref().iter().fold(0x811C_9DC5, step)
}
