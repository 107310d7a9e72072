#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

#include "runtime/objects/handles.hpp"
#include "runtime/objects/kernel.hpp"
#include "runtime/objects/pending_writes.hpp"
#include "runtime/objects/pool.hpp"

namespace sluice::runtime {

struct ClientOptions {
    std::uint64_t device_memory_cap = 0;
    std::uint64_t pinned_memory_cap = 0;
    /// Unless it is empty, the open client that has it is aborted and closed.
    std::string name{};
};

/// What one client has on one device. It lives as long as the client.
struct Device {
    /// Call it before making something that will need an idle moment to be released.
    void limit_leftovers() const;

    int index = 0;
    std::shared_ptr<Worker> worker;
    std::shared_ptr<Pool> pool;
    std::shared_ptr<Pool> pinned_pool;
    /// The contexts of the devices to which peer access has been enabled, or found impossible.
    Published<std::map<int, CUcontext>> peers;
    /// What holds its cuBLAS handle, from the first GEMM on.
    std::atomic<Handle> multiplier = 0;
};

/// Owns whatever is made from it. Any thread may use it.
class Client : public Object {
public:
    static constexpr Kind kind = Kind::client;

    explicit Client(ClientOptions chosen) : Object(nullptr), options(std::move(chosen)) {}

    /// Starts the device's worker if need be.
    Expected<Device*> device(int index);

    void add_timeline(const std::shared_ptr<Timeline>& timeline);
    /// Its stream is closed: it matters only until it is idle.
    void note_closed(const std::shared_ptr<Timeline>& timeline);

    /// Runs and destroys `action` once all that has been submitted to the client's streams has ended.
    void after_submitted_work(ir::Free::What what, std::function<void()> action);
    /// The same for the streams that have a command which may touch that memory.
    void after_work_on(const ir::Region& memory, std::function<void()> action);
    /// Waits until what has been submitted to its streams on that worker is issued, or the deadline.
    void drain(const Worker& worker, Time deadline);
    /// Lets the workers hand back the memory whose work has completed.
    void settle();

    [[nodiscard]] bool is_closed() const { return is_closed_; }
    [[nodiscard]] bool is_aborted() const { return is_aborted_; }
    /// Cancels what has not been issued, now and later, and wakes every waiter.
    void abort();
    void drop_downloads();
    /// Call it once, with the client's own handle withdrawn. Without a deadline it does not wait, and all
    /// accepted work still runs.
    Status close(std::optional<Time> deadline);

    const ClientOptions options;
    /// The slots of what it owns. The table of handles guards it.
    std::uint32_t first_slot = no_slot;
    PendingWrites pending_writes;
    std::atomic<std::uint64_t> pending_callbacks = 0;
    EventCount callback_finished;

private:
    std::vector<std::shared_ptr<Timeline>> timelines(bool idle_ones_too);
    std::vector<Device*> devices();

    std::atomic<bool> is_closed_ = false;
    std::atomic<bool> is_aborted_ = false;
    std::mutex mutex_;
    std::map<int, Device> devices_;
    /// With whether each has been closed.
    std::unordered_map<std::shared_ptr<Timeline>, bool> members_;
    std::size_t members_when_pruned_ = 0;
};

inline Status client_closed() { return {Code::closed, "the client has been closed"}; }

/// A client, held, and one of its devices.
struct ClientDevice {
    std::shared_ptr<Client> client;
    Device* device = nullptr;
};

Expected<ClientDevice> hold_device(Handle client, int index);

Expected<Handle> open_client(const ClientOptions& options);
Status close_client(Handle handle, Time deadline);

}  // namespace sluice::runtime
