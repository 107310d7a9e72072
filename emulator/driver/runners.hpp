#pragma once

#include <memory>

#include "stream.hpp"

namespace sluice::host {

// Gives an idle stream a thread, its runner, for as long as it has operations. No stream waits for a thread
// and an idle one holds none, so streams are independent and cheap.
void start_running(const std::shared_ptr<Stream>& stream);

}  // namespace sluice::host
