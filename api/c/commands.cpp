// The calls that submit a command.
#include "operands.hpp"
#include "runtime/memory/copies.hpp"
#include "runtime/memory/memory.hpp"
#include "runtime/submit/launch.hpp"

using namespace sluice;
using namespace sluice::api;

[[gnu::hot, gnu::flatten]] sluice_status sluice_launch(sluice_stream stream, sluice_kernel kernel,
                                                       const sluice_shape* shape,
                                                       const sluice_argument* arguments,
                                                       uint32_t argument_count, sluice_ticket* ticket,
                                                       sluice_error* error) {
    return guard_ticket(ticket, error, [&]() -> Submitted {
        SLUICE_TRY(require(shape, "shape"));
        SLUICE_LET(list, arguments_of(arguments, argument_count));
        return runtime::launch(stream, kernel, extents_of(*shape), list);
    });
}

sluice_status sluice_launch_many(sluice_stream stream, sluice_kernel kernel, uint64_t count,
                                 const sluice_shape* shapes, uint64_t shape_count,
                                 const sluice_argument* arguments, const uint64_t* strides,
                                 uint32_t argument_count, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&]() -> Submitted {
        if (shape_count > 0) SLUICE_TRY(require(shapes, "shapes"));
        SLUICE_LET(list, arguments_of(arguments, argument_count));
        const auto shape = [shapes](std::uint64_t index) { return extents_of(shapes[index]); };
        return runtime::launch_many(stream, {kernel, count, shape_count, shape, list, strides});
    });
}

sluice_status sluice_upload(sluice_stream stream, sluice_buffer destination, uint64_t offset,
                            const void* source, uint64_t size, sluice_ticket* ticket, sluice_error* error) {
    return guard_transfer(stream, "upload", ticket, error, [&](runtime::Attempt& attempt) {
        return draft_upload(attempt, {destination, offset}, runtime::host_region(source, size));
    });
}

sluice_status sluice_download(sluice_stream stream, void* destination, sluice_buffer source, uint64_t offset,
                              uint64_t size, sluice_ticket* ticket, sluice_error* error) {
    return guard_transfer(stream, "download", ticket, error, [&](runtime::Attempt& attempt) {
        return draft_download(attempt, runtime::host_region(destination, size), {source, offset});
    });
}

sluice_status sluice_download_counted(sluice_stream stream, const sluice_argument* destination,
                                      const sluice_argument* source, const sluice_argument* counter,
                                      uint64_t item_size, uint64_t* items, sluice_ticket* ticket,
                                      sluice_error* error) {
    return guard_transfer(stream, "download", ticket, error, [&](runtime::Attempt& attempt) -> Drafted {
        SLUICE_LET(to, operand_of(destination, "destination"));
        SLUICE_LET(from, operand_of(source, "source"));
        SLUICE_LET(count, operand_of(counter, "counter"));
        return draft_counted_download(attempt, to, from, count, item_size, items);
    });
}

sluice_status sluice_copy_box(sluice_stream stream, const sluice_argument* destination,
                              const sluice_argument* source, const sluice_box* box, sluice_ticket* ticket,
                              sluice_error* error) {
    return guard_transfer(stream, "copy", ticket, error, [&](runtime::Attempt& attempt) -> Drafted {
        SLUICE_LET(to, operand_of(destination, "destination"));
        SLUICE_LET(from, operand_of(source, "source"));
        SLUICE_TRY(require(box, "box"));
        return draft_any_copy(attempt, to, from, rows_of(*box));
    });
}

sluice_status sluice_copy(sluice_stream stream, sluice_buffer destination, uint64_t destination_offset,
                          sluice_buffer source, uint64_t source_offset, uint64_t size, sluice_ticket* ticket,
                          sluice_error* error) {
    return guard_transfer(stream, "copy", ticket, error, [&](runtime::Attempt& attempt) {
        return draft_copy(attempt, {destination, destination_offset}, {source, source_offset}, size);
    });
}

sluice_status sluice_fill(sluice_stream stream, sluice_buffer destination, uint64_t offset, uint64_t size,
                          const void* pattern, uint32_t pattern_size, sluice_ticket* ticket,
                          sluice_error* error) {
    return guard_transfer(stream, "fill", ticket, error, [&](runtime::Attempt& attempt) {
        return draft_fill(attempt, {destination, offset}, size, pattern, pattern_size);
    });
}

sluice_status sluice_result_start(sluice_stream stream, sluice_buffer source, uint64_t offset, uint64_t size,
                                  sluice_result* result, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&]() -> Submitted {
        SLUICE_TRY(require(result, "result"));
        *result = 0;
        SLUICE_LET(started, runtime::start_result(stream, {source, offset}, size));
        *result = started.result;
        return started.ticket;
    });
}

sluice_status sluice_stream_mark(sluice_stream stream, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&] { return runtime::submit_mark(stream, false); });
}

sluice_status sluice_stream_timestamp(sluice_stream stream, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&] { return runtime::submit_mark(stream, true); });
}

sluice_status sluice_stream_wait_for(sluice_stream stream, sluice_ticket awaited, sluice_ticket* ticket,
                                     sluice_error* error) {
    return guard_ticket(ticket, error, [&] { return runtime::submit_wait(stream, ticket_of(awaited)); });
}

sluice_status sluice_stream_clear(sluice_stream stream, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&] { return runtime::submit_clear(stream); });
}
