//! What a reply must follow: a JSON schema, or its tools' schemas in the template's own syntax for calls.
//!
//! llguidance holds each token to a grammar while the reply is written. What a grammar cannot say, such as
//! `uniqueItems`, is checked when the reply has ended.

mod expression;
mod foresight;
mod guide;
mod parser;
mod schema;
mod syntax;
mod values;
mod vocabulary;

use std::rc::Rc;

use llguidance::Matcher;
use plimsoll_core::chat::Conversation;
use plimsoll_core::tools::{Tool, ToolCall, ToolChoice, fallback};
use plimsoll_core::{Code, Failure, Result};
use regex::bytes::Regex;
use serde_json::{Map, Value, json};

use self::expression::{Expression, Lark, choice, literal, optional, repeat, sequence, space};
use self::guide::Watch;
pub use self::guide::{Guide, Verdict};
use self::parser::{Parser, tags};
use self::schema::Schema;
use self::syntax::{Goal, Syntax};
pub use self::vocabulary::Vocabulary;
use crate::llama::Rendered;

const MOST_REPAIRED_BYTES: usize = 32 << 10;

pub struct Constraint {
    vocabulary: Rc<Vocabulary>,
    /// Of the reply's text, unless it calls a tool.
    answer: Option<Schema>,
    tools: Vec<(String, Schema)>,
    must_call: bool,
    allows_parallel_calls: bool,
    /// The parser has to guess a value's type from its text, as the template writes no quotes around a string.
    pub has_bare_strings: bool,
    /// For the reply's notes.
    pub notes: Vec<String>,
}

/// How the prompt opens the reply, which the grammar must go on from.
pub struct Opening<'a> {
    /// None for a raw prompt.
    pub rendered: Option<&'a Rendered>,
    pub has_tagged_calls: bool,
    pub may_think: bool,
    pub markers: &'a [String],
    /// The start of the reply, which the prompt ends with.
    pub written: &'a str,
}

/// Whether llama.cpp's parser for this template can read a call at all.
pub fn reads_calls(rendered: &Rendered) -> bool {
    rendered.describe_parser().is_ok_and(|parser: Parser| parser.has(parser.root, tags::TOOL_NAME))
}

pub fn has_bare_strings(rendered: &Rendered) -> bool {
    rendered.describe_parser().is_ok_and(|parser: Parser| parser.has(parser.root, tags::ARGUMENT))
}

impl Constraint {
    pub fn is_needed(conversation: &Conversation) -> bool {
        conversation.schema.is_some() || conversation.may_call()
    }

    pub fn new(conversation: &Conversation, vocabulary: Rc<Vocabulary>) -> Result<Self> {
        let usable = |schema: &Schema, part: &Value| {
            vocabulary.compile(format!("start: {}", schema.as_lark(part))).map(drop)
        };
        let must_call = conversation.may_call() && conversation.tool_choice == ToolChoice::Required;
        let (mut tools, mut notes) = (Vec::new(), Vec::new());
        for Tool { name, parameters, .. } in conversation.callable_tools() {
            let refuse =
                |cause| Failure::invalid(format!("The schema of the tool {name} cannot be used: {cause}."));
            // One tool's broken schema must not keep an agent from all of its other tools.
            let is_strict = must_call || conversation.strict_tools.contains(name);
            let mut schema = match Schema::new(parameters) {
                // Each argument is tried by itself, which takes long with thousands of them.
                Err(_) if !is_strict && parameters.len() <= MOST_REPAIRED_BYTES => {
                    notes.push(format!(
                        "The tool {name} has no valid schema. Only those of its arguments whose own schemas are valid are checked."
                    ));
                    Schema::new(&valid_parts(parameters).to_string())
                }
                other => other,
            }
            .map_err(refuse)?;
            match usable(&schema, &schema.as_object()) {
                Err(cause) if is_strict => return Err(refuse(cause)),
                Err(_) => schema.guide_by(names_alone(parameters)),
                Ok(()) => {}
            }
            tools.push((name.clone(), schema));
        }
        let answer = conversation.schema.as_ref().filter(|_| !must_call);
        let answer = answer.map(|text| Schema::new(text)).transpose().map_err(unusable)?;
        answer.iter().try_for_each(|schema| usable(schema, schema.root())).map_err(unusable)?;
        let allows_parallel_calls = conversation.allows_parallel_calls;
        Ok(Self {
            vocabulary,
            answer,
            tools,
            must_call,
            allows_parallel_calls,
            has_bare_strings: false,
            notes,
        })
    }

    /// The tools as llama.cpp's parser is to know them.
    pub fn outlined_tools(&self) -> Vec<Tool> {
        let outlined = |(name, schema): &(String, Schema)| Tool {
            name: name.clone(),
            description: "A tool.".into(),
            parameters: schema.outline().to_string(),
        };
        self.tools.iter().map(outlined).collect()
    }

