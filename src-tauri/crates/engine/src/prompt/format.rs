//! How a reply is to be written and read: its grammar, its stop strings, and its tags for reasoning and calls.

use plimsoll_core::Settings;
use plimsoll_core::chat::Conversation;
use plimsoll_core::tools::fallback;

use super::template::Rendering;
use super::{Prompt, Prompter};
use crate::constraint::{Constraint, Guide, Opening, has_bare_strings};
use crate::error::Result;
use crate::llama::Rendered;

pub struct Format {
    /// None for a raw prompt.
    pub rendered: Option<Rendered>,
    pub constraint: Option<Constraint>,
    /// Whether llama.cpp's parser has anything to find.
    pub is_parsed: bool,
    pub has_tagged_calls: bool,
    pub has_native_calls: bool,
    pub allows_parallel_calls: bool,
}

impl Prompter {
    /// This takes the prompt's rendering. It costs more than the prompt, and only a reply needs it.
    pub fn format(
        &self,
        conversation: &Conversation,
        prompt: &mut Prompt,
        settings: &Settings,
    ) -> Result<(Format, Option<Guide>)> {
        let mut constraint = match Constraint::is_needed(conversation) {
            true => Some(Constraint::new(conversation, self.vocabulary()?)?),
            false => None,
        };
        let rendering = Rendering {
            template: &self.template,
            conversation,
            settings,
            uses_fallback: prompt.uses_fallback,
        };
        let has_native_calls = conversation.may_call() && !prompt.uses_fallback;
        let rendered = match constraint.as_ref().filter(|_| has_native_calls) {
            Some(constraint) => Some(rendering.with_calls(&prompt.turns, &constraint.outlined_tools())?),
            None => prompt.rendered.take(),
        };
        if let Some((constraint, rendered)) =
            constraint.as_mut().zip(rendered.as_ref()).filter(|_| has_native_calls)
        {
            constraint.has_bare_strings = has_bare_strings(rendered);
        }
        let has_tags =
            conversation.schema.is_some() || !(conversation.tools.is_empty() || prompt.uses_fallback);
        let has_tags = has_tags || rendered.as_ref().is_some_and(|rendered| rendered.supports_thinking);
        let format = Format {
            rendered,
            constraint,
            // The user's own grammar covers the whole reply.
            is_parsed: has_tags && conversation.grammar.is_none(),
            has_tagged_calls: conversation.may_call() && prompt.uses_fallback,
            has_native_calls,
            allows_parallel_calls: conversation.allows_parallel_calls,
        };
        let opening = Opening {
            rendered: format.rendered.as_ref(),
            has_tagged_calls: format.has_tagged_calls,
            may_think: rendering.may_think(),
            markers: &format.markers(),
            written: &prompt.written,
        };
        let guide = format.constraint.as_ref().map(|constraint| constraint.guide(&opening)).transpose()?;
        Ok((format, guide))
    }
}

impl Format {
    pub fn stops(&self) -> Vec<String> {
        self.rendered.iter().flat_map(|rendered| rendered.stops.clone()).collect()
    }

    pub fn thinking_ends(&self) -> &[String] {
        self.rendered.as_ref().map_or(&[], |rendered| &rendered.thinking_ends)
    }

    /// Control tokens that the parser needs to see. The others are not text.
    pub fn markers(&self) -> Vec<String> {
        let tags = [fallback::OPENING, fallback::CLOSING].into_iter().filter(|_| self.has_tagged_calls);
        self.rendered
            .iter()
            .flat_map(|rendered| rendered.markers.clone())
            .chain(tags.map(str::to_owned))
            .collect()
    }
}
