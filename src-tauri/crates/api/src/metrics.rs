//! `/metrics`, in Prometheus's text format and under llama-server's names, so that its dashboards work.

use std::collections::BTreeMap;
use std::fmt::Write;

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use plimsoll_core::chat::{Reply, Usage};

use crate::call::Served;
use crate::open_requests::RequestStage;

type Counter = (&'static str, &'static str, fn(&Usage) -> f64);

const COUNTERS: [Counter; 5] = [
    ("prompt_tokens_total", "Tokens of prompts that were read.", |it| {
        (it.prompt_tokens - it.reused_tokens).into()
    }),
    ("prompt_tokens_cached_total", "Tokens of prompts that were reused.", |it| it.reused_tokens.into()),
    ("prompt_seconds_total", "Time spent on reading prompts.", |it| it.prompt_seconds),
    ("tokens_predicted_total", "Tokens that were written.", |it| it.generated_tokens.into()),
    ("tokens_predicted_seconds_total", "Time spent on writing.", |it| it.generation_seconds),
];

/// Of the API's replies since the program started, by model.
#[derive(Default)]
pub struct Totals(Mutex<BTreeMap<String, [f64; COUNTERS.len()]>>);

impl Totals {
    pub fn add(&self, model: &str, replies: &[Reply]) {
        let mut all = self.0.lock();
        for (total, (_, _, of)) in all.entry(model.into()).or_default().iter_mut().zip(COUNTERS) {
            *total += replies.iter().map(|reply| of(&reply.usage)).sum::<f64>();
        }
    }
}

/// It is not logged, since it is asked for every few seconds.
pub async fn show(State(Served { api, .. }): State<Served>) -> Response {
    let mut text = String::new();
    let mut add = |name: &str, kind: &str, help: &str, samples: Vec<(Option<&str>, f64)>| {
        let _ = writeln!(text, "# HELP llamacpp:{name} {help}\n# TYPE llamacpp:{name} {kind}");
        for (model, value) in samples {
            let escaped =
                model.map(|model| model.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
            let label = escaped.map(|model| format!("{{model=\"{model}\"}}")).unwrap_or_default();
            let _ = writeln!(text, "llamacpp:{name}{label} {value}");
        }
    };
    let totals = api.totals.0.lock().clone();
    for (place, (name, help, _)) in COUNTERS.into_iter().enumerate() {
        add(name, "counter", help, totals.iter().map(|(model, all)| (Some(&**model), all[place])).collect());
    }
    let open = api.open_requests.list();
    let waiting = open.iter().filter(|request| matches!(request.stage, RequestStage::Waiting)).count();
    add(
        "requests_processing",
        "gauge",
        "Requests that are being served.",
        vec![(None, (open.len() - waiting) as f64)],
    );
    add("requests_deferred", "gauge", "Requests that are waiting.", vec![(None, waiting as f64)]);
    // One model may be loaded twice, with other settings.
    let mut caches = BTreeMap::<String, [f64; 2]>::new();
    for instance in api.runtime.instances().borrow().iter() {
        if let Some(running) = &instance.running {
            let [used, all] = caches.entry(instance.name()).or_default();
            *used += f64::from(running.cached_tokens());
            *all += f64::from(running.loaded.context_tokens);
        }
    }
    let of_caches =
        |value: fn(&[f64; 2]) -> f64| caches.iter().map(|(model, it)| (Some(&**model), value(it))).collect();
    add("kv_cache_tokens", "gauge", "Tokens in the KV cache.", of_caches(|[used, _]| *used));
    add(
        "kv_cache_usage_ratio",
        "gauge",
        "The share of the KV cache in use.",
        of_caches(|[used, all]| used / all),
    );
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text).into_response()
}
