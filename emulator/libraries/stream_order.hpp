// What the stand-ins share: how they export names, and how they run work in a stream's order.
#pragma once

#include <functional>

#include "abi.hpp"

#ifdef _WIN32
#define SLUICE_STAND_IN extern "C" __declspec(dllexport)
#else
#define SLUICE_STAND_IN extern "C" __attribute__((visibility("default")))
#endif

namespace sluice::stand_in {

/// Has the driver run the job, which must not throw, after the stream's earlier work. False if it refuses.
bool enqueue(CUstream stream, std::function<void()> job);

}  // namespace sluice::stand_in
