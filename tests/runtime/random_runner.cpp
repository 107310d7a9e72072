#include <sluice/scope.hpp>

#include <array>
#include <atomic>
#include <deque>
#include <random>
#include <thread>

#include "random_program.hpp"
#include "support/outsider.hpp"
#include "support/rig.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

// Belongs to one thread at a time: the one whose operation is next.
struct Lane {
    Lane(const Client& client, int index, std::uint32_t capacity, CUevent own_event)
        : device(client.device(index)),
          module(device.load_module_file(module_path())),
          stream(device.stream({.capacity = capacity})),
          group(client.group()),
          event(own_event) {
        group.copy(Parameter{0}, Parameter{1})
            .launch(stir, some_threads, Parameter{0}, Parameter{2}, Parameter{3})
            .copy(Parameter{4}, Parameter{0});
        for (std::size_t slot = 0; slot != slot_count; ++slot) replace(slot, 0, false);
    }

    void replace(std::size_t slot, Word value, bool in_order) {
        Buffer<Word>& buffer = slots.at(slot);
        if (in_order) stream.free(std::move(buffer));
        buffer = {};
        if (slot == pinned_slot) {
            buffer = device.allocate_pinned<Word>(slot_words);
        } else {
            buffer = in_order ? stream.allocate<Word>(slot_words) : device.allocate<Word>(slot_words);
        }
        last = stream.fill(buffer, value);
    }

    Device device;
    Module module;
    Stream stream;
    Group group;
    CUevent event;
    Buffer<Word> counter = device.allocate<Word>(1);
    Kernel digest = module.kernel("digest_257");
    Kernel stir = module.kernel("stir");
    Kernel combine = module.kernel("combine");
    std::array<Buffer<Word>, slot_count> slots;
    Ticket last;
};

class Runner {
public:
    explicit Runner(const Program& program)
        : program_(program), observations_(program.operations.size()), items_(program.operations.size()) {
        constexpr std::array capacities{3U, 50U, 4096U};
        for (std::size_t device = 0; device != program.devices; ++device) {
            Outsider& outsider = outsiders_.emplace_back(static_cast<int>(device));
            for (std::size_t lane = device; lane < program.lanes; lane += program.devices)
                events_.at(lane) = outsider.event();
        }
        for (std::size_t i = 0; i != program.lanes; ++i) {
            lanes_.emplace_back(client_, static_cast<int>(i % program.devices),
                                capacities.at((program.seed / 3 + i) % 3), events_.at(i));
        }
    }
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    ~Runner() {
        sluice_client_close(client_.handle(), patience_ns(), nullptr);
        // Each has made its context current above the one before.
        while (!outsiders_.empty()) outsiders_.pop_back();
    }

    [[nodiscard]] std::uint64_t commands() const {
        std::uint64_t total = 0;
        for (const Lane& lane : lanes_) total += lane.stream.counters().queued;
        return total;
    }

    // Each thread walks the whole program, counting the turns of each lane, and performs its own part.
    void run_thread(std::size_t thread) {
        std::array<std::size_t, most_lanes> turns{};
        try {
            for (std::size_t i = 0; i != program_.operations.size(); ++i) {
                const Operation& operation = program_.operations[i];
                const std::size_t own = operation.target.lane;
                const std::size_t other = operation.source.lane;
                const bool is_mine = operation.thread == thread;
                if (is_mine) {
                    if (!await_turn(own, turns.at(own)) || !await_turn(other, turns.at(other))) return;
                    perform(operation, observations_[i], items_[i]);
                }
                ++turns.at(own);
                if (other != own) ++turns.at(other);
                if (is_mine) pass_turn(own);
                if (is_mine && other != own) pass_turn(other);
            }
        } catch (...) {
            failed_ = true;
            for (std::size_t lane = 0; lane != most_lanes; ++lane) pass_turn(lane);
            throw;
        }
    }

    Observations collect() {
        for (const Lane& lane : lanes_) {
            for (std::size_t slot = 0; slot != pinned_slot; ++slot) {
                lane.stream.download(observations_.emplace_back(slot_words), lane.slots.at(slot));
            }
            finish(lane.stream);
            const std::span<Word> pinned = lane.slots[pinned_slot].host();
            observations_.emplace_back(pinned.begin(), pinned.end());
        }
        for (std::size_t i = 0; i != items_.size(); ++i) {
            const Operation& operation = program_.operations[i];
            throw_unless(operation.action != Action::download_counted || items_[i] == operation.items(),
                         "a counted download reported the wrong count");
        }
        return std::move(observations_);
    }

private:
    bool await_turn(std::size_t lane, std::size_t turn) {
        for (std::size_t now = turns_.at(lane); now != turn && !failed_; now = turns_.at(lane)) {
            turns_.at(lane).wait(now);
        }
        return !failed_;
    }

    void pass_turn(std::size_t lane) {
        ++turns_.at(lane);
        turns_.at(lane).notify_all();
    }

