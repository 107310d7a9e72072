#include "treatments.hpp"

#include "pacing.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/settings.hpp"
#include "startup.hpp"
#include "workers/base/log.hpp"
#include "workers/base/platform/process.hpp"

namespace sluice::shim {
namespace {

struct Sources {
    std::span<const Site> sites;
    std::mutex mutex;
    std::vector<std::shared_ptr<Worker>> workers;
    /// Of workers that have been stopped, and that are not worth keeping in memory.
    CounterSet totals;
    /// How often the GPUs have been sampled, up to the last time that one was working, and how often one was.
    std::atomic<std::uint64_t> samples = 0;
    std::atomic<std::uint64_t> busy_samples = 0;
};

Sources& sources() {
    static auto* const instance = new Sources;
    return *instance;
}

double mean_of(std::uint64_t total, std::uint64_t count) {
    return static_cast<double>(total) / static_cast<double>(std::max<std::uint64_t>(count, 1));
}

std::string fixed(double number, int decimals) {
    std::array<char, 32> digits{};
    return {digits.data(),
            std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed, decimals).ptr};
}

/// A function can have several sites. The costliest comes first.
std::vector<Profile::Calls> by_name(Stopwatch Site::*which) {
    std::vector<Profile::Calls> all;
    for (const Site& site : sources().sites) {
        const Stopwatch& timed = site.*which;
        if (timed.count() == 0) continue;
        auto found = std::ranges::find(all, site.name, &Profile::Calls::name);
        if (found == all.end()) found = all.insert(found, {site.name});
        found->count += timed.count();
        found->time += timed.time();
        found->pageable_bytes += site.pageable_bytes;
    }
    std::ranges::sort(all, std::greater(), &Profile::Calls::time);
    return all;
}

void sample_gpus() {
    for (std::uint64_t samples = 0; !is_exiting;) {
        platform::sleep_for(std::chrono::milliseconds(2));
        if (work_began.load() == never || is_capturing()) continue;
        ++samples;
        if (std::ranges::none_of(all_gpus(), [](const auto& gpu) { return gpu->credits.is_working(); }))
            continue;
        ++sources().busy_samples;
        sources().samples = samples;
    }
}

/// Too few show nothing.
double busy_share() {
    constexpr std::uint64_t least_samples = 20;
    return mean_of(sources().busy_samples, std::max(sources().samples.load(), least_samples));
}

void print_report() {
    if (!runtime::wants_report || runtime::is_forked) return;
    const std::lock_guard lock(sources().mutex);
    CounterSet totals;
    totals.absorb(sources().totals);
    for (const auto& worker : sources().workers) worker->add_counts_to(totals);
    std::uint64_t direct = 0;
    std::uint64_t direct_launches = 0;
    for (const Site& site : sources().sites) {
        const std::uint64_t calls = site.direct_calls;
        direct += calls;
        if (calls > 0 && site.name.starts_with("cuLaunch") && site.name != "cuLaunchHostFunc")
            direct_launches += calls;
    }
    Profile profile{.elapsed = work_ended.load() - std::min(work_began.load(), work_ended.load()),
                    .launches = totals.direct + totals.batched + direct_launches,
                    .batched = totals.batched,
                    .waiting_for_worker = room_waits.time(),
                    .mean_batch = mean_of(totals.issued, totals.batches),
                    .mean_delay = Seconds(mean_of(totals.total_delay, totals.delays_sampled) / 1e9),
                    .calls = by_name(&Site::real_calls),
                    .gpu_busy = busy_share()};

    log::tell_user(text("queued ", totals.queued.load(), " commands, batched ", totals.batched.load(),
                        ", sent ", direct, " direct, ", direct_launches, " of them launches"));
    if (totals.batches > 0) {
        log::tell_user(text("the mean batch had ", fixed(profile.mean_batch, 1),
                            " commands, the mean delay was ", fixed(profile.mean_delay.count() * 1e6, 1),
                            " us, and the deepest backlog ", totals.deepest_backlog.load()));
    }
    if (totals.batched_copies + large_copies + reused_blocks > 0) {
        log::tell_user(text("batched ", totals.batched_copies.load(), " small copies and fills, staged ",
                            large_copies.load(), " large copies, and reused ", reused_blocks.load(),
                            " allocations"));
    }
    for (const Profile::Calls& drains : by_name(&Site::drains)) {
        profile.waiting_for_worker += drains.time;
        log::tell_user(text(drains.name, " forced ", drains.count, " drains, of ",
                            fixed(drains.time.count() * 1e3, 3), " ms in all"));
    }
    log::tell_user(diagnose(profile) + ".");
}

}  // namespace

void report_at_exit(std::span<const Site> sites) {
    sources().sites = sites;
    platform::after_exit_handlers(print_report);
}

void include_in_report(const std::shared_ptr<Worker>& worker) {
    if (runtime::wants_report) {
        flush_at_exit();
        [[maybe_unused]] static const bool is_sampling =
            (platform::start_thread("sluice-report", sample_gpus).detach(), true);
    }
    const std::lock_guard lock(sources().mutex);
    auto& workers = sources().workers;
    if (std::find(workers.begin(), workers.end(), worker) != workers.end()) return;
    std::erase_if(workers, [](const auto& old) {
        const bool has_ended = !old->ending().ok();
        if (has_ended) old->add_counts_to(sources().totals);
        return has_ended;
    });
    workers.push_back(worker);
}

}  // namespace sluice::shim
