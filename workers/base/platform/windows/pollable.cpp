#include "workers/base/platform/pollable.hpp"

#include "workers/base/platform/windows/system.hpp"

namespace sluice::platform {
namespace {

HANDLE event_of(std::int64_t descriptor) { return reinterpret_cast<HANDLE>(descriptor); }

}  // namespace

Status Pollable::open() {
    HANDLE event = CreateEventW(nullptr, /*bManualReset=*/TRUE, FALSE, nullptr);
    if (event == nullptr)
        return failure(Code::no_memory, "creating an event: ", describe_error(GetLastError()));
    // Only the low 32 bits of a handle are significant.
    descriptor_ = HandleToLong(event);
    return {};
}

void Pollable::close() {
    if (descriptor_ >= 0) CloseHandle(event_of(std::exchange(descriptor_, -1)));
}

void Pollable::raise() const { SetEvent(event_of(descriptor_)); }
void Pollable::lower() const { ResetEvent(event_of(descriptor_)); }

}  // namespace sluice::platform
