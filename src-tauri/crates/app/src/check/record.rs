//! Remembers a verdict for as long as the files, the settings, the engine and the driver stay the same.

use std::path::PathBuf;

use plimsoll_core::check::CheckReport;
use plimsoll_core::rules::draft_model_path;
use plimsoll_core::{Code, keys};
use plimsoll_library::ModelFile;
use plimsoll_store::Measurements;
use plimsoll_telemetry::{code_files, kernel_version};

use crate::{Launch, Running};

/// Of an engine that has loaded. The code in its process stands for the versions of engine and driver:
/// Mesa and ROCm state theirs nowhere that is cheap to ask.
pub(crate) fn fingerprint(launch: &Launch) -> String {
    let settings = &launch.plan.settings;
    let models =
        [Some(launch.model.file().to_owned()), draft_model_path(settings), settings.get(&keys::MMPROJ)]
            .into_iter()
            .flatten();
    let shards =
        models.flat_map(|path| ModelFile::open(&path).map_or(vec![path], |model| model.shard_paths()));
    let stamp = |path: PathBuf| {
        let metadata = path.metadata().ok();
        (
            metadata.map(|metadata| (metadata.len(), metadata.modified().ok())),
            path.file_name().map(ToOwned::to_owned),
        )
    };
    let files: Vec<_> = shards.chain(code_files(launch.engine.process_id())).map(stamp).collect();
    let devices: Vec<_> = launch.devices.iter().map(|device| device.identity()).collect();
    format!("{files:?} {devices:?} {}", kernel_version())
}

fn identity(running: &Running) -> String {
    // These only steer the plan, whose outcome is in the other settings.
    let steering =
        [&keys::FIT_TARGET.spec, &keys::FIT_CTX.spec, &keys::MEMORY_BUDGET.spec, &keys::EMBEDDING_MODEL.spec];
    let settings =
        running.launch.plan.settings.for_loading().without(&steering).without(&keys::OF_SAVED_CONTEXTS);
    format!("{settings:?} {}", running.fingerprint)
}

/// A failure that came of the moment, not of the settings, is forgotten, and so is the verdict before it.
pub(super) fn remember(running: &Running, report: &CheckReport) {
    let will_recur = report.error.as_ref().is_none_or(|failure| match failure.code {
        Code::EngineCrashed => !running.launch.engine.was_killed(),
        code => matches!(code, Code::WrongOutput | Code::ModelTruncated),
    });
    // If this cannot be written, the next load is only tried again.
    let _ = Measurements::update(&running.launch.home, |known| {
        if will_recur {
            known.remember_check(&identity(running), serde_json::json!(report));
        } else {
            known.forget_check(&identity(running));
        }
    });
}

impl Running {
    pub fn remembered_check(&self) -> Option<CheckReport> {
        serde_json::from_value(Measurements::load(&self.launch.home).last_check(&identity(self))?.clone())
            .ok()
    }
}
