//! The Devices group, on RPC servers and on Mesa's software Vulkan driver.

use plimsoll_fixtures::Model;

use super::plan::{figure, plan};
use super::rpc_server::Server;
use super::*;

const EXACT: [&str; 2] = ["cache-type-k=f32", "cache-type-v=f32"];

fn with_lavapipe() -> Cli {
    let drivers = std::fs::read_dir("/usr/share/vulkan/icd.d").unwrap().map(|entry| entry.unwrap().path());
    let lavapipe: Vec<_> =
        drivers.map(|path| path.display().to_string()).filter(|path| path.contains("lvp_icd")).collect();
    Cli::new().with_env("VK_ICD_FILENAMES", &lavapipe.join(":")).with_env("GGML_VK_VISIBLE_DEVICES", "0")
}

#[test]
fn every_placement_moves_what_it_says_and_gives_the_same_text() {
    let (cli, model, servers) = (Cli::new(), Model::TinySwaMoe.path(), [Server::start(), Server::start()]);
    let rpc = format!("rpc={},{}", servers[0].endpoint, servers[1].endpoint);
    let expected = cli.chat(&model, "go on", &EXACT);
    let held = |settings: &[&str], part: &str| {
        let reply = cli.chat(&model, "go on", &[&EXACT, &[rpc.as_str()][..], settings].concat());
        assert_eq!(reply["text"], text(&expected["text"]), "{settings:?}: {reply}");
        ["CPU", "RPC0", "RPC1"].map(|device| figure(&reply["allocated"], device, part))
    };
    let weights = |settings: &[&str]| held(settings, "weights_bytes");

    let [least_on_cpu, whole, none] = weights(&["device=RPC0"]);
    assert!(whole > least_on_cpu && none == 0);
    assert_eq!(weights(&["split-mode=none", "main-gpu=1"]), [least_on_cpu, 0, whole]);
    assert_eq!(weights(&["device=none"])[1..], [0, 0]);
    let [_, first, second] = weights(&["tensor-split=3,1"]);
    assert!(first > second && second > 0);
    let moved = ["n-gpu-layers=6", "n-cpu-moe=2", "cpu-moe=true", "override-tensor=attn_q=CPU"];
    let [layer, some_experts, all_experts, queries] =
        moved.map(|setting| whole - weights(&["device=RPC0", setting])[1]);
    assert!(layer > 0 && queries > 0 && some_experts > 0 && all_experts == 3 * some_experts);
    assert!(matches!(held(&["device=RPC0", "kv-offload=false"], "cache_bytes"), [(1..), 0, 0]));

    let drafter = format!("spec-draft-model={}", Model::TinyLlamaDraft.path().display());
    let draft =
        |setting| held(&["device=RPC0", "spec-type=draft-simple", &drafter, setting], "draft_cache_bytes");
    assert!(matches!(draft("spec-draft-device=RPC1"), [0, 0, (1..)]));
    assert!(matches!(draft("spec-draft-ngl=0"), [(1..), 0, 0]));
}

#[test]
fn a_model_too_large_for_one_device_is_split_to_fit_both() {
    let servers = [Server::start(), Server::start()];
    let rpc = format!("rpc={},{}", servers[0].endpoint, servers[1].endpoint);
    let plan =
        plan(&Cli::new(), &Model::ShapeQwen27bMtp.path(), &[&rpc, "memory-budget=RPC0:12000,RPC1:8000"]);
    assert_eq!((&plan["fits"], number(&plan["settings"]["n-gpu-layers"])), (&true.into(), 66), "{plan}");
    for device in ["RPC0", "RPC1"] {
        assert!(
            figure(&plan["devices"], device, "total_bytes")
                <= figure(&plan["devices"], device, "budget_bytes")
        );
    }
}

#[test]
fn a_server_that_is_gone_is_named_and_can_be_left_out() {
    let (cli, model, rpc) = (Cli::new(), Model::TinyLlama.path(), Server::start().setting());
    let refusal = cli.chat(&model, "hi", &[&rpc]);
    assert!(
        refusal["error"]["code"] == "device-lost" && text(&refusal["error"]["message"]).contains(&rpc[4..])
    );
    let fixed = [vec![rpc], first_fix(&refusal)].concat();
    assert_eq!(cli.chat(&model, "hi", &plan::borrowed(&fixed))["generated_tokens"], 40);
}

#[test]
fn vulkan_gives_the_text_of_the_cpu_and_a_software_renderer_is_used_only_when_named() {
    let cli = with_lavapipe();
    for model in [Model::TinyLlama, Model::TinyHybrid, Model::TinySwaMoe].map(|model| model.path()) {
        let on_cpu = cli.chat(&model, "go on", &[]);
        // Each length of draft would need shaders of its own, which take lavapipe minutes to compile.
        let on_vulkan = cli.chat(&model, "go on", &["device=Vulkan0", "spec-type=none"]);
        assert!(
            text(&on_cpu["backend"]).starts_with("cpu") && on_vulkan["backend"] == "vulkan",
            "{on_vulkan}"
        );
        assert_eq!(on_vulkan["text"], text(&on_cpu["text"]), "{model:?}");
        for part in ["weights_bytes", "cache_bytes", "compute_bytes"] {
            let [planned, allocated] =
                ["planned", "allocated"].map(|list| figure(&on_vulkan[list], "Vulkan0", part));
            assert!(
                planned.abs_diff(allocated) <= allocated / 100,
                "{part} of {model:?}: {planned}, {allocated}"
            );
        }
    }
}

#[test]
fn a_context_stays_within_the_largest_tensor_that_a_vulkan_driver_allows() {
    let (cli, model) = (with_lavapipe(), Model::ShapeQwen27bMtp.path());
    let plan = |context: &str| {
        let (context, file) = (format!("ctx-size={context}"), model.to_str().unwrap());
        let settings = [&context, "device=Vulkan0", "n-gpu-layers=4", "spec-type=none", "flash-attn=on"];
        let flags = settings.into_iter().flat_map(|pair| ["--set", pair]);
        cli.json(&["plan", "--model", file].into_iter().chain(flags).collect::<Vec<_>>())
    };
    // Lavapipe allows 128 MiB, and a token adds 2,048 bytes to a layer's keys.
    assert_eq!(plan("65536")["settings"]["ctx-size"], 65_536);
    assert!(plan("max")["settings"]["ctx-size"].as_u64().unwrap() <= 65_536);
    let refusal = &plan("65792")["error"];
    assert!(text(&refusal["message"]).contains("up to 65,536 tokens"), "{refusal}");
}

#[test]
fn the_same_build_runs_without_a_vulkan_library() {
    // The loader stops at the first file of that name, so an empty one is as good as none.
    let cli = with_lavapipe();
    let folder = cli.file("libraries/libvulkan.so.1", "").parent().unwrap().display().to_string();
    let cli = cli.with_env("LD_LIBRARY_PATH", &folder);
    assert_eq!(cli.json(&["devices"])["devices"].as_array().unwrap().len(), 1);
    assert_eq!(cli.chat(&Model::TinyLlama.path(), "hi", &[])["generated_tokens"], 40);
    let refusal = cli.chat(&Model::TinyLlama.path(), "hi", &["device=Vulkan0"]);
    assert_eq!(refusal["error"]["code"], "backend-unavailable");
}
