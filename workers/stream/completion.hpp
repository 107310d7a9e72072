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

/// The pinned words that one stream writes.
struct alignas(64) CompletionCounter {
    /// The last command that has finished on the GPU.
    std::atomic<std::uint64_t> number = 0;
    /// How many pieces of larger commands have.
    std::atomic<std::uint64_t> pieces = 0;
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

/// What shows that a batch is done. With nothing set, it is done when the batch before it is.
struct Signal {
    const std::atomic<std::uint64_t>* word = nullptr;
    std::uint64_t value = 0;
    /// Recorded at the batch's end: for a mark, so that other streams can wait for it, or in place of a word.
    OwnedEvent event;
    /// The last resort, when the driver would neither write nor record: wait for the stream to be idle.
    bool awaits_idle = false;
};

/// Sends and reads signals. Any issuer may use it.
class Completion {
public:
    explicit Completion(const Driver& driver) : driver_(driver) {}

    /// Has the stream write `value` to a word, or falls back to what the driver will do.
    Signal send(CUstream stream, const CompletionCounter* completion_counter, bool is_piece,
                std::uint64_t value, bool wants_event);

    /// CUDA_SUCCESS, CUDA_ERROR_NOT_READY or a fault.
    [[nodiscard]] CUresult poll(CUstream stream, const Signal& signal) const;

    void recycle(OwnedEvent& event);

private:
    /// Empty if the driver will make none.
    OwnedEvent take_event();
    OwnedEvent record(CUstream stream);

    const Driver& driver_;
    SpinLock lock_;
    std::vector<OwnedEvent> events_;
};

}  // namespace sluice
