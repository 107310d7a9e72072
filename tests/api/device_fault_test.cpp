// Failures that come from the device itself, with nothing injected by the tap.

#include <array>
#include <bit>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

// `commit` submits the kernel that faults, behind a gate. The context is then lost to every client.
void check_fault(const Rig& rig, const std::function<Ticket()>& commit, const Expectation& lost) {
    const Rig neighbour;
    const Stream cramped = rig.device.stream({.capacity = 2});
    const auto words = rig.words(1000);
    Words destination(words.size(), 1);
    const Ticket finished = rig.stir(rig.stream, words, 1);
    finish(finished);

    const Gate gate(rig, rig.stream);
    const Ticket culprit = commit();
    const Ticket download = rig.stream.download(destination, words);
    const Ticket dependent = neighbour.stream.wait_for(culprit);
    const auto called = std::make_shared<std::promise<Outcome>>();
    std::future<Outcome> callback = called->get_future();
    culprit.then([called](sluice_status status, std::string_view message) {
        called->set_value({status, std::string(message)});
    });
    cramped.wait_for(culprit);
    cramped.mark();
    const std::array waiters{
        Waiter([&] { return outcome(culprit); }), Waiter([&] { return outcome(download); }),
        Waiter([&] { return outcome(dependent); }), Waiter([&] { return synchronize(rig.stream); }),
        Waiter([&] { return attempt([&] { cramped.mark(); }); })};
    for (const Waiter& waiter : waiters) CHECK(waiter.is_waiting());
    gate.open();

    for (const Waiter& waiter : waiters) CHECK(waiter.outcome() == lost);
    REQUIRE(callback.wait_for(patience()) == std::future_status::ready);
    CHECK(callback.get() == lost);
    CHECK(attempt([&] { neighbour.device.check_health(); }) == lost);
    CHECK(outcome(finished) == ok);
    CHECK(destination == Words(words.size(), 1));
    CHECK(call(sluice_client_close, rig.client.handle(), patience_ns()) == ok);
}

TEST_CASE("an illegal address reaches every waiter, with its cause and its kernel named", "[process]") {
    if (delegated_to_child()) return;
    const Rig rig;
    const Kernel stray_write = rig.module.kernel("stray_write");
    check_fault(
        rig, [&] { return rig.stream.launch(stray_write, one_thread); },
        named(SLUICE_DEVICE_LOST, "CUDA_ERROR_ILLEGAL_ADDRESS", "stray_write"));
}

TEST_CASE("a failed assertion reaches every waiter, with its cause and its kernel named", "[process]") {
    if (delegated_to_child()) return;
    const Rig rig;
    const Module module = rig.device.load_module_file(module_path("asserting_kernels"));
    const Kernel insist_on = module.kernel("insist_on");
    const auto seven = rig.words(1, 7);
    // One that holds is harmless. A first launch can also wait for the GPU, so it comes before the gate.
    REQUIRE(outcome(rig.stream.launch(insist_on, one_thread, seven, Word{7})) == ok);
    check_fault(
        rig, [&] { return rig.stream.launch(insist_on, one_thread, seven, Word{8}); },
        named(SLUICE_DEVICE_LOST, "CUDA_ERROR_ASSERT", "insist_on"));
}

// Takes blocks until one is refused, and returns that refusal.
Outcome exhaust(const Device& device, std::size_t size, std::vector<Buffer<Byte>>& blocks) {
    const std::uint64_t memory = device.info().memory;
    return attempt([&] {
        while (blocks.size() * size <= memory) blocks.push_back(device.allocate<Byte>(size));
    });
}

TEST_CASE("a full device refuses only the allocation, and its memory can be had again",
          "[.][out_of_memory]") {
    const Rig greedy;
    const Rig neighbour;
    Sequence sequence(neighbour);
    // A power of two, which the pool does not round.
    const std::size_t size = std::bit_floor(greedy.device.info().memory / 8);
    const Expectation refused = named(SLUICE_NO_MEMORY, std::to_string(size), "CUDA_ERROR_OUT_OF_MEMORY");
    std::vector<Buffer<Byte>> blocks;

    // The neighbour's work is still queued when memory runs out. It is held on the CPU, because a driver that
    // is short of memory may wait for running kernels.
    std::promise<void> filled;
    neighbour.stream.call(
        [full = filled.get_future().share()](RawStream /*unused*/) { full.wait_for(patience()); });
    const Ticket last = sequence.steps(neighbour.stream, 100);
    const Waiter waiter([&] { return outcome(last); });
    CHECK(exhaust(greedy.device, size, blocks) == refused);
    CHECK(waiter.is_waiting());
    filled.set_value();
    REQUIRE_FALSE(blocks.empty());

    CHECK(waiter.outcome() == ok);
    CHECK(sequence.is_as_expected());
    CHECK(greedy.runs(greedy.stream));
    CHECK(call(sluice_device_check_health, greedy.client.handle(), 0) == ok);

    // Freed blocks stay in the first client's pool until the second needs them.
    blocks.clear();
    const Buffer<Byte> regained = neighbour.device.allocate<Byte>(size);
    const auto end = regained.subview(size - 100, 100);
    neighbour.stream.fill(end, 7);
    CHECK(neighbour.read(end) == Bytes(100, 7));
}

}  // namespace
}  // namespace sluice::test
