// What becomes of accepted work when its client, its thread or its process ends.
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#include <cudaTypedefs.h>

#include <cstring>
#include <fstream>
#include <future>
#include <numeric>
#include <optional>
#include <thread>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/rig.hpp"

namespace sluice::test {

using namespace std::chrono_literals;

TEST_CASE("closing a client lets all its accepted work run", "[lifecycle][brief]") {
    const Rig rig;
    const auto words = rig.words(1000, 7);
    Words received(words.size());
    Sequence sequence(rig);
    const Gate gate(rig, rig.stream);
    sequence.steps(rig.stream, 2000);
    const Ticket last = rig.stream.download(received, words);
    const Waiter closer([&] { return call(sluice_client_close, rig.client.handle(), patience_ns()); });
    CHECK(closer.is_waiting());
    gate.open();
    CHECK(closer.outcome() == ok);
    CHECK(outcome(last) == ok);
    CHECK(sequence.is_as_expected());
    CHECK(received == Words(words.size(), 7));
}

TEST_CASE("a close that runs out of time says that it has cut work off", "[lifecycle]") {
    const Rig rig;
    const Gate gate(rig, rig.stream);
    const Ticket pending = rig.stream.mark();
    CHECK(call(sluice_client_close, rig.client.handle(), 1'000'000) == named(SLUICE_TIMEOUT, "cut off"));
    CHECK(outcome(pending) == named(SLUICE_CLOSED));
}

TEST_CASE("a client's destructor runs kernels but writes no download, and an exception cancels both",
          "[lifecycle]") {
    const bool is_unwinding = GENERATE(false, true);
    const Flag counter;
    Words received(10);
    Ticket download;
    try {
        std::optional<Rig> rig(std::in_place);
        const auto words = rig->words(received.size(), 7);
        // The handle is gone once the destructor is past its cancelling.
        rig->stream.call([client = rig->client.handle()](RawStream /*raw*/) {
            std::ignore =
                eventually([&] { return sluice_device_check_health(client, 0, nullptr) != SLUICE_OK; });
        });
        download = rig->stream.download(received, words);
        rig->stream.launch(rig->module.kernel("count_up"), one_thread, counter.address());
        const Client owner = std::move(rig->client);
        if (is_unwinding) throw std::runtime_error("giving up");
    } catch (const std::runtime_error&) {
        CHECK(is_unwinding);
    }
    CHECK(outcome(download) == named(is_unwinding ? SLUICE_CLOSED : SLUICE_CANCELLED));
    CHECK(received == Words(10));
    CHECK(counter.load() == (is_unwinding ? 0 : 1));
}

TEST_CASE("an exit lets accepted work run", "[process]") {
    if (!is_child()) {
        CHECK_THAT(run_child().output, Catch::Contains("the last function ran"));
        return;
    }
    const auto* const rig = new Rig;
    rig->stream.call([](RawStream /*raw*/) { std::this_thread::sleep_for(600ms); });
    rig->stream.call([](RawStream /*raw*/) { std::puts("the last function ran"); });
}

TEST_CASE("a thread that is cancelled in a call goes on to its own next cancellation point", "[lifecycle]") {
    const Rig rig;
    const Notifier notifier;
    const Ticket ended = rig.stream.mark();
    finish(ended);
    notifier.watch(ended);
    std::promise<bool> taken;
    std::thread([&] {
        pthread_cancel(pthread_self());
        while (!notifier.take()) {
        }
        int unused = 0;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &unused);
        taken.set_value(true);
    }).join();
    CHECK(taken.get_future().get());
}

#ifndef SLUICE_TEST_SANITIZED

