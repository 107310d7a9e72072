#pragma once

#include <string_view>
#include <vector>

#include "support/outcome.hpp"

namespace sluice::test {

// From the start of the workers to their end, two clients use every kind of command and object, and check
// their results. Returns the outcomes that were not a success, one for each client at most. Asserts that the
// driver got back all that it gave out, but for one refusal of the function named.
[[nodiscard]] std::vector<Outcome> run_two_clients(std::string_view refused = {});

}  // namespace sluice::test
