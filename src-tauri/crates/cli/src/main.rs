//! plimsoll: the window's use cases, for scripts, bug reports and machines without a display.

mod backends;
mod chat;
mod check;
mod contexts;
mod devices;
mod documents;
mod explain;
mod export;
mod import;
mod interrupt;
mod launch;
mod loading;
mod models;
mod output;
mod plan;
mod presets;
mod progress;
mod projects;
mod report;
mod serve;
mod setting_args;
mod tune;
mod update;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use plimsoll_core::{Code, Failure};
use plimsoll_runtime::Awake;

use output::Output;
use setting_args::SettingArgs;

const WRONG_CALL: u8 = 2;

/// Chat with a language model on this machine. PLIMSOLL_HOME moves the data folder.
#[derive(Parser)]
#[command(name = "plimsoll", version)]
struct Arguments {
    /// Print the result, or the error, as one JSON object
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Answer a prompt, or with none, chat interactively
    Chat(chat::Arguments),
    /// Serve OpenAI's, Anthropic's and Ollama's APIs, until Ctrl+C
    Serve(serve::Arguments),
    /// Start Claude Code, Codex or opencode on a local model
    Launch(launch::Launch),
    /// Show what settings will take of each device and how fast they will be, without loading the model
    Plan(plan::Arguments),
    /// Load the model and try it: a decode, a long prompt, recall and memory
    Check(check::Arguments),
    /// Name the cause of a failure in anyone's llama.cpp log
    Explain(explain::Arguments),
    /// Print versions, hardware, settings and plan for a bug report, with nothing private
    Report(SettingArgs),
    /// Race settings on this machine, and find the fastest
    Tune(tune::Arguments),
    /// List, show, save, rename, duplicate and delete presets
    Presets {
        #[command(subcommand)]
        action: Option<presets::Action>,
    },
    /// List, save, search and delete projects
    Projects {
        #[command(subcommand)]
        action: Option<projects::Action>,
    },
    /// Show what the saved contexts take of the disk
    Contexts {
        /// Delete them all first
        #[arg(long)]
        clear: bool,
    },
    /// Show the processor, the graphics cards and the RPC servers that --set rpc= names
    Devices(SettingArgs),
    /// List, install and remove the backend packs for CUDA and ROCm
    Backends {
        #[command(subcommand)]
        action: Option<backends::Action>,
    },
    /// Say whether there is a newer version, and where to get it
    Update,
    /// Read a llama-server command, or another app's settings, as presets
    Import(import::Arguments),
    /// Print a preset as a llama-server command, an INI section or a TOML file
    Export(export::Arguments),
    /// List, search for, download and convert models
    #[command(subcommand)]
    Models(models::Action),
}

impl Command {
    /// A chat and the server mostly wait, so they keep the machine awake for each reply alone. Tune does so itself.
    fn long_work(&self) -> Option<&'static str> {
        match self {
            Self::Check(_) => Some("Checking a model"),
            Self::Models(models::Action::Get(_) | models::Action::Starter) => Some("Downloading a model"),
            Self::Backends { action: Some(backends::Action::Install { .. }) } => Some("Installing a backend"),
            _ => None,
        }
    }
}

fn main() -> ExitCode {
    plimsoll_attachments::parser::serve_if_asked();
    plimsoll_app::bug_report::keep_chats_out_of_panics();
    let Arguments { json, command } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return wrong_call(&error),
    };
    let output = Output { json };
    let _awake = command.long_work().map(Awake::new);
    let done = |()| ExitCode::SUCCESS;
    let outcome = match command {
        Command::Chat(arguments) => chat::run(arguments, output).map(done),
        Command::Serve(arguments) => serve::run(arguments, output).map(done),
        Command::Launch(arguments) => launch::run(arguments, output),
        Command::Presets { action } => presets::run(action, output).map(done),
        Command::Projects { action } => projects::run(action, output).map(done),
        Command::Plan(arguments) => plan::run(&arguments, output).map(done),
        Command::Check(arguments) => check::run(&arguments, output),
        Command::Explain(arguments) => explain::run(&arguments, output).map(done),
        Command::Report(arguments) => report::run(&arguments, output).map(done),
        Command::Tune(arguments) => tune::run(arguments, output),
        Command::Contexts { clear } => contexts::run(clear, output).map(done),
        Command::Devices(arguments) => devices::run(&arguments, output).map(done),
        Command::Backends { action } => backends::run(action, output).map(done),
        Command::Update => update::run(output).map(done),
        Command::Import(arguments) => import::run(&arguments, output).map(done),
        Command::Export(arguments) => export::run(&arguments, output).map(done),
        Command::Models(action) => models::run(action, output).map(done),
    };
    let failure = match outcome {
        Ok(status) => return status,
        Err(failure) => failure,
    };
    output.failure(&failure);
    if failure.code == Code::InvalidRequest { WRONG_CALL.into() } else { ExitCode::FAILURE }
}

fn wrong_call(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() || !std::env::args_os().any(|argument| argument == "--json") {
        error.exit();
    }
    let explanation = error.render().to_string();
    let first_paragraph = explanation.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let message = first_paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
    Output { json: true }.failure(&Failure::invalid(message));
    WRONG_CALL.into()
}
