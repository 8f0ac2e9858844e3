//! Loads ggml's backend modules from the engine's own folder, and from the packs that it is given. ggml's search would also run modules
//! from the current folder, and would start every GPU driver for a model that uses none.

use std::cell::RefCell;
use std::collections::HashMap;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use llama_cpp_sys_4 as sys;
use plimsoll_core::{Code, Failure};

use super::{c_string, log};
use crate::error::{Error, Result};

/// A loaded module, or the engine's words on why it is not.
type Module = std::result::Result<sys::ggml_backend_reg_t, String>;

pub struct Backend {
    /// The CPU module that suits this processor best, such as `cpu-zen4`.
    pub cpu_module: String,
    folder: PathBuf,
    packs: Vec<PathBuf>,
    modules: RefCell<HashMap<String, Module>>,
}

impl Backend {
    pub fn start() -> Result<Self> {
        log::install();
        let program = std::env::current_exe().map_err(Error::broke)?;
        let folder = program.parent().unwrap_or(&program).to_owned();
        let cpu_module = best_cpu_module(&folder).unwrap_or_else(|| "cpu".into());
        let packs = std::env::args_os().skip(1).map(PathBuf::from).collect();
        let backend = Self { cpu_module, folder, packs, modules: RefCell::default() };
        if let Err(reason) = backend.module(&backend.cpu_module) {
            let message =
                format!("No CPU module in {} can be loaded. Reinstall Plimsoll.", backend.folder.display());
            return Err(Failure::new(Code::BackendUnavailable, message).with_evidence([reason]).into());
        }
        // SAFETY: called once, and after a module is loaded so that it does not search for more.
        unsafe { sys::llama_backend_init() };
        Ok(backend)
    }

    pub fn has_module(&self, name: &str) -> bool {
        self.find(name).exists()
    }

    fn find(&self, name: &str) -> PathBuf {
        let in_pack = self.packs.iter().map(|pack| module_path(pack, name)).find(|path| path.exists());
        in_pack.unwrap_or_else(|| module_path(&self.folder, name))
    }

    pub(super) fn module(&self, name: &str) -> Module {
        self.modules
            .borrow_mut()
            .entry(name.to_owned())
            .or_insert_with(|| load(name, &self.find(name)))
            .clone()
    }
}

fn load(name: &str, path: &Path) -> Module {
    // Windows does not say which library a module lacks, and Vulkan's may be bound only at its first call.
    if let Some((library, driver)) = driver_of(name) {
        // SAFETY: it is the driver's own library, and stays loaded.
        let opened = unsafe { libloading::Library::new(library) };
        std::mem::forget(
            opened.map_err(|_| format!("{driver} is not installed: {library} is missing. Install it."))?,
        );
    }
    open_with_neighbours(path).map_err(|error| {
        let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
        format!("The system cannot load it: {cause}.")
    })?;
    // On Windows ggml reads a path in the ANSI code page, which may not hold the folder's name. A bare name finds
    // the module that has just been opened.
    let path = path.file_name().filter(|_| cfg!(windows)).map_or(path, Path::new);
    let path = c_string(&path.to_string_lossy()).map_err(|_| "Its path cannot be used.")?;
    // SAFETY: the path outlives the call.
    let (registry, log) = log::capture(|| unsafe { sys::ggml_backend_load(path.as_ptr()) });
    if registry.is_null() {
        return Err(format!("The engine cannot load it. {}", log.join(" ")));
    }
    // SAFETY: the registry lives as long as the process.
    if matches!(name, "cuda" | "hip") && unsafe { sys::ggml_backend_reg_dev_count(registry) } == 0 {
        let said = log
            .iter()
            .find_map(|line| line.split_once("failed to initialize "))
            .map(|(_, why)| format!(" ({why})"));
        return Err(format!(
            "It finds no card that it can use{}. Update the card's driver.",
            said.unwrap_or_default()
        ));
    }
    Ok(registry)
}

fn driver_of(module: &str) -> Option<(&'static str, &'static str)> {
    match module {
        "cuda" => Some((if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }, "NVIDIA's driver")),
        "vulkan" => Some((if cfg!(windows) { "vulkan-1.dll" } else { "libvulkan.so.1" }, "A Vulkan driver")),
        _ => None,
    }
}

/// It stays open. A pack's libraries lie beside its module, where Windows looks only if it is told to.
fn open_with_neighbours(module: &Path) -> std::result::Result<(), libloading::Error> {
    #[cfg(windows)]
    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
    // SAFETY: it is one of our own modules, which ggml is about to load anyway.
    #[cfg(windows)]
    let opened = unsafe { Library::load_with_flags(module, LOAD_WITH_ALTERED_SEARCH_PATH) };
    // SAFETY: as above.
    #[cfg(not(windows))]
    let opened = unsafe { libloading::Library::new(module) };
    opened.map(std::mem::forget)
}

fn module_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{DLL_PREFIX}ggml-{name}{DLL_SUFFIX}"))
}

/// Each module scores itself against this processor, with 0 if it cannot run on it.
fn best_cpu_module(folder: &Path) -> Option<String> {
    let score = |name: &str| {
        // SAFETY: these are our own modules, built to be opened on any processor for this one call.
        unsafe {
            let library = libloading::Library::new(module_path(folder, name)).ok()?;
            Some(library.get::<unsafe extern "C" fn() -> i32>(b"ggml_backend_score").ok()?())
        }
    };
    let files =
        std::fs::read_dir(folder).ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let names = files.filter_map(|file| {
        Some(file.strip_prefix(DLL_PREFIX)?.strip_prefix("ggml-")?.strip_suffix(DLL_SUFFIX)?.to_owned())
    });
    let scored = names.filter(|name| name.starts_with("cpu-")).filter_map(|name| Some((score(&name)?, name)));
    scored.filter(|(score, _)| *score > 0).max().map(|(_, name)| name)
}
