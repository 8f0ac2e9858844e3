//! `/v1/models`, with the fields of both APIs.

use axum::extract::Path;
use axum::response::Response;
use chrono::{DateTime, SecondsFormat};
use plimsoll_core::settings::ContextSize;
use plimsoll_core::{Code, Failure, Result, keys};
use plimsoll_runtime::{ModelSpec, Purpose, Runtime};
use serde_json::{Value, json};

use crate::call::Call;
use crate::names::Names;
use crate::reading::excerpt;

pub async fn list(call: Call) -> Response {
    let list = described(&call).await.map(|data| {
        let [first, last] = [data.first(), data.last()].map(|model| model.map(|model| &model["id"]));
        json!({ "object": "list", "data": data, "has_more": false, "first_id": first, "last_id": last })
    });
    list.map_or_else(|failure| call.refuse(&failure), |list| call.answer(list))
}

pub async fn one(call: Call, Path(name): Path<String>) -> Response {
    let missing = || {
        Failure::new(Code::ModelMissing, format!("There is no preset or model called {}.", excerpt(&name)))
    };
    let found = described(&call)
        .await
        .and_then(|all| all.into_iter().find(|model| model["id"] == name).ok_or_else(missing));
    found.map_or_else(|failure| call.refuse(&failure), |model| call.answer(model))
}

/// The loaded ones first, and of those the one that an unknown name gets.
async fn described(call: &Call) -> Result<Vec<Value>> {
    let (api, runtime) = (&call.served.api, call.served.api.runtime.clone());
    api.with_names(None, move |names, usual| {
        let mut all = Vec::new();
        for (name, path) in names.models() {
            let is_embedder = names.is_embedder(&path)
                || names.setup.embedding.get(&keys::EMBEDDING_MODEL).as_ref() == Some(&path);
            // A path that is not Unicode can be no setting, and so cannot be served.
            let spec = if is_embedder {
                Ok(names.embedder_at(&path))
            } else {
                names.of_model(&path).map(|target| target.spec)
            };
            all.extend(spec.map(|spec| (name, spec)));
        }
        all.extend(
            names
                .catalog
                .presets
                .iter()
                .map(|preset| (preset.name.clone(), names.of_preset(preset, usual).spec)),
        );
        all.sort_by_key(|(_, spec)| usual.is_none_or(|usual| usual.spec != *spec));
        let mut all: Vec<_> = all.iter().map(|(name, spec)| describe(name, spec, names, &runtime)).collect();
        all.sort_by_key(|model| model["loaded"] == false);
        Ok(all)
    })
    .await
}

/// As a request for `name` would get it.
fn describe(name: &str, spec: &ModelSpec, names: &Names, runtime: &Runtime) -> Value {
    let running = runtime.instance_of(spec).and_then(|instance| instance.running);
    let row = spec.model().and_then(|path| names.catalog.row_of(&path));
    let set = match spec.settings().get(&keys::CTX_SIZE) {
        ContextSize::Tokens(tokens) if spec.purpose == Purpose::Chat => Some(tokens),
        _ => None,
    };
    let context_tokens = running.as_ref().map(|running| running.loaded.context_tokens).or(set);
    let trained_context = running
        .as_ref()
        .map_or(row.and_then(|row| row.trained_context), |running| running.planned.model.trained_context);
    let modified_seconds = row.map_or(0, |row| row.modified_seconds);
    let made = DateTime::from_timestamp(modified_seconds as i64, 0).unwrap_or_default();
    json!({
        "id": name,
        "object": "model",
        "created": modified_seconds,
        "owned_by": "plimsoll",
        "type": "model",
        "display_name": name,
        "created_at": made.to_rfc3339_opts(SecondsFormat::Secs, true),
        "max_input_tokens": context_tokens,
        "context_length": context_tokens,
        "trained_context_length": trained_context,
        "loaded": running.is_some(),
    })
}
