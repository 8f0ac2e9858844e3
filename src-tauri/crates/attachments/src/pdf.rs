//! A PDF's text, page by page.

use std::cell::RefCell;
use std::fmt;

use pdf_extract::{ConvertToFmt, Document, MediaBox, OutputDev, OutputError, PlainTextOutput, Transform};

use crate::PAGE_END;
use crate::parser::{Format, NEEDS_PASSWORD, Outcome, damaged};

type Written = Result<(), OutputError>;

/// The library's own reading by pages stops without a word at one that it cannot read.
struct Pages<'a> {
    plain: PlainTextOutput<Page<'a>>,
    page: &'a RefCell<String>,
    text: String,
}

struct Page<'a>(&'a RefCell<String>);

pub fn text_of(file: &[u8]) -> Outcome<String> {
    let page = RefCell::default();
    let mut pages = Pages { plain: PlainTextOutput::new(Page(&page)), page: &page, text: String::new() };
    let mut read = || -> Written {
        let mut document = Document::load_mem(file)?;
        // Many are encrypted only to forbid printing, with an empty password.
        if document.is_encrypted() {
            document.decrypt("")?;
        }
        pdf_extract::output_doc(&document, &mut pages)
    };
    let has_pages = read().is_ok() && !pages.text.is_empty();
    match has_pages {
        true if pages.text.trim().is_empty() => {
            Err("has no text, and may be a scan. Attach its pages as images".into())
        }
        true => Ok(pages.text),
        // Without its password, the library may also take a file for one with no pages.
        false if file.windows(8).any(|word| word == b"/Encrypt") => Err(NEEDS_PASSWORD.into()),
        false => Err(damaged(Format::Pdf)),
    }
}

impl OutputDev for Pages<'_> {
    fn begin_page(&mut self, number: u32, media: &MediaBox, art: Option<(f64, f64, f64, f64)>) -> Written {
        self.plain.begin_page(number, media, art)
    }

    fn end_page(&mut self) -> Written {
        self.text += self.page.take().replace(PAGE_END, " ").trim();
        self.text.push(PAGE_END);
        self.plain.end_page()
    }

    fn output_character(
        &mut self,
        place: &Transform,
        width: f64,
        spacing: f64,
        size: f64,
        letter: &str,
    ) -> Written {
        self.plain.output_character(place, width, spacing, size, letter)
    }

    fn begin_word(&mut self) -> Written {
        self.plain.begin_word()
    }

    fn end_word(&mut self) -> Written {
        self.plain.end_word()
    }

    fn end_line(&mut self) -> Written {
        self.plain.end_line()
    }
}

impl ConvertToFmt for Page<'_> {
    type Writer = Self;

    fn convert(self) -> Self {
        self
    }
}

impl fmt::Write for Page<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().write_str(text)
    }
}
