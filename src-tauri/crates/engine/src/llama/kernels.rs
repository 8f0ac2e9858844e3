//! Times the kernels from which speed is predicted. Each is built from the operations that llama.cpp would use.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use llama_cpp_sys_4 as sys;
use plimsoll_core::memory::GPU_BACKENDS;
use plimsoll_core::speed::{Heads, Kernel, Run, Timing};
use plimsoll_core::units::MIB;

use super::context_params::cache_type;
use super::devices::Handle;
use super::graph::{Graph, MOST_NODES, Tensor};
use crate::os;

/// One token waits for memory, so its kernel goes through more than the largest caches hold.
const UNCACHED_BYTES: usize = 192 * MIB as usize;
/// A batch waits for arithmetic. This many multiplications keep a device busy for a moment.
const BATCH_OPERATIONS: usize = 1 << 30;
const LEAST_TIME: Duration = Duration::from_millis(120);
/// Waiting for a card can take 0.2 ms, as long as a whole graph does. A model waits only once for each token, so a card
/// is given rounds of a graph that last this long together.
const LEAST_GPU_RUN: Duration = Duration::from_millis(10);
const MOST_ROUNDS: u32 = 32;
const LEAST_RUNS: usize = 3;
const MOST_SPELLS: u32 = 8;
/// Threads spin while they wait for each other, so any time that they lack went to other programs.
const UNDISTURBED_SHARE: f64 = 0.8;
const EXPERTS: i64 = 8;
const EXPERTS_USED: i64 = 4;

/// None if the device has no memory or no kernel for it, or if `abort` is set meanwhile.
pub fn time(device: &Handle, run: &Run, abort: &Arc<AtomicBool>) -> Option<Timing> {
    let timing = time_as_asked(device, run, abort)?;
    if !timing.was_disturbed || run.threads <= 1 {
        return Some(timing);
    }
    // Threads that have lost a core wait for each other at every operation, which can take fifty times as long as one
    // thread alone would.
    let alone = time_as_asked(device, &Run { threads: 1, ..run.clone() }, abort)?;
    Some(Timing { seconds: timing.seconds.min(alone.seconds), ..timing })
}

fn time_as_asked(device: &Handle, run: &Run, abort: &Arc<AtomicBool>) -> Option<Timing> {
    let mut graph = Graph::new(device, run.threads, abort)?;
    // SAFETY: each builder uses only tensors of this graph, in shapes that their operations take.
    let copies = unsafe {
        match run.kernel {
            Kernel::Matmul { kind, side, tokens, is_routed, may_repack } => {
                let shape = (kind as sys::ggml_type, side.into(), tokens.into());
                matmul(&mut graph, shape, is_routed, may_repack)?
            }
            Kernel::Attention { heads, ref cache_types, is_flash, cells, tokens } => {
                attention(&mut graph, heads, cache_types, is_flash, (cells.into(), tokens.into()))?
            }
            Kernel::Layer { tokens } => layers(&mut graph, tokens.into())?,
            Kernel::Exchange => return transfer(graph, 4096, false),
            Kernel::Upload { is_pinned } => return transfer(graph, Kernel::UPLOAD_BYTES as usize, is_pinned),
        }
    };
    let is_gpu = GPU_BACKENDS.iter().any(|(backend, _)| *backend == device.backend());
    let rounds = if is_gpu { rounds_of(&graph)? } else { 1 };
    let timing = repeat(run.threads, || graph.compute(rounds))?;
    Some(Timing { seconds: timing.seconds / f64::from(rounds) / copies as f64, ..timing })
}

fn rounds_of(graph: &Graph) -> Option<u32> {
    // The driver compiles its kernels in the first.
    graph.compute(1)?;
    let started = Instant::now();
    graph.compute(1)?;
    Some((LEAST_GPU_RUN.div_duration_f64(started.elapsed()) as u32).clamp(1, MOST_ROUNDS))
}

