// What llama.cpp's API lacks for LoRA adapters: their size, and a load that allocates nothing.

#include "llama-adapter.h"
#include "llama-context.h"
#include "llama-model.h"

#include "gguf.h"

#include <cstdio>
#include <cstring>

static const ggml_tensor * tensor_of(const llama_model * model, const std::string & name) {
    for (const auto & [own, tensor] : model->tensors_by_name) {
        if (own == name) {
            return tensor;
        }
    }
    return nullptr;
}

static bool suits(const std::string & name, const ggml_tensor * weight, const ggml_tensor * a, const ggml_tensor * b) {
    if (!weight || !b) {
        return false;
    }
    // The embeddings' pair is stored the other way round.
    if (name == "token_embd.weight") {
        return weight->ne[0] == b->ne[1] && weight->ne[1] == a->ne[1];
    }
    return weight->ne[0] == a->ne[0] && weight->ne[1] == b->ne[1] && a->ne[1] == b->ne[0];
}

// An adapter lies beside the weight that it changes, but is never repacked.
static ggml_backend_buffer_type_t buffer_type_beside(const ggml_tensor * weight) {
    ggml_backend_buffer_type_t type   = ggml_backend_buffer_get_type(weight->buffer);
    ggml_backend_dev_t         device = ggml_backend_buft_get_device(type);
    const bool is_cpu = device && ggml_backend_dev_type(device) == GGML_BACKEND_DEVICE_TYPE_CPU;
    return is_cpu ? ggml_backend_dev_buffer_type(device) : type;
}

extern "C" {

// As llama_adapter_lora_init, for a dry run: its tensors are in empty buffers. Null if one of them does not suit the model.
llama_adapter_lora * plimsoll_adapter_outline(llama_model * model, const char * path) {
    ggml_context *   tensors = nullptr;
    gguf_context_ptr file(gguf_init_from_file(path, { /* no_alloc */ true, &tensors }));
    if (!file) {
        return nullptr;
    }
    auto adapter   = std::make_unique<llama_adapter_lora>(model);
    adapter->alpha = 0;
    adapter->ctxs.emplace_back(tensors);
    for (ggml_tensor * a = ggml_get_first_tensor(tensors); a; a = ggml_get_next_tensor(tensors, a)) {
        const char * ending = std::strstr(a->name, ".lora_a");
        if (!ending) {
            continue;
        }
        const std::string   name(a->name, ending - a->name);
        ggml_tensor *       b      = ggml_get_tensor(tensors, (name + ".lora_b").c_str());
        const ggml_tensor * weight = tensor_of(model, name);
        if (!suits(name, weight, a, b)) {
            return nullptr;
        }
        a->buffer = b->buffer = ggml_backend_buft_alloc_buffer(buffer_type_beside(weight), 0);
        adapter->bufs.emplace_back(a->buffer);
        adapter->ab_map[name] = { a, b };
    }
    model->loras.insert(adapter.get());
    return adapter.release();
}

void plimsoll_adapter_sizes(const llama_adapter_lora * adapter, void (*add)(void *, const char *, size_t), void * sum) {
    for (const auto & [name, pair] : adapter->ab_map) {
        for (const ggml_tensor * tensor : { pair.a, pair.b }) {
            ggml_backend_buffer_type_t type = ggml_backend_buffer_get_type(tensor->buffer);
            const size_t size = ggml_backend_buft_get_alloc_size(type, tensor);
            add(sum, ggml_backend_buft_name(type), GGML_PAD(size, ggml_backend_buft_get_alignment(type)));
        }
    }
}

// The adapters change the graph. llama.cpp would size its buffers again at the next decode, which a dry run never makes.
bool plimsoll_adapters_set(llama_context * context, llama_adapter_lora ** adapters, size_t count, float * scales) {
    try {
        llama_set_adapters_lora(context, adapters, count, scales);
        context->sched_reserve();
        return true;
    } catch (const std::exception & error) {
        std::fprintf(stderr, "adapters: %s\n", error.what());
        return false;
    }
}
}
