#include "runtime/objects/forgetting.hpp"

#include <set>

#include "runtime/images/graph_hazards.hpp"
#include "runtime/objects/client.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/waiting.hpp"

namespace sluice::runtime {
namespace {

/// What workers get, past the timeout, to leave the driver and destroy their graphs.
constexpr std::chrono::seconds dropping_time{1};

/// One client's kernel for a function. It outlasts its handle, because so can the launches of a closed
/// client.
struct Resolved {
    Handle handle = 0;
    std::weak_ptr<Kernel> kernel;
    /// Lives as long as the kernel.
    Device* device = nullptr;
};

struct Doomed {
    const void* function = nullptr;
    Handle handle = 0;
    std::shared_ptr<Kernel> kernel;
    Device* device = nullptr;
};

class ResolvedKernels {
public:
    static ResolvedKernels& instance() {
        static auto* const kernels = new ResolvedKernels;
        return *kernels;
    }

    void add(const void* function, Resolved resolved) {
        const std::lock_guard lock(mutex_);
        std::vector<Resolved>& known = by_function_[function];
        std::erase_if(known, [](const Resolved& each) { return each.kernel.expired(); });
        known.push_back(std::move(resolved));
    }

    std::vector<Doomed> take(std::span<const void* const> functions) {
        std::vector<Doomed> taken;
        const std::lock_guard lock(mutex_);
        for (const void* function : functions) {
            const auto known = by_function_.extract(function);
            if (known.empty()) continue;
            for (const Resolved& each : known.mapped()) {
                if (auto kernel = each.kernel.lock())
                    taken.push_back({function, each.handle, std::move(kernel), each.device});
            }
        }
        return taken;
    }

private:
    std::mutex mutex_;
    std::map<const void*, std::vector<Resolved>> by_function_;
};

using DoomedByDevice = std::map<Device*, std::vector<Doomed>>;

/// Afterwards every launch of the kernels has its number.
void withdraw_kernels(Device& device, const std::vector<Doomed>& doomed) {
    device.functions.change([&](auto& kernels) {
        for (const Doomed& each : doomed) kernels.erase(each.function);
    });
    std::vector<Handle> handles;
    handles.reserve(doomed.size());
    for (const Doomed& each : doomed) handles.push_back(each.handle);
    withdraw_handles(handles);
}

void bar_launches(Kernel& kernel) {
    kernel.layout.may_join_graphs = false;
    kernel.layout.is_forgotten = true;
    const std::lock_guard lock(kernel.unloading);
    kernel.is_unloaded = true;
}

/// Queued launches, and a graph that is being built, still read the kernels.
void destroy_when_unused(Device& device, std::vector<Doomed> doomed) {
    Client& client = *doomed.front().kernel->client;
    client.after_submitted_work(ir::Free::What::module, [worker = device.worker, held = std::move(doomed)] {
        worker->releaser().add([held](const Driver& /*driver*/) {});
    });
}

}  // namespace

void remember_kernel(const void* function, Handle handle, const std::shared_ptr<Kernel>& kernel,
                     Device& device) {
    ResolvedKernels::instance().add(function, {handle, kernel, &device});
}

Status forget_kernels(std::span<const void* const> functions, Time deadline) {
    // An exit has halted the workers.
    if (is_exiting) return {};
    forget_examined_libraries();
    // Keeps the clients, and so the devices, alive.
    const std::vector<Doomed> all = ResolvedKernels::instance().take(functions);
    DoomedByDevice by_device;
    for (const Doomed& each : all) by_device[each.device].push_back(each);

    for (const auto& [device, doomed] : by_device) withdraw_kernels(*device, doomed);
    // A thread that has a raw stream would be waiting for itself.
    const Time allowed = has_raw_stream() ? at_once : deadline;
    for (const auto& [device, doomed] : by_device)
        doomed.front().kernel->client->drain(*device->worker, allowed);
    for (const Doomed& each : all) bar_launches(*each.kernel);

    std::set<Worker*> workers;
    for (auto& [device, doomed] : by_device) {
        workers.insert(device->worker.get());
        destroy_when_unused(*device, std::move(doomed));
    }
    const Time dropping_deadline = deadline == never ? never : Clock::now() + dropping_time;
    bool dropped = true;
    for (Worker* worker : workers) dropped &= worker->drop_graphs(dropping_deadline);
    if (dropped) return {};
    return failure(Code::timeout,
                   "the kernels are forgotten, but a driver call that may use one has not returned");
}

}  // namespace sluice::runtime
