// The commands: plain data that owns nothing. Each gives its own name, and its text form if that says more.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "ir/kernel.hpp"
#include "ir/region.hpp"

namespace sluice::ir {

struct Launch {
    /// With this much inline, a queued command fills exactly two cache lines.
    static constexpr std::uint32_t inline_bytes = 64;

    /// Not defaulted, or GCC clears the whole command with a string instruction, which slows a submit by 14%.
    Launch() noexcept {}  // NOLINT(modernize-use-equals-default)

    const Kernel* kernel = nullptr;
    Shape shape;
    /// Packed by the kernel's layout, with zeros between them so that launches can be compared.
    union {
        std::array<std::byte, inline_bytes> inline_arguments{};
        const std::byte* outside_arguments;
    };

    [[nodiscard]] bool is_inline() const { return kernel->argument_bytes <= inline_bytes; }
    [[nodiscard]] std::span<const std::byte> arguments() const {
        return {is_inline() ? inline_arguments.data() : outside_arguments, kernel->argument_bytes};
    }
    [[nodiscard]] std::string_view name() const { return kernel->name; }
    [[nodiscard]] std::string describe() const;
};

/// Independent launches of one kernel, which the command's attachment lists.
struct LaunchMany {
    const Kernel* kernel = nullptr;
    std::uint64_t count = 0;

    [[nodiscard]] std::string_view name() const { return kernel->name; }
    [[nodiscard]] std::string describe() const;
};

enum class Direction : std::uint8_t { host_to_device, device_to_host, device_to_device, host_to_host, peer };

constexpr Direction direction_of(bool to_host, bool from_host) {
    if (from_host) return to_host ? Direction::host_to_host : Direction::host_to_device;
    return to_host ? Direction::device_to_host : Direction::device_to_device;
}

/// A copy among device and pinned memory. The host side is given by its host address.
struct Copy {
    Address destination = 0;
    Address source = 0;
    std::uint64_t size = 0;
    Direction direction = Direction::device_to_device;
    /// Set if the bytes just before both ranges are known to be of the same allocations. A transfer may not
    /// cross from one allocation into the next, even where they touch.
    bool starts_inside = false;
    Strides to{};
    Strides from{};
    /// For a peer copy.
    void* destination_context = nullptr;
    void* source_context = nullptr;
    /// Set if a kernel could do it: neither side is a module's variable, or memory of an unknown kind.
    bool suits_kernel = false;
    /// Set for an upload from memory that is not pinned, which has a driver call to itself.
    bool is_pageable = false;

    [[nodiscard]] std::string_view name() const;
    [[nodiscard]] std::string describe() const;
};

/// A copy from pageable memory, which the caller feeds through staging piece by piece.
struct Upload {
    Address destination = 0;
    std::uint64_t size = 0;
    Strides to{};
    /// Set if the destination is pinned memory, by its host address.
    bool is_on_host = false;

    [[nodiscard]] static std::string_view name() { return "upload"; }
    [[nodiscard]] std::string describe() const;
};

/// A copy to pageable memory, through staging.
struct Download {
    std::byte* destination = nullptr;
    Address source = 0;
    std::uint64_t size = 0;
    /// Set if later commands can reach the destination, so that they must wait until it is written.
    bool holds_stream = false;
    /// Set if the source is pinned memory, by its host address. That needs no staging.
    bool is_on_host = false;
    Strides to{};
    Strides from{};

    [[nodiscard]] static std::string_view name() { return "download"; }
    [[nodiscard]] std::string describe() const;
};

/// A download of as many items as a counter on the device says when the stream gets here.
struct CountedDownload {
    std::byte* destination = nullptr;
    Address source = 0;
    std::uint64_t item_size = 1;
    std::uint64_t most_items = 0;
    Address counter = 0;
    /// Receives the count along with the last bytes, unless it is null.
    std::uint64_t* items = nullptr;
    std::uint8_t counter_size = 4;
    bool holds_stream = false;

    [[nodiscard]] static std::string_view name() { return "download"; }
    [[nodiscard]] std::string describe() const;
};

struct Fill {
    Address destination = 0;
    std::uint64_t count = 0;
    std::uint64_t pattern = 0;
    std::uint8_t width = 1;

    [[nodiscard]] static std::string_view name() { return "fill"; }
    [[nodiscard]] std::string describe() const;
};

struct Mark {
    bool is_timed = false;

    [[nodiscard]] std::string_view name() const { return is_timed ? "timestamp" : "mark"; }
};

/// Holds the stream until a command of another has ended.
struct Wait {
    std::uint64_t stream = 0;
    std::uint64_t number = 0;
    /// Set where the wait protects reused memory: the outcome does not matter, and it cannot be cancelled.
    bool orders_only = false;

    [[nodiscard]] static std::string_view name() { return "wait"; }
    [[nodiscard]] std::string describe() const;
};

/// Records, or waits for, an event of someone else's.
struct Event {
    void* event = nullptr;
    bool is_record = true;
    /// Set for a wait that has a batch to itself, so that its own ticket and those before it are exact.
    bool stands_alone = false;

    [[nodiscard]] std::string_view name() const { return is_record ? "record event" : "wait for event"; }
    [[nodiscard]] std::string describe() const;
};

/// Hands the raw stream to other code, and holds back what follows until it is returned.
struct Lend {
    bool is_call = false;

    [[nodiscard]] std::string_view name() const { return is_call ? "call" : "borrow"; }
};

/// The point after which the stream no longer uses something. It is never cancelled or refused.
struct Free {
    enum class What : std::uint8_t { memory, module, stream };
    What what = What::memory;

    [[nodiscard]] static std::string_view name() { return "free"; }
    [[nodiscard]] std::string describe() const;
};

/// Ends the stream's failure.
struct Clear {
    [[nodiscard]] static std::string_view name() { return "clear"; }
};

/// The one list of commands.
using Command = std::variant<Mark, Launch, LaunchMany, Copy, Upload, Download, CountedDownload, Fill, Wait,
                             Event, Lend, Free, Clear>;

/// A launch's kernel, or a few words. It lives as long as the kernel.
std::string_view name_of(const Command& command);

/// One line, such as `launch scale<<<(4,1,1), (256,1,1), 0>>>(0x7f0000000000, 0x40000000)`.
std::string describe(const Command& command);

/// Whether the command is skipped on request or behind a failure.
bool is_cancellable(const Command& command);

/// Whether its ticket ends as soon as it does, rather than with later work of its batch.
bool has_exact_ticket(const Command& command);

/// Whether it may read or write that memory. A launch does if any 8 bytes of its arguments point there.
bool may_touch(const Command& command, const Region& memory);

}  // namespace sluice::ir
