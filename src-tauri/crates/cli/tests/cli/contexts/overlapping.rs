//! Several requests at once in one engine, and a context that changes its size. Every greedy reply must equal that of
//! an engine that has an empty cache and nothing else to do.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::thread::scope;

use plimsoll_core::chat::{Conversation, FinishReason, Reply, Role, Turn};
use plimsoll_core::{Code, Settings, keys};
use plimsoll_runtime::{Client, Lease, ModelSpec};
use plimsoll_supervisor::{Generation, Paused, Progress, Upkeep};
use plimsoll_tasks::{CancellationToken, block_on};

use super::random_use::{load, settings_of};
use super::*;

const CLIENTS: u64 = 5;
const STEPS: usize = 10;
/// One chat may need the larger, and three never fit in it.
const SIZES: [u32; 2] = [512, 1024];
const KINDS: [Model; 3] = [TinyLlama, TinyHybridMtp, TinySwa];

fn with(model: Model, more: &[&str]) -> Settings {
    settings_of(model, &more.iter().map(ToString::to_string).collect::<Vec<_>>())
}

fn ask(lease: &Lease, conversation: impl Into<Conversation>, settings: &Settings) -> Reply {
    block_on(lease.reply(conversation.into(), settings, &CancellationToken::new(), drop)).unwrap()
}

fn question(text: &str) -> Vec<Turn> {
    vec![Turn::new(Role::User, text)]
}

fn assert_like_cold_runs(cli: &Cli, model: Model, replies: &[(Vec<Turn>, Settings, Reply)], remark: &str) {
    let alone =
        ["spec-type=none", "parallel=1", "ctx-size=4096", "ctx-checkpoints=0", "cache-ram=0", "cache-disk=0"];
    let (_runtime, cold) = load(cli, &with(model, &alone));
    for (turns, settings, reply) in replies {
        block_on(cold.running.engine.predict("x", 1, None)).unwrap();
        let expected = ask(&cold, turns.clone(), settings);
        assert_eq!(
            (&reply.text, reply.usage.generated_tokens),
            (&expected.text, expected.usage.generated_tokens),
            "{remark}: {:?}",
            reply.usage
        );
    }
}

