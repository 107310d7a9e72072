#pragma once

#include <cstddef>

#include "cuda_api.hpp"

#if CUDA_VERSION >= 12080
namespace sluice::host {

// cuMemcpyBatchAsync as CUDA 12.8 has it, which later headers no longer declare. An entry point.
CUresult copy_batch(CUdeviceptr* destinations, CUdeviceptr* sources, std::size_t* sizes, std::size_t count,
                    CUmemcpyAttributes* attributes, std::size_t* starts, std::size_t attribute_count,
                    std::size_t* failed, CUstream handle);

}  // namespace sluice::host
#endif
