// A stand-in for LabVIEW. It loads the library by path, runs each node on a random thread of a pool, and
// gives each call arrays at new addresses, which it overwrites on return.
#pragma once

#include <sluice/sluice_labview.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "system.hpp"

/// Runs a node of the VI, and gives its code.
#define TRY(vi, function, ...) (vi).call<decltype(&sluice_lv_##function)>("sluice_lv_" #function, __VA_ARGS__)
/// The same for one that must succeed.
#define RUN(vi, function, ...) (vi).require_success(#function, TRY(vi, function, __VA_ARGS__))
#define CHECK(condition) ::stand_in::check(condition, #condition, __FILE__, __LINE__)

namespace stand_in {

/// Ends the program, saying where, unless it holds.
void check(bool holds, const char* what, const char* file, int line);

/// Waits for a condition for 20 seconds at most.
bool eventually(const std::function<bool()>& condition);

/// Runs the loops side by side, as a diagram does.
void in_parallel(int loops, const std::function<void(int)>& loop);

/// An array for the length of one call.
template <class T>
class Wire {
public:
    Wire(const std::vector<T>& values, std::vector<T>* output) : moved_(values), output_(output) {}
    Wire(const Wire&) = delete;
    Wire& operator=(const Wire&) = delete;
    ~Wire() {
        if (output_ != nullptr) *output_ = moved_;
        // Through a volatile pointer, or the compiler would drop the writes.
        static void* (*const volatile overwrite)(void*, int, std::size_t) = std::memset;
        if (!moved_.empty()) overwrite(moved_.data(), 0xdd, moved_.size() * sizeof(T));
    }

    operator T*() { return moved_.data(); }  // NOLINT(google-explicit-constructor)

private:
    std::vector<T> moved_;
    std::vector<T>* output_;
};

template <class T>
Wire<T> in(const std::vector<T>& values) {
    return {values, nullptr};
}
inline Wire<char> in(const std::string& text) {
    return {{text.c_str(), text.c_str() + text.size() + 1}, nullptr};
}
template <class T>
Wire<T> out(std::vector<T>& values) {
    return {values, &values};
}
template <class T>
std::int32_t size_of(const std::vector<T>& values) {
    return static_cast<std::int32_t>(values.size());
}

/// Stands for the node's Instance Data Pointer.
struct Instance {};
inline constexpr Instance instance;

/// What PostLVUserEvent has been given.
struct UserEvent {
    std::uint64_t stream;
    std::uint64_t number;
    std::int32_t code;
};
std::vector<UserEvent> events_of(std::uint32_t reference);

/// A running VI, with one node for each function. Destroying it unloads the library, and tells it nothing.
class Vi {
public:
    template <class Function, class... Arguments>
    std::int32_t call(const char* name, Arguments&&... arguments) {
        const auto function = reinterpret_cast<Function>(library_.symbol(name));
        last_subject = 0;
        (note_subject(arguments), ...);
        return run(name, [&](std::uint64_t* data) {
            return function(pass(std::forward<Arguments>(arguments), data)...);
        });
    }

    void require_success(const char* function, std::int32_t code);
    std::string message(std::uint64_t handle, std::int32_t code);

    /// How long the node's calls so far have spent in the library.
    [[nodiscard]] std::chrono::nanoseconds time_inside(const std::string& function);
    [[nodiscard]] int calls_in_progress();
    /// Fires Abort for the nodes that are in a call.
    void abort();
    /// Fires Unreserve for all. The next call starts another run.
    void stop();

private:
    struct Node {
        std::uint64_t data = 0;
        int calls = 0;
        std::chrono::nanoseconds time{};
    };

    /// The first handle of this loop's last call. A handle's top bits are never zero.
    static inline thread_local std::uint64_t last_subject = 0;
    template <class T>
    static void note_subject(const T& argument) {
        if constexpr (std::is_same_v<T, std::uint64_t>) {
            if (last_subject == 0 && argument >> 60U != 0) last_subject = argument;
        }
    }

    static std::uint64_t* pass(Instance /*instance*/, std::uint64_t* data) { return data; }
    template <class T>
    static T* pass(Wire<T>&& wire, std::uint64_t* /*data*/) {
        return wire;
    }
    template <class T>
    static T pass(T value, std::uint64_t* /*data*/) {
        return value;
    }

    std::int32_t run(const char* name, const std::function<std::int32_t(std::uint64_t*)>& call);
    void fire(const char* callback, Node& node);

    Library library_;
    std::mutex mutex_;
    std::map<std::string, Node> nodes_;
};

}  // namespace stand_in
