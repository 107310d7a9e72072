#include "substitute.hpp"

#include "pacing.hpp"
#include "runtime/process/lifecycle.hpp"
#include "startup.hpp"
#include "workers/base/platform/heap.hpp"

namespace sluice::shim {
namespace {

constexpr std::chrono::microseconds time_to_run_dry{30};
constexpr std::uint32_t runs_per_refusal = 64;

}  // namespace

bool Substitute::make(Stream& own) {
    // Creating a stream waits for the GPU once the driver's first 32 or so are taken.
    constexpr std::size_t most_streams = 24;
    if (own.gpu->other_streams >= most_streams || runtime::has_had_clients || is_capturing()) return false;
    drop();
    const RealDriver& driver = real_driver();
    CUstream handle = nullptr;
    if (driver.event_create(&joint_, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return false;
    if (driver.stream_create(&handle, CU_STREAM_DEFAULT, 0) != CUDA_SUCCESS) {
        driver.event_destroy(joint_);
        return false;
    }
    admit_stream(handle);
    own_ = own.shared_from_this();
    stream_ = hold_stream(own.gpu->context, handle);
    prepare_to_queue(*stream_);
    return true;
}

bool Substitute::order(Stream& earlier, Stream& later) const {
    Credits& credits = earlier.gpu->credits;
    credits.begin_direct(2);
    const bool is_ordered =
        real_driver().event_record(joint_, earlier.handle) == CUDA_SUCCESS &&
        real_driver().stream_wait_event(later.handle, joint_, CU_EVENT_WAIT_DEFAULT) == CUDA_SUCCESS;
    credits.end_direct(&earlier, 1);
    credits.end_direct(&later, 1);
    return is_ordered;
}

bool Substitute::join(Stream& own) {
    if (own.has_attributes || own.gpu->worker == nullptr || (!is_forced() && spares_processor()))
        return false;
    if (refused_runs_ > 0 && --refused_runs_ > 0 && !is_forced()) return false;
    count_calls(*own.gpu);
    Credits& credits = own.gpu->credits;
    // Calls that were not counted are presumed to fill a queue, until the stream is seen idle.
    bool is_idle = false;
    spin_until([&] { return (is_idle = credits.refund_if_idle(own, true)) || credits.are_plentiful(); },
               time_to_run_dry);
    if (!credits.are_plentiful()) std::ignore = credits.is_working();
    // While another thread's launch is blocked on a full queue, so is making or destroying a stream.
    if (!credits.are_plentiful() || (own_.get() != &own && !make(own))) {
        refused_runs_ = runs_per_refusal;
        return false;
    }
    return is_entered_ = is_idle || order(own, *stream_);
}

void Substitute::join_back() {
    stream_->flush();
    // The program may know that the run has ended, and must then find its stream ready.
    if (stream_->is_gone || stream_->gpu->credits.refund_if_idle(*stream_)) return;
    const Entered entered(stream_->gpu->context);
    order(*stream_, *own_);
}

CUresult Substitute::take_late_failure() const {
    return stream_ ? shim::take_late_failure(stream_->gpu->context, stream_->handle) : CUDA_SUCCESS;
}

void Substitute::drop() {
    if (!stream_ || runtime::is_forked) return;
    const platform::WaitForMemory patient;
    leave();
    forget_stream(*stream_, [this] {
        if (is_exiting || !stream_->gpu->credits.are_plentiful()) return;
        const Entered entered(stream_->gpu->context);
        real_driver().stream_destroy(stream_->handle);
        real_driver().event_destroy(joint_);
    });
    own_ = stream_ = nullptr;
}

}  // namespace sluice::shim
