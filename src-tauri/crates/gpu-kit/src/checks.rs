//! What is tried on each device.

use plimsoll_core::memory::{Device, DeviceKind};
use plimsoll_core::units::{GIB, MIB, bytes};
use serde_json::Value;

use crate::programs::{Process, Programs, Result, describe_failure};
use crate::report::{Finding, Outcome};
use crate::scale::{MEDIUM_MODEL, Scale};

type Check = fn(&Bench) -> Result<Finding>;

/// The longest comes last.
pub const CHECKS: [(&str, Check); 7] = [
    ("The same text as on the CPU", same_text),
    ("The plan against measured VRAM", plan_against_reading),
    ("The check", |bench| bench.check(&["check"], &[])),
    ("Speed against llama-bench, with speculation off", speed),
    ("Predicted speed against measured", prediction),
    ("MTP on and off", mtp),
    ("A fit that fills the card, and then its context", fill),
];

const PLAN_TOLERANCE: f64 = 0.05;
const PREDICTION_TOLERANCE: f64 = 0.25;
/// llama-bench leaves out sampling, which on a card takes a real share.
const LEAST_SPEED: f64 = 0.85;
/// What the ballast leaves for the context and the margin, so that the context can be filled in a minute or two.
const ROOM_BYTES: u64 = 3 * GIB;
const MOST_BALLAST_CHATS: usize = 12;

pub struct Bench<'a> {
    programs: &'a Programs,
    pub device: &'a Device,
    pub scale: Scale,
}

impl<'a> Bench<'a> {
    pub fn new(programs: &'a Programs, device: &'a Device) -> Self {
        Self { programs, device, scale: Scale::of(device) }
    }

    /// `changes` are `KEY=VALUE`, and win.
    fn settings(&self, model: &str, changes: &[&str]) -> Result<Vec<String>> {
        let own = [
            format!("model={}", self.programs.model(model)?),
            format!("device={}", self.device.name),
            format!("ctx-size={}", self.scale.context_tokens),
            format!("n-predict={}", self.scale.reply_tokens),
        ];
        let fixed = ["n-gpu-layers=all", "temp=0", "spec-type=none", "cache-ram=0", "cache-disk=0"];
        Ok(own.into_iter().chain(fixed.iter().chain(changes).map(ToString::to_string)).collect())
    }

    fn run(&self, args: &[&str], changes: &[&str]) -> Result<Value> {
        self.programs.plimsoll(args, &self.settings(self.scale.model, changes)?)
    }

    fn chat(&self, changes: &[&str]) -> Result<Value> {
        let prompt: String = "The tide came in. ".chars().cycle().take(self.scale.prompt_bytes).collect();
        self.run(&["chat", &prompt], changes)
    }

    fn check(&self, args: &[&str], changes: &[&str]) -> Result<Finding> {
        let report = self.run(args, changes)?;
        if report["verdict"] == "failed" {
            return Ok(Finding::new(false, describe_failure(&report["error"])));
        }
        let steps = report["steps"].as_array().into_iter().flatten();
        let steps = steps.map(|step| {
            format!("{} ({}): {}", text(&step["title"]), text(&step["outcome"]), text(&step["detail"]))
        });
        Ok(Finding::new(true, steps.collect::<Vec<_>>().join(" ")))
    }

    /// A figure of this device in a list of devices.
    fn figure(&self, devices: &Value, name: &str) -> Option<u64> {
        devices.as_array()?.iter().find(|device| device["name"] == *self.device.name)?[name].as_u64()
    }
}

fn same_text(bench: &Bench) -> Result<Finding> {
    const MODELS: [&str; 3] = ["tiny-llama", "tiny-hybrid", "tiny-swa"];
    let mut differences = Vec::new();
    for model in MODELS {
        let reply = |device: &str| {
            let exact = ["n-predict=40", "cache-type-k=f32", "cache-type-v=f32", &format!("device={device}")];
            bench.programs.plimsoll(&["chat", "go on"], &bench.settings(model, &exact)?)
        };
        let (ours, on_cpu) = (reply(&bench.device.name)?, reply("none")?);
        if ours["text"] != on_cpu["text"] {
            differences.push(format!("{model} wrote {}, and on the CPU {}.", ours["text"], on_cpu["text"]));
        }
    }
    let recited = bench.chat(&[])?["text"].clone();
    if !text(&recited).starts_with("abcdefghijklmnopqrstuvwxyz abcd") {
        differences.push(format!("{} should recite the alphabet, and wrote {recited}.", bench.scale.model));
    }
    let agreed = format!(
        "40 tokens of each of {} agree, and {} recites its alphabet.",
        MODELS.join(", "),
        bench.scale.model
    );
    Ok(Finding::new(
        differences.is_empty(),
        if differences.is_empty() { agreed } else { differences.join(" ") },
    ))
}

/// The loads before it have taught the plan this driver's overhead, so the context is of another size than theirs.
fn plan_against_reading(bench: &Bench) -> Result<Finding> {
    let reply = bench.chat(&[&format!("ctx-size={}", 2 * bench.scale.context_tokens)])?;
    let planned =
        bench.figure(&reply["planned"], "total_bytes").ok_or("The plan has nothing on this device.")?;
    let Some(measured) = bench.figure(&reply["allocated"], "measured_bytes") else {
        let figures = format!(
            "{} were planned. The system does not tell what a process holds on this device.",
            bytes(planned)
        );
        return Ok(Finding { outcome: Outcome::Unknown, figures });
    };
    let ratio = planned as f64 / measured as f64;
    let figures =
        format!("{} MiB were planned and {} MiB measured: {ratio:.3}x.", planned / MIB, measured / MIB);
    Ok(Finding::new((ratio - 1.0).abs() <= PLAN_TOLERANCE, figures))
}

