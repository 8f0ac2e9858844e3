//! The planner's choices, on a simulated allocator and on machines that the tests cannot have.

use super::*;
use crate::memory::DeviceKind;
use crate::model::ModelInfo;
use crate::settings::lists;
use crate::units::MIB;

const LAYERS: u32 = 40;

/// A layer takes 400 MiB, three quarters of it experts if it has any, and 4 KiB a token at f16.
fn allocate(settings: &Settings, model: &ModelInfo) -> Vec<Allocation> {
    let ContextSize::Tokens(tokens) = settings.get(&keys::CTX_SIZE) else { panic!("an unresolved context") };
    let device = settings.get(&keys::DEVICE);
    let mut all: Vec<_> = [CPU]
        .into_iter()
        .chain(device.split(',').filter(|name| *name != "none"))
        .map(|name| Allocation::on(&[], name))
        .collect();
    let on_gpus = if all.len() > 1 { placement::gpu_layers(settings, model) } else { 0 };
    let shares = lists::shares(&settings.get(&keys::TENSOR_SPLIT))
        .filter(|shares| !shares.is_empty())
        .unwrap_or(vec![1.0]);
    let bytes_per_token = if settings.get(&keys::CACHE_TYPE_K) == "f16" { 4096 } else { 2048 };
    for layer in 0..=LAYERS {
        let position = (layer + on_gpus).checked_sub(LAYERS + 1).map(|index| index as f32 / on_gpus as f32);
        let has_passed = |count: &usize| {
            shares[..*count].iter().sum::<f32>() / shares.iter().sum::<f32>() > position.unwrap()
        };
        let holder = position.map_or(0, |_| (1..=shares.len()).find(has_passed).unwrap());
        let experts = if model.has_experts { 300 * MIB } else { 0 };
        let expert_holder = if layer < settings.get(&keys::N_CPU_MOE).unwrap_or(0) { 0 } else { holder };
        all[holder].weights_bytes += 400 * MIB - experts;
        all[expert_holder].weights_bytes += experts;
        all[holder].cache_bytes +=
            u64::from(tokens) * bytes_per_token + u64::from(crate::rules::slots(settings) - 1) * MIB;
    }
    all[0].mapped_bytes = if settings.get(&keys::LOAD_MODE) == "none" { 0 } else { all[0].weights_bytes };
    all.iter_mut().for_each(|held| held.compute_bytes = u64::from(crate::rules::micro_batch(settings)) * MIB);
    all
}

fn device(name: &str, kind: DeviceKind, address: &str, free: u64) -> Device {
    let backend = name.trim_end_matches(char::is_numeric).to_lowercase();
    let pci_address = (!address.is_empty()).then(|| address.to_owned());
    Device {
        name: name.into(),
        backend,
        kind,
        pci_address,
        free_bytes: Some(free * MIB),
        ..Device::default()
    }
}

fn card(name: &str, address: &str, free: u64) -> Device {
    device(name, DeviceKind::Discrete, address, free)
}

fn settings(pairs: &str) -> Settings {
    let mut settings = Settings::default();
    pairs
        .split_whitespace()
        .filter_map(|pair| pair.split_once('='))
        .for_each(|(key, value)| settings.set(key, value.into()).unwrap());
    settings
}

fn on<T>(gpus: &[Device], ram: u64, has_experts: bool, work: impl FnOnce(&mut Planner) -> T) -> T {
    timed_by(|_| None, gpus, ram, has_experts, work)
}

fn timed_by<T>(
    seconds: impl Fn(&Work) -> Option<f64>,
    gpus: &[Device],
    ram: u64,
    has_experts: bool,
    work: impl FnOnce(&mut Planner) -> T,
) -> T {
    let target = ModelInfo {
        anatomy: crate::speed::tests::anatomy(LAYERS, has_experts),
        layers: LAYERS,
        trained_context: Some(262_144),
        attention_width: 2048,
        has_experts,
        ..ModelInfo::default()
    };
    let devices = [&[device(CPU, DeviceKind::Cpu, "", ram)], gpus].concat();
    let mut measure = |settings: &Settings| Ok(allocate(settings, &target));
    let models = Models { target: target.clone(), ..Models::default() };
    work(&mut Planner {
        models: &models,
        devices: &devices,
        math_cores: 8,
        has_huge_pages: true,
        measure: &mut measure,
        time: &mut |work, _| seconds(work),
    })
}

