#include "operands.hpp"
#include "runtime/libraries/libraries.hpp"

using namespace sluice;
using namespace sluice::api;
using runtime::Attempt;
using runtime::Member;
using Operands = Member::Operands;

namespace {

Status add(sluice_group group, Member member,
           std::initializer_list<std::pair<const sluice_argument*, const char*>> operands) {
    for (const auto& [given, name] : operands) {
        SLUICE_LET(operand, operand_of(given, name));
        member.operands.push_back(operand);
    }
    return runtime::add_to_group(group, std::move(member));
}

/// `find` gives the kernel, at each submit. Where its size is not known yet, `argument_bytes` is 0.
template <class Find>
Status add_launch(sluice_group group, const sluice_shape* shape, const sluice_argument* arguments,
                  uint32_t count, std::uint64_t argument_bytes, const Find& find) {
    SLUICE_TRY(require(shape, "shape"));
    SLUICE_LET(list, arguments_of(arguments, count));
    Member member{{}, 0};
    member.draft = [find, extents = extents_of(*shape)](Attempt& attempt, Operands given) -> Drafted {
        SLUICE_LET(kernel, find(attempt));
        runtime::Transfer launch;
        SLUICE_TRY(draft_launch(attempt, kernel, extents, {given.data(), given.size()}, launch.draft));
        return launch;
    };
    for (std::size_t index = 0; index < list.count; ++index) {
        member.operands.push_back(list[index]);
        member.argument_bytes += list[index].buffer != 0 ? sizeof(ir::Address) : list[index].size;
    }
    if (argument_bytes != 0) member.argument_bytes = argument_bytes;
    return runtime::add_to_group(group, std::move(member));
}

}  // namespace

sluice_status sluice_group_open(sluice_client client, sluice_group* group, sluice_error* error) {
    return guard_handle(group, error, [&] { return runtime::open_group(client); });
}

sluice_status sluice_group_close(sluice_group group, sluice_error* error) {
    return guard(error, [&] { return runtime::close_group(group); });
}

sluice_status sluice_group_launch(sluice_group group, sluice_kernel kernel, const sluice_shape* shape,
                                  const sluice_argument* arguments, uint32_t argument_count,
                                  sluice_error* error) {
    return guard(error, [&] {
        SLUICE_LET(held, runtime::hold<runtime::Kernel>(kernel));
        return add_launch(group, shape, arguments, argument_count, held->layout.argument_bytes,
                          [kernel](Attempt& /*attempt*/) { return Expected(kernel); });
    });
}

sluice_status sluice_group_launch_function(sluice_group group, const void* function, sluice_resolver resolve,
                                           const sluice_shape* shape, const sluice_argument* arguments,
                                           uint32_t argument_count, sluice_error* error) {
    return guard(error, [&] {
        SLUICE_TRY(require(function, "function"));
        SLUICE_TRY(require(reinterpret_cast<const void*>(resolve), "resolve"));
        const auto find = [function, resolve, is_forgotten = runtime::watch_function(function)](
                              Attempt& attempt) -> Expected<runtime::Handle> {
            runtime::Stream& stream = attempt.stream;
            if (*is_forgotten)
                return failure(Code::invalid_handle, "the function's library has been unloaded");
            if (const auto* known =
                    runtime::KernelTable::instance().find(attempt.section, {function, &stream.device}))
                return known->handle.load();
            return attempt.prepare(
                [&stream, function, resolve] { return resolve_kernel(stream, function, resolve).status(); });
        };
        return add_launch(group, shape, arguments, argument_count, 0, find);
    });
}

sluice_status sluice_group_timestamp(sluice_group group, const sluice_argument* ticket, sluice_error* error) {
    const auto draft = [](Attempt& /*attempt*/, Operands given) -> Drafted {
        if (given[0].buffer != 0 || given[0].offset != 0 || given[0].value == nullptr ||
            given[0].size != sizeof(sluice_ticket))
            return failure(Code::invalid_argument,
                           "a timestamp needs host memory for one ticket, such as a span");
        return runtime::Transfer{.draft = {ir::Mark{true}}, .ticket = const_cast<void*>(given[0].value)};
    };
    return guard(error, [&] { return add(group, {draft}, {{ticket, "ticket"}}); });
}

