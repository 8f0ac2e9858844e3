use super::*;
use crate::memory::{Allocation, Device, DeviceKind};
use crate::plan::{DevicePlan, Plan, Shortage};
use crate::units::MIB;
use crate::{Code, Failure, Settings, keys};

fn recall(unseen: f32, near: f32, large: f32, small: f32) -> &'static str {
    let scored = |repeat_nats| Probed { first_nats: Some(unseen), repeat_nats, ..Probed::default() };
    let small = needs_second_reading(&scored(near), &scored(large)).then(|| scored(small));
    match judge_recall(&scored(near), &scored(large), small.as_ref()) {
        Ok(Finding::Passed(_)) => "passed",
        Ok(Finding::Inconclusive(_)) => "inconclusive",
        Err(failure) => {
            assert_eq!(failure.code, Code::WrongOutput);
            "wrong"
        }
    }
}

#[test]
fn only_a_difference_between_the_two_readings_is_wrong_output() {
    assert_eq!(recall(7.7, 0.1, 0.5, 0.3), "passed");
    assert_eq!(recall(7.7, 0.1, 7.6, 0.3), "wrong");
    assert_eq!(recall(7.7, 0.1, 3.2, 0.3), "wrong");
    assert_eq!(recall(7.7, 0.1, 3.2, 7.6), "wrong");
    // A first reading that recalls is the only one.
    assert_eq!(recall(7.7, 0.1, 0.3, 7.6), "passed");
    assert_eq!(recall(7.7, 0.1, 4.0, 3.7), "passed");
    assert_eq!(recall(7.7, 0.1, 7.5, 6.1), "inconclusive");
    assert_eq!(recall(6.2, 6.2, 6.2, 6.2), "inconclusive");
}

#[test]
fn two_sequences_must_each_recall_their_own_list_and_not_the_others() {
    let judge = |alone, own, foreign| {
        let short = Probed { first_nats: Some(7.7), repeat_nats: alone, ..Probed::default() };
        let pair = Probed { repeat_nats: own, foreign_nats: Some(foreign), ..Probed::default() };
        judge_sequences(&short, &pair).map(|finding| matches!(finding, Finding::Passed(_))).ok()
    };
    assert_eq!(
        [judge(0.1, 0.4, 6.9), judge(3.6, 4.1, 7.0), judge(7.6, 7.6, 7.6)],
        [Some(true), Some(true), Some(false)]
    );
    assert_eq!([judge(0.1, 0.4, 0.9), judge(0.1, 7.0, 7.0)], [None, None]);
}

#[test]
fn a_ruled_out_token_is_no_flaw() {
    assert_eq!(Flaw::of(&[1.0, f32::NEG_INFINITY, 2.0]), None);
    assert_eq!(Flaw::of(&[1.0, f32::NAN]), Some(Flaw::NotNumbers));
    assert_eq!(Flaw::of(&[0.0, f32::NEG_INFINITY, 0.0]), Some(Flaw::AllAlike));
}

#[test]
fn the_long_prompt_outgrows_any_micro_batch() {
    let tokens = |batch: u32, micro_batch: u32| {
        let settings =
            Settings::default().with(&keys::BATCH_SIZE, batch).with(&keys::UBATCH_SIZE, micro_batch);
        let Probe::Long { tokens, .. } = Probe::long(&settings, false, false) else { unreachable!() };
        tokens
    };
    assert_eq!([tokens(512, 512), tokens(4096, 4096), tokens(8192, 512)], [1024, 8192, 1024]);
}

#[test]
fn a_verdict_needs_every_step_or_one_failure() {
    let mut report = CheckReport::new(false);
    while let Some(step) = report.next_step() {
        assert_eq!(report.verdict, None);
        let finding = if step == StepName::Recall { Finding::Inconclusive } else { Finding::Passed };
        report.record(step, Ok(finding(String::new())));
    }
    assert_eq!(report.verdict, Some(Verdict::Inconclusive));
    report.reopen(StepName::Decode);
    assert_eq!((report.verdict, report.next_step()), (None, Some(StepName::Decode)));
    report.record(StepName::Decode, Err(Failure::new(Code::DeviceLost, "Gone.")));
    assert_eq!((report.verdict, report.next_step()), (Some(Verdict::Failed), None));
}

