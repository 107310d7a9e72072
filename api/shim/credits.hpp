// How much the shim may queue. A held stream may be released only by a later call, so a queued command must
// never block its issuer. The shim therefore counts all that may be in a context's hardware queues, direct
// calls included, and accepts a command only if it fits even when all of that is in one of them.
#pragma once

#include <array>
#include <memory>
#include <shared_mutex>

#include "workers/device/waiting.hpp"
#include "workers/device/worker.hpp"

namespace sluice::shim {

/// The legacy stream is ordered against all blocking streams.
enum class StreamKind { non_blocking, blocking, legacy };

/// For a call of which there is no telling how many entries it takes, such as a graph's launch.
inline constexpr std::uint32_t all_entries = 1024;

struct Stream;

/// One context's count, in entries of a hardware queue. Any thread may use it.
class Credits {
public:
    /// For a command that is about to be queued. If it is not queued after all, cancel.
    bool try_reserve(const Stream& stream, const Timeline& timeline, std::uint32_t entries);
    void cancel(StreamKind kind, std::uint32_t entries);
    void note_queued(Stream& stream);
    /// Before what was reserved for those commands is cancelled.
    void note_issued(Stream& stream, std::uint32_t taken);

    /// Around a direct call. With no stream, only the whole context's being idle gives the entries back.
    void begin_direct(std::uint32_t entries) {
        in_driver_ += entries;
        if (is_barred_ || has_queued()) make_way();
    }
    void end_direct(Stream* stream, std::uint32_t entries, bool has_run = false);

    /// For a stream whose calls have not been counted.
    void presume_full(Stream& stream) { note_issued(stream, all_entries); }

    /// These hand queued commands to the driver: all, or those of other streams that this one is ordered
    /// after. False if the deadline came first, or the worker has ended.
    bool flush_all(Time deadline = never);
    void flush_before(const Stream& stream);
    [[nodiscard]] bool has_queued() const { return queued() != 0; }

    [[nodiscard]] bool is_driver_empty() const { return in_driver_ == 0; }
    /// Whether work may be running on a stream that has been destroyed, or cannot be told.
    [[nodiscard]] bool has_strays() const { return strays_.refunded < strays_.charged; }
    [[nodiscard]] bool are_plentiful() const { return total() < limit_ / 2; }

    /// Runs `action` if the context has no work, and lets none begin meanwhile. Calls must be being counted.
    void while_idle(CUcontext context, const std::function<void()>& action);
    /// Waits for the current context, unless that could spoil a capture. Returns whether it is now idle.
    bool synchronize_unless_capturing();
    /// Asks the driver. The thread that `has_stream` may ask about one that is not known.
    bool refund_if_idle(Stream& stream, bool has_stream = false);
    /// Whether any stream that can be asked has work in the driver.
    bool is_working();

    /// Waits for the worker to take on some of the stream's backlog. False if that would make no room.
    bool wait_for_room(Stream& stream);
    /// Now and then, while much is counted: asks the driver whether streams are idle, and gives their entries
    /// back.
    void refresh(Stream& stream, bool begins_run) {
        if (is_worth_asking()) [[unlikely]]
            ask_driver(stream, begins_run);
    }

    /// Makes the program's own wait or query, which on success shows the stream, or with null the context, to
    /// be idle.
    CUresult observe(Stream* stream, const std::function<CUresult()>& wait);
    /// For a stream that is about to be destroyed.
    void write_off(Stream& stream);
    /// When the context has ended.
    void clear();

    /// Returns once every question that was being put to the driver has been answered.
    static void await_questions() { const std::lock_guard lock(questions()); }

private:
    /// What had been counted up to some moment, and how much of that has been given back.
    struct Account {
        std::atomic<std::uint64_t> charged = 0;
        std::atomic<std::uint64_t> refunded = 0;
    };
    friend struct Stream;

    static std::shared_mutex& questions();
    [[nodiscard]] std::uint64_t queued() const { return queued_[0] + queued_[1] + queued_[2]; }
    [[nodiscard]] std::uint64_t total() const;
    [[nodiscard]] bool is_worth_asking() const { return in_driver_ > limit_ / 3; }
    void refund(Account& account, std::uint64_t charged);
    void make_way();
    void ask_driver(Stream& stream, bool begins_run);
    std::vector<std::shared_ptr<Stream>> busy_streams();

    const std::uint32_t queue_size_ = hardware_queue_entries();
    /// The rest of a queue is for errors in the estimates.
    const std::uint32_t limit_ = queue_size_ * 7 / 8;
    /// By kind of stream, as if each command were to be issued by itself.
    alignas(cache_line) std::array<std::atomic<std::uint64_t>, 3> queued_{};
    /// Issued or sent direct, and not known to have run.
    std::atomic<std::uint64_t> in_driver_ = 0;
    std::atomic<bool> is_barred_ = false;
    alignas(cache_line) Account strays_;
    SpinLock lock_;
    /// Every stream with a backlog, or with entries to its name.
    std::vector<std::shared_ptr<Stream>> busy_;
    std::size_t written_off_ = 0;
    /// How many of those had a backlog when they were last looked at.
    std::atomic<std::uint32_t> sharers_ = 1;
};

}  // namespace sluice::shim
