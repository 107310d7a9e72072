#include "streams.hpp"

#include <cstdlib>
#include <map>
#include <set>

#include "late_failures.hpp"
#include "report.hpp"
#include "runtime/lifecycle.hpp"
#include "runtime/published.hpp"
#include "runtime/settings.hpp"

namespace sluice::shim {
namespace {

/// A launch that is waited for at once takes longer through the worker; from the third in a row it gains.
constexpr std::uint32_t least_streak = 3;

/// A drain always finishes, unless another thread's call has stalled the driver.
constexpr std::chrono::seconds exit_drain_time{10};

struct Streak {
    std::uint32_t current = 0;
    std::uint32_t previous = 0;
};

thread_local Streak streak;

using Key = std::pair<CUstream, CUcontext>;

struct Origin {
    CUcontext context = nullptr;
    CUdevice device = CU_DEVICE_INVALID;
};

struct Known {
    runtime::Published<std::map<Key, Stream>> streams;
    /// Held while streams are learnt or forgotten.
    std::mutex mutex;
    std::map<CUcontext, std::shared_ptr<Gpu>> gpus;
    /// The streams that may be queued on: the legacy one, and those seen being created. Any other may be
    /// one that Sluice has lent out, and on which it signals completion as soon as the borrower's call
    /// returns.
    std::map<CUstream, Origin> eligible{{CU_STREAM_LEGACY, {}}};

