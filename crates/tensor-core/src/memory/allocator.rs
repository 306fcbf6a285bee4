//! The last resort of a program against allocations that cannot report a refusal.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

use super::budget;

thread_local! {
    static IS_FALLIBLE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `allocate`, which reports a refusal itself and does not panic.
pub(super) fn fallibly<R>(allocate: impl FnOnce() -> R) -> R {
    IS_FALLIBLE.set(true);
    let result = allocate();
    IS_FALLIBLE.set(false);
    result
}

/// The system's allocator, which lets the program act where Rust would abort it.
///
/// It also refuses a large request that the machine would grant and could not fill.
#[derive(Debug)]
pub struct Allocator {
    /// Is told the bytes that were refused, and says whether to ask again. It must not unwind, and
    /// should not allocate.
    pub on_refusal: fn(usize) -> bool,
}

impl Allocator {
    #[inline]
    fn request(&self, bytes: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
        loop {
            let block = if budget::is_backed(bytes) {
                allocate()
            } else {
                null_mut()
            };
            if !block.is_null() || IS_FALLIBLE.get() || !(self.on_refusal)(bytes) {
                return block;
            }
        }
    }
}

// SAFETY: every block comes from `System` and returns to it, with the caller's own layout. A
// `realloc` that fails leaves its block as it was, so it can be repeated.
#[allow(unsafe_code, reason = "an allocator is an unsafe trait")]
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.request(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.request(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let growth = size.saturating_sub(layout.size());
        self.request(growth, || unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
