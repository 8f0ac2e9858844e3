//! A model's image projector, and the Rust side of projector.cpp.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CString, c_char};
use std::ptr::{self, NonNull};
use std::rc::Rc;

use llama_cpp_sys_4 as sys;
use plimsoll_contexts::Slot;
use plimsoll_core::memory::{CPU, DeviceKind};
use plimsoll_core::settings::Layers;
use plimsoll_core::{Code, Failure, Settings, images, keys, rules};

use super::{Context, Devices, Model, Token, c_string};
use crate::activity;
use crate::error::{Error, Result};

unsafe extern "C" {
    fn plimsoll_projector_bytes(
        path: *const c_char,
        params: &sys::mtmd_context_params,
        device: sys::ggml_backend_dev_t,
    ) -> u64;
    fn plimsoll_projector_limit(
        path: *const c_char,
        params: &sys::mtmd_context_params,
        needs_one_batch: &mut bool,
    ) -> u32;
    fn plimsoll_bitmap_new(file: *const u8, length: usize, with_pixels: bool) -> *mut sys::mtmd_bitmap;
}

/// A large image on a slow CPU takes this long to encode, with no sign of progress.
const ENCODING_SECONDS: f32 = 120.0;

/// A projector's file, and where it goes.
pub struct ProjectorSetup {
    path: CString,
    params: sys::mtmd_context_params,
    gpu: Option<String>,
    /// In tokens. It is 0 if all its images have one size.
    own_limit: u32,
    pub token_cap: Option<u32>,
}

/// What a projector holds when it has been loaded, and when it has read its largest image.
#[derive(Clone, Copy)]
pub struct ProjectorBytes {
    pub at_warm_up: u64,
    pub at_largest: u64,
}

pub struct Projector {
    raw: NonNull<sys::mtmd_context>,
    _model: Rc<Model>,
}

/// An image as the model reads it: one or more pictures, with the tokens that frame them.
pub struct Pieces(*mut sys::mtmd_input_chunks);

pub enum Piece<'a> {
    Tokens(&'a [Token]),
    /// With M-RoPE a picture takes fewer positions than cells.
    Picture {
        cells: usize,
        positions: usize,
        needs_one_batch: bool,
    },
}

impl ProjectorSetup {
    pub fn of(devices: &Devices, settings: &Settings) -> Result<Option<Self>> {
        let Some(path) = settings.get(&keys::MMPROJ) else { return Ok(None) };
        let is_offloaded =
            settings.get(&keys::MMPROJ_OFFLOAD) && settings.get(&keys::N_GPU_LAYERS) != Layers::Count(0);
        let first = if settings.get(&keys::SPLIT_MODE) == "none" { settings.get(&keys::MAIN_GPU) } else { 0 };
        let gpu = devices.named(&settings.get(&keys::DEVICE))?.into_iter().nth(first as usize);
        let gpu = gpu.filter(|gpu| is_offloaded && gpu.describe().kind != DeviceKind::Remote);
        // SAFETY: returns a plain struct.
        let mut params = unsafe { sys::mtmd_context_params_default() };
        (params.use_gpu, params.device) = (gpu.is_some(), gpu.map_or(ptr::null_mut(), |gpu| gpu.raw));
        params.n_threads = settings.get(&keys::THREADS_BATCH).unwrap_or(1) as i32;
        params.print_timings = false;
        let (path, mut needs_one_batch) = (c_string(&crate::os::native_path(&path))?, false);
        // SAFETY: the path outlives the call.
        let own_limit = unsafe { plimsoll_projector_limit(path.as_ptr(), &params, &mut needs_one_batch) };
        let token_cap = images::token_cap(own_limit, needs_one_batch, rules::micro_batch(settings));
        let params = token_cap.map_or(params, |cap| capped(params, cap));
        Ok(Some(Self { path, params, gpu: gpu.map(|gpu| gpu.name.clone()), own_limit, token_cap }))
    }

    /// On `device`, or with null on all.
    fn bytes_on(&self, device: sys::ggml_backend_dev_t) -> ProjectorBytes {
        thread_local! {
            /// A plan makes dozens of dry runs, and each of these takes some ten of the projector.
            static KNOWN: RefCell<HashMap<String, u64>> = RefCell::default();
        }
        // SAFETY: the path outlives the call, and the device is null or lives as long as the process.
        let measure = |params| unsafe { plimsoll_projector_bytes(self.path.as_ptr(), &params, device) };
        let at_warm_up = measure(self.params);
        if self.own_limit == 0 {
            return ProjectorBytes { at_warm_up, at_largest: at_warm_up };
        }
        let tokens = self.token_cap.unwrap_or(self.own_limit);
        let key = format!("{:?} {device:?} {tokens} {at_warm_up}", self.path);
        let at_largest = || images::bytes_at(tokens, |cap| measure(capped(self.params, cap))).max(at_warm_up);
        let at_largest = KNOWN.with_borrow_mut(|known| *known.entry(key).or_insert_with(at_largest));
        ProjectorBytes { at_warm_up, at_largest }
    }

