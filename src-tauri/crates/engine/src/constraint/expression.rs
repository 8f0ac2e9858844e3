//! A grammar as a tree, and its text in llguidance's dialect of Lark.
//!
//! llguidance's lexer is greedy and never goes back. So each character of a tag is a lexeme of its own, and
//! free text is one lexeme together with the tag that ends it.

use serde_json::json;

/// Any text, as a term of a Lark lexeme.
pub const ANY_TEXT: &str = "/(?s:.*)/";

#[derive(Debug, Clone, PartialEq)]
pub enum Expression {
    Sequence(Vec<Expression>),
    Choice(Vec<Expression>),
    Repeat {
        item: Box<Expression>,
        least: usize,
        most: Option<usize>,
    },
    Character(char),
    /// A rule's name or a lexeme, in Lark. It never matches the empty text.
    Symbol(String),
    /// Text that matches the Lark lexeme `body`, up to the first of the `delimiters`, with which what follows begins.
    Until {
        body: String,
        delimiters: Vec<String>,
    },
}

use Expression::{Character, Choice, Repeat, Sequence, Symbol, Until};

pub const EMPTY: Expression = Sequence(Vec::new());
/// Matches nothing.
pub const NEVER: Expression = Choice(Vec::new());

pub fn literal(text: &str) -> Expression {
    sequence(text.chars().map(Character))
}

pub fn sequence(items: impl IntoIterator<Item = Expression>) -> Expression {
    let mut flat = Vec::new();
    for item in items {
        match item {
            never if never == NEVER => return NEVER,
            Sequence(inner) => flat.extend(inner),
            item => flat.push(item),
        }
    }
    if flat.len() == 1 { flat.remove(0) } else { Sequence(flat) }
}

pub fn choice(items: impl IntoIterator<Item = Expression>) -> Expression {
    let mut possible: Vec<_> = items.into_iter().filter(|item| *item != NEVER).collect();
    possible.dedup();
    if possible.len() == 1 { possible.remove(0) } else { Choice(possible) }
}

pub fn repeat(item: Expression, least: usize, most: Option<usize>) -> Expression {
    if most.is_some_and(|most| most < least) || item == NEVER && least > 0 {
        NEVER
    } else if most == Some(0) || item == EMPTY || item == NEVER {
        EMPTY
    } else if (least, most) == (1, Some(1)) {
        item
    } else {
        Repeat { item: item.into(), least, most }
    }
}

pub fn optional(item: Expression) -> Expression {
    repeat(item, 0, Some(1))
}

/// Bounded, since a model that cannot write what it wants would write spaces for ever.
pub fn space() -> Expression {
    let indent = repeat(choice([Character(' '), Character('\t')]), 0, Some(20));
    optional(choice([Character(' '), sequence([repeat(Character('\n'), 1, Some(2)), indent])]))
}

impl Expression {
    fn may_be_empty(&self) -> bool {
        match self {
            Sequence(items) => items.iter().all(Self::may_be_empty),
            Choice(items) => items.iter().any(Self::may_be_empty),
            Repeat { item, least, .. } => *least == 0 || item.may_be_empty(),
            _ => false,
        }
    }

    fn has_until(&self) -> bool {
        match self {
            Sequence(items) | Choice(items) => items.iter().any(Self::has_until),
            Repeat { item, .. } => item.has_until(),
            other => matches!(other, Until { .. }),
        }
    }

    /// What is left of it once it has begun with `first`: Brzozowski's derivative.
    fn after(&self, first: char) -> Self {
        match self {
            Character(own) if *own == first => EMPTY,
            Sequence(items) => {
                let reachable = items.iter().take_while(|item| item.may_be_empty()).count() + 1;
                let from = |at: usize| sequence([items[at].after(first), Sequence(items[at + 1..].to_vec())]);
                choice((0..reachable.min(items.len())).map(from))
            }
            Choice(items) => choice(items.iter().map(|item| item.after(first))),
            Repeat { item, least, most } => {
                let rest = repeat((**item).clone(), least.saturating_sub(1), most.map(|most| most - 1));
                sequence([item.after(first), rest])
            }
            _ => NEVER,
        }
    }
}

