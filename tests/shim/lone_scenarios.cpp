// Programs with one context and one stream, whose small copies and fills the shim makes with kernels.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "driver_calls.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

/// Leaves the thread in a loop of short runs that are being queued.
void trade_flags(Tally& tally, Word rounds) {
    for (Word round = 0; round != rounds; ++round) {
        write_word(tally.word(), round);
        tally.note_write(round);
        tally.advance(legacy_stream(), 1 + static_cast<int>(round % 3));
        expect_equal(read_word(tally.word()), tally.expected(), "the word after a short run");
        if (round % 64 == 63) succeed(query(legacy_stream()), "querying the stream after a blocking read");
    }
}

void a_loop_of_short_runs_is_right() {
    Tally tally;
    trade_flags(tally, 3000);
}

void copies_and_fills_of_every_size_and_alignment_are_right() {
    constexpr std::size_t size = 280'000;
    const DeviceWords words(allocate_device(size / sizeof(Word)));
    const CUdeviceptr device = address_of(words.get());
    std::vector<unsigned char> model(size);
    std::vector<unsigned char> seen(size);
    Tally tally;
    trade_flags(tally, 100);
    SLUICE_MUST(cuMemsetD8(device, 0, size));
    for (const std::size_t count :
         {1U, 4U, 47U, 48U, 49U, 1008U, 1009U, 16384U, 16385U, 30000U, 131072U, 131073U}) {
        for (const std::size_t offset : {0U, 1U, 4U}) {
            const auto value = static_cast<unsigned char>(count + offset);
            std::generate_n(&model[offset], count, [next = value]() mutable { return next += 7; });
            SLUICE_MUST(cuMemcpyHtoD(device + offset, &model[offset], count));
            SLUICE_MUST(cuMemcpyDtoD(device + size / 2, device + offset, count));
            std::copy_n(&model[offset], count, &model[size / 2]);
            SLUICE_MUST(cuMemsetD8(device + offset, value, count / 2));
            std::fill_n(&model[offset], count / 2, value);
            SLUICE_MUST(cuMemsetD16Async(device + size - 8, 0x0201, 4, legacy_stream()));
            for (std::size_t index = 0; index != 8; ++index) model[size - 8 + index] = index % 2 == 0 ? 1 : 2;
            SLUICE_MUST(cuMemcpyDtoH(seen.data(), device + size / 2, count));
            expect(std::memcmp(seen.data(), &model[size / 2], count) == 0, "a read that ends a run is right");
            SLUICE_MUST(cuMemcpyDtoH(seen.data(), device, size));
            expect(seen == model, "nothing else has changed");
        }
    }
    show("past the end", cuMemcpyHtoD(device + size - 2, model.data(), 4));
}

void pitched_copies_are_right() {
    constexpr std::size_t most_rows = 700;
    CUdeviceptr start = 0;
    std::size_t pitch = 0;
    SLUICE_MUST(cuMemAllocPitch(&start, &pitch, 4000, 2 * most_rows, 4));
    const DeviceWords owner(reinterpret_cast<Word*>(start));
    const Pitched first{CU_MEMORYTYPE_DEVICE, owner.get(), pitch};
    const Pitched second{CU_MEMORYTYPE_DEVICE, reinterpret_cast<void*>(start + most_rows * pitch), pitch};
    Tally tally;
    for (const std::size_t width : {1U, 12U, 333U, 3996U}) {
        for (const std::size_t height : {std::size_t{1}, std::size_t{7}, most_rows}) {
            trade_flags(tally, 30);
            const std::size_t host_pitch = width + 4;
            std::vector<unsigned char> sent(host_pitch * height);
            std::vector<unsigned char> seen(sent.size());
            for (std::size_t at = 0; at != sent.size(); ++at)
                sent[at] = at % host_pitch < width ? static_cast<unsigned char>(at % 251 + height) : 0;
            auto up = rows_between(first, {CU_MEMORYTYPE_HOST, sent.data(), host_pitch}, width, height);
            auto across = rows_between(second, first, width, height);
            const auto down =
                rows_between({CU_MEMORYTYPE_HOST, seen.data(), host_pitch}, second, width, height);
            up.dstXInBytes = across.srcXInBytes = 4;
            SLUICE_MUST(cuMemcpy2DUnaligned(&up));
            SLUICE_MUST(cuMemcpy2DAsync(&across, legacy_stream()));
            SLUICE_MUST(cuMemcpy2DUnaligned(&down));
            expect(seen == sent, "the rows come back, and the gaps stay as they were");
            across.dstY = 2 * most_rows;
            show("past the end", cuMemcpy2DUnaligned(&across));
        }
    }
}

