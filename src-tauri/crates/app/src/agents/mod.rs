//! The coding agents that `plimsoll launch` starts, and what each needs of a server.

mod invocation;
mod server;

use std::str::FromStr;

use plimsoll_core::units::grouped;
use plimsoll_core::{Code, Failure, Fix, Result, keys};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::invocation::Invocation;
pub use self::server::{AgentModel, AgentServer};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Opencode,
}

impl Agent {
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Opencode => "opencode",
        }
    }

    /// Its instructions and tools, the room that it keeps free for a reply and a summary, and a few files. With less,
    /// it summarises again after every step.
    pub fn least_context(self) -> u32 {
        match self {
            Self::Claude => 40_960,
            Self::Codex => 24_576,
            Self::Opencode => 16_384,
        }
    }

    pub fn check_context(
        self,
        AgentModel { name, context_tokens, trained_tokens, .. }: &AgentModel,
    ) -> Result<()> {
        let least = self.least_context();
        if *context_tokens >= least {
            return Ok(());
        }
        let needs = format!(
            "{} needs a context of {} tokens for its own instructions and room to work",
            self.title(),
            grouped(least)
        );
        Err(match trained_tokens.filter(|trained| *trained < least) {
            Some(trained) => Failure::new(
                Code::InvalidSetting,
                format!("{needs}, and {name} was trained for {}. Choose another model.", grouped(trained)),
            ),
            None => Failure::new(
                Code::InvalidSetting,
                format!("{needs}, and {name} has {}.", grouped(*context_tokens)),
            )
            .with_fix(Fix::new(
                format!("Use a context of {} tokens", grouped(least)),
                &keys::CTX_SIZE,
                least,
            )),
        })
    }

    pub fn not_installed(self) -> Failure {
        let package = match self {
            Self::Claude => "@anthropic-ai/claude-code",
            Self::Codex => "@openai/codex",
            Self::Opencode => "opencode-ai",
        };
        Failure::invalid(format!(
            "{} is not installed, or the program {} is not on the PATH. One way to install it is: npm install --global {package}",
            self.title(),
            self.program()
        ))
    }
}

impl FromStr for Agent {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        let all = [Self::Claude, Self::Codex, Self::Opencode];
        all.into_iter().find(|agent| agent.program() == name).ok_or("it must be claude, codex or opencode")
    }
}
