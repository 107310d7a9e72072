#include "runtime/objects/client.hpp"

#include "runtime/objects/buffer.hpp"
#include "runtime/objects/stream.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/settings.hpp"
#include "runtime/process/waiting.hpp"
#include "workers/stream/countdown.hpp"

namespace sluice::runtime {

namespace {

/// Lets a namesake's work leave the GPU, so that its successor finds its memory and registrations free.
constexpr std::chrono::seconds namesake_patience{2};

/// Gives the name to the client, and returns the handle that had it, or 0.
Handle take_name(const std::string& name, Handle client) {
    static auto* const mutex = new std::mutex;
    static auto* const holders = new std::map<std::string, Handle>;
    const std::lock_guard lock(*mutex);
    const ReadSection section;
    std::erase_if(*holders,
                  [&](const auto& entry) { return section.try_find<Client>(entry.second) == nullptr; });
    return std::exchange((*holders)[name], client);
}

}  // namespace

void Device::limit_leftovers() const {
    if (may_wait()) worker->releaser().relieve();
}

Expected<Device*> Client::device(int index) {
    {
        const std::lock_guard lock(mutex_);
        if (const auto found = devices_.find(index); found != devices_.end()) return &found->second;
    }
    SLUICE_LET(started, process());
    SLUICE_LET(chosen, settings());
    SLUICE_LET(worker, started->workers.worker(index, chosen.worker));
    SLUICE_TRY(worker->prepare_own_streams());
    auto pool = Pool::create(worker, Pool::Memory::device, options_.device_memory_cap);
    auto pinned_pool = Pool::create(worker, Pool::Memory::pinned, options_.pinned_memory_cap);

    const std::lock_guard lock(mutex_);
    if (is_closed_) return client_closed();
    Device& device = devices_[index];
    if (!device.worker) {
        device.index = index;
        device.worker = worker;
        device.pool = std::move(pool);
        device.pinned_pool = std::move(pinned_pool);
    }
    return &device;
}

std::vector<Device*> Client::devices() {
    const std::lock_guard lock(mutex_);
    std::vector<Device*> devices;
    for (auto& [index, device] : devices_) devices.push_back(&device);
    return devices;
}

void Client::add_timeline(const std::shared_ptr<Timeline>& timeline) {
    const std::lock_guard lock(mutex_);
    std::erase_if(members_,
                  [](const Member& member) { return member.is_closed && member.timeline->is_idle(); });
    members_.push_back({timeline});
}

void Client::note_closed(const Timeline& timeline) {
    const std::lock_guard lock(mutex_);
    for (Member& member : members_) member.is_closed |= member.timeline.get() == &timeline;
}

std::vector<std::shared_ptr<Timeline>> Client::timelines(bool idle_ones_too) {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Timeline>> chosen;
    for (const Member& member : members_) {
        if (idle_ones_too || !member.timeline->is_idle()) chosen.push_back(member.timeline);
    }
    return chosen;
}

void Client::after_submitted_work(ir::Free::What what, std::function<void()> action) {
    // An idle stream's graphs may still name a module's kernels.
    sluice::after_submitted_work(timelines(what != ir::Free::What::memory), what, std::move(action));
}

void Client::drain(const Worker& worker, Time deadline) {
    for (const auto& timeline : timelines(false)) {
        if (&worker_of(*timeline) == &worker) timeline->wait_issued(timeline->last_submitted(), deadline);
    }
}

void Client::settle() {
    for (const auto& timeline : timelines(true)) timeline->settle();
}

Status Client::close(Time deadline) {
    is_closed_ = true;
    auto objects = withdraw_handles(handles_of(*this, false));
    const std::vector<Handle> streams = handles_of(*this, true);
    hook::point("close.withdrawn");
    // A waiter that wakes may free a destination that another of the streams is to write.
    for (const auto& timeline : timelines(true)) timeline->revoke(client_closed());
    hook::point("close.revoked");
    for (const auto& timeline : timelines(true)) timeline->abandon(client_closed());
    hook::point("close.abandoned");
    for (const Handle stream : streams) std::ignore = close_stream(stream);

    std::vector<std::shared_ptr<Registration>> registrations;
    for (const auto& object : objects) {
        const auto* buffer = dynamic_cast<const Buffer*>(object.get());
        if (buffer != nullptr && buffer->registration) registrations.push_back(buffer->registration);
    }

    const auto work_ended = std::make_shared<Latch>();
    after_submitted_work(ir::Free::What::stream, [self = share(*this), held = std::move(objects),
                                                  registrations, work_ended]() mutable {
        for (const auto& registration : registrations) registration->unpin();
        for (auto& object : held) {
            if (const auto kernel = std::dynamic_pointer_cast<Kernel>(std::exchange(object, nullptr)))
                retire_kernel(kernel, *(*self->device(kernel->device))->worker);
        }
        for (Device* device : self->devices()) {
            device->pool->close();
            device->pinned_pool->close();
        }
        self->pending_writes.clear();
        work_ended->set();
    });

    if (!work_ended->wait(deadline)) {
        return failure(Code::timeout, "the client is closed, but some of its work is still on the GPU");
    }
    Status unpinned;
    for (const auto& registration : registrations) {
        if (Status status = registration->wait_unpinned(deadline); !status.ok()) unpinned = std::move(status);
    }
    if (!callback_finished.wait([this] { return pending_callbacks == 0; }, deadline)) {
        return failure(Code::timeout, "the client is closed, but some of its callbacks have not returned");
    }
    return unpinned;
}

Expected<ClientDevice> hold_device(Handle client, int index) {
    SLUICE_LET(held, hold<Client>(client));
    SLUICE_LET(device, held->device(index));
    return ClientDevice{std::move(held), device};
}

Expected<Handle> open_client(const ClientOptions& options, const std::string& name) {
    SLUICE_TRY(process().status());
    has_had_clients = true;
    SLUICE_LET(handle, enter_handle(std::make_shared<Client>(options)));
    const platform::WaitForMemory patient;
    if (const Handle namesake = name.empty() ? 0 : take_name(name, handle))
        std::ignore = close_client(namesake, Clock::now() + namesake_patience);
    return handle;
}

Status close_client(Handle handle, Time deadline) {
    SLUICE_LET(client, withdraw<Client>(handle));
    if (may_wait()) return client->close(deadline);
    std::ignore = client->close(at_once);
    return {};
}

}  // namespace sluice::runtime
