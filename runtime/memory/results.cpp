#include "runtime/memory/memory.hpp"

#include <cstring>

#include "runtime/process/waiting.hpp"

namespace sluice::runtime {
namespace {

/// A pinned buffer whose last use is the copy that fills it, so that it can be dropped at any time.
struct Result : Object {
    static constexpr Kind kind = Kind::result;

    explicit Result(std::shared_ptr<Buffer> pinned) : Object(pinned->client), buffer(std::move(pinned)) {}

    std::shared_ptr<Buffer> buffer;
};

/// Spares a bad call the allocation.
Expected<std::shared_ptr<Stream>> hold_checked(Handle stream, Place source, std::uint64_t size) {
    const ReadSection section;
    SLUICE_LET(open, find_open_stream(section, stream));
    SLUICE_TRY(find_range(section, *open, source.buffer, source.offset, size).status());
    return share(*open);
}

}  // namespace

Expected<StartedResult> start_result(Handle stream, Place source, std::uint64_t size) {
    auto held = hold_checked(stream, source, size);
    if (!held.ok()) return of_command("download", held.status());
    const Stream& owner = **held;
    SLUICE_LET(buffer,
               take_buffer({owner.client, &owner.device}, Pool::Memory::pinned, size, owner.timeline.get()));
    const platform::WaitForMemory patient;
    SLUICE_LET(handle, enter_handle(std::make_shared<Result>(buffer)));

    auto ticket = submit(stream, "download", [&](Attempt& attempt) -> Taken {
        const Stream& open = attempt.stream;
        SLUICE_LET(range, find_range(attempt.section, open, source.buffer, source.offset, size));
        SLUICE_TRY(order_after_last_use(open, range));
        const std::uint64_t number = open.timeline->try_submit(copy_between({buffer.get(), 0}, range, size));
        if (number != no_room) buffer->block.last_use = {open.timeline, number};
        return number;
    });
    if (ticket.ok()) return StartedResult{handle, *ticket};
    withdraw_handle(handle);
    return ticket.status();
}

Status fetch_result(Handle handle, void* destination, std::uint64_t capacity, Time deadline) {
    SLUICE_LET(result, hold<Result>(handle));
    const Buffer& buffer = *result->buffer;
    if (capacity < buffer.size) {
        return failure(Code::out_of_bounds, "fetch: the result has ", buffer.size,
                       " bytes, but the destination holds only ", capacity);
    }
    if (destination == nullptr && buffer.size > 0)
        return failure(Code::invalid_argument, "fetch: the destination is null");
    const LastUse& copy = buffer.block.last_use;
    SLUICE_TRY(wait_if_allowed(deadline, [&](Time allowed) {
        wait_until_completed(*copy.timeline, copy.number, allowed);
        return copy.timeline->outcome(copy.number);
    }));
    if (!withdraw_handle(handle)) return ReadSection::explain(handle, Kind::result);
    const Status read = worker_of(*copy.timeline).read_pinned(destination, buffer.host, buffer.size);
    return read.ok() ? Status{} : prefixed(read, "fetch: ");
}

Status discard_result(Handle handle) { return withdraw<Result>(handle).status(); }

}  // namespace sluice::runtime
