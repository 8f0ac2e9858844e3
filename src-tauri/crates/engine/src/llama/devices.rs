//! ggml's devices, under the names that the settings use.

use std::ffi::{c_char, c_void};

use llama_cpp_sys_4 as sys;
use plimsoll_core::memory::{CPU, Device, DeviceKind, GPU_BACKENDS};
use plimsoll_core::settings::lists;
use plimsoll_core::{Code, Failure, Settings, keys};

use super::{Backend, attention, c_string, largest_tensor, owned_text};
use crate::error::{Error, Result};

const SOFTWARE_RENDERERS: [&str; 4] = ["llvmpipe", "lavapipe", "swiftshader", "microsoft basic render"];

pub struct Handle {
    pub name: String,
    backend: String,
    pub(super) raw: sys::ggml_backend_dev_t,
}

/// The CPU, the local GPUs that were asked for, and the devices of the given RPC servers.
pub struct Devices(Vec<Handle>);

impl Devices {
    /// Also gives the reason for each backend that could not be loaded.
    pub fn open(
        backend: &Backend,
        gpu_backends: &[&str],
        servers: &[&str],
    ) -> Result<(Self, Vec<(String, String)>)> {
        let mut handles = Vec::new();
        let mut problems = Vec::new();
        for name in [backend.cpu_module.as_str()].iter().chain(gpu_backends) {
            match backend.module(name) {
                Ok(registry) => handles.extend(devices_of(registry).map(|raw| Handle {
                    // SAFETY: devices and their names live as long as the process.
                    name: unsafe { owned_text(sys::ggml_backend_dev_name(raw)) },
                    backend: (*name).to_owned(),
                    raw,
                })),
                Err(reason) => problems.push(((*name).to_owned(), reason)),
            }
        }
        // ggml numbers these in the order in which this process first met them; the settings' order counts.
        let registries = servers.iter().map(|server| connect(backend, server)).collect::<Result<Vec<_>>>()?;
        let remote = registries.into_iter().flat_map(devices_of).enumerate();
        handles.extend(remote.map(|(index, raw)| Handle {
            name: format!("RPC{index}"),
            backend: "rpc".into(),
            raw,
        }));
        Ok((Self(handles), problems))
    }

    /// Starts no driver and calls no server that `settings` has no use for.
    pub fn for_settings(backend: &Backend, settings: &Settings) -> Result<Self> {
        let named = format!("{},{}", settings.get(&keys::DEVICE), settings.get(&keys::SPEC_DRAFT_DEVICE));
        let gpu_backends =
            GPU_BACKENDS.iter().filter(|(_, prefix)| named.contains(prefix)).map(|(name, _)| *name);
        let servers = settings.get(&keys::RPC);
        let servers = lists::endpoints(&servers).filter(|_| named.contains("RPC")).unwrap_or_default();
        Ok(Self::open(backend, &gpu_backends.collect::<Vec<_>>(), &servers)?.0)
    }

    pub fn find(&self, name: &str) -> Result<&Handle> {
        let gone = || {
            Failure::new(Code::BackendUnavailable, format!("The device {name} is no longer available."))
                .into()
        };
        self.0.iter().find(|handle| handle.name.eq_ignore_ascii_case(name)).ok_or_else(gone)
    }

    /// The devices of a resolved `device` setting.
    pub fn named(&self, list: &str) -> Result<Vec<&Handle>> {
        let names = lists::devices(list).filter(|_| list != "none").unwrap_or_default();
        names.iter().map(|device| self.find(device.name)).collect()
    }

    /// The device whose own memory a buffer type is. Every other type, pinned or repacked, is RAM.
    pub fn owner_of(&self, buffer_type: &str) -> &str {
        // SAFETY: buffer types and their names live as long as the process.
        let own_type =
            |handle: &Handle| unsafe { owned_text(sys::ggml_backend_buft_name(handle.buffer_type())) };
        self.0.iter().find(|handle| own_type(handle) == buffer_type).map_or(CPU, |handle| &handle.name)
    }

    pub fn describe(&self) -> Vec<Device> {
        let described = |handle: &Handle| {
            if GPU_BACKENDS.iter().all(|(backend, _)| *backend != handle.backend) {
                return handle.describe();
            }
            Device {
                unsupported_cache_types: attention::unsupported_cache_types(handle.raw),
                largest_tensor_bytes: largest_tensor::of(handle.raw),
                ..handle.describe()
            }
        };
        self.0.iter().map(described).collect()
    }
}

impl Handle {
    pub fn backend(&self) -> &str {
        &self.backend
    }

    pub(super) fn buffer_type(&self) -> sys::ggml_backend_buffer_type_t {
        // SAFETY: the device lives as long as the process.
        unsafe { sys::ggml_backend_dev_buffer_type(self.raw) }
    }

    pub(super) fn properties(&self) -> sys::ggml_backend_dev_props {
        // SAFETY: all zeros is a valid value of this plain struct, which the call fills in.
        unsafe {
            let mut properties = std::mem::zeroed();
            sys::ggml_backend_dev_get_props(self.raw, &raw mut properties);
            properties
        }
    }

    pub(super) fn describe(&self) -> Device {
        let properties = self.properties();
        // SAFETY: both are null or C strings that live as long as the device.
        let (description, address) =
            unsafe { (owned_text(properties.description), owned_text(properties.device_id)) };
        let kind = match properties.type_ {
            _ if self.backend == "rpc" => DeviceKind::Remote,
            sys::GGML_BACKEND_DEVICE_TYPE_CPU => DeviceKind::Cpu,
            _ if SOFTWARE_RENDERERS.iter().any(|name| description.to_lowercase().contains(name)) => {
                DeviceKind::Software
            }
            sys::GGML_BACKEND_DEVICE_TYPE_IGPU => DeviceKind::Integrated,
            _ => DeviceKind::Discrete,
        };
        let is_reported = properties.memory_total > 0;
        Device {
            name: self.name.clone(),
            backend: self.backend.clone(),
            description,
            kind,
            pci_address: (!address.is_empty()).then(|| address.to_lowercase()),
            total_bytes: is_reported.then_some(properties.memory_total as u64),
            free_bytes: is_reported.then_some(properties.memory_free as u64),
            ..Device::default()
        }
    }
}

fn devices_of(registry: sys::ggml_backend_reg_t) -> impl Iterator<Item = sys::ggml_backend_dev_t> {
    // SAFETY: a registry lives as long as the process, and every index is below its count.
    unsafe {
        (0..sys::ggml_backend_reg_dev_count(registry))
            .map(move |index| sys::ggml_backend_reg_dev_get(registry, index))
    }
}

/// Aborts the process if the server does not answer: llama.cpp has no other way to say so.
fn connect(backend: &Backend, server: &str) -> Result<sys::ggml_backend_reg_t> {
    type AddServer = unsafe extern "C" fn(*const c_char) -> sys::ggml_backend_reg_t;
    let (module, endpoint) = (backend.module("rpc").map_err(Error::Broke)?, c_string(server)?);
    // SAFETY: the module exports this function with this signature, and null becomes `None`.
    let registry = unsafe {
        let address = sys::ggml_backend_reg_get_proc_address(module, c"ggml_backend_rpc_add_server".as_ptr());
        std::mem::transmute::<*mut c_void, Option<AddServer>>(address)
            .map(|add_server| add_server(endpoint.as_ptr()))
    };
    let empty = || {
        Failure::new(Code::BackendUnavailable, format!("The RPC server {server} offers no device.")).into()
    };
    registry.filter(|registry| !registry.is_null()).ok_or_else(empty)
}
