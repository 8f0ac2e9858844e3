//! The text that a grammar leaves the model no real choice about, such as a schema's keys and punctuation. It is only
//! a draft: the model still picks every token, so a wrong guess costs time and changes nothing.

use llguidance::Matcher;

use super::vocabulary::Vocabulary;

/// More than the longest draft can hold.
const MOST_BYTES: usize = 192;

/// What follows `written`, the end of the reply so far, under `matcher`.
pub fn foresee(vocabulary: &Vocabulary, matcher: &mut Matcher, written: &[u8]) -> Vec<u8> {
    // Most tokens are free text, and copying the matcher takes longer than finding that out.
    if vocabulary.next_signs(matcher).nth(1).is_some() {
        return Vec::new();
    }
    let (mut matcher, mut text) = (matcher.clone(), written.to_vec());
    while text.len() < written.len() + MOST_BYTES && matches!(matcher.is_accepting(), Ok(false)) {
        let mut next = matcher.compute_ff_bytes();
        if next.is_empty() {
            let [sign] = vocabulary.next_signs(&mut matcher).take(2).collect::<Vec<_>>()[..] else { break };
            let Some(space) = usual_space(&text, sign) else { break };
            next = [space, &[sign]].concat();
        }
        if !vocabulary.advance(&mut matcher, &next) {
            break;
        }
        text.extend(next);
    }
    text.split_off(written.len())
}

/// A grammar leaves white space to the model, which mostly repeats what it wrote between the same two signs before.
/// None where there is nothing to go by.
fn usual_space(text: &[u8], sign: u8) -> Option<&[u8]> {
    let (before, begun) = text.split_at(text.trim_ascii_end().len());
    let (last, earlier) = before.split_last()?;
    let habit = (0..earlier.len()).rev().filter(|at| earlier[*at] == *last).find_map(|at| {
        let rest = &before[at + 1..];
        let (space, after) = rest.split_at(rest.len() - rest.trim_ascii_start().len());
        (after.first() == Some(&sign)).then_some(space)
    });
    match habit {
        Some(habit) => Some(habit.strip_prefix(begun).unwrap_or_default()),
        None if !begun.is_empty() => Some(b""),
        None if *last == b':' => Some(b" "),
        None if b",{[".contains(last) || b"}]".contains(&sign) => None,
        None => Some(b""),
    }
}
