//! Splits a text into passages: at pages, then at headings, paragraphs and sentences, as far as their size demands.

use plimsoll_attachments::PAGE_END;
use text_splitter::{ChunkConfig, ChunkSizer, MarkdownSplitter};

/// Small embedding models were trained on up to 256 tokens.
pub const PASSAGE_TOKENS: usize = 200;
/// The splitter holds the structure of all that it is given, so it gets about this much at a time.
const SECTION_BYTES: usize = 256 * 1024;

#[derive(Debug, PartialEq)]
pub struct Passage<'a> {
    pub page: Option<u32>,
    /// With the white space after it, so that a page's passages together are that page.
    pub text: &'a str,
}

struct Tokens;

impl ChunkSizer for Tokens {
    fn size(&self, text: &str) -> usize {
        estimated_tokens(text)
    }
}

/// An index serves every model, so no one tokenizer counts for it. What goes into a prompt is counted exactly.
pub fn estimated_tokens(text: &str) -> usize {
    const LETTERS_A_TOKEN: usize = 7;
    let (mut tokens, mut letters) = (0, 0);
    for letter in text.chars() {
        let weight = match letter {
            'a'..='z' | 'A'..='Z' => 1,
            '\u{C0}'..='\u{52F}' => 3,
            _ => {
                tokens += usize::div_ceil(std::mem::take(&mut letters), LETTERS_A_TOKEN);
                tokens += usize::from(letter != ' ');
                continue;
            }
        };
        letters += weight;
    }
    tokens + letters.div_ceil(LETTERS_A_TOKEN)
}

pub fn split(text: &str, most_tokens: usize) -> impl Iterator<Item = Passage<'_>> {
    let (has_pages, splitter) =
        (text.contains(PAGE_END), MarkdownSplitter::new(ChunkConfig::new(most_tokens).with_sizer(Tokens)));
    let sections = (1..)
        .zip(text.split_inclusive(PAGE_END))
        .flat_map(|(page, text)| sections(text).map(move |it| (page, it)));
    sections.flat_map(move |(page, section)| {
        let mut starts: Vec<_> = splitter.chunk_indices(section).map(|(start, _)| start).collect();
        starts.iter_mut().take(1).for_each(|first| *first = 0);
        starts.push(section.len());
        let passage =
            |ends: &[usize]| Passage { page: has_pages.then_some(page), text: &section[ends[0]..ends[1]] };
        starts.windows(2).map(passage).collect::<Vec<_>>()
    })
}

fn sections(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = &text[..text.floor_char_boundary(SECTION_BYTES)];
        let breaks = ["\n#", "\n\n", "\n", " "].into_iter().filter_map(|mark| Some(most.rfind(mark)? + 1));
        let end = breaks.filter(|_| most.len() < text.len()).find(|end| *end > most.len() / 2);
        let section;
        (section, text) = text.split_at(end.unwrap_or(most.len()));
        (!section.is_empty()).then_some(section)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_keep_every_letter_and_their_page_and_are_not_too_long() {
        let mut rng = fastrand::Rng::with_seed(1);
        let parts =
            ["harbour ", "Tide. ", "\n\n", "\n# Title\n", "潮汐", "| a | b |\n", "```\n", "0123456789", "é"];
        let mut page =
            |length| (0..length).map(|_| parts[rng.usize(..parts.len())]).collect::<String>() + "\u{c}";
        let pages = [page(900), "\u{c}".into(), page(3), page(60_000)];
        let whole = pages.concat();
        let passages: Vec<_> = split(&whole, 50).collect();
        for (number, page) in (1..).zip(&pages).filter(|(_, page)| page.len() > 1) {
            let own: String =
                passages.iter().filter(|it| it.page == Some(number)).map(|it| it.text).collect();
            assert!(own == *page, "page {number}");
        }
        assert!(passages.iter().all(|passage| (1..=50).contains(&estimated_tokens(passage.text.trim()))));
    }

    #[test]
    fn a_heading_starts_a_passage() {
        let text = format!("# One\n\n{0}\n\n# Two\n\n{0}", "Some words. ".repeat(10));
        let starts: Vec<_> = split(&text, 50).map(|passage| (passage.page, &passage.text[..5])).collect();
        assert_eq!(starts, [(None, "# One"), (None, "# Two")]);
    }
}
