//! Counts the work of a batch, tensor by tensor.

use super::route::Route;
use super::{Anatomy, Attention, Kernel, Matrix, Run, Work};
use crate::memory::{Device, DeviceKind};
use crate::model::ModelInfo;
use crate::plan::CONTEXT_STEP;
use crate::units::MIB;
use crate::{Settings, keys, rules};

/// Less stays in the processor's cache, where none of the kernels' times holds.
const LEAST_BYTES: u64 = 32 * MIB;
/// From this many tokens on, a local GPU fetches the weights that are in RAM, and computes with them itself.
const FETCHING_TOKENS: u32 = 32;
const SMALL_SIDE: u32 = 512;
/// About what one expert gets of a batch.
const FEW_TOKENS: u32 = 16;
/// What attention costs one token even in an empty context, and what rotating into one quantized cache adds, as
/// multiples of a layer's small operations. Both are fitted to SmolLM2-135M and 360M on a CPU.
const EMPTY_ATTENTION: f64 = 2.5;
const ROTATION: f64 = 0.5;
/// It has not been fitted on a GPU. The one card that was tried wrote faster than predicted, so it is lower there.
const EMPTY_ATTENTION_ON_GPU: f64 = 1.5;
/// Updating a recurrent state takes about twice as many small operations as the rest of a layer.
const RECURRENCE: f64 = 2.0;
/// Picking a token goes over the vocabulary a few times. This is from the gap to llama-bench, which picks none.
const SAMPLING_SECONDS_PER_ENTRY: f64 = 2.5e-9;

pub struct Predictor<'a> {
    model: &'a ModelInfo,
    anatomy: &'a Anatomy,
    settings: &'a Settings,
    route: Route<'a>,
    /// The local GPU that takes over the CPU's part of a large batch.
    helper: Option<&'a Device>,
    may_repack: bool,
    /// The share of the experts in RAM that the GPU's cache has room for. None with no such cache.
    cached_share: Option<f64>,
}

/// The kernels that are large enough to keep a device busy, and small enough to be timed in a moment.
struct Sizes {
    side: u32,
    /// A card is done with one token's smaller matrix so soon that starting it takes a third of the time.
    side_for_one: u32,
    tokens: u32,
    cells: u32,
}

/// The work of one batch, as it is counted.
struct Tally<'a> {
    work: Work,
    tokens: u32,
    threads: u32,
    /// Where the last operation ran.
    at: &'a Device,
}

impl<'a> Predictor<'a> {
    /// For resolved settings. None if there is no telling.
    pub fn new(model: &'a ModelInfo, settings: &'a Settings, devices: &'a [Device]) -> Option<Self> {
        let anatomy = &*model.anatomy;
        if anatomy.matrices.iter().map(|matrix| matrix.bytes).sum::<u64>() < LEAST_BYTES {
            return None;
        }
        let route = Route::new(model, settings, devices)?;
        // Timing one would take minutes.
        if route.gpus.iter().any(|gpu| gpu.kind == DeviceKind::Software) {
            return None;
        }
        let helper = route.gpus.iter().copied().find(|gpu| gpu.kind.is_card());
        let in_ram =
            anatomy.matrices.iter().filter(|it| it.is_routed && route.of_matrix(it).kind == DeviceKind::Cpu);
        let cache_bytes = u64::from(settings.get(&keys::MOE_CACHE_MIB)) * MIB;
        let cached_share = (cache_bytes > 0)
            .then(|| (cache_bytes as f64 / in_ram.map(|it| it.bytes).sum::<u64>() as f64).min(1.0));
        // Beside a card, weights stay in a form that it can fetch.
        let may_repack = settings.get(&keys::REPACK) != "off" && helper.is_none();
        Some(Self { model, anatomy, settings, route, helper, may_repack, cached_share })
    }

    pub fn micro_batch(&self) -> u32 {
        rules::micro_batch(self.settings)
    }

    /// One token, after `depth` others.
    pub fn writing(&self, depth: u32) -> Work {
        let other_seconds = f64::from(self.model.vocabulary.size) * SAMPLING_SECONDS_PER_ENTRY;
        Work { other_seconds, ..self.batch(depth, 1) }
    }

    /// A prompt of `tokens`, after `depth` others.
    pub fn reading(&self, depth: u32, tokens: u32) -> Work {
        let piece = rules::prompt_piece(self.settings, self.model.has_experts, tokens);
        let batch = piece
            .filter(|_| rules::slots(self.settings) > 1)
            .unwrap_or(self.micro_batch())
            .min(tokens)
            .max(1);
        // The one in the middle stands for all.
        self.batch(depth + tokens.saturating_sub(batch) / 2, batch)
            .times(f64::from(tokens) / f64::from(batch))
    }

