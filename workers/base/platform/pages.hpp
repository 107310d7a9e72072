#pragma once

#include <cstddef>

namespace sluice::platform {

/// Throws std::bad_alloc, or waits: see WaitForMemory.
void* allocate_pages(std::size_t size);
void free_pages(void* memory, std::size_t size);

/// For a container whose memory must go back to the system, where malloc would keep it in a thread's arena.
template <class T>
struct PageAllocator {
    using value_type = T;

    T* allocate(std::size_t count) { return static_cast<T*>(allocate_pages(count * sizeof(T))); }
    void deallocate(T* memory, std::size_t count) { free_pages(memory, count * sizeof(T)); }
    bool operator==(const PageAllocator&) const = default;
};

/// Owns zeroed, page-aligned memory that takes up no room until it is touched.
class Pages {
public:
    explicit Pages(std::size_t size) : data_(static_cast<std::byte*>(allocate_pages(size))), size_(size) {}
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages() { free_pages(data_, size_); }

    /// For memory that will all be used: fewer, larger pages pin and stream faster.
    void prefer_huge() const;

    [[nodiscard]] std::byte* data() const { return data_; }
    [[nodiscard]] std::size_t size() const { return size_; }

private:
    std::byte* data_;
    std::size_t size_;
};

}  // namespace sluice::platform
