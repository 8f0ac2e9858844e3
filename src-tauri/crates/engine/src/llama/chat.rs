//! A model's chat template, and the parser of its replies: the Rust side of chat.cpp.

use std::ffi::{CString, c_char, c_void};
use std::ptr;

use llama_cpp_sys_4 as sys;
use plimsoll_core::tools::ToolChoice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Model, owned_text};

unsafe extern "C" {
    fn plimsoll_templates_new(
        model: *const sys::llama_model,
        source: *const c_char,
        made: &mut *mut c_void,
    ) -> *const c_char;
    fn plimsoll_templates_free(templates: *mut c_void);
    fn plimsoll_templates_apply(
        templates: *const c_void,
        request: *const c_char,
        made: &mut *mut c_void,
    ) -> *const c_char;
    fn plimsoll_parser_free(parser: *mut c_void);
    fn plimsoll_parser_parse(
        parser: *const c_void,
        text: *const u8,
        length: usize,
        is_partial: bool,
    ) -> *const c_char;
    fn plimsoll_parser_describe(parser: *const c_void) -> *const c_char;
}

/// An error is llama.cpp's own words.
type Outcome<T> = Result<T, String>;

pub struct ChatTemplates(*mut c_void);

#[derive(Deserialize)]
pub struct Abilities {
    pub supports_tools: bool,
    pub supports_tool_calls: bool,
    pub supports_parallel_tool_calls: bool,
    /// Those that give another prompt than a word that the template does not know.
    pub reasoning_effort_levels: Vec<String>,
    pub source: String,
}

/// The messages and the tools are in OpenAI's style.
#[derive(Serialize)]
pub struct TemplateInputs {
    pub messages: Vec<Value>,
    pub tools: Vec<Value>,
    /// It chooses the parser, and leaves the prompt as it is.
    pub tool_choice: ToolChoice,
    pub allows_parallel_calls: bool,
    pub opens_reply: bool,
    pub may_think: bool,
    pub variables: Map<String, Value>,
}

#[derive(Deserialize)]
pub struct PromptPart {
    pub text: String,
    /// It came from a message, and not from the template.
    pub is_input: bool,
}

/// A prompt, and how its reply is to be read.
#[derive(Deserialize)]
pub struct Rendered {
    pub parts: Vec<PromptPart>,
    /// The end of the prompt, which opens the reply. The parser starts with it.
    pub generation_prompt: String,
    pub supports_thinking: bool,
    pub thinking_start: String,
    /// The tag that closes a thought, and then those that end one by opening something else.
    pub thinking_ends: Vec<String>,
    /// What a call begins with, as text and as regular expressions.
    pub trigger_words: Vec<String>,
    pub trigger_patterns: Vec<String>,
    /// Control tokens that the parser needs to see.
    pub markers: Vec<String>,
    pub stops: Vec<String>,
    #[serde(skip)]
    parser: Option<Parser>,
}

struct Parser(*mut c_void);

impl ChatTemplates {
    /// With no source, it is the model's own.
    pub fn new(model: &Model, source: Option<&str>) -> Outcome<(Self, Abilities)> {
        let source = CString::new(source.unwrap_or_default()).map_err(|_| "it is not text")?;
        let mut templates = Self(ptr::null_mut());
        // SAFETY: the model is live, and the shim copies the source.
        let abilities =
            unsafe { read(plimsoll_templates_new(model.raw.as_ptr(), source.as_ptr(), &mut templates.0)) }?;
        Ok((templates, abilities))
    }

    pub fn apply(&self, inputs: &TemplateInputs) -> Outcome<Rendered> {
        let request = serde_json::to_vec(inputs).map_err(|error| error.to_string())?;
        let request = CString::new(request).map_err(|error| error.to_string())?;
        let mut parser = Parser(ptr::null_mut());
        // SAFETY: the templates are live, and the shim copies the request.
        let rendered = unsafe { read(plimsoll_templates_apply(self.0, request.as_ptr(), &mut parser.0)) }?;
        Ok(Rendered { parser: Some(parser), ..rendered })
    }
}

impl Rendered {
    pub fn prompt(&self) -> String {
        self.parts.iter().map(|part| part.text.as_str()).collect()
    }

    /// As a message in OpenAI's style.
    pub fn parse(&self, reply: &str, is_partial: bool) -> Option<Value> {
        let parser = self.parser.as_ref()?.0;
        // SAFETY: the parser is live, and the text comes with its length.
        unsafe { read(plimsoll_parser_parse(parser, reply.as_ptr(), reply.len(), is_partial)) }.ok()
    }

    pub fn describe_parser<T: DeserializeOwned>(&self) -> Outcome<T> {
        let parser = self.parser.as_ref().ok_or("it has no parser")?.0;
        // SAFETY: the parser is live.
        unsafe { read(plimsoll_parser_describe(parser)) }
    }

    /// The tag that would close a thought which the prompt has opened. Some templates open every reply so.
    pub fn end_of_open_thought(&self) -> Option<&str> {
        let start = self.thinking_start.trim();
        let is_open = !start.is_empty() && self.generation_prompt.trim_end().ends_with(start);
        self.thinking_ends.first().filter(|_| is_open).map(String::as_str)
    }
}

/// # Safety
/// `answer` must be the shim's latest.
unsafe fn read<T: DeserializeOwned>(answer: *const c_char) -> Outcome<T> {
    // SAFETY: the caller's promise.
    serde_json::from_str(&unsafe { owned_text(answer) }).map_err(|error| error.to_string())?
}

impl Drop for ChatTemplates {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or ours alone, and is freed once.
        unsafe { plimsoll_templates_free(self.0) }
    }
}

impl Drop for Parser {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { plimsoll_parser_free(self.0) }
    }
}
