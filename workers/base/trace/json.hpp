#pragma once

#include <string>
#include <unordered_map>

#include "workers/base/trace/event.hpp"

namespace sluice::trace {

/// Turns one trace's events into the trace-event format's JSON array. A reader takes that even with no end,
/// as a process that crashes leaves it. One thread uses it at a time.
class Json {
public:
    /// Times are counted from `origin`.
    Json(std::int64_t process, Time origin) : process_(process), origin_(origin) {}

    /// Whether a file that begins so has nothing in it, or a trace of Sluice's.
    static bool is_trace(std::string_view head);
    static bool is_of_run(std::string_view head, std::string_view run);

    [[nodiscard]] std::string opening(std::string_view run) const;
    /// Valid until the next call.
    std::string_view format(const Event& event, std::string_view names);
    /// With a note, if there is one.
    std::string_view closing(std::string_view note);

private:
    void begin_object(std::string_view phase, std::uint64_t track, Time time);
    void name_track(std::uint64_t track, std::string_view name);
    void add_slice(const Event& event, std::uint64_t track, std::string_view names);
    void add_arrows(const Event& event, std::uint64_t track);

    std::int64_t process_;
    Time origin_;
    Time latest_ = origin_;
    std::string out_;
    /// Demangling takes microseconds.
    std::unordered_map<std::string, std::string> quoted_;
};

}  // namespace sluice::trace
