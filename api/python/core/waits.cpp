// Calls that wait, and those that look whether something has ended.
#include <nanobind/stl/pair.h>

#include "operands.hpp"

namespace sluice::python {
namespace {

/// `wait(nanoseconds, error)` is a function of sluice.h. False if the time ran out.
template <class Wait>
bool await(Seconds timeout, Wait wait) {
    sluice_error error;
    const sluice_status status =
        wait_patiently(timeout, [&](std::int64_t time) { return wait(time, &error); });
    if (status != SLUICE_TIMEOUT) check(status, error);
    return status == SLUICE_OK;
}

/// True after success, False if the time ran out, and otherwise the exception.
nb::object outcome_of(Handle stream, std::uint64_t number, Seconds timeout) {
    sluice_error error;
    const auto wait = [&](std::int64_t time) { return sluice_ticket_wait({stream, number}, time, &error); };
    sluice_status status = wait(0);
    if (status == SLUICE_TIMEOUT && timeout != 0.0) status = wait_patiently(timeout, wait);
    if (status == SLUICE_OK || status == SLUICE_TIMEOUT) return nb::bool_(status == SLUICE_OK);
    return exception_for(status, error);
}

template <auto Order>
bool order_with(Handle stream, std::uintptr_t other, Seconds timeout) {
    return await(timeout, [&](std::int64_t time, sluice_error* error) {
        return Order(stream, reinterpret_cast<CUstream_st*>(other), time, error);
    });
}

std::optional<std::pair<std::uint64_t, std::uint64_t>> fetch(Handle ring, const nb::list& outputs,
                                                             Seconds timeout) {
    const auto list = arguments_of(outputs);
    sluice_fetched fetched{};
    const bool has_one = await(timeout, [&](std::int64_t time, sluice_error* error) {
        return sluice_ring_fetch(ring, list.data(), static_cast<std::uint32_t>(list.size()), time, &fetched,
                                 error);
    });
    return has_one ? std::optional(std::pair(fetched.frame, fetched.skipped)) : std::nullopt;
}

}  // namespace

void bind_waits(nb::module_& module) {
    using namespace nb::literals;
    module.def("outcome", outcome_of, "stream"_a, "number"_a, "timeout"_a.none());
    module.def("has_ended", [](Handle stream, std::uint64_t number) {
        return sluice_ticket_wait({stream, number}, 0, nullptr) != SLUICE_TIMEOUT;
    });
    module.def("cancel", [](Handle stream, std::uint64_t number) {
        return sluice_ticket_cancel({stream, number}, nullptr) == SLUICE_OK;
    });
    module.def("cancel_stream", [](Handle stream) { call<Gil::released>(sluice_stream_cancel, stream); });
    module.def("elapsed", [](Handle stream, std::uint64_t number, Handle later_stream,
                             std::uint64_t later_number) {
        return get<std::int64_t, Gil::released>(sluice_ticket_elapsed, sluice_ticket{stream, number},
                                                sluice_ticket{later_stream, later_number}, SLUICE_FOREVER);
    });
    module.def(
        "synchronize",
        [](Handle stream, Seconds timeout) {
            return await(timeout, [&](std::int64_t time, sluice_error* error) {
                return sluice_stream_synchronize(stream, time, error);
            });
        },
        "stream"_a, "timeout"_a.none());
    module.def(
        "trim",
        [](Handle client, std::int32_t device, Seconds timeout) {
            return await(timeout, [&](std::int64_t time, sluice_error* error) {
                return sluice_device_trim(client, device, time, error);
            });
        },
        "client"_a, "device"_a, "timeout"_a.none());
    module.def("order_after", order_with<sluice_stream_order_after>, "stream"_a, "other"_a,
               "timeout"_a.none());
    module.def("order_before", order_with<sluice_stream_order_before>, "stream"_a, "other"_a,
               "timeout"_a.none());
    module.def("fetch", fetch, "ring"_a, "outputs"_a, "timeout"_a.none());

    module.def("open_notifier", [] {
        Handle notifier = 0;
        const auto descriptor = get<std::int64_t>(sluice_notifier_open, &notifier);
        return std::pair(notifier, descriptor);
    });
    module.def("watch", [](Handle notifier, Handle stream, std::uint64_t number, std::uint64_t tag) {
        call(sluice_notifier_watch, notifier, sluice_ticket{stream, number}, tag);
    });
    module.def("take", [](Handle notifier) {
        std::uint64_t tag = 0;
        sluice_notifier_take(notifier, nullptr, &tag, nullptr);
        return tag;
    });
}

}  // namespace sluice::python
