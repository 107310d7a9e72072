// Waiting threads that issue their own streams. Whether one gets there before the worker is a race, so each
// scenario has to hold both ways, and is repeated until it has gone the way that it is about.

#include <sluice/scope.hpp>

#include <deque>
#include <optional>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/outsider.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

using Deed = std::function<void()>;

// Two more threads that wait with no limit, and nothing on the GPU. A waiter then polls an event for itself.
class Crowd {
public:
    explicit Crowd(const Device& device) : stream_(device.stream()) {
        const Ticket held =
            stream_.call([over = over_.get_future().share()](RawStream /*raw*/) { over.wait(); });
        for (auto& waiter : waiters_) waiter = std::async(std::launch::async, [held] { held.wait(); });
    }
    ~Crowd() { over_.set_value(); }
    Crowd(const Crowd&) = delete;
    Crowd& operator=(const Crowd&) = delete;

private:
    std::promise<void> over_;
    Stream stream_;
    std::array<std::future<void>, 2> waiters_;
};

struct Server : Rig {
    Server() { stream = device.stream({.batching = Batching::on}); }

    // The worker sees nothing of `submit` until this thread is in `wait`. `meanwhile` then runs on another.
    static void request(
        const Deed& submit, const Deed& wait, const Deed& meanwhile = [] {}) {
        WorkerPause pause;
        submit();
        auto other = std::async(std::launch::async, [&] {
            std::this_thread::sleep_for(200us);
            pause.resume();
            meanwhile();
        });
        wait();
        other.get();
    }

    // Whether this thread called the function in one of the scenario's runs.
    bool comes_to_call(const char* function, const Deed& scenario) {
        return eventually([&] {
            const tap::Count calls(function);
            scenario();
            return calls.by_this_thread() > 0;
        });
    }

    // Whether it called the function in none of many runs.
    bool never_calls(const char* function, const Deed& scenario) {
        std::uint64_t made = 0;
        for (int round = 0; round != 30; ++round) {
            const tap::Count calls(function);
            scenario();
            made += calls.by_this_thread();
        }
        return made == 0;
    }

    Sequence sequence{*this};
    Buffer<Word> word = words(1);
    Buffer<Word> answer = device.allocate_pinned<Word>(1);
};

// Its thread has another device's context current.
struct BusyServer : Server {
    BusyServer() {
        if (GENERATE(false, true)) crowd.emplace(device);
    }

    // Loading waits for the GPU's work, and real frees for the crowd.
    Outsider outsider{1};
    std::optional<Crowd> crowd;
};

TEST_CASE_METHOD(BusyServer, "a waiter issues its own commands, and keeps its context", "[issuing]") {
    Word value = 0;
    CHECK(comes_to_call("cuMemcpyDtoHAsync", [&] {
        Ticket last;
        request(
            [&] {
                stream.fill(word, ++value);
                stir(stream, word, 1);
                stir(stream, word, 2);
                last = stream.copy(answer, word);
            },
            [&] { last.wait(); });
        REQUIRE(last.ready());
        REQUIRE(answer.host()[0] == mix(mix(value, 1), 2));
        REQUIRE(current_context() == outsider.context);
    }));
    CHECK(eventually([&] { return stream.counters().by_waiters >= 4 && stream.counters().backlog == 0; }));
    CHECK(sequence.is_as_expected());
}

TEST_CASE_METHOD(Server, "a wait with a time limit never calls the driver", "[issuing]") {
    const auto steps = [&](std::size_t count, Timeout timeout) {
        return [this, count, timeout] {
            request([&] { sequence.steps(stream, count); }, [&] { REQUIRE(stream.synchronize(timeout)); });
        };
    };
    CHECK(comes_to_call("cuLaunchKernel", steps(1, forever)));
    CHECK(never_calls("cuLaunchKernel", steps(1, patience())));
    CHECK(sequence.is_as_expected());
}

TEST_CASE_METHOD(Server, "a loop of one launch and a wait comes to be issued as a graph, by the waiter",
                 "[issuing]") {
    if (is_skipped_unless(has_several_cores(), "several cores, to leave a stream to its caller")) return;
    CHECK(comes_to_call("cuGraphLaunch", [&] {
        for (int trip = 0; trip != 20; ++trip) sequence.step(stream).wait();
    }));
    CHECK(sequence.is_as_expected());
}

TEST_CASE_METHOD(Server, "a waiter helps to start a burst on many streams, and each keeps its order",
                 "[issuing]") {
    if (is_skipped_unless(has_several_cores(), "several cores, for a waiter to issue other streams")) return;
    std::vector<Stream> streams;
    std::deque<Sequence> sequences;
    while (streams.size() != 24) {
        streams.push_back(device.stream({.batching = Batching::off}));
        sequences.emplace_back(*this);
    }
    const auto burst = [&] {
        for (int round = 0; round != 3; ++round) {
            for (std::size_t index = 0; index != streams.size(); ++index)
                sequences[index].step(streams[index]);
        }
    };
    const auto has_started_others = [&] {
        const tap::Count launches("cuLaunchKernel");
        request(burst, [&] { streams.front().synchronize(); });
        for (const Stream& each : streams) finish(each);
        return launches.by_this_thread() > 3;
    };
    CHECK(eventually(has_started_others));
    CHECK(std::ranges::all_of(sequences, [](const Sequence& each) { return each.is_as_expected(); }));
}

