// Stopping, unloading and exiting, none of which asks the library first.
#include <sluice/sluice.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "session.hpp"

namespace stand_in {
namespace {

constexpr std::size_t megabyte = 1 << 20;
constexpr int exit_code = 42;

/// Resident memory shows pinned and device memory too, but moves as the heap's free space does.
void check_no_growth(int runs, std::size_t most_resident_bytes, const std::function<void()>& run) {
    constexpr int warm_up_runs = 30;
    constexpr std::size_t most_heap_bytes = megabyte / 2;
    std::size_t resident = 0;
    std::size_t heap = 0;
    for (int made = 0; made < warm_up_runs; ++made) {
        run();
        resident = std::max(resident, resident_bytes());
        heap = std::max(heap, heap_bytes());
    }
    for (int made = 0; made < runs; ++made) run();
    // What the last run left is released in the background.
    const bool is_flat = eventually([&] {
        return resident_bytes() <= resident + most_resident_bytes && heap_bytes() <= heap + most_heap_bytes;
    });
    std::printf("over %d runs, resident memory went from %zu to %zu KB, and the heap from %zu to %zu\n", runs,
                resident / 1024, resident_bytes() / 1024, heap / 1024, heap_bytes() / 1024);
    std::fflush(stdout);
    CHECK(is_flat);
}

/// Sluice remembers 1,024 closed streams, for their tickets' sake.
void fill_the_history() {
    Vi vi;
    for (int made = 0; made < 1024; ++made) Session(vi, "history").finish();
    vi.stop();
}

}  // namespace

void stopped_vis_leak_nothing() {
    Vi vi;
    Vi bystander;
    const Session other(bystander);
    const Handle kept = other.words(Words(4, 7));
    // Each run touches 4 MB of pinned memory, and as much of the device's.
    fill_the_history();
    check_no_growth(100, 24 * megabyte, [&] {
        const Session session(vi);
        const Handle buffer = session.words(Words(megabyte));
        Handle ring = 0;
        Handle result = 0;
        RUN(vi, ring_open, session.handle, 0, 3, 2 * megabyte, &ring);
        RUN(vi, ring_publish, instance, session.stream, ring, buffer, at_start, patience, nullptr);
        RUN(vi, download, instance, session.stream, buffer, at_start, 2 * megabyte, patience, &result);
        session.finish();
        vi.stop();
        for (const Handle handle : {session.handle, session.stream, buffer, ring, result})
            CHECK(TRY(bystander, close, handle) == code_of(SLUICE_INVALID_HANDLE));
    });
    CHECK(other.read(kept, 4) == Words(4, 7));
    bystander.stop();
}

void reloading_works_and_leaks_nothing() {
    Handle previous = 0;
    std::uint32_t run = 0;
    fill_the_history();
    check_no_growth(1000, 8 * megabyte, [&] {
        Vi vi;
        const Session session(vi, "reloaded");
        CHECK(TRY(vi, close, std::exchange(previous, session.handle)) == code_of(SLUICE_INVALID_HANDLE));
        const Handle stir = session.kernel(session.load("labview_kernels"), "stir");
        const Handle buffer = session.words(Words(1024, ++run));
        CHECK(session.stir(stir, buffer, 1024, 5) == 0);
        CHECK(session.read(buffer, 1024) == Words(1024, run + 5));
        CHECK(session.stir(stir, buffer, 1024, 5) == 0);
    });
}

void exit_in_mid_flight() {
    // Both are destroyed, and the library unloaded, while the loops below go on calling it.
    static Vi vi;
    static const Session session(vi, "static");
    const Handle module = session.load("labview_kernels");
    const Handle buffer = session.words(Words(8));
    const Gate gate(session, module);

    static std::atomic<int> refusals = 0;
    const auto zero = reinterpret_cast<decltype(&sluice_lv_zero)>(Library().symbol("sluice_lv_zero"));
    for (const std::int32_t timeout : {0, 1, forever}) {
        std::thread([=, stream = session.stream] {
            while (true) refusals += zero(nullptr, stream, buffer, 0, 32, timeout) != 0 ? 1 : 0;
        }).detach();
    }
    CHECK(eventually([] { return refusals > 0; }));
    std::exit(exit_code);  // NOLINT(concurrency-mt-unsafe): the point of the test
}

void an_exit_is_prompt_and_silent() {
    for (int round = 0; round < 3; ++round) {
        const auto start = std::chrono::steady_clock::now();
        const Finished child = run_self("exiting");
        std::fputs(child.output.c_str(), stderr);
        CHECK(child.status == exit_code && child.output.empty());
        // The kernel that holds the stream would have given up after 30.
        CHECK(std::chrono::steady_clock::now() - start < std::chrono::seconds(25));
    }
}

}  // namespace stand_in
