// Runs of small copies, which are issued together.

#include <algorithm>
#include <random>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/outsider.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

constexpr std::size_t piece = 64;

bool can_batch() { return CUDA_VERSION >= 12080 && driver_info().version >= 12080; }

TEST_CASE("small uploads are issued a few calls at a time, unless batching is off", "[copies][brief]") {
    const std::size_t stride = piece + GENERATE(0U, 1U);
    const Batching batching = GENERATE(Batching::on, Batching::off);
    CAPTURE(stride, batching);
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = batching});
    const auto words = rig.words(256 * stride);
    Words expected(words.size());
    const tap::Count calls("cuMemcpyHtoDAsync");
    submit_together([&] {
        for (std::size_t index = 0; index != 256; ++index) {
            const Words data = noise_words(piece, index + 1);
            stream.upload(words.subview(index * stride, piece), data);
            std::copy(data.begin(), data.end(), &expected[index * stride]);
        }
    });
    finish(stream);
    const bool is_batched = batching == Batching::on && (stride == piece || can_batch());
    CHECK(stream.counters().batched_copies == (is_batched ? 256 : 0));
    CHECK(calls.total() == (!is_batched ? 256 : stride == piece ? 1 : 0));
    CHECK(differences(rig.read(words), expected) == 0);
}

TEST_CASE("copies that depend on one another give the serial result", "[copies][brief]") {
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::on});
    Words expected = noise_words(2000);
    const auto words = rig.words(expected.size());
    finish(stream.upload(words, expected));
    std::mt19937 random(3);
    submit_together([&] {
        for (std::size_t index = 0; index != 2000; ++index) {
            const std::size_t count = 1 + random() % 40;
            const std::size_t to = random() % (expected.size() - count);
            const std::size_t from = random() % (expected.size() - count);
            if (index / 50 % 2 == 0) {
                const Words data = noise_words(count, index + 2);
                stream.upload(words.subview(to, count), data);
                std::copy(data.begin(), data.end(), &expected[to]);
            } else if (to + count <= from || from + count <= to) {
                stream.copy(words.subview(to, count), words.subview(from, count));
                std::copy_n(&expected[from], count, &expected[to]);
            }
        }
    });
    finish(stream);
    CHECK(differences(rig.read(words), expected) == 0);
    if (can_batch()) CHECK(stream.counters().batched_copies > 1000);
}

TEST_CASE("small copies around a launch are right at every alignment", "[copies][brief]") {
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::force});
    const std::size_t size = GENERATE(9U, 12U, 1000U, 16 * kilobyte);
    const std::size_t offset = GENERATE(0U, 1U, 4U);
    CAPTURE(size, offset);
    const auto first = stream.allocate<Byte>(size + 16);
    const auto second = stream.allocate<Byte>(size + 16);
    const auto received = rig.device.allocate_pinned<Byte>(size + 16);
    std::ranges::fill(received.host(), 0);
    const Bytes data = noise(size);
    Sequence sequence(rig);

    submit_together([&] {
        stream.upload(first.subview(offset, size), data);
        stream.copy(second.subview(8, size), first.subview(offset, size));
        sequence.step(stream);
        stream.copy(received.subview(offset, size), second.subview(8, size));
    });
    finish(stream);

    Bytes expected(received.size());
    std::ranges::copy(data, &expected[offset]);
    CHECK(differences(received.host(), expected) == 0);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("a small download between launches has an exact ticket", "[copies][brief]") {
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::force});
    const auto words = rig.words(piece, 3);
    const auto received = rig.device.allocate_pinned<Word>(piece);
    Gate gate(rig);
    Ticket downloaded;
    submit_together([&] {
        rig.stir(stream, words, 5);
        downloaded = stream.copy(received, words);
        gate.add_to(stream);
    });
    finish(downloaded);
    CHECK(differences(received.host(), stirred(Words(piece, 3), 5)) == 0);
}

TEST_CASE("a small pinned source is read when the stream gets there", "[copies][brief]") {
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::force});
    const auto sent = rig.device.allocate_pinned<Word>(piece);
    const auto early = rig.words(piece);
    const auto late = rig.words(piece);
    std::ranges::fill(sent.host(), 1);
    Gate gate(rig);
    submit_together([&] {
        stream.copy(early, sent);
        gate.add_to(stream);
        stream.copy(late, sent);
        rig.stir(stream, late, 5);
    });
    REQUIRE(eventually([&] { return gate.is_holding(); }));
    std::ranges::fill(sent.host(), 2);
    gate.open();
    finish(stream);
    CHECK(rig.read(early) == Words(piece, 1));
    CHECK(rig.read(late) == stirred(Words(piece, 2), 5));
}

// Twenty uploads that no merging makes fewer, at every alignment.
struct Scattered {
    explicit Scattered(const Rig& rig, BufferView<Byte> target)
        : stream(rig.device.stream({.batching = Batching::on})), bytes(target), expected(target.size()) {
        finish(stream.fill(bytes, 0));
    }

    void upload(unsigned seed) {
        const std::size_t stride = bytes.size() / 20;
        submit_together([&] {
            for (std::size_t index = 0; index != 20; ++index) {
                const std::size_t first = index * stride + index % 2;
                const Bytes data = noise(stride - 2 - index % 3, 20 * seed + static_cast<unsigned>(index));
                stream.upload(bytes.subview(first, data.size()), data);
                std::ranges::copy(data, &expected[first]);
            }
        });
        finish(stream);
    }

