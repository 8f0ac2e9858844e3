//! From a plan to a loaded model.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_core::memory::{Allocation, Device, DeviceKind};
use plimsoll_core::model::ModelInfo;
use plimsoll_core::plan::Plan;
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Fix, Result, Settings, keys};
use plimsoll_store::{Home, LoadRecord, Measurements};
use plimsoll_supervisor::Engine;
use plimsoll_telemetry::Readings;

use crate::planning::{fit_key, measured_bytes};
use crate::{Occupant, Prober, Running, text_file};

/// A planned load, with the engine that will make it.
pub struct Launch {
    pub model: ModelInfo,
    pub plan: Plan,
    /// The settings as the user gave them, `auto` included.
    pub asked: Settings,
    pub engine: Arc<Engine>,
    /// As they were when the plan was made.
    pub devices: Vec<Device>,
    chat_template: Option<String>,
    pub(crate) home: Home,
    engine_program: PathBuf,
}

impl Launch {
    pub(crate) fn new(
        asked: Settings,
        model: ModelInfo,
        plan: Plan,
        devices: Vec<Device>,
        prober: &Prober,
    ) -> Result<Self> {
        let chat_template = read_chat_template(&plimsoll_library::following_moves(&asked))?
            .or_else(|| model.ollama.as_ref()?.template.clone());
        let engine = Arc::new(prober.start_engine(&model.name)?);
        Ok(Self {
            model,
            plan,
            asked,
            engine,
            devices,
            chat_template,
            home: prober.home.clone(),
            engine_program: prober.engine_program.clone(),
        })
    }

    pub fn load(self: Arc<Self>, progress: &mut dyn FnMut(f32)) -> Result<Running> {
        // Without it another Plimsoll only calls this memory that of other programs.
        let holding = self.holding().announce(&self.home).ok();
        let loaded = self.engine.load(&self.plan.settings, self.chat_template.clone(), progress)?;
        // Only a comparison for next time is lost if this cannot be written.
        let _ = Measurements::update(&self.home, |known| {
            known.remember_fit(&fit_key(&self.asked), serde_json::json!(self.plan.outcome()));
        });
        Ok(Running::new(self, loaded, holding))
    }

    pub(crate) fn device(&self, name: &str) -> Option<&Device> {
        self.devices.iter().find(|device| device.name == name)
    }

    /// What the system says that the engine holds on the device `name`.
    pub fn measured_bytes(&self, name: &str, readings: &Readings) -> Option<u64> {
        measured_bytes(self.device(name)?, readings)
    }

    fn holding(&self) -> LoadRecord {
        let program = std::env::current_exe().unwrap_or_default();
        let is_window = program.file_stem().is_some_and(|name| name == "plimsoll-desktop");
        let planned = self
            .plan
            .devices
            .iter()
            .map(|device| (device.allocation.name.clone(), device.total_bytes - device.saved_bytes));
        LoadRecord {
            who: if is_window { "A Plimsoll window" } else { "The plimsoll command line" }.into(),
            process_id: std::process::id(),
            model: self.model.name.clone(),
            bytes: planned.collect(),
        }
    }

    /// One of its own, for planning away from the window's planning thread.
    pub(crate) fn prober(&self) -> Prober {
        Prober::new(self.home.clone(), self.engine_program.clone())
    }

    /// What the next plan must know of this engine, which holds `allocations`.
    pub fn as_occupant(&self, allocations: &[Allocation]) -> Occupant {
        let named =
            [&keys::DEVICE, &keys::SPEC_DRAFT_DEVICE].map(|key| self.plan.settings.get(key)).join(",");
        let is_planned = |device: &&Device| named.split(',').any(|name| name == device.name);
        let servers =
            self.devices.iter().filter(|device| device.kind == DeviceKind::Remote).filter(is_planned);
        Occupant {
            engine: Arc::clone(&self.engine),
            servers: servers.map(|device| device.description.clone()).collect(),
            holdings: self
                .devices
                .iter()
                .map(|device| (device.clone(), Allocation::on(allocations, &device.name)))
                .collect(),
        }
    }
}

fn read_chat_template(settings: &Settings) -> Result<Option<String>> {
    let Some(path) = settings.get(&keys::CHAT_TEMPLATE_FILE) else { return Ok(None) };
    let use_own = || Fix::new("Use the model's own template", &keys::CHAT_TEMPLATE_FILE, "");
    let template =
        text_file::read(&path, MIB, Code::TemplateError).map_err(|failure| failure.with_fix(use_own()))?;
    if template.trim().is_empty() {
        let message = format!("The chat template {} is empty.", path.display());
        return Err(Failure::new(Code::TemplateError, message).with_fix(use_own()));
    }
    Ok(Some(template))
}
