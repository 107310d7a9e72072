// What happens when a stream, or staging, is full.

#include "catch.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t capacity = 8;

// A stream that is held at a gate and has no room left.
struct FullStream {
    FullStream(const Rig& rig, WhenFull policy, Timeout timeout = forever)
        : stream(rig.device.stream({.capacity = capacity, .when_full = policy, .timeout = timeout})),
          sequence(rig),
          gate(rig, stream),
          last(sequence.steps(stream, capacity - 1)) {}

    [[nodiscard]] Outcome step() {
        return attempt([this] { sequence.step(stream); });
    }

    [[nodiscard]] bool has_stalled(std::uint64_t submits = 1) const {
        return eventually([=, this] { return stream.counters().stalls >= submits; });
    }

    Stream stream;
    Sequence sequence;
    Gate gate;
    Ticket last;
};

TEST_CASE("a full stream that refuses accepts nothing, and counts its refusals", "[back-pressure][brief]") {
    const Rig rig;
    const auto words = rig.words(4);
    FullStream full(rig, WhenFull::refuse);
    Words host(4, 9);

    CHECK(full.step() == named(SLUICE_FULL, "full"));
    CHECK(attempt([&] { full.stream.fill(words, 1); }) == named(SLUICE_FULL));
    CHECK(attempt([&] { full.stream.upload(words, host); }) == named(SLUICE_FULL));
    CHECK(attempt([&] { full.stream.download(host, words); }) == named(SLUICE_FULL));
    CHECK(full.stream.counters().refusals == 4);
    CHECK(full.stream.counters().stalls == 0);

    full.gate.open();
    REQUIRE(synchronize(full.stream) == ok);
    CHECK(outcome(full.sequence.steps(full.stream, capacity)) == ok);
    CHECK(full.sequence.is_as_expected());
    CHECK(rig.read(words) == Words(4, 0));
    CHECK(host == Words(4, 9));
}

TEST_CASE("a full stream that times out gives up when no room comes", "[back-pressure][brief]") {
    const Rig rig;
    FullStream full(rig, WhenFull::time_out, 2ms);
    CHECK(full.step() == named(SLUICE_TIMEOUT, "full"));
    CHECK(full.stream.counters().refusals == 1);
    CHECK(full.gate.is_holding());

    full.gate.open();
    CHECK(synchronize(full.stream) == ok);
    CHECK(full.sequence.is_as_expected());
}

TEST_CASE("a submit that waits for room goes on when it comes", "[back-pressure][brief]") {
    const Rig rig;
    FullStream full(rig, GENERATE(WhenFull::block, WhenFull::time_out), 2 * patience());
    const Waiter submitter([&] { return full.step(); });
    REQUIRE(full.has_stalled());
    CHECK(rig.runs(rig.stream));
    CHECK(submitter.is_waiting());

    full.gate.open();
    CHECK(submitter.outcome() == ok);
    CHECK(synchronize(full.stream) == ok);
    CHECK(full.sequence.is_as_expected());
    CHECK(full.stream.counters().refusals == 0);
}

TEST_CASE("a stream's owner can give up a submit that waits for room", "[back-pressure]") {
    const Rig rig;
    int stalls = 0;
    sluice_stream_options options{};
    options.struct_size = sizeof options;
    options.capacity = 1;
    options.on_stall = [](void* user) { return ++*static_cast<int*>(user) / 3; };
    options.user = &stalls;
    const Stream stream(detail::get<sluice_stream>(sluice_stream_open, rig.client.handle(), 0, &options));
    const Gate gate(rig, stream);
    CHECK(attempt([&] { stream.mark(); }) == named(SLUICE_ABORTED, "room"));
    CHECK(stalls == 3);
    CHECK(stream.counters().queued == 1);
}

TEST_CASE("frees and closes need no room", "[back-pressure]") {
    const Rig rig;
    auto ordered = rig.words(1000);
    auto safe = rig.words(1000);
    FullStream full(rig, GENERATE(WhenFull::block, WhenFull::refuse));

    CHECK(call(sluice_free_on, full.stream.handle(), ordered.release()) == ok);
    CHECK(call(sluice_free, safe.release()) == ok);
    CHECK(call(sluice_stream_close, full.stream.handle()) == ok);
    CHECK(full.gate.is_holding());

    full.gate.open();
    CHECK(outcome(full.last) == ok);
    CHECK(full.sequence.is_as_expected());
    CHECK(eventually([&] { return rig.device.counters().pool_used == 0; }));
}

TEST_CASE("a blocked submit does not use a buffer that was freed meanwhile", "[back-pressure]") {
    const Rig rig;
    const auto words = rig.words(1000);
    const FullStream full(rig, WhenFull::block);
    const Waiter submitter([&] { return attempt([&] { rig.stir(full.stream, words, 1); }); });
    REQUIRE(full.has_stalled());

    REQUIRE(call(sluice_free, words.handle()) == ok);
    CHECK(full.gate.is_holding());
    full.gate.open();
    CHECK(submitter.outcome() == named(SLUICE_INVALID_HANDLE, "buffer"));
    CHECK(rig.runs(full.stream));
}