TEST_CASE_METHOD(Server, "a borrower issues what came before with no write to the stream's counter",
                 "[issuing]") {
    const Outsider outsider;
    Ticket last;
    {
        const WorkerPause pause;
        const tap::Count writes("cuStreamWriteValue64");
        const tap::Count launches("cuLaunchKernel");
        last = sequence.step(stream);
        const Loan loan = stream.borrow();
        outsider.step(loan.raw(), sequence.address(), 5);
        sequence.expect(5);
        CHECK(launches.by_this_thread() == 1);
        CHECK(writes.by_this_thread() == 0);
    }
    finish(last);
    finish(stream);
    CHECK(sequence.is_as_expected());
}

TEST_CASE_METHOD(Server, "a waiter issues a long run as graphs", "[issuing]") {
    CHECK(comes_to_call("cuGraphLaunch", [&] {
        request([&] { sequence.steps(stream, 200); }, [&] { stream.synchronize(); });
        REQUIRE(sequence.is_as_expected());
    }));
}

TEST_CASE_METHOD(BusyServer, "after a waiter has issued, a lone command still runs with no further call",
                 "[issuing]") {
    CHECK(comes_to_call("cuLaunchKernel", [&] {
        request([&] { sequence.step(stream); }, [&] { stream.synchronize(); });
        const Flag flag;
        stream.launch(module.kernel("set_flag"), one_thread, flag.address());
        REQUIRE(eventually([&] { return flag.load() == 1; }));
    }));
}

TEST_CASE_METHOD(BusyServer, "a waiter issues other threads' commands too, in order", "[issuing]") {
    Word value = 0;
    CHECK(comes_to_call("cuMemsetD32Async", [&] {
        Word received = 0;
        request(
            [&] {
                stream.fill(word, ++value);
                on_new_thread([&] { stir(stream, word, 1); });
                stir(stream, word, 2);
                stream.download({&received, 1}, word);
            },
            [&] { stream.synchronize(); });
        REQUIRE(received == mix(mix(value, 1), 2));
    }));
}

TEST_CASE_METHOD(BusyServer, "a refusal that a waiter meets fails that command and what follows",
                 "[issuing]") {
    CHECK(comes_to_call("cuMemsetD32Async", [&] {
        const tap::Failure failure("cuMemsetD32Async", CUDA_ERROR_INVALID_VALUE);
        std::array<Ticket, 3> tickets;
        request(
            [&] {
                tickets = {sequence.step(stream), stream.fill(word, 0xbad0bad1),
                           sequence.doomed_step(stream)};
            },
            [&] { REQUIRE(tickets[2].status(forever) == SLUICE_CANCELLED); });
        REQUIRE(outcome(tickets[0]) == ok);
        REQUIRE(outcome(tickets[1]) == named(SLUICE_DRIVER_ERROR, "fill", "CUDA_ERROR_INVALID_VALUE"));
        finish(stream.clear());
    }));
    CHECK(sequence.is_as_expected());
}

TEST_CASE_METHOD(BusyServer, "a cancelled command is not issued by a waiter", "[issuing]") {
    CHECK(comes_to_call("cuLaunchKernel", [&] {
        request(
            [&] {
                REQUIRE(sequence.doomed_step(stream).cancel());
                sequence.step(stream);
            },
            [&] { stream.synchronize(); });
        REQUIRE(sequence.is_as_expected());
    }));
}

TEST_CASE_METHOD(Server, "the worker takes over when a waiter's other calls fail", "[issuing]") {
    const Crowd crowd(device);
    const char* const function = GENERATE("cuCtxPushCurrent", "cuEventRecord", "cuStreamQuery");
    CAPTURE(function);
    const bool polls = std::string_view(function).starts_with("cuEvent");
    const bool may_spin = has_several_cores() && variable("SLUICE_WAKE") != "throughput";
    if (polls && is_skipped_unless(may_spin, "a waiter that may spin, to poll an event")) return;
    // A context that is current already is not pushed.
    CUcontext own = current_context();
    must(SLUICE_REAL(cuCtxSetCurrent, 4000)(nullptr));
    CHECK(comes_to_call(function, [&] {
        std::optional<tap::Failure> failure;
        request(
            [&] {
                sequence.step(stream);
                failure.emplace(function, CUDA_ERROR_INVALID_VALUE);
            },
            [&] {
                if (std::string_view(function) == "cuEventRecord") stream.borrow().give_back();
                stream.synchronize();
            });
        REQUIRE(sequence.is_as_expected());
    }));
    must(SLUICE_REAL(cuCtxSetCurrent, 4000)(own));
}

