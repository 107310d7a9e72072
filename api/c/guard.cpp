#include "guard.hpp"

#include <array>
#include <system_error>

namespace sluice::api {
namespace {

struct Named {
    Code code;
    sluice_status status;
    const char* name;
};

#define SLUICE_NAMED(code, status) \
    Named { Code::code, status, #status }
constexpr std::array statuses{
    SLUICE_NAMED(ok, SLUICE_OK),
    SLUICE_NAMED(timeout, SLUICE_TIMEOUT),
    SLUICE_NAMED(full, SLUICE_FULL),
    SLUICE_NAMED(cancelled, SLUICE_CANCELLED),
    SLUICE_NAMED(closed, SLUICE_CLOSED),
    SLUICE_NAMED(expired, SLUICE_EXPIRED),
    SLUICE_NAMED(too_late, SLUICE_TOO_LATE),
    SLUICE_NAMED(would_block, SLUICE_WOULD_BLOCK),
    SLUICE_NAMED(invalid_handle, SLUICE_INVALID_HANDLE),
    SLUICE_NAMED(invalid_argument, SLUICE_INVALID_ARGUMENT),
    SLUICE_NAMED(invalid_shape, SLUICE_INVALID_SHAPE),
    SLUICE_NAMED(invalid_module, SLUICE_INVALID_MODULE),
    SLUICE_NAMED(invalid_setting, SLUICE_INVALID_SETTING),
    SLUICE_NAMED(out_of_bounds, SLUICE_OUT_OF_BOUNDS),
    SLUICE_NAMED(overlap, SLUICE_OVERLAP),
    SLUICE_NAMED(wrong_device, SLUICE_WRONG_DEVICE),
    SLUICE_NAMED(not_found, SLUICE_NOT_FOUND),
    SLUICE_NAMED(no_memory, SLUICE_NO_MEMORY),
    SLUICE_NAMED(no_driver, SLUICE_NO_DRIVER),
    SLUICE_NAMED(no_device, SLUICE_NO_DEVICE),
    SLUICE_NAMED(driver_error, SLUICE_DRIVER_ERROR),
    SLUICE_NAMED(stream_failed, SLUICE_STREAM_FAILED),
    SLUICE_NAMED(device_lost, SLUICE_DEVICE_LOST),
    SLUICE_NAMED(forked, SLUICE_FORKED),
    SLUICE_NAMED(internal_error, SLUICE_INTERNAL_ERROR),
    SLUICE_NAMED(function_failed, SLUICE_FUNCTION_FAILED),
    SLUICE_NAMED(no_library, SLUICE_NO_LIBRARY),
    SLUICE_NAMED(aborted, SLUICE_ABORTED),
};
#undef SLUICE_NAMED

static_assert(statuses.size() == static_cast<std::size_t>(Code::aborted) + 1);
static_assert(std::all_of(statuses.begin(), statuses.end(), [](const Named& named) {
    return static_cast<sluice_status>(named.code) == named.status;
}));

}  // namespace

void copy_text(std::span<char> destination, std::string_view source) noexcept {
    std::size_t length = std::min(source.size(), destination.size() - 1);
    while (length > 0 && length < source.size() &&
           (static_cast<unsigned char>(source[length]) & 0xc0U) == 0x80U)
        --length;
    source.copy(destination.data(), length);
    destination[length] = '\0';
}

void await_heap(Time deadline) {
    constexpr std::size_t room = std::size_t{32} << 10U;
    // Even a call that only looks outlasts a passing shortage.
    constexpr std::chrono::milliseconds least_patience{10};
    if (deadline == never) return;
    const platform::WaitForMemory patient(std::max(deadline, Clock::now() + least_patience));
    void* volatile const probe = ::operator new(room);
    ::operator delete(probe);
}

sluice_status report(Code code, std::string_view message, sluice_error* error) noexcept {
    // These two are reported without using the heap.
    if (code == Code::timeout && message.empty()) message = "the time ran out before the command ended";
    if (code == Code::no_memory && message.empty()) message = "the process is out of host memory";
    if (error != nullptr) copy_text(error->message, message);
    return static_cast<sluice_status>(code);
}

sluice_status report_exception(sluice_error* error) noexcept {
    try {
        throw;
    } catch (const std::bad_alloc&) {
        return report(Code::no_memory, {}, error);
    } catch (const std::system_error& exception) {
        if (exception.code() == std::errc::resource_unavailable_try_again)
            return report(Code::no_memory, "no thread could be started: the process is at a limit", error);
        return report(Code::internal_error, exception.what(), error);
    } catch (const std::exception& exception) {
        return report(Code::internal_error, exception.what(), error);
    } catch (...) {
        return report(Code::internal_error, "an unknown exception was thrown", error);
    }
}

}  // namespace sluice::api

const char* sluice_status_name(sluice_status status) {
    for (const auto& named : sluice::api::statuses) {
        if (named.status == status) return named.name;
    }
    return "SLUICE_UNKNOWN_STATUS";
}
