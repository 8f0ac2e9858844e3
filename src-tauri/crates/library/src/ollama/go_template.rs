//! Translates Ollama's Go templates to Jinja, which is what the engine runs. It takes those that lay out a plain
//! chat. One that provides for tools or thinking is refused, with the name that it stopped at.
//!
//! All variables live in one Jinja namespace, `v`, because Go can assign to a variable from inside a loop.

use super::go_actions::{Piece, Token, pieces};

/// An error completes "because …".
type Result<T> = std::result::Result<T, String>;

const MAX_NESTING: usize = 32;
const MAX_BYTES: usize = 64 * 1024;

/// Ollama joins neighbouring messages of one role, and gathers all system messages as `.System`.
const START: &str = concat!(
    r#"{% set v = namespace(messages=[], system="", prompt="", response="") %}"#,
    "{% for m in messages %}",
    "{% if v.messages and v.messages[-1].role == m.role %}",
    r#"{% set v.messages = v.messages[:-1] + [{"role": m.role, "content": v.messages[-1].content ~ "\n\n" ~ m.content}] %}"#,
    "{% else %}{% set v.messages = v.messages + [m] %}{% endif %}",
    "{% endfor %}",
);
const GATHER_SYSTEM: &str = concat!(
    r#"{% for m in v.messages %}{% if m.role == "system" %}"#,
    r#"{% set v.system = (v.system ~ "\n\n" if v.system else "") ~ m.content %}"#,
    "{% endif %}{% endfor %}",
);

/// What Ollama stores for a model that was given no template.
pub fn is_placeholder(source: &str) -> bool {
    source.split_whitespace().collect::<String>() == "{{.Prompt}}"
}

pub fn to_jinja(source: &str) -> Result<String> {
    if source.len() > MAX_BYTES {
        return Err(format!("it is longer than the limit of {} KiB", MAX_BYTES / 1024));
    }
    let mut pieces = pieces(source)?;
    if pieces.iter().any(|piece| mentions(piece, ".Messages")) {
        return Ok(format!("{START}{GATHER_SYSTEM}{}", translate(&pieces, pieces.len())?));
    }
    // A template without `.Messages` lays out one exchange, and is run once for each. The last run stops where
    // the reply would be.
    let reply = pieces.iter().position(|piece| mentions(piece, ".Response")).unwrap_or_else(|| {
        pieces.push(Piece::Action(vec![Token::Word(".Response")]));
        pieces.len() - 1
    });
    let (exchange, opening) = (translate(&pieces, pieces.len())?, translate(&pieces, reply)?);
    Ok([
        START,
        "{% for m in v.messages %}",
        r#"{% if v.response or (v.prompt and m.role == "system") %}"#,
        &exchange,
        r#"{% set v.system = "" %}{% set v.prompt = "" %}{% set v.response = "" %}{% endif %}"#,
        r#"{% if m.role == "system" %}{% set v.system = m.content %}"#,
        r#"{% elif m.role == "user" %}{% set v.prompt = m.content %}"#,
        r#"{% elif m.role == "assistant" %}{% set v.response = m.content %}{% endif %}"#,
        "{% endfor %}{% if v.response %}",
        &exchange,
        "{% else %}",
        &opening,
        "{% endif %}",
    ]
    .concat())
}

fn mentions(piece: &Piece, field: &str) -> bool {
    let is_it = |token: &Token| matches!(token, Token::Word(word) if word.ends_with(field));
    matches!(piece, Piece::Action(tokens) if tokens.iter().any(is_it))
}

/// Of the first `count` pieces. If that is not all, the blocks that are open there are closed.
fn translate(pieces: &[Piece], count: usize) -> Result<String> {
    let mut translator = Translator::default();
    for piece in &pieces[..count] {
        match piece {
            Piece::Text("") => {}
            Piece::Text(text) => translator.print(&quoted(text)),
            Piece::Action(tokens) => translator.action(tokens)?,
        }
    }
    if count == pieces.len() && !translator.blocks.is_empty() {
        return Err("an `end` is missing in it".into());
    }
    while !translator.blocks.is_empty() {
        translator.end()?;
    }
    Ok(translator.jinja)
}

