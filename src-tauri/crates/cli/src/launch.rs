//! `plimsoll launch`.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Args;
use plimsoll_app::agents::{Agent, AgentModel, AgentServer, Invocation};
use plimsoll_core::units::grouped;
use plimsoll_core::{Code, Failure, Result, keys};
use plimsoll_interchange::Shell;
use plimsoll_mcp::Environment;
use plimsoll_store::{Home, Preferences, Presets, secrets};
use plimsoll_tasks::block_on;
use serde_json::json;
use tempfile::TempPath;

use crate::output::{Output, note};
use crate::serve::{self, Serving};
use crate::setting_args::Overrides;
use crate::{interrupt, loading};

/// What `--print` shows in a key's place.
const HIDDEN: &str = "YOUR-KEY";

#[derive(Args)]
pub struct Launch {
    /// claude, codex or opencode
    agent: Agent,
    /// Use this preset, and not the model that was used last
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    #[command(flatten)]
    overrides: Overrides,
    /// The folder that the agent works in, if not this one
    #[arg(long)]
    folder: Option<PathBuf>,
    /// The running server's key, if it is not the window's
    #[arg(long, value_name = "KEY", env = "PLIMSOLL_API_KEY", hide_env_values = true)]
    api_key: Option<String>,
    /// If a server is started, leave out its check of the model
    #[arg(long)]
    skip_check: bool,
    /// Show the variables and arguments that the agent would get, and start nothing
    #[arg(long)]
    print: bool,
    /// The window's name for its model. The terminal that it has opened closes with this program.
    #[arg(long, hide = true)]
    from_window: Option<String>,
    /// They are passed on to the agent
    #[arg(last = true, value_name = "ARGS")]
    rest: Vec<OsString>,
}

/// What the agent is given.
struct Backing {
    server: AgentServer,
    model: AgentModel,
    /// If none was running.
    own: Option<Serving>,
}

pub fn run(arguments: Launch, output: Output) -> Result<ExitCode> {
    let outcome = launch(&arguments, output);
    if arguments.from_window.is_none() || outcome == Ok(ExitCode::SUCCESS) {
        return outcome;
    }
    outcome.err().into_iter().for_each(|failure| output.failure(&failure));
    note("Press Enter to close this window.");
    let _ = std::io::stdin().read_line(&mut String::new());
    Ok(ExitCode::FAILURE)
}

fn launch(arguments: &Launch, output: Output) -> Result<ExitCode> {
    let (agent, environment) = (arguments.agent, Environment::of_this_process());
    let program = match environment.find(agent.program()) {
        None if !arguments.print => return Err(agent.not_installed()),
        found => found.unwrap_or_else(|| agent.program().into()),
    };
    if let Some(folder) = arguments.folder.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(Failure::invalid(format!("There is no folder {}.", folder.display())));
    }
    let mut backing = arguments.backing()?;
    let outcome = agent.check_context(&backing.model).and_then(|()| {
        if arguments.print && !backing.server.key.is_empty() {
            backing.server.key = HIDDEN.into();
        }
        let invocation =
            Invocation::new(agent, &backing.server, &backing.model, |name| environment.text(name));
        if !arguments.print {
            return arguments.start(&program, invocation, &backing);
        }
        arguments.show(&program, invocation, &backing, output);
        Ok(ExitCode::SUCCESS)
    });
    backing.own.into_iter().for_each(Serving::stop);
    outcome
}

impl Launch {
    /// A request cannot change how a model is loaded, so `--model` and `--set` get a server of their own.
    fn backing(&self) -> Result<Backing> {
        let home = Home::locate()?;
        let preset = self
            .preset
            .as_ref()
            .map(|name| Presets::new(&home).get(name))
            .transpose()?
            .map(|preset| preset.name);
        if self.overrides.is_empty()
            && let Some(server) = block_on(AgentServer::find(&home))?
        {
            let backing =
                self.with_running(server, &home, preset.as_deref().or(self.from_window.as_deref()))?;
            if preset.is_none() || backing.model.is_named {
                return Ok(backing);
            }
            note(
                "The running server answers only with its own model, so this preset gets a server of its own.",
            );
        }
        let backing = self.with_own(preset.clone(), self.overrides.clone())?;
        let is_size_given = self.overrides.over(None)?.is_set(&keys::CTX_SIZE.spec);
        let least = self.agent.least_context();
        let AgentModel { context_tokens, trained_tokens, .. } = backing.model;
        if context_tokens >= least || is_size_given || trained_tokens.is_some_and(|trained| trained < least) {
            return Ok(backing);
        }
        backing.own.into_iter().for_each(Serving::stop);
        note(&format!(
            "The settings give a context of {} tokens, which is too small for {}. This run has {}.",
            grouped(context_tokens),
            self.agent.title(),
            grouped(least)
        ));
        self.with_own(preset, self.overrides.clone().with(keys::CTX_SIZE.spec.key, &least.to_string()))
    }

