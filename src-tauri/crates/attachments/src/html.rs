//! A web page's text, as Markdown. Nothing that it names is fetched.

use htmd::HtmlToMarkdown;
use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::Regex;

use crate::parser::{Format, Outcome, damaged};

const WITHOUT_TEXT: [&str; 7] = ["head", "script", "style", "template", "svg", "img", "iframe"];

pub fn text_of(page: &str) -> Outcome<String> {
    // In XHTML any element may close itself. Read as HTML, one of these would take in the rest of the page.
    let self_closed = Regex::new(r"(?i)<(script|style|title|iframe|template|textarea|noscript)(\s[^<>]*)?/>");
    let page = self_closed.expect("the pattern is valid").replace_all(page, "");
    HtmlToMarkdown::builder()
        .skip_tags(WITHOUT_TEXT.into())
        .build()
        .convert(&page)
        .map(|markdown| without_escapes(&markdown))
        .map_err(|_| damaged(Format::Html))
}

/// The text is searched and quoted, so `max_size` must not become `max\_size`. In code a backslash is the page's own.
fn without_escapes(markdown: &str) -> String {
    let escape = Regex::new(r"\\([[:punct:]])").expect("the pattern is valid");
    let code = Parser::new_ext(markdown, Options::ENABLE_TABLES)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    let (mut text, mut done) = (String::new(), 0);
    for (_, place) in code {
        text += &escape.replace_all(&markdown[done..place.start], "$1");
        text += &markdown[place.clone()];
        done = place.end;
    }
    text + &escape.replace_all(&markdown[done..], "$1")
}
