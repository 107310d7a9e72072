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

void check_no_growth(int warm_up_runs, int runs, std::size_t most_bytes, const std::function<void()>& run) {
    std::size_t before = 0;
    for (int made = 0; made < warm_up_runs; ++made) {
        run();
        before = std::max(before, resident_bytes());
    }
    for (int made = 0; made < runs; ++made) run();
    // What the last run left is released in the background.
    const bool is_flat = eventually([&] { return resident_bytes() <= before + most_bytes; });
    std::printf("%zu KB before %d runs, and %zu KB after\n", before / 1024, runs, resident_bytes() / 1024);
    std::fflush(stdout);
    CHECK(is_flat);
}

}  // namespace

void stopped_vis_leak_nothing() {
    Vi vi;
    Vi bystander;
    const Session other(bystander);
    const Handle kept = other.words(Words(4, 7));
    // Each run touches 4 MB of pinned memory, and as much of the device's.
    check_no_growth(10, 100, 24 * megabyte, [&] {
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
    // Sluice remembers 1,024 closed streams, for their tickets' sake.
    check_no_growth(1100, 1000, 2 * megabyte, [&] {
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
        std::fputs(child.output.c_str(), stdout);
        CHECK(child.status == exit_code && child.output.empty());
        // The kernel that holds the stream would have given up after 30.
        CHECK(std::chrono::steady_clock::now() - start < std::chrono::seconds(25));
    }
}

}  // namespace stand_in
