//! Whether a model, with its template and settings, can work for an agent: one errand with one tool, and what its
//! replies show.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::StepOutcome;
use crate::chat::{Conversation, FinishReason, Reply, Reread, Role, Turn};
use crate::tools::{Tool, ToolCall, ToolChoice};
use crate::units::grouped;
use crate::{Code, Failure, Result, Settings, keys};

const TOOL: &str = "read_note";
const NOTE: &str = "harbour";
/// No model would guess it.
const CODE_WORD: &str = "marmalade";
/// Enough for a short thought and a call.
const MOST_TOKENS: u32 = 1024;
/// A template may open a reply otherwise than it writes one in the history.
const LOST_TOKENS: u32 = 32;

/// What would have to change for a step to pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    Template,
    Settings,
    Model,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct AgentStep {
    pub name: String,
    pub title: String,
    pub outcome: StepOutcome,
    pub detail: String,
    pub fault: Option<Fault>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct AgentReport {
    pub is_ready: bool,
    pub steps: Vec<AgentStep>,
}

/// The replies of one run of the errand.
pub struct Errand {
    /// With the choice to call left to the model.
    pub first: Result<Reply>,
    /// A call that it was made to write, if it wrote none by itself.
    pub forced: Option<Result<Reply>>,
    /// After the result of its call.
    pub second: Option<Result<Reply>>,
}

/// What a step found, or why it failed.
type Finding = std::result::Result<String, (Fault, String)>;

impl Errand {
    pub fn question(tool_choice: ToolChoice) -> Conversation {
        let tool = Tool {
            name: TOOL.into(),
            description: "Reads one of the user's notes, and gives its text.".into(),
            parameters: r#"{"type": "object", "properties": {"name": {"type": "string", "description": "The name of the note."}}, "required": ["name"]}"#.into(),
        };
        let turns = vec![
            Turn::new(
                Role::System,
                "You are an assistant who works with tools. Use a tool whenever the user asks about a note, and never guess what a note says. Keep your answers short.",
            ),
            Turn::new(
                Role::User,
                format!("Read the note named {NOTE}, and tell me the code word that is in it."),
            ),
        ];
        Conversation { tools: vec![tool], tool_choice, is_confidential: true, ..turns.into() }
    }

    /// None unless `reply` has a call.
    pub fn after_result(reply: &Reply) -> Option<Conversation> {
        let (mut conversation, call) = (Self::question(ToolChoice::Auto), reply.tool_calls.first()?);
        let calling = Turn {
            reasoning_content: reply.reasoning.clone(),
            tool_calls: vec![call.clone()],
            ..Turn::new(Role::Assistant, &reply.text)
        };
        conversation
            .turns
            .extend([calling, Turn::result(&call.id, format!("The code word is {CODE_WORD}."))]);
        Some(conversation)
    }

    /// The user's own sampling, with a limit.
    pub fn bounded(sampling: &Settings) -> Settings {
        let most = sampling.get(&keys::N_PREDICT).map_or(MOST_TOKENS, |most| most.min(MOST_TOKENS));
        sampling.clone().with(&keys::N_PREDICT, most)
    }

    /// Sampling that hinders no model, to tell a fault of the settings from one of the model.
    pub fn plain_sampling() -> Settings {
        Self::bounded(&Settings::default()).with(&keys::TEMP, 0)
    }

    pub fn calling_reply(&self) -> Option<&Reply> {
        self.forced.as_ref().unwrap_or(&self.first).as_ref().ok().filter(|reply| !reply.tool_calls.is_empty())
    }

    /// Whether other sampling could mend what has gone wrong.
    pub fn has_failed_to_work(&self) -> bool {
        self.findings(true)[..3].iter().any(|finding| !matches!(finding, Some(Ok(_))))
    }

    /// `plain` is a run with [`plain_sampling`](Self::plain_sampling), if this one has failed.
    pub fn judge(&self, plain: Option<&Self>, keeps_checkpoints: bool) -> AgentReport {
        const STEPS: [(&str, &str); 4] = [
            ("call", "It calls a tool when it is asked to"),
            ("arguments", "It gives the tool the right arguments"),
            ("result", "It uses the tool's result"),
            ("reuse", "It reuses what it has already read"),
        ];
        let with_plain = plain.map(|plain| plain.findings(keeps_checkpoints)).unwrap_or_default();
        let step = |((name, title), (finding, with_plain)): ((&str, &str), (Option<Finding>, _))| {
            let (outcome, detail, fault) = match (finding, with_plain) {
                (None, _) => (StepOutcome::NotRun, String::new(), None),
                (Some(Ok(detail)), _) => (StepOutcome::Passed, detail, None),
                (Some(Err((_, cause))), Some(Ok(_))) => {
                    let advice = "The settings are at fault, since the model passes at temperature 0 with \
                        the default sampling settings. Check the temperature, the penalties, the stop \
                        strings and the longest reply.";
                    (StepOutcome::Failed, format!("{cause} {advice}"), Some(Fault::Settings))
                }
                (Some(Err((fault, cause))), _) => {
                    (StepOutcome::Failed, format!("{cause} {}", fault.advice()), Some(fault))
                }
            };
            AgentStep { name: name.into(), title: title.into(), outcome, detail, fault }
        };
        let findings = self.findings(keeps_checkpoints).into_iter().zip(with_plain);
        let steps: Vec<_> = STEPS.into_iter().zip(findings).map(step).collect();
        AgentReport { is_ready: steps.iter().all(|step| step.outcome == StepOutcome::Passed), steps }
    }

    fn findings(&self, keeps_checkpoints: bool) -> [Option<Finding>; 4] {
        let (calling, second) = (self.calling_reply(), self.second.as_ref());
        let arguments = match (&self.forced, calling) {
            (_, Some(reply)) => Some(judge_arguments(&reply.tool_calls[0])),
            (Some(Err(failure)), _) => Some(Err(of_failure(failure))),
            _ => None,
        };
        let reuse = calling.zip(second.and_then(|second| second.as_ref().ok()));
        [
            Some(self.first.as_ref().map_err(of_failure).and_then(judge_call)),
            arguments,
            second.map(|second| second.as_ref().map_err(of_failure).and_then(judge_result)),
            reuse.map(|(first, second)| judge_reuse(first, second, keeps_checkpoints)),
        ]
    }
}

impl Fault {
    fn advice(self) -> &'static str {
        match self {
            Self::Template => {
                "The chat template is at fault. Get a newer file of this model, or give another template as the \
                 setting chat-template-file."
            }
            Self::Settings => "The settings are at fault.",
            Self::Model => {
                "The model is at fault. Choose a larger one, or one that was trained to use tools."
            }
        }
    }
}

