#include "calls.hpp"

#include <atomic>
#include <numeric>
#include <stdexcept>
#include <string>

#include "tap.hpp"

namespace sluice::tap {
namespace {

constexpr std::size_t every_function = function_count;

// Updates are relaxed and pair with nothing: ordering the callers would hide their races from
// ThreadSanitizer.
std::array<std::atomic<std::uint64_t>, function_count> entered;
std::array<std::atomic<std::uint64_t>, function_count> unreturned;
std::array<std::atomic<std::uint64_t>, function_count> successful;
thread_local std::array<std::uint64_t, function_count> entered_by_this_thread;

std::size_t selection(std::string_view name) {
    return name.empty() ? every_function : checked_index_of(name);
}

template <class Counters>
std::uint64_t sum(const Counters& counters, std::size_t function) {
    if (function != every_function) return counters[function];
    return std::accumulate(counters.begin(), counters.end(), std::uint64_t{0});
}

}  // namespace

std::size_t checked_index_of(std::string_view name) {
    const std::size_t index = index_of(name);
    if (index == function_count)
        throw std::invalid_argument(std::string(name) + " is not in SLUICE_ALL_DRIVER_ENTRY_POINTS");
    return index;
}

Call::Call(std::size_t function) : function_(function) {
    entered[function].fetch_add(1, std::memory_order_relaxed);
    unreturned[function].fetch_add(1, std::memory_order_relaxed);
    ++entered_by_this_thread[function];
}

Call::~Call() { unreturned[function_].fetch_sub(1, std::memory_order_relaxed); }

CUresult Call::note(CUresult result) const {
    if (result == CUDA_SUCCESS) successful[function_].fetch_add(1, std::memory_order_relaxed);
    return result;
}

Count::Count(std::string_view function)
    : function_(selection(function)),
      total_before_(sum(entered, function_)),
      succeeded_before_(sum(successful, function_)),
      by_this_thread_before_(sum(entered_by_this_thread, function_)) {}

std::uint64_t Count::total() const { return sum(entered, function_) - total_before_; }

std::uint64_t Count::succeeded() const { return sum(successful, function_) - succeeded_before_; }

std::uint64_t Count::by_this_thread() const {
    return sum(entered_by_this_thread, function_) - by_this_thread_before_;
}

std::size_t inside(std::string_view function) { return sum(unreturned, selection(function)); }

}  // namespace sluice::tap
