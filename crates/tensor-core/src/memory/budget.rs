//! How much memory the process may hold, and how much of that is left.
//!
//! A kernel that overcommits grants any request and ends the process when the pages are used, so
//! the allocator's word is not enough. Only Linux is asked.

/// Smaller requests are left to the allocator, because asking the system costs more than they do.
const LARGE: usize = 4 << 20;
/// What a large request must leave for the small ones that follow it.
const HEADROOM: usize = 16 << 20;

/// A limit on the process, and the bytes that count against it.
#[derive(Clone, Copy)]
struct Cap {
    limit: usize,
    used: fn(&system::Usage) -> usize,
}

/// The bytes that this process could hold in all.
pub fn limit() -> usize {
    let limits = system::caps().map(|cap| cap.limit);
    limits.into_iter().min().unwrap_or(usize::MAX)
}

/// Whether `bytes` more stay within every limit.
pub(super) fn fits(bytes: usize) -> bool {
    bytes < LARGE || fits_under(&system::caps(), bytes.saturating_add(HEADROOM))
}

/// Whether the machine has pages for `bytes` more. The allocator enforces the other limits.
#[inline]
pub(super) fn is_backed(bytes: usize) -> bool {
    bytes < LARGE || fits_under(&[system::pages()], bytes)
}

fn fits_under(caps: &[Cap], bytes: usize) -> bool {
    let usage = system::usage().unwrap_or_default();
    caps.iter()
        .all(|cap| bytes <= cap.limit.saturating_sub((cap.used)(&usage)))
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::{File, read_to_string};
    use std::io::Read;
    use std::path::Path;
    use std::sync::OnceLock;

    use rustix::process::{Resource, getrlimit};

    use super::Cap;

    #[derive(Default)]
    pub(super) struct Usage {
        mapped: usize,
        data: usize,
        /// Without the pages of files, which the system can take back.
        resident: usize,
    }

    pub(super) fn usage() -> Option<Usage> {
        let mut line = [0; 256];
        let len = File::open("/proc/self/statm").ok()?.read(&mut line).ok()?;
        let line = str::from_utf8(&line[..len]).ok()?;
        let field = |place| {
            let pages: usize = line.split(' ').nth(place)?.parse().ok()?;
            Some(pages * rustix::param::page_size())
        };
        Some(Usage {
            mapped: field(0)?,
            data: field(5)?,
            resident: field(1)?.saturating_sub(field(2)?),
        })
    }

    /// A process can change its own limits, so they are read each time.
    pub(super) fn caps() -> [Cap; 3] {
        let own = |resource| getrlimit(resource).current.map_or(usize::MAX, bounded);
        [
            pages(),
            Cap {
                limit: own(Resource::As),
                used: |usage| usage.mapped,
            },
            Cap {
                limit: own(Resource::Data),
                used: |usage| usage.data,
            },
        ]
    }

    /// The machine's memory and swap, or the cap of a control group.
    pub(super) fn pages() -> Cap {
        static LIMIT: OnceLock<usize> = OnceLock::new();
        let limit = *LIMIT.get_or_init(|| {
            let info = rustix::system::sysinfo();
            let machine = (info.totalram as f64 + info.totalswap as f64) * f64::from(info.mem_unit);
            bounded(control_groups().into_iter().fold(machine as u64, u64::min))
        });
        Cap {
            limit,
            used: |usage| usage.resident,
        }
    }

    fn bounded(bytes: u64) -> usize {
        bytes.min(isize::MAX as u64 / 2) as usize
    }

    /// The caps of a container or a batch job, and of the groups above it.
    fn control_groups() -> Vec<u64> {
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
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::Cap;

    #[derive(Default)]
    pub(super) struct Usage;

    pub(super) fn usage() -> Option<Usage> {
        None
    }

    pub(super) fn caps() -> [Cap; 1] {
        [pages()]
    }

    pub(super) fn pages() -> Cap {
        Cap {
            limit: isize::MAX as usize,
            used: |_| 0,
        }
    }
}