fn of_failure(failure: &Failure) -> (Fault, String) {
    let fault = match failure.code {
        Code::TemplateError => Fault::Template,
        Code::InvalidReply => Fault::Model,
        _ => Fault::Settings,
    };
    (fault, failure.message.clone())
}

/// A template that has no place for tools, or that loses a message, explains whatever goes wrong after it.
fn blame(reply: &Reply, what: &str) -> (Fault, String) {
    let cut = if reply.finish_reason == FinishReason::Length {
        " Its reply reached the limit of tokens."
    } else {
        ""
    };
    match reply.notes().into_iter().find(|note| note.contains("template")) {
        Some(note) => (Fault::Template, format!("{what}{cut} {note}")),
        None => (Fault::Model, format!("{what}{cut}")),
    }
}

fn judge_call(reply: &Reply) -> Finding {
    let passed = format!("It was asked about a note, and chose to call {TOOL}.");
    if reply.tool_calls.is_empty() {
        Err(blame(reply, "It answered without calling the tool."))
    } else {
        Ok(passed)
    }
}

fn judge_arguments(call: &ToolCall) -> Finding {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    match arguments["name"].as_str() {
        Some(name) if name.to_lowercase().contains(NOTE) => {
            Ok("They are valid JSON, and name the right note.".into())
        }
        _ => Err((Fault::Model, "They are valid JSON, but do not name the note that was asked for.".into())),
    }
}

