//! Runs a command in a terminal window of its own.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use plimsoll_core::{Failure, Result};
use plimsoll_mcp::Environment;

/// Each with the arguments that come before a command. The first two stand for the user's own choice.
#[cfg(unix)]
const TERMINALS: &[(&str, &[&str])] = &[
    ("xdg-terminal-exec", &[]),
    ("x-terminal-emulator", &["-e"]),
    ("ptyxis", &["--"]),
    ("gnome-terminal", &["--"]),
    ("kgx", &["--"]),
    ("konsole", &["-e"]),
    ("xfce4-terminal", &["-x"]),
    ("mate-terminal", &["-x"]),
    ("ghostty", &["-e"]),
    ("kitty", &[]),
    ("alacritty", &["-e"]),
    ("wezterm", &["start", "--"]),
    ("foot", &[]),
    ("xterm", &["-e"]),
];

/// No shell reads the arguments.
pub fn open(environment: &Environment, program: &Path, arguments: &[OsString]) -> Result<()> {
    let mut command = in_terminal(environment, program)?;
    let started = command.args(arguments).envs(environment.variables()).spawn();
    let mut terminal =
        started.map_err(|error| Failure::invalid(format!("The terminal could not be opened: {error}.")))?;
    // So that it leaves no zombie.
    std::thread::spawn(move || terminal.wait());
    Ok(())
}

#[cfg(unix)]
fn in_terminal(environment: &Environment, program: &Path) -> Result<Command> {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    let chosen = environment.text("TERMINAL").and_then(|name| environment.find(&name)).map(|path| {
        let known = TERMINALS.iter().find(|(name, _)| path.ends_with(name));
        (path, known.map_or(&["-e"][..], |(_, arguments)| arguments))
    });
    let usual = || TERMINALS.iter().find_map(|(name, arguments)| Some((environment.find(name)?, *arguments)));
    let (terminal, arguments) = chosen.or_else(usual).ok_or_else(|| {
        Failure::invalid("No terminal program was found. Copy the command, and run it in your own terminal.")
    })?;
    let mut command = Command::new(terminal);
    command
        .args(arguments)
        .arg(program)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0);
    plimsoll_supervisor::set_apart(&mut command);
    Ok(command)
}

#[cfg(windows)]
fn in_terminal(_: &Environment, program: &Path) -> Result<Command> {
    const CREATE_NEW_CONSOLE: u32 = 0x10;
    let mut command = Command::new(program);
    std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NEW_CONSOLE);
    Ok(command)
}
