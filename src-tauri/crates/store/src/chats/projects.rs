//! Projects: what several chats have in common.

use std::path::PathBuf;

use plimsoll_core::units::{self, MIB};
use plimsoll_core::{Failure, Result};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::abort::Outcome;
use super::database::{Database, Survives};
use super::{MAX_TITLE_CHARS, drafts, message, refusal};

const MAX_INSTRUCTION_BYTES: u64 = MIB / 4;
const MOST_PATHS: usize = 1000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
pub struct Project {
    /// 0 until it is saved.
    pub id: i64,
    pub name: String,
    pub preset: Option<String>,
    pub instructions: String,
    /// Files and folders. They are read where they are.
    pub paths: Vec<PathBuf>,
}

impl Project {
    /// Stands where a chat's id does in the contexts that are saved for the whole project. No chat has a negative one.
    pub fn context_owner(id: i64) -> i64 {
        -id
    }

    fn has_name(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.trim().to_lowercase()
    }

    fn problem(&self) -> Option<String> {
        if !(1..=MAX_TITLE_CHARS).contains(&self.name.trim().chars().count()) {
            Some(format!("A project's name must have 1 to {MAX_TITLE_CHARS} characters."))
        } else if self.instructions.len() as u64 > MAX_INSTRUCTION_BYTES {
            Some(format!("A project's instructions may be up to {}.", units::bytes(MAX_INSTRUCTION_BYTES)))
        } else if self.paths.len() > MOST_PATHS {
            Some(format!(
                "A project may name up to {MOST_PATHS} files and folders. Add the folder that holds them."
            ))
        } else {
            let odd = self.paths.iter().find(|path| !path.is_absolute() || path.to_str().is_none())?;
            Some(format!("{} is not a whole path, or is not Unicode.", odd.display()))
        }
    }
}

/// The projects in the database of chats.
pub struct Projects<'a>(pub(super) &'a Database);

impl Projects<'_> {
    pub fn list(&self) -> Result<Vec<Project>> {
        self.0.read(|connection| all(connection))
    }

    pub fn get(&self, id: i64) -> Result<Project> {
        let found = self.list()?.into_iter().find(|project| project.id == id);
        found.ok_or_else(|| Failure::invalid("That project has been deleted."))
    }

    pub fn named(&self, name: &str) -> Result<Option<Project>> {
        Ok(self.list()?.into_iter().find(|project| project.has_name(name)))
    }

    /// Answers its id.
    pub fn save(&self, project: &Project) -> Result<i64> {
        project.problem().map_or(Ok(()), |problem| Err(Failure::invalid(problem)))?;
        self.0.write(Survives::PowerLoss, |db| {
            let known = all(db)?;
            if known.iter().any(|other| other.id != project.id && other.has_name(&project.name)) {
                return Err(refusal(format!("There is a project called {} already.", project.name.trim())));
            }
            let id = known.iter().map(|other| other.id).find(|id| *id == project.id);
            Ok(db.query_row(
                "INSERT INTO projects VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE SET name = ?2, preset = ?3, instructions = ?4, paths = ?5 RETURNING id",
                (id, project.name.trim(), &project.preset, &project.instructions, serde_json::json!(project.paths).to_string()),
                |row| row.get(0),
            )?)
        })
    }

    /// From the backups too. Its chats stay, in no project.
    pub fn delete(&self, id: i64) -> Result<()> {
        self.0.erase_project(id)
    }

    /// None is the new chat.
    pub fn move_chat(&self, chat: Option<i64>, project: Option<i64>) -> Result<()> {
        project.map(|id| self.get(id)).transpose()?;
        let statement = match chat {
            Some(_) => "UPDATE chats SET project = ?2 WHERE id = ?1",
            None => "INSERT INTO drafts (id, project) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET project = ?2",
        };
        self.0.write(Survives::AppCrash, |db| {
            Ok(db.execute(statement, (chat.unwrap_or(drafts::NEW_CHAT), project)).map(drop)?)
        })
    }

    pub fn follow_preset(&self, name: &str, new_name: &str) -> Result<()> {
        let statement = "UPDATE projects SET preset = ?2 WHERE preset = ?1";
        self.0.write(Survives::AppCrash, |db| Ok(db.execute(statement, [name, new_name]).map(drop)?))
    }
}

fn all(db: &Connection) -> Outcome<Vec<Project>> {
    let mut query = db.prepare_cached(
        "SELECT id, name, preset, instructions, paths FROM projects ORDER BY name COLLATE NOCASE",
    )?;
    let rows = query.query_map([], |row| {
        Ok(Project {
            id: row.get(0)?,
            name: message::text(row, 1).unwrap_or_default(),
            preset: message::text(row, 2),
            instructions: message::text(row, 3).unwrap_or_default(),
            paths: message::json(row, 4).unwrap_or_default(),
        })
    })?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}
