#pragma once

#include "runtime/memory/memory.hpp"

namespace sluice::runtime {

/// Scratch memory for a library, from a client's pool: one area for each stream that is using it at the
/// moment, so that no stream waits for another. Its owner locks it, and destroys it only once no work uses
/// it.
class WorkAreas {
public:
    WorkAreas(ClientDevice owner, std::uint64_t bytes) : owner_(std::move(owner)), bytes_(bytes) {}

    /// An area that is this stream's until the command has completed. Null if the size is 0.
    Expected<void*> take(const LastUse& turn) {
        if (bytes_ == 0) return static_cast<void*>(nullptr);
        auto area = std::ranges::find_if(
            areas_, [&](const Area& known) { return known.last_use.timeline == turn.timeline; });
        if (area == areas_.end())
            area =
                std::ranges::find_if(areas_, [](const Area& known) { return known.last_use.has_passed(); });
        if (area == areas_.end()) {
            auto buffer = take_buffer(owner_, Pool::Memory::device, bytes_, nullptr);
            if (!buffer.ok()) return prefixed(buffer.status(), "the library's work area: ");
            area = areas_.insert(areas_.end(), Area{std::move(*buffer), {}});
        }
        area->last_use = turn;
        return reinterpret_cast<void*>(area->buffer->address);
    }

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
