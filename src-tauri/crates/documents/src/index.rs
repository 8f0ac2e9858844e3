//! One SQLite file with the passages of some documents, their words and their vectors. Every call blocks.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use plimsoll_core::chat::Source;
use rusqlite::{Connection, OptionalExtension, Result, TransactionBehavior};
use serde::Serialize;

use crate::passages::{self, PASSAGE_TOKENS};
use crate::words;

/// Another process may be indexing a large document.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Index(Connection);

/// A file, as the index tells it from others and from its earlier self.
pub struct Document {
    pub place: String,
    pub name: String,
    pub stamp: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, ts_rs::TS)]
pub struct Contents {
    /// Those that could be read.
    pub files: u32,
    pub passages: u32,
    pub text_bytes: u64,
    /// Why each of the others could not.
    pub problems: Vec<String>,
}

/// A passage's id, and its score. Higher is better.
pub type Hit = (i64, f32);

impl Index {
    pub fn open(path: &Path) -> Result<Self> {
        let db = Connection::open(path)?;
        db.busy_timeout(PATIENCE)?;
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON",
        )?;
        db.execute_batch(include_str!("index.sql"))?;
        Ok(Self(db))
    }

    /// By place: each document's name and stamp.
    pub fn known(&self) -> Result<HashMap<String, (String, String)>> {
        let mut query = self.0.prepare("SELECT place, name, stamp FROM documents")?;
        query.query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?.collect()
    }

    /// In place of its earlier self, and whole or not at all. `text` is an error for a file that could not be read.
    /// `go_on` gets the bytes done so far.
    pub fn put(
        &mut self,
        Document { place, name, stamp }: &Document,
        text: std::result::Result<&str, &str>,
        go_on: &mut dyn FnMut(usize) -> bool,
    ) -> Result<()> {
        let db = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        delete(&db, place)?;
        let (problem, text) = (text.err(), text.unwrap_or_default());
        db.prepare_cached(
            "INSERT INTO documents (place, name, stamp, bytes, problem) VALUES (?, ?, ?, ?, ?)",
        )?
        .execute((place, name, stamp, text.len() as i64, problem))?;
        let (document, mut done) = (db.last_insert_rowid(), 0);
        for passage in passages::split(text, PASSAGE_TOKENS) {
            let id = db
                .prepare_cached("INSERT INTO passages (document, page, text) VALUES (?, ?, ?)")?
                .insert((document, passage.page, passage.text))?;
            db.prepare_cached("INSERT INTO words (rowid, text) VALUES (?, ?)")?
                .execute((id, &*words::spaced(passage.text)))?;
            done += passage.text.len();
            if !go_on(done) {
                return Ok(());
            }
        }
        db.commit()
    }

    /// Nothing of them stays in the file.
    pub fn purge(&mut self, places: &[&String]) -> Result<()> {
        if places.is_empty() {
            return Ok(());
        }
        let db = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        places.iter().try_for_each(|place| delete(&db, place))?;
        db.execute("INSERT INTO words (words) VALUES ('optimize')", [])?;
        db.commit()?;
        self.0.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
    }

    pub fn contents(&self) -> Result<Contents> {
        let (files, text_bytes): (u32, i64) = self.0.query_row(
            "SELECT count(*), coalesce(sum(bytes), 0) FROM documents WHERE problem IS NULL",
            [],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )?;
        let mut query =
            self.0.prepare("SELECT problem FROM documents WHERE problem NOT NULL ORDER BY name")?;
        let problems = query.query_map([], |row| row.get(0))?.collect::<Result<_>>()?;
        Ok(Contents { files, passages: self.passages()?, text_bytes: text_bytes as u64, problems })
    }

    /// The name and the text of each document that could be read.
    pub fn texts(&self) -> Result<Vec<(String, String)>> {
        let mut query = self.0.prepare(
            "SELECT name, group_concat(text, '' ORDER BY passages.id) FROM documents
             JOIN passages ON document = documents.id GROUP BY documents.id ORDER BY name, place",
        )?;
        query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
    }

    pub fn source(&self, passage: i64) -> Result<Option<Source>> {
        let mut query = self.0.prepare_cached(
            "SELECT name, page, text FROM passages JOIN documents ON documents.id = document WHERE passages.id = ?",
        )?;
        let source = |row: &rusqlite::Row| {
            let text = row.get::<_, String>(2)?.trim().to_owned();
            Ok(Source { file: row.get(0)?, page: row.get(1)?, text, is_notes: false })
        };
        query.query_row([passage], source).optional()
    }

    pub fn first_passages(&self, most: usize) -> Result<Vec<i64>> {
        let mut query = self.0.prepare("SELECT id FROM passages ORDER BY id LIMIT ?")?;
        query.query_map([most as i64], |row| row.get(0))?.collect()
    }

    /// By BM25. A word that half of the passages have counts for nothing there, and would take most of the time.
    pub fn by_words(&self, question: &str, most: usize) -> Result<Vec<Hit>> {
        let (all, half) = (words::of_question(question), self.passages()?.div_ceil(2).max(most as u32));
        let mut count =
            self.0.prepare("SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)")?;
        let mut telling = Vec::new();
        for word in &all {
            if count.query_row((word, half), |row| row.get::<_, u32>(0))? < half {
                telling.push(word.as_str());
            }
        }
        let expression = if telling.is_empty() { all.join(" OR ") } else { telling.join(" OR ") };
        if expression.is_empty() {
            return Ok(Vec::new());
        }
        let mut query = self.0.prepare(
            "SELECT rowid, -bm25(words) AS score FROM words WHERE words MATCH ? ORDER BY score DESC LIMIT ?",
        )?;
        query.query_map((expression, most as i64), |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
    }

    /// By the cosine. The vectors are gone through one at a time, so memory does not grow with their number.
    pub fn by_vector(&self, model: &str, vector: &[f32], most: usize) -> Result<Vec<Hit>> {
        let (own_scale, own) = quantized(vector);
        let mut query = self.0.prepare("SELECT passage, vector FROM vectors WHERE model = ?")?;
        let (mut rows, mut best) = (query.query([model])?, Vec::<Hit>::new());
        while let Some(row) = rows.next()? {
            let Some((scale, values)) = row.get_ref(1)?.as_blob()?.split_first_chunk() else { continue };
            let products =
                own.iter().zip(values).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
            let score = products.sum::<i32>() as f32 * own_scale * f32::from_le_bytes(*scale);
            let place = best.partition_point(|(_, other)| *other >= score);
            if place < most {
                best.insert(place, (row.get(0)?, score));
                best.truncate(most);
            }
        }
        Ok(best)
    }

    /// How many passages have a vector of `model`, and how many there are.
    pub fn vectors(&self, model: &str) -> Result<(u32, u32)> {
        let done =
            self.0.query_row("SELECT count(*) FROM vectors WHERE model = ?", [model], |row| row.get(0))?;
        Ok((done, self.passages()?))
    }

    pub fn lacking_vectors(&self, model: &str, after: i64, most: usize) -> Result<Vec<(i64, String)>> {
        let mut query = self.0.prepare(
            "SELECT id, text FROM passages WHERE id > ?2
             AND NOT EXISTS (SELECT 1 FROM vectors WHERE passage = id AND model = ?1) ORDER BY id LIMIT ?3",
        )?;
        query.query_map((model, after, most as i64), |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
    }

    pub fn put_vectors(&mut self, model: &str, vectors: &[(i64, Vec<f32>)]) -> Result<()> {
        let db = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (passage, vector) in vectors {
            let (scale, values) = quantized(vector);
            db.prepare_cached("INSERT OR IGNORE INTO vectors SELECT ?, id, ? FROM passages WHERE id = ?")?
                .execute((model, [&scale.to_le_bytes()[..], &values].concat(), passage))?;
        }
        db.commit()
    }

    fn passages(&self) -> Result<u32> {
        self.0.query_row("SELECT count(*) FROM passages", [], |row| row.get(0))
    }
}

fn delete(db: &Connection, place: &str) -> Result<()> {
    let own = "SELECT passages.id FROM documents JOIN passages ON document = documents.id WHERE place = ?";
    db.prepare_cached(&format!("DELETE FROM words WHERE rowid IN ({own})"))?.execute([place])?;
    db.prepare_cached("DELETE FROM documents WHERE place = ?")?.execute([place]).map(drop)
}

fn quantized(vector: &[f32]) -> (f32, Vec<u8>) {
    let scale = vector.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / 127.0;
    (scale, vector.iter().map(|value| ((value / scale).round() as i8).cast_unsigned()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn put(index: &mut Index, name: &str, text: &str) {
        let document = Document { place: name.into(), name: name.into(), stamp: String::new() };
        index.put(&document, Ok(text), &mut |_| true).unwrap();
    }

    fn found(index: &Index, question: &str) -> Vec<(String, Option<u32>)> {
        let hits = index.by_words(question, 5).unwrap().into_iter();
        hits.map(|(id, _)| index.source(id).unwrap().unwrap()).map(|it| (it.file, it.page)).collect()
    }

    #[test]
    fn words_are_found_in_other_forms_and_scripts_and_are_never_operators() {
        let mut index = Index::open(Path::new(":memory:")).unwrap();
        put(&mut index, "a", "Nothing here.\u{c}\u{c}The ships were moored at the café's o\u{FB03}ce.\u{c}");
        put(&mut index, "b", "今日の満潮は正午です");
        for question in ["mooring ship?", "CAFE", "office", r#"ship" NEAR( -x AND * text:"#] {
            assert_eq!(found(&index, question), [("a".into(), Some(3))], "{question}");
        }
        assert_eq!(found(&index, "満潮はいつ"), [("b".into(), None)]);
        assert_eq!(found(&index, "?!"), []);
    }

    #[test]
    fn a_document_is_replaced_whole_or_not_at_all_and_a_purged_one_leaves_no_trace() {
        let folder = tempfile::tempdir().unwrap();
        let mut index = Index::open(&folder.path().join("index")).unwrap();
        put(&mut index, "a", "zebrafish");
        put(&mut index, "b", "harbour");
        let changed = Document { place: "a".into(), name: "a".into(), stamp: "new".into() };
        index.put(&changed, Ok("other"), &mut |_| false).unwrap();
        assert_eq!(index.texts().unwrap()[0].1, "zebrafish");
        index.purge(&[&"a".into()]).unwrap();
        for file in std::fs::read_dir(folder.path()).unwrap() {
            assert!(
                !String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains("ebrafish")
            );
        }
        assert_eq!(found(&index, "harbour zebrafish"), [("b".into(), None)]);
    }
}
