//! `plimsoll devices`.

use plimsoll_core::memory::Device;
use plimsoll_core::{Result, units};
use plimsoll_releases::PackState;
use plimsoll_runtime::Survey;
use plimsoll_telemetry::Sensors;
use serde_json::json;

use crate::backends;
use crate::loading::host;
use crate::output::Output;
use crate::setting_args::SettingArgs;

pub fn run(arguments: &SettingArgs, output: Output) -> Result<()> {
    let survey = Survey::take(&host()?, &arguments.settings()?)?;
    let gpus = Sensors::new().read(None).gpus;
    let offered = survey.packs.iter().find(|pack| pack.state == PackState::Absent && pack.suits.is_some());
    let advice = offered.map(backends::advice);
    let result = json!({ "devices": survey.devices, "warnings": survey.warnings, "better_edition": advice, "gpus": gpus });
    output.result(&result, || {
        let devices = survey.devices.iter().map(|device| describe(device, &survey.devices));
        devices.chain(survey.warnings.iter().chain(&advice).cloned()).collect::<Vec<_>>().join("\n")
    });
    Ok(())
}

fn describe(device: &Device, all: &[Device]) -> String {
    let [free, total] =
        [device.free_bytes, device.total_bytes].map(|bytes| bytes.map_or("unknown".into(), units::bytes));
    let first = all.iter().find(|other| other.is_same_card(device)).filter(|first| first.name != device.name);
    let what = first.map_or(device.description.clone(), |first| format!("the same card as {}", first.name));
    format!("{}: {what} ({}), {free} free of {total}", device.name, device.backend)
}
