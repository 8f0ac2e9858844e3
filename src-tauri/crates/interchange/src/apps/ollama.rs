//! An Ollama Modelfile.

use plimsoll_core::settings::from_ollama;
use plimsoll_core::{Failure, Result};

use crate::draft::Draft;
use crate::limits::Budget;
use crate::origin::is_absolute;
use crate::{Origin, Outcome};

pub fn read<'a>(mut text: &str, origin: &'a Origin, budget: &'a Budget) -> Result<Vec<Draft<'a>>> {
    let mut draft = Draft::new("", origin, budget)?;
    while let Some(instruction) = word(&mut text).filter(|_| budget.has_room()) {
        if instruction.starts_with('#') {
            text = text.split_once('\n').map_or("", |(_, rest)| rest);
            continue;
        }
        let instruction = instruction.to_uppercase();
        let name =
            ["PARAMETER", "MESSAGE"].contains(&instruction.as_str()).then(|| word(&mut text)).flatten();
        let value = value(&mut text)?;
        let input = &[Some(instruction.as_str()), name, Some(value)]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ");
        match (instruction.as_str(), name.unwrap_or_default().to_lowercase().as_str()) {
            ("FROM", _) => read_base_model(&mut draft, input, value),
            ("SYSTEM", _) => _ = draft.set(input, "system-prompt", value),
            ("PARAMETER", "stop") => draft.append(input, "stop", value.into()),
            ("PARAMETER", name) => match from_ollama(name, value) {
                Some((ours, value)) => draft.valued(input, ours, value),
                None => draft.note(input, Outcome::Unknown, "Plimsoll has no setting for this parameter."),
            },
            ("TEMPLATE", _) => {
                draft.ignore(input, "Ollama's templates are Go, not Jinja. The model's own is used.")
            }
            ("ADAPTER", _) if value.to_lowercase().ends_with(".gguf") => draft.add_files(input, "lora", vec![value.into()]),
            ("ADAPTER", _) => draft.ignore(
                input,
                "Only an adapter in a GGUF file can be loaded, so the model will answer as it does without this one.",
            ),
            ("MESSAGE", _) => draft.ignore(input, "A preset holds no messages."),
            ("LICENSE" | "REQUIRES" | "RENDERER" | "PARSER", _) => {
                draft.ignore(input, "It is for Ollama itself.")
            }
            _ => draft.note(input, Outcome::Unknown, "A Modelfile has no such instruction."),
        }
    }
    Ok(vec![draft])
}

fn word<'a>(text: &mut &'a str) -> Option<&'a str> {
    let (word, start) = (text.split_whitespace().next()?, text.trim_start());
    *text = &start[word.len()..];
    Some(word)
}

/// The rest of the line, or what is in quotes, which may span lines.
fn value<'a>(text: &mut &'a str) -> Result<&'a str> {
    let start = text.trim_start_matches([' ', '\t']);
    let (line, rest) = start.split_once('\n').unwrap_or((start, ""));
    let quotes = [("\"\"\"", "\"\"\""), ("\"", "\""), ("“", "”")];
    let Some((open, close)) = quotes.into_iter().find(|(open, _)| start.starts_with(open)) else {
        *text = rest;
        return Ok(line.trim());
    };
    // Quotes inside single ones are text, so the one that closes is the one that ends a line.
    let inside = &start[open.len()..];
    let ends_line = |end: &usize| {
        inside[end + close.len()..]
            .trim_start_matches([' ', '\t'])
            .chars()
            .next()
            .is_none_or(|next| next == '\n')
    };
    let end = inside
        .char_indices()
        .map(|(end, _)| end)
        .filter(|end| inside[*end..].starts_with(close))
        .find(ends_line);
    let end = end.ok_or_else(|| {
        Failure::invalid(format!("A quote is never closed: the one in `{}`.", crate::draft::excerpt(line)))
    })?;
    *text = &inside[end + close.len()..];
    Ok(&inside[..end])
}

fn read_base_model(draft: &mut Draft, input: &str, value: &str) {
    let on_hub = ["hf.co/", "huggingface.co/"].iter().find_map(|host| value.strip_prefix(host));
    let is_file = value.ends_with(".gguf")
        || value.starts_with(['.', '~'])
        || is_absolute(value) && value.contains(['/', '\\']);
    if let Some(repository) = on_hub {
        draft.preset.model_name = Some(value.to_owned());
        draft.valued(input, "hf-repo", repository);
    } else if is_file && draft.settings().is_set(&plimsoll_core::keys::MODEL.spec) {
        draft.set(input, "mmproj", value);
    } else if is_file {
        draft.set(input, "model", value);
    } else {
        draft.preset.model_name = Some(value.to_owned());
        draft.note(input, Outcome::Translated, "The model is looked for in the library.");
    }
}
