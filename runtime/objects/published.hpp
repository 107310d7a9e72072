#pragma once

#include <mutex>

#include "runtime/objects/handles.hpp"

namespace sluice::runtime {

/// A value that is read often and changed seldom. Readers take no lock: a change replaces it whole, and waits
/// out the sections that could see the old one.
template <class T>
class Published {
public:
    Published() = default;
    Published(const Published&) = delete;
    Published& operator=(const Published&) = delete;
    ~Published() { delete value_.load(); }

    [[nodiscard]] const T& read(const ReadSection& /*section*/) const { return *value_; }

    /// Not inside a section.
    template <class Change>
    void change(Change apply) {
        const std::lock_guard lock(mutex_);
        auto changed = std::make_unique<T>(*value_);
        apply(*changed);
        const std::unique_ptr<const T> old(value_.exchange(changed.release()));
        ReadSection::synchronize();
    }

private:
    std::mutex mutex_;
    std::atomic<const T*> value_ = new T;
};

}  // namespace sluice::runtime
