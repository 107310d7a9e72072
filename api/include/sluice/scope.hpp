// One line that fits a function of an existing CUDA library into a Sluice stream:
//
//     const sluice::Scope scope(stream);
#pragma once

#include <sluice/cpp/owner.hpp>
#include <sluice/cpp/ticket.hpp>

namespace sluice {
namespace detail {

inline void leave_quietly(sluice_stream stream, sluice_error* error) {
    sluice_stream_leave(stream, nullptr, error);
}

}  // namespace detail

/// While it lives, the stream's device is this thread's, and work on the default stream runs after the
/// stream's earlier commands and before its later ones. See sluice_stream_enter.
class Scope {
public:
    [[nodiscard]] explicit Scope(sluice_stream stream, Timeout timeout = forever) {
        detail::call(sluice_stream_enter, stream, timeout.nanoseconds());
        owner_ = Owner(stream);
    }

    /// For a sluice::Stream.
    template <class Holder>
    requires requires(const Holder& stream) { stream.borrow(); }
    [[nodiscard]] explicit Scope(const Holder& stream, Timeout timeout = forever)
        : Scope(stream.handle(), timeout) {}

    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    /// Leaves now. The ticket ends with the scope's work.
    Ticket leave() { return Ticket(detail::get<sluice_ticket>(sluice_stream_leave, owner_.release())); }

private:
    using Owner = detail::Owner<detail::leave_quietly>;
    Owner owner_;
};

}  // namespace sluice
