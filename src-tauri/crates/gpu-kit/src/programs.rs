//! Runs the programs beside this one, each until the kit's time is up at most.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Programs {
    folder: PathBuf,
    /// Not in the system's temporary folder, which may be in RAM.
    work: TempDir,
    deadline: Instant,
}

/// It is ended when it is dropped.
pub struct Process {
    child: Child,
    output: NamedTempFile,
    notes: NamedTempFile,
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Programs {
    pub fn new(deadline: Instant) -> Result<Self> {
        let folder = std::env::current_exe()?.with_file_name("");
        Ok(Self {
            folder,
            work: TempDir::with_prefix_in("gpu-kit-work-", std::env::current_dir()?)?,
            deadline,
        })
    }

    pub fn is_out_of_time(&self) -> bool {
        Instant::now() >= self.deadline
    }

    /// Its path. It is written at its first use.
    pub fn model(&self, name: &str) -> Result<String> {
        Ok(self.output(self.start("plimsoll-fixtures", &[name])?)?.trim().to_owned())
    }

    /// What it prints with `--json`. A failed check is an answer too, and any other failure is an error.
    pub fn plimsoll(&self, args: &[&str], settings: &[String]) -> Result<Value> {
        let answer: Value = serde_json::from_str(&self.output(self.start_plimsoll(args, settings)?)?)?;
        if answer["verdict"].is_null() && answer["error"].is_object() {
            return Err(describe_failure(&answer["error"]).into());
        }
        Ok(answer)
    }

    /// A chat that has answered once, and keeps its model loaded.
    pub fn hold(&self, settings: &[String]) -> Result<Process> {
        let mut chat = self.start_plimsoll(&["chat"], settings)?;
        chat.child.stdin.as_mut().ok_or("The chat has no input.")?.write_all(b"go on\n")?;
        while !fs::read_to_string(&chat.output)?.ends_with('\n') && chat.child.try_wait()?.is_none() {
            self.pause()?;
        }
        let answer: Value = serde_json::from_str(&fs::read_to_string(&chat.output)?)?;
        if answer["error"].is_object() { Err(describe_failure(&answer["error"]).into()) } else { Ok(chat) }
    }

    /// The tokens per second of each of its tests.
    pub fn llama_bench(&self, args: &[&str]) -> Result<Vec<f64>> {
        let output = self.output(self.start("llama-bench", &[args, &["-o", "json"]].concat())?)?;
        let tests: Vec<Value> = serde_json::from_str(&output)?;
        Ok(tests.iter().filter_map(|test| test["avg_ts"].as_f64()).collect())
    }

    fn start_plimsoll(&self, args: &[&str], settings: &[String]) -> Result<Process> {
        let settings = settings.iter().flat_map(|pair| ["--set", pair]);
        self.start("plimsoll", &args.iter().copied().chain(settings).chain(["--json"]).collect::<Vec<_>>())
    }

    fn start(&self, program: &str, args: &[&str]) -> Result<Process> {
        let (output, notes) = (NamedTempFile::new_in(&self.work)?, NamedTempFile::new_in(&self.work)?);
        let child = Command::new(self.folder.join(program))
            .args(args)
            .env("PLIMSOLL_HOME", self.work.path().join("home"))
            .env("PLIMSOLL_TEST_CACHE", self.work.path().join("models"))
            .stdin(Stdio::piped())
            .stdout(File::create(&output)?)
            .stderr(File::create(&notes)?)
            .spawn();
        Ok(Process {
            child: child.map_err(|error| format!("{program} cannot be started: {error}."))?,
            output,
            notes,
        })
    }

    fn output(&self, mut process: Process) -> Result<String> {
        while process.child.try_wait()?.is_none() {
            self.pause()?;
        }
        let (status, output) = (process.child.wait()?, fs::read_to_string(&process.output)?);
        if status.success() || serde_json::from_str::<Value>(&output).is_ok() {
            return Ok(output);
        }
        let notes = String::from_utf8_lossy(&fs::read(&process.notes)?).into_owned();
        let lines: Vec<_> = notes.lines().collect();
        Err(format!("It ended with {status}. {}", lines[lines.len().saturating_sub(5)..].join(" ")).into())
    }

    fn pause(&self) -> Result<()> {
        if self.is_out_of_time() {
            return Err("The time was up.".into());
        }
        std::thread::sleep(Duration::from_millis(20));
        Ok(())
    }
}

pub fn describe_failure(failure: &Value) -> String {
    let evidence = failure["evidence"].as_array().into_iter().flatten();
    let parts = [&failure["code"], &failure["message"]].into_iter().chain(evidence);
    parts.filter_map(Value::as_str).collect::<Vec<_>>().join(" · ")
}
