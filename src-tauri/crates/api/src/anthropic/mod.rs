//! `/v1/messages` and its `count_tokens`.

mod request;
mod response;

use axum::body::Body;
use axum::response::Response;
use plimsoll_core::{Failure, Result, keys};
use plimsoll_tasks::unless_cancelled;
use serde_json::{Value, json};

use self::response::Message;
use crate::call::{Call, Job, Work};
use crate::generation::{Asked, Generation};
use crate::service::Choice;

struct Counting(Asked);

pub async fn create(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let asked = request::read(body)?;
        let most_tokens = asked
            .sampling
            .get(&keys::N_PREDICT)
            .ok_or_else(|| Failure::invalid("max_tokens is required."))?;
        Ok(Generation { asked, writer: Message::new(most_tokens) })
    })
    .await
}

pub async fn count_tokens(call: Call, body: Body) -> Response {
    call.serve(body, |body| request::read(body).map(Counting)).await
}

impl Work for Counting {
    async fn run(self, job: &mut Job) -> Result<Option<Value>> {
        let Asked { model, conversation, sampling, .. } = self.0;
        let counted = unless_cancelled(&job.cancel, async {
            let Choice { name, target, .. } = job.api.choose(&model).await?;
            let sampling = target.sampling.for_request(&sampling)?;
            Ok((
                name,
                job.api.runtime.count(&target.spec, &job.client, conversation, &sampling).await?.tokens,
            ))
        });
        let (name, tokens) = counted.await?;
        (job.log.model, job.log.prompt_tokens) = (Some(name), Some(tokens));
        Ok(Some(json!({ "input_tokens": tokens })))
    }
}
