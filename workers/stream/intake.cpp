#include "workers/stream/intake.hpp"

#include <mutex>

#include "workers/stream/timeline.hpp"

namespace sluice {

namespace {

constexpr std::size_t least_flood = 16;

bool file(const Issuer& issuer, std::span<const Entry> entries) {
    for (const Entry& entry : entries.first(issuer ? entries.size() : 0)) issuer.state().backlog.file(entry);
    return static_cast<bool>(issuer);
}

}  // namespace

void Intake::sort(CommandQueue::Which lanes, const Issuer* holder) {
    const std::lock_guard lock(lock_);
    // Bounded, because producers that are refused can keep the queue from ever running dry.
    for (std::size_t count = popped_.size(), rounds = 0; count == popped_.size() && rounds != 16; ++rounds) {
        count = queue_.pop(popped_, lanes);
        hook::point("intake.popped");
        for (std::size_t first = 0, next = 0; first < count; first = next) {
            next = first + 1;
            if (popped_[first].number == 0) continue;
            Timeline& timeline = *popped_[first].timeline;
            while (next < count && popped_[next].timeline == &timeline && popped_[next].number != 0) ++next;
            deliver(timeline, {&popped_[first], next - first}, holder);
        }
    }
}

void Intake::deliver(Timeline& timeline, std::span<const Entry> entries, const Issuer* holder) {
    Inbox& inbox = timeline.inbox_;
    if (!std::exchange(inbox.is_listed, true))
        latest_[top_++ % latest_.size()] = arrivals_.emplace_back(timeline.shared_from_this());
    // A flood would be kept twice if it went by the inbox.
    const bool is_filed = holder != nullptr && &holder->timeline == &timeline
                              ? file(*holder, entries)
                              : entries.size() >= least_flood && file(Issuer(timeline), entries);
    if (!is_filed) {
        inbox.entries.insert(inbox.entries.end(), entries.begin(), entries.end());
        if (!inbox.has_entries) inbox.has_entries = true;
    }
    timeline.counters.queued += entries.size();
    sorted += entries.size();
    if (!has_news_) has_news_ = true;
}

void Intake::collect(Timeline& timeline, std::deque<Entry>& empty) {
    const std::lock_guard lock(lock_);
    empty.swap(timeline.inbox_.entries);
    timeline.inbox_.has_entries = false;
}

std::shared_ptr<Timeline> Intake::take_latest() {
    const std::lock_guard lock(lock_);
    return std::exchange(latest_[--top_ % latest_.size()], {}).lock();
}

bool Intake::take_news(std::vector<std::shared_ptr<Timeline>>& arrivals) {
    if (!has_news_) return false;
    const std::lock_guard lock(lock_);
    has_news_ = false;
    std::ranges::move(arrivals_, std::back_inserter(arrivals));
    arrivals_.clear();
    return true;
}

bool Intake::try_to_unlist(Timeline& timeline) {
    const std::lock_guard lock(lock_);
    timeline.inbox_.is_listed = timeline.inbox_.has_entries;
    return !timeline.inbox_.is_listed;
}

}  // namespace sluice
