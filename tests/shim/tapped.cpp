#include "tapped.hpp"

#include <unistd.h>

#include <fstream>
#include <utility>

namespace sluice::test {
namespace {

std::string_view after_settling(Busy& busy, std::string_view function) {
    settle(busy);
    return function;
}

}  // namespace

std::vector<Scenario> own_scenarios() {
    std::vector<Scenario> scenarios = room_scenarios();
    for (const Scenario& scenario : treatment_scenarios()) scenarios.push_back(scenario);
    return scenarios;
}

void settle(Busy& busy) { busy.tally.check(busy.stream); }

HeldWorker::HeldWorker(Busy& busy) : hold_(after_settling(busy, "cuLaunchKernel")) {
    busy.tally.advance(busy.stream, 5);
    expect(hold_.wait_until_held(), "the worker makes the launch");
}

Barrier::Barrier(Stream held) {
    *flag_ = 0;
    const auto hold = [](void* flag) {
        while (peek(*static_cast<Word*>(flag)) == 0)
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
    };
    launch_host_function(held, hold, flag_.get());
}

void Barrier::lift() {
    launch_set_flag(opener_.get(), flag_.get());
    succeed(synchronize(opener_.get()), "synchronizing the stream that lifts a barrier");
}

bool is_asleep(pid_t thread) {
    std::string status;
    std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), status);
    return status.find(") S ") != std::string::npos;
}

Caller::Caller(std::function<void()> calls)
    : thread_([this, calls = std::move(calls)] {
          use_device_on_this_thread();
          id_ = gettid();
          calls();
          has_returned_ = true;
      }) {}

void Caller::await_standstill() const {
    // A thread also sleeps for a moment on a lock.
    constexpr int looks = 200;
    int in_a_row = 0;
    await(
        [&] {
            while (in_a_row < looks && is_asleep(id_)) ++in_a_row;
            return has_returned_ || std::exchange(in_a_row, 0) == looks;
        },
        "the other thread comes to a standstill");
}

}  // namespace sluice::test
