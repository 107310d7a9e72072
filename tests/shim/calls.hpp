// The CUDA calls that scenarios are written in. One file makes them with the driver API and one with the
// runtime API; neither knows of Sluice. A call that returns nothing ends the program if it fails.
#pragma once

#include <cuda.h>

#include <cstddef>

#include "support/arithmetic.hpp"

namespace sluice::test {

using Stream = CUstream;
using Event = CUevent;

// The two APIs give these the same numbers.
using Code = int;
inline constexpr Code not_ready = CUDA_ERROR_NOT_READY;
inline constexpr Code illegal_address = CUDA_ERROR_ILLEGAL_ADDRESS;

enum class Blocking { no, yes };

struct Shape {
    unsigned blocks = 1;
    unsigned threads = 1;
    unsigned shared_bytes = 0;
};

// A gate gives up after this long, so that a failure frees the GPU.
inline constexpr std::uint64_t gate_patience_ns = 3'000'000'000;

/// False if there is no device. Loads every kernel, because loading one later would wait for a gate.
bool open_device();
/// Opens those after the first too, as far as `step` needs, and returns how many are open.
int open_devices(int most);
inline constexpr int most_devices = 4;
void use_device_on_this_thread(int device = 0);
void reset_device();

Stream legacy_stream();
Stream make_stream(Blocking blocking);
void destroy_stream(Stream stream);
Event make_event();
void destroy_event(Event event);

Word* allocate_device(std::size_t count);
void free_device(Word* words);
Word* allocate_pinned(std::size_t count);
void free_pinned(Word* words);

Code launch_step(Stream stream, Word* state, Word value, Shape shape = {});
void allow_step_shared_bytes(int bytes);
void launch_gate(Stream stream, const Word* open, Word* state);
void launch_set_flag(Stream stream, Word* flag);
void launch_fault(Stream stream);
void launch_host_function(Stream stream, void (*function)(void*), void* data);

void upload(Stream stream, Word* to, const Word* from, std::size_t count);
void download(Stream stream, Word* to, const Word* from, std::size_t count);
void copy_on_device(Stream stream, Word* to, const Word* from, std::size_t count);
void fill_bytes(Stream stream, Word* to, unsigned char value, std::size_t count);

/// Synchronous copies, which follow the work of blocking streams.
void read_words(Word* to, const Word* from, std::size_t count);
void write_words(Word* to, const Word* from, std::size_t count);
/// To and from every other word of the device's.
void scatter_words(Word* to, const Word* from, std::size_t count);
void gather_words(Word* to, const Word* from, std::size_t count);
void copy_blocking(Word* to, const Word* from, std::size_t count);
void fill_bytes_blocking(Word* to, unsigned char value, std::size_t count);
inline Word read_word(const Word* from) {
    Word value = 0;
    read_words(&value, from, 1);
    return value;
}
inline void write_word(Word* to, Word value) { write_words(to, &value, 1); }

void record(Stream stream, Event event);
void wait_for(Stream stream, Event event);
Code query(Stream stream);
Code query(Event event);
Code synchronize(Stream stream);
Code synchronize(Event event);
Code synchronize_device();

}  // namespace sluice::test
