#include "operands.hpp"

using namespace sluice;
using namespace sluice::api;

sluice_status sluice_ring_open(sluice_client client, int32_t device, uint32_t slots, const uint64_t* sizes,
                               uint32_t output_count, sluice_ring* ring, sluice_error* error) {
    return guard_handle(ring, error, [&]() -> Expected<runtime::Handle> {
        if (output_count > 0) SLUICE_TRY(require(sizes, "sizes"));
        return runtime::open_ring(client, device, slots, {sizes, output_count});
    });
}

sluice_status sluice_ring_close(sluice_ring ring, sluice_error* error) {
    return guard(error, [&] { return runtime::close_ring(ring); });
}

sluice_status sluice_ring_publish(sluice_stream stream, sluice_ring ring, const sluice_argument* sources,
                                  uint32_t source_count, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&]() -> Submitted {
        SLUICE_LET(list, arguments_of(sources, source_count));
        runtime::FrameNumbers numbers;
        return runtime::submit_publishing(stream, ring, list, numbers);
    });
}

sluice_status sluice_group_publish(sluice_group group, sluice_ring ring, const sluice_argument* sources,
                                   uint32_t source_count, sluice_error* error) {
    return guard(error, [&] {
        SLUICE_LET(list, arguments_of(sources, source_count));
        return runtime::add_publishing(group, ring, list);
    });
}

sluice_status sluice_ring_fetch(sluice_ring ring, const sluice_argument* destinations,
                                uint32_t destination_count, int64_t timeout, sluice_fetched* fetched,
                                sluice_error* error) {
    return guard_wait(timeout, error, [&](Time deadline) {
        if (fetched != nullptr) *fetched = {};
        SLUICE_LET(list, arguments_of(destinations, destination_count));
        SLUICE_LET(newest, runtime::fetch_newest(ring, list, deadline));
        if (fetched != nullptr) *fetched = {newest.frame, newest.skipped};
        return Status{};
    });
}
