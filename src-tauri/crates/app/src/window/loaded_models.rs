//! The list of the models that the runtime holds.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use plimsoll_core::keys;
use plimsoll_runtime::{Instance, InstanceId, ModelSpec, Purpose, Stage, Usage};
use plimsoll_store::Preset;

use super::chat_model::ModelView;
use super::view::{Bar, DeviceShare, LoadedModel, ModelState};

pub fn name_of(instance: &Instance) -> String {
    instance.planned.as_ref().map_or_else(|| instance.name(), |planned| planned.model.name.clone())
}

pub fn list(
    instances: &[Instance],
    own: &ModelView,
    usage: &BTreeMap<InstanceId, Usage>,
    presets: &[Preset],
    bars: &[Bar],
) -> Vec<LoadedModel> {
    let row = |instance: &Instance| {
        let Instance { id, spec, .. } = instance;
        let is_chat_model = own.instance.as_ref().is_some_and(|own| own.id == *id);
        let Usage { users, waiting_requests, last_use } = usage.get(id).cloned().unwrap_or_default();
        let share = |bar: &Bar| {
            let of_own = bar.weights_bytes
                + bar.cache_bytes
                + bar.compute_bytes
                + bar.draft_bytes
                + bar.overhead_bytes.unwrap_or(0);
            let bytes =
                if is_chat_model { of_own } else { bar.models.iter().find(|model| model.id == *id)?.bytes };
            (bytes > 0).then(|| DeviceShare { label: bar.label.clone(), is_gpu: bar.is_gpu, bytes })
        };
        let is_its = |preset: &&Preset| {
            preset.settings.get(&keys::MODEL) == spec.model() && ModelSpec::chat(&preset.settings) == **spec
        };
        LoadedModel {
            id: *id,
            name: name_of(instance),
            path: spec.model().unwrap_or_default(),
            preset: presets.iter().find(is_its).map(|preset| preset.name.clone()),
            can_chat: spec.purpose == Purpose::Chat,
            is_embedder: spec.purpose == Purpose::Embeddings,
            is_chat_model,
            state: match &instance.stage {
                Stage::Planning => ModelState::Planning,
                Stage::Waiting => ModelState::Waiting,
                Stage::Loading { fraction } => ModelState::Loading { fraction: *fraction },
                Stage::Ready => ModelState::Ready,
                Stage::Stopping => ModelState::Stopping,
                Stage::Failed(death) => ModelState::Failed { failure: death.failure.clone() },
            },
            memory: bars.iter().filter_map(share).collect(),
            context_tokens: instance.running.as_ref().map(|running| running.loaded.context_tokens),
            check: instance.check.clone(),
            is_pinned: instance.is_pinned,
            users,
            waiting_requests,
            last_used_at: last_use
                .as_ref()
                .and_then(|(_, time)| time.duration_since(UNIX_EPOCH).ok())
                .map(|time| time.as_millis() as u64),
            last_user: last_use.map(|(user, _)| user),
        }
    };
    instances
        .iter()
        .filter(|instance| instance.stage != Stage::Stopping || instance.process_id.is_some())
        .map(row)
        .collect()
}
