//! How many cores are worth a thread of arithmetic.

use sysinfo::System;

/// With fewer fast cores than this, as in a thin laptop, the slow ones are most of the processor.
const LEAST_FAST_CORES: u32 = 4;

/// No more than this process may use, given its affinity and its cgroup's quota.
pub fn physical_cores() -> u32 {
    let allowed = std::thread::available_parallelism().ok().map(usize::from);
    let known = [System::physical_core_count().ok(), allowed].into_iter().flatten();
    known.filter(|count| *count > 0).min().unwrap_or(1) as u32
}

/// The threads of a step wait for each other, so one on an efficiency core holds up all. llama.cpp's own count
/// leaves those cores out only on Linux, and halves the others on a processor without hyper-threading.
pub fn math_cores() -> u32 {
    #[cfg(windows)]
    let fast = windows::performance_cores();
    #[cfg(not(windows))]
    let fast = performance_cores(std::path::Path::new("/sys/devices"));
    without_slow_cores(physical_cores(), fast)
}

fn without_slow_cores(physical: u32, fast: Option<u32>) -> u32 {
    fast.filter(|fast| *fast >= LEAST_FAST_CORES).map_or(physical, |fast| fast.min(physical))
}

/// Linux lists them only for Intel's hybrid processors, as ranges such as `0-15`.
#[cfg(not(windows))]
fn performance_cores(devices: &std::path::Path) -> Option<u32> {
    let read = |path: &str| std::fs::read_to_string(devices.join(path)).ok();
    let mut cores = std::collections::BTreeSet::new();
    for range in read("cpu_core/cpus")?.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let threads = first.parse::<u32>().ok()?..=last.parse().ok()?;
        cores.extend(
            threads.filter_map(|cpu| read(&format!("system/cpu/cpu{cpu}/topology/thread_siblings_list"))),
        );
    }
    Some(cores.len() as u32)
}

#[cfg(windows)]
#[expect(unsafe_code, reason = "Windows has no safe call for this")]
mod windows {
    use sysinfo::{CpuRefreshKind, System};
    use windows_sys::Win32::System::SystemInformation::{
        GetSystemCpuSetInformation, SYSTEM_CPU_SET_INFORMATION,
    };

    const MOST_THREADS: usize = 1024;

    /// AMD's compact cores are in a lower class too, but keep up with the others.
    pub fn performance_cores() -> Option<u32> {
        let mut system = System::new().ok()?;
        system.refresh_cpu_list(CpuRefreshKind::nothing());
        system.cpus().first().filter(|cpu| cpu.vendor_id() == "GenuineIntel")?;
        let (mut sets, mut length) = (vec![SYSTEM_CPU_SET_INFORMATION::default(); MOST_THREADS], 0);
        let size = size_of_val(&sets[..]) as u32;
        // SAFETY: the buffer has the size that is given.
        let is_read = unsafe {
            GetSystemCpuSetInformation(sets.as_mut_ptr(), size, &raw mut length, std::ptr::null_mut(), 0)
        };
        let each = size_of::<SYSTEM_CPU_SET_INFORMATION>();
        sets.truncate(length as usize / each);
        if is_read == 0 || sets.iter().any(|set| set.Size as usize != each) {
            return None;
        }
        // SAFETY: the union has this one member.
        let threads: Vec<_> = sets.iter().map(|set| unsafe { set.Anonymous.CpuSet }).collect();
        let best = threads.iter().map(|thread| thread.EfficiencyClass).max()?;
        let fast = threads.iter().filter(|thread| thread.EfficiencyClass == best);
        let cores: std::collections::BTreeSet<_> =
            fast.map(|thread| (thread.Group, thread.CoreIndex)).collect();
        Some(cores.len() as u32)
    }
}

#[cfg(all(test, not(windows)))]
mod tests {
    use super::*;

    fn threads(fast_cores: u32, threads_each: u32, slow_cores: u32) -> u32 {
        let devices = tempfile::TempDir::new().unwrap();
        let write = |path: String, text: String| {
            let path = devices.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        };
        if slow_cores > 0 {
            write("cpu_core/cpus".into(), format!("0-{}\n", fast_cores * threads_each - 1));
        }
        for cpu in 0..fast_cores * threads_each {
            let first = cpu - cpu % threads_each;
            let siblings = format!("{first}-{}\n", first + threads_each - 1);
            write(format!("system/cpu/cpu{cpu}/topology/thread_siblings_list"), siblings);
        }
        without_slow_cores(fast_cores + slow_cores, performance_cores(devices.path()))
    }

    #[test]
    fn efficiency_cores_get_no_thread_unless_they_are_nearly_all_there_is() {
        assert_eq!(threads(8, 2, 16), 8, "Core i9-13900K");
        assert_eq!(threads(8, 1, 16), 8, "Core Ultra 9 285K");
        assert_eq!(threads(2, 2, 8), 10, "Core i7-1255U");
        assert_eq!(threads(16, 2, 0), 16, "Ryzen 9 7950X");
    }
}
