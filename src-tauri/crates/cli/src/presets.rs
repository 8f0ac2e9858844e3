//! `plimsoll presets`.

use clap::Subcommand;
use plimsoll_core::plan::pin_devices;
use plimsoll_core::settings::Kind;
use plimsoll_core::{Result, Settings};
use plimsoll_runtime::Survey;
use plimsoll_store::{Home, Preset, Presets};
use serde_json::json;

use crate::loading::host;
use crate::output::Output;
use crate::setting_args::SettingArgs;

#[derive(Subcommand)]
pub enum Action {
    /// List every preset with its settings (the default)
    List,
    /// Show one preset, and the path of its file
    Show { name: String },
    /// Store the given settings under a name
    Save {
        name: String,
        /// Replace a preset of that name
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        settings: SettingArgs,
    },
    /// Give a preset another name
    Rename { name: String, new_name: String },
    /// Copy a preset, with the comments in its file
    Duplicate { name: String, new_name: Option<String> },
    /// Delete a preset for good
    Delete { name: String },
}

pub fn run(action: Option<Action>, output: Output) -> Result<()> {
    let home = Home::locate()?;
    let presets = Presets::new(&home);
    let preset = match action.unwrap_or(Action::List) {
        Action::List => {
            let (all, folder) = (presets.list()?, home.presets_dir());
            output.result(&json!({ "presets": all, "folder": folder.to_string_lossy() }), || {
                let footer =
                    format!("{} in {}", if all.is_empty() { "No presets" } else { "Kept" }, folder.display());
                all.iter().map(describe).chain([footer]).collect::<Vec<_>>().join("\n")
            });
            return Ok(());
        }
        Action::Delete { name } => {
            presets.delete(&name)?;
            output.result(&json!({ "deleted": name }), || format!("Deleted {name}."));
            return Ok(());
        }
        Action::Show { name } => presets.get(&name)?,
        Action::Save { name, force: true, settings } => presets.save(&name, &made_lasting(&settings)?)?,
        Action::Save { name, settings, .. } => presets.create(&name, &made_lasting(&settings)?)?,
        Action::Rename { name, new_name } => {
            let (old, renamed) = (presets.get(&name)?.name, presets.rename(&name, &new_name)?);
            let home = Home::locate()?;
            if home.chats_file().exists() {
                plimsoll_store::Chats::open(&home)?.projects().follow_preset(&old, &renamed.name)?;
            }
            renamed
        }
        Action::Duplicate { name, new_name } => presets.duplicate(&name, new_name.as_deref())?,
    };
    let path = presets.path(&preset.name)?;
    let mut object = json!(preset);
    object["path"] = json!(path.to_string_lossy());
    output.result(&object, || format!("{}\nKept in {}", describe(&preset), path.display()));
    Ok(())
}

/// A preset is used from other folders than this one, and after cards were renumbered.
fn made_lasting(arguments: &SettingArgs) -> Result<Settings> {
    let given = arguments.settings()?;
    let settings = plimsoll_core::settings::paths::absolute(&given);
    if !given.iter().any(|(spec, _)| matches!(spec.kind, Kind::Devices)) {
        return Ok(settings);
    }
    let survey = Survey::take(&host()?, &Settings::default())?;
    Ok(pin_devices(&settings, &survey.devices))
}

fn describe(preset: &Preset) -> String {
    let settings = preset.settings.iter().map(|(spec, value)| format!("\n  {} = {}", spec.key, json!(value)));
    let problems = preset.problems.iter().map(|problem| format!("\n  ! {}", problem.message));
    std::iter::once(preset.name.clone()).chain(settings).chain(problems).collect()
}
