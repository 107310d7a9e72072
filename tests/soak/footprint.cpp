#include "footprint.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support/heap.hpp"

namespace sluice::test {
namespace {

std::size_t resident_bytes() {
    std::size_t mapped_pages = 0;
    std::size_t resident_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
    throw_unless(resident_pages != 0, "the resident size cannot be read");
    return resident_pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace

Footprint typical_footprint(std::chrono::milliseconds time) {
    constexpr std::size_t samples = 31;
    std::array<std::size_t, samples> resident{};
    std::array<std::size_t, samples> heap{};
    for (std::size_t i = 0; i != samples; ++i) {
        std::this_thread::sleep_for(time / samples);
        resident.at(i) = resident_bytes();
        heap.at(i) = heap_bytes_in_use();
    }
    std::ranges::sort(resident);
    std::ranges::sort(heap);
    return {resident[samples / 2], heap[samples / 2]};
}

void confine_to_cores(int count) {
    cpu_set_t cores;
    throw_unless(sched_getaffinity(0, sizeof cores, &cores) == 0, "the process's cores cannot be read");
    for (std::size_t core = CPU_SETSIZE - 1; CPU_COUNT(&cores) > count; --core) CPU_CLR(core, &cores);
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
        throw_unless(sched_setaffinity(std::stoi(thread.path().filename()), sizeof cores, &cores) == 0,
                     "a thread cannot be confined");
    }
}

}  // namespace sluice::test
