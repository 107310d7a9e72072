// A frame is a group whose first parameter is its input.
#include "nodes.hpp"
#include "runtime/groups/group.hpp"

namespace sluice::labview {
namespace {

constexpr std::uint32_t input_parameter = 0;

/// What a frame's submits must give it.
struct Needs {
    std::optional<std::uint64_t> input_bytes;
    std::uint32_t parameters = 0;
};

struct Frame : runtime::Object {
    static inline const runtime::Kind& kind = frame_kind;
    Frame(std::shared_ptr<runtime::Client> owner, Handle steps) : Object(std::move(owner)), group(steps) {}

    const Handle group;
    std::mutex mutex;
    Needs needs;
};

sluice_argument parameter(std::uint32_t index) { return start_of(SLUICE_PARAMETER(index)); }

/// `add(group, needs)` changes the needs only once it has added its step.
template <class Add>
std::int32_t add_step(Handle handle, Add add) {
    return node_call(handle, [&] {
        SLUICE_LET(frame, runtime::hold<Frame>(handle));
        const std::lock_guard lock(frame->mutex);
        return add(frame->group, frame->needs);
    });
}

Status check_input(const Needs& needs, sluice_argument& input) {
    const bool is_given = input.buffer != 0 || input.size != 0;
    if (!needs.input_bytes)
        return is_given ? failure(Code::invalid_argument, "the frame has no input") : Status{};
    if (input.buffer != 0) input.size = *needs.input_bytes;
    if (input.size == *needs.input_bytes) return {};
    return failure(Code::invalid_argument, "the frame's input has ", *needs.input_bytes, " bytes, but ",
                   input.size, " were given");
}

struct Submission {
    const std::uint64_t* instance;
    Handle stream;
    Handle frame;
    const std::uint64_t* parameters;
    std::int32_t length;
    std::int32_t timeout;
    std::uint64_t* frame_number;
    std::uint64_t* number;
};

Status submit_frame(const Submission& given, sluice_argument input) {
    SLUICE_LET(frame, runtime::hold<Frame>(given.frame));
    std::unique_lock lock(frame->mutex);
    const Needs needs = frame->needs;
    lock.unlock();
    SLUICE_TRY(check_input(needs, input));
    SLUICE_LET(arguments, read_arguments(given.parameters, given.length, Parameters::refused));
    const std::size_t wanted = std::max(needs.parameters, first_user_parameter) - first_user_parameter;
    if (arguments.size() != wanted)
        return failure(Code::invalid_argument, arguments.size(),
                       " parameters were given, but the frame takes ", wanted);
    arguments.insert(arguments.begin(), input);

    runtime::FrameNumbers numbers;
    Status status = keep_trying(given.instance, given.timeout, [&] {
        SLUICE_LET(ticket, runtime::submit_group(given.stream, frame->group,
                                                 {arguments.data(), needs.parameters}, numbers));
        store(given.number, ticket.number);
        return Status{};
    });
    store(given.frame_number, numbers.first());
    return status;
}

template <class Input>
std::int32_t submit_node(const Submission& given, Input input) {
    store(given.frame_number, 0);
    store(given.number, 0);
    return node_call(given.stream, [&] {
        SLUICE_LET(argument, input());
        return submit_frame(given, argument);
    });
}

std::int32_t submit_array(const Submission& given, InputArray array) {
    return submit_node(given, [&]() -> Expected<sluice_argument> {
        SLUICE_LET(bytes, array.bytes());
        return sluice_argument{bytes.data(), bytes.size(), 0, 0};
    });
}

}  // namespace

Status close_frame(Handle handle) {
    SLUICE_LET(frame, runtime::withdraw<Frame>(handle));
    return call(sluice_group_close, frame->group);
}

}  // namespace sluice::labview

using namespace sluice;
using namespace sluice::labview;

int32_t sluice_lv_frame_open(uint64_t session, uint64_t* frame) {
    return node_call(session, [&] {
        return make_handle(frame, [&]() -> Expected<Handle> {
            SLUICE_LET(owner, runtime::hold<runtime::Client>(session));
            Handle group = 0;
            SLUICE_TRY(call(sluice_group_open, session, &group));
            return runtime::enter_handle(std::make_shared<Frame>(owner, group));
        });
    });
}

