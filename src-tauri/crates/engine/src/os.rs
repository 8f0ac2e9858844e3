//! The few things that the engine asks of the operating system.

use std::fs::File;
use std::io;

/// Gives the real standard output to the caller alone. Whatever llama.cpp prints there goes to the log.
pub fn take_standard_output() -> io::Result<File> {
    // SAFETY: plain descriptor calls, made before any other thread exists.
    let (private, redirected) = unsafe { (libc::dup(1), libc::dup2(2, 1)) };
    if private < 0 || redirected < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: `dup` has just made this descriptor, so nothing else owns it.
    #[cfg(unix)]
    let file = unsafe { std::os::fd::FromRawFd::from_raw_fd(private) };
    // SAFETY: as above, for the handle behind it.
    #[cfg(windows)]
    let file =
        unsafe { std::os::windows::io::FromRawHandle::from_raw_handle(libc::get_osfhandle(private) as _) };
    Ok(file)
}

/// The engine also exits when its input closes; this covers one that is too stuck to notice.
pub fn die_with_parent() {
    // SAFETY: this option takes a signal number and touches no memory.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
}

/// Skips the C++ destructors, which may hang or crash while another thread is decoding.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}