    pub fn guide(&self, opening: &Opening) -> Result<Guide> {
        let guide = self.guide_to(self.answer.as_ref(), opening);
        if self.answer.is_none() || self.tools.is_empty() {
            return guide;
        }
        // A start that was given may rule one of them out.
        match (guide, self.guide_to(None, opening)) {
            (Ok(answer), Ok(call)) => Ok(answer.or(call)),
            (answer, call) => answer.or(call),
        }
    }

    /// With no `answer`, to a call.
    fn guide_to(&self, answer: Option<&Schema>, opening: &Opening) -> Result<Guide> {
        let parser = match opening.rendered {
            Some(rendered) => rendered.describe_parser().map_err(unusable)?,
            None => Parser { root: 0, nodes: Vec::new() },
        };
        let syntax = |may_think| {
            let mut lark = Lark::default();
            let goal = match answer {
                // A space before it would settle the choice between an answer and a call.
                Some(schema) if !self.tools.is_empty() => {
                    Goal::Answer(lark.rule(Expression::Symbol(schema.as_lark(schema.root()))))
                }
                Some(schema) => Goal::Answer(lark.rule(Expression::Symbol(schema.answer_as_lark()))),
                None if opening.has_tagged_calls => Goal::Answer(self.tagged_calls(&mut lark)),
                None => Goal::Call,
            };
            let mut syntax = Syntax::new(&parser, &self.tools, goal, lark);
            (syntax.may_think, syntax.allows_parallel_calls) = (may_think, self.allows_parallel_calls);
            syntax
        };
        let compile = |lark| self.vocabulary.compile(lark).map_err(unusable);
        let guide = |matcher: Matcher, watch| {
            let mut guide = Guide::new(Rc::clone(&self.vocabulary), matcher, opening.markers, watch);
            guide.resume(opening.written).then_some(guide)
        };

        let is_free = self.answer.is_none() && !self.must_call;
        if let Some(rendered) = opening.rendered.filter(|_| !is_free) {
            let whole = |may_think| {
                let matcher = compile(syntax(may_think).whole_reply())?;
                let opened = self.vocabulary.after(&matcher, rendered.generation_prompt.as_bytes());
                Ok::<_, Failure>(opened.and_then(|matcher| guide(matcher, None)))
            };
            // A template that turns thinking off may do so with an empty thought in its prompt.
            let guide = match whole(false)? {
                Some(plain) if !opening.may_think => Some(plain),
                plain => whole(true)?.map(|guide| guide.or_without_thought(plain)),
            };
            if let Some(guide) = guide {
                return Ok(guide);
            }
        }
        let watch = opening.rendered.filter(|_| is_free).map(|rendered| self.watch(rendered, opening));
        guide(compile(syntax(false).goal_alone())?, watch).ok_or_else(|| {
            Failure::invalid("The start of the reply that was given does not follow the schema or the tools.")
        })
    }

    /// In the syntax of [`fallback`].
    fn tagged_calls(&self, lark: &mut Lark) -> Expression {
        let spaced = |words: &[&str]| sequence(words.iter().flat_map(|word| [literal(word), space()]));
        let call = |(name, schema): &(String, Schema)| {
            let arguments = values::json(lark, schema, &schema.as_object());
            sequence([spaced(&[&format!("{},", json!(name)), "\"arguments\":"]), arguments])
        };
        let line_break = optional(literal("\n"));
        let call = sequence([
            literal(fallback::OPENING),
            line_break.clone(),
            spaced(&["{", "\"name\":"]),
            choice(self.tools.iter().map(call).collect::<Vec<_>>()),
            space(),
            literal("}"),
            line_break,
            literal(fallback::CLOSING),
        ]);
        let call = lark.rule(call);
        let more = sequence([repeat(literal("\n"), 0, Some(2)), call.clone()]);
        sequence([call, repeat(more, 0, (!self.allows_parallel_calls).then_some(0))])
    }

    fn watch(&self, rendered: &Rendered, opening: &Opening) -> Watch {
        let (words, patterns) = match opening.has_tagged_calls {
            true => (&[fallback::OPENING.to_owned()][..], &[][..]),
            false => (&rendered.trigger_words[..], &rendered.trigger_patterns[..]),
        };
        // Some templates have no tag for a call. Their reply is one if it names a tool as a call would.
        let names: Vec<_> = self.tools.iter().map(|(name, _)| regex::escape(name)).collect();
        let by_name = format!(r"^\s*((?s:.){{0,80}}?(?:{})\W)", names.join("|"));
        let patterns =
            words.iter().map(|word| regex::escape(word.trim_end())).chain(patterns.iter().cloned());
        Watch {
            triggers: patterns.chain([by_name]).filter_map(|pattern| Regex::new(&pattern).ok()).collect(),
            thinking_start: rendered.thinking_start.clone(),
            thinking_ends: rendered.thinking_ends.clone(),
            generation_prompt: rendered.generation_prompt.clone(),
            text: Vec::new(),
        }
    }

