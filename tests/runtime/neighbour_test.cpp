// Sluice beside other CUDA code in the process.

#include "catch.hpp"
#include "support/child.hpp"
#include "support/outsider.hpp"

namespace sluice::test {
namespace {

TEST_CASE("a graph that other code captures while Sluice works holds only its own work",
          "[neighbours][brief]") {
    const Rig rig;
    const Outsider outsider;
    const Flag state;
    must(SLUICE_REAL(cuStreamBeginCapture, 10010)(outsider.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    outsider.step(outsider.stream, state.address(), 1);
    {
        // All that calls the driver, on this thread and on Sluice's own.
        const Rig newcomer;
        const Stream batching = newcomer.device.stream({.batching = Batching::force});
        Sequence sequence(newcomer);
        submit_together([&] { sequence.steps(batching, 8); });
        const Ticket start = batching.timestamp();
        const Words data = noise_words(200'000);
        const auto words = batching.allocate<Word>(data.size());
        const auto pinned = newcomer.device.allocate_pinned<Word>(16);
        batching.upload(words, data);
        batching.call([](RawStream /*raw*/) {});
        std::ignore = batching.borrow();
        CHECK(elapsed(start, batching.timestamp()).count() >= 0);
        CHECK(differences(newcomer.read(words), data) == 0);
        CHECK(sequence.is_as_expected());
        newcomer.device.check_health();
    }
    outsider.step(outsider.stream, state.address(), 2);
    CHECK(state.load() == 0);
    CHECK(launch_captured(outsider.stream) == 2);
    outsider.synchronize();
    CHECK(state.load() == mix(mix(0, 1), 2));
}

TEST_CASE("another user's buffers and context flags survive Sluice, whichever starts first", "[process]") {
    if (!is_child()) {
        check_child({{"SLUICE_TEST_FIRST", "sluice"}});
        check_child({{"SLUICE_TEST_FIRST", "other"}});
        return;
    }
    constexpr unsigned chosen_flags = CU_CTX_SCHED_BLOCKING_SYNC;
    const bool sluice_is_first = variable("SLUICE_TEST_FIRST") == "sluice";
    std::optional<Rig> rig;
    if (sluice_is_first) rig.emplace();

    CUcontext context = nullptr;
    CUdeviceptr memory = 0;
    const Words data = noise_words(1000);
    must(SLUICE_REAL(cuInit, 2000)(0));
    must(SLUICE_REAL(cuDevicePrimaryCtxSetFlags, 11000)(0, chosen_flags));
    must(SLUICE_REAL(cuDevicePrimaryCtxRetain, 7000)(&context, 0));
    must(SLUICE_REAL(cuCtxPushCurrent, 4000)(context));
    must(SLUICE_REAL(cuMemAlloc, 3020)(&memory, 4000));
    must(SLUICE_REAL(cuMemcpyHtoD, 3020)(memory, data.data(), 4000));

    if (!sluice_is_first) rig.emplace();
    CHECK(rig->runs(rig->stream));
    CHECK(rig->device.trim(patience()));
    rig.reset();

    unsigned flags = 0;
    int is_active = 0;
    Words kept(data.size());
    must(SLUICE_REAL(cuDevicePrimaryCtxGetState, 7000)(0, &flags, &is_active));
    must(SLUICE_REAL(cuMemcpyDtoH, 3020)(kept.data(), memory, 4000));
    CHECK((flags & CU_CTX_SCHED_MASK) == chosen_flags);
    CHECK(current_context() == context);
    CHECK(kept == data);

    // The other user stops first this time.
    rig.emplace();
    const auto words = rig->words(10, 3);
    must(SLUICE_REAL(cuMemFree, 3020)(memory));
    must(SLUICE_REAL(cuCtxPopCurrent, 4000)(&context));
    must(SLUICE_REAL(cuDevicePrimaryCtxRelease, 11000)(0));
    CHECK(rig->read(words) == Words(10, 3));
}

TEST_CASE("adopted memory is a buffer, and is its owner's again once submitted work has ended",
          "[neighbours]") {
    const Rig rig;
    Outsider outsider;
    Word* const memory = outsider.allocate(1000);
    auto adopted = rig.device.adopt(memory + 100, 900);
    CHECK(attempt([&] { finish(rig.stream.fill(adopted, 6)); }) == ok);
    CHECK(call(sluice_free, adopted.handle()) == named(SLUICE_INVALID_ARGUMENT, "adopted"));

    const Gate gate(rig, rig.stream);
    rig.stir(rig.stream, adopted, 1);
    CHECK_FALSE(adopted.unregister(std::chrono::milliseconds(1)));
    gate.open();
    CHECK(adopted.unregister(patience()));
    CHECK(outsider.read(memory + 100, 900) == Words(900, mix(6, 1)));
}

TEST_CASE("adopting what is not this device's memory is a named error", "[neighbours]") {
    const Rig rig;
    Outsider outsider(1);
    Word* const memory = outsider.allocate(1000);
    const Device own = rig.client.device(1);
    Words pageable(10);
    const auto pinned = rig.device.allocate_pinned<Word>(10);
    const auto adopt = [](const Device& device, Word* words, std::size_t count) {
        return attempt([&] { std::ignore = device.adopt(words, count); });
    };
    CHECK(adopt(own, pageable.data(), 10) == named(SLUICE_INVALID_ARGUMENT, "not device memory"));
    CHECK(adopt(own, pinned.data(), 10) == ok);
    CHECK(adopt(own, nullptr, 10) == named(SLUICE_INVALID_ARGUMENT, "null"));
    CHECK(adopt(own, memory + 1, 1000) == named(SLUICE_OUT_OF_BOUNDS, "3996"));
    if (!on_gpu()) CHECK(adopt(rig.device, memory, 10) == named(SLUICE_WRONG_DEVICE, "device 1"));
    CHECK(adopt(own, memory, 1000) == ok);
}

}  // namespace
}  // namespace sluice::test
