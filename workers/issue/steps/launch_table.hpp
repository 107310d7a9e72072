#pragma once

#include <cstring>
#include <vector>

#include "workers/stream/queue/entry.hpp"

namespace sluice {

/// The attachment of an ir::LaunchMany: the shape and arguments of each launch. Constant once submitted.
class LaunchTable : public Attachment {
public:
    /// An argument that differs from launch to launch: by listed values, or as an address that advances.
    struct Column {
        ir::Parameter parameter{};
        std::vector<std::byte> values;
        std::uint64_t stride = 0;
    };

    [[nodiscard]] const ir::Shape& shape(std::uint64_t index) const {
        return shapes[shapes.size() == 1 ? 0 : index];
    }

    void pack(std::uint64_t index, std::byte* packed) const {
        std::copy(first_arguments.begin(), first_arguments.end(), packed);
        for (const Column& column : columns) {
            std::byte* const place = packed + column.parameter.offset;
            if (column.values.empty()) {
                ir::Address address = 0;
                std::memcpy(&address, place, sizeof address);
                address += index * column.stride;
                std::memcpy(place, &address, sizeof address);
            } else {
                std::memcpy(place, &column.values[index * column.parameter.size], column.parameter.size);
            }
        }
    }

    /// One for all, or one each.
    std::vector<ir::Shape> shapes;
    std::vector<std::byte> first_arguments;
    std::vector<Column> columns;

protected:
    ~LaunchTable() = default;
};

}  // namespace sluice
