//! The MCP servers that the user has added, in `tools.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Record;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolServers {
    pub servers: BTreeMap<String, ToolServer>,
    #[serde(flatten)]
    other_fields: Map<String, Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolServer {
    /// Its entry of `mcpServers`.
    pub entry: Value,
    /// The user has seen this entry's command, and started it.
    pub is_on: bool,
    /// The tools that run without asking.
    pub allowed: BTreeSet<String>,
    /// The tools that the model is not told of.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub switched_off: BTreeSet<String>,
    /// Its OAuth tokens as JSON, or the keyring's reference to that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<String>,
}

impl Record for ToolServers {
    const NAME: &str = "tools";
    const CONTENTS: &str = "The tool servers";
}
