#include "workers/base/trace/recorder.hpp"

#include <cstring>
#include <optional>
#include <vector>

#include "workers/base/log.hpp"
#include "workers/base/platform/heap.hpp"
#include "workers/base/platform/process.hpp"
#include "workers/base/threading/job_thread.hpp"
#include "workers/base/trace/json.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::trace {
namespace {

constexpr std::size_t page_bytes = std::size_t{256} << 10U;
constexpr std::size_t most_text_bytes = 8192;
/// How much of a trace a crash loses.
constexpr std::chrono::milliseconds writing_interval{50};
constexpr std::uint64_t room_for_closing = 256;

using Pages = std::vector<std::string>;

/// One file. It is opened with the first event, so that a process that only passes the setting on leaves it
/// alone.
class Writer {
public:
    explicit Writer(std::string path) : path_(std::move(path)) {}

    /// False once the file takes no more.
    bool write(const Pages& pages) {
        for (std::string_view page : pages) {
            std::string out = json_ ? std::string() : open();
            while (!page.empty() && !is_full_) {
                Event event;
                std::memcpy(&event, page.data(), sizeof event);
                const std::string_view piece =
                    json_->format(event, page.substr(sizeof event, event.text_bytes));
                is_full_ = written_ + out.size() + piece.size() + room_for_closing > limit;
                if (!is_full_) out += piece;
                if (out.size() >= page_bytes) put(std::exchange(out, {}));
                page.remove_prefix(sizeof event + event.text_bytes);
            }
            put(out);
        }
        return !is_full_ && status_.ok();
    }

    void finish(bool is_cut_short) {
        if (json_) put(json_->closing(is_full_ || is_cut_short ? "the trace ends here, at its limit" : ""));
        if (!status_.ok()) log::write(log::Level::error, "the trace is incomplete: ", status_.message());
    }

private:
    std::string open() {
        status_ = claim_file(path_, file_);
        return json_.emplace(platform::process_id(), origin_).opening(current_run());
    }

    void put(std::string_view bytes) {
        if (status_.ok()) status_ = file_.write(bytes);
        written_ += bytes.size();
    }

    std::string path_;
    Time origin_ = Clock::now();
    platform::OutputFile file_;
    std::optional<Json> json_;
    Status status_;
    std::uint64_t written_ = 0;
    bool is_full_ = false;
};

struct Recorder {
    SpinLock pending_lock;
    Pages pending;
    /// Set when memory, rather than the file, has reached the limit.
    bool is_cut_short = false;
    /// Whether the helper has been asked to write what is pending.
    std::atomic<bool> is_awaited = false;
    std::atomic<std::uint32_t> file = 0;

    /// Held while writing.
    std::mutex mutex;
    std::optional<Writer> writer;
    std::uint32_t files = 0;
    std::atomic<bool> has_recorded = false;
    /// Set in a child that was forked after that. It has no helper, shares the file, and may take no lock.
    std::atomic<bool> is_orphaned = false;

    void set_file(std::uint32_t number) {
        file = number;
        set_output(Output::file, number != 0);
    }

    /// With the mutex held.
    void write_pending(bool finishes) {
        const platform::WaitForMemory patient;
        std::unique_lock lock(pending_lock);
        const Pages pages = std::exchange(pending, {});
        is_awaited = false;
        const bool was_cut_short = std::exchange(is_cut_short, false);
        if (finishes) set_file(0);
        lock.unlock();
        if (!writer || (writer->write(pages) && !finishes && !was_cut_short)) return;
        lock.lock();
        set_file(0);
        pending.clear();
        lock.unlock();
        writer->finish(was_cut_short);
        writer.reset();
    }
};

/// Never destroyed: threads may record while the process exits.
Recorder& recorder() {
    static auto* const instance = new Recorder;
    return *instance;
}

void finish_at_exit() {
    if (!platform::has_lost_threads()) std::ignore = write_to({});
}

void leave_to_parent() {
    if (!recorder().has_recorded) return;
    recorder().is_orphaned = true;
    recorder().set_file(0);
}

void write_soon() try {
    static auto* const helper = new JobThread("sluice-trace");
    helper->post([] {
        platform::sleep_for(writing_interval);
        const std::lock_guard lock(recorder().mutex);
        recorder().write_pending(false);
    });
} catch (const std::exception&) {
    recorder().is_awaited = false;
}

void append(Event event, std::string_view names, std::uint32_t file) {
    Recorder& shared = recorder();
    names = names.substr(0, most_text_bytes);
    event.text_bytes = static_cast<std::uint32_t>(names.size());
    if (!shared.has_recorded) shared.has_recorded = true;
    std::unique_lock lock(shared.pending_lock);
    if (shared.file != file) return;
    if (shared.pending.empty() || shared.pending.back().size() + sizeof event + names.size() > page_bytes) {
        if (shared.pending.size() * page_bytes > limit) {
            shared.is_cut_short = true;
            return shared.set_file(0);
        }
        std::string page;
        page.reserve(page_bytes);
        shared.pending.push_back(std::move(page));
    }
    shared.pending.back().append(reinterpret_cast<const char*>(&event), sizeof event).append(names);
    const bool is_first = !shared.is_awaited && !shared.is_awaited.exchange(true);
    lock.unlock();
    if (is_first) write_soon();
}

}  // namespace

Status write_to(const std::string& path) {
    Recorder& shared = recorder();
    if (shared.is_orphaned)
        return failure(Code::forked, "this process was forked while a trace was being written");
    std::string absolute;
    if (!path.empty()) {
        SLUICE_TRY(check_file(path));
        absolute = platform::absolute_path(path);
        [[maybe_unused]] static const int registered =
            (platform::on_fork_in_child(leave_to_parent), platform::after_exit_handlers(finish_at_exit), 0);
    }
    const std::lock_guard lock(shared.mutex);
    shared.write_pending(true);
    if (path.empty()) return {};
    shared.writer.emplace(std::move(absolute));
    shared.set_file(++shared.files);
    return {};
}

std::uint32_t current_file() { return recorder().file; }

void record(Event event, std::string_view names, std::uint32_t file) noexcept try {
    static std::atomic<std::uint32_t> threads = 0;
    thread_local std::uint32_t thread = 0;
    thread_local std::uint32_t named_in = 0;
    if (file == 0 || file != current_file()) return;
    // The helper needs the lock to give memory back.
    const platform::WaitForMemory impatient(false);
    if (thread == 0) thread = ++threads;
    event.thread = thread;
    if (named_in != file)
        append({.kind = Event::Kind::thread_name, .thread = thread}, platform::describe_this_thread(), file);
    named_in = file;
    append(event, names, file);
} catch (const std::exception&) {
    // With no memory or thread for it, the event is lost rather than the work.
}

}  // namespace sluice::trace
