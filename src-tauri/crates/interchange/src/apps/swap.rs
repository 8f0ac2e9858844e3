//! llama-swap's configuration. Each model whose command runs llama.cpp is a preset, and so is each other
//! name under which it gets other request fields.

use std::collections::HashMap;

use plimsoll_core::Result;

use super::compose::variables;
use super::request;
use crate::command::{self, runs_llama};
use crate::draft::Draft;
use crate::limits::Budget;
use crate::node::Node;
use crate::shell::plain::{interpolate, marked, split};
use crate::translate::is_flag;
use crate::{Origin, Outcome};

pub fn read<'a>(document: &Node, origin: &'a Origin, budget: &'a Budget) -> Result<Vec<Draft<'a>>> {
    let shared = macros(document);
    let mut drafts = Vec::new();
    for (name, model) in document.get("models").entries() {
        let own = macros(model);
        let value = |wanted: &str| match wanted {
            "MODEL_ID" => Some(name.as_str()),
            "env.HOME" => origin.user_folder.as_deref(),
            _ => own.get(wanted).or(shared.get(wanted)).copied(),
        };
        let fill = |node: &Node| interpolate(&node.to_string(), &value, budget);
        let command = split(&fill(model.get("cmd"))?)?;
        let environment =
            variables(model.get("env"), &|node| fill(node).map(|text| marked(text.as_str().into())))?;
        // A macro from a part of the file that was not copied may stand for the program.
        let unknown =
            command.iter().take_while(|word| !is_flag(&word.text)).find(|word| word.unresolved.is_some());
        let flags = command.iter().skip_while(|word| !is_flag(&word.text)).cloned().collect::<Vec<_>>();
        let is_fragment = !document.has("macros");
        if !(runs_llama(&command)
            || is_fragment && unknown.is_some() && runs_llama(&flags)
            || name.is_empty() && command.is_empty())
        {
            continue;
        }
        for (name, parameters) in variants(name, model.get("filters"), &fill)? {
            let mut draft = Draft::new(&name, origin, budget)?;
            // The command is read again for each.
            budget.spend(command.iter().map(|word| word.text.len()).sum());
            if let Some(word) = unknown.filter(|word| word.unresolved.as_ref() == Some(&word.text)) {
                draft.note(
                    &word.text,
                    Outcome::Invalid,
                    "This macro is not in the text, so any flags in it are missing.",
                );
            }
            command::read_words(&mut draft, &command, &environment);
            if !name.is_empty() && model.get("filters").has("setParamsByID") {
                // One --alias cannot name them all.
                draft.preset.name = name;
            }
            parameters.iter().for_each(|(key, value)| request::read_field(&mut draft, key, value));
            note_own_options(&mut draft, model);
            drafts.push(draft);
        }
    }
    Ok(drafts)
}

type Fields = Vec<(String, Node)>;

/// Each name that the model answers to, with the fields that are then put into every request. `setParamsByID`
/// comes after `setParams`, and replaces a field whole.
fn variants(
    name: &str,
    filters: &Node,
    fill: &dyn Fn(&Node) -> Result<String>,
) -> Result<Vec<(String, Fields)>> {
    let shared = filled(filters.get("setParams"), fill)?;
    let mut variants = vec![(name.to_owned(), shared.entries().to_vec())];
    for (alias, own) in filters.get("setParamsByID").entries() {
        let (alias, own) = (fill(&Node::Text(alias.clone()))?, filled(own, fill)?);
        // Filled again, so that each copy counts against the limit.
        let shared = filled(filters.get("setParams"), fill)?;
        let kept = shared.entries().iter().filter(|(key, _)| !own.has(key));
        let fields = kept.chain(own.entries()).cloned().collect();
        if alias == name {
            variants[0].1 = fields;
        } else {
            variants.push((alias, fields));
        }
    }
    Ok(variants)
}

/// A macro that is a whole value keeps its type.
fn filled(node: &Node, fill: &dyn Fn(&Node) -> Result<String>) -> Result<Node> {
    Ok(match node {
        Node::List(items) => Node::List(items.iter().map(|item| filled(item, fill)).collect::<Result<_>>()?),
        Node::Map(entries) => {
            let entry = |(key, value): &(String, Node)| Ok((key.clone(), filled(value, fill)?));
            Node::Map(entries.iter().map(entry).collect::<Result<_>>()?)
        }
        Node::Null => fill(node).map(|_| Node::Null)?,
        Node::Literal(_) => Node::Literal(fill(node)?),
        Node::Text(written) => match fill(node)? {
            text if text != *written && (text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok()) => {
                Node::Literal(text)
            }
            text => Node::Text(text),
        },
    })
}

fn note_own_options(draft: &mut Draft, model: &Node) {
    let options = model.entries().iter().chain(model.get("filters").entries());
    for (key, _) in options {
        match key.as_str() {
            "cmd" | "env" | "macros" | "filters" | "setParams" | "setParamsByID" => {}
            "stripParams" | "strip_params" => {
                draft.ignore(key, "A request to Plimsoll's API may still set these fields.")
            }
            _ => draft.ignore(key, "It is an option of llama-swap itself."),
        }
    }
}

fn macros(owner: &Node) -> HashMap<&str, &str> {
    owner
        .get("macros")
        .entries()
        .iter()
        .filter_map(|(name, text)| Some((name.as_str(), text.text()?)))
        .collect()
}
