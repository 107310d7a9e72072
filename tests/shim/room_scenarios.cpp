// However a held stream is filled, the worker never blocks on it, and a later call can release it.
#include <cudaTypedefs.h>

#include <array>

#include "tapped.hpp"

namespace sluice::test {
namespace {

/// More than a hardware queue takes.
constexpr int overfull = 1500;

// The worker finds each launch alone.
void a_slow_caller_fills_a_held_stream() {
    const auto launch_kernel = look_up<PFN_cuLaunchKernel_v4000>("cuLaunchKernel", 12000);
    CUfunction step = test_kernel("step");
    Busy busy;
    Word* state = busy.tally.word();
    Barrier barrier(busy.stream);
    const tap::Count launches("cuLaunchKernel");
    for (std::uint64_t made = 1; made <= 1000; ++made) {
        Word value = busy.tally.next_value();
        std::array<void*, 2> values{&state, &value};
        SLUICE_MUST(launch_kernel(step, 1, 1, 1, 1, 1, 1, 0, busy.stream, values.data(), nullptr));
        await([&] { return launches.total() == made; }, "the launch reaches the driver");
    }
    expect(launches.total() > launches.by_this_thread(), "the worker made some of the launches");
    barrier.lift();
    busy.tally.check(busy.stream);
}

/// `submit` makes one call. Its thread blocks in the driver, as it would without the shim.
void overfill(Busy& busy, const std::function<void()>& submit) {
    Barrier barrier(busy.stream);
    Caller caller([&] {
        for (int made = 0; made != overfull; ++made) submit();
    });
    caller.await_standstill();
    expect(!caller.has_returned(), "the caller waits for room");
    barrier.lift();
    caller.join();
    busy.tally.check(busy.stream);
}

void launches_overfill_a_held_stream() {
    Busy busy;
    overfill(busy, [&] { busy.tally.advance(busy.stream, 1); });
}

void downloads_overfill_a_held_stream() {
    const PinnedWords seen(allocate_pinned(1));
    Busy busy;
    const auto copy = look_up<PFN_cuMemcpyDtoHAsync_v3020>("cuMemcpyDtoHAsync", 12000);
    overfill(busy, [&] {
        SLUICE_MUST(copy(seen.get(), address_of(busy.tally.word()), sizeof(Word), busy.stream));
    });
    expect_equal(*seen, busy.tally.expected(), "the downloaded word");
}

void large_arguments_overfill_a_held_stream() {
    CUfunction digest = test_kernel("digest_4096");
    Busy busy;
    Word* state = busy.tally.word();
    Payload<4096> payload{};
    std::array<void*, 2> values{&state, &payload};
    overfill(busy, [&] {
        SLUICE_MUST(launch(busy.stream, digest, values.data()));
        busy.tally.note_write(mix_bytes(busy.tally.expected(), payload.bytes, sizeof payload));
    });
}

// Direct calls take most of the queue, so that few launches may be accepted.
void direct_calls_and_launches_overfill_a_held_stream() {
    Busy busy;
    int made = 0;
    overfill(busy, [&] {
        if (made++ % 10 < 7)
            return launch_host_function(
                busy.stream, [](void*) {}, nullptr);
        busy.tally.advance(busy.stream, 1);
    });
}

// All that the shim accepts is still queued when the worker starts on it.
void a_backlog_overfills_a_held_stream() {
    Busy busy;
    Barrier barrier(busy.stream);
    tap::Hold worker("cuLaunchKernel");
    std::atomic<int> accepted = 0;
    Caller caller([&] {
        for (; accepted != overfull; ++accepted) busy.tally.advance(busy.stream, 1);
    });
    expect(worker.wait_until_held(), "the worker makes a launch");
    await([&] { return accepted >= 400; }, "a burst is accepted while the worker is held");
    caller.await_standstill();
    worker.release();
    await([&] { return accepted >= 750; }, "the caller goes on while the driver has room");
    caller.await_standstill();
    barrier.lift();
    caller.join();
    busy.tally.check(busy.stream);
}

}  // namespace

std::vector<Scenario> room_scenarios() {
    return {{"slow_caller", a_slow_caller_fills_a_held_stream},
            {"overfull_launches", launches_overfill_a_held_stream},
            {"overfull_downloads", downloads_overfill_a_held_stream},
            {"overfull_arguments", large_arguments_overfill_a_held_stream},
            {"overfull_mixed", direct_calls_and_launches_overfill_a_held_stream},
            {"overfull_backlog", a_backlog_overfills_a_held_stream}};
}

}  // namespace sluice::test
