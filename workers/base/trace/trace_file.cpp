#include "workers/base/trace/recorder.hpp"

#include "workers/base/platform/process.hpp"
#include "workers/base/trace/json.hpp"

namespace sluice::trace {
namespace {

/// More than a trace's opening.
constexpr std::size_t head_bytes = 256;
/// Ids are used again, and in containers often.
constexpr int most_names = 10'000;

}  // namespace

std::string current_run() {
    const auto variables = platform::variables_with_prefix("SLUICE_RUN_ID");
    return variables.empty() ? "" : variables.front().second.substr(0, head_bytes / 8);
}

Status check_file(const std::string& path) {
    platform::OutputFile file;
    SLUICE_TRY(file.open(path));
    if (Json::is_trace(file.head(head_bytes))) return {};
    return failure(Code::invalid_argument, "a trace would replace ", path,
                   ", which is not one: name another file, or delete that one");
}

Status claim_file(const std::string& path, platform::OutputFile& file) {
    const std::string own = text(path, ".", platform::process_id());
    for (int attempt = 0; attempt != most_names; ++attempt) {
        SLUICE_TRY(file.open(attempt == 0 ? path : attempt == 1 ? own : text(own, ".", attempt)));
        if (!file.lock()) continue;
        const std::string head = file.head(head_bytes);
        if (!Json::is_trace(head) || Json::is_of_run(head, current_run())) continue;
        file.truncate();
        return {};
    }
    return failure(Code::invalid_argument, "every name like ", own, " is taken");
}

}  // namespace sluice::trace
