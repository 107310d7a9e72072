#include "workers/base/trace/trace.hpp"

#include "workers/base/trace/nvtx.hpp"
#include "workers/base/trace/recorder.hpp"

namespace sluice::trace {

void Span::begin(Event::Kind kind, std::string_view name, std::uint64_t stream, std::uint64_t number) {
    begun_ = {{.kind = kind, .stream = stream, .first = number, .last = number, .begin = Clock::now()},
              name,
              is_on(Output::nvtx)};
    if (begun_->has_range) nvtx::push(name);
}

void Span::end() noexcept {
    if (begun_->has_range) nvtx::pop();
    Event& event = begun_->event;
    event.end = Clock::now();
    if (event.kind != Event::Kind::submit || event.last != 0) record(event, begun_->name);
}

}  // namespace sluice::trace
