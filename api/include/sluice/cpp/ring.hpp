#pragma once

#include <sluice/cpp/launch.hpp>

#include <array>
#include <optional>

namespace sluice {

using Fetched = sluice_fetched;

/// Owns slots for frames' results, of which a display takes the newest. It has an output for each type. See
/// the rings of <sluice/sluice.h>.
template <class... T>
class Ring {
public:
    Ring() = default;
    explicit Ring(sluice_ring handle) noexcept : owner_(handle) {}

    /// Waits for a newer result than the last one fetched, and copies its outputs. Nothing if the time ran
    /// out. Throws the error of a frame that has failed.
    [[nodiscard]] std::optional<Fetched> fetch(Timeout timeout, std::span<T>... destinations) const {
        const std::array list{detail::operand(destinations)...};
        Fetched fetched{};
        const bool has_one =
            detail::call_tolerating(SLUICE_TIMEOUT, sluice_ring_fetch, handle(), list.data(),
                                    std::uint32_t{sizeof...(T)}, timeout.nanoseconds(), &fetched);
        return has_one ? std::optional(fetched) : std::nullopt;
    }

    [[nodiscard]] sluice_ring handle() const noexcept { return owner_.get(); }

private:
    detail::Owner<sluice_ring_close> owner_;
};

namespace detail {

template <class T>
using CountOf = std::size_t;

template <class Source, class T>
concept SourceOf = std::same_as<Source, Parameter> || std::derived_from<Source, BufferView<T>> ||
    std::convertible_to<const Source&, std::span<const T>>;

}  // namespace detail
}  // namespace sluice
