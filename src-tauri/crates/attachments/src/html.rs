//! A web page's text, as Markdown. Nothing that it names is fetched.

use htmd::HtmlToMarkdown;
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
        .map_err(|_| damaged(Format::Html))
}
