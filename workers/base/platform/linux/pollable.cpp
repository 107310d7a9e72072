#include "workers/base/platform/pollable.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "workers/base/platform/linux/descriptors.hpp"

namespace sluice::platform {

Status Pollable::open() {
    descriptor_ = above_standard_streams(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (descriptor_ >= 0) return {};
    return failure(Code::no_memory, "creating a descriptor: ", std::generic_category().message(errno));
}

void Pollable::close() {
    if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

void Pollable::raise() const { eventfd_write(descriptor_, 1); }

void Pollable::lower() const {
    eventfd_t count = 0;
    eventfd_read(descriptor_, &count);
}

}  // namespace sluice::platform
