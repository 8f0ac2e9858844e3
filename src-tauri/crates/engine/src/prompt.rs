//! Turns a conversation into tokens, through the model's Jinja template.

use llama_cpp_4::chat::{ChatApplyParams, ChatParams, ChatTemplates};
use llama_cpp_4::model::{AddBos, Special};
use plimsoll_core::chat::Turn;
use plimsoll_core::{Code, Failure, Fix, Settings, keys};
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::llama::{Model, Token};

pub struct Template {
    templates: ChatTemplates,
    is_users_own: bool,
}

pub struct Prompt {
    pub tokens: Vec<Token>,
    /// How the reply is to be read: its stop strings and its reasoning tags.
    pub format: ChatParams,
}

impl Template {
    pub fn new(model: &Model, source: Option<&str>) -> Result<Self> {
        let is_users_own = source.is_some();
        let templates =
            ChatTemplates::from_model(model, source).map_err(|error| refusal(error, is_users_own))?;
        Ok(Self { templates, is_users_own })
    }

    pub fn render(&self, model: &Model, turns: &[Turn], settings: &Settings) -> Result<Prompt> {
        let mut turns = turns.to_vec();
        // The C strings on the way would end at a NUL.
        turns.iter_mut().for_each(|turn| turn.content = turn.content.replace('\0', "\u{FFFD}"));
        let variables: Map<_, _> =
            serde_json::from_str(&settings.get(&keys::CHAT_TEMPLATE_KWARGS)).unwrap_or_default();
        let params = ChatApplyParams::new(serde_json::to_string(&turns).map_err(Error::broke)?)
            .with_enable_thinking(variables.get("enable_thinking") != Some(&Value::Bool(false)))
            .with_template_kwargs(encode_variables(variables));
        let format = self.templates.apply(&params).map_err(|error| refusal(error, self.is_users_own))?;
        let tokens = tokenize(model, &format)?;
        if tokens.is_empty() {
            return Err(refusal("it produced no text", self.is_users_own).into());
        }
        Ok(Prompt { tokens, format })
    }
}

/// llama.cpp parses each value as JSON, but the crate strips a string's quotes first.
fn encode_variables(variables: Map<String, Value>) -> String {
    Value::Object(variables.into_iter().map(|(name, value)| (name, value.to_string().into())).collect())
        .to_string()
}

/// In one piece, as the model was trained, unless a message spells a control token: that stays text.
fn tokenize(model: &Model, format: &ChatParams) -> Result<Vec<Token>> {
    let tokens_of = |text: &str, special| model.str_to_token_with_special(text, AddBos::Never, special).ok();
    let spells_control_token =
        |text: &str| tokens_of(text, Special::Tokenize) != tokens_of(text, Special::Plaintext);
    let tokens = if format.prompt_parts.iter().any(|part| part.is_input && spells_control_token(&part.text)) {
        format.tokenize_prompt(model, AddBos::Always)
    } else {
        model.str_to_token_with_special(&format.prompt, AddBos::Always, Special::Tokenize)
    };
    Ok(tokens.map_err(Error::broke)?.into_iter().map(|token| token.0).collect())
}

fn refusal(cause: impl ToString, is_users_own: bool) -> Failure {
    let lines: Vec<_> = cause.to_string().lines().map(str::to_owned).collect();
    let summary =
        lines.iter().rfind(|line| line.contains("rror")).or(lines.first()).cloned().unwrap_or_default();
    let failure = Failure::new(Code::TemplateError, format!("The chat template failed: {}", summary.trim()));
    let use_own =
        is_users_own.then(|| Fix::new("Use the model's own template", &keys::CHAT_TEMPLATE_FILE, ""));
    Failure { fixes: use_own.into_iter().collect(), ..failure.with_evidence(lines) }
}
