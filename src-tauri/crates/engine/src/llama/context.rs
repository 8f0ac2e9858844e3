//! A llama.cpp context that holds a sequence in each of its slots.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use llama_cpp_sys_4 as sys;
use plimsoll_contexts::Slot;
use plimsoll_core::memory::{Allocation, CPU};

use plimsoll_core::Settings;
use plimsoll_core::speculation::Drafter;

use super::context_params::params;
use super::{Devices, Model, Token, owned_text};
use crate::activity::{self, Timings};
use crate::error::{Error, Result};

pub struct Context {
    pub(super) raw: NonNull<sys::llama_context>,
    pub model: Rc<Model>,
    /// How many tokens of its last batch it can take back without a snapshot. Only a recurrent state has a limit.
    pub free_rollback: usize,
    /// A copy of the recurrent state. The buffer is kept, as it can be hundreds of MiB.
    pub(super) snapshot: Vec<u8>,
    /// The most logits that one batch may ask for.
    pub most_outputs: usize,
    pub timings: Timings,
    /// Whether the cells have only been appended to since they were empty, and all by `first_slot`.
    pub(super) is_in_order: bool,
    pub(super) first_slot: Option<Slot>,
    pub(super) cache_types: (sys::ggml_type, sys::ggml_type),
}

/// What differs between a target's context and its drafter's.
pub struct ContextOptions<'a> {
    pub cache_type_k: String,
    pub cache_type_v: String,
    pub role: Role<'a>,
}

pub enum Role<'a> {
    Target {
        /// The most logits that one batch may ask for. It sizes the compute buffer, and more aborts.
        outputs: u32,
        /// How many tokens of the last batch a recurrent state can go back by itself.
        state_snapshots: u32,
    },
    /// It may borrow from `target`, which must outlive it.
    Drafter { target: &'a Context, kind: Drafter, outputs: u32 },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outputs {
    Last,
    All,
}

/// What one sequence adds in a batch.
pub struct Segment<'a> {
    pub slot: Slot,
    /// Of its first token.
    pub position: usize,
    pub tokens: &'a [Token],
    pub outputs: Outputs,
}

#[derive(PartialEq)]
pub enum Decoded {
    Whole,
    /// A recurrent state or a sliding window is now corrupt.
    Aborted,
}

impl Context {
    pub fn new(model: Rc<Model>, settings: &Settings, options: &ContextOptions) -> Result<Self> {
        Self::with_params(model, params(settings, options)?, &options.role)
    }

    pub(super) fn with_params(
        model: Rc<Model>,
        params: sys::llama_context_params,
        role: &Role,
    ) -> Result<Self> {
        let cache_types = (params.type_k, params.type_v);
        // SAFETY: the context keeps the model alive, and `Contexts` drops a drafter before its target.
        let raw = unsafe { sys::llama_init_from_model(model.raw.as_ptr(), params) };
        let raw = NonNull::new(raw).ok_or_else(|| Error::broke("llama.cpp could not create the context"))?;
        // SAFETY: the context is live.
        let own_snapshots = unsafe { sys::llama_n_rs_seq(raw.as_ptr()) } as usize;
        // MTP layers are plain attention, also in a hybrid model.
        let is_mtp = matches!(role, Role::Drafter { kind: Drafter::Mtp, .. });
        let free_rollback = if model.has_recurrent_state() && !is_mtp { own_snapshots } else { usize::MAX };
        let (Role::Target { outputs, .. } | Role::Drafter { outputs, .. }) = *role;
        // SAFETY: the context is live, and the callback takes null.
        unsafe { sys::llama_set_abort_callback(raw.as_ptr(), Some(after_node), ptr::null_mut()) };
        let (most_outputs, timings) = (outputs as usize, Timings::default());
        Ok(Self {
            raw,
            model,
            free_rollback,
            snapshot: Vec::new(),
            most_outputs,
            timings,
            is_in_order: true,
            cache_types,
            first_slot: None,
        })
    }

    pub fn capacity(&self) -> usize {
        // SAFETY: the context is live, here and in every call below.
        unsafe { sys::llama_n_ctx(self.raw.as_ptr()) as usize }
    }

    /// The batch and micro-batch sizes.
    pub fn batch_sizes(&self) -> (usize, usize) {
        // SAFETY: the context is live.
        unsafe {
            (sys::llama_n_batch(self.raw.as_ptr()) as usize, sys::llama_n_ubatch(self.raw.as_ptr()) as usize)
        }
    }

    /// llama.cpp rehearses all micro-batches of a batch first. Where a sliding window's cells are out of
    /// order, the later ones then purge cells that the first still needs, and the output is silently wrong.
    pub fn largest_safe_batch(&self) -> usize {
        let (batch, micro_batch) = self.batch_sizes();
        if self.is_in_order || self.model.n_swa() == 0 { batch } else { micro_batch }
    }

    /// Appends `segments`, which must fit in one batch, and waits for the result.
    pub fn decode(&mut self, segments: &[Segment], abort: Option<&AtomicBool>) -> Result<Decoded> {
        self.decode_rows(segments, None, abort)
    }

