#include "ir/command.hpp"

#include <cstring>
#include <type_traits>

#include "ir/text.hpp"

namespace sluice::ir {
namespace {

static_assert(std::is_trivially_copyable_v<Command>);

std::string describe_argument(std::span<const std::byte> bytes) {
    Hex number{};
    if (bytes.size() > sizeof number.value) return text("{", bytes.size(), " bytes}");
    std::memcpy(&number.value, bytes.data(), bytes.size());
    return text(number);
}

std::string describe_bytes(std::uint64_t size, const Strides& strides) {
    if (strides.is_plain()) return text(size, " bytes");
    return text(size / strides.width, " rows of ", strides.width, " bytes");
}

}  // namespace

std::string Launch::describe() const {
    std::string out =
        text("launch ", kernel->name, "<<<(", shape.grid_x, ",", shape.grid_y, ",", shape.grid_z, "), (",
             shape.block_x, ",", shape.block_y, ",", shape.block_z, "), ", shape.shared_bytes, ">>>(");
    const char* separator = "";
    for (const Parameter& parameter : kernel->parameters) {
        out += separator + describe_argument(arguments().subspan(parameter.offset, parameter.size));
        separator = ", ";
    }
    out += ")";
    if (shape.cluster(0) != 0)
        out += text(" in clusters of (", shape.cluster(0), ",", shape.cluster(1), ",", shape.cluster(2), ")");
    return shape.is_cooperative() ? out + " cooperatively" : out;
}

std::string LaunchMany::describe() const { return text("launch ", kernel->name, " ", count, " times"); }

std::string_view Copy::name() const {
    constexpr std::array names{"copy to device", "copy to host", "copy on device", "copy on host",
                               "copy to peer"};
    return names.at(static_cast<std::size_t>(direction));
}

std::string Copy::describe() const {
    const bool from_host = direction == Direction::host_to_device || direction == Direction::host_to_host;
    const bool to_host = direction == Direction::device_to_host || direction == Direction::host_to_host;
    return text("copy ", describe_bytes(size, to), " from ", from_host ? "host " : "device ", Hex{source},
                " to ", to_host ? "host " : "device ", Hex{destination});
}

std::string Upload::describe() const {
    return text("upload ", describe_bytes(size, to), " to ", Hex{destination});
}

std::string Download::describe() const {
    return text("download ", describe_bytes(size, to), " from ", Hex{source}, " to ",
                Hex{reinterpret_cast<Address>(destination)});
}

std::string CountedDownload::describe() const {
    return text("download up to ", most_items, " x ", item_size, " bytes, counted at ", Hex{counter},
                ", from ", Hex{source}, " to ", Hex{reinterpret_cast<Address>(destination)});
}

std::string Fill::describe() const {
    return text("fill ", count, " x ", width, " bytes at ", Hex{destination}, " with ", Hex{pattern});
}

std::string Wait::describe() const { return text("wait for command ", number, " of stream ", stream); }

std::string Event::describe() const { return text(name(), " ", Hex{reinterpret_cast<Address>(event)}); }

std::string Free::describe() const {
    constexpr std::array names{"free memory", "free module", "free stream"};
    return names.at(static_cast<std::size_t>(what));
}

std::string_view name_of(const Command& command) {
    return std::visit([](const auto& alternative) { return alternative.name(); }, command);
}

std::string describe(const Command& command) {
    return std::visit(
        [](const auto& what) {
            if constexpr (requires { what.describe(); }) return what.describe();
            return std::string(what.name());
        },
        command);
}

bool is_cancellable(const Command& command) {
    if (const auto* wait = std::get_if<Wait>(&command)) return !wait->orders_only;
    return !std::holds_alternative<Free>(command);
}

bool has_exact_ticket(const Command& command) {
    if (const auto* copy = std::get_if<Copy>(&command)) return copy->direction == Direction::device_to_host;
    return std::holds_alternative<Mark>(command) || std::holds_alternative<Download>(command) ||
           std::holds_alternative<CountedDownload>(command);
}

bool may_touch(const Command& command, const Region& memory) {
    const auto meets = [&](Address start, std::uint64_t size, const Strides& strides = {}) {
        return overlap({start, size, strides}, memory);
    };
    if (const auto* launch = std::get_if<Launch>(&command)) {
        for (std::size_t offset = 0; offset + sizeof(Address) <= launch->arguments().size();
             offset += sizeof(Address)) {
            Address word = 0;
            std::memcpy(&word, &launch->arguments()[offset], sizeof word);
            if (word >= memory.start && word <= memory.end()) return true;
        }
        return false;
    }
    if (const auto* copy = std::get_if<Copy>(&command))
        return meets(copy->destination, copy->size, copy->to) || meets(copy->source, copy->size, copy->from);
    if (const auto* upload = std::get_if<Upload>(&command))
        return meets(upload->destination, upload->size, upload->to);
    if (const auto* download = std::get_if<Download>(&command))
        return meets(download->source, download->size, download->from) ||
               meets(reinterpret_cast<Address>(download->destination), download->size, download->to);
    if (const auto* fill = std::get_if<Fill>(&command))
        return meets(fill->destination, fill->count * fill->width);
    return std::holds_alternative<LaunchMany>(command) || std::holds_alternative<CountedDownload>(command) ||
           std::holds_alternative<Lend>(command);
}

}  // namespace sluice::ir