fn plan(gpus: &[Device], pairs: &str) -> Plan {
    on(gpus, 64_000, false, |planner| planner.plan(&settings(pairs)).unwrap())
}

fn chosen(plan: &Plan) -> (String, u32, u32) {
    (plan.settings.get(&keys::DEVICE), plan.outcome().gpu_layers, plan.context_tokens())
}

#[test]
fn auto_is_capped_max_is_not_and_fit_ctx_is_a_minimum() {
    let large = [card("CUDA0", "a", 80_000)];
    let context = |pairs| plan(&large, pairs).context_tokens();
    assert_eq!(
        ["", "ctx-size=max", "fit-ctx=1024", "fit-ctx=65536"].map(context),
        [32_768, 262_144, 32_768, 65_536]
    );
    assert_eq!(context("ctx-size=1000"), 1000);
    let tight = plan(&[card("CUDA0", "a", 20_000)], "fit-ctx=65536");
    assert!(tight.fits && tight.context_tokens() >= 65_536 && tight.outcome().gpu_layers < LAYERS);
}

#[test]
fn auto_takes_the_slots_that_cost_no_context_and_no_layer() {
    let mut counts = Vec::new();
    for free in (14_470..24_470).step_by(37) {
        let cards = [card("CUDA0", "a", free)];
        let (auto, single) = (plan(&cards, ""), plan(&cards, "parallel=1"));
        let slots = crate::rules::slots(&auto.settings);
        assert!(auto.fits && chosen(&auto) == chosen(&single), "{free}");
        let one_more = auto.settings.clone().with(&keys::PARALLEL, slots + 1);
        assert!(
            slots == 8 || !on(&cards, 64_000, false, |planner| planner.plan(&one_more).unwrap()).fits,
            "{free}"
        );
        counts.push(slots);
    }
    assert!([1, 2, 8].iter().all(|slots| counts.contains(slots)), "{counts:?}");
}

#[test]
fn a_resize_takes_the_context_that_fits_and_moves_no_layer() {
    let loaded = plan(&[card("CUDA0", "a", 16_000)], "");
    let resized = |free, least_tokens| {
        let resize = Resize { loaded: loaded.clone(), least_tokens, most_tokens: 65_536 };
        on(&[card("CUDA0", "a", free)], 64_000, false, |planner| {
            plan_resize(planner, &Settings::default(), &resize).unwrap()
        })
    };
    let (ample, some, none) = (resized(80_000, 8192), resized(18_000, 8192), resized(16_000, 8192));
    assert_eq!([ample.fits, some.fits, none.fits], [true, true, false]);
    assert!(ample.context_tokens() == 65_536 && (8192..32_768).contains(&some.context_tokens()));
    assert!(
        chosen(&loaded).1 < LAYERS && [ample, some].iter().all(|plan| chosen(plan).1 == chosen(&loaded).1)
    );
}

#[test]
fn a_fit_is_within_every_budget_and_one_more_layer_or_step_of_context_is_not() {
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..150 {
        let (gpus, has_experts) = ([card("CUDA0", "a", random.u64(2500..30_000))], random.bool());
        on(&gpus, 64_000, has_experts, |planner| {
            let plan = planner.plan(&settings("ctx-size=max")).unwrap();
            assert!(plan.fits && plan.devices.iter().all(|device| device.excess() <= 0));
            let Outcome { context_tokens, gpu_layers, layers_with_cpu_experts: experts, .. } = plan.outcome();
            assert!(!has_experts || gpu_layers > LAYERS || experts == LAYERS, "layers went before experts");
            let faster = match (gpu_layers, experts) {
                (0..=LAYERS, _) => Some(format!("ctx-size=4096 n-gpu-layers={}", gpu_layers + 1)),
                (_, 1..) => Some(format!("ctx-size=4096 n-cpu-moe={}", experts - 1)),
                _ => None,
            };
            let longer =
                (context_tokens < 262_144).then(|| format!("ctx-size={}", context_tokens + CONTEXT_STEP));
            for more in [faster, longer].into_iter().flatten() {
                let plan = planner.plan(&plan.settings.merged(&settings(&more))).unwrap();
                assert!(plan.devices.iter().any(|device| device.excess() > 0), "{more} fits too");
            }
        });
    }
}

