// NCCL, loaded at run time. NCCL_LIBRARY names libnccl.so.2 if the loader cannot find it.
#pragma once

#include <array>
#include <cstdlib>

#include "driver_api.hpp"

namespace example::nccl {

// What nccl.h declares, so that the examples build without it.
using Communicator = struct ncclComm*;
struct UniqueId {
    std::array<char, 128> bytes;
};
using GetUniqueId = int(UniqueId*);
using InitRank = int(Communicator*, int ranks, UniqueId, int rank);
using InitAll = int(Communicator*, int device_count, const int* ordinals);
using AllReduce = int(const void*, void*, std::size_t, int type, int operation, Communicator, CUstream);
using Destroy = int(Communicator);
inline constexpr int float32 = 7;
inline constexpr int float64 = 8;
inline constexpr int sum = 0;

/// Null if there is none. One that was asked for by name must load.
inline void* load() {
    const char* const named = std::getenv("NCCL_LIBRARY");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    if (named == nullptr || *named == '\0') return dlopen("libnccl.so.2", RTLD_NOW);
    void* const library = dlopen(named, RTLD_NOW);
    require(library != nullptr, std::string("NCCL_LIBRARY: ") + named + " could not be loaded");
    return library;
}

}  // namespace example::nccl
