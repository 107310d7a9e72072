#pragma once

#include <sluice/sluice.hpp>

#include <array>
#include <future>

#include "support/outcome.hpp"

namespace sluice::test {

// Keeps a worker crowded, with nothing on the GPU: three streams wait for their turn behind a function.
class Crowd {
public:
    explicit Crowd(const Device& device) : streams_{device.stream(), device.stream(), device.stream()} {
        const Ticket held =
            streams_[0].call([over = over_.get_future().share()](RawStream /*raw*/) { over.wait(); });
        streams_[1].wait_for(held);
        streams_[2].wait_for(held);
    }
    ~Crowd() { over_.set_value(); }
    Crowd(const Crowd&) = delete;
    Crowd& operator=(const Crowd&) = delete;

private:
    std::promise<void> over_;
    std::array<Stream, 3> streams_;
};

}  // namespace sluice::test
