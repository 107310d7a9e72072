#pragma once

#include <array>
#include <span>

#include "ir/command.hpp"

namespace sluice::ir {

/// A few blocks read this much of the host's memory in two round trips of the bus.
inline constexpr std::uint64_t most_bytes_by_kernel = std::uint64_t{16} << 10U;

/// Consecutive small copies that give the same bytes in any order, so that one driver call can issue them.
/// Neighbours that continue each other on both sides become one transfer.
class CopyRun {
public:
    /// The driver's type of address.
    using Pointer = unsigned long long;

    /// Their table fits a launch's usual 4 KB of arguments.
    static constexpr std::size_t most_transfers = 128;

    /// Whether a copy is of the kind at all.
    static bool takes(const Copy& copy);

    /// False, and nothing changes, if the copy has to come after the run.
    bool add(const Copy& copy);

    [[nodiscard]] std::size_t copies() const { return copies_; }
    /// Whether a kernel could do every transfer, and as fast as a copy engine.
    [[nodiscard]] bool suits_kernel() const { return suits_kernel_; }
    std::span<Pointer> destinations() { return std::span(destinations_).first(transfers_); }
    std::span<Pointer> sources() { return std::span(sources_).first(transfers_); }
    std::span<std::size_t> sizes() { return std::span(sizes_).first(transfers_); }

private:
    [[nodiscard]] bool conflicts_with(const Copy& copy) const;

    Direction direction_ = Direction::host_to_device;
    bool suits_kernel_ = true;
    std::size_t copies_ = 0;
    std::size_t transfers_ = 0;
    std::array<Pointer, most_transfers> destinations_;
    std::array<Pointer, most_transfers> sources_;
    std::array<std::size_t, most_transfers> sizes_;
};

}  // namespace sluice::ir
