//! Charts drawn from made-up histories.

use plimsoll_core::units::{GIB, MIB};
use plimsoll_telemetry::{Chart, GpuReading, History, RamReading, Readings, Sample};

fn sample(second: u32, tokens_per_second: Option<f64>) -> Sample {
    let gpu = GpuReading {
        name: "<script>".into(),
        pci_address: None,
        total_bytes: Some(24_560 * MIB),
        used_bytes: Some(GIB + u64::from(second) * 32 * MIB),
        engine_bytes: None,
        load_percent: None,
        temperature_celsius: None,
    };
    let ram = RamReading {
        total_bytes: 16 * GIB,
        available_bytes: 12 * GIB,
        engine_bytes: Some(3 * GIB),
        engine_mapped_bytes: Some(2 * GIB),
    };
    Sample {
        seconds: f64::from(second),
        readings: Readings { ram, gpus: vec![gpu] },
        cached_tokens: Some(second * 10),
        context_tokens: Some(8192),
        tokens_per_second,
    }
}

fn charts(seconds: impl IntoIterator<Item = u32>, speed: impl Fn(u32) -> Option<f64>) -> Vec<Chart> {
    let mut history = History::default();
    seconds.into_iter().for_each(|second| history.push(sample(second, speed(second))));
    history.charts(480, 160)
}

fn labels(chart: &Chart) -> Vec<&str> {
    chart.svg.split('>').filter_map(|piece| piece.strip_suffix("</text")).collect()
}

#[test]
fn legends_hold_the_latest_values() {
    let charts = charts(0..=128, |_| Some(61.04));
    assert_eq!(charts.iter().map(|chart| &chart.id).collect::<Vec<_>>(), ["ram", "vram-0", "cache", "speed"]);
    let values: Vec<_> = charts.iter().flat_map(|chart| &chart.legend).map(|legend| &legend.value).collect();
    assert_eq!(values, ["6.0 GiB", "3.0 GiB", "5.0 GiB", "unknown", "1,280 tokens", "61.0 tok/s"]);
    assert!(charts[0].legend.iter().all(|legend| charts[0].svg.contains(&legend.color)));
}

#[test]
fn ticks_are_round_and_end_at_the_capacity() {
    let charts = charts(0..10, |_| Some(61.0));
    assert_eq!(labels(&charts[0]), ["0", "4 GiB", "8 GiB", "12 GiB", "16 GiB", "now", "-30 s", "-1 min"]);
    assert_eq!(labels(&charts[1])[..4], ["0", "8 GiB", "16 GiB", "24.0 GiB"]);
    assert_eq!(labels(&charts[2])[..5], ["0", "2,048", "4,096", "6,144", "8,192"]);
    assert_eq!(labels(&charts[3])[..5], ["0", "20", "40", "60", "80"]);
}

#[test]
fn the_span_grows_in_steps_and_old_samples_leave() {
    for (last, oldest) in [(60, "-1 min"), (61, "-2 min"), (121, "-5 min"), (900, "-5 min")] {
        assert_eq!(labels(&charts(0..=last, |_| None)[0]).last(), Some(&oldest));
    }
    let dots =
        |last| charts(0..=last, |second| (second == 0).then_some(5.0))[3].svg.matches("<circle").count();
    assert_eq!([dots(300), dots(301)], [1, 0]);
}

#[test]
fn unknown_values_and_missed_seconds_are_gaps() {
    let speed =
        |second| [Some(1.0), Some(2.0), None, Some(3.0), Some(f64::NAN)].get(second as usize).copied();
    let svg = &charts([0, 1, 2, 3, 4, 5, 6, 30, 31], |second| speed(second).unwrap_or(Some(4.0)))[3].svg;
    assert_eq!(svg.matches("stroke=\"var(--chart-1)\"").count(), 3);
    assert_eq!(svg.matches("fill=\"var(--chart-1)\"").count(), 1);
}

#[test]
fn the_svg_is_small_themed_and_free_of_outside_text() {
    for chart in charts(0..600, |second| Some(f64::from(50 + second * 7 % 13))) {
        for banned in ["script", "style", "#", "font-family", "<rect"] {
            assert!(!chart.svg.contains(banned), "{banned} in {}", chart.svg);
        }
        assert!(chart.svg.contains("currentColor") && chart.svg.contains("var(--chart-grid)"));
        assert!(chart.svg.len() < 6000, "{} has {} bytes", chart.id, chart.svg.len());
    }
}

#[test]
fn an_empty_history_draws_no_values_at_any_size() {
    for side in [0, 300, u32::MAX] {
        let charts = History::default().charts(side, side);
        assert_eq!(charts.len(), 3);
        assert!(
            charts.iter().all(|chart| chart.legend[0].value == "unknown" && !chart.svg.contains("chart-1"))
        );
    }
}
