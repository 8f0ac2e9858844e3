//! `--preset`, `--model` and `--set`, which every command that takes a model shares.

use std::path::PathBuf;

use clap::Args;
use plimsoll_core::{Failure, Result, Settings, keys};
use plimsoll_library::{following_moves, in_snapshot_of, stands_for};
use plimsoll_store::{Home, Preset, Presets};

use crate::output::note;

#[derive(Args)]
pub struct SettingArgs {
    /// Start from this preset's settings
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    #[command(flatten)]
    overrides: Overrides,
}

#[derive(Args, Clone)]
pub struct Overrides {
    /// The GGUF file; replaces the preset's, and the settings that belong to that one
    #[arg(long, short, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Change one setting, such as ctx-size=4096; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value, allow_hyphen_values = true)]
    set: Vec<(String, String)>,
}

fn key_and_value(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write it as KEY=VALUE")
}

impl Overrides {
    pub fn is_empty(&self) -> bool {
        self.model.is_none() && self.set.is_empty()
    }

    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.set.push((key.into(), value.into()));
        self
    }

    pub fn over(&self, preset: Option<&str>) -> Result<Settings> {
        let mut given = Settings::default();
        if let Some(model) = &self.model {
            given.set(keys::MODEL.spec.key, (&*model.to_string_lossy()).into())?;
        }
        self.set.iter().try_for_each(|(key, value)| given.set(key, value.as_str().into()))?;
        let Some(name) = preset else { return Ok(given) };
        let Preset { name, settings, problems, .. } = Presets::new(&Home::locate()?).get(name)?;
        problems.iter().for_each(|problem| note(&format!("Preset {name}: {}", problem.message)));
        let settings = match given.get(&keys::MODEL).zip(settings.get(&keys::MODEL)) {
            Some((model, own)) if !stands_for(&model, &own) => {
                let own = settings.of_model();
                let left: Vec<_> =
                    own.iter().filter(|(spec, _)| !given.is_set(spec)).map(|(spec, _)| spec.key).collect();
                if !left.is_empty() {
                    let left = left.join(", ");
                    note(&format!(
                        "Preset {name} is for another model, so these are not used: {left}. Give them with --set to use them."
                    ));
                }
                settings.without_model()
            }
            Some((model, _)) => in_snapshot_of(&std::path::absolute(&model).unwrap_or(model), &settings),
            None => following_moves(&settings),
        };
        Ok(settings.merged(&given))
    }
}

impl SettingArgs {
    /// For when no `--preset` is given.
    pub fn default_to(&mut self, preset: Option<String>) {
        self.preset = self.preset.take().or(preset);
    }

    pub fn settings(&self) -> Result<Settings> {
        self.overrides.over(self.preset.as_deref())
    }

    pub fn settings_with_model(&self) -> Result<Settings> {
        let settings = self.settings()?;
        if settings.get(&keys::MODEL).is_none() {
            return Err(Failure::invalid("Name a model with --model FILE, or a preset that has one."));
        }
        Ok(settings)
    }
}