    fn with_running(&self, mut server: AgentServer, home: &Home, name: Option<&str>) -> Result<Backing> {
        let is_refused =
            |outcome: &Result<_>| outcome.as_ref().is_err_and(|failure| failure.code == Code::WrongKey);
        let mut model = block_on(server.model(name));
        // A locked keyring asks its user, so it comes last.
        let of_window = std::iter::once_with(|| {
            let stored = Preferences::load(home).0.api.key;
            if secrets::has_reference(&stored) { secrets::read(&stored).ok() } else { Some(stored) }
        });
        let mut keys = self.api_key.clone().into_iter().chain(of_window.flatten());
        while is_refused(&model) {
            server.key = keys.next().ok_or_else(|| {
                let message = format!(
                    "The server at {} needs its key. Put that in the variable PLIMSOLL_API_KEY.",
                    server.url
                );
                Failure::new(Code::WrongKey, message)
            })?;
            model = block_on(server.model(name));
        }
        Ok(Backing { server, model: model?, own: None })
    }

    fn with_own(&self, preset: Option<String>, overrides: Overrides) -> Result<Backing> {
        let mut random = [0; 16];
        getrandom::fill(&mut random)
            .map_err(|error| Failure::new(Code::Unknown, format!("No key could be made: {error}.")))?;
        let key = format!("{:032x}", u128::from_le_bytes(random));
        let own = Serving::start(serve::Arguments::private(key.clone(), preset, overrides, self.skip_check))?;
        let server = AgentServer { url: own.server.url(), key };
        let model = block_on(server.model(None)).map_err(|failure| match failure.code {
            Code::ModelMissing if own.usual.is_none() => Failure::new(
                failure.code,
                "No model is chosen. Name one with --model FILE or --preset NAME, or load one in the window.",
            ),
            _ => failure,
        })?;
        Ok(Backing { server, model, own: Some(own) })
    }

    fn start(
        &self,
        program: &Path,
        invocation: Invocation,
        Backing { server, model, own }: &Backing,
    ) -> Result<ExitCode> {
        if let Some(Serving { runtime, usual: Some(spec), .. }) = own {
            // Here a failure can be told with its fixes, and inside the agent it cannot.
            loading::load(runtime, spec)?;
        }
        let title = self.agent.title();
        note(&format!(
            "Starting {title} on {} at {}, with a context of {} tokens.",
            model.name,
            server.url,
            grouped(model.context_tokens)
        ));
        let mut command = Command::new(program);
        let settings = invocation.settings.as_deref().map(private_file).transpose()?;
        settings.iter().for_each(|file| _ = command.arg("--settings").arg(file));
        command.args(invocation.arguments).args(&self.rest).envs(invocation.environment);
        if let Some(folder) = &self.folder {
            // opencode believes the variable.
            command.current_dir(folder).envs(std::path::absolute(folder).map(|folder| ("PWD", folder)));
        }
        interrupt::ignore();
        let status = command.status().map_err(|error| {
            Failure::new(Code::Unknown, format!("{title} could not be started: {error}."))
        })?;
        Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
    }

    fn show(
        &self,
        program: &Path,
        Invocation { mut arguments, environment, settings }: Invocation,
        backing: &Backing,
        output: Output,
    ) {
        arguments.extend(settings.into_iter().flat_map(|json| ["--settings".into(), json]));
        arguments.extend(self.rest.iter().map(|argument| argument.to_string_lossy().into_owned()));
        if backing.own.is_some() {
            note(
                "This is only a preview. A real launch starts a server of its own, with another port and key \
                 than those shown.",
            );
        }
        let (program, Backing { server, model, own }) = (program.to_string_lossy(), backing);
        let shown = json!({
            "program": program, "arguments": arguments, "environment": environment, "url": server.url,
            "model": model.name, "context_tokens": model.context_tokens, "starts_server": own.is_some(),
        });
        output.result(&shown, || {
            let quoted = |word: &str| Shell::Bash.quote(word).unwrap_or_default();
            let set = |(name, value): (&&str, &String)| format!("{name}={}", quoted(value));
            let words = [&*program].into_iter().chain(arguments.iter().map(String::as_str)).map(quoted);
            environment
                .iter()
                .map(set)
                .chain([words.collect::<Vec<_>>().join(" ")])
                .collect::<Vec<_>>()
                .join(" \\\n")
        });
    }
}

/// Only this user can read it, and it is deleted when it is dropped.
fn private_file(text: &str) -> Result<TempPath> {
    let file = tempfile::Builder::new().prefix("plimsoll-").suffix(".json").tempfile();
    let written = file.and_then(|mut file| file.write_all(text.as_bytes()).map(|()| file.into_temp_path()));
    written.map_err(|error| {
        Failure::new(Code::StorageFailed, format!("The agent's settings could not be written: {error}."))
    })
}
