//! Speed against the tokens that the context holds.

use plimsoll_core::units::speed;

use super::axes::{Axes, short_tokens};
use super::draw::{self, LINE_COLORS, Marks, Run};
use super::{Chart, Legend};

/// `points` are depths in ascending order, each with its tokens a second.
pub fn speed_chart(id: &str, title: &str, points: &[(u32, f64)], size: (u32, u32)) -> Chart {
    let line: Run = points.iter().map(|(depth, speed)| (f64::from(*depth), *speed)).collect();
    let (deepest, peak) = line.iter().fold((0.0, 0.0), |(x, y), point| (point.0.max(x), point.1.max(y)));
    let legend = [line.first(), line.last()].into_iter().flatten().map(|(depth, value)| Legend {
        label: if *depth == 0.0 { "Empty".into() } else { format!("At {}", short_tokens(*depth)) },
        value: format!("{} tok/s", speed(*value)),
        color: LINE_COLORS[0].css.to_owned(),
    });
    let legend = legend.collect();
    let svg = draw::svg(size, &Axes::over_depth(deepest, peak), &[vec![line]], Marks::default());
    Chart { id: id.into(), title: title.into(), svg, legend }
}
