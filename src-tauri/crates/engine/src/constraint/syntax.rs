//! Makes a grammar from a template's parser: its tags as they are, and each value as its schema allows.
//!
//! A parser accepts more than a reply may be. So the grammar keeps only the paths that lead to the goal, a
//! call or the answer, and on the way there has no text but a thought.

use std::collections::HashMap;

use serde_json::Value;

use super::expression::{ANY_TEXT, EMPTY, Expression, Lark, NEVER, choice, literal, repeat, sequence, space};
use super::parser::{Id, Node, Parser, tags};
use super::schema::Schema;
use super::values::{self, Gemma};

/// The longest id, counter or attribute in a call's tags.
const MOST_CHARACTERS: usize = 40;

pub enum Goal {
    Call,
    /// In place of the reply's text.
    Answer(Expression),
}

pub struct Syntax<'a> {
    pub parser: &'a Parser,
    pub tools: &'a [(String, Schema)],
    pub goal: Goal,
    pub may_think: bool,
    pub allows_parallel_calls: bool,
    pub lark: Lark,
    /// The orders in which a call may give its arguments share their rules.
    rules: HashMap<Id, Expression>,
    /// The required arguments that the parser would let a call leave out, and that have no place yet.
    unplaced: Vec<String>,
}

/// Where in a reply a node stands.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    /// Every path through the node must reach the goal.
    is_on_the_way: bool,
    is_in_call: bool,
    tool: Option<&'a Schema>,
    /// The schema of the object or the value that is being written.
    part: Option<&'a Value>,
    /// The innermost tag that says what free text is.
    text: Option<&'a str>,
    has_string_form: bool,
    only: Only<'a>,
}

/// Which arguments may be written here.
#[derive(Clone, Copy, Default, PartialEq)]
enum Only<'a> {
    #[default]
    Any,
    One(&'a str),
    Optional,
}

impl<'a> Syntax<'a> {
    pub fn new(parser: &'a Parser, tools: &'a [(String, Schema)], goal: Goal, lark: Lark) -> Self {
        let (rules, unplaced) = Default::default();
        Self { parser, tools, goal, may_think: false, allows_parallel_calls: false, lark, rules, unplaced }
    }

    /// From the start of the generation prompt.
    pub fn whole_reply(mut self) -> String {
        let start = self.node(self.parser.root, Scope { is_on_the_way: true, ..Scope::default() });
        self.lark.with_start(start)
    }

    /// From the first character of the goal.
    pub fn goal_alone(mut self) -> String {
        let scope = Scope { is_on_the_way: true, ..Scope::default() };
        let start = match &self.goal {
            Goal::Answer(answer) => answer.clone(),
            Goal::Call => choice(self.parser.trigger_rules().into_iter().map(|rule| self.node(rule, scope))),
        };
        self.lark.with_start(start)
    }

    fn has_goal(&self, id: Id) -> bool {
        self.parser.has(id, if matches!(self.goal, Goal::Call) { tags::TOOL_NAME } else { tags::CONTENT })
    }

    fn node(&mut self, id: Id, scope: Scope) -> Expression {
        // A copy may be shorter-lived, and so can hold one of our tools.
        let mut scope: Scope = scope;
        let parser = self.parser;
        if scope.is_on_the_way && !self.has_goal(id) {
            return NEVER;
        }
        if scope.is_in_call && scope.tool.is_none() {
            let mut names = parser.names(id, tags::TOOL_NAME);
            if let Some(only) = names.next().filter(|first| names.all(|other| other == *first)) {
                scope.tool = self.tools.iter().find(|(name, _)| name == only).map(|(_, schema)| schema);
                scope.part = scope.tool.map(Schema::root);
            }
        }
        match &parser.nodes[id] {
            Node::Empty | Node::Ahead => EMPTY,
            Node::Space => space(),
            Node::Literal(text) => literal(text),
            Node::Word => self.lark.lexeme(word()),
            Node::Json => NEVER,
            Node::Characters { class, least, most } => {
                let character = self.lark.lexeme(format!("/{}/", llguidance::regex_to_lark(class, "")));
                repeat(character, *least, Some(usize::try_from(*most).unwrap_or(MOST_CHARACTERS)))
            }
            Node::Until(delimiters) => self.until(delimiters, scope),
            Node::Sequence(children) => self.sequence(children, scope),
            Node::Choice(children) => self.choice(id, children, scope),
            Node::Repeat { child, least, most } => {
                self.repeat(*child, *least, usize::try_from(*most).ok(), scope)
            }
            Node::Rule { child, is_trigger, .. } => {
                self.node(*child, Scope { is_in_call: scope.is_in_call || *is_trigger, ..scope })
            }
            Node::Tag { child, name } => self.tag(name, *child, scope),
        }
    }

