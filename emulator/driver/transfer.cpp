#include "transfer.hpp"

#include <atomic>
#include <cstdint>
#include <cstring>

#include "capture.hpp"

namespace sluice::host {
namespace {

// CUDA stages a pageable source up to this size and returns; a larger one holds the caller until the stream
// gets to it.
constexpr std::size_t staged_bytes = std::size_t{64} * 1024;

std::size_t add_product(std::size_t sum, std::size_t count, std::size_t pitch) {
    require(pitch == 0 || count <= (SIZE_MAX - sum) / pitch);
    return sum + count * pitch;
}

Place packed_at(const std::byte* bytes, const Box& box) {
    return {address_of(bytes), Side::host, box.width, box.width * box.height};
}

void copy_rows(const Place& to, const Place& from, const Box& box) {
    using Flag = std::uint32_t;
    if (box.width == sizeof(Flag) && box.height == 1 && box.depth == 1 && to.address % sizeof(Flag) == 0) {
        // A GPU writes one aligned word whole and after the stream's earlier work, so programs poll it as a
        // flag.
        Flag value = 0;
        std::memcpy(&value, pointer_to(from.address), sizeof value);
        std::atomic_ref(*static_cast<Flag*>(pointer_to(to.address))).store(value);
        return;
    }
    for (std::size_t z = 0; z != box.depth; ++z)
        for (std::size_t y = 0; y != box.height; ++y)
            std::memmove(pointer_to(to.address + offset_in(to, 0, y, z)),
                         pointer_to(from.address + offset_in(from, 0, y, z)), box.width);
}

}  // namespace

std::size_t offset_in(const Place& place, std::size_t x, std::size_t y, std::size_t z) {
    return add_product(add_product(x, y, place.row_pitch), z, place.slice_pitch);
}

Transfer::End::End(const Place& place, const Box& box) : Place(place) {
    const std::size_t size = offset_in(place, box.width, box.height - 1, box.depth - 1);
    require(address != 0 && address + size > address);
    if (side != Side::device && !overlapping_allocation(address, 1)) return;
    allocation = enclosing_allocation(address, size);
    require(side != Side::host || allocation->on_host());
}

Transfer::Transfer(const Place& to, const Place& from, const Box& box)
    : to_(to, box), from_(from, box), box_(box) {}

void Transfer::stage() {
    const std::size_t size = box_.width * box_.height * box_.depth;
    if (from_.allocation || size > staged_bytes) return;
    staged_.resize(size);
    copy_rows(packed_at(staged_.data(), box_), from_, box_);
}

bool Transfer::holds_caller() const {
    const bool uses_pageable = !to_.allocation || (!from_.allocation && staged_.empty());
    const bool host_to_host =
        to_.side != Side::device && from_.side != Side::device && to_.on_host() && from_.on_host();
    return uses_pageable || host_to_host;
}

bool Transfer::operator()() const {
    const Place& source = from_;
    copy_rows(to_, staged_.empty() ? source : packed_at(staged_.data(), box_), box_);
    return true;
}

void submit_transfer(Lock& lock, const std::shared_ptr<Stream>& stream, Transfer transfer, Returns returns) {
    if (stream->capture) return capture_step(*stream, Step(*stream->context, std::move(transfer)));
    transfer.stage();
    const bool waits = transfer.holds_caller() || returns == Returns::when_done;
    const Point done = submit(lock, stream, {std::move(transfer)});
    if (!waits) return;
    Context& context = *stream->context;
    ++context.reading;
    const std::unique_ptr<Context, void (*)(Context*)> counted(&context, [](Context* each) {
        --each->reading;
        wake_waiters();
    });
    synchronize(lock, context, {done});
}

}  // namespace sluice::host
