#include "changed_value.hpp"

#include <atomic>
#include <string_view>

namespace sluice::test {
namespace {

std::atomic<const char*> changed_name = "";
std::atomic<std::uint64_t> changed_value = 0;
std::atomic<std::uint64_t> reads = 0;

}  // namespace

ChangedValue::ChangedValue(const char* name, std::uint64_t value) : reads_before_(reads) {
    changed_value = value;
    changed_name = name;
}

ChangedValue::~ChangedValue() { changed_name = ""; }

bool ChangedValue::was_read() const { return reads > reads_before_; }

}  // namespace sluice::test

extern "C" [[gnu::visibility("default")]] std::uint64_t sluice_test_value(const char* name,
                                                                          std::uint64_t usual) {
    if (std::string_view(name) != sluice::test::changed_name.load()) return usual;
    ++sluice::test::reads;
    return sluice::test::changed_value;
}