/// `SEEDS` says with how many seeds.
fn overlap_at_random(model: Model, kinds: &str, drafter: Option<Model>) {
    for seed in 0..std::env::var("SEEDS").map_or(1, |count| count.parse().unwrap()) {
        let (cli, mut more) = (Cli::new(), speculating(kinds, drafter));
        // Without RAM, a reply that is put out of the pool has to be read again.
        more.extend(
            ["parallel=4", "ctx-size=512", ["cache-ram=8", "cache-ram=0"][seed as usize % 2]]
                .map(String::from),
        );
        let (_runtime, lease) = load(&cli, &settings_of(model, &more));
        let (engine, never) = (&lease.running.engine, CancellationToken::new());
        block_on(engine.tend_contexts(Upkeep::Start { disk: None, largest_context: SIZES[1] })).unwrap();
        let resize = |tokens: u32, slots: u32| {
            let planned = lease.running.planned.plan.settings.clone();
            let settings = planned.with(&keys::CTX_SIZE, tokens).with(&keys::PARALLEL, slots);
            block_on(engine.resize(settings, (1 << 24, SIZES[1]), &never)).unwrap();
        };
        let system = letters(&mut fastrand::Rng::with_seed(seed), 150);
        let [growths, most_running, shared, waited] = [0; 4].map(AtomicU32::new);
        let watch = || {
            let map = engine.cache_map().unwrap_or_default();
            most_running.fetch_max(map.sequences.len() as u32, Relaxed);
            shared.fetch_max(map.sequences.iter().map(|it| it.shared_tokens).max().unwrap_or(0), Relaxed);
            waited.fetch_max(map.waiting_requests, Relaxed);
        };

        let client = |number: u64, pauses: mpsc::Sender<Paused>| {
            let (mut random, mut replies) = (fastrand::Rng::with_seed(seed * CLIENTS + number), Vec::new());
            let mut turns = vec![Turn::new(Role::System, &system)];
            for _ in 0..STEPS {
                let length = random.usize(1..160);
                if turns.iter().map(|turn| turn.content.len() + 24).sum::<usize>() > 640 {
                    turns.truncate(1);
                }
                match random.u8(..10) {
                    0 if turns.len() > 1 => drop(turns.pop()),
                    1..=2 if turns.len() > 1 => {
                        turns.truncate(2 * random.usize(1..=turns.len() / 2));
                        let edited = &mut turns.last_mut().unwrap().content;
                        edited.replace_range(random.usize(..edited.len()).., &letters(&mut random, length));
                    }
                    _ => turns.push(Turn::new(Role::User, letters(&mut random, length))),
                }
                if number == 0 && random.u8(..3) == 0 {
                    resize(SIZES[0], random.u32(3..=4));
                }
                let mut settings = with(model, &[]).with(&keys::N_PREDICT, random.u32(1..120));
                if random.u8(..12) == 0 {
                    settings = settings.with(&keys::SEED, 1);
                }
                let client =
                    plimsoll_supervisor::Client { goes_first: random.u8(..6) == 0, ..Default::default() };
                // One in four is first stopped after a few events.
                for patience in
                    [random.usize(..4), usize::MAX].into_iter().skip(usize::from(random.u8(..4) > 0))
                {
                    let (stop, mut events) = (CancellationToken::new(), 0);
                    let count = |_| {
                        watch();
                        events += 1;
                        if events > patience {
                            stop.cancel();
                        }
                    };
                    let conversation = Conversation { chat: Some(number as i64), ..turns.clone().into() };
                    let generation =
                        Generation { conversation, settings: settings.clone(), client: client.clone() };
                    match block_on(
                        engine.generate(generation, &stop, count, |paused| pauses.send(paused).unwrap()),
                    ) {
                        Ok(reply) if patience == usize::MAX => {
                            replies.push((turns.clone(), settings.clone(), reply))
                        }
                        Ok(_) => {}
                        Err(failure) => assert_eq!(failure.code, Code::Cancelled, "seed {seed}: {failure}"),
                    }
                }
                let said = &replies.last().unwrap().2.text;
                turns.push(Turn::new(
                    Role::Assistant,
                    said.chars().filter(char::is_ascii).collect::<String>(),
                ));
            }
            replies
        };
        let replies: Vec<_> = scope(|threads| {
            let (pauses, paused) = mpsc::channel::<Paused>();
            let clients: Vec<_> = (0..CLIENTS)
                .map(|number| (number, pauses.clone()))
                .map(|(number, pauses)| threads.spawn(move || client(number, pauses)))
                .collect();
            drop(pauses);
            for request in paused {
                growths.fetch_add(1, Relaxed);
                resize(SIZES[1], 4);
                drop(request);
            }
            clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
        });
        assert_like_cold_runs(&cli, model, &replies, &format!("seed {seed}"));
        let drafted: u32 = replies.iter().map(|(.., reply)| reply.usage.drafted_tokens).sum();
        let seen = [growths, most_running, shared, waited].map(AtomicU32::into_inner);
        assert!(
            seen[0] > 0 && seen[1] > 1 && seen[2] > 100 && seen[3] > 0,
            "seed {seed} hardly overlaps: {seen:?}"
        );
        assert_eq!(drafted > 0, kinds != "none");
    }
}

#[test]
fn at_random_on_a_plain_model() {
    overlap_at_random(TinyLlama, "none", None);
}

#[test]
fn at_random_on_a_plain_model_with_a_draft_model() {
    overlap_at_random(TinyLlama, "draft-simple,ngram-simple", Some(TinyLlamaDraft));
}

#[test]
fn at_random_on_a_plain_model_with_auto_speculation() {
    overlap_at_random(TinyLlama, "auto,draft-dflash", Some(TinyDflash));
}

#[test]
fn at_random_on_a_hybrid_model() {
    overlap_at_random(TinyHybridMtp, "none", None);
}

#[test]
fn at_random_on_a_hybrid_model_with_mtp() {
    overlap_at_random(TinyHybridMtp, "draft-mtp,ngram-simple", None);
}

#[test]
fn at_random_on_a_sliding_window_model() {
    overlap_at_random(TinySwa, "none", None);
}

#[test]
fn at_random_on_a_sliding_window_model_with_eagle3() {
    overlap_at_random(TinySwa, "draft-eagle3,ngram-simple", Some(TinyEagle3));
}

