// The application's contexts and streams. Any thread may use them.
#pragma once

#include <memory>

#include "copy_resources.hpp"
#include "credits.hpp"
#include "real_driver.hpp"
#include "runtime/objects/handles.hpp"
#include "runtime/process/settings.hpp"
#include "workers/device/worker.hpp"

namespace sluice::shim {

using runtime::ReadSection;

/// Numbers the spell for which some stream has been capturing a graph, and is 0 between spells.
inline std::atomic<std::uint64_t> capture_spell = 0;
inline bool is_capturing() { return capture_spell != 0; }

/// A context that the application has used.
struct Gpu : std::enable_shared_from_this<Gpu> {
    Gpu(CUcontext handle, CUdevice its_device) : context(handle), device(its_device) {}

    const CUcontext context;
    const CUdevice device;
    /// Set once the worker is ready. It stays alive for as long as a section that has seen it.
    std::atomic<Worker*> worker = nullptr;
    std::shared_ptr<Worker> worker_owner;
    std::atomic<bool> has_tried_worker = false;
    /// Whether work may have been submitted. Starting a worker guards it.
    bool has_begun = false;
    std::atomic<CopyResources*> copy_resources = nullptr;
    std::unique_ptr<CopyResources> copy_resources_owner;
    /// How many streams it has besides the legacy one.
    std::atomic<std::size_t> other_streams = 0;
    /// Set for one that was seen coming from cuCtxCreate, and so will be seen ending. Its worker is its own.
    std::atomic<bool> was_created = false;
    /// Whether the credits know of every call. It is set under the mutex of the streams.
    std::atomic<bool> is_counted = false;
    Credits credits;
};

struct Stream : std::enable_shared_from_this<Stream> {
    Stream(std::shared_ptr<Gpu> owner, CUstream given, StreamKind its_kind, bool was_seen)
        : gpu(std::move(owner)), handle(given), kind(its_kind), is_known(was_seen), may_queue(was_seen) {
        if (kind != StreamKind::legacy) ++gpu->other_streams;
    }

    /// Null until a call is first to be queued.
    [[nodiscard]] std::shared_ptr<Timeline> held_timeline() const;
    /// Hands its queued commands to the driver. False if the deadline came first, or the worker has ended.
    bool flush(Time deadline = never) const;
    /// Its last command's number, if the context has no work but blocking uploads that are queued here.
    [[nodiscard]] std::optional<std::uint64_t> last_if_only_writing() const;
    /// This thread's blocking copy, which followed that command, is to count as ended.
    void note_all_but_done(std::uint64_t before);

    [[nodiscard]] bool may_be_captured() const {
        const std::uint64_t spell = capture_spell;
        return spell != 0 && captured_in == spell;
    }

    const std::shared_ptr<Gpu> gpu;
    const CUstream handle;
    const StreamKind kind;
    /// Set for the legacy stream, and for one that was seen being created, and so will be seen being
    /// destroyed. Any other may be one that Sluice has lent out, and on which it signals as soon as the
    /// borrower's call returns.
    std::atomic<bool> is_known;
    std::atomic<bool> may_queue;
    std::atomic<bool> has_attributes = false;
    std::atomic<std::uint64_t> captured_in = 0;
    /// The last such copy, until a direct call follows it.
    std::atomic<std::uint64_t> writes_through = no_number;
    /// Set once the handle no longer means this stream.
    std::atomic<bool> is_gone = false;
    /// It stays alive for as long as a section that has seen it.
    std::atomic<Timeline*> timeline = nullptr;
    std::shared_ptr<Timeline> timeline_owner;

    // For the context's credits.
    std::atomic<bool> is_listed = false;
    alignas(cache_line) Credits::Account account;
    std::atomic<std::int64_t> calls_until_question = 0;
    /// The last command that is known to have run.
    std::atomic<std::uint64_t> idle_at = 0;
};

inline std::atomic<std::size_t> gpu_count = 0;

/// What a handle means on this thread, with that context current. Null if it means nothing without a context.
std::shared_ptr<Stream> hold_stream(CUcontext context, CUstream handle);
/// Null if it has not been used.
std::shared_ptr<Gpu> find_gpu(CUcontext context);
std::vector<std::shared_ptr<Gpu>> all_gpus();
std::shared_ptr<Worker> held_worker(const Gpu& gpu);

/// From now on, the context's credits know of every call.
void count_calls(Gpu& gpu);
/// How many need the counting to go on, though nothing may be queued. Each adds itself before count_calls.
inline std::atomic<std::uint32_t> need_counting = 0;
/// Counting slows direct calls by a few percent, so it ends if nothing has been queued since this was last
/// called.
void stop_counting_if_quiet();
/// Opens the stream's timeline, if its calls may be queued.
void prepare_to_queue(Stream& stream);

/// Hands every queued command of every context to the driver. It does not wait for the GPU.
void flush_all(Time deadline = never);
bool is_anything_queued();

/// The application has just created this stream in the current context.
void admit_stream(CUstream handle);
/// From now on its calls go direct.
void exclude_stream(CUstream handle);
/// Before the stream is destroyed.
void forget_stream(CUstream handle);
/// For a stream of the shim's own. `destroy` runs unless its context has ended, which it meanwhile cannot.
void forget_stream(Stream& stream, const std::function<void()>& destroy);
/// Before they end: that context, or with null the device's primary one.
void forget_context(CUcontext context, CUdevice device);
/// The workers of primary contexts have to be started again.
void drop_workers();

/// Returns whether that changed for this stream.
bool note_capture(CUstream stream, bool has_begun);
/// Before a call that may make the stream part of a capture. Until the spell ends, it is neither queued on
/// nor asked about.
void expect_capture(Stream& stream);

inline bool is_forced() { return runtime::shim_mode == runtime::ShimMode::force; }

/// Keeps the driver's refusal of a command whose call has returned, until another call reports it.
void keep_late_failure(Timeline& timeline, std::uint64_t number, CUresult result);

bool has_late_failures();
/// Reports one, once: of that stream, or with null of any stream of the context.
CUresult take_late_failure(CUcontext context, CUstream stream);

/// The same for the commands of a timeline, up to `last`.
CUresult take_late_failure(const Timeline& timeline, std::uint64_t last);
/// The handle now names another stream.
void detach_late_failures(CUstream stream);

}  // namespace sluice::shim
