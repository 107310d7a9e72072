#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <vector>

#include "workers/base/platform/thread.hpp"
#include "workers/stream/queue/entry.hpp"

namespace sluice {

/// One stream's entries, filed by number, from their arrival until they have ended.
class Backlog {
public:
    explicit Backlog(std::uint64_t retired = 0) : retired_(retired) {}

    void file(const Entry& entry) {
        ++count_;
        if (!has_slot(entry.number)) [[unlikely]]
            return file_beyond(entry);
        prefetch_entry<platform::prefetch_for_write>(slot(entry.number), 8);
        slot(entry.number) = entry;
    }

    /// Null if that entry has not arrived.
    [[nodiscard]] const Entry* find(std::uint64_t number) const {
        if (ring_.empty()) return nullptr;
        const Entry& entry = ring_[number & (ring_.size() - 1)];
        return entry.number == number ? &entry : nullptr;
    }

    /// Releases the attachments of all entries up to `last`, and forgets them.
    void retire_through(std::uint64_t last) {
        while (retired_ < last) {
            Attachment* const attachment = slot(++retired_).attachment;
            std::uint32_t count = 1;
            for (; retired_ < last && slot(retired_ + 1).attachment == attachment; ++count) ++retired_;
            count_ -= count;
            if (attachment != nullptr) attachment->release_many(count);
        }
        admit_waiting();
    }

    /// The first `most` different names among those commands, and "..." if there are more.
    [[nodiscard]] std::string names(std::uint64_t first, std::uint64_t last, std::size_t most,
                                    std::string_view separator) const {
        std::vector<std::string_view> seen;
        std::string list;
        for (std::uint64_t number = first; number <= last && seen.size() <= most; ++number) {
            const Entry* entry = find(number);
            if (entry == nullptr || std::ranges::count(seen, ir::name_of(entry->command)) > 0) continue;
            seen.push_back(ir::name_of(entry->command));
            list.append(seen.size() > 1 ? separator : "").append(seen.size() <= most ? seen.back() : "...");
        }
        return list;
    }

    [[nodiscard]] bool empty() const { return count_ == 0; }

    void shrink() {
        if (empty()) ring_ = std::vector<Entry>();
    }

private:
    Entry& slot(std::uint64_t number) { return ring_[number & (ring_.size() - 1)]; }

    [[nodiscard]] bool has_slot(std::uint64_t number) const { return number - retired_ <= ring_.size(); }

    void file_beyond(const Entry& entry) {
        if (ring_.empty()) grow(1);
        try {
            if (!has_slot(entry.number)) grow(entry.number - retired_);
            slot(entry.number) = entry;
        } catch (const std::bad_alloc&) {
            waiting_.emplace(entry.number, entry);
        }
        admit_waiting();
    }

    void admit_waiting() {
        for (; !waiting_.empty() && has_slot(waiting_.begin()->first); waiting_.erase(waiting_.begin()))
            slot(waiting_.begin()->first) = waiting_.begin()->second;
    }

    void grow(std::uint64_t span) {
        std::vector<Entry> old(std::bit_ceil(std::max<std::uint64_t>(span, 8)));
        old.swap(ring_);
        for (const Entry& entry : old) {
            if (entry.number > retired_) slot(entry.number) = entry;
        }
    }

    std::vector<Entry> ring_;
    /// Those for which a large ring could not grow. They get their slots as others retire.
    std::map<std::uint64_t, Entry> waiting_;
    std::uint64_t retired_;
    std::size_t count_ = 0;
};

}  // namespace sluice
