//! A place in a script.

use plimsoll_core::Failure;

use crate::draft::excerpt;

#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    pub fn next(&mut self) -> Option<char> {
        let letter = self.0.chars().next()?;
        self.0 = &self.0[letter.len_utf8()..];
        Some(letter)
    }

    pub fn next_if(&mut self, letters: &str) -> Option<char> {
        self.0.starts_with(|letter| letters.contains(letter)).then(|| self.next()).flatten()
    }

    pub fn take(&mut self, start: &str) -> bool {
        self.0.strip_prefix(start).map(|rest| self.0 = rest).is_some()
    }

    pub fn take_while(&mut self, is_taken: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.find(|letter| !is_taken(letter)).unwrap_or(self.0.len()));
        taken
    }

    pub fn name(&mut self) -> &'a str {
        self.take_while(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    }

    pub fn skip_blanks(&mut self) {
        self.take_while(is_blank);
    }

    pub fn skip_line(&mut self) {
        self.take_while(|letter| letter != '\n');
    }

    /// After a continuation mark, where a space is easily left and never meant.
    pub fn take_line_end(&mut self) -> bool {
        let mut ahead = *self;
        ahead.skip_blanks();
        let is_at_end = ahead.take("\n") || ahead.0.is_empty();
        if is_at_end {
            *self = ahead;
        }
        is_at_end
    }

    /// A `<placeholder>` from a manual, which a shell would take for two redirections.
    pub fn placeholder(&mut self) -> Option<&'a str> {
        let mut ahead = Self(self.0.strip_prefix('<')?);
        let name = ahead.take_while(|letter| letter.is_alphanumeric() || "_-./\\:".contains(letter));
        let whole = self.0.get(..name.len() + 2).filter(|_| !name.is_empty() && ahead.take(">"))?;
        *self = ahead;
        Some(whole)
    }

    /// Up to the bracket that closes one just passed.
    pub fn bracketed(&mut self, open: char, close: char) -> &'a str {
        let (start, mut depth) = (self.0, 1_usize);
        while let Some(letter) = self.next() {
            depth = depth + usize::from(letter == open) - usize::from(letter == close);
            if depth == 0 {
                return &start[..start.len() - self.0.len() - 1];
            }
        }
        start
    }

    /// For a cursor just past the opening quote.
    pub fn unclosed(self) -> Failure {
        let start = excerpt(self.0.lines().next().unwrap_or_default());
        Failure::invalid(format!("A quote is never closed: the one before `{start}`."))
    }
}

pub fn is_blank(letter: char) -> bool {
    letter.is_whitespace() && letter != '\n'
}
