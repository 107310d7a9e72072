#pragma once

#include <bit>
#include <mutex>

#include "runtime/interop/interop.hpp"
#include "runtime/libraries/loader.hpp"
#include "runtime/memory/memory.hpp"

namespace sluice::runtime {

/// What goes with a library's plan or handle: its lock, and scratch memory from a client's pool. Each stream
/// that is using it has an area of its own, so that none waits for another. Any thread may use it. Its owner
/// destroys it only once no work does.
class LibraryState {
public:
    /// All that a library may choose its kernels by.
    using Variant = std::array<std::uint64_t, 8>;

    /// As far as it matters to that choice.
    static std::uint64_t alignment_of(const void* pointer) {
        constexpr std::uintptr_t most = 256;
        return static_cast<std::uint64_t>(std::countr_zero(reinterpret_cast<std::uintptr_t>(pointer) | most));
    }

    LibraryState(ClientDevice owner, std::uint64_t bytes) : owner_(std::move(owner)), bytes_(bytes) {}

    /// Makes the first area, so that a lack of memory shows early.
    Status reserve() { return take_area({{}, true}).status(); }

    /// Runs `calls(area)` under the lock. The area is null if its size is 0. A variant's first run may load
    /// kernels, which waits for the GPU, so a turn that may not wait is declined until then.
    template <class Calls>
    Status use(const Turn& turn, const Variant& variant, Calls calls) {
        const LibraryUse use;
        SLUICE_TRY(use.status());
        const auto lock =
            turn.may_wait ? std::unique_lock(mutex_) : std::unique_lock(mutex_, std::try_to_lock);
        const bool has_run = lock && std::ranges::find(variants_, variant) != variants_.end();
        if (!has_run && !turn.may_wait) return Turn::declined();
        SLUICE_LET(area, take_area(turn));
        Status outcome = calls(area);
        static std::once_flag once;
        std::call_once(once, LibraryUse::precede_exit_handlers);
        if (outcome.ok() && !has_run) {
            if (variants_.size() == most_variants) variants_.erase(variants_.begin());
            variants_.push_back(variant);
        }
        return outcome;
    }

    [[nodiscard]] std::uint64_t area_bytes() const { return bytes_; }

private:
    static constexpr std::size_t most_variants = 64;

    struct Area {
        std::shared_ptr<Buffer> buffer;
        LastUse last_use;
    };

    /// It is the stream's until the command has completed.
    Expected<void*> take_area(const Turn& turn) {
        if (bytes_ == 0) return static_cast<void*>(nullptr);
        auto area = std::ranges::find_if(
            areas_, [&](const Area& known) { return known.last_use.timeline == turn.command.timeline; });
        if (area == areas_.end())
            area =
                std::ranges::find_if(areas_, [](const Area& known) { return known.last_use.has_passed(); });
        if (area == areas_.end()) {
            if (!turn.may_wait) return Turn::declined();
            auto buffer = take_buffer(owner_, Pool::Memory::device, bytes_, nullptr);
            if (!buffer.ok()) return prefixed(buffer.status(), "the library's work area: ");
            area = areas_.insert(areas_.end(), Area{std::move(*buffer), {}});
        }
        area->last_use = turn.command;
        return reinterpret_cast<void*>(area->buffer->address);
    }

    const ClientDevice owner_;
    const std::uint64_t bytes_;
    /// The stream and the area are the library's state, from when they are set until it has launched.
    std::mutex mutex_;
    std::vector<Area> areas_;
    std::vector<Variant> variants_;
};

}  // namespace sluice::runtime
