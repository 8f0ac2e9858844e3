//! A ggml graph of our own on one device, with no model behind it.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use llama_cpp_sys_4 as sys;

use super::context::after_node;
use super::devices::Handle;

pub(super) type Tensor = *mut sys::ggml_tensor;

pub(super) const MOST_NODES: usize = 2048;
/// As a byte of any type of tensor, it gives an ordinary number. Zeros would let some kernels take short cuts.
const FILLING: u8 = 0x3c;

/// Everything in it lives until it is dropped. Each method's tensors must be its own.
pub(super) struct Graph {
    device: sys::ggml_backend_dev_t,
    pub backend: sys::ggml_backend_t,
    /// For weights, which may be in a buffer of another type than the other inputs.
    pub weights: *mut sys::ggml_context,
    pub inputs: *mut sys::ggml_context,
    pub operations: *mut sys::ggml_context,
    nodes: *mut sys::ggml_cgraph,
    buffers: Vec<sys::ggml_backend_buffer_t>,
    allocator: sys::ggml_gallocr_t,
    abort: Arc<AtomicBool>,
}

impl Graph {
    /// Once `abort` is set, it computes no more. A CPU then stops after its present operation.
    pub fn new(handle: &Handle, threads: u32, abort: &Arc<AtomicBool>) -> Option<Self> {
        type SetThreads = unsafe extern "C" fn(sys::ggml_backend_t, c_int);
        type SetAbort = unsafe extern "C" fn(sys::ggml_backend_t, sys::ggml_abort_callback, *mut c_void);
        // SAFETY: the device lives as long as the process, and the flag as long as the backend. A module that has these
        // functions has these signatures.
        unsafe {
            let backend = sys::ggml_backend_dev_init(handle.raw, ptr::null());
            if backend.is_null() {
                return None;
            }
            if let Some(set) =
                function::<SetThreads>(handle.raw, c"ggml_backend_set_n_threads").filter(|_| threads > 0)
            {
                set(backend, threads as c_int);
            }
            if let Some(set) = function::<SetAbort>(handle.raw, c"ggml_backend_set_abort_callback") {
                set(backend, Some(after_node), Arc::as_ptr(abort).cast_mut().cast());
            }
            let mem_size = 2 * MOST_NODES * sys::ggml_tensor_overhead()
                + sys::ggml_graph_overhead_custom(2 * MOST_NODES, false);
            let [weights, inputs, operations] = [(); 3].map(|()| {
                sys::ggml_init(sys::ggml_init_params {
                    mem_size,
                    mem_buffer: ptr::null_mut(),
                    no_alloc: true,
                })
            });
            let nodes = sys::ggml_new_graph_custom(operations, 2 * MOST_NODES, false);
            let allocator = sys::ggml_gallocr_new(handle.buffer_type());
            Some(Self {
                device: handle.raw,
                backend,
                weights,
                inputs,
                operations,
                nodes,
                buffers: Vec::new(),
                allocator,
                abort: Arc::clone(abort),
            })
        }
    }

    pub fn add(&mut self, result: Tensor) {
        // SAFETY: both are live.
        unsafe { sys::ggml_build_forward_expand(self.nodes, result) }
    }

    /// The buffer type that llama.cpp would repack `weight` into for `operation`, if any.
    pub fn repacking_for(
        &self,
        weight: Tensor,
        operation: Tensor,
    ) -> Option<sys::ggml_backend_buffer_type_t> {
        type List = unsafe extern "C" fn(sys::ggml_backend_dev_t) -> *const sys::ggml_backend_buffer_type_t;
        // SAFETY: the list ends with null. The weight has its empty buffer only while the device is asked.
        unsafe {
            let list =
                function::<List>(self.device, c"ggml_backend_dev_get_extra_bufts")?(self.device).as_ref()?;
            let types = (0..).map(|index| *ptr::from_ref(list).add(index)).take_while(|kind| !kind.is_null());
            types.into_iter().find(|kind| {
                (*weight).buffer = sys::ggml_backend_buft_alloc_buffer(*kind, 0);
                let is_supported = sys::ggml_backend_dev_supports_op(self.device, operation);
                sys::ggml_backend_buffer_free(std::mem::replace(&mut (*weight).buffer, ptr::null_mut()));
                is_supported
            })
        }
    }

