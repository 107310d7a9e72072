#include "programs/thrust_sum.hpp"

#include <thrust/device_vector.h>
#include <thrust/fill.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>

namespace sluice::perf {

std::uint32_t sum_of_scan(std::size_t count, std::uint32_t value) {
    thrust::device_vector<std::uint32_t> words(count);
    thrust::fill(words.begin(), words.end(), value);
    thrust::inclusive_scan(words.begin(), words.end(), words.begin());
    return thrust::reduce(words.begin(), words.end());
}

}  // namespace sluice::perf
