//! The body of a saved context: the drafter's length, the whole state of each context, and some checkpoints.

use std::io::{self, Read, Write};
use std::rc::Rc;

use plimsoll_contexts::{Label, Slot};

use super::checkpoints::Checkpoint;
use super::{Pool, drafting};
use crate::llama::{Context, Part};

/// For Regenerate, for an edit of the last question, and for the system prompt.
const FEWEST_CHECKPOINTS: usize = 3;
const NUMBER_BYTES: u64 = size_of::<u64>() as u64;

impl Pool {
    /// The label of a copy, which says nothing yet of its owner, and the most bytes that its body takes.
    pub fn label(&self, slot: Slot) -> (Label, u64) {
        let (end, checkpoints) =
            (self.len(slot).saturating_sub(self.holds_last_token.into()), &self.sequences[slot].checkpoints);
        let state_bytes: u64 =
            self.filled_contexts(slot).map(|context| context.state_bytes(slot, Part::Whole)).sum();
        // More of them, while they take no more than the state itself.
        let each = checkpoints.list.iter().map(|held| held.bytes()).max().unwrap_or(0);
        let most = (state_bytes.checked_div(each).unwrap_or(0) as usize).max(FEWEST_CHECKPOINTS);
        let mut points = checkpoints.best(&[], most);
        points.retain(|length| *length <= end);
        let body_bytes = 2 * NUMBER_BYTES + state_bytes + points.len() as u64 * (3 * NUMBER_BYTES + each);
        if points.last() != Some(&end) && !(self.holds_last_token && self.target().is_recurrent()) {
            points.push(end);
        }
        let label = Label {
            tokens: self.tokens(slot)[..end].to_vec(),
            resume_points: self.needs_checkpoints().then_some(points),
            seconds_per_token: self.target().timings.seconds_per_batched_token(),
            ..Label::default()
        };
        (label, body_bytes)
    }

    fn filled_contexts(&self, slot: Slot) -> impl Iterator<Item = &Context> {
        let is_filled = self.follows_each_batch || self.sequences[slot].drafter_length > 0;
        [self.target()].into_iter().chain(self.contexts.drafter.as_ref().filter(|_| is_filled))
    }

    pub fn write_body(&self, slot: Slot, label: &Label, to: &mut dyn Write) -> io::Result<()> {
        let sequence = &self.sequences[slot];
        write_number(to, sequence.drafter_length)?;
        self.filled_contexts(slot).try_for_each(|context| context.write_state(slot, Part::Whole, to))?;
        let points = label.resume_points.as_deref().unwrap_or_default();
        let chosen: Vec<_> =
            sequence.checkpoints.list.iter().filter(|held| points.contains(&held.length)).collect();
        write_number(to, chosen.len())?;
        for Checkpoint { length, states } in chosen.into_iter().map(Rc::as_ref) {
            [*length, states[0].len(), states[1].len()]
                .into_iter()
                .try_for_each(|number| write_number(to, number))?;
            states.iter().try_for_each(|state| to.write_all(state))?;
        }
        Ok(())
    }

    /// The pool must have room for it, and [`go_back`](Self::go_back) must come next. A failure leaves the slot empty.
    pub fn read_body(&mut self, slot: Slot, label: &Label, from: &mut dyn Read) -> io::Result<()> {
        self.clear(slot);
        self.fill_from(slot, from).inspect_err(|_| self.clear(slot))?;
        self.extend(slot, &label.tokens);
        Ok(())
    }

    fn fill_from(&mut self, slot: Slot, from: &mut dyn Read) -> io::Result<()> {
        let drafter_length = read_number(from)?;
        if !drafting::has_room(self, slot, drafter_length) {
            (0..self.slots()).for_each(|other| self.clear_drafter(other));
        }
        self.set_drafter_length(slot, drafter_length);
        let drafter =
            self.contexts.drafter.as_mut().filter(|_| self.follows_each_batch || drafter_length > 0);
        for context in [&mut self.contexts.target].into_iter().chain(drafter) {
            context.read_state(slot, Part::Whole, from)?;
        }
        for _ in 0..read_number(from)? {
            let (length, sizes) = (read_number(from)?, [read_number(from)?, read_number(from)?]);
            let bytes = (sizes[0] + sizes[1]) as u64;
            if self.make_room_for_checkpoint(slot, length, bytes) {
                let mut states = sizes.map(|size| vec![0; size]);
                states.iter_mut().try_for_each(|state| from.read_exact(state))?;
                self.sequences[slot].checkpoints.list.push(Rc::new(Checkpoint { length, states }));
            } else {
                io::copy(&mut Read::take(&mut *from, bytes), &mut io::sink())?;
            }
        }
        Ok(())
    }
}

fn write_number(to: &mut dyn Write, number: usize) -> io::Result<()> {
    to.write_all(&(number as u64).to_le_bytes())
}

fn read_number(from: &mut dyn Read) -> io::Result<usize> {
    let mut bytes = [0; NUMBER_BYTES as usize];
    from.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes) as usize)
}