#[test]
fn one_card_through_two_backends_is_one_card_and_beats_an_integrated_one() {
    let integrated = device("Vulkan0", DeviceKind::Integrated, "i", 60_000);
    let software = device("Vulkan2", DeviceKind::Software, "", 60_000);
    let all = [integrated.clone(), card("Vulkan1", "a", 9000), card("CUDA0", "a", 9000), software.clone()];
    assert_eq!(chosen(&plan(&all, "")).0, "CUDA0");
    assert_eq!(chosen(&plan(&[integrated, software.clone()], "")).0, "Vulkan0");
    assert_eq!(chosen(&plan(&[software], "")).0, "none");
    let twice = on(&all, 64_000, false, |planner| planner.plan(&settings("device=CUDA0,Vulkan1")));
    assert_eq!(twice.unwrap_err().code, Code::InvalidSetting);
}

#[test]
fn a_pinned_card_is_found_under_its_new_number_with_its_budget() {
    let pinned = pin_devices(&settings("device=CUDA0 memory-budget=CUDA0:9000"), &[card("CUDA0", "b", 1)]);
    assert_eq!(pinned.get(&keys::DEVICE), "CUDA0@b");
    let renumbered = [card("CUDA0", "a", 24_000), card("Vulkan0", "b", 24_000), card("CUDA1", "b", 24_000)];
    let plan = on(&renumbered, 64_000, false, |planner| planner.plan(&pinned).unwrap());
    assert_eq!(
        (chosen(&plan).0.as_str(), plan.devices[1].budget_bytes),
        ("CUDA1", Some((9000 - 1024) * MIB))
    );
    let gone = on(&renumbered[..1], 64_000, false, |planner| planner.plan(&pinned));
    assert_eq!(gone.unwrap_err().code, Code::BackendUnavailable);
}

#[test]
fn two_cards_are_used_only_when_one_is_not_enough() {
    assert_eq!(chosen(&plan(&[card("CUDA0", "a", 8000), card("CUDA1", "b", 30_000)], "")).0, "CUDA1");
    let split = plan(&[card("CUDA0", "a", 8000), card("CUDA1", "b", 16_000)], "");
    assert!(split.fits && chosen(&split).1 == LAYERS + 1 && chosen(&split).0 == "CUDA0,CUDA1");
}

#[test]
fn a_card_with_no_room_is_left_with_a_warning_and_one_with_no_reading_is_unknown() {
    let crowded = plan(&[card("CUDA0", "a", 900)], "");
    assert!(crowded.fits && chosen(&crowded).0 == "none" && crowded.warnings[0].contains("Runs on the CPU"));
    let unknown = plan(&[Device { free_bytes: None, ..card("CUDA0", "a", 0) }], "");
    assert!(unknown.devices[1].budget_bytes.is_none() && unknown.warnings[0].contains("does not report"));
}

#[test]
fn the_ram_that_an_apu_takes_counts_once() {
    for (carve_out, ram, fits_whole) in [(512, 15_000, false), (512, 30_000, true), (98_304, 3000, true)] {
        let apu = device("Vulkan0", DeviceKind::Integrated, "i", carve_out + 30_000);
        let apu = [Device { free_carve_out_bytes: Some(carve_out * MIB), ..apu }];
        let plan = on(&apu, ram, false, |planner| planner.plan(&settings("")).unwrap());
        let [cpu, gpu] = &plan.devices[..] else { panic!("{plan:?}") };
        let from_ram =
            gpu.total_bytes.saturating_sub(carve_out * MIB) + cpu.total_bytes - cpu.allocation.mapped_bytes;
        assert!(plan.fits && from_ram <= (ram - 1024) * MIB, "{plan:?}");
        assert_eq!(plan.outcome().gpu_layers > LAYERS, fits_whole);
    }
}

