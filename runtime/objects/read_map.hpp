#pragma once

#include <bit>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/objects/handles.hpp"

namespace sluice::runtime {

/// A hash table from two addresses to an object. Any thread may look up, and takes no lock. One thread at a
/// time may do the rest, outside a section.
template <class Value>
class ReadMap {
public:
    using Key = std::pair<const void*, const void*>;

    ReadMap() = default;
    ReadMap(const ReadMap&) = delete;
    ReadMap& operator=(const ReadMap&) = delete;
    ~ReadMap() {
        erase_if([](const Value&) { return true; });
        delete slots_.load();
    }

    [[nodiscard]] Value* find(const ReadSection& /*section*/, Key key) const {
        const Node* node = locate(*slots_, key).second;
        return node != nullptr ? node->value.get() : nullptr;
    }

    /// Any thread may ask this too.
    [[nodiscard]] std::shared_ptr<Value> hold(Key key) const {
        const ReadSection section;
        const Node* node = locate(*slots_, key).second;
        return node != nullptr ? node->value : nullptr;
    }

    /// The key must be new.
    void insert(Key key, std::shared_ptr<Value> value) {
        if (2 * (used_ + 1) > slots_.load()->size()) rebuild();
        *locate(*slots_, key).first = new Node{key, std::move(value)};
        ++used_;
    }

    /// These return when no section can see the values any more.
    std::shared_ptr<Value> erase(Key key) {
        const auto [slot, found] = locate(*slots_, key);
        if (found == nullptr) return nullptr;
        const std::unique_ptr<const Node> node(slot->exchange(&erased_));
        ReadSection::synchronize();
        return node->value;
    }

    template <class Predicate>
    std::vector<std::shared_ptr<Value>> erase_if(Predicate matches) {
        std::vector<std::unique_ptr<const Node>> nodes;
        std::vector<std::shared_ptr<Value>> erased;
        for (Slot& slot : *slots_) {
            if (!is_live(slot) || !matches(*slot.load()->value)) continue;
            erased.push_back(nodes.emplace_back(slot.exchange(&erased_))->value);
        }
        ReadSection::synchronize();
        if (!erased.empty()) rebuild();
        return erased;
    }

    [[nodiscard]] std::vector<std::shared_ptr<Value>> values() const {
        std::vector<std::shared_ptr<Value>> all;
        for (const Node* node : *slots_) {
            if (is_live(node)) all.push_back(node->value);
        }
        return all;
    }

private:
    struct Node {
        Key key;
        std::shared_ptr<Value> value;
    };
    using Slot = std::atomic<const Node*>;
    using Slots = std::vector<Slot>;

    static constexpr std::size_t least_slots = 16;

    [[nodiscard]] bool is_live(const Node* node) const { return node != nullptr && node != &erased_; }

    /// The key's slot and node, or else the empty slot that it would get.
    std::pair<Slot*, const Node*> locate(Slots& slots, Key key) const {
        constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
        const std::uint64_t mixed =
            (std::bit_cast<std::uintptr_t>(key.first) ^ std::bit_cast<std::uintptr_t>(key.second) << 7U) *
            golden_ratio;
        for (std::size_t index = mixed >> 32U;; ++index) {
            Slot& slot = slots[index & (slots.size() - 1)];
            const Node* node = slot;
            if (node == nullptr || (node != &erased_ && node->key == key)) return {&slot, node};
        }
    }

    void rebuild() {
        std::vector<const Node*> live;
        for (const Node* node : *slots_) {
            if (is_live(node)) live.push_back(node);
        }
        auto fresh = std::make_unique<Slots>(std::bit_ceil(least_slots + 4 * live.size()));
        for (const Node* node : live) *locate(*fresh, node->key).first = node;
        used_ = live.size();
        const std::unique_ptr<Slots> old(slots_.exchange(fresh.release()));
        ReadSection::synchronize();
    }

    std::atomic<Slots*> slots_ = new Slots(least_slots);
    /// Slots that are live or erased.
    std::size_t used_ = 0;
    const Node erased_{};
};

}  // namespace sluice::runtime
