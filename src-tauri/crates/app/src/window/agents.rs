//! The window's buttons for coding agents: starting one, and checking that a model can work for one.

use std::ffi::OsString;
use std::path::PathBuf;

use parking_lot::Mutex;
use plimsoll_core::check::AgentReport;
use plimsoll_core::{Failure, Result};
use plimsoll_mcp::Environment;
use plimsoll_runtime::Client;
use plimsoll_tasks::{CancellationToken, DropGuard};

use super::app::{App, cloned};
use super::terminal;
use crate::agents::{Agent, AgentServer};

/// The check that is on. A new one ends it.
#[derive(Default)]
pub struct AgentCheck(Mutex<Option<DropGuard>>);

impl AgentCheck {
    pub fn stop(&self) {
        self.0.lock().take();
    }
}

/// `name` is a model's or a preset's, as in a request.
pub async fn check(app: &App, name: &str) -> Result<AgentReport> {
    let cancel = CancellationToken::new();
    *app.agent_check.0.lock() = Some(cancel.clone().drop_guard());
    app.api.check_for_agents(name, &Client::person("The check for agents"), &cancel).await
}

/// What would stop `plimsoll launch` is found here first, where its fix can be a button. It answers the user's variables.
pub async fn prepare(app: &App, agent: Agent, name: &str) -> Result<Environment> {
    let switch = cloned(&app.views.switch);
    let url = switch.url.ok_or_else(|| Failure::invalid("Turn the API on first."))?;
    let environment = Environment::of_this_process().completed().await;
    environment.find(agent.program()).ok_or_else(|| agent.not_installed())?;
    agent.check_context(&AgentServer { url, key: switch.settings.key }.model(Some(name)).await?)?;
    Ok(environment)
}

pub async fn launch(app: &App, agent: Agent, name: String, folder: PathBuf) -> Result<()> {
    let environment = prepare(app, agent, &name).await?;
    let program = std::env::current_exe()
        .unwrap_or_default()
        .with_file_name(format!("plimsoll{}", std::env::consts::EXE_SUFFIX));
    let mut in_folder = OsString::from("--folder=");
    in_folder.push(folder);
    let arguments =
        ["launch".into(), agent.program().into(), format!("--from-window={name}").into(), in_folder];
    terminal::open(&environment, &program, &arguments)
}
