#include "changed_value.hpp"

#include <map>
#include <mutex>
#include <string_view>

namespace sluice::test {
namespace {

struct Change {
    std::uint64_t value = 0;
    bool was_read = false;
};

struct Changes {
    std::mutex mutex;
    std::map<std::string_view, Change> by_name;
};

// The library's threads outlive static destructors.
Changes& changes() {
    static auto* const instance = new Changes;
    return *instance;
}

}  // namespace

ChangedValue::ChangedValue(const char* name, std::uint64_t value) : name_(name) {
    const std::lock_guard lock(changes().mutex);
    changes().by_name[name] = {value};
}

ChangedValue::~ChangedValue() {
    const std::lock_guard lock(changes().mutex);
    changes().by_name.erase(name_);
}

bool ChangedValue::was_read() const {
    const std::lock_guard lock(changes().mutex);
    return changes().by_name.at(name_).was_read;
}

}  // namespace sluice::test

extern "C" [[gnu::visibility("default")]] std::uint64_t sluice_test_value(const char* name,
                                                                          std::uint64_t usual) {
    auto& changes = sluice::test::changes();
    const std::lock_guard lock(changes.mutex);
    const auto found = changes.by_name.find(name);
    if (found == changes.by_name.end()) return usual;
    found->second.was_read = true;
    return found->second.value;
}
