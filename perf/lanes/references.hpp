// Two other ways to launch, which show what Sluice has to beat and what nothing can.
#pragma once

#include "lanes/lane.hpp"

namespace sluice::perf {

/// One mutex for the process, with the context pushed and popped around each launch. A wait takes no lock,
/// which favours this side.
class LockAndBindLane final : public PlainLane {
public:
    using PlainLane::PlainLane;

    void launch(const Step& step) override;
};

// Long enough that the few microseconds between two graphs are about 1% of one.
inline constexpr std::size_t static_graph_length = 256;

/// The script's first `length` launches as a graph that is built once and never patched. It must be given a
/// multiple of `length` launches between waits.
class StaticGraphLane final : public PlainLane {
public:
    StaticGraphLane(const Script& script, std::size_t length);

    void launch(const Step& step) override;

private:
    CudaOwner<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
    std::size_t length_;
    std::size_t gathered_ = 0;
};

}  // namespace sluice::perf
