// Drafts every command of a group, and only then takes their numbers, all at once.
#include "runtime/groups/group.hpp"
#include "runtime/memory/copies.hpp"
#include "runtime/memory/memory.hpp"
#include "workers/base/platform/per_thread.hpp"
#include "workers/base/trace/trace.hpp"
#include "workers/stream/staging/host_copy.hpp"

namespace sluice::runtime {
namespace {

/// An upload that is too large for staging, captured in the client's pinned pool.
struct Spill {
    Allowance allowance;
    std::shared_ptr<Buffer> buffer;
};

/// Those of one submit, which its attempts share, by the index of the command.
using Spills = std::map<std::size_t, std::shared_ptr<Spill>>;

struct SpillHold final : Attachment {
    explicit SpillHold(std::shared_ptr<Spill> held) : spill(std::move(held)) {}
    void release() noexcept override { delete this; }

    std::shared_ptr<Spill> spill;
};

/// The commands of one attempt. What has not been submitted when it is destroyed is released.
class Drafts {
public:
    /// Without `spills` it captures no upload, and lacks room for any.
    Drafts(Attempt& attempt, std::size_t commands, Spills* spills, FrameNumbers& frames)
        : attempt_(attempt), timeline_(*attempt.stream.timeline), spills_(spills), frames_(frames) {
        // So that a draft is never lost for want of room.
        scratch_.drafts.reserve(commands + 1);
        scratch_.pourings.reserve(commands);
        scratch_.writes.reserve(2 * commands);
        scratch_.tickets.reserve(commands);
    }
    Drafts(const Drafts&) = delete;
    Drafts& operator=(const Drafts&) = delete;
    ~Drafts() {
        for (const Draft& draft : scratch_.drafts) draft.release();
        for (const auto& [feed, source] : scratch_.pourings) feed->release();
        scratch_.pourings.clear();
        scratch_.drafts.clear();
        scratch_.writes.clear();
        scratch_.tickets.clear();
        scratch_.slots.clear();
    }

    Status add(const Member& member, Arguments given);
    Status publish(Handle ring, Arguments sources);
    Taken submit(Handle stream);

private:
    /// Kept by each thread, so that a warm submit needs no heap.
    struct Scratch {
        std::vector<Draft> drafts;
        /// Uploads are captured after the submit, so that their transfers begin meanwhile.
        std::vector<std::pair<Feed*, ir::Region>> pourings;
        std::vector<ir::Region> writes;
        std::vector<Argument> operands;
        std::vector<std::uint64_t> numbers;
        std::vector<std::pair<std::size_t, void*>> tickets;
        /// Each with its frame's number.
        std::vector<std::pair<Ring::Use, std::uint64_t>> slots;
    };

    Status keep(Expected<Transfer> drafted);
    Status capture_whole(Transfer& upload);
    Status spill(Transfer& upload, std::uint64_t share_bytes);

