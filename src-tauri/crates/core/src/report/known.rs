//! Keeps of a line only what is known to be safe in public: the phrases of llama.cpp, of the programs around it and
//! of Plimsoll, with the numbers and the names of code that go with them. All else becomes an ellipsis.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::words::{Kind, Word, listed, words};
use crate::diagnosis::{sign_in, stable_parts, wordings};
use crate::keys;

pub const ELLIPSIS: &str = "…";
/// Less than this is found by chance in any text.
const FEWEST_LETTERS: usize = 9;
const MOST_PUNCTUATION: usize = 6;
/// Outside a phrase, a number is a source line or the value of a variable.
const LONGEST_VALUE: usize = 7;

/// By their first part.
static PHRASES: LazyLock<HashMap<Part, Vec<Phrase>>> = LazyLock::new(|| {
    let of_diagnosis = wordings().flat_map(|sign| {
        let example = sign.replace(['«', '»'], "");
        let stable = stable_parts(sign).filter_map(|part| Phrase::telling(&words(part).0));
        stable.chain(runs_of_clauses(&example)).collect::<Vec<_>>()
    });
    let settings = keys::ALL.iter().map(|spec| spec.key).filter(|key| key.contains('-'));
    let written = listed(include_str!("phrases.txt")).chain(settings).map(|text| Phrase::new(&words(text).0));
    let mut phrases = HashMap::<_, Vec<_>>::new();
    for phrase in of_diagnosis.chain(written).filter(|phrase| !phrase.0.is_empty()) {
        phrases.entry(phrase.0[0].clone()).or_default().push(phrase);
    }
    phrases
});

#[derive(Clone, PartialEq, Eq, Hash)]
enum Part {
    AnyNumber,
    AnyName,
    Word(String),
}

/// Words in a row. Case and punctuation do not count.
struct Phrase(Vec<Part>);

impl Part {
    fn like(word: &Word) -> Self {
        match word.kind {
            Kind::Number => Self::AnyNumber,
            Kind::Name => Self::AnyName,
            Kind::Term | Kind::Other => Self::Word(word.lower.clone()),
        }
    }

    fn takes(&self, word: &Word) -> bool {
        match self {
            Self::AnyNumber => word.kind == Kind::Number,
            Self::AnyName => word.kind == Kind::Name,
            Self::Word(own) => *own == word.lower,
        }
    }
}

impl Phrase {
    /// A number stands for any number. A name stands for any name, if two plain words tell the phrase from others.
    fn new(example: &[Word]) -> Self {
        let has_wording = plain(example).count() >= 2;
        let part = |word: &Word| match word.kind {
            Kind::Name if !has_wording => Part::Word(word.lower.clone()),
            _ => Part::like(word),
        };
        Self(example.iter().map(part).collect())
    }

    /// None for words that a chat may well hold too.
    fn telling(example: &[Word]) -> Option<Self> {
        let is_long = plain(example).map(|word| word.text.len()).sum::<usize>() >= FEWEST_LETTERS;
        let is_coined = |word: &Word| {
            word.kind != Kind::Number
                && word.text.len() >= 6
                && word.text.chars().skip(1).any(|part| part.is_ascii_uppercase())
        };
        (is_long && plain(example).count() >= 2 || example.iter().any(is_coined)).then(|| Self::new(example))
    }

    fn starts(&self, words: &[Word]) -> bool {
        words.len() >= self.0.len() && self.0.iter().zip(words).all(|(part, word)| part.takes(word))
    }
}

fn plain<'a>(words: &'a [Word]) -> impl Iterator<Item = &'a Word<'a>> {
    words.iter().filter(|word| matches!(word.kind, Kind::Term | Kind::Other))
}

