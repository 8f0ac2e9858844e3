//! What a long-lived child must not share with the app.

use std::process::Command;

/// The child gets none of our open files. GLib leaves a pipe inheritable while it starts a program, and
/// waits until every copy is closed: a child that started at that moment would hold the window up for good.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library cannot close inherited files")]
pub fn set_apart(command: &mut Command) {
    const FIRST_AFTER_STDIO: libc::c_uint = 3;
    let close_at_exec = || {
        // SAFETY: it takes no pointers. Linux before 5.11 refuses it, and the child then starts as it is.
        unsafe {
            libc::syscall(
                libc::SYS_close_range,
                FIRST_AFTER_STDIO,
                libc::c_uint::MAX,
                libc::CLOSE_RANGE_CLOEXEC,
            )
        };
        Ok(())
    };
    // SAFETY: a bare system call is safe between fork and exec.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, close_at_exec) };
}

/// The child gets no console.
#[cfg(windows)]
pub fn set_apart(command: &mut Command) {
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW);
}
