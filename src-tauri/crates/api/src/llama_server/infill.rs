//! `/infill`: the text that belongs at an editor's cursor.

use std::collections::BTreeSet;

use axum::body::Body;
use axum::response::Response;
use plimsoll_core::chat::{Conversation, Delta, FinishReason, Reading, Reply};
use plimsoll_core::tokens::{Infill, RawPrompt};
use plimsoll_core::{Failure, Settings};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::call::Call;
use crate::generation::{Answerer, Asked, Generation, Writer, timings, with_notes};
use crate::reading::parse;
use crate::{constraints, unsupported};

#[derive(Deserialize)]
struct Request {
    input_prefix: String,
    input_suffix: String,
    /// The cursor's line, up to the cursor.
    prompt: Option<String>,
    input_extra: Option<Vec<File>>,
    n_indent: Option<usize>,
    t_max_predict_ms: Option<f64>,
    /// The only fields that the answer is to have, each as a path such as `timings/prompt_n`.
    response_fields: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct File {
    filename: Option<String>,
    text: String,
}

#[derive(Default)]
struct Middle {
    model: String,
    /// The reply ends before a line that is indented by less.
    least_indent: usize,
    /// After so long a writing, it ends once it has a whole line.
    most_seconds: Option<f64>,
    fields: Vec<String>,
    written: String,
    sent: usize,
}

pub async fn infill(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let (request, fields): (Request, _) = parse(body)?;
        let Request {
            input_prefix,
            input_suffix: suffix,
            prompt,
            input_extra,
            n_indent,
            t_max_predict_ms,
            response_fields,
        } = request;
        let files =
            input_extra.into_iter().flatten().map(|it| (it.filename.unwrap_or_default(), it.text)).collect();
        let infill = Infill { prefix: input_prefix + &prompt.unwrap_or_default(), suffix, files };
        let mut conversation =
            Conversation { raw: Some(RawPrompt::Infill(infill)), ..Conversation::default() };
        // llama.vim and llama.vscode always send it, so it cannot be refused.
        if !fields["samplers"].is_null() {
            conversation.add_note("samplers was not used, because Plimsoll does not support it.");
        }
        constraints::apply(&mut conversation, &fields)?;
        let fields = unsupported::without(fields, &["samplers", "t_max_predict_ms", "n_indent"]);
        let writer = Middle {
            least_indent: n_indent.unwrap_or(0),
            most_seconds: t_max_predict_ms.filter(|most| *most > 0.0).map(|most| most / 1000.0),
            fields: response_fields.unwrap_or_default(),
            ..Middle::default()
        };
        Ok::<_, Failure>(Generation {
            asked: Asked::one(&fields, conversation, Settings::default())?,
            writer,
        })
    })
    .await
}

impl Middle {
    /// What no later text can take back, and whether a line has left the block.
    fn kept<'a>(&self, text: &'a str, is_whole: bool) -> (&'a str, bool) {
        for start in text.match_indices('\n').map(|(at, _)| at + 1) {
            let line = &text[start..];
            let rest = line.trim_start_matches([' ', '\t']);
            let is_short = line.len() - rest.len() < self.least_indent;
            if is_short && !rest.starts_with(['\n', '\r']) && !(is_whole && rest.is_empty()) {
                return (&text[..start], !rest.is_empty());
            }
        }
        (text, false)
    }

    fn last(&self, reply: &Reply, from: usize) -> Value {
        let (text, has_left_block) = self.kept(&reply.text, true);
        let stop_type = match (reply.finish_reason, &reply.stop_string) {
            _ if has_left_block => "limit",
            (FinishReason::Length, _) => "limit",
            (_, Some(_)) => "word",
            (_, None) => "eos",
        };
        let usage = &reply.usage;
        let answer = json!({
            "content": text.get(from..).unwrap_or_default(), "model": self.model, "stop": true, "stop_type": stop_type,
            "stopping_word": reply.stop_string.as_deref().unwrap_or_default(), "truncated": false,
            "tokens_evaluated": usage.prompt_tokens, "tokens_predicted": usage.generated_tokens,
            "tokens_cached": usage.prompt_tokens + usage.generated_tokens, "timings": timings(reply),
        });
        let chosen = |path: &String| Some((path.clone(), answer.pointer(&format!("/{path}"))?.clone()));
        let chosen: Map<_, _> =
            self.fields.iter().collect::<BTreeSet<_>>().into_iter().filter_map(chosen).collect();
        with_notes(if self.fields.is_empty() { answer } else { chosen.into() }, &reply.notes())
    }
}

impl Writer for Middle {
    fn whole(&mut self, answerer: &Answerer, replies: &[Reply]) -> Value {
        self.model.clone_from(&answerer.model);
        self.last(&replies[0], 0)
    }

    fn begin(&mut self, answerer: &Answerer, _: Reading) -> Vec<Value> {
        self.model.clone_from(&answerer.model);
        Vec::new()
    }

    fn has_enough(&mut self, delta: &Delta) -> bool {
        self.written += &delta.text;
        let is_late = self.most_seconds.is_some_and(|most| delta.usage.generation_seconds > most);
        is_late && self.written.contains('\n') || self.kept(&self.written, false).1
    }

    fn add(&mut self, _: usize, _: &Delta) -> Vec<Value> {
        let new = &self.kept(&self.written, false).0[self.sent..];
        self.sent += new.len();
        Vec::from_iter((!new.is_empty()).then(|| json!({ "content": new, "stop": false })))
    }

    fn end(&mut self, replies: &[Reply]) -> Vec<Value> {
        vec![self.last(&replies[0], self.sent)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_ends_before_a_line_that_leaves_its_block_and_nothing_sent_is_taken_back() {
        let (middle, text) = (Middle { least_indent: 2, ..Middle::default() }, "a\n  b\n\n   c\n d\n  e");
        assert_eq!(middle.kept(text, true), ("a\n  b\n\n   c\n", true));
        let kept: Vec<_> = (0..text.len()).map(|end| middle.kept(&text[..end], false).0).collect();
        assert!(kept.windows(2).all(|pair| pair[1].starts_with(pair[0])), "{kept:?}");
    }
}
