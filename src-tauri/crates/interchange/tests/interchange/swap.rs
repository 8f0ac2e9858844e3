//! llama-swap's filters, which put fields into every request.

use plimsoll_interchange::Outcome::{Ignored, Invalid, Unknown};

use crate::{noted, read, settings};

#[test]
fn the_fields_of_every_request_become_settings_and_win_over_flags() {
    let text = r#"
macros:
  warmth: 0.45
  thinks: false
models:
  poet:
    cmd: llama-server -m /a.gguf --temp 1 --top-p 0.8 -r OLD --chat-template-kwargs '{"tone":"dry"}'
    filters:
      stripParams: top_p
      setParams:
        temperature: ${warmth}
        top_k: 12
        max_tokens: 300
        presence_penalty: 1.5
        thinking_budget_tokens: 64
        stop: ["a,b", 'c\n']
        chat_template_kwargs: {enable_thinking: "${thinks}", year: "1999", depth: 2}
        chat_template_kwargs.terse: true
        mirostat: 2
        provider: {order: fastest}
        top_p: warm
        min_p: ${nowhere}
"#;
    let preset = &read(text)[0];
    let expected = r#"model=/a.gguf | temp=0.45 | top-p=0.8 | top-k=12 | n-predict=300 | presence-penalty=1.5 | reasoning-budget=64 | stop=["a,b","c\\n"] | chat-template-kwargs={"tone":"dry","enable_thinking":false,"year":"1999","depth":2,"terse":true}"#;
    assert_eq!(preset.settings, settings(expected));
    assert_eq!(noted(preset, Ignored), ["--temp 1", "-r OLD", "mirostat: 2", "stripParams"]);
    assert_eq!(noted(preset, Unknown), ["provider: order: fastest"]);
    assert_eq!(noted(preset, Invalid), ["top_p: warm", "min_p: ${nowhere}"]);
}

#[test]
fn each_name_with_fields_of_its_own_is_a_preset() {
    let text = r#"
models:
  m:
    cmd: llama-server -m /a.gguf --alias served
    filters:
      setParams: {temperature: 0.5, top_k: 9, chat_template_kwargs: {shared: 1}}
      setParamsByID:
        "${MODEL_ID}:deep": {chat_template_kwargs: {reasoning_effort: high}}
        "${MODEL_ID}": {temperature: 0.2}
        quick: {reasoning_effort: none}
"#;
    let found: Vec<_> = read(text).into_iter().map(|preset| (preset.name, preset.settings)).collect();
    let expected = [
        ("m", r#"temp=0.2 | chat-template-kwargs={"shared":1}"#),
        ("m:deep", r#"temp=0.5 | chat-template-kwargs={"reasoning_effort":"high"}"#),
        ("quick", r#"temp=0.5 | chat-template-kwargs={"shared":1} | reasoning=off"#),
    ];
    let whole =
        |(name, own): (&str, &str)| (name.to_owned(), settings(&format!("model=/a.gguf | top-k=9 | {own}")));
    assert_eq!(found, expected.map(whole));
}
