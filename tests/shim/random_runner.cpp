#include "random_runner.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <thread>
#include <utility>

#include "scenario.hpp"
#include "support/relay.hpp"

namespace sluice::test::random_calls {
namespace {

void choose_device(int device) {
    thread_local int chosen = -1;
    if (std::exchange(chosen, device) != device) use_device_on_this_thread(device);
}

void nap(Word value) { std::this_thread::sleep_for(std::chrono::microseconds(value % 200)); }

/// Belongs to one thread at a time: the one whose operation is next.
struct Lane {
    Lane(std::size_t index, std::size_t devices)
        : device(static_cast<int>(index % devices)), rank(index / devices) {
        enter();
        open_stream();
        event.reset(make_event());
        words.reset(allocate_device(lane_words));
        fill_bytes(stream(), words.get(), 0, sizeof(LaneWords));
    }
    ~Lane() { enter(); }

    void enter() const { choose_device(device); }
    [[nodiscard]] Stream stream() const { return owner ? owner.get() : legacy_stream(); }
    void open_stream() {
        if (rank != 0) owner.reset(make_stream(rank == 1 ? Blocking::yes : Blocking::no));
    }

    /// Leaves this lane's device current.
    void follow(const Lane& leader) const {
        leader.enter();
        // The legacy stream and a blocking one are ordered without events.
        if (device == leader.device && rank <= 1 && leader.rank <= 1) return;
        record(leader.stream(), leader.event.get());
        enter();
        wait_for(stream(), leader.event.get());
    }

    /// For a call on the legacy stream, which a non-blocking one is not ordered against.
    void in_turn(const std::function<void()>& call) const {
        if (rank > 1) SLUICE_MUST(synchronize(stream()));
        call();
        if (rank > 1) SLUICE_MUST(synchronize(legacy_stream()));
    }

    void replace_memory() {
        enter();
        DeviceWords fresh(allocate_device(lane_words));
        copy_on_device(stream(), fresh.get(), words.get(), lane_words);
        words = std::move(fresh);
    }

    int device;
    std::size_t rank;
    OwnedStream owner;
    OwnedEvent event;
    DeviceWords words;
};

class Runner {
public:
    explicit Runner(const Program& program) : program_(program), relay_(program.threads) {
        std::fill_n(seen_.get(), rows_ * lane_words, 0);
        for (std::size_t index = 0; index != program.lanes; ++index)
            lanes_.emplace_back(index, program.devices);
        for (const Operation& each : program.operations) relay_.add(each.thread, each.lane, each.other_lane);
    }
    ~Runner() {
        lanes_.clear();
        choose_device(0);
    }

    void run_thread(std::size_t thread) {
        relay_.run(thread, [this](std::size_t index) { perform(index); });
    }

    Downloads collect() {
        for (std::size_t row = program_.operations.size(); const Lane& lane : lanes_) {
            lane.enter();
            download(lane.stream(), &seen_.get()[row++ * lane_words], lane.words.get(), lane_words);
        }
        for (std::size_t device = 0; device != program_.devices; ++device) {
            lanes_[device].enter();
            SLUICE_MUST(synchronize_device());
        }
        Downloads downloads(rows_);
        for (std::size_t row = 0; row != rows_; ++row)
            std::copy_n(&seen_.get()[row * lane_words], lane_words, downloads[row].begin());
        return downloads;
    }

private:
    void perform(std::size_t index) {
        const Operation& operation = program_.operations[index];
        Lane& lane = lanes_[operation.lane];
        lane.enter();
        change(lane, operation, index);
        if (operation.sequel == Sequel::none) return;
        lane.enter();
        Word* const pinned = &seen_.get()[index * lane_words];
        if (operation.sequel >= Sequel::blocking_read) {
            LaneWords pageable{};
            Word* const to = index % 2 == 0 ? pinned : pageable.data();
            lane.in_turn([&] {
                if (operation.sequel == Sequel::pitched_read)
                    return gather_words(to, lane.words.get(), lane_words / 2);
                read_words(to, lane.words.get(), lane_words);
            });
            if (index % 2 != 0) std::ranges::copy(pageable, pinned);
            return;
        }
        download(lane.stream(), pinned, lane.words.get(), lane_words);
        if (operation.sequel == Sequel::download_and_echo)
            upload(lane.stream(), lane.words.get(), pinned + 1, lane_words - 1);
    }

