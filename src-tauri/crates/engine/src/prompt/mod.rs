//! Turns a conversation into tokens, through the model's Jinja template.

mod effort;
mod format;
mod omissions;
pub mod own_words;
mod raw;
mod repairs;
mod template;
mod tokens;

use std::cell::OnceCell;
use std::rc::Rc;

use llama_cpp_4::token::LlamaToken;
use plimsoll_contexts::checkpoints::message_ends;
use plimsoll_core::chat::{Conversation, Turn};
use plimsoll_core::tokens::TokenizerFacts;
use plimsoll_core::tools::{fallback, one_call_a_turn};
use plimsoll_core::{Code, Failure, Fix, Settings, keys};

pub use self::format::Format;
use self::omissions::Omission;
use self::repairs::Accepted;
use self::template::{Rendering, Template};
use self::tokens::IMAGE_MARK;
use crate::constraint::Vocabulary;
use crate::error::Result;
use crate::llama::{Model, Projector, Rendered, Token};
use crate::pictures::{Picture, is_picture};

/// It touches no context, so it can count tokens between a reply's decodes.
pub struct Prompter {
    pub model: Rc<Model>,
    template: Template,
    projector: Option<Rc<Projector>>,
    vocabulary: OnceCell<Rc<Vocabulary>>,
}

#[derive(Default)]
pub struct Prompt {
    pub tokens: Vec<Token>,
    pub pictures: Vec<Picture>,
    /// In tokens, ascending.
    pub message_ends: Vec<usize>,
    /// See [`fallback`].
    pub uses_fallback: bool,
    /// What the model does not get of the conversation.
    pub notes: Vec<String>,
    /// An unfinished reply as the model would have written it, with which `tokens` end.
    pub written: String,
    /// As the template got them. A raw prompt has none, and no rendering.
    turns: Vec<Turn>,
    rendered: Option<Rendered>,
}

impl Prompt {
    /// Empty for a raw prompt.
    pub fn text(&self) -> String {
        self.rendered.iter().map(|rendered| rendered.prompt() + &self.written).collect()
    }
}

impl Prompter {
    pub fn new(model: Rc<Model>, template: Option<&str>, projector: Option<Projector>) -> Result<Self> {
        let projector = projector.filter(Projector::takes_images).map(Rc::new);
        Ok(Self { template: Template::new(&model, template)?, model, projector, vocabulary: OnceCell::new() })
    }

    pub fn takes_images(&self) -> bool {
        self.projector.is_some()
    }

    /// `turns` are those of `conversation` that are kept.
    pub fn render(&self, conversation: &Conversation, turns: &[Turn], settings: &Settings) -> Result<Prompt> {
        if let Some(raw) = &conversation.raw {
            return self.finish(Prompt { tokens: raw::tokens_of(&self.model, raw)?, ..Prompt::default() });
        }
        let has_tools = !conversation.tools.is_empty()
            || turns.iter().any(|turn| !(turn.tool_calls.is_empty() && turn.call_id.is_empty()));
        let images: Vec<_> = turns.iter().flat_map(|turn| &turn.images).collect();
        let mut turns: Vec<_> = turns.iter().map(marked).collect();
        let unfinished = turns.pop_if(|turn| turn.is_unfinished);
        let uses_fallback = has_tools && !self.template.takes_tools;
        let mut rendering = Rendering { template: &self.template, conversation, settings, uses_fallback };
        let Accepted { mut rendered, mut turns, shown, mut notes } = match self.accepted(&rendering, &turns) {
            // Plain text is the one thing that every template takes.
            Err(refusal) if has_tools && !uses_fallback => {
                rendering.uses_fallback = true;
                self.accepted(&rendering, &turns).map_err(|_| refusal)?
            }
            outcome => outcome?,
        };
        let rendering = Rendering { conversation: shown.as_ref().unwrap_or(conversation), ..rendering };
        let mut omissions = omissions::find(&rendering, &turns, &rendered.prompt());
        if omissions.contains(&Omission::SystemPrompt)
            && let Some(moved) = omissions::with_system_prompt_in_question(&rendering, &turns)
        {
            (rendered, turns) = (rendering.apply(&moved, true)?, moved);
            omissions = omissions::find(&rendering, &turns, &rendered.prompt());
        }
        let (mut tokens, pictures) =
            tokens::of_prompt(&self.model, &rendered, self.projector.as_ref(), &images)?;
        if tokens.is_empty() {
            return Err(self.template.refusal("it produced no text").into());
        }
        let written = match unfinished {
            Some(reply) => rendering.as_written(turns.clone(), reply, &rendered),
            None => rendering.skipped_thought(&rendered),
        };
        tokens.extend(self.model.template_tokens(&written, false)?);
        notes.extend(omissions.into_iter().map(Omission::note));
        let (rendered, message_ends, uses_fallback) = (Some(rendered), Vec::new(), rendering.uses_fallback);
        self.finish(Prompt { tokens, pictures, message_ends, uses_fallback, notes, written, turns, rendered })
    }

