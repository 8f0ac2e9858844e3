//! Runs the chat template.

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::tools::{Tool, ToolCall, ToolChoice};
use plimsoll_core::{Code, Failure, Fix, Result, Settings, keys};
use serde_json::{Map, Value, json};

use super::effort::Efforts;
use crate::constraint::reads_calls;
use crate::llama::{ChatTemplates, Model, Rendered, TemplateInputs};

const EFFORT: &str = "reasoning_effort";
const THINKING: &str = "enable_thinking";

pub struct Template {
    templates: ChatTemplates,
    pub source: String,
    is_users_own: bool,
    efforts: Efforts,
    pub takes_tools: bool,
    pub takes_parallel_calls: bool,
}

/// All that goes into the template beside the turns.
pub struct Rendering<'a> {
    pub template: &'a Template,
    pub conversation: &'a Conversation,
    pub settings: &'a Settings,
    pub uses_fallback: bool,
}

impl Template {
    pub fn new(model: &Model, source: Option<&str>) -> Result<Self> {
        let is_users_own = source.is_some();
        let (templates, abilities) =
            ChatTemplates::new(model, source).map_err(|error| refusal(error, is_users_own))?;
        let tried = |tools: &[Tool], variables: Value| {
            let variables = variables.as_object().cloned().unwrap_or_default();
            templates.apply(&TemplateInputs {
                tool_choice: ToolChoice::Auto,
                ..inputs(&[Turn::new(Role::User, "Hello")], tools, variables)
            })
        };
        // llama.cpp's list lacks the word that a template has as its default.
        let is_named = |word: &str| {
            abilities.reasoning_effort_levels.iter().any(|level| level == word)
                || abilities.source.contains(EFFORT)
                    && ['"', '\'']
                        .iter()
                        .any(|quote| abilities.source.contains(&format!("{quote}{word}{quote}")))
        };
        let efforts = Efforts::new(|word, thinks| {
            is_named(word) && tried(&[], json!({ EFFORT: word, THINKING: thinks })).is_ok()
        });
        let parameters = r#"{"type": "object", "properties": {}, "required": []}"#.into();
        let tool = Tool { name: "tool".into(), description: "A tool.".into(), parameters };
        let takes_tools = abilities.supports_tools
            && abilities.supports_tool_calls
            && tried(&[tool], json!({})).as_ref().map_or(true, reads_calls);
        let takes_parallel_calls = abilities.supports_parallel_tool_calls;
        Ok(Self {
            templates,
            source: abilities.source,
            is_users_own,
            efforts,
            takes_tools,
            takes_parallel_calls,
        })
    }

    pub fn refusal(&self, cause: impl ToString) -> Failure {
        refusal(cause, self.is_users_own)
    }
}

