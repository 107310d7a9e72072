#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace sluice::ir {

/// CUDA's limit on the arguments of one launch.
inline constexpr std::uint32_t max_argument_bytes = 32764;

struct Parameter {
    std::uint32_t offset;
    std::uint32_t size;
};

/// A loaded function and its argument layout. It must outlive its launches and the graphs built from them.
/// Any thread may read it.
struct Kernel {
    void* function = nullptr;
    std::uint32_t argument_bytes = 0;
    /// Turned off, by any thread, once the driver is known not to take the kernel as a graph's node.
    mutable std::atomic<bool> may_join_graphs = true;
    /// Set, after `may_join_graphs` is turned off, when the function's library is going: its launches then
    /// fail.
    mutable std::atomic<bool> is_forgotten = false;
    /// Set for Sluice's own kernel, whose launches stand for copies.
    bool is_copy = false;
    std::vector<Parameter> parameters;
    std::string name;

    /// Writes the arguments to `packed`. `value_of(index)` gives the address of each, or null to give up.
    template <class ValueOf>
    [[gnu::always_inline]] bool pack(std::byte* packed, ValueOf value_of) const {
        for (std::size_t index = 0; index < parameters.size(); ++index) {
            const void* const value = value_of(index);
            const auto [offset, size] = parameters[index];
            if (value == nullptr) return false;
            // The usual sizes become single moves.
            if (size == 4) {
                std::memcpy(packed + offset, value, 4);
            } else if (size == 8) {
                std::memcpy(packed + offset, value, 8);
            } else {
                std::memcpy(packed + offset, value, size);
            }
        }
        return true;
    }
};

struct Shape {
    std::uint32_t grid_x = 1, grid_y = 1, grid_z = 1;
    std::uint32_t shared_bytes = 0;
    std::uint16_t block_x = 1, block_y = 1, block_z = 1;
    /// Zero for an ordinary launch. Otherwise four bits for each of the cluster's sizes, then those below.
    std::uint16_t mode = 0;

    static constexpr std::uint16_t cooperative = 1U << 12U;
    /// The launch may begin before the one before it has ended, as that one allows.
    static constexpr std::uint16_t overlapping = 1U << 13U;
    /// Two bits for CUDA's cluster scheduling policy.
    static constexpr unsigned policy_shift = 14;

    static constexpr std::uint16_t mode_of(const std::array<std::uint32_t, 3>& cluster, bool is_cooperative) {
        return static_cast<std::uint16_t>(cluster[0] | cluster[1] << 4U | cluster[2] << 8U |
                                          (is_cooperative ? cooperative : 0U));
    }
    /// Zero if the launch names no cluster.
    [[nodiscard]] std::uint32_t cluster(unsigned axis) const {
        return std::uint32_t{mode} >> (4 * axis) & 15U;
    }
    [[nodiscard]] bool overlaps() const { return (mode & overlapping) != 0; }
    [[nodiscard]] bool is_cooperative() const { return (mode & cooperative) != 0; }
    /// Whether it asks for more than to overlap.
    [[nodiscard]] bool has_attributes() const { return (mode & ~overlapping) != 0; }

    bool operator==(const Shape&) const = default;
};

}  // namespace sluice::ir
