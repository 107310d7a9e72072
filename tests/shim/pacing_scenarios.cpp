// Programs that the shim must not slow down or change, and that it should therefore mostly leave alone.
#include <vector>

#include "driver_calls.hpp"

namespace sluice::test {

void short_runs_and_alternating_streams_are_right() {
    const OwnedStream first(make_stream(Blocking::no));
    const OwnedStream second(make_stream(Blocking::no));
    Tally one;
    Tally other;
    for (int round = 0; round != 1000; ++round) {
        one.advance(first.get(), 5);
        one.check(first.get());
    }
    for (int round = 0; round != 3000; ++round) {
        one.advance(first.get(), 1);
        other.advance(second.get(), 1);
    }
    // After so many direct calls, the shim has to begin counting them again.
    one.advance(first.get());
    one.check(first.get());
    one.advance(first.get());
    one.check(first.get());
    other.check(second.get());
}

void streams_that_fork_and_join_are_right() {
    const OwnedStream main(make_stream(Blocking::no));
    const OwnedStream side(make_stream(Blocking::no));
    const OwnedEvent forked(make_event());
    const OwnedEvent joined(make_event());
    Tally shared;
    Tally own;
    for (int round = 0; round != 1500; ++round) {
        record(main.get(), forked.get());
        wait_for(side.get(), forked.get());
        own.advance(main.get(), 3);
        shared.advance(side.get(), 3);
        record(side.get(), joined.get());
        wait_for(main.get(), joined.get());
        shared.advance(main.get(), 1);
        if (round % 50 == 49) shared.check(main.get());
    }
    own.check(main.get());
}

void a_short_run_that_another_stream_ends_is_right() {
    const OwnedStream side(make_stream(Blocking::yes));
    const OwnedEvent last(make_event());
    Tally tally;
    for (int round = 0; round != 600; ++round) {
        tally.advance(legacy_stream(), 11);
        tally.advance(side.get(), 1);
        record(side.get(), last.get());
        succeed(synchronize(last.get()), "waiting for the round");
    }
    tally.check(legacy_stream());
}

void a_program_that_sleeps_in_its_waits_is_right() {
    SLUICE_MUST(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_BLOCKING_SYNC));
    Busy busy;
    busy.tally.advance(busy.stream, 50'000);
    busy.tally.check(busy.stream);
}

void a_stream_is_ready_once_its_last_event_is() {
    const OwnedEvent last(make_event());
    Busy busy;
    for (int round = 0; round != 200; ++round) {
        busy.tally.advance(busy.stream, 20);
        record(busy.stream, last.get());
        await([&] { return query(last.get()) == CUDA_SUCCESS; }, "the event is reached");
        succeed(query(busy.stream), "querying a stream whose last event has been reached");
    }
    busy.tally.check(busy.stream);
}

void many_streams_come_and_go() {
    Busy busy;
    std::vector<OwnedStream> streams;
    while (streams.size() != 300) {
        busy.tally.check(streams.empty() ? busy.stream : streams.back().get());
        busy.tally.advance(streams.emplace_back(make_stream(Blocking::no)).get(), 20);
        if (streams.size() % 2 == 0) streams[streams.size() - 2].reset();
    }
    busy.tally.check(streams.back().get());
}

}  // namespace sluice::test
