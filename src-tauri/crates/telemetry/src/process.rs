//! One process's memory, from the OS itself: sysinfo lacks the file-backed part, and on Windows it
//! lists every process to read one.

#[derive(Clone, Copy)]
pub struct Memory {
    pub resident: u64,
    pub mapped: Option<u64>,
}

#[cfg(not(windows))]
pub fn memory(pid: u32) -> Option<Memory> {
    let status = std::fs::read(format!("/proc/{pid}/status")).ok()?;
    // The process's name is in there, cut at 15 bytes, perhaps within a character.
    let status = String::from_utf8_lossy(&status);
    let bytes = |field: &str| {
        let value = status.lines().find_map(|line| line.strip_prefix(field))?;
        Some(value.strip_suffix("kB")?.trim().parse::<u64>().ok()? * 1024)
    };
    Some(Memory { resident: bytes("VmRSS:")?, mapped: bytes("RssFile:") })
}

#[cfg(windows)]
#[allow(unsafe_code)]
pub fn memory(pid: u32) -> Option<Memory> {
    use windows_sys::Win32::Foundation::CloseHandle;
    use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
    use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION};

    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    // SAFETY: the handle is checked before use and closed once, and the size given is that of `counters`.
    let succeeded = unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        if process.is_null() {
            return None;
        }
        let status =
            K32GetProcessMemoryInfo(process, &mut counters, size_of::<PROCESS_MEMORY_COUNTERS>() as u32);
        CloseHandle(process);
        status != 0
    };
    succeeded.then_some(Memory { resident: counters.WorkingSetSize as u64, mapped: None })
}