    fn batch(&self, depth: u32, tokens: u32) -> Work {
        let threads =
            self.settings.get(if tokens == 1 { &keys::THREADS } else { &keys::THREADS_BATCH }).unwrap_or(1);
        let mut tally = Tally { work: Work::default(), tokens, threads, at: self.route.cpu };
        let is_cache_in_ram = !self.settings.get(&keys::KV_OFFLOAD);
        for matrices in self.anatomy.matrices.chunk_by(|one, other| one.layer == other.layer) {
            let layer = matrices[0].layer;
            let holder = self.route.of_layer(layer);
            if layer.is_some() {
                self.count_small_operations(&mut tally, self.worker(holder, tokens), matrices);
            }
            if let Some(attention) = self.anatomy.attention.iter().find(|it| Some(it.layer) == layer) {
                let device = if is_cache_in_ram { self.route.cpu } else { holder };
                self.count_attention(&mut tally, device, attention, depth);
            }
            matrices.iter().for_each(|matrix| self.count_matrix(&mut tally, matrix));
        }
        if tally.at.kind != DeviceKind::Cpu {
            tally.transfer(tally.at, 4.0 * f64::from(self.model.vocabulary.size), true);
        }
        tally.work
    }

    fn worker(&self, holder: &'a Device, tokens: u32) -> &'a Device {
        self.helper.filter(|_| holder.kind == DeviceKind::Cpu && tokens >= FETCHING_TOKENS).unwrap_or(holder)
    }

    fn count_small_operations(&self, tally: &mut Tally<'a>, device: &'a Device, matrices: &[Matrix]) {
        self.go_to(tally, device);
        // Choosing and weighing experts takes about as many operations again.
        let is_routed = matrices.iter().any(|matrix| matrix.is_routed);
        let is_recurrent = matrices.iter().any(|matrix| matrix.name.contains(".ssm_"));
        let layers = if is_recurrent { 1.0 + RECURRENCE } else { 1.0 };
        if tally.tokens < FETCHING_TOKENS {
            return tally.add(device, Kernel::Layer { tokens: 1 }, layers + f64::from(is_routed));
        }
        let (hidden, used) = (f64::from(self.model.hidden_size), f64::from(self.anatomy.experts_used));
        let inner =
            |it: &Matrix| if it.is_routed { used * (it.columns as f64 + hidden) } else { it.columns as f64 };
        let inner: f64 = matrices.iter().filter(|matrix| matrix.name.contains("ffn_down")).map(inner).sum();
        let [own_hidden, own_inner] = Kernel::LAYER_WIDTHS.map(f64::from);
        let (tokens, width) =
            (Sizes::of(device).tokens, (4.0 * hidden + inner) / (4.0 * own_hidden + own_inner));
        tally.add(
            device,
            Kernel::Layer { tokens },
            layers * width * f64::from(tally.tokens) / f64::from(tokens),
        );
    }

    fn count_attention(&self, tally: &mut Tally<'a>, device: &'a Device, attention: &Attention, depth: u32) {
        self.go_to(tally, device);
        let (is_flash, sizes) = (self.settings.get(&keys::FLASH_ATTN) != "off", Sizes::of(device));
        // Flash attention passes over the cells that a token may not see.
        let seen = match (is_flash, attention.window.unwrap_or(u32::MAX)) {
            (true, window) => (depth + tally.tokens.div_ceil(2)).min(window),
            (false, window) => (depth.min(window) + tally.tokens).next_multiple_of(CONTEXT_STEP),
        };
        let (tokens, cells) = if tally.tokens < FETCHING_TOKENS {
            (1, sizes.cells)
        } else {
            (sizes.tokens / 2, sizes.cells / 2)
        };
        let cache_types = [&keys::CACHE_TYPE_K, &keys::CACHE_TYPE_V].map(|key| self.settings.get(key));
        if tally.tokens == 1 {
            let rotated = cache_types.iter().filter(|kind| !kind.contains("f16") && *kind != "f32").count();
            let empty = if device.kind == DeviceKind::Cpu { EMPTY_ATTENTION } else { EMPTY_ATTENTION_ON_GPU };
            tally.add(device, Kernel::Layer { tokens: 1 }, empty + ROTATION * rotated as f64);
        }
        let count = f64::from(seen) / f64::from(cells) * f64::from(tally.tokens) / f64::from(tokens);
        tally.add(
            device,
            Kernel::Attention { heads: attention.heads, cache_types, is_flash, cells, tokens },
            count,
        );
    }

    fn count_matrix(&self, tally: &mut Tally<'a>, matrix: &Matrix) {
        // After the last attention, only the token whose logits are wanted goes on.
        let last = self.model.layers.saturating_sub(self.model.mtp_layers + 1);
        let is_final = matrix.layer.is_none_or(|layer| layer == last && matrix.name.contains("ffn_"));
        let tokens = if is_final { 1 } else { tally.tokens };
        let (experts, used) = (f64::from(self.anatomy.experts), f64::from(self.anatomy.experts_used));
        let (woken, tokens_each, share) = match matrix.is_routed {
            true => {
                let share = 1.0 - (1.0 - used / experts).powi(tokens as i32);
                (experts * share, f64::from(tokens) * used / (experts * share), share)
            }
            false => (1.0, f64::from(tokens), 1.0),
        };
        let (holder, of_layer) = (self.route.of_matrix(matrix), self.route.of_layer(matrix.layer));
        // The cache is taken to hold the experts that are asked for no more often than any others.
        let cached = self.cached_share.filter(|_| matrix.is_routed && holder.kind == DeviceKind::Cpu);
        let cached = cached.filter(|_| of_layer.kind != DeviceKind::Cpu);
        let device = if cached.is_some() && tokens <= FETCHING_TOKENS {
            of_layer
        } else {
            self.worker(holder, tokens)
        };
        self.go_to(tally, device);
        if device.name != holder.name {
            let is_pinned =
                !["auto", "mmap", "mmap+mlock"].contains(&self.settings.get(&keys::LOAD_MODE).as_str());
            tally.transfer(device, matrix.bytes as f64 * share * (1.0 - cached.unwrap_or(0.0)), is_pinned);
        }
        let sizes = Sizes::of(device);
        let may_repack = self.may_repack && device.kind == DeviceKind::Cpu;
        for (tokens, by_tokens) in sizes.nearest_batches(tokens_each) {
            for (side, by_shape) in sizes.nearest_sides(matrix, tokens) {
                let kernel = Kernel::Matmul {
                    kind: matrix.kind,
                    side,
                    tokens,
                    is_routed: matrix.is_routed,
                    may_repack,
                };
                tally.add(device, kernel, woken * by_tokens * by_shape);
            }
        }
    }

    /// The hidden state follows the work from device to device.
    fn go_to(&self, tally: &mut Tally<'a>, device: &'a Device) {
        let left = std::mem::replace(&mut tally.at, device);
        if left.name == device.name {
            return;
        }
        for gpu in [left, device].into_iter().filter(|it| it.kind != DeviceKind::Cpu) {
            tally.add(gpu, Kernel::Exchange, 0.5);
            tally.transfer(gpu, 4.0 * f64::from(self.model.hidden_size) * f64::from(tally.tokens), true);
        }
    }
}

impl Tally<'_> {
    fn add(&mut self, device: &Device, kernel: Kernel, count: f64) {
        let threads = if device.kind == DeviceKind::Cpu { self.threads } else { 0 };
        self.work.add(Run { device: device.name.clone(), threads, kernel }, count);
    }

