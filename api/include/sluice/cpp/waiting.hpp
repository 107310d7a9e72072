// Ways to learn that commands have ended, besides a ticket's own.
#pragma once

#include <sluice/cpp/owner.hpp>
#include <sluice/cpp/ticket.hpp>

#include <coroutine>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sluice {
namespace detail {

inline std::vector<sluice_ticket> handles_of(std::span<const Ticket> tickets) {
    if (tickets.size() > UINT32_MAX) throw Error(SLUICE_INVALID_ARGUMENT, "there are too many tickets");
    std::vector<sluice_ticket> handles;
    handles.reserve(tickets.size());
    for (const Ticket& ticket : tickets) handles.push_back(ticket.handle());
    return handles;
}

}  // namespace detail

/// The index of a ticket that has ended, well or badly; nothing if the time ran out.
inline std::optional<std::size_t> wait_any(std::span<const Ticket> tickets, Timeout timeout = forever) {
    const auto count = static_cast<std::uint32_t>(tickets.size());
    std::uint32_t index = count;
    sluice_error error;
    const sluice_status status = sluice_ticket_wait_any(detail::handles_of(tickets).data(), count,
                                                        timeout.nanoseconds(), &index, &error);
    if (status == SLUICE_TIMEOUT) return std::nullopt;
    if (index >= count || status == SLUICE_INVALID_HANDLE) throw Error(status, error.message);
    return index;
}

/// False if the time ran out. Once all have ended, throws the first one's failure.
[[nodiscard]] inline bool wait_all(std::span<const Ticket> tickets, Timeout timeout) {
    return detail::call_tolerating(SLUICE_TIMEOUT, sluice_ticket_wait_all, detail::handles_of(tickets).data(),
                                   static_cast<std::uint32_t>(tickets.size()), timeout.nanoseconds(),
                                   nullptr);
}

inline void wait_all(std::span<const Ticket> tickets) {
    [[maybe_unused]] const bool done = wait_all(tickets, forever);
}

/// Waits for two tickets of Stream::timestamp, and gives the GPU's time between them.
inline std::chrono::nanoseconds elapsed(Ticket from, Ticket to, Timeout timeout = forever) {
    return std::chrono::nanoseconds(
        detail::get<std::int64_t>(sluice_ticket_elapsed, from.handle(), to.handle(), timeout.nanoseconds()));
}

/// Owns a descriptor that an event loop polls. It is readable while take() has something to give.
class Notifier {
public:
    struct Ended {
        Ticket ticket;
        std::uint64_t tag;
        sluice_status status;
        std::string message;
    };

    Notifier() {
        sluice_notifier opened = 0;
        detail::call(sluice_notifier_open, &opened, &descriptor_);
        owner_ = Owner(opened);
    }

    [[nodiscard]] int descriptor() const noexcept { return static_cast<int>(descriptor_); }
    [[nodiscard]] sluice_notifier handle() const noexcept { return owner_.get(); }

    void watch(Ticket ticket, std::uint64_t tag = 0) const {
        detail::call(sluice_notifier_watch, handle(), ticket.handle(), tag);
    }

    [[nodiscard]] std::optional<Ended> take() const {
        sluice_ticket ticket{};
        std::uint64_t tag = 0;
        sluice_error error;
        const sluice_status status = sluice_notifier_take(handle(), &ticket, &tag, &error);
        if (ticket.stream != 0)
            return Ended{Ticket(ticket), tag, status, status != SLUICE_OK ? error.message : ""};
        if (status != SLUICE_TIMEOUT) throw Error(status, error.message);
        return std::nullopt;
    }

private:
    using Owner = detail::Owner<sluice_notifier_close>;

    Owner owner_;
    std::int64_t descriptor_ = -1;
};

/// What `co_await resume_on(executor, ticket)` waits for. When the command has ended, the callback thread
/// calls `executor(coroutine)`, which is to have it resumed. The co_await then throws if the command did not
/// succeed.
template <std::invocable<std::coroutine_handle<>> Executor>
class Awaiter {
public:
    Awaiter(Executor executor, Ticket ticket) : executor_(std::move(executor)), ticket_(ticket) {}

    /// Even what has ended goes through the executor, so that the coroutine always goes on where it chose.
    [[nodiscard]] bool await_ready() const noexcept { return false; }

    void await_suspend(std::coroutine_handle<> coroutine) {
        // The executor moves out of the coroutine, which may be gone before it returns.
        ticket_.then([this, coroutine, executor = std::move(executor_)](sluice_status status,
                                                                        std::string_view message) mutable {
            status_ = status;
            message_ = message;
            executor(coroutine);
        });
    }

    void await_resume() const {
        if (status_ != SLUICE_OK) throw Error(status_, message_.c_str());
    }

private:
    Executor executor_;
    Ticket ticket_;
    sluice_status status_ = SLUICE_OK;
    std::string message_;
};

template <class Executor>
[[nodiscard]] Awaiter<Executor> resume_on(Executor executor, Ticket ticket) {
    return {std::move(executor), ticket};
}

/// A bare ticket resumes on the callback thread, where the coroutine may not wait.
inline auto operator co_await(Ticket ticket) {
    return resume_on([](std::coroutine_handle<> coroutine) { coroutine.resume(); }, ticket);
}

}  // namespace sluice
