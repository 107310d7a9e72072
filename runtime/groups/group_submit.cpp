// Drafts every command of a group, and only then takes their numbers, all at once.
#include "runtime/groups/group.hpp"
#include "runtime/libraries/fft.hpp"
#include "runtime/libraries/gemm.hpp"
#include "workers/base/platform/per_thread.hpp"
#include "workers/stream/staging/feed.hpp"

namespace sluice::runtime {
namespace {

/// The commands of one attempt. What has not been submitted when it is destroyed is released.
class Drafts {
public:
    explicit Drafts(Attempt& attempt) : attempt_(attempt), timeline_(*attempt.stream.timeline) {}
    Drafts(const Drafts&) = delete;
    Drafts& operator=(const Drafts&) = delete;
    ~Drafts() {
        for (const Draft& draft : scratch_.drafts) {
            if (draft.attachment != nullptr) draft.attachment->release();
        }
        scratch_.drafts.clear();
        scratch_.writes.clear();
    }

    /// Sets room aside, so that a draft is never lost for want of it.
    void reserve(std::size_t members) {
        scratch_.drafts.reserve(members + 1);
        scratch_.writes.reserve(2 * members);
    }

    Status add(const Member& member, Arguments given);
    Taken submit();

    /// Whether the uploads could be captured whole if the stream held no staging.
    Status check_staging(const Group::Contents& contents, Arguments given);

private:
    /// Kept by each thread, so that a warm submit needs no heap.
    struct Scratch {
        std::vector<Draft> drafts;
        std::vector<ir::Region> writes;
        std::vector<Argument> operands;
    };

    std::span<const Argument> resolve(const Member& member, Arguments given);
    Expected<Transfer> draft(const Member& member, std::span<const Argument> operands);
    Expected<Transfer> draft_route(const Route& route);
    Expected<Transfer> draft_whole_upload(const Route& route);

    Attempt& attempt_;
    Timeline& timeline_;
    Scratch& scratch_ = platform::per_thread<Scratch>();
};

Expected<Ticket> ticket_in(const Argument& operand) {
    Ticket ticket;
    if (operand.buffer != 0 || operand.value == nullptr || operand.size != sizeof ticket)
        return failure(Code::invalid_argument, "the argument of a wait must be a ticket");
    std::memcpy(&ticket, operand.value, sizeof ticket);
    return ticket;
}

Expected<Transfer> as_transfer(Expected<Draft> draft) {
    if (!draft.ok()) return draft.status();
    return Transfer{*draft};
}

std::span<const Argument> Drafts::resolve(const Member& member, Arguments given) {
    scratch_.operands.assign(member.operands.begin(), member.operands.end());
    for (Argument& operand : scratch_.operands) {
        if (is_parameter(operand)) operand = given[operand.buffer - first_parameter];
    }
    return scratch_.operands;
}

Status Drafts::check_staging(const Group::Contents& contents, Arguments given) {
    const ChunkPool& pool = timeline_.uploads.pool();
    std::uint64_t chunks = 0;
    std::uint64_t room = 0;
    for (const auto& member : contents.members) {
        if (member->verb != Member::Verb::copy) continue;
        const std::span<const Argument> operands = resolve(*member, given);
        auto route = route_of(operands[0], operands[1], member->rows);
        if (!route.ok() || route->way != Route::Way::upload) continue;
        const std::uint64_t size = Share::padded(std::min<std::uint64_t>(route->size, INT64_MAX));
        if (size > room) {
            chunks += (size + pool.chunk_bytes() - 1) / pool.chunk_bytes();
            room = std::max<std::uint64_t>(size, pool.chunk_bytes());
        }
        room -= size;
    }
    if (chunks <= pool.share_chunks()) return {};
    return failure(Code::invalid_argument, "its uploads exceed the ",
                   pool.share_chunks() * pool.chunk_bytes(),
                   " bytes that a stream can stage: copy from pinned buffers, or raise the staging setting");
}

Expected<Transfer> Drafts::draft_whole_upload(const Route& route) {
    for (const ir::Region& written : scratch_.writes) {
        if (ir::overlap(written, route.host))
            return failure(
                Code::overlap,
                "the source overlaps memory that an earlier command of the group has yet to write");
    }
    SLUICE_LET(transfer, draft_upload(attempt_, route.destination, route.host));
    if (!std::holds_alternative<ir::Upload>(transfer.draft.command)) return transfer;
    Feed& feed = *static_cast<Feed*>(transfer.draft.attachment);
    if (!feed.holds_everything()) {
        feed.discard();
        return lacks_room();
    }
    const Status poured = feed.pour(timeline_, route.host);
    if (poured.ok()) return transfer;
    feed.release();
    return poured;
}

Expected<Transfer> Drafts::draft_route(const Route& route) {
    if (route.way == Route::Way::upload) return draft_whole_upload(route);
    if (route.way == Route::Way::download) return draft_download(attempt_, route.host, route.source);
    return draft_copy(attempt_, route.destination, route.source, route.size);
}

Expected<Transfer> Drafts::draft(const Member& member, std::span<const Argument> operands) {
    switch (member.verb) {
        case Member::Verb::launch:
            return as_transfer(
                draft_launch(attempt_, member.kernel, member.extents, {operands.data(), operands.size()}));
        case Member::Verb::copy: {
            SLUICE_LET(route, route_of(operands[0], operands[1], member.rows));
            return draft_route(route);
        }
        case Member::Verb::counted_download: {
            const Argument& report = operands[3];
            if (report.buffer != 0 || report.offset != 0 ||
                (report.value != nullptr && report.size != sizeof(std::uint64_t)))
                return failure(Code::invalid_argument,
                               "the place for the count must be host memory of 8 bytes, such as a span");
            auto* const items = static_cast<std::uint64_t*>(const_cast<void*>(report.value));
            SLUICE_LET(counted, counted_of(operands[0], operands[1], operands[2], member.item_size, items));
            return draft_counted_download(attempt_, counted);
        }
        case Member::Verb::fill:
            return draft_fill(attempt_, {operands[0].buffer, operands[0].offset}, operands[0].size,
                              operands[1].value, operands[1].size);
        case Member::Verb::fft:
            return draft_fft(attempt_, member.fft, operands[0], operands[1]);
        case Member::Verb::gemm:
            return draft_gemm(attempt_, member.product, operands[0], operands[1], operands[2]);
        default: {
            SLUICE_LET(awaited, ticket_in(operands[0]));
            return as_transfer(draft_wait(attempt_.section, attempt_.stream, awaited));
        }
    }
}

Status Drafts::add(const Member& member, Arguments given) {
    SLUICE_LET(transfer, draft(member, resolve(member, given)));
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
    Drafts drafts(attempt);
    drafts.reserve(contents.members.size());
    for (std::size_t index = 0; index < contents.members.size(); ++index) {
        const Status added = drafts.add(*contents.members[index], arguments);
        if (added.code() == Code::full) {
            SLUICE_TRY(drafts.check_staging(contents, arguments));
            return no_room;
        }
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
