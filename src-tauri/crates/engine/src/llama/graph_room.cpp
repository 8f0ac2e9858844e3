// llama.cpp allows a graph 8 nodes for each tensor. A mixture of experts needs more when it wakes many experts and both
// caches are quantized, and the engine then aborts.

#include "llama-adapter.h"
#include "llama-model.h"

// The only other thing that counts towards that limit is the model's adapters, at 6 nodes for each entry. So it gets one
// that is never applied. The model frees it.
extern "C" void plimsoll_make_graph_room(llama_model * model) {
    if (model->hparams.n_expert == 0) {
        return;
    }
    auto * filler = new llama_adapter_lora(model);
    for (int32_t entry = 0; entry < 8 * llama_model_n_layer(model); entry++) {
        filler->ab_map[std::to_string(entry)] = {};
    }
    model->loras.insert(filler);
}
