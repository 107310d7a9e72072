#include "runtime/process/lifecycle.hpp"

#include <cstdlib>
#include <numeric>

#include "runtime/process/settings.hpp"
#include "runtime/process/waiting.hpp"
#include "workers/base/log.hpp"
#include "workers/base/platform/heap.hpp"
#include "workers/base/platform/process.hpp"

namespace sluice::runtime {
namespace {

/// How long an exit waits for accepted work, and then for threads to come to rest.
constexpr std::chrono::seconds exit_patience{10};
constexpr std::chrono::milliseconds exit_halting_time{250};
/// What workers get, past the timeout, to retire finished work before they are cut off.
constexpr std::chrono::milliseconds stopping_time{250};

std::mutex starting_mutex;
std::atomic<Process*> started = nullptr;

/// Given up at exit, which needs a little of the heap.
std::atomic<void*> exit_reserve = nullptr;
constexpr std::size_t exit_reserve_bytes = std::size_t{64} << 10U;

void halt_at_exit() try {
    if (is_forked) return;
    finish_before_exit();
    is_exiting = true;
    const platform::WaitForMemory patient(Clock::now() + exit_halting_time);
    started.load()->workers.halt(Clock::now() + exit_halting_time);
} catch (const std::bad_alloc&) {
    is_exiting = true;
}

Expected<std::vector<int>> ordinals_of(const Settings& chosen, const Driver& driver) {
    std::vector<int> ordinals = chosen.devices;
    for (const int ordinal : ordinals) {
        if (ordinal >= driver.devices) {
            return failure(Code::invalid_setting, "the devices setting (SLUICE_DEVICES) names cuda:", ordinal,
                           ", but the driver has ", driver.devices, " devices");
        }
    }
    if (ordinals.empty()) {
        ordinals.resize(static_cast<std::size_t>(driver.devices));
        std::iota(ordinals.begin(), ordinals.end(), 0);
    }
    return ordinals;
}

}  // namespace

void finish_before_exit() noexcept try {
    if (is_forked || is_exiting || started == nullptr || platform::has_lost_threads()) return;
    std::free(exit_reserve.exchange(nullptr));  // A thread that has a raw stream would be waiting for itself.
    static const Time deadline =
        Clock::now() + (has_raw_stream() ? Duration(exit_halting_time) : exit_patience);
    const platform::WaitForMemory patient(Clock::now() + exit_halting_time);
    for (int ordinal = 0; ordinal < started.load()->driver.devices; ++ordinal) {
        if (!started.load()->workers.finish(ordinal, deadline))
            log::write(log::Level::warning, "the exit has cut off work on CUDA device ", ordinal);
    }
} catch (const std::bad_alloc&) {
    is_exiting = true;
}

Expected<Process*> process() {
    if (Process* found = started) return found;
    const std::lock_guard lock(starting_mutex);
    if (started != nullptr) return started.load();
    SLUICE_LET(chosen, settings());
    SLUICE_LET(driver, Driver::load(chosen.driver));
    SLUICE_LET(ordinals, ordinals_of(chosen, driver));
    started = new Process(std::move(driver), std::move(ordinals));
    platform::on_fork_in_child([] { is_forked = true; });
    // Registered after the driver's own handlers, so that it runs before them.
    std::atexit(halt_at_exit);
    platform::before_exit(finish_before_exit);
    exit_reserve = std::malloc(exit_reserve_bytes);
    return started.load();
}

Process* process_if_started() { return started; }

Status release_gpu(int ordinal, Time deadline) {
    if (ordinal < 0)
        return failure(Code::no_device, "there is no CUDA device ", ordinal, ": they count from 0");
    Process* const found = started;
    if (found == nullptr || is_exiting) return {};
    if (ordinal >= found->driver.devices) {
        return failure(Code::no_device, "there is no CUDA device ", ordinal, ": the devices are 0 to ",
                       found->driver.devices - 1);
    }
    // A thread that has a raw stream would be waiting for itself.
    const Time allowed = has_raw_stream() ? at_once : deadline;
    const bool finished = found->workers.finish(ordinal, allowed);
    const Time stopping_deadline =
        has_raw_stream() ? at_once : std::max(deadline, Clock::now() + stopping_time);
    SLUICE_TRY(found->workers.give_up(ordinal, stopping_deadline));
    return finished ? Status{} : work_cut_off(ordinal);
}

Status configure(std::string_view name, std::string_view value) {
    const std::lock_guard lock(starting_mutex);
    return change_setting(name, value, started != nullptr,
                          started != nullptr && started.load()->workers.is_any_prepared());
}

}  // namespace sluice::runtime
