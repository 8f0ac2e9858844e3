//! Exporting chats as Markdown or JSON, and importing that JSON.

use std::path::Path;

use plimsoll_core::chat::Role;
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::{Call, Chats, Message, text_file};

const MAX_IMPORT_BYTES: u64 = 512 * MIB;

/// The branch on show.
pub fn as_markdown(chats: &Chats, id: i64) -> Result<String> {
    let chat = chats.get(id)?;
    let mut parts = vec![format!("# {}", chat.title)];
    parts.extend(chats.draft(Some(id))?.system_prompt.map(|text| format!("## System prompt\n\n{text}")));
    for message in &chat.messages {
        parts.push(format!("## {}", author(message)));
        for attachment in &message.attachments {
            let file = chats.attached_file(attachment.id)?;
            parts.push(match file.preview {
                Some(_) => format!("Image: {}", file.name),
                None => format!(
                    "File: {}\n\n{}",
                    file.name,
                    fenced(&file.content.replace(plimsoll_attachments::PAGE_END, "\n\n"))
                ),
            });
        }
        if !message.reasoning.is_empty() {
            parts.push(format!("> {}", message.reasoning.trim().replace('\n', "\n> ")));
        }
        parts.push(message.text.clone());
        for source in &message.sources {
            let (kind, page) = (
                if source.is_notes { "Notes on" } else { "From" },
                source.page.map(|page| format!(", page {page}")),
            );
            parts.push(format!(
                "{kind} {}{}:\n\n{}",
                source.file,
                page.unwrap_or_default(),
                fenced(&source.text)
            ));
        }
        for Call { request, result } in &message.calls {
            parts.push(format!("Call: {}\n\n{}", request.name, fenced(&request.arguments)));
            parts.extend(result.iter().map(|result| format!("Result:\n\n{}", fenced(&result.text))));
        }
        parts
            .extend(message.summary.iter().map(|text| format!("## Summary of the messages above\n\n{text}")));
    }
    parts.retain(|part| !part.is_empty());
    Ok(parts.join("\n\n") + "\n")
}

/// Every branch. No id is all chats.
pub fn as_json(chats: &Chats, id: Option<i64>) -> Result<String> {
    match id {
        Some(id) => chats.export(&[id]),
        None => chats.export(&chats.list()?.iter().rev().map(|chat| chat.id).collect::<Vec<_>>()),
    }
}

/// Answers the last of the chats, and how many there were.
pub fn import(chats: &Chats, path: &Path) -> Result<(i64, u32)> {
    let imported = chats.import(&text_file::read(path, MAX_IMPORT_BYTES, Code::InvalidRequest)?)?;
    Ok((
        *imported.last().ok_or_else(|| Failure::invalid("This export holds no chats."))?,
        imported.len() as u32,
    ))
}

fn author(Message { role, model, preset, .. }: &Message) -> String {
    let name = if *role == Role::User { "You" } else { model.as_deref().unwrap_or("Model") };
    preset.as_ref().map_or_else(|| name.to_owned(), |preset| format!("{name} ({preset})"))
}

/// With a fence that is longer than any inside.
fn fenced(text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}