/// The median of the first spell that no other program disturbs, or else the quickest run of all.
fn repeat(threads: u32, mut work: impl FnMut() -> Option<()>) -> Option<Timing> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from).min(threads as usize);
    let mut quickest = Duration::MAX;
    // This one warms things up.
    work()?;
    for _ in 0..MOST_SPELLS {
        let (started, used, mut times) = (Instant::now(), os::processor_seconds(), Vec::new());
        while times.len() < LEAST_RUNS || started.elapsed() < LEAST_TIME {
            let start = Instant::now();
            work()?;
            times.push(start.elapsed());
        }
        let share = (os::processor_seconds() - used) / started.elapsed().as_secs_f64();
        times.sort_unstable();
        if share >= UNDISTURBED_SHARE * cores as f64 {
            return Some(Timing { seconds: times[times.len() / 2].as_secs_f64(), was_disturbed: false });
        }
        quickest = quickest.min(times[0]);
        if started.elapsed() > LEAST_TIME * MOST_SPELLS {
            break;
        }
    }
    Some(Timing { seconds: quickest.as_secs_f64(), was_disturbed: true })
}

/// How many copies of an operation make one graph.
fn copies(bytes: usize, operations: i64, tokens: i64) -> usize {
    let uncached = UNCACHED_BYTES.div_ceil(bytes);
    let enough = if tokens == 1 { uncached } else { BATCH_OPERATIONS.div_ceil(operations as usize).max(2) };
    enough.min(uncached).min(MOST_NODES / 2)
}

/// Gives the number of matrices that a run computes with. Each takes the product of the last, as in a model. Otherwise
/// a GPU would run them side by side, and no core would have to fetch what another has written.
unsafe fn matmul(
    graph: &mut Graph,
    (kind, side, tokens): (sys::ggml_type, i64, i64),
    is_routed: bool,
    may_repack: bool,
) -> Option<usize> {
    // Each expert gets `tokens`.
    let (experts, woken, columns) = match (is_routed, tokens) {
        (false, _) => (1, 1, tokens),
        (true, 1) => (EXPERTS_USED, EXPERTS_USED, 1),
        (true, _) => (EXPERTS, EXPERTS, tokens * EXPERTS / EXPERTS_USED),
    };
    // SAFETY: the caller's promise.
    unsafe {
        let count = copies(
            sys::ggml_row_size(kind, side) * (side * woken) as usize,
            side * side * tokens * woken,
            tokens,
        );
        let choices = sys::ggml_new_tensor_2d(graph.inputs, sys::GGML_TYPE_I32, EXPERTS_USED, columns);
        let mut input = match is_routed {
            true => sys::ggml_new_tensor_3d(graph.inputs, sys::GGML_TYPE_F32, side, 1, columns),
            false => sys::ggml_new_tensor_2d(graph.inputs, sys::GGML_TYPE_F32, side, columns),
        };
        let mut repacking = None;
        for copy in 0..count {
            let weight = sys::ggml_new_tensor_3d(graph.weights, kind, side, side, experts);
            let product = match is_routed {
                true => sys::ggml_mul_mat_id(graph.operations, weight, input, choices),
                false => sys::ggml_mul_mat(graph.operations, weight, input),
            };
            if copy == 0 && may_repack {
                repacking = graph.repacking_for(weight, product);
            }
            graph.add(product);
            input = product;
        }
        graph.allocate(repacking)?;
        graph.set(
            choices,
            &(0..EXPERTS_USED * columns).map(|place| (place % experts) as i32).collect::<Vec<_>>(),
        );
        Some(count * woken as usize)
    }
}