    pub fn describe(&self) -> TokenizerFacts {
        let [first_token, last_token] =
            [self.model.token_bos(), self.model.token_eos()].map(|token| self.model.text_of(&[token.0]));
        let (chat_template, can_infill) =
            (self.template.source.clone(), self.model.infill_tokens().is_some());
        TokenizerFacts { chat_template, first_token, last_token, can_infill }
    }

    /// The turns as they are if the template takes them, and else repaired.
    fn accepted(&self, rendering: &Rendering, turns: &[Turn]) -> plimsoll_core::Result<Accepted> {
        let turns = match (rendering.uses_fallback, self.template.takes_parallel_calls) {
            (true, _) => fallback::rewrite(turns, &rendering.conversation.tools),
            (false, true) => turns.to_vec(),
            (false, false) => one_call_a_turn(turns.to_vec()),
        };
        let failure = match rendering.apply(&turns, true) {
            Ok(rendered) => return Ok(Accepted { rendered, turns, shown: None, notes: Vec::new() }),
            Err(failure) => failure,
        };
        repairs::repaired(rendering, &turns).ok_or_else(|| {
            let works_without = !rendering.settings.get(&keys::SYSTEM_PROMPT).is_empty()
                && turns.get(1..).is_some_and(|rest| rendering.apply(rest, true).is_ok());
            let fix =
                works_without.then(|| Fix::new("Leave out the system prompt", &keys::SYSTEM_PROMPT, ""));
            Failure { fixes: fix.into_iter().chain(failure.fixes).collect(), ..failure }
        })
    }

    /// Marks where its messages end. It is due again after any change of its tokens.
    pub fn finish(&self, prompt: Prompt) -> Result<Prompt> {
        if prompt.tokens.last().is_none_or(|token| is_picture(*token)) {
            return Err(Failure::new(Code::InvalidRequest, "The prompt must end in text.").into());
        }
        let is_control =
            |token: &Token| !is_picture(*token) && self.model.token_is_control(LlamaToken(*token));
        let message_ends = message_ends(&prompt.tokens.iter().map(is_control).collect::<Vec<_>>());
        Ok(Prompt { message_ends, ..prompt })
    }

    fn vocabulary(&self) -> Result<Rc<Vocabulary>> {
        let vocabulary = match self.vocabulary.get() {
            Some(vocabulary) => vocabulary,
            None => Vocabulary::new(&self.model).map(|made| self.vocabulary.get_or_init(|| Rc::new(made)))?,
        };
        Ok(Rc::clone(vocabulary))
    }
}

/// With a mark in place of each image, and no NUL, at which the C strings on the way would end.
fn marked(turn: &Turn) -> Turn {
    let (mut content, mut start) = (String::new(), 0);
    let clean = |text: &str| text.replace(['\0', IMAGE_MARK], "\u{FFFD}");
    for image in &turn.images {
        content += &clean(turn.content.get(start..image.offset).unwrap_or_default());
        content.push(IMAGE_MARK);
        start = image.offset;
    }
    content += &clean(turn.content.get(start..).unwrap_or_default());
    Turn {
        reasoning_content: clean(&turn.reasoning_content),
        is_unfinished: turn.is_unfinished,
        tool_calls: turn.tool_calls.clone(),
        call_id: turn.call_id.clone(),
        ..Turn::new(turn.role, content)
    }
}