    void change(Lane& lane, const Operation& operation, std::size_t index) {
        Lane& lender = lanes_[operation.other_lane];
        Word* const target = lane.words.get() + operation.place;
        switch (operation.action) {
            case Action::launch:
                for (Word i = 0; i != operation.launches; ++i)
                    SLUICE_MUST(launch_step(lane.stream(), target, operation.value + i));
                return;
            case Action::fill:
                return fill_bytes(lane.stream(), target, static_cast<unsigned char>(operation.value),
                                  written_words * sizeof(Word));
            case Action::upload: {
                auto pageable = operation.uploaded();
                upload(lane.stream(), target, pageable.data(), pageable.size());
                return explicit_bzero(pageable.data(), sizeof pageable);
            }
            case Action::copy:
                return copy_on_device(lane.stream(), target + lane_words / 2, target, 1);
            case Action::blocking_fill:
                return lane.in_turn([&] {
                    fill_bytes_blocking(target, static_cast<unsigned char>(operation.value),
                                        written_words * sizeof(Word));
                });
            case Action::blocking_upload:
                return lane.in_turn([&] { write_words(target, operation.uploaded().data(), written_words); });
            case Action::blocking_scatter:
                return lane.in_turn(
                    [&] { scatter_words(target, operation.uploaded().data(), written_words); });
            case Action::blocking_copy:
                return lane.in_turn([&] { copy_blocking(target + lane_words / 2, target, 1); });
            case Action::borrow:
                borrow(lane, lender, operation.place, index);
                return lender.follow(lane);
            case Action::borrow_and_free:
                borrow(lane, lender, operation.place, index);
                return lender.replace_memory();
            case Action::replace_memory:
                return lane.replace_memory();
            case Action::replace_stream:
                // These two rely on their implicit order, which a destroyed stream need not keep.
                if (lane.rank <= 1) return;
                record(lane.stream(), lane.event.get());
                lane.open_stream();
                return wait_for(lane.stream(), lane.event.get());
            case Action::synchronize_stream:
                return SLUICE_MUST(synchronize(lane.stream()));
            case Action::synchronize_event:
                record(lane.stream(), lane.event.get());
                return SLUICE_MUST(synchronize(lane.event.get()));
            case Action::delay_thread:
                return nap(operation.value);
            case Action::delay_stream:
                return launch_host_function(
                    lane.stream(),
                    [](void* value) { nap(static_cast<Word>(reinterpret_cast<std::uintptr_t>(value))); },
                    reinterpret_cast<void*>(std::uintptr_t{operation.value}));
        }
    }

    void borrow(const Lane& lane, const Lane& lender, std::size_t place, std::size_t index) {
        if (lane.device == lender.device) {
            lane.follow(lender);
            return copy_on_device(lane.stream(), lane.words.get() + place, lender.words.get() + place,
                                  borrowed_words);
        }
        // Not all devices are peers.
        Word* const pinned = &in_transit_.get()[index * borrowed_words];
        lender.enter();
        download(lender.stream(), pinned, lender.words.get() + place, borrowed_words);
        lane.follow(lender);
        upload(lane.stream(), lane.words.get() + place, pinned, borrowed_words);
    }

    const Program& program_;
    Relay relay_;
    std::size_t rows_ = program_.operations.size() + program_.lanes;
    PinnedWords seen_{allocate_pinned(rows_ * lane_words)};
    PinnedWords in_transit_{allocate_pinned(rows_ * borrowed_words)};
    std::deque<Lane> lanes_;
};

}  // namespace

Downloads run_on_threads(const Program& program) {
    Runner runner(program);
    std::vector<std::thread> threads;
    threads.reserve(program.threads);
    for (std::size_t thread = 0; thread != program.threads; ++thread)
        threads.emplace_back(&Runner::run_thread, &runner, thread);
    for (std::thread& thread : threads) thread.join();
    return runner.collect();
}

}  // namespace sluice::test::random_calls
