//! A context that changes its size while its weights stay loaded.

use plimsoll_core::chat::{FinishReason, Reply, Role, Turn};
use plimsoll_core::memory::Allocation;
use plimsoll_core::{Code, Result, Settings, keys};
use plimsoll_runtime::{Client, Lease, ModelSpec, Running, Runtime};
use plimsoll_supervisor::{Generation, OnDisk, Paused, Upkeep};
use plimsoll_tasks::{CancellationToken, block_on};

use super::random_use::{load, settings_of};
use super::*;

fn ask(lease: &Lease, turns: &[Turn], settings: &Settings) -> Result<Reply> {
    block_on(lease.reply(turns.to_vec().into(), settings, &CancellationToken::new(), drop))
}

fn assert_as_planned(running: &Running) {
    for planned in running.planned.plan.devices.iter().map(|device| &device.allocation) {
        let held = Allocation::on(&running.loaded.allocations, &planned.name).buffer_bytes();
        assert!(held.abs_diff(planned.buffer_bytes()) * 100 <= held, "{held} against {planned:?}");
    }
}

/// A pinned model takes so much of the budget that `auto` starts small. Answers that model's lease too.
fn load_beside_another(cli: &Cli, model: Model) -> (Runtime, Lease, Lease, Settings) {
    let more =
        ["fit-ctx=512", "fit-target=0", "cache-ram=auto", "cache-disk=0", "parallel=2", "spec-type=none"]
            .map(String::from);
    let settings = settings_of(model, &more).with(&keys::CTX_SIZE, "auto");
    let other = settings.clone().with(&keys::CTX_SIZE, 4096).with(&keys::CACHE_RAM, 0);
    let (runtime, neighbour) = load(cli, &other);
    runtime.pin(neighbour.instance, true);
    let least = block_on(runtime.preview(
        &other.with(&keys::CTX_SIZE, 512),
        None,
        plimsoll_runtime::Calibration::Never,
    ))
    .unwrap();
    let budget = (neighbour.running.planned.plan.devices[0].total_bytes + least.devices[0].total_bytes)
        .div_ceil(1 << 20);
    let settings = settings.with(&keys::MEMORY_BUDGET, format!("CPU:{budget}").as_str());
    let lease = block_on(runtime.load(&ModelSpec::chat(&settings), &Client::person("A test"), None)).unwrap();
    (runtime, lease, neighbour, settings)
}

#[test]
fn a_chat_grows_past_its_first_context_once_there_is_room() {
    for model in [TinyLlama, TinyHybridMtp, TinySwa] {
        let (cli, mut random) = (Cli::new(), fastrand::Rng::with_seed(1));
        let (runtime, lease, neighbour, settings) = load_beside_another(&cli, model);
        let (first, settings) =
            (lease.running.loaded.context_tokens as usize, settings.with(&keys::N_PREDICT, 4));
        assert!(first < 8192, "{first}");
        let mut turns = vec![Turn::new(Role::User, letters(&mut random, first - 30))];
        turns.push(Turn::new(Role::Assistant, ask(&lease, &turns, &settings).unwrap().text));
        turns.push(Turn::new(Role::User, "and now?"));
        assert_eq!(ask(&lease, &turns, &settings).unwrap_err().code, Code::ContextFull);

        // An idle model that is not pinned makes room.
        runtime.pin(neighbour.instance, false);
        drop(neighbour);
        let (reply, now) = (ask(&lease, &turns, &settings).unwrap(), lease.running.latest());
        assert!(now.loaded.context_tokens as usize >= 2 * first && !lease.running.engine.has_ended());
        assert!(reply.usage.reused_tokens * 100 > (first as u32 - 30) * 95, "{model:?}: {:?}", reply.usage);
        assert!(matches!(&reply.usage.notes[..], [note] if note.starts_with("The context has grown from")));
        assert_as_planned(&now);
        assert_eq!(runtime.instances().borrow().iter().filter(|it| it.is_resident()).count(), 1);
        let (_other, cold) =
            load(&cli, &settings_of(model, &["ctx-size=16384".into(), "cache-disk=0".into()]));
        assert_eq!(reply.text, ask(&cold, &turns, &settings).unwrap().text);
    }
}

#[test]
fn a_reply_that_fills_the_context_goes_on_in_a_larger_one_if_there_is_room() {
    let cli = Cli::new();
    let (runtime, lease, neighbour, settings) = load_beside_another(&cli, TinyHybridMtp);
    let first = lease.running.loaded.context_tokens as usize;
    let (turns, settings) = (
        [Turn::new(Role::User, letters(&mut fastrand::Rng::with_seed(2), first - 60))],
        settings.with(&keys::N_PREDICT, 100),
    );
    let cut = ask(&lease, &turns, &settings).unwrap();
    assert_eq!(
        (cut.finish_reason, (cut.usage.prompt_tokens + cut.usage.generated_tokens) as usize),
        (FinishReason::Length, first)
    );
    runtime.unload(neighbour.instance);
    let whole = ask(&lease, &turns, &settings).unwrap();
    assert_eq!((whole.usage.generated_tokens, whole.usage.notes.len()), (100, 1));
    let (_other, cold) =
        load(&cli, &settings_of(TinyHybridMtp, &["ctx-size=16384".into(), "cache-disk=0".into()]));
    assert_eq!(whole.text, ask(&cold, &turns, &settings).unwrap().text);
}

