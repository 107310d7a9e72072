#include "workers/device/suspects.hpp"

namespace sluice {
namespace {

/// What fits a message, with the earliest on each stream first: those are the likeliest.
constexpr std::size_t most_streams = 8;
constexpr std::size_t most_names = 4;

}  // namespace

std::string describe_suspects(std::span<const std::shared_ptr<Timeline>> timelines) {
    const Time deadline = Clock::now() + std::chrono::milliseconds(50);
    std::string list;
    std::size_t streams = 0;
    for (const auto& timeline : timelines) {
        // A caller lets go when it hears of the fault, unless it is held up in the driver.
        const Issuer issuer(*timeline, deadline);
        const std::uint64_t first = timeline->completed() + 1;
        const std::uint64_t last = issuer ? issuer.state().next - 1 : timeline->last_submitted();
        if (first > last) continue;
        if (++streams > most_streams) continue;
        list += text(
            list.empty() ? "" : "; ", "commands ", first, " to ", last, " of stream ", timeline->id, " (",
            issuer ? issuer.state().backlog.names(first, last, most_names, ", ") : "being issued", ")");
    }
    if (streams == 0)
        return "This worker had nothing on the GPU, so the fault is in other work on the context";
    if (streams > most_streams) list += text("; and ", streams - most_streams, " more streams");
    return text("Suspects: ", list, ". SLUICE_SYNC=1 narrows them to one");
}

}  // namespace sluice
