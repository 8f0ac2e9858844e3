//! A reply's drafts: getting each from the governor's source or the user's, and learning from how it fared.

use std::rc::Rc;
use std::time::Instant;

use plimsoll_contexts::Slot;
use plimsoll_core::rules::DraftLengths;
use plimsoll_core::speculation::{
    Choice, Company, Costs, Drafter, DrafterTraits, Governor, Limits, Meter, Speculation, Step,
};
use plimsoll_core::{Settings, keys};

use crate::error::Result;
use crate::llama::{Contexts, Token};
use crate::pool::{Pool, drafting};

/// What a load has learned of speculation.
pub struct Stepper {
    /// As the last reply left it. Each new reply starts from a copy.
    learned: Speculating,
    /// Times the steps that several replies share, which cost more than as many tokens of one.
    shared_meter: Meter,
    shortest: usize,
    pub lengths: DraftLengths,
}

/// The speculation of one reply.
#[derive(Clone)]
pub struct Speculating {
    meter: Meter,
    /// Only for `auto`.
    governor: Option<Governor>,
}

/// A reply that is about to take a step.
pub struct Occasion<'a> {
    pub slot: Slot,
    pub last: Token,
    /// The longest draft that the reply and the batch have space for.
    pub room: usize,
    pub company: Company,
    /// How many tokens the first of several replies that are in step has drafted.
    pub agreed: Option<usize>,
    /// Finds the tokens that its grammar forces next.
    pub forced: &'a mut dyn FnMut() -> Vec<Token>,
}

#[derive(Default)]
pub struct Draft {
    pub tokens: Vec<Token>,
    is_from_ngrams: bool,
    /// If it is the start of what a grammar forces: how many tokens that has.
    forced: Option<usize>,
    drafter_seconds: Option<f64>,
    finding_seconds: f64,
}

impl Speculating {
    /// Takes each token of the reply, in order.
    pub fn see(&mut self, token: Token) {
        self.governor.iter_mut().for_each(|governor| governor.see(token));
    }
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
        let meter = Meter::new(costs);
        Self { shared_meter: meter.clone(), learned: Speculating { meter, governor }, shortest, lengths }
    }

    pub fn begin_reply(&self, prompt: &[Token], is_seeded: bool) -> Speculating {
        let mut own = self.learned.clone();
        own.meter.begin_reply(is_seeded);
        own.governor.iter_mut().for_each(|governor| governor.begin_reply(prompt, is_seeded));
        own
    }

    pub fn end_reply(&mut self, mut own: Speculating) {
        own.governor.iter_mut().for_each(|governor| governor.begin_reply(&[], false));
        self.learned = own;
    }

    /// For a reply, or for reading ahead of one.
    pub fn expects_to_draft(&self, own: Option<&Speculating>) -> bool {
        let Speculating { meter, governor } = own.unwrap_or(&self.learned);
        governor.as_ref().is_none_or(|governor| governor.expects_to_draft(meter))
    }

    /// Going by the steps that it took alone.
    pub fn estimated_gain(&self, own: &Speculating) -> Option<f64> {
        own.meter.gain().filter(|_| self.lengths.longest() > 0)
    }

    pub fn draft(&self, own: &Speculating, pool: &mut Pool, mut occasion: Occasion) -> Result<Draft> {
        let started = Instant::now();
        if occasion.company == Company::NONE && own.meter.needs_plain_step()
            || pool.has_picture(occasion.slot)
        {
            occasion.room = 0;
        }
        let mut draft = self.find(own, pool, occasion)?;
        draft.finding_seconds = started.elapsed().as_secs_f64() - draft.drafter_seconds.unwrap_or(0.0);
        if draft.tokens.len() < self.shortest {
            draft.tokens.clear();
        }
        Ok(draft)
    }

    /// `seconds_alone` is the whole step, if no other request had a part in it.
    pub fn learn(
        &self,
        own: &mut Speculating,
        pool: &mut Pool,
        slot: Slot,
        (draft, step): (&Draft, Step),
        seconds_alone: Option<f64>,
    ) -> Result<()> {
        let upkeep_seconds = step.upkeep_seconds + draft.finding_seconds;
        let step =
            Step { drafter_seconds: draft.drafter_seconds, forced: draft.forced, upkeep_seconds, ..step };
        if draft.is_from_ngrams && step.drafted > 0 {
            drafting::tell_ngrams(pool, slot, step.accepted)?;
        }
        seconds_alone.into_iter().for_each(|seconds| own.meter.count(&step, seconds));
        let meter = if seconds_alone.is_some() { &own.meter } else { &self.shared_meter };
        own.governor.iter_mut().for_each(|governor| governor.learn(&step, meter));
        Ok(())
    }

    pub fn learn_from_shared_step(&mut self, tokens: usize, seconds: f64) {
        self.shared_meter.count_shared(tokens, seconds);
    }

    fn find(&self, own: &Speculating, pool: &mut Pool, occasion: Occasion) -> Result<Draft> {
        let Occasion { slot, last, room, company, agreed, forced } = occasion;
        let [from_drafter, from_text] =
            [self.lengths.drafter, self.lengths.lookup].map(|most| room.min(most as usize));
        let meter = if company == Company::NONE { &own.meter } else { &self.shared_meter };
        let wanted = match (&own.governor, agreed) {
            (Some(_), Some(length)) => length.min(from_drafter),
            (Some(governor), None) => {
                let forced = if from_text > 0 { forced() } else { Vec::new() };
                match governor.choose(room, forced.len(), drafting::lag(pool, slot), company, meter) {
                    Choice::Forced(length) => {
                        let tokens = forced[..length].to_vec();
                        return Ok(Draft { tokens, forced: Some(forced.len()), ..Draft::default() });
                    }
                    Choice::Copy(tokens) => return Ok(Draft { tokens, ..Draft::default() }),
                    Choice::Draft(length) => length,
                    Choice::Plain => 0,
                }
            }
            (None, _) => {
                // As in llama-server, repeated text comes first, since it costs nothing to find.
                let tokens = if from_text > 0 {
                    drafting::from_ngrams(pool, slot, last, from_text)?
                } else {
                    Vec::new()
                };
                if tokens.len() >= self.shortest.max(1) {
                    return Ok(Draft { tokens, is_from_ngrams: true, ..Draft::default() });
                }
                from_drafter
            }
        };
        if wanted < self.shortest.max(1) || !drafting::has_room(pool, slot, pool.len(slot) + wanted + 1) {
            return Ok(Draft::default());
        }
        drafting::catch_up(pool, slot, None)?;
        let started = Instant::now();
        let tokens = drafting::from_drafter(pool, slot, last, wanted)?;
        Ok(Draft { tokens, drafter_seconds: Some(started.elapsed().as_secs_f64()), ..Draft::default() })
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
