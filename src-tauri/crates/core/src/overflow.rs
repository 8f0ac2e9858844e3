//! What becomes of the oldest turns of a chat that has outgrown its context.

use crate::chat::{Role, Turn};
use crate::{Fix, Settings, keys};

const DROP_OLDEST: &str = "drop-oldest";
const SUMMARIZE: &str = "summarize";

pub fn summarizes(settings: &Settings) -> bool {
    settings.get(&keys::CONTEXT_OVERFLOW) == SUMMARIZE
}

pub fn summary_fix() -> Fix {
    Fix::new("Summarize the oldest turns", &keys::CONTEXT_OVERFLOW, SUMMARIZE)
        .costing("The model then sees its own summary in their place, which loses details.")
}

pub fn drops_oldest(settings: &Settings) -> bool {
    settings.get(&keys::CONTEXT_OVERFLOW) == DROP_OLDEST
}

pub fn fix() -> Fix {
    Fix::new("Leave out the oldest turns", &keys::CONTEXT_OVERFLOW, DROP_OLDEST)
        .costing("The model no longer sees them. The system prompt stays.")
}

/// The tokens that leaving out turns should free for the reply.
pub fn reply_room(settings: &Settings, capacity: usize) -> usize {
    settings.get(&keys::N_PREDICT).map_or(capacity, |most| most as usize).min(capacity / 8).max(1)
}

fn system_turns(turns: &[Turn]) -> usize {
    turns.iter().take_while(|turn| turn.role == Role::System).count()
}

/// How many turns may be left out, ascending. Each cut is before a question, and the last before the last
/// question. A new cut has the rest read again, so they are a quarter of the context apart, and are
/// counted from the chat's start, where they stay put as it grows.
pub fn cuts(turns: &[Turn], capacity: usize, tokens_of: impl Fn(&Turn) -> usize) -> Vec<usize> {
    let turns = &turns[system_turns(turns)..];
    let last_question = turns.iter().rposition(|turn| turn.role == Role::User);
    let (mut cuts, mut since_cut) = (Vec::new(), 0);
    for (count, turn) in turns.iter().enumerate() {
        if count > 0 && turn.role == Role::User && (since_cut >= capacity / 4 || Some(count) == last_question)
        {
            cuts.push(count);
            since_cut = 0;
        }
        since_cut += tokens_of(turn);
    }
    cuts
}

pub fn without_oldest(turns: &[Turn], count: usize) -> Vec<Turn> {
    let (system, rest) = turns.split_at(system_turns(turns));
    [system, &rest[count..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chat(length: usize) -> Vec<Turn> {
        let said =
            (0..length).map(|index| Turn::new([Role::User, Role::Assistant][index % 2], index.to_string()));
        [Turn::new(Role::System, "Be brief.")].into_iter().chain(said).collect()
    }

    #[test]
    fn cuts_stay_put_as_the_chat_grows_and_keep_the_system_prompt_and_the_last_question() {
        assert_eq!(cuts(&chat(15), 2000, |_| 100), [6, 12, 14]);
        assert_eq!(cuts(&chat(21), 2000, |_| 100), [6, 12, 18, 20]);
        assert!(cuts(&chat(1), 2000, |_| 9000).is_empty());
        let kept: Vec<_> = without_oldest(&chat(15), 14).into_iter().map(|turn| turn.content).collect();
        assert_eq!(kept, ["Be brief.", "14"]);
    }
}
