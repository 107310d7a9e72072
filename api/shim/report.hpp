#pragma once

#include <memory>
#include <span>

#include "call.hpp"
#include "workers/device/worker.hpp"

namespace sluice::shim {

/// Prints the report when the process exits, if one is wanted by then. The sites must never be destroyed.
void report_at_exit(std::span<const Site> sites);

/// Has the report count what this worker does, even if it is stopped before the exit.
void include_in_report(const std::shared_ptr<Worker>& worker);
/// Every worker that the shim has queued on, and that has not been replaced.
std::vector<std::shared_ptr<Worker>> reported_workers();

}  // namespace sluice::shim
