//! Loads ggml's backend modules, and lists their devices.

use llama_cpp_sys_4 as sys;
use plimsoll_core::memory::{CPU, Device};
use plimsoll_core::{Code, Failure};

use super::{c_string, log, owned_text};
use crate::error::{Error, Result};

/// Proof that the modules are loaded.
pub struct Backend {
    /// The CPU module that ggml picked for this processor, such as `cpu-zen4`.
    pub cpu_module: String,
}

impl Backend {
    pub fn start() -> Result<Self> {
        log::install();
        let program = std::env::current_exe().map_err(Error::broke)?;
        let folder = program.parent().unwrap_or(&program).to_string_lossy();
        let c_folder = c_string(&folder)?;
        // Only our own folder: ggml's default search would also run modules from the current one.
        // SAFETY: the path outlives the call.
        let log = log::capture(|| unsafe { sys::ggml_backend_load_all_from_path(c_folder.as_ptr()) });
        // ggml names the module that it picked nowhere but in this line.
        let cpu_module = log.lines().find(|line| line.contains("loaded CPU backend")).and_then(module_name);
        let Some(cpu_module) = cpu_module else {
            let message = format!("No CPU module in {folder} can be loaded. Reinstall Plimsoll.");
            return Err(Failure::new(Code::BackendUnavailable, message).into());
        };
        // SAFETY: called once, and after the modules are loaded so that it does not search for more.
        unsafe { sys::llama_backend_init() };
        Ok(Self { cpu_module })
    }

    pub fn devices(&self) -> Vec<Device> {
        let describe = |device| {
            let (mut free, mut total) = (0, 0);
            // SAFETY: registered devices and their names live as long as the process.
            let (name, description, registry) = unsafe {
                sys::ggml_backend_dev_memory(device, &raw mut free, &raw mut total);
                (
                    owned_text(sys::ggml_backend_dev_name(device)),
                    owned_text(sys::ggml_backend_dev_description(device)),
                    owned_text(sys::ggml_backend_reg_name(sys::ggml_backend_dev_backend_reg(device))),
                )
            };
            Device {
                backend: if name == CPU { self.cpu_module.clone() } else { registry.to_lowercase() },
                name,
                description,
                total_bytes: (total > 0).then_some(total as u64),
                free_bytes: (total > 0).then_some(free as u64),
            }
        };
        // SAFETY: every index is below the count.
        unsafe { (0..sys::ggml_backend_dev_count()).map(|index| sys::ggml_backend_dev_get(index)) }
            .map(describe)
            .collect()
    }
}

/// `cpu-zen4` from a line that ends in `libggml-cpu-zen4.so`.
fn module_name(line: &str) -> Option<String> {
    let (_, file) = line.rsplit_once("ggml-")?;
    Some(file.split('.').next()?.to_owned())
}
