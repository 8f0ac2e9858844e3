//! The part of a bug report that is the same in the window and on the command line, and what a panic prints.

use std::env;
use std::io::{self, Write};

use plimsoll_core::report::{Report, public_line};
use plimsoll_core::units::bytes;
use plimsoll_runtime::Survey;
use plimsoll_telemetry::Hardware;

/// A desktop writes a program's standard error to the system's log, and a panic's text can quote a chat.
pub fn keep_chats_out_of_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let text = public_line(panic.payload_as_str().unwrap_or_default());
        let backtrace = std::backtrace::Backtrace::capture();
        let _ = writeln!(io::stderr(), "Plimsoll panicked at {place}: {text}\n{backtrace}");
    }));
}

/// A report on this machine, to which the caller adds the settings and what came of them.
pub fn about_machine<'a>(hardware: &Hardware, survey: Option<&'a Survey>) -> Report<'a> {
    let machine = [
        format!("{} on {}", env::consts::OS, env::consts::ARCH),
        format!("{}, {} cores", hardware.cpu, hardware.physical_cores),
        format!("{} of RAM", bytes(hardware.ram_total_bytes)),
    ];
    Report {
        version: env!("CARGO_PKG_VERSION"),
        hardware: machine.into_iter().chain(hardware.gpus.iter().cloned()).collect(),
        devices: survey.map(|survey| survey.devices.as_slice()).unwrap_or_default(),
        device_warnings: survey.map(|survey| survey.warnings.as_slice()).unwrap_or_default(),
        home_folder: env::home_dir().map(|folder| folder.to_string_lossy().into_owned()),
        ..Report::default()
    }
}
