#include "native_library.hpp"

#include <cstring>

namespace sluice::host {
namespace {

// The image has no length, so nothing is read past the first byte that differs.
bool starts_with(const void* image, const char* prefix) {
    return std::strncmp(static_cast<const char*>(image), prefix, std::strlen(prefix)) == 0;
}

}  // namespace

LoadError NativeLibrary::refusal(CUresult result, const char* what) {
    return {result,
            std::string("the image is ") + what + "; the host device runs only native modules (.host files)"};
}

void NativeLibrary::require_magic(const void* image, const char* magic) {
    if (starts_with(image, magic)) return;
    if (starts_with(image, "\x50\xed\x55\xba")) throw refusal(CUDA_ERROR_NO_BINARY_FOR_GPU, "a fatbin");
    if (starts_with(image, "\177ELF"))
        throw refusal(CUDA_ERROR_NO_BINARY_FOR_GPU, "a cubin, or a native module for Linux");
    const auto* text = static_cast<const char*>(image);
    while (*text == '\n' || *text == '\r' || *text == '\t' || *text == ' ') ++text;
    if (starts_with(text, "//") || starts_with(text, ".version"))
        throw refusal(CUDA_ERROR_INVALID_PTX, "PTX");
    throw refusal(CUDA_ERROR_INVALID_IMAGE, "of no known format");
}

void NativeLibrary::take_listing(void* symbol) {
    if (!symbol)
        throw LoadError{CUDA_ERROR_INVALID_IMAGE,
                        "the library was not built with this version of sluice_kernel.h"};
    listing_ = reinterpret_cast<native::Module* (*)()>(symbol)();
}

NativeLibrary::NativeLibrary(const void* image) {
    try {
        open(image);
    } catch (...) {
        close();
        throw;
    }
}

}  // namespace sluice::host
