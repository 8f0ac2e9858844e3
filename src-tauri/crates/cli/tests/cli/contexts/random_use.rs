//! Random sends, edits, regenerations, stops, switches and restarts, through the runtime that the window
//! has too. Every reply must equal that of an engine with an empty cache.

use plimsoll_core::Settings;
use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_runtime::{Client, Host, Installation, Lease, ModelSpec, Options, Runtime};
use plimsoll_store::Home;
use plimsoll_tasks::{CancellationToken, block_on};

use super::*;

const STEPS: usize = 40;

pub fn load(cli: &Cli, settings: &Settings) -> (Runtime, Lease) {
    let name = format!("plimsoll-engine{}", std::env::consts::EXE_SUFFIX);
    let engine_program = Path::new(env!("CARGO_BIN_EXE_plimsoll")).with_file_name(name);
    let host = Host::new(Installation { home: Home::at(cli.0.path()), engine_program });
    let runtime = Runtime::start(host, Options { checks: false, ..Options::default() });
    let lease = block_on(runtime.load(&ModelSpec::chat(settings), &Client::person("A test"), None)).unwrap();
    (runtime, lease)
}

pub fn settings_of(model: Model, more: &[String]) -> Settings {
    let model = format!("model={}", model.path().display());
    // Small budgets, so that checkpoints are thinned and contexts are evicted.
    let usual =
        [&model, "temp=0", "threads=1", "ubatch-size=64", "ctx-checkpoints=4", "cache-ram=5", "cache-disk=8"];
    let mut settings = Settings::default();
    for pair in usual.into_iter().chain(COLD).chain(more.iter().map(String::as_str)) {
        let (key, value) = pair.split_once('=').unwrap();
        settings.set(key, value.into()).unwrap();
    }
    settings
}

/// `SEEDS` says with how many seeds.
fn assert_like_cold_runs(model: Model, kinds: &str, drafter: Option<Model>) {
    let seeds = std::env::var("SEEDS").map_or(1, |count| count.parse().unwrap());
    (0..seeds).for_each(|seed| use_at_random(model, &speculating(kinds, drafter), seed));
}

fn use_at_random(model: Model, speculation: &[String], seed: u64) {
    let (cli, mut random) = (Cli::new(), fastrand::Rng::with_seed(seed));
    let settings = settings_of(model, speculation);
    let (keeps_nothing, never) =
        (["ctx-checkpoints=0", "cache-ram=0", "cache-disk=0"].map(String::from), CancellationToken::new());
    let (_runtime, cold) =
        load(&cli, &settings_of(model, &[&speculating("none", None)[..], &keeps_nothing].concat()));
    let (mut runtime, mut warm) = load(&cli, &settings);
    let mut chats = vec![vec![Turn::new(Role::System, letters(&mut random, 100))]; 3];
    let (mut open, mut tokens, mut reused) = (0, 0, 0);

    for step in 0..STEPS {
        match random.u8(..10) {
            0..=2 => open = random.usize(..chats.len()),
            3 if random.bool() => block_on(runtime.close()),
            3 => block_on(warm.running.engine.stop()),
            _ => {}
        }
        if warm.running.engine.has_ended() {
            (runtime, warm) = load(&cli, &settings);
        }
        let (turns, questions) = (&mut chats[open], |turns: &[Turn]| turns.len() / 2);
        let (action, length) = (random.u8(..10), random.usize(1..200));
        match action {
            0..=1 if questions(turns) > 0 => drop(turns.pop()),
            2..=3 if questions(turns) > 0 => {
                turns.truncate(2 * random.usize(1..=questions(turns)));
                let edited = &mut turns.last_mut().unwrap().content;
                edited.replace_range(random.usize(..edited.len()).., &letters(&mut random, length));
            }
            _ => turns.push(Turn::new(Role::User, letters(&mut random, length))),
        }
        let conversation = || Conversation { chat: Some(open as i64), ..turns.clone().into() };

        // Work that is stopped after a few events: a reply, in its prompt or its text, or reading ahead.
        let (mut events, patience, stop) = (0, random.usize(..4), CancellationToken::new());
        let mut count = || {
            events += 1;
            if events > patience {
                stop.cancel();
            }
        };
        let endless = settings.clone().with(&plimsoll_core::keys::N_PREDICT, 300);
        match random.u8(..6) {
            0 => drop(block_on(warm.reply(conversation(), &endless, &stop, |_| count())).unwrap()),
            1 => drop(block_on(
                stop.run_until_cancelled(warm.read_ahead(conversation(), &settings, |_| count())),
            )),
            2 => block_on(warm.read_ahead(conversation(), &settings, drop)).unwrap(),
            _ => {}
        }

        let reply = block_on(warm.reply(conversation(), &settings, &never, drop)).unwrap();
        block_on(cold.running.engine.predict("x", 1, None)).unwrap();
        let expected = block_on(cold.reply(conversation(), &settings, &never, drop)).unwrap();
        assert!(expected.usage.reused_tokens <= 1);
        assert_eq!(reply.text, expected.text, "step {step} of seed {seed}: {:?}", reply.usage);
        (tokens, reused) = (tokens + reply.usage.prompt_tokens, reused + reply.usage.reused_tokens);
        // A reply that was stopped is shorter in the chat than in the cache.
        let kept = if random.u8(..4) == 0 { 5 } else { usize::MAX };
        turns.push(Turn::new(Role::Assistant, reply.text.chars().take(kept).collect::<String>()));
    }
    assert!(reused * 3 > tokens * 2, "only {reused} of {tokens} tokens were reused");
}

#[test]
fn on_a_hybrid_model() {
    assert_like_cold_runs(TinyHybridMtp, "none", None);
}

#[test]
fn on_a_hybrid_model_with_mtp() {
    assert_like_cold_runs(TinyHybridMtp, "draft-mtp,ngram-simple", None);
}

#[test]
fn on_a_sliding_window_model() {
    assert_like_cold_runs(TinySwa, "none", None);
}

#[test]
fn on_a_sliding_window_model_with_eagle3() {
    assert_like_cold_runs(TinySwa, "draft-eagle3,ngram-simple", Some(TinyEagle3));
}

/// llama.cpp loses cells when a batch of several micro-batches wraps around a restored window. Here the
/// second batch after each switch does, with most of the window still needed.
#[test]
fn a_restored_sliding_window_loses_no_cell() {
    let (cli, mut random) = (Cli::new(), fastrand::Rng::with_seed(1));
    let more = ["spec-type=none", "ubatch-size=44", "n-predict=48", "ctx-checkpoints=0", "cache-ram=50"];
    let settings = settings_of(TinySwa, &more.map(String::from));
    let cold = load(
        &cli,
        &settings_of(
            TinySwa,
            &[&more[..], &["cache-ram=0", "cache-disk=0"]]
                .concat()
                .into_iter()
                .map(String::from)
                .collect::<Vec<_>>(),
        ),
    );
    let (warm, never) = (load(&cli, &settings), CancellationToken::new());
    let mut chats = [Vec::new(), Vec::new()];
    for step in 0..16 {
        let turns = &mut chats[step % 2];
        turns.push(Turn::new(Role::User, letters(&mut random, 112 + step)));
        let [reply, expected] = [&warm, &cold]
            .map(|(_, lease)| block_on(lease.reply(turns.clone().into(), &settings, &never, drop)).unwrap());
        assert!(step < 2 || reply.usage.reused_tokens > 128, "step {step}: {:?}", reply.usage);
        assert_eq!(reply.text, expected.text, "step {step}");
        turns.push(Turn::new(Role::Assistant, reply.text));
    }
}
