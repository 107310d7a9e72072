// A plug-in that queues its own __global__ function. Its editions differ in that function.
#include <sluice/cuda.hpp>

extern "C" void add_edition(std::uint32_t* sum);

namespace {

// Launches while the plug-in is being unloaded.
struct Farewell {
    ~Farewell() {
        if (stream != nullptr) stream->launch(add_edition, {1, 1}, sum);
    }

    const sluice::Stream* stream = nullptr;
    std::uint32_t* sum = nullptr;
};

}  // namespace

extern "C" sluice_ticket plugin_queue(const sluice::Stream* stream, std::uint32_t* sum, int count) {
    sluice::Ticket last;
    for (int i = 0; i != count; ++i) last = stream->launch(add_edition, {1, 1}, sum);
    return last.handle();
}

extern "C" void plugin_queue_at_unload(const sluice::Stream* stream, std::uint32_t* sum) {
    static const Farewell farewell{stream, sum};
}

extern "C" const void* plugin_function() { return reinterpret_cast<const void*>(add_edition); }

// With no device chosen, CUDA's reset does nothing.
extern "C" bool plugin_reset() {
    return cudaSetDevice(0) == cudaSuccess && ::cudaDeviceReset() == cudaSuccess;
}
