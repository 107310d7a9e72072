#include "runtime/submit/launch.hpp"

#include "workers/issue/steps/launch_table.hpp"

namespace sluice::runtime {
namespace {

/// Keeps count times any stride of a value within 64 bits.
constexpr std::uint64_t most_launches = UINT32_MAX;

struct Table final : LaunchTable {
    void release() noexcept override { delete this; }

    Allowance allowance;
    bool is_filled = false;
};

std::uint64_t stride_of(const ManyLaunches& many, std::size_t index) {
    return many.strides != nullptr && many.count > 1 ? many.strides[index] : 0;
}

/// Checks that the last launch's places are in their buffers too, and gives the size of the table.
Expected<std::uint64_t> measure(const Attempt& attempt, const ManyLaunches& many) {
    std::uint64_t bytes = many.shape_count * sizeof(ir::Shape);
    for (std::size_t index = 0; index < many.arguments.count; ++index) {
        const Argument argument = many.arguments[index];
        const std::uint64_t stride = stride_of(many, index);
        if (stride == 0) continue;
        if (argument.buffer == 0) {
            bytes += many.count * argument.size;
            continue;
        }
        const std::uint64_t reach =
            stride <= UINT64_MAX / many.count ? stride * (many.count - 1) : UINT64_MAX;
        const auto range =
            find_range(attempt.section, attempt.stream, argument.buffer, argument.offset, reach);
        if (!range.ok()) return prefixed(range.status(), "argument ", index, " of the last launch: ");
    }
    if (bytes <= most_table_bytes) return bytes;
    return failure(Code::invalid_argument, "the values and shapes take ", bytes,
                   " bytes, but one call may have ", most_table_bytes, ": split it");
}

/// `first` has the first launch's arguments. Takes milliseconds, so not inside a section.
void fill(Table& table, const Kernel& kernel, const std::byte* first, const ManyLaunches& many) {
    table.shapes.reserve(many.shape_count);
    for (std::uint64_t index = 0; index < many.shape_count; ++index)
        table.shapes.push_back(shape_of(kernel, many.shape(index)));
    for (const auto [offset, size] : kernel.layout.parameters) {
        const Argument argument = many.arguments[table.columns.size()];
        const std::uint64_t stride = stride_of(many, table.columns.size());
        LaunchTable::Column& column = table.columns.emplace_back(
            LaunchTable::Column{{first + offset, first + offset + size}, stride, argument.buffer != 0});
        if (stride == 0 || column.is_address) continue;
        column.stride = size;
        column.values.resize(many.count * size);
        for (std::uint64_t launch = 1; launch < many.count; ++launch)
            std::memcpy(&column.values[launch * size],
                        static_cast<const std::byte*>(argument.value) + launch * stride, size);
    }
    table.is_filled = true;
}

Status check_shapes(Attempt& attempt, const Kernel& kernel, const ManyLaunches& many) {
    for (std::uint64_t index = 0; index < many.shape_count; ++index) {
        const Extents extents = many.shape(index);
        if ((extents.flags & Extents::cooperative) != 0)
            return failure(Code::invalid_shape, "shape ", index,
                           " is cooperative, and so cannot share the device");
        const Status checked = check_extents(attempt, kernel, extents);
        if (!checked.ok()) return prefixed(checked, "shape ", index, ": ");
    }
    return {};
}

Taken try_launch(Attempt& attempt, const Kernel& kernel, const ManyLaunches& many,
                 std::unique_ptr<Table>& table) {
    Stream& stream = attempt.stream;
    Timeline& timeline = *stream.timeline;
    SLUICE_TRY(check_kernel(kernel, stream, many.arguments.count));
    if (!table->is_filled) SLUICE_TRY(check_shapes(attempt, kernel, many));
    std::vector<std::byte> first(kernel.layout.argument_bytes);
    CheckedValues values{attempt, kernel, many.arguments};
    if (!kernel.layout.pack(first.data(), std::ref(values))) return values.status;
    SLUICE_LET(bytes, measure(attempt, many));

    attempt.shortage = Shortage::launch_tables;
    if (!timeline.has_room() || !table->allowance.take(stream.table_bytes, bytes, most_table_bytes))
        return no_room;
    if (!table->is_filled) {
        return attempt.prepare([&, first, held = share(const_cast<Kernel&>(kernel))] {
            fill(*table, *held, first.data(), many);
            return timeline.branches.opened().empty() ? timeline.branches.open(timeline) : Status{};
        });
    }
    const std::uint64_t number = timeline.try_submit(ir::LaunchMany{&kernel.layout, many.count}, table.get());
    if (number != no_room) std::ignore = table.release();
    return number;
}

}  // namespace

Expected<Ticket> launch_many(Handle stream, const ManyLaunches& many) {
    if (many.count > most_launches)
        return failure(Code::invalid_argument, "launch: ", many.count, " launches exceed the limit of ",
                       most_launches);
    if (many.shape_count != 1 && many.shape_count != many.count) {
        return failure(Code::invalid_argument, "launch: ", many.shape_count, " shapes were given for ",
                       many.count, " launches: give one, or one each");
    }
    auto table = std::make_unique<Table>();
    return submit(stream, "launch", [&](Attempt& attempt) -> Taken {
        SLUICE_LET(kernel, attempt.section.find<Kernel>(many.kernel));
        if (many.count == 0) return attempt.stream.timeline->try_submit(ir::Mark{});
        Taken number = try_launch(attempt, *kernel, many, table);
        if (number.ok()) return number;
        return prefixed(number.status(), "launch of ", kernel->layout.name, ": ");
    });
}

}  // namespace sluice::runtime
