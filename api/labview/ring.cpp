// Rings of one output.
#include "nodes.hpp"
#include "runtime/groups/group.hpp"

using namespace sluice;
using namespace sluice::labview;

namespace {

std::int32_t fetch_array(const std::uint64_t* instance, Handle ring, OutputArray array, std::int32_t timeout,
                         std::uint64_t* frame_number, std::uint64_t* skipped) {
    sluice_fetched fetched{};
    const std::int32_t code = node_call(ring, [&] {
        SLUICE_LET(bytes, array.bytes());
        const sluice_argument destination{bytes.data(), bytes.size(), 0, 0};
        return keep_trying(instance, timeout,
                           [&] { return call(sluice_ring_fetch, ring, &destination, 1U, 0, &fetched); });
    });
    store(frame_number, fetched.frame);
    store(skipped, fetched.skipped);
    return code;
}

}  // namespace

int32_t sluice_lv_ring_open(uint64_t session, int32_t device, int32_t slots, uint64_t bytes, uint64_t* ring) {
    return node_call(session, [&] {
        return make_handle(ring, [&] { return runtime::open_ring(session, device, slots, {&bytes, 1}); });
    });
}

int32_t sluice_lv_ring_publish(uint64_t* instance, uint64_t stream, uint64_t ring, uint64_t buffer,
                               uint64_t offset, int32_t timeout, uint64_t* frame_number) {
    runtime::FrameNumbers numbers;
    const std::int32_t code = node_call(stream, [&] {
        SLUICE_LET(held, runtime::hold<runtime::Ring>(ring));
        SLUICE_LET(source, place_in(buffer, offset, held->outputs[0].size));
        return keep_trying(instance, timeout, [&] {
            return runtime::submit_publishing(stream, ring, {&source, 1}, numbers).status();
        });
    });
    store(frame_number, numbers.first());
    return code;
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type takes none.
#define SLUICE_LV_RING_FETCH(suffix, Type)                                                               \
    int32_t sluice_lv_ring_fetch_##suffix(uint64_t* instance, uint64_t ring, Type* array, int32_t count, \
                                          int32_t timeout, uint64_t* frame_number, uint64_t* skipped) {  \
        return fetch_array(instance, ring, {array, count}, timeout, frame_number, skipped);              \
    }
// NOLINTEND(bugprone-macro-parentheses)
SLUICE_LV_ARRAY_TYPES(SLUICE_LV_RING_FETCH)
