// What mtmd offers only to C++, and a decoder for PNG and JPEG alone: mtmd's own hands whatever it cannot
// read to ffmpeg.

#include "mtmd.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_NO_STDIO
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include "stb/stb_image.h"

extern "C" {

// Its weights and working space on `device`, or with null, on all. 0 if it cannot be loaded.
uint64_t plimsoll_projector_bytes(const char * path, const mtmd_context_params * params, ggml_backend_dev_t device) {
    uint64_t total = 0;
    for (const auto & [holder, bytes] : mtmd_get_memory_usage(path, *params).backend_mem_usage) {
        total += !device || holder == device ? bytes : 0;
    }
    return total;
}

// The most tokens that it makes of an image, or 0 if all its images have one size.
uint32_t plimsoll_projector_limit(const char * path, const mtmd_context_params * params, bool * needs_one_batch) {
    const mtmd_memory_usage usage = mtmd_get_memory_usage(path, *params);
    *needs_one_batch = usage.use_non_causal;
    return usage.image_max_tokens > 0 ? usage.image_max_tokens : 0;
}

// Without its pixels, it serves to count tokens. Null if the file cannot be read.
mtmd_bitmap * plimsoll_bitmap_new(const uint8_t * file, size_t length, bool with_pixels) {
    int width, height, channels;
    if (!with_pixels) {
        const bool is_read = stbi_info_from_memory(file, (int) length, &width, &height, &channels);
        return is_read ? mtmd_bitmap_init(width, height, nullptr) : nullptr;
    }
    stbi_uc * pixels = stbi_load_from_memory(file, (int) length, &width, &height, &channels, 3);
    mtmd_bitmap * bitmap = pixels ? mtmd_bitmap_init(width, height, pixels) : nullptr;
    stbi_image_free(pixels);
    return bitmap;
}
}
