//! Which devices the settings mean, on this machine and today.

use crate::cards::{self, vulkan_instead};
use crate::memory::{CPU, Device, DeviceKind};
use crate::rules::{self, speculation_off};
use crate::settings::Key;
use crate::settings::lists::{self, DeviceRef};
use crate::{Code, Failure, Fix, Result, Settings, keys};

pub(super) struct Selection<'a> {
    /// The model's, in the order in which they take its layers.
    pub gpus: Vec<&'a Device>,
    /// The draft model's, if the user named any.
    pub draft_gpus: Option<Vec<&'a Device>>,
    /// With every device under its present name.
    pub settings: Settings,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

pub(super) fn names(devices: &[&Device]) -> String {
    if devices.is_empty() {
        return "none".into();
    }
    devices.iter().map(|device| device.name.as_str()).collect::<Vec<_>>().join(",")
}

pub(super) fn select<'a>(settings: &Settings, devices: &'a [Device]) -> Result<Selection<'a>> {
    let mut selection = Selection {
        gpus: vec![],
        draft_gpus: None,
        settings: settings.clone(),
        notes: vec![],
        warnings: vec![],
    };
    let mut renamed = Vec::new();
    selection.gpus =
        named(settings, &keys::DEVICE, devices, &mut renamed)?.unwrap_or_else(|| preferred(devices));
    if rules::draft_model_path(settings).is_some() {
        selection.draft_gpus = named(settings, &keys::SPEC_DRAFT_DEVICE, devices, &mut renamed)
            .map_err(|failure| failure.with_fix(speculation_off()))?;
    }
    selection.notes.extend(renamed.iter().map(|(old, new)| format!("The card that was {old} is now {new}.")));
    selection.check_split()?;
    selection.spare_software_renderers();
    selection.rename_in_lists(devices, &renamed)?;
    if let Some(draft_gpus) = &selection.draft_gpus {
        selection.settings = selection.settings.with(&keys::SPEC_DRAFT_DEVICE, names(draft_gpus).as_str());
    }
    if selection.gpus.is_empty()
        && settings.get(&keys::DEVICE) == "auto"
        && let Some(software) = devices.iter().find(|device| device.kind == DeviceKind::Software)
    {
        let name = &software.name;
        selection.notes.push(format!(
            "{name} is a software renderer, which imitates a graphics card and is slower than the CPU. It is \
             used only if you choose it in the setting Devices."
        ));
    }
    Ok(selection)
}

/// Servers come first, as in llama.cpp, so that the output layer stays on this machine.
fn preferred(devices: &[Device]) -> Vec<&Device> {
    let servers = devices.iter().filter(|device| device.kind == DeviceKind::Remote);
    servers.chain(cards::preferred(devices.iter())).collect()
}

/// The GPUs that the model of `settings` may go on. There are none if the settings name one that is missing.
pub fn gpus_of<'a>(settings: &Settings, devices: &'a [Device]) -> Vec<&'a Device> {
    select(settings, devices).map(|selection| selection.gpus).unwrap_or_default()
}

/// `None` for `auto`.
fn named<'a>(
    settings: &Settings,
    key: &Key<String>,
    devices: &'a [Device],
    renamed: &mut Vec<(String, String)>,
) -> Result<Option<Vec<&'a Device>>> {
    let text = settings.get(key);
    let wanted = match text.as_str() {
        "auto" => return Ok(None),
        "none" => vec![],
        _ => lists::devices(&text).unwrap_or_default(),
    };
    let refuse = |code, message: String| {
        Failure::new(code, message).with_fix(Fix::new("Choose the devices for me", key, "auto"))
    };
    let mut chosen: Vec<&Device> = Vec::new();
    for wanted in wanted.iter().filter(|wanted| !wanted.name.eq_ignore_ascii_case(CPU)) {
        let Some(device) = find(wanted, devices) else {
            let at = wanted.pci_address.map(|address| format!(" at {address}")).unwrap_or_default();
            let present = names(&devices.iter().collect::<Vec<_>>()).replace(',', ", ");
            let message = format!(
                "The device {}{at} is not available. The available devices are: {present}.",
                wanted.name
            );
            let mut failure = refuse(Code::BackendUnavailable, message);
            let is_of_pack = ["cuda", "rocm"].iter().any(|pack| wanted.name.to_lowercase().starts_with(pack));
            failure.fixes.splice(0..0, vulkan_instead(devices).filter(|_| is_of_pack));
            return Err(failure);
        };
        if chosen.iter().any(|other| other.is_same_card(device)) {
            return Err(refuse(
                Code::InvalidSetting,
                format!("{} names the card {} twice.", key.spec.key, device.description),
            ));
        }
        if !device.name.eq_ignore_ascii_case(wanted.name) {
            renamed.push((wanted.name.to_owned(), device.name.clone()));
        }
        chosen.push(device);
    }
    Ok(Some(chosen))
}

/// An address wins over a name, and of the name only its backend then counts.
fn find<'a>(wanted: &DeviceRef, devices: &'a [Device]) -> Option<&'a Device> {
    let by_name = devices.iter().find(|device| device.name.eq_ignore_ascii_case(wanted.name));
    let Some(address) = wanted.pci_address else { return by_name };
    let backend = |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit()).to_lowercase();
    let views = devices
        .iter()
        .filter(|device| device.pci_address.as_ref().is_some_and(|at| at.eq_ignore_ascii_case(address)));
    // Vulkan may have had its address from a pack's backend, which has since been removed.
    let without_address = by_name.filter(|device| device.pci_address.is_none());
    views.min_by_key(|device| backend(&device.name) != backend(wanted.name)).or(without_address)
}

