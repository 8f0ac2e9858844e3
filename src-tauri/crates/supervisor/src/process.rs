//! Starting the child process, and learning how it ended.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread;

use plimsoll_core::diagnosis::Exit;
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::oneshot;

use crate::log::Log;

pub struct Process {
    pub id: u32,
    child: Child,
    /// Closes when the log has been read to its end.
    log_ends: oneshot::Receiver<()>,
    /// Keeps the thread that spawned it alive.
    _parent: oneshot::Sender<()>,
}

impl Process {
    pub async fn spawn(
        program: &Path,
        packs: &[PathBuf],
        log: Arc<Log>,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let (errors, errors_end) = io::pipe()?;
        let mut command = command(program, packs);
        command.stderr(errors_end);
        let (started_sender, started) = oneshot::channel();
        let ((log_sender, log_ends), (parent, released)) = (oneshot::channel(), oneshot::channel());
        // Linux ties the engine's life to the thread that spawned it, so that thread must outlive it.
        thread::spawn(move || {
            let inside = plimsoll_tasks::handle().enter();
            let child = tokio::process::Command::from(command).kill_on_drop(true).spawn();
            drop(inside);
            // Where a job is refused, the engine still exits when its input closes.
            #[cfg(windows)]
            let _job = child.as_ref().map(crate::job::hold).ok();
            drop(started_sender.send(child));
            log.collect(errors);
            drop(log_sender);
            let _ = released.blocking_recv();
        });
        let mut child = started.await.map_err(io::Error::other)??;
        let (Some(id), Some(input), Some(output)) = (child.id(), child.stdin.take(), child.stdout.take())
        else {
            unreachable!("it has two pipes, and nobody has waited for it")
        };
        Ok((Self { id, child, log_ends, _parent: parent }, input, output))
    }

    pub fn kill(&mut self) {
        // This fails only if it has ended already.
        let _ = self.child.start_kill();
    }

    /// Also waits until its log is complete.
    pub async fn wait(&mut self) -> Exit {
        let _ = (&mut self.log_ends).await;
        self.child.wait().await.map_or(Exit::Status(-1), exit_of)
    }
}

fn command(program: &Path, packs: &[PathBuf]) -> Command {
    let mut command = Command::new(program);
    command.args(packs).stdin(Stdio::piped()).stdout(Stdio::piped());
    // Otherwise an abort starts a debugger, whose output buries the cause.
    command.env("GGML_NO_BACKTRACE", "1");
    // glibc then asks for huge pages for large buffers. The user's own tunables come last, and so win.
    let tunables = std::env::var("GLIBC_TUNABLES").unwrap_or_default();
    command.env("GLIBC_TUNABLES", format!("glibc.malloc.hugetlb=1:{tunables}").trim_end_matches(':'));
    crate::set_apart(&mut command);
    // Ctrl+C is for the command line, which turns it into a cancel.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

fn exit_of(status: ExitStatus) -> Exit {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Exit::Signal(signal);
    }
    Exit::Status(status.code().unwrap_or(-1))
}
