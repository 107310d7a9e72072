// Memory as users already have it: pinned by other code, and in frames of any size.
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

TEST_CASE("memory that other code has pinned can be wrapped, and stays its own", "[memory]") {
    const Rig owner;
    const Rig rig;
    const auto theirs = owner.device.allocate_pinned<Word>(1000);
    const auto words = rig.words(500, 7);
    const tap::Count unpinned("cuMemHostUnregister");
    {
        const auto registered = rig.device.pin(theirs.host().subspan(0, 600));
        const auto adopted = rig.device.adopt(theirs.host().data() + 500, 500);
        rig.stream.copy(registered, words);
        rig.stir(rig.stream, words, 1);
        finish(rig.stream.copy(adopted, registered.subview(0, 500)));
        CHECK(adopted.host().data() == &theirs.host()[500]);
    }
    CHECK(owner.read(theirs) == Words(1000, 7));
    CHECK(unpinned.by_this_thread() == 0);
    CHECK(attempt([&] { std::ignore = rig.device.adopt(theirs.host().data(), 1'000'000); }) ==
          named(SLUICE_OUT_OF_BOUNDS));
}

TEST_CASE("uploads and downloads take pinned buffers on either side, in stream order", "[copies][brief]") {
    const Rig rig;
    const std::size_t count = GENERATE(1U, 1000U, scaled(3'000'000, 100'000));
    const auto pinned = rig.device.allocate_pinned<Word>(count);
    const auto other = rig.device.allocate_pinned<Word>(count);
    const auto words = rig.words(count);
    const Words first = noise_words(count, 1);
    Words before(count);
    rig.stream.upload(pinned, first);
    rig.stream.download(before, pinned);
    rig.stream.copy(words, pinned);
    rig.stream.fill(pinned, 9);
    finish(rig.stream.download(other, words));
    CHECK(differences(before, first) == 0);
    CHECK(differences(rig.read(other), first) == 0);

    rig.stream.upload(words, pinned);
    std::ranges::fill(pinned.host(), 0);
    CHECK(differences(rig.read(words), Words(count, 9)) == 0);
    CHECK(attempt([&] { rig.stream.upload(words, words); }) ==
          named(SLUICE_INVALID_ARGUMENT, "device memory"));
}

TEST_CASE("a frame may be larger than staging, and two at most are kept", "[groups][large]") {
    const auto [size, copies] =
        GENERATE(table<std::size_t, std::size_t>({{scaled(100, 10) * megabyte, 1}, {130 * kilobyte, 200}}));
    const Rig rig;
    const Stream stream = rig.device.stream({.when_full = WhenFull::refuse});
    const auto bytes = rig.device.allocate<Byte>(size * copies);
    Bytes frame = noise(size, 1);
    Group group = rig.client.group();
    for (std::size_t index = 0; index != copies; ++index)
        group.copy(bytes.subview(index * size, size), frame);
    std::promise<void> may_go;
    stream.call([&](RawStream /*raw*/) { may_go.get_future().wait(); });
    std::size_t accepted = 0;
    while (accepted < 10 && stream.try_submit(group)) ++accepted;
    CHECK((accepted >= 1 && accepted <= 2));
    const Bytes sent = frame;
    std::ranges::fill(frame, Byte{});
    may_go.set_value();
    finish(stream);
    CHECK(differences(rig.read(bytes.subview((copies - 1) * size, size)), sent) == 0);
}

}  // namespace sluice::test