    /// `rows` take the place of the tokens' own embeddings.
    pub(super) fn decode_rows(
        &mut self,
        segments: &[Segment],
        rows: Option<&mut [f32]>,
        abort: Option<&AtomicBool>,
    ) -> Result<Decoded> {
        let (mut tokens, mut positions, mut slots, mut wanted) = (vec![], vec![], vec![], vec![]);
        for segment in segments {
            self.is_in_order &= *self.first_slot.get_or_insert(segment.slot) == segment.slot;
            for (index, token) in segment.tokens.iter().enumerate() {
                tokens.push(*token);
                positions.push((segment.position + index) as sys::llama_pos);
                slots.push(segment.slot as sys::llama_seq_id);
                wanted.push(i8::from(segment.outputs == Outputs::All || index + 1 == segment.tokens.len()));
            }
        }
        let mut slot_lists: Vec<_> = slots.iter_mut().map(ptr::from_mut).collect();
        let mut slot_counts = vec![1; tokens.len()];
        let (context, started) = (self.raw.as_ptr(), Instant::now());
        activity::expect(self.timings.expected_seconds(tokens.len()));
        // SAFETY: the batch's arrays and the flag outlive the calls, and the flag is taken back again.
        let status = unsafe {
            let mut batch = sys::llama_batch_get_one(tokens.as_mut_ptr(), tokens.len() as i32);
            if let Some(rows) = rows {
                assert_eq!(rows.len(), tokens.len() * self.model.n_embd() as usize);
                (batch.token, batch.embd) = (ptr::null_mut(), rows.as_mut_ptr());
            }
            batch.logits = wanted.as_mut_ptr();
            batch.pos = positions.as_mut_ptr();
            (batch.n_seq_id, batch.seq_id) = (slot_counts.as_mut_ptr(), slot_lists.as_mut_ptr());
            if let Some(flag) = abort {
                sys::llama_set_abort_callback(
                    context,
                    Some(after_node),
                    ptr::from_ref(flag).cast_mut().cast(),
                );
            }
            let status = sys::llama_decode(context, batch);
            sys::llama_synchronize(context);
            if abort.is_some() {
                sys::llama_set_abort_callback(context, Some(after_node), ptr::null_mut());
            }
            status
        };
        activity::expect(0.0);
        match status {
            0 => {
                self.timings.note(tokens.len(), started.elapsed().as_secs_f32());
                Ok(Decoded::Whole)
            }
            2 => Ok(Decoded::Aborted),
            _ => Err(Error::broke(format!("llama_decode returned {status}"))),
        }
    }

    /// Those of the last batch's token at `index`, or with -1 of its last.
    pub fn logits(&self, index: i32) -> Result<&[f32]> {
        // SAFETY: a row has a value for each token, and lasts until the next decode, which needs `&mut self`.
        unsafe {
            let row = NonNull::new(sys::llama_get_logits_ith(self.raw.as_ptr(), index));
            let row = row.ok_or_else(|| Error::broke("the batch gave no logits"))?;
            Ok(std::slice::from_raw_parts(row.as_ptr(), self.model.n_vocab() as usize))
        }
    }

    /// Makes the tokens for which `is_forbidden` holds impossible for the sampler.
    pub fn forbid(&mut self, index: i32, is_forbidden: impl Fn(usize) -> bool) -> Result<()> {
        let length = self.logits(index)?.len();
        // SAFETY: as in `logits`, which has just found the row. llama.cpp hands it out for writing.
        let row = unsafe {
            std::slice::from_raw_parts_mut(sys::llama_get_logits_ith(self.raw.as_ptr(), index), length)
        };
        (0..length).filter(|token| is_forbidden(*token)).for_each(|token| row[token] = f32::NEG_INFINITY);
        Ok(())
    }

    pub fn is_recurrent(&self) -> bool {
        self.free_rollback != usize::MAX
    }

    /// Whether later tokens overwrite what going back would need.
    pub fn forgets(&self) -> bool {
        self.is_recurrent() || self.model.n_swa() > 0
    }

    /// The model's and the context's buffers, by device.
    pub fn allocations(&self, devices: &Devices) -> Vec<Allocation> {
        const MAX_BUFFER_TYPES: usize = 64;
        let empty =
            sys::llama_memory_breakdown_entry { buft_name: [0; 128], model: 0, context: 0, compute: 0 };
        let mut entries = vec![empty; MAX_BUFFER_TYPES];
        // SAFETY: it writes no more entries than it is given.
        let count = unsafe {
            sys::llama_memory_breakdown_collect(self.raw.as_ptr(), entries.as_mut_ptr(), entries.len())
        };
        let mut by_device = BTreeMap::<&str, Allocation>::new();
        for entry in entries.iter().take(count) {
            // SAFETY: llama.cpp ends the name with a NUL.
            let buffer_type = unsafe { owned_text(entry.buft_name.as_ptr()) };
            let name = devices.owner_of(&buffer_type);
            let held = by_device.entry(name).or_insert_with(|| Allocation::on(&[], name));
            held.weights_bytes += entry.model as u64;
            held.cache_bytes += entry.context as u64;
            held.compute_bytes += entry.compute as u64;
            if name == CPU && self.model.is_mapped && !["CPU_REPACK", "AMX"].contains(&buffer_type.as_str()) {
                held.mapped_bytes += entry.model as u64;
            }
        }
        by_device.into_values().collect()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the pointer is ours alone, and is freed once.
        unsafe { sys::llama_free(self.raw.as_ptr()) }
    }
}

/// Says whether to abort.
pub(super) unsafe extern "C" fn after_node(flag: *mut c_void) -> bool {
    activity::count_node();
    // SAFETY: it is null, or whoever set this callback keeps its `AtomicBool` alive.
    unsafe { flag.cast::<AtomicBool>().as_ref() }.is_some_and(|flag| flag.load(Ordering::Relaxed))
}
