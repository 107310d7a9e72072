// Sessions, devices, streams, and learning that a command has ended.
#include "nodes.hpp"
#include "workers/base/platform/library.hpp"

using namespace sluice;
using namespace sluice::labview;

namespace {

/// A user event's cluster.
struct Ending {
    std::uint64_t stream;
    std::uint64_t number;
    std::int32_t code;
};

struct Notification {
    std::int32_t (*post)(std::uint32_t event, void* data);
    std::uint32_t event;
    Ending ending;
};

void post_ending(void* user, sluice_status outcome, const char* message) {
    const std::unique_ptr<Notification> notification(static_cast<Notification*>(user));
    Ending& ending = notification->ending;
    if (outcome != SLUICE_OK) ending.code = note_failure(ending.stream, outcome, message);
    notification->post(notification->event, &ending);
}

Status close_any(Handle handle) {
    using runtime::Kind;
    const auto is = [&](Kind kind) { return runtime::ReadSection::is_stale(handle, kind); };
    if (is(Kind::client)) return close_session(handle);
    if (is(Kind::stream)) return call(sluice_stream_close, handle);
    if (is(Kind::buffer)) return call(sluice_free, handle);
    if (is(Kind::module)) return call(sluice_module_unload, handle);
    if (is(Kind::result)) return call(sluice_result_discard, handle);
    if (is(Kind::fft)) return call(sluice_fft_close, handle);
    if (is(Kind::ring)) return call(sluice_ring_close, handle);
    if (is(frame_kind)) return close_frame(handle);
    return failure(Code::invalid_handle, Hex{handle}, " is no handle that can be closed");
}

}  // namespace

int32_t sluice_lv_configure(const char* name, const char* value) {
    return node_call(0, [&] { return call(sluice_configure, name, path_text(value).c_str()); });
}

int32_t sluice_lv_device_count(int32_t* count) {
    return node_call(0, [&] {
        SLUICE_TRY(api::require(count, "count"));
        sluice_driver_info info{};
        info.struct_size = sizeof info;
        Status status = call(sluice_driver_describe, &info);
        *count = info.device_count;
        return status;
    });
}

int32_t sluice_lv_device_describe(int32_t device, char* name, int32_t capacity, int32_t* is_host) {
    return node_call(0, [&] {
        SLUICE_LET(room, array_of(name, capacity, "name"));
        sluice_device_info info{};
        info.struct_size = sizeof info;
        SLUICE_TRY(call(sluice_device_describe, device, &info));
        if (!room.empty()) api::copy_text(room, info.name);
        if (is_host != nullptr) *is_host = info.is_host;
        return Status{};
    });
}

int32_t sluice_lv_open(uint64_t* instance, const char* name, uint64_t* session) {
    return node_call(0, [&] { return make_handle(session, [&] { return open_session(instance, name); }); });
}

int32_t sluice_lv_close(uint64_t handle) {
    return node_call(handle, [&] { return close_any(handle); });
}

int32_t sluice_lv_stream_open(uint64_t session, int32_t device, uint64_t* stream) {
    sluice_stream_options options{};
    options.struct_size = sizeof options;
    // The waiting is done here, where an abort can end it.
    options.when_full = SLUICE_WHEN_FULL_REFUSE;
    return node_call(session, [&] { return call(sluice_stream_open, session, device, &options, stream); });
}

int32_t sluice_lv_clear(uint64_t* instance, uint64_t stream, int32_t timeout) {
    return patient_call(instance, timeout, sluice_stream_clear, stream, nullptr);
}

int32_t sluice_lv_mark(uint64_t* instance, uint64_t stream, int32_t timeout, uint64_t* number) {
    sluice_ticket ticket{};
    const std::int32_t code = patient_call(instance, timeout, sluice_stream_mark, stream, &ticket);
    store(number, ticket.number);
    return code;
}

int32_t sluice_lv_wait(uint64_t* instance, uint64_t stream, uint64_t number, int32_t timeout) {
    return node_call(stream, [&] {
        return keep_trying(instance, timeout, [&] {
            return runtime::wait_for_ticket({stream, number}, at_once);
        });
    });
}

int32_t sluice_lv_notify(uint64_t stream, uint64_t number, const uint32_t* event) {
    return node_call(stream, [&] {
        SLUICE_TRY(api::require(event, "event"));
        const auto post =
            reinterpret_cast<decltype(Notification::post)>(platform::host_symbol("PostLVUserEvent"));
        if (post == nullptr)
            return failure(Code::not_found, "this process has no PostLVUserEvent: poll with sluice_lv_wait");
        auto notification = std::make_unique<Notification>(Notification{post, *event, {stream, number, 0}});
        SLUICE_TRY(call(sluice_ticket_then, sluice_ticket{stream, number}, post_ending, notification.get()));
        std::ignore = notification.release();
        return Status{};
    });
}