TEST_CASE_METHOD(Server, "a borrower that issues keeps the order, and earlier tickets end", "[issuing]") {
    const Outsider outsider;
    const bool lingers = GENERATE(false, true);
    CHECK(comes_to_call("cuLaunchKernel", [&] {
        Ticket before;
        request([&] { before = sequence.step(stream); },
                [&] {
                    Loan loan = stream.borrow();
                    if (lingers) REQUIRE(eventually([&] { return before.ready(); }));
                    outsider.step(loan.raw(), sequence.address(), 77);
                    sequence.expect(77);
                    loan.give_back();
                    sequence.step(stream).wait();
                });
        REQUIRE(sequence.is_as_expected());
    }));
}

TEST_CASE_METHOD(BusyServer, "nested scopes that issue share the outermost's ticket", "[issuing]") {
    CHECK(comes_to_call("cuLaunchKernel", [&] {
        request([&] { sequence.step(stream); },
                [&] {
                    Scope outer(stream);
                    const Ticket inner = Scope(stream).leave();
                    REQUIRE(inner.handle().number == outer.leave().handle().number);
                });
        finish(stream);
    }));
}

TEST_CASE_METHOD(BusyServer, "a stream that a waiter has finished can be borrowed at once", "[issuing]") {
    CHECK(comes_to_call("cuLaunchKernel", [&] {
        request([&] { sequence.step(stream); },
                [&] {
                    stream.synchronize();
                    REQUIRE(attempt([&] { stream.borrow(0s).give_back(); }) == ok);
                });
        finish(stream);
    }));
}

TEST_CASE_METHOD(BusyServer, "a waiter hands long work back, and its ticket ends no sooner", "[issuing]") {
    CHECK(comes_to_call("cuLaunchKernel", [&] {
        Gate gate(*this);
        request([&] { gate.add_to(stream); },
                [&] {
                    gate.ticket().wait();
                    REQUIRE(gate.was_passed());
                },
                [&] {
                    throw_unless(eventually([&] { return stream.counters().backlog == 0; }), "no hand-back");
                    gate.open();
                });
    }));
}

TEST_CASE_METHOD(BusyServer, "a waiter that is held up in the driver delays no other stream", "[issuing]") {
    const Stream bystander = device.stream();
    CHECK(eventually([&] {
        tap::Hold hold("cuMemsetD32Async");
        Ticket held;
        bool has_overtaken = false;
        bool was_cancelled = false;
        request([&] { held = stream.fill(word, 0x01020304); }, [&] { held.wait(); },
                [&] {
                    has_overtaken = hold.wait_until_held() && bystander.mark().wait(100ms);
                    was_cancelled = held.cancel();
                    hold.release();
                });
        REQUIRE_FALSE(was_cancelled);
        return has_overtaken;
    }));
}

TEST_CASE("a fault wakes the waiter that issued it, and names the kernel", "[process][issuing]") {
    // The context can die only once, so the children are what is repeated.
    constexpr const char* sign = "the waiter launched it";
    if (!is_child()) {
        CHECK(eventually([&] { return check_child().find(sign) != std::string::npos; }));
        return;
    }
    Server server;
    const Kernel stray_write = server.module.kernel("stray_write");
    const tap::Count launches("cuLaunchKernel");
    Ticket culprit;
    Outcome waited;
    Server::request([&] { culprit = server.stream.launch(stray_write, one_thread); },
                    [&] { waited = attempt([&] { culprit.wait(); }); });
    CHECK(waited == named(SLUICE_DEVICE_LOST, "CUDA_ERROR_ILLEGAL_ADDRESS", "stray_write"));
    if (launches.by_this_thread() > 0) std::puts(sign);
}

TEST_CASE("a server's threads each get their own answers, while memory is trimmed", "[issuing][brief]") {
    constexpr std::size_t threads = 8;
    const Rig rig;
    const Outsider outsider;
    // Two threads to a stream, so that waiters meet commands that are not theirs.
    std::vector<Stream> streams;
    for (std::size_t index = 0; index != threads - 2; ++index) streams.push_back(rig.device.stream());
    on_threads(threads, [&](std::size_t thread) {
        const Stream& stream = streams[thread % streams.size()];
        const auto word = rig.device.allocate<Word>(1);
        const auto host = rig.device.allocate_pinned<Word>(1);
        for (Word value = 0; value != scaled(400, 100); ++value) {
            host.host()[0] = value;
            stream.copy(word, host);
            rig.stir(stream, word, 1);
            Loan loan = stream.borrow();
            outsider.step(loan.raw(), word.data(), 2);
            loan.give_back();
            stream.copy(host, word).wait();
            throw_unless(host.host()[0] == mix(mix(value, 1), 2), "a request got a wrong answer");
            if (thread != 0 || value % 50 != 0) continue;
            std::ignore = rig.device.allocate<Byte>(megabyte);
            throw_unless(rig.device.trim(patience()), "waiters kept the device from going idle");
        }
    });
    for (const Stream& stream : streams) CHECK(synchronize(stream) == ok);
}

}  // namespace
}  // namespace sluice::test