sluice_status sluice_group_copy(sluice_group group, const sluice_argument* destination,
                                const sluice_argument* source, const sluice_box* box, sluice_error* error) {
    const auto rows = box != nullptr ? std::optional(rows_of(*box)) : std::nullopt;
    const auto draft = [rows](Attempt& attempt, Operands given) {
        return draft_any_copy(attempt, given[0], given[1], rows);
    };
    return guard(error, [&] {
        return add(group, {draft}, {{destination, "destination"}, {source, "source"}});
    });
}

sluice_status sluice_group_download_counted(sluice_group group, const sluice_argument* destination,
                                            const sluice_argument* source, const sluice_argument* counter,
                                            uint64_t item_size, const sluice_argument* items,
                                            sluice_error* error) {
    const auto draft = [item_size](Attempt& attempt, Operands given) -> Drafted {
        const runtime::Argument& report = given[3];
        if (report.buffer != 0 || report.offset != 0 ||
            (report.value != nullptr && report.size != sizeof(uint64_t)))
            return failure(Code::invalid_argument,
                           "the place for the count must be host memory of 8 bytes, such as a span");
        return draft_counted_download(attempt, given[0], given[1], given[2], item_size,
                                      static_cast<uint64_t*>(const_cast<void*>(report.value)));
    };
    const sluice_argument nowhere{};
    const sluice_argument* const count = items != nullptr ? items : &nowhere;
    return guard(error, [&] {
        return add(group, {draft},
                   {{destination, "destination"}, {source, "source"}, {counter, "counter"}, {count, ""}});
    });
}

sluice_status sluice_group_fill(sluice_group group, const sluice_argument* destination,
                                const sluice_argument* pattern, sluice_error* error) {
    const auto draft = [](Attempt& attempt, Operands given) {
        return draft_fill(attempt, {given[0].buffer, given[0].offset}, given[0].size, given[1].value,
                          given[1].size);
    };
    return guard(error, [&] {
        return add(group, {draft, 1}, {{destination, "destination"}, {pattern, "pattern"}});
    });
}

sluice_status sluice_group_fft(sluice_group group, sluice_fft fft, const sluice_argument* destination,
                               const sluice_argument* source, sluice_error* error) {
    const auto draft = [fft](Attempt& attempt, Operands given) {
        return draft_fft(attempt, fft, given[0], given[1]);
    };
    return guard(error, [&] {
        SLUICE_TRY(runtime::check_fft(fft));
        return add(group, {draft}, {{destination, "destination"}, {source, "source"}});
    });
}

sluice_status sluice_group_gemm(sluice_group group, const sluice_product* product, const sluice_argument* c,
                                const sluice_argument* a, const sluice_argument* b, sluice_error* error) {
    return guard(error, [&] {
        SLUICE_LET(kept, product_of(product));
        SLUICE_TRY(prepare_gemm(kept));
        const auto draft = [kept](Attempt& attempt, Operands given) {
            return draft_gemm(attempt, kept, given[0], given[1], given[2]);
        };
        return add(group, {draft}, {{c, "c"}, {a, "a"}, {b, "b"}});
    });
}

sluice_status sluice_group_wait_for(sluice_group group, const sluice_argument* awaited, sluice_error* error) {
    const auto draft = [](Attempt& attempt, Operands given) -> Drafted {
        runtime::Ticket ticket;
        if (given[0].buffer != 0 || given[0].value == nullptr || given[0].size != sizeof ticket)
            return failure(Code::invalid_argument, "the argument of a wait must be a ticket");
        std::memcpy(&ticket, given[0].value, sizeof ticket);
        SLUICE_LET(wait, draft_wait(attempt.section, attempt.stream, ticket));
        return runtime::Transfer{wait};
    };
    return guard(error, [&] { return add(group, {draft, 0}, {{awaited, "awaited"}}); });
}

sluice_status sluice_group_submit(sluice_stream stream, sluice_group group, const sluice_argument* arguments,
                                  uint32_t argument_count, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&]() -> Submitted {
        SLUICE_LET(list, arguments_of(arguments, argument_count));
        runtime::FrameNumbers numbers;
        return runtime::submit_group(stream, group, list, numbers);
    });
}
