//! Whether a LoRA adapter was made for a model, as far as their headers tell. The dry run compares each tensor.

use super::Models;
use crate::model::ModelInfo;
use crate::settings::Value;
use crate::{Code, Failure, Fix, Result, keys};

pub fn without_adapters() -> Fix {
    let none = || Value::List(Vec::new());
    Fix::new("Leave out the adapters", &keys::LORA, none())
        .and(&keys::LORA_SCALED, none())
        .costing("The model then answers as it does without them.")
}

/// Why `adapter` cannot be used with `model`.
pub fn adapter_mismatch(adapter: &ModelInfo, model: &ModelInfo) -> Option<String> {
    let (own, theirs) = (&adapter.name, &model.name);
    let difference = if !adapter.is_adapter {
        return Some(format!("{own} is not a LoRA adapter."));
    } else if adapter.architecture != model.architecture {
        format!("the architecture {}, and {theirs} is {}", adapter.architecture, model.architecture)
    } else if ![0, model.hidden_size].contains(&adapter.target_hidden_size) {
        format!("a width of {}, and {theirs} has {}", adapter.target_hidden_size, model.hidden_size)
    } else if adapter.layers > model.layers {
        format!("at least {} layers, and {theirs} has {}", adapter.layers, model.layers)
    } else {
        return None;
    };
    Some(format!(
        "The adapter {own} was made for a model with {difference}. It works only with the model that it was trained on."
    ))
}

pub(super) fn check(Models { target, adapters, .. }: &Models) -> Result<()> {
    let problem = adapters.iter().find_map(|adapter| adapter_mismatch(adapter, target));
    problem.map_or(Ok(()), |problem| {
        Err(Failure::new(Code::InvalidSetting, problem).with_fix(without_adapters()))
    })
}
