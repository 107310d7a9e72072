// What Sluice reads out of compiled kernels.
#include <cuda.h>

#include <future>
#include <random>

#include "catch.hpp"
#include "runtime/images/graph_hazards.hpp"
#include "runtime/images/image.hpp"
#include "runtime/images/symbols.hpp"
#include "support/backend.hpp"
#include "support/data.hpp"

namespace sluice::runtime {
namespace {

using Catch::Matchers::ContainsSubstring;
using Names = std::vector<std::string_view>;

const KernelNames readers{"high_half", "low_half", "whole"};

std::string built(const std::string& file) {
    return test::read_file(test::library_directory() / "kernels" / file);
}

KernelNames unfit_in_image(const std::string& image, int architecture = 90) {
    return examine_image(std::as_bytes(std::span(image)), architecture).unfit;
}

TEST_CASE("the kernels that read %gridid are found in each architecture's machine code") {
    const int architecture = GENERATE(75, 80, 86, 90, 100, 120);
    if (is_skipped_unless(architecture < 100 || CUDA_VERSION >= 12080, "CUDA 12.8")) return;
    CHECK(unfit_in_image(built("hazards.fatbin"), architecture) == readers);
}

TEST_CASE("they are found in compressed machine code and PTX, and among several fatbins") {
    CHECK(unfit_in_image(built("hazards_lz4.fatbin")) == readers);
    CHECK(unfit_in_image(built("hazards_zstd.fatbin"), 75) == readers);
    CHECK(unfit_in_image(built("hazards_zstd.fatbin"), 90) == readers);
    CHECK(unfit_in_image(built("test_kernels.fatbin") + std::string(16, '\0') + built("hazards.fatbin")) ==
          readers);
}

TEST_CASE("a device function that reads it counts against every kernel that could call it") {
    const KernelNames all{"by_call", "high_half", "innocent", "low_half", "whole"};
    CHECK(unfit_in_image(built("hazards_by_call.cubin")) == all);
    CHECK(unfit_in_image(built("hazards_by_call.ptx")) == all);
}

TEST_CASE("kernels with texture references are found, and ordinary ones are not") {
    CHECK(unfit_in_image(built("texture.ptx")) == KernelNames{"sample"});
    CHECK(unfit_in_image(built("texture.cubin")) == KernelNames{"sample"});
    for (const char* format : {"ptx", "cubin", "fatbin", "host"})
        CHECK(unfit_in_image(built(std::string("test_kernels.") + format)).empty());
}

TEST_CASE("code that is left to the helper is known before what waits for it runs") {
    std::string image = built("hazards_zstd.fatbin");
    examine_soon(std::as_bytes(std::span(image)), 90);
    image.assign(image.size(), 'x');
    std::promise<bool> was_known;
    when_examined([&] { was_known.set_value(is_fit_for_graphs("innocent")); });
    CHECK(was_known.get_future().get());
    CHECK_FALSE(is_fit_for_graphs("whole"));
}

TEST_CASE("a kernel stays out of graphs until its code has been read") {
    const auto note = [](const std::string& image, int architecture) {
        note_findings(examine_image(std::as_bytes(std::span(image)), architecture));
    };
    CHECK_FALSE(is_fit_for_graphs("stir"));
    // No code for the device, and machine code that says that it is Pascal's.
    note(built("test_kernels.fatbin"), 35);
    std::string old = built("test_kernels.cubin");
    old[48] = old[49] = 61;
    note(old, 61);
    CHECK_FALSE(is_fit_for_graphs("stir"));
    note(built("test_kernels.cubin"), 90);
    CHECK(is_fit_for_graphs("stir"));
}

TEST_CASE("a damaged image is read within its bounds") {
    std::mt19937 random(1);
    for (const char* file :
         {"hazards.fatbin", "hazards_lz4.fatbin", "hazards_zstd.fatbin", "hazards_by_call.cubin"}) {
        const std::string whole = built(file);
        for (int round = 0; round != 500; ++round) {
            std::string image = whole.substr(0, round % 4 == 0 ? 1 + random() % whole.size() : whole.size());
            for (int count = 0; count != 3; ++count)
                image[random() % std::min<std::size_t>(image.size(), count == 0 ? 100 : SIZE_MAX)] =
                    static_cast<char>(random());
            REQUIRE(unfit_in_image(image).size() <= 6);
        }
    }
}

TEST_CASE("a huge file that is no image is refused by its start") {
    const test::TemporaryFile file("frames");
    std::filesystem::resize_file(file.path(), std::uintmax_t{1} << 40U);
    CHECK_THAT(read_image_file(file.path()).status().message(), ContainsSubstring("is not PTX"));
    const test::TemporaryFile ptx(".version 8.0");
    std::filesystem::resize_file(ptx.path(), std::uintmax_t{1} << 40U);
    CHECK_THAT(read_image_file(ptx.path()).status().message(), ContainsSubstring("the limit is"));
}

TEST_CASE("Sluice's own kernels are PTX that a driver of CUDA 12.4 takes on any of its GPUs") {
    for (const char* file : {"copy_kernels.portable.ptx", "../sluice/kernels/demo_kernels.portable.ptx"}) {
        CHECK_THAT(built(file),
                   ContainsSubstring("\n.version 8.4\n") && ContainsSubstring("\n.target sm_50\n"));
        CHECK_FALSE(ptx_kernels(built(file)).empty());
    }
}

TEST_CASE("a module's variables are told from the compiler's, and their users are found") {
    const std::string ptx =
        built("test_kernels.ptx") + "\n.global .align 1 .b8 $str[2] = {10};\n.weak .global .u32 __own;\n";
    CHECK_THAT(ptx_variables(ptx),
               Catch::Matchers::UnorderedEquals(Names{"table", "tally", "weights", "__own"}));
    CHECK(ptx_kernels_using(ptx, "tally") == Names{"tally_weights"});
}

TEST_CASE("a kernel is known by its name in the source") {
    const std::string scale = "_ZN5image5scaleIfLj256EEEvPT_i";
    CHECK(spelling_of(scale) == "image::scale<float, 256u>(float*, int)");
    CHECK(is_spelt(scale, "image::scale<float,256>"));
    CHECK(is_spelt(scale, " image::scale< float, 256U >(float *, int)"));
    CHECK(is_spelt("_ZN12_GLOBAL__N_14blurEv", "blur"));
    for (const char* other : {"image::scale", "image::scale<float, 25>", "image::scale<double, 256>", ""})
        CHECK_FALSE(is_spelt(scale, other));
}

}  // namespace
TEST_CASE("parameters' types are read from mangled names and from PTX") {
    using enum runtime::NumberKind;
    CHECK(runtime::kinds_by_name("_Z5scalePffi") == std::vector{integer, real, integer});
    // (anonymous namespace)::f(std::pair<float, int>, double)
    CHECK(runtime::kinds_by_name("_ZN12_GLOBAL__N_11fESt4pairIfiEd") == std::vector{unknown, real});
    CHECK(runtime::kinds_by_name("scale").empty());
    const auto kinds = runtime::kinds_in_ptx(
        ".visible .entry a(\n.param .u64 p,\n.param .f32 q, .param .align 4 .b8 r[8]) {}");
    CHECK(kinds.at("a") == std::vector{integer, real, unknown});
}

}  // namespace sluice::runtime
