#include "workers/driver/direct.hpp"

#include "workers/driver/launch_parameters.hpp"
#include "workers/driver/transfer.hpp"

namespace sluice {
namespace {

CUresult issue_fill(const Driver& driver, CUstream stream, const ir::Fill& fill) {
    const auto call = [&]<class Pattern>(CUresult (*function)(CUdeviceptr, Pattern, std::size_t, CUstream)) {
        return function(fill.destination, static_cast<Pattern>(fill.pattern), fill.count, stream);
    };
    if (fill.width == 1) return call(driver.fill_8);
    return fill.width == 2 ? call(driver.fill_16) : call(driver.fill_32);
}

}  // namespace

std::uint32_t queue_entries(const ir::Command& command) {
    constexpr std::uint64_t most_inline_bytes = 64 << 10;
    if (const auto* launch = std::get_if<ir::Launch>(&command))
        return launch_entries(launch->kernel->argument_bytes);
    const auto* copy = std::get_if<ir::Copy>(&command);
    if (copy != nullptr && copy->direction == ir::Direction::host_to_device &&
        copy->size <= most_inline_bytes)
        return launch_entries(static_cast<std::uint32_t>(copy->size));
    return std::holds_alternative<ir::Free>(command) ? 0 : 1;
}

CUresult issue_directly(const Driver& driver, CUstream stream, const ir::Command& command) {
    if (const auto* launch = std::get_if<ir::Launch>(&command))
        return LaunchParameters(*launch).launch_on(driver, stream);
    if (const auto* copy = std::get_if<ir::Copy>(&command))
        return transfer(driver, stream, *copy, 0, copy->size).result;
    return issue_fill(driver, stream, std::get<ir::Fill>(command));
}

}  // namespace sluice