    [[nodiscard]] bool has_arrived() const {
        Bytes received(bytes.size());
        finish(stream.download(received, bytes));
        return differences(received, expected) == 0;
    }

    Stream stream;
    BufferView<Byte> bytes;
    Bytes expected;
};

bool copies_by_kernel() {
    return has_several_cores() && variable("SLUICE_COMPLETION") != "events" &&
           variable("SLUICE_HOST_MODEL") != "wddm";
}

TEST_CASE("scattered uploads to an idle stream become one launch", "[copies]") {
    if (is_skipped_unless(copies_by_kernel(), "completion counters and a second core")) return;
    const Rig rig;
    std::ignore = rig.module.kernel("step");
    const auto bytes = rig.device.allocate<Byte>(20 * GENERATE(16U, 258U, 4000U));
    Scattered uploads(rig, bytes);
    unsigned seed = 0;
    CHECK(eventually([&] {
        const tap::Count batches(can_batch() ? "cuMemcpyBatchAsync" : "cuMemcpyHtoDAsync");
        const tap::Count launches("cuLaunchKernel");
        uploads.upload(++seed);
        REQUIRE(uploads.has_arrived());
        return launches.total() == 1 && batches.total() == 0;
    }));
}

TEST_CASE("copies to a module's variable are never made by a kernel", "[copies][brief]") {
    const Rig rig;
    std::ignore = rig.module.kernel("step");
    Scattered uploads(rig, rig.module.variable<Byte>("table"));
    const tap::Count launches("cuLaunchKernel");
    uploads.upload(1);
    CHECK(launches.total() == 0);
    CHECK(uploads.has_arrived());
}

TEST_CASE("scattered uploads end while other code fills the GPU, and are not made again afterwards",
          "[copies][stalls]") {
    const Rig rig;
    const Outsider outsider;
    std::ignore = rig.module.kernel("step");
    const auto bytes = rig.device.allocate<Byte>(20 * piece);
    Scattered uploads(rig, bytes);
    const Flag open;
    CHECK(eventually([&] {
        open.store(0);
        const Flag state = outsider.fill_gpu(open);
        const tap::Count launches("cuLaunchKernel");
        uploads.upload(1);
        REQUIRE(uploads.has_arrived());
        uploads.expected = noise(bytes.size(), 99);
        finish(uploads.stream.upload(bytes, uploads.expected));
        REQUIRE(state.load() == gate_holding);
        open.store(1);
        must(SLUICE_REAL(cuCtxSynchronize, 2000)());
        REQUIRE(uploads.has_arrived());
        return launches.total() == 1 || !copies_by_kernel();
    }));
}

TEST_CASE("copies next to launches end though other code fills the GPU after they were issued",
          "[copies][stalls]") {
    const Rig rig;
    const Outsider outsider;
    const Stream stream = rig.device.stream({.batching = GENERATE(Batching::on, Batching::force)});
    const auto words = rig.words(piece, 3);
    const auto received = rig.device.allocate_pinned<Word>(piece);
    Sequence sequence(rig);
    Gate gate(rig);
    const Flag open;
    Ticket downloaded;
    submit_together([&] {
        gate.add_to(stream);
        downloaded = stream.copy(received, words);
        stream.upload(words, Words(piece, 4));
        sequence.step(stream);
    });
    REQUIRE(eventually([&] { return gate.is_holding() && stream.counters().backlog == 0; }));
    const Flag state = outsider.fill_gpu(open);
    gate.open();
    CHECK(outcome(downloaded) == ok);
    CHECK(differences(received.host(), Words(piece, 3)) == 0);
    CHECK(eventually([&] { return rig.read(words) == Words(piece, 4); }));
    CHECK(state.load() == gate_holding);
    open.store(1);
    finish(stream);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("a copy in a run can be cancelled alone, and gets its own verdict", "[copies][copy_batches]") {
    if (is_skipped_unless(can_batch(), "CUDA 12.8")) return;
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::on});
    const auto words = rig.words(10 * piece);
    const auto row = [&](std::size_t index) { return words.subview(2 * index * piece, piece); };
    std::vector<Ticket> tickets;
    WorkerPause pause;
    for (std::size_t index = 0; index != 5; ++index)
        tickets.push_back(stream.upload(row(index), Words(piece, 1)));

    SECTION("cancelled") {
        REQUIRE(tickets[2].cancel());
        pause.resume();
        CHECK(outcome(tickets[2]) == named(SLUICE_CANCELLED));
        CHECK(outcome(tickets[4]) == ok);
        CHECK(rig.read(row(3)) == Words(piece, 1));
    }
    SECTION("refused by the driver") {
        const tap::Failure batch("cuMemcpyBatchAsync", CUDA_ERROR_INVALID_VALUE);
        const tap::Failure third("cuMemcpyHtoDAsync", CUDA_ERROR_INVALID_VALUE, 3);
        pause.resume();
        CHECK(outcome(tickets[2]) == named(SLUICE_DRIVER_ERROR, "copy"));
        CHECK(outcome(tickets[4]) == named(SLUICE_CANCELLED));
    }
    CHECK(outcome(tickets[1]) == ok);
    CHECK(rig.read(row(1)) == Words(piece, 1));
    CHECK(rig.read(row(2)) == Words(piece, 0));
}

}  // namespace
}  // namespace sluice::test