    fn sequence(&mut self, children: &[Id], scope: Scope) -> Expression {
        let mut with_goal =
            (0..children.len()).filter(|at| scope.is_on_the_way && self.has_goal(children[*at]));
        // The first call, or the last text: some formats have a preamble. Nothing follows an answer.
        let (goal, length) = match self.goal {
            Goal::Call => (with_goal.next(), children.len()),
            Goal::Answer(_) => with_goal.next_back().map_or((None, children.len()), |at| (Some(at), at + 1)),
        };
        let parser = self.parser;
        let is_ruled_out = |at: usize| {
            matches!(parser.nodes[children[at]], Node::Space) && at > 0 && parser.ends_ahead(children[at - 1])
        };
        let items = children[..length].iter().enumerate().filter(|(at, _)| !is_ruled_out(*at));
        let items =
            items.map(|(at, child)| self.node(*child, Scope { is_on_the_way: Some(at) == goal, ..scope }));
        sequence(items.collect::<Vec<_>>())
    }

    fn choice(&mut self, id: Id, children: &[Id], scope: Scope) -> Expression {
        let is_of_arguments = scope.tool.is_some()
            && scope.only == Only::Any
            && !self.parser.has(id, tags::TOOL_NAME)
            && self.parser.has(id, tags::ARGUMENT);
        if is_of_arguments && !self.unplaced.is_empty() {
            let first = self.unplaced.remove(0);
            return self.choice(id, children, Scope { only: Only::One(&first), ..scope });
        }
        if let Some(rule) = self.rules.get(&id).filter(|_| is_of_arguments) {
            return rule.clone();
        }
        // A parser may not find a call behind an empty text, so where a call can come alone, it does.
        let parser = self.parser;
        let has_text = |child: Id| parser.has(child, tags::CONTENT) && !parser.has(child, tags::REASONING);
        let is_call_alone = |child: &Id| parser.has(*child, tags::TOOL_NAME) && !has_text(*child);
        let skips_text =
            scope.is_on_the_way && matches!(self.goal, Goal::Call) && children.iter().any(is_call_alone);
        let children = children.iter().filter(|child| !(skips_text && has_text(**child)));
        let any = choice(children.map(|child| self.node(*child, scope)).collect::<Vec<_>>());
        if !is_of_arguments {
            return any;
        }
        let rule = self.lark.rule(any);
        self.rules.insert(id, rule.clone());
        rule
    }

    fn repeat(&mut self, child: Id, least: usize, most: Option<usize>, scope: Scope) -> Expression {
        if self.parser.has(child, tags::TOOL_NAME) {
            let most = if self.allows_parallel_calls { most } else { Some(1) };
            return repeat(self.node(child, scope), least.max(scope.is_on_the_way.into()), most);
        }
        if scope.is_on_the_way {
            return self.node(child, scope);
        }
        if let Some((least, most)) = array_length(scope).filter(|_| self.parser.has(child, tags::ITEM)) {
            return repeat(self.node(child, scope), least, most);
        }
        let arguments = self.parser.tagged(child, tags::ARGUMENT).count();
        if arguments == 0 {
            return repeat(self.node(child, scope), least, most);
        }
        let required = std::mem::take(&mut self.unplaced);
        let mut items: Vec<_> =
            required.iter().map(|name| self.node(child, Scope { only: Only::One(name), ..scope })).collect();
        let optional = self.node(child, Scope { only: Only::Optional, ..scope });
        items.push(repeat(optional, 0, Some(arguments)));
        sequence(items)
    }

