#pragma once

// Forces each ordering of a few threads' steps. A step runs from one of the library's hook points to the
// next.

#include <functional>
#include <set>
#include <string>
#include <vector>

namespace sluice::test {

struct Party {
    // The name of one of the library's threads, such as sluice-worker, or else of a caller.
    std::string name;
    // Where it is stopped. A caller is also stopped before it begins.
    std::set<std::string, std::less<>> points;
    // How often it is stopped. After that it runs freely.
    std::size_t steps = 0;
};

class Race {
public:
    // `order` lists whose step comes next. A party that is blocked takes its step as soon as it can.
    Race(const std::vector<Party>& parties, std::vector<std::size_t> order)
        : parties_(parties), order_(std::move(order)) {}

    // Runs an action for each caller, on a thread of its own. `prelude` runs first, on this thread, to set
    // the library's threads going. If a caller never returns, the process prints the steps and ends.
    void run(
        const std::vector<std::function<void()>>& actions, const std::function<void()>& prelude = [] {});

    // Each is a party's name and the point from which it went on.
    [[nodiscard]] const std::vector<std::string>& steps() const { return steps_; }
    [[nodiscard]] std::string describe() const;

private:
    const std::vector<Party>& parties_;
    std::vector<std::size_t> order_;
    std::vector<std::string> steps_;
};

// Calls `scenario`, which runs the race once, for each way to interleave the parties' steps, and prints how
// many differed. Throws if a party never came to one of its points.
void for_each_ordering(const std::vector<Party>& parties, const std::function<void(Race&)>& scenario);

}  // namespace sluice::test
