// Scopes: code that knows only the default stream, between Sluice's commands.
#include <sluice/scope.hpp>

#include <random>

#include "catch.hpp"
#include "library.hpp"
#include "support/child.hpp"
#include "support/outsider.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

const std::array default_streams{CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};

void step_outside(const Outsider& library, CUstream stream, Sequence& sequence, Word value) {
    library.step(stream, sequence.address(), value);
    sequence.expect(value);
}

TEST_CASE("a scope's work waits for the stream's earlier commands, and its thread does not", "[scope]") {
    const Rig rig;
    const Outsider library;
    for (CUstream stream : default_streams) {
        Sequence sequence(rig);
        const Gate gate(rig, rig.stream);
        sequence.steps(rig.stream, 10);
        Scope scope(rig.stream, patience());
        CHECK(SLUICE_REAL(cuStreamQuery, 2000)(stream) == CUDA_ERROR_NOT_READY);
        step_outside(library, stream, sequence, 1000);
        const Ticket ticket = scope.leave();
        CHECK(gate.is_holding());
        gate.open();
        CHECK(outcome(ticket) == ok);
        CHECK(sequence.is_as_expected());
    }
}

TEST_CASE("the stream's later commands wait for a scope's work", "[scope]") {
    const Rig rig;
    const Outsider library;
    for (CUstream stream : default_streams) {
        Sequence sequence(rig);
        const Flag open;
        RawStream raw = rig.stream.borrow().raw();
        finish(rig.stream);
        Scope scope(rig.stream, patience());
        library.hold(stream, open);
        step_outside(library, stream, sequence, 1000);
        const Ticket ticket = scope.leave();
        CHECK(SLUICE_REAL(cuStreamQuery, 2000)(raw) == CUDA_ERROR_NOT_READY);
        sequence.steps(rig.stream, 10);
        CHECK(is_pending(ticket));
        open.store(1);
        finish(rig.stream);
        CHECK(sequence.is_as_expected());
    }
}

TEST_CASE("a scope selects its device, and restores the thread whatever the code chose", "[scope]") {
    const Rig rig;
    const Outsider own_device(0);
    const Outsider other_device(1);
    const auto set_current = SLUICE_REAL(cuCtxSetCurrent, 4000);
    for (CUcontext before : {CUcontext{}, other_device.context}) {
        for (CUcontext chosen : {CUcontext{}, own_device.context, other_device.context}) {
            CUcontext inside = nullptr;
            CUcontext inside_nested = nullptr;
            CUcontext after_nested = nullptr;
            CUcontext after = nullptr;
            on_new_thread([&] {
                must(set_current(before));
                Scope scope(rig.stream, patience());
                inside = current_context();
                must(set_current(other_device.context));
                {
                    const Scope nested(rig.stream);
                    inside_nested = current_context();
                }
                after_nested = current_context();
                must(set_current(chosen));
                finish(scope.leave());
                after = current_context();
            });
            CHECK(inside == own_device.context);
            CHECK(inside_nested == own_device.context);
            CHECK(after_nested == other_device.context);
            CHECK(after == before);
        }
    }
}

TEST_CASE("scopes nest, and an exception leaves them all", "[scope]") {
    const Rig rig;
    const Stream second = rig.device.stream();
    const Outsider library;
    Sequence sequence(rig);
    sequence.steps(rig.stream, 10);

    Scope outer(rig.stream);
    const Ticket inner = Scope(rig.stream).leave();
    CHECK(attempt([&] { const Scope unbounded(second); }) == named(SLUICE_WOULD_BLOCK, "enter", "timeout"));
    const Ticket ticket = outer.leave();
    CHECK(inner.handle().number == ticket.handle().number);

    const auto throw_from_depth = [&] {
        const Scope first(rig.stream);
        const Scope other(second, patience());
        const Scope again(rig.stream);
        step_outside(library, CU_STREAM_LEGACY, sequence, 1000);
        throw std::logic_error("the library's own");
    };
    CHECK_THROWS_AS(throw_from_depth(), std::logic_error);
    CHECK(outcome(sequence.steps(rig.stream, 10)) == ok);
    CHECK(sequence.is_as_expected());
    CHECK(rig.runs(second));
}

TEST_CASE("a scope that is misused or times out is a named error, and the stream goes on", "[scope]") {
    const Rig rig;
    const Stream second = rig.device.stream();
    CHECK(call(sluice_stream_enter, sluice_stream{0}, 0) == named(SLUICE_INVALID_HANDLE, "enter", "zero"));
    CHECK(call(sluice_stream_leave, rig.stream.handle(), nullptr) ==
          named(SLUICE_INVALID_ARGUMENT, "entered"));
    {
        const Scope scope(rig.stream);
        CHECK(call(sluice_stream_leave, second.handle(), nullptr) ==
              named(SLUICE_INVALID_ARGUMENT, "entered"));
        const Loan loan = second.borrow(patience());
        CHECK(call(sluice_stream_leave, rig.stream.handle(), nullptr) ==
              named(SLUICE_INVALID_ARGUMENT, "borrowed"));
    }
    Parking parking(rig.stream);
    CHECK(attempt([&] { const Scope scope(rig.stream, 1ms); }) == named(SLUICE_TIMEOUT, "enter"));
    parking.end();
    CHECK(rig.runs(rig.stream));

    on_new_thread([&] {
        for (int depth = 0; depth != 2; ++depth)
            detail::call(sluice_stream_enter, second.handle(), patience_ns());
    });
    CHECK(synchronize(second) == named(SLUICE_FUNCTION_FAILED, "thread ended"));
}

