#pragma once

#include <memory>

namespace sluice::platform {

/// A pointer of each thread's own, which is destroyed after all the thread's thread_local objects (on
/// Windows, before them). It is not at the process's exit.
class ThreadSlot {
public:
    /// Both throw std::bad_alloc.
    explicit ThreadSlot(void (*destroy)(void*));
    void set(void* value) const;

    [[nodiscard]] void* get() const;

private:
    unsigned long key_;
#ifdef _WIN32
    void (*destroy_)(void*);
#endif
};

/// This thread's T. Unlike a thread_local, it can still be used by a destructor of the user's.
template <class T>
T& per_thread() {
    static const ThreadSlot slot([](void* value) { delete static_cast<T*>(value); });
    if (void* value = slot.get()) return *static_cast<T*>(value);
    auto made = std::make_unique<T>();
    slot.set(made.get());
    return *made.release();
}

}  // namespace sluice::platform