#[test]
fn fixes_come_cheapest_first_and_each_fits() {
    on(&[card("CUDA0", "a", 24_000)], 64_000, true, |planner| {
        let asked = settings("n-gpu-layers=all ctx-size=65536");
        let plan = planner.plan(&asked).unwrap();
        assert_eq!(
            plan.shortfall.as_deref(),
            Some("CUDA0 is 5.0 GiB short: these settings need 27.4 GiB, and Plimsoll may use 22.4 GiB.")
        );
        let fixes = planner.fixes(&asked, &plan).unwrap();
        let keys: Vec<_> = fixes.iter().map(|fix| fix.set.iter().next().unwrap().0.key).collect();
        assert_eq!(keys, ["cache-type-k", "ctx-size", "n-cpu-moe", "cache-type-k", "n-gpu-layers"]);
        assert!(fixes.iter().all(|fix| planner.plan(&asked.merged(&fix.set)).unwrap().fits));
    });
}

#[test]
fn a_measured_overhead_replaces_the_allowance_and_a_decline_names_its_cause() {
    let measured = plan(&[Device { overhead_bytes: Some(700 * MIB), ..card("CUDA0", "a", 24_000) }], "");
    assert_eq!(
        (measured.devices[1].overhead_bytes, measured.devices[1].overhead_is_measured),
        (700 * MIB, true)
    );
    let crowded = plan(&[card("CUDA0", "a", 12_000)], "").outcome();
    let sentence = crowded.decline_since(&measured.outcome()).unwrap();
    assert!(sentence.contains("11.7 GiB more of CUDA0") && sentence.contains("instead of 41"), "{sentence}");
    assert_eq!(measured.outcome().decline_since(&crowded), None);
}

#[test]
fn an_estimate_follows_one_slider_and_nothing_else() {
    on(&[card("CUDA0", "a", 24_000)], 64_000, false, |planner| {
        let asked = settings("n-gpu-layers=all ctx-size=8192");
        let plan = planner.plan(&asked).unwrap();
        let estimator = estimator(planner, &asked, &plan).unwrap();
        for change in ["ctx-size=100000", "n-gpu-layers=21"] {
            let moved = asked.merged(&settings(change));
            let (rough, exact) = (estimator.estimate(&moved).unwrap(), planner.plan(&moved).unwrap());
            assert!(
                rough.devices[1].total_bytes.abs_diff(exact.devices[1].total_bytes) < MIB
                    && rough.fits == exact.fits
            );
        }
        // Near the limit, an exact plan gives up slots sooner than not fit.
        for tokens in (30_000..40_000).step_by(512) {
            let moved = asked.clone().with(&keys::CTX_SIZE, tokens);
            assert_eq!(
                estimator.estimate(&moved).unwrap().fits,
                planner.plan(&moved).unwrap().fits,
                "{tokens}"
            );
        }
        assert!(estimator.estimate(&asked.merged(&settings("ctx-size=512 ubatch-size=64"))).is_none());
    });
}

#[test]
fn vulkan_is_charged_for_its_copy_of_a_quantized_cache() {
    let scratch = |name, cache| {
        let asked = format!("ctx-size=131072 cache-type-k={cache} cache-type-v={cache}");
        let plan = plan(&[Device { overhead_bytes: Some(0), ..card(name, "a", 80_000) }], &asked);
        plan.devices[1].overhead_bytes / MIB
    };
    assert_eq!(
        [scratch("Vulkan0", "q8_0"), scratch("Vulkan0", "f16"), scratch("CUDA0", "q8_0")],
        [512, 0, 0]
    );
}

#[test]
fn a_load_with_no_dry_run_has_settings_and_no_figures() {
    let plan = on(&[card("CUDA0", "a", 100)], 64_000, false, |planner| {
        planner.unmeasured_plan(&settings("")).unwrap()
    });
    assert_eq!(
        (chosen(&plan), plan.devices.len(), plan.warnings.len()),
        (("CUDA0".into(), LAYERS + 1, 4096), 0, 1)
    );
}

#[test]
fn on_the_cpu_alone_weights_are_copied_only_with_room_to_spare_and_when_left_to_us() {
    let mode = |gpus: &[Device], ram, pairs| {
        on(gpus, ram, false, |planner| planner.plan(&settings(pairs)).unwrap().settings.get(&keys::LOAD_MODE))
    };
    assert_eq!(
        [mode(&[], 64_000, ""), mode(&[], 30_000, ""), mode(&[], 64_000, "load-mode=mmap")],
        ["none", "auto", "mmap"]
    );
}