    fn transfer(&mut self, device: &Device, bytes: f64, is_pinned: bool) {
        self.add(device, Kernel::Upload { is_pinned }, bytes / Kernel::UPLOAD_BYTES as f64);
    }
}

impl Sizes {
    fn of(device: &Device) -> Self {
        match device.kind {
            DeviceKind::Discrete => Self { side: 4096, side_for_one: 8192, tokens: 512, cells: 8192 },
            _ => Self { side: 2048, side_for_one: 2048, tokens: 128, cells: 2048 },
        }
    }

    /// The batches that are timed, and how many of each take as long as one of `tokens`.
    fn nearest_batches(&self, tokens: f64) -> [(u32, f64); 2] {
        let (fewer, more) =
            if tokens < f64::from(FEW_TOKENS) { (1, FEW_TOKENS) } else { (FEW_TOKENS, self.tokens) };
        match (tokens - f64::from(fewer)) / f64::from(more - fewer) {
            ..1e-9 => [(fewer, 1.0), (more, 0.0)],
            1.0.. => [(fewer, 0.0), (more, tokens / f64::from(more))],
            share => [(fewer, 1.0 - share), (more, share)],
        }
    }

    /// The same for the sides of `matrix`. Beyond its values, one token pays for each matrix, and a batch for the
    /// lengths of what goes in and comes out.
    fn nearest_sides(&self, matrix: &Matrix, tokens: u32) -> [(u32, f64); 2] {
        let extra = |rows: f64, columns: f64| {
            if tokens == 1 { 1.0 / (rows * columns) } else { 1.0 / rows + 1.0 / columns }
        };
        let (rows, columns) = (matrix.rows as f64, matrix.columns as f64);
        let side = if tokens == 1 && !matrix.is_routed { self.side_for_one } else { self.side };
        let [small, large] = [SMALL_SIDE, side].map(f64::from);
        let share =
            (extra(rows, columns) - extra(large, large)) / (extra(small, small) - extra(large, large));
        let values = rows * columns;
        [
            (SMALL_SIDE, share.clamp(0.0, 1.0) * values / (small * small)),
            (side, (1.0 - share).clamp(0.0, 1.0) * values / (large * large)),
        ]
    }
}
