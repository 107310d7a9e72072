#include "workers/base/platform/heap.hpp"

#include <new>

#include "workers/base/platform/thread.hpp"

namespace sluice::platform {

void WaitForMemory::pause_or_throw() {
    if (!is_on) throw std::bad_alloc();
    sleep_for(std::chrono::milliseconds(1));
}

}  // namespace sluice::platform
