// A C face for llama.cpp's common_speculative, which has every kind of drafter.
// The crate's own sessions lack several. No exception may cross into Rust.

#include "llama-context.h"
#include "llama-ext.h"
#include "speculative.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

struct plimsoll_drafting {
    common_params_speculative params;
    common_speculative_ptr    speculative;
    common_batch              batch;
    llama_tokens              history;
    llama_tokens              draft;
};

struct plimsoll_drafting_params {
    const char *    kinds;  // separated by commas
    llama_context * target;
    llama_context * drafter;  // null if no kind needs one
    int32_t         sequences;
    int32_t         longest;
    int32_t         lookup_length;
    float           min_probability;
};

// A token that the target has kept, and its row in the target's last batch.
struct plimsoll_followed {
    llama_token  token;
    llama_pos    position;
    llama_seq_id sequence;
    int32_t      row;
};

template <typename Work> static bool guarded(Work work) {
    try {
        return work();
    } catch (const std::exception & error) {
        std::fprintf(stderr, "speculation: %s\n", error.what());
        return false;
    }
}

extern "C" {

plimsoll_drafting * plimsoll_drafting_new(const plimsoll_drafting_params * given) {
    auto drafting = std::make_unique<plimsoll_drafting>();
    const bool started = guarded([&] {
        auto & params = drafting->params;
        params.types                = common_speculative_types_from_names(string_split<std::string>(given->kinds, ','));
        params.draft.ctx_tgt       = given->target;
        params.draft.ctx_dft       = given->drafter;
        params.draft.n_max         = given->longest;
        params.draft.p_min         = given->min_probability;
        // Sampling on the device would add buffers that depend on the backend.
        params.draft.backend_sampling = false;
        for (auto * map : { &params.ngram_simple, &params.ngram_map_k, &params.ngram_map_k4v }) {
            map->size_n = given->lookup_length;
            // ngram-simple never offers a draft that is shorter than its lookup.
            map->size_m = std::max(given->longest, given->lookup_length);
        }
        // It remembers one continuation for each hash, so a short lookup would mostly find another's.
        params.ngram_mod.n_match = 2 * given->lookup_length;
        params.ngram_mod.n_max   = given->longest;
        params.ngram_mod.n_min   = 0;
        drafting->batch            = common_batch(given->target);
        drafting->speculative.reset(common_speculative_init(params, given->sequences));
        // A drafter that reads hidden states has just changed both graphs. llama.cpp would size their
        // buffers again at the next decode, which a dry run never makes.
        for (llama_context * context : { given->target, given->drafter }) {
            if (context) {
                context->sched_reserve();
            }
        }
        return drafting->speculative != nullptr;
    });
    return started ? drafting.release() : nullptr;
}

void plimsoll_drafting_free(plimsoll_drafting * drafting) {
    delete drafting;
}

bool plimsoll_drafting_begin(plimsoll_drafting * drafting, llama_seq_id sequence, const llama_token * prompt, size_t length) {
    return guarded([&] {
        // The n-gram maps keep positions in the last text, and find nothing in another. They serve one sequence.
        const llama_tokens & last = drafting->history;
        const bool goes_on = last.size() <= length && std::equal(last.begin(), last.end(), prompt);
        if (!goes_on && !drafting->params.draft.ctx_dft) {
            drafting->speculative.reset(common_speculative_init(drafting->params, 1));
        }
        drafting->history.assign(prompt, prompt + length);
        common_speculative_begin(drafting->speculative.get(), sequence, drafting->history);
        return true;
    });
}

// A drafter takes the hidden states of its nth token from the nth row, so the rows of rejected drafts are closed up.
bool plimsoll_drafting_follow(plimsoll_drafting * drafting, const plimsoll_followed * kept, size_t count) {
    return guarded([&] {
        llama_context * target = drafting->params.draft.ctx_tgt;
        const auto close_up = [&](float * rows, size_t width) {
            for (size_t i = 0; rows && i < count; i++) {
                if (size_t(kept[i].row) != i) {
                    std::memcpy(rows + i * width, rows + kept[i].row * width, width * sizeof(float));
                }
            }
        };
        const llama_cparams & wanted = target->get_cparams();
        if (wanted.embeddings_nextn && !wanted.embeddings_nextn_masked) {
            close_up(llama_get_embeddings_nextn(target), llama_model_n_embd_out(llama_get_model(target)));
        }
        for (uint32_t layer = 0; layer < wanted.embeddings_layer_inp.size(); layer++) {
            if (wanted.embeddings_layer_inp[layer]) {
                close_up(llama_get_embeddings_layer_inp(target, layer), llama_model_n_embd(llama_get_model(target)));
            }
        }
        drafting->batch.clear();
        for (size_t i = 0; i < count; i++) {
            drafting->batch.add(kept[i].token, kept[i].position, kept[i].sequence, i + 1 == count);
        }
        return common_speculative_process(drafting->speculative.get(), drafting->batch);
    });
}

// `count` holds the room in `out`, and then the length of the draft.
bool plimsoll_drafting_draft(plimsoll_drafting * drafting, llama_seq_id sequence, const llama_token * history,
                             size_t length, llama_token last, llama_token * out, size_t * count) {
    return guarded([&] {
        drafting->history.assign(history, history + length);
        drafting->draft.clear();
        auto & params   = common_speculative_get_draft_params(drafting->speculative.get(), sequence);
        params.drafting = true;
        params.n_max    = *count;
        params.pos0     = length;
        params.id_last  = last;
        params.prompt   = &drafting->history;
        params.result   = &drafting->draft;
        common_speculative_draft(drafting->speculative.get());
        *count = std::min(*count, drafting->draft.size());
        std::copy_n(drafting->draft.begin(), *count, out);
        return true;
    });
}

bool plimsoll_drafting_accept(plimsoll_drafting * drafting, uint16_t count) {
    return guarded([&] {
        common_speculative_accept(drafting->speculative.get(), 0, count);
        return true;
    });
}
}
