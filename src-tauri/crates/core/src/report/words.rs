//! Parts a line into words, and tells numbers and the names of llama.cpp's code from all else.

use std::collections::HashSet;
use std::sync::LazyLock;

/// A 64-bit number with commas.
const LONGEST_NUMBER: usize = 26;
/// Enough for a layer and an expert, and too few for a telephone number.
const MOST_DIGITS_IN_NAME: usize = 5;
/// Single letters and digits spell a key as well as they do `q4_k_m`, so a name may have few of them.
const MOST_SINGLE_LETTERS: usize = 3;

static TERMS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| listed(include_str!("terms.txt")).flat_map(str::split_whitespace).collect());

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Number,
    /// Known terms that are joined as in code: `llama_decode`, `Vulkan0` or `blk.3.attn_q.weight`.
    Name,
    /// A known term by itself, which may as well be a word of a sentence.
    Term,
    Other,
}

pub struct Word<'a> {
    /// The ASCII punctuation and the spaces since the last word.
    pub before: &'a str,
    pub text: &'a str,
    pub lower: String,
    pub kind: Kind,
}

/// The lines of a list, without its comments.
pub fn listed(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.starts_with('#'))
}

/// The words, and the punctuation after the last.
pub fn words(line: &str) -> (Vec<Word<'_>>, &str) {
    let (mut words, mut rest) = (Vec::new(), line);
    while let Some(start) = rest.find(is_in_word) {
        let (before, text) = rest.split_at(start);
        let (text, after) = text.split_at(word_length(text));
        let lower = text.to_ascii_lowercase();
        words.push(Word { before, text, kind: kind_of(&lower), lower });
        rest = after;
    }
    (words, rest)
}

fn is_in_word(character: char) -> bool {
    character == '_' || !(character.is_ascii_punctuation() || character.is_ascii_whitespace())
}

fn word_length(text: &str) -> usize {
    let joins = |index: usize, sign: char| {
        let (before, after) = (&text[..index], &text[index + 1..]);
        let is_digit = |part: char| part.is_ascii_digit();
        match sign {
            '.' | '-' | '\'' => after.starts_with(|next: char| next.is_ascii_alphanumeric()),
            ',' => before.ends_with(is_digit) && after.starts_with(is_digit),
            _ => false,
        }
    };
    let end =
        text.char_indices().find(|(index, character)| !is_in_word(*character) && !joins(*index, *character));
    end.map_or(text.len(), |(index, _)| index)
}

fn kind_of(lower: &str) -> Kind {
    let is_status = |digits: &str| digits.len() == 8 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    if lower.starts_with(|first: char| first.is_ascii_digit()) {
        let is_decimal = lower.bytes().all(|part| matches!(part, b'0'..=b'9' | b',' | b'.'))
            && lower.matches('.').count() <= 1
            && lower.len() <= LONGEST_NUMBER;
        let is_number = is_decimal || lower.strip_prefix("0x").is_some_and(is_status);
        return if is_number { Kind::Number } else { Kind::Other };
    }
    let is_joint = |part: char| part.is_ascii_digit() || matches!(part, '_' | '.' | '-');
    let terms = || lower.split(is_joint).filter(|term| !term.is_empty());
    let is_known = terms().all(|term| TERMS.contains(term))
        && terms().filter(|term| term.len() == 1).count() <= MOST_SINGLE_LETTERS
        && lower.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS_IN_NAME;
    match is_known {
        true if lower.contains(|part| is_joint(part) && part != '-') => Kind::Name,
        true => Kind::Term,
        false => Kind::Other,
    }
}
