//! Texts and questions as SQLite's full-text index takes them.

use std::borrow::Cow;

/// A longer question is searched by its last words, where what is asked mostly stands.
const MOST_WORDS: usize = 64;

fn has_no_spaces(letter: char) -> bool {
    letter.is_alphanumeric()
        && matches!(letter, '\u{E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{2E80}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}')
}

/// The index finds no word inside a script that has no spaces, so each pair of its letters counts as a word. A PDF's
/// ligatures become their letters.
pub fn spaced(text: &str) -> Cow<'_, str> {
    const LIGATURES: [&str; 5] = ["ff", "fi", "fl", "ffi", "ffl"];
    let ligature = |letter: char| LIGATURES.get((letter as usize).wrapping_sub(0xFB00));
    if text.is_ascii() {
        return text.into();
    }
    let (mut spaced, mut letters) = (String::new(), text.chars().peekable());
    while let Some(letter) = letters.next() {
        if has_no_spaces(letter) {
            let next = letters.peek().copied().filter(|next| has_no_spaces(*next));
            spaced.extend([' ', letter].into_iter().chain(next).chain([' ']));
        } else if let Some(letters) = ligature(letter) {
            spaced += letters;
        } else {
            spaced.push(letter);
        }
    }
    spaced.into()
}

/// Each is quoted, so that nothing in a question is an operator.
pub fn of_question(question: &str) -> Vec<String> {
    let mut words = Vec::new();
    let is_break =
        |letter: char| letter.is_whitespace() || letter.is_ascii() && !letter.is_ascii_alphanumeric();
    for word in spaced(question).rsplit(is_break).filter(|word| word.contains(char::is_alphanumeric)) {
        let quoted = format!("\"{}\"", word.to_lowercase());
        if words.len() < MOST_WORDS && !words.contains(&quoted) {
            words.push(quoted);
        }
    }
    words
}
