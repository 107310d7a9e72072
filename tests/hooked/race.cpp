#include "race.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdio>
#include <filesystem>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using RaceClock = std::chrono::steady_clock;

constexpr auto race_patience = 30s;
constexpr const char* start_point = "start";

struct Runner {
    const Party* party;
    std::size_t steps_left;
    const char* stopped_at = nullptr;
};

struct Course {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<Runner> runners;
    std::uint64_t race = 0;
};

// Never destroyed: the library's threads pass points while the process exits.
Course& course() {
    static auto* const instance = new Course;
    return *instance;
}

void stop_at(const char* point) {
    std::array<char, 16> name{};
    prctl(PR_GET_NAME, name.data());
    Course& shared = course();
    std::unique_lock lock(shared.mutex);
    for (Runner& runner : shared.runners) {
        if (runner.party->name != name.data() || runner.steps_left == 0) continue;
        if (point != start_point && !runner.party->points.contains(std::string_view(point))) return;
        runner.stopped_at = point;
        return shared.changed.wait(
            lock, [&, race = shared.race] { return shared.race != race || runner.stopped_at == nullptr; });
    }
}

bool is_any_other_thread_running() {
    const std::string self = std::to_string(gettid());
    std::error_code gone;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", gone)) {
        if (task.path().filename() == self) continue;
        std::array<char, 64> status{};
        const int file = open((task.path() / "stat").c_str(), O_RDONLY);
        const bool was_read = file >= 0 && read(file, status.data(), status.size() - 1) > 0;
        if (file >= 0) close(file);
        if (was_read && std::string_view(status.data()).find(") S ") == std::string_view::npos) return true;
    }
    return false;
}

// Afterwards a party that is not at a point is blocked, or spins. The pause between the looks outlasts a
// worker's nap.
void await_standstill() {
    const auto deadline = RaceClock::now() + 10ms;
    for (int in_a_row = 0; in_a_row < 2 && RaceClock::now() < deadline;) {
        std::this_thread::sleep_for(30us);
        in_a_row = is_any_other_thread_running() ? 0 : in_a_row + 1;
    }
}

// Lets the first party in `order` that is at a point go on, and names that step. Empty if there is none.
std::string take_step(std::vector<std::size_t>& order) {
    const std::lock_guard lock(course().mutex);
    auto& runners = course().runners;
    const auto next =
        std::ranges::find_if(order, [&](std::size_t index) { return runners[index].stopped_at != nullptr; });
    if (next == order.end()) return {};
    Runner& runner = runners[*next];
    order.erase(next);
    --runner.steps_left;
    course().changed.notify_all();
    return runner.party->name + " " + std::exchange(runner.stopped_at, nullptr);
}

void set_course(const std::vector<Party>& parties) {
    const std::lock_guard lock(course().mutex);
    ++course().race;
    course().runners.clear();
    for (const Party& party : parties) course().runners.push_back({&party, party.steps});
    course().changed.notify_all();
}

}  // namespace

void Race::run(const std::vector<std::function<void()>>& actions, const std::function<void()>& prelude) {
    await_standstill();
    set_course(parties_);
    prelude();
    std::vector<std::future<void>> callers;
    for (const Party& party : parties_) {
        if (party.name.starts_with("sluice-")) continue;
        callers.push_back(std::async(std::launch::async, [&party, &action = actions.at(callers.size())] {
            prctl(PR_SET_NAME, party.name.c_str());
            stop_at(start_point);
            action();
        }));
    }
    const auto has_returned = [](const auto& caller) {
        return caller.wait_for(0s) == std::future_status::ready;
    };
    for (const auto deadline = RaceClock::now() + race_patience;;) {
        const bool have_returned = std::ranges::all_of(callers, has_returned);
        await_standstill();
        if (std::string step = take_step(order_); !step.empty()) {
            steps_.push_back(std::move(step));
        } else if (have_returned) {
            break;
        } else if (RaceClock::now() > deadline) {
            std::fprintf(stderr, "a caller never returned after these steps: %s\n", describe().c_str());
            std::_Exit(EXIT_FAILURE);
        }
    }
    set_course({});
    for (std::future<void>& caller : callers) caller.get();
}

std::string Race::describe() const {
    std::string text;
    for (const std::string& step : steps_) text += (text.empty() ? "" : ", ") + step;
    return text;
}

void for_each_ordering(const std::vector<Party>& parties, const std::function<void(Race&)>& scenario) {
    std::vector<std::size_t> order;
    for (std::size_t index = 0; index != parties.size(); ++index)
        order.insert(order.end(), parties[index].steps, index);
    std::size_t tried = 0;
    std::set<std::string> different;
    std::set<std::string> reached;
    do {
        Race race(parties, order);
        scenario(race);
        ++tried;
        different.insert(race.describe());
        reached.insert(race.steps().begin(), race.steps().end());
    } while (std::ranges::next_permutation(order).found);

    for (const Party& party : parties) {
        for (const std::string& point : party.points) {
            if (!reached.contains(party.name + " " + point))
                throw std::runtime_error(party.name + " never came to " + point);
        }
    }
    std::printf("%zu orderings forced, %zu of them different\n", tried, different.size());
}

}  // namespace sluice::test

extern "C" [[gnu::visibility("default")]] void sluice_test_point(const char* name) {
    sluice::test::stop_at(name);
}
