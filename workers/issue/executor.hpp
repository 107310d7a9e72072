#pragma once

#include "workers/issue/batch_builder.hpp"

namespace sluice {

/// One round for a stream, by whoever holds it, with the context current: takes in its new commands, issues a
/// batch, and retires what has finished. False if nothing moved. It makes no call that waits for the GPU.
bool serve(DeviceResources& resources, const Issuer& issuer, Issuing issuing);

/// Hands finished pieces to the copier, releases what finished commands held, and wakes their waiters.
/// False if nothing had finished.
bool retire_batches(DeviceResources& resources, const Issuer& issuer, Issuing issuing);

/// Issues the next launches as a graph, and has graphs built that would pay.
/// Nothing if the next command is to go direct instead.
std::optional<Then> step_by_graph(BatchBuilder& builder);

// A step issues the next command, or part of it, or leaves the stream parked.
Then step(BatchBuilder& builder, const ir::Mark& mark);
Then step(BatchBuilder& builder, const ir::LaunchMany& many);
Then step(BatchBuilder& builder, const ir::Copy& copy);
Then step(BatchBuilder& builder, const ir::Upload& upload);
Then step(BatchBuilder& builder, const ir::Download& download);
Then step(BatchBuilder& builder, const ir::CountedDownload& download);
Then step(BatchBuilder& builder, const ir::Fill& fill);
Then step(BatchBuilder& builder, const ir::Wait& wait);
Then step(BatchBuilder& builder, const ir::Event& use);
Then step(BatchBuilder& builder, const ir::Lend& lend);

/// Once the batch before a loan has been sealed. False if the stream is parked instead.
bool lend(BatchBuilder& builder);

/// A wait for another's event holds the stream even when it is skipped: a later free may rely on it.
Then skip(BatchBuilder& builder, const ir::Event& wait);

/// For a wait that has its verdict: whether the stream may go on, though the work may not have ended.
bool may_pass(BatchBuilder& builder, const ir::Wait& wait);

}  // namespace sluice
