// Launches in clusters, and launches that may overlap the one before.
#include <array>

#include "driver_calls.hpp"

namespace sluice::test {
namespace {

bool takes_attributes() {
    int major = 0;
    SLUICE_MUST(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    return major >= 9;
}

/// Null on a device whose kernels cannot see them.
CUmodule load_if_attributes_show(const char* ptx) {
    CUmodule module = nullptr;
    if (takes_attributes() && !is_host_device()) SLUICE_MUST(cuModuleLoadData(&module, ptx));
    return module;
}

}  // namespace

/// Multiplies a word by 3 and adds its cluster's size, after waiting for the launch before it.
constexpr const char* cluster_kernel = R"(.version 8.0
.target sm_90
.address_size 64
.entry add_cluster(.param .u64 word) {
    .reg .u32 block, size, value;
    .reg .u64 address;
    .reg .pred is_first;
    griddepcontrol.launch_dependents;
    griddepcontrol.wait;
    mov.u32 block, %ctaid.x;
    mov.u32 size, %cluster_nctarank;
    setp.eq.u32 is_first, block, 0;
    ld.param.u64 address, [word];
    @is_first ld.global.u32 value, [address];
    @is_first mad.lo.u32 value, value, 3, size;
    @is_first st.global.u32 [address], value;
})";

void clusters_and_overlaps_survive_in_graphs() {
    CUmodule module = load_if_attributes_show(cluster_kernel);
    const bool sees_clusters = module != nullptr;
    const unsigned launches = takes_attributes() ? 6000 : 0;
    CUfunction kernel = sees_clusters ? function_in(module, "add_cluster") : test_kernel("step_by_shape");
    Tally tally;
    Word* word = tally.word();
    void* argument = &word;
    std::array<CUlaunchAttribute, 2> attributes{};
    attributes[0].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[1].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    for (unsigned made = 0; made != launches; ++made) {
        const unsigned cluster = 2U << made % 2;
        attributes[0].value.clusterDim = {cluster, 1, 1};
        attributes[1].value.programmaticStreamSerializationAllowed = made / 2000 % 2 == 0 ? 0 : 1;
        const CUlaunchConfig config{4, 1, 1, 1, 1, 1, 0, legacy_stream(), attributes.data(), 2};
        SLUICE_MUST(cuLaunchKernelEx(&config, kernel, &argument, nullptr));
        if (sees_clusters) tally.note_write(3 * tally.expected() + cluster);
        for (const Word extent : {4U, 1U, 1U, 1U, 1U, 1U}) {
            if (!sees_clusters) tally.note_step(extent);
        }
    }
    tally.check(legacy_stream());
}

// The first lets the next kernel begin, and then takes its time. The second waits for nothing.
constexpr const char* overtaking_kernels = R"(.version 8.0
.target sm_90
.address_size 64
.entry count_slowly(.param .u64 word) {
    .reg .u32 value;
    .reg .u64 address;
    griddepcontrol.launch_dependents;
    ld.param.u64 address, [word];
    ld.volatile.global.u32 value, [address];
    nanosleep.u32 20000;
    add.u32 value, value, 1;
    st.volatile.global.u32 [address], value;
}
.entry overtake() {
    ret;
})";

void what_follows_an_overlapping_kernel_follows_the_one_before_it_too() {
    CUmodule module = load_if_attributes_show(overtaking_kernels);
    const bool overlaps = module != nullptr;
    CUfunction count = overlaps ? function_in(module, "count_slowly") : test_kernel("count_up");
    CUfunction overtake = overlaps ? function_in(module, "overtake") : test_kernel("tally_weights");
    Tally tally;
    Word* word = tally.word();
    void* argument = &word;
    CUlaunchAttribute early{};
    early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    early.value.programmaticStreamSerializationAllowed = takes_attributes() ? 1 : 0;
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, legacy_stream(), &early, 1};
    for (int round = 0; round != 2000; ++round) {
        SLUICE_MUST(launch(legacy_stream(), count, &argument));
        SLUICE_MUST(cuLaunchKernelEx(&config, overtake, nullptr, nullptr));
        tally.note_write(tally.expected() + 1);
        if (round >= 1000) expect_equal(read_word(word), tally.expected(), "the count");
    }
}

}  // namespace sluice::test
