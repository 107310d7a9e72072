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

/// Gives the name to the client, and returns the handle that had it, or 0. With no client, it only frees a
/// name whose holder has gone.
Handle take_name(const std::string& name, Handle client) {
    static auto* const mutex = new std::mutex;
    static auto* const holders = new std::map<std::string, Handle>;
    if (name.empty()) return 0;
    const std::lock_guard lock(*mutex);
    if (client != 0) return std::exchange((*holders)[name], client);
    if (ReadSection().try_find<Client>((*holders)[name]) == nullptr) holders->erase(name);
    return 0;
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
    forget_streams_of_old_workers();
    SLUICE_LET(worker, started->workers.worker(index));
    SLUICE_TRY(worker->prepare_own_streams(chosen.worker));
    auto pool = Pool::create(worker, Pool::Memory::device, options.device_memory_cap);
    auto pinned_pool = Pool::create(worker, Pool::Memory::pinned, options.pinned_memory_cap);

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
    devices.reserve(devices_.size());
    for (auto& [index, device] : devices_) devices.push_back(&device);
    return devices;
}

void Client::add_timeline(const std::shared_ptr<Timeline>& timeline) {
    std::unique_lock lock(mutex_);
    if (members_.size() >= 2 * members_when_pruned_) {
        std::erase_if(members_, [](const auto& member) { return member.second && member.first->is_idle(); });
        members_when_pruned_ = members_.size();
    }
    members_[timeline] = false;
    lock.unlock();
    if (is_aborted_) timeline->abandon(client_closed());
}

void Client::note_closed(const std::shared_ptr<Timeline>& timeline) {
    const std::lock_guard lock(mutex_);
    members_[timeline] = true;
}

std::vector<std::shared_ptr<Timeline>> Client::timelines(bool idle_ones_too) {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Timeline>> chosen;
    for (const auto& [timeline, is_closed] : members_) {
        if (idle_ones_too || !timeline->is_idle()) chosen.push_back(timeline);
    }
    return chosen;
}

void Client::after_work_on(const ir::Region& memory, std::function<void()> action) {
    std::vector<std::shared_ptr<Timeline>> users = timelines(false);
    std::erase_if(users, [&](const auto& timeline) { return !may_touch(*timeline, memory); });
    sluice::after_submitted_work(std::move(users), ir::Free::What::memory, std::move(action));
}

void Client::after_submitted_work(ir::Free::What what, std::function<void()> action) {
    // An idle stream's graphs may still name a module's kernels.
    sluice::after_submitted_work(timelines(what != ir::Free::What::memory), what, std::move(action));
}

void Client::drain(const Worker& worker, Time deadline) {
    for (const auto& timeline : timelines(false)) {
        if (&worker_of(*timeline) == &worker) timeline->wait_issued(timeline->last_to_await(), deadline);
    }
}

void Client::settle() {
    for (const auto& timeline : timelines(true)) timeline->settle();
}

void Client::abort() {
    is_aborted_ = true;
    // A waiter that wakes may free a destination that another of the streams is to write.
    for (const auto& timeline : timelines(true)) timeline->revoke(client_closed());
    hook::point("close.revoked");
    for (const auto& timeline : timelines(true)) timeline->abandon(client_closed());
    hook::point("close.abandoned");
}

void Client::drop_downloads() {
    for (const auto& timeline : timelines(true)) timeline->drop_downloads();
}

Status Client::close(std::optional<Time> patience) {
    is_closed_ = true;
    take_name(options.name, 0);
    auto objects = withdraw_handles(handles_of(*this, false));
    const std::vector<Handle> streams = handles_of(*this, true);
    hook::point("close.withdrawn");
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

    if (!patience) return {};
    const Time deadline = *patience;
    for (const auto& timeline : timelines(false)) leave_to_worker(*timeline);
    if (!work_ended->wait(deadline)) {
        const std::size_t unfinished = timelines(false).size();
        abort();
        return failure(
            Code::timeout, "the client is closed, but its work was cut off: ", unfinished,
            " streams had not finished. What is already on the GPU still runs, and the rest is cancelled");
    }
    for (const auto& device : devices()) device->worker->flush_output(deadline);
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

Expected<Handle> open_client(const ClientOptions& options) {
    SLUICE_TRY(process().status());
    has_had_clients = true;
    SLUICE_LET(handle, enter_handle(std::make_shared<Client>(options)));
    const platform::WaitForMemory patient;
    const Handle namesake = take_name(options.name, handle);
    if (auto old = namesake != 0 ? hold<Client>(namesake) : Status(Code::not_found); old.ok()) {
        (*old)->abort();
        std::ignore = close_client(namesake, Clock::now() + namesake_patience);
    }
    return handle;
}

Status close_client(Handle handle, Time deadline) {
    SLUICE_LET(client, withdraw<Client>(handle));
    return client->close(may_wait() ? std::optional(deadline) : std::nullopt);
}

}  // namespace sluice::runtime
