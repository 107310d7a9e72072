#pragma once

#include "harness/child.hpp"
#include "harness/result.hpp"

namespace sluice::perf {

/// The path of a file that is installed with this program, or throws.
std::string installed(const char* relative_path);

/// Throws unless a child's greeting is the expected one.
void expect_greeting(const std::string& line, const std::string& expected);

/// Asks a child for one block's figure.
double play_block(const Child& child);

/// The same command running twice, without the shim and with it.
class Pair {
public:
    explicit Pair(const std::vector<std::string>& command);

    void tell(const std::string& line) const;
    void await_greetings() const;

    /// Alternates blocks, of which each side's first `warm_ups` do not count. The ratio is the pairs' median.
    [[nodiscard]] Result compare(Unit unit, int warm_ups) const;
    /// The same over several pairs of processes, which differ by more than one pair's blocks do. Each is told
    /// `line` first, and counts with the median of its blocks.
    static Result compare_many(const std::vector<std::string>& command, const std::string& line, Unit unit,
                               int warm_ups, int blocks);

private:
    [[nodiscard]] Result play(int warm_ups, int blocks) const;

    Child plain_;
    Child shim_;
};

}  // namespace sluice::perf
