#pragma once

#include "workers/device/rest.hpp"
#include "workers/device/worker.hpp"

namespace sluice {

/// The worker's own thread. It only ever tries for a stream, so a caller that is held up in the driver delays
/// only the stream that it holds.
class WorkerLoop {
public:
    explicit WorkerLoop(Worker& worker) : worker_(worker), resources_(*worker.resources_), rest_(worker) {}

    void run();

private:
    struct Active {
        std::shared_ptr<Timeline> timeline;
        /// Until when its present commands are left to its caller; unset while it has none.
        Time lingers_until{};
        /// Set if it was left to its callers in the last round.
        Time left_until{};
        bool is_over = false;
    };

    void stand_back();

    bool take_in();
    bool serve_all();
    bool serve_one(Active& active);
    [[nodiscard]] Time attended_until(const IssueRight& right) const;
    static Time linger(Active& active);
    [[nodiscard]] bool is_needed() const;
    void read_mail();
    void check_for_fault();
    void end(Status reason);

    Worker& worker_;
    DeviceResources& resources_;
    Rest rest_;
    /// Streams with commands that are not retired, most urgent first, and those that will join them.
    std::vector<Active> active_;
    std::vector<std::shared_ptr<Timeline>> arrivals_;
    /// Closed streams whose driver resources are yet to go.
    std::vector<std::shared_ptr<Timeline>> closed_;
    Time next_fault_check_;
    Time shared_until_;
    bool has_left_any_ = false;
};

}  // namespace sluice
