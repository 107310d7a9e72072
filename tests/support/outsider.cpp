#include "support/outsider.hpp"

namespace sluice::test {

void must(CUresult result) {
    if (result != CUDA_SUCCESS) throw std::runtime_error("CUDA error " + std::to_string(result));
}

CUcontext current_context() {
    CUcontext context = nullptr;
    must(SLUICE_REAL(cuCtxGetCurrent, 4000)(&context));
    return context;
}

Outsider::Outsider(int device) : ordinal_(on_gpu() ? 0 : device) {
    // A real free would wait for a stream that is held here, and block every launch meanwhile.
    for (const int index : {0, 1}) settle(index);
    must(SLUICE_REAL(cuDevicePrimaryCtxRetain, 7000)(&context, ordinal_));
    must(SLUICE_REAL(cuCtxPushCurrent, 4000)(context));
    must(SLUICE_REAL(cuStreamCreate, 2000)(&stream, CU_STREAM_NON_BLOCKING));
    must(SLUICE_REAL(cuModuleLoadData, 2000)(&module_, read_file(module_path()).c_str()));
    // A kernel's first launch loads it, which would wait for a gate.
    const Flag open;
    open.store(1);
    hold(stream, open);
    launch_gate(stream, "crowd_gate", open, 1);
    step(stream, Flag().address(), 0);
    synchronize();
}

Outsider::~Outsider() {
    SLUICE_REAL(cuStreamSynchronize, 2000)(stream);
    for (CUevent each : events_) SLUICE_REAL(cuEventDestroy, 4000)(each);
    for (const CUdeviceptr each : allocations_) SLUICE_REAL(cuMemFree, 3020)(each);
    SLUICE_REAL(cuModuleUnload, 2000)(module_);
    SLUICE_REAL(cuStreamDestroy, 4000)(stream);
    SLUICE_REAL(cuCtxPopCurrent, 4000)(&context);
    SLUICE_REAL(cuDevicePrimaryCtxRelease, 11000)(ordinal_);
}

CUevent Outsider::event() {
    must(SLUICE_REAL(cuEventCreate, 2000)(&events_.emplace_back(), CU_EVENT_DISABLE_TIMING));
    return events_.back();
}

Word* Outsider::allocate(std::size_t count) {
    must(SLUICE_REAL(cuMemAlloc, 3020)(&allocations_.emplace_back(), count * sizeof(Word)));
    return reinterpret_cast<Word*>(allocations_.back());
}

void Outsider::launch(CUstream target, const char* kernel, std::vector<void*> arguments,
                      unsigned size) const {
    CUfunction function = nullptr;
    must(SLUICE_REAL(cuModuleGetFunction, 2000)(&function, module_, kernel));
    must(SLUICE_REAL(cuLaunchKernel, 4000)(function, size, 1, 1, size, 1, 1, 0, target, arguments.data(),
                                           nullptr));
}

void Outsider::step(CUstream target, Word* state, Word value) const {
    launch(target, "step", {&state, &value});
}

Flag Outsider::launch_gate(CUstream target, const char* kernel, const Flag& open, unsigned size) const {
    const Flag state;
    Word* latch = open.address();
    Word* address = state.address();
    std::int64_t patience = patience_ns();
    launch(target, kernel, {&latch, &address, &patience}, size);
    return state;
}

void Outsider::hold(CUstream target, const Flag& open) const { launch_gate(target, "gate", open, 1); }

Flag Outsider::fill_gpu(const Flag& open) const {
    const Flag state = launch_gate(stream, "crowd_gate", open, 1024);
    SLUICE_REAL(cuStreamQuery, 2000)(stream);
    throw_unless(eventually([&] { return state.load() != 0; }),
                 "the kernel that fills the GPU did not start");
    return state;
}

void Outsider::record(CUevent event) const { must(SLUICE_REAL(cuEventRecord, 2000)(event, stream)); }
void Outsider::wait_for(CUevent event) const { must(SLUICE_REAL(cuStreamWaitEvent, 3020)(stream, event, 0)); }
void Outsider::synchronize() const { must(SLUICE_REAL(cuStreamSynchronize, 2000)(stream)); }

Words Outsider::read(const Word* words, std::size_t count) const {
    Words values(count);
    must(SLUICE_REAL(cuMemcpyDtoHAsync, 3020)(values.data(), reinterpret_cast<CUdeviceptr>(words),
                                              count * sizeof(Word), stream));
    synchronize();
    return values;
}

bool has_happened(CUevent event) { return SLUICE_REAL(cuEventQuery, 2000)(event) == CUDA_SUCCESS; }

std::size_t launch_captured(CUstream stream) {
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    std::size_t nodes = 0;
    must(SLUICE_REAL(cuStreamEndCapture, 10000)(stream, &graph));
    must(SLUICE_REAL(cuGraphGetNodes, 10000)(graph, nullptr, &nodes));
    must(SLUICE_REAL(cuGraphInstantiateWithFlags, 11040)(&executable, graph, 0));
    must(SLUICE_REAL(cuGraphLaunch, 10000)(executable, stream));
    must(SLUICE_REAL(cuGraphExecDestroy, 10000)(executable));
    must(SLUICE_REAL(cuGraphDestroy, 10000)(graph));
    return nodes;
}

}  // namespace sluice::test
