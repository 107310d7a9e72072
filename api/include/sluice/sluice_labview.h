/* Sluice for LabVIEW's import wizard, and for other hosts that pass only numbers, arrays and strings. Any
 * node may run in any thread, and no pointer is used after its call has returned. docs/labview.md has each
 * node's settings.
 *
 *  - A call returns 0, or SLUICE_LV_FIRST_ERROR plus a status of sluice.h.
 *  - Handles are those of sluice.h, and a session is a client.
 *  - `instance` is the node's Instance Data Pointer. It may be null or point to 0, but the call then
 *    cannot be aborted, nor a session closed when its VI stops.
 *  - A timeout is in milliseconds: 0 only looks, and -1 has no limit. A call that submits waits that long
 *    for room, and otherwise gives SLUICE_FULL, having accepted nothing.
 *  - Offsets and `bytes` are in bytes, and `count` and `length` in elements. A complex array is one of
 *    twice as many real numbers.
 *  - A path, or source text, is in UTF-8 or, on Windows, in the system's code page.
 *  - `number` names a command on its stream, for sluice_lv_wait and sluice_lv_notify.
 */
#ifndef SLUICE_SLUICE_LABVIEW_H
#define SLUICE_SLUICE_LABVIEW_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C. */

/* The wizard knows these types by name. A compiler learns them here. */
#if defined(_MSC_VER)
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef __int64 int64_t;
typedef unsigned __int64 uint64_t;
#elif defined(__GNUC__)
typedef __INT8_TYPE__ int8_t;
typedef __UINT8_TYPE__ uint8_t;
typedef __INT16_TYPE__ int16_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __INT32_TYPE__ int32_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT64_TYPE__ uint64_t;
#endif

