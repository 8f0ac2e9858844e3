//! From settings to a loaded model.

use std::sync::Arc;

use plimsoll_core::chat::{Reply, Role, Turn};
use plimsoll_core::model::{Loaded, ModelInfo};
use plimsoll_core::rules::{self, Models, Resolved};
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Fix, Result, Settings, keys};
use plimsoll_supervisor::{Engine, Progress};

use crate::text_file;

/// Settings that have passed every check that needs no engine.
pub struct Launch {
    pub model: ModelInfo,
    pub resolved: Resolved,
    asked: Settings,
    chat_template: Option<String>,
}

pub struct Running {
    pub model: ModelInfo,
    pub loaded: Loaded,
    /// The settings as the user gave them, `auto` included.
    pub asked: Settings,
    pub notes: Vec<String>,
    engine: Arc<Engine>,
}

impl Launch {
    pub fn prepare(asked: &Settings) -> Result<Self> {
        let models = inspect_models(asked)?;
        let mut resolved = rules::resolve(asked, &models, plimsoll_telemetry::physical_cores())?;
        // The paths that the headers were read from: absolute, and of the first shard.
        resolved.settings = resolved.settings.with(&keys::MODEL, &*models.target.path.to_string_lossy());
        if let Some(drafter) = &models.drafter {
            resolved.settings =
                resolved.settings.with(&keys::SPEC_DRAFT_MODEL, &*drafter.path.to_string_lossy());
        }
        let chat_template = read_chat_template(asked)?;
        Ok(Self { model: models.target, resolved, asked: asked.clone(), chat_template })
    }

    pub fn load(self, engine: Arc<Engine>, progress: &mut dyn FnMut(f32)) -> Result<Running> {
        let loaded = engine.load(&self.resolved.settings, self.chat_template, progress)?;
        Ok(Running { model: self.model, loaded, asked: self.asked, notes: self.resolved.notes, engine })
    }
}

fn inspect_models(settings: &Settings) -> Result<Models> {
    let path = settings.get(&keys::MODEL).ok_or(Failure::new(Code::ModelMissing, "No model is chosen."))?;
    let target = plimsoll_library::inspect_target(&path)?;
    let draft_path = settings.get(&keys::SPEC_DRAFT_MODEL).filter(|_| rules::uses_draft_model(settings));
    let drafter =
        draft_path.map(|path| plimsoll_library::inspect_target(&path)).transpose().map_err(|failure| {
            let message = format!("The draft model cannot be used. {}", failure.message);
            Failure { message, ..failure }.with_fix(rules::speculation_off())
        })?;
    Ok(Models { target, drafter })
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

impl Running {
    /// `settings` gives the sampling of this reply. A system turn in `turns` wins over `system-prompt`.
    pub fn reply(
        &self,
        mut turns: Vec<Turn>,
        settings: &Settings,
        cancelled: &dyn Fn() -> bool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Reply> {
        let system_prompt = settings.get(&keys::SYSTEM_PROMPT);
        if !system_prompt.is_empty() && turns.first().is_none_or(|turn| turn.role != Role::System) {
            turns.insert(0, Turn::new(Role::System, system_prompt));
        }
        self.engine.generate(turns, settings, cancelled, progress)
    }
}
