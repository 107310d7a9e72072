#include "runtime/groups/ring.hpp"

#include "runtime/memory/memory.hpp"
#include "runtime/process/waiting.hpp"

namespace sluice::runtime {
namespace {

/// One for the newest result, one that is being read, and one that is being filled.
constexpr std::int64_t least_slots = 3;
constexpr std::int64_t most_slots = 1024;
constexpr std::uint64_t most_output_bytes = std::uint64_t{1} << 40U;
constexpr std::uint64_t output_alignment = 256;
/// Nothing wakes a display when its ring's client is cancelled or closed.
constexpr std::chrono::milliseconds closing_interval{20};

std::uint64_t end_of(const Ring::Output& output) {
    return (output.offset + output.size + output_alignment - 1) / output_alignment * output_alignment;
}

Status check_destinations(const Ring& ring, Arguments destinations) {
    SLUICE_TRY(ring.check_count("destinations", destinations.count));
    for (std::size_t index = 0; index != destinations.count; ++index) {
        const Argument destination = destinations[index];
        if (destination.size < ring.outputs[index].size) {
            return failure(Code::out_of_bounds, "output ", index, " has ", ring.outputs[index].size,
                           " bytes, but its destination holds only ", destination.size);
        }
        if (destination.buffer != 0 || destination.value == nullptr)
            return failure(Code::invalid_argument, "destination ", index, " is not host memory");
    }
    return {};
}

}  // namespace

Ring::Use::~Use() {
    if (ring_ == nullptr) return;
    const std::lock_guard lock(ring_->mutex_);
    --ring_->slots_[slot_].users;
}

Argument Ring::Use::place_of(std::size_t output) const {
    const auto [offset, size] = ring_->outputs[output];
    return {nullptr, size, ring_->buffer, slot_ * end_of(ring_->outputs.back()) + offset};
}

void Ring::Use::publish(std::uint64_t frame, LastUse command) const {
    {
        const std::lock_guard lock(ring_->mutex_);
        ring_->slots_[slot_].frame = frame;
        ring_->slots_[slot_].command = std::move(command);
    }
    Timeline::any_changed.notify();
}

Status Ring::check_count(const char* what, std::size_t count) const {
    if (count == outputs.size()) return {};
    return failure(Code::invalid_argument, count, " ", what, " were given, but the ring has ", outputs.size(),
                   outputs.size() == 1 ? " output" : " outputs");
}

Ring::Slot* Ring::refresh() {
    Slot* newest = nullptr;
    for (Slot& slot : slots_) {
        if (slot.command.timeline) {
            const Status outcome = slot.command.timeline->outcome(slot.command.number);
            if (outcome.code() == Code::timeout) continue;
            if (!outcome.ok() && failure_.ok()) failure_ = prefixed(outcome, "frame ", slot.frame, ": ");
            if (!outcome.ok()) slot.frame = 0;
            slot.command = {};
        }
        if (slot.frame > (newest != nullptr ? newest->frame : fetched_)) newest = &slot;
    }
    return newest;
}

Ring::Use Ring::use(Slot& slot) {
    ++slot.users;
    return {*this, static_cast<std::size_t>(&slot - slots_.data())};
}

std::optional<Ring::Use> Ring::try_reserve() {
    const std::lock_guard lock(mutex_);
    const Slot* const newest = refresh();
    for (Slot& slot : slots_) {
        if (&slot == newest || slot.command.timeline || slot.users != 0) continue;
        slot.frame = 0;
        return use(slot);
    }
    return std::nullopt;
}

bool Ring::has_news() {
    const std::lock_guard lock(mutex_);
    for (const Slot& slot : slots_) {
        if (slot.command.timeline) slot.command.timeline->ask_to_wake_at(slot.command.number);
    }
    return refresh() != nullptr || !failure_.ok();
}

Expected<Fetched> Ring::try_fetch(Arguments destinations) {
    SLUICE_TRY(check_destinations(*this, destinations));
    std::unique_lock lock(mutex_);
    Slot* const newest = refresh();
    if (!failure_.ok()) return std::exchange(failure_, {});
    if (newest == nullptr)
        return failure(Code::timeout, "the ring has no result newer than frame ", fetched_);

    const Fetched fetched{newest->frame, newest->frame - fetched_ - 1};
    fetched_ = newest->frame;
    const Use reading = use(*newest);
    lock.unlock();
    const platform::WaitForMemory patient;
    for (std::size_t index = 0; index != outputs.size(); ++index) {
        const Argument place = reading.place_of(index);
        SLUICE_TRY(worker_.read_pinned(const_cast<void*>(destinations[index].value),
                                       memory_->host + place.offset, place.size));
    }
    return fetched;
}

Expected<Handle> open_ring(Handle client, int device, std::int64_t slots,
                           std::span<const std::uint64_t> sizes) {
    if (slots < least_slots || slots > most_slots)
        return failure(Code::invalid_argument, "a ring has ", least_slots, " to ", most_slots, " slots, not ",
                       slots);
    if (sizes.empty() || sizes.size() > Ring::most_outputs)
        return failure(Code::invalid_argument, "a ring has 1 to ", Ring::most_outputs, " outputs, not ",
                       sizes.size());
    std::vector<Ring::Output> outputs;
    for (const std::uint64_t size : sizes) {
        if (size == 0 || size > most_output_bytes)
            return failure(Code::invalid_argument, "output ", outputs.size(), " cannot have ", size,
                           " bytes");
        outputs.push_back({outputs.empty() ? 0 : end_of(outputs.back()), size});
    }
    const auto count = static_cast<std::size_t>(slots);
    SLUICE_LET(owner, hold_device(client, device));
    SLUICE_LET(buffer, allocate(client, device, Pool::Memory::pinned, count * end_of(outputs.back())));
    const platform::WaitForMemory patient;
    SLUICE_LET(memory, hold<Buffer>(buffer));
    Expected<Handle> ring = enter_handle(
        std::make_shared<Ring>(buffer, memory, *owner.device->worker, count, std::move(outputs)));
    if (!ring.ok()) std::ignore = free_safely(buffer);
    return ring;
}

Status close_ring(Handle handle) {
    SLUICE_LET(ring, withdraw<Ring>(handle));
    return free_safely(ring->buffer);
}

Expected<Fetched> fetch_newest(Handle handle, Arguments destinations, Time deadline) {
    Fetched fetched;
    SLUICE_TRY(wait_if_allowed(deadline, [&](Time allowed) {
        // Looked up each time, so that closing the ring ends the wait.
        while (true) {
            SLUICE_LET(ring, hold<Ring>(handle));
            Expected<Fetched> newest = ring->try_fetch(destinations);
            if (newest.ok()) fetched = *newest;
            if (newest.status().code() != Code::timeout) return newest.status();
            if (ring->client->is_aborted()) return client_closed();
            if (has_passed(allowed)) return newest.status();
            Timeline::any_changed.wait([&] { return ring->has_news(); },
                                       std::min(allowed, Clock::now() + closing_interval));
        }
    }));
    return fetched;
}

}  // namespace sluice::runtime
