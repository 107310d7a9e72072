#pragma once

#include <sluice/sluice.hpp>

#include "support/data.hpp"
#include "support/outcome.hpp"

namespace sluice::test {

// Like a rig, but it starts no second device, so that a thread's name tells the worker.
struct OneWorker {
    explicit OneWorker(const StreamOptions& options = {}) : stream(device.stream(options)) { word() = 0; }

    [[nodiscard]] Word& word() const { return state.host()[0]; }
    [[nodiscard]] Ticket step(Word value) const { return stream.launch(kernel, {1, 1}, state, value); }

    Client client;
    Device device = client.device(0);
    Module module = device.load_module_file(module_path());
    Kernel kernel = module.kernel("step");
    Buffer<Word> state = device.allocate_pinned<Word>(1);
    Stream stream;
};

}  // namespace sluice::test
