#include "ir/copy_run.hpp"

namespace sluice::ir {
namespace {

/// A copy of one word may be a flag that tells a running kernel that the copies before it have arrived.
constexpr std::uint64_t least_bytes = 9;
/// From here on the transfer takes about as long as the call.
constexpr std::uint64_t most_bytes = std::uint64_t{64} << 10U;

bool meet(Address left, std::uint64_t left_size, Address right, std::uint64_t right_size) {
    // One comparison, which is seldom true: both sizes are above 0, and a range that lies before wraps round.
    return right + right_size - left - 1 < left_size + right_size - 1;
}

}  // namespace

bool CopyRun::takes(const Copy& copy) {
    return (copy.direction == Direction::host_to_device || copy.direction == Direction::device_to_device) &&
           copy.to.is_plain() && !copy.is_pageable && copy.size >= least_bytes && copy.size <= most_bytes;
}

bool CopyRun::conflicts_with(const Copy& copy) const {
    const auto meets_any = [&](Address start, const auto& others) {
        for (std::size_t index = 0; index < transfers_; ++index) {
            if (meet(start, copy.size, others[index], sizes_[index])) return true;
        }
        return false;
    };
    return meets_any(copy.destination, destinations_) ||
           (copy.direction == Direction::device_to_device &&
            (meets_any(copy.destination, sources_) || meets_any(copy.source, destinations_)));
}

bool CopyRun::add(const Copy& copy) {
    if (!takes(copy) || (copies_ > 0 && copy.direction != direction_) || conflicts_with(copy)) return false;
    const std::size_t last = transfers_ - 1;
    if (copies_ > 0 && copy.starts_inside && copy.destination == destinations_[last] + sizes_[last] &&
        copy.source == sources_[last] + sizes_[last]) {
        sizes_[last] += copy.size;
    } else if (transfers_ < most_transfers) {
        destinations_[transfers_] = copy.destination;
        sources_[transfers_] = copy.source;
        sizes_[transfers_++] = copy.size;
    } else {
        return false;
    }
    suits_kernel_ &= copy.suits_kernel && sizes_[transfers_ - 1] <= most_bytes_by_kernel;
    direction_ = copy.direction;
    ++copies_;
    return true;
}

}  // namespace sluice::ir
