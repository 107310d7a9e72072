#pragma once

#include <sluice/sluice.hpp>

#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "support/data.hpp"
#include "support/outcome.hpp"
#include "tap.hpp"

namespace sluice::test {

inline constexpr Shape one_thread{1, 1};
inline constexpr Shape some_threads{2, 32};

// A client with the test kernels loaded and one stream open. Loading waits for running kernels, so make
// every rig before closing a gate.
struct Rig {
    explicit Rig(int index = 0, const ClientOptions& options = {});

    // Filled by the time it is returned, so that any stream may use it.
    [[nodiscard]] Buffer<Word> words(std::size_t count, Word value = 0) const;

    // Of device or pinned memory, once the rig's own stream has finished.
    template <class T>
    [[nodiscard]] std::vector<T> read(const BufferView<T>& view) const {
        if (!view.host().empty()) {
            finish(stream);
            return {view.host().begin(), view.host().end()};
        }
        std::vector<T> values(view.size());
        finish(stream.download(values, view));
        return values;
    }

    Ticket stir(const Stream& target, const BufferView<Word>& words, Word value) const;
    Ticket combine(const Stream& target, const BufferView<Word>& destination,
                   const BufferView<Word>& source) const;

    // Whether launches on the stream run, with the right result.
    [[nodiscard]] bool runs(const Stream& target) const;

    Client client;
    Device device;
    Module module;
    Stream stream;
};

// A word of mapped memory, at first zero. It belongs to no rig and is never reused, so it can be read after
// a close or a fault, and it shows in no rig's counters.
class Flag {
public:
    Flag();

    [[nodiscard]] Word* address() const { return word_.data(); }
    [[nodiscard]] Word load() const;
    void store(Word value) const;

private:
    BufferView<Word> word_;
};

// Order-sensitive launches on one word, beside the value that they should leave. Not thread-safe.
class Sequence {
public:
    explicit Sequence(const Rig& rig) : rig_(rig), kernel_(rig.module.kernel("step")) {}

    Ticket step(const Stream& stream, Word value);
    Ticket step(const Stream& stream) { return step(stream, next_value_++); }

    // Returns the last ticket.
    Ticket steps(const Stream& stream, std::size_t count);

    // A launch that should never run.
    Ticket doomed_step(const Stream& stream) const;

    // A launch with `total` bytes of arguments, which are overwritten on return.
    template <std::size_t total>
    Ticket digest(const Stream& stream) {
        const Bytes bytes = noise(sizeof(Payload<total>), next_value_++);
        return digest(stream, "digest_" + std::to_string(total), bytes);
    }

    // For launches that the test makes itself on address().
    void expect(Word value) { expected_ = mix(expected_, value); }
    [[nodiscard]] Word* address() const { return state_.address(); }

    // Only while no step can be running.
    [[nodiscard]] bool is_as_expected() const { return state_.load() == expected_; }

private:
    Ticket digest(const Stream& stream, const std::string& kernel, Bytes bytes);

    const Rig& rig_;
    Kernel kernel_;
    Flag state_;
    Word expected_ = 0;
    Word next_value_ = 1;
};

// Holds streams with a kernel that spins until the gate is opened or destroyed, or patience runs out.
class Gate {
public:
    // Returns once the kernel is running, so whatever follows is in a later batch.
    Gate(const Rig& rig, const Stream& stream, std::chrono::nanoseconds longest = patience());
    // Holds nothing until add_to.
    explicit Gate(const Rig& rig) : kernel_(rig.module.kernel("gate")) {}
    ~Gate() { open(); }
    Gate(const Gate&) = delete;
    Gate& operator=(const Gate&) = delete;

    void add_to(const Stream& stream, std::chrono::nanoseconds longest = patience());
    void open() const { open_.store(1); }

    // For a kernel to open the gate.
    [[nodiscard]] Word* latch() const { return open_.address(); }

    // Of the first stream that was held.
    [[nodiscard]] Ticket ticket() const { return ticket_; }
    [[nodiscard]] bool is_holding() const { return state_.load() == gate_holding; }
    [[nodiscard]] bool was_passed() const { return state_.load() == gate_passed; }

private:
    Kernel kernel_;
    Flag open_;
    Flag state_;
    Ticket ticket_;
};

// Keeps a device's worker inside a driver call, so that commands pile up unissued.
class WorkerPause {
public:
    explicit WorkerPause(int device = 0);

    void resume() { hold_.release(); }

private:
    tap::Hold hold_;
};

// Makes the commands reach the worker of device 0 as one backlog.
void submit_together(const std::function<void()>& submit);

// Makes a fill that the driver rejects, with `followers` already accepted behind it. Returns the fill's
// ticket once the driver has rejected it.
Ticket fail_a_fill(
    const Stream& stream, const BufferView<Word>& words, const std::function<void()>& followers = [] {});

// Waits until what earlier tests' clients left to be released in the background is gone.
void settle(int index);
inline void settle(const Rig& rig) { settle(rig.device.index()); }

// Changes a process-wide setting for a scope, then restores its variable's value or else `usual`.
class Setting {
public:
    Setting(std::string name, const std::string& value, const std::string& usual);
    ~Setting() { sluice_configure(name_.c_str(), previous_.c_str(), nullptr); }
    Setting(const Setting&) = delete;
    Setting& operator=(const Setting&) = delete;

private:
    std::string name_;
    std::string previous_;
};

}  // namespace sluice::test