    Attempt& attempt_;
    Timeline& timeline_;
    Scratch& scratch_ = platform::per_thread<Scratch>();
    Spills* spills_;
    FrameNumbers& frames_;
    std::uint64_t staged_bytes_ = 0;
    std::uint64_t spilled_bytes_ = 0;
};

Status Drafts::spill(Transfer& upload, std::uint64_t share_bytes) {
    const ir::Region source = upload.source;
    Stream& stream = attempt_.stream;
    spilled_bytes_ += source.size;
    std::shared_ptr<Spill>& spill = (*spills_)[scratch_.drafts.size()];
    if (!spill) spill = std::make_shared<Spill>();
    // One frame on its way, and one being captured.
    if (!spill->allowance.take(stream.spilled_bytes, source.size, 2 * spilled_bytes_ + share_bytes))
        return lacks_room();
    if (!spill->buffer) {
        return attempt_.prepare([&stream, spill, source] {
            SLUICE_LET(buffer, take_buffer({stream.client, &stream.device}, Pool::Memory::pinned, source.size,
                                           nullptr));
            gather({buffer->host, source.size}, source, 0);
            spill->buffer = buffer;
            return Status{};
        });
    }
    auto& copy = std::get<ir::Copy>(upload.draft.command);
    copy.source = reinterpret_cast<ir::Address>(spill->buffer->host);
    copy.starts_inside = false;
    upload.draft.attachment = new SpillHold(spill);
    return {};
}

Status Drafts::capture_whole(Transfer& upload) {
    if (spills_ == nullptr) return lacks_room();
    if (std::ranges::any_of(scratch_.writes,
                            [&](const ir::Region& each) { return ir::overlap(each, upload.source); }))
        return failure(Code::overlap,
                       "the source overlaps memory that an earlier command of the group has yet to write");
    const ChunkPool& pool = timeline_.uploads.pool();
    const std::uint64_t share_bytes = pool.share_chunks() * pool.chunk_bytes();
    const std::uint64_t size = Share::padded(upload.source.size);
    // Pieces fill their chunks at least by half.
    if (staged_bytes_ + size > share_bytes / 2) return spill(upload, share_bytes);
    staged_bytes_ += size;
    const ir::Command copy = upload.draft.command;
    SLUICE_LET(feed, stage_source(timeline_, upload));
    if (feed == nullptr) return {};
    if (!feed->holds_everything()) {
        feed->discard();
        if (!timeline_.is_idle()) return lacks_room();
        // Only other streams could make room.
        upload.draft = {copy};
        return spill(upload, share_bytes);
    }
    scratch_.pourings.emplace_back(feed, upload.source);
    return {};
}

Status Drafts::add(const Member& member, Arguments given) {
    scratch_.operands.assign(member.operands.begin(), member.operands.end());
    scratch_.numbers.resize(scratch_.operands.size());
    for (std::size_t index = 0; Argument & operand : scratch_.operands) {
        if (is_parameter(operand))
            operand = converted(given[operand.buffer - first_parameter], operand, scratch_.numbers[index++]);
    }
    if (member.ring != 0) return publish(member.ring, {scratch_.operands.data(), scratch_.operands.size()});
    return keep(member.draft(attempt_, scratch_.operands));
}

Status Drafts::publish(Handle ring, Arguments sources) {
    SLUICE_LET(found, attempt_.section.find<Ring>(ring));
    std::optional<Ring::Use> slot = found->try_reserve();
    if (!slot) {
        attempt_.shortage = Shortage::ring;
        return lacks_room();
    }
    for (std::size_t index = 0; index != sources.count; ++index) {
        const Argument place = slot->place_of(index);
        if (sources[index].size != place.size) {
            return failure(Code::invalid_argument, "output ", index, " of the ring has ", place.size,
                           " bytes, but its source has ", sources[index].size);
        }
        SLUICE_TRY(keep(draft_any_copy(attempt_, place, sources[index], std::nullopt)));
    }
    scratch_.slots.emplace_back(std::move(*slot), frames_.of(scratch_.slots.size(), *found));
    return {};
}

Status Drafts::keep(Expected<Transfer> drafted) {
    SLUICE_LET(transfer, std::move(drafted));
    if (transfer.source.size > 0) SLUICE_TRY(capture_whole(transfer));
    if (transfer.ticket != nullptr) scratch_.tickets.emplace_back(scratch_.drafts.size(), transfer.ticket);
    scratch_.drafts.push_back(transfer.draft);
    for (const ir::Region& region : transfer.written()) scratch_.writes.push_back(region);
    return {};
}

Taken Drafts::submit(Handle stream) {
    attempt_.shortage = Shortage::groups;
    std::vector<Draft>& drafts = scratch_.drafts;
    if (drafts.empty() || !ir::has_exact_ticket(drafts.back().command)) drafts.push_back({ir::Mark{}});
    const std::uint64_t number = attempt_.stream.client->pending_writes.submit_writing(
        scratch_.writes, timeline_,
        [&] { return timeline_.try_submit_group(drafts, attempt_.stream.group_limit); });
    if (number == no_room) return number;
    for (const auto& [index, place] : scratch_.tickets) {
        const Ticket ticket{stream, number + 1 - drafts.size() + index};
        std::memcpy(place, &ticket, sizeof ticket);
    }
    for (const auto& [slot, frame] : scratch_.slots) slot.publish(frame, {attempt_.stream.timeline, number});
    drafts.clear();
    // Each holds all its staging, so none waits. If the stream ends meanwhile, the ticket says so.
    for (const auto& [feed, source] : scratch_.pourings) std::ignore = feed->pour(timeline_, source);
    scratch_.pourings.clear();
    return number;
}

/// Numbers the frame, which counts even if it is dropped, and says whether it is worth capturing.
Status admit(Attempt& attempt, std::span<const Handle> rings, FrameNumbers& frames) {
    const Stream& stream = attempt.stream;
    for (std::size_t index = 0; index != rings.size(); ++index) {
        SLUICE_LET(ring, attempt.section.find<Ring>(rings[index]));
        if (ring->client != stream.client)
            return failure(Code::invalid_handle, "the ring belongs to another client");
        frames.of(index, *ring);
    }
    Timeline& timeline = *stream.timeline;
    const bool has_room =
        timeline.has_room() && timeline.groups.unfinished(timeline.completed()) < stream.group_limit;
    attempt.shortage = has_room ? Shortage::staging : Shortage::groups;
    return has_room ? Status{} : lacks_room();
}

Taken try_group(Attempt& attempt, Handle stream, Handle group, Arguments arguments, Spills* spills,
                FrameNumbers& numbers) {
    SLUICE_LET(found, attempt.section.find<Group>(group));
    if (found->client != attempt.stream.client)
        return failure(Code::invalid_handle, "the group belongs to another client");
    const Group::Contents& contents = found->contents.read(attempt.section);
    if (arguments.count != contents.parameter_count) {
        return failure(Code::invalid_argument, arguments.count, " arguments were given, but the group takes ",
                       contents.parameter_count);
    }
    SLUICE_TRY(admit(attempt, contents.rings, numbers));
    Drafts drafts(attempt, contents.commands, spills, numbers);
    for (std::size_t index = 0; index < contents.members.size(); ++index) {
        const Status added = drafts.add(*contents.members[index], arguments);
        if (added.code() == Code::full) return no_room;
        if (!added.ok()) return prefixed(added, "command ", index, ": ");
    }
    return drafts.submit(stream);
}

/// Drafting a group takes a thread that has slept 25 microseconds, or 10 by way of a spinning worker. What
/// does not succeed there is for the caller to try again, and to hear of.
template <class Try>
std::uint64_t try_on_worker(const Attempt& attempt, const Try& try_once) {
    Delegation& delegation = attempt.stream.timeline->hub().delegation;
    std::uint64_t number = no_room;
    if (!delegation.is_open || trace::is_on()) return number;
    delegation.try_to_run([&] {
        const platform::WaitForMemory impatient(false);
        try {
            number = *try_once();
        } catch (const std::exception&) {
            number = no_room;
        }
    });
    return number;
}

}  // namespace

Expected<Ticket> submit_group(Handle stream, Handle group, Arguments arguments, FrameNumbers& numbers) {
    Spills spills;
    return submit(stream, "group", [&](Attempt& attempt) -> Taken {
        const auto try_with = [&](Spills* room) {
            return try_group(attempt, stream, group, arguments, room, numbers);
        };
        // Reading the caller's memory could keep the worker for long.
        const std::uint64_t number = try_on_worker(attempt, [&] { return try_with(nullptr); });
        return number != no_room ? number : try_with(&spills);
    });
}

Expected<Ticket> submit_publishing(Handle stream, Handle ring, Arguments sources, FrameNumbers& numbers) {
    Spills spills;
    return submit(stream, "publish", [&](Attempt& attempt) -> Taken {
        SLUICE_LET(found, attempt.section.find<Ring>(ring));
        SLUICE_TRY(found->check_count("sources", sources.count));
        SLUICE_TRY(admit(attempt, {&ring, 1}, numbers));
        Drafts drafts(attempt, sources.count, &spills, numbers);
        SLUICE_TRY(drafts.publish(ring, sources));
        return drafts.submit(stream);
    });
}

}  // namespace sluice::runtime
