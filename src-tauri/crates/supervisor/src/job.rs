//! Windows ends every process of a job when the job's last handle closes, as it does when the app dies.

use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::ptr;

use tokio::process::Child;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};

/// `child` lives no longer than the handle.
pub fn hold(child: &Child) -> io::Result<OwnedHandle> {
    let process = child.raw_handle().ok_or_else(|| io::Error::other("the process has ended"))?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    // SAFETY: the new handle is checked and then owned, and the size given is that of `limits`.
    unsafe {
        let raw = CreateJobObjectW(ptr::null(), ptr::null());
        if raw.is_null() {
            return Err(io::Error::last_os_error());
        }
        let (job, size) = (OwnedHandle::from_raw_handle(raw), size_of_val(&limits) as u32);
        let is_held =
            SetInformationJobObject(raw, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size)
                != 0
                && AssignProcessToJobObject(raw, process) != 0;
        if is_held { Ok(job) } else { Err(io::Error::last_os_error()) }
    }
}
