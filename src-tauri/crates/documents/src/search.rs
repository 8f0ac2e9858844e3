//! Finds the passages that answer a question: by their words, and by their meaning where there are vectors.

use std::collections::BTreeMap;

use plimsoll_core::chat::Source;
use plimsoll_core::{Code, Result};

use crate::{Collection, Embedder};

/// How many passages of each method are weighed against each other.
const CANDIDATES: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Method {
    Words,
    Meaning,
    Both,
}

/// The place of a collection in its list, and a passage's id there.
type Place = (usize, i64);

/// The best first. The collections must be up to date. `notes` gets what the user should know of the search.
pub async fn search(
    collections: &[Collection],
    (question, most): (&str, usize),
    (embedder, method): (Option<&Embedder>, Method),
    notes: &mut Vec<String>,
) -> Result<Vec<Source>> {
    let mut rankings = Vec::new();
    if method != Method::Meaning {
        rankings.push(by_words(collections, question).await?);
    }
    if let Some(embedder) = embedder.filter(|_| method != Method::Words && !question.trim().is_empty()) {
        let why = match by_meaning(collections, question, embedder).await {
            Ok(Some(ranking)) => {
                rankings.push(ranking);
                None
            }
            Ok(None) => Some("Plimsoll has not finished indexing them for search by meaning.".into()),
            Err(failure) if method == Method::Meaning || failure.code == Code::Cancelled => {
                return Err(failure);
            }
            Err(failure) => {
                Some(format!("the embedding model {} failed. {}", embedder.name, failure.message))
            }
        };
        notes.extend(why.map(|why| format!("The files were searched only by their words, because {why}")));
    }
    let mut sources = Vec::new();
    for (place, passage) in fused(rankings).into_iter().take(most) {
        sources.extend(source(&collections[place], passage).await?);
    }
    Ok(sources)
}

/// For a question that matches nothing.
pub(crate) async fn beginnings(collections: &[Collection], most: usize) -> Result<Vec<Source>> {
    let (mut sources, each) = (Vec::new(), most.div_ceil(collections.len().max(1)));
    for collection in collections {
        for passage in collection.with_index(move |index| index.first_passages(each)).await? {
            sources.extend(source(collection, passage).await?);
        }
    }
    Ok(sources)
}

async fn source(collection: &Collection, passage: i64) -> Result<Option<Source>> {
    let source = collection.with_index(move |index| index.source(passage)).await?;
    // The same text may have been indexed under another name.
    Ok(source.map(|it| {
        if collection.is_attachment() { Source { file: collection.name.clone(), ..it } } else { it }
    }))
}

async fn by_words(collections: &[Collection], question: &str) -> Result<Vec<(Place, f32)>> {
    let mut all = Vec::new();
    for (place, collection) in collections.iter().enumerate() {
        let question = question.to_owned();
        let hits = collection.with_index(move |index| index.by_words(&question, CANDIDATES)).await?;
        all.extend(hits.into_iter().map(|(passage, score)| ((place, passage), score)));
    }
    Ok(all)
}

/// None until every passage has its vector, since those that have one would crowd the others out.
async fn by_meaning(
    collections: &[Collection],
    question: &str,
    embedder: &Embedder,
) -> Result<Option<Vec<(Place, f32)>>> {
    for collection in collections {
        let key = embedder.key.clone();
        if collection.with_index(move |index| index.vectors(&key).map(|(done, total)| done < total)).await? {
            return Ok(None);
        }
    }
    let (vector, mut all) = (embedder.embed_question(question).await?, Vec::new());
    for (place, collection) in collections.iter().enumerate() {
        let (key, vector) = (embedder.key.clone(), vector.clone());
        let hits = collection.with_index(move |index| index.by_vector(&key, &vector, CANDIDATES)).await?;
        all.extend(hits.into_iter().map(|(passage, score)| ((place, passage), score)));
    }
    Ok(Some(all))
}

/// Each method's scores are stretched from 0 to 1, and then added. Unlike ranks, that keeps a clear winner ahead.
fn fused(rankings: Vec<Vec<(Place, f32)>>) -> Vec<Place> {
    let mut sums = BTreeMap::<Place, f32>::new();
    for ranking in rankings {
        let scores = || ranking.iter().map(|(_, score)| *score);
        let best = scores().fold(f32::MIN, f32::max);
        // With few candidates, any other passage scores nothing.
        let worst = scores().fold(if ranking.len() < CANDIDATES { 0.0 } else { f32::MAX }, f32::min);
        for (place, score) in &ranking {
            *sums.entry(*place).or_default() += (score - worst) / (best - worst).max(f32::MIN_POSITIVE);
        }
    }
    let mut ranked = Vec::from_iter(sums);
    ranked.sort_by(|one, other| other.1.total_cmp(&one.1));
    ranked.into_iter().map(|(place, _)| place).collect()
}
