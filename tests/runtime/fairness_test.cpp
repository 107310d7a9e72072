// No stream waits for one that it has nothing to do with.
#include <cudaTypedefs.h>

#include <cstring>
#include <future>
#include <numeric>
#include <optional>
#include <thread>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/rig.hpp"

namespace sluice::test {

using namespace std::chrono_literals;

TEST_CASE("a few bytes on each of many parked streams starve no other", "[stalls]") {
    const Rig rig;
    const auto words = rig.words(megabyte);
    const Stream held = rig.device.stream();
    // Opening so many can wait for the GPU.
    std::vector<Stream> parked(scaled(1100, 100));
    std::ranges::generate(parked, [&] { return rig.device.stream({.when_full = WhenFull::refuse}); });
    const Stream idle = rig.device.stream({.when_full = WhenFull::refuse});
    const Gate gate(rig, held);
    const Ticket mark = held.mark();
    for (Word index = 1; const Stream& stream : parked) {
        stream.wait_for(index % 2 == 0 ? gate.ticket() : mark);
        stream.upload(words.subview(index, 1), Words{index});
        ++index;
    }
    const Words sent = noise_words(100'000, 1);
    const auto far = words.subview(10'000, sent.size());
    idle.wait_for(rig.stream.mark());
    finish(idle.upload(far, sent));
    CHECK(rig.read(far) == sent);
    CHECK(gate.is_holding());
    gate.open();
    for (const Stream& stream : parked) finish(stream);
    Words expected(parked.size());
    std::iota(expected.begin(), expected.end(), 1);
    CHECK(rig.read(words.subview(1, parked.size())) == expected);
}

TEST_CASE("downloads behind held streams leave staging for an idle one", "[stalls]") {
    const Rig rig;
    const auto words = rig.words(8 * megabyte, 7);
    Gate gate(rig);
    std::vector<Stream> held;
    // On a GPU, a fourth held stream would share the idle one's queue for copies.
    std::vector<Words> received(on_gpu() ? 3 : 4, Words(words.size()));
    for (Words& destination : received) {
        gate.add_to(held.emplace_back(rig.device.stream()));
        held.back().download(destination, words);
    }
    Words words_of_more(on_gpu() ? 0 : 32);
    for (Word& destination : words_of_more) {
        gate.add_to(held.emplace_back(rig.device.stream()));
        held.back().download(std::span(&destination, 1), words.subview(0, 1));
    }
    REQUIRE(eventually([&] { return rig.stream.counters().staged_bytes >= 6 * megabyte; }));
    CHECK(rig.read(words.subview(0, 10)) == Words(10, 7));
    CHECK(gate.is_holding());
    gate.open();
    for (const Stream& stream : held) finish(stream);
}

TEST_CASE("a wait for an idle moment lets other streams run again and again", "[stalls][large]") {
    const Rig rig;
    const Rig other;
    Words own(1024);
    auto registered = other.device.pin(std::span(own));
    const Stream held = rig.device.stream();
    const Gate gate(rig, held);
    const Waiter unregistering(
        [&] { return attempt([&] { throw_unless(registered.unregister(patience()), "still pinned"); }); });
    // Each of these meets at most one spell of holding, whose length does not grow.
    for (const auto end = std::chrono::steady_clock::now() + 2s; std::chrono::steady_clock::now() < end;)
        REQUIRE(outcome(rig.stream.mark()) == ok);
    CHECK(unregistering.is_waiting());
    gate.open();
    CHECK(unregistering.outcome() == ok);
}

TEST_CASE("letting go of adopted memory waits only for streams that have been given it", "[stalls]") {
    const Rig rig;
    const auto owned = rig.words(100);
    const auto unrelated = rig.words(100);
    auto adopted = rig.device.adopt(owned.data(), owned.size());
    const Stream held = rig.device.stream();
    const Gate gate(rig, held);
    rig.stir(held, unrelated, 1);
    const int use = GENERATE(0, 1, 2, 3);
    if (use == 1) held.fill(adopted, 1);
    if (use == 2) held.launch(rig.module.kernel("count_up"), one_thread, adopted.data() + 5);
    if (use == 3) held.call([](RawStream /*raw*/) {});
    CHECK(adopted.unregister(use == 0 ? Timeout(patience()) : 20ms) == (use == 0));
    CHECK(gate.is_holding());
    gate.open();
}

TEST_CASE("the worker is not blocked by functions that each launch hundreds of kernels", "[stalls]") {
    const Rig rig;
    const auto words = rig.words(1);
    const Stream held = rig.device.stream();
    const Gate gate(rig, held);
    const auto fill = tap::real<PFN_cuMemsetD32Async_v3020>("cuMemsetD32Async");
    std::atomic<int> begun = 0;
    for (int count = 0; count != 6; ++count) {
        held.call([&](RawStream raw) {
            ++begun;
            for (int made = 0; made != 600; ++made)
                fill(reinterpret_cast<CUdeviceptr>(words.data()), 1, 1, raw);
            // As long as the calls take on a GPU.
            std::this_thread::sleep_for(2ms);
        });
    }
    REQUIRE(eventually([&] { return held.counters().issued >= 2; }));
    CHECK(rig.runs(rig.stream));
    CHECK(begun == 1);
    gate.open();
    finish(held);
}

}  // namespace sluice::test
