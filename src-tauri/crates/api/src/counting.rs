//! How many tokens a request's prompt has, in whichever API.

use plimsoll_core::Result;
use plimsoll_tasks::unless_cancelled;
use serde_json::{Value, json};

use crate::call::{Job, Work};
use crate::generation::Asked;
use crate::service::Choice;

pub struct Counting {
    pub asked: Asked,
    /// What the answer has beside the count.
    pub fields: Value,
}

impl Counting {
    pub fn for_openai(asked: Asked) -> Self {
        Self { asked, fields: json!({ "object": "response.input_tokens" }) }
    }
}

impl Work for Counting {
    async fn run(mut self, job: &mut Job) -> Result<Option<Value>> {
        let Asked { model, mut conversations, sampling, .. } = self.asked;
        let counted = unless_cancelled(&job.cancel, async {
            let Choice { name, target, .. } = job.api.choose(&model).await?;
            let (conversation, sampling) = (conversations.remove(0), target.sampling.for_request(&sampling)?);
            Ok((
                name,
                job.api.runtime.count(&target.spec, &job.client, conversation, &sampling).await?.tokens,
            ))
        });
        let (name, tokens) = counted.await?;
        (job.log.model, job.log.prompt_tokens) = (Some(name), Some(tokens));
        self.fields["input_tokens"] = json!(tokens);
        Ok(Some(self.fields))
    }
}