void copies_to_and_from_symbols_are_right() {
    CUmodule module = load_module("test_kernels");
    CUfunction add_up = function_in(module, "tally_weights");
    CUdeviceptr weights = 0;
    CUdeviceptr total = 0;
    SLUICE_MUST(cuModuleGetGlobal(&weights, nullptr, module, "weights"));
    SLUICE_MUST(cuModuleGetGlobal(&total, nullptr, module, "tally"));
    Word expected = 7;
    for (Word round = 0; round != 2000; ++round) {
        const std::array values{round, round + 1, round * 3, ~round};
        SLUICE_MUST(cuMemcpyHtoD(weights, values.data(), sizeof(Word)));
        SLUICE_MUST(cuMemcpyHtoD(weights + sizeof(Word), &values[1], 3 * sizeof(Word)));
        for (int made = 0; made != 2; ++made) {
            SLUICE_MUST(launch(legacy_stream(), add_up, nullptr));
            for (const Word value : values) expected = mix(expected, value);
        }
        if (round % 3 == 0) expect_equal(read_word(reinterpret_cast<Word*>(total)), expected, "the variable");
    }
}

void many_uploads_in_a_row_all_arrive() {
    constexpr std::size_t count = 30'000;
    constexpr Word uploads = 24;
    const DeviceWords device(allocate_device(count * uploads));
    std::vector<Word> words(count);
    Tally tally;
    trade_flags(tally, 200);
    for (Word upload = 0; upload != uploads; ++upload) {
        std::ranges::fill(words, upload);
        write_words(device.get() + upload * count, words.data(), count);
    }
    for (Word upload = 0; upload != uploads; ++upload) {
        read_words(words.data(), device.get() + upload * count, count);
        expect(words == std::vector<Word>(count, upload), "an upload keeps its own bytes");
    }
}

