//! The models and presets that a request may name, and `/v1/models`, with the fields of OpenAI's and Anthropic's APIs.

use std::sync::Arc;

use axum::extract::Path;
use axum::response::Response;
use chrono::{DateTime, SecondsFormat};
use plimsoll_core::settings::ContextSize;
use plimsoll_core::{Code, Failure, Result, keys};
use plimsoll_library::catalogue::Entry;
use plimsoll_library::inspect;
use plimsoll_runtime::{ModelSpec, Purpose, Running};
use serde_json::{Value, json};

use crate::call::Call;
use crate::names::short_name;
use crate::reading::excerpt;
use crate::service::Api;

/// As a request for its name would get it.
pub struct Offer {
    pub name: String,
    pub spec: ModelSpec,
    /// None for a file outside the library.
    pub row: Option<Entry>,
    pub running: Option<Arc<Running>>,
    pub trained_context: Option<u32>,
}

pub async fn list(call: Call) -> Response {
    call.conclude(offers(&call.served.api).await.map(|offers| {
        let data: Vec<_> = offers.iter().map(|offer| describe(offer, offer.context_limit())).collect();
        let [first, last] = [data.first(), data.last()].map(|model| model.map(|model| &model["id"]));
        json!({ "object": "list", "data": data, "has_more": false, "first_id": first, "last_id": last })
    }))
}

pub async fn one(call: Call, Path(name): Path<String>) -> Response {
    let api = &call.served.api;
    let described = async {
        let offer = named(api, &name).await?;
        Ok(describe(&offer, offer.planned_context(api).await))
    };
    call.conclude(described.await)
}

pub async fn named(api: &Api, name: &str) -> Result<Offer> {
    let mut offers = offers(api).await?;
    let exact = offers.iter().position(|offer| offer.name == name);
    let place = exact.or_else(|| offers.iter().position(|offer| short_name(&offer.name) == short_name(name)));
    let missing =
        || Failure::new(Code::ModelMissing, format!("There is no preset or model called {}.", excerpt(name)));
    place.map(|place| offers.swap_remove(place)).ok_or_else(missing)
}

/// The loaded ones first, and of those the one that an unknown name gets.
pub async fn offers(api: &Api) -> Result<Vec<Offer>> {
    let runtime = api.runtime.clone();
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
        let offer = |(name, spec): (String, ModelSpec)| {
            let row = spec.model().and_then(|path| names.catalog.row_of(&path).cloned());
            let of_file = || inspect(&spec.model()?).ok()?.trained_context;
            let trained_context = row.as_ref().map_or_else(of_file, |row| row.trained_context);
            let running = runtime.instance_of(&spec).and_then(|instance| instance.running);
            Offer { name, spec, row, running, trained_context }
        };
        let mut all: Vec<_> = all.into_iter().map(offer).collect();
        all.sort_by_key(|offer| offer.running.is_none());
        Ok(all)
    })
    .await
}

impl Offer {
    pub fn is_chat(&self) -> bool {
        self.spec.purpose == Purpose::Chat
    }

    /// The most that its context can be, which takes no plan. Memory may allow less of one that grows. It is 0 for a
    /// preset whose model is missing.
    pub fn context_limit(&self) -> u32 {
        let loaded = self
            .running
            .as_ref()
            .map(|running| (running.loaded.context_tokens, running.planned.asked_context()));
        let size = loaded.map_or(self.spec.settings().get(&keys::CTX_SIZE), |(_, size)| size);
        let limit = match (loaded, size) {
            (Some((tokens, _)), size) if size != ContextSize::Auto || !self.is_chat() => Some(tokens),
            (None, ContextSize::Tokens(tokens)) => Some(tokens),
            _ => self.trained_context,
        };
        limit.unwrap_or(0)
    }

    /// The most that fits now. A model that cannot be planned says why when it is asked for a reply.
    pub async fn planned_context(&self, api: &Api) -> u32 {
        let planned = if self.is_chat() { api.runtime.largest_context(&self.spec).await.ok() } else { None };
        planned.unwrap_or_else(|| self.context_limit())
    }

    pub fn modified_seconds(&self) -> u64 {
        self.row.as_ref().map_or(0, |row| row.modified_seconds)
    }
}

pub fn rfc_3339(seconds: u64) -> String {
    DateTime::from_timestamp(seconds as i64, 0).unwrap_or_default().to_rfc3339_opts(SecondsFormat::Secs, true)
}

fn describe(offer: &Offer, context_tokens: u32) -> Value {
    json!({
        "id": offer.name,
        "object": "model",
        "created": offer.modified_seconds(),
        "owned_by": "plimsoll",
        "type": "model",
        "display_name": offer.name,
        "created_at": rfc_3339(offer.modified_seconds()),
        "max_input_tokens": context_tokens,
        "context_length": context_tokens,
        "trained_context_length": offer.trained_context,
        "loaded": offer.running.is_some(),
    })
}
