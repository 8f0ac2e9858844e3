//! The governor on simulated machines, whose timings are noisy and drift.

use fastrand::Rng;

use super::*;
use crate::chat::Usage;
use crate::{Settings, keys};

/// The cost of a batch, in single tokens.
type Curve = fn(f64) -> f64;

const CPU: Curve = |size| 1.0 + 0.25 * (size - 1.0);
/// Nearly flat, but for a step where another kernel takes over.
const GPU: Curve = |size| 1.0 + 0.02 * (size - 1.0) + if size > 8.0 { 0.5 } else { 0.0 };
/// A batch costs more than its tokens would one by one.
const HOPELESS: Curve = |size| if size > 1.0 { 1.2 * size } else { 1.0 };
const SEEDS: std::ops::Range<u64> = 0..8;

#[derive(Clone, Copy)]
struct Machine {
    curve: Curve,
    /// With the chance that each of its tokens is right. A pass costs its size.
    drafter: Option<(DrafterTraits, f64)>,
    is_recurrent: bool,
    is_repeatable: bool,
    /// What a plain step after a draft takes more, and what restoring a recurrent state takes. Only a GPU has these.
    extras: Option<(f64, f64)>,
}

struct Run {
    gain: f64,
    estimated_gain: f64,
    /// Each step's place in the reply, and the length of its draft.
    drafts: Vec<(usize, usize)>,
}

impl Machine {
    fn new(curve: Curve) -> Self {
        Self { curve, drafter: None, is_recurrent: false, is_repeatable: false, extras: None }
    }

    fn with(self, kind: Drafter, size: f64, chance: f64) -> Self {
        Self { drafter: Some((DrafterTraits { kind, longest: 3, size }, chance)), ..self }
    }

    /// Without extras it starts from the belief that it is a CPU.
    fn run(self, prompt: &[Token], reply: &[Token], rng: &mut Rng) -> Run {
        let longest_free_rollback = if self.is_recurrent { 0 } else { usize::MAX };
        let limits = Limits { shortest: 0, longest_lookup: 31, longest_free_rollback };
        let mut meter = Meter::new(Costs::standard(self.extras.is_some(), false));
        let (after_draft, restoring) = self.extras.unwrap_or_default();
        let mut governor =
            Governor::new(limits, self.drafter.map(|(traits, _)| traits), meter.costs().clone());
        meter.begin_reply(self.is_repeatable);
        governor.begin_reply(prompt, self.is_repeatable);
        governor.see(reply[0]);
        let (mut place, mut cost, mut pace, mut drafts) = (1, 0.0, 0.02, Vec::new());
        while place < reply.len() {
            let room = if meter.needs_plain_step() { 0 } else { reply.len() - place - 1 };
            let (drafted, accepted, drafting) =
                match (governor.choose(room, 0, 0, Company::NONE, &meter), self.drafter) {
                    (Choice::Copy(draft), _) => (
                        draft.len(),
                        draft.iter().zip(&reply[place..]).take_while(|(a, b)| a == b).count(),
                        None,
                    ),
                    (Choice::Draft(length), Some((traits, chance))) => {
                        let passes = if traits.kind == Drafter::Simple { length } else { traits.longest };
                        let accepted = (0..length).take_while(|_| rng.f64() < chance).count();
                        (length, accepted, Some(passes as f64 * traits.size))
                    }
                    _ => (0, 0, None),
                };
            let follows_draft = drafted == 0 && drafts.last().is_some_and(|(_, length)| *length > 0);
            let decode = (self.curve)(drafted as f64 + 1.0) + if follows_draft { after_draft } else { 0.0 };
            let reread = if self.is_recurrent && accepted < drafted {
                (self.curve)(accepted as f64 + 1.0) + restoring
            } else {
                0.0
            };
            let whole = decode + reread + drafting.unwrap_or(0.0);
            pace = (pace * (0.96 + 0.08 * rng.f64())).clamp(0.014, 0.028);
            let seconds = pace * if rng.f64() < 0.02 { 2.5 } else { 0.9 + 0.2 * rng.f64() };
            let step = Step {
                forced: None,
                drafted,
                accepted,
                drafter_seconds: drafting.map(|cost| cost * seconds),
                decode_seconds: decode * seconds,
                upkeep_seconds: reread * seconds,
            };
            reply[place..=place + accepted].iter().for_each(|token| governor.see(*token));
            meter.count(&step, whole * seconds);
            governor.learn(&step, &meter);
            drafts.push((place, drafted));
            (place, cost) = (place + accepted + 1, cost + whole);
        }
        Run { gain: (reply.len() - 1) as f64 / cost, estimated_gain: meter.gain().unwrap(), drafts }
    }

