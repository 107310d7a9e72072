#include "streams.hpp"

#include <set>

#include "allocations.hpp"
#include "pacing.hpp"
#include "runtime/objects/published.hpp"
#include "runtime/objects/read_map.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/settings.hpp"
#include "startup.hpp"
#include "workers/base/platform/process.hpp"

namespace sluice::shim {
namespace {

using Streams = runtime::ReadMap<Stream>;
using Gpus = std::vector<std::shared_ptr<Gpu>>;

struct Known {
    Streams streams;
    runtime::Published<Gpus> gpus;
    /// Held while either is changed, or a timeline is opened or closed.
    std::mutex mutex;
    std::uint64_t queued_when_asked = 0;

    std::mutex capture_mutex;
    /// A per-thread stream is one handle for many streams, so it counts once for each thread.
    std::set<std::pair<CUstream, std::thread::id>> captures;
    std::uint64_t capture_spells = 0;
};

Known& known() {
    static auto* const instance = new Known;
    return *instance;
}

Streams::Key key_of(CUcontext context, CUstream handle) {
    thread_local const char own_stream = 0;
    if (handle == CU_STREAM_PER_THREAD) return {&own_stream, context};
    return {handle, handle == CU_STREAM_LEGACY ? context : nullptr};
}

// ---- With the mutex held ----

/// For the current context.
std::shared_ptr<Gpu> note_gpu(CUcontext context) {
    if (auto gpu = find_gpu(context)) return gpu;
    [[maybe_unused]] static const bool watches_forks =
        (platform::on_fork_in_child([] { runtime::is_forked = true; }), true);
    CUdevice device = CU_DEVICE_INVALID;
    real_driver().get_device(&device);
    auto gpu = std::make_shared<Gpu>(context, device);
    known().gpus.change([&](Gpus& gpus) { gpus.push_back(gpu); });
    ++gpu_count;
    return gpu;
}

/// No thread may be able to queue on it any more.
void close_timeline(Stream& stream) {
    if (!stream.timeline_owner) return;
    stream.flush();
    stream.timeline = nullptr;
    ReadSection::synchronize();
    std::exchange(stream.timeline_owner, nullptr)->close();
}

void exclude(Stream& stream) {
    stream.may_queue = false;
    ReadSection::synchronize();
    close_timeline(stream);
}

void drop_worker(Gpu& gpu) {
    const NoStarts barred;
    gpu.worker = nullptr;
    ReadSection::synchronize();
    for (const auto& stream : known().streams.values()) {
        if (stream->gpu.get() == &gpu) close_timeline(*stream);
    }
    const std::shared_ptr<Worker> worker = std::exchange(gpu.worker_owner, nullptr);
    if (worker && gpu.was_created) std::ignore = worker->stop(never);
    gpu.has_tried_worker = false;
}

void erase_stream(CUstream handle, bool is_alive) {
    const std::shared_ptr<Stream> stream = known().streams.hold({handle, nullptr});
    if (!stream) return;
    exclude(*stream);
    if (!stream->gpu->is_counted) stream->gpu->credits.presume_full(*stream);
    if (!is_alive) stream->is_known = false;
    stream->gpu->credits.write_off(*stream);
    stream->is_gone = true;
    --stream->gpu->other_streams;
    known().streams.erase({handle, nullptr});
}

void begin_counting(Gpu& gpu) {
    is_counting = true;
    flush_at_exit();
    if (gpu.is_counted) return;
    for (const auto& stream : known().streams.values()) {
        if (stream->gpu.get() == &gpu) gpu.credits.presume_full(*stream);
    }
    gpu.is_counted = true;
}

void open_timeline(Stream& stream, Worker& worker) {
    begin_counting(*stream.gpu);
    TimelineOptions options = runtime::settings()->timeline;
    // Credits are what limit the shim.
    options.capacity = runtime::most_capacity;
    options.on_failure = OnFailure::remember;
    const auto on_issued = [weak = stream.weak_from_this(), context = stream.gpu->weak_from_this(),
                            kind = stream.kind](std::uint32_t reserved, std::uint32_t taken) {
        const auto gpu = context.lock();
        if (!gpu) return;
        // After a fault, a stream can go before its backlog has been skipped.
        if (const auto alive = weak.lock()) gpu->credits.note_issued(*alive, taken);
        gpu->credits.cancel(kind, reserved);
    };
    options.foreign = ForeignStream{stream.handle, on_issued, keep_late_failure};
    auto opened = worker.open(options);
    stream.may_queue = opened.ok();
    if (!opened.ok()) return;
    stream.timeline_owner = *opened;
    stream.idle_at = (*opened)->issued();
    stream.writes_through = no_number;
    stream.timeline = opened->get();
}

}  // namespace

std::shared_ptr<Timeline> Stream::held_timeline() const {
    if (timeline == nullptr) return nullptr;
    const ReadSection section;
    Timeline* const open = timeline;
    return open != nullptr ? open->shared_from_this() : nullptr;
}

bool Stream::flush(Time deadline) const {
    const std::shared_ptr<Timeline> held = held_timeline();
    return !held || sluice::flush(*held, held->last_submitted(), deadline);
}

[[gnu::hot]] std::optional<std::uint64_t> Stream::last_if_only_writing() const {
    const ReadSection section;
    const Timeline* const open = timeline;
    if (open == nullptr) return std::nullopt;
    // In this order, because a command is counted as in the driver before it is as issued.
    const std::uint64_t last = open->last_submitted();
    const bool is_quiet =
        (last == writes_through || last == open->issued()) && gpu->credits.is_driver_empty();
    return is_quiet ? std::optional(last) : std::nullopt;
}

void Stream::note_all_but_done(std::uint64_t before) {
    const ReadSection section;
    const Timeline* const open = timeline;
    // Unless another thread's command has come in between.
    if (open != nullptr && open->last_submitted() == before + 1) writes_through = before + 1;
}

std::shared_ptr<Stream> hold_stream(CUcontext context, CUstream handle) {
    const Streams::Key key = key_of(context, handle);
    if (auto stream = known().streams.hold(key); stream || context == nullptr) return stream;
    const std::lock_guard lock(known().mutex);
    if (auto stream = known().streams.hold(key)) return stream;
    const bool is_legacy = handle == CU_STREAM_LEGACY;
    auto stream = std::make_shared<Stream>(note_gpu(context), handle,
                                           is_legacy ? StreamKind::legacy : StreamKind::blocking, is_legacy);
    known().streams.insert(key, stream);
    return stream;
}

std::vector<std::shared_ptr<Gpu>> all_gpus() {
    const ReadSection section;
    return known().gpus.read(section);
}

std::shared_ptr<Gpu> find_gpu(CUcontext context) {
    const ReadSection section;
    const Gpus& gpus = known().gpus.read(section);
    const auto found = std::ranges::find(gpus, context, &Gpu::context);
    return found != gpus.end() ? *found : nullptr;
}

std::shared_ptr<Worker> held_worker(const Gpu& gpu) {
    const ReadSection section;
    Worker* const worker = gpu.worker;
    return worker != nullptr ? worker->shared_from_this() : nullptr;
}

[[gnu::hot]] void count_calls(Gpu& gpu) {
    if (gpu.is_counted) return;
    const std::lock_guard lock(known().mutex);
    begin_counting(gpu);
}

void stop_counting_if_quiet() {
    const std::unique_lock lock(known().mutex, std::try_to_lock);
    if (!lock || need_counting > 0) return;
    const Gpus gpus = all_gpus();
    std::uint64_t queued = 0;
    for (const auto& gpu : gpus) {
        if (gpu->worker_owner) queued += gpu->worker_owner->intake.sorted;
    }
    if (std::exchange(known().queued_when_asked, queued) != queued || is_anything_queued()) return;
    for (const auto& gpu : gpus) gpu->is_counted = false;
    ReadSection::synchronize();
    flush_all();
    if (need_counting > 0) {
        for (const auto& gpu : gpus) begin_counting(*gpu);
        return;
    }
    for (const auto& stream : known().streams.values()) stream->writes_through = no_number;
    is_counting = false;
}

void prepare_to_queue(Stream& stream) {
    start_worker(*stream.gpu);
    if (stream.gpu->worker == nullptr || (!is_forced() && spares_processor())) return;
    // Its handle is the same in every context, so calls on it may have gone unnoticed.
    std::ignore = hold_stream(stream.gpu->context, CU_STREAM_LEGACY);
    const std::lock_guard lock(known().mutex);
    const std::shared_ptr<Worker> worker = held_worker(*stream.gpu);
    if (worker && stream.may_queue && stream.timeline == nullptr) open_timeline(stream, *worker);
}

[[gnu::hot]] bool is_anything_queued() {
    const ReadSection section;
    return std::ranges::any_of(known().gpus.read(section),
                               [](const auto& gpu) { return gpu->credits.has_queued(); });
}

void flush_all(Time deadline) {
    if (!is_anything_queued()) return;
    for (const auto& gpu : all_gpus()) gpu->credits.flush_all(deadline);
}

void admit_stream(CUstream handle) {
    CUcontext context = real_driver().current();
    unsigned flags = 0;
    if (context == nullptr || real_driver().stream_flags(handle, &flags) != CUDA_SUCCESS) return;
    const StreamKind kind =
        (flags & CU_STREAM_NON_BLOCKING) != 0 ? StreamKind::non_blocking : StreamKind::blocking;
    const std::lock_guard lock(known().mutex);
    // The handle may have been that of a stream that was destroyed unseen.
    erase_stream(handle, false);
    detach_late_failures(handle);
    known().streams.insert({handle, nullptr},
                           std::make_shared<Stream>(note_gpu(context), handle, kind, true));
}

void exclude_stream(CUstream handle) {
    const std::shared_ptr<Stream> stream = hold_stream(real_driver().current(), handle);
    const std::lock_guard lock(known().mutex);
    if (!stream) return;
    stream->has_attributes = true;
    exclude(*stream);
}

void forget_stream(CUstream handle) {
    const std::lock_guard lock(known().mutex);
    erase_stream(handle, true);
}

void forget_stream(Stream& stream, const std::function<void()>& destroy) {
    const std::lock_guard lock(known().mutex);
    if (stream.is_gone) return;
    erase_stream(stream.handle, true);
    destroy();
}

void forget_context(CUcontext context, CUdevice device) {
    const std::lock_guard lock(known().mutex);
    for (const auto& gpu : all_gpus()) {
        if (context != nullptr ? gpu->context != context : gpu->device != device || !is_primary(*gpu))
            continue;
        if (gpu->copy_resources.exchange(nullptr) != nullptr) {
            // Clients keep a primary context alive.
            if (runtime::has_had_clients) give_back_kept_blocks();
            forget_allocations();
        }
        drop_worker(*gpu);
        for (const auto& stream :
             known().streams.erase_if([&](const Stream& each) { return each.gpu == gpu; })) {
            stream->is_known = stream->may_queue = false;
            stream->is_gone = true;
        }
        Credits::await_questions();
        gpu->credits.clear();
        known().gpus.change([&](Gpus& gpus) { std::erase(gpus, gpu); });
        --gpu_count;
    }
}

void drop_workers() {
    const std::lock_guard lock(known().mutex);
    for (const auto& gpu : all_gpus()) {
        if (!gpu->was_created) drop_worker(*gpu);
    }
}

bool note_capture(CUstream stream, bool has_begun) {
    const std::lock_guard lock(known().capture_mutex);
    const std::pair key{stream,
                        stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id()};
    const bool changed = has_begun ? known().captures.insert(key).second : known().captures.erase(key) > 0;
    if (known().captures.empty()) {
        capture_spell = 0;
    } else if (!is_capturing()) {
        capture_spell = ++known().capture_spells;
    }
    return changed;
}

void expect_capture(Stream& stream) {
    const std::shared_ptr<Stream> legacy = hold_stream(stream.gpu->context, CU_STREAM_LEGACY);
    {
        const std::lock_guard lock(known().capture_mutex);

        stream.captured_in = capture_spell.load();
        // The driver then refuses calls on the legacy stream.
        if (stream.kind != StreamKind::non_blocking) legacy->captured_in = capture_spell.load();
    }
    ReadSection::synchronize();
    Credits::await_questions();
    flush_all();
}

}  // namespace sluice::shim
