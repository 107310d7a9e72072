// Every ordering of the shim's drain against the worker and against other threads. They run under the shim,
// with queueing forced, where a thread's first call goes direct and its next ones are queued.
#include "race.hpp"
#include "shim/driver_calls.hpp"

namespace sluice::test {
namespace {

/// Queues launches on each stream in turn, and reads their result with a call that has to drain.
std::function<void()> launch_and_read(Tally& tally, std::vector<Stream> streams, Word& seen) {
    return [&tally, streams = std::move(streams), &seen] {
        use_device_on_this_thread();
        tally.advance(streams.front(), 1);
        for (Stream stream : streams) tally.advance(stream, 1);
        seen = read_word(tally.word());
    };
}

void a_drain_waits_for_the_worker() {
    Busy busy(Blocking::yes);
    const Party worker{"sluice-worker", {"intake.popped", "issue.claim", "issue.publish", "notify.wake"}, 4};
    const Party caller{"caller", {"wake.look", "drain.wait", "caller.hold", "wait.look", "wait.sleep"}, 6};
    for_each_ordering({worker, caller}, [&](Race& race) {
        Word seen = 0;
        race.run({launch_and_read(busy.tally, {busy.stream}, seen)});
        expect_equal(seen, busy.tally.expected(), race.describe().c_str());
    });
}

void a_call_that_names_no_stream_drains_them_all() {
    Busy busy(Blocking::no);
    const Party worker{"sluice-worker", {"intake.popped", "issue.claim", "issue.publish"}, 3};
    for_each_ordering({worker, {"caller", {"drain.wait", "caller.hold"}, 3}}, [&](Race& race) {
        Word seen = 0;
        race.run({[&] {
            use_device_on_this_thread();
            busy.tally.advance(busy.stream, 2);
            SLUICE_MUST(cuCtxSynchronize());
            // The host device's memory is the CPU's, and a read through the driver would drain again.
            seen = *busy.tally.word();
        }});
        expect_equal(seen, busy.tally.expected(), race.describe().c_str());
    });
}

/// The two threads have a word each.
void race_two_callers(Stream blocking, const std::vector<Stream>& streams,
                      const std::vector<Party>& parties) {
    Tally first;
    Tally second;
    for_each_ordering(parties, [&](Race& race) {
        std::array<Word, 2> seen{};
        race.run({launch_and_read(first, {blocking}, seen[0]), launch_and_read(second, streams, seen[1])});
        expect_equal(seen[0], first.expected(), race.describe().c_str());
        expect_equal(seen[1], second.expected(), race.describe().c_str());
    });
}

void a_drain_waits_for_a_number_that_has_not_arrived() {
    Busy busy(Blocking::yes);
    const std::set<std::string, std::less<>> points{"push.numbered", "drain.wait"};
    race_two_callers(busy.stream, {busy.stream},
                     {{"sluice-worker", {"issue.claim"}, 1}, {"first", points, 3}, {"second", points, 3}});
}

void the_legacy_stream_and_a_blocking_one_drain_each_other() {
    Busy busy(Blocking::yes);
    busy.tally.advance(legacy_stream());
    race_two_callers(busy.stream, {legacy_stream(), busy.stream, legacy_stream()},
                     {{"sluice-worker", {"issue.claim"}, 2},
                      {"first", {"shim.open"}, 2},
                      {"second", {"shim.open", "drain.wait"}, 4}});
}

void a_launch_that_a_setter_overtakes_validates_nothing() {
    constexpr Shape large{.shared_bytes = 60 * 1024};
    const DeviceWords word(allocate_device(1));
    Busy busy;
    for_each_ordering({{"launcher", {"shim.launched"}, 3}, {"setter", {}, 1}}, [&](Race& race) {
        allow_step_shared_bytes(large.shared_bytes);
        race.run({[&] {
                      use_device_on_this_thread();
                      std::ignore = launch_step(busy.stream, word.get(), 0, large);
                  },
                  [] {
                      use_device_on_this_thread();
                      allow_step_shared_bytes(48 * 1024);
                  }});
        busy.tally.advance(busy.stream);
        expect(launch_step(busy.stream, word.get(), 0, large) != 0, race.describe().c_str());
        busy.tally.check(busy.stream);
    });
}

}  // namespace

std::vector<Scenario> own_scenarios() {
    return {{"drain_and_worker", a_drain_waits_for_the_worker},
            {"drain_everything", a_call_that_names_no_stream_drains_them_all},
            {"drain_and_gap", a_drain_waits_for_a_number_that_has_not_arrived},
            {"drain_and_switch", the_legacy_stream_and_a_blocking_one_drain_each_other},
            {"overtaking_setter", a_launch_that_a_setter_overtakes_validates_nothing}};
}

}  // namespace sluice::test