#[test]
fn a_size_that_is_set_by_hand_needs_no_load_and_never_grows() {
    let (cli, more) = (Cli::new(), ["ctx-size=512", "cache-ram=0", "cache-disk=0"].map(String::from));
    let settings = settings_of(TinySwa, &more);
    let (runtime, mut lease) = load(&cli, &settings);
    let (process, turns) = (
        lease.running.engine.process_id(),
        [Turn::new(Role::User, letters(&mut fastrand::Rng::with_seed(3), 300))],
    );
    let before = ask(&lease, &turns, &settings).unwrap();
    let mut apply = |changed: Settings| {
        lease = block_on(runtime.load(
            &ModelSpec::chat(&changed),
            &Client::person("A test"),
            Some(lease.instance),
        ))
        .unwrap();
        assert_as_planned(&lease.running);
        let too_long = ask(&lease, &[Turn::new(Role::User, "x".repeat(3000))], &settings).unwrap_err();
        assert_eq!(too_long.code, Code::ContextFull);
        let reply = ask(&lease, &turns, &settings).unwrap();
        assert_eq!(reply.text, before.text);
        (
            lease.running.engine.process_id() == process,
            lease.running.loaded.context_tokens,
            reply.usage.reused_tokens > 290,
        )
    };
    assert_eq!(apply(settings.clone().with(&keys::CTX_SIZE, 2048)), (true, 2048, true));
    assert_eq!(apply(settings.clone().with(&keys::PARALLEL, 1)), (true, 512, true));
    assert_eq!(
        apply(settings.clone().with(&keys::CTX_SIZE, 1024).with(&keys::BATCH_SIZE, 128)),
        (false, 1024, false)
    );
}

/// An engine that asks for a context of up to 4,096 tokens, and the settings of any size for it.
fn asking(cli: &Cli, more: &[&str]) -> (Runtime, Lease, impl Fn(u32) -> Settings + use<>) {
    let (runtime, lease) =
        load(cli, &settings_of(TinyLlama, &more.iter().map(ToString::to_string).collect::<Vec<_>>()));
    let disk =
        Some(OnDisk { folder: cli.0.path().join("contexts").into(), key: "key".into(), most_bytes: 1 << 26 });
    block_on(lease.running.engine.tend_contexts(Upkeep::Start { disk, largest_context: 4096 })).unwrap();
    let planned = lease.running.planned.plan.settings.clone();
    (runtime, lease, move |tokens| planned.clone().with(&keys::CTX_SIZE, tokens))
}

/// `resize` is called with each size that the engine asks for, and the request goes on afterwards.
fn reply_with(
    lease: &Lease,
    turns: Vec<Turn>,
    settings: Settings,
    resize: impl Fn(u32) + Sync,
) -> Result<Reply> {
    let (generation, never) = (
        Generation { conversation: turns.into(), settings, ..Generation::default() },
        CancellationToken::new(),
    );
    std::thread::scope(|threads| {
        let resize = &resize;
        let grow = |paused: Paused| {
            threads.spawn(move || {
                resize(paused.tokens);
                drop(paused);
            });
        };
        block_on(lease.running.engine.generate(generation, &never, drop, grow))
    })
}

#[test]
fn a_smaller_context_that_waits_for_a_reply_does_not_wait_for_its_growth() {
    let (cli, never) = (Cli::new(), CancellationToken::new());
    let (_runtime, lease, sized) = asking(&cli, &["ctx-size=512"]);
    let shrink = |_| drop(block_on(lease.running.engine.resize(sized(256), (0, 0), &never)).unwrap());
    let endless = settings_of(TinyLlama, &["n-predict=2000".into()]);
    let reply = reply_with(&lease, vec![Turn::new(Role::User, "go")], endless, shrink).unwrap();
    assert_eq!(reply.usage.prompt_tokens + reply.usage.generated_tokens, 512);
}

#[test]
fn with_no_ram_to_spare_what_was_read_moves_through_the_disk() {
    let (cli, never) = (Cli::new(), CancellationToken::new());
    let (_runtime, lease, sized) = asking(&cli, &["ctx-size=2048", "cache-ram=0"]);
    let mut turns = vec![Turn::new(Role::User, letters(&mut fastrand::Rng::with_seed(4), 2000))];
    let grow = |_| {
        block_on(lease.running.engine.resize(sized(4096), (0, 4096), &never)).unwrap();
        assert!(lease.running.engine.cache_map().unwrap().on_disk.unwrap().tokens > 2000);
    };
    turns.push(Turn::new(
        Role::Assistant,
        reply_with(&lease, turns.clone(), settings_of(TinyLlama, &[]), grow).unwrap().text,
    ));
    turns.push(Turn::new(Role::User, "and what then?"));
    let usage = reply_with(&lease, turns, settings_of(TinyLlama, &[]), grow).unwrap().usage;
    assert!(usage.reused_tokens > 2000 && usage.notes.len() == 1, "{usage:?}");
}

#[test]
fn a_chat_that_is_too_long_for_the_model_is_cut_only_once_the_context_has_grown() {
    let (cli, never) = (Cli::new(), CancellationToken::new());
    let (_runtime, lease, sized) = asking(&cli, &["ctx-size=512"]);
    let grow = |tokens: u32| {
        block_on(lease.running.engine.resize(sized(tokens.next_power_of_two()), (0, 4096), &never)).unwrap();
    };
    let turns =
        (0..21).map(|turn| Turn::new([Role::User, Role::Assistant][turn % 2], "x".repeat(300))).collect();
    let usage =
        reply_with(&lease, turns, settings_of(TinyLlama, &["context-overflow=drop-oldest".into()]), grow)
            .unwrap()
            .usage;
    assert!(usage.left_out_messages > 0 && usage.prompt_tokens > 2048, "{usage:?}");
}
