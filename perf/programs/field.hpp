#pragma once

#include <vector>

#include "lanes/cuda_owners.hpp"

namespace sluice::perf {

/// Words on the device that depend on every step and on their order, and the CPU's idea of them.
class Field {
public:
    using Word = std::uint32_t;
    static constexpr std::size_t usual_size = 16'384;

    explicit Field(std::size_t size = usual_size);

    [[nodiscard]] Word* data() const { return words_.get(); }
    [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(Word); }
    [[nodiscard]] Word expected(std::size_t index) const { return base_ + slope_ * static_cast<Word>(index); }

    /// One kernel each.
    void step(cudaStream_t stream = nullptr) { step_from(*this, stream); }
    void step_from(const Field& source, cudaStream_t stream = nullptr);
    /// On a copy of the words that is kept elsewhere.
    void step_at(Word* copy);
    /// The kernel also adds the word at `added`, which will be `value` by then.
    void step_adding(const Word* added, Word value, cudaStream_t stream = nullptr);
    void step_adding_constant(Word value);
    void step_in_clusters();
    void step_for_a_millisecond(cudaStream_t stream);
    /// The kernel then sets a word in mapped memory.
    void step_and_signal(Word* flag, Word value);

    static void set_constant(Word value);
    /// The words have been overwritten in some other way.
    void note_copy_of(const Field& source);

    /// Throws unless these are the expected words.
    void check(const std::vector<Word>& seen) const;
    void check() const;

private:
    Word note_step(const Field& source, Word added = 0);
    [[nodiscard]] unsigned blocks() const;

    std::size_t size_;
    DeviceWords words_ = make_device_words(size_);
    Word base_ = 0;
    Word slope_ = 0;
    Word steps_ = 0;
};

}  // namespace sluice::perf
