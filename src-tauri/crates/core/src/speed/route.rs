//! Which device holds each layer and each tensor, by llama.cpp's own rules.

use regex::Regex;

use super::Matrix;
use crate::memory::{CPU, Device};
use crate::model::ModelInfo;
use crate::settings::{Layers, lists};
use crate::{Settings, keys};

pub(super) struct Route<'a> {
    pub cpu: &'a Device,
    /// In the order of the setting `device`.
    pub gpus: Vec<&'a Device>,
    /// For each layer, and then for the output.
    layers: Vec<&'a Device>,
    overrides: Vec<(Regex, &'a Device)>,
    layers_with_cpu_experts: u32,
}

impl<'a> Route<'a> {
    /// For resolved settings. None if they name a device that is not there, or a pattern that only llama.cpp can read.
    pub fn new(model: &ModelInfo, settings: &Settings, devices: &'a [Device]) -> Option<Self> {
        let find = |name: &str| devices.iter().find(|device| device.name.eq_ignore_ascii_case(name));
        let (cpu, names) = (find(CPU)?, settings.get(&keys::DEVICE));
        let mut gpus: Vec<_> =
            names.split(',').filter(|name| *name != "none").map(find).collect::<Option<_>>()?;
        if settings.get(&keys::SPLIT_MODE) == "none" && !gpus.is_empty() {
            gpus = vec![*gpus.get(settings.get(&keys::MAIN_GPU) as usize)?];
        }
        let given =
            lists::shares(&settings.get(&keys::TENSOR_SPLIT)).filter(|it| !it.is_empty() && gpus.len() > 1);
        let mut shares = given.unwrap_or(vec![1.0; gpus.len()]);
        shares.resize(gpus.len(), 0.0);
        let slots = model.layers + 1;
        let on_gpus = match settings.get(&keys::N_GPU_LAYERS) {
            Layers::Count(count) => count.min(slots),
            Layers::Auto | Layers::All => slots,
        };
        let holder = |layer: u32| {
            let position = (layer + on_gpus).checked_sub(slots)? as f32 / on_gpus as f32;
            let end = |gpu: usize| shares[..=gpu].iter().sum::<f32>() / shares.iter().sum::<f32>();
            (0..gpus.len()).find(|gpu| end(*gpu) > position).map(|gpu| gpus[gpu])
        };
        let layers = (0..slots).map(|layer| holder(layer).unwrap_or(cpu)).collect();
        let overrides = settings.get(&keys::OVERRIDE_TENSOR);
        let overrides = lists::overrides(&overrides).unwrap_or_default().into_iter();
        let overrides = overrides
            .map(|(pattern, name)| Regex::new(pattern).ok().zip(find(name)))
            .collect::<Option<_>>()?;
        let layers_with_cpu_experts =
            if settings.get(&keys::CPU_MOE) { slots } else { settings.get(&keys::N_CPU_MOE).unwrap_or(0) };
        Some(Self { cpu, gpus, layers, overrides, layers_with_cpu_experts })
    }

    /// With None, of the output.
    pub fn of_layer(&self, layer: Option<u32>) -> &'a Device {
        layer.and_then(|layer| self.layers.get(layer as usize)).or(self.layers.last()).unwrap_or(&self.cpu)
    }

    pub fn of_matrix(&self, matrix: &Matrix) -> &'a Device {
        match self.overrides.iter().find(|(pattern, _)| pattern.is_match(&matrix.name)) {
            Some((_, device)) => device,
            None if matrix.is_routed && matrix.layer < Some(self.layers_with_cpu_experts) => self.cpu,
            None => self.of_layer(matrix.layer),
        }
    }
}
