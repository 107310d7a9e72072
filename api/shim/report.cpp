#include "report.hpp"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "runtime/lifecycle.hpp"
#include "runtime/settings.hpp"

namespace sluice::shim {
namespace {

struct Sources {
    std::span<const Site> sites;
    std::mutex mutex;
    std::vector<std::shared_ptr<Worker>> workers;
    /// Of workers that have been stopped, and that are not worth keeping in memory.
    std::uint64_t queued = 0;
    std::uint64_t batched = 0;

    void add_counts(Worker& worker) {
        queued += worker.counters().queued;
        batched += worker.counters().batched;
    }
};

Sources& sources() {
    static auto* const instance = new Sources;
    return *instance;
}

struct Drains {
    std::string name;
    std::uint64_t count = 0;
    std::uint64_t nanoseconds = 0;
};

void print_report() {
    if (!runtime::wants_report || runtime::is_forked) return;
    const std::lock_guard lock(sources().mutex);
    for (const auto& worker : sources().workers) sources().add_counts(*worker);
    std::uint64_t direct = 0;
    std::uint64_t direct_launches = 0;
    std::vector<Drains> calls;
    for (const Site& site : sources().sites) {
        direct += site.direct_calls;
        if (site.name.starts_with("cuLaunch") && site.name != "cuLaunchHostFunc")
            direct_launches += site.direct_calls;
        if (site.drains == 0) continue;
        auto found = std::find_if(calls.begin(), calls.end(),
                                  [&](const Drains& call) { return call.name == site.name; });
        if (found == calls.end()) found = calls.insert(found, {site.name});
        found->count += site.drains;
        found->nanoseconds += site.drain_nanoseconds;
    }
    std::sort(calls.begin(), calls.end(),
              [](const auto& a, const auto& b) { return a.nanoseconds > b.nanoseconds; });

    std::fprintf(stderr,
                 "sluice: queued %" PRIu64 " commands, batched %" PRIu64 ", sent %" PRIu64 " direct, %" PRIu64
                 " of them launches\n",
                 sources().queued, sources().batched, direct, direct_launches);
    for (const Drains& call : calls) {
        std::fprintf(stderr, "sluice: %s forced %" PRIu64 " drains, of %.3f ms in all\n", call.name.c_str(),
                     call.count, static_cast<double>(call.nanoseconds) / 1e6);
    }
}

}  // namespace

void report_at_exit(std::span<const Site> sites) {
    sources().sites = sites;
    std::atexit(print_report);
}

std::vector<std::shared_ptr<Worker>> reported_workers() {
    const std::lock_guard lock(sources().mutex);
    return sources().workers;
}

void include_in_report(const std::shared_ptr<Worker>& worker) {
    const std::lock_guard lock(sources().mutex);
    auto& workers = sources().workers;
    if (std::find(workers.begin(), workers.end(), worker) != workers.end()) return;
    std::erase_if(workers, [](const auto& old) {
        const bool has_ended = !old->ending().ok();
        if (has_ended) sources().add_counts(*old);
        return has_ended;
    });
    workers.push_back(worker);
}

}  // namespace sluice::shim