/// A real line has other prefixes, files and values than the example, between the same clauses.
fn runs_of_clauses(example: &str) -> Vec<Phrase> {
    let (words, _) = words(example);
    let is_break = |place: &usize| words.get(*place).is_none_or(|word| word.before != " ");
    let breaks: Vec<_> = (0..=words.len()).filter(is_break).collect();
    let runs = breaks
        .iter()
        .flat_map(|start| breaks.iter().filter(move |end| *end > start).map(move |end| *start..*end));
    runs.filter_map(|run| Phrase::telling(&words[run])).collect()
}

/// None if no part of the line is known. `public` are texts that may stay too, such as the path of the model.
pub fn known_part(line: &str, public: &[String]) -> Option<String> {
    let (words, end) = words(line);
    let is_kept = with_code(&words, in_phrases(&words, public));
    let text = is_kept.contains(&true).then(|| written(&words, &is_kept, end));
    // A sign may end within a word. What is kept must still lead to the same diagnosis.
    match sign_in(line) {
        Some(sign) if text.as_deref().and_then(sign_in) != Some(sign) => {
            Some(stable_parts(sign).collect::<Vec<_>>().join(&format!(" {ELLIPSIS} ")))
        }
        _ => text,
    }
}

fn in_phrases(line: &[Word], public: &[String]) -> Vec<bool> {
    let exactly =
        |text: &String| Phrase(words(text).0.into_iter().map(|word| Part::Word(word.lower)).collect());
    let public: Vec<_> = public.iter().map(exactly).collect();
    let mut is_kept = vec![false; line.len()];
    for (start, word) in line.iter().enumerate() {
        let firsts = [Part::like(word), Part::Word(word.lower.clone())];
        let phrases = firsts.iter().filter_map(|first| PHRASES.get(first)).flatten().chain(&public);
        let longest =
            phrases.filter(|phrase| phrase.starts(&line[start..])).map(|phrase| phrase.0.len()).max();
        is_kept[start..start + longest.unwrap_or(0)].fill(true);
    }
    // llama.cpp starts a line with the name of its function.
    if let [first, second, ..] = line {
        is_kept[0] |= first.kind == Kind::Name && first.text.contains('_') && second.before.starts_with(':');
    }
    is_kept
}

/// Adds the code on either side of a phrase, such as a tensor's name or the place and text of an assertion.
fn with_code(words: &[Word], mut is_kept: Vec<bool>) -> Vec<bool> {
    let mut is_code: Vec<bool> = Vec::new();
    for (place, word) in words.iter().enumerate() {
        let after = words.get(place + 1).map_or("", |next| next.before);
        is_code.push(match word.kind {
            Kind::Name => true,
            Kind::Term => {
                word.before.contains(['\'', '(', '=', '<', '>', '&', '|'])
                    || after.contains(['(', '[', '=', '<', '>'])
            }
            Kind::Number => {
                is_code.last() == Some(&true)
                    && word.before.contains([':', '=', '<', '>', '['])
                    && word.text.len() <= LONGEST_VALUE
            }
            Kind::Other => word.before.contains(')') && word.text == "failed",
        });
    }
    for place in 1..words.len() {
        is_kept[place] |= is_kept[place - 1] && is_code[place];
    }
    for place in (1..words.len()).rev() {
        is_kept[place - 1] |= is_kept[place] && is_code[place - 1];
    }
    is_kept
}

fn written(words: &[Word], is_kept: &[bool], end: &str) -> String {
    let (mut text, mut follows_gap) = (String::new(), false);
    for (word, is_kept) in words.iter().zip(is_kept) {
        if *is_kept || !follows_gap {
            text += &tidy(word.before);
            text += if *is_kept { word.text } else { ELLIPSIS };
        }
        follows_gap = !is_kept;
    }
    (text + &tidy(end)).trim().to_owned()
}

fn tidy(punctuation: &str) -> String {
    let mut signs: Vec<_> =
        punctuation.chars().map(|sign| if sign.is_whitespace() { ' ' } else { sign }).collect();
    signs.dedup_by(|one, other| *one == ' ' && *other == ' ');
    signs.into_iter().take(MOST_PUNCTUATION).collect()
}
