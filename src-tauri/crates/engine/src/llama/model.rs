//! Loads a model through the C API, and hands it to the crate's safe type.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};

use llama_cpp_4::TokenToStringError;
use llama_cpp_4::model::{AddBos, LlamaModel, Special};
use llama_cpp_4::token::LlamaToken;
use llama_cpp_sys_4 as sys;
use plimsoll_core::settings::{Layers, lists};
use plimsoll_core::tokens::Span;
use plimsoll_core::{Failure, Settings, keys};
use plimsoll_protocol::Outline;

use super::devices::Handle;
use super::{Token, c_string};
use crate::error::{Error, Result};

unsafe extern "C" {
    fn plimsoll_make_graph_room(model: *mut sys::llama_model);
}

pub struct Model {
    safe: LlamaModel,
    pub(super) raw: NonNull<sys::llama_model>,
    /// Whether its plain weights in RAM are pages of the file, which the system may drop.
    pub(super) is_mapped: bool,
    /// llama.cpp keeps its pointer to the shares.
    _shares: Vec<f32>,
}

/// A file, and where its tensors go.
pub struct Placement<'a> {
    pub path: PathBuf,
    pub devices: Vec<&'a Handle>,
    pub layers: Layers,
    pub shares: Vec<f32>,
    /// The one device to use, by its place in `devices`.
    pub only: Option<u32>,
    /// Patterns of tensors' names. The first that matches wins.
    pub overrides: Vec<(String, &'a Handle)>,
    pub with_mtp_layers: bool,
}

