#pragma once

#include <array>
#include <cstddef>

// What a host device offers. Launch limits are an H100's, so that a shape that is refused there is refused
// here.
namespace sluice::host::limits {

inline constexpr int driver_version = 13000;
inline constexpr int devices = 4;
inline constexpr std::size_t device_memory = std::size_t{2} << 30;

inline constexpr int block_threads = 1024;
inline constexpr std::array<int, 3> block{1024, 1024, 64};
inline constexpr std::array<int, 3> grid{2'147'483'647, 65'535, 65'535};
inline constexpr int shared_bytes = 48 * 1024;
inline constexpr int shared_bytes_opted_in = 227 * 1024;
inline constexpr std::size_t argument_bytes = 32'764;
inline constexpr int highest_priority = -5;
inline constexpr int cluster_blocks = 8;
inline constexpr int pitch = 2'147'483'647;

// A launch runs on one thread, so a grid that is sized by the multiprocessor count should be small.
inline constexpr int multiprocessors = 1;
inline constexpr int multiprocessor_blocks = 32;
inline constexpr int multiprocessor_threads = 2048;
inline constexpr int multiprocessor_shared_bytes = 228 * 1024;
inline constexpr int reserved_shared_bytes = 1024;  // for each block
inline constexpr int warp_threads = 32;

// While a launch of so many threads runs, no other starts, as on an H100 that is full. Copies go on.
inline constexpr double threads_of_full_device = 132.0 * multiprocessor_threads;

// Measured on an H100: a hardware queue takes 1,020 small entries, or 730 with 4 KB of arguments. Charging
// each entry its argument bytes and this much more gives both figures.
inline constexpr std::size_t hardware_queues = 8;
inline constexpr std::size_t entry_cost = 10'320;
inline constexpr std::size_t queue_capacity = 1020 * entry_cost;

}  // namespace sluice::host::limits
