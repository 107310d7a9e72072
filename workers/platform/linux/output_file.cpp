#include "workers/platform/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace sluice::platform {

Status OutputFile::open(const std::string& path) {
    close();
    // A pipe with no reader is refused rather than waited for.
    handle_ = ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (handle_ < 0)
        return failure(Code::not_found, "cannot write ", path, ": ", std::generic_category().message(errno));
    struct stat status {};
    if (fstat(static_cast<int>(handle_), &status) == 0 && S_ISREG(status.st_mode)) return {};
    return failure(Code::invalid_argument, "cannot write ", path, ": it is not a regular file");
}

bool OutputFile::claim() const {
    const auto descriptor = static_cast<int>(handle_);
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    std::ignore = ftruncate(descriptor, 0);
    return true;
}

Status OutputFile::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t written = ::write(static_cast<int>(handle_), bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR)
            return failure(Code::no_memory, std::generic_category().message(errno));
        if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
    return {};
}

void OutputFile::close() {
    if (handle_ >= 0) ::close(static_cast<int>(std::exchange(handle_, -1)));
}

std::string absolute_path(const std::string& path) {
    std::error_code error;
    const std::filesystem::path absolute = std::filesystem::absolute(path, error);
    return error ? path : absolute.string();
}

}  // namespace sluice::platform
