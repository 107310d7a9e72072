// A program's fatbins are found from one of its functions, in the section that the linker has cut the name
// of.
#include <algorithm>
#include <array>

#include "workers/base/platform/library.hpp"

namespace {

[[gnu::used, gnu::section(".nv_fatb")]] constexpr std::array fatbins{std::byte{1}, std::byte{2},
                                                                     std::byte{3}};

bool finds_them() {
    const auto found = sluice::platform::device_code_beside(reinterpret_cast<const void*>(&finds_them));
    return found.size() >= fatbins.size() && std::ranges::equal(found.first(fatbins.size()), fatbins);
}

}  // namespace

int main() { return finds_them() ? 0 : 1; }