#[derive(Default)]
struct Translator<'a> {
    jinja: String,
    blocks: Vec<Block>,
    /// Those in scope, each with its name in Jinja.
    variables: Vec<(&'a str, String)>,
    declared: usize,
}

struct Block {
    /// In a `range`: the Jinja name of the item, which Go calls `.`.
    item: Option<String>,
    /// How many variables were in scope before it.
    variables: usize,
}

impl<'a> Translator<'a> {
    fn action(&mut self, tokens: &[Token<'a>]) -> Result<()> {
        use Token::Word;
        let is_in_if = self.blocks.last().is_some_and(|block| block.item.is_none());
        match tokens {
            [] => {}
            [Word("if"), condition @ ..] => {
                self.tag(&format!("if {}", self.expression(condition, 0)?));
                self.open(None)?;
            }
            [Word("else"), Word("if"), condition @ ..] if is_in_if => {
                self.tag(&format!("elif {}", self.expression(condition, 0)?))
            }
            [Word("else")] if is_in_if => self.tag("else"),
            [Word("end")] => self.end()?,
            [Word(jump @ ("continue" | "break"))] if self.item().is_some() => self.tag(jump),
            [Word("range"), Word(index), Word(","), Word(item), Word(":="), list @ ..] => {
                let each = self.range(list)?;
                self.declare(index, "loop.index0");
                self.declare(item, &each);
            }
            [Word("range"), Word(item), Word(":="), list @ ..] => {
                let each = self.range(list)?;
                self.declare(item, &each);
            }
            [Word("range"), list @ ..] => drop(self.range(list)?),
            [Word(name), Word(":="), value @ ..] => self.declare(name, &self.expression(value, 0)?),
            [Word(name), Word("="), value @ ..] => {
                self.tag(&format!("set {} = {}", self.variable(name)?, self.expression(value, 0)?))
            }
            value => self.print(&self.expression(value, 0)?),
        }
        Ok(())
    }

    fn tag(&mut self, statement: &str) {
        self.jinja += &format!("{{% {statement} %}}");
    }

    fn print(&mut self, expression: &str) {
        self.jinja += &format!("{{{{ {expression} }}}}");
    }

    fn open(&mut self, item: Option<String>) -> Result<()> {
        self.blocks.push(Block { item, variables: self.variables.len() });
        within_nesting(self.blocks.len())
    }

    fn end(&mut self) -> Result<()> {
        let block = self.blocks.pop().ok_or("it has an `end` too many")?;
        self.variables.truncate(block.variables);
        self.tag(if block.item.is_some() { "endfor" } else { "endif" });
        Ok(())
    }

    /// Answers the item's name.
    fn range(&mut self, list: &[Token]) -> Result<String> {
        let item = format!("item{}", self.blocks.len());
        self.tag(&format!("for {item} in {}", self.expression(list, 0)?));
        self.open(Some(item.clone())).map(|()| item)
    }

    fn item(&self) -> Option<&str> {
        self.blocks.iter().rev().find_map(|block| block.item.as_deref())
    }

    fn declare(&mut self, name: &'a str, value: &str) {
        self.declared += 1;
        let own = format!("v.variable{}", self.declared);
        self.tag(&format!("set {own} = {value}"));
        self.variables.push((name, own));
    }

    fn variable(&self, name: &str) -> Result<&str> {
        let found = self.variables.iter().rfind(|(declared, _)| *declared == name);
        found.map(|(_, own)| own.as_str()).ok_or_else(|| unknown(name))
    }

    /// One value, or a function with its arguments.
    fn expression(&self, tokens: &[Token], depth: usize) -> Result<String> {
        within_nesting(depth)?;
        let is_function =
            |word: &str| word.starts_with(char::is_alphabetic) && !["true", "false"].contains(&word);
        match tokens {
            [Token::Word("printf"), Token::Text(format), rest @ ..] => {
                printf(format, self.values(rest, depth)?)
            }
            [Token::Word(function), rest @ ..] if is_function(function) => {
                call(function, &self.values(rest, depth)?)
            }
            _ => match &self.values(tokens, depth)?[..] {
                [value] => Ok(value.clone()),
                _ => Err("an action in it has no value, or several".into()),
            },
        }
    }

    fn values(&self, mut tokens: &[Token], depth: usize) -> Result<Vec<String>> {
        let mut values = Vec::new();
        while let [first, rest @ ..] = tokens {
            tokens = rest;
            values.push(match first {
                Token::Text(text) => quoted(text),
                Token::Word(word) => self.name(word)?,
                Token::Open => {
                    let (length, fields) = closing_bracket(rest).ok_or("a bracket in it is never closed")?;
                    tokens = &rest[length + 1..];
                    with_field(self.expression(&rest[..length], depth + 1)?, fields)?
                }
                Token::Close(_) => return Err("it closes a bracket that was never opened".into()),
            });
        }
        Ok(values)
    }

    fn name(&self, word: &str) -> Result<String> {
        if word.parse::<u32>().is_ok() || ["true", "false"].contains(&word) {
            return Ok(word.to_owned());
        }
        let (owner, field) = word.split_at(word.find('.').unwrap_or(word.len()));
        match (owner, self.item()) {
            ("", Some(item)) => with_field(item.to_owned(), field.trim_end_matches('.')),
            ("" | "$", _) => match field {
                ".Messages" | ".System" | ".Prompt" | ".Response" => Ok(format!("v{}", field.to_lowercase())),
                _ => Err(unknown(word)),
            },
            _ => with_field(self.variable(owner)?.to_owned(), field),
        }
    }
}

/// Its place in the `tokens` that follow an opening bracket, and the fields after it.
fn closing_bracket<'a>(tokens: &[Token<'a>]) -> Option<(usize, &'a str)> {
    let mut inner = 0;
    for (place, token) in tokens.iter().enumerate() {
        match token {
            Token::Close(fields) if inner == 0 => return Some((place, fields)),
            Token::Close(_) => inner -= 1,
            Token::Open => inner += 1,
            _ => {}
        }
    }
    None
}

