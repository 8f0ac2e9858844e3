//! The variables that a terminal would have. An app that a desktop starts lacks those of the shell's own files,
//! which is where nvm and uv put their folders.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;
use std::time::Duration;

use rmcp::transport::child_process::process_wrap::tokio::{CommandWrap, ProcessSession};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStdout, Command};

const TIME: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 4 << 20;
/// The shell's files may print anything, so the variables stand between two marks.
const SCRIPT: &str = r"printf '\0PLIMSOLL\0'; env -0; printf 'PLIMSOLL\0'";
const MARK: &[u8] = b"PLIMSOLL";

type Variables = BTreeMap<OsString, OsString>;

/// `None` if the shell does not answer.
pub async fn variables(own: &Variables) -> Option<Variables> {
    let mut command = Command::new(own.get(OsStr::new("SHELL"))?);
    command.args(["-i", "-l", "-c", SCRIPT]).env_clear().envs(own).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    plimsoll_supervisor::set_apart(command.as_std_mut());
    // An interactive shell in our session would take the terminal from us.
    let mut shell = CommandWrap::from(command).wrap(ProcessSession).spawn().ok()?;
    let answer = tokio::time::timeout(TIME, read(shell.stdout().take()?)).await;
    if answer.is_err() {
        // Also whatever it is waiting for.
        shell.start_kill().ok();
    }
    answer.ok().flatten()
}

/// It stops at the second mark, since a program that the shell has started may keep the pipe open.
async fn read(output: ChildStdout) -> Option<Variables> {
    let mut parts = BufReader::new(output.take(MAX_OUTPUT_BYTES)).split(0);
    while parts.next_segment().await.ok()?? != MARK {}
    let mut variables = Variables::new();
    loop {
        let part = parts.next_segment().await.ok()??;
        if part == MARK {
            return Some(variables);
        }
        if let Some(sign) = part.iter().position(|byte| *byte == b'=') {
            variables
                .insert(OsStr::from_bytes(&part[..sign]).into(), OsStr::from_bytes(&part[sign + 1..]).into());
        }
    }
}