int32_t sluice_lv_frame_add_input(uint64_t frame, uint64_t buffer, uint64_t offset, uint64_t bytes) {
    return add_step(frame, [&](Handle group, Needs& needs) {
        if (needs.input_bytes) return failure(Code::invalid_argument, "the frame already has an input");
        SLUICE_LET(destination, place_in(buffer, offset, bytes));
        const sluice_argument source = parameter(input_parameter);
        SLUICE_TRY(call(sluice_group_copy, group, &destination, &source, nullptr));
        needs.input_bytes = bytes;
        needs.parameters = std::max(needs.parameters, input_parameter + 1);
        return Status{};
    });
}

int32_t sluice_lv_frame_add_launch(uint64_t frame, uint64_t kernel, uint32_t blocks_x, uint32_t blocks_y,
                                   uint32_t blocks_z, uint32_t threads_x, uint32_t threads_y,
                                   uint32_t threads_z, uint32_t shared_bytes, const uint64_t* arguments,
                                   int32_t length) {
    const sluice_shape shape{
        {blocks_x, blocks_y, blocks_z}, {threads_x, threads_y, threads_z}, shared_bytes, {}, 0};
    return add_step(frame, [&](Handle group, Needs& needs) {
        SLUICE_LET(list, read_arguments(arguments, length, Parameters::allowed));
        SLUICE_TRY(call(sluice_group_launch, group, kernel, &shape, list.data(),
                        static_cast<std::uint32_t>(list.size())));
        for (const sluice_argument& argument : list) {
            if (argument.buffer < SLUICE_PARAMETER(0)) continue;
            needs.parameters = std::max(needs.parameters, static_cast<std::uint32_t>(argument.buffer) + 1);
        }
        return Status{};
    });
}

int32_t sluice_lv_frame_add_fft(uint64_t frame, uint64_t fft, uint64_t destination, uint64_t source) {
    return add_step(frame, [&](Handle group, Needs& /*needs*/) {
        SLUICE_LET(to, place_in(destination));
        SLUICE_LET(from, place_in(source));
        return call(sluice_group_fft, group, fft, &to, &from);
    });
}

int32_t sluice_lv_frame_add_gemm(uint64_t frame, int32_t precision, uint32_t rows, uint32_t columns,
                                 uint32_t depth, uint32_t transposes, double alpha, double beta, uint64_t c,
                                 uint64_t a, uint64_t b) {
    const sluice_product product{sizeof product, precision, rows, columns, depth, transposes, alpha, beta};
    return add_step(frame, [&](Handle group, Needs& /*needs*/) {
        SLUICE_LET(result, place_in(c));
        SLUICE_LET(left, place_in(a));
        SLUICE_LET(right, place_in(b));
        return call(sluice_group_gemm, group, &product, &result, &left, &right);
    });
}

int32_t sluice_lv_frame_add_output(uint64_t frame, uint64_t ring, uint64_t buffer, uint64_t offset) {
    return add_step(frame, [&](Handle group, Needs& /*needs*/) {
        SLUICE_LET(held, runtime::hold<runtime::Ring>(ring));
        SLUICE_LET(source, place_in(buffer, offset, held->outputs[0].size));
        return call(sluice_group_publish, group, ring, &source, 1U);
    });
}

int32_t sluice_lv_frame_submit(uint64_t* instance, uint64_t stream, uint64_t frame, uint64_t buffer,
                               uint64_t offset, const uint64_t* parameters, int32_t length, int32_t timeout,
                               uint64_t* frame_number, uint64_t* number) {
    return submit_node({instance, stream, frame, parameters, length, timeout, frame_number, number},
                       [&] { return buffer != 0 ? place_in(buffer, offset) : sluice_argument{}; });
}

#define SLUICE_LV_SUBMIT(suffix, Type)                                                                    \
    int32_t sluice_lv_frame_submit_##suffix(uint64_t* instance, uint64_t stream, uint64_t frame,          \
                                            const Type* array, int32_t count, const uint64_t* parameters, \
                                            int32_t length, int32_t timeout, uint64_t* frame_number,      \
                                            uint64_t* number) {                                           \
        return submit_array({instance, stream, frame, parameters, length, timeout, frame_number, number}, \
                            {array, count});                                                              \
    }
SLUICE_LV_ARRAY_TYPES(SLUICE_LV_SUBMIT)
