//! What does not change about each adapter: name, totals, PCI address, and whether it is integrated.

use std::ffi::c_void;

use windows::Wdk::Graphics::Direct3D::{
    D3DKMT_ADAPTERADDRESS, D3DKMT_CLOSEADAPTER, D3DKMT_OPENADAPTERFROMLUID, D3DKMT_QUERYADAPTERINFO,
    D3DKMTCloseAdapter, D3DKMTOpenAdapterFromLuid, D3DKMTQueryAdapterInfo, KMTQAITYPE_ADAPTERADDRESS,
};
use windows::Win32::Foundation::LUID;
use windows::Win32::Graphics::DXCore::{IDXCoreAdapter, IDXCoreAdapterFactory, IsIntegrated};
use windows::Win32::Graphics::Dxgi::{CreateDXGIFactory1, DXGI_ADAPTER_DESC1, IDXGIFactory1};
use windows::Win32::System::LibraryLoader::{GetProcAddress, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW};
use windows::core::{GUID, HRESULT, Interface, s, w};

use crate::GpuReading;
use crate::gpus::counters::Luid;

/// The vendor of the software renderer, and of virtual machines' adapters.
const MICROSOFT: u32 = 0x1414;

pub fn list() -> Vec<(Luid, GpuReading)> {
    // SAFETY: the call takes no arguments.
    let Ok(factory) = (unsafe { CreateDXGIFactory1::<IDXGIFactory1>() }) else { return Vec::new() };
    // SAFETY: an index past the last adapter is an error, which ends the list.
    let adapters = (0..).map_while(|index| unsafe { factory.EnumAdapters1(index) }.ok());
    // SAFETY: the adapter is alive, and the call takes no arguments.
    let descriptions = adapters.filter_map(|adapter| unsafe { adapter.GetDesc1() }.ok());
    descriptions.filter(|adapter| adapter.VendorId != MICROSOFT).map(|adapter| describe(&adapter)).collect()
}

fn describe(adapter: &DXGI_ADAPTER_DESC1) -> (Luid, GpuReading) {
    let luid = adapter.AdapterLuid;
    let name = adapter.Description.split(|unit| *unit == 0).next().unwrap_or_default();
    let reading = GpuReading {
        name: String::from_utf16_lossy(name).trim().to_owned(),
        pci_address: pci_address(luid),
        unified: is_integrated(luid).unwrap_or(false),
        total_bytes: Some(adapter.DedicatedVideoMemory as u64 + adapter.DedicatedSystemMemory as u64),
        shared_total_bytes: Some(adapter.SharedSystemMemory as u64),
        ..GpuReading::default()
    };
    ((luid.HighPart.cast_unsigned(), luid.LowPart), reading)
}

/// Windows does not give the domain, which is 0 on desktops and laptops.
fn pci_address(luid: LUID) -> Option<String> {
    let mut opened = D3DKMT_OPENADAPTERFROMLUID { AdapterLuid: luid, hAdapter: 0 };
    let mut address = D3DKMT_ADAPTERADDRESS::default();
    // SAFETY: the handle is checked before use and closed once, and the size given is that of `address`.
    unsafe {
        D3DKMTOpenAdapterFromLuid(&mut opened).ok().ok()?;
        let status = D3DKMTQueryAdapterInfo(&mut D3DKMT_QUERYADAPTERINFO {
            hAdapter: opened.hAdapter,
            Type: KMTQAITYPE_ADAPTERADDRESS,
            pPrivateDriverData: (&raw mut address).cast(),
            PrivateDriverDataSize: size_of::<D3DKMT_ADAPTERADDRESS>() as u32,
        });
        let _ = D3DKMTCloseAdapter(&D3DKMT_CLOSEADAPTER { hAdapter: opened.hAdapter });
        status.ok().ok()?;
    }
    let D3DKMT_ADAPTERADDRESS { BusNumber: bus, DeviceNumber: device, FunctionNumber: function } = address;
    (bus < 256 && device < 32 && function < 8).then(|| format!("0000:{bus:02x}:{device:02x}.{function}"))
}

/// DXCore came with Windows 10 2004. Linking to it would stop the app from starting on anything older.
fn is_integrated(luid: LUID) -> Option<bool> {
    type Export = unsafe extern "system" fn() -> isize;
    type CreateFactory = unsafe extern "system" fn(*const GUID, *mut *mut c_void) -> HRESULT;
    let mut integrated = 0u8;
    // SAFETY: the library stays loaded, `CreateFactory` is the export's documented signature, its result
    // is owned only after success, and the property is a one-byte bool.
    unsafe {
        let library = LoadLibraryExW(w!("dxcore.dll"), None, LOAD_LIBRARY_SEARCH_SYSTEM32).ok()?;
        let export = GetProcAddress(library, s!("DXCoreCreateAdapterFactory"))?;
        let create = std::mem::transmute::<Export, CreateFactory>(export);
        let mut factory = std::ptr::null_mut();
        create(&IDXCoreAdapterFactory::IID, &mut factory).ok().ok()?;
        let adapter: IDXCoreAdapter =
            IDXCoreAdapterFactory::from_raw(factory).GetAdapterByLuid(&luid).ok()?;
        adapter.GetProperty(IsIntegrated, 1, (&raw mut integrated).cast()).ok()?;
    }
    Some(integrated != 0)
}