    /// Of the start of a call's arguments, the part that [`check`](Self::check) will leave as it is. None if there
    /// is no such tool.
    pub fn certain_part<'a>(&self, name: &str, arguments: &'a str) -> Option<&'a str> {
        let (_, schema) = self.tools.iter().find(|(tool, _)| tool == name)?;
        let ambiguous = if self.has_bare_strings { schema.ambiguous_arguments() } else { Vec::new() };
        let is_outermost =
            |end: &usize| serde_json::from_str::<Value>(&format!("{}0}}", &arguments[..*end])).is_ok();
        let end_of = |name: &String| {
            let key = format!("{}:", json!(name));
            arguments.match_indices(&key).map(|(at, _)| at + key.len()).find(is_outermost)
        };
        let end = ambiguous.iter().filter_map(end_of).min().unwrap_or(arguments.len());
        Some(&arguments[..if schema.is_loosened { 0 } else { end }])
    }

    /// The last guard. A reply that was cut short says so itself, and only its calls must be right.
    pub fn check(&self, text: &str, calls: &mut [ToolCall], is_cut_short: bool) -> Result<()> {
        for call in calls.iter_mut() {
            let name = &call.name;
            let Some((_, schema)) = self.tools.iter().find(|(tool, _)| tool == name) else {
                return Err(invalid_reply(format!(
                    "The model called {name}, which is not one of its tools."
                )));
            };
            let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
            let Some(fault) = schema.fault(&arguments) else { continue };
            let broken = || format!("The model called {name} with arguments that break its schema: {fault}.");
            let retyped = schema.retyped(&arguments).ok_or_else(|| invalid_reply(broken()))?;
            call.arguments =
                going_on_from(self.certain_part(name, &call.arguments).unwrap_or_default(), &retyped);
        }
        if is_cut_short {
            return Ok(());
        }
        if self.must_call && calls.is_empty() {
            return Err(invalid_reply(
                "The model had to call a tool, and its reply ended without a call.".into(),
            ));
        }
        let fault = self.answer.as_ref().filter(|_| calls.is_empty()).and_then(|schema| {
            match serde_json::from_str(text) {
                Ok(answer) => schema.fault(&answer),
                Err(error) => Some(format!("it is not JSON ({error})")),
            }
        });
        fault.map_or(Ok(()), |fault| {
            Err(invalid_reply(format!("The model's reply breaks its schema: {fault}.")))
        })
    }
}

/// `arguments` as JSON. It keeps the spaces of `start`, which ends after a key and may have been streamed.
fn going_on_from(start: &str, arguments: &Value) -> String {
    let whole = arguments.to_string();
    let compact = serde_json::from_str::<Value>(&format!("{start}0}}")).map(|start| start.to_string());
    let rest = compact.ok().and_then(|compact| whole.strip_prefix(compact.strip_suffix("0}")?));
    rest.map_or_else(|| whole.clone(), |rest| format!("{start}{rest}"))
}

/// Of a broken schema. A parser of tagged arguments reads only those whose names it was given.
fn names_alone(schema: &str) -> Value {
    let schema: Value = serde_json::from_str(schema).unwrap_or_default();
    let names = schema["properties"].as_object().into_iter().flatten();
    let properties: Map<_, _> = names.map(|(name, _)| (name.clone(), json!({}))).collect();
    json!({ "type": "object", "properties": properties, "additionalProperties": true })
}

/// Of a broken schema: each argument's own schema that is valid, and which arguments are required.
fn valid_parts(text: &str) -> Value {
    let schema: Value = serde_json::from_str(text).unwrap_or_default();
    let mut kept = names_alone(text);
    let of_arguments = schema["properties"].as_object().into_iter().flatten();
    let whole =
        ["$defs", "definitions", "required", "additionalProperties"].map(|key| (None, key, &schema[key]));
    let parts = whole.into_iter().chain(of_arguments.map(|(name, part)| (Some("properties"), &**name, part)));
    for (parent, key, part) in parts.filter(|(.., part)| !part.is_null()) {
        let mut larger = kept.clone();
        match parent {
            Some(parent) => larger[parent][key] = part.clone(),
            None => larger[key] = part.clone(),
        }
        if Schema::new(&larger.to_string()).is_ok() {
            kept = larger;
        }
    }
    kept
}

fn unusable(cause: String) -> Failure {
    Failure::invalid(format!("The schema cannot be used: {cause}."))
}

fn invalid_reply(message: String) -> Failure {
    Failure::new(Code::InvalidReply, message)
}
