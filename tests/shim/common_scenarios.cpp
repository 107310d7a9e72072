// What a program may rely on under either API.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "scenario.hpp"

namespace sluice::test {
namespace {

void floods_keep_their_order() {
    Busy busy;
    // Longer than the driver's queue, so that running out of room is part of it.
    busy.tally.advance(busy.stream, 3000);
    busy.tally.check(busy.stream);
    busy.tally.advance(nullptr, 1500);
    busy.tally.check(nullptr);
    show("word", busy.tally.expected());
}

void threads_flood_their_own_streams() {
    std::vector<std::jthread> threads;
    for (const Blocking blocking : {Blocking::no, Blocking::yes, Blocking::no, Blocking::yes}) {
        threads.emplace_back([blocking] {
            use_device_on_this_thread();
            Busy busy(blocking);
            for (int round = 0; round != 4; ++round) {
                busy.tally.advance(busy.stream);
                busy.tally.check(busy.stream);
            }
        });
    }
}

void synchronous_copies_do_not_overtake() {
    Busy busy(Blocking::yes);
    for (Word round = 0; round != 5; ++round) {
        expect_equal(read_word(busy.tally.word()), busy.tally.expected(), "a synchronous read");
        busy.tally.advance(busy.stream);
        write_word(busy.tally.word(), round);
        busy.tally.note_write(round);
        busy.tally.advance(busy.stream);
    }
    busy.tally.check(busy.stream);
}

void copies_and_fills_keep_their_place() {
    constexpr std::size_t rounds = 16;
    const DeviceWords history(allocate_device(rounds));
    const PinnedWords seen(allocate_pinned(rounds));
    std::vector<Word> expected;
    Busy busy;
    for (unsigned char round = 0; round != rounds; ++round) {
        copy_on_device(busy.stream, history.get() + round, busy.tally.word(), 1);
        expected.push_back(busy.tally.expected());
        fill_bytes(busy.stream, busy.tally.word(), round, sizeof(Word));
        busy.tally.note_write(round * 0x01010101U);
        busy.tally.advance(busy.stream, 10);
    }
    download(busy.stream, seen.get(), history.get(), rounds);
    busy.tally.check(busy.stream);
    expect(std::equal(expected.begin(), expected.end(), seen.get()), "each copy saw the word of its time");
}

// Each pair could pass for one longer copy, or for members of an unordered batch.
void neighbouring_copies_keep_their_order() {
    constexpr std::size_t count = 32;
    const DeviceWords words(allocate_device(count));
    const PinnedWords seen(allocate_pinned(count));
    Busy busy;
    for (int round = 0; round != 3; ++round) {
        std::fill_n(seen.get(), count, 0);
        busy.tally.advance(busy.stream, 10);
        copy_on_device(busy.stream, words.get(), busy.tally.word(), 1);
        for (std::size_t index = 1; index != count; ++index)
            copy_on_device(busy.stream, words.get() + index, words.get() + index - 1, 1);
        // The data, and then the flag that lies before it.
        download(busy.stream, seen.get() + 1, words.get() + 1, count - 1);
        download(busy.stream, seen.get(), words.get(), 1);
        await([&] { return peek(*seen) == busy.tally.expected(); }, "the flag arrives");
        expect(std::count(seen.get(), seen.get() + count, busy.tally.expected()) == count,
               "the data has been handed down, and is there before its flag");
        busy.tally.check(busy.stream);
    }
}

void bad_launches_fail_at_the_call() {
    Busy busy;
    // Each comes twice: a failure must not count as having been seen.
    for (int round = 0; round != 2; ++round) {
        for (const Shape shape : {Shape{.threads = 2048}, Shape{.threads = 0}, Shape{.blocks = 0},
                                  Shape{.blocks = 1U << 31U}, Shape{.shared_bytes = 1U << 20U}}) {
            const Code code = launch_step(busy.stream, busy.tally.word(), 0, shape);
            expect(code != 0, "a bad launch is refused");
            show("code", code);
            busy.tally.advance(busy.stream, 10);
        }
    }
    busy.tally.check(busy.stream);
}

void attributes_apply_from_their_call_on() {
    constexpr Shape large{.shared_bytes = 60 * 1024};
    Busy busy;
    const auto refused = [&] { return launch_step(busy.stream, busy.tally.word(), 0, large) != 0; };
    expect(refused(), "a launch over the usual limit is refused");
    allow_step_shared_bytes(large.shared_bytes);
    for (int made = 0; made != usual_run; ++made) {
        succeed(launch_step(busy.stream, busy.tally.word(), busy.tally.next_value(), large),
                "a large launch");
    }
    allow_step_shared_bytes(48 * 1024);
    expect(refused(), "a launch over the lowered limit is refused");
    busy.tally.check(busy.stream);
}

void pinned_sources_are_read_in_stream_order() {
    const PinnedWords source(allocate_pinned(1));
    Gate gate;
    Busy busy;
    *source = 5;
    gate.hold(busy.stream);
    upload(busy.stream, busy.tally.word(), source.get(), 1);
    *source = 6;
    busy.tally.note_write(6);
    gate.open_from_host();

    busy.tally.advance(busy.stream);
    download(busy.stream, source.get(), busy.tally.word(), 1);
    fill_bytes(busy.stream, busy.tally.word(), 0, sizeof(Word));
    upload(busy.stream, busy.tally.word(), source.get(), 1);
    busy.tally.check(busy.stream);
    gate.check();
}

void pageable_sources_are_free_on_return() {
    for (const std::size_t count : {1U, 64U, 1000U, 16'384U, 300'000U}) {
        const DeviceWords words(allocate_device(count));
        std::vector<Word> expected(count);
        std::iota(expected.begin(), expected.end(), static_cast<Word>(count));
        std::vector<Word> buffer = expected;
        Busy busy;
        upload(busy.stream, words.get(), buffer.data(), count);
        std::ranges::fill(buffer, 0);
        busy.tally.advance(busy.stream, 10);
        download(busy.stream, buffer.data(), words.get(), count);
        expect(buffer == expected, "a pageable destination holds the upload on return");
        busy.tally.check(busy.stream);
    }
}

void legacy_and_blocking_streams_order_across_threads() {
    const OwnedStream other(make_stream(Blocking::yes));
    Busy busy(Blocking::yes);
    for (int round = 0; round != 6; ++round) {
        for (Stream stream : {legacy_stream(), other.get(), CU_STREAM_LEGACY, busy.stream}) {
            std::thread([&] {
                use_device_on_this_thread();
                busy.tally.advance(stream, 20);
            }).join();
        }
    }
    busy.tally.check(legacy_stream());
}

void one_event_orders_two_streams_again_and_again() {
    const OwnedEvent event(make_event());
    const OwnedStream other(make_stream(Blocking::no));
    Busy busy;
    Stream from = busy.stream;
    Stream to = other.get();
    for (int round = 0; round != 40; ++round) {
        record(from, event.get());
        wait_for(to, event.get());
        busy.tally.advance(to, 1 + round % 12);
        std::swap(from, to);
    }
    busy.tally.check(from);
}

void a_wait_means_the_record_before_it() {
    const OwnedEvent event(make_event());
    const OwnedStream waiting(make_stream(Blocking::no));
    const OwnedStream idle(make_stream(Blocking::no));
    Busy busy;
    for (int round = 0; round != 3; ++round) {
        Gate gate;
        gate.hold(busy.stream);
        busy.tally.advance(busy.stream);
        record(busy.stream, event.get());
        wait_for(waiting.get(), event.get());
        record(idle.get(), event.get());
        busy.tally.advance(waiting.get());
        expect_equal(query(waiting.get()), not_ready, "a stream that waits for a held one");
        gate.open_from_host();
        busy.tally.check(waiting.get());
        gate.check();
    }
}

void queries_say_not_ready_until_the_work_is_done() {
    const OwnedEvent event(make_event());
    const PinnedWords seen(allocate_pinned(1));
    Busy busy;
    for (int round = 0; round != 6; ++round) {
        Gate gate;
        gate.hold(busy.stream);
        busy.tally.advance(busy.stream, 20);
        download(busy.stream, seen.get(), busy.tally.word(), 1);
        record(busy.stream, event.get());
        // Whichever query comes first is the one that meets queued work.
        const auto ask = [&] { return round % 2 == 0 ? query(event.get()) : query(busy.stream); };
        expect_equal(ask(), not_ready, "a query of held work");
        gate.open_from_host();
        await([&] { return ask() == 0; }, "the query succeeds in the end");
        expect_equal(*seen, busy.tally.expected(), "the word once a query succeeds");
        gate.check();
    }
    busy.tally.advance(busy.stream);
    download(busy.stream, seen.get(), busy.tally.word(), 1);
    record(busy.stream, event.get());
    succeed(synchronize(event.get()), "synchronizing an event");
    expect_equal(*seen, busy.tally.expected(), "the word once its event is reached");
}

void frees_and_destruction_follow_queued_work() {
    const PinnedWords seen(allocate_pinned(1));
    DeviceWords scratch(allocate_device(std::size_t{1} << 20U));
    OwnedEvent event(make_event());
    const OwnedStream heir(make_stream(Blocking::no));
    Busy busy;
    copy_on_device(busy.stream, scratch.get(), busy.tally.word(), 1);
    download(busy.stream, seen.get(), scratch.get(), 1);
    scratch.reset();
    succeed(synchronize(busy.stream), "synchronizing after a free");
    expect_equal(*seen, busy.tally.expected(), "the word that went through freed memory");

    busy.tally.advance(busy.stream);
    record(busy.stream, event.get());
    busy.owner.reset();
    wait_for(heir.get(), event.get());
    event.reset();
    busy.tally.advance(heir.get());
    busy.tally.check(heir.get());
}

void host_functions_run_in_order() {
    const PinnedWords word(allocate_pinned(1));
    Busy busy;
    for (int round = 0; round != 5; ++round) {
        download(busy.stream, word.get(), busy.tally.word(), 1);
        const auto step = [](void* data) { *static_cast<Word*>(data) = mix(*static_cast<Word*>(data), 99); };
        launch_host_function(busy.stream, step, word.get());
        busy.tally.note_step(99);
        upload(busy.stream, busy.tally.word(), word.get(), 1);
        busy.tally.advance(busy.stream, 20);
    }
    busy.tally.check(busy.stream);
}

void a_later_call_releases_a_held_stream() {
    const OwnedStream opener(make_stream(Blocking::no));
    Busy busy;
    // The second time, neither the opener nor its kernel is new.
    for (int round = 0; round != 2; ++round) {
        Gate gate;
        gate.hold(busy.stream);
        busy.tally.advance(busy.stream, 700);
        expect_equal(query(busy.stream), not_ready, "a held stream");
        gate.open_from(opener.get());
        busy.tally.check(busy.stream);
        gate.check();
    }
}

// Launches of one executable graph would serialise across the two.
void a_held_stream_does_not_hold_its_twin() {
    Busy held;
    Busy twin;
    for (int round = 0; round != 3; ++round) {
        Gate gate;
        gate.hold(held.stream);
        held.tally.advance(held.stream);
        expect_equal(query(held.stream), not_ready, "a held stream");
        twin.tally.advance(twin.stream);
        twin.tally.check(twin.stream);
        gate.open_from_host();
        held.tally.check(held.stream);
        gate.check();
    }
}

void work_finishes_with_no_further_call() {
    const PinnedWords flag(allocate_pinned(1));
    Busy busy;
    for (const int launches : {0, 1, 7, usual_run}) {
        *flag = 0;
        busy.tally.advance(busy.stream, launches);
        launch_set_flag(busy.stream, flag.get());
        await([&] { return peek(*flag) == 1; }, "the last launch runs");
    }
    busy.tally.check(busy.stream);
}

/// What this makes is left for the end of the context or of the process.
void abandon_queued_work() {
    Stream stream = make_stream(Blocking::no);
    Word* const word = allocate_device(1);
    for (Word value = 0; value != 500; ++value) succeed(launch_step(stream, word, value), "a launch");
}

void the_device_works_after_a_reset() {
    abandon_queued_work();
    reset_device();
    Busy busy;
    busy.tally.check(busy.stream);
    busy.tally.advance(legacy_stream());
    busy.tally.check(legacy_stream());
}

void exit_with_queued_work() {
    static const Busy* left = nullptr;
    // If this is the first scenario, the handler runs after the shim's, and otherwise before them.
    const auto use_the_device = [] {
        left->tally.check(left->stream);
        show("word that was queued at the exit", left->tally.expected());
        {
            const Busy busy;
            busy.tally.check(busy.stream);
            show("word in an exit handler", busy.tally.expected());
        }
        abandon_queued_work();
    };
    succeed(std::atexit(use_the_device), "atexit");
    auto* const busy = new Busy;
    busy->tally.advance(busy->stream, 400);
    left = busy;
}

void a_fault_is_sticky() {
    // Nothing can be freed in a lost context.
    static Busy* const busy = new Busy;
    launch_fault(busy->stream);
    expect_equal(synchronize(busy->stream), illegal_address, "synchronizing after a fault");
    for (int round = 0; round != 3; ++round) {
        expect_equal(launch_step(busy->stream, busy->tally.word(), 0), illegal_address, "a later launch");
    }
    expect_equal(query(busy->stream), illegal_address, "a later query");
    expect_equal(synchronize_device(), illegal_address, "synchronizing the device later");
}

}  // namespace

std::vector<Scenario> common_scenarios() {
    return {{"floods", floods_keep_their_order},
            {"threads", threads_flood_their_own_streams},
            {"synchronous_copies", synchronous_copies_do_not_overtake},
            {"copies_and_fills", copies_and_fills_keep_their_place},
            {"neighbouring_copies", neighbouring_copies_keep_their_order},
            {"bad_launches", bad_launches_fail_at_the_call},
            {"attributes", attributes_apply_from_their_call_on},
            {"pinned_source", pinned_sources_are_read_in_stream_order},
            {"pageable_source", pageable_sources_are_free_on_return},
            {"legacy_stream", legacy_and_blocking_streams_order_across_threads},
            {"event_order", one_event_orders_two_streams_again_and_again},
            {"event_reuse", a_wait_means_the_record_before_it},
            {"queries", queries_say_not_ready_until_the_work_is_done},
            {"frees", frees_and_destruction_follow_queued_work},
            {"host_functions", host_functions_run_in_order},
            {"held_stream", a_later_call_releases_a_held_stream},
            {"twin_streams", a_held_stream_does_not_hold_its_twin},
            {"polling", work_finishes_with_no_further_call},
            {"random", random_programs_match_their_model},
            {"random_alone", random_programs_on_one_stream_match_their_model, false},
            {"random_long", long_random_programs_match_their_model, false},
            {"reset", the_device_works_after_a_reset},
            {"exit", exit_with_queued_work, false},
            {"fault", a_fault_is_sticky, false}};
}

}  // namespace sluice::test
