// Ends the use of __global__ functions whose library is about to be unloaded.
#include <set>

#include "runtime/images/graph_hazards.hpp"
#include "runtime/objects/client.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/waiting.hpp"

namespace sluice::runtime {
namespace {

/// What workers get, past the timeout, to leave the driver and destroy their graphs.
constexpr std::chrono::seconds dropping_time{1};

/// The table's mutex guards it.
auto* const watched = new std::map<const void*, std::shared_ptr<std::atomic<bool>>>;

/// Afterwards every launch of the kernels has its number. They keep their clients, and so the devices, alive.
std::map<const Device*, std::vector<std::shared_ptr<Kernel>>> withdraw_kernels(
    const std::set<const void*>& functions) {
    std::map<const Device*, std::vector<std::shared_ptr<Kernel>>> by_device;
    std::vector<Handle> handles;
    KernelTable& table = KernelTable::instance();
    const std::lock_guard lock(table.mutex);
    for (const void* function : functions) {
        if (const auto entry = watched->extract(function)) *entry.mapped() = true;
    }
    for (auto& kernel : table.erase_if(
             [&](const Kernel& each) { return each.client && functions.contains(each.key.first); })) {
        handles.push_back(kernel->handle);
        by_device[static_cast<const Device*>(kernel->key.second)].push_back(kernel);
    }
    withdraw_handles(handles);
    return by_device;
}

}  // namespace

std::shared_ptr<const std::atomic<bool>> watch_function(const void* function) {
    const std::lock_guard lock(KernelTable::instance().mutex);
    return watched->try_emplace(function, std::make_shared<std::atomic<bool>>(false)).first->second;
}

Status forget_kernels(std::span<const void* const> functions, Time deadline) {
    // An exit has halted the workers.
    if (is_exiting) return {};
    forget_examined_libraries();
    const auto by_device = withdraw_kernels({functions.begin(), functions.end()});
    // A thread that has a raw stream would be waiting for itself.
    for (const auto& [device, doomed] : by_device)
        doomed.front()->client->drain(*device->worker, has_raw_stream() ? at_once : deadline);
    std::set<Worker*> workers;
    for (const auto& [device, doomed] : by_device) {
        for (const auto& kernel : doomed) {
            kernel->layout.may_join_graphs = false;
            kernel->layout.is_forgotten = true;
            const std::lock_guard lock(kernel->unloading);
            kernel->is_unloaded = true;
        }
        workers.insert(device->worker.get());
        doomed.front()->client->after_submitted_work(ir::Free::What::module,
                                                     [worker = device->worker, held = doomed] {
                                                         for (const auto& kernel : held)
                                                             retire_kernel(kernel, *worker);
                                                     });
    }
    const Time dropping_deadline = deadline == never ? never : Clock::now() + dropping_time;
    bool dropped = true;
    for (Worker* worker : workers) dropped &= worker->drop_graphs(dropping_deadline);
    if (dropped) return {};
    return failure(Code::timeout,
                   "the kernels are forgotten, but a driver call that may use one has not returned");
}

}  // namespace sluice::runtime