    /// None if the device has no memory for it, or no kernel for one of its operations.
    pub fn allocate(&mut self, of_weights: Option<sys::ggml_backend_buffer_type_t>) -> Option<()> {
        // SAFETY: all of it is live, and each buffer is kept until the graph is dropped.
        unsafe {
            let own = sys::ggml_backend_dev_buffer_type(self.device);
            for (context, kind) in [(self.weights, of_weights.unwrap_or(own)), (self.inputs, own)] {
                if !sys::ggml_get_first_tensor(context).is_null() {
                    let buffer = self.keep(sys::ggml_backend_alloc_ctx_tensors_from_buft(context, kind))?;
                    sys::ggml_backend_buffer_clear(buffer, FILLING);
                    if context == self.weights {
                        sys::ggml_backend_buffer_set_usage(buffer, sys::GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
                    }
                }
            }
            let mut nodes =
                (0..sys::ggml_graph_n_nodes(self.nodes)).map(|index| sys::ggml_graph_node(self.nodes, index));
            let is_supported = nodes.all(|node| sys::ggml_backend_dev_supports_op(self.device, node));
            (is_supported && sys::ggml_gallocr_alloc_graph(self.allocator, self.nodes)).then_some(())
        }
    }

    /// RAM that the device fetches from fastest, if it has such a kind.
    pub fn pinned_memory(&mut self, bytes: usize) -> Option<*const u8> {
        // SAFETY: the device is live, and the buffer is kept until the graph is dropped.
        unsafe {
            let kind =
                Some(sys::ggml_backend_dev_host_buffer_type(self.device)).filter(|kind| !kind.is_null())?;
            let buffer = self.keep(sys::ggml_backend_buft_alloc_buffer(kind, bytes))?;
            sys::ggml_backend_buffer_clear(buffer, FILLING);
            Some(sys::ggml_backend_buffer_get_base(buffer).cast_const().cast())
        }
    }

    pub fn set<T: Copy>(&self, tensor: Tensor, values: &[T]) {
        // SAFETY: ggml checks that the tensor has room.
        unsafe { sys::ggml_backend_tensor_set(tensor, values.as_ptr().cast(), 0, size_of_val(values)) }
    }

    /// Waits only after the last round. It reads a value back, since a server does not say when it has finished.
    pub fn compute(&self, rounds: u32) -> Option<()> {
        if self.abort.load(Ordering::Relaxed) {
            return None;
        }
        let mut value = 0_u16;
        // SAFETY: the graph is allocated, and no tensor is smaller than the value.
        unsafe {
            let start = |_| sys::ggml_backend_graph_compute_async(self.backend, self.nodes);
            let has_started = (0..rounds).map(start).all(|status| status == sys::GGML_STATUS_SUCCESS);
            sys::ggml_backend_synchronize(self.backend);
            has_started.then_some(())?;
            let last = sys::ggml_graph_node(self.nodes, -1);
            sys::ggml_backend_tensor_get(last, (&raw mut value).cast(), 0, size_of_val(&value));
        }
        crate::activity::count_node();
        Some(())
    }

    fn keep(&mut self, buffer: sys::ggml_backend_buffer_t) -> Option<sys::ggml_backend_buffer_t> {
        let buffer = Some(buffer).filter(|buffer| !buffer.is_null());
        self.buffers.extend(buffer);
        buffer
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: each is ours alone, and is freed once.
        unsafe {
            sys::ggml_gallocr_free(self.allocator);
            self.buffers.iter().for_each(|buffer| sys::ggml_backend_buffer_free(*buffer));
            [self.weights, self.inputs, self.operations]
                .into_iter()
                .for_each(|context| sys::ggml_free(context));
            sys::ggml_backend_free(self.backend);
        }
    }
}

/// # Safety
/// `F` must be the type of the function `name` in the device's module.
unsafe fn function<F>(device: sys::ggml_backend_dev_t, name: &std::ffi::CStr) -> Option<F> {
    // SAFETY: the caller's promise. A device of an RPC server may have no registry.
    unsafe {
        let registry =
            Some(sys::ggml_backend_dev_backend_reg(device)).filter(|registry| !registry.is_null())?;
        let address: *mut c_void = sys::ggml_backend_reg_get_proc_address(registry, name.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}
