// The books of the application's allocations, and of those that it has freed and the shim has kept.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "workers/base/platform/clock.hpp"

namespace sluice::shim {

/// What was asked for. A kept block serves only the same again.
struct Order {
    std::size_t size = 0;
    bool is_pinned = false;
    unsigned flags = 0;

    bool operator==(const Order&) const = default;
    bool operator<(const Order& other) const {
        return std::tie(size, is_pinned, flags) < std::tie(other.size, other.is_pinned, other.flags);
    }
};

struct Block {
    std::uint64_t address = 0;
    Order order;
    /// Set if the like had been freed before it was allocated, and so will probably be wanted again.
    bool recurs = false;
    bool is_kept = false;
    /// Set if the driver would have given its pages up, so that the next owner would find zeros.
    bool needs_clearing = false;
    Time kept_at{};
};

/// It makes no driver call, and takes no lock.
class Blocks {
public:
    static constexpr std::size_t most_kept = 256;
    static constexpr std::size_t largest_kept = std::size_t{256} << 20U;

    void add(std::uint64_t address, const Order& order, bool may_recur);
    void erase(std::uint64_t address);
    /// The block that holds the address, or null. It is valid until the next change.
    [[nodiscard]] const Block* find(std::uint64_t address) const;

    void keep(std::uint64_t address, Time now);
    /// A kept block of that order, preferably a clean one.
    [[nodiscard]] const Block* find_kept(const Order& order) const;
    void reuse(std::uint64_t address);
    void note_cleared(std::uint64_t address) { all_.at(address).needs_clearing = false; }

    /// Removes those kept before that time, and the oldest of any that are too many.
    std::vector<Block> evict(Time kept_before, std::size_t most_bytes);
    /// Oldest first.
    [[nodiscard]] const std::vector<Block*>& kept() const { return kept_; }
    /// How much more device memory would be free if none were kept.
    [[nodiscard]] std::size_t kept_device_bytes() const;

private:
    void leave_page(const Block& block);

    std::map<std::uint64_t, Block> all_;
    std::vector<Block*> kept_;
    std::size_t kept_bytes_ = 0;
    /// How many blocks that are in use begin on each of the driver's pages.
    std::unordered_map<std::uint64_t, std::size_t> users_;
    std::set<Order> freed_;
};

}  // namespace sluice::shim