impl Selection<'_> {
    /// Mesa 22's lavapipe keeps using the scratch buffer that flash attention frees when it grows.
    fn spare_software_renderers(&mut self) {
        let settings = &self.settings;
        let is_needed = [&keys::CACHE_TYPE_V, &keys::SPEC_DRAFT_TYPE_V]
            .iter()
            .any(|key| rules::is_quantized(&settings.get(key)));
        let on_software = self.gpus.iter().any(|gpu| gpu.kind == DeviceKind::Software);
        if on_software && !is_needed && settings.get(&keys::FLASH_ATTN) == "auto" {
            self.settings = settings.clone().with(&keys::FLASH_ATTN, "off");
            self.notes.push("Flash attention is off, since it can crash a software renderer.".into());
        }
    }

    fn check_split(&mut self) -> Result<()> {
        let count = self.gpus.len();
        if count > lists::MAX_DEVICES {
            let message = format!(
                "There are {count} devices, and a model can use at most {}. Choose which ones in the setting \
                 Devices.",
                lists::MAX_DEVICES
            );
            return Err(Failure::new(Code::InvalidSetting, message));
        }
        if self.settings.get(&keys::SPLIT_MODE) == "none" && count > 0 {
            let main = self.settings.get(&keys::MAIN_GPU) as usize;
            if main >= count {
                let message = format!(
                    "main-gpu is {main}, but the devices in use are numbered from 0 to {}.",
                    count - 1
                );
                return Err(Failure::new(Code::InvalidSetting, message).with_fix(Fix::new(
                    "Use the first device",
                    &keys::MAIN_GPU,
                    0,
                )));
            }
            return Ok(());
        }
        let shares = lists::shares(&self.settings.get(&keys::TENSOR_SPLIT)).unwrap_or_default();
        if count > 0 && shares.iter().skip(count).any(|share| *share > 0.0) {
            let message = format!(
                "tensor-split has {} shares, but only these devices are in use: {}.",
                shares.len(),
                names(&self.gpus)
            );
            let fix = Fix::new("Split the model for me", &keys::TENSOR_SPLIT, "");
            return Err(Failure::new(Code::InvalidSetting, message).with_fix(fix));
        }
        Ok(())
    }

    fn rename_in_lists(&mut self, devices: &[Device], renamed: &[(String, String)]) -> Result<()> {
        let present = |name: &str| {
            let name =
                renamed.iter().find(|(old, _)| old.eq_ignore_ascii_case(name)).map_or(name, |(_, new)| new);
            devices.iter().find(|device| device.name.eq_ignore_ascii_case(name))
        };
        let (budgets, overrides) =
            (self.settings.get(&keys::MEMORY_BUDGET), self.settings.get(&keys::OVERRIDE_TENSOR));
        let mut new_budgets = Vec::new();
        for (name, bytes) in lists::budgets(&budgets).unwrap_or_default() {
            if present(name).is_none() {
                self.warnings
                    .push(format!("The setting memory-budget names {name}, but no such device was found."));
            }
            new_budgets.push(format!(
                "{}:{}",
                present(name).map_or(name, |device| &device.name),
                bytes / crate::units::MIB
            ));
        }
        let mut new_overrides = Vec::new();
        for (pattern, name) in lists::overrides(&overrides).unwrap_or_default() {
            let Some(device) =
                present(name).filter(|device| device.name == CPU || self.gpus.contains(device))
            else {
                let message = format!("override-tensor names {name}, which is not among the devices in use.");
                let fix = Fix::new("Remove the tensor overrides", &keys::OVERRIDE_TENSOR, "");
                return Err(Failure::new(Code::InvalidSetting, message).with_fix(fix));
            };
            new_overrides.push(format!("{pattern}={}", device.name));
        }
        for (key, items) in [(&keys::MEMORY_BUDGET, new_budgets), (&keys::OVERRIDE_TENSOR, new_overrides)] {
            if !renamed.is_empty() && !items.is_empty() {
                self.settings.set(key.spec.key, items.join(",").as_str().into())?;
            }
        }
        Ok(())
    }
}

/// Adds its address to each card that the settings name, so that a preset finds it again.
pub fn pin_devices(settings: &Settings, devices: &[Device]) -> Settings {
    let pin = |wanted: &DeviceRef| {
        let known = find(wanted, devices).and_then(|device| device.pci_address.as_deref());
        wanted
            .pci_address
            .or(known)
            .map_or(wanted.name.to_owned(), |address| format!("{}@{address}", wanted.name))
    };
    let keys = [&keys::DEVICE, &keys::SPEC_DRAFT_DEVICE].into_iter().filter(|key| settings.is_set(&key.spec));
    keys.fold(settings.clone(), |pinned, key| {
        let text = settings.get(key);
        let items: Vec<_> = lists::devices(&text).unwrap_or_default().iter().map(pin).collect();
        pinned.with(key, items.join(",").as_str())
    })
}
