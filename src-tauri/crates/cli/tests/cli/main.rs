//! The command line against the real engine, which `npm test` builds beside it.

#[cfg(target_os = "linux")]
mod adapters;
mod chat;
#[cfg(target_os = "linux")]
mod check;
mod contexts;
#[cfg(target_os = "linux")]
mod deaths;
mod explain;
mod failures;
mod interchange;
#[cfg(target_os = "linux")]
mod placement;
#[cfg(target_os = "linux")]
mod plan;
mod presets;
#[cfg(target_os = "linux")]
mod rpc_server;
mod speculation;
#[cfg(target_os = "linux")]
mod speed;
#[cfg(target_os = "linux")]
mod tune;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// So that each run reads its own prompt, and a plan's total is what the load needs.
const NOTHING_SAVED: [&str; 3] = ["cache-disk=0", "cache-ram=0", "ctx-checkpoints=0"];

/// Runs `plimsoll` with a data folder of its own, which is also the current folder.
struct Cli(TempDir, Vec<(&'static str, String)>);

impl Cli {
    fn new() -> Self {
        Self(TempDir::new().unwrap(), Vec::new())
    }

    #[cfg(target_os = "linux")]
    fn with_env(mut self, name: &'static str, value: &str) -> Self {
        self.1.push((name, value.into()));
        self
    }

    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_plimsoll"));
        // cargo's library path would hide an engine that cannot find its own libraries.
        command.args(arguments).env("PLIMSOLL_HOME", self.0.path()).env_remove("LD_LIBRARY_PATH");
        command.envs(self.1.clone());
        command
            .current_dir(self.0.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &[&str], input: &str) -> Output {
        let mut child = self.command(arguments).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child.wait_with_output().unwrap()
    }

    /// The object that it prints. The exit status must agree with it.
    fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[arguments, &["--json"]].concat(), "");
        let object: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert_eq!(output.status.success(), object.get("error").is_none(), "{output:?}");
        object
    }

    /// One greedy reply. Tests run side by side, so each engine takes one thread.
    fn chat(&self, model: &Path, prompt: &str, settings: &[&str]) -> Value {
        self.json(&[&chat_arguments(model, settings), &[prompt][..]].concat())
    }
}

#[cfg(target_os = "linux")]
fn signal(name: &str, process: u32) {
    assert!(Command::new("sh").arg("-c").arg(format!("kill -{name} {process}")).status().unwrap().success());
}

/// One of llama.cpp's own programs, from the engine's build.
fn llama_tool(name: &str) -> Command {
    let target = Path::new(env!("CARGO_BIN_EXE_plimsoll")).ancestors().nth(2).unwrap();
    let builds = std::fs::read_dir(target.join("llama-cmake-cache")).unwrap();
    let program = |build: std::fs::DirEntry| {
        build.path().join("build/bin").join(name).with_extension(std::env::consts::EXE_EXTENSION)
    };
    let program = builds.map(|build| program(build.unwrap())).find(|program| program.exists());
    let mut command = Command::new(program.unwrap_or_else(|| panic!("the engine's build has no {name}")));
    command.env_remove("LD_LIBRARY_PATH");
    command
}

/// `settings` with each of an error's fixes in turn must give a whole reply. It must have a fix.
fn assert_fixes_work(cli: &Cli, model: &Path, prompt: &str, settings: &[&str], answer: &Value) {
    let fixes = answer["error"]["fixes"].as_array().unwrap();
    assert!(!fixes.is_empty(), "{answer}");
    for fix in fixes {
        let set = pairs(&fix["set"]);
        let fixed: Vec<_> = settings
            .iter()
            .copied()
            .chain(set.iter().map(String::as_str))
            .chain(["n-predict=20", "ignore-eos=true"])
            .collect();
        let reply = cli.chat(model, prompt, &fixed);
        assert_eq!(reply["generated_tokens"], 20, "{fix}: {reply}");
    }
}

fn chat_arguments<'a>(model: &'a Path, settings: &[&'a str]) -> Vec<&'a str> {
    let usual = ["temp=0", "threads=1", "n-predict=40", "ctx-size=1024"];
    let settings = usual.iter().chain(&NOTHING_SAVED).chain(settings);
    ["chat", "--model", model.to_str().unwrap()]
        .into_iter()
        .chain(settings.flat_map(|pair| ["--set", pair]))
        .collect()
}

/// The settings of an error's first fix, as `--set` takes them.
#[cfg(target_os = "linux")]
fn first_fix(answer: &Value) -> Vec<String> {
    pairs(&answer["error"]["fixes"][0]["set"])
}

fn pairs(settings: &Value) -> Vec<String> {
    let set = settings.as_object().unwrap_or_else(|| panic!("{settings} holds no settings"));
    set.iter()
        .map(|(key, value)| format!("{key}={}", value.as_str().map_or(value.to_string(), str::to_owned)))
        .collect()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not a count"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}