/// Each gets its reply while the others do.
fn together(
    lease: &Lease,
    conversations: &[Vec<Turn>],
    settings: &Settings,
) -> Vec<(Vec<Turn>, Settings, Reply)> {
    let start = Barrier::new(conversations.len());
    let one = |turns: &Vec<Turn>| {
        start.wait();
        (turns.clone(), settings.clone(), ask(lease, turns.clone(), settings))
    };
    scope(|threads| {
        let clients: Vec<_> = conversations.iter().map(|turns| threads.spawn(|| one(turns))).collect();
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    })
}

#[test]
fn four_requests_that_come_together_read_their_prefix_once() {
    for model in KINDS {
        // The prefix ends inside a message, where no checkpoint would be otherwise, and four copies would not fit.
        let (cli, mut random) = (Cli::new(), fastrand::Rng::with_seed(4));
        let (settings, prefix) =
            (with(model, &["ctx-size=4096", "ubatch-size=512"]), letters(&mut random, 2000));
        let questions =
            ["a", "b", "c", "d"].map(|mark| question(&format!("{prefix}{mark}{}", letters(&mut random, 20))));
        let (_runtime, lease) = load(&cli, &settings);
        let replies = together(&lease, &questions, &settings);
        let read: u32 =
            replies.iter().map(|(.., reply)| reply.usage.prompt_tokens - reply.usage.reused_tokens).sum();
        assert!(read < 2300, "{model:?} read {read} tokens");
        println!("{model:?} read {read} tokens");
        assert_like_cold_runs(&cli, model, &replies, &format!("{model:?}"));
    }
}

#[test]
fn every_reply_keeps_as_many_drafts_in_company_as_alone() {
    for (model, kinds, drafter) in
        [(TinyHybridMtp, "draft-mtp", None), (TinySwa, "draft-eagle3", Some(TinyEagle3))]
    {
        let (cli, mut random) = (Cli::new(), fastrand::Rng::with_seed(5));
        let settings = settings_of(model, &speculating(kinds, drafter)).with(&keys::N_PREDICT, 200);
        let questions = [0; 4].map(|_| question(&letters(&mut random, 20)));
        let (_runtime, lease) = load(&cli, &settings.clone().with(&keys::CTX_SIZE, 2048));
        for (turns, _, reply) in together(&lease, &questions, &settings) {
            let (kept, alone) =
                (reply.usage.accepted_tokens, ask(&lease, turns, &settings).usage.accepted_tokens);
            assert!(alone > 20 && kept * 10 >= alone * 9, "{kinds}: {kept} against {alone}");
        }
    }
}

#[test]
fn a_short_request_is_answered_while_a_long_prompt_has_hardly_moved() {
    for model in KINDS {
        let (cli, settings) =
            (Cli::new(), with(model, &["ctx-size=16384", "ubatch-size=512", "n-predict=4"]));
        let ((_runtime, lease), (sender, progress)) = (load(&cli, &settings), mpsc::channel());
        let (long, stop) =
            (question(&letters(&mut fastrand::Rng::with_seed(6), 16_000)), CancellationToken::new());
        scope(|threads| {
            let long = threads
                .spawn(|| block_on(lease.reply(long.into(), &settings, &stop, |it| drop(sender.send(it)))));
            progress.iter().nth(2).unwrap();
            assert_eq!(ask(&lease, question("hi"), &settings).usage.generated_tokens, 4);
            stop.cancel();
            assert_eq!(long.join().unwrap().unwrap().finish_reason, FinishReason::Cancelled, "{model:?}");
        });
    }
}

