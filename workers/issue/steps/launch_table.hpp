#pragma once

#include <cstring>
#include <vector>

#include "workers/stream/queue/entry.hpp"

namespace sluice {

/// The attachment of an ir::LaunchMany: the shape and arguments of each launch. Constant once submitted.
class LaunchTable : public Attachment {
public:
    /// One argument of every launch: values that lie `stride` apart, or an address that advances by that.
    struct Column {
        std::vector<std::byte> values;
        std::uint64_t stride = 0;
        bool is_address = false;
    };

    [[nodiscard]] const ir::Shape& shape(std::uint64_t index) const {
        return shapes[shapes.size() == 1 ? 0 : index];
    }

    /// As ir::Kernel::pack wants it. An address is made in `address`.
    const void* value(std::size_t argument, std::uint64_t index, ir::Address& address) const {
        const Column& column = columns[argument];
        if (!column.is_address) return &column.values[index * column.stride];
        std::memcpy(&address, column.values.data(), sizeof address);
        return &(address += index * column.stride);
    }

    /// One for all, or one each.
    std::vector<ir::Shape> shapes;
    std::vector<Column> columns;

protected:
    ~LaunchTable() = default;
};

}  // namespace sluice
