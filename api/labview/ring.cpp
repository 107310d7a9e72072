#include "ring.hpp"

#include "nodes.hpp"
#include "runtime/memory/memory.hpp"

namespace sluice::labview {

/// Keeps a slot from being reused. Make it with the lock held, which it lets go.
class Ring::Use {
public:
    Use(Slot& slot, std::unique_lock<std::mutex>& lock) : slot_(slot), lock_(lock) {
        ++slot_.users;
        lock_.unlock();
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() {
        if (!lock_) lock_.lock();
        --slot_.users;
    }

private:
    Slot& slot_;
    std::unique_lock<std::mutex>& lock_;
};

std::uint64_t Ring::offset_of(const Slot& slot) const {
    return static_cast<std::uint64_t>(&slot - slots_.data()) * slot_bytes;
}

Ring::Slot* Ring::refresh() {
    Slot* newest = nullptr;
    for (Slot& slot : slots_) {
        if (slot.copy.timeline) {
            const Status outcome = slot.copy.timeline->outcome(slot.copy.number);
            if (outcome.code() == Code::timeout) continue;
            if (!outcome.ok() && failure_.ok()) failure_ = prefixed(outcome, "frame ", slot.frame, ": ");
            if (!outcome.ok()) slot.frame = 0;
            slot.copy = {};
        }
        if (slot.frame > (newest != nullptr ? newest->frame : fetched_)) newest = &slot;
    }
    return newest;
}

Status Ring::try_publish(Handle stream, std::uint64_t frame, const Submit& submit) {
    SLUICE_LET(open, runtime::hold_open_stream(stream));
    std::unique_lock lock(mutex_);
    const Slot* const newest = refresh();
    const auto slot = std::ranges::find_if(slots_, [&](const Slot& candidate) {
        return &candidate != newest && !candidate.copy.timeline && candidate.users == 0;
    });
    if (slot == slots_.end())
        return failure(Code::full, "the ring is full: none of its ", slots_.size(), " slots is free");

    slot->frame = 0;
    const Use use(*slot, lock);
    SLUICE_LET(number, submit({nullptr, slot_bytes, buffer, offset_of(*slot)}));
    lock.lock();
    slot->frame = frame;
    slot->copy = {open->timeline, number};
    return {};
}

Expected<Ring::Fetched> Ring::try_fetch(std::span<std::byte> destination) {
    if (destination.size() < slot_bytes) {
        return failure(Code::out_of_bounds, "a result has ", slot_bytes, " bytes, but the array holds only ",
                       destination.size());
    }
    std::unique_lock lock(mutex_);
    Slot* const newest = refresh();
    if (!failure_.ok()) return std::exchange(failure_, {});
    if (newest == nullptr)
        return failure(Code::timeout, "the ring has no result newer than frame ", fetched_);

    const Fetched fetched{newest->frame, newest->frame - std::exchange(fetched_, newest->frame) - 1};
    const Use use(*newest, lock);
    SLUICE_TRY(worker_.read_pinned(destination.data(), memory_->host + offset_of(*newest), slot_bytes));
    return fetched;
}

Status close_ring(Handle handle) {
    SLUICE_LET(ring, runtime::withdraw<Ring>(handle));
    return runtime::free_safely(ring->buffer);
}

namespace {

Expected<Handle> open_ring(Handle session, int device, std::int32_t slots, std::uint64_t bytes) {
    constexpr std::int32_t least_slots = 3;
    constexpr std::int32_t most_slots = 1024;
    if (slots < least_slots || slots > most_slots)
        return failure(Code::invalid_argument, "a ring has ", least_slots, " to ", most_slots, " slots, not ",
                       slots);
    if (bytes == 0 || bytes > UINT64_MAX / most_slots)
        return failure(Code::invalid_argument, "a slot cannot have ", bytes, " bytes");
    const auto count = static_cast<std::size_t>(slots);
    SLUICE_LET(owner, runtime::hold_device(session, device));
    SLUICE_LET(buffer, runtime::allocate(session, device, runtime::Pool::Memory::pinned, count * bytes));
    SLUICE_LET(memory, runtime::hold<runtime::Buffer>(buffer));
    return runtime::enter_handle(std::make_shared<Ring>(buffer, memory, *owner.device->worker, count, bytes));
}

std::int32_t fetch_newest(const std::uint64_t* instance, Handle handle, OutputArray array,
                          std::int32_t timeout, std::uint64_t* frame_number, std::uint64_t* skipped) {
    Ring::Fetched fetched;
    const std::int32_t code = node_call(handle, [&] {
        SLUICE_LET(bytes, array.bytes());
        // Looked up each time, so that closing the ring, or its session, ends the wait.
        return keep_trying(instance, timeout, [&] {
            SLUICE_LET(ring, runtime::hold<Ring>(handle));
            SLUICE_LET(newest, ring->try_fetch(bytes));
            fetched = newest;
            return Status{};
        });
    });
    store(frame_number, fetched.frame);
    store(skipped, fetched.skipped);
    return code;
}

}  // namespace
}  // namespace sluice::labview

using namespace sluice;
using namespace sluice::labview;

int32_t sluice_lv_ring_open(uint64_t session, int32_t device, int32_t slots, uint64_t bytes, uint64_t* ring) {
    return node_call(
        session, [&] { return make_handle(ring, [&] { return open_ring(session, device, slots, bytes); }); });
}

int32_t sluice_lv_ring_publish(uint64_t* instance, uint64_t stream, uint64_t ring, uint64_t buffer,
                               uint64_t offset, int32_t timeout, uint64_t* frame_number) {
    return node_call(stream, [&] {
        store(frame_number, 0);
        SLUICE_LET(held, runtime::hold<Ring>(ring));
        const std::uint64_t frame = held->next_frame();
        store(frame_number, frame);
        const Ring::Submit copy = [&](const sluice_argument& slot) -> Expected<std::uint64_t> {
            sluice_ticket ticket{};
            SLUICE_TRY(
                call(sluice_copy, stream, slot.buffer, slot.offset, buffer, offset, slot.size, &ticket));
            return ticket.number;
        };
        return keep_trying(instance, timeout, [&] { return held->try_publish(stream, frame, copy); });
    });
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type takes none.
#define SLUICE_LV_RING_FETCH(suffix, Type)                                                               \
    int32_t sluice_lv_ring_fetch_##suffix(uint64_t* instance, uint64_t ring, Type* array, int32_t count, \
                                          int32_t timeout, uint64_t* frame_number, uint64_t* skipped) {  \
        return fetch_newest(instance, ring, {array, count}, timeout, frame_number, skipped);             \
    }
// NOLINTEND(bugprone-macro-parentheses)
SLUICE_LV_ARRAY_TYPES(SLUICE_LV_RING_FETCH)
