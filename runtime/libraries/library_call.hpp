// The command that has a helper thread call cuFFT or cuBLAS in its turn, while the stream is parked.
#pragma once

#include "runtime/memory/transfers.hpp"
#include "runtime/objects/argument.hpp"
#include "workers/issue/steps/loan.hpp"

namespace sluice::runtime {

/// Owned by its command and by the thread that runs it, either of which may be done first.
class LibraryCall : public Loan {
public:
    LibraryCall(const LibraryCall&) = delete;
    LibraryCall& operator=(const LibraryCall&) = delete;

    void begin() final;
    void release() noexcept final;

protected:
    /// `cost` is how many entries of a hardware queue the call is expected to take.
    LibraryCall(const Stream& stream, std::uint32_t cost) : Loan(cost), timeline_(stream.timeline) {}
    virtual ~LibraryCall() = default;

    /// On a helper thread, with the context current. `turn` names this command.
    virtual Status run(const LastUse& turn) = 0;

private:
    Status run_guarded() noexcept;

    const std::shared_ptr<Timeline> timeline_;
    std::atomic<int> owners_ = 1;
};

/// What a library reads or writes: a range of a buffer that has been checked.
struct Operand {
    Range range;
    std::uint64_t size = 0;

    [[nodiscard]] void* pointer() const { return reinterpret_cast<void*>(range.address()); }
    [[nodiscard]] bool overlaps(const Operand& other) const {
        return size > 0 && other.size > 0 && range.address() < other.range.address() + other.size &&
               other.range.address() < range.address() + size;
    }
    [[nodiscard]] ir::Region on_host() const {
        return range.is_pinned() ? host_region(range.host(), size) : ir::Region{};
    }
};

Expected<Operand> find_operand(const Attempt& attempt, const char* name, const Argument& place,
                               std::uint64_t size, std::uint64_t alignment);

/// The bytes of a real number, for one of the interface's precisions.
Expected<std::uint64_t> real_bytes_of(std::int32_t precision);

/// Submits one drafted call, or releases it.
Taken try_submit_call(const Attempt& attempt, Expected<Transfer> drafted);

}  // namespace sluice::runtime
