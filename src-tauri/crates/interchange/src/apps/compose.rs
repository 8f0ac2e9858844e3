//! A Compose file. Each service that runs llama.cpp is a preset.

use plimsoll_core::Result;

use crate::Origin;
use crate::command::{self, is_image, runs_llama, unwrap, volume};
use crate::draft::Draft;
use crate::limits::Budget;
use crate::node::Node;
use crate::shell::Word;
use crate::shell::plain::{interpolate, marked, split};

pub fn read<'a>(document: &Node, origin: &'a Origin, budget: &'a Budget) -> Result<Vec<Draft<'a>>> {
    let user_folder = |name: &str| origin.user_folder.as_deref().filter(|_| name == "HOME");
    let fill = |node: &Node| interpolate(&node.to_string(), &user_folder, budget);
    let word = |node: &Node| fill(node).map(|text| marked(text.as_str().into()));
    let words = |node: &Node| match node {
        Node::List(items) => items.iter().map(word).collect(),
        _ => split(&fill(node)?),
    };
    let mut drafts = Vec::new();
    for (name, service) in document.get("services").entries() {
        let mut command: Vec<Word> =
            [words(service.get("entrypoint"))?, words(service.get("command"))?, words(service.get("args"))?]
                .concat();
        unwrap(&mut command);
        let environment = variables(service.get("environment"), &word)?;
        let has_variables = environment.iter().any(|(name, _)| name.starts_with("LLAMA_ARG_"));
        // Flags alone, such as --port, are any program's, unless they are all that was copied.
        let is_all = name.is_empty() && !service.has("image");
        let names_llama =
            runs_llama(&[vec!["program".into()], command.clone()].concat()) || is_all && runs_llama(&command);
        if !(is_image(&service.get("image").to_string()) || has_variables || names_llama) {
            continue;
        }
        let mut draft = Draft::new(name, origin, budget)?;
        let mut volumes = Vec::new();
        for entry in service.get("volumes").items() {
            let long = || Ok(format!("{}:{}", fill(entry.get("source"))?, entry.get("target")));
            volumes.extend(volume(&if entry.text().is_some() { fill(entry) } else { long() }?));
        }
        draft.volumes = Some(volumes);
        command::read_words(&mut draft, &command, &environment);
        for (key, _) in service.entries() {
            if !["args", "command", "entrypoint", "environment", "volumes"].contains(&key.as_str()) {
                draft.ignore(
                    key,
                    if key == "env_file" {
                        "Import that file by itself."
                    } else {
                        "It is an option of the container."
                    },
                );
            }
        }
        drafts.push(draft);
    }
    Ok(drafts)
}

/// From a map, or from a list of `NAME=VALUE`.
pub fn variables(node: &Node, word: &dyn Fn(&Node) -> Result<Word>) -> Result<Vec<(String, Word)>> {
    let listed = node.items().iter().filter_map(|item| item.text()?.split_once('='));
    let listed = listed.map(|(name, value)| (name.to_owned(), Node::Text(value.into())));
    node.entries().iter().cloned().chain(listed).map(|(name, value)| Ok((name, word(&value)?))).collect()
}
