#include "workers/driver/direct.hpp"

#include "workers/driver/launch_parameters.hpp"
#include "workers/driver/transfer.hpp"

namespace sluice {
namespace {

/// A launch takes one entry of the hardware queue, and another for each of these.
constexpr std::uint32_t argument_bytes_per_entry = 4096;

CUresult issue_fill(const Driver& driver, CUstream stream, const ir::Fill& fill) {
    const auto call = [&]<class Pattern>(CUresult (*function)(CUdeviceptr, Pattern, std::size_t, CUstream)) {
        return function(fill.destination, static_cast<Pattern>(fill.pattern), fill.count, stream);
    };
    if (fill.width == 1) return call(driver.fill_8);
    return fill.width == 2 ? call(driver.fill_16) : call(driver.fill_32);
}

}  // namespace

std::uint32_t direct_cost(const ir::Command& command) {
    if (const auto* launch = std::get_if<ir::Launch>(&command))
        return 1 + launch->kernel->argument_bytes / argument_bytes_per_entry;
    if (const auto* copy = std::get_if<ir::Copy>(&command))
        return copy->size > 0 && copy->direction != ir::Direction::host_to_host ? 1 : 0;
    const auto* fill = std::get_if<ir::Fill>(&command);
    return fill != nullptr && fill->count > 0 ? 1 : 0;
}

CUresult issue_directly(const Driver& driver, CUstream stream, const ir::Command& command) {
    if (const auto* launch = std::get_if<ir::Launch>(&command))
        return LaunchParameters(*launch).launch_on(driver, stream);
    if (const auto* copy = std::get_if<ir::Copy>(&command))
        return transfer(driver, stream, *copy, 0, copy->size).result;
    return issue_fill(driver, stream, std::get<ir::Fill>(command));
}

}  // namespace sluice
