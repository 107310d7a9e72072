// Drafts every command of a group, and only then takes their numbers, all at once.
#include "runtime/groups/group.hpp"
#include "runtime/memory/copies.hpp"
#include "workers/base/platform/per_thread.hpp"

namespace sluice::runtime {
namespace {

/// The commands of one attempt. What has not been submitted when it is destroyed is released.
class Drafts {
public:
    Drafts(Attempt& attempt, std::size_t members) : attempt_(attempt), timeline_(*attempt.stream.timeline) {
        // So that a draft is never lost for want of room.
        scratch_.drafts.reserve(members + 1);
        scratch_.writes.reserve(2 * members);
    }
    Drafts(const Drafts&) = delete;
    Drafts& operator=(const Drafts&) = delete;
    ~Drafts() {
        for (const Draft& draft : scratch_.drafts) draft.release();
        scratch_.drafts.clear();
        scratch_.writes.clear();
    }

    Status add(const Member& member, Arguments given);
    Taken submit();

private:
    /// Kept by each thread, so that a warm submit needs no heap.
    struct Scratch {
        std::vector<Draft> drafts;
        std::vector<ir::Region> writes;
        std::vector<Argument> operands;
    };

    Status capture_whole(Transfer& upload);

    Attempt& attempt_;
    Timeline& timeline_;
    Scratch& scratch_ = platform::per_thread<Scratch>();
    /// What the uploads so far would take if the stream held no staging: chunks, and the rest of the last.
    std::uint64_t chunks_ = 0;
    std::uint64_t room_ = 0;
};

Status Drafts::capture_whole(Transfer& upload) {
    if (std::ranges::any_of(scratch_.writes,
                            [&](const ir::Region& each) { return ir::overlap(each, upload.source); }))
        return failure(Code::overlap,
                       "the source overlaps memory that an earlier command of the group has yet to write");
    const ChunkPool& pool = timeline_.uploads.pool();
    const std::uint64_t size = Share::padded(upload.source.size);
    if (size > room_) {
        chunks_ += (size + pool.chunk_bytes() - 1) / pool.chunk_bytes();
        room_ = std::max<std::uint64_t>(size, pool.chunk_bytes());
    }
    room_ -= size;
    if (chunks_ > pool.share_chunks()) {
        return failure(
            Code::invalid_argument, "its uploads exceed the ", pool.share_chunks() * pool.chunk_bytes(),
            " bytes that a stream can stage: copy from pinned buffers, or raise the staging setting");
    }
    SLUICE_LET(feed, stage_source(timeline_, upload));
    if (feed == nullptr) return {};
    if (!feed->holds_everything()) return feed->discard(), lacks_room();
    Status poured = feed->pour(timeline_, upload.source);
    if (!poured.ok()) feed->release();
    return poured;
}

Status Drafts::add(const Member& member, Arguments given) {
    scratch_.operands.assign(member.operands.begin(), member.operands.end());
    for (Argument& operand : scratch_.operands) {
        if (is_parameter(operand)) operand = given[operand.buffer - first_parameter];
    }
    SLUICE_LET(transfer, member.draft(attempt_, scratch_.operands));
    if (transfer.source.size > 0) SLUICE_TRY(capture_whole(transfer));
    scratch_.drafts.push_back(transfer.draft);
    for (const ir::Region& region : transfer.written()) scratch_.writes.push_back(region);
    return {};
}

Taken Drafts::submit() {
    std::vector<Draft>& drafts = scratch_.drafts;
    if (drafts.empty() || !ir::has_exact_ticket(drafts.back().command)) drafts.push_back({ir::Mark{}});
    const std::uint64_t number = attempt_.stream.client->pending_writes.submit_writing(
        scratch_.writes, timeline_,
        [&] { return timeline_.try_submit_group(drafts, attempt_.stream.group_limit); });
    if (number != no_room) drafts.clear();
    return number;
}

Taken try_submit_group(Attempt& attempt, const Group& group, Arguments arguments) {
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
    Drafts drafts(attempt, contents.members.size());
    for (std::size_t index = 0; index < contents.members.size(); ++index) {
        const Status added = drafts.add(*contents.members[index], arguments);
        if (added.code() == Code::full) return no_room;
        if (!added.ok()) return prefixed(added, "command ", index, ": ");
    }
    attempt.shortage = Shortage::groups;
    return drafts.submit();
}

}  // namespace

Expected<Ticket> submit_group(Handle stream, Handle group, Arguments arguments) {
    return submit(stream, "group", [&](Attempt& attempt) -> Taken {
        SLUICE_LET(found, attempt.section.find<Group>(group));
        return try_submit_group(attempt, *found, arguments);
    });
}

}  // namespace sluice::runtime