#[test]
fn a_file_is_not_mapped_for_a_full_offload_nor_for_experts_that_ram_holds_twice() {
    let mode = |vram, ram, pairs| {
        let plan =
            on(&[card("CUDA0", "a", vram)], ram, true, |planner| planner.plan(&settings(pairs)).unwrap());
        plan.settings.get(&keys::LOAD_MODE)
    };
    assert_eq!(mode(80_000, 8000, ""), "none");
    assert_eq!(mode(8000, 64_000, ""), "none");
    assert_eq!(mode(8000, 16_000, ""), "auto");
    assert_eq!(mode(80_000, 8000, "load-mode=mmap"), "mmap");
}

#[test]
fn a_cache_type_without_a_kernel_is_refused_before_attention_can_move_to_the_cpu() {
    let unsupported = [["iq4_nl", "iq4_nl"], ["bf16", "f16"]].map(|pair| pair.map(String::from)).into();
    let gpus = [Device { unsupported_cache_types: unsupported, ..card("CUDA0", "a", 80_000) }];
    let plan = |pairs: &str| on(&gpus, 64_000, false, |planner| planner.plan(&settings(pairs)));
    let both = "cache-type-k=iq4_nl cache-type-v=iq4_nl";
    let failure = plan(both).unwrap_err();
    assert_eq!(failure.code, Code::CacheTypeUnsupported);
    assert_eq!(failure.fixes[0].set, settings("cache-type-k=q4_0 cache-type-v=q4_0"));
    assert!(plan("cache-type-k=bf16 flash-attn=on").is_err());
    assert!(plan("cache-type-k=bf16").unwrap().warnings[0].contains("Flash attention is therefore off"));
    for elsewhere in ["device=none", "kv-offload=false", "n-gpu-layers=0"] {
        assert!(plan(&format!("{both} {elsewhere}")).is_ok(), "{elsewhere}");
    }
    let disabled = crate::rules::unavailable(&settings("cache-type-k=iq4_nl"), None, None, &[&gpus[0]]);
    let values = disabled.iter().find(|entry| entry.key == "cache-type-v").unwrap();
    assert_eq!(values.options, ["iq4_nl"]);
}

#[test]
fn no_dry_run_asks_for_a_larger_tensor_than_the_driver_allows() {
    // A token adds 2,048 bytes to a layer's keys at f16, and 1,088 at q8_0.
    let gpus = [Device { largest_tensor_bytes: Some(32 * MIB), ..card("Vulkan0", "a", 80_000) }];
    let plan = |pairs: &str| on(&gpus, 64_000, false, |planner| planner.plan(&settings(pairs)));
    let context = |pairs| plan(pairs).unwrap().context_tokens();
    let compact = "ctx-size=max cache-type-k=q8_0 cache-type-v=q8_0";
    assert_eq!(
        ["", "ctx-size=max", compact, "ctx-size=max kv-offload=false", "device=none"].map(context),
        [16_384, 16_384, 30_720, 262_144, 32_768]
    );
    for (asked, count) in [("ctx-size=16385", 2), ("ctx-size=40000", 1), ("fit-ctx=40000", 1)] {
        let failure = plan(asked).unwrap_err();
        assert!(
            failure.message.contains("up to 16,384 tokens") && failure.fixes.len() == count,
            "{failure:?}"
        );
        for fix in failure.fixes {
            let fixed = settings(asked).merged(&fix.set);
            assert!(on(&gpus, 64_000, false, |planner| planner.plan(&fixed)).unwrap().fits);
        }
    }
    on(&gpus, 64_000, false, |planner| {
        let (asked, loaded) = (Settings::default(), plan("ctx-size=12288").unwrap());
        assert!(estimator(planner, &asked, &loaded).is_ok());
        assert_eq!(curves(planner, &loaded).unwrap()[0].points[2].0, 8192);
        let mut grown = |least_tokens| {
            let resize = Resize { loaded: loaded.clone(), least_tokens, most_tokens: 65_536 };
            plan_resize(planner, &asked, &resize).map(|plan| (plan.fits, plan.context_tokens())).unwrap()
        };
        assert_eq!([grown(13_056), grown(20_480)], [(true, 16_384), (false, 16_384)]);
    });
}

