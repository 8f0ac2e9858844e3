use plimsoll_mcp::{Address, parse_servers, replace_secrets, secrets_of};
use serde_json::{Value, json};

const ENTRY: &str =
    r#""files": {"command": "npx", "args": ["-y", "my files", 3, "a\u202eb"], "env": {"A": "1"}}"#;

fn shown(entry: &Value) -> String {
    Address::without_secrets(entry).unwrap().describe()
}

#[test]
fn each_usual_wrapping_gives_the_same_command_and_hides_nothing() {
    for text in [
        format!(r#"{{"mcpServers": {{{ENTRY}}}}}"#),
        format!(r#"{{"servers": {{{ENTRY}}}}}"#),
        format!("{{{ENTRY}}}"),
        format!("{ENTRY},"),
    ] {
        assert_eq!(shown(&parse_servers(&text).unwrap()["files"]), r#"A=1 npx -y "my files" 3 "a\u{202e}b""#);
    }
}

#[test]
fn what_cannot_be_run_is_refused_with_its_cause_and_without_its_values() {
    for (text, cause) in [
        (r#"{"command": "npx"}"#, "should look like"),
        (r#"{"a": {"args": []}}"#, "a needs either"),
        (r#"{"a": {"command": "x", "args": "--key hunter2"}}"#, "wrong field: args"),
        (r#"{"a": {"command": "x", "env": "K=hunter2"}}"#, "wrong field: env"),
        (r#"{"a": {"command": "x", "env": {"K": ["hunter2"]}}}"#, "K should be text"),
        (r#"{"a": {"type": "sse", "url": "http://localhost/sse"}}"#, "old SSE"),
        (r#"{"a": {"url": "file:///hunter2"}}"#, "http://"),
        (r#"{"a": {"command": "x", "env": {"K": "hunter2${input:key}"}}}"#, "placeholder"),
        (&"[".repeat(100_000), "not JSON"),
    ] {
        let message = parse_servers(text).unwrap_err().message;
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn secrets_in_arguments_are_hidden_and_the_rest_is_seen() {
    for (arguments, expected) in [
        (json!(["--api-key", "pa ss", "--port", 80]), "--api-key •••• --port 80"),
        (json!(["--access-token=a;b", "--path=/srv"]), "--access-token=•••• --path=/srv"),
        (json!(["--no-auth", "/srv", "--oauth", "--quiet"]), "--no-auth /srv --oauth --quiet"),
        (json!(["-e", "GH=hunter2", "-e", "HF_TOKEN", "mcp/git:1"]), "-e GH=•••• -e HF_TOKEN mcp/git:1"),
        (json!(["--env=GH=hunter2", "DB_PASS=a b"]), "--env=GH=•••• DB_PASS=••••"),
        (json!(["--header", "X-Tenant: hunter2"]), r#"--header "X-Tenant: ••••""#),
        (json!(["Authorization: Bearer hunter2"]), r#""Authorization: Bearer ••••""#),
        (json!(["postgresql://me:p@ss@db:5432/shop"]), "postgresql://me:••••@db:5432/shop"),
        (json!(["--db=mysql://me:hunter2@db"]), "--db=mysql://me:••••@db"),
        (json!(["Server=db;Password=hunter2;Port=1"]), r#""Server=db;Password=••••;Port=1""#),
        (json!([r#"{"apiKey":"a b","n":1}"#]), r#""{\"apiKey\":\"••••\",\"n\":1}""#),
        (json!(["-c", "serve --token hunter2 /srv"]), r#"-c "serve --token •••• /srv""#),
        (json!(["hf_AbCdEfGhIjKlMnOpQrStUvWxYzAbCdEfGh"]), "••••"),
        (json!(["3f2b8c1e-9a4d-4e7f-b6c5-0d1e2f3a4b5c"]), "••••"),
        (
            json!(["awslabs.aws-documentation-mcp-server@latest"]),
            "awslabs.aws-documentation-mcp-server@latest",
        ),
        (
            json!(["@modelcontextprotocol/server-sequential-thinking"]),
            "@modelcontextprotocol/server-sequential-thinking",
        ),
    ] {
        assert_eq!(shown(&json!({ "command": "x", "args": arguments })), format!("x {expected}"));
    }
}

#[test]
fn a_variable_or_header_is_hidden_unless_it_is_a_setting_or_a_placeholder() {
    for (name, value, expected) in [
        ("ANYTHING", json!("hunter2"), "••••"),
        ("ACCOUNT", json!(12_345_678), "••••"),
        ("PIN", json!(1234), "••••"),
        ("API_KEY", json!("/x/y"), "••••"),
        ("HF_TOKEN", json!("${HF_TOKEN}"), "${HF_TOKEN}"),
        ("TOKEN", json!("${TOKEN:-hunter2}"), "${TOKEN:-••••}"),
        ("LOGIN", json!("${env:USER}:hunter2"), "${env:USER}••••"),
        ("NOTES", json!("${HOME}/notes"), "${HOME}/notes"),
        ("PATH", json!("/opt/bin:${PATH}"), "/opt/bin:${PATH}"),
        ("NODE_OPTIONS", json!("--require=x.js"), "--require=x.js"),
        ("HTTPS_PROXY", json!("http://me:hunter2@proxy"), "http://me:••••@proxy"),
        ("DEBUG", json!(true), "true"),
    ] {
        assert_eq!(shown(&json!({ "command": "x", "env": { name: value } })), format!("{name}={expected} x"));
    }
    let remote = json!({
        "url": "https://example.com/s/a1b2c3d4e5f6a7b8c9d0e1/mcp?profile=one&k=two",
        "headers": { "Authorization": "Bearer three", "X-Hub": "${HF_TOKEN}" },
        "oauth": { "clientId": "plain", "clientSecret": "four" },
    });
    assert_eq!(
        shown(&remote),
        r#"https://example.com/s/••••/mcp?profile=••••&k=•••• (with Authorization: "Bearer ••••") (with X-Hub: ${HF_TOKEN})"#
    );
    assert_eq!(secrets_of(&remote), ["a1b2c3d4e5f6a7b8c9d0e1", "one", "two", "three", "four"]);
}

/// That is how they move to the keyring: nothing may be lost, and a second pass must find nothing to move.
#[test]
fn secrets_that_were_replaced_by_placeholders_can_be_put_back() {
    const PARTS: [&str; 24] = [
        "--token",
        "-e",
        "KEY",
        "=",
        ":",
        " ",
        "Bearer ",
        "https://",
        "@",
        "?",
        "&",
        "/",
        "\"",
        "${A}",
        "${A:-",
        "}",
        "$",
        "é",
        "\n",
        "hunter2",
        "a1b2c3d4e5f6a7b8c9d0e1",
        "7",
        "password",
        "-",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = || (0..random.usize(..7)).map(|_| PARTS[random.usize(..PARTS.len())]).collect::<String>();
    for _ in 0..3000 {
        let entry =
            json!({ "command": "x", "args": [text(), text()], "env": { "A": text(), "PATH": text() } });
        let mut kept = Vec::new();
        let stored = replace_secrets(&entry, &mut |secret| {
            kept.push(secret.to_owned());
            format!("${{keyring:{}}}", kept.len())
        });
        assert_eq!(secrets_of(&stored), [""; 0], "{entry} became {stored}");
        let restored = (1..).zip(&kept).fold(stored.to_string(), |text, (number, secret)| {
            let quoted = json!(secret).to_string();
            text.replace(&format!("${{keyring:{number}}}"), &quoted[1..quoted.len() - 1])
        });
        assert_eq!(restored, entry.to_string());
    }
}
