//! Predictions for a made-up machine, whose times follow from its bandwidth and its arithmetic.

use std::sync::Arc;

use super::*;
use crate::chat::Usage;
use crate::memory::{CPU, Device, DeviceKind};
use crate::model::ModelInfo;
use crate::{Settings, keys};

const SIDE: u64 = 4096;

/// Each value is a byte. A layer has 100 MiB of attention, and 300 MiB more, in 32 experts if it `has_experts`.
pub fn anatomy(layers: u32, has_experts: bool) -> Arc<Anatomy> {
    let matrix = |layer: Option<u32>, name: &str, mebibytes: u64, is_routed| Matrix {
        name: layer.map_or(name.into(), |layer| format!("blk.{layer}.{name}")),
        layer,
        kind: 0,
        columns: SIDE,
        rows: (mebibytes << 20) / SIDE / if is_routed { 32 } else { 1 },
        is_routed,
        bytes: mebibytes << 20,
    };
    let of_layer = |layer| {
        [matrix(Some(layer), "attn_q", 100, false), matrix(Some(layer), "ffn_down", 300, has_experts)]
    };
    let heads = Heads { queries: 32, keys: 8, key_size: 128, value_size: 128 };
    Arc::new(Anatomy {
        matrices: (0..layers).flat_map(of_layer).chain([matrix(None, "output", 400, false)]).collect(),
        attention: (0..layers).map(|layer| Attention { layer, heads, window: None }).collect(),
        experts: 32,
        experts_used: 2,
    })
}

/// The CPU reads 50 GB/s and a card 500, over a bus of 10.
pub fn seconds(work: &Work) -> Option<f64> {
    work.seconds(|run| {
        let (bandwidth, arithmetic) = if run.device == CPU { (50e9, 500e9) } else { (500e9, 50e12) };
        Some(match run.kernel {
            Kernel::Matmul { side, tokens, .. } => {
                f64::from(side).powi(2) * f64::max(1.0 / bandwidth, f64::from(tokens) / arithmetic)
            }
            Kernel::Attention { cells, tokens, .. } => f64::from(cells * tokens) * 8192.0 / arithmetic,
            Kernel::Layer { .. } | Kernel::Exchange => 0.0,
            Kernel::Upload { .. } => Kernel::UPLOAD_BYTES as f64 / 10e9,
        })
    })
}

fn with_predictor<T>(model: &ModelInfo, pairs: &str, work: impl FnOnce(Option<Predictor>) -> T) -> T {
    let device = |name: &str, kind| Device { name: name.into(), kind, ..Device::default() };
    let devices = [
        device(CPU, DeviceKind::Cpu),
        device("CUDA0", DeviceKind::Discrete),
        device("CUDA1", DeviceKind::Discrete),
        device("Vulkan0", DeviceKind::Software),
    ];
    let mut settings = Settings::default().with(&keys::DEVICE, "none");
    for (key, value) in pairs.split_whitespace().filter_map(|pair| pair.split_once('=')) {
        settings.set(key, value.into()).unwrap();
    }
    work(Predictor::new(model, &settings, &devices))
}

fn model(has_experts: bool) -> ModelInfo {
    ModelInfo { layers: 9, has_experts, anatomy: anatomy(9, has_experts), ..ModelInfo::default() }
}

fn predict(model: &ModelInfo, pairs: &str, depth: u32) -> Speed {
    with_predictor(model, pairs, |predictor| Speed::predict(&predictor.unwrap(), depth, seconds).unwrap())
}

fn assert_near(value: f64, expected: f64) {
    assert!((value / expected - 1.0).abs() < 0.01, "{value} is not {expected}");
}

#[test]
fn a_token_takes_the_time_of_the_weights_that_it_touches_where_they_lie() {
    let mebibytes_at_cpu_speed = |has_experts, pairs| {
        50e9 / predict(&model(has_experts), pairs, 0).generation_tokens_per_second / f64::from(1 << 20)
    };
    assert_near(mebibytes_at_cpu_speed(false, ""), 4000.0);
    assert_near(mebibytes_at_cpu_speed(true, ""), 1300.0 + 2700.0 / 16.0);
    assert_near(mebibytes_at_cpu_speed(false, "device=CUDA0"), 400.0);
    assert_near(mebibytes_at_cpu_speed(false, "device=CUDA0 n-gpu-layers=4"), 2400.0 + 160.0);
    assert_near(
        mebibytes_at_cpu_speed(false, "device=CUDA0 override-tensor=blk.[01].ffn=CPU"),
        600.0 + 340.0,
    );
    assert_near(mebibytes_at_cpu_speed(true, "device=CUDA0 cpu-moe=true"), 130.0 + 2700.0 / 16.0);
    assert_near(
        mebibytes_at_cpu_speed(true, "device=CUDA0 cpu-moe=true moe-cache-mib=2700"),
        130.0 + 270.0 / 16.0,
    );
}