#[test]
fn the_first_plan_on_a_card_covers_what_its_driver_was_measured_to_take() {
    let overhead = |gpus: &[Device], place: usize| {
        let device = &plan(gpus, "").devices[place];
        (device.overhead_bytes - device.saved_bytes) / MIB
    };
    let (cuda, vulkan) = ([card("CUDA0", "a", 80_000)], [card("Vulkan0", "a", 80_000)]);
    assert!(overhead(&cuda, 1) >= 629 && (213..300).contains(&overhead(&vulkan, 1)));
    assert!(overhead(&cuda, 0) >= overhead(&[], 0) + 460 && overhead(&vulkan, 0) >= overhead(&[], 0) + 130);
}

#[test]
fn a_card_whose_address_came_from_a_removed_pack_is_still_found() {
    let asked = settings("device=Vulkan0@0000:01:00.0");
    let plan = |pci_address| {
        let gpus = [Device { pci_address, ..card("Vulkan0", "", 24_000) }];
        on(&gpus, 64_000, false, |planner| planner.plan(&asked)).map(|plan| plan.settings.get(&keys::DEVICE))
    };
    assert_eq!(plan(None).unwrap(), "Vulkan0");
    assert_eq!(plan(Some("0000:02:00.0".into())).unwrap_err().code, Code::BackendUnavailable);
}

#[test]
fn a_missing_cuda_or_rocm_device_offers_vulkan_first() {
    for missing in ["CUDA0", "ROCm0"] {
        let asked = settings(&format!("device={missing}"));
        let failure = on(&[card("Vulkan0", "", 24_000)], 64_000, false, |planner| planner.plan(&asked));
        assert_eq!(failure.unwrap_err().fixes[0].set.get(&keys::DEVICE), "Vulkan0");
    }
}

#[test]
fn predicted_time_chooses_the_micro_batch_and_what_stays_in_ram() {
    use crate::speed::{Kernel, tests::seconds};
    let choose = |free, pairs, exchange_seconds: f64| {
        let exchanges = |work: &Work| work.seconds(|run| Some(f64::from(run.kernel == Kernel::Exchange)));
        let seconds = |work: &Work| Some(seconds(work)? + exchange_seconds * exchanges(work)?);
        let plan = timed_by(seconds, &[card("CUDA0", "a", free)], 64_000, true, |it| {
            it.plan(&settings(pairs)).unwrap()
        });
        assert!(plan.is_within_memory());
        (crate::rules::micro_batch(&plan.settings), plan.outcome().layers_with_cpu_experts > 0)
    };
    assert_eq!(choose(12_000, "", 0.0), (2048, true));
    assert_eq!(choose(12_000, "ubatch-size=512", 0.0), (512, true));
    assert_eq!(choose(80_000, "", 0.0), (512, false));
    // Experts in RAM send each token there and back in every layer.
    assert_eq!(choose(12_000, "ubatch-size=512", 0.02), (512, false));
}

#[test]
fn experts_on_the_cpu_are_offered_although_whole_layers_are_predicted_faster() {
    use crate::speed::{Kernel, tests::seconds};
    let exchanges = |work: &Work| work.seconds(|run| Some(f64::from(run.kernel == Kernel::Exchange)));
    let seconds = |work: &Work| Some(seconds(work)? + 0.02 * exchanges(work)?);
    let fixes = timed_by(seconds, &[card("CUDA0", "a", 12_000)], 64_000, true, |planner| {
        let asked = settings("n-gpu-layers=all ubatch-size=512");
        let plan = planner.plan(&asked).unwrap();
        planner.fixes(&asked, &plan).unwrap()
    });
    assert!(fixes.iter().any(|fix| fix.set.get(&keys::N_CPU_MOE) > Some(0)), "{fixes:?}");
}

#[test]
fn each_fix_says_how_fast_it_would_be() {
    timed_by(crate::speed::tests::seconds, &[card("CUDA0", "a", 24_000)], 64_000, false, |planner| {
        let asked = settings("n-gpu-layers=all ctx-size=65536");
        let plan = planner.plan(&asked).unwrap();
        let speed = |fix: &Fix| {
            fix.cost.as_ref()?.split_once("write about ")?.1.split(' ').next()?.parse::<f64>().ok()
        };
        let speeds: Vec<_> =
            planner.fixes(&asked, &plan).unwrap().iter().map(|fix| speed(fix).unwrap()).collect();
        assert!(speeds[0] == 29.0 && speeds[speeds.len() - 1] < 15.0, "{speeds:?}");
    });
}
