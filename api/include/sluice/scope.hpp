// One line that fits a function of an existing CUDA library into a Sluice stream. It needs only C++11.
//
//     const sluice::Scope scope(stream);
#pragma once

#include <sluice/cpp/ticket.hpp>

#include <utility>

namespace sluice {

/// While it lives, the stream's device is this thread's, and work on the default stream runs after the
/// stream's earlier commands and before its later ones. See sluice_stream_enter.
class Scope {
public:
    SLUICE_NODISCARD explicit Scope(sluice_stream stream, Timeout timeout = forever) : stream_(stream) {
        detail::call(sluice_stream_enter, stream, timeout.nanoseconds());
    }

    /// For a sluice::Stream.
    template <class Holder, class = decltype(std::declval<const Holder&>().borrow())>
    SLUICE_NODISCARD explicit Scope(const Holder& stream, Timeout timeout = forever)
        : Scope(stream.handle(), timeout) {}

    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
        if (stream_ != 0) sluice_stream_leave(stream_, nullptr, nullptr);
    }

    /// Leaves now. The ticket ends with the scope's work.
    Ticket leave() {
        const sluice_stream stream = stream_;
        stream_ = 0;
        return Ticket(detail::get<sluice_ticket>(sluice_stream_leave, stream));
    }

private:
    sluice_stream stream_;
};

}  // namespace sluice
