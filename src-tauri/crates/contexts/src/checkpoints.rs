//! Where a model that cannot go back should keep copies of its state. Positions are lengths in tokens.

/// A checkpoint this little before a position serves it: reading on costs less than another batch would.
const NEAR: usize = 8;
/// Inside a long message. It is the usual micro-batch, so that stopping there splits none.
const INTERVAL: usize = 512;
/// No template takes more to open a reply.
const LONGEST_OPENING: usize = 32;

/// Where the text of each message ends. A message holds no control token, and a template puts a few
/// between two, so the first of each cluster marks the place. The last is always near the prompt's end.
pub fn message_ends(is_control: &[bool]) -> Vec<usize> {
    let mut ends: Vec<usize> = Vec::new();
    for position in (0..is_control.len()).filter(|position| is_control[*position]) {
        if position > ends.last().unwrap_or(&0) + NEAR {
            ends.push(position);
        }
    }
    if is_control.len() > ends.last().unwrap_or(&0) + LONGEST_OPENING {
        ends.push(is_control.len() - NEAR);
    }
    ends
}

/// The positions worth a checkpoint when reading from `from` to `to`, ascending.
pub fn wanted(message_ends: &[usize], from: usize, to: usize) -> Vec<usize> {
    let is_apart = |position: &usize| message_ends.iter().all(|end| end.abs_diff(*position) >= INTERVAL / 4);
    let intervals = (INTERVAL..to).step_by(INTERVAL).filter(is_apart);
    let mut wanted: Vec<_> = intervals
        .chain(message_ends.iter().copied())
        .filter(|position| (from..=to).contains(position))
        .map(|position| if position - from <= NEAR && from > 0 { from } else { position })
        .collect();
    wanted.sort_unstable();
    wanted.dedup();
    wanted
}

/// At most `most` of the ascending `positions`. Changes mostly come near a chat's end, so they stand
/// closest there. The last stays longest, and then those for `landmarks`, which later prompts
/// are likely to come back to.
pub fn thinned(mut positions: Vec<usize>, most: usize, landmarks: &[usize]) -> Vec<usize> {
    while positions.len() > most {
        let last = positions.len() - 1;
        let loss = |index: usize| {
            let position = positions[index];
            let gap = position - index.checked_sub(1).map_or(0, |before| positions[before]);
            let serves = |landmark| (position..=position + NEAR).contains(landmark);
            let rank = if index == last { 2 } else { u8::from(landmarks.iter().any(serves)) };
            (rank, gap * 1_000_000 / (positions[last] - position + INTERVAL))
        };
        let least = (0..=last).min_by_key(|index| loss(*index));
        positions.remove(least.unwrap_or(last));
    }
    positions
}

#[cfg(test)]
mod tests {
    use super::*;

    fn controls(length: usize, positions: &[usize]) -> Vec<bool> {
        (0..length).map(|position| positions.contains(&position)).collect()
    }

    #[test]
    fn a_cluster_of_control_tokens_is_one_end_and_a_template_with_none_still_has_a_last() {
        assert_eq!(message_ends(&controls(110, &[0, 40, 42, 100, 102, 106])), [40, 100]);
        assert_eq!(message_ends(&controls(110, &[0])), [102]);
    }

    #[test]
    fn a_long_message_gets_intervals_and_a_near_end_costs_no_batch() {
        assert_eq!(wanted(&[40, 1600, 2100], 0, 2105), [40, 512, 1024, 1600, 2100]);
        assert_eq!(wanted(&[40, 1600, 2100], 1597, 2105), [1597, 2100]);
    }

    #[test]
    fn thinning_keeps_the_end_and_the_system_prompt_and_is_densest_at_the_end() {
        let all: Vec<_> = (1..=100).map(|message| message * 200).collect();
        assert_eq!(thinned(all.clone(), 1, &[200]), [20_000]);
        assert_eq!(thinned(all.clone(), 2, &[200]), [200, 20_000]);
        assert_eq!(thinned(all.clone(), 3, &[200, 405]), [200, 400, 20_000]);
        let kept = thinned(all, 8, &[200]);
        let gaps: Vec<_> = kept.windows(2).map(|pair| pair[1] - pair[0]).collect();
        assert!(kept[0] == 200 && gaps[6] <= 800 && gaps[0] >= 4000, "{kept:?}");
    }
}
