// The process's one driver and set of workers. They are never destroyed, so that static handles and live
// threads can go on calling while the process exits. Any thread may use them.
#pragma once

#include <atomic>
#include <string_view>

#include "workers/device/worker_set.hpp"

namespace sluice::runtime {

struct Process {
    Process(Driver loaded, std::vector<int> ordinals)
        : driver(std::move(loaded)), workers(driver, std::move(ordinals)) {}

    const Driver driver;
    WorkerSet workers;
};

/// Loads the driver on first use. A failure is not remembered, so that another driver can be chosen.
Expected<Process*> process();

/// Null if the driver has not been loaded.
Process* process_if_started();

/// For exit handlers, whichever runs first: lets accepted work end, within one limit for them all.
void finish_before_exit() noexcept;

Status configure(std::string_view name, std::string_view value);

/// Lets the GPU's work end, and gives up all of its context. That is given up even if the deadline passes.
Status release_gpu(int ordinal, Time deadline);

/// Set in the child of a fork after the driver was loaded: it has none of the threads, and may take no lock.
inline std::atomic<bool> is_forked = false;
inline std::atomic<bool> is_exiting = false;
inline std::atomic<bool> has_had_clients = false;

}  // namespace sluice::runtime
