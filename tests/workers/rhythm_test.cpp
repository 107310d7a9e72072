#include "workers/device/rhythm.hpp"

#include "catch.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

struct Caller {
    void arrive(std::initializer_list<Duration> intervals, int times = 1) {
        for (int round = 0; round < times; ++round) {
            for (const Duration interval : intervals) rhythm.note_arrival(now += interval);
        }
    }

    [[nodiscard]] bool expects_after(Duration interval) const {
        const auto window = rhythm.next_window();
        return window && window->opens <= now + interval && now + interval <= window->closes;
    }

    Rhythm rhythm;
    Time now = Time(1h);
};

TEST_CASE_METHOD(Caller, "a periodic caller is expected, within a small part of its period") {
    arrive({1ms}, 3);
    CHECK_FALSE(rhythm.next_window());
    arrive({990us, 1010us}, 6);
    CHECK(expects_after(990us));
    CHECK(expects_after(1010us));
    CHECK_FALSE(expects_after(900us));
    CHECK_FALSE(expects_after(1100us));
}

TEST_CASE_METHOD(Caller, "a rhythm survives a missed beat, and follows a change of period") {
    arrive({1ms}, 12);
    arrive({2ms});
    CHECK(expects_after(1ms));
    arrive({5ms}, 12);
    CHECK(expects_after(5ms));
}

TEST_CASE_METHOD(Caller, "a caller that has come late is expected back on time, or as late again") {
    arrive({1ms}, 12);
    arrive({1030us, 1020us});
    CHECK(expects_after(950us));
    CHECK(expects_after(1ms));
    arrive({1ms}, 3);
    CHECK_FALSE(expects_after(950us));
}

TEST_CASE_METHOD(Caller, "a fast caller is awaited in short sleeps, and a slow one in a single sleep") {
    arrive({1ms}, 12);
    CHECK(rhythm.next_window().value().longest_sleep < 200us);
    arrive({33ms}, 12);
    const Rhythm::Window window = rhythm.next_window().value();
    CHECK(now + window.longest_sleep >= window.opens);
}

TEST_CASE_METHOD(Caller, "an irregular caller is not waited for") {
    arrive({1ms, 3ms, 7ms, 2ms}, 5);
    CHECK_FALSE(rhythm.next_window());
}

}  // namespace
}  // namespace sluice
