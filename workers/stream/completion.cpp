#include "workers/stream/completion.hpp"
#include "workers/base/platform/heap.hpp"

namespace sluice {

Expected<CompletionCounter*> CompletionCounterPool::take(const Driver& driver) {
    std::unique_lock lock(mutex_);
    if (free_.empty()) {
        // Pinning can be slow, and the worker gives words back.
        lock.unlock();
        std::list<Page> fresh(1);
        Page& page = fresh.front();
        CUdeviceptr address = 0;
        SLUICE_TRY(pin(driver, page.memory.data(), page.memory.size(), page.pinning, address));
        lock.lock();
        free_.reserve((pages_.size() + 1) * page.memory.size() / sizeof(CompletionCounter));
        for (std::size_t offset = 0; offset < page.memory.size(); offset += sizeof(CompletionCounter)) {
            free_.push_back(new (page.memory.data() + offset) CompletionCounter{.address = address + offset});
        }
        pages_.splice(pages_.end(), fresh);
    }
    CompletionCounter* completion_counter = free_.back();
    free_.pop_back();
    completion_counter->number = 0;

    return completion_counter;
}

void CompletionCounterPool::give_back(CompletionCounter* completion_counter) {
    const std::lock_guard lock(mutex_);
    free_.push_back(completion_counter);
}

void CompletionCounterPool::unpin() {
    const std::lock_guard lock(mutex_);
    for (Page& page : pages_) page.pinning = {};
}

void EventPool::GiveBack::operator()(CUevent event) const {
    const platform::WaitForMemory patient;
    const std::lock_guard lock(pool->lock_);
    pool->spare_.push_back(event);
}

Expected<EventPool::Event> EventPool::take(const Driver& driver) {
    std::unique_lock lock(lock_);
    CUevent event = spare_.empty() ? nullptr : spare_.back();
    if (event != nullptr) spare_.pop_back();
    lock.unlock();
    if (event == nullptr)
        SLUICE_TRY(driver.check(driver.event_create(&event, CU_EVENT_DISABLE_TIMING), "creating an event"));
    return Event(event, {this});
}

void EventPool::drop(const Driver& driver) {
    const std::lock_guard lock(lock_);
    for (CUevent event : std::exchange(spare_, {})) const OwnedEvent dropped(driver, event);
}

CUresult Signal::poll(const Driver& driver, CUstream stream) const {
    if (word != nullptr) return *word >= value ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    if (event) return driver.event_query(event.get());
    return awaits_idle ? driver.stream_query(stream) : CUDA_SUCCESS;
}

}  // namespace sluice
