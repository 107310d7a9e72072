#include "workers/issue/timestamps.hpp"

namespace sluice {

CUresult Timestamps::record(const Driver& driver, CUstream stream, Key key) {
    const std::lock_guard lock(mutex_);
    OwnedEvent event;
    if (by_age_.size() < history) {
        CUevent created = nullptr;
        if (const CUresult result = driver.event_create(&created, CU_EVENT_DEFAULT); result != CUDA_SUCCESS)
            return result;
        event = OwnedEvent(driver, created);
    } else {
        event = std::move(events_.extract(by_age_.front()).mapped());
        by_age_.pop_front();
        has_forgotten_ = true;
    }
    if (const CUresult result = driver.event_record(event.get(), stream); result != CUDA_SUCCESS)
        return result;
    events_.emplace(key, std::move(event));
    by_age_.push_back(key);
    return CUDA_SUCCESS;
}

Expected<CUevent> Timestamps::find(Key key) const {
    if (const auto found = events_.find(key); found != events_.end()) return found->second.get();
    const std::string subject = text("command ", key.second, " of stream ", key.first, " is not a timestamp");
    if (!has_forgotten_) return failure(Code::invalid_argument, subject);
    return failure(Code::expired, subject, ", or has expired: a device remembers its last ", history);
}

Expected<Duration> Timestamps::between(const Driver& driver, Key from, Key to) {
    const std::lock_guard lock(mutex_);
    SLUICE_LET(start, find(from));
    SLUICE_LET(end, find(to));
    float milliseconds = 0;
    SLUICE_TRY(driver.check(driver.event_elapsed(&milliseconds, start, end), "reading two timestamps"));
    return std::chrono::round<Duration>(std::chrono::duration<double, std::milli>(milliseconds));
}

void Timestamps::drop() {
    const std::lock_guard lock(mutex_);
    events_.clear();
    by_age_.clear();
}

}  // namespace sluice
