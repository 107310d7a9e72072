#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "workers/stream/completion.hpp"
#include "workers/stream/queue/backlog.hpp"
#include "workers/stream/staging/chunk_pool.hpp"

namespace sluice {

class Feed;
struct GraphCache;
class StreamTrace;

/// Bytes that the CPU moves once a batch is done: a piece of a download, or of a copy within host memory.
struct CopyOut {
    /// The whole copy, and which of its bytes these are.
    ir::Copy copy;
    std::uint64_t first = 0;
    std::uint64_t size = 0;
    /// The command's number, or 0 if there is nothing to move.
    std::uint64_t number = 0;
    bool is_last = false;
    /// Where a counted download reports its count, with its last piece.
    std::uint64_t* report = nullptr;
    std::uint64_t items = 0;

    explicit operator bool() const { return number != 0; }
};

/// What one turn of a stream issued.
struct Batch {
    /// Every command up to this one has ended when the batch has.
    std::uint64_t last = 0;
    /// Entries that it takes in the hardware queue.
    std::uint32_t cost = 0;
    bool ends_with_free = false;
    Signal signal;
    /// Set if the batch ends with a piece of this upload.
    Feed* feed = nullptr;
    /// Set if it ends with a piece of a download, or with fetching a download's count of `count_size` bytes.
    Piece staging;
    std::uint8_t count_size = 0;
    CopyOut copy_out;
    /// How many of the stream's copy-outs must be done before the batch ends.
    std::uint64_t copy_outs = 0;
};

/// All that issuing a stream takes. It is reached only through an Issuer.
struct IssueState {
    /// Empty, except while entries pass from the inbox to the backlog.
    std::deque<Entry> collected;
    Backlog backlog;
    /// The command to issue next, and how far it has got: for a copy, in bytes.
    std::uint64_t next = 1;
    std::uint64_t progress = 0;
    /// Nothing after this command is issued until it has retired.
    std::uint64_t held_by = 0;
    /// Commands up to this one go one by one: the driver has refused them as a batch, or they have no graph.
    std::uint64_t unbatched_through = 0;
    /// The last wait that is on the GPU and not retired, or 0.
    std::uint64_t waits_through = 0;
    /// The count that was last fetched for a download.
    std::uint64_t fetched_count = 0;
    /// How many launches of an ir::LaunchMany have gone to the branches.
    std::uint64_t dealt = 0;
    /// Set while other code has the stream.
    bool is_lent = false;
    bool is_closed = false;
    /// Set while the stream keeps real frees from running.
    bool bars_releases = false;
    /// While one is awaited: since when the stream has been let run dry, and until when it then stays so.
    Time draining_since{};
    Time paused_until{};

    /// For a caller that polls: how long it leaves the driver to others after a call, and until when.
    Duration poll_interval{};
    Time next_poll{};
    std::uint32_t polls = 0;

    /// Issued and not retired, oldest first; the first `signalled` of them are done on the GPU.
    std::deque<Batch> batches;
    std::size_t signalled = 0;
    std::uint32_t cost = 0;
    /// How many of the others only a question about the whole stream can show the end of.
    std::size_t polling_batches = 0;

    std::uint64_t copy_outs = 0;
    /// Downloads that have begun and are not retired.
    std::deque<std::uint64_t> downloads;

    /// The pool is shared with other threads. Like the rest, it goes back when the stream is closed.
    EventPool::Event spare_event;
    std::shared_ptr<GraphCache> graphs;
    /// Unset for a foreign stream.
    OwnedStream owned_stream;
    /// Made by the first turn that is traced.
    std::shared_ptr<StreamTrace> trace;
};

}  // namespace sluice
