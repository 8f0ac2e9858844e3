//! `auto`: at each step, the source and the length of draft with the most expected tokens per second.

use super::costs::{COST_LEARNING, SIZES};
use super::lookup::Lookup;
use super::odds::Odds;
use super::{Costs, Drafter, Meter, Step, Token};

/// A draft must promise this much, since the odds and the costs are both estimates.
const LEAST_GAIN: f64 = 1.05;
/// The first belief that a drafter's next token is kept. It is hopeful, so that the drafter is tried.
const DRAFTER_BELIEF: f64 = 0.75;
const DRAFTER_FIRMNESS: f64 = 4.0;
/// What is left of a drafter's record after each token, so that a resting drafter is tried again.
const DRAFTER_MEMORY: f64 = 0.995;
/// The first beliefs that a token of forced text is kept: the model may split the text otherwise. The last token often
/// merges with what follows, and so has a belief of its own.
const FORCED_BELIEFS: [f64; 2] = [0.85, 0.5];
const FORCED_FIRMNESS: f64 = 8.0;
/// The steps over which a drafter must earn back the time of catching up.
const PAYBACK_STEPS: f64 = 32.0;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub shortest: usize,
    pub longest_lookup: usize,
    /// A longer draft, once rejected, has its kept tokens decoded again. Only a recurrent state has such a limit.
    pub longest_free_rollback: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct DrafterTraits {
    pub kind: Drafter,
    pub longest: usize,
    /// Its weights as a share of the model's: the first estimate of what a pass costs.
    pub size: f64,
}

/// The rest of the batch that a draft would be in. A draft slows every reply in it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Company {
    /// So many tokens of other replies, which stay as they are.
    Beside(usize),
    /// So many replies, this one included, which all draft as many tokens. A recurrent model can only decode
    /// sequences together if they add the same number of tokens.
    InStep(usize),
}

impl Company {
    pub const NONE: Self = Self::Beside(0);
}

#[derive(Debug, Clone, PartialEq)]
pub enum Choice {
    Plain,
    Copy(Vec<Token>),
    /// This many of the tokens that the grammar forces.
    Forced(usize),
    /// Ask the drafter for this many tokens.
    Draft(usize),
}

#[derive(Debug, Clone)]
struct DrafterRecord {
    traits: DrafterTraits,
    /// By position in the draft.
    odds: Vec<Odds>,
    /// In single tokens of the model.
    pass_cost: f64,
}

#[derive(Debug, Clone)]
pub struct Governor {
    limits: Limits,
    standard_costs: Costs,
    lookup: Lookup,
    /// As `FORCED_BELIEFS`.
    forced: [Odds; 2],
    drafter: Option<DrafterRecord>,
    /// What putting a recurrent state back takes, beyond decoding the kept tokens again. In single tokens.
    restoring_cost: f64,
    is_repeatable: bool,
}

impl DrafterRecord {
    fn new(traits: DrafterTraits) -> Self {
        let odds = vec![Odds::new(DRAFTER_BELIEF, DRAFTER_FIRMNESS); traits.longest];
        Self { traits, odds, pass_cost: traits.size }
    }

    /// Only a plain small model stops early; the others always guess their longest draft.
    fn passes(&self, length: usize) -> f64 {
        match self.traits.kind {
            Drafter::Simple => length.max(1) as f64,
            Drafter::Mtp | Drafter::Eagle3 => self.traits.longest as f64,
            Drafter::Dflash | Drafter::Dspark => 1.0,
        }
    }
}

impl Governor {
    pub fn new(limits: Limits, drafter: Option<DrafterTraits>, standard_costs: Costs) -> Self {
        let drafter = drafter.map(DrafterRecord::new);
        Self {
            limits,
            standard_costs,
            lookup: Lookup::new(&[]),
            forced: first_odds_of_forced(),
            drafter,
            restoring_cost: 0.0,
            is_repeatable: false,
        }
    }

    /// Batches of different sizes round differently, so a reply that must be repeatable cannot go by the
    /// clock, or by earlier replies. It goes by the standard costs.
    pub fn begin_reply(&mut self, prompt: &[Token], is_repeatable: bool) {
        (self.lookup, self.forced, self.is_repeatable) =
            (Lookup::new(prompt), first_odds_of_forced(), is_repeatable);
        if let Some(drafter) = self.drafter.as_mut().filter(|_| is_repeatable) {
            drafter.odds = DrafterRecord::new(drafter.traits).odds;
        }
    }

    /// Takes each token of the reply, in order.
    pub fn see(&mut self, token: Token) {
        self.lookup.push(token);
        self.drafter
            .iter_mut()
            .flat_map(|drafter| &mut drafter.odds)
            .for_each(|odds| odds.fade(DRAFTER_MEMORY));
    }