/// The rules of a grammar.
#[derive(Clone, Default)]
pub struct Lark {
    rules: Vec<String>,
    lexemes: Vec<String>,
}

impl Lark {
    pub fn rule(&mut self, expression: Expression) -> Expression {
        let expression = self.followed_by(expression, EMPTY);
        if expression == NEVER || expression.may_be_empty() {
            return expression;
        }
        self.rules.push(print(&expression));
        Symbol(format!("r{}", self.rules.len() - 1))
    }

    /// For a rule that refers to itself. It must be given to [`define`](Self::define).
    pub fn reserve(&mut self) -> (usize, Expression) {
        self.rules.push(String::new());
        (self.rules.len() - 1, Symbol(format!("r{}", self.rules.len() - 1)))
    }

    pub fn define(&mut self, number: usize, expression: Expression) {
        self.rules[number] = print(&self.followed_by(expression, EMPTY));
    }

    pub fn lexeme(&mut self, definition: String) -> Expression {
        let known = self.lexemes.iter().position(|known| *known == definition);
        let number = known.unwrap_or_else(|| {
            self.lexemes.push(definition);
            self.lexemes.len() - 1
        });
        Symbol(format!("L{number}"))
    }

    pub fn with_start(mut self, start: Expression) -> String {
        let start = print(&self.followed_by(start, EMPTY));
        let rules = self.rules.iter().enumerate().map(|(number, rule)| format!("r{number}: {rule}\n"));
        let lexemes = self.lexemes.iter().enumerate().map(|(number, text)| format!("L{number}: {text}\n"));
        [format!("start: {start}\n")].into_iter().chain(rules).chain(lexemes).collect()
    }

    /// Makes each `Until` a lexeme that takes its delimiter from the start of `rest`.
    fn followed_by(&mut self, expression: Expression, rest: Expression) -> Expression {
        match expression {
            plain if !plain.has_until() => sequence([plain, rest]),
            Sequence(items) => items.into_iter().rfold(rest, |rest, item| self.followed_by(item, rest)),
            Choice(items) => choice(items.into_iter().map(|item| self.followed_by(item, rest.clone()))),
            Repeat { item, least: 0, most: Some(1) } => choice([self.followed_by(*item, rest.clone()), rest]),
            Repeat { item, least, most } => {
                sequence([repeat(self.followed_by(*item, EMPTY), least, most), rest])
            }
            Until { body, delimiters } => {
                let any: Vec<_> = delimiters.iter().map(|delimiter| json!(delimiter).to_string()).collect();
                let past_the_end = format!("{ANY_TEXT} ({}) /(?s:.+)/", any.join(" | "));
                choice(delimiters.iter().map(|delimiter| {
                    let rest = delimiter.chars().fold(rest.clone(), |rest, first| rest.after(first));
                    let text = format!("(({body}) {}) & ~({past_the_end})", json!(delimiter));
                    if rest == NEVER { NEVER } else { sequence([self.lexeme(text), rest]) }
                }))
            }
            other => sequence([other, rest]),
        }
    }
}

fn print(expression: &Expression) -> String {
    let joined = |items: &[Expression], between| items.iter().map(print).collect::<Vec<_>>().join(between);
    match expression {
        empty if *empty == EMPTY => r#""""#.into(),
        Sequence(items) => joined(items, " "),
        Choice(items) if !items.is_empty() => format!("({})", joined(items, " | ")),
        Repeat { item, least, most } => {
            format!("({}){{{least},{}}}", print(item), most.map(|most| most.to_string()).unwrap_or_default())
        }
        Character(character) => json!(character).to_string(),
        Symbol(name) => name.clone(),
        // No character is in this class.
        Choice(_) | Until { .. } => "/[a&&b]/".into(),
    }
}
