#pragma once

#include <atomic>
#include <cstring>
#include <optional>
#include <string>

#include "diagnosis.hpp"
#include "front/protocol.h"
#include "stopwatch.hpp"
#include "workers/driver/entry_points.hpp"

namespace sluice::shim {

class Call;

/// The result for the caller, or nothing to have the real function run with no further ado.
///
/// It is one word. GCC returns a std::optional through memory, by a load that is wider than its stores and so
/// waits for every earlier store, a queued command's included.
class Answer {
public:
    Answer(CUresult result) : word_(result) {}
    Answer(std::nullopt_t /*none*/) {}

    explicit operator bool() const { return word_ != nothing; }
    CUresult operator*() const { return static_cast<CUresult>(word_); }

private:
    static constexpr std::int64_t nothing = -1;
    std::int64_t word_ = nothing;
};

using Hook = Answer (*)(Call& call);

/// When a call may go straight to the driver, without its hook.
enum class Shortcut : std::uint8_t {
    never,
    always,
    // These hold while the process queues nothing.
    keeps_run,
    ends_run,
    ends_run_on_stream,
    /// The same, unless its first argument may be one of the blocks that the shim knows.
    frees_on_stream,
    extends_run_on_stream,
};

/// As the index of a stream argument: there is none, and the call is on the default stream.
inline constexpr std::uint8_t default_stream = 255;
/// Or it is in the launch's configuration, which comes first.
inline constexpr std::uint8_t configured_stream = 254;

/// One function of the real driver, in one of its versions. Constant once `hook` is set, except for the
/// counts.
struct Site {
    std::atomic<Hook> hook = nullptr;
    /// While blocks are kept, this runs first, and may answer or change the arguments.
    Hook guard = nullptr;
    bool may_allocate = false;
    void* real = nullptr;
    Shortcut shortcut = Shortcut::never;
    std::uint8_t stream_argument = 0;
    /// Whether stream 0 means the calling thread's own stream, rather than the legacy one.
    bool is_per_thread = false;
    Role role = Role::none;
    std::string name;

    // Only counted for a report.
    std::atomic<std::uint64_t> direct_calls = 0;
    std::atomic<std::uint64_t> pageable_bytes = 0;
    Stopwatch drains;
    Stopwatch real_calls;
};

bool is_pageable(CUdeviceptr address, std::size_t size);

/// A call that the application is making on this thread.
class Call {
public:
    Call(Site& called, sluice_frame& frame) : site(called), frame_(frame) {}

    /// Calls a hook with the leading arguments that it takes, which must be integers and pointers.
    template <class... Arguments>
    Answer apply(Answer (*hook)(Call&, Arguments...)) {
        return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            return hook(*this, argument<Arguments>(Index)...);
        }
        (std::index_sequence_for<Arguments...>());
    }

    /// One of the first six, as the real call will get it.
    std::uint64_t& leading_argument(std::size_t index) { return frame_.registers[index]; }

    [[nodiscard]] const void* return_address() const {
        return reinterpret_cast<const void*>(frame_.return_address);
    }

    /// With 0 spelt out as the stream that it stands for here.
    [[nodiscard]] CUstream stream(CUstream given) const {
        if (given != nullptr) return given;
        return site.is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    }

    [[nodiscard]] CUstream named_stream() const {
        if (site.stream_argument == configured_stream) {
            const auto* const config = argument<const CUlaunchConfig*>(0);
            return stream(config != nullptr ? config->hStream : nullptr);
        }
        return stream(site.stream_argument == default_stream ? nullptr
                                                             : argument<CUstream>(site.stream_argument));
    }

    /// Makes the real call and comes back. For functions that take only integers and pointers.
    [[nodiscard]] CUresult forward() const {
        if (site.role == Role::none || !is_observed()) [[likely]]
            return call_real(Words());
        const trace::Span span(site.name);
        const Time began = Clock::now();
        const CUresult result = call_real(Words());
        if (Time unset = never;
            !site.real_calls.add(began) && (site.role == Role::launch || site.role == Role::copy)) {
            work_began.compare_exchange_strong(unset, Clock::now());
        } else if (site.role == Role::copy && site.name.find_first_of("23P") == std::string::npos) {
            const auto size = argument<std::size_t>(2);
            if (is_pageable(argument<CUdeviceptr>(0), size) || is_pageable(argument<CUdeviceptr>(1), size))
                site.pageable_bytes += size;
        }
        return result;
    }

    Site& site;

private:
    /// More than any function of the driver has.
    using Words = std::make_index_sequence<12>;

    /// One past the function's last is a word of its caller's frame.
    template <class T>
    [[nodiscard, gnu::no_sanitize_address]] T argument(std::size_t index) const {
        const std::size_t in_registers = std::size(frame_.registers);
        const std::uint64_t word =
            index < in_registers ? frame_.registers[index]
                                 : reinterpret_cast<const std::uint64_t*>(&frame_ + 1)[index - in_registers];
        T value;
        std::memcpy(&value, &word, sizeof value);  // NOLINT(bugprone-sizeof-expression): handles are pointers
        return value;
    }

    template <std::size_t... Index>
    [[nodiscard]] CUresult call_real(std::index_sequence<Index...> /*indices*/) const {
        using Real = CUresult (*)(decltype(Index)...);
        return reinterpret_cast<Real>(site.real)(argument<std::size_t>(Index)...);
    }

    sluice_frame& frame_;
};

}  // namespace sluice::shim
