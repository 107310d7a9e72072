#include "runtime/libraries/library_call.hpp"

#include "runtime/libraries/loader.hpp"
#include "runtime/process/waiting.hpp"
#include "workers/base/threading/thread_pool.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::runtime {

void LibraryCall::begin() {
    ++owners_;
    try {
        static auto* const helpers = new ThreadPool("sluice-library");
        helpers->post([this] {
            give_back(run_guarded(), timeline_->hub().doorbell);
            release();
        });
    } catch (const std::exception&) {
        --owners_;
        give_back({Code::no_memory, "no thread could be started for the library"}, timeline_->hub().doorbell);
    }
}

void LibraryCall::release() noexcept {
    if (--owners_ == 0) delete this;
}

Status LibraryCall::run_guarded() noexcept {
    try {
        const LibraryUse use;
        SLUICE_TRY(use.status());
        const NoWaiting rule(NoWaiting::Who::queued_function);
        const ContextScope scope(timeline_->hub().context());
        SLUICE_TRY(scope.status());
        const trace::Span span("FFT or GEMM", timeline_->id);
        // A stream is lent only when all before the loan has been issued.
        return run({timeline_, timeline_->issued() + 1});
    } catch (const std::bad_alloc&) {
        return Status(Code::no_memory);
    } catch (...) {
        return Status(Code::internal_error);
    }
}

Expected<Operand> find_operand(const Attempt& attempt, const char* name, const Argument& place,
                               std::uint64_t size, std::uint64_t alignment) {
    if (place.buffer == 0)
        return failure(Code::invalid_argument, name, " is not in a buffer: upload it to one first");
    auto range = find_range(attempt.section, attempt.stream, place.buffer, place.offset, size);
    if (!range.ok()) return prefixed(range.status(), name, ": ");
    if (range->address() % alignment != 0) {
        return failure(Code::invalid_argument, name, ", at offset ", place.offset, ", must be aligned to ",
                       alignment, " bytes");
    }
    SLUICE_TRY(order_after_last_use(attempt.stream, *range));
    return Operand{*range, size};
}

Expected<std::uint64_t> real_bytes_of(std::int32_t precision) {
    if (precision == 0 || precision == 1) return precision == 0 ? sizeof(float) : sizeof(double);
    return failure(Code::invalid_argument, "the precision is ", precision,
                   ": give SLUICE_FLOAT32 or SLUICE_FLOAT64");
}

Taken try_submit_call(const Attempt& attempt, Expected<Transfer> drafted) {
    if (!drafted.ok()) return drafted.status();
    const auto release = [](Attachment* call) { call->release(); };
    std::unique_ptr<Attachment, decltype(release)> call(drafted->draft.attachment, release);
    Timeline& timeline = *attempt.stream.timeline;
    const std::uint64_t number = attempt.stream.client->pending_writes.submit_writing(
        drafted->written(), timeline,
        [&] { return timeline.try_submit(drafted->draft.command, call.get()); });
    if (number != no_room) std::ignore = call.release();
    return number;
}

}  // namespace sluice::runtime
