#include "runtime/memory/memory.hpp"

#include "runtime/process/waiting.hpp"

namespace sluice::runtime {
namespace {

/// How long an allocation waits for freed memory to come back before it says that there is none.
constexpr std::chrono::milliseconds reclaim_time{250};

Status check_pooled(const Buffer& buffer) {
    if (buffer.pool != nullptr) return {};
    return failure(Code::invalid_argument,
                   buffer.registration
                       ? "free: the buffer is registered or adopted memory: unregister it instead"
                       : "free: the buffer is a module's variable, and goes with the module");
}

Expected<std::shared_ptr<Buffer>> withdraw_buffer(Handle handle) {
    auto buffer = std::static_pointer_cast<Buffer>(withdraw_handle(handle));
    if (!buffer) return ReadSection::explain(handle, Kind::buffer);
    return buffer;
}

void give_back_after_submitted_work(std::shared_ptr<Buffer> buffer) {
    hook::point("free.submit");
    buffer->is_expected_back = true;
    buffer->pool->expect_back();
    const std::shared_ptr<Client> client = buffer->client;
    client->after_submitted_work(ir::Free::What::memory, [held = std::move(buffer)] {});
}

}  // namespace

Status Buffer::check_usable_on(const Stream& stream) const {
    if (client != stream.client) return failure(Code::invalid_handle, "the buffer belongs to another client");
    if (is_unregistering) return failure(Code::invalid_handle, "the buffer is being unregistered");
    if (is_usable_on(stream)) return {};
    if (is_lost()) return life->ending();
    return failure(Code::wrong_device, "the buffer is on device ", device, ", but the stream is on device ",
                   stream.device.index);
}

Expected<std::shared_ptr<Buffer>> take_buffer(const ClientDevice& owner, Pool::Memory memory,
                                              std::uint64_t size, const Timeline* user) {
    Pool& pool = memory == Pool::Memory::device ? *owner.device->pool : *owner.device->pinned_pool;
    SLUICE_TRY(owner.device->worker->ending());
    auto buffer = std::make_shared<Buffer>(owner.client);
    if (std::optional<Block> block = pool.reuse(size, user)) {
        buffer->block = std::move(*block);
    } else {
        owner.client->settle();
        owner.device->limit_leftovers();
        SLUICE_LET(grown, pool.grow(size, user, may_wait() ? Clock::now() + reclaim_time : at_once));
        buffer->block = std::move(grown);
    }
    buffer->life = owner.device->worker->context().driver->life;
    buffer->pool = &pool;
    buffer->device = owner.device->index;
    buffer->size = size;
    buffer->address = buffer->block.address;
    buffer->host = static_cast<std::byte*>(buffer->block.host);
    if (buffer->block.last_use.has_passed()) buffer->block.last_use = {};
    return buffer;
}

Expected<Handle> allocate(Handle client, int device, Pool::Memory memory, std::uint64_t size) {
    SLUICE_LET(owner, hold_device(client, device));
    // A reset unmaps pooled memory. The caller would write to pinned memory at once, so the driver is asked.
    if (const Driver& driver = *owner.device->worker->context().driver;
        memory == Pool::Memory::pinned ? driver.is_stale() : driver.life->is_over.load())
        return driver.life->ending();
    SLUICE_LET(buffer, take_buffer(owner, memory, size, nullptr));
    if (buffer->host != nullptr) buffer->listing.emplace(buffer->host, size);
    return enter_handle(std::move(buffer));
}

Expected<Handle> allocate_on(Handle stream, std::uint64_t size) {
    SLUICE_LET(open, hold_open_stream(stream));
    // Work on a raw stream goes in ahead of commands that are already submitted, and of the frees among them.
    const Timeline* const user = has_raw_stream() ? nullptr : open->timeline.get();
    SLUICE_LET(buffer, take_buffer({open->client, &open->device}, Pool::Memory::device, size, user));
    return enter_handle(std::move(buffer));
}

Status free_safely(Handle handle) {
    {
        const ReadSection section;
        SLUICE_LET(buffer, section.find<Buffer>(handle));
        SLUICE_TRY(check_pooled(*buffer));
    }
    SLUICE_LET(buffer, withdraw_buffer(handle));
    give_back_after_submitted_work(std::move(buffer));
    return {};
}

Status free_on(Handle stream, Handle handle) {
    std::shared_ptr<Timeline> timeline;
    {
        const ReadSection section;
        SLUICE_LET(open, find_open_stream(section, stream));
        SLUICE_LET(buffer, section.find<Buffer>(handle));
        SLUICE_TRY(buffer->check_usable_on(*open));
        SLUICE_TRY(check_pooled(*buffer));
        timeline = open->timeline;
    }
    SLUICE_LET(buffer, withdraw_buffer(handle));
    // Take the safe way if this stream is not certain to come after every use: the block's previous life on
    // another stream may not be over, another device may be copying it, or a wait may have been cancelled.
    const std::uint64_t last = timeline->last_to_await();
    if (buffer->is_used_by_peer || !buffer->block.last_use.allows(timeline.get()) ||
        !timeline->waived_waits.enforce(last)) {
        give_back_after_submitted_work(std::move(buffer));
        return {};
    }
    // No command is needed, which is why this works on a full stream and ties up no memory of its own.
    buffer->block.last_use = {std::move(timeline), last};
    return {};
}

Status trim(Handle client, int device, Time deadline) {
    SLUICE_LET(owner, hold_device(client, device));
    owner.client->settle();
    owner.device->pool->trim();
    owner.device->pinned_pool->trim();
    return wait_if_allowed(deadline, [&](Time allowed) {
        if (owner.device->worker->releaser().flush(allowed)) return Status{};
        return failure(Code::timeout,
                       "trim: the device had no idle moment in time; the memory goes at the next");
    });
}

}  // namespace sluice::runtime
