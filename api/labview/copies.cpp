// Memory, and copies to and from it.
#include "nodes.hpp"

using namespace sluice;
using namespace sluice::labview;

namespace {

/// Unpinning needs an idle moment, which Sluice brings about only while someone waits for one.
constexpr std::chrono::nanoseconds unpinning_spell = std::chrono::milliseconds(100);

std::int32_t upload_array(const std::uint64_t* instance, Handle stream, Handle buffer, std::uint64_t offset,
                          InputArray array, std::int32_t timeout) {
    return node_call(stream, [&] {
        SLUICE_LET(bytes, array.bytes());
        return keep_trying(instance, timeout, [&] {
            return call(sluice_upload, stream, buffer, offset, bytes.data(), bytes.size(), nullptr);
        });
    });
}

std::int32_t fetch_array(const std::uint64_t* instance, Handle result, OutputArray array,
                         std::int32_t timeout) {
    return node_call(result, [&] {
        SLUICE_LET(bytes, array.bytes());
        return keep_trying(instance, timeout,
                           [&] { return call(sluice_result_fetch, result, bytes.data(), bytes.size(), 0); });
    });
}

}  // namespace

int32_t sluice_lv_allocate(uint64_t session, int32_t device, uint64_t bytes, uint64_t* buffer) {
    return node_call(session, [&] { return call(sluice_allocate, session, device, bytes, buffer); });
}

int32_t sluice_lv_allocate_pinned(uint64_t session, int32_t device, uint64_t bytes, uint64_t* buffer,
                                  uint64_t* address) {
    return node_call(session, [&] {
        store(address, 0);
        SLUICE_TRY(call(sluice_allocate_pinned, session, device, bytes, buffer));
        sluice_buffer_info info{};
        info.struct_size = sizeof info;
        SLUICE_TRY(call(sluice_buffer_describe, *buffer, &info));
        store(address, reinterpret_cast<std::uintptr_t>(info.host));
        return Status{};
    });
}

int32_t sluice_lv_register(uint64_t session, int32_t device, uint64_t address, uint64_t bytes,
                           uint64_t* buffer) {
    return node_call(session, [&] {
        return call(sluice_register, session, device, reinterpret_cast<void*>(address), bytes, buffer);
    });
}

int32_t sluice_lv_unregister(uint64_t* instance, uint64_t buffer, int32_t timeout) {
    return patient_call(instance, timeout, sluice_unregister, buffer,
                        timeout == 0 ? 0 : unpinning_spell.count());
}

int32_t sluice_lv_copy(uint64_t* instance, uint64_t stream, uint64_t destination, uint64_t destination_offset,
                       uint64_t source, uint64_t source_offset, uint64_t bytes, int32_t timeout,
                       uint64_t* number) {
    sluice_ticket ticket{};
    const std::int32_t code = patient_call(instance, timeout, sluice_copy, stream, destination,
                                           destination_offset, source, source_offset, bytes, &ticket);
    store(number, ticket.number);
    return code;
}

int32_t sluice_lv_zero(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset, uint64_t bytes,
                       int32_t timeout) {
    const std::uint8_t zero = 0;
    return patient_call(instance, timeout, sluice_fill, stream, buffer, offset, bytes, &zero, 1U, nullptr);
}

int32_t sluice_lv_download(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset,
                           uint64_t bytes, int32_t timeout, uint64_t* result) {
    return patient_call(instance, timeout, sluice_result_start, stream, buffer, offset, bytes, result,
                        nullptr);
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type takes none.
#define SLUICE_LV_COPIES(suffix, Type)                                                                       \
    int32_t sluice_lv_upload_##suffix(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset, \
                                      const Type* array, int32_t count, int32_t timeout) {                   \
        return upload_array(instance, stream, buffer, offset, {array, count}, timeout);                      \
    }                                                                                                        \
    int32_t sluice_lv_fetch_##suffix(uint64_t* instance, uint64_t result, Type* array, int32_t count,        \
                                     int32_t timeout) {                                                      \
        return fetch_array(instance, result, {array, count}, timeout);                                       \
    }
// NOLINTEND(bugprone-macro-parentheses)
SLUICE_LV_ARRAY_TYPES(SLUICE_LV_COPIES)
