#include "runtime/objects/handles.hpp"

#include <mutex>

#include "runtime/objects/client.hpp"

namespace sluice::runtime {
namespace {

constinit std::array<const char*, 16> kind_names{"",         "client", "stream",     "buffer",
                                                 "module",   "kernel", "result",     "group",
                                                 "notifier", "fft",    "multiplier", "ring"};

const char* name_of(Kind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

}  // namespace

Kind add_kind(const char* name) {
    const auto index = static_cast<std::size_t>(std::ranges::find(kind_names, nullptr) - kind_names.begin());
    kind_names.at(index) = name;
    return static_cast<Kind>(index);
}

/// The writers' side of the table.
struct HandleTable {
    using Slot = ReadSection::Slot;

    static constexpr std::uint64_t generations = std::uint64_t{1}
                                                 << (ReadSection::kind_shift - ReadSection::slot_bits);

    static HandleTable& instance() {
        static auto* const table = new HandleTable;
        return *table;
    }

    static std::uint64_t generation_of(Handle handle) {
        return (handle >> ReadSection::slot_bits) % generations;
    }

    Expected<Handle> enter(Kind kind, std::shared_ptr<Object> object) {
        const std::lock_guard lock(mutex);
        if (object->client && object->client->is_closed()) return client_closed();
        if (free.empty()) SLUICE_TRY(grow());
        const std::uint32_t index = free.back();
        free.pop_back();
        Slot& slot = *ReadSection::slot_of(index);
        slot.object = std::move(object);
        if (Client* const owner = slot.object->client.get()) {
            slot.previous = no_slot;
            slot.next = std::exchange(owner->first_slot, index);
            if (slot.next != no_slot) ReadSection::slot_of(slot.next)->previous = index;
        }
        const std::uint64_t generation = slot.generation + 1;
        const Handle handle = static_cast<Handle>(kind) << ReadSection::kind_shift |
                              generation << ReadSection::slot_bits | index;
        // Release: whoever loads the handle sees its object and generation.
        slot.generation.store(generation, std::memory_order_release);
        slot.handle.store(handle, std::memory_order_release);
        return handle;
    }

    Status grow() {
        if (page_count == hook::value("handle.pages", ReadSection::pages.size())) {
            return failure(Code::no_memory, "all ", page_count * ReadSection::page_slots,
                           " handles are in use");
        }
        const std::size_t end = (page_count + 1) * ReadSection::page_slots;
        if (free.capacity() < end) free.reserve(2 * end);
        ReadSection::pages[page_count] = (new std::array<Slot, ReadSection::page_slots>)->data();
        ++page_count;
        for (std::size_t step = 1; step <= ReadSection::page_slots; ++step) {
            free.push_back(static_cast<std::uint32_t>(end - step));
        }
        return {};
    }

    static bool invalidate(Handle handle) {
        Slot* slot = ReadSection::slot_of(handle);
        return handle != 0 && slot != nullptr && slot->handle.compare_exchange_strong(handle, 0);
    }

    /// Only when the sections that could still see the slot are over.
    std::shared_ptr<Object> vacate(Handle handle) {
        const std::lock_guard lock(mutex);
        // A slot that has used up its generations is retired, so that no handle is ever issued twice.
        if (generation_of(handle) + 1 < generations)
            free.push_back(static_cast<std::uint32_t>(ReadSection::index_of(handle)));
        Slot& slot = *ReadSection::slot_of(handle);
        if (Client* const owner = slot.object->client.get()) {
            (slot.previous != no_slot ? ReadSection::slot_of(slot.previous)->next : owner->first_slot) =
                slot.next;
            if (slot.next != no_slot) ReadSection::slot_of(slot.next)->previous = slot.previous;
        }
        return std::move(slot.object);
    }

    std::vector<Handle> owned_by(const Client& client, bool streams) {
        const std::lock_guard lock(mutex);
        std::vector<Handle> handles;
        for (std::uint32_t index = client.first_slot; index != no_slot;
             index = ReadSection::slot_of(index)->next) {
            const Handle handle = ReadSection::slot_of(index)->handle;
            if (handle != 0 && (ReadSection::kind_of(handle) == Kind::stream) == streams)
                handles.push_back(handle);
        }
        return handles;
    }

    std::mutex mutex;
    std::size_t page_count = 0;
    std::vector<std::uint32_t> free;
};

bool ReadSection::is_stale(Handle handle, Kind kind) {
    const Slot* slot = slot_of(handle);
    const std::uint64_t generation = HandleTable::generation_of(handle);
    return kind_of(handle) == kind && slot != nullptr && generation > 0 && generation <= slot->generation;
}

Status ReadSection::explain(Handle handle, Kind expected) {
    const std::string subject = text("the ", name_of(expected), " handle ");
    if (handle == 0) return failure(Code::invalid_handle, subject, "is zero");
    if (const Slot* slot = slot_of(handle);
        slot != nullptr && slot->handle == handle && kind_of(handle) != expected) {
        return failure(Code::invalid_handle, subject, Hex{handle}, " is that of a ",
                       name_of(kind_of(handle)));
    }
    return failure(Code::invalid_handle, subject, Hex{handle},
                   is_stale(handle, expected) ? " is stale: it has been closed, freed or unloaded"
                                              : " is invalid: Sluice never issued it");
}

Expected<Handle> enter_handle(Kind kind, std::shared_ptr<Object> object) {
    return HandleTable::instance().enter(kind, std::move(object));
}

std::shared_ptr<Object> withdraw_handle(Handle handle) {
    if (!HandleTable::invalidate(handle)) return nullptr;
    hook::point("withdraw.wait");
    ReadSection::synchronize();
    return HandleTable::instance().vacate(handle);
}

std::vector<std::shared_ptr<Object>> withdraw_handles(std::span<const Handle> handles) {
    std::vector<Handle> withdrawn;
    std::vector<std::shared_ptr<Object>> objects;
    withdrawn.reserve(handles.size());
    objects.reserve(handles.size());
    std::copy_if(handles.begin(), handles.end(), std::back_inserter(withdrawn), HandleTable::invalidate);
    ReadSection::synchronize();
    for (const Handle handle : withdrawn) objects.push_back(HandleTable::instance().vacate(handle));
    return objects;
}

std::vector<Handle> handles_of(const Client& client, bool streams) {
    return HandleTable::instance().owned_by(client, streams);
}

}  // namespace sluice::runtime
