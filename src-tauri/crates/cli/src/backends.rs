//! `plimsoll backends`.

use std::path::Path;

use clap::Subcommand;
use plimsoll_core::units::bytes;
use plimsoll_core::{Result, Settings};
use plimsoll_releases::{Pack, PackKind, PackState};
use plimsoll_runtime::Survey;
use serde_json::json;

use crate::interrupt::cancellable;
use crate::loading::host;
use crate::output::{Output, note, status};
use crate::progress::show;

#[derive(Subcommand)]
pub enum Action {
    /// Download a pack by its name, cuda or rocm, or install it from its file
    Install {
        #[arg(value_name = "NAME|FILE")]
        pack: String,
    },
    /// Delete a pack. Vulkan then runs the card
    Remove { name: String },
}

pub fn run(action: Option<Action>, output: Output) -> Result<()> {
    let host = host()?;
    let packs = host.installation.packs();
    let installed = match action {
        Some(Action::Install { pack }) => Some(cancellable(|cancel| match PackKind::named(&pack) {
            Ok(kind) => packs.download(kind, cancel, &mut show).map(|()| kind),
            Err(_) if pack.contains(['.', '/', '\\']) || Path::new(&pack).exists() => {
                packs.install_file(Path::new(&pack), cancel, &mut show)
            }
            unknown => unknown,
        })?),
        Some(Action::Remove { name }) => packs.remove(PackKind::named(&name)?).map(|()| None)?,
        None => None,
    };
    status("");
    let list = Survey::take(&host, &Settings::default())?.packs;
    output.result(&json!({ "backends": list, "engine_build": packs.release.engine_build }), || {
        let lines = list.iter().map(|pack| format!("{}: {}", pack.name, describe(pack)));
        ["The CPU and Vulkan are built in.".to_owned()]
            .into_iter()
            .chain(lines)
            .collect::<Vec<_>>()
            .join("\n")
    });
    let is_new = |pack: &&Pack| {
        pack.state == PackState::Installed && installed.is_some_and(|kind| kind.name == pack.name)
    };
    if let Some(Pack { label, .. }) = list.iter().find(is_new).filter(|pack| pack.name != "vulkan") {
        note(&format!(
            "To compare the speed of {label} and Vulkan, run: plimsoll tune --model FILE --vary device"
        ));
    }
    Ok(())
}

fn describe(pack: &Pack) -> String {
    match (&pack.problem, pack.state) {
        (Some(problem), _) => problem.clone(),
        (None, PackState::Absent) => format!("Not installed. {}", advice(pack)),
        (None, _) => format!("Installed. It takes {}.", pack.installed_bytes.map_or("unknown".into(), bytes)),
    }
}

/// For a pack that is not installed.
pub fn advice(Pack { name, label, suits, download_bytes, .. }: &Pack) -> String {
    let suits = suits
        .as_ref()
        .map(|card| format!("The {label} pack suits your {card}, and may be faster than Vulkan. "));
    let how = match download_bytes {
        Some(size) => format!("To download it ({}), run: plimsoll backends install {name}", bytes(*size)),
        None => "To install it from its file, run: plimsoll backends install FILE".into(),
    };
    suits.unwrap_or_default() + &how
}
