// The part of cuFFT's and cuBLAS's binary interface that Sluice uses, which is the same in CUDA 12 and 13.
// With it, building needs none of their headers. The host device's stand-ins implement it.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>

namespace sluice::cufft {

using Plan = int;
enum class Result { success, invalid_plan, no_memory, invalid_value = 4, failed = 6, invalid_size = 8 };
enum class Type { c2c = 0x29, r2c = 0x2a, c2r = 0x2c, z2z = 0x69, d2z = 0x6a, z2d = 0x6c };
inline constexpr int forward = -1;
inline constexpr int inverse = 1;

using Create = Result(Plan* plan);
using Destroy = Result(Plan plan);
using SetAutoAllocation = Result(Plan plan, int allocates);
using MakePlan = Result(Plan plan, int rank, std::int64_t* extents, std::int64_t* source_layout,
                        std::int64_t source_stride, std::int64_t source_distance,
                        std::int64_t* destination_layout, std::int64_t destination_stride,
                        std::int64_t destination_distance, Type type, std::int64_t batch,
                        std::size_t* work_bytes);
using SetStream = Result(Plan plan, CUstream stream);
using SetWorkArea = Result(Plan plan, void* area);
using RunComplex = Result(Plan plan, void* source, void* destination, int direction);
using RunReal = Result(Plan plan, void* source, void* destination);

}  // namespace sluice::cufft

namespace sluice::cublas {

struct State;
enum class Result { success, not_initialised, no_memory = 3, invalid_value = 7, failed = 13 };
enum class Operation { none, transpose };
enum class Math { usual, pedantic = 2 };

using Create = Result(State** state);
using Destroy = Result(State* state);
using SetStream = Result(State* state, CUstream stream);
using SetWorkspace = Result(State* state, void* area, std::size_t bytes);
using SetMath = Result(State* state, Math math);
/// Its matrices are stored column by column.
template <class Real>
using Gemm = Result(State* state, Operation on_a, Operation on_b, int rows, int columns, int depth,
                    const Real* alpha, const Real* a, int a_pitch, const Real* b, int b_pitch,
                    const Real* beta, Real* c, int c_pitch);

}  // namespace sluice::cublas

namespace sluice {

/// Only the stand-ins export it, as sluice_attach_driver. It is given the driver's cuGetProcAddress_v2.
using AttachDriver = void(void* get_address);

}  // namespace sluice
