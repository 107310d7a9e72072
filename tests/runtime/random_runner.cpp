#include <array>
#include <deque>
#include <random>

#include "random_lane.hpp"
#include "support/relay.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

class Runner {
public:
    Runner(const Program& program, Observations& observations)
        : program_(program), observations_(observations), relay_(program.threads) {
        std::array<CUevent, most_lanes> events{};
        for (std::size_t device = 0; device != program.devices; ++device) {
            Outsider& outsider = outsiders_.emplace_back(static_cast<int>(device));
            for (std::size_t lane = device; lane < program.lanes; lane += program.devices)
                events.at(lane) = outsider.event();
        }
        for (std::size_t device = 0; device != program.devices; ++device)
            sites_.emplace_back(client_, static_cast<int>(device));
        for (std::size_t i = 0; i != program.lanes; ++i)
            lanes_.emplace_back(sites_[i % program.devices], program.capacity_of(i), events.at(i));
        observations.operations.resize(program.operations.size());
        for (const Operation& operation : program.operations)
            relay_.add(operation.thread, operation.target.lane, operation.source.lane);
    }
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    ~Runner() {
        // This also waits for the callbacks.
        sluice_client_close(client_.handle(), patience_ns(), nullptr);
        // Each has made its context current above the one before.
        while (!outsiders_.empty()) outsiders_.pop_back();
    }

    void run_thread(std::size_t thread) {
        relay_.run(thread, [this](std::size_t index) {
            const Operation& operation = program_.operations[index];
            lanes_[operation.target.lane].perform(operation, lanes_[operation.source.lane],
                                                  observations_.operations[index]);
        });
    }

    void collect() const {
        for (const Lane& lane : lanes_) lane.collect(observations_);
    }

private:
    const Program& program_;
    Observations& observations_;
    Relay relay_;
    std::deque<Outsider> outsiders_;
    Client client_;
    std::deque<Site> sites_;
    std::deque<Lane> lanes_;
};

// Left alone, a worker keeps up with the threads and seldom sees a backlog.
void disturb_until_done(const std::future<void>& threads, std::uint64_t seed) {
    const auto is_running = [&] {
        return threads.wait_for(std::chrono::microseconds(500)) == std::future_status::timeout;
    };
    constexpr std::array delayed{"cuLaunchKernel",       "cuGraphLaunch",     "cuGraphInstantiateWithFlags",
                                 "cuStreamWriteValue64", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync",
                                 "cuMemsetD32Async",     "cuEventRecord",     "cuStreamWaitEvent"};
    for (std::mt19937_64 random(seed); is_running();) {
        // The pause holds one worker, and the hold whichever thread makes that call next.
        const WorkerPause pause(static_cast<int>(random() % 2));
        const tap::Hold hold(delayed.at(random() % delayed.size()), 1, 1);
        is_running();
    }
}

}  // namespace

Observations run_on_threads(const Program& program) {
    Observations observations;
    {
        Runner runner(program, observations);
        auto threads = std::async(std::launch::async, [&] {
            on_threads(program.threads, [&](std::size_t thread) { runner.run_thread(thread); });
        });
        disturb_until_done(threads, program.seed);
        threads.get();
        runner.collect();
    }
    return observations;
}

}  // namespace sluice::test