TEST_CASE("a scope keeps its order when the driver refuses its event", "[scope]") {
    const Rig rig;
    const Outsider library;
    {
        const tap::Failure failure("cuStreamWaitEvent", CUDA_ERROR_UNKNOWN);
        CHECK(attempt([&] { const Scope scope(rig.stream); }) ==
              named(SLUICE_DRIVER_ERROR, "default stream"));
    }
    Sequence sequence(rig);
    const Flag open;
    const tap::Failure failure("cuStreamWaitEvent", CUDA_ERROR_UNKNOWN, 3);
    const Waiter caller([&] {
        return attempt([&] {
            Scope scope(rig.stream);
            library.hold(CU_STREAM_LEGACY, open);
            step_outside(library, CU_STREAM_LEGACY, sequence, 1000);
            scope.leave();
        });
    });
    REQUIRE(eventually([&] { return failure.happened(); }));
    CHECK(caller.is_waiting());
    open.store(1);
    CHECK(caller.outcome() == ok);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("parallel threads take turns in one stream's scopes, beside those of another", "[scope]") {
    const std::array<Rig, 2> rigs;
    const Outsider library;
    std::array sequences{Sequence(rigs[0]), Sequence(rigs[1])};
    on_threads(6, [&](std::size_t thread) {
        for (Word round = 0; round != 30; ++round) {
            const Scope scope(rigs.at(thread % 2).stream, patience());
            // Only the scope guards the sequence.
            Sequence& sequence = sequences.at(thread % 2);
            step_outside(library, default_streams.at(round % 2), sequence, round);
        }
    });
    for (std::size_t index = 0; index != rigs.size(); ++index) {
        finish(rigs.at(index).stream);
        CHECK(sequences.at(index).is_as_expected());
    }
}

TEST_CASE("a scope orders default-stream work that the shim has queued", "[scope]") {
    if (delegated_to_child(under_the_shim())) return;
    const Rig rig;
    const Outsider library;
    const Stepper stepper;
    REQUIRE(sluice_shim_is_active() == 1);
    Sequence sequence(rig);
    for (Word round = 0; round != 20; ++round) {
        sequence.steps(rig.stream, 3);
        const Scope scope(rig.stream, patience());
        stepper.steps(CU_STREAM_LEGACY, sequence.address(), 100);
        for (Word i = 0; i != 100; ++i) sequence.expect(i);
    }
    finish(sequence.steps(rig.stream, 3));
    CHECK(sequence.is_as_expected());
    CHECK(rig.device.counters().queued > 1000);
}

void check_filter_library(const std::string& name) {
    CAPTURE(name);
    constexpr unsigned count = 256;
    const Rig rig;
    const GuestLibrary library(name);
    const auto words = rig.words(count, 7);
    const Flag never_set;
    const Flag state;
    Word expected = 7;
    std::array<PoolThread, 4> pool;
    std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable
    const auto call_anywhere = [&](const char* function, auto... arguments) {
        pool.at(random() % pool.size()).run([&] {
            throw_unless(library.call<int>(function, rig.stream.handle(), arguments...) == 0, function);
            throw_unless(current_context() == nullptr, "the thread was left with a context");
        });
    };
    const auto stir_slowly = [&](Word value) {
        rig.stream.launch(rig.module.kernel("gate"), one_thread, never_set.address(), state.address(),
                          std::uint64_t{500'000});
        rig.stir(rig.stream, words, value);
        expected = mix(expected, value);
    };

    call_anywhere("filter_open");
    for (Word round = 0; round != 50; ++round) {
        stir_slowly(round);
        call_anywhere("filter_apply", words.data(), count, round + 1000);
        rig.stir(rig.stream, words, round);
        expected = mix(mix(expected, round + 1000), round);
        if (round % 5 != 0) continue;
        stir_slowly(round);
        Words seen(count);
        call_anywhere("filter_read", seen.data(), words.data(), count);
        REQUIRE(seen == Words(count, expected));
    }
    call_anywhere("filter_close");
    CHECK(rig.read(words) == Words(count, expected));
}

TEST_CASE("a library with constants, a texture and synchronous copies keeps its place on any thread",
          "[scope][gpu]") {
    if (is_skipped_unless(on_gpu(), "a GPU")) return;
    if (!is_child()) check_child(under_the_shim());
    CHECK((sluice_shim_is_active() == 1) == is_child());
    check_filter_library("legacy_filter");
    check_filter_library("per_thread_filter");
}

}  // namespace
}  // namespace sluice::test
