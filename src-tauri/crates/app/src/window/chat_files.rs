//! Exporting chats as Markdown or JSON, and importing that JSON.

use std::path::PathBuf;

use plimsoll_core::chat::Role;
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::{Call, Message};

use super::App;
use crate::text_file;

const MAX_IMPORT_BYTES: u64 = 512 * MIB;

impl App {
    pub(super) fn chat_as_markdown(&self, id: i64) -> Result<String> {
        let chat = self.chats.get(id)?;
        let mut parts = vec![format!("# {}", chat.title)];
        parts.extend(
            self.chats.draft(Some(id))?.system_prompt.map(|text| format!("## System prompt\n\n{text}")),
        );
        for message in &chat.messages {
            parts.push(format!("## {}", author(message)));
            for attachment in &message.attachments {
                let file = self.chats.attached_file(attachment.id)?;
                parts.push(match file.preview {
                    Some(_) => format!("Image: {}", file.name),
                    None => format!("File: {}\n\n{}", file.name, fenced(&file.content)),
                });
            }
            if !message.reasoning.is_empty() {
                parts.push(format!("> {}", message.reasoning.trim().replace('\n', "\n> ")));
            }
            parts.push(message.text.clone());
            for Call { request, result } in &message.calls {
                parts.push(format!("Call: {}\n\n{}", request.name, fenced(&request.arguments)));
                parts.extend(result.iter().map(|result| format!("Result:\n\n{}", fenced(&result.text))));
            }
        }
        parts.retain(|part| !part.is_empty());
        Ok(parts.join("\n\n") + "\n")
    }

    pub(super) fn chats_as_json(&self, id: Option<i64>) -> Result<String> {
        match id {
            Some(id) => self.chats.export(&[id]),
            None => {
                self.chats.export(&self.chats.list()?.iter().rev().map(|chat| chat.id).collect::<Vec<_>>())
            }
        }
    }

    pub(super) fn import_chats(&self, path: PathBuf) -> Result<u32> {
        let imported = self.chats.import(&text_file::read(&path, MAX_IMPORT_BYTES, Code::InvalidRequest)?)?;
        self.open_chat(Some(
            *imported.last().ok_or_else(|| Failure::invalid("This export holds no chats."))?,
        ))?;
        Ok(imported.len() as u32)
    }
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