    void perform(const Operation& operation, Words& observed, std::uint64_t& items) {
        Lane& lane = lanes_[operation.target.lane];
        Lane& lender = lanes_[operation.source.lane];
        const Stream& stream = lane.stream;
        const auto target =
            lane.slots.at(operation.target.slot).subview(operation.target.first, operation.count);
        const auto source =
            lender.slots.at(operation.source.slot).subview(operation.source.first, operation.count);
        const auto count = static_cast<Word>(operation.count);
        const Shape shape{1 + operation.value % 2, 8 * (1 + operation.value % 3)};

        const auto rows = [&](bool to_rows, bool from_rows) {
            return Box{operation.row_width(),
                       operation.rows(),
                       1,
                       {to_rows ? row_pitch : 0},
                       {from_rows ? row_pitch : 0}};
        };
        const auto fill_raw = [address = reinterpret_cast<CUdeviceptr>(target.data()),
                               value = operation.value, count](CUstream raw) {
            static const auto fill = SLUICE_REAL(cuMemsetD32Async, 3020);
            must(fill(address, value, count, raw));
        };
        switch (operation.action) {
            case Action::stir:
                lane.last = stream.launch(lane.stir, shape, target, count, operation.value);
                break;
            case Action::combine:
                lane.last = stream.launch(lane.combine, shape, target, source, count);
                break;
            case Action::copy:
                lane.last = stream.copy(target, source);
                break;
            case Action::fill:
                lane.last = stream.fill(target, operation.value);
                break;
            case Action::upload:
                lane.last = stream.upload(target, noise_words(count, operation.value));
                break;
            case Action::download:
                observed.resize(count);
                lane.last = stream.download(observed, target);
                break;
            case Action::download_and_wait:
                observed.resize(count);
                throw_unless(stream.download(target).fetch(observed, patience()), "a result never came");
                break;
            case Action::download_counted:
                observed.resize(count);
                stream.fill(lane.counter, static_cast<Word>(operation.items()));
                lane.last = stream.download_counted(observed, target, lane.counter, items);
                break;
            case Action::upload_rows:
                lane.last = stream.upload(target, noise_words(count, operation.value), rows(true, false));
                break;
            case Action::download_rows:
                observed.resize(count);
                lane.last = stream.download(observed, target, rows(false, true));
                break;
            case Action::copy_rows:
                lane.last = stream.copy(target, source, rows(true, true));
                break;
            case Action::stir_many: {
                const Word each_count = count / static_cast<Word>(operation.launches());
                lane.last = stream.launch_many(lane.stir, operation.launches(), shape,
                                               each(target, each_count), each_count, operation.value);
                break;
            }
            case Action::digest: {
                Payload<257> payload{};
                std::ranges::copy(noise(sizeof payload, operation.value), payload.bytes);
                lane.last = stream.launch(lane.digest, one_thread, target, payload);
                break;
            }
            case Action::group: {
                const Words sent = noise_words(count, operation.value);
                observed.resize(count);
                lane.last = stream.submit(lane.group, target, std::span(sent), count, operation.value,
                                          std::span(observed));
                break;
            }
            case Action::fill_by_call:
                lane.last = stream.call(fill_raw);
                break;
            case Action::fill_by_loan: {
                Loan loan = stream.borrow(patience());
                fill_raw(loan.raw());
                lane.last = loan.give_back();
                break;
            }
            case Action::fill_by_scope: {
                Scope scope(stream, patience());
                fill_raw(CU_STREAM_LEGACY);
                lane.last = scope.leave();
                break;
            }
            case Action::timestamp:
                lane.last = stream.timestamp();
                break;
            case Action::clear:
                lane.last = stream.clear();
                break;
            case Action::mark:
                lane.last = stream.mark();
                break;
            case Action::replace_in_order:
            case Action::replace_safely:
                lane.replace(operation.target.slot, operation.value,
                             operation.action == Action::replace_in_order);
                break;
            case Action::borrow:
                borrow(lane, lender, target, source, operation.value);
                lender.last = lender.stream.wait_for(lane.last);
                break;
            case Action::borrow_and_replace:
                borrow(lane, lender, target, source, operation.value);
                lender.replace(operation.source.slot, operation.value, false);
                break;
        }
    }

    static void borrow(Lane& lane, const Lane& lender, const BufferView<Word>& target,
                       const BufferView<Word>& source, Word choice) {
        const Ticket ready = choice % 2 == 0 ? lender.stream.mark() : lender.last;
        if (choice % 5 == 0) {
            throw_unless(ready.record_event(lender.event, patience()), "an event was never recorded");
            lane.stream.wait_for(lender.event);
        } else {
            lane.stream.wait_for(ready);
        }
        lane.last = lane.stream.copy(target, source);
    }

    const Program& program_;
    Observations observations_;
    std::vector<std::uint64_t> items_;
    std::deque<Outsider> outsiders_;
    std::array<CUevent, most_lanes> events_{};
    Client client_;
    std::vector<Lane> lanes_;
    std::array<std::atomic<std::size_t>, most_lanes> turns_{};
    std::atomic<bool> failed_ = false;
};

}  // namespace

Observations run_on_threads(const Program& program, std::uint64_t& commands) {
    Runner runner(program);
    auto threads = std::async(std::launch::async, [&] {
        on_threads(program.threads, [&](std::size_t thread) { runner.run_thread(thread); });
    });

    // Left alone, a worker keeps up with these threads and seldom sees a backlog.
    const auto is_running = [&] {
        return threads.wait_for(std::chrono::microseconds(500)) == std::future_status::timeout;
    };
    constexpr std::array delayed{"cuLaunchKernel",       "cuGraphLaunch",     "cuGraphInstantiateWithFlags",
                                 "cuStreamWriteValue64", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync",
                                 "cuMemsetD32Async",     "cuEventRecord",     "cuStreamWaitEvent"};
    for (std::mt19937_64 random(program.seed); is_running();) {
        // The pause holds one worker, and the hold whichever thread makes that call next.
        const WorkerPause pause(static_cast<int>(random() % 2));
        const tap::Hold hold(delayed.at(random() % delayed.size()), 1, 1);
        is_running();
    }
    threads.get();
    Observations observations = runner.collect();
    commands += runner.commands();
    return observations;
}

}  // namespace sluice::test
