#pragma once

// Other CUDA code in the process: it uses the driver itself, past Sluice and the tap.

#include <cudaTypedefs.h>

#include <vector>

#include "support/rig.hpp"

// For example, SLUICE_REAL(cuStreamQuery, 2000)(stream).
#define SLUICE_REAL(name, version) ::sluice::tap::real<PFN_##name##_v##version>(#name)

namespace sluice::test {

// Throws unless the call succeeded.
void must(CUresult result);

[[nodiscard]] CUcontext current_context();

// Has a device's primary context current on this thread while it lives, with a stream and the test kernels of
// its own. Loading waits for running kernels, so make it before closing a gate.
class Outsider {
public:
    explicit Outsider(int device = 0);
    ~Outsider();
    Outsider(const Outsider&) = delete;
    Outsider& operator=(const Outsider&) = delete;

    // Released with the outsider.
    [[nodiscard]] CUevent event();
    [[nodiscard]] Word* allocate(std::size_t count);

    // These work on any thread that has the context current.
    void step(CUstream target, Word* state, Word value) const;
    // Holds the stream until the flag is set.
    void hold(CUstream target, const Flag& open) const;

    // The same on its own stream, with more blocks than the GPU has room for. Returns once they have begun,
    // with the gate's state.
    [[nodiscard]] Flag fill_gpu(const Flag& open) const;

    void record(CUevent event) const;
    void wait_for(CUevent event) const;
    void synchronize() const;
    [[nodiscard]] Words read(const Word* words, std::size_t count) const;

    CUcontext context = nullptr;
    CUstream stream = nullptr;

private:
    // As `size` blocks of as many threads.
    void launch(CUstream target, const char* kernel, std::vector<void*> arguments, unsigned size = 1) const;
    // Returns the gate's state.
    Flag launch_gate(CUstream target, const char* kernel, const Flag& open, unsigned size) const;

    int ordinal_;
    CUmodule module_ = nullptr;
    std::vector<CUevent> events_;
    std::vector<CUdeviceptr> allocations_;
};

[[nodiscard]] bool has_happened(CUevent event);

// Ends the stream's capture, and gives the graph's number of nodes once it has been launched there.
std::size_t launch_captured(CUstream stream);

}  // namespace sluice::test
