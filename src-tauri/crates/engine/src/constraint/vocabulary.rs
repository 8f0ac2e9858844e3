//! A model's tokens, as llguidance needs them.

use std::sync::Arc;

use llama_cpp_4::token::LlamaToken;
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory};

use crate::error::{Error, Result};
use crate::llama::{Model, Token};

/// It takes a few tenths of a second and some megabytes, so it is made for the first reply that needs it.
pub struct Vocabulary {
    factory: ParserFactory,
    size: u32,
    /// The tokens that end a turn.
    pub ends: Vec<Token>,
    pub controls: Vec<Token>,
}

impl Vocabulary {
    pub fn new(model: &Model) -> Result<Self> {
        let (size, tokens) = (model.n_vocab() as u32, 0..model.n_vocab());
        let ends: Vec<_> = tokens.clone().filter(|token| model.ends_turn(*token)).collect();
        let controls = tokens.clone().filter(|token| model.token_is_control(LlamaToken(*token))).collect();
        let mut words = tokens.map(|token| model.bytes_of(token)).collect::<Result<Vec<_>>>()?;
        ends.iter().for_each(|token| words[*token as usize].clear());
        // One more token for each byte lets a grammar read any text, however the model would split it.
        words.extend((0..=u8::MAX).map(|byte| vec![byte]));
        // No UTF-8 has this byte, and llguidance marks tokens of its own with it.
        words.iter_mut().filter(|word| word.contains(&TokTrie::SPECIAL_TOKEN_MARKER)).for_each(Vec::clear);
        words.push([&[TokTrie::SPECIAL_TOKEN_MARKER][..], b"end"].concat());
        let trie = TokTrie::from(&TokRxInfo::new(words.len() as u32, words.len() as u32 - 1), &words);
        let environment: TokEnv = Arc::new(ApproximateTokEnv::new(trie));
        let mut factory = ParserFactory::new_simple(&environment).map_err(Error::broke)?;
        let limits = factory.quiet().limits_mut();
        // A verbose error quotes the grammar and the reply.
        limits.verbose_errors = false;
        // An agent may have hundreds of tools, whose tags are read a character at a time.
        limits.max_items_in_row *= 10;
        limits.step_max_items *= 10;
        Ok(Self { factory, size, ends, controls })
    }

    /// An error is the first line of llguidance's own.
    pub fn compile(&self, lark: String) -> std::result::Result<Matcher, String> {
        let parser = self.factory.create_parser(TopLevelGrammar::from_lark(lark));
        let matcher =
            Matcher::new(Ok(parser.map_err(|error| without_place(first_line(&error.root_cause())))?));
        matcher.get_error().map_or(Ok(matcher), |error| Err(first_line(&error)))
    }

    /// Empty for a token that ends a turn.
    pub fn bytes_of(&self, token: Token) -> &[u8] {
        self.factory.tok_env().tok_trie().token(token as u32)
    }

    /// The matcher as it is after `text`, if its grammar allows that.
    pub fn after(&self, matcher: &Matcher, text: &[u8]) -> Option<Matcher> {
        let mut matcher = matcher.clone();
        self.advance(&mut matcher, text).then_some(matcher)
    }

    /// Says whether its grammar allowed all of `text`.
    pub fn advance(&self, matcher: &mut Matcher, text: &[u8]) -> bool {
        let tokens: Vec<_> = text.iter().map(|byte| self.size + u32::from(*byte)).collect();
        matcher.try_consume_tokens(&tokens).is_ok_and(|taken| taken == tokens.len())
    }

    /// The visible ASCII characters that may come next.
    pub fn next_signs(&self, matcher: &mut Matcher) -> impl Iterator<Item = u8> {
        (b'!'..=b'~').filter(move |byte| {
            matcher.validate_tokens(&[self.size + u32::from(*byte)]).is_ok_and(|valid| valid == 1)
        })
    }
}

/// The place is in a grammar that the user never saw.
fn without_place(cause: String) -> String {
    cause.split_once("failed to compile JSON schema: ").map_or(cause.as_str(), |(_, rest)| rest).to_owned()
}

pub fn first_line(error: &impl ToString) -> String {
    error.to_string().lines().next().unwrap_or_default().chars().take(300).collect()
}
