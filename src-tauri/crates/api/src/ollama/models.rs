//! What Ollama's clients ask about models.

use axum::body::Body;
use axum::response::Response;
use plimsoll_core::memory::CPU;
use plimsoll_core::{Result, keys};
use plimsoll_library::catalogue::Ability;
use plimsoll_library::inspect;
use plimsoll_tasks::{blocking, unless_cancelled};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::call::{Call, Job, Work};
use crate::models::{Offer, named, offers, rfc_3339};
use crate::reading::fields_of;

/// The release whose API this follows. Clients compare it with the one that they need.
const OLLAMA_VERSION: &str = "0.13.0";

struct Showing(String);

pub async fn version(call: Call) -> Response {
    call.answer(json!({ "version": OLLAMA_VERSION, "plimsoll": env!("CARGO_PKG_VERSION") }))
}

pub async fn tags(call: Call) -> Response {
    call.conclude(
        offers(&call.served.api)
            .await
            .map(|all| json!({ "models": all.iter().map(entry).collect::<Value>() })),
    )
}

pub async fn ps(call: Call) -> Response {
    call.conclude(offers(&call.served.api).await.map(|all| {
        // A preset may be another name for a model that is listed.
        let is_first = |offer: &&Offer| {
            all.iter().find(|it| it.spec == offer.spec).is_some_and(|it| it.name == offer.name)
        };
        let loaded = |offer: &Offer| {
            let (loaded, mut entry) = (&offer.running.as_ref()?.loaded, entry(offer));
            let held = |on_cpu| {
                loaded
                    .allocations
                    .iter()
                    .filter(move |it| (it.name == CPU) == on_cpu)
                    .map(|it| it.buffer_bytes())
            };
            let [in_ram, in_vram] = [true, false].map(|on_cpu| held(on_cpu).sum::<u64>());
            (entry["size"], entry["size_vram"]) = (json!(in_ram + in_vram), json!(in_vram));
            (entry["context_length"], entry["expires_at"]) = (json!(loaded.context_tokens), Value::Null);
            Some(entry)
        };
        json!({ "models": all.iter().filter(is_first).filter_map(loaded).collect::<Value>() })
    }))
}

pub async fn show(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let fields = fields_of(body)?;
        Ok(Showing(fields["model"].as_str().or(fields["name"].as_str()).unwrap_or_default().into()))
    })
    .await
}

impl Work for Showing {
    async fn run(self, Job { api, cancel, .. }: &mut Job) -> Result<Option<Value>> {
        let shown = unless_cancelled(cancel, async {
            let offer = named(api, &self.0).await?;
            let path = offer.spec.model().unwrap_or_default();
            let model = blocking(move || inspect(&path)).await?;
            let facts = if offer.is_chat() {
                Some(api.runtime.tokenizer(&offer.spec).describe().await?)
            } else {
                None
            };
            let sees = offer.spec.settings().get(&keys::MMPROJ).is_some()
                || offer.row.as_ref().is_some_and(|row| row.abilities.contains(&Ability::Vision));
            let capabilities = [
                ("completion", offer.is_chat()),
                // Plimsoll has a way to give tools to any model.
                ("tools", offer.is_chat()),
                ("insert", facts.as_ref().is_some_and(|facts| facts.can_infill)),
                ("vision", sees),
                ("thinking", model.reasons),
                ("embedding", model.is_embedder && !model.is_reranker),
            ];
            let own = |key: &str| format!("{}.{key}", model.architecture);
            Ok(json!({
                "modelfile": "", "parameters": "", "template": facts.map(|facts| facts.chat_template).unwrap_or_default(),
                "details": details(Some(&model.architecture), model.quantization.as_ref()),
                "model_info": {
                    "general.architecture": model.architecture, "general.basename": offer.name,
                    own("context_length"): offer.planned_context(api).await,
                    own("embedding_length"): model.hidden_size, own("block_count"): model.layers,
                },
                "capabilities": capabilities.iter().filter(|(_, has)| *has).map(|(name, _)| *name).collect::<Value>(),
                "modified_at": rfc_3339(offer.modified_seconds()),
            }))
        });
        shown.await.map(Some)
    }
}

fn entry(offer: &Offer) -> Value {
    let (row, model) = (offer.row.as_ref(), offer.running.as_ref().map(|running| &running.planned.model));
    let size = row.map(|row| row.size_bytes).or(model.map(|model| model.size_bytes));
    let architecture =
        row.and_then(|row| row.architecture.as_ref()).or(model.map(|model| &model.architecture));
    // Clients tell models apart by it. The file's own checksum would take minutes.
    let digest = Sha256::digest(format!("{} {size:?} {}", offer.name, offer.modified_seconds()));
    json!({
        "name": offer.name, "model": offer.name, "modified_at": rfc_3339(offer.modified_seconds()), "size": size,
        "digest": format!("{digest:x}"), "details": details(architecture, row.and_then(|row| row.quantization.as_ref())),
    })
}

/// What is not known is empty, as in Ollama.
fn details(architecture: Option<&String>, quantization: Option<&String>) -> Value {
    json!({
        "parent_model": "", "format": "gguf", "family": architecture.map_or("", String::as_str),
        "families": Vec::from_iter(architecture), "parameter_size": "", "quantization_level": quantization.map_or("", String::as_str),
    })
}
