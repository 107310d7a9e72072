// What scenarios share. Their output is compared between runs, so it holds no address and no time.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

#include "calls.hpp"

#define SLUICE_MUST(call) ::sluice::test::succeed(call, #call)

namespace sluice::test {

struct Scenario {
    std::string_view name;
    void (*run)();
    bool part_of_all = true;  ///< false if no other can follow it, or if it needs an option or is long
};

std::vector<Scenario> common_scenarios();
void random_programs_match_their_model();
void random_programs_on_one_stream_match_their_model();
void long_random_programs_match_their_model();

/// Those of this program alone.
std::vector<Scenario> own_scenarios();

/// Each ends the program with status 1, saying why, unless it holds.
void expect(bool holds, const char* what);
void expect_equal(long long actual, long long expected, const char* what);
void succeed(Code code, const char* call);

/// Prints a value that must be the same with and without the shim.
void show(const char* what, long long value);

/// Waits for a condition for a few seconds, making no call of its own.
void await(const std::function<bool()>& condition, const char* what);

/// Reads a word that a device may be writing.
Word peek(Word& word);

template <auto Release>
struct Releaser {
    template <class Resource>
    void operator()(Resource* resource) const {
        Release(resource);
    }
};

using OwnedStream = std::unique_ptr<std::remove_pointer_t<Stream>, Releaser<destroy_stream>>;
using OwnedEvent = std::unique_ptr<std::remove_pointer_t<Event>, Releaser<destroy_event>>;
using DeviceWords = std::unique_ptr<Word, Releaser<free_device>>;
using PinnedWords = std::unique_ptr<Word, Releaser<free_pinned>>;

// Long enough to be queued and batched in every mode.
inline constexpr int usual_run = 100;

/// A word on the device that depends on the order of its launches, and the CPU's idea of it.
class Tally {
public:
    Tally();

    [[nodiscard]] Word* word() const { return word_.get(); }
    [[nodiscard]] Word expected() const { return expected_; }

    void advance(Stream stream, int launches = usual_run);

    /// For steps and writes that the caller makes in some other way.
    Word next_value();
    void note_step(Word value) { expected_ = mix(expected_, value); }
    void note_write(Word value) { expected_ = value; }

    void check(Stream stream) const;

private:
    DeviceWords word_{allocate_device(1)};
    Word expected_ = 1;
    Word steps_ = 0;
};

/// The usual start: a stream that has had a run of launches, so that what follows finds work queued.
struct Busy {
    explicit Busy(Blocking blocking = Blocking::no) : owner(make_stream(blocking)) { tally.advance(stream); }

    Tally tally;
    OwnedStream owner;
    Stream stream = owner.get();
};

/// Holds a stream with a spinning kernel.
class Gate {
public:
    Gate();

    void hold(Stream stream);
    [[nodiscard]] bool is_holding() const;
    void open_from_host();
    void open_from(Stream stream);

    /// Waits until the kernel ends, which must not be by its deadline.
    void check();

private:
    PinnedWords open_{allocate_pinned(1)};
    PinnedWords state_{allocate_pinned(1)};
};

}  // namespace sluice::test
