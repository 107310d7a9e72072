#include "workers/base/platform/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>

#include "workers/base/platform/linux/descriptors.hpp"

namespace sluice::platform {
namespace {

[[gnu::constructor]] void look_for_standard_error() {
    has_standard_error = fcntl(STDERR_FILENO, F_GETFD) >= 0;
}

Status open_descriptor(const std::string& path, int flags, std::intptr_t& handle) {
    handle = above_standard_streams(
        ::open(path.c_str(), flags | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666));
    if (handle >= 0) return {};
    return failure(Code::not_found, "cannot write ", path, ": ",
                   errno == ENXIO ? "nothing is reading it" : std::generic_category().message(errno));
}

/// Returns an error's number, or 0. A pipe whose reader has gone would raise SIGPIPE, and end the process.
int write_all(int descriptor, std::string_view bytes) {
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    int error = 0;
    while (!bytes.empty() && error == 0) {
        const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) error = errno;
        if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
    const timespec no_time{};
    if (error == EPIPE) sigtimedwait(&broken_pipe, nullptr, &no_time);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return error;
}

}  // namespace

Status OutputFile::open(const std::string& path) {
    close();
    SLUICE_TRY(open_descriptor(path, O_RDWR, handle_));
    struct stat status {};
    if (fstat(static_cast<int>(handle_), &status) == 0 && S_ISREG(status.st_mode)) return {};
    return failure(Code::invalid_argument, "cannot write ", path, ": it is not a regular file");
}

Status OutputFile::open_to_append(const std::string& path) {
    close();
    return open_descriptor(path, O_WRONLY | O_APPEND, handle_);
}

std::string OutputFile::head(std::size_t bytes) const {
    std::string start(bytes, '\0');
    const ssize_t got = pread(static_cast<int>(handle_), start.data(), bytes, 0);
    // What cannot be read must not pass for an empty file.
    if (got >= 0) start.resize(static_cast<std::size_t>(got));
    return start;
}

bool OutputFile::lock() const {
    return flock(static_cast<int>(handle_), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void OutputFile::truncate() const { std::ignore = ftruncate(static_cast<int>(handle_), 0); }

Status OutputFile::write(std::string_view bytes) const {
    const int error = write_all(static_cast<int>(handle_), bytes);
    return error == 0 ? Status{} : failure(Code::no_memory, std::generic_category().message(error));
}

void write_standard_error(std::string_view bytes) {
    if (has_standard_error) write_all(STDERR_FILENO, bytes);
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
