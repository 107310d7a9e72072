#include <cuda_runtime.h>

#include "scenario.hpp"
#include "support/kernels.cu"

namespace sluice::test {
namespace {

/// Leaves no last error behind for the next launch to find.
Code taken(cudaError_t error) {
    cudaGetLastError();
    return error;
}

void copy(Stream stream, Word* to, const Word* from, std::size_t count, cudaMemcpyKind kind) {
    SLUICE_MUST(cudaMemcpyAsync(to, from, count * sizeof(Word), kind, stream));
}

}  // namespace

bool open_device() {
    if (cudaSetDevice(0) != cudaSuccess) return false;
    cudaFuncAttributes attributes{};
    SLUICE_MUST(cudaFuncGetAttributes(&attributes, step));
    SLUICE_MUST(cudaFuncGetAttributes(&attributes, gate));
    SLUICE_MUST(cudaFuncGetAttributes(&attributes, set_flag));
    return true;
}

int open_devices(int most) {
    int count = 0;
    SLUICE_MUST(cudaGetDeviceCount(&count));
    return count < most ? count : most;
}

void use_device_on_this_thread(int device) { SLUICE_MUST(cudaSetDevice(device)); }

void reset_device() {
    SLUICE_MUST(cudaDeviceReset());
    expect(open_device(), "the device opens again");
}

Stream legacy_stream() {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    return cudaStreamLegacy;
#else
    return nullptr;
#endif
}

Stream make_stream(Blocking blocking) {
    Stream stream = nullptr;
    SLUICE_MUST(blocking == Blocking::yes ? cudaStreamCreate(&stream)
                                          : cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

void destroy_stream(Stream stream) { SLUICE_MUST(cudaStreamDestroy(stream)); }

Event make_event() {
    Event event = nullptr;
    SLUICE_MUST(cudaEventCreate(&event));
    return event;
}

void destroy_event(Event event) { SLUICE_MUST(cudaEventDestroy(event)); }

Word* allocate_device(std::size_t count) {
    Word* words = nullptr;
    SLUICE_MUST(cudaMalloc(&words, count * sizeof(Word)));
    return words;
}

void free_device(Word* words) { SLUICE_MUST(cudaFree(words)); }

Word* allocate_pinned(std::size_t count) {
    Word* words = nullptr;
    SLUICE_MUST(cudaMallocHost(&words, count * sizeof(Word)));
    return words;
}

void free_pinned(Word* words) { SLUICE_MUST(cudaFreeHost(words)); }

Code launch_step(Stream stream, Word* state, Word value, Shape shape) {
    step<<<shape.blocks, shape.threads, shape.shared_bytes, stream>>>(state, value);
    return cudaGetLastError();
}

void allow_step_shared_bytes(int bytes) {
    SLUICE_MUST(cudaFuncSetAttribute(step, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
}

void launch_gate(Stream stream, const Word* open, Word* state) {
    gate<<<1, 1, 0, stream>>>(open, state, gate_patience_ns);
    SLUICE_MUST(cudaGetLastError());
}

void launch_set_flag(Stream stream, Word* flag) {
    set_flag<<<1, 1, 0, stream>>>(flag);
    SLUICE_MUST(cudaGetLastError());
}

// A kernel that has run before, so that the faulting launch is a queued one.
void launch_fault(Stream stream) { SLUICE_MUST(launch_step(stream, reinterpret_cast<Word*>(8), 0)); }

void launch_host_function(Stream stream, void (*function)(void*), void* data) {
    SLUICE_MUST(cudaLaunchHostFunc(stream, function, data));
}

void upload(Stream stream, Word* to, const Word* from, std::size_t count) {
    copy(stream, to, from, count, cudaMemcpyHostToDevice);
}

void download(Stream stream, Word* to, const Word* from, std::size_t count) {
    copy(stream, to, from, count, cudaMemcpyDeviceToHost);
}

void copy_on_device(Stream stream, Word* to, const Word* from, std::size_t count) {
    copy(stream, to, from, count, cudaMemcpyDefault);
}

void fill_bytes(Stream stream, Word* to, unsigned char value, std::size_t count) {
    SLUICE_MUST(cudaMemsetAsync(to, value, count, stream));
}

// With per-thread streams, cudaMemcpy uses the thread's own, which follows only the legacy stream.
template <class Call>
static void as_if_on_legacy_stream(Call call) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    const OwnedEvent event(make_event());
    record(cudaStreamLegacy, event.get());
    wait_for(nullptr, event.get());
    SLUICE_MUST(call());
    SLUICE_MUST(cudaStreamSynchronize(nullptr));
#else
    SLUICE_MUST(call());
#endif
}

void read_words(Word* to, const Word* from, std::size_t count) {
    as_if_on_legacy_stream(
        [&] { return cudaMemcpy(to, from, count * sizeof(Word), cudaMemcpyDeviceToHost); });
}

void scatter_words(Word* to, const Word* from, std::size_t count) {
    as_if_on_legacy_stream([&] {
        return cudaMemcpy2D(to, 2 * sizeof(Word), from, sizeof(Word), sizeof(Word), count,
                            cudaMemcpyHostToDevice);
    });
}

void gather_words(Word* to, const Word* from, std::size_t count) {
    as_if_on_legacy_stream([&] {
        return cudaMemcpy2D(to, sizeof(Word), from, 2 * sizeof(Word), sizeof(Word), count,
                            cudaMemcpyDeviceToHost);
    });
}

void write_words(Word* to, const Word* from, std::size_t count) {
    as_if_on_legacy_stream(
        [&] { return cudaMemcpy(to, from, count * sizeof(Word), cudaMemcpyHostToDevice); });
}

void copy_blocking(Word* to, const Word* from, std::size_t count) {
    as_if_on_legacy_stream([&] { return cudaMemcpy(to, from, count * sizeof(Word), cudaMemcpyDefault); });
}

void fill_bytes_blocking(Word* to, unsigned char value, std::size_t count) {
    as_if_on_legacy_stream([&] { return cudaMemset(to, value, count); });
}

void record(Stream stream, Event event) { SLUICE_MUST(cudaEventRecord(event, stream)); }
void wait_for(Stream stream, Event event) { SLUICE_MUST(cudaStreamWaitEvent(stream, event)); }
Code query(Stream stream) { return taken(cudaStreamQuery(stream)); }
Code query(Event event) { return taken(cudaEventQuery(event)); }
Code synchronize(Stream stream) { return taken(cudaStreamSynchronize(stream)); }
Code synchronize(Event event) { return taken(cudaEventSynchronize(event)); }
Code synchronize_device() { return taken(cudaDeviceSynchronize()); }

}  // namespace sluice::test