    fn runs(self, text: fn(&mut Rng) -> (Vec<Token>, Vec<Token>)) -> impl Iterator<Item = Run> {
        SEEDS.map(Rng::with_seed).map(move |mut rng| {
            let (prompt, reply) = text(&mut rng);
            self.run(&prompt, &reply, &mut rng)
        })
    }

    fn worst_gain(self, text: fn(&mut Rng) -> (Vec<Token>, Vec<Token>)) -> f64 {
        self.runs(text).map(|run| run.gain).fold(f64::MAX, f64::min)
    }
}

/// Common words are far more common than the rest, and now and then a short phrase comes back.
fn words(rng: &mut Rng, length: usize) -> Vec<Token> {
    let mut text = Vec::new();
    while text.len() < length {
        if text.len() > 20 && rng.f64() < 0.06 {
            let start = rng.usize(..text.len() - 5);
            text.extend_from_within(start..start + rng.usize(2..5));
        }
        text.push(3000_f64.powf(rng.f64()) as Token);
    }
    text
}

fn prose(rng: &mut Rng) -> (Vec<Token>, Vec<Token>) {
    (words(rng, 60), words(rng, 600))
}

/// A pasted file comes back with every fiftieth token changed.
fn editing(rng: &mut Rng) -> (Vec<Token>, Vec<Token>) {
    let file = words(rng, 600);
    let edited =
        file.iter().map(|token| if rng.f64() < 0.02 { rng.i32(3000..4000) } else { *token }).collect();
    (file, edited)
}

#[test]
fn editing_gains_what_the_machine_allows() {
    let [on_cpu, on_gpu] = [CPU, GPU].map(|curve| Machine::new(curve).worst_gain(editing));
    assert!(on_cpu > 2.2 && on_gpu > 6.0, "{on_cpu} {on_gpu}");
}

#[test]
fn no_machine_loses_on_any_text() {
    let recurrent = Machine { is_recurrent: true, ..Machine::new(CPU) };
    for machine in [Machine::new(CPU), Machine::new(GPU), Machine::new(HOPELESS), recurrent] {
        let (on_prose, on_editing) = (machine.worst_gain(prose), machine.worst_gain(editing));
        assert!(on_prose > 0.97 && on_editing > 0.97, "{on_prose} {on_editing}");
    }
}

#[test]
fn it_backs_off_on_prose_and_comes_back_for_a_copy() {
    let mut rng = Rng::with_seed(1);
    let file = words(&mut rng, 200);
    let reply = [&file[..100], &words(&mut rng, 300), &file[100..]].concat();
    let run = Machine::new(CPU).run(&file, &reply, &mut rng);
    let drafted = |part: std::ops::Range<usize>| {
        run.drafts.iter().filter(|(place, _)| part.contains(place)).map(|(_, length)| length).sum::<usize>()
    };
    let counts = [drafted(0..100), drafted(120..400), drafted(400..500)];
    assert!(counts[0] > 70 && counts[1] < 40 && counts[2] > 70, "{counts:?}");
}

#[test]
fn a_drafter_is_used_only_where_it_pays() {
    let good_head = Machine::new(GPU).with(Drafter::Mtp, 0.08, 0.8).worst_gain(prose);
    let useless_head = Machine::new(CPU).with(Drafter::Eagle3, 0.05, 0.05).worst_gain(prose);
    let heavy_model = Machine::new(CPU).with(Drafter::Simple, 0.45, 0.55).worst_gain(prose);
    assert!(
        good_head > 2.0 && useless_head > 0.97 && heavy_model > 0.97,
        "{good_head} {useless_head} {heavy_model}"
    );
    let beside_copies = Machine::new(GPU).with(Drafter::Mtp, 0.08, 0.8).worst_gain(editing);
    assert!(beside_copies > 6.0, "{beside_copies}");
}

