#pragma once

#include <cstddef>
#include <vector>

#include "allocations.hpp"
#include "stream.hpp"

namespace sluice::host {

enum class Side { host, device, either };
enum class Returns { when_safe, when_done };

// One end of a copy, as the caller names it.
struct Place {
    CUdeviceptr address;
    Side side;
    std::size_t row_pitch = 0;
    std::size_t slice_pitch = 0;
};

// No extent is zero.
struct Box {
    std::size_t width;  // in bytes
    std::size_t height = 1;
    std::size_t depth = 1;
};

// How far byte x of row y of slice z lies from the place's address. Throws if that overflows.
std::size_t offset_in(const Place& place, std::size_t x, std::size_t y, std::size_t z);

// A checked copy, which keeps hold of the allocations at its ends. They may be any device's.
class Transfer {
public:
    Transfer(const Place& to, const Place& from, const Box& box);

    // Reads a small pageable source now, so that the caller need not wait.
    void stage();

    // Whether CUDA returns only once the copy is done.
    [[nodiscard]] bool holds_caller() const;

    [[nodiscard]] bool is_upload() const { return from_.on_host() && !to_.on_host(); }

    // Runs without the lock, as an operation's action.
    bool operator()() const;

private:
    struct End : Place {
        End(const Place& place, const Box& box);

        [[nodiscard]] bool on_host() const { return !allocation || allocation->on_host(); }

        SharedAllocation allocation;  // null if it is pageable
    };

    End to_;
    End from_;
    Box box_;
    std::vector<std::byte> staged_;
};

// Submits or captures the copy, and waits where CUDA does.
void submit_transfer(Lock& lock, const std::shared_ptr<Stream>& stream, Transfer transfer,
                     Returns returns = Returns::when_safe);

}  // namespace sluice::host
