#pragma once

#include "runtime/submit/submit.hpp"

namespace sluice::runtime {

/// A range for one side of a copy whose other side is device memory of the stream's own device. It may be on
/// any device. The first use of a pair enables peer access, where the hardware has it.
Expected<Range> find_range_on_any_device(Attempt& attempt, Handle buffer, std::uint64_t offset,
                                         std::uint64_t size);

/// Of device memory that has been found in this attempt.
CUcontext context_of(const Attempt& attempt, const Range& range);

}  // namespace sluice::runtime
