//! llama.cpp's log, written to standard error at once so that an abort loses no line.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use llama_cpp_sys_4 as sys;

unsafe extern "C" {
    safe fn plimsoll_set_verbosity(verbosity: c_int) -> c_int;
}

static IN_DEBUG_LINE: AtomicBool = AtomicBool::new(false);
static CAPTURED: Mutex<Option<String>> = Mutex::new(None);

pub(super) fn install() {
    // SAFETY: `write` ignores its user data, and is valid for the life of the process.
    unsafe {
        sys::llama_log_set(Some(write), std::ptr::null_mut());
        sys::mtmd_helper_log_set(Some(write), std::ptr::null_mut());
    }
}

/// What llama.cpp logs during `work`, which is kept out of the engine's log.
pub fn capture<T>(work: impl FnOnce() -> T) -> (T, Vec<String>) {
    let swap = |next| CAPTURED.lock().ok().and_then(|mut captured| std::mem::replace(&mut *captured, next));
    let outer = swap(Some(String::new()));
    let result = work();
    (result, swap(outer).unwrap_or_default().lines().map(str::to_owned).collect())
}

/// As [`capture`], for work on the user's text. That also reaches the log of llama.cpp's common library, which
/// is off meanwhile, and standard error itself.
pub(super) fn capture_all<T>(work: impl FnOnce() -> T) -> (T, Vec<String>) {
    let verbosity = plimsoll_set_verbosity(-1);
    let ((result, logged), printed) = crate::os::capture_standard_error(|| capture(work));
    plimsoll_set_verbosity(verbosity);
    (result, printed.lines().map(str::to_owned).chain(logged).collect())
}

unsafe extern "C" fn write(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    if level != sys::GGML_LOG_LEVEL_CONT {
        IN_DEBUG_LINE.store(level == sys::GGML_LOG_LEVEL_DEBUG, Ordering::Relaxed);
    }
    if IN_DEBUG_LINE.load(Ordering::Relaxed) {
        return;
    }
    // SAFETY: llama.cpp passes a C string that lives for the call.
    let text = unsafe { CStr::from_ptr(text) };
    match CAPTURED.lock().as_deref_mut() {
        Ok(Some(captured)) => *captured += &text.to_string_lossy(),
        _ => drop(std::io::stderr().write_all(text.to_bytes())),
    }
}
