//! What `plimsoll serve` prints while it runs: each model's state, and each request.

use std::collections::BTreeMap;

use plimsoll_api::{Api, LoggedRequest};
use plimsoll_core::{Code, Failure};
use plimsoll_runtime::{Instance, InstanceId, Runtime, Stage};
use serde_json::json;

use crate::output::{Output, note};
use crate::plan::tell_choices;

/// What has been told already.
#[derive(Default)]
pub struct Told {
    request: u64,
    models: BTreeMap<InstanceId, ToldModel>,
}

#[derive(Default)]
struct ToldModel {
    status: String,
    failure: Option<Failure>,
}

impl Told {
    pub async fn follow(mut self, runtime: &Runtime, api: &Api) {
        let (mut instances, mut log) = (runtime.instances(), api.log());
        loop {
            let all = instances.borrow_and_update().clone();
            all.iter().for_each(|instance| self.tell_model(instance));
            self.models.retain(|id, _| all.iter().any(|instance| instance.id == *id));
            let new: Vec<_> =
                log.borrow_and_update().0.iter().take_while(|it| it.number > self.request).cloned().collect();
            new.iter().rev().for_each(|request| self.tell_request(request));
            tokio::select! {
                _ = instances.changed() => {}
                _ = log.changed() => {}
            }
        }
    }

    pub fn tell_failure(failure: &Failure) {
        if failure.code != Code::Cancelled {
            Output { json: false }.failure(failure);
        }
    }

    fn tell_model(&mut self, instance: &Instance) {
        let Some(planned) = instance.planned.as_ref().filter(|_| instance.stage != Stage::Waiting) else {
            return;
        };
        let (name, told) = (&planned.model.name, self.models.entry(instance.id).or_default());
        let check = match instance.check.as_ref().map(|check| check.report.verdict) {
            Some(Some(verdict)) => format!(" Its check: {}.", json!(verdict).as_str().unwrap_or_default()),
            Some(None) => {
                " Long prompts wait until the model has been checked. --skip-check skips the check.".into()
            }
            None => String::new(),
        };
        let status = match (&instance.stage, &instance.running) {
            (_, Some(running)) => format!("Loaded {name} on {}.{check}", running.loaded.backend),
            (Stage::Loading { .. }, _) => format!("Loading {name}."),
            (Stage::Failed(_), _) => format!("{name} has failed."),
            _ if told.status.is_empty() => return,
            _ => format!("Unloaded {name}."),
        };
        if status != told.status {
            if instance.running.is_some() && !told.status.starts_with("Loaded") {
                tell_choices(&planned.plan);
            }
            note(&status);
            told.status = status;
        }
        let failure = if let Stage::Failed(death) = &instance.stage {
            Some(&death.failure)
        } else {
            instance.check_error()
        };
        if failure != told.failure.as_ref() {
            told.failure = failure.inspect(|failure| Self::tell_failure(failure)).cloned();
        }
    }

    fn tell_request(&mut self, request: &LoggedRequest) {
        self.request = request.number;
        let details = [
            request.model.clone(),
            request.prompt_tokens.map(|tokens| format!("{tokens} tokens in")),
            request.generated_tokens.map(|tokens| format!("{tokens} out")),
            request.code.map(|code| code.to_string()),
            request.remark.clone(),
        ];
        let details: String = details.into_iter().flatten().map(|detail| format!(", {detail}")).collect();
        note(&format!("{} {}, {:.1} s{details}", request.status, request.route, request.seconds));
    }
}
