// The process's table of generation-checked handles. Any thread may use it.
//
// A lookup takes no lock and counts no reference. Instead it happens inside a ReadSection, and whoever
// withdraws a handle waits out the sections that had begun. A submit validates and takes its number in one
// section, so once a withdrawal returns, every command that uses the object has its number.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "workers/base/hooks.hpp"
#include "workers/base/platform/heap.hpp"
#include "workers/base/status.hpp"
#include "workers/base/threading/claims.hpp"

namespace sluice::runtime {

class Client;

/// Its kind in the top 4 bits, then 36 of generation and 24 of slot.
using Handle = std::uint64_t;

enum class Kind : std::uint8_t {
    client = 1,
    stream,
    buffer,
    module,
    kernel,
    result,
    group,
    notifier,
    fft,
    multiplier,
    ring
};

inline constexpr std::uint32_t no_slot = UINT32_MAX;

/// For a layer above, as its library is loaded. The name is for messages.
Kind add_kind(const char* name);

struct Object : std::enable_shared_from_this<Object> {
    explicit Object(std::shared_ptr<Client> owner) : client(std::move(owner)) {}
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;
    virtual ~Object() = default;

    /// Null for a client itself, and for a notifier.
    const std::shared_ptr<Client> client;
};

template <class T>
std::shared_ptr<T> share(T& object) {
    return std::static_pointer_cast<T>(object.shared_from_this());
}

/// Keeps what is looked up alive. Inside one, never wait, call the driver, withdraw, or open another.
class ReadSection {
public:
    ReadSection() : claim_(claims.take()) {}
    ReadSection(const ReadSection&) = delete;
    ReadSection& operator=(const ReadSection&) = delete;
    ~ReadSection() { claims.leave(claim_); }

    static void synchronize() { claims.synchronize(); }

    /// Null unless the handle is a live one of T's kind.
    template <class T>
    [[nodiscard]] T* try_find(Handle handle) const {
        const Slot* slot = slot_of(handle);
        if (kind_of(handle) != T::kind || slot == nullptr || slot->handle != handle) return nullptr;
        return static_cast<T*>(slot->object.get());
    }

    template <class T>
    Expected<T*> find(Handle handle) const {
        if (T* object = try_find<T>(handle)) [[likely]]
            return object;
        return explain(handle, T::kind);
    }

    static Status explain(Handle handle, Kind expected);
    /// Whether this was once a live handle of that kind.
    static bool is_stale(Handle handle, Kind kind);

private:
    friend struct HandleTable;

    static constexpr unsigned slot_bits = 24;
    static constexpr unsigned kind_shift = 60;
    static constexpr std::size_t page_slots = 4096;

    struct Slot {
        /// Zero while the slot is not live.
        std::atomic<Handle> handle = 0;
        std::shared_ptr<Object> object;
        /// Among those of one client.
        std::uint32_t previous = no_slot;
        std::uint32_t next = no_slot;
        std::atomic<std::uint64_t> generation = hook::value("handle.generation", 0);
    };

    static Kind kind_of(Handle handle) { return static_cast<Kind>(handle >> kind_shift); }
    static std::size_t index_of(Handle handle) { return handle % (Handle{1} << slot_bits); }
    static Slot* slot_of(Handle handle) {
        Slot* page = pages[index_of(handle) / page_slots];
        return page != nullptr ? &page[index_of(handle) % page_slots] : nullptr;
    }

    static inline Claims<64> claims;
    static inline std::array<std::atomic<Slot*>, (std::size_t{1} << slot_bits) / page_slots> pages{};

    std::size_t claim_;
};

/// For calls that go on to wait or to use the driver.
template <class T>
Expected<std::shared_ptr<T>> hold(Handle handle) {
    const ReadSection section;
    SLUICE_LET(object, section.find<T>(handle));
    return share(*object);
}

/// Fails if the object's client has been closed.
Expected<Handle> enter_handle(Kind kind, std::shared_ptr<Object> object);

template <class T>
Expected<Handle> enter_handle(std::shared_ptr<T> object) {
    return enter_handle(T::kind, std::move(object));
}

/// Null if another thread has withdrawn it first.
std::shared_ptr<Object> withdraw_handle(Handle handle);

/// The same for a handle that must be a live one of T's kind.
template <class T>
Expected<std::shared_ptr<T>> withdraw(Handle handle) {
    SLUICE_LET(object, hold<T>(handle));
    if (!withdraw_handle(handle)) return ReadSection::explain(handle, T::kind);
    return std::move(object);
}

/// Returns the objects of those that were still live.
std::vector<std::shared_ptr<Object>> withdraw_handles(std::span<const Handle> handles);

/// The live handles of a client's streams, or of all else that it owns.
std::vector<Handle> handles_of(const Client& client, bool streams);

}  // namespace sluice::runtime
