#pragma once

#include "random_model.hpp"

namespace sluice::test::random_calls {

/// Makes the program's calls, from all of its threads at once.
Downloads run_on_threads(const Program& program);

}  // namespace sluice::test::random_calls
