#pragma once

#include <sluice/cpp/error.hpp>

#ifdef __cpp_concepts
#include <concepts>
#include <memory>
#include <string_view>
#include <utility>
#endif

namespace sluice {

/// Names one command. A plain value, usable on any thread.
class Ticket {
public:
    Ticket() = default;
    explicit Ticket(sluice_ticket ticket) noexcept : ticket_(ticket) {}

    /// Waits for the command, and throws if it did not succeed.
    void wait() const { detail::call(sluice_ticket_wait, ticket_, SLUICE_FOREVER); }

    /// The same, but false if the time ran out.
    SLUICE_NODISCARD bool wait(Timeout timeout) const {
        return detail::call_tolerating(SLUICE_TIMEOUT, sluice_ticket_wait, ticket_, timeout.nanoseconds());
    }

    SLUICE_NODISCARD bool ready() const { return wait(std::chrono::nanoseconds(0)); }

    /// The outcome as a value: SLUICE_TIMEOUT while the command is pending.
    SLUICE_NODISCARD sluice_status status(Timeout timeout = std::chrono::nanoseconds(0)) const noexcept {
        return sluice_ticket_wait(ticket_, timeout.nanoseconds(), nullptr);
    }

    /// False if it is too late. See sluice_ticket_cancel.
    SLUICE_NODISCARD bool cancel() const {
        return detail::call_tolerating(SLUICE_TOO_LATE, sluice_ticket_cancel, ticket_);
    }

#ifdef __cpp_concepts
    /// Calls `function(status, message)` on the callback thread when the command has ended. An exception that
    /// leaves it is logged and dropped.
    template <std::invocable<sluice_status, std::string_view> Function>
    void then(Function function) const {
        const sluice_callback callback = [](void* user, sluice_status outcome, const char* message) {
            const std::unique_ptr<Function> owned(static_cast<Function*>(user));
            (*owned)(outcome, std::string_view(message));
        };
        auto owned = std::make_unique<Function>(std::move(function));
        detail::call(sluice_ticket_then, ticket_, callback, owned.get());
        [[maybe_unused]] const Function* handed_over = owned.release();
    }
#endif

    /// Has a CUevent or cudaEvent_t stand for the command. False, with the event untouched, if the time ran
    /// out. See sluice_ticket_record_event.
    SLUICE_NODISCARD bool record_event(CUevent_st* event, Timeout timeout) const {
        return detail::call_tolerating(SLUICE_TIMEOUT, sluice_ticket_record_event, ticket_, event,
                                       timeout.nanoseconds());
    }

    void record_event(CUevent_st* event) const {
        detail::call(sluice_ticket_record_event, ticket_, event, SLUICE_FOREVER);
    }

    SLUICE_NODISCARD sluice_ticket handle() const noexcept { return ticket_; }

private:
    sluice_ticket ticket_{};
};

}  // namespace sluice
