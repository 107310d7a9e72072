// Drafts every command of a group, and only then takes their numbers, all at once.
#include "runtime/groups/group.hpp"
#include "runtime/memory/copies.hpp"
#include "runtime/memory/memory.hpp"
#include "workers/base/platform/per_thread.hpp"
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
    Drafts(Attempt& attempt, std::size_t members, Spills& spills)
        : attempt_(attempt), timeline_(*attempt.stream.timeline), spills_(spills) {
        // So that a draft is never lost for want of room.
        scratch_.drafts.reserve(members + 1);
        scratch_.writes.reserve(2 * members);
        scratch_.tickets.reserve(members);
    }
    Drafts(const Drafts&) = delete;
    Drafts& operator=(const Drafts&) = delete;
    ~Drafts() {
        for (const Draft& draft : scratch_.drafts) draft.release();
        scratch_.drafts.clear();
        scratch_.writes.clear();
        scratch_.tickets.clear();
    }

    Status add(const Member& member, Arguments given);
    Taken submit(Handle stream);

private:
    /// Kept by each thread, so that a warm submit needs no heap.
    struct Scratch {
        std::vector<Draft> drafts;
        std::vector<ir::Region> writes;
        std::vector<Argument> operands;
        std::vector<std::uint64_t> numbers;
        std::vector<std::pair<std::size_t, void*>> tickets;
    };

    Status capture_whole(Transfer& upload);
    Status spill(Transfer& upload, std::uint64_t share_bytes);

    Attempt& attempt_;
    Timeline& timeline_;
    Scratch& scratch_ = platform::per_thread<Scratch>();
    Spills& spills_;
    std::uint64_t staged_bytes_ = 0;
    std::uint64_t spilled_bytes_ = 0;
};

Status Drafts::spill(Transfer& upload, std::uint64_t share_bytes) {
    const ir::Region source = upload.source;
    Stream& stream = attempt_.stream;
    spilled_bytes_ += source.size;
    std::shared_ptr<Spill>& spill = spills_[scratch_.drafts.size()];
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
    Status poured = feed->pour(timeline_, upload.source);
    if (!poured.ok()) feed->release();
    return poured;
}

Status Drafts::add(const Member& member, Arguments given) {
    scratch_.operands.assign(member.operands.begin(), member.operands.end());
    scratch_.numbers.resize(scratch_.operands.size());
    for (std::size_t index = 0; Argument & operand : scratch_.operands) {
        if (is_parameter(operand))
            operand = converted(given[operand.buffer - first_parameter], operand, scratch_.numbers[index++]);
    }
    SLUICE_LET(transfer, member.draft(attempt_, scratch_.operands));
    if (transfer.source.size > 0) SLUICE_TRY(capture_whole(transfer));
    if (transfer.ticket != nullptr) scratch_.tickets.emplace_back(scratch_.drafts.size(), transfer.ticket);
    scratch_.drafts.push_back(transfer.draft);
    for (const ir::Region& region : transfer.written()) scratch_.writes.push_back(region);
    return {};
}

Taken Drafts::submit(Handle stream) {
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
    drafts.clear();
    return number;
}

Taken try_submit_group(Attempt& attempt, Handle handle, const Group& group, Arguments arguments,
                       Spills& spills) {
    const Stream& stream = attempt.stream;
    if (group.client != stream.client)
        return failure(Code::invalid_handle, "the group belongs to another client");
    const Group::Contents& contents = group.contents.read(attempt.section);
    if (arguments.count != contents.parameter_count) {
        return failure(Code::invalid_argument, arguments.count, " arguments were given, but the group takes ",
                       contents.parameter_count);
    }
    // A frame that will be refused is not worth capturing.
    Timeline& timeline = *stream.timeline;
    attempt.shortage = Shortage::groups;
    if (!timeline.has_room() || timeline.groups.unfinished(timeline.completed()) >= stream.group_limit)
        return no_room;

    attempt.shortage = Shortage::staging;
    Drafts drafts(attempt, contents.members.size(), spills);
    for (std::size_t index = 0; index < contents.members.size(); ++index) {
        const Status added = drafts.add(*contents.members[index], arguments);
        if (added.code() == Code::full) return no_room;
        if (!added.ok()) return prefixed(added, "command ", index, ": ");
    }
    attempt.shortage = Shortage::groups;
    return drafts.submit(handle);
}

}  // namespace

Expected<Ticket> submit_group(Handle stream, Handle group, Arguments arguments) {
    Spills spills;
    return submit(stream, "group", [&](Attempt& attempt) -> Taken {
        SLUICE_LET(found, attempt.section.find<Group>(group));
        return try_submit_group(attempt, stream, *found, arguments, spills);
    });
}

}  // namespace sluice::runtime
