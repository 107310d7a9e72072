// Rings of results. tests/labview/rings.cpp has the same through LabVIEW's nodes.
#include <future>

#include "catch.hpp"
#include "support/rig.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t image_words = 1000;

/// Each frame fills an image with its parameter, and publishes that beside a tag from the host.
struct Painter {
    explicit Painter(std::uint32_t slots) : ring(rig.device.ring<Word, Word>(slots, image_words, 1)) {
        frame.fill(image, Parameter{0}).publish(ring, image, Parameter{1});
    }

    [[nodiscard]] std::optional<Ticket> paint(const Stream& stream, Word value) const {
        return stream.try_submit(frame, value, std::span(&value, 1));
    }

    /// The value that the newest frame was painted with, or 0.
    Word show(Timeout timeout = patience()) {
        Words shown(image_words);
        Word tag = 0;
        fetched = ring.fetch(timeout, shown, {&tag, 1}).value_or(Fetched{});
        throw_unless(shown == Words(image_words, tag), "the outputs are not of one frame");
        return tag;
    }

    Rig rig;
    Buffer<Word> image = rig.words(image_words);
    Ring<Word, Word> ring;
    Group frame = rig.client.group();
    Fetched fetched{};
};

TEST_CASE("a ring gives every output of the newest frame, once", "[rings][brief]") {
    Painter painter(4);
    CHECK(painter.show(0s) == 0);
    for (Word value = 101; value <= 110; ++value) REQUIRE(painter.paint(painter.rig.stream, value));
    finish(painter.rig.stream);
    CHECK(painter.show(0s) == 110);
    CHECK(painter.fetched.frame == 10);
    CHECK(painter.fetched.skipped == 9);
    CHECK(painter.show(1ms) == 0);

    painter.rig.stream.publish(painter.ring, painter.image, Words{110});
    CHECK(painter.show() == 110);
    CHECK(painter.fetched.frame == 11);
    CHECK(painter.fetched.skipped == 0);
}

TEST_CASE("a full ring counts as a full stream, and numbers the frames that it drops", "[rings]") {
    Painter painter(3);
    const Stream refusing = painter.rig.device.stream({.when_full = WhenFull::refuse});
    const Stream waiting = painter.rig.device.stream({.when_full = WhenFull::time_out, .timeout = 5ms});
    const Gate gate(painter.rig, refusing);
    for (Word value = 1; value <= 5; ++value)
        CHECK(painter.paint(refusing, value).has_value() == (value <= 3));
    CHECK(attempt([&] { waiting.publish(painter.ring, painter.image, Words{6}); }) ==
          named(SLUICE_TIMEOUT, "ring is full"));

    auto blocked = std::async(std::launch::async, [&] { return painter.paint(painter.rig.stream, 7); });
    REQUIRE(eventually([&] { return painter.rig.stream.counters().stalls == 1; }));
    painter.rig.stream.wait_for(refusing.mark());
    gate.open();
    finish(blocked.get().value());
    CHECK(painter.show(0s) == 7);
    CHECK(painter.fetched.frame == 7);
}

TEST_CASE("a display beside several sources never sees a mixed or an older frame", "[rings][threads]") {
    constexpr Word frames_each = 300;
    Painter painter(3);
    const auto source = [&](Word first) {
        for (Word value = first; value != first + frames_each; ++value)
            throw_unless(painter.paint(painter.rig.stream, value).has_value(), "a frame was refused");
    };
    auto one = std::async(std::launch::async, source, 1);
    auto other = std::async(std::launch::async, source, 1001);
    for (std::uint64_t accounted = 0; accounted != 2 * frames_each;) {
        REQUIRE(painter.show() != 0);
        REQUIRE((accounted += painter.fetched.skipped + 1) == painter.fetched.frame);
    }
    one.get();
    other.get();
}