#[test]
fn a_short_request_does_not_wait_for_one_long_prompt_because_it_shares_the_start_of_another() {
    let (cli, settings) =
        (Cli::new(), with(TinyLlama, &["ctx-size=40000", "ubatch-size=512", "n-predict=4"]));
    let ((_runtime, lease), mut random) = (load(&cli, &settings), fastrand::Rng::with_seed(6));
    let ([first, second], stop) =
        ([16_000, 17_000].map(|count| letters(&mut random, count)), CancellationToken::new());
    scope(|threads| {
        let long = [&first, &second].map(|text| {
            let ((sender, progress), (lease, settings, stop)) = (mpsc::channel(), (&lease, &settings, &stop));
            let long = threads.spawn(move || {
                block_on(lease.reply(question(text).into(), settings, stop, |it| drop(sender.send(it))))
            });
            progress.recv().unwrap();
            long
        });
        assert!(ask(&lease, question(&second[..300]), &settings).usage.reused_tokens >= 300);
        stop.cancel();
        assert!(long.map(|long| long.join().unwrap().unwrap().finish_reason) == [FinishReason::Cancelled; 2]);
    });
}

#[test]
fn a_person_takes_the_only_slot_from_a_program_which_then_goes_on() {
    let (cli, settings) =
        (Cli::new(), with(TinyHybridMtp, &["parallel=1", "ctx-size=4096", "n-predict=3000"]));
    let ((runtime, person), (sender, progress)) = (load(&cli, &settings), mpsc::channel());
    let program = block_on(runtime.acquire(&ModelSpec::chat(&settings), &Client::program("A test"))).unwrap();
    let (never, short) = (CancellationToken::new(), settings.clone().with(&keys::N_PREDICT, 5));
    let reply = scope(|threads| {
        let long = threads.spawn(|| {
            block_on(program.reply(question("go").into(), &settings, &never, |it| drop(sender.send(it))))
        });
        progress.iter().find(|it| matches!(it, Progress::Writing(_))).unwrap();
        assert_eq!(ask(&person, question("hi"), &short).usage.generated_tokens, 5);
        assert!(!long.is_finished());
        long.join().unwrap().unwrap()
    });
    assert_like_cold_runs(&cli, TinyHybridMtp, &[(question("go"), settings, reply)], "after its pause");
}

/// On a real model, whose rounding depends on the batch.
#[test]
fn a_request_with_a_seed_repeats_itself_whatever_else_is_running() {
    let mut settings =
        Settings::default().with(&keys::MODEL, plimsoll_fixtures::smol_135m().to_str().unwrap());
    settings = settings.with(&keys::CTX_SIZE, 1024).with(&keys::THREADS, 1).with(&keys::CACHE_DISK, 0);
    settings = settings
        .with(&keys::N_PREDICT, 40)
        .with(&keys::IGNORE_EOS, true)
        .with(&keys::TEMP, 2)
        .with(&keys::MIN_P, 0);
    let (cli, seeded) = (Cli::new(), settings.clone().with(&keys::SEED, 7));
    let chat = |ending: &str| {
        question(&format!("{}Write about {ending}.", "The tide was high that night. ".repeat(8)))
    };
    let alone = ask(&load(&cli, &settings).1, chat("a whale"), &seeded);
    let (_runtime, lease) = load(&cli, &settings);
    scope(|threads| {
        threads.spawn(|| together(&lease, &[chat("a ship"), chat("a gull")], &settings));
        ask(&lease, chat("a storm"), &seeded);
        threads.spawn(|| ask(&lease, chat("a whale"), &settings));
        for _ in 0..2 {
            assert_eq!(ask(&lease, chat("a whale"), &seeded).text, alone.text);
        }
    });
}

#[test]
fn one_request_that_fails_ends_alone() {
    let (cli, settings) = (Cli::new(), with(TinyLlama, &["ctx-size=4096", "n-predict=3000"]));
    let ((_runtime, lease), never) = (load(&cli, &settings), CancellationToken::new());
    let (sender, progress) = mpsc::channel();
    let reply = scope(|threads| {
        let long = threads.spawn(|| {
            block_on(lease.reply(question("go").into(), &settings, &never, |it| drop(sender.send(it))))
        });
        progress.recv().unwrap();
        let bad_grammar = Conversation { grammar: Some("root ::= (".into()), ..question("hi").into() };
        for (conversation, code) in
            [(bad_grammar, Code::InvalidRequest), (question(&"x".repeat(5000)).into(), Code::ContextFull)]
        {
            assert_eq!(block_on(lease.reply(conversation, &settings, &never, drop)).unwrap_err().code, code);
        }
        long.join().unwrap().unwrap()
    });
    assert_like_cold_runs(&cli, TinyLlama, &[(question("go"), settings, reply)], "beside failures");
}