impl Rendering<'_> {
    /// Its parser reads no calls: llama.cpp would make that one from the tools' schemas, and fails on many.
    pub fn apply(&self, turns: &[Turn], opens_reply: bool) -> Result<Rendered> {
        let tools = if self.uses_fallback { &[][..] } else { &self.conversation.tools };
        self.run(&TemplateInputs { opens_reply, ..inputs(turns, tools, self.variables()) })
    }

    /// For a parser that reads calls of `tools`.
    pub fn with_calls(&self, turns: &[Turn], tools: &[Tool]) -> Result<Rendered> {
        let Conversation { tool_choice, allows_parallel_calls, .. } = *self.conversation;
        self.run(&TemplateInputs {
            tool_choice,
            allows_parallel_calls,
            ..inputs(turns, tools, self.variables())
        })
    }

    fn run(&self, inputs: &TemplateInputs) -> Result<Rendered> {
        self.template.templates.apply(inputs).map_err(|error| self.template.refusal(error))
    }

    fn variables(&self) -> Map<String, Value> {
        let mut variables: Map<_, _> =
            serde_json::from_str(&self.settings.get(&keys::CHAT_TEMPLATE_KWARGS)).unwrap_or_default();
        let reasoning = self.settings.get(&keys::REASONING);
        // A forced call comes at once, unless thinking was asked for. The user's grammar has no room for any.
        let cannot_think = self.conversation.grammar.is_some()
            || self.conversation.tool_choice == ToolChoice::Required && reasoning == "auto";
        if reasoning != "auto" || cannot_think {
            variables.insert(THINKING.into(), (reasoning == "on" && !cannot_think).into());
        }
        if let Some(Value::String(effort)) = variables.get_mut(EFFORT) {
            *effort = self.template.efforts.nearest(effort).to_owned();
        }
        variables
    }

    pub fn may_think(&self) -> bool {
        may_think(&self.variables())
    }

    /// Some templates open a thought even with thinking off. A reply that is to come at once begins by closing it.
    pub fn skipped_thought(&self, rendered: &Rendered) -> String {
        let is_at_once =
            self.conversation.grammar.is_some() || self.conversation.tool_choice == ToolChoice::Required;
        rendered
            .end_of_open_thought()
            .filter(|_| is_at_once && !self.may_think())
            .unwrap_or_default()
            .to_owned()
    }

    /// Only the template knows the tags around reasoning, so it renders the reply, which is then cut at
    /// a mark. Where its history differs from its opening of a reply, the text alone has to do.
    pub fn as_written(&self, mut turns: Vec<Turn>, reply: Turn, opening: &Rendered) -> String {
        const MARK: &str = "\u{E000}plimsoll\u{E000}";
        let mut marked = reply.clone();
        if marked.content.is_empty() { &mut marked.reasoning_content } else { &mut marked.content }
            .push_str(MARK);
        turns.push(marked);
        let whole = self.apply(&turns, false).map(|whole| whole.prompt()).unwrap_or_default();
        let written = whole.rsplit_once(MARK).and_then(|(before, _)| before.strip_prefix(&opening.prompt()));
        match (written, opening.end_of_open_thought()) {
            (Some(written), _) => written.to_owned(),
            (None, Some(_)) if reply.content.is_empty() => reply.reasoning_content,
            (None, Some(end)) => reply.reasoning_content + end + &reply.content,
            (None, None) => reply.content,
        }
    }
}

fn inputs(turns: &[Turn], tools: &[Tool], variables: Map<String, Value>) -> TemplateInputs {
    let tool = |Tool { name, description, parameters }: &Tool| {
        let parameters: Value = serde_json::from_str(parameters).unwrap_or_default();
        json!({ "type": "function", "function": { "name": name, "description": description, "parameters": parameters } })
    };
    TemplateInputs {
        messages: turns.iter().enumerate().map(|(place, turn)| message(turn, &turns[..place])).collect(),
        tools: tools.iter().map(tool).collect(),
        tool_choice: ToolChoice::None,
        allows_parallel_calls: false,
        opens_reply: true,
        may_think: may_think(&variables),
        variables,
    }
}

fn may_think(variables: &Map<String, Value>) -> bool {
    variables.get(THINKING) != Some(&Value::Bool(false))
}

/// In OpenAI's style, which is what templates take.
fn message(turn: &Turn, earlier: &[Turn]) -> Value {
    let mut message = json!({ "role": turn.role, "content": turn.content });
    if !turn.reasoning_content.is_empty() {
        message["reasoning_content"] = json!(turn.reasoning_content);
    }
    if !turn.tool_calls.is_empty() {
        let call = |ToolCall { id, name, arguments }: &ToolCall| json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } });
        message["tool_calls"] = turn.tool_calls.iter().map(call).collect();
    }
    if turn.role == Role::Tool {
        message["tool_call_id"] = json!(turn.call_id);
        // The nearest, since some clients use one id again and again.
        let mut calls = earlier.iter().rev().flat_map(|other| &other.tool_calls);
        if let Some(call) = calls.find(|call| call.id == turn.call_id) {
            message["name"] = json!(call.name);
        }
    }
    message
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