/// 4,000 MiB of weights, 2,000 of cache, 500 of compute and 200 of overhead, in a budget of 7,000.
fn card(name: &str) -> DevicePlan {
    let [weights_bytes, cache_bytes, compute_bytes] = [4000, 2000, 500].map(|size| size * MIB);
    DevicePlan {
        allocation: Allocation {
            name: name.into(),
            weights_bytes,
            cache_bytes,
            compute_bytes,
            ..Default::default()
        },
        description: String::new(),
        free_bytes: Some(8000 * MIB),
        budget_bytes: Some(7000 * MIB),
        overhead_bytes: 200 * MIB,
        saved_bytes: 0,
        scratch_bytes: 0,
        other_models_bytes: 0,
        overhead_is_measured: false,
        total_bytes: 6700 * MIB,
    }
}

fn plan_on(name: &str) -> Plan {
    let (notes, warnings, fixes) = Default::default();
    Plan {
        fits: true,
        settings: Settings::default(),
        devices: vec![card(name)],
        notes,
        warnings,
        shortfall: None,
        speed: None,
        fixes,
    }
}

#[test]
fn memory_fails_on_a_spill_or_past_the_margin() {
    let planned = card("CUDA0");
    let judge = |measured: Option<u64>, spilled_bytes| {
        let held = Held {
            planned: &planned,
            buffer_bytes: 6500 * MIB,
            measured_bytes: measured.map(|size| size * MIB),
            spilled_bytes,
        };
        judge_memory(&[held], 1000 * MIB)
            .map(|finding| format!("{finding:?}"))
            .map_err(|failure| failure.code)
    };
    assert!(!judge(Some(6800), None).unwrap().contains("over the plan"));
    assert!(judge(Some(7600), None).unwrap().contains("over the plan"));
    assert!(judge(None, None).unwrap().contains("does not report"));
    assert_eq!(judge(Some(8100), None), Err(Code::OutOfMemory));
    assert_eq!(judge(Some(6000), Some(700 * MIB)), Err(Code::OutOfMemory));
}

#[test]
fn a_shortage_counts_on_what_was_granted_and_half_of_what_was_not() {
    let usable = |refused: Option<u64>| {
        Shortage::of(&plan_on("CUDA0"), None, refused.map(|size| size * MIB)).unwrap().usable_bytes / MIB
    };
    assert_eq!(
        [Some(4000), Some(2000), Some(500), Some(3), None].map(usable),
        [2200, 5200, 6450, 5075, 5075]
    );
    let asked =
        Settings::default().with(&keys::MEMORY_BUDGET, "cuda0:9000,CPU:64").with(&keys::FIT_TARGET, 100);
    let cap = Shortage { device: "CUDA0".into(), usable_bytes: 5200 * MIB }.cap(&asked);
    assert_eq!(cap.set.get(&keys::MEMORY_BUDGET), "CPU:64,CUDA0:5300");
}

#[test]
fn the_same_card_through_another_backend_comes_before_slow_settings() {
    let view = |name: &str, backend: &str| Device {
        name: name.into(),
        backend: backend.into(),
        kind: DeviceKind::Integrated,
        pci_address: Some("0000:c5:00.0".into()),
        ..Device::default()
    };
    let fixes = alternatives(
        &plan_on("ROCm0"),
        &[view("ROCm0", "hip"), view("Vulkan0", "vulkan")],
        &CheckReport::new(false),
    );
    let labels: Vec<_> = fixes.iter().map(|fix| fix.label.as_str()).collect();
    assert_eq!(labels[..2], ["Read one micro-batch at a time", "Use Vulkan0 instead"]);
    assert_eq!(labels.last(), Some(&"Run on the CPU"));
    assert!(fixes.iter().all(|fix| crate::rules::micro_batch(&fix.set) <= 512));
}
