// How the issuer, and anyone who polls a ticket, learns that a stream has got somewhere.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <vector>

#include "workers/base/platform/pages.hpp"
#include "workers/base/threading/spin.hpp"
#include "workers/driver/context.hpp"

namespace sluice {

/// The pinned word that one stream writes.
struct alignas(64) CompletionCounter {
    /// The last command that has finished on the GPU.
    std::atomic<std::uint64_t> number = 0;

    /// The GPU's address of this struct.
    CUdeviceptr address = 0;
};

/// Lends out words. Their memory stays readable for as long as the pool lives. Any thread may use it.
class CompletionCounterPool {
public:
    /// Needs the context current, and can wait for the GPU.
    Expected<CompletionCounter*> take(const Driver& driver);
    /// Only when nothing on the GPU will write them any more.
    void give_back(CompletionCounter* completion_counter);
    /// Needs the context current.
    void unpin();

private:
    struct Page {
        platform::Pages memory{std::size_t{64} << 10U};
        Pinning pinning;
    };

    std::mutex mutex_;
    std::list<Page> pages_;
    std::vector<CompletionCounter*> free_;
};

/// Lends out untimed events. Any thread may use it.
class EventPool {
public:
    /// Giving one back makes no driver call, so that it is safe while the process exits.
    struct GiveBack {
        void operator()(CUevent event) const;
        EventPool* pool;
    };
    using Event = std::unique_ptr<CUevent_st, GiveBack>;

    /// Both need the context current.
    Expected<Event> take(const Driver& driver);
    void drop(const Driver& driver);

private:
    SpinLock lock_;
    std::vector<CUevent> spare_;
};

/// What shows that a batch is done. With nothing set, it is done when the batch before it is.
struct Signal {
    /// CUDA_SUCCESS, CUDA_ERROR_NOT_READY or a fault.
    [[nodiscard]] CUresult poll(const Driver& driver, CUstream stream) const;

    const std::atomic<std::uint64_t>* word = nullptr;
    std::uint64_t value = 0;
    /// Recorded at the batch's end: for a mark, so that other streams can wait for it, or in place of a word.
    EventPool::Event event;
    /// With neither: it is done when the stream is idle.
    bool awaits_idle = false;
};

}  // namespace sluice