TEST_CASE("with the heap full, timeouts hold and an exit is clean", "[process]") {
    if (is_skipped_unless(!on_gpu(), "the host device, since CUDA needs address space")) return;
    if (!is_child()) {
        CHECK(run_child().exit_code == 0);
        return;
    }
    const auto* const rig = new Rig;
    const auto* const gate = new Gate(*rig, rig->stream);
    const sluice_ticket pending = rig->stream.mark().handle();
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit limit{pages * 4096, pages * 4096};
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
    for (std::size_t size = megabyte; size >= 8; size /= 2) {
        for (void* volatile block = &pages; block != nullptr;) block = std::malloc(size);
    }
    constexpr std::int64_t timeout = 20'000'000;
    const bool is_right = sluice_ticket_wait_all(&pending, 1, timeout, nullptr, nullptr) == SLUICE_TIMEOUT &&
                          sluice_client_close(rig->client.handle(), timeout, nullptr) == SLUICE_NO_MEMORY;
    gate->open();
    std::exit(is_right ? 0 : 1);  // NOLINT(concurrency-mt-unsafe)
}

TEST_CASE("releases keep no host memory", "[process]") {
    if (delegated_to_child()) return;
    const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
    std::size_t first = 0;
    for (int round = 0; round != (on_gpu() ? 8 : 20); ++round) {
        {
            const Rig rig;
            REQUIRE(rig.read(rig.words(1, 7)) == Words{7});
        }
        REQUIRE(call(sluice_gpu_release, 0, patience_ns()) == ok);
        if (round == 3) first = heap();
    }
    CHECK(heap() < first + 10 * megabyte);
}

#endif

TEST_CASE("with no reset, a released client's memory goes when it is closed", "[process]") {
    if (delegated_to_child()) return;
    const bool has_successor = GENERATE(false, true);
    std::optional<Rig> rig(std::in_place);
    CUcontext context = nullptr;
    REQUIRE(tap::real<PFN_cuDevicePrimaryCtxRetain_v7000>("cuDevicePrimaryCtxRetain")(&context, 0) ==
            CUDA_SUCCESS);
    Words own(1024);
    settle(*rig);
    rig->device.allocate<Word>(1000).release();
    sluice_buffer registered = 0;
    REQUIRE(call(sluice_register, rig->client.handle(), 0, own.data(), own.size() * sizeof(Word),
                 &registered) == ok);
    REQUIRE(call(sluice_gpu_release, 0, patience_ns()) == ok);
    const std::optional<Rig> successor = has_successor ? std::optional<Rig>(std::in_place) : std::nullopt;
    const tap::Count freed("cuMemFree");
    const tap::Count unpinned("cuMemHostUnregister");
    const tap::Count unloaded("cuModuleUnload");
    CHECK(rig->client.close(patience()));
    CHECK(unpinned.succeeded() == 1);
    CHECK(eventually([&] { return freed.succeeded() == 1 && unloaded.succeeded() == 1; }));
}

TEST_CASE("a release says that a reset is not safe while a function is running", "[process]") {
    if (delegated_to_child()) return;
    const Rig rig;
    std::promise<void> begun;
    std::promise<void> may_end;
    rig.stream.call([&](RawStream /*raw*/) { begun.set_value(), may_end.get_future().wait(); });
    begun.get_future().wait();
    CHECK(call(sluice_gpu_release, 0, 0) == named(SLUICE_WOULD_BLOCK, "not safe"));
    may_end.set_value();
    CHECK(eventually([] { return sluice_gpu_release(0, 0, nullptr) != SLUICE_WOULD_BLOCK; }));
}

TEST_CASE("a setting that a started device would ignore is refused", "[process]") {
    if (delegated_to_child()) return;
    const Rig rig;
    CHECK(call(sluice_configure, "staging", "24M") == ok);
    CHECK(call(sluice_configure, "staging", "64M") ==
          named(SLUICE_TOO_LATE, "staging", "sluice_gpu_release"));
    for (int ordinal = 0; call(sluice_gpu_release, ordinal, patience_ns()) == ok;) ++ordinal;
    CHECK(call(sluice_configure, "staging", "64M") == ok);
}

}  // namespace sluice::test