void a_blocking_upload_waits_for_earlier_work() {
    const DeviceWords device(allocate_device(30'000));
    const std::vector<Word> words(30'000);
    for (const auto upload : {write_words, scatter_words}) {
        for (const std::size_t count : {1U, 15'000U}) {
            Tally tally;
            Gate gate;
            trade_flags(tally, 200);
            std::atomic<bool> is_open = false;
            gate.hold(legacy_stream());
            const std::jthread opener([&] {
                std::this_thread::sleep_for(30ms);
                is_open = true;
                gate.open_from_host();
            });
            upload(device.get(), words.data(), count);
            expect(is_open, "the upload returns only after the kernel before it");
            gate.check();
        }
    }
}

void copies_within_the_device_and_fills_do_not_wait() {
    Tally tally;
    Gate gate;
    const DeviceWords other(allocate_device(2));
    trade_flags(tally, 200);
    for (int round = 0; round != 2; ++round) {
        if (round == 1) gate.hold(legacy_stream());
        fill_bytes_blocking(other.get(), 0, 2 * sizeof(Word));
        copy_blocking(other.get(), tally.word(), 1);
    }
    gate.open_from_host();
    gate.check();
    expect_equal(read_word(other.get()), tally.expected(), "the copied word");
}

void a_new_stream_finds_what_was_uploaded() {
    Tally tally;
    for (Word round = 0; round != 30; ++round) {
        trade_flags(tally, 20);
        write_word(tally.word(), round);
        tally.note_write(round);
        await([] { return query(legacy_stream()) == CUDA_SUCCESS; }, "the upload ends");
        const OwnedStream stream(make_stream(Blocking::no));
        tally.advance(stream.get(), 2);
        tally.check(stream.get());
    }
}

/// A kernel that leaves no room for another, on a stream that is created only then.
class Crowd {
public:
    /// Its first launch may wait for running kernels.
    Crowd() {
        *open_ = 1;
        launch_on(legacy_stream());
        SLUICE_MUST(cuCtxSynchronize());
        *open_ = *state_ = 0;
    }

    void fill_gpu() {
        stream_.reset(make_stream(Blocking::no));
        launch_on(stream_.get());
        await([&] { return peek(*state_) != 0; }, "the kernel that fills the GPU starts");
    }

    void check_and_open() {
        expect_equal(peek(*state_), gate_holding, "the GPU was full throughout");
        std::atomic_ref(*open_).store(1);
        SLUICE_MUST(cuCtxSynchronize());
    }

private:
    void launch_on(Stream stream) {
        Word* open = open_.get();
        Word* state = state_.get();
        std::uint64_t patience = gate_patience_ns;
        std::array<void*, 3> values{&open, &state, &patience};
        SLUICE_MUST(
            launch(stream, test_kernel("crowd_gate"), values.data(), {.blocks = 1024, .threads = 1024}));
    }

    PinnedWords open_{allocate_pinned(1)};
    PinnedWords state_{allocate_pinned(1)};
    OwnedStream stream_;
};

void a_download_arrives_though_a_new_stream_fills_the_gpu() {
    Tally tally;
    Gate gate;
    Crowd crowd;
    const PinnedWords received(allocate_pinned(1));
    *received = 0;
    trade_flags(tally, 200);
    gate.hold(legacy_stream());
    download(legacy_stream(), received.get(), tally.word(), 1);
    await([&] { return gate.is_holding(); }, "the gate holds");
    crowd.fill_gpu();
    gate.open_from_host();
    await([&] { return peek(*received) == tally.expected(); }, "the download arrives");
    crowd.check_and_open();
}

void a_read_ends_though_another_threads_new_stream_fills_the_gpu() {
    Tally tally;
    Gate gate;
    Crowd crowd;
    trade_flags(tally, 200);
    gate.hold(legacy_stream());
    std::jthread filler([&] {
        use_device_on_this_thread();
        await([&] { return gate.is_holding(); }, "the gate holds");
        // Time for the read to begin, and for a stream that did not wait for it to fill the GPU.
        std::this_thread::sleep_for(20ms);
        const std::jthread opener([&] {
            std::this_thread::sleep_for(60ms);
            gate.open_from_host();
        });
        crowd.fill_gpu();
    });
    expect_equal(read_word(tally.word()), tally.expected(), "the word read");
    filler.join();
    crowd.check_and_open();
}

void a_short_run_starts_with_no_further_call() {
    Tally tally;
    const PinnedWords flag(allocate_pinned(1));
    for (int round = 0; round != 20; ++round) {
        trade_flags(tally, 50);
        *flag = 0;
        launch_set_flag(legacy_stream(), flag.get());
        await([&] { return peek(*flag) != 0; }, "the launch runs");
    }
}

void a_read_reports_a_fault() {
    Tally tally;
    trade_flags(tally, 200);
    launch_fault(legacy_stream());
    Word word = 0;
    expect_equal(cuMemcpyDtoH(&word, address_of(tally.word()), sizeof word), illegal_address, "the read");
    expect_equal(launch_step(legacy_stream(), tally.word(), 1), illegal_address, "the next launch");
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): nothing can be freed any more
}

void large_pageable_copies_are_right() {
    constexpr std::size_t count = 5'000'003;
    const DeviceWords device(allocate_device(count + 1));
    std::vector<Word> sent(count);
    std::vector<Word> received(count + 1);
    for (const std::size_t length : {count, std::size_t{1} << 19U, std::size_t{1} << 21U}) {
        std::ranges::generate(sent,
                              [next = static_cast<Word>(length)]() mutable { return next += 0x9e3779b9; });
        std::ranges::fill(received, 0);
        const bool is_blocking = length != std::size_t{1} << 21U;
        if (is_blocking) write_words(device.get() + 1, sent.data(), length);
        if (!is_blocking) upload(legacy_stream(), device.get() + 1, sent.data(), length);
        SLUICE_MUST(launch_step(legacy_stream(), device.get() + length, 5));
        sent[length - 1] = mix(sent[length - 1], 5);
        if (is_blocking) read_words(received.data(), device.get() + 1, length);
        if (!is_blocking) download(legacy_stream(), received.data(), device.get() + 1, length);
        expect(std::memcmp(sent.data(), received.data(), length * sizeof(Word)) == 0,
               "every word comes back");
        expect_equal(received[length], 0, "the word after the destination");
    }
}

void a_flood_on_a_per_thread_stream_needs_no_wait_to_be_queued() {
    Tally tally;
    tally.advance(CU_STREAM_PER_THREAD, 20'000);
    tally.check(CU_STREAM_PER_THREAD);
}

void a_flood_on_a_per_thread_stream_keeps_its_order() {
    Tally tally;
    for (int round = 0; round != 3; ++round) {
        std::thread([&] {
            use_device_on_this_thread();
            for (int run = 0; run != 10; ++run) {
                tally.advance(CU_STREAM_PER_THREAD);
                if (run % 3 == 0) tally.check(CU_STREAM_PER_THREAD);
                if (run % 3 == 1) tally.advance(legacy_stream(), 2);
            }
            tally.advance(CU_STREAM_PER_THREAD);
        }).join();
        expect_equal(read_word(tally.word()), tally.expected(), "the word after its thread has ended");
    }
}

}  // namespace

std::vector<Scenario> lone_scenarios() {
    return {{"flags", a_loop_of_short_runs_is_right, false},
            {"pitched", pitched_copies_are_right, false},
            {"symbols", copies_to_and_from_symbols_are_right, false},
            {"many_uploads", many_uploads_in_a_row_all_arrive, false},
            {"sizes", copies_and_fills_of_every_size_and_alignment_are_right, false},
            {"upload_waits", a_blocking_upload_waits_for_earlier_work, false},
            {"fills_do_not_wait", copies_within_the_device_and_fills_do_not_wait, false},
            {"new_stream", a_new_stream_finds_what_was_uploaded, false},
            {"download_before_stream", a_download_arrives_though_a_new_stream_fills_the_gpu, false},
            {"read_before_stream", a_read_ends_though_another_threads_new_stream_fills_the_gpu, false},
            {"unflushed", a_short_run_starts_with_no_further_call, false},
            {"read_fault", a_read_reports_a_fault, false},
            {"large_copies", large_pageable_copies_are_right, false},
            {"per_thread_alone", a_flood_on_a_per_thread_stream_needs_no_wait_to_be_queued, false},
            {"per_thread_flood", a_flood_on_a_per_thread_stream_keeps_its_order, false},
            {"overtaking", what_follows_an_overlapping_kernel_follows_the_one_before_it_too, false},
            {"cluster_graphs", clusters_and_overlaps_survive_in_graphs, false}};
}

}  // namespace sluice::test