fn with_field(message: String, field: &str) -> Result<String> {
    match field {
        "" | ".Role" | ".Content" => Ok(message + &field.to_lowercase()),
        _ => Err(unknown(field)),
    }
}

fn call(function: &str, arguments: &[String]) -> Result<String> {
    let comparisons = [("ne", "!="), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")];
    let sign = comparisons.iter().find(|(name, _)| *name == function).map(|(_, sign)| sign);
    let jinja = match (function, arguments, sign) {
        (_, [left, right], Some(sign)) => format!("{left} {sign} {right}"),
        ("eq", [left, others @ ..], _) if !others.is_empty() => {
            others.iter().map(|other| format!("{left} == {other}")).collect::<Vec<_>>().join(" or ")
        }
        ("and" | "or", [_, ..], _) => arguments.join(&format!(" {function} ")),
        ("not", [value], _) => format!("not {value}"),
        ("len", [list], _) => format!("{list} | length"),
        ("index", [list, place], _) => format!("{list}[{place}]"),
        ("slice", [list, from], _) => format!("{list}[{from}:]"),
        ("slice", [list, from, to], _) => format!("{list}[{from}:{to}]"),
        _ => return Err(unknown(function)),
    };
    // `eq` repeats its first argument, so nested calls of it could multiply the text without end.
    if jinja.len() > MAX_BYTES {
        return Err("an expression in it is too long".into());
    }
    Ok(format!("({jinja})"))
}

fn printf(format: &str, values: Vec<String>) -> Result<String> {
    let texts: Vec<_> = format.split("%s").collect();
    if texts.len() != values.len() + 1 || texts.iter().any(|text| text.contains('%')) {
        return Err(unknown("printf with more than %s"));
    }
    let rest = values.iter().zip(&texts[1..]).map(|(value, text)| format!(" ~ {value} ~ {}", quoted(text)));
    Ok(format!("({}{})", quoted(texts[0]), rest.collect::<String>()))
}

fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r")
    )
}

fn within_nesting(depth: usize) -> Result<()> {
    if depth > MAX_NESTING { Err(format!("it is nested more than {MAX_NESTING} deep")) } else { Ok(()) }
}

fn unknown(name: &str) -> String {
    format!("it uses `{name}`")
}
