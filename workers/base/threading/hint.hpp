#pragma once

#include <atomic>

namespace sluice {

/// A value that any thread may use, and that only guides timing. It pairs with nothing, so a store is no
/// fence.
template <class T>
class Hint {
public:
    operator T() const { return value_.load(std::memory_order_relaxed); }  // NOLINT(*-explicit-*)
    T operator*() const { return *this; }

    Hint& operator=(T value) {
        // A store would take the line from other threads' caches.
        if (**this != value) value_.store(value, std::memory_order_relaxed);
        return *this;
    }

private:
    std::atomic<T> value_{};
};

}  // namespace sluice
