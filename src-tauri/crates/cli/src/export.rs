//! `plimsoll export`.

use clap::{Args, ValueEnum};
use plimsoll_app::ExportFormat;
use plimsoll_core::Result;
use plimsoll_runtime::Proposal;
use plimsoll_store::{Home, Presets};
use plimsoll_tasks::CancellationToken;

use crate::loading::host;
use crate::output::{Output, note};

#[derive(Args)]
pub struct Arguments {
    /// The preset
    name: String,
    /// A llama-server command, a section of its INI, or a file for another Plimsoll
    #[arg(long, value_enum, default_value = "command")]
    format: Format,
    /// Whose quoting a command gets
    #[arg(long, value_enum, default_value = if cfg!(windows) { "powershell" } else { "bash" })]
    shell: Shell,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Command,
    Ini,
    Toml,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Cmd,
    Powershell,
}

pub fn run(Arguments { name, format, shell }: &Arguments, output: Output) -> Result<()> {
    let home = Home::locate()?;
    let preset = Presets::new(&home).get(name)?;
    let format = match (format, shell) {
        (Format::Toml, _) => ExportFormat::Toml,
        (Format::Ini, _) => ExportFormat::Ini,
        (Format::Command, Shell::Bash) => ExportFormat::Bash,
        (Format::Command, Shell::Cmd) => ExportFormat::Cmd,
        (Format::Command, Shell::Powershell) => ExportFormat::PowerShell,
    };
    let plan = || Proposal::alone(&host()?, &preset.settings, &CancellationToken::new());
    let exported = plimsoll_app::export(&preset.name, &preset.settings, format, plan);
    preset.problems.iter().map(|problem| &problem.message).chain(&exported.notes).for_each(|line| note(line));
    output.result(&exported, || exported.text.trim_end().to_owned());
    Ok(())
}
