// No stream waits for another, nothing is held back, and waiting costs no CPU.

#include <sched.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/rig.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

std::uint64_t issued(const Counters& counters) { return counters.direct + counters.batched; }

// Keeps asking the worker for a sign of life until it has issued all that it is going to. One that went on
// until a hardware queue was full would stop answering.
bool worker_answers_until_it_rests(const Device& device, const Stream& probe) {
    for (int quiet_rounds = 0; quiet_rounds != 5;) {
        const std::uint64_t issued_before = issued(device.counters());
        const std::uint64_t queued_before = probe.counters().queued;
        probe.mark();
        if (!eventually([&] { return probe.counters().queued > queued_before; })) return false;
        quiet_rounds = issued(device.counters()) == issued_before ? quiet_rounds + 1 : 0;
    }
    return true;
}

TEST_CASE("5,000 launches behind a long kernel meet back-pressure, and other streams move", "[stalls]") {
    const auto [policy, verdict] =
        GENERATE(table<WhenFull, sluice_status>({{WhenFull::block, SLUICE_OK},
                                                 {WhenFull::time_out, SLUICE_TIMEOUT},
                                                 {WhenFull::refuse, SLUICE_FULL}}));
    const Rig rig;
    const Stream held = rig.device.stream({.when_full = policy, .timeout = 1ms});
    Sequence sequence(rig);
    const Gate gate(rig, held);

    const Waiter feeder([&] { return attempt([&] { sequence.steps(held, 5000); }); });
    REQUIRE(eventually([&] { return held.counters().queued == 4096; }));
    REQUIRE(eventually([&] { return held.counters().stalls + held.counters().refusals > 0; }));
    CHECK(worker_answers_until_it_rests(rig.device, rig.stream));
    CHECK(rig.runs(rig.stream));
    CHECK(eventually([&, blocks = policy == WhenFull::block] { return feeder.is_waiting() == blocks; }));
    CHECK(gate.is_holding());

    gate.open();
    CHECK(feeder.outcome() == named(verdict));
    CHECK(synchronize(held) == ok);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("large arguments and other commands behind a long kernel do not block the worker", "[stalls]") {
    const Rig rig;
    const Stream held = rig.device.stream({.when_full = WhenFull::refuse});
    const auto words = rig.words(2);
    Sequence sequence(rig);
    const Gate gate(rig, held);
    const auto fill_up = [](const std::function<void()>& submit) {
        const auto until_refused = [&] {
            for (;;) submit();
        };
        CHECK(attempt(until_refused) == named(SLUICE_FULL));
    };

    SECTION("4 KB arguments") {
        fill_up([&] { sequence.digest<4096>(held); });
    }
    SECTION("32 KB arguments") {
        fill_up([&] { sequence.digest<32764>(held); });
    }
    SECTION("marks") {
        fill_up([&] { held.mark(); });
    }
    SECTION("fills") {
        fill_up([&] { held.fill(words, 1); });
    }
    SECTION("copies") {
        fill_up([&] { held.copy(words.subview(0, 1), words.subview(1, 1)); });
    }
    CHECK(worker_answers_until_it_rests(rig.device, rig.stream));
    CHECK(rig.runs(rig.stream));
    CHECK(gate.is_holding());

    gate.open();
    CHECK(synchronize(held) == ok);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("the worker never blocks on 40 held streams of 5,000 launches each", "[stalls][large]") {
    constexpr std::size_t launches = scaled(5000, 300);
    const Batching batching = GENERATE(Batching::off, Batching::on);
    const Rig rig;
    std::vector<Stream> streams(40);
    for (Stream& stream : streams) stream = rig.device.stream({.capacity = 8192, .batching = batching});
    const auto counters = rig.words(streams.size());
    const Kernel count_up = rig.module.kernel("count_up");

    Gate gate(rig);
    for (const Stream& stream : streams) gate.add_to(stream);
    REQUIRE(eventually([&] { return gate.is_holding(); }));
    for (std::size_t s = 0; s != streams.size(); ++s) {
        const BufferView<Word> counter = counters.subview(s, 1);
        for (std::size_t i = 0; i != launches; ++i) streams[s].launch(count_up, one_thread, counter);
    }
    for (const Stream& stream : streams) {
        REQUIRE(eventually([&] { return stream.counters().queued == launches + 1; }));
    }
    CHECK(worker_answers_until_it_rests(rig.device, rig.stream));
    CHECK(eventually([] { return tap::inside() == 0; }));
    CHECK(gate.is_holding());

    gate.open();
    for (const Stream& stream : streams) REQUIRE(synchronize(stream) == ok);
    CHECK(rig.read(counters) == Words(streams.size(), launches));
}

TEST_CASE("a 256 MB pageable download behind a long kernel delays no other stream", "[stalls][large]") {
    const Rig rig;
    const Stream held = rig.device.stream();
    const Bytes data = noise(scaled(256, 32) * megabyte);
    const auto buffer = rig.device.allocate<Byte>(data.size());
    finish(held.upload(buffer, data));
    Bytes received(data.size());

    const Gate gate(rig, held);
    const Ticket download = held.download(received, buffer);
    CHECK(worker_answers_until_it_rests(rig.device, rig.stream));
    CHECK(rig.runs(rig.stream));
    CHECK(is_pending(download));
    CHECK(gate.is_holding());

    gate.open();
    REQUIRE(outcome(download) == ok);
    CHECK(differences(received, data) == 0);
}

TEST_CASE("a kernel that has never run can release one that is polling", "[stalls][brief]") {
    const std::string releaser = GENERATE("set_flag", "set_flag_from_deep_stack");
    const Rig rig;
    const Stream held = rig.device.stream();
    const Gate gate(rig, held);
    rig.stream.launch(rig.module.kernel(releaser), one_thread, gate.latch());
    CHECK(outcome(gate.ticket()) == ok);
    CHECK(gate.was_passed());
}

TEST_CASE("a lone command runs with no further call", "[stalls][brief]") {
    const Rig rig;
    const Kernel set_flag = rig.module.kernel("set_flag");
    for (int round = 0; round != 20; ++round) {
        const Flag flag;
        rig.stream.launch(set_flag, one_thread, flag.address());
        REQUIRE(eventually([&] { return flag.load() == 1; }));
    }
}

TEST_CASE("no wake-up is lost over many round trips", "[stalls][brief]") {
    const Rig rig;
    std::atomic<int> right = 0;
    on_threads(3, [&](std::size_t) {
        const Stream stream = rig.device.stream();
        Sequence sequence(rig);
        for (std::size_t trip = 0; trip != scaled(300, 100); ++trip) finish(sequence.step(stream));
        right += sequence.is_as_expected() ? 1 : 0;
    });
    CHECK(right == 3);
}

TEST_CASE("a sleeping worker is signalled, and a busy one is not", "[stalls]") {
    const Setting wake("wake", "throughput", "balanced");
    const Rig rig;
    const auto wake_ups = [&] { return rig.device.counters().wake_ups; };
    const std::uint64_t at_first = wake_ups();
    CHECK(eventually([&] {
        finish(rig.stream.mark());
        return wake_ups() > at_first;
    }));

    const WorkerPause pause;
    const std::uint64_t when_busy = wake_ups();
    for (int i = 0; i != 100; ++i) rig.stream.mark();
    CHECK(wake_ups() == when_busy);
}

// A thread that spins would use the whole span; the bound leaves room for the host driver's polling kernel.
void check_that_idling_and_waiting_are_cheap(const Rig& rig) {
    constexpr auto span = 400ms;
    CHECK(rig.runs(rig.stream));
    settle(rig);

    const auto before_idling = cpu_time();
    std::this_thread::sleep_for(span);
    CHECK(cpu_time() - before_idling < span / 10);

    const Gate gate(rig, rig.stream);
    const auto before_waiting = cpu_time();
    CHECK_FALSE(gate.ticket().wait(span));
    CHECK(cpu_time() - before_waiting < span / 3);
}

TEST_CASE("idling, and waiting for a long kernel, use next to no CPU", "[stalls][large]") {
    const Setting wake("wake", GENERATE("balanced", "throughput"), "balanced");
    check_that_idling_and_waiting_are_cheap(Rig());
}

TEST_CASE("on one core nothing spins, even when asked for latency", "[process]") {
    if (delegated_to_child({{"SLUICE_WAKE", "latency"}})) return;
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &cores);
    REQUIRE(sched_setaffinity(0, sizeof cores, &cores) == 0);

    const Rig rig;
    check_that_idling_and_waiting_are_cheap(rig);

    // A waiter that spun against the worker would burn a time slice, of milliseconds, on every trip.
    constexpr int trips = 500;
    Sequence sequence(rig);
    const auto before = cpu_time();
    for (int trip = 0; trip != trips; ++trip) finish(sequence.step(rig.stream));
    CHECK(cpu_time() - before < trips * 2ms);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("more streams than there are hardware queues all run at once", "[stalls]") {
    const Rig rig;
    std::vector<Stream> streams;
    std::deque<Gate> gates;
    while (streams.size() != 24) {
        streams.push_back(rig.device.stream({.batching = Batching::on}));
        gates.emplace_back(rig);
    }
    const tap::Count writes("cuStreamWriteValue64");
    submit_together([&] {
        for (std::size_t index = 0; index != streams.size(); ++index) gates[index].add_to(streams[index]);
    });
    CHECK(eventually([&] { return std::ranges::all_of(gates, &Gate::is_holding); }));
    // The pause's own command has one.
    CHECK(writes.total() <= 1);
    for (const Gate& gate : gates) gate.open();
    for (const Gate& gate : gates) gate.ticket().wait();
    CHECK(std::ranges::all_of(gates, &Gate::was_passed));
}

}  // namespace
}  // namespace sluice::test
