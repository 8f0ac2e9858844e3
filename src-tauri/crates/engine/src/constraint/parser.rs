//! The parser that llama.cpp makes for a template's replies, as data. Its tags say what each part is.

use std::collections::BTreeSet;

use serde::Deserialize;

pub type Id = usize;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Node {
    /// Also any other look-ahead than `Ahead`.
    Empty,
    /// A literal must come next, and is not read yet.
    Ahead,
    Space,
    /// Text that means nothing to us, such as a call's id.
    Word,
    Json,
    Literal(String),
    Until(Vec<String>),
    Sequence(Vec<Id>),
    Choice(Vec<Id>),
    /// A negative `most` is no limit.
    Repeat {
        child: Id,
        least: usize,
        most: i64,
    },
    Characters {
        class: String,
        least: usize,
        most: i64,
    },
    Tag {
        child: Id,
        name: String,
    },
    /// Where a model may choose to call, a trigger rule covers the calls alone.
    Rule {
        child: Id,
        name: String,
        is_trigger: bool,
    },
}

#[derive(Deserialize)]
pub struct Parser {
    pub root: Id,
    pub nodes: Vec<Node>,
}

pub mod tags {
    pub const REASONING: &str = "reasoning";
    pub const CONTENT: &str = "content";
    pub const TOOL_NAME: &str = "tool-name";
    pub const TOOL_ID: &str = "tool-id";
    pub const ARGUMENTS: &str = "tool-args";
    pub const ARGUMENT: &str = "tool-arg";
    pub const ARGUMENT_NAME: &str = "tool-arg-name";
    pub const ITEM: &str = "tool-arg-item";
    pub const JSON_VALUE: &str = "tool-arg-value";
    pub const STRING_VALUE: &str = "tool-arg-string-value";
}

impl Parser {
    fn children(&self, id: Id) -> &[Id] {
        match &self.nodes[id] {
            Node::Sequence(children) | Node::Choice(children) => children,
            Node::Repeat { child, .. } | Node::Tag { child, .. } | Node::Rule { child, .. } => {
                std::slice::from_ref(child)
            }
            _ => &[],
        }
    }

    /// `id` and all below it, in the order of the text. What `is_opaque` holds for is not looked into.
    fn walk(&self, id: Id, is_opaque: impl Fn(&Node) -> bool) -> impl Iterator<Item = (Id, &Node)> {
        let (mut waiting, mut seen) = (vec![id], BTreeSet::new());
        std::iter::from_fn(move || {
            let id = std::iter::from_fn(|| waiting.pop()).find(|id| seen.insert(*id))?;
            if !is_opaque(&self.nodes[id]) {
                waiting.extend(self.children(id).iter().rev());
            }
            Some((id, &self.nodes[id]))
        })
    }

    pub fn below(&self, id: Id) -> impl Iterator<Item = &Node> {
        self.walk(id, |_| false).map(|(_, node)| node)
    }

    /// The children of the outermost tags of this name.
    pub fn tagged(&self, id: Id, tag: &str) -> impl Iterator<Item = Id> {
        let child = move |node: &Node| match node {
            Node::Tag { child, name } if name == tag => Some(*child),
            _ => None,
        };
        self.walk(id, move |node| child(node).is_some()).filter_map(move |(_, node)| child(node))
    }

    pub fn has(&self, id: Id, tag: &str) -> bool {
        self.tagged(id, tag).next().is_some()
    }

    /// The text of the literals that are tagged so.
    pub fn names(&self, id: Id, tag: &str) -> impl Iterator<Item = &str> {
        self.tagged(id, tag).filter_map(|child| match &self.nodes[child] {
            Node::Literal(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The outermost ones. Where a reply may hold one call at most, a parser may make such a rule and not use it.
    pub fn trigger_rules(&self) -> Vec<Id> {
        let is_trigger = |node: &Node| matches!(node, Node::Rule { is_trigger: true, .. });
        let used = self.walk(self.root, is_trigger).filter(|(_, node)| is_trigger(node));
        let used: Vec<_> = used.map(|(id, _)| id).collect();
        if used.is_empty() {
            (0..self.nodes.len()).filter(|id| is_trigger(&self.nodes[*id])).collect()
        } else {
            used
        }
    }

    /// Whether a literal must follow it at once.
    pub fn ends_ahead(&self, id: Id) -> bool {
        match &self.nodes[id] {
            Node::Ahead => true,
            Node::Choice(children) => children.iter().any(|child| self.ends_ahead(*child)),
            _ => self.children(id).last().is_some_and(|last| self.ends_ahead(*last)),
        }
    }

    /// Whether the parser insists on this argument. Some take any of them in any number.
    pub fn requires(&self, id: Id, argument: &str) -> bool {
        match &self.nodes[id] {
            Node::Tag { name, .. } if name == tags::ARGUMENT => {
                self.names(id, tags::ARGUMENT_NAME).next() == Some(argument)
            }
            Node::Repeat { least: 0, .. } => false,
            Node::Choice(children) => children.iter().all(|child| self.requires(*child, argument)),
            _ => self.children(id).iter().any(|child| self.requires(*child, argument)),
        }
    }
}
