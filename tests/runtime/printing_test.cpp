#include <cstring>
#include <future>
#include <numeric>
#include <optional>
#include <thread>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/rig.hpp"

namespace sluice::test {

using namespace std::chrono_literals;

TEST_CASE("a synchronize has the driver write out what kernels have printed", "[process]") {
    if (delegated_to_child()) return;
    const Rig rig;
    const Module printing = rig.device.load_module_file(module_path("typed_kernels"));
    const tap::Count flushes("cuStreamSynchronize");
    rig.stream.launch(printing.kernel("say"), one_thread, 1);
    rig.stream.synchronize();
    CHECK(flushes.by_this_thread() == 1);
    rig.stream.launch(printing.kernel("say"), one_thread, 2);
    CHECK(rig.stream.synchronize(patience()));
    CHECK(flushes.total() == 2);
    CHECK(flushes.by_this_thread() == 1);
}

TEST_CASE("what kernels print is out after a synchronize, and at exit", "[process]") {
    if (!is_child()) {
        CHECK_THAT(run_child().output, Catch::Contains("kernel 1\nhost\nkernel 2\n"));
        return;
    }
    const auto* const rig = new Rig;
    const Kernel say =
        (new Module(rig->device.load_module_file(module_path("typed_kernels"))))->kernel("say");
    rig->stream.launch(say, one_thread, 1);
    rig->stream.synchronize();
    std::puts("host");
    rig->stream.launch(say, one_thread, 2);
}

}  // namespace sluice::test