    std::mutex capture_mutex;
    /// A per-thread stream is one handle for many streams, so it counts once for each thread.
    std::set<std::pair<CUstream, std::thread::id>> captures;
    std::atomic<bool> is_capturing = false;
    std::atomic<bool> is_exiting = false;
};

Known& known() {
    static auto* const instance = new Known;
    return *instance;
}

bool is_primary(const Driver& driver, CUdevice device, CUcontext context) {
    unsigned flags = 0;
    int is_active = 0;
    if (real_driver().primary_state(device, &flags, &is_active) != CUDA_SUCCESS || is_active == 0)
        return false;
    PrimaryHold hold;
    auto primary = hold.retain(driver, device);
    return primary.ok() && primary->handle == context;
}

/// The application was told that its calls had succeeded, and its exit handlers may read their results.
void drain_at_exit() {
    if (runtime::is_forked) return;
    known().is_exiting = true;
    Room::drain_all(Clock::now() + exit_drain_time);
}

/// For the current context. Null for one that is not the primary one.
Expected<std::shared_ptr<Gpu>> try_to_start_gpu(CUcontext context) {
    const char* blocking =
        std::getenv("CUDA_LAUNCH_BLOCKING");  // NOLINT(concurrency-mt-unsafe): as the driver does
    if (blocking != nullptr && *blocking != '\0' && std::string_view(blocking) != "0")
        return failure(Code::invalid_setting, "CUDA_LAUNCH_BLOCKING is set");
    SLUICE_TRY(check_routes());
    SLUICE_LET(settings, runtime::settings());
    SLUICE_LET(process, runtime::process());
    if (process->driver.launch != real_driver().launch) {
        return failure(Code::invalid_setting, "the driver setting names ", process->driver.library,
                       ", but the program has loaded ", real_driver().library);
    }
    CUdevice device = 0;
    if (real_driver().get_device(&device) != CUDA_SUCCESS || !is_primary(process->driver, device, context))
        return std::shared_ptr<Gpu>();

    for (int index = 0; index < process->workers.size(); ++index) {
        if (*process->workers.ordinal_of(index) != device) continue;
        SLUICE_LET(worker, process->workers.worker(index, settings.worker));
        auto gpu = std::make_shared<Gpu>();
        gpu->worker = worker;
        include_in_report(gpu->worker);
        // Registered after the runtime's handler, which halts the workers, and after cudart's.
        [[maybe_unused]] static const int registered = std::atexit(drain_at_exit);
        return gpu;
    }
    return failure(Code::invalid_setting, "SLUICE_DEVICES leaves out cuda:", device,
                   ", which the program uses");
}

std::shared_ptr<Gpu> start_gpu(CUcontext context) try {
    auto gpu = try_to_start_gpu(context);
    if (gpu.ok()) return *gpu;
    if (!runtime::is_exiting) say_inactive(gpu.status().message());
    return nullptr;
} catch (const std::exception&) {
    // With no memory or thread for a worker, the program runs as it would without the shim.
    return nullptr;
}

/// With the mutex held.
bool is_eligible(CUcontext context, CUstream stream) {
    const auto found = known().eligible.find(stream);
    return found != known().eligible.end() &&
           (stream == CU_STREAM_LEGACY || found->second.context == context);
}

Stream describe_stream(const std::shared_ptr<Gpu>& gpu, CUstream handle) {
    Stream stream{gpu, nullptr, StreamKind::legacy};
    if (handle != CU_STREAM_LEGACY) {
        unsigned flags = 0;
        if (real_driver().stream_flags(handle, &flags) != CUDA_SUCCESS) return stream;
        stream.kind = (flags & CU_STREAM_NON_BLOCKING) != 0 ? StreamKind::non_blocking : StreamKind::blocking;
    }
    TimelineOptions options = runtime::settings()->timeline;
    // The room is what limits the shim.
    options.capacity = runtime::most_capacity;
    options.on_failure = OnFailure::remember;
    options.foreign = handle;
    options.never_parks = true;
    if (auto timeline = gpu->worker->open(options); timeline.ok())
        stream.room = std::make_shared<Room>(*timeline);
    return stream;
}

void switch_kind(Gpu& gpu, StreamKind kind) {
    const std::lock_guard lock(gpu.switching);
    if (gpu.open_kind == kind) return;
    gpu.open_kind = StreamKind::non_blocking;
    // Threads that have checked the kind have yet to take their numbers.
    hook::point("switch.wait");
    Section::wait_out();
    Room::drain_all();
    hook::point("switch.open");
    gpu.open_kind = kind;
}

/// With the mutex held.
void close_streams(CUstream stream) {
    std::vector<std::shared_ptr<Room>> rooms;
    known().streams.change([&](auto& streams) {
        std::erase_if(streams, [&](const auto& entry) {
            const bool matches = stream == nullptr || entry.first.first == stream;
            if (matches && entry.second.room) rooms.push_back(entry.second.room);
            return matches;
        });
    });
    for (const auto& room : rooms) {
        room->timeline->close();
        room->timeline->drain(never);
        keep_late_failure(room->timeline);
    }
}

bool is_known(CUstream stream) {
    const Section section;
    const auto& streams = known().streams.read(section);
    const auto next = streams.lower_bound({stream, nullptr});
    return next != streams.end() && next->first.first == stream;
}

}  // namespace

bool extend_streak() {
    Streak& own = streak;
    own.current = std::min(own.current + 1, least_streak);
    // The last direct call may have told the application of a fault, which every later call must then report.
    if (own.current == 1) return false;
    const runtime::ShimMode mode = runtime::shim_mode;
    return mode == runtime::ShimMode::force ||
           (mode == runtime::ShimMode::on && std::max(own.current, own.previous) >= least_streak);
}

void end_streak() {
    if (streak.current > 0) streak = {0, streak.current};
}

void drain(Site& site) {
    if (!is_observed()) [[likely]] {
        Room::drain_all();
        return;
    }
    ++site.direct_calls;
    if (Room::is_all_issued()) return;
    const std::string name = "drain for " + site.name;
    const trace::Span span(name);
    const Time start = Clock::now();
    Room::drain_all();
    site.drains.add(start);
}

const Stream* find_open(const Section& section, CUcontext context, CUstream stream, Verdict& why_not) {
    const auto& streams = known().streams.read(section);
    const auto found = streams.find({stream, context});
    const Stream* open = found != streams.end() ? &found->second : nullptr;
    if (is_capturing() || known().is_exiting ||
        (open != nullptr && (!open->room || open->room->timeline->has_ended()))) {
        why_not = Verdict::direct;
    } else if (open == nullptr) {
        why_not = Verdict::unknown_stream;
    } else if (open->kind != StreamKind::non_blocking && open->gpu->open_kind != open->kind) {
        why_not = Verdict::other_kind;
    } else if (!open->room->is_open(section)) {
        why_not = Verdict::no_room;
    } else {
        why_not = Verdict::open;
        hook::point("shim.open");
        return open;
    }
    return nullptr;
}

bool clear_the_way(CUcontext context, CUstream stream, Verdict obstacle) {
    if (obstacle != Verdict::no_room && obstacle != Verdict::other_kind) return false;
    Stream held;
    {
        const Section section;
        const auto& streams = known().streams.read(section);
        if (const auto found = streams.find({stream, context}); found != streams.end()) held = found->second;
    }
    if (!held.room) return false;
    if (obstacle == Verdict::other_kind) {
        const trace::Span span("switch between the default stream and blocking ones");
        switch_kind(*held.gpu, held.kind);
        return true;
    }
    if (!is_observed()) return held.room->reopen();
    const trace::Span span("make room in the queue", held.room->timeline->id);
    const Time start = Clock::now();
    const bool is_open = held.room->reopen();
    room_waits.add(start);
    return is_open;
}

void learn_stream(CUcontext context, CUstream stream) {
    const std::lock_guard lock(known().mutex);
    {
        const Section section;
        if (known().streams.read(section).contains({stream, context})) return;
    }
    if (!known().gpus.contains(context)) known().gpus[context] = start_gpu(context);
    const std::shared_ptr<Gpu>& gpu = known().gpus[context];
    const Stream learnt = gpu && is_eligible(context, stream) ? describe_stream(gpu, stream) : Stream{};
    known().streams.change([&](auto& streams) { streams.emplace(Key{stream, context}, learnt); });
}

std::shared_ptr<Gpu> find_gpu(CUcontext context) {
    const std::lock_guard lock(known().mutex);
    const auto found = known().gpus.find(context);
    return found != known().gpus.end() ? found->second : nullptr;
}

void for_each_room(CUstream stream, const std::function<void(Room&)>& visit) {
    const Section section;
    const auto& streams = known().streams.read(section);
    for (auto next = streams.lower_bound({stream, nullptr});
         next != streams.end() && (stream == nullptr || next->first.first == stream); ++next) {
        if (next->second.room) visit(*next->second.room);
    }
}

void admit_stream(CUstream stream) {
    Origin origin{real_driver().current()};
    real_driver().get_device(&origin.device);
    const std::lock_guard lock(known().mutex);
    // The handle may have been that of a stream that was destroyed unseen.
    if (is_known(stream)) close_streams(stream);
    detach_late_failures(stream);
    known().eligible[stream] = origin;
}

void exclude_stream(CUstream stream) {
    const std::lock_guard lock(known().mutex);
    if (known().eligible.erase(stream) > 0) close_streams(stream);
}

void exclude_streams_of(CUdevice device) {
    const std::lock_guard lock(known().mutex);
    std::erase_if(known().eligible, [&](const auto& entry) {
        return entry.first != CU_STREAM_LEGACY && entry.second.device == device;
    });
}

void forget_streams() {
    const std::lock_guard lock(known().mutex);
    close_streams(nullptr);
    known().gpus.clear();
}

bool note_capture(CUstream stream, bool has_begun) {
    const std::lock_guard lock(known().capture_mutex);
    const std::pair key{stream,
                        stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id()};
    const bool changed = has_begun ? known().captures.insert(key).second : known().captures.erase(key) > 0;
    known().is_capturing = !known().captures.empty();
    return changed;
}

bool is_capturing() { return known().is_capturing; }

}  // namespace sluice::shim
