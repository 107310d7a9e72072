#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace sluice {

class Timeline;

/// The waits that one stream has gone past without their work having ended, because they were cancelled or
/// failed, or because what they waited for had itself waived a wait. Any thread may use it.
///
/// A stream-ordered free relies on the stream's earlier waits: they stand for uses of the memory on other
/// streams. So either the free comes first and enforces them, and they hold the stream even when cancelled;
/// or a waiver comes first, and the free is told not to rely on the stream.
class WaivedWaits {
public:
    /// Lets the wait with this number pass. False if it must go on holding the stream.
    bool waive(std::uint64_t wait, Timeline& target, std::uint64_t awaited);

    /// No wait up to `last` will be waived from now on. False if one already was, and its work has not ended.
    bool enforce(std::uint64_t last);

    /// Whether the work of every waived wait up to `last` has ended by now.
    bool are_met(std::uint64_t last);

private:
    struct Waiver {
        std::uint64_t wait;
        std::weak_ptr<Timeline> target;
        std::uint64_t awaited;
    };

    std::atomic<bool> is_empty_ = true;
    std::mutex mutex_;
    std::vector<Waiver> waivers_;
    std::uint64_t enforced_through_ = 0;
};

}  // namespace sluice
