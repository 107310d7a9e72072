#include "workers/base/platform/per_thread.hpp"

#include <windows.h>

#include <new>

#include "workers/base/platform/process.hpp"

namespace sluice::platform {
namespace {

/// The system hands a slot's callback nothing but the value.
struct Held {
    void (*destroy)(void*);
    void* value;
};

void WINAPI release_held(void* pointer) {
    // The thread that ends the process comes here too, after the others were killed.
    if (pointer == nullptr || has_lost_threads()) return;
    const std::unique_ptr<Held> held(static_cast<Held*>(pointer));
    held->destroy(held->value);
}

}  // namespace

ThreadSlot::ThreadSlot(void (*destroy)(void*)) : key_(FlsAlloc(release_held)), destroy_(destroy) {
    if (key_ == FLS_OUT_OF_INDEXES) throw std::bad_alloc();
}

void ThreadSlot::set(void* value) const {
    auto* const held = new Held{destroy_, value};
    if (FlsSetValue(key_, held) != 0) return;
    delete held;
    throw std::bad_alloc();
}

void* ThreadSlot::get() const {
    const auto* held = static_cast<const Held*>(FlsGetValue(key_));
    return held != nullptr ? held->value : nullptr;
}

}  // namespace sluice::platform
