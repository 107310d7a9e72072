#include "workers/stream/completion.hpp"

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
    completion_counter->pieces = 0;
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

Signal Completion::send(CUstream stream, const CompletionCounter* completion_counter, bool is_piece,
                        std::uint64_t value, bool wants_event) {
    Signal signal;
    if (wants_event) signal.event = record(stream);
    if (completion_counter != nullptr) {
        const CUdeviceptr address =
            completion_counter->address +
            (is_piece ? offsetof(CompletionCounter, pieces) : offsetof(CompletionCounter, number));
        if (driver_.stream_write(stream, address, value, CU_STREAM_WRITE_VALUE_DEFAULT) == CUDA_SUCCESS) {
            signal.word = is_piece ? &completion_counter->pieces : &completion_counter->number;
            signal.value = value;
            return signal;
        }
    }
    if (!signal.event) signal.event = record(stream);
    signal.awaits_idle = !signal.event;
    return signal;
}

CUresult Completion::poll(CUstream stream, const Signal& signal) const {
    if (signal.word != nullptr) return *signal.word >= signal.value ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    if (signal.event) return driver_.event_query(signal.event.get());
    return signal.awaits_idle ? driver_.stream_query(stream) : CUDA_SUCCESS;
}

OwnedEvent Completion::take_event() {
    std::unique_lock lock(lock_);
    if (events_.empty()) {
        lock.unlock();
        CUevent created = nullptr;
        if (driver_.event_create(&created, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return {};
        return {driver_, created};
    }
    OwnedEvent event = std::move(events_.back());
    events_.pop_back();
    return event;
}

void Completion::recycle(OwnedEvent& event) {
    if (!event) return;
    const std::lock_guard lock(lock_);
    events_.push_back(std::move(event));
}

OwnedEvent Completion::record(CUstream stream) {
    OwnedEvent event = take_event();
    if (event && driver_.event_record(event.get(), stream) != CUDA_SUCCESS) recycle(event);
    return event;
}

}  // namespace sluice
