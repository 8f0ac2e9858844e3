// llama.cpp does not say whether a model has a head that scores a text.

#include "llama-model.h"

extern "C" bool plimsoll_has_classifier(const llama_model * model) {
    return model->cls != nullptr || model->cls_out != nullptr;
}
