// Programs that allocate and free in a loop, and cannot tell that their blocks are kept.
#include <algorithm>
#include <chrono>
#include <thread>

#include "driver_calls.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t megabyte = std::size_t{1} << 20U;
constexpr std::size_t large = 8 * megabyte / sizeof(Word);
constexpr Word old_word = 0x07070707;

/// Returns a block that has been filled and freed, and that the shim has kept.
CUdeviceptr churn(std::size_t count) {
    CUdeviceptr last = 0;
    for (int round = 0; round != 3; ++round) {
        const DeviceWords words(allocate_device(count));
        fill_bytes_blocking(words.get(), old_word & 0xffU, count * sizeof(Word));
        last = address_of(words.get());
    }
    return last;
}

std::size_t free_memory() {
    std::size_t available = 0;
    std::size_t total = 0;
    SLUICE_MUST(cuMemGetInfo(&available, &total));
    return available;
}

void a_freed_block_is_gone() {
    const DeviceWords other(allocate_device(1));
    churn(large);
    DeviceWords words(allocate_device(large));
    const CUdeviceptr freed = address_of(words.get());
    const std::size_t before = free_memory();
    words.reset();
    expect(free_memory() >= before + large * sizeof(Word), "it counts as free");

    unsigned type = 1;
    void* value = &type;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    SLUICE_MUST(cuPointerGetAttributes(1, &attribute, &value, freed + 100));
    expect_equal(type, 0, "its type of memory");
    Word word = 0;
    expect_equal(cuMemcpyDtoH(&word, freed, sizeof word), CUDA_ERROR_INVALID_VALUE, "a read");
    expect_equal(cuMemcpyHtoD(freed + 8, &word, sizeof word), CUDA_ERROR_INVALID_VALUE, "a write");
    expect_equal(cuMemcpyDtoD(address_of(other.get()), freed, sizeof word), CUDA_ERROR_INVALID_VALUE,
                 "a copy");
    expect_equal(cuMemsetD8(freed, 0, 4), CUDA_ERROR_INVALID_VALUE, "a fill");
    expect_equal(cuMemFree(freed), CUDA_ERROR_INVALID_VALUE, "a second free");
}

void the_next_owner_finds_none_of_the_last_ones_data() {
    for (const std::size_t count : {large, large + 3, std::size_t{1000}}) {
        churn(count);
        const DeviceWords words(allocate_device(count));
        std::vector<Word> seen(count);
        read_words(seen.data(), words.get(), count);
        // Small blocks share their page with others.
        expect(count < large || std::ranges::count(seen, old_word) == 0, "a large block is fresh");
    }
    for (int round = 0; round != 4; ++round) {
        const PinnedWords pinned(allocate_pinned(large));
        expect(pinned.get()[large - 1] != old_word, "pinned memory is fresh");
        pinned.get()[large - 1] = old_word;
    }
}

void a_free_waits_and_an_allocation_does_not() {
    Gate gate;
    const OwnedStream stream(make_stream(Blocking::no));
    churn(large);
    DeviceWords first(allocate_device(large));
    churn(large);
    gate.hold(stream.get());
    const DeviceWords second(allocate_device(large));
    std::atomic<bool> is_open = false;
    const std::jthread opener([&] {
        std::this_thread::sleep_for(30ms);
        is_open = true;
        gate.open_from_host();
    });
    first.reset();
    expect(is_open, "the free returns only after the kernel");
    gate.check();
}

void all_free_memory_can_be_had() {
    churn(48 * megabyte / sizeof(Word));
    const DeviceWords all(allocate_device((free_memory() - 24 * megabyte) / sizeof(Word)));
}

void a_held_stream_is_released_long_after_a_free() {
    const OwnedStream held(make_stream(Blocking::no));
    const OwnedStream opener(make_stream(Blocking::no));
    for (Stream stream : {held.get(), CU_STREAM_PER_THREAD}) {
        Gate gate;
        churn(large);
        gate.hold(stream);
        std::this_thread::sleep_for(400ms);
        CUdeviceptr never = 0;
        expect_equal(cuMemAlloc(&never, std::size_t{1} << 44U), CUDA_ERROR_OUT_OF_MEMORY,
                     "too large an allocation");
        gate.open_from(opener.get());
        gate.check();
    }
}

void blocks_go_back_when_idle() {
    churn(large);
    Tally tally;
    tally.advance(CU_STREAM_PER_THREAD, 1);
    std::this_thread::sleep_for(1500ms);
    const DeviceWords again(allocate_device(large));
}

void a_block_whose_id_was_asked_for_is_not_kept() {
    unsigned long long last = 0;
    for (int round = 0; round != 4; ++round) {
        const DeviceWords words(allocate_device(large));
        unsigned long long id = 0;
        void* value = &id;
        CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
        const Code code = cuPointerGetAttributes(1, &attribute, &value, address_of(words.get()));
        expect(code == CUDA_SUCCESS ? id != last : is_host_device(), "each has a new id");
        last = id;
    }
}

}  // namespace

std::vector<Scenario> freeing_scenarios() {
    return {{"freed_block", a_freed_block_is_gone, false},
            {"next_owner", the_next_owner_finds_none_of_the_last_ones_data, false},
            {"free_waits", a_free_waits_and_an_allocation_does_not, false},
            {"all_memory", all_free_memory_can_be_had, false},
            {"held_after_free", a_held_stream_is_released_long_after_a_free, false},
            {"idle_blocks", blocks_go_back_when_idle, false},
            {"buffer_id", a_block_whose_id_was_asked_for_is_not_kept, false}};
}

}  // namespace sluice::test