/// Gives the number of layers that a run attends in.
unsafe fn attention(
    graph: &mut Graph,
    heads: Heads,
    cache_types: &[String; 2],
    is_flash: bool,
    (cells, tokens): (i64, i64),
) -> Option<usize> {
    let [queries, keys, key_size, value_size] =
        [heads.queries, heads.keys, heads.key_size, heads.value_size].map(i64::from);
    // llama.cpp casts an f32 cache to f16 for flash attention.
    let [key_type, value_type] =
        cache_types.each_ref().map(|name| cache_type(if name == "f32" && is_flash { "f16" } else { name }));
    let (Graph { inputs, operations: context, .. }, scale) = (&*graph, 1.0 / (key_size as f32).sqrt());
    let (inputs, context) = (*inputs, *context);
    // SAFETY: the caller's promise.
    unsafe {
        if key_size % sys::ggml_blck_size(key_type) != 0 || value_size % sys::ggml_blck_size(value_type) != 0
        {
            return None;
        }
        let by_head = |kind, size, heads, rows| -> Tensor {
            sys::ggml_permute(context, sys::ggml_new_tensor_3d(inputs, kind, size, heads, rows), 0, 2, 1, 3)
        };
        let bytes = (sys::ggml_row_size(key_type, key_size) + sys::ggml_row_size(value_type, value_size))
            * (keys * cells) as usize;
        let count =
            copies(bytes, 8 * tokens * cells * queries * (key_size + value_size), tokens).min(MOST_NODES / 8);
        let query = by_head(sys::GGML_TYPE_F32, key_size, queries, tokens);
        let mask_type = if is_flash { sys::GGML_TYPE_F16 } else { sys::GGML_TYPE_F32 };
        let mask = sys::ggml_new_tensor_2d(inputs, mask_type, cells, tokens);
        for _ in 0..count {
            let key = by_head(key_type, key_size, keys, cells);
            let attended = if is_flash {
                let value = by_head(value_type, value_size, keys, cells);
                let attended = sys::ggml_flash_attn_ext(context, query, key, value, mask, scale, 0.0, 0.0);
                sys::ggml_prec_set_acc(attended, sys::GGML_PREC_F32);
                attended
            } else {
                let weights =
                    sys::ggml_soft_max_ext(context, sys::ggml_mul_mat(context, key, query), mask, scale, 0.0);
                sys::ggml_mul_mat(
                    context,
                    sys::ggml_new_tensor_3d(inputs, value_type, cells, value_size, keys),
                    weights,
                )
            };
            graph.add(attended);
        }
        graph.allocate(None)?;
        Some(count)
    }
}

/// Gives the number of layers in a run.
unsafe fn layers(graph: &mut Graph, tokens: i64) -> Option<usize> {
    const LAYERS: usize = 8;
    const HEAD_SIZE: i64 = 64;
    let ([hidden, inner], context) = (Kernel::LAYER_WIDTHS.map(i64::from), graph.operations);
    // SAFETY: the caller's promise.
    unsafe {
        let inputs = graph.inputs;
        let input = |width, rows| sys::ggml_new_tensor_2d(inputs, sys::GGML_TYPE_F32, width, rows);
        let (scale, gate, mut state) = (input(hidden, 1), input(inner, tokens), input(hidden, tokens));
        let positions = sys::ggml_new_tensor_1d(inputs, sys::GGML_TYPE_I32, tokens);
        let cache = sys::ggml_new_tensor_2d(inputs, sys::GGML_TYPE_F16, hidden, tokens);
        let normed = |state| sys::ggml_mul(context, sys::ggml_rms_norm(context, state, 1e-5), scale);
        let rotated = |state| {
            let by_head = sys::ggml_reshape_3d(context, state, HEAD_SIZE, hidden / HEAD_SIZE, tokens);
            sys::ggml_reshape_2d(
                context,
                sys::ggml_rope(context, by_head, positions, HEAD_SIZE as i32, 0),
                hidden,
                tokens,
            )
        };
        for _ in 0..LAYERS {
            let attending = normed(state);
            graph.add(sys::ggml_cpy(context, rotated(attending), cache));
            graph.add(sys::ggml_cpy(context, attending, cache));
            state = sys::ggml_add(context, state, rotated(attending));
            graph.add(sys::ggml_swiglu_split(context, gate, gate));
            state = sys::ggml_add(context, state, normed(state));
            graph.add(state);
        }
        graph.allocate(None)?;
        graph.set(positions, &(0..tokens as i32).collect::<Vec<_>>());
    }
    Some(LAYERS)
}

/// Sends `bytes` to the device, and waits for a result that needs them.
unsafe fn transfer(mut graph: Graph, bytes: usize, is_pinned: bool) -> Option<Timing> {
    let pageable = vec![1_u8; bytes];
    // SAFETY: the caller's promise. Either source has `bytes`, and lives as long as the graph.
    unsafe {
        let target = sys::ggml_new_tensor_1d(graph.inputs, sys::GGML_TYPE_F32, bytes as i64 / 4);
        graph.add(sys::ggml_scale(
            graph.operations,
            sys::ggml_view_1d(graph.operations, target, 256, 0),
            1.0,
        ));
        graph.allocate(None)?;
        let source = is_pinned.then(|| graph.pinned_memory(bytes)).flatten().unwrap_or(pageable.as_ptr());
        repeat(0, || {
            sys::ggml_backend_tensor_set_async(graph.backend, target, source.cast(), 0, bytes);
            graph.compute(1)
        })
    }
}
