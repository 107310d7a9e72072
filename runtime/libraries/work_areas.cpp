#include "runtime/libraries/work_areas.hpp"

#include <algorithm>

#include "runtime/memory/memory.hpp"

namespace sluice::runtime {

Expected<void*> WorkAreas::take(const LastUse& turn) {
    if (bytes_ == 0) return static_cast<void*>(nullptr);
    const auto is_own = [&](const Area& known) { return known.last_use.timeline == turn.timeline; };
    const auto is_free = [](const Area& known) { return known.last_use.has_passed(); };
    auto area = std::find_if(areas_.begin(), areas_.end(), is_own);
    if (area == areas_.end()) area = std::find_if(areas_.begin(), areas_.end(), is_free);
    if (area == areas_.end()) {
        auto buffer = take_buffer(owner_, Pool::Memory::device, bytes_, nullptr);
        if (!buffer.ok()) return prefixed(buffer.status(), "the library's work area: ");
        area = areas_.insert(areas_.end(), Area{std::move(*buffer), {}});
    }
    area->last_use = turn;
    return reinterpret_cast<void*>(area->buffer->address);
}

}  // namespace sluice::runtime
