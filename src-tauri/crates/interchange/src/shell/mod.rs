//! Splits a script into commands and words as its shell would, with its own variables filled in. It is
//! more forgiving than a shell, since pasted text has been through editors and web pages.

mod bash;
mod cmd;
mod cursor;
mod logged;
pub mod plain;
mod powershell;
mod script;

use serde::Deserialize;
use ts_rs::TS;

use crate::Origin;
use crate::limits::Budget;
use script::Script;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    Bash,
    Cmd,
    PowerShell,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Word {
    pub text: String,
    pub is_quoted: bool,
    /// A variable or a command in it whose value is not known. It stands in `text` as it was written.
    pub unresolved: Option<String>,
}

impl From<&str> for Word {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }
}

#[derive(Debug, Default)]
pub struct Statement {
    pub words: Vec<Word>,
    /// The variables that its program would get.
    pub environment: Vec<(String, Word)>,
    /// The folder that it would run in.
    pub folder: Option<String>,
}

impl Shell {
    /// By a file's extension, or a fence's language.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "sh" | "zsh" => Some(Self::Bash),
            "bat" | "cmd" | "batch" => Some(Self::Cmd),
            "ps1" | "powershell" | "pwsh" => Some(Self::PowerShell),
            _ => None,
        }
    }

    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Bash => "a bash command",
            Self::Cmd => "a cmd command",
            Self::PowerShell => "a PowerShell command",
        }
    }

    /// The last statement has no words, and holds the environment as the script leaves it.
    pub(crate) fn read(
        self,
        text: &str,
        origin: &Origin,
        budget: &Budget,
    ) -> plimsoll_core::Result<Vec<Statement>> {
        let mut script = Script::new(self, origin, budget);
        match self {
            Self::Bash => bash::read(text, &mut script)?,
            Self::Cmd => cmd::read(text, &mut script),
            Self::PowerShell => powershell::read(text, &mut script)?,
        }
        Ok(script.finish())
    }

    /// None for text that this shell cannot pass on.
    pub fn quote(self, text: &str) -> Option<String> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_./+-".contains(letter);
        if !text.is_empty() && text.chars().all(is_plain) && (!text.starts_with('-') || text == "-1") {
            return Some(text.to_owned());
        }
        match self {
            Self::Bash => Some(bash::quote(text)),
            Self::Cmd => cmd::quote(text),
            Self::PowerShell => Some(powershell::quote(text)),
        }
    }
}