#[test]
fn the_estimated_gain_is_near_the_true_one() {
    for run in [CPU, GPU].into_iter().flat_map(|curve| Machine::new(curve).runs(editing)) {
        assert!((run.estimated_gain / run.gain - 1.0).abs() < 0.25, "{} {}", run.estimated_gain, run.gain);
    }
}

#[test]
fn a_seeded_reply_drafts_alike_whatever_the_clock_says() {
    let (prompt, reply) = editing(&mut Rng::with_seed(1));
    let run = |curve, seed| {
        Machine { is_repeatable: true, ..Machine::new(curve) }.run(&prompt, &reply, &mut Rng::with_seed(seed))
    };
    assert_eq!(run(CPU, 1).drafts, run(GPU, 2).drafts);
    assert_eq!(run(CPU, 1).drafts, run(HOPELESS, 3).drafts);
}

#[test]
fn a_draft_that_pays_alone_does_not_pay_in_a_batch_that_is_full_already() {
    let limits = Limits { shortest: 0, longest_lookup: 31, longest_free_rollback: usize::MAX };
    let drafts = |is_on_gpu, company| {
        let meter = Meter::new(Costs::standard(is_on_gpu, false));
        let drafter = DrafterTraits { kind: Drafter::Mtp, longest: 3, size: 0.1 };
        Governor::new(limits, Some(drafter), meter.costs().clone()).choose(31, 0, 0, company, &meter)
            != Choice::Plain
    };
    assert_eq!(
        [Company::NONE, Company::Beside(7), Company::InStep(8)].map(|company| drafts(false, company)),
        [true, false, false]
    );
    assert!(drafts(true, Company::InStep(2)));
}

#[test]
fn only_a_fixed_setting_that_was_measured_slower_is_called_so() {
    let reply = |generated_tokens, gain| Usage {
        generated_tokens,
        generation_seconds: 2.0,
        estimated_gain: gain,
        ..Usage::default()
    };
    let fixed = Settings::default().with(&keys::SPEC_TYPE, "draft-simple");
    let slow = [reply(80, Some(0.5)), reply(80, Some(0.7))];
    assert!(slowdown(&fixed, &slow).unwrap().message.contains("0.60x"));
    assert_eq!(slowdown(&Settings::default(), &slow), None);
    for replies in [&slow[..1], &[reply(500, Some(0.97))], &[reply(500, None)]] {
        assert_eq!(slowdown(&fixed, replies), None);
    }
}

#[test]
fn the_step_after_a_draft_and_a_restored_state_are_priced() {
    let text: fn(&mut Rng) -> _ = |rng| (words(rng, 300), words(rng, 1500));
    for (is_recurrent, extras) in [(false, (1.5, 0.0)), (true, (0.0, 4.0))] {
        for run in (Machine { is_recurrent, extras: Some(extras), ..Machine::new(GPU) }).runs(text) {
            assert!(run.gain > 0.96, "{extras:?} gains {}", run.gain);
            assert!((run.estimated_gain - run.gain).abs() < 0.05, "{} for {}", run.estimated_gain, run.gain);
        }
    }
}

#[test]
fn forced_text_is_drafted_until_the_model_has_kept_splitting_it_otherwise() {
    let meter = Meter::new(Costs::standard(false, false));
    let limits = Limits { shortest: 0, longest_lookup: 31, longest_free_rollback: usize::MAX };
    let mut governor = Governor::new(limits, None, meter.costs().clone());
    let choose = |governor: &Governor, room| governor.choose(room, 6, 0, Company::NONE, &meter);
    assert!(matches!(choose(&governor, 31), Choice::Forced(3..=6)));
    assert_eq!(choose(&governor, 1), Choice::Forced(1));
    (0..60).for_each(|_| governor.learn(&Step { drafted: 5, forced: Some(6), ..Step::default() }, &meter));
    assert_eq!(choose(&governor, 31), Choice::Plain);
}
