// llama.cpp does not say whether a model has a head that scores a text, and reads every token as part of a first
// sentence.

#include "llama-model.h"

#include "ggml-backend.h"

#include <vector>

extern "C" bool plimsoll_has_classifier(const llama_model * model) {
    return model->cls != nullptr || model->cls_out != nullptr;
}

extern "C" bool plimsoll_tells_sentences_apart(const llama_model * model) {
    return model->arch == LLM_ARCH_BERT && model->type_embd != nullptr && model->type_embd->ne[1] >= 2;
}

static void read_row(const ggml_tensor * table, size_t row, float * values) {
    if (table->type == GGML_TYPE_F32) {
        return ggml_backend_tensor_get(table, values, row * table->nb[1], table->nb[1]);
    }
    std::vector<uint8_t> stored(table->nb[1]);
    ggml_backend_tensor_get(table, stored.data(), row * table->nb[1], stored.size());
    ggml_get_type_traits(table->type)->to_float(stored.data(), values, table->ne[0]);
}

// The graph adds the first sentence's mark to each row, so from `second` on, a row gets the difference to the other mark.
extern "C" void plimsoll_embed_sentences(const llama_model * model, const llama_token * tokens, size_t count,
                                         size_t second, float * rows) {
    const size_t       width = model->tok_embd->ne[0];
    std::vector<float> first_mark(width), second_mark(width);
    read_row(model->type_embd, 0, first_mark.data());
    read_row(model->type_embd, 1, second_mark.data());
    for (size_t place = 0; place < count; place++, rows += width) {
        read_row(model->tok_embd, tokens[place], rows);
        for (size_t column = 0; place >= second && column < width; column++) {
            rows[column] += second_mark[column] - first_mark[column];
        }
    }
}
