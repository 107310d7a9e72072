#include "workers/log.hpp"

// spdlog's registry, which a host may be using for its own loggers, is never touched.
#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <filesystem>
#include <memory>
#include <mutex>

namespace sluice::log {
namespace {

static_assert(static_cast<int>(Level::trace) == SPDLOG_LEVEL_TRACE);
static_assert(static_cast<int>(Level::error) == SPDLOG_LEVEL_ERROR);

struct Output {
    std::mutex mutex;
    std::unique_ptr<spdlog::logger> logger;
};

/// Never destroyed: threads may log while the process exits.
Output& output() {
    static auto* const instance = new Output;
    return *instance;
}

std::unique_ptr<spdlog::logger> make_logger(const std::string& path) {
    spdlog::sink_ptr sink;
    if (path.empty()) {
        sink = std::make_shared<spdlog::sinks::stderr_sink_st>();
    } else {
        sink = std::make_shared<spdlog::sinks::basic_file_sink_st>(
            std::filesystem::path(std::u8string(path.begin(), path.end())).native());
    }
    auto logger = std::make_unique<spdlog::logger>("sluice", std::move(sink));
    logger->set_level(spdlog::level::trace);
    logger->flush_on(spdlog::level::trace);
    logger->set_error_handler([](const std::string&) {});
    return logger;
}

std::string escaped(std::string_view line) {
    std::string out;
    for (const char character : line) {
        const auto byte = static_cast<unsigned char>(character);
        if (byte < 0x20 || byte == 0x7f) {
            out += fmt::format("\\x{:02x}", byte);
        } else {
            out += character;
        }
    }
    return out;
}

}  // namespace

Status write_to(const std::string& path) {
    try {
        auto logger = make_logger(path);
        const std::lock_guard lock(output().mutex);
        output().logger = std::move(logger);
        return {};
    } catch (const spdlog::spdlog_ex& error) {
        return failure(Code::invalid_setting, error.what());
    } catch (const std::filesystem::filesystem_error&) {
        return failure(Code::invalid_setting, "the log file's path, ", path, ", is not UTF-8: convert it");
    }
}

void write_line(Level level, std::string_view line) {
    const std::string safe = escaped(line);
    const std::lock_guard lock(output().mutex);
    if (!output().logger) output().logger = make_logger({});
    output().logger->log(static_cast<spdlog::level::level_enum>(level), spdlog::string_view_t(safe));
}

}  // namespace sluice::log
