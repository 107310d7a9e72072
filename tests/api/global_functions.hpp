#pragma once

// Launches of __global__ functions through <sluice/cuda.hpp>. They are apart from their tests so that nvcc
// need not compile Catch2.

#include <sluice/sluice.hpp>

#include <memory>

#include "support/arithmetic.hpp"

namespace sluice::test {

// x = x * factor + offset, with arguments of other types than the kernel's parameters.
Ticket launch_scale(const Stream& stream, const BufferView<float>& x, double factor, int offset);

// Two instances of one template kernel, which mix in 1 and then 2.
Ticket launch_both_steps(const Stream& stream, Word* state);

// Stores its %gridid.
Ticket launch_note_grid_id(const Stream& stream, const BufferView<Word>& word);

Ticket launch_with_oversized_block(const Stream& stream);
Ticket launch_a_host_function(const Stream& stream);

// Fills the GPU with blocks that each wait up to a millisecond for `flag`. Counts those that never saw it.
Ticket launch_crowd(const Stream& stream, unsigned blocks, const Word* flag, Word* started,
                    const BufferView<Word>& disappointed);

// Cooperative: a block for each word, which becomes the sum of 1 to their number.
Ticket launch_sum_across_grid(const Stream& stream, const BufferView<Word>& words);
// A block for each word, which becomes that block's rank in its cluster.
Ticket launch_cluster_ranks(const Stream& stream, const BufferView<Word>& words, unsigned cluster);
// Holds all the words in dynamic shared memory.
Ticket launch_reverse_through_shared(const Stream& stream, const BufferView<Word>& words);

// A texture object, or null if the CUDA runtime reports an error.
[[nodiscard]] std::shared_ptr<const std::uint64_t> texture_over(const BufferView<Word>& texels);
Ticket launch_add_texels(const Stream& stream, const BufferView<Word>& words, std::uint64_t texture);

// Adds one with <<<>>>.
void add_one_on(RawStream stream, Word* word);

// Adds one with <<<>>> on the default stream, and waits. False if the CUDA runtime reports an error.
[[nodiscard]] bool add_one_without_sluice(Word* word);

// Multiplies by the integer 2, and then by the submit's one argument.
void add_scalings(Group& group, const BufferView<float>& real);
// Multiplies each by its own integer.
void scale_each(const Stream& stream, const BufferView<float>& reals, const std::vector<int>& factors);

}  // namespace sluice::test
