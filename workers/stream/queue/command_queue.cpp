#include "workers/stream/queue/command_queue.hpp"

#include <concurrentqueue.h>

#include <cstring>
#include <mutex>
#include <vector>

#include "workers/base/hooks.hpp"
#include "workers/base/platform/pages.hpp"
#include "workers/base/threading/claims.hpp"

namespace sluice {
namespace {

/// 4 MB in all. A lane holds what one thread can submit during the worker's longest ordinary driver call.
constexpr std::size_t lane_count = 32;
constexpr std::size_t lane_depth = 1024;

// NOLINTBEGIN(readability-identifier-naming): moodycamel's names.
struct Traits : moodycamel::ConcurrentQueueDefaultTraits {
    /// Starting a block costs a submit several cache misses, so it must happen to fewer than one in a
    /// hundred.
    static constexpr std::size_t BLOCK_SIZE = 256;
    static constexpr std::size_t MAX_SUBQUEUE_SIZE = lane_depth;
    static constexpr std::size_t EXPLICIT_INITIAL_INDEX_SIZE = lane_depth / BLOCK_SIZE;
    static constexpr std::size_t INITIAL_IMPLICIT_PRODUCER_HASH_SIZE = 0;

    /// Padded, so that lanes share no cache line, and touched, so that no submit takes a page fault.
    static void* malloc(std::size_t size) {
        size = (size + cache_line - 1) / cache_line * cache_line;
        void* memory = ::operator new (size, std::align_val_t{cache_line}, std::nothrow);
        return memory != nullptr ? std::memset(memory, 0, size) : nullptr;
    }
    static void free(void* memory) { ::operator delete (memory, std::align_val_t{cache_line}); }
};
// NOLINTEND(readability-identifier-naming)

/// An iterator whose element is made on demand. A bulk enqueue dereferences it only after securing room.
template <class Make>
struct MadeOnDemand {
    Make* make;

    Entry operator*() const noexcept { return (*make)(); }
    MadeOnDemand& operator++() { return *this; }
    MadeOnDemand operator++(int) { return *this; }
};

/// An output iterator that fetches ahead in the lane, whose entries are in a producer's cache. It starts only
/// when there are many, because lines that a producer is about to write are better left with it.
class Receiver {
public:
    explicit Receiver(Entry* first) : first_(first), next_(first) {}

    Receiver& operator*() noexcept { return *this; }
    Receiver& operator++() noexcept {
        ++next_;
        return *this;
    }
    Receiver operator++(int) noexcept {
        const Receiver before = *this;
        ++next_;
        return before;
    }

    Receiver& operator=(const Entry& entry) noexcept {
        if (next_ - first_ >= 32) prefetch_entry<platform::prefetch_for_read>(entry, 12);
        *next_ = entry;
        return *this;
    }

private:
    Entry* first_;
    Entry* next_;
};

}  // namespace

struct CommandQueue::Lanes {
    Lanes() {
        tokens.reserve(lane_count);
        while (tokens.size() < lane_count) {
            if (!tokens.emplace_back(queue).valid()) throw std::bad_alloc();
        }
    }

    moodycamel::ConcurrentQueue<Entry, Traits> queue{lane_count * lane_depth};
    std::vector<moodycamel::ProducerToken> tokens;
    /// A token is for one thread at a time: the one in its claim.
    Claims<lane_count> claims;

    alignas(cache_line) std::size_t next_to_pop = 0;
    std::atomic<bool> overflowed = false;
    std::mutex overflow_mutex;
    std::vector<Entry, platform::PageAllocator<Entry>> overflow;
};

CommandQueue::CommandQueue(Doorbell& doorbell) : doorbell_(doorbell), lanes_(std::make_unique<Lanes>()) {}

CommandQueue::~CommandQueue() = default;

template <class Make>
[[gnu::always_inline]] inline void CommandQueue::push_made(Make& make, std::size_t count) {
    Lanes& lanes = *lanes_;
    const std::size_t first = lanes.claims.take();
    hook::point("push.claimed");
    for (std::size_t step = 0; step < lane_count; ++step) {
        const std::size_t lane = (first + step) % lane_count;
        if (step > 0 && !lanes.claims.try_take(lane)) continue;

        const moodycamel::ProducerToken& token = lanes.tokens[lane];
        const bool pushed =
            token.valid() && lanes.queue.try_enqueue_bulk(token, MadeOnDemand<Make>{&make}, count);
        lanes.claims.leave(lane);
        if (pushed) [[likely]]
            return doorbell_.wake();
    }

    {
        const std::lock_guard lock(lanes.overflow_mutex);
        lanes.overflow.reserve(lane_depth);
        lanes.overflow.resize(lanes.overflow.size() + count);
        for (Entry& room : std::span(lanes.overflow).last(count)) room = make();
        lanes.overflowed = true;
    }
    doorbell_.ring();
}

[[gnu::hot]] std::uint64_t CommandQueue::push(Timeline* timeline, const ir::Command& command,
                                              Attachment* attachment, Numbering& numbering,
                                              std::uint64_t limit) {
    std::uint64_t number = 0;
    auto make = [&]() noexcept {
        number = numbering.take(limit);
        hook::point("push.numbered");
        const Entry entry{timeline, number, attachment, command};
        // This is built in its slot. The worker's cache holds the next ones, and the following submit's first
        // atomic operation would wait for them.
        prefetch_entry<platform::prefetch_for_write>(entry, 2);
        return entry;
    };
    push_made(make, 1);
    return number;
}

std::uint64_t CommandQueue::push(Timeline* timeline, std::span<const Draft> drafts, Numbering& numbering,
                                 std::uint64_t limit) {
    std::uint64_t number = 0;
    auto next = drafts.begin();
    auto make = [&]() noexcept {
        if (next == drafts.begin()) {
            number = numbering.take(limit, drafts.size());
        } else if (number != 0) {
            ++number;
        }
        const Draft& draft = *next++;
        return Entry{timeline, number, draft.attachment, draft.command};
    };
    push_made(make, drafts.size());
    return number;
}

std::size_t CommandQueue::pop(std::span<Entry> entries, Which which) {
    Lanes& lanes = *lanes_;
    if (which == Which::own_lane) {
        return lanes.queue.try_dequeue_bulk_from_producer(
            lanes.tokens[Claims<lane_count>::usual() % lane_count], Receiver(entries.data()), entries.size());
    }

    std::size_t count = 0;
    for (std::size_t step = 0; step < lane_count && count < entries.size(); ++step) {
        const auto& token = lanes.tokens[lanes.next_to_pop++ % lane_count];
        count += lanes.queue.try_dequeue_bulk_from_producer(token, Receiver(&entries[count]),
                                                            entries.size() - count);
    }
    if (lanes.overflowed) [[unlikely]] {
        const std::lock_guard lock(lanes.overflow_mutex);
        for (; count < entries.size() && !lanes.overflow.empty(); lanes.overflow.pop_back()) {
            entries[count++] = lanes.overflow.back();
        }
        if (lanes.overflow.empty()) {
            lanes.overflow.shrink_to_fit();
            lanes.overflowed = false;
        }
    }
    return count;
}

bool CommandQueue::is_empty() const { return lanes_->queue.size_approx() == 0 && !lanes_->overflowed; }

bool CommandQueue::is_quiet() const {
    // Claims first: a push that has left its claim is visible in the size.
    return lanes_->claims.all_free() && is_empty();
}

}  // namespace sluice
