//! A checkpoint's rotary position settings, in GGUF's terms.

use std::f64::consts::TAU;

use plimsoll_core::Result;
use serde_json::Value;

use super::config::{Config, count, positive};
use super::unsupported;
use crate::gguf::Metadata;

const ORIGINAL_CONTEXT: &str = "original_max_position_embeddings";

/// Returns the `rope_freqs` tensor, for the kind of scaling that GGUF has no keys for.
pub fn describe(config: &Config, metadata: &mut Metadata) -> Result<Option<Vec<f32>>> {
    let json = &config.json;
    let rope = if json["rope_scaling"].is_null() { &json["rope_parameters"] } else { &json["rope_scaling"] };
    let holder = [rope, &json["rope_parameters"]].into_iter().find(|holder| !holder["rope_theta"].is_null());
    let base = positive(holder.unwrap_or(json), "rope_theta", Some(10_000.0))?;
    metadata.set("llama.rope.freq_base", base as f32);
    require_default(json, "partial_rotary_factor", 1.0)?;
    require_default(rope, "partial_rotary_factor", 1.0)?;

    let kind = rope["rope_type"].as_str().or(rope["type"].as_str());
    match kind {
        Some("default") => {}
        None if rope["factor"].is_null() => {}
        Some("llama3") => return llama3_factors(rope, base, config.head_size).map(Some),
        Some(kind @ ("linear" | "yarn")) => {
            let factor = positive(rope, "factor", None)?;
            metadata.set("llama.rope.scaling.type", kind);
            metadata.set("llama.rope.scaling.factor", factor as f32);
            if kind == "yarn" {
                check_plain_yarn(rope, factor)?;
                let original = count(rope, ORIGINAL_CONTEXT, Some(config.context), u32::MAX)?;
                metadata.set("llama.rope.scaling.original_context_length", original);
            }
        }
        _ => {
            let kind = kind.unwrap_or("unnamed");
            return Err(unsupported(format!("its rope scaling is {kind}, not linear, llama3 or yarn")));
        }
    }
    Ok(None)
}

/// The engine's Llama takes none of YaRN's finer settings from the file.
fn check_plain_yarn(rope: &Value, factor: f64) -> Result<()> {
    let attention = 0.1 * factor.ln() + 1.0;
    [
        ("beta_fast", 32.0),
        ("beta_slow", 1.0),
        ("mscale", 1.0),
        ("mscale_all_dim", 0.0),
        ("attention_factor", attention),
    ]
    .into_iter()
    .try_for_each(|(key, default)| require_default(rope, key, default))
}

fn require_default(json: &Value, key: &str, default: f64) -> Result<()> {
    match json[key].as_f64() {
        Some(value) if (value - default).abs() > 1e-4 => {
            Err(unsupported(format!("it sets {key} to {value}, which the engine would ignore")))
        }
        _ => Ok(()),
    }
}

/// What each frequency is divided by: 1 for short waves, `factor` for long ones, and a blend between.
fn llama3_factors(rope: &Value, base: f64, head_size: u32) -> Result<Vec<f32>> {
    let factor = positive(rope, "factor", Some(8.0))?;
    let low = positive(rope, "low_freq_factor", Some(1.0))?;
    let high = positive(rope, "high_freq_factor", Some(4.0))?;
    let context = f64::from(count(rope, ORIGINAL_CONTEXT, Some(8192), u32::MAX)?);
    if high < low {
        return Err(unsupported("high_freq_factor in config.json is below low_freq_factor"));
    }
    let divisor = |pair: u32| {
        let turns = context / (TAU * base.powf(f64::from(2 * pair) / f64::from(head_size)));
        let unscaled = if turns >= high { 1.0 } else { ((turns - low) / (high - low)).max(0.0) };
        (1.0 / ((1.0 - unscaled) / factor + unscaled)) as f32
    };
    Ok((0..head_size / 2).map(divisor).collect())
}
