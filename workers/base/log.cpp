#include "workers/base/log.hpp"

// spdlog's registry, which a host may be using for its own loggers, is never touched.
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <memory>
#include <mutex>
#include <optional>

#include "workers/base/platform/output_file.hpp"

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

/// Standard error, unless it is given a file.
class Sink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
public:
    Status open(const std::string& path) { return file_.emplace().open_to_append(path); }

private:
    void sink_it_(const spdlog::details::log_msg& message) override {
        spdlog::memory_buf_t formatted;
        formatter_->format(message, formatted);
        const std::string_view line(formatted.data(), formatted.size());
        if (!file_) return platform::write_standard_error(line);
        const std::string gap =
            lost_ != 0 ? text("[", lost_, " lines were lost: the file took no more]\n") : "";
        lost_ = file_->write(text(gap, line)).ok() ? 0 : lost_ + 1;
    }
    void flush_() override {}

    std::optional<platform::OutputFile> file_;
    std::uint64_t lost_ = 0;
};

std::unique_ptr<spdlog::logger> make_logger(std::shared_ptr<Sink> sink) {
    auto logger = std::make_unique<spdlog::logger>("sluice", std::move(sink));
    logger->set_level(spdlog::level::trace);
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
    const auto sink = std::make_shared<Sink>();
    if (!path.empty()) SLUICE_TRY(sink->open(path));
    auto logger = make_logger(sink);
    const std::lock_guard lock(output().mutex);
    output().logger = std::move(logger);
    return {};
}

void tell_user(std::string_view line) {
    platform::write_standard_error(text("sluice: ", escaped(line), "\n"));
}

void write_line(Level level, std::string_view line) {
    const std::string safe = escaped(line);
    const std::lock_guard lock(output().mutex);
    if (!output().logger) output().logger = make_logger(std::make_shared<Sink>());
    output().logger->log(static_cast<spdlog::level::level_enum>(level), spdlog::string_view_t(safe));
}

}  // namespace sluice::log
