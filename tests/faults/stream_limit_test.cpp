#include "catch.hpp"
#include "support/outcome.hpp"

namespace sluice::test {
namespace {

TEST_CASE("a device's stream beyond the limit is refused by name, and closing one makes room") {
    REQUIRE(call(sluice_gpu_release, 0, patience_ns()) == ok);
    const Client client;
    const Device device = client.device(0);
    std::vector<Stream> open;
    while (open.size() != 16384) open.push_back(device.stream());
    const auto one_more = [&] { return attempt([&] { finish(device.stream().mark()); }); };
    CHECK(one_more() == named(SLUICE_NO_MEMORY, "limit of 16384 streams"));
    CHECK(outcome(open.front().mark()) == ok);
    CHECK(outcome(client.device(1).stream().mark()) == ok);
    open.pop_back();
    CHECK(eventually([&] { return one_more() == ok; }));
}

}  // namespace
}  // namespace sluice::test