#if defined(__GNUC__)
#pragma GCC visibility push(default)
#endif
#ifdef __cplusplus
extern "C" {
#endif

#define SLUICE_LV_FIRST_ERROR 536000
#define SLUICE_LV_TIMEOUT 536001
#define SLUICE_LV_FULL 536002
#define SLUICE_LV_ABORTED 536027

/* ---- A node's callbacks ---- */

int32_t sluice_lv_reserve(uint64_t* instance);
/* Cancels and closes the sessions that the node opened. */
int32_t sluice_lv_unreserve(uint64_t* instance);
/* The node's waits end with SLUICE_LV_ABORTED, and so do those that it begins in the next second, unless it
 * is reserved again. */
int32_t sluice_lv_abort(uint64_t* instance);

/* ---- Sessions and streams ---- */

/* The message of the latest call, on any thread, that gave `code` and had `handle` as its first handle; use 0
 * for a call that has none. It is cut to fit. If it has been forgotten, this gives the status's name. */
int32_t sluice_lv_message(uint64_t handle, int32_t code, char* text, int32_t capacity);

/* See sluice_configure. */
int32_t sluice_lv_configure(const char* name, const char* value);
int32_t sluice_lv_device_count(int32_t* count);
int32_t sluice_lv_device_describe(int32_t device, char* name, int32_t capacity, int32_t* is_host);

/* An open session of the same name, unless that is empty, is cancelled and closed first. */
int32_t sluice_lv_open(uint64_t* instance, const char* name, uint64_t* session);

/* Closes a session with all that it owns, or one stream, buffer, module, result, FFT plan, ring or frame.
 * Only for a session does it wait for the GPU, for 10 seconds at most. */
int32_t sluice_lv_close(uint64_t handle);

int32_t sluice_lv_stream_open(uint64_t session, int32_t device, uint64_t* stream);

/* Lets the stream go on after a failure. */
int32_t sluice_lv_clear(uint64_t* instance, uint64_t stream, int32_t timeout);

/* ---- Completion ---- */

/* A command that ends as soon as all before it have. */
int32_t sluice_lv_mark(uint64_t* instance, uint64_t stream, int32_t timeout, uint64_t* number);

/* The command's outcome, or SLUICE_LV_TIMEOUT. */
int32_t sluice_lv_wait(uint64_t* instance, uint64_t stream, uint64_t number, int32_t timeout);

/* Fires a user event when the command has ended. Its data is a cluster: U64 stream, U64 number, I32 code. */
int32_t sluice_lv_notify(uint64_t stream, uint64_t number, const uint32_t* event);

/* ---- Memory ---- */

int32_t sluice_lv_allocate(uint64_t session, int32_t device, uint64_t bytes, uint64_t* buffer);

/* For an instrument's driver to write into, at `address`. */
int32_t sluice_lv_allocate_pinned(uint64_t session, int32_t device, uint64_t bytes, uint64_t* buffer,
                                  uint64_t* address);

/* Pins memory that an instrument's driver allocated, and that does not move: never a LabVIEW array. */
int32_t sluice_lv_register(uint64_t session, int32_t device, uint64_t address, uint64_t bytes,
                           uint64_t* buffer);

/* After 0, the memory may be freed. After any other result, call it again. */
int32_t sluice_lv_unregister(uint64_t* instance, uint64_t buffer, int32_t timeout);

/* ---- Copies ---- */

int32_t sluice_lv_upload_u8(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset,
                            const uint8_t* array, int32_t count, int32_t timeout);
int32_t sluice_lv_upload_i16(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset,
                             const int16_t* array, int32_t count, int32_t timeout);
int32_t sluice_lv_upload_u16(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset,
                             const uint16_t* array, int32_t count, int32_t timeout);
int32_t sluice_lv_upload_i32(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset,
                             const int32_t* array, int32_t count, int32_t timeout);
int32_t sluice_lv_upload_u32(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset,
                             const uint32_t* array, int32_t count, int32_t timeout);
int32_t sluice_lv_upload_f32(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset,
                             const float* array, int32_t count, int32_t timeout);
int32_t sluice_lv_upload_f64(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset,
                             const double* array, int32_t count, int32_t timeout);

/* Between device and pinned buffers. A pinned source may be written again once the command has ended. */
int32_t sluice_lv_copy(uint64_t* instance, uint64_t stream, uint64_t destination, uint64_t destination_offset,
                       uint64_t source, uint64_t source_offset, uint64_t bytes, int32_t timeout,
                       uint64_t* number);

int32_t sluice_lv_zero(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset, uint64_t bytes,
                       int32_t timeout);

/* Starts a download, which one of the calls below ends. */
int32_t sluice_lv_download(uint64_t* instance, uint64_t stream, uint64_t buffer, uint64_t offset,
                           uint64_t bytes, int32_t timeout, uint64_t* result);

/* The array must have room for the whole result. Success uses the result up; otherwise fetch again, or close
 * it. */
int32_t sluice_lv_fetch_u8(uint64_t* instance, uint64_t result, uint8_t* array, int32_t count,
                           int32_t timeout);
int32_t sluice_lv_fetch_i16(uint64_t* instance, uint64_t result, int16_t* array, int32_t count,
                            int32_t timeout);
int32_t sluice_lv_fetch_u16(uint64_t* instance, uint64_t result, uint16_t* array, int32_t count,
                            int32_t timeout);
int32_t sluice_lv_fetch_i32(uint64_t* instance, uint64_t result, int32_t* array, int32_t count,
                            int32_t timeout);
int32_t sluice_lv_fetch_u32(uint64_t* instance, uint64_t result, uint32_t* array, int32_t count,
                            int32_t timeout);
int32_t sluice_lv_fetch_f32(uint64_t* instance, uint64_t result, float* array, int32_t count,
                            int32_t timeout);
int32_t sluice_lv_fetch_f64(uint64_t* instance, uint64_t result, double* array, int32_t count,
                            int32_t timeout);

/* ---- Kernels. See sluice_module_load_file and sluice_module_compile. ---- */

int32_t sluice_lv_load(uint64_t session, int32_t device, const char* path, uint64_t* module);
int32_t sluice_lv_compile(uint64_t session, int32_t device, const char* source, const char* options,
                          char* log, int32_t capacity, uint64_t* module);
int32_t sluice_lv_compile_file(uint64_t session, int32_t device, const char* path, const char* options,
                               char* log, int32_t capacity, uint64_t* module);
int32_t sluice_lv_kernel(uint64_t module, const char* name, uint64_t* kernel);
int32_t sluice_lv_variable(uint64_t module, const char* name, uint64_t* buffer);

/* Arguments travel in an array of the caller's, with this many elements for each. Nothing is kept in the
 * kernel, so parallel loops can launch the same one. The calls below set argument `index`, counted from 0. */
#define SLUICE_LV_ELEMENTS_PER_ARGUMENT 3

int32_t sluice_lv_put_i8(uint64_t* arguments, int32_t length, int32_t index, int8_t value);
int32_t sluice_lv_put_u8(uint64_t* arguments, int32_t length, int32_t index, uint8_t value);
int32_t sluice_lv_put_i16(uint64_t* arguments, int32_t length, int32_t index, int16_t value);
int32_t sluice_lv_put_u16(uint64_t* arguments, int32_t length, int32_t index, uint16_t value);
int32_t sluice_lv_put_i32(uint64_t* arguments, int32_t length, int32_t index, int32_t value);
int32_t sluice_lv_put_u32(uint64_t* arguments, int32_t length, int32_t index, uint32_t value);
int32_t sluice_lv_put_i64(uint64_t* arguments, int32_t length, int32_t index, int64_t value);
int32_t sluice_lv_put_u64(uint64_t* arguments, int32_t length, int32_t index, uint64_t value);
int32_t sluice_lv_put_f32(uint64_t* arguments, int32_t length, int32_t index, float value);
int32_t sluice_lv_put_f64(uint64_t* arguments, int32_t length, int32_t index, double value);
int32_t sluice_lv_put_buffer(uint64_t* arguments, int32_t length, int32_t index, uint64_t buffer,
                             uint64_t offset);

/* For a launch in a frame: the argument is number `parameter` of those that each submit gives. */
int32_t sluice_lv_put_parameter(uint64_t* arguments, int32_t length, int32_t index, uint16_t parameter);

int32_t sluice_lv_launch(uint64_t* instance, uint64_t stream, uint64_t kernel, uint32_t blocks_x,
                         uint32_t blocks_y, uint32_t blocks_z, uint32_t threads_x, uint32_t threads_y,
                         uint32_t threads_z, uint32_t shared_bytes, const uint64_t* arguments, int32_t length,
                         int32_t timeout);

/* ---- FFT and GEMM, from the start of each buffer. See sluice_fft_options and sluice_product. ---- */

int32_t sluice_lv_fft_open(uint64_t session, int32_t device, int32_t kind, int32_t precision, uint32_t width,
                           uint32_t height, uint32_t batch, uint64_t* fft);
int32_t sluice_lv_fft(uint64_t* instance, uint64_t stream, uint64_t fft, uint64_t destination,
                      uint64_t source, int32_t timeout);
int32_t sluice_lv_gemm(uint64_t* instance, uint64_t stream, int32_t precision, uint32_t rows,
                       uint32_t columns, uint32_t depth, uint32_t transposes, double alpha, double beta,
                       uint64_t c, uint64_t a, uint64_t b, int32_t timeout);

/* ---- Rings: a display takes the newest whole result, and holds nothing up ---- */

/* From 3 to 1,024 slots of `bytes` each. One is kept for the newest result, and one is needed while the
 * display fetches; the rest limit how many frames can be under way. */
int32_t sluice_lv_ring_open(uint64_t session, int32_t device, int32_t slots, uint64_t bytes, uint64_t* ring);

/* Downloads a slot's worth of the buffer. Frames are numbered from 1 as they are offered, dropped ones too.
 */
int32_t sluice_lv_ring_publish(uint64_t* instance, uint64_t stream, uint64_t ring, uint64_t buffer,
                               uint64_t offset, int32_t timeout, uint64_t* frame_number);

/* Waits for a newer result than the last one fetched. `skipped` counts the frames in between. If a frame has
 * failed, the next fetch gives its error. */
int32_t sluice_lv_ring_fetch_u8(uint64_t* instance, uint64_t ring, uint8_t* array, int32_t count,
                                int32_t timeout, uint64_t* frame_number, uint64_t* skipped);
int32_t sluice_lv_ring_fetch_i16(uint64_t* instance, uint64_t ring, int16_t* array, int32_t count,
                                 int32_t timeout, uint64_t* frame_number, uint64_t* skipped);
int32_t sluice_lv_ring_fetch_u16(uint64_t* instance, uint64_t ring, uint16_t* array, int32_t count,
                                 int32_t timeout, uint64_t* frame_number, uint64_t* skipped);
int32_t sluice_lv_ring_fetch_i32(uint64_t* instance, uint64_t ring, int32_t* array, int32_t count,
                                 int32_t timeout, uint64_t* frame_number, uint64_t* skipped);
int32_t sluice_lv_ring_fetch_u32(uint64_t* instance, uint64_t ring, uint32_t* array, int32_t count,
                                 int32_t timeout, uint64_t* frame_number, uint64_t* skipped);
int32_t sluice_lv_ring_fetch_f32(uint64_t* instance, uint64_t ring, float* array, int32_t count,
                                 int32_t timeout, uint64_t* frame_number, uint64_t* skipped);
int32_t sluice_lv_ring_fetch_f64(uint64_t* instance, uint64_t ring, double* array, int32_t count,
                                 int32_t timeout, uint64_t* frame_number, uint64_t* skipped);

/* ---- Frames: a kept list of steps, which one call submits whole or not at all ---- */

int32_t sluice_lv_frame_open(uint64_t session, uint64_t* frame);

/* Copies each submit's input, which has exactly this many bytes, into the buffer. A frame has one at most. */
int32_t sluice_lv_frame_add_input(uint64_t frame, uint64_t buffer, uint64_t offset, uint64_t bytes);
int32_t sluice_lv_frame_add_launch(uint64_t frame, uint64_t kernel, uint32_t blocks_x, uint32_t blocks_y,
                                   uint32_t blocks_z, uint32_t threads_x, uint32_t threads_y,
                                   uint32_t threads_z, uint32_t shared_bytes, const uint64_t* arguments,
                                   int32_t length);
int32_t sluice_lv_frame_add_fft(uint64_t frame, uint64_t fft, uint64_t destination, uint64_t source);
int32_t sluice_lv_frame_add_gemm(uint64_t frame, int32_t precision, uint32_t rows, uint32_t columns,
                                 uint32_t depth, uint32_t transposes, double alpha, double beta, uint64_t c,
                                 uint64_t a, uint64_t b);

/* As sluice_lv_ring_publish, with a ring for each of up to 8 outputs. A submit's `frame_number` is the first
 * ring's, or 0 if there is none. */
int32_t sluice_lv_frame_add_output(uint64_t frame, uint64_t ring, uint64_t buffer, uint64_t offset);

/* The input is the array. */
int32_t sluice_lv_frame_submit_u8(uint64_t* instance, uint64_t stream, uint64_t frame, const uint8_t* array,
                                  int32_t count, const uint64_t* parameters, int32_t length, int32_t timeout,
                                  uint64_t* frame_number, uint64_t* number);
int32_t sluice_lv_frame_submit_i16(uint64_t* instance, uint64_t stream, uint64_t frame, const int16_t* array,
                                   int32_t count, const uint64_t* parameters, int32_t length, int32_t timeout,
                                   uint64_t* frame_number, uint64_t* number);
int32_t sluice_lv_frame_submit_u16(uint64_t* instance, uint64_t stream, uint64_t frame, const uint16_t* array,
                                   int32_t count, const uint64_t* parameters, int32_t length, int32_t timeout,
                                   uint64_t* frame_number, uint64_t* number);
int32_t sluice_lv_frame_submit_i32(uint64_t* instance, uint64_t stream, uint64_t frame, const int32_t* array,
                                   int32_t count, const uint64_t* parameters, int32_t length, int32_t timeout,
                                   uint64_t* frame_number, uint64_t* number);
int32_t sluice_lv_frame_submit_u32(uint64_t* instance, uint64_t stream, uint64_t frame, const uint32_t* array,
                                   int32_t count, const uint64_t* parameters, int32_t length, int32_t timeout,
                                   uint64_t* frame_number, uint64_t* number);
int32_t sluice_lv_frame_submit_f32(uint64_t* instance, uint64_t stream, uint64_t frame, const float* array,
                                   int32_t count, const uint64_t* parameters, int32_t length, int32_t timeout,
                                   uint64_t* frame_number, uint64_t* number);
int32_t sluice_lv_frame_submit_f64(uint64_t* instance, uint64_t stream, uint64_t frame, const double* array,
                                   int32_t count, const uint64_t* parameters, int32_t length, int32_t timeout,
                                   uint64_t* frame_number, uint64_t* number);

/* The input lies in a pinned or device buffer, and is read when the stream gets there. The buffer is 0 for a
 * frame with no input. */
int32_t sluice_lv_frame_submit(uint64_t* instance, uint64_t stream, uint64_t frame, uint64_t buffer,
                               uint64_t offset, const uint64_t* parameters, int32_t length, int32_t timeout,
                               uint64_t* frame_number, uint64_t* number);

#ifdef __cplusplus
}
#endif
#if defined(__GNUC__)
#pragma GCC visibility pop
#endif

/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
