//! Allocation that fails with an error, and before any memory is touched.

use crate::{Error, Real, Result};

/// The number of entries of an array of `shape`, if the machine could hold them.
///
/// # Errors
/// [`Error::TooLarge`] if the size overflows or exceeds the [`limit`].
pub fn checked_len<T>(shape: &[usize]) -> Result<usize> {
    let len = shape
        .iter()
        .try_fold(1usize, |len, &size| len.checked_mul(size));
    len.filter(|len| len.checked_mul(size_of::<T>()).is_some_and(fits))
        .ok_or_else(|| too_large::<T>(shape))
}

/// A buffer of zeros for an array of `shape`.
///
/// # Errors
/// [`Error::TooLarge`] if [`checked_len`] or the allocator refuses.
pub fn zeros<T: Real>(shape: &[usize]) -> Result<Vec<T>> {
    let mut values =
        bytemuck::try_zeroed_vec(checked_len::<T>(shape)?).map_err(|()| too_large::<T>(shape))?;
    crate::pages::prefer_huge(&mut values);
    Ok(values)
}

/// `len` entries of `buffer` that start on a cache line, so that no vector load straddles two. The
/// buffer grows if it must, and the entries hold whatever it held.
pub fn aligned<T: Real>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    const LINE: usize = 64;
    buffer.resize(buffer.len().max(len + LINE / size_of::<T>()), T::ZERO);
    let skip = buffer.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>();
    &mut buffer[skip..][..len]
}

fn too_large<T>(shape: &[usize]) -> Error {
    let entries: f64 = shape.iter().map(|&size| size as f64).product();
    Error::TooLarge {
        shape: shape.to_vec(),
        bytes: entries * size_of::<T>() as f64,
    }
}

fn fits(bytes: usize) -> bool {
    bytes < 1 << 24 || bytes <= limit()
}

/// The bytes that this process could hold. A kernel that overcommits grants any request and ends
/// the process when the pages are used, so the allocator's word is not enough.
#[cfg(target_os = "linux")]
pub fn limit() -> usize {
    use rustix::process::{Resource, getrlimit};

    static LIMIT: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    *LIMIT.get_or_init(|| {
        let info = rustix::system::sysinfo();
        let machine = (info.totalram as f64 + info.totalswap as f64) * f64::from(info.mem_unit);
        let own = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
        let caps = own.into_iter().flatten().chain(control_groups());
        caps.fold(machine, |least, cap| least.min(cap as f64))
            .min(isize::MAX as f64 / 2.0) as usize
    })
}

/// The bytes that this process could hold.
#[cfg(not(target_os = "linux"))]
pub fn limit() -> usize {
    isize::MAX as usize
}

/// The caps of a container or a batch job, and of the groups above it.
#[cfg(target_os = "linux")]
fn control_groups() -> Vec<u64> {
    use std::fs::read_to_string;
    use std::path::Path;

    let mut caps = Vec::new();
    for line in read_to_string("/proc/self/cgroup")
        .unwrap_or_default()
        .lines()
    {
        let (root, name, path) = match Vec::from_iter(line.splitn(3, ':'))[..] {
            [_, "", path] => ("/sys/fs/cgroup", "memory.max", path),
            [_, "memory", path] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", path),
            _ => continue,
        };
        for group in Path::new(path.trim_start_matches('/')).ancestors() {
            let cap = read_to_string(Path::new(root).join(group).join(name));
            caps.extend(cap.ok().and_then(|cap| cap.trim().parse::<u64>().ok()));
        }
    }
    caps
}
