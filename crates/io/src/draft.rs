//! The file that a save fills before it takes its place, and that an interruption must not leave.
//!
//! On Linux it has no name until it is whole, so it vanishes with its process. While it has one,
//! as it must elsewhere and on NFS, the thread holds back the signals that ask a process to end.

use std::fs::File;
use std::io;
use std::path::Path;

/// Has `fill` write a new file in `folder`, and then renames that to `target`.
pub(crate) fn publish(
    folder: &Path,
    target: &Path,
    fill: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    let mut names = tempfile::Builder::new();
    names.prefix(".polyad-");

    #[cfg(target_os = "linux")]
    if let Some((file, descriptor)) = unnamed(folder) {
        use rustix::fs::{AtFlags, CWD, linkat};

        fill(&file)?;
        let _held = hold_signals();
        let link = |name: &Path| {
            Ok(linkat(
                CWD,
                &descriptor,
                CWD,
                name,
                AtFlags::SYMLINK_FOLLOW,
            )?)
        };
        return Ok(names.make_in(folder, link)?.persist(target)?);
    }

    let _held = hold_signals();
    // Created by hand, because `tempfile`'s own files are readable by their owner alone.
    let named = names.make_in(folder, |name| File::create_new(name))?;
    fill(named.as_file())?;
    named.persist(target)?;
    Ok(())
}

/// A file without a name, and the path through which it can be given one.
#[cfg(target_os = "linux")]
fn unnamed(folder: &Path) -> Option<(File, String)> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{Mode, OFlags, open};

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(open(folder, flags, Mode::from(0o666)).ok()?);
    let descriptor = format!("/proc/self/fd/{}", file.as_raw_fd());
    std::fs::metadata(&descriptor).ok()?;
    Some((file, descriptor))
}

/// While this lives, SIGINT, SIGTERM and SIGHUP do not reach its thread, nor ever the threads that
/// it starts meanwhile.
#[must_use]
pub struct HeldSignals {
    #[cfg(unix)]
    before: libc::sigset_t,
}

/// Makes those signals wait until the result is dropped, if no other thread takes them.
#[allow(unsafe_code, reason = "the system call has no safe wrapper")]
pub fn hold_signals() -> HeldSignals {
    HeldSignals {
        // SAFETY: a set of signals is plain data, and each pointer is to a local one.
        #[cfg(unix)]
        before: unsafe {
            let mut signals = std::mem::zeroed();
            let mut before = std::mem::zeroed();
            libc::sigemptyset(&mut signals);
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                libc::sigaddset(&mut signals, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &signals, &mut before);
            before
        },
    }
}

#[cfg(unix)]
impl Drop for HeldSignals {
    #[allow(unsafe_code, reason = "the system call has no safe wrapper")]
    fn drop(&mut self) {
        // SAFETY: the set is the one that the system wrote.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before, std::ptr::null_mut()) };
    }
}
