use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use plimsoll_core::Result;
use plimsoll_mcp::{Account, Environment, Server};
use plimsoll_tasks::{CancellationToken, block_on};
use serde_json::{Value, json};
use tempfile::TempDir;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../ui/e2e/mcp-server.js");
const LEITH: &str = r#"{"port": "Leith"}"#;

/// A user whose desktop has started the app, so that neither Node nor uv is on its `PATH`.
struct User {
    home: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl User {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        let path = home.path().join("system");
        fs::create_dir(&path).unwrap();
        for program in ["env", "sh"] {
            symlink(which::which(program).unwrap(), path.join(program)).unwrap();
        }
        let variables =
            vec![("HOME", home.path().display().to_string()), ("PATH", path.display().to_string())];
        Self { home, variables }
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// Like `npx`, it needs the Node that is beside it.
    fn install(&self, folder: &str, name: &str) -> PathBuf {
        let program = self.path(folder).join(name);
        fs::create_dir_all(self.path(folder)).unwrap();
        symlink(node(), program.with_file_name("its-node")).unwrap();
        // A file that another thread's child has inherited open cannot be run, so a child writes it.
        let script = format!("#!/bin/sh\nexec its-node '{SCRIPT}' reports\n");
        let mut writer = std::process::Command::new("sh");
        assert!(
            writer
                .args(["-c", r#"printf %s "$0" > "$1""#, &script])
                .arg(&program)
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        program
    }

    fn start(&self, entry: Value) -> Result<Server> {
        block_on(Server::start(
            &entry,
            &self.variables.iter().cloned().collect::<Environment>(),
            &Account::default(),
        ))
    }

    /// The arguments and variables that the server says it has.
    fn report(&self, entry: Value) -> Value {
        serde_json::from_str(&call(&self.start(entry).unwrap()).unwrap()).unwrap()
    }
}

fn call(server: &Server) -> std::result::Result<String, String> {
    block_on(server.call("tide", LEITH, &CancellationToken::new())).map(|output| output.text)
}

fn node() -> PathBuf {
    let output = std::process::Command::new("node").args(["-p", "process.execPath"]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// The limit only ends a test that has hung.
fn until(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn noted(record: &Path, line: &str) -> usize {
    fs::read_to_string(record).unwrap_or_default().matches(line).count()
}

#[test]
fn a_server_gets_the_short_list_and_its_own_variables_with_placeholders_filled_in() {
    let user = User::new().with("HF_TOKEN", "hf_x").with("GIVEN", "${HF_TOKEN}").with("USER", "me");
    let user = user.with("TERM", "() { :; }").with("EMPTY", "");
    let report = user.report(json!({
        "command": node(),
        "args": [SCRIPT, "reports", "${OWN}", "${env:USER}-$USER", "${UNSET:-a} ${EMPTY:-b}", "${userHome}"],
        "env": { "OWN": "<${GIVEN}>" },
    }));
    let mut names: Vec<_> = report["env"].as_object().unwrap().keys().collect();
    names.sort();
    assert_eq!(names, ["HOME", "OWN", "PATH", "USER"]);
    assert_eq!(report["args"], json!(["reports", "<${HF_TOKEN}>", "me-$USER", "a b", user.home.path()]));

    let failure = user.start(json!({ "url": "${BASE}/mcp" })).err().unwrap();
    assert!(failure.message.contains("no variable BASE is set"), "{failure}");
}

#[test]
fn a_program_is_found_by_the_login_shell_which_also_knows_the_users_variables() {
    let user = User::new().with("SHELL", which::which("bash").unwrap().to_str().unwrap());
    user.install("nvm/bin", "nvm-npx");
    fs::write(user.path(".bash_profile"), ". ~/.bashrc").unwrap();
    let interactive_only = "case $- in *i*) ;; *) return;; esac
        printf Welcome; export PATH=~/nvm/bin:$PATH KEY='two\nlines' OTHER=1";
    fs::write(user.path(".bashrc"), interactive_only).unwrap();
    let report = user.report(json!({ "command": "nvm-npx", "env": { "GIVEN": "${KEY}" } }));
    assert_eq!((&report["env"]["GIVEN"], &report["env"]["OTHER"]), (&json!("two\nlines"), &Value::Null));
}

#[test]
fn without_a_shell_that_answers_it_is_found_in_the_usual_folders_or_by_its_entry() {
    let user = User::new().with("SHELL", "/bin/false");
    user.install(".local/bin", "uvx");
    let npx = user.install("elsewhere", "npx");
    assert!(user.start(json!({ "command": "npx" })).err().unwrap().message.contains("no program npx"));
    for entry in [
        json!({ "command": "uvx" }),
        json!({ "command": "npx", "env": { "PATH": "${HOME}/elsewhere:${PATH}" } }),
        json!({ "command": npx }),
        json!({ "command": "./npx", "cwd": "${HOME}/elsewhere" }),
    ] {
        assert_eq!(user.start(entry).unwrap().tools()[0].name, "tide");
    }
}

#[test]
fn a_stop_and_a_time_out_each_tell_the_server() {
    let user = User::new();
    let record = user.path("record");
    let entry = json!({ "command": node(), "args": [SCRIPT, "hangs"], "env": { "RECORD": record } });
    let mut server = user.start(entry).unwrap();
    let cancel = CancellationToken::new();
    std::thread::scope(|scope| {
        let stopped = scope.spawn(|| block_on(server.call("tide", LEITH, &cancel)));
        until("the call", || noted(&record, "called") == 1);
        cancel.cancel();
        assert!(stopped.join().unwrap().unwrap_err().contains("stopped"));
    });
    until("the stop", || noted(&record, "cancelled") == 1);
    server.call_time = Duration::from_millis(200);
    assert!(call(&server).unwrap_err().contains("no answer"));
    until("the time-out", || noted(&record, "cancelled") == 2);
}

#[test]
fn the_tools_follow_the_servers_list_and_keep_their_schemas_order() {
    let server = User::new().start(json!({ "command": node(), "args": [SCRIPT, "grows"] })).unwrap();
    let news = server.news();
    assert_eq!((server.tools().len(), news.has_changed().unwrap()), (1, false));
    call(&server).unwrap();
    until("the new list", || news.has_changed().unwrap());
    let schema = &server.tools()[1].parameters;
    assert!(schema.find("zone").unwrap() < schema.find("area").unwrap(), "{schema}");
}

#[test]
fn no_failure_holds_a_secret() {
    let user = User::new().with("OF_USER", "MARK-user");
    let entry = |behaviour| {
        json!({
            "command": node(),
            "args": [SCRIPT, behaviour, "--token", "MARK \"flag\"", "db://me:MARK%2Furl@db", "${OF_USER}"],
            "env": { "A": "MARK-one\nMARK-two", "DATABASE": "db://me:MARK-inner@db", "PAD": "MARK".repeat(1500) },
        })
    };
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let remote = json!({ "url": format!("http://me:MARK-user@{closed}/MARK/mcp?key=MARK query") });
    for (said, cause) in [
        (format!("{:?}", user.start(entry("blurts")).err().unwrap()), "--token"),
        (call(&user.start(entry("fails")).unwrap()).unwrap_err(), "--token"),
        (format!("{:?}", user.start(remote).err().unwrap()), "127.0.0.1"),
    ] {
        assert!(said.contains(cause) && !said.contains("MARK"), "{said}");
    }
}
