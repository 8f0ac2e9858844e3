// Streams a sequence's state out and in. llama.cpp's own calls need all of it in one buffer, which may
// be more than the plan allows, and cannot be interrupted. No exception may cross into Rust.

#include "llama-io.h"
#include "llama-kv-cache-iswa.h"
#include "llama-memory-hybrid-iswa.h"
#include "llama-memory.h"
#include "llama-model.h"

#include "ggml-backend.h"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>

// Moves exactly `count` bytes, or says that it cannot.
using plimsoll_pipe = bool (*)(void * stream, uint8_t * bytes, size_t count);

namespace {

struct pipe_closed {};

// Gathers ranges of tensors in a buffer, since each transfer to or from a device has a fixed cost.
struct staging {
    static constexpr size_t capacity = 4 << 20;

    plimsoll_pipe pipe;
    void *        stream;

    std::unique_ptr<uint8_t[]> buffer{ new uint8_t[capacity] };
    size_t                     used  = 0;
    size_t                     moved = 0;
    std::vector<ggml_tensor *> tensors;
    std::vector<size_t>        offsets, sizes, places;

    void move(const void * bytes, size_t count) {
        if (count > 0 && !pipe(stream, static_cast<uint8_t *>(const_cast<void *>(bytes)), count)) {
            throw pipe_closed{};
        }
        moved += count;
    }

    // Takes as much of the range as there is room for, and says how much that was.
    size_t add(ggml_tensor * tensor, size_t offset, size_t size) {
        size = std::min(size, capacity - used);
        tensors.push_back(tensor);
        offsets.push_back(offset);
        sizes.push_back(size);
        places.push_back(used);
        used += size;
        return size;
    }

    void reset() {
        used = 0;
        tensors.clear();
        offsets.clear();
        sizes.clear();
        places.clear();
    }
};

struct writer : llama_io_write_i {
    staging to;

    writer(plimsoll_pipe pipe, void * stream) : to{ pipe, stream } {}

    void flush() {
        if (to.used > 0) {
            ggml_backend_tensor_get_n(to.tensors.data(), to.buffer.get(), to.offsets.data(), to.sizes.data(),
                                      to.places.data(), to.tensors.size());
            to.move(to.buffer.get(), to.used);
            to.reset();
        }
    }

    void write(const void * bytes, size_t size) override {
        flush();
        to.move(bytes, size);
    }

    void write_tensor(ggml_tensor * tensor, size_t offset, size_t size) override {
        for (size_t done = 0; done < size;) {
            done += to.add(tensor, offset + done, size - done);
            if (to.used == staging::capacity) {
                flush();
            }
        }
    }

    size_t n_bytes() override { return to.moved + to.used; }
};

struct reader : llama_io_read_i {
    staging from;

    reader(plimsoll_pipe pipe, void * stream) : from{ pipe, stream } {}

    void flush() {
        if (from.used > 0) {
            ggml_backend_tensor_set_n(from.tensors.data(), from.buffer.get(), from.offsets.data(), from.sizes.data(),
                                      from.places.data(), from.tensors.size());
            from.reset();
        }
    }

    void read(void * bytes, size_t size) override { from.move(bytes, size); }

    void read_tensor(ggml_tensor * tensor, size_t offset, size_t size) override {
        for (size_t done = 0; done < size;) {
            const size_t count = from.add(tensor, offset + done, size - done);
            from.move(from.buffer.get() + from.used - count, count);
            done += count;
            if (from.used == staging::capacity) {
                flush();
            }
        }
    }

    void discard() override { from.reset(); }

    size_t n_bytes() override { return from.moved; }
};

template <typename Work> bool with_memory(llama_context * context, Work work) {
    try {
        llama_synchronize(context);
        if (llama_memory_t memory = llama_get_memory(context)) {
            work(*memory);
        }
        return true;
    } catch (const pipe_closed &) {
    } catch (const std::exception & error) {
        std::fprintf(stderr, "saved context: %s\n", error.what());
    }
    return false;
}

}  // namespace

extern "C" {

bool plimsoll_state_write(llama_context * context, llama_seq_id sequence, llama_state_seq_flags flags,
                          plimsoll_pipe pipe, void * stream) {
    return with_memory(context, [&](llama_memory_i & memory) {
        writer to(pipe, stream);
        memory.state_write(to, sequence, flags);
        to.flush();
    });
}

bool plimsoll_state_read(llama_context * context, llama_seq_id sequence, llama_state_seq_flags flags,
                          plimsoll_pipe pipe, void * stream) {
    return with_memory(context, [&](llama_memory_i & memory) {
        reader from(pipe, stream);
        memory.state_read(from, sequence, flags);
        from.flush();
    });
}

// Frees a sequence's cells before `end` in the sliding window alone, which the C API cannot.
void plimsoll_trim_window(llama_context * context, llama_seq_id sequence, llama_pos end) {
    llama_memory_i * memory = llama_get_memory(context);
    if (auto * hybrid = dynamic_cast<llama_memory_hybrid_iswa *>(memory)) {
        memory = hybrid->get_mem_attn();
    }
    if (auto * both = dynamic_cast<llama_kv_cache_iswa *>(memory)) {
        both->get_swa()->seq_rm(sequence, 0, end);
    }
}

// llama.cpp can give these two sizes only once tokens have been decoded, which a dry run never does.

uint64_t plimsoll_recurrent_state_bytes(const llama_model * model) {
    const llama_hparams & shape = model->hparams;
    uint64_t layers = 0;
    for (uint32_t layer = 0; layer < shape.n_layer(); layer++) {
        layers += llama_model_is_recurrent(model) || shape.is_recr(layer);
    }
    return layers * (uint64_t(shape.n_embd_r()) + shape.n_embd_s()) * sizeof(float);
}

uint64_t plimsoll_window_bytes(const llama_model * model, ggml_type keys, ggml_type values) {
    const llama_hparams & shape = model->hparams;
    const auto row = [](ggml_type type, uint64_t width) { return width * ggml_type_size(type) / ggml_blck_size(type); };
    // A cell's position and sequence.
    uint64_t per_token = 32;
    for (uint32_t layer = 0; layer < shape.n_layer(); layer++) {
        if (shape.is_swa(layer) && shape.has_kv(layer)) {
            per_token += row(keys, shape.n_embd_k_gqa(layer)) + row(values, shape.n_embd_v_gqa(layer));
        }
    }
    return per_token * shape.n_swa;
}

// LongRoPE turns every position by other factors in a context that is longer than the original one.
bool plimsoll_uses_long_rope(const llama_context * context) {
    const llama_model * model = llama_get_model(context);
    return !model->layers.empty() && model->layers[0].rope_long && llama_n_ctx(context) > model->hparams.n_ctx_orig_yarn;
}
}
