#include "workers/base/platform/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <new>

namespace sluice::platform {
namespace {

/// The trace's and the report's.
std::array<std::atomic<void (*)()>, 2> last_handlers{};
std::atomic<std::size_t> last_handler_count = 0;

/// The loader runs these last of all.
[[gnu::destructor]] void run_last_handlers() {
    for (void (*const handler)() : last_handlers) {
        try {
            if (handler != nullptr) handler();
        } catch (const std::bad_alloc&) {
            continue;
        }
    }
}

}  // namespace

void before_exit(void (*handler)()) { std::atexit(handler); }

void after_exit_handlers(void (*handler)()) { last_handlers.at(last_handler_count++) = handler; }

std::vector<std::pair<std::string, std::string>> variables_with_prefix(std::string_view prefix) {
    std::vector<std::pair<std::string, std::string>> found;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string_view variable(*entry);
        const std::size_t equals = variable.find('=');
        if (variable.starts_with(prefix) && equals != std::string_view::npos) {
            found.emplace_back(variable.substr(0, equals), variable.substr(equals + 1));
        }
    }
    return found;
}

std::string to_utf8(std::string_view text) { return std::string(text); }

std::int64_t process_id() { return getpid(); }

void on_fork_in_child(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

}  // namespace sluice::platform
