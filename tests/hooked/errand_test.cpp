// Errands against the worker, which would take the stream back or doze through them.
#include <atomic>

#include "catch.hpp"
#include "changed_value.hpp"
#include "one_worker.hpp"
#include "race.hpp"
#include "support/crowd.hpp"
#include "support/threads.hpp"
#include "tap.hpp"

namespace sluice::test {
namespace {

// In the throughput mode of the other orderings there are no errands.
struct Balanced {
    Balanced() { configure("wake", "balanced"); }
    ~Balanced() { sluice_configure("wake", "throughput", nullptr); }
    Balanced(const Balanced&) = delete;
    Balanced& operator=(const Balanced&) = delete;
};

TEST_CASE_METHOD(OneWorker, "a launch runs once, whether the waiter or the worker gets it, or not at all") {
    const Balanced mode;
    const Crowd crowd(device);
    const Party worker{"sluice-worker", {"errand.close"}, 1};
    const Party waiter{"waiter", {"errand.begin", "errand.claim", "errand.end"}, 4};
    std::set<std::string> ways;
    for_each_ordering({worker, waiter, {"canceller", {}, 1}}, [&](Race& race) {
        // A wait that begins before its command is issued is what asks for errands.
        {
            tap::Hold hold("cuLaunchKernel");
            const Waiter first([&] { return attempt([&] { step(0).wait(); }); });
            hold.release();
        }
        REQUIRE(synchronize(stream) == ok);
        word() = 0;
        std::promise<Ticket> submitted;
        const std::shared_future<Ticket> ticket = submitted.get_future();
        sluice_status waited = SLUICE_TIMEOUT;
        bool is_cancelled = false;
        bool was_errand = false;
        race.run({[&] {
                      const tap::Count launches("cuLaunchKernel");
                      submitted.set_value(step(1));
                      waited = ticket.get().status(forever);
                      was_errand = launches.by_this_thread() > 0;
                  },
                  [&] { is_cancelled = ticket.get().cancel(); }});
        INFO(race.describe());
        REQUIRE(waited == (is_cancelled ? SLUICE_CANCELLED : SLUICE_OK));
        REQUIRE(word() == (is_cancelled ? 0 : mix(0, 1)));
        ways.insert(is_cancelled ? "cancelled" : was_errand ? "waiter" : "worker");
    });
    CHECK(ways == std::set<std::string>{"cancelled", "waiter", "worker"});
}

constexpr const char* doze_length = "doze.microseconds";

// More waiting threads than cores.
struct Throng : OneWorker {
    Throng() {
        for (std::size_t member = 0; member != words.size(); ++member) {
            streams.push_back(device.stream());
            words.host()[member] = 0;
        }
    }

    // Each thread makes requests until the worker has dozed, and then calls `finally`. False if it never did.
    bool make_worker_doze(const std::function<void(std::size_t)>& finally) {
        const ChangedValue watched(doze_length, 250);
        std::atomic<std::size_t> ready = 0;
        on_threads(streams.size(), [&](std::size_t member) {
            for (++ready; ready != streams.size();) std::this_thread::yield();
            for (int request = 0; request != 200 && !watched.was_read(); ++request) step_on(member).wait();
            finally(member);
        });
        return watched.was_read();
    }

    // False if it did not. Later dozes have the usual length.
    bool make_worker_doze_for_good() {
        make_worker_doze([](std::size_t) {});
        const ChangedValue an_hour(doze_length, 3'600'000'000);
        std::this_thread::sleep_for(std::chrono::milliseconds(3));
        return an_hour.was_read();
    }

    Ticket step_on(std::size_t member) {
        expected[member] = mix(expected[member], 1);
        return streams[member].launch(kernel, {1, 1}, words.subview(member, 1), Word{1});
    }

    Balanced mode;
    ChangedValue cores{"doze.cores", 2};
    Words expected = Words(8);
    Buffer<Word> words = device.allocate_pinned<Word>(expected.size());
    std::vector<Stream> streams;
};

TEST_CASE_METHOD(Throng, "a worker that dozes through errands issues a command that nobody waits for") {
    CHECK(eventually([&] {
        std::vector<Ticket> lone(streams.size());
        const bool has_dozed = make_worker_doze([&](std::size_t member) { lone[member] = step_on(member); });
        REQUIRE(eventually([&] { return std::ranges::none_of(lone, is_pending); }));
        REQUIRE(std::ranges::equal(words.host(), expected));
        return has_dozed;
    }));
}

TEST_CASE_METHOD(Throng, "a submit on another stream ends the worker's doze") {
    const bool as_group = GENERATE(false, true);
    Group group = client.group();
    group.launch(kernel, {1, 1}, state, Word{1});
    CHECK(eventually([&] {
        const bool has_dozed = make_worker_doze_for_good();
        REQUIRE(outcome(as_group ? stream.submit(group) : step(1)) == ok);
        return has_dozed;
    }));
}

TEST_CASE_METHOD(Throng, "a wait that can be no errand ends the worker's doze") {
    enum class Kind : std::uint8_t { timed, too_long, timed_borrow };
    const Kind kind = GENERATE(Kind::timed, Kind::too_long, Kind::timed_borrow);
    // One that happens not to be open wakes the worker by its submit, so all of them are tried.
    for (std::size_t member = 0; member != streams.size(); ++member) {
        CHECK(eventually([&] {
            const bool has_dozed = make_worker_doze_for_good();
            for (int count = kind == Kind::too_long ? 5 : 1; count > 0; --count) step_on(member);
            if (kind == Kind::timed_borrow) streams[member].borrow(patience()).give_back();
            REQUIRE(streams[member].synchronize(kind == Kind::too_long ? forever : Timeout(patience())));
            return has_dozed;
        }));
    }
    CHECK(std::ranges::equal(words.host(), expected));
}

}  // namespace
}  // namespace sluice::test
