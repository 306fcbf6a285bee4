//! Huge pages for large arrays.
//!
//! Most Linux systems give huge pages only to memory that asks for them, as NumPy's does. Without
//! them, touching a new array and striding through one each take up to twice as long.

/// Asks for huge pages under `values`, which should not have been touched yet.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the system call has no safe wrapper")]
pub(super) fn prefer_huge<T>(values: &mut [T]) {
    use rustix::mm::{Advice, madvise};

    const HUGE: usize = 2 << 20;
    let start = values.as_mut_ptr().cast::<u8>();
    let skip = start.addr().wrapping_neg() % HUGE;
    let len = size_of_val(values).saturating_sub(skip) / HUGE * HUGE;
    if len > 0 {
        // SAFETY: the range lies within `values`, and this advice changes neither what the memory
        // holds nor whether it is mapped. A refusal costs only speed.
        let _ = unsafe { madvise(start.wrapping_add(skip).cast(), len, Advice::LinuxHugepage) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn prefer_huge<T>(_: &mut [T]) {}
