#pragma once

#include <memory>
#include <span>
#include <string>

#include "workers/stream/timeline.hpp"

namespace sluice {

/// Names the commands that were on the GPU when it faulted.
std::string describe_suspects(std::span<const std::shared_ptr<Timeline>> timelines);

}  // namespace sluice