pub enum Loading<'a> {
    Real(Progress<'a>),
    /// Sizes every buffer and allocates none.
    Dry(&'a Outline),
}

type Progress<'a> = &'a mut dyn FnMut(f32);

impl Model {
    pub fn load(placement: &Placement, settings: &Settings, mut loading: Loading) -> Result<Self> {
        let path = c_string(&crate::os::native_path(&placement.path))?;
        let mut devices: Vec<_> =
            placement.devices.iter().map(|device| device.raw).chain([ptr::null_mut()]).collect();
        let mut shares = placement.shares.clone();
        shares.resize(lists::MAX_DEVICES, 0.0);
        let patterns =
            placement.overrides.iter().map(|(pattern, _)| c_string(pattern)).collect::<Result<Vec<_>>>()?;
        let targets = placement.overrides.iter().map(|(_, device)| device.buffer_type());
        let overrides: Vec<_> = (patterns.iter().map(|pattern| pattern.as_ptr()).zip(targets))
            .chain([(ptr::null(), ptr::null_mut())])
            .map(|(pattern, buft)| sys::llama_model_tensor_buft_override { pattern, buft })
            .collect();

        // SAFETY: returns a plain struct.
        let mut params = unsafe { sys::llama_model_default_params() };
        params.devices = devices.as_mut_ptr();
        params.tensor_split = shares.as_ptr();
        params.tensor_buft_overrides = if patterns.is_empty() { ptr::null() } else { overrides.as_ptr() };
        params.n_gpu_layers = if let Layers::Count(count) = placement.layers { count as i32 } else { -1 };
        if let Some(main) = placement.only {
            (params.split_mode, params.main_gpu) = (sys::LLAMA_SPLIT_MODE_NONE, main as i32);
        }
        params.use_extra_bufts = settings.get(&keys::REPACK) != "off";
        params.load_mtp = placement.with_mtp_layers;
        params.load_mode = load_mode(settings, &placement.devices);
        let is_mapped = params.load_mode == sys::LLAMA_LOAD_MODE_MMAP;

        let skip_vocabulary;
        match &mut loading {
            Loading::Real(progress) => {
                params.progress_callback = Some(report_progress);
                params.progress_callback_user_data = ptr::from_mut::<Progress>(progress).cast();
            }
            Loading::Dry(outline) => {
                (params.no_alloc, params.load_mode) = (true, sys::LLAMA_LOAD_MODE_NONE);
                skip_vocabulary = without_vocabulary(outline);
                params.kv_overrides = skip_vocabulary.as_ptr();
            }
        }
        // SAFETY: everything that `params` points to outlives the call, and the model keeps the shares.
        unsafe { Self::open(&path, params, is_mapped, shares) }
    }

    /// Its header and its tokenizer, with no weights.
    pub fn vocabulary_of(path: &Path) -> Result<Self> {
        let (path, mut no_devices) = (c_string(&crate::os::native_path(path))?, [ptr::null_mut()]);
        // SAFETY: returns a plain struct.
        let mut params = unsafe { sys::llama_model_default_params() };
        (params.vocab_only, params.devices) = (true, no_devices.as_mut_ptr());
        // SAFETY: the list of devices outlives the call.
        unsafe { Self::open(&path, params, false, Vec::new()) }
    }

    /// # Safety
    /// What `params` points to must outlive the call, and its shares must be `shares`.
    unsafe fn open(
        path: &CStr,
        params: sys::llama_model_params,
        is_mapped: bool,
        shares: Vec<f32>,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let raw = unsafe { sys::llama_model_load_from_file(path.as_ptr(), params) };
        let raw = NonNull::new(raw).ok_or_else(|| Error::broke("llama.cpp could not load the model"))?;
        // SAFETY: the model is live, and has no context yet.
        unsafe { plimsoll_make_graph_room(raw.as_ptr()) };
        // SAFETY: `LlamaModel` is `repr(transparent)` over this pointer, and frees it when dropped.
        let safe = unsafe { std::mem::transmute::<NonNull<sys::llama_model>, LlamaModel>(raw) };
        Ok(Self { safe, raw, is_mapped, _shares: shares })
    }

    pub fn ends_turn(&self, token: Token) -> bool {
        self.is_eog_token(LlamaToken(token))
    }

    /// A control token is spelled out.
    pub fn bytes_of(&self, token: Token) -> Result<Vec<u8>> {
        match self.token_to_raw_bytes(LlamaToken(token), Special::Tokenize) {
            // The crate's name for a token with no text, such as a vocabulary's padding.
            Err(TokenToStringError::UnknownTokenType) => Ok(Vec::new()),
            bytes => bytes.map_err(Error::broke),
        }
    }

    /// Control tokens stay text. `is_start` adds the first token that the model expects, if there is one.
    pub fn plain_tokens(&self, text: &str, is_start: bool) -> Result<Vec<Token>> {
        let first = if is_start { AddBos::Always } else { AddBos::Never };
        let tokens = self
            .str_to_token_with_special(&text.replace('\0', "\u{FFFD}"), first, Special::Plaintext)
            .map_err(Error::broke)?;
        Ok(tokens.into_iter().map(|token| token.0).collect())
    }

    /// As [`plain_tokens`](Self::plain_tokens), but control tokens in the text count as such.
    pub fn template_tokens(&self, text: &str, is_start: bool) -> Result<Vec<Token>> {
        if text.is_empty() && !is_start {
            return Ok(Vec::new());
        }
        let first = if is_start { AddBos::Always } else { AddBos::Never };
        let tokens =
            self.str_to_token_with_special(&text.replace('\0', "\u{FFFD}"), first, Special::Tokenize);
        Ok(tokens.map_err(Error::broke)?.into_iter().map(|token| token.0).collect())
    }

    /// The tokens of `text` where it follows `before`, if no token spans the two. Alone, it might get a leading space.
    pub fn tokens_after(&self, before: &str, text: &str) -> Option<Vec<Token>> {
        let mut tokens = self.template_tokens(&format!("{before}{text}"), false).ok()?;
        let (mut start, mut length) = (tokens.len(), 0);
        while length < text.len() {
            start = start.checked_sub(1)?;
            length += self.bytes_of(tokens[start]).ok()?.len();
        }
        (length == text.len()).then(|| tokens.split_off(start))
    }

    /// A template's texts, and those that are marked as input. They are tokenized in one piece, as the model was trained,
    /// unless an input spells a control token: that stays text.
    pub fn tokens_of_run(&self, run: &[(&str, bool)], is_start: bool) -> Result<Vec<Token>> {
        let spells_control_token =
            |text: &str| self.template_tokens(text, false).ok() != self.plain_tokens(text, false).ok();
        if !run.iter().any(|(text, is_input)| *is_input && spells_control_token(text)) {
            return self.template_tokens(&run.iter().map(|(text, _)| *text).collect::<String>(), is_start);
        }
        let mut tokens = Vec::new();
        for (text, is_input) in run.iter().filter(|(text, _)| !text.is_empty()) {
            let tokenize = if *is_input { Self::plain_tokens } else { Self::template_tokens };
            tokens.extend(tokenize(self, text, is_start && tokens.is_empty())?);
        }
        Ok(tokens)
    }

    /// `is_start` counts only if the first is a text: whoever gives a token's number there has chosen the start.
    pub fn tokens_of(&self, spans: &[Span], is_start: bool, is_plain: bool) -> Result<Vec<Token>> {
        let (mut tokens, tokenize) =
            (Vec::new(), if is_plain { Self::plain_tokens } else { Self::template_tokens });
        for (place, span) in spans.iter().enumerate() {
            match span {
                Span::Text(text) => tokens.extend(tokenize(self, text, is_start && place == 0)?),
                Span::Token(token) => tokens.push(self.known(*token)?),
            }
        }
        Ok(tokens)
    }

    /// llama.cpp aborts on a token that it does not have.
    pub fn known(&self, token: Token) -> Result<Token> {
        let size = self.n_vocab();
        let unknown =
            || format!("This model has no token {token}. Its tokens are numbered from 0 to {}.", size - 1);
        if (0..size).contains(&token) { Ok(token) } else { Err(Failure::invalid(unknown()).into()) }
    }

    /// Control tokens are spelled out, and the cells of a picture give nothing.
    pub fn text_of(&self, tokens: &[Token]) -> String {
        let known = tokens.iter().filter(|token| **token >= 0);
        String::from_utf8_lossy(&known.flat_map(|token| self.bytes_of(*token)).flatten().collect::<Vec<_>>())
            .into()
    }

    /// The tokens that open the prefix, the suffix and the middle, if it was trained to fill in the middle.
    pub fn infill_tokens(&self) -> Option<[Token; 3]> {
        let tokens = [self.token_fim_pre(), self.token_fim_suf(), self.token_fim_mid()].map(|token| token.0);
        tokens.iter().all(|token| *token >= 0).then_some(tokens)
    }

    /// Whether its state is a running summary, from which a token cannot simply be removed.
    pub fn has_recurrent_state(&self) -> bool {
        self.is_recurrent() || self.is_hybrid()
    }
}

impl Deref for Model {
    type Target = LlamaModel;

    fn deref(&self) -> &LlamaModel {
        &self.safe
    }
}

fn load_mode(settings: &Settings, devices: &[&Handle]) -> sys::llama_load_mode {
    match settings.get(&keys::LOAD_MODE).as_str() {
        "mmap" => sys::LLAMA_LOAD_MODE_MMAP,
        "mlock" => sys::LLAMA_LOAD_MODE_MLOCK,
        "mmap+mlock" => sys::LLAMA_LOAD_MODE_MMAP_MLOCK,
        "dio" => sys::LLAMA_LOAD_MODE_DIRECT_IO,
        "auto" if devices.iter().all(|device| device.properties().caps.mmap_support) => {
            sys::LLAMA_LOAD_MODE_MMAP
        }
        _ => sys::LLAMA_LOAD_MODE_NONE,
    }
}

/// Building a tokenizer takes most of a dry run's time, and only its size matters to the buffers.
fn without_vocabulary(outline: &Outline) -> [sys::llama_model_kv_override; 3] {
    fn c_array(text: &str) -> [c_char; 128] {
        let bytes = &text.as_bytes()[..text.len().min(127)];
        std::array::from_fn(|index| bytes.get(index).map_or(0, |byte| *byte as c_char))
    }
    // SAFETY: all zeros is a valid value of this plain struct, and ends the list.
    let [mut kind, mut size, end] = [unsafe { std::mem::zeroed::<sys::llama_model_kv_override>() }; 3];
    (kind.tag, kind.key) = (sys::LLAMA_KV_OVERRIDE_TYPE_STR, c_array("tokenizer.ggml.model"));
    kind.__bindgen_anon_1.val_str = c_array("none");
    (size.tag, size.key) =
        (sys::LLAMA_KV_OVERRIDE_TYPE_INT, c_array(&format!("{}.vocab_size", outline.architecture)));
    size.__bindgen_anon_1.val_i64 = outline.vocabulary_size.into();
    if outline.vocabulary_size == 0 { [end; 3] } else { [kind, size, end] }
}

unsafe extern "C" fn report_progress(fraction: f32, progress: *mut c_void) -> bool {
    // SAFETY: `load` passed a pointer to its `Progress`, and is still running.
    (unsafe { &mut *progress.cast::<Progress>() })(fraction);
    true
}
