//! The embedding model that documents are searched with.

use std::path::Path;
use std::time::Duration;

use plimsoll_core::chat::EmbeddingInput;
use plimsoll_core::tokens::Span;
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Result, Settings, keys};
use plimsoll_library::catalogue::{Ability, Entry};
use plimsoll_runtime::{Client, Lease, ModelSpec, Runtime};
use plimsoll_tasks::CancellationToken;

use crate::{Collection, Report, StepKind};

/// A larger one is used only if the user has chosen it, since it might take the chat model's place.
const MOST_UNCHOSEN_BYTES: u64 = 1024 * MIB;
const BATCH: usize = 16;
const IDLE_INTERVAL: Duration = Duration::from_millis(200);
/// A word of a model's name, and what it was trained to see before a question and before a passage.
const PREFIXES: [(&str, [&str; 2]); 3] = [
    ("nomic", ["search_query: ", "search_document: "]),
    ("e5", ["query: ", "passage: "]),
    ("embeddinggemma", ["task: search result | query: ", "title: none | text: "]),
];

#[derive(Clone)]
pub struct Embedder {
    pub name: String,
    /// Vectors are comparable only under one key.
    pub(crate) key: String,
    runtime: Runtime,
    spec: ModelSpec,
    prefixes: [&'static str; 2],
}

impl Embedder {
    /// That of the setting `embedding-model`, or else the smallest in the library.
    pub fn choose(runtime: &Runtime, settings: &Settings, library: &[Entry]) -> Option<Self> {
        let is_usable = |entry: &&Entry| {
            entry.abilities.contains(&Ability::Embeddings)
                && entry.problem.is_none()
                && entry.size_bytes <= MOST_UNCHOSEN_BYTES
        };
        let smallest =
            || library.iter().filter(is_usable).min_by_key(|entry| (entry.size_bytes, &entry.path));
        let path = settings.get(&keys::EMBEDDING_MODEL).or_else(|| Some(smallest()?.path.clone()))?;
        let listed = library.iter().find(|entry| entry.path == path);
        Some(Self::at(runtime, &path, settings, listed.map_or(0, |entry| entry.size_bytes)))
    }

    fn at(runtime: &Runtime, path: &Path, settings: &Settings, bytes: u64) -> Self {
        let name = plimsoll_library::name_by_path(path);
        let has_word =
            |word: &str| name.to_lowercase().split(|it: char| !it.is_alphanumeric()).any(|own| own == word);
        Self {
            prefixes: PREFIXES
                .iter()
                .find(|(word, _)| has_word(word))
                .map_or(["", ""], |(_, prefixes)| *prefixes),
            key: format!("{name} {bytes}"),
            runtime: runtime.clone(),
            spec: ModelSpec::embedder(path, settings),
            name,
        }
    }

    /// Gives a vector to each passage that has none. If it is dropped, those that are done stay so.
    pub async fn update(&self, collection: &Collection, report: &Report) -> Result<()> {
        let (key, mut last) = (self.key.clone(), 0);
        let (mut done, total) = collection.with_index(move |index| index.vectors(&key)).await?;
        loop {
            let key = self.key.clone();
            let passages =
                collection.with_index(move |index| index.lacking_vectors(&key, last, BATCH)).await?;
            let Some((id, _)) = passages.last() else { return Ok(()) };
            report(StepKind::IndexingMeaning.at(done.into(), total.into()));
            (last, done) = (*id, done + passages.len() as u32);
            // Two engines that share the cores slow each other many times over.
            while !self.runtime.host.is_idle() {
                tokio::time::sleep(IDLE_INTERVAL).await;
            }
            let (lease, mut vectors) =
                (self.runtime.acquire(&self.spec, &Client::program("Indexing")).await?, Vec::new());
            for (id, text) in passages {
                vectors.push((id, embed(&lease, self.prefixes[1], text.trim()).await?));
            }
            let key = self.key.clone();
            collection.with_index(move |index| index.put_vectors(&key, &vectors)).await?;
        }
    }

    pub(crate) async fn embed_question(&self, question: &str) -> Result<Vec<f32>> {
        embed(
            &self.runtime.acquire(&self.spec, &Client::person("A search")).await?,
            self.prefixes[0],
            question,
        )
        .await
    }
}

/// A text that is too long for the model gets the mean of its parts' vectors.
async fn embed(lease: &Lease, prefix: &str, text: &str) -> Result<Vec<f32>> {
    let (mut parts, mut sum) = (vec![text], Vec::<f32>::new());
    while let Some(part) = parts.pop() {
        let input = EmbeddingInput::Texts(vec![vec![Span::Text(format!("{prefix}{part}"))]]);
        let (first, second) = part.split_at(part.floor_char_boundary(part.len() / 2));
        match lease.embed(input, &CancellationToken::new()).await {
            Err(failure) if failure.code == Code::ContextFull && !first.is_empty() => {
                parts.extend([first, second])
            }
            embedded => {
                let vector = embedded?.vectors.concat();
                sum.resize(vector.len(), 0.0);
                sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value);
            }
        }
    }
    let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    Ok(sum.into_iter().map(|value| value / length).collect())
}
