//! Parts of JSON and YAML files, copied without the lines above them.

use plimsoll_interchange::Outcome::Invalid;
use plimsoll_interchange::{Origin, import};

use crate::{assert_reads, noted, read};

#[test]
fn a_part_of_a_yaml_file_gives_what_the_whole_would() {
    for text in [
        "ai:\n  image: llama-server\n  environment:\n    LLAMA_ARG_MODEL: /a.gguf\n    LLAMA_ARG_CTX_SIZE: 512\n",
        "  db:\n    image: postgres\n  ai:\n    command: -m /a.gguf -c 512\nvolumes:\n  data:\n",
        "db:\n    image: postgres\n  ai:\n    command: -m /a.gguf -c 512\n",
        "    volumes: ['/:/models']\n    command: -m /models/a.gguf -c 512\n",
        "image: llama-server\n    command: >\n      -m /a.gguf\n      -c 512\n    ports: ['80:80']\n",
        "command:\n  - -m\n  - /a.gguf\n  - -c\n  - '512'\n",
        "      - \"-m\"\n      - /a.gguf\n      - -c\n      - 512\n",
        "['-m', '/a.gguf', '-c', '512']",
        "environment:\n  - LLAMA_ARG_MODEL=/a.gguf\n  - LLAMA_ARG_CTX_SIZE=512\n",
        "- LLAMA_ARG_MODEL=/a.gguf\n- LLAMA_ARG_CTX_SIZE=512\n",
        "LLAMA_ARG_MODEL: /a.gguf\nLLAMA_ARG_CTX_SIZE: 512\n",
        "\"qwen3:8b\":\n  cmd: |\n    llama-server -m /a.gguf\n    -c 512\n  ttl: 60\n",
        "cmd: llama-server -m /a.gguf -c 512\nproxy: http://localhost:1\n",
    ] {
        assert_reads(text, "model=/a.gguf | ctx-size=512");
    }
    assert_reads("command: -c 512 --jinja", "ctx-size=512");
    assert_reads("filters:\n  setParams:\n    top_k: 3\n", "top-k=3");
    assert_reads("setParams:\n  top_k: 3\n", "top-k=3");
}

#[test]
fn a_part_of_a_json_file_gives_what_the_whole_would() {
    let field = r#"{"key": "llm.load.contextLength", "value": 512}"#;
    for text in [
        format!("\"load\": {{\"fields\": [{field}]}},"),
        format!("  \"load\": {{\"fields\": [{field}]}}\n}}"),
        format!("\"fields\": [\n{field}\n]"),
        format!("[\n{field}\n]"),
        format!("{field},\n{field},"),
        field.into(),
        "\"user.Tiny\": {\"ctx_size\": 512},".into(),
        "{\"llamacpp_args\": \"-c 512\"}".into(),
        "\"contextsize\": 512,\n\"port\": 5001,".into(),
        "[\"llama-server\", \"-c\", \"512\"]".into(),
        "\"-c\",\n\"512\",\n".into(),
    ] {
        assert_reads(&text, "ctx-size=512");
    }
}

#[test]
fn a_macro_that_was_not_copied_is_named() {
    let preset = &read("big:\n  cmd: ${server} -c 512\n")[0];
    assert_eq!((&*preset.name, noted(preset, Invalid)), ("big", vec!["${server}"]));
}

#[test]
fn a_label_above_a_command_is_no_yaml_and_a_mistake_in_yaml_is_named() {
    for text in [
        "Command:\nllama-server -c 512",
        "Run: llama-server -c 512",
        "- llama-server -c 512",
        "command: llama-server \\\n -c 512",
    ] {
        assert_reads(text, "ctx-size=512");
    }
    for (text, words) in [
        ("ai:\n  image: llama-server\n  command: [-c, 512\n", "starts as YAML, but is not"),
        ("\"load\": {\"fields\": [", "starts as JSON, but is not"),
        ("db:\n  image: postgres\n  command: --port 1\n", "read as a Compose file, and no settings"),
    ] {
        let message = import(text, &Origin::default()).unwrap_err().message;
        assert!(message.contains(words), "{message}");
    }
}
