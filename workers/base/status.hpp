#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "ir/text.hpp"

namespace sluice {

/// The statuses of sluice.h, in its order.
enum class Code : std::int32_t {
    ok,
    timeout,
    full,
    cancelled,
    closed,
    expired,
    too_late,
    would_block,
    invalid_handle,
    invalid_argument,
    invalid_shape,
    invalid_module,
    invalid_setting,
    out_of_bounds,
    overlap,
    wrong_device,
    not_found,
    no_memory,
    no_driver,
    no_device,
    driver_error,
    stream_failed,
    device_lost,
    forked,
    internal_error,
    function_failed,
    no_library,
    aborted,
};

/// The outcome of a call. A success is two words with nothing to free: a submit passes a dozen of them
/// around.
class [[nodiscard]] Status {
public:
    Status() = default;
    /// With no message, and so with no need of the heap.
    explicit Status(Code code) : code_(code) {}
    Status(Code code, std::string message) : code_(code), message_(new std::string(std::move(message))) {}
    Status(const Status& other)
        : code_(other.code_), message_(other.message_ ? new std::string(*other.message_) : nullptr) {}
    Status(Status&&) noexcept = default;
    Status& operator=(const Status& other) { return *this = Status(other); }
    Status& operator=(Status&&) noexcept = default;
    ~Status() = default;

    [[nodiscard]] bool ok() const { return code_ == Code::ok; }
    [[nodiscard]] Code code() const { return code_; }
    [[nodiscard]] std::string message() const { return message_ ? *message_ : std::string(); }
    /// Valid as long as this status.
    [[nodiscard]] const char* c_str() const { return message_ ? message_->c_str() : ""; }

private:
    struct Delete {
        [[gnu::cold, gnu::noinline]] void operator()(const std::string* message) const { delete message; }
    };

    Code code_ = Code::ok;
    std::unique_ptr<const std::string, Delete> message_;
};

/// Kept out of line, so that building a message costs the path that succeeds nothing.
template <class... Parts>
[[gnu::cold, gnu::noinline]] Status failure(Code code, const Parts&... parts) {
    return {code, text(parts...)};
}

/// The same failure, with more said before its message.
template <class... Parts>
[[gnu::cold, gnu::noinline]] Status prefixed(const Status& status, const Parts&... parts) {
    return failure(status.code(), parts..., status.message());
}

/// A value, or the reason why there is none.
template <class T>
class [[nodiscard]] Expected {
public:
    Expected(T value) : value_(std::move(value)) {}
    Expected(Status status) : status_(std::move(status)) {}

    [[nodiscard]] bool ok() const { return status_.ok(); }
    [[nodiscard]] const Status& status() const { return status_; }
    T& operator*() { return value_; }
    T* operator->() { return &value_; }

private:
    T value_{};
    Status status_;
};

}  // namespace sluice

/// Returns the Status of `expression` from the calling function, unless it is ok.
#define SLUICE_TRY(expression)                                               \
    do {                                                                     \
        if (::sluice::Status tried = (expression); !tried.ok()) [[unlikely]] \
            return tried;                                                    \
    } while (false)

/// Declares `name` as the value of an Expected, or returns its Status from the calling function.
#define SLUICE_LET(name, expression)        \
    auto name##_expected = (expression);    \
    if (!name##_expected.ok()) [[unlikely]] \
        return name##_expected.status();    \
    auto& name = *name##_expected
