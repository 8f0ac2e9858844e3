//! A stand-in for NVIDIA's NVML library, for tests on machines without a card.
//!
//! Every call reads the file that `STAND_IN_NVML` names. Each line is a card:
//! `name;pci;total MiB;used MiB;engine MiB;load;temperature;compute capability`, with `-` for "not supported". The engine's
//! figure is reported for the calling process and for each of its children.

// As in NVML itself, callers must pass pointers that are valid for what the function writes.
#![allow(unsafe_code, non_snake_case, clippy::missing_safety_doc)]

use std::ffi::{c_char, c_int, c_uint};
use std::fs;

use nvml_wrapper_sys::bindings::{
    nvmlDevice_t, nvmlMemory_v2_t, nvmlPciInfo_t, nvmlProcessInfo_t,
    nvmlReturn_enum_NVML_ERROR_DRIVER_NOT_LOADED as DRIVER_NOT_LOADED,
    nvmlReturn_enum_NVML_ERROR_INSUFFICIENT_SIZE as INSUFFICIENT_SIZE,
    nvmlReturn_enum_NVML_ERROR_NOT_SUPPORTED as NOT_SUPPORTED, nvmlReturn_enum_NVML_SUCCESS as SUCCESS,
    nvmlReturn_t, nvmlUtilization_t,
};

const MIB: u64 = 1 << 20;

#[derive(Clone, Copy)]
enum Column {
    Name,
    Pci,
    Total,
    Used,
    Engine,
    Load,
    Temperature,
    Capability,
}

fn cards() -> Option<Vec<String>> {
    let text = fs::read_to_string(std::env::var_os("STAND_IN_NVML")?).ok()?;
    Some(text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect())
}

/// A handle is the card's index plus one, so that it is never null.
fn cell<T: std::str::FromStr>(device: nvmlDevice_t, column: Column) -> Option<T> {
    let cards = cards()?;
    let cell = cards.get(device.addr().checked_sub(1)?)?.split(';').nth(column as usize)?.trim();
    if cell == "-" { None } else { cell.parse().ok() }
}

fn answer<T>(value: Option<T>, out: Option<&mut T>) -> nvmlReturn_t {
    value.zip(out).map_or(NOT_SUPPORTED, |(value, out)| {
        *out = value;
        SUCCESS
    })
}

fn c_text<const N: usize>(text: &str) -> [c_char; N] {
    std::array::from_fn(|index| {
        text.as_bytes().get(index).filter(|_| index + 1 < N).map_or(0, |b| *b as c_char)
    })
}

fn this_process_and_children() -> Vec<u32> {
    let own = std::process::id();
    let child = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        (parent.trim().parse() == Ok(own)).then_some(pid)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).chain([own]).collect()
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlInit_v2() -> nvmlReturn_t {
    if cards().is_some() { SUCCESS } else { DRIVER_NOT_LOADED }
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlShutdown() -> nvmlReturn_t {
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetCount_v2(count: Option<&mut c_uint>) -> nvmlReturn_t {
    answer(cards().map(|cards| cards.len() as c_uint), count)
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetHandleByIndex_v2(
    index: c_uint,
    device: Option<&mut nvmlDevice_t>,
) -> nvmlReturn_t {
    answer(Some(std::ptr::without_provenance_mut(index as usize + 1)), device)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvmlDeviceGetName(
    device: nvmlDevice_t,
    name: *mut c_char,
    length: c_uint,
) -> nvmlReturn_t {
    let Some(text) = cell::<String>(device, Column::Name).map(|text| text + "\0") else {
        return NOT_SUPPORTED;
    };
    if text.len() > length as usize {
        return INSUFFICIENT_SIZE;
    }
    // SAFETY: the caller's buffer holds `length` bytes, and the text is no longer.
    unsafe { name.copy_from_nonoverlapping(text.as_ptr().cast(), text.len()) };
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetPciInfo_v3(
    device: nvmlDevice_t,
    pci: Option<&mut nvmlPciInfo_t>,
) -> nvmlReturn_t {
    // The real library writes upper case, and a domain of eight digits.
    let address =
        cell::<String>(device, Column::Pci).map(|address| format!("{:0>16}", address.to_uppercase()));
    answer(address.as_deref().map(c_text), pci.map(|pci| &mut pci.busId))
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetMemoryInfo_v2(
    device: nvmlDevice_t,
    memory: Option<&mut nvmlMemory_v2_t>,
) -> nvmlReturn_t {
    let version = memory.as_ref().map_or(0, |memory| memory.version);
    let figures = cell::<u64>(device, Column::Total).zip(cell::<u64>(device, Column::Used));
    let figures = figures.map(|(total, used)| nvmlMemory_v2_t {
        version,
        total: total * MIB,
        reserved: 0,
        free: total.saturating_sub(used) * MIB,
        used: used * MIB,
    });
    answer(figures, memory)
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetUtilizationRates(
    device: nvmlDevice_t,
    rates: Option<&mut nvmlUtilization_t>,
) -> nvmlReturn_t {
    answer(cell(device, Column::Load), rates.map(|rates| &mut rates.gpu))
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetTemperature(
    device: nvmlDevice_t,
    _sensor: c_uint,
    celsius: Option<&mut c_uint>,
) -> nvmlReturn_t {
    answer(cell(device, Column::Temperature), celsius)
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetCudaComputeCapability(
    device: nvmlDevice_t,
    major: Option<&mut c_int>,
    minor: Option<&mut c_int>,
) -> nvmlReturn_t {
    let capability = cell::<c_int>(device, Column::Capability);
    answer(capability.map(|both| both / 10), major);
    answer(capability.map(|both| both % 10), minor)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvmlDeviceGetComputeRunningProcesses_v3(
    device: nvmlDevice_t,
    count: &mut c_uint,
    processes: *mut nvmlProcessInfo_t,
) -> nvmlReturn_t {
    let Some(mebibytes) = cell::<u64>(device, Column::Engine) else { return NOT_SUPPORTED };
    let pids = this_process_and_children();
    let room = std::mem::replace(count, pids.len() as c_uint);
    if room < *count {
        return INSUFFICIENT_SIZE;
    }
    for (index, pid) in pids.into_iter().enumerate() {
        let process = nvmlProcessInfo_t {
            pid,
            usedGpuMemory: mebibytes * MIB,
            gpuInstanceId: c_uint::MAX,
            computeInstanceId: c_uint::MAX,
        };
        // SAFETY: the caller's array holds `room` entries, and the index is below that.
        unsafe { processes.add(index).write(process) };
    }
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetGraphicsRunningProcesses_v3(
    _device: nvmlDevice_t,
    count: Option<&mut c_uint>,
    _processes: *mut nvmlProcessInfo_t,
) -> nvmlReturn_t {
    answer(Some(0), count)
}
