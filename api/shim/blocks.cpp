#include "blocks.hpp"

#include <algorithm>

namespace sluice::shim {
namespace {

/// The driver maps memory in pages of this size, and blocks of up to half a page share one.
constexpr std::size_t page_bytes = std::size_t{2} << 20U;
constexpr std::size_t most_orders_remembered = 4096;

std::uint64_t page_of(const Block& block) { return block.address / page_bytes; }
bool has_own_pages(const Block& block) { return block.order.size > page_bytes / 2; }

}  // namespace

void Blocks::add(std::uint64_t address, const Order& order, bool may_recur) {
    erase(address);
    const Block& block = all_[address] = {address, order, may_recur && freed_.contains(order)};
    ++users_[page_of(block)];
}

void Blocks::erase(std::uint64_t address) {
    const auto found = all_.find(address);
    if (found == all_.end()) return;
    if (found->second.is_kept) reuse(address);
    if (freed_.size() == most_orders_remembered) freed_.clear();
    if (found->second.order.size <= largest_kept) freed_.insert(found->second.order);
    leave_page(found->second);
    all_.erase(found);
}

void Blocks::leave_page(const Block& block) {
    if (--users_.at(page_of(block)) > 0) return;
    users_.erase(page_of(block));
    for (Block* other : kept_) other->needs_clearing |= page_of(*other) == page_of(block);
}

const Block* Blocks::find(std::uint64_t address) const {
    const auto after = all_.upper_bound(address);
    if (after == all_.begin()) return nullptr;
    const Block& block = std::prev(after)->second;
    return address - block.address < block.order.size ? &block : nullptr;
}

void Blocks::keep(std::uint64_t address, Time now) {
    Block& block = all_.at(address);
    kept_.push_back(&block);
    kept_bytes_ += block.order.size;
    block.is_kept = true;
    block.needs_clearing = block.order.is_pinned || has_own_pages(block);
    block.kept_at = now;
    leave_page(block);
}

const Block* Blocks::find_kept(const Order& order) const {
    // The lowest, so that a loop gets the same addresses each time, and its graphs need no patches.
    const auto rank = [](const Block* block) { return std::pair(block->needs_clearing, block->address); };
    const Block* best = nullptr;
    for (const Block* block : kept_) {
        if (block->order == order && (best == nullptr || rank(block) < rank(best))) best = block;
    }
    return best;
}

void Blocks::reuse(std::uint64_t address) {
    Block& block = all_.at(address);
    ++users_[page_of(block)];
    std::erase(kept_, &block);
    kept_bytes_ -= block.order.size;
    block.is_kept = false;
}

std::vector<Block> Blocks::evict(Time kept_before, std::size_t most_bytes) {
    std::vector<Block> evicted;
    while (!kept_.empty() &&
           (kept_.front()->kept_at < kept_before || kept_bytes_ > most_bytes || kept_.size() > most_kept)) {
        erase(evicted.emplace_back(*kept_.front()).address);
    }
    return evicted;
}

std::size_t Blocks::kept_device_bytes() const {
    std::size_t pages = 0;
    std::set<std::uint64_t> shared_pages;
    for (const Block* block : kept_) {
        if (block->order.is_pinned) continue;
        if (has_own_pages(*block)) {
            pages += (block->order.size + page_bytes - 1) / page_bytes;
        } else if (!users_.contains(page_of(*block))) {
            shared_pages.insert(page_of(*block));
        }
    }
    return (pages + shared_pages.size()) * page_bytes;
}

}  // namespace sluice::shim
