//! `/v1/rerank`, in the shape of Jina's and Cohere's APIs, or of Text Embeddings Inference if it gives `texts`.

use axum::body::Body;
use axum::response::Response;
use plimsoll_core::Failure;
use plimsoll_core::chat::{EmbeddingInput, Embeddings};
use serde_json::{Value, json};

use crate::call::Call;
use crate::embeddings::{Embedding, MOST_INPUTS, usage};
use crate::reading::fields_of;

pub async fn rerank(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let fields = fields_of(body)?;
        let is_plain = !fields["texts"].is_null();
        let query =
            fields["query"].as_str().ok_or_else(|| Failure::invalid("query must be a text."))?.to_owned();
        let text_of = |document: &Value| Some(document.as_str().or(document["text"].as_str())?.to_owned());
        let documents = fields[if is_plain { "texts" } else { "documents" }].as_array();
        let documents: Vec<_> = (documents.filter(|all| (1..=MOST_INPUTS).contains(&all.len())))
            .and_then(|all| all.iter().map(text_of).collect())
            .ok_or_else(|| {
                Failure::invalid(format!("documents must be a list of 1 to {MOST_INPUTS} texts."))
            })?;
        let most = fields["top_n"].as_u64().map_or(usize::MAX, |most| most as usize);
        let returned =
            (fields["return_documents"] == true || fields["return_text"] == true).then(|| documents.clone());
        let write = move |model: &str, embeddings: Embeddings| {
            let mut scores: Vec<_> = embeddings.vectors.iter().flatten().enumerate().collect();
            scores.sort_by(|a, b| b.1.total_cmp(a.1));
            let result =
                |(index, score): (usize, &f32)| match (is_plain, returned.as_ref().map(|all| &all[index])) {
                    (true, None) => json!({ "index": index, "score": score }),
                    (true, Some(text)) => json!({ "index": index, "score": score, "text": text }),
                    (false, None) => json!({ "index": index, "relevance_score": score }),
                    (false, Some(text)) => {
                        json!({ "index": index, "relevance_score": score, "document": { "text": text } })
                    }
                };
            let results: Value = scores.into_iter().take(most).map(result).collect();
            if is_plain {
                results
            } else {
                json!({ "object": "list", "model": model, "results": results, "usage": usage(&embeddings) })
            }
        };
        Ok(Embedding::new(&fields, EmbeddingInput::Ranking { query, documents }, write))
    })
    .await
}