fn speed(bench: &Bench) -> Result<Finding> {
    let reply = bench.chat(&[])?;
    let (prompt, model) = (reply["prompt_tokens"].to_string(), bench.programs.model(bench.scale.model)?);
    let tokens = (bench.scale.reply_tokens - 1).to_string();
    // Flash attention crashes Mesa's software driver, so the engine has it off there too.
    let flash = if bench.device.kind.is_card() { "auto" } else { "off" };
    let peer = |test: &[&str]| {
        let shared = ["-m", &model, "-dev", &bench.device.name, "-ngl", "999", "-fa", flash, "-r", "2"];
        let speeds = bench.programs.llama_bench(&[&shared, test].concat())?;
        speeds
            .first()
            .copied()
            .ok_or_else(|| Box::<dyn std::error::Error>::from("llama-bench gave no speed."))
    };
    let (peer_writing, peer_reading) =
        (peer(&["-p", "0", "-n", &tokens, "-d", &prompt])?, peer(&["-p", &prompt, "-n", "0"])?);
    let (writing, reading) =
        (writing_speed(&reply), number(&reply["prompt_tokens"]) / number(&reply["prompt_seconds"]));
    let figures = format!(
        "It writes {writing:.1} tok/s against {peer_writing:.1}: {:.2}x. It reads its first prompt at {reading:.0} tok/s, \
         against {peer_reading:.0} after a warm-up: {:.2}x.",
        writing / peer_writing,
        reading / peer_reading
    );
    Ok(Finding::new(writing / peer_writing >= LEAST_SPEED, figures))
}

/// No earlier reply has corrected it, since the device is timed only now.
fn prediction(bench: &Bench) -> Result<Finding> {
    let plan = bench.run(&["plan", "--depth", &bench.scale.prompt_bytes.to_string()], &[])?;
    let Some(predicted) = plan["speed"]["generation_tokens_per_second"].as_f64() else {
        return Ok(Finding { outcome: Outcome::Unknown, figures: "The plan predicts no speed here.".into() });
    };
    let measured = writing_speed(&bench.chat(&[])?);
    let ratio = predicted / measured;
    let figures = format!("It writes {measured:.1} tok/s, and {predicted:.1} were predicted: {ratio:.2}x.");
    Ok(Finding::new((ratio - 1.0).abs() <= PREDICTION_TOLERANCE, figures))
}

fn mtp(bench: &Bench) -> Result<Finding> {
    let with_mtp = || bench.chat(&["spec-type=draft-mtp"]);
    // A card's driver compiles the drafter's shaders at their first use, and keeps them. A software one keeps none.
    if bench.device.kind.is_card() {
        with_mtp()?;
    }
    let (off, on) = (bench.chat(&[])?, with_mtp()?);
    let is_same = on["text"] == off["text"];
    let figures = format!(
        "{:.1} tok/s with it and {:.1} without: {:.2}x. {} of {} drafted tokens were kept, and the text {}. This model's \
         drafts are nearly all right, so a trained one gains less.",
        writing_speed(&on),
        writing_speed(&off),
        writing_speed(&on) / writing_speed(&off),
        on["accepted_tokens"],
        on["drafted_tokens"],
        if is_same { "is the same" } else { "differs" }
    );
    Ok(Finding::new(is_same && number(&on["accepted_tokens"]) > 0.0, figures))
}

fn fill(bench: &Bench) -> Result<Finding> {
    let weights = bench.figure(&bench.run(&["plan"], &[])?["devices"], "weights_bytes").unwrap_or(0);
    let is_discrete = bench.device.kind == DeviceKind::Discrete;
    let ballast = if is_discrete {
        take_all_but(bench, weights + ROOM_BYTES)?
    } else {
        vec![bench.programs.hold(&bench.settings(bench.scale.model, &["n-predict=1"])?)?]
    };
    let changes: &[&str] = if is_discrete { &["ctx-size=max"] } else { &[] };
    let plan = bench.run(&["plan"], changes)?;
    let [total, budget] = ["total_bytes", "budget_bytes"]
        .map(|name| bench.figure(&plan["devices"], name).map_or("unknown".into(), bytes));
    let checked = bench.check(&["check", "--full"], changes)?;
    let caveat = if is_discrete {
        ""
    } else {
        " This device shares the machine's RAM, so only its context was filled."
    };
    let figures = format!(
        "Other chats that were open: {}. The plan took {total} of a budget of {budget}, with a context of {} tokens.{caveat} {}",
        ballast.len(),
        plan["settings"]["ctx-size"],
        checked.figures
    );
    Ok(Finding { figures, ..checked })
}

/// Other chats take the card's memory, as other programs would.
fn take_all_but(bench: &Bench, free_bytes: u64) -> Result<Vec<Process>> {
    let margin = format!("fit-target={}", free_bytes / MIB);
    let large = ["ctx-size=max", "cache-type-k=f32", "cache-type-v=f32", "n-predict=1", &margin];
    let (settings, mut chats) = (bench.settings(MEDIUM_MODEL, &large)?, Vec::new());
    while chats.len() < MOST_BALLAST_CHATS && bench.programs.plimsoll(&["plan"], &settings)?["fits"] == true {
        chats.push(bench.programs.hold(&settings)?);
    }
    Ok(chats)
}

/// The first token comes from the prompt's logits, so it is not counted.
fn writing_speed(reply: &Value) -> f64 {
    (number(&reply["generated_tokens"]) - 1.0) / number(&reply["generation_seconds"])
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
