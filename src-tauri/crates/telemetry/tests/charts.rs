//! Charts drawn from made-up histories.

use plimsoll_core::chat::Usage;
use plimsoll_core::units::{GIB, MIB};
use plimsoll_telemetry::{
    Chart, ContextLine, GpuReading, History, RamReading, Readings, Sample, TunePoint, acceptance_chart,
    context_chart, tune_chart,
};

fn sample(second: u32, tokens_per_second: Option<f64>) -> Sample {
    let gpu = GpuReading {
        name: "<script>".into(),
        total_bytes: Some(24_560 * MIB),
        used_bytes: Some(GIB + u64::from(second) * 32 * MIB),
        ..GpuReading::default()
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
fn the_speed_is_idle_between_replies() {
    assert_eq!(charts(0..3, |second| (second == 0).then_some(5.0))[3].legend[0].value, "idle");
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

#[test]
fn an_apu_pools_its_memory_and_a_card_without_figures_has_no_chart() {
    let unified = GpuReading { unified: true, ..GpuReading::default() };
    let apu = GpuReading {
        total_bytes: Some(GIB / 2),
        used_bytes: Some(GIB / 2),
        shared_total_bytes: Some(31 * GIB / 2),
        shared_used_bytes: Some(4 * GIB),
        engine_bytes: Some(GIB / 2),
        engine_shared_bytes: Some(3 * GIB),
        ..unified.clone()
    };
    let discrete = GpuReading { unified: false, ..apu.clone() };
    let intel = GpuReading { engine_shared_bytes: Some(GIB), ..unified };
    let mut latest = sample(0, None);
    latest.readings.gpus = vec![GpuReading::default(), apu, discrete, intel];
    let mut history = History::default();
    history.push(latest);
    let charts = history.charts(480, 160);
    let shown: Vec<_> = charts[1..4]
        .iter()
        .map(|chart| [&chart.id, &chart.legend[0].value, &chart.legend[1].value])
        .collect();
    assert_eq!(
        shown,
        [
            ["vram-1", "4.5 GiB", "3.5 GiB"],
            ["vram-2", "512 MiB", "512 MiB"],
            ["vram-3", "unknown", "1.0 GiB"]
        ]
    );
    assert!(labels(&charts[1]).contains(&"16 GiB"));
}

fn against_context(gibibytes: &[(u64, u64)], safe_limit: Option<u64>, chosen: Option<(u32, u64)>) -> Chart {
    let line = |(least, most): &(u64, u64)| ContextLine {
        label: "<script>".into(),
        points: vec![(131_072, most * GIB), (0, least * GIB)],
    };
    let lines: Vec<_> = gibibytes.iter().map(line).collect();
    context_chart("<script>".into(), &lines, safe_limit, chosen, 480, 200)
}

#[test]
fn the_context_chart_says_where_each_line_meets_the_safe_limit() {
    let lines = [(10, 40), (10, 20), (21, 30), (1, 2), (1, 3), (1, 4), (1, 5)];
    let chart = against_context(&lines, Some(20 * GIB), Some((32_768, 12 * GIB)));
    let values: Vec<_> = chart.legend.iter().map(|legend| &legend.value).collect();
    assert_eq!(values[..3], ["up to 42k", "fits at 128k", "does not fit"]);
    assert_eq!(labels(&chart), ["0", "8 GiB", "16 GiB", "26 GiB", "0", "32k", "64k", "96k", "128k"]);
    for (number, legend) in (1..=7).zip(&chart.legend) {
        assert_eq!(legend.color, format!("var(--chart-{number})"));
        assert!(chart.svg.contains(&legend.color));
    }
    assert!(chart.svg.contains("stroke=\"var(--chart-limit)\" stroke-dasharray"));
    assert_eq!(chart.svg.matches("<circle").count(), 1);
    for banned in ["script", "style", "#", "font-family"] {
        assert!(!chart.svg.contains(banned), "{banned} in {}", chart.svg);
    }
}

#[test]
fn the_context_chart_copes_with_what_is_missing_or_out_of_range() {
    let chart = against_context(&[(10, 40)], None, None);
    assert_eq!(chart.legend[0].value, "unknown");
    assert!(labels(&chart).contains(&"40 GiB") && !chart.svg.contains("chart-limit"));
    let chart = against_context(&[(1, 2)], Some(20 * GIB), None);
    assert!(labels(&chart).contains(&"20 GiB") && chart.svg.contains("chart-limit"));
    assert!(!against_context(&[(1, 2)], Some(GIB), Some((1, u64::MAX))).svg.contains("<circle"));
    assert_eq!(against_context(&[(1, 2)], Some(0), None).legend[0].value, "does not fit");
    assert_eq!(labels(&against_context(&[], None, None)), ["0", "0"]);
}

/// A whole-number attribute of each such element.
fn attributes(chart: &Chart, element: &str, name: &str) -> Vec<i32> {
    let value = |tag: &str| tag.split_once(&format!(" {name}=\""))?.1.split('"').next()?.parse().ok();
    chart.svg.split('<').filter(|tag| tag.starts_with(element)).filter_map(value).collect()
}

#[test]
fn acceptance_adds_up_replies_whose_drafts_differ_in_length() {
    let reply = |drafted: &[u32], kept: &[u32]| Usage {
        drafted_by_position: drafted.into(),
        accepted_by_position: kept.into(),
        ..Usage::default()
    };
    assert_eq!(acceptance_chart(&[reply(&[], &[]), reply(&[0], &[0])], 480, 131), None);

    let replies = [reply(&[6, 6], &[6, 1]), reply(&[], &[]), reply(&[4, 4, 4, 2, 0], &[4, 4, 1])];
    // This leaves 100 pixels for 100%.
    let chart = acceptance_chart(&replies, 480, 131).unwrap();
    assert_eq!(attributes(&chart, "rect", "height"), [100, 50, 25]);
    assert_eq!(labels(&chart), ["0%", "25%", "50%", "75%", "100%", "1", "2", "3", "4"]);
    assert_eq!(chart.legend[0].value, "62% of 26 drafted");

    let long = acceptance_chart(&[reply(&[1; 48], &[])], 480, 131).unwrap();
    assert_eq!(labels(&long)[5..], ["1", "8", "16", "24", "32", "40", "48"]);
}

#[test]
fn the_tune_chart_numbers_each_point_and_marks_the_best() {
    let point = |number, mebibytes, tokens_per_second| TunePoint {
        number,
        memory_bytes: mebibytes * MIB,
        tokens_per_second,
        is_best: number == 2,
    };
    let points = [point(1, 17_400, 30.0), point(2, 18_000, 61.0), point(3, 17_400, f64::NAN)];
    let chart = tune_chart(&points, 480, 200);
    assert_eq!(labels(&chart)[5..], ["17 GiB", "18 GiB", "2", "1"]);
    let (across, down) = (attributes(&chart, "circle", "cx"), attributes(&chart, "circle", "cy"));
    assert!(across[1] > across[0] && down[1] < down[0], "{}", chart.svg);
    assert_eq!([&chart.legend[0].label, &chart.legend[0].value], ["Best: number 2", "61.0 tok/s"]);
    assert_eq!(chart.svg.matches(&chart.legend[0].color).count(), 1);

    let alone = tune_chart(&[point(1, 600, 50.0)], 480, 200);
    assert_eq!(labels(&alone)[4..], ["576 MiB", "592 MiB", "608 MiB", "624 MiB", "1"]);
    assert_eq!(labels(&tune_chart(&[], 0, 0)), ["0"]);
}
