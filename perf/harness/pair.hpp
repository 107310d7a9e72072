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
    /// The same with a new pair of processes for each pair of blocks, which are told `line` first.
    static Result compare_afresh(const std::vector<std::string>& command, const std::string& line, Unit unit);

private:
    void add_blocks(Result& result) const;

    Child plain_;
    Child shim_;
};

}  // namespace sluice::perf
