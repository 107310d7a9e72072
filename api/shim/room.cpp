#include "room.hpp"

#include "runtime/published.hpp"

namespace sluice::shim {
namespace {

using namespace std::chrono_literals;
using runtime::Section;

/// A hardware queue takes about 1,020 entries. These two leave some over for a batch that is being issued,
/// for threads that find a room open at the same moment, and for the arguments of ordinary launches.
constexpr std::uint64_t most_unissued = 672;
constexpr std::uint32_t most_in_flight = 256;
constexpr std::uint64_t least_lease = 4;

/// The worker follows each batch with a signal. A backlog makes batches this long, but a command that has yet
/// to come may find the worker idle, and so be a batch by itself.
constexpr std::uint64_t commands_per_full_batch = 16;
constexpr std::uint64_t entries_per_lone_command = 2;
/// Lone commands' signals take entries that the application would have had. This keeps them to about 250.
constexpr std::uint64_t most_commands_per_opening = 128;

/// A GPU that finishes no batch in this time is busy enough for direct calls to keep it fed, or is held.
constexpr Duration gpu_patience = 2ms;
constexpr Duration idle_time = 20ms;

using Holders = std::vector<std::shared_ptr<Room>>;

struct Leases {
    /// Every stream that can have commands queued.
    runtime::Published<Holders> holders;
    std::mutex mutex;
    std::atomic<Time> next_sweep{};
};

Leases& leases() {
    static auto* const instance = new Leases;
    return *instance;
}

Holders current_holders() {
    const Section section;
    return leases().holders.read(section);
}

bool is_issued(const Timeline& timeline) {
    return timeline.issued() >= timeline.last_submitted() || timeline.has_ended();
}

}  // namespace

bool Room::is_all_issued() {
    const Section section;
    return std::ranges::all_of(leases().holders.read(section),
                               [](const auto& room) { return is_issued(*room->timeline); });
}

void Room::drain_all(Time deadline) {
    if (is_all_issued()) return;
    hook::point("drain.wait");
    for (const auto& room : current_holders()) room->timeline->drain(deadline);
}

bool Room::reopen() {
    if (is_crowded_ || timeline->has_ended()) return false;
    if (lease_ == 0 || (lease_ < most_unissued && has_passed(leases().next_sweep))) share_out();
    const std::uint64_t lease = lease_;
    if (lease < least_lease) return false;

    wait_for_worker(lease);
    if (!wait_for_gpu()) return false;

    // In a section, so that a sharing out either has taken the lease by now, or waits and then closes the
    // room.
    const Section section;
    const std::uint64_t position = timeline->last_submitted() + extra_;
    // The backlog first: what the worker issues in between is then counted twice, rather than not at all.
    const std::uint64_t taken = unissued_entries();
    const std::uint64_t now = lease_;
    if (taken < now && timeline->worker().in_flight() <= most_in_flight) {
        allowed_through_ =
            position + std::min((now - taken) / entries_per_lone_command, most_commands_per_opening);
    }
    return true;
}

std::uint64_t Room::unissued_entries() const {
    const std::uint64_t issued = timeline->issued();
    const std::uint64_t extra_issued = extra_issued_;
    const std::uint64_t commands = timeline->last_submitted() - issued;
    const std::uint64_t signals = (commands + commands_per_full_batch - 1) / commands_per_full_batch;
    return commands + signals + (extra_ - extra_issued);
}

void Room::wait_for_worker(std::uint64_t lease) {
    const std::uint64_t extra = extra_;
    const std::uint64_t last = timeline->last_submitted();
    // The backlog may grow until little is left, because a long one makes long chains.
    if (unissued_entries() + std::max(lease / 16, entries_per_lone_command) > lease) {
        // Waiting for a quarter keeps the caller from coming back at once, and the worker from running dry.
        // But there is no telling which commands have the extra entries.
        const std::uint64_t left = extra > extra_issued_ ? 0 : lease * 3 / 4 - entries_per_lone_command;
        timeline->wait_issued(last - std::min(last, left), never);
    }
    if (timeline->issued() >= last) extra_issued_ = extra;
}

bool Room::wait_for_gpu() {
    const Worker& worker = timeline->worker();
    for (std::uint32_t in_flight = worker.in_flight(); in_flight > most_in_flight;
         in_flight = worker.in_flight()) {
        if (spin_until([&] { return worker.in_flight() < in_flight; }, gpu_patience)) continue;
        // Direct calls fill the queue unseen, so nothing more may be queued until the stream has been idle.
        is_crowded_ = true;
        return false;
    }
    return true;
}

void Room::share_out() {
    const std::lock_guard lock(leases().mutex);
    const bool sweeps = has_passed(leases().next_sweep);
    if (lease_ != 0 && !sweeps) return;
    if (sweeps) leases().next_sweep = Clock::now() + idle_time;

    const Holders before = current_holders();
    Holders after{shared_from_this()};
    for (const auto& room : before) {
        const std::uint64_t last = room->timeline->last_submitted();
        const bool is_idle = sweeps && std::exchange(room->last_seen_, last) == last;
        if (room.get() != this && !is_idle) after.push_back(room);
    }
    if (lease_ != 0 && after.size() == before.size()) return;

    for (const auto& room : before) room->lease_ = 0;
    Section::wait_out();
    for (const auto& room : before) room->allowed_through_ = 0;
    Section::wait_out();
    drain_all();
    leases().holders.change([&](Holders& holders) { holders = after; });
    for (const auto& room : after) {
        const auto sharers = std::count_if(after.begin(), after.end(), [&](const auto& other) {
            return &other->timeline->worker() == &room->timeline->worker();
        });
        room->lease_ = std::max<std::uint64_t>(most_unissued / static_cast<std::uint64_t>(sharers), 1);
    }
}

}  // namespace sluice::shim
