#pragma once

#include <atomic>
#include <optional>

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

    /// The issuer, if it `is_brief`: runs the code as part of its batch, which then needs no signal here.
    /// Nothing if the stream has to be lent after all. `number` is the command's.
    virtual std::optional<Status> run_in_batch(std::uint64_t /*number*/) { return std::nullopt; }

    /// The issuer: all before the command has been issued, and the stream is now the other code's. It must be
    /// brief.
    virtual void begin() = 0;

    /// Any thread. It must then call the worker.
    void note_returned(Status outcome) {
        outcome_ = std::move(outcome);
        stage_ = Stage::returned;
    }

    /// The issuer: null until it has been returned. From then on it cannot be renewed.
    const Status* take_back() {
        return stage_ == Stage::taken_back || leave_returned(Stage::taken_back) ? &outcome_ : nullptr;
    }

    /// Whoever returned it has the stream again, unless the issuer has been first.
    bool try_to_renew() { return leave_returned(Stage::lent); }

    /// In entries of a hardware queue. It may be raised until the loan is returned.
    std::uint32_t presumed_cost;
    /// Set for code of Sluice's own that will probably not wait.
    bool is_brief = false;

protected:
    ~Loan() = default;

private:
    enum class Stage { lent, returned, taken_back };

    bool leave_returned(Stage next) {
        Stage expected = Stage::returned;
        return stage_ == expected && stage_.compare_exchange_strong(expected, next);
    }

    Status outcome_;
    std::atomic<Stage> stage_ = Stage::lent;
};

}  // namespace sluice
