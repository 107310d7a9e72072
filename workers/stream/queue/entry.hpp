#pragma once

#include <cstdint>

#include "ir/command.hpp"

namespace sluice {

class Timeline;

/// Something that a command needs until it has ended: staging, outside arguments, memory being freed.
class Attachment {
public:
    /// Called once for each command that carries it, usually by the issuer, so it must not wait for the GPU.
    virtual void release() noexcept = 0;
    /// The same for several commands in a row.
    virtual void release_many(std::uint32_t count) noexcept {
        for (; count > 0; --count) release();
    }

protected:
    ~Attachment() = default;
};

/// A command that has all it needs, but no number yet.
struct Draft {
    /// If it is not submitted after all.
    void release() const {
        if (attachment != nullptr) attachment->release();
    }

    ir::Command command{std::in_place_type<ir::Launch>};
    Attachment* attachment = nullptr;
};

/// A command on its way through the queue and the backlog.
struct Entry {
    Timeline* timeline = nullptr;
    /// Zero in an entry whose stream filled up while it was being enqueued; the worker drops it.
    std::uint64_t number = 0;
    Attachment* attachment = nullptr;
    ir::Command command;
};

static_assert(sizeof(Entry) == 128);

/// Starts to fetch both lines of the entry that lies `ahead` places after this one, if there is one.
template <auto Prefetch>
void prefetch_entry(const Entry& entry, std::size_t ahead) {
    Prefetch(&entry, ahead * sizeof entry);
    Prefetch(&entry, ahead * sizeof entry + sizeof entry / 2);
}

}  // namespace sluice
