#pragma once

#include <cstdint>

namespace sluice::test {

// Replaces one of the library's constants while it lives.
class ChangedValue {
public:
    ChangedValue(const char* name, std::uint64_t value);
    ChangedValue(const ChangedValue&) = delete;
    ChangedValue& operator=(const ChangedValue&) = delete;
    ~ChangedValue();

    [[nodiscard]] bool was_read() const;

private:
    const char* name_;
};

}  // namespace sluice::test