#[test]
fn what_it_takes_a_card_to_start_a_matrix_is_counted_about_once_for_each() {
    let mut model = model(false);
    Arc::make_mut(&mut model.anatomy).matrices.iter_mut().for_each(|matrix| matrix.rows = 16_384);
    let work = with_predictor(&model, "device=CUDA0", |it| it.unwrap().writing(0));
    let starts = work.seconds(|run| Some(f64::from(matches!(run.kernel, Kernel::Matmul { .. }))));
    assert_near(starts.unwrap(), 19.0);
}

#[test]
fn layers_are_shared_among_cards_as_llama_cpp_does() {
    let work =
        with_predictor(&model(false), "device=CUDA0,CUDA1 tensor-split=3,7", |it| it.unwrap().writing(0));
    let on = |name: &str| {
        work.seconds(|run| Some(f64::from(run.device == name && matches!(run.kernel, Kernel::Layer { .. }))))
    };
    assert_eq!([on("CUDA0"), on("CUDA1"), on(CPU)], [3.0, 6.0, 0.0].map(|layers| Some(2.5 * layers)));
}

#[test]
fn depth_slows_a_model_until_its_window_is_full() {
    let mut windowed = model(false);
    Arc::make_mut(&mut windowed.anatomy).attention.iter_mut().for_each(|layer| layer.window = Some(1024));
    let at = |model: &ModelInfo, depth| 1.0 / predict(model, "", depth).generation_tokens_per_second;
    assert_near(at(&model(false), 100_000) - at(&model(false), 0), 9.0 * 100_000.0 * 8192.0 / 500e9);
    assert!(at(&windowed, 0) < at(&windowed, 1024) && at(&windowed, 1024) == at(&windowed, 100_000));
}

#[test]
fn a_larger_micro_batch_reads_faster_only_where_weights_are_fetched() {
    let gain = |pairs: &str| {
        let at =
            |size| predict(&model(true), &format!("{pairs} ubatch-size={size}"), 0).prompt_tokens_per_second;
        at(2048) / at(512)
    };
    assert!(gain("device=CUDA0 cpu-moe=true") > 2.5 && gain("") < 1.05);
}

#[test]
fn nothing_is_predicted_without_tensors_or_for_a_software_renderer() {
    assert!(with_predictor(&ModelInfo::default(), "", |predictor| predictor.is_none()));
    assert!(with_predictor(&model(false), "device=Vulkan0", |predictor| predictor.is_none()));
}

#[test]
fn one_reply_corrects_the_prediction_without_its_speculation_and_a_slow_one_counts_for_little() {
    let (model, predicted) = (model(false), predict(&model(false), "", 50).generation_tokens_per_second);
    let seen = |speed: f64, gain| {
        let usage = Usage {
            generated_tokens: 101,
            drafted_tokens: 50,
            generation_seconds: 100.0 / speed,
            estimated_gain: gain,
            ..Usage::default()
        };
        with_predictor(&model, "", |predictor| Observed::of(&usage, &predictor.unwrap()).against(seconds))
    };
    assert_eq!(seen(predicted, None), Correction::default());
    let learnt = Correction::default().learn(seen(1.6 * predicted, Some(2.0)));
    assert_near(
        predict(&model, "", 50).corrected(learnt, Basis::Measured).generation_tokens_per_second,
        0.8 * predicted,
    );
    let doubted = learnt.learn(seen(0.1 * predicted, Some(1.0)));
    assert!((0.5..0.8).contains(&doubted.factors()[1]) && doubted.is_in_doubt && !learnt.is_in_doubt);
}

#[test]
fn a_slow_reply_names_the_likeliest_cause() {
    let all =
        Circumstances { spilled_bytes: Some(1 << 30), is_saving_power: true, ..Circumstances::default() };
    let said = slow_reply(2.5, 27.7, &all);
    assert!(
        said.contains("2.5 tokens a second, where about 28")
            && said.contains("1.0 GiB of the model has spilled")
    );
    assert!(slow_reply(2.5, 27.7, &Circumstances { spilled_bytes: None, ..all }).contains("battery"));
    let on_vulkan = Circumstances { is_on_vulkan: true, ..Circumstances::default() };
    assert!(slow_reply(2.5, 27.7, &on_vulkan).contains("graphics driver"));
}
