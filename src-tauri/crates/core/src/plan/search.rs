//! Finds where a falling figure crosses zero, in few dry runs.

use crate::Result;

/// The first of `0..=last` whose excess is not positive, if even `last` has one that is not.
pub(super) fn first_fitting(last: u32, mut excess: impl FnMut(u32) -> Result<i64>) -> Result<Option<u32>> {
    let mut over = (0, excess(0)?);
    if over.1 <= 0 {
        return Ok(Some(0));
    }
    let mut under = (last, if last == 0 { over.1 } else { excess(last)? });
    if under.1 > 0 {
        return Ok(None);
    }
    // Memory is nearly a straight line, so its ends point at the answer. Where it bends, halving
    // every third step keeps the search short.
    for step in 1.. {
        let span = under.0 - over.0;
        if span <= 1 {
            break;
        }
        let share = if step % 3 == 0 { 0.5 } else { over.1 as f64 / (over.1 as f64 - under.1 as f64) };
        let guess = over.0 + ((f64::from(span) * share).ceil() as u32).clamp(1, span - 1);
        match excess(guess)? {
            figure @ 1.. => over = (guess, figure),
            figure => under = (guess, figure),
        }
    }
    Ok(Some(under.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_trying_every_value_and_a_straight_line_takes_four_runs() {
        let mut random = fastrand::Rng::with_seed(3);
        for case in 0..500 {
            let (last, start, is_straight) = (random.u32(..1000), random.i64(-10..40_000), case % 2 == 0);
            let fall = |figure: &mut i64, _| {
                *figure -= if is_straight { 50 } else { random.i64(0..8).pow(3) };
                Some(*figure)
            };
            let figures: Vec<i64> = (0..=last).scan(start, fall).collect();
            let mut runs = 0;
            let found = first_fitting(last, |at| {
                runs += 1;
                Ok(figures[at as usize])
            });
            assert_eq!(found.unwrap(), figures.iter().position(|figure| *figure <= 0).map(|at| at as u32));
            assert!(runs <= if is_straight { 4 } else { 32 }, "{runs} runs");
        }
    }
}
