#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "runtime/objects/handles.hpp"
#include "runtime/objects/kernel.hpp"
#include "runtime/objects/pending_writes.hpp"
#include "runtime/objects/pool.hpp"

namespace sluice::runtime {

struct ClientOptions {
    std::uint64_t device_memory_cap = 0;
    std::uint64_t pinned_memory_cap = 0;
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

    explicit Client(const ClientOptions& options) : Object(nullptr), options_(options) {}

    /// Starts the device's worker if need be.
    Expected<Device*> device(int index);

    void add_timeline(const std::shared_ptr<Timeline>& timeline);
    /// Its stream is closed: it matters only until it is idle.
    void note_closed(const Timeline& timeline);

    /// Runs and destroys `action` once all that has been submitted to the client's streams has ended.
    void after_submitted_work(ir::Free::What what, std::function<void()> action);
    /// Waits until what has been submitted to its streams on that worker is issued, or the deadline.
    void drain(const Worker& worker, Time deadline);
    /// Lets the workers hand back the memory whose work has completed.
    void settle();

    [[nodiscard]] bool is_closed() const { return is_closed_; }
    /// Call it once, with the client's own handle withdrawn.
    Status close(Time deadline);

    PendingWrites pending_writes;
    std::atomic<std::uint64_t> pending_callbacks = 0;
    EventCount callback_finished;

private:
    struct Member {
        std::shared_ptr<Timeline> timeline;
        bool is_closed = false;
    };

    std::vector<std::shared_ptr<Timeline>> timelines(bool idle_ones_too);
    std::vector<Device*> devices();

    const ClientOptions options_;
    std::atomic<bool> is_closed_ = false;
    std::mutex mutex_;
    std::map<int, Device> devices_;
    std::vector<Member> members_;
};

inline Status client_closed() { return {Code::closed, "the client has been closed"}; }

/// A client, held, and one of its devices.
struct ClientDevice {
    std::shared_ptr<Client> client;
    Device* device = nullptr;
};

Expected<ClientDevice> hold_device(Handle client, int index);

/// Unless the name is empty, the open client that has it is closed.
Expected<Handle> open_client(const ClientOptions& options, const std::string& name);
Status close_client(Handle handle, Time deadline);

}  // namespace sluice::runtime