    fn tag(&mut self, name: &str, child: Id, scope: Scope) -> Expression {
        match (name, &self.goal, scope.tool.zip(scope.part)) {
            (tags::CONTENT, Goal::Answer(answer), _) if scope.is_on_the_way => answer.clone(),
            (tags::CONTENT, ..) => EMPTY,
            (tags::REASONING, ..) if !self.may_think => NEVER,
            (tags::REASONING | tags::TOOL_ID | tags::STRING_VALUE, ..) => {
                self.node(child, Scope { text: Some(name), ..scope })
            }
            (tags::TOOL_NAME, ..) => self.node(child, Scope { is_on_the_way: false, ..scope }),
            (tags::ARGUMENTS, _, Some((tool, _))) => self.arguments(tool, child, scope),
            (tags::ARGUMENT, _, Some((tool, object))) => self.argument(tool, object, child, scope),
            (tags::ITEM, _, Some((tool, array))) => self.value(tool, &tool.items(array), child, scope),
            (tags::JSON_VALUE, ..) if scope.has_string_form => NEVER,
            (tags::JSON_VALUE, _, Some((tool, part))) => {
                let json = values::json(&mut self.lark, tool, part);
                let is_python = |node: &Node| matches!(node, Node::Literal(word) if word == "True");
                let is_python = self.parser.below(child).any(is_python);
                choice([json, if is_python { values::python_constants(tool, part) } else { NEVER }])
            }
            _ => self.node(child, scope),
        }
    }

    fn arguments(&mut self, tool: &Schema, child: Id, scope: Scope) -> Expression {
        match &self.parser.nodes[child] {
            Node::Json => values::json(&mut self.lark, tool, &tool.as_object()),
            Node::Rule { name, .. } if name == "gemma4-dict" => Gemma::arguments(&mut self.lark, tool),
            _ => {
                let required =
                    tool.properties(tool.root()).into_iter().filter(|property| property.is_required);
                let names = required.map(|property| property.name);
                self.unplaced = names.filter(|name| !self.parser.requires(child, name)).collect();
                self.node(child, scope)
            }
        }
    }

    fn argument(&mut self, tool: &Schema, object: &Value, child: Id, scope: Scope) -> Expression {
        let name = self.parser.names(child, tags::ARGUMENT_NAME).next();
        let mut properties = tool.properties(object).into_iter();
        let Some(property) = properties.find(|property| Some(property.name.as_str()) == name) else {
            return NEVER;
        };
        let is_wanted = match scope.only {
            Only::Any => true,
            Only::One(wanted) => wanted == property.name,
            Only::Optional => !property.is_required,
        };
        if is_wanted { self.value(tool, &property.schema, child, scope) } else { NEVER }
    }

    /// With the tags around it.
    fn value(&mut self, tool: &Schema, part: &Value, child: Id, scope: Scope) -> Expression {
        let may_be_string = tool.variants(part).iter().any(|variant| variant["type"] == "string");
        let has_string_form = may_be_string && self.parser.has(child, tags::STRING_VALUE);
        let value = self.node(child, Scope { part: Some(part), has_string_form, only: Only::Any, ..scope });
        self.lark.rule(value)
    }

    fn until(&mut self, delimiters: &[String], scope: Scope) -> Expression {
        let body = match (scope.text, scope.tool.zip(scope.part)) {
            (Some(tags::STRING_VALUE), Some((tool, part))) => {
                return values::bare(&mut self.lark, tool, part, delimiters);
            }
            (Some(tags::REASONING), _) => ANY_TEXT.into(),
            (Some(tags::TOOL_ID), _) => word(),
            _ if scope.is_in_call => format!(r"/[^\n]{{0,{MOST_CHARACTERS}}}/"),
            _ => return EMPTY,
        };
        Expression::Until { body, delimiters: delimiters.to_vec() }
    }
}

fn word() -> String {
    format!("/[A-Za-z0-9_-]{{1,{MOST_CHARACTERS}}}/")
}

/// The fewest and the most items, if an array is being written.
fn array_length(scope: Scope) -> Option<(usize, Option<usize>)> {
    let array = scope.tool?.variants(scope.part?).into_iter().find(|variant| variant["type"] == "array")?;
    Some((values::count(&array, "minItems").unwrap_or(0), values::count(&array, "maxItems")))
}
