#include "operands.hpp"

using namespace sluice;
using namespace sluice::api;

using Verb = runtime::Member::Verb;

namespace {

struct NamedOperand {
    const sluice_argument* operand;
    const char* name;
};

sluice_status add(sluice_group group, runtime::Member member, std::initializer_list<NamedOperand> operands,
                  sluice_error* error) {
    return guard(error, [&] {
        for (const NamedOperand& given : operands) {
            SLUICE_LET(operand, operand_of(given.operand, given.name));
            member.operands.push_back(operand);
        }
        return runtime::add_to_group(group, std::move(member));
    });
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
        SLUICE_TRY(require(shape, "shape"));
        SLUICE_LET(list, arguments_of(arguments, argument_count));
        runtime::Member member{.verb = Verb::launch, .kernel = kernel, .extents = extents_of(*shape)};
        for (std::size_t index = 0; index < list.count; ++index) member.operands.push_back(list[index]);
        return runtime::add_to_group(group, std::move(member));
    });
}

sluice_status sluice_group_copy(sluice_group group, const sluice_argument* destination,
                                const sluice_argument* source, const sluice_box* box, sluice_error* error) {
    return add(group,
               {.verb = Verb::copy, .rows = box != nullptr ? std::optional(rows_of(*box)) : std::nullopt},
               {{destination, "destination"}, {source, "source"}}, error);
}

sluice_status sluice_group_download_counted(sluice_group group, const sluice_argument* destination,
                                            const sluice_argument* source, const sluice_argument* counter,
                                            uint64_t item_size, const sluice_argument* items,
                                            sluice_error* error) {
    const sluice_argument nowhere{};
    return add(group, {.verb = Verb::counted_download, .item_size = item_size},
               {{destination, "destination"},
                {source, "source"},
                {counter, "counter"},
                {items != nullptr ? items : &nowhere, "items"}},
               error);
}

sluice_status sluice_group_fill(sluice_group group, const sluice_argument* destination,
                                const sluice_argument* pattern, sluice_error* error) {
    return add(group, {.verb = Verb::fill}, {{destination, "destination"}, {pattern, "pattern"}}, error);
}

sluice_status sluice_group_fft(sluice_group group, sluice_fft fft, const sluice_argument* destination,
                               const sluice_argument* source, sluice_error* error) {
    return add(group, {.verb = Verb::fft, .fft = fft}, {{destination, "destination"}, {source, "source"}},
               error);
}

sluice_status sluice_group_gemm(sluice_group group, const sluice_product* product, const sluice_argument* c,
                                const sluice_argument* a, const sluice_argument* b, sluice_error* error) {
    runtime::Member member{.verb = Verb::gemm};
    const sluice_status read = guard(error, [&] {
        SLUICE_LET(given, product_of(product));
        member.product = given;
        return Status{};
    });
    return read != SLUICE_OK ? read : add(group, std::move(member), {{c, "c"}, {a, "a"}, {b, "b"}}, error);
}

sluice_status sluice_group_wait_for(sluice_group group, const sluice_argument* awaited, sluice_error* error) {
    return add(group, {.verb = Verb::wait}, {{awaited, "awaited"}}, error);
}

sluice_status sluice_group_submit(sluice_stream stream, sluice_group group, const sluice_argument* arguments,
                                  uint32_t argument_count, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&]() -> Submitted {
        SLUICE_LET(list, arguments_of(arguments, argument_count));
        return runtime::submit_group(stream, group, list);
    });
}