TEST_CASE("a frame goes to all of its rings or to none", "[rings]") {
    Painter painter(3);
    const auto first_words = painter.rig.device.ring<Word>(8, 1);
    Group both = painter.rig.client.group();
    both.publish(first_words, Parameter{0}).publish(painter.ring, painter.image, Parameter{0});
    const Stream stream = painter.rig.device.stream({.when_full = WhenFull::refuse});
    const Gate gate(painter.rig, stream);
    for (Word value = 1; value <= 20; ++value)
        CHECK(stream.try_submit(both, Words{value}).has_value() == (value <= 3));
    gate.open();
    finish(stream);
    Words shown(1);
    CHECK(first_words.fetch(0s, shown).value().frame == 3);
    CHECK(shown == Words{3});
}

TEST_CASE("a frame that fails is not shown, and the next fetch says why", "[rings][failures]") {
    Painter painter(3);
    painter.frame.call([](RawStream /*raw*/) { throw std::runtime_error("no lens"); });
    CHECK(painter.paint(painter.rig.stream, 5).value().status(patience()) == SLUICE_FUNCTION_FAILED);
    CHECK(attempt([&] { painter.show(); }) == named(SLUICE_FUNCTION_FAILED, "frame 1", "no lens"));
    CHECK(painter.show(0s) == 0);
}

TEST_CASE("closing a ring, or its client, ends a display's wait", "[rings]") {
    Painter painter(3);
    auto display = std::async(std::launch::async, [&] { return attempt([&] { painter.show(forever); }); });
    if (GENERATE(false, true)) {
        REQUIRE(painter.rig.client.close());
    } else {
        REQUIRE(sluice_ring_close(painter.ring.handle(), nullptr) == SLUICE_OK);
    }
    CHECK(display.get() == named(SLUICE_INVALID_HANDLE, "ring"));
}

TEST_CASE("cancelling a client ends a display's wait", "[rings]") {
    Painter painter(3);
    auto display = std::async(std::launch::async, [&] { return attempt([&] { painter.show(); }); });
    painter.rig.client.cancel();
    CHECK(display.get() == named(SLUICE_CLOSED));
}

TEST_CASE("a ring's bad input is named, and takes no slot", "[rings][bad_input]") {
    Painter painter(3);
    const Device& device = painter.rig.device;
    const Stream& stream = painter.rig.stream;
    CHECK(attempt([&] { std::ignore = device.ring<Word>(2, 1); }) ==
          named(SLUICE_INVALID_ARGUMENT, "3 to 1024"));
    CHECK(attempt([&] { std::ignore = device.ring<Word, Word>(3, 1, 0); }) ==
          named(SLUICE_INVALID_ARGUMENT, "output 1"));
    CHECK(attempt([&] { std::ignore = device.ring<>(3); }) == named(SLUICE_INVALID_ARGUMENT, "outputs"));
    CHECK(attempt([&] { painter.frame.publish(painter.ring, painter.image, Parameter{1}); }) ==
          named(SLUICE_INVALID_ARGUMENT, "already"));
    const Rig other;
    CHECK(attempt([&] { other.stream.publish(painter.ring, painter.image, Words{1}); }) ==
          named(SLUICE_INVALID_HANDLE, "another client"));
    const sluice_argument lone{nullptr, painter.image.size_bytes(), painter.image.handle(), 0};
    for (int round = 0; round != 4; ++round) {
        CHECK(attempt([&] { stream.publish(painter.ring, painter.image, Words(2)); }) ==
              named(SLUICE_INVALID_ARGUMENT, "output 1", "4 bytes"));
        CHECK(call(sluice_ring_publish, stream.handle(), painter.ring.handle(), &lone, 1U, nullptr) ==
              named(SLUICE_INVALID_ARGUMENT, "2 outputs"));
    }
    finish(painter.paint(stream, 9).value());
    Words small(1);
    CHECK(attempt([&] { std::ignore = painter.ring.fetch(0s, small, small); }) ==
          named(SLUICE_OUT_OF_BOUNDS, "output 0"));
    CHECK(painter.show(0s) == 9);
}

}  // namespace
}  // namespace sluice::test
