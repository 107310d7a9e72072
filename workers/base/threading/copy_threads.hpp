#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <thread>

#include "workers/base/threading/event_count.hpp"
#include "workers/base/threading/spin.hpp"

namespace sluice {

/// Helper threads that carry part of another thread's load. The owner of the load works too, and takes
/// whatever they have not begun, so it never waits for a wake-up. Any thread may use it.
class CopyThreads {
public:
    /// Fewer, if the system has no more threads.
    explicit CopyThreads(std::uint32_t count);
    CopyThreads(const CopyThreads&) = delete;
    CopyThreads& operator=(const CopyThreads&) = delete;
    ~CopyThreads();

    [[nodiscard]] std::size_t size() const { return helpers_.size(); }

    /// Calls `carry(index)` once for each index below `count`, in any order, and returns when all have
    /// returned. While another thread has the helpers, this one does it all. `carry` may not throw.
    template <class Carry>
    void share(std::uint32_t count, const Carry& carry) {
        share({count, &carry, [](const void* context, std::uint32_t index) {
                   (*static_cast<const Carry*>(context))(index);
               }});
    }

private:
    struct Helper {
        EventCount called;
        std::thread thread;
    };

    struct Load {
        std::uint32_t count = 0;
        const void* context = nullptr;
        void (*carry)(const void* context, std::uint32_t index) = nullptr;
    };

    void share(const Load& load);
    void carry_unclaimed();
    void run(EventCount& called);

    std::atomic<bool> is_hired_ = false;
    std::atomic<bool> is_stopping_ = false;
    std::deque<Helper> helpers_;
    /// Read only after claiming a part, which keeps the owner from returning.
    alignas(cache_line) Load load_;
    std::atomic<std::uint32_t> unclaimed_ = 0;
    std::atomic<std::uint32_t> carried_ = 0;
};

}  // namespace sluice
