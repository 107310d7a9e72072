#include <future>
#include <set>

#include "catch.hpp"
#include "support/backend.hpp"
#include "support/threads.hpp"
#include "workers/base/threading/claims.hpp"
#include "workers/stream/queue/backlog.hpp"
#include "workers/stream/queue/command_queue.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

struct Queue {
    std::uint64_t push(std::uint64_t limit = no_number) {
        return queue.push(nullptr, ir::Mark{}, nullptr, numbering, limit);
    }

    std::vector<Entry> pop_all() {
        std::vector<Entry> all;
        std::array<Entry, 100> some;
        while (const std::size_t count = queue.pop(some))
            all.insert(all.end(), some.begin(), some.begin() + count);
        return all;
    }

    Doorbell doorbell;
    CommandQueue queue{doorbell};
    Numbering numbering;
};

TEST_CASE_METHOD(Queue, "every number that is taken arrives once, even when all lanes are full") {
    // More threads than lanes, and more entries than the lanes hold.
    constexpr std::size_t threads = 40;
    constexpr std::size_t each = 1500;
    for (int round = 0; round < 2; ++round) {
        const std::uint64_t before = numbering.last();
        test::on_threads(threads, [&](std::size_t) {
            for (std::size_t count = 0; count < each; ++count) push();
        });
        CHECK_FALSE(queue.is_quiet());
        const std::vector<Entry> entries = pop_all();
        std::set<std::uint64_t> numbers;
        for (const Entry& entry : entries) numbers.insert(entry.number);
        CHECK(entries.size() == threads * each);
        CHECK(numbers.size() == threads * each);
        CHECK(*numbers.begin() == before + 1);
        CHECK(*numbers.rbegin() == numbering.last());
        CHECK(queue.is_quiet());
    }
}

TEST_CASE_METHOD(Queue, "a push beyond the limit takes no number") {
    CHECK(push(1) == 1);
    CHECK(push(1) == 0);
    CHECK(push(2) == 2);
}

TEST_CASE_METHOD(Queue, "the worker does not go to sleep on work that came just before") {
    SECTION("a command") { push(); }
    SECTION("other news") { doorbell.ring(); }
    CHECK_FALSE(doorbell.sleep([&] { return queue.is_quiet(); }, Clock::now() + test::patience()));
    CHECK(doorbell.wake_ups() == 0);
}

TEST_CASE_METHOD(Queue, "a command that comes between the worker's last look and its sleep wakes it") {
    const Time deadline = Clock::now() + test::patience();
    doorbell.sleep(
        [&] {
            const bool was_quiet = queue.is_quiet();
            test::on_new_thread([&] { push(); });
            return was_quiet;
        },
        deadline);
    CHECK_FALSE(has_passed(deadline));
    CHECK(doorbell.wake_ups() == 1);
}

TEST_CASE("a backlog gives entries by number, across gaps and growth, and releases each attachment once") {
    struct Counted final : Attachment {
        void release() noexcept override { ++releases; }
        int releases = 0;
    } counted;
    Backlog backlog;
    const auto file = [&](std::uint64_t number) {
        backlog.file({nullptr, number, &counted, ir::Fill{number}});
    };
    file(2);
    CHECK(backlog.find(1) == nullptr);
    file(1);
    backlog.retire_through(1);
    for (std::uint64_t number = 100; number > 2; --number) file(number);
    for (std::uint64_t number = 2; number <= 100; ++number) {
        REQUIRE(backlog.find(number) != nullptr);
        CHECK(std::get<ir::Fill>(backlog.find(number)->command).destination == number);
    }
    CHECK(backlog.find(101) == nullptr);
    backlog.retire_through(100);
    CHECK(counted.releases == 100);
    CHECK(backlog.empty());
}

TEST_CASE("waiting out sections waits for one that has begun, and not for the next in its claim") {
    Claims<4> claims;
    const std::size_t claim = claims.take();
    CHECK_FALSE(claims.try_take(claim));
    CHECK_FALSE(claims.all_free());
    auto waiter = std::async(std::launch::async, [&] { claims.synchronize(); });
    CHECK(waiter.wait_for(20ms) == std::future_status::timeout);
    // The claim is all but always taken, so only the change of turn can end the wait.
    CHECK(test::eventually([&] {
        claims.leave(claim);
        return claims.try_take(claim) && waiter.wait_for(0s) == std::future_status::ready;
    }));
    claims.leave(claim);
    CHECK(claims.all_free());
}

}  // namespace
}  // namespace sluice
