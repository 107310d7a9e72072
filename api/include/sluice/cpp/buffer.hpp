#pragma once

#include <sluice/cpp/error.hpp>
#include <sluice/cpp/owner.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <type_traits>

namespace sluice {

/// A range of elements in a device or pinned buffer. It owns nothing; using it after a free is a named error.
template <class T>
class BufferView {
    static_assert(std::is_trivially_copyable_v<T>, "buffers hold trivially copyable elements");

public:
    using element_type = T;

    BufferView() = default;

    /// The whole of a buffer.
    explicit BufferView(sluice_buffer handle) : handle_(handle) {
        const auto info = detail::get<sluice_buffer_info>(sluice_buffer_describe, handle);
        address_ = info.address;
        host_ = static_cast<T*>(info.host);
        size_ = info.size / sizeof(T);
    }

    [[nodiscard]] BufferView subview(std::size_t first, std::size_t count) const {
        if (first > size_ || count > size_ - first) {
            const std::string message = "subview: " + std::to_string(count) + " elements from " +
                                        std::to_string(first) + " leave a view of " + std::to_string(size_);
            throw Error(SLUICE_OUT_OF_BOUNDS, message.c_str());
        }
        BufferView view = *this;
        view.first_ += first;
        view.size_ = count;
        return view;
    }

    /// The pointer that kernels use, valid on every thread.
    [[nodiscard]] T* data() const noexcept { return reinterpret_cast<T*>(address_ + offset_bytes()); }

    /// The elements as the CPU sees them. Empty for device memory.
    [[nodiscard]] std::span<T> host() const noexcept {
        return host_ != nullptr ? std::span<T>(host_ + first_, size_) : std::span<T>();
    }

    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] std::size_t size_bytes() const noexcept { return size_ * sizeof(T); }
    [[nodiscard]] std::size_t offset_bytes() const noexcept { return first_ * sizeof(T); }
    [[nodiscard]] sluice_buffer handle() const noexcept { return handle_; }

private:
    sluice_buffer handle_ = 0;
    std::uint64_t address_ = 0;
    T* host_ = nullptr;
    std::size_t first_ = 0;
    std::size_t size_ = 0;
};

/// Owns device or pinned memory. Destroying it never waits, and is safe against all submitted work.
template <class T>
class Buffer : public BufferView<T> {
public:
    Buffer() = default;
    explicit Buffer(sluice_buffer handle) : BufferView<T>(handle), owner_(handle) {}

    /// Gives up ownership.
    sluice_buffer release() noexcept { return owner_.release(); }

private:
    detail::Owner<sluice_free> owner_;
};

namespace detail {

inline void unregister_waiting(sluice_buffer buffer, sluice_error* error) {
    sluice_unregister(buffer, SLUICE_FOREVER, error);
}

template <class T>
std::uint64_t bytes_of(std::size_t count) {
    if (count > std::numeric_limits<std::uint64_t>::max() / sizeof(T)) {
        throw Error(SLUICE_NO_MEMORY, "allocate: the size in bytes does not fit 64 bits");
    }
    return count * sizeof(T);
}

}  // namespace detail

/// Keeps the caller's own host memory pinned, or its device memory adopted. Destroying it waits as
/// sluice_unregister does, so one must not be destroyed by a queued function or while borrowing; a function
/// may hold one, though.
template <class T>
class Registration : public BufferView<T> {
public:
    Registration() = default;
    explicit Registration(sluice_buffer handle) : BufferView<T>(handle), owner_(handle) {}

    /// False if the time ran out: the memory must stay allocated.
    [[nodiscard]] bool unregister(Timeout timeout) {
        const bool done =
            detail::call_tolerating(SLUICE_TIMEOUT, sluice_unregister, owner_.get(), timeout.nanoseconds());
        if (done) owner_.release();
        return done;
    }

private:
    detail::Owner<detail::unregister_waiting> owner_;
};

}  // namespace sluice
