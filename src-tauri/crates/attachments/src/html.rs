//! A web page's text, as Markdown. Nothing that it names is fetched.

use htmd::HtmlToMarkdown;

use crate::parser::{Format, Outcome, damaged};

const WITHOUT_TEXT: [&str; 7] = ["head", "script", "style", "template", "svg", "img", "iframe"];

pub fn text_of(page: &str) -> Outcome<String> {
    HtmlToMarkdown::builder()
        .skip_tags(WITHOUT_TEXT.into())
        .build()
        .convert(page)
        .map_err(|_| damaged(Format::Html))
}

/// In XHTML any element may close itself. Read as HTML, an empty title or script would take the whole page in.
pub fn body_of_xhtml(page: &str) -> Outcome<String> {
    text_of(&page[page.find("<body").unwrap_or(0)..])
}
