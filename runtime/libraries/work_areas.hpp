#pragma once

#include "runtime/objects/buffer.hpp"

namespace sluice::runtime {

/// Scratch memory for a library, from a client's pool: one area for each stream that is using it at the
/// moment, so that no stream waits for another. Its owner locks it, and destroys it only once no work uses
/// it.
class WorkAreas {
public:
    WorkAreas(ClientDevice owner, std::uint64_t bytes) : owner_(std::move(owner)), bytes_(bytes) {}

    /// An area that is this stream's until the command has completed. Null if the size is 0.
    Expected<void*> take(const LastUse& turn);

    [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

private:
    struct Area {
        std::shared_ptr<Buffer> buffer;
        LastUse last_use;
    };

    ClientDevice owner_;
    std::uint64_t bytes_;
    std::vector<Area> areas_;
};

}  // namespace sluice::runtime
