//! Memory against context, for each cache type.

use super::axes::{Axes, short_tokens};
use super::draw::{self, LINE_COLORS, Marks, Run};
use super::{Chart, Legend};

/// How far the axis may run past the safe limit.
const HEADROOM: f64 = 1.3;

#[derive(Debug, Clone, PartialEq)]
pub struct ContextLine {
    /// The cache type, as in `q8_0`.
    pub label: String,
    /// Tokens of context, and the bytes that they need.
    pub points: Vec<(u32, u64)>,
}

/// The safe limit is always in view. What lies above the axis is left out, the chosen settings' dot too.
/// Colours repeat after seven lines.
pub fn context_chart(
    title: String,
    lines: &[ContextLine],
    safe_limit_bytes: Option<u64>,
    chosen: Option<(u32, u64)>,
    width: u32,
    height: u32,
) -> Chart {
    let position = |(tokens, bytes): (u32, u64)| (f64::from(tokens), bytes as f64);
    let curves: Vec<Run> = lines
        .iter()
        .map(|line| {
            let mut points = line.points.clone();
            points.sort_unstable();
            points.into_iter().map(position).collect()
        })
        .collect();
    let (limit, chosen) = (safe_limit_bytes.map(|bytes| bytes as f64), chosen.map(position));

    let points = curves.iter().flatten().chain(&chosen);
    let (longest, peak) = points.fold((0.0, 0.0), |(x, y), point| (point.0.max(x), point.1.max(y)));
    let top = limit.filter(|limit| *limit > 0.0).map_or(peak, |limit| peak.clamp(limit, limit * HEADROOM));
    let axes = Axes::over_context(longest, top);

    let runs: Vec<_> = curves.iter().map(|curve| clipped(curve, axes.top)).collect();
    let marks = Marks { limit, dot: chosen.filter(|(_, bytes)| *bytes <= axes.top) };
    let legend =
        lines.iter().zip(&curves).zip(LINE_COLORS.iter().cycle()).map(|((line, curve), color)| Legend {
            label: line.label.clone(),
            value: limit.and_then(|limit| reach(curve, limit)).unwrap_or_else(|| "unknown".into()),
            color: color.css.to_owned(),
        });
    Chart {
        id: "context".into(),
        title,
        svg: draw::svg((width, height), &axes, &runs, marks),
        legend: legend.collect(),
    }
}

fn reach(curve: &Run, limit: f64) -> Option<String> {
    Some(match curve.iter().position(|(_, bytes)| *bytes > limit) {
        None => format!("fits at {}", short_tokens(curve.last()?.0)),
        Some(0) => "does not fit".into(),
        Some(over) => format!("up to {}", short_tokens(crossing(curve[over - 1], curve[over], limit))),
    })
}

/// The stretches of a curve that are no higher than `top`, cut where they cross it.
fn clipped(curve: &Run, top: f64) -> Vec<Run> {
    let mut runs = vec![Run::new()];
    let mut previous: Option<(f64, f64)> = None;
    for &point in curve {
        let inside = point.1 <= top;
        let edge =
            previous.filter(|from| (from.1 <= top) != inside).map(|from| (crossing(from, point, top), top));
        if inside && edge.is_some() {
            runs.push(Run::new());
        }
        if let Some(run) = runs.last_mut() {
            run.extend(edge.into_iter().chain(inside.then_some(point)));
        }
        previous = Some(point);
    }
    runs.retain(|run| !run.is_empty());
    runs
}

/// Where the segment has this height. Its ends lie on either side of it.
fn crossing(from: (f64, f64), to: (f64, f64), height: f64) -> f64 {
    from.0 + (to.0 - from.0) * (height - from.1) / (to.1 - from.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_is_cut_where_it_leaves_and_where_it_returns() {
        let curve = vec![(0.0, 0.0), (10.0, 20.0), (20.0, 20.0), (30.0, 0.0)];
        assert_eq!(clipped(&curve, 5.0), [[(0.0, 0.0), (2.5, 5.0)], [(27.5, 5.0), (30.0, 0.0)]]);
        assert!(clipped(&vec![(0.0, 6.0), (1.0, 7.0)], 5.0).is_empty());
    }
}
