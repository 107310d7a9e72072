// What every C function does around its work: no exception leaves it, and a failure's message is written out.
#pragma once

#include <sluice/sluice.h>

#include <algorithm>
#include <cstring>

#include "runtime/process/lifecycle.hpp"
#include "runtime/submit/tickets.hpp"
#include "workers/base/platform/process.hpp"
#include "workers/base/platform/thread.hpp"

namespace sluice::api {

/// Copies as much as fits, without splitting a UTF-8 character.
void copy_text(std::span<char> destination, std::string_view source) noexcept;

sluice_status report(Code code, std::string_view message, sluice_error* error) noexcept;
/// Call it from a catch block.
sluice_status report_exception(sluice_error* error) noexcept;

/// For work that changes nothing if an allocation throws.
template <class Work>
sluice_status guard_fallible(sluice_error* error, Work work) noexcept {
    if (runtime::is_forked) [[unlikely]] {
        return report(Code::forked,
                      "this process was forked after Sluice had started: fork before first use, or exec",
                      error);
    }
    if (platform::has_lost_threads()) [[unlikely]]
        return report(Code::closed, "the process is exiting", error);
    const platform::NoCancelling uncancelled;
    try {
        const Status status = work();
        return status.ok() ? sluice_status{SLUICE_OK} : report(status.code(), status.c_str(), error);
    } catch (...) {
        return report_exception(error);
    }
}

/// For other work. A free or a close has to succeed, and a wait's error would say that its command had ended.
template <class Work>
sluice_status guard(sluice_error* error, Work work) noexcept {
    const platform::WaitForMemory patient;
    return guard_fallible(error, work);
}

/// For a wait, which `work` is given the deadline of. It changes nothing if an allocation throws.
template <class Work>
sluice_status guard_wait(std::int64_t timeout, sluice_error* error, Work work) noexcept {
    const Time deadline = deadline_after(std::chrono::nanoseconds(timeout));
    const platform::WaitForMemory patient(deadline);
    return guard_fallible(error, [&]() -> Status {
        try {
            return work(deadline);
        } catch (const std::bad_alloc&) {
            return Status(deadline != never ? Code::timeout : Code::no_memory);
        }
    });
}

/// Throws unless the heap has more room than any one call needs, by the deadline.
void await_heap(Time deadline);

/// For other work that has a timeout. It does not begin while the heap is exhausted.
template <class Work>
sluice_status guard_timed(std::int64_t timeout, sluice_error* error, Work work) noexcept {
    const Time deadline = deadline_after(std::chrono::nanoseconds(timeout));
    return guard(error, [&] { return await_heap(deadline), work(deadline); });
}

inline Status require(const void* pointer, const char* name) {
    return pointer != nullptr ? Status{}
                              : failure(Code::invalid_argument, "the parameter ", name, " is null");
}

/// For work that gives a handle. It is zero after a failure.
template <class Work>
Status make_handle(std::uint64_t* handle, Work work) {
    SLUICE_TRY(require(handle, "for the new handle"));
    *handle = 0;
    SLUICE_LET(made, work());
    *handle = made;
    return {};
}

template <class Work>
sluice_status guard_handle(std::uint64_t* handle, sluice_error* error, Work work) noexcept {
    return guard_fallible(error, [&] { return make_handle(handle, work); });
}

using Submitted = Expected<runtime::Ticket>;

/// For work that submits a command. The ticket is zero after a failure.
template <class Work>
sluice_status guard_ticket(sluice_ticket* ticket, sluice_error* error, Work work) noexcept {
    return guard_fallible(error, [&] {
        if (ticket != nullptr) *ticket = {};
        SLUICE_LET(taken, work());
        if (ticket != nullptr) platform::store_pair(ticket, taken.stream, taken.number);
        return Status{};
    });
}

inline runtime::Ticket ticket_of(sluice_ticket ticket) { return {ticket.stream, ticket.number}; }

inline Status check_struct_size(std::uint32_t size) {
    // No struct of the interface is near this large, so more is an uninitialised field.
    constexpr std::uint32_t largest = 4096;
    if (size >= sizeof size && size <= largest) return {};
    return failure(Code::invalid_argument, "struct_size is ", size, ": set it to the size of the struct");
}

/// Reads options that may be null, older and so shorter, or newer and so longer.
template <class Options>
Expected<Options> read_options(const Options* given) {
    Options options{};
    if (given == nullptr) return options;
    SLUICE_TRY(check_struct_size(given->struct_size));
    const std::span bytes(reinterpret_cast<const std::byte*>(given), given->struct_size);
    const std::size_t known = std::min(bytes.size(), sizeof options);
    std::memcpy(&options, given, known);
    const auto unknown = bytes.subspan(known);
    bool sets_reserved = false;
    if constexpr (requires { options.reserved; }) sets_reserved = options.reserved != 0;
    if (sets_reserved ||
        std::any_of(unknown.begin(), unknown.end(), [](std::byte b) { return b != std::byte{}; })) {
        return failure(Code::invalid_argument,
                       "an option is set that is reserved, or newer than this library");
    }
    return options;
}

/// For work that fills a size-prefixed struct. Only as much is written as the caller has room for.
template <class Info, class Work>
sluice_status guard_info(Info* info, sluice_error* error, Work work) noexcept {
    return guard(error, [&] {
        SLUICE_TRY(require(info, "for the description"));
        SLUICE_TRY(check_struct_size(info->struct_size));
        Info filled{};
        filled.struct_size = std::min<std::uint32_t>(info->struct_size, sizeof filled);
        SLUICE_TRY(work(filled));
        std::memcpy(info, &filled, filled.struct_size);
        return Status{};
    });
}

}  // namespace sluice::api
