// The path that every command takes on the caller's thread: validate, capture, enqueue, and wait if full.
#pragma once

#include <optional>

#include "runtime/objects/buffer.hpp"
#include "runtime/process/settings.hpp"
#include "runtime/submit/tickets.hpp"

namespace sluice::runtime {

/// What an attempt to submit gives: the command's number, or no_room.
using Taken = Expected<std::uint64_t>;
inline constexpr std::uint64_t no_room = 0;

/// The same as a status, for the parts of an attempt.
inline Status lacks_room() { return Status(Code::full); }

/// What an attempt lacked, if it was not room for one more command.
enum class Shortage { staging, groups, events, launch_tables, ring };

/// One attempt to submit.
struct Attempt {
    const ReadSection& section;
    Stream& stream;
    Shortage shortage = Shortage::staging;
    /// Set by an attempt that first needs driver calls, which cannot be made inside a section. It is run
    /// before the next attempt.
    std::function<Status()> preparation{};

    Status prepare(std::function<Status()> calls) {
        preparation = std::move(calls);
        return lacks_room();
    }
};

/// Applies a stream's back-pressure policy to one submit.
class BackPressure {
public:
    /// Returns when another attempt is worth making, or with the reason for giving up.
    Status wait(const Stream& stream, Shortage shortage);

private:
    int early_retries_ = 0;
    std::optional<Time> deadline_;
};

/// Puts the command's name before the message, unless it is there.
[[gnu::cold]] Status of_command(const char* name, const Status& status);

enum class Admits { working_streams, failed_streams_too };

/// Calls `try_once(attempt)` until it has found room. Handles are validated afresh each time, because they
/// may be withdrawn while the caller waits.
template <class Try>
Expected<Ticket> enqueue(Handle handle, const char* name, Try try_once,
                         Admits admits = Admits::working_streams) {
    for (BackPressure pressure;;) {
        std::function<Status()> obstacle;
        std::shared_ptr<Stream> held;
        Shortage shortage{};
        {
            const ReadSection section;
            auto stream = find_open_stream(section, handle);
            if (!stream.ok()) [[unlikely]]
                return of_command(name, stream.status());
            if (const Status refusal = (*stream)->timeline->admission(); !refusal.ok()) [[unlikely]] {
                if (admits == Admits::working_streams || refusal.code() != Code::stream_failed) {
                    return of_command(name, refusal);
                }
            }
            hook::point("submit.begin");
            Attempt attempt{section, **stream};
            Taken number = try_once(attempt);
            if (*number != no_room) [[likely]]
                return Ticket{handle, *number};
            if (!number.ok() && number.status().code() != Code::full)
                return of_command(name, number.status());
            obstacle = std::move(attempt.preparation);
            shortage = attempt.shortage;
            held = share(**stream);
        }
        const Status cleared = obstacle ? obstacle() : pressure.wait(*held, shortage);
        if (!cleared.ok() || held->client->is_closed())
            return of_command(name, cleared.ok() ? client_closed() : cleared);
    }
}

Expected<Ticket> finish(Ticket ticket);

inline Expected<Ticket> finish_if_synchronous(Expected<Ticket> ticket) {
    if (is_synchronous && ticket.ok()) [[unlikely]]
        return finish(*ticket);
    return ticket;
}

template <class Try>
Expected<Ticket> submit(Handle handle, const char* name, Try try_once) {
    return finish_if_synchronous(enqueue(handle, name, try_once));
}

/// A range of a buffer, checked for use on a stream.
struct Range {
    const Buffer* buffer = nullptr;
    std::uint64_t offset = 0;

    [[nodiscard]] bool is_pinned() const { return buffer->host != nullptr; }
    [[nodiscard]] ir::Address address() const { return buffer->address + offset; }
    /// What a copy knows it by.
    [[nodiscard]] ir::Address copy_address() const {
        return is_pinned() ? reinterpret_cast<ir::Address>(host()) : address();
    }
    [[nodiscard]] std::byte* host() const { return buffer->host + offset; }
};

Status explain_range(const ReadSection& section, const Stream& stream, Handle buffer, std::uint64_t offset,
                     std::uint64_t size);

inline Expected<Range> find_range(const ReadSection& section, const Stream& stream, Handle handle,
                                  std::uint64_t offset, std::uint64_t size) {
    const auto* buffer = section.try_find<Buffer>(handle);
    if (buffer != nullptr && buffer->is_usable_on(stream) && buffer->contains(offset, size)) [[likely]] {
        return Range{buffer, offset};
    }
    return explain_range(section, stream, handle, offset, size);
}

/// If the memory's previous life on another stream may not be over, first makes this stream wait for that.
inline Status order_after_last_use(const Stream& stream, const Range& range) {
    const LastUse& last_use = range.buffer->block.last_use;
    const bool is_ordered =
        last_use.allows(stream.timeline.get()) ||
        stream.timeline->try_submit_wait(*last_use.timeline, last_use.number, true) != no_room;
    return is_ordered ? Status{} : lacks_room();
}

}  // namespace sluice::runtime