fn judge_result(reply: &Reply) -> Finding {
    match reply.text.to_lowercase().contains(CODE_WORD) {
        true => Ok("Its answer has the word that only the tool's result gave.".into()),
        false => Err(blame(reply, "Its answer lacks the word that the tool's result gave.")),
    }
}

fn judge_reuse(first: &Reply, second: &Reply, keeps_checkpoints: bool) -> Finding {
    let (reused, known) =
        (second.usage.reused_tokens.min(first.usage.prompt_tokens), first.usage.prompt_tokens);
    let figures = format!("It reused {} of the first turn's {} tokens.", grouped(reused), grouped(known));
    match (reused + LOST_TOKENS >= known, second.usage.reread) {
        (true, _) => Ok(figures),
        (false, Some(Reread::NoCheckpoint)) if !keeps_checkpoints => Err((
            Fault::Settings,
            format!("{figures} This model needs checkpoints for that, and ctx-checkpoints is 0."),
        )),
        _ => Err((
            Fault::Template,
            format!(
                "{figures} The start of the prompt changes from one message to the next, so the model has to \
                 read it again each time."
            ),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::Usage;

    fn reply(text: &str, name: Option<&str>, reused_tokens: u32) -> Reply {
        let call = |name| ToolCall {
            id: "a".into(),
            name: TOOL.into(),
            arguments: format!(r#"{{"name": "{name}"}}"#),
        };
        Reply {
            text: text.into(),
            reasoning: String::new(),
            tool_calls: name.map(call).into_iter().collect(),
            finish_reason: FinishReason::Stop,
            stop_string: None,
            uses_fallback: false,
            given: None,
            reasoning_tokens: 0,
            picks: Vec::new(),
            divergence: None,
            usage: Usage { prompt_tokens: 200, reused_tokens, ..Usage::default() },
        }
    }

    fn sound() -> Errand {
        Errand {
            first: Ok(reply("", Some(NOTE), 0)),
            forced: None,
            second: Some(Ok(reply("Marmalade.", None, 199))),
        }
    }

    fn faults(errand: &Errand, plain: Option<&Errand>, keeps_checkpoints: bool) -> Vec<Option<Fault>> {
        errand.judge(plain, keeps_checkpoints).steps.iter().map(|step| step.fault).collect()
    }

    #[test]
    fn a_failure_names_the_template_the_settings_or_the_model() {
        assert!(sound().judge(None, true).is_ready && !sound().has_failed_to_work());
        let lazy = |first| Errand { first: Ok(first), forced: Some(sound().first), ..sound() };
        let (chatty, listed) =
            (reply("No.", None, 0), Reply { uses_fallback: true, ..reply("No.", None, 0) });
        assert_eq!(faults(&lazy(chatty.clone()), None, true), [Some(Fault::Model), None, None, None]);
        assert_eq!(faults(&lazy(chatty), Some(&sound()), true)[0], Some(Fault::Settings));
        assert_eq!(faults(&lazy(listed), None, true)[0], Some(Fault::Template));

        let mut second = reply("I cannot say.", None, 0);
        second.usage.reread = Some(Reread::NoCheckpoint);
        let forgetful =
            Errand { first: Ok(reply("", Some("other"), 0)), forced: None, second: Some(Ok(second)) };
        let model = Some(Fault::Model);
        assert_eq!(faults(&forgetful, None, true), [None, model, model, Some(Fault::Template)]);
        assert_eq!(faults(&forgetful, None, false)[3], Some(Fault::Settings));
    }
}
