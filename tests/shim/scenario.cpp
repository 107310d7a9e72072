#include "scenario.hpp"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace sluice::test {

void expect_equal(long long actual, long long expected, const char* what) {
    if (actual == expected) return;
    std::printf("FAILED: %s: got %lld, expected %lld\n", what, actual, expected);
    std::fflush(stdout);
    std::_Exit(1);
}

void expect(bool holds, const char* what) { expect_equal(holds ? 1 : 0, 1, what); }

void succeed(Code code, const char* call) { expect_equal(code, 0, call); }

void show(const char* what, long long value) { std::printf("  %s: %lld\n", what, value); }

void await(const std::function<bool()>& condition, const char* what) {
    const auto deadline = std::chrono::steady_clock::now() + 2 * std::chrono::nanoseconds(gate_patience_ns);
    while (!condition()) {
        expect(std::chrono::steady_clock::now() < deadline, what);
        std::this_thread::yield();
    }
}

Word peek(Word& word) { return std::atomic_ref(word).load(); }

Tally::Tally() {
    write_word(word(), expected_);
    // A synchronous upload may return before it lands, and non-blocking streams do not wait for it.
    succeed(synchronize_device(), "synchronizing the device");
}

Word Tally::next_value() {
    note_step(++steps_);
    return steps_;
}

void Tally::advance(Stream stream, int launches) {
    for (int made = 0; made != launches; ++made)
        succeed(launch_step(stream, word(), next_value()), "a launch");
}

void Tally::check(Stream stream) const {
    Word actual = 0;
    download(stream, &actual, word(), 1);
    succeed(synchronize(stream), "synchronizing a stream");
    expect_equal(actual, expected_, "the word after its launches");
}

Gate::Gate() {
    *open_ = 0;
    *state_ = gate_queued;
}

void Gate::hold(Stream stream) { launch_gate(stream, open_.get(), state_.get()); }

bool Gate::is_holding() const { return peek(*state_) == gate_holding; }

void Gate::open_from_host() { std::atomic_ref(*open_).store(1); }

void Gate::open_from(Stream stream) { launch_set_flag(stream, open_.get()); }

void Gate::check() {
    await([&] { return peek(*state_) >= gate_passed; }, "the gate ends");
    expect_equal(peek(*state_), gate_passed, "the gate is opened before its deadline");
}

}  // namespace sluice::test