    /// Takes each step, after `meter` has.
    pub fn learn(&mut self, step: &Step, meter: &Meter) {
        let was_restored = step.drafted > self.limits.longest_free_rollback && step.accepted < step.drafted;
        if let Some(token_seconds) = meter.costs().token_seconds().filter(|_| was_restored) {
            let seen = step.upkeep_seconds / token_seconds - meter.costs().of_batch(step.accepted + 1);
            self.restoring_cost += COST_LEARNING * (seen - self.restoring_cost);
        }
        if let Some(length) = step.forced {
            for position in 0..step.drafted.min(step.accepted + 1) {
                self.forced[usize::from(position + 1 == length)].count(position < step.accepted);
            }
        }
        let (Some(drafter), Some(seconds)) = (&mut self.drafter, step.drafter_seconds) else { return };
        // A drafter that had nothing to offer took its time all the same.
        let judged = step.drafted.clamp(1, step.accepted + 1);
        for (position, odds) in drafter.odds.iter_mut().enumerate().take(judged) {
            odds.count(position < step.accepted);
        }
        if let Some(token_seconds) = meter.costs().token_seconds() {
            let seen = seconds / token_seconds / drafter.passes(step.drafted);
            drafter.pass_cost += COST_LEARNING * (seen.min(4.0 * drafter.pass_cost) - drafter.pass_cost);
        }
    }

    /// Whether the drafter is worth keeping up with a prompt.
    pub fn expects_to_draft(&self, meter: &Meter) -> bool {
        self.best_draft(usize::MAX, 0, Company::NONE, meter).is_some()
    }

    /// `room` is the longest draft that the reply has space for. Its grammar gives the next `forced` tokens, and the
    /// drafter is `behind` by so many.
    pub fn choose(
        &self,
        room: usize,
        forced: usize,
        behind: usize,
        company: Company,
        meter: &Meter,
    ) -> Choice {
        // Repeated and forced text is not found for all replies at once.
        let longest = if matches!(company, Company::InStep(_)) { 0 } else { self.limits.longest_lookup };
        let best = |chances: &[f64]| self.best_length(chances, |_| self.return_cost(meter), company, meter);
        let of_forced = |position| self.forced[usize::from(position + 1 == forced)].chance();
        let of_forced: Vec<_> = (0..forced.min(room).min(longest)).map(of_forced).collect();
        // Of equal gains, the last wins.
        let offers = [
            self.best_draft(room, behind, company, meter).map(|(length, gain)| (Choice::Draft(length), gain)),
            best(&self.lookup.chances(room.min(longest)))
                .map(|(length, gain)| (Choice::Copy(self.lookup.draft(length)), gain)),
            best(&of_forced).map(|(length, gain)| (Choice::Forced(length), gain)),
        ];
        offers
            .into_iter()
            .flatten()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(Choice::Plain, |(choice, _)| choice)
    }

    fn costs<'a>(&'a self, meter: &'a Meter) -> &'a Costs {
        if self.is_repeatable { &self.standard_costs } else { meter.costs() }
    }

    /// The first draft of a row commits to the slower plain step that ends the row.
    fn return_cost(&self, meter: &Meter) -> f64 {
        self.costs(meter).after_draft().filter(|_| !meter.has_just_drafted()).unwrap_or(0.0)
    }

    fn best_draft(
        &self,
        room: usize,
        behind: usize,
        company: Company,
        meter: &Meter,
    ) -> Option<(usize, f64)> {
        let drafter = self.drafter.as_ref()?;
        let pass_cost = if self.is_repeatable { drafter.traits.size } else { drafter.pass_cost };
        let catching_up = behind as f64 * pass_cost * self.costs(meter).of_batch(32) / 32.0;
        let starting = (catching_up + self.return_cost(meter)) / PAYBACK_STEPS;
        let chances: Vec<_> = drafter.odds.iter().take(room).map(Odds::chance).collect();
        self.best_length(&chances, |length| pass_cost * drafter.passes(length) + starting, company, meter)
    }

    /// The length of draft that gains most, if any gains enough, and that gain.
    fn best_length(
        &self,
        chances: &[f64],
        drafting: impl Fn(usize) -> f64,
        company: Company,
        meter: &Meter,
    ) -> Option<(usize, f64)> {
        let costs = self.costs(meter);
        let restoring = if self.is_repeatable { 0.0 } else { self.restoring_cost.max(0.0) };
        let (beside, replies) = match company {
            Company::Beside(tokens) => (tokens, 1),
            Company::InStep(replies) => (0, replies),
        };
        let gain = |length: usize| {
            let (mut tokens, mut cost, mut reached) = (1.0, drafting(length), 1.0);
            for (kept, chance) in chances[..length].iter().enumerate() {
                if length > self.limits.longest_free_rollback {
                    cost += reached * (1.0 - chance) * (restoring + costs.of_batch(kept + 1));
                }
                reached *= chance;
                tokens += reached;
            }
            // All that the batch gains or loses is put down to the replies that draft.
            let cost = costs.of_batch(beside + replies * (length + 1)) + replies as f64 * cost;
            let (plain, others) = (costs.of_batch(beside + replies), beside as f64);
            (length, (others + tokens) * plain / cost - others)
        };
        let lengths = SIZES.iter().map(|size| size - 1).filter(|length| *length < chances.len());
        lengths
            .chain([chances.len()])
            .filter(|length| *length >= self.limits.shortest.max(1))
            .map(gain)
            .filter(|(_, gain)| *gain >= LEAST_GAIN)
            .max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

fn first_odds_of_forced() -> [Odds; 2] {
    FORCED_BELIEFS.map(|belief| Odds::new(belief, FORCED_FIRMNESS))
}