TEST_CASE("closing a client wakes a submit that waits for room", "[back-pressure][brief]") {
    const Rig rig;
    FullStream full(rig, WhenFull::block);
    const Waiter submitter([&] { return full.step(); });
    REQUIRE(full.has_stalled());

    CHECK_FALSE(rig.client.close(0s));
    CHECK(submitter.outcome() == named(SLUICE_CLOSED));
    CHECK(full.gate.is_holding());
}

TEST_CASE("uploads that wait for staging leave some for other streams", "[back-pressure]") {
    const Rig rig;
    const Bytes data = noise(20 * megabyte);
    const std::array streams{rig.device.stream(), rig.device.stream()};
    const std::array buffers{rig.device.allocate<Byte>(data.size()), rig.device.allocate<Byte>(data.size())};
    const Bytes small = noise(megabyte, 2);
    const auto small_buffer = rig.device.allocate<Byte>(small.size());
    finish(rig.stream.upload(small_buffer, Bytes(small.size())));

    Gate gate(rig, streams[0]);
    gate.add_to(streams[1]);
    const Waiter first([&] { return attempt([&] { streams[0].upload(buffers[0], data); }); });
    const Waiter second([&] { return attempt([&] { streams[1].upload(buffers[1], data); }); });
    for (const Stream& stream : streams) REQUIRE(eventually([&] { return stream.counters().queued == 2; }));
    CHECK(rig.device.counters().staged_bytes > 0);
    CHECK(rig.device.counters().staged_bytes <= 24 * megabyte);

    rig.stream.upload(small_buffer, small);
    CHECK(differences(rig.read(small_buffer), small) == 0);
    CHECK(first.is_waiting());
    CHECK(second.is_waiting());
    CHECK(gate.is_holding());

    gate.open();
    CHECK(first.outcome() == ok);
    CHECK(second.outcome() == ok);
    for (const Stream& stream : streams) finish(stream);
    for (const auto& buffer : buffers) CHECK(differences(rig.read(buffer), data) == 0);
    CHECK(eventually([&] { return rig.device.counters().staged_bytes == 0; }));
}

TEST_CASE("an upload that waits for staging counts as a stall", "[back-pressure]") {
    const Rig rig;
    const Bytes data(10 * megabyte);
    const auto buffer = rig.device.allocate<Byte>(data.size());
    const Gate gate(rig, rig.stream);
    const Waiter uploader([&] { return attempt([&] { rig.stream.upload(buffer, data); }); });
    CHECK(eventually([&] { return rig.stream.counters().stalls > 0; }));
    gate.open();
    CHECK(uploader.outcome() == ok);
    CHECK(rig.stream.counters().stalls == 1);
}

TEST_CASE("uploads cannot starve a download that is ahead of them", "[back-pressure][brief]") {
    const Rig rig;
    const Bytes before = noise(10 * megabyte, 1);
    const Bytes after = noise(26 * megabyte, 2);
    const auto buffer = rig.device.allocate<Byte>(after.size());
    finish(rig.stream.upload(buffer, before));
    Bytes received(before.size());

    const Gate gate(rig, rig.stream);
    const Ticket download = rig.stream.download(received, buffer.subview(0, before.size()));

    const Waiter uploader([&] { return attempt([&] { rig.stream.upload(buffer, after); }); });
    CHECK(uploader.is_waiting());

    gate.open();
    CHECK(uploader.outcome() == ok);
    REQUIRE(outcome(download) == ok);
    CHECK(differences(received, before) == 0);
    CHECK(differences(rig.read(buffer), after) == 0);
}

TEST_CASE("an upload beyond a stream's share is refused whole, unless the stream is idle",
          "[back-pressure]") {
    const auto [policy, verdict] = GENERATE(table<WhenFull, sluice_status>(
        {{WhenFull::time_out, SLUICE_TIMEOUT}, {WhenFull::refuse, SLUICE_FULL}}));
    const Rig rig;
    const Stream stream = rig.device.stream({.when_full = policy, .timeout = 1ms});
    const Words data = noise_words(10 * megabyte / sizeof(Word));
    const auto words = rig.words(data.size());

    const Gate gate(rig, stream);
    CHECK(attempt([&] { stream.upload(words, data); }) == named(verdict, "staging"));
    CHECK(gate.is_holding());
    gate.open();
    finish(stream);
    CHECK(differences(rig.read(words), Words(data.size())) == 0);

    CHECK(outcome(stream.upload(words, data)) == ok);
    CHECK(differences(rig.read(words), data) == 0);
}

}  // namespace
}  // namespace sluice::test
