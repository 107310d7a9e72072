// What threads do, for the trace file and for NVTX. While both are off, a span costs one load.
#pragma once

#include <atomic>
#include <optional>

#include "ir/command.hpp"
#include "workers/base/trace/event.hpp"

namespace sluice::trace {

enum class Output : unsigned { file = 1, nvtx = 2 };

inline std::atomic<unsigned> outputs = 0;

inline bool is_on() { return outputs != 0; }
inline bool is_on(Output output) { return (outputs & static_cast<unsigned>(output)) != 0; }

inline void set_output(Output output, bool is_wanted) {
    const auto bit = static_cast<unsigned>(output);
    is_wanted ? outputs |= bit : outputs &= ~bit;
}

/// What this thread does for as long as the span lives. The name must live as long.
class Span {
public:
    explicit Span(std::string_view name, std::uint64_t stream = 0, std::uint64_t number = 0,
                  Event::Kind kind = Event::Kind::activity) {
        if (is_on()) [[unlikely]]
            begin(kind, name, stream, number);
    }
    /// The submit of a command. It is left out of the file unless it is given numbers.
    Span(const ir::Command& command, std::uint64_t stream) {
        if (is_on()) [[unlikely]]
            begin(Event::Kind::submit, ir::name_of(command), stream, 0);
    }
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;
    ~Span() {
        if (begun_) [[unlikely]]
            end();
    }

    /// The stream's commands that it has come to be about: `count` of them, up to `last`.
    void cover(std::uint64_t last, std::uint64_t count = 1) {
        if (!begun_ || last == 0) [[likely]]
            return;
        begun_->event.first = last + 1 - count;
        begun_->event.last = last;
    }

private:
    struct Begun {
        Event event;
        std::string_view name;
        bool has_range;
    };

    [[gnu::cold]] void begin(Event::Kind kind, std::string_view name, std::uint64_t stream,
                             std::uint64_t number);
    [[gnu::cold]] void end() noexcept;

    std::optional<Begun> begun_;
};

}  // namespace sluice::trace
