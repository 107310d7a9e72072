#pragma once

#include <fcntl.h>
#include <unistd.h>

namespace sluice::platform {

/// Moves a new descriptor off the number of a closed standard stream, where the program's output would reach
/// it.
inline int above_standard_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

}  // namespace sluice::platform
