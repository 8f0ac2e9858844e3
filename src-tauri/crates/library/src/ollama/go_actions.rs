//! Splits a Go template into its text and its actions, which are what stands between `{{` and `}}`.

pub enum Piece<'a> {
    Text(&'a str),
    Action(Vec<Token<'a>>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Token<'a> {
    /// A keyword, a function, a number, a sign, or a name such as `$.System`.
    Word(&'a str),
    Text(String),
    Open,
    /// With the fields that follow the bracket at once, such as `.Role`.
    Close(&'a str),
}

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// The error completes "because …".
pub fn pieces(mut source: &str) -> Result<Vec<Piece<'_>>, String> {
    let mut pieces = Vec::new();
    while let Some((text, rest)) = source.split_once("{{") {
        let trimming = rest.strip_prefix('-').filter(|rest| rest.starts_with(SPACE));
        pieces.push(Piece::Text(if trimming.is_some() { text.trim_end_matches(SPACE) } else { text }));
        source = trimming.unwrap_or(rest);
        pieces.push(Piece::Action(action(&mut source)?));
    }
    pieces.push(Piece::Text(source));
    Ok(pieces)
}

/// Reads up to the end of the action, and past the spaces that it trims.
fn action<'a>(source: &mut &'a str) -> Result<Vec<Token<'a>>, String> {
    let unclosed = |what: &str| format!("{what} in it is never closed");
    let mut tokens = Vec::new();
    loop {
        let rest = source.trim_start_matches(SPACE);
        if let Some(after) =
            rest.strip_prefix("}}").or(rest.strip_prefix("-}}").map(|after| after.trim_start_matches(SPACE)))
        {
            *source = after;
            return Ok(tokens);
        }
        if let Some(comment) = rest.strip_prefix("/*") {
            *source = comment.split_once("*/").ok_or_else(|| unclosed("a comment"))?.1;
            continue;
        }
        let (token, length) = match rest.chars().next().ok_or_else(|| unclosed("a `{{`"))? {
            '(' => (Token::Open, 1),
            ')' => {
                let fields = if rest[1..].starts_with('.') { word(&rest[1..]) } else { "" };
                (Token::Close(fields), 1 + fields.len())
            }
            '`' => {
                let (text, _) = rest[1..].split_once('`').ok_or_else(|| unclosed("a quote"))?;
                (Token::Text(text.to_owned()), text.len() + 2)
            }
            '"' => {
                // The escapes that templates use are the same in Go and in JSON.
                let mut texts = serde_json::Deserializer::from_str(rest).into_iter();
                let text = texts.next().and_then(Result::ok).ok_or("a quoted text in it cannot be read")?;
                (Token::Text(text), texts.byte_offset())
            }
            _ => (Token::Word(word(rest)), word(rest).len()),
        };
        tokens.push(token);
        *source = &rest[length..];
    }
}

/// A name or a number, or else one sign.
fn word(text: &str) -> &str {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "$._".contains(letter);
    let length = match text.find(|letter| !is_in_name(letter)) {
        Some(0) if text.starts_with(":=") => 2,
        Some(0) => text.chars().next().map_or(0, char::len_utf8),
        end => end.unwrap_or(text.len()),
    };
    &text[..length]
}