    /// By device.
    pub fn measure(&self) -> Result<Vec<(&str, ProjectorBytes)>> {
        let all = self.bytes_on(ptr::null_mut());
        if all.at_warm_up == 0 {
            let failure = Failure::new(Code::ModelUnsupported, "The engine cannot load this projector.");
            return Err(failure.with_fix(rules::without_projector()).into());
        }
        let Some(gpu) = self.gpu.as_deref() else { return Ok(vec![(CPU, all)]) };
        let on_gpu = self.bytes_on(self.params.device);
        let in_ram = ProjectorBytes {
            at_warm_up: all.at_warm_up.saturating_sub(on_gpu.at_warm_up),
            at_largest: all.at_largest.saturating_sub(on_gpu.at_largest),
        };
        Ok(vec![(CPU, in_ram), (gpu, on_gpu)])
    }

    pub fn load(&self, model: &Rc<Model>) -> Result<Projector> {
        // SAFETY: the path outlives the call, and the projector keeps the model alive.
        let raw = unsafe { sys::mtmd_init_from_file(self.path.as_ptr(), model.raw.as_ptr(), self.params) };
        let raw = NonNull::new(raw).ok_or_else(|| Error::broke("llama.cpp could not load the projector"))?;
        Ok(Projector { raw, _model: Rc::clone(model) })
    }
}

/// A projector does not load if its own least size, which is 256 tokens at most, is above the cap.
fn capped(params: sys::mtmd_context_params, cap: u32) -> sys::mtmd_context_params {
    let image_min_tokens = if cap < 256 { 1 } else { params.image_min_tokens };
    sys::mtmd_context_params { image_max_tokens: cap as i32, image_min_tokens, ..params }
}

impl Projector {
    pub fn takes_images(&self) -> bool {
        // SAFETY: the projector is live.
        unsafe { sys::mtmd_support_vision(self.raw.as_ptr()) }
    }

    /// Without pixels it is quick, and can be counted but not read.
    pub fn cut_up(&self, file: &[u8], with_pixels: bool) -> Result<Pieces> {
        // SAFETY: each pointer is live for its call. The pieces copy what they need of the bitmap.
        unsafe {
            let (pieces, bitmap) = (
                Pieces(sys::mtmd_input_chunks_init()),
                plimsoll_bitmap_new(file.as_ptr(), file.len(), with_pixels),
            );
            let part = sys::mtmd_input_part { text: ptr::null(), bitmap };
            let is_cut = !bitmap.is_null()
                && sys::mtmd_tokenize_from_parts(
                    self.raw.as_ptr(),
                    pieces.0,
                    &ptr::from_ref(&part),
                    1,
                    false,
                ) == 0;
            sys::mtmd_bitmap_free(bitmap);
            let refusal = || {
                Failure::new(
                    Code::InvalidRequest,
                    "An image cannot be read: it is damaged, or too small for this model.",
                )
            };
            is_cut.then_some(pieces).ok_or_else(|| refusal().into())
        }
    }

    pub fn describe<'a>(&self, pieces: &'a Pieces) -> Vec<Piece<'a>> {
        // SAFETY: each index is below the count, and a chunk's tokens live as long as the pieces.
        let piece = |index| unsafe {
            let chunk = sys::mtmd_input_chunks_get(pieces.0, index);
            if sys::mtmd_input_chunk_get_type(chunk) == sys::MTMD_INPUT_CHUNK_TYPE_TEXT {
                let mut count = 0;
                let tokens = sys::mtmd_input_chunk_get_tokens_text(chunk, &raw mut count);
                return Piece::Tokens(if count == 0 {
                    &[]
                } else {
                    std::slice::from_raw_parts(tokens, count)
                });
            }
            Piece::Picture {
                cells: sys::mtmd_input_chunk_get_n_tokens(chunk),
                positions: sys::mtmd_input_chunk_get_n_pos(chunk) as usize,
                needs_one_batch: sys::mtmd_decode_use_non_causal(self.raw.as_ptr(), chunk),
            }
        };
        // SAFETY: the pieces are live.
        (0..unsafe { sys::mtmd_input_chunks_size(pieces.0) }).map(piece).collect()
    }

    /// Appends the picture at `index` of pieces that have their pixels.
    pub fn read(
        &self,
        pieces: &Pieces,
        index: usize,
        context: &mut Context,
        slot: Slot,
        position: usize,
    ) -> Result<()> {
        context.is_in_order &= *context.first_slot.get_or_insert(slot) == slot;
        let (batch, mut end) = (context.largest_safe_batch() as i32, 0);
        activity::expect(ENCODING_SECONDS);
        // SAFETY: all are live, and an index past the end gives null, which is not passed on.
        let status = unsafe {
            NonNull::new(sys::mtmd_input_chunks_get(pieces.0, index).cast_mut()).map(|chunk| {
                let (projector, context) = (self.raw.as_ptr(), context.raw.as_ptr());
                sys::mtmd_helper_eval_chunk_single(
                    projector,
                    context,
                    chunk.as_ptr(),
                    position as i32,
                    slot as sys::llama_seq_id,
                    batch,
                    false,
                    &raw mut end,
                )
            })
        };
        activity::expect(0.0);
        if status == Some(0) { Ok(()) } else { Err(Error::broke("the image could not be decoded")) }
    }
}

impl Drop for Projector {
    fn drop(&mut self) {
        // SAFETY: the pointer is ours alone, and is freed once.
        unsafe { sys::mtmd_free(self.raw.as_ptr()) }
    }
}

impl Drop for Pieces {
    fn drop(&mut self) {
        // SAFETY: the pointer is ours alone, and is freed once.
        unsafe { sys::mtmd_input_chunks_free(self.0) }
    }
}
