//! The few things that the engine asks of the operating system.

use std::fs::File;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::OnceLock;

use crate::activity;

static LAST_WORDS: OnceLock<(File, Vec<u8>)> = OnceLock::new();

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

/// What is printed to standard error during `work`, which is kept out of the log.
pub fn capture_standard_error<T>(work: impl FnOnce() -> T) -> (T, String) {
    let mut ends = [0; 2];
    // SAFETY: `ends` has room for both descriptors.
    #[cfg(unix)]
    let status = unsafe { libc::pipe(ends.as_mut_ptr()) };
    // SAFETY: as above.
    #[cfg(windows)]
    let status = unsafe { libc::pipe(ends.as_mut_ptr(), 4096, libc::O_BINARY) };
    if status < 0 {
        return (work(), String::new());
    }
    let [from, to] = ends;
    // On a thread, since a pipe holds less than may be printed.
    let reader = std::thread::spawn(move || {
        let (mut printed, mut buffer) = (Vec::new(), [0_u8; 4096]);
        // SAFETY: the buffer is as long as it is said to be, and this thread alone has the descriptor.
        unsafe {
            while let count @ 1.. = libc::read(from, buffer.as_mut_ptr().cast(), 4096) {
                printed.extend(&buffer[..count as usize]);
            }
            libc::close(from);
        }
        String::from_utf8_lossy(&printed).into_owned()
    });
    // SAFETY: plain calls on descriptors that are open. Standard error is as before when the block ends.
    let result = unsafe {
        let log = libc::dup(2);
        libc::dup2(to, 2);
        libc::close(to);
        let result = work();
        libc::fflush(std::ptr::null_mut());
        libc::dup2(log, 2);
        libc::close(log);
        result
    };
    (result, reader.join().unwrap_or_default())
}

/// The engine also exits when its input closes; this covers one that is too stuck to notice.
pub fn die_with_parent() {
    // SAFETY: this option takes a signal number and touches no memory.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
}

/// A write past `ulimit -f` then fails as on a full disk, and does not end the process.
pub fn survive_file_size_limit() {
    // SAFETY: ignoring a signal touches no memory.
    #[cfg(unix)]
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// glibc keeps freed blocks of up to 32 MiB, which would add to the budget of those in use.
pub fn return_freed_memory() {
    // SAFETY: it has no preconditions.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// For memory that is about to be filled. With small pages, a checkpoint of 150 MiB takes 63 ms, and with huge ones 11.
#[cfg(target_os = "linux")]
pub fn prefer_huge_pages(room: &mut [MaybeUninit<u8>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = room.as_ptr().align_offset(HUGE_PAGE).min(room.len());
    let (pages, _) = room[skipped..].as_chunks_mut::<HUGE_PAGE>();
    // SAFETY: the pages are the caller's own, and this advice changes none of their bytes.
    unsafe { libc::madvise(pages.as_mut_ptr().cast(), size_of_val(pages), libc::MADV_HUGEPAGE) };
}

/// Windows gives them only to programs with a special right.
#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages(_room: &mut [MaybeUninit<u8>]) {}

/// Skips the C++ destructors, which may hang or crash while another thread is decoding.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

/// Counts since the start. Their units differ between systems.
pub struct Paging {
    pub new_pages: u64,
    pub from_disk: u64,
}

#[cfg(unix)]
pub fn paging() -> Paging {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage
    };
    Paging { new_pages: usage.ru_minflt as u64, from_disk: (usage.ru_majflt + usage.ru_inblock) as u64 }
}

/// Windows counts the faults that read from disk among the others.
#[cfg(windows)]
pub fn paging() -> Paging {
    use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
    use windows_sys::Win32::System::Threading::GetCurrentProcess;

    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    // SAFETY: the size given is that of `counters`.
    unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size_of_val(&counters) as u32) };
    Paging { new_pages: counters.PageFaultCount.into(), from_disk: 0 }
}

/// What all of this process's threads have used.
#[cfg(unix)]
pub fn processor_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills it in.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

#[cfg(windows)]
pub fn processor_seconds() -> f64 {
    use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

    let [mut created, mut ended, mut kernel, mut user] =
        [windows_sys::Win32::Foundation::FILETIME::default(); 4];
    // SAFETY: the call only fills them in.
    unsafe { GetProcessTimes(GetCurrentProcess(), &mut created, &mut ended, &mut kernel, &mut user) };
    let ticks =
        [kernel, user].map(|time| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime));
    ticks.iter().sum::<u64>() as f64 / 1e7
}

/// The bytes that are allocated, where the C library tells.
pub fn heap_bytes() -> u64 {
    // SAFETY: it returns a plain struct.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    return unsafe { libc::mallinfo2() }.uordblks as u64;
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    0
}

/// Has `message` written to `to` if the process crashes in a drafter. Saying so before each draft would
/// wake the app twice a step.
pub fn on_crash_while_drafting(to: File, message: Vec<u8>) {
    let _ = LAST_WORDS.set((to, message));
    catch_crashes();
}

/// Safe in a signal handler: it reads atomics, and makes one system call.
fn say_last_words() {
    if let Some((file, message)) = LAST_WORDS.get().filter(|_| activity::is_drafting()) {
        let _ = (&mut &*file).write(message);
    }
}

/// This replaces Rust's own handler, which would swallow a SIGSEGV that was sent from outside.
#[cfg(unix)]
fn catch_crashes() {
    extern "C" fn die(signal: libc::c_int) {
        say_last_words();
        // SAFETY: `raise` is safe in a handler, and the default action is back in place.
        unsafe { libc::raise(signal) };
    }
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGILL, libc::SIGFPE] {
        // SAFETY: all zeros is a valid `sigaction`, and `die` has the signature that these flags ask for.
        unsafe {
            let mut action = std::mem::zeroed::<libc::sigaction>();
            action.sa_sigaction = die as *const () as usize;
            action.sa_flags = libc::SA_RESETHAND | libc::SA_NODEFER | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// Without the system's dialog, which would keep the dead engine and its memory until someone clicks.
#[cfg(windows)]
fn catch_crashes() {
    use windows_sys::Win32::System::Diagnostics::Debug::{
        EXCEPTION_EXECUTE_HANDLER, EXCEPTION_POINTERS, SetUnhandledExceptionFilter,
    };

    unsafe extern "system" fn on_exception(_: *const EXCEPTION_POINTERS) -> i32 {
        say_last_words();
        EXCEPTION_EXECUTE_HANDLER
    }
    extern "C" fn on_abort(_: libc::c_int) {
        const ABORTED: i32 = 3;
        say_last_words();
        exit_now(ABORTED);
    }
    // SAFETY: both handlers have the signatures that these calls ask for, and live as long as the process.
    unsafe {
        SetUnhandledExceptionFilter(Some(on_exception));
        libc::signal(libc::SIGABRT, on_abort as *const () as usize);
    }
}

/// For llama.cpp, which on Windows opens a path of over 259 characters only in its verbatim form.
pub fn native_path(path: &Path) -> String {
    const LONGEST_PLAIN: usize = 240;
    let text = path.to_string_lossy();
    if !cfg!(windows) || text.len() <= LONGEST_PLAIN || text.starts_with(r"\\?\") {
        return text.into_owned();
    }
    text.strip_prefix(r"\\").map_or_else(|| format!(r"\\?\{text}"), |share| format!(r"\\?\UNC\{share}"))
}
