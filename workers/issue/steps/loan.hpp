#pragma once

#include <atomic>

#include "workers/base/status.hpp"
#include "workers/stream/queue/entry.hpp"

namespace sluice {

/// The attachment of an ir::Lend. It can be released before it is returned, if the device is lost.
class Loan : public Attachment {
public:
    /// What other code puts on the stream cannot be counted, so it is priced by its time, up to all the
    /// credits that a stream has.
    static constexpr std::uint32_t unknown_cost = 0;
    static constexpr std::uint32_t most_cost = 96;

    explicit Loan(std::uint32_t cost = unknown_cost) : presumed_cost(cost) {}

    /// The issuer: all before the command has been issued, and the stream is now the other code's. It must be
    /// brief.
    virtual void begin() = 0;

    /// Any thread, once. It must then call the worker.
    void note_returned(Status outcome) {
        outcome_ = std::move(outcome);
        is_returned_ = true;
    }

    /// Null until it has been returned.
    [[nodiscard]] const Status* outcome() const { return is_returned_ ? &outcome_ : nullptr; }

    /// In entries of a hardware queue. It may be raised until the loan is returned.
    std::uint32_t presumed_cost;

protected:
    ~Loan() = default;

private:
    Status outcome_;
    std::atomic<bool> is_returned_ = false;
};

}  // namespace sluice
