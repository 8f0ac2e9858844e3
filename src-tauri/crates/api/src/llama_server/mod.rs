//! The routes that only llama-server has.

mod infill;
mod rerank;
mod tokenizer;

use axum::extract::Query;
use axum::response::Response;
use plimsoll_core::settings::REQUEST_FIELDS;
use plimsoll_core::settings::find_spec;
use plimsoll_core::{Result, keys, rules};
use plimsoll_library::inspect;
use plimsoll_tasks::blocking;
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use self::infill::infill;
pub use self::rerank::rerank;
pub use self::tokenizer::{apply_template, detokenize, tokenize};
use crate::call::Call;
use crate::service::{Api, Choice};

#[derive(Deserialize)]
pub struct Naming {
    #[serde(default)]
    model: String,
}

pub async fn props(call: Call, Query(Naming { model }): Query<Naming>) -> Response {
    call.conclude(properties(&call.served.api, &model).await)
}

async fn properties(api: &Api, model: &str) -> Result<Value> {
    let Choice { name, target, is_named, .. } = api.choose(model).await?;
    let facts = api.runtime.tokenizer(&target.spec).describe().await?;
    let running = api.runtime.instance_of(&target.spec).and_then(|instance| instance.running);
    let path = target.spec.model().unwrap_or_default();
    let model = blocking(move || inspect(&path)).await?;
    let sampling = model.sampling.merged(&target.sampling);
    let parameter =
        |(field, key): &(&str, &str)| Some(((*field).to_owned(), json!(sampling.effective(find_spec(key)?))));
    Ok(json!({
        "model_alias": name,
        "plimsoll_is_named": is_named,
        "default_generation_settings": {
            "n_ctx": api.runtime.largest_context(&target.spec).await?,
            "params": REQUEST_FIELDS.iter().filter_map(parameter).collect::<Map<_, _>>(),
        },
        "n_ctx_train": model.trained_context,
        "total_slots": running.as_ref().map(|running| rules::slots(&running.planned.plan.settings)),
        "is_sleeping": running.is_none(),
        "modalities": { "vision": target.spec.settings().get(&keys::MMPROJ).is_some(), "audio": false },
        "chat_template": facts.chat_template,
        "bos_token": facts.first_token,
        "eos_token": facts.last_token,
        "build_info": concat!("plimsoll-", env!("CARGO_PKG_VERSION")),
    }))
}
