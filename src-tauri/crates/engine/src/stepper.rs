//! One step of a reply: getting a draft from the governor's source or the user's, checking it, and timing both.

use std::rc::Rc;
use std::time::Instant;

use plimsoll_core::rules::DraftLengths;
use plimsoll_core::speculation::{
    Choice, Costs, Drafter, DrafterTraits, Governor, Limits, Meter, Speculation, Step,
};
use plimsoll_core::{Settings, keys};

use crate::error::Result;
use crate::llama::{Contexts, Sampler, Token};
use crate::sequence::Sequence;

pub struct Stepper {
    meter: Meter,
    /// Only for `auto`.
    governor: Option<Governor>,
    shortest: usize,
    lengths: DraftLengths,
}

#[derive(Default)]
struct Draft {
    tokens: Vec<Token>,
    is_from_ngrams: bool,
    drafter_seconds: Option<f64>,
}

impl Stepper {
    pub fn new(settings: &Settings, contexts: &Contexts, is_on_gpu: bool) -> Self {
        let (lengths, shortest) =
            (DraftLengths::of(settings), settings.get(&keys::SPEC_DRAFT_N_MIN) as usize);
        let costs = Costs::standard(is_on_gpu, contexts.target.model.n_expert() > 0);
        let limits = Limits {
            shortest,
            longest_lookup: lengths.lookup as usize,
            longest_free_rollback: contexts.target.free_rollback,
        };
        let drafter = Drafter::of(settings).map(|kind| DrafterTraits {
            kind,
            longest: lengths.drafter as usize,
            size: drafter_size(contexts),
        });
        let governor =
            Speculation::of(settings).is_auto.then(|| Governor::new(limits, drafter, costs.clone()));
        Self { meter: Meter::new(costs), governor, shortest, lengths }
    }

    pub fn begin_reply(&mut self, prompt: &[Token], is_seeded: bool) {
        self.meter.begin_reply(is_seeded);
        self.governor.iter_mut().for_each(|governor| governor.begin_reply(prompt, is_seeded));
    }

    pub fn expects_to_draft(&self) -> bool {
        self.governor.as_ref().is_none_or(|governor| governor.expects_to_draft(&self.meter))
    }

    pub fn estimated_gain(&self) -> Option<f64> {
        self.meter.gain().filter(|_| self.lengths.longest() > 0)
    }

    /// As [`Sequence::verify`], with a draft of at most `room` tokens.
    pub fn step(
        &mut self,
        sequence: &mut Sequence,
        last: Token,
        room: usize,
        sampler: &mut Sampler,
        deliver: &mut dyn FnMut(Token) -> Result<bool>,
    ) -> Result<(Option<Token>, Step)> {
        let started = Instant::now();
        self.governor.iter_mut().for_each(|governor| governor.see(last));
        let room = if self.meter.needs_plain_step() || sequence.first_picture().is_some() { 0 } else { room };
        let Draft { mut tokens, is_from_ngrams, drafter_seconds } = self.draft(sequence, last, room)?;
        let finding_seconds = started.elapsed().as_secs_f64() - drafter_seconds.unwrap_or(0.0);
        if tokens.len() < self.shortest {
            tokens.clear();
        }

        let (next, step) = sequence.verify(last, &tokens, sampler, deliver)?;
        let step = Step { drafter_seconds, upkeep_seconds: step.upkeep_seconds + finding_seconds, ..step };
        if is_from_ngrams && step.drafted > 0 {
            sequence.tell_ngrams(step.accepted)?;
        }
        self.meter.count(&step, started.elapsed().as_secs_f64());
        if let Some(governor) = &mut self.governor {
            tokens[..step.accepted].iter().for_each(|token| governor.see(*token));
            governor.learn(&step, &self.meter);
        }
        Ok((next, step))
    }

    /// For the check: a step with the longest draft of each source, whatever the governor would choose, and
    /// a plain one. `guess` stands in for repeated text. Returns how many tokens were drafted.
    pub fn try_each_source(
        &self,
        sequence: &mut Sequence,
        guess: &[Token],
        sampler: &mut Sampler,
    ) -> Result<usize> {
        let room = sequence.target().capacity().saturating_sub(sequence.len() + 3) / 2;
        let [from_drafter, from_text] =
            [self.lengths.drafter, self.lengths.lookup].map(|most| room.min(most as usize));
        sequence.catch_up_drafter(None)?;
        sequence.begin_reply()?;
        let mut last = sequence.pick(sampler, -1)?;
        let drafted =
            if from_drafter > 0 { sequence.draft_from_drafter(last, from_drafter)? } else { Vec::new() };
        let drafts = [&drafted[..], &guess[..guess.len().min(from_text)], &[]];
        for draft in drafts {
            last = sequence.verify(last, draft, sampler, &mut |_| Ok(true))?.0.unwrap_or(last);
        }
        Ok(drafts.concat().len())
    }

    fn draft(&self, sequence: &mut Sequence, last: Token, room: usize) -> Result<Draft> {
        let [from_drafter, from_text] =
            [self.lengths.drafter, self.lengths.lookup].map(|most| room.min(most as usize));
        let wanted = match &self.governor {
            Some(governor) => match governor.choose(room, sequence.drafter_lag(), &self.meter) {
                Choice::Copy(tokens) => return Ok(Draft { tokens, ..Draft::default() }),
                Choice::Draft(length) => length,
                Choice::Plain => 0,
            },
            None => {
                // As in llama-server, repeated text comes first, since it costs nothing to find.
                let tokens =
                    if from_text > 0 { sequence.draft_from_ngrams(last, from_text)? } else { Vec::new() };
                if tokens.len() >= self.shortest.max(1) {
                    return Ok(Draft { tokens, is_from_ngrams: true, drafter_seconds: None });
                }
                from_drafter
            }
        };
        if wanted < self.shortest.max(1) {
            return Ok(Draft::default());
        }
        sequence.catch_up_drafter(None)?;
        let started = Instant::now();
        let tokens = sequence.draft_from_drafter(last, wanted)?;
        Ok(Draft { tokens, is_from_ngrams: false, drafter_seconds: Some(started.elapsed().as_secs_f64()) })
    }
}

/// A drafter's weights as a share of its target's.
fn drafter_size(Contexts { target, drafter, .. }: &Contexts) -> f64 {
    // An MTP layer and the output head, which takes about as long as three more.
    let of_mtp = 4.0 / (f64::from(target.model.n_layer()) + 3.0);
    let own = drafter.as_ref().filter(|drafter| !Rc::ptr_eq(&drafter.model, &target.model));
    own.map_or(of_mtp.min(0.15), |drafter| {
        drafter.model.model_size() as f64 / target.model.model_size() as f64
    })
}
