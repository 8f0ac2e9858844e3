//! `--preset`, `--model` and `--set`, which every command that takes a model shares.

use std::path::PathBuf;

use clap::Args;
use plimsoll_core::{Failure, Result, Settings, keys};
use plimsoll_store::{Home, Presets};

use crate::output::note;

#[derive(Args)]
pub struct SettingArgs {
    /// The GGUF file; overrides the preset's
    #[arg(long, short, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Start from this preset's settings
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// Change one setting, such as ctx-size=4096; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value, allow_hyphen_values = true)]
    set: Vec<(String, String)>,
}

fn key_and_value(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write it as KEY=VALUE")
}

impl SettingArgs {
    /// As it is stored.
    pub fn preset_name(&self) -> Result<Option<String>> {
        self.preset.as_ref().map(|name| Ok(Presets::new(&Home::locate()?).get(name)?.name)).transpose()
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        if let Some(name) = &self.preset {
            let preset = Presets::new(&Home::locate()?).get(name)?;
            preset
                .problems
                .iter()
                .for_each(|problem| note(&format!("Preset {}: {}", preset.name, problem.message)));
            settings = preset.settings;
        }
        if let Some(model) = &self.model {
            settings.set(keys::MODEL.spec.key, (&*model.to_string_lossy()).into())?;
        }
        self.set.iter().try_for_each(|(key, value)| settings.set(key, value.as_str().into()))?;
        Ok(settings)
    }

    pub fn settings_with_model(&self) -> Result<Settings> {
        let settings = self.settings()?;
        if settings.get(&keys::MODEL).is_none() {
            return Err(Failure::invalid("Name a model with --model FILE, or a preset that has one."));
        }
        Ok(settings)
    }
}
