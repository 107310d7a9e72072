/* Sluice: a command-queue runtime for CUDA.
 *
 * The contract
 *
 *  1. Handles carry everything. There is no current device, attach step or per-thread error. Any call works
 *     from any thread and leaves that thread's own CUDA state as it found it.
 *  2. Order belongs to the stream. If one submit returned before another began, on whatever threads, they run
 *     in that order. Streams are independent unless one waits for another's ticket.
 *  3. A submit validates, captures and returns a ticket. The ticket of a mark, a group or a copy to the host
 *     ends as soon as that command does; any other may be reported with later work of its batch.
 *  4. Kernel arguments and upload sources may be overwritten on return. A download's destination must live
 *     until its ticket ends or is cancelled.
 *  5. Sluice adds no stall between streams: its worker makes no call that waits for the GPU.
 *  6. Nothing is held back. A lone command runs with no further call.
 *  7. Batching changes no result.
 *  8. Memory is bounded. A full stream blocks, times out or refuses, as its owner chose.
 *  9. Errors have an owner. What can be known at submit is returned there and leaves the stream usable. A
 *     later failure fails that ticket and cancels what follows it, on that stream and on streams that wait
 *     for it, until sluice_stream_clear.
 * 10. Sluice uses the primary context and never resets it, installs no signal handler, never exits, and
 *     prints nothing unasked.
 *
 * Conventions
 *
 *  - A fallible call returns a status. Its last parameter may be null; otherwise it receives the message when
 *    the status is not SLUICE_OK.
 *  - A submit's `ticket` may be null. Sizes and offsets are in bytes. Text is UTF-8.
 *  - A timeout is in nanoseconds: 0 only looks, and SLUICE_FOREVER has no limit.
 *  - A thread that waits or borrows with SLUICE_FOREVER may issue the stream's commands itself, and start
 *    other streams', and so can be held up as any CUDA call can. With a timeout, it never does.
 *  - Set `struct_size` to the size of the struct that holds it. In options, zero means the default, and so
 *    does a null pointer.
 *  - With the heap exhausted, a call that submits or makes something may return SLUICE_NO_MEMORY, and
 *    has then changed nothing. Accepted work waits for memory. So do other calls, within their timeout:
 *    a wait then gives SLUICE_TIMEOUT, and any other SLUICE_NO_MEMORY, having changed nothing.
 *  - No call is a cancellation point for pthread_cancel.
 */
#ifndef SLUICE_SLUICE_H
#define SLUICE_SLUICE_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C. */
#include <stdint.h>

#if defined(__GNUC__)
#define SLUICE_API __attribute__((visibility("default")))
#else
#define SLUICE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Statuses ---- */

typedef int32_t sluice_status;

enum {
    SLUICE_OK = 0,
    SLUICE_TIMEOUT = 1,          /* not yet: the ticket is pending, or no room came in time */
    SLUICE_FULL = 2,             /* a stream that refuses when full did so; nothing was accepted */
    SLUICE_CANCELLED = 3,        /* the command did not run: on request, or behind a failure */
    SLUICE_CLOSED = 4,           /* the client was closed before the command ended */
    SLUICE_EXPIRED = 5,          /* the outcome has left the bounded history */
    SLUICE_TOO_LATE = 6,         /* the command can no longer be cancelled, or the setting changed */
    SLUICE_WOULD_BLOCK = 7,      /* a callback, function or borrower may not wait, or holds up a reset */
    SLUICE_INVALID_HANDLE = 8,   /* zero, stale, of another kind, or another client's */
    SLUICE_INVALID_ARGUMENT = 9, /* also a kernel argument of the wrong size, or the wrong number of them */
    SLUICE_INVALID_SHAPE = 10,   /* a grid, block or shared size that the kernel cannot run with */
    SLUICE_INVALID_MODULE = 11,  /* an image that is corrupt, or not built for this device */
    SLUICE_INVALID_SETTING = 12, /* an unknown name or a bad value, given by call or by variable */
    SLUICE_OUT_OF_BOUNDS = 13,   /* a range that leaves its buffer */
    SLUICE_OVERLAP = 14,         /* ranges overlap, or an upload reads what a download has yet to write */
    SLUICE_WRONG_DEVICE = 15,    /* a buffer, kernel or address of another device than the stream's */
    SLUICE_NOT_FOUND = 16,       /* no such file, kernel or variable */
    SLUICE_NO_MEMORY = 17,       /* device, pinned or host memory, a cap, streams, handles or threads */
    SLUICE_NO_DRIVER = 18,       /* missing or too old */
    SLUICE_NO_DEVICE = 19,       /* none at all, or none with that index */
    SLUICE_DRIVER_ERROR = 20,    /* the driver rejected a call */
    SLUICE_STREAM_FAILED = 21,   /* an earlier command failed, and the stream has not been cleared */
    SLUICE_DEVICE_LOST = 22,     /* a fault killed the context, or the device has been reset */
    SLUICE_FORKED = 23,          /* this process was forked after Sluice had started */
    SLUICE_INTERNAL_ERROR = 24,  /* a fault in Sluice itself */
    SLUICE_FUNCTION_FAILED = 25, /* a queued function, or a borrower, failed */
    SLUICE_NO_LIBRARY = 26,      /* NVRTC, cuFFT or cuBLAS is needed, and cannot be loaded */
    SLUICE_ABORTED = 27          /* the host aborted the call while it waited */
};

typedef struct sluice_error {
    char message[1024];
} sluice_error;

/* The constant's name, such as "SLUICE_TIMEOUT". Never null. */
SLUICE_API const char* sluice_status_name(sluice_status status);

/* Of these headers. SLUICE_VERSION_NUMBER is for comparing: 10203 for 1.2.3. */
#define SLUICE_VERSION_MAJOR 0
#define SLUICE_VERSION_MINOR 2
#define SLUICE_VERSION_PATCH 0
#define SLUICE_VERSION_NUMBER \
    (SLUICE_VERSION_MAJOR * 10000 + SLUICE_VERSION_MINOR * 100 + SLUICE_VERSION_PATCH)

/* Of the library that is loaded, as "major.minor.patch". */
SLUICE_API const char* sluice_version(void);

/* ---- Handles: checked on every use. Zero is never valid. ---- */

typedef uint64_t sluice_client;
typedef uint64_t sluice_stream;
typedef uint64_t sluice_buffer;
typedef uint64_t sluice_module;
typedef uint64_t sluice_kernel;
typedef uint64_t sluice_result;
typedef uint64_t sluice_group;
typedef uint64_t sluice_notifier;
typedef uint64_t sluice_fft;
typedef uint64_t sluice_ring;

/* Names one command. A plain value: copy it freely, and never free it. */
typedef struct sluice_ticket {
    sluice_stream stream;
    uint64_t number;
} sluice_ticket;

#define SLUICE_FOREVER INT64_C(-1)

/* ---- Settings ---- */

/* Sets a process-wide setting, overriding the variable SLUICE_<NAME>. Letter case does not matter, except in
 * paths, and 1 and 0 may be written as true, on or yes and false, off or no.
 *
 *   driver      cuda (default), host, or the path of a library     fixed once a driver is loaded
 *   devices     a list such as cuda:1,cuda:0 (default: all)        fixed once a driver is loaded
 *   staging     pinned bytes per device for pageable copies (24M)  fixed while a device is started
 *   completion  word (default) or events                           fixed while a device is started
 *   batching    on (default), off or force                         for streams opened later
 *   capacity    unfinished commands per stream (4096)              for streams opened later
 *   nvrtc, cufft, cublas  the library's path (default: search)     for later compiles, plans and clients
 *   wake        balanced (default), latency or throughput
 *   sync        1 completes each command before its submit returns
 *   log         off (default), error, warning, info, debug or trace
 *   log_file    a file to append to, in place of standard error
 *   trace       a file for a timeline that Perfetto opens; the empty string finishes it
 *   trace_limit the size at which a trace ends (128M)
 *   nvtx        1 gives NVIDIA's profilers the same as ranges (default: 1 under one of them)
 *   delay       for tests: microseconds that a worker sleeps before it serves new commands (0)
 *   shim        on (default), off, or force to queue even where that cannot gain
 *   any_thread  1 has the shim carry the context last chosen to whichever thread calls next
 *   report      1 has the shim print at exit what it did
 */
SLUICE_API sluice_status sluice_configure(const char* name, const char* value, sluice_error* error);

/* 1 if this process's CUDA calls go through the shim, else 0. */
SLUICE_API int32_t sluice_shim_is_active(void);

/* ---- Driver and devices. These load the driver, but start no device. ---- */

typedef struct sluice_driver_info {
    uint32_t struct_size;
    int32_t version; /* 1000 * major + 10 * minor */
    int32_t is_host; /* 1 if the devices are CPU stand-ins */
    int32_t device_count;
    char library[512];
} sluice_driver_info;

typedef struct sluice_device_info {
    uint32_t struct_size;
    int32_t ordinal; /* CUDA's own index */
    int32_t is_host;
    int32_t multiprocessors;
    int32_t compute_major;
    int32_t compute_minor;
    uint64_t memory;
    char name[256];
} sluice_device_info;

SLUICE_API sluice_status sluice_driver_describe(sluice_driver_info* info, sluice_error* error);
SLUICE_API sluice_status sluice_device_describe(int32_t device, sluice_device_info* info,
                                                sluice_error* error);

/* ---- Clients: each owns what is made from it. ---- */

typedef struct sluice_client_options {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t device_memory_cap; /* per device, pooled memory included; default: none */
    uint64_t pinned_memory_cap; /* likewise */
    const char* name;           /* an open client of this name is cancelled and closed, for a rerun */
} sluice_client_options;

SLUICE_API sluice_status sluice_client_open(const sluice_client_options* options, sluice_client* client,
                                            sluice_error* error);

enum {
    /* Cancels what has not been issued, and wakes every waiter with SLUICE_CLOSED. The streams take no more.
     */
    SLUICE_CANCEL_ALL = 0,
    /* No download of the client's present streams writes its destination again. All else still runs. */
    SLUICE_CANCEL_DOWNLOADS = 1
};

/* For giving up, before a close. Does not wait for the GPU. */
SLUICE_API sluice_status sluice_client_cancel(sluice_client client, int32_t what, sluice_error* error);

/* Invalidates the client's handles, and waits for all accepted work, for callbacks, and for registered memory
 * to be unregistered. After SLUICE_TIMEOUT the client is closed all the same: its work has been cut off, as
 * by SLUICE_CANCEL_ALL, and the rest happens in the background, so registered memory must stay allocated.
 * Inside a callback or a queued function, or while borrowing, it does not wait, and the work still runs. */
SLUICE_API sluice_status sluice_client_close(sluice_client client, int64_t timeout, sluice_error* error);

/* SLUICE_OK, or SLUICE_DEVICE_LOST with the suspect commands in the message. */
SLUICE_API sluice_status sluice_device_check_health(sluice_client client, int32_t device,
                                                    sluice_error* error);

/* Gives the client's pooled, unused memory back to the driver. That needs a moment with the device idle. */
SLUICE_API sluice_status sluice_device_trim(sluice_client client, int32_t device, int64_t timeout,
                                            sluice_error* error);

/* ---- Streams ---- */

enum { SLUICE_WHEN_FULL_BLOCK = 0, SLUICE_WHEN_FULL_TIME_OUT = 1, SLUICE_WHEN_FULL_REFUSE = 2 };

enum {
    SLUICE_BATCHING_DEFAULT = 0,
    SLUICE_BATCHING_OFF = 1,
    SLUICE_BATCHING_ON = 2,
    SLUICE_BATCHING_FORCE = 3 /* for tests: any run of queued launches waits for a graph to be built */
};

typedef struct sluice_stream_options {
    uint32_t struct_size;
    int32_t priority;  /* 0 is normal and higher is more urgent, up to what the device offers */
    uint32_t capacity; /* unfinished commands at which the stream is full */
    int32_t when_full;
    int64_t timeout; /* for SLUICE_WHEN_FULL_TIME_OUT */
    int32_t batching;
    uint32_t group_limit; /* unfinished groups, on the GPU too, at which it is full; default: none */
    /* Unless it is null, a submit calls this each time it is about to wait for room, and every 25 ms at
     * least. If it returns anything but 0, the submit gives SLUICE_ABORTED. */
    int32_t (*on_stall)(void* user);
    void* user;
} sluice_stream_options;

SLUICE_API sluice_status sluice_stream_open(sluice_client client, int32_t device,
                                            const sluice_stream_options* options, sluice_stream* stream,
                                            sluice_error* error);

/* Does not wait. What was accepted still runs, and its tickets still answer. */
SLUICE_API sluice_status sluice_stream_close(sluice_stream stream, sluice_error* error);

/* Submits a command that does nothing, and whose ticket ends as soon as all before it has. */
SLUICE_API sluice_status sluice_stream_mark(sluice_stream stream, sluice_ticket* ticket, sluice_error* error);

/* A mark that also notes the GPU's clock, for sluice_ticket_elapsed. */
SLUICE_API sluice_status sluice_stream_timestamp(sluice_stream stream, sluice_ticket* ticket,
                                                 sluice_error* error);

/* Later commands run once `awaited` has succeeded; if it does not, this stream fails too. The ticket may be
 * of any stream, device or client. No thread waits. */
SLUICE_API sluice_status sluice_stream_wait_for(sluice_stream stream, sluice_ticket awaited,
                                                sluice_ticket* ticket, sluice_error* error);

/* Submits the end of a failure: commands after it run again. */
SLUICE_API sluice_status sluice_stream_clear(sluice_stream stream, sluice_ticket* ticket,
                                             sluice_error* error);

/* Cancels every command so far that sluice_ticket_cancel could. The stream stays usable. */
SLUICE_API sluice_status sluice_stream_cancel(sluice_stream stream, sluice_error* error);

/* Waits for all that was submitted before, and returns the stream's failure if it has one. What its kernels
 * have printed is then out. */
SLUICE_API sluice_status sluice_stream_synchronize(sluice_stream stream, int64_t timeout,
                                                   sluice_error* error);

/* ---- Tickets ---- */

/* The command's outcome, or SLUICE_TIMEOUT if it has not ended. A timeout of 0 polls. */
SLUICE_API sluice_status sluice_ticket_wait(sluice_ticket ticket, int64_t timeout, sluice_error* error);

/* Waits until one of the tickets has ended, stores its index and returns its outcome. */
SLUICE_API sluice_status sluice_ticket_wait_any(const sluice_ticket* tickets, uint32_t count, int64_t timeout,
                                                uint32_t* index, sluice_error* error);

/* Waits until all have ended. If any did not succeed, stores the index of the first and returns its outcome.
 * `index` may be null in both calls. */
SLUICE_API sluice_status sluice_ticket_wait_all(const sluice_ticket* tickets, uint32_t count, int64_t timeout,
                                                uint32_t* index, sluice_error* error);

/* Waits for two timestamps of one device, and gives the GPU's time from the first to the second. It is good
 * to about a microsecond, and to 7 digits. */
SLUICE_API sluice_status sluice_ticket_elapsed(sluice_ticket from, sluice_ticket to, int64_t timeout,
                                               int64_t* nanoseconds, sluice_error* error);

/* Cancels this command alone, if it has not been issued or is an unfinished download to host memory;
 * otherwise SLUICE_TOO_LATE. Of a group, it cancels those commands that are left. After SLUICE_OK no such
 * download's destination is written again. */
SLUICE_API sluice_status sluice_ticket_cancel(sluice_ticket ticket, sluice_error* error);

/* `message` lives until the callback returns. */
typedef void (*sluice_callback)(void* user, sluice_status outcome, const char* message);

/* After SLUICE_OK, `callback` is called exactly once, when the command has ended. All callbacks share one
 * thread, so a call from one that would have to wait returns SLUICE_WOULD_BLOCK. */
SLUICE_API sluice_status sluice_ticket_then(sluice_ticket ticket, sluice_callback callback, void* user,
                                            sluice_error* error);

/* ---- Notifiers: tickets' ends for an event loop. One belongs to no client. ---- */

/* `descriptor` polls as readable while there is a ticket to take. Do not read or close it. */
SLUICE_API sluice_status sluice_notifier_open(sluice_notifier* notifier, int64_t* descriptor,
                                              sluice_error* error);

/* Closes the descriptor. */
SLUICE_API sluice_status sluice_notifier_close(sluice_notifier notifier, sluice_error* error);

/* The ticket can be taken once it has ended. `tag` comes back with it. */
SLUICE_API sluice_status sluice_notifier_watch(sluice_notifier notifier, sluice_ticket ticket, uint64_t tag,
                                               sluice_error* error);

/* Stores the ticket that ended first, and returns its outcome. If there is none, stores zeros and returns
 * SLUICE_TIMEOUT. `ticket` and `tag` may be null. */
SLUICE_API sluice_status sluice_notifier_take(sluice_notifier notifier, sluice_ticket* ticket, uint64_t* tag,
                                              sluice_error* error);

/* ---- Memory ---- */

typedef struct sluice_buffer_info {
    uint32_t struct_size;
    int32_t device;
    uint64_t size;
    uint64_t address; /* the pointer that kernels use */
    void* host;       /* the pointer that the CPU uses; null for device memory */
} sluice_buffer_info;

/* Device memory from the client's pool, aligned to 256 bytes. Its contents are undefined. */
SLUICE_API sluice_status sluice_allocate(sluice_client client, int32_t device, uint64_t size,
                                         sluice_buffer* buffer, sluice_error* error);

/* The same, but it may reuse what sluice_free_on has just released on this stream. Another stream that is
 * given the buffer waits for that earlier use by itself; one that is given the bare address does not. */
SLUICE_API sluice_status sluice_allocate_on(sluice_stream stream, uint64_t size, sluice_buffer* buffer,
                                            sluice_error* error);

/* Pinned host memory, pooled with `device`, that the CPU and every device can address. */
SLUICE_API sluice_status sluice_allocate_pinned(sluice_client client, int32_t device, uint64_t size,
                                                sluice_buffer* buffer, sluice_error* error);

/* Invalidates the handle. The memory is reused only after all that the client has submitted, on any stream,
 * has ended. Never waits for the GPU. */
SLUICE_API sluice_status sluice_free(sluice_buffer buffer, sluice_error* error);

/* Invalidates the handle. The memory is reusable at once on this stream, and elsewhere when the stream gets
 * here, so uses on other streams must be ordered before this point. Waits submitted before it therefore hold
 * the stream even if they are cancelled. Never waits, and works when full. */
SLUICE_API sluice_status sluice_free_on(sluice_stream stream, sluice_buffer buffer, sluice_error* error);

/* Pins the caller's own memory and wraps it as a pinned buffer. What other code has pinned is adopted. */
SLUICE_API sluice_status sluice_register(sluice_client client, int32_t device, void* memory, uint64_t size,
                                         sluice_buffer* buffer, sluice_error* error);

/* Wraps device, managed or pinned memory that other code allocated, and still owns, as a buffer. */
SLUICE_API sluice_status sluice_adopt(sluice_client client, int32_t device, uint64_t address, uint64_t size,
                                      sluice_buffer* buffer, sluice_error* error);

/* Ends a registration or an adoption. Waits for the client's streams that have been given the memory, as a
 * buffer or as an address among a launch's arguments, or that have been lent. To unpin, it also waits for an
 * idle moment on the device. The memory may be freed after SLUICE_OK. After SLUICE_TIMEOUT the handle is good
 * only for calling this again. With SLUICE_FOREVER it waits even inside a callback, but not in a queued
 * function or while borrowing. */
SLUICE_API sluice_status sluice_unregister(sluice_buffer buffer, int64_t timeout, sluice_error* error);

SLUICE_API sluice_status sluice_buffer_describe(sluice_buffer buffer, sluice_buffer_info* info,
                                                sluice_error* error);

/* ---- Copies and fills ---- */

/* Uploads and downloads take a device or a pinned buffer. */

/* Captures `source`, any host memory of any size, in pinned staging. More than the stream's share of staging
 * is fed through it as the stream advances. A stream that times out or refuses accepts such an upload only
 * when it has nothing else unfinished, so that the call waits for nothing but its own transfer. */
SLUICE_API sluice_status sluice_upload(sluice_stream stream, sluice_buffer destination, uint64_t offset,
                                       const void* source, uint64_t size, sluice_ticket* ticket,
                                       sluice_error* error);

/* Writes any host memory, of any size, through pinned staging. Returns at once. */
SLUICE_API sluice_status sluice_download(sluice_stream stream, void* destination, sluice_buffer source,
                                         uint64_t offset, uint64_t size, sluice_ticket* ticket,
                                         sluice_error* error);

/* Copies between device and pinned buffers, in any direction, with no staging and no capture: a pinned source
 * is read when the stream gets here. Between two devices, the stream may be of either. */
SLUICE_API sluice_status sluice_copy(sluice_stream stream, sluice_buffer destination,
                                     uint64_t destination_offset, sluice_buffer source,
                                     uint64_t source_offset, uint64_t size, sluice_ticket* ticket,
                                     sluice_error* error);

/* An argument of a launch, or an operand of a copy:
 *
 *   {pointer, size, 0, 0}         a value to capture, or host memory to copy from or to
 *   {NULL, size, buffer, offset}  a checked place in a buffer; a launch ignores the size
 *   {pointer, size, 0, type}      a number, whose SLUICE_VALUE_ type a launch checks
 */
typedef struct sluice_argument {
    const void* value;
    uint64_t size;
    sluice_buffer buffer;
    uint64_t offset;
} sluice_argument;

enum { SLUICE_VALUE_SIGNED = 2, SLUICE_VALUE_UNSIGNED = 3, SLUICE_VALUE_REAL = 4, SLUICE_VALUE_BOOL = 5 };

/* `depth` slices of `height` rows of `width` bytes. On each side, `pitch` is the bytes from one row to the
 * next and `rows` the rows from one slice to the next; 0 leaves no gap. */
typedef struct sluice_box {
    uint64_t width;
    uint64_t height;
    uint64_t depth;
    uint64_t destination_pitch;
    uint64_t destination_rows;
    uint64_t source_pitch;
    uint64_t source_rows;
} sluice_box;

/* A pitched copy: an upload, a download or a copy, as its operands are. The box must fit both their sizes.
 * The gaps are neither read nor written. */
SLUICE_API sluice_status sluice_copy_box(sluice_stream stream, const sluice_argument* destination,
                                         const sluice_argument* source, const sluice_box* box,
                                         sluice_ticket* ticket, sluice_error* error);

/* Downloads as many items as `counter`, an unsigned number of 4 or 8 bytes in device memory, holds when the
 * stream gets here. It stores that count in `items`, which may be null and lives as the destination does. A
 * count that does not fit both source and destination fails the ticket with SLUICE_OUT_OF_BOUNDS, and nothing
 * is written. */
SLUICE_API sluice_status sluice_download_counted(sluice_stream stream, const sluice_argument* destination,
                                                 const sluice_argument* source,
                                                 const sluice_argument* counter, uint64_t item_size,
                                                 uint64_t* items, sluice_ticket* ticket, sluice_error* error);

/* Repeats a pattern of 1, 2, 4 or 8 bytes. Offset and size must be multiples of that. */
SLUICE_API sluice_status sluice_fill(sluice_stream stream, sluice_buffer destination, uint64_t offset,
                                     uint64_t size, const void* pattern, uint32_t pattern_size,
                                     sluice_ticket* ticket, sluice_error* error);

/* Starts a download into the client's pinned pool, for callers whose arrays live for one call only. */
SLUICE_API sluice_status sluice_result_start(sluice_stream stream, sluice_buffer source, uint64_t offset,
                                             uint64_t size, sluice_result* result, sluice_ticket* ticket,
                                             sluice_error* error);

/* Waits for the download and copies it to `destination`, which must hold all of it. SLUICE_OK uses the result
 * up; after any other status, fetch again or discard it. */
SLUICE_API sluice_status sluice_result_fetch(sluice_result result, void* destination, uint64_t capacity,
                                             int64_t timeout, sluice_error* error);

SLUICE_API sluice_status sluice_result_discard(sluice_result result, sluice_error* error);

/* ---- Modules and kernels. Loading can wait for the GPU, as it does in CUDA. ---- */

/* PTX, a cubin or a fatbin; for the host device, a native module. The image is not needed after the call. */
SLUICE_API sluice_status sluice_module_load(sluice_client client, int32_t device, const void* image,
                                            uint64_t size, sluice_module* module, sluice_error* error);

SLUICE_API sluice_status sluice_module_load_file(sluice_client client, int32_t device, const char* path,
                                                 sluice_module* module, sluice_error* error);

/* Compiles CUDA C source text with NVRTC, for the device, and loads it. `options` is null, or NVRTC's
 * options, on one line or several. Source that does not compile gives SLUICE_INVALID_MODULE. `log`, which may
 * be null, receives as much as fits of the compiler's log, warnings included. A file's own folder is searched
 * for its includes. */
SLUICE_API sluice_status sluice_module_compile(sluice_client client, int32_t device, const char* source,
                                               uint64_t size, const char* options, char* log,
                                               uint64_t log_capacity, sluice_module* module,
                                               sluice_error* error);
SLUICE_API sluice_status sluice_module_compile_file(sluice_client client, int32_t device, const char* path,
                                                    const char* options, char* log, uint64_t log_capacity,
                                                    sluice_module* module, sluice_error* error);

/* Invalidates the module, its kernels and its variables. Launches that were accepted still run. */
SLUICE_API sluice_status sluice_module_unload(sluice_module module, sluice_error* error);

/* By its name in the source, such as scale, image::blur or scale<float>, or by its mangled name. Overloads
 * also need their parameters: scale(float*, int). A template that compiled source did not instantiate is
 * compiled now, unless it uses one of the module's variables. */
SLUICE_API sluice_status sluice_module_kernel(sluice_module module, const char* name, sluice_kernel* kernel,
                                              sluice_error* error);

typedef struct sluice_parameter_info {
    uint32_t struct_size;
    uint32_t size;
    int32_t is_integer; /* or a pointer. Both are 0 if nothing is known, or it is no number */
    int32_t is_real;
    char type[256]; /* as a mangled name spells it, such as "float const*"; otherwise empty */
} sluice_parameter_info;

/* SLUICE_OUT_OF_BOUNDS past the kernel's last parameter. */
SLUICE_API sluice_status sluice_parameter_describe(sluice_kernel kernel, uint32_t index,
                                                   sluice_parameter_info* info, sluice_error* error);

/* A __constant__ or __device__ variable, as a buffer that the module owns. */
SLUICE_API sluice_status sluice_module_variable(sluice_module module, const char* name, sluice_buffer* buffer,
                                                sluice_error* error);

/* Stores the CUkernel of a __global__ function and returns 0, as cudaGetKernel does. */
typedef int32_t (*sluice_resolver)(void** kernel, const void* function);

/* The kernel of a __global__ function on the stream's device. `resolve` is called the first time only, with
 * the device's context current. The client remembers the function by its address, so forget it before
 * the library that holds it is unloaded. <sluice/cuda.hpp> does all this by itself. */
SLUICE_API sluice_status sluice_kernel_resolve(sluice_stream stream, const void* function,
                                               sluice_resolver resolve, sluice_kernel* kernel,
                                               sluice_error* error);

/* Invalidates these functions' kernels in every client. Their launches that cannot be issued within the
 * timeout fail with SLUICE_INVALID_HANDLE. After SLUICE_OK the driver is not given the functions again;
 * SLUICE_TIMEOUT says that a worker was still held up in the driver a second after the timeout. */
SLUICE_API sluice_status sluice_kernel_forget(const void* const* functions, uint32_t count, int64_t timeout,
                                              sluice_error* error);

enum {
    SLUICE_LAUNCH_COOPERATIVE = 1,
    /* Every thread of the kernel calls sluice_await_previous(), of <sluice/await.h>, before it uses memory or
     * returns. So it may start early, if it was built for compute capability 9.0 or later. */
    SLUICE_LAUNCH_AWAITS_PREVIOUS = 2
};

typedef struct sluice_shape {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes; /* dynamic; up to all that the device allows a block, with no opting in */
    uint32_t cluster[3];   /* in blocks, 8 at most; zeros for none */
    uint32_t flags;
} sluice_shape;

/* Checks the shape, and the number and sizes of the arguments, against the kernel. Where its parameters'
 * types are known, from a mangled name, PTX or source, an integer for a real is refused, and the reverse. */
SLUICE_API sluice_status sluice_launch(sluice_stream stream, sluice_kernel kernel, const sluice_shape* shape,
                                       const sluice_argument* arguments, uint32_t argument_count,
                                       sluice_ticket* ticket, sluice_error* error);

/* Submits `count` launches that do not depend on one another, and that may run in any order or side by side:
 * after all earlier commands, and before all later ones. There is one shape, or one for each. `arguments` are
 * the first launch's. For each, `strides` gives the bytes from one launch's value, or place in a buffer, to
 * the next one's; 0, or a null array, gives every launch the same. */
SLUICE_API sluice_status sluice_launch_many(sluice_stream stream, sluice_kernel kernel, uint64_t count,
                                            const sluice_shape* shapes, uint64_t shape_count,
                                            const sluice_argument* arguments, const uint64_t* strides,
                                            uint32_t argument_count, sluice_ticket* ticket,
                                            sluice_error* error);

/* ---- FFT and GEMM, in stream order. cuFFT and cuBLAS are loaded on first use. ---- */

enum { SLUICE_FLOAT32 = 0, SLUICE_FLOAT64 = 1 };
enum {
    SLUICE_FFT_FORWARD = 0,
    SLUICE_FFT_INVERSE = 1,
    SLUICE_FFT_REAL_FORWARD = 2,
    SLUICE_FFT_REAL_INVERSE = 3
};

/* `batch` transforms, one after another, of `height` rows of `width` points. A complex number is its real
 * part, then its imaginary one. The complex side of a real transform has width / 2 + 1 points in a row. No
 * transform is scaled. */
typedef struct sluice_fft_options {
    uint32_t struct_size;
    int32_t kind;
    int32_t precision;
    uint32_t width;
    uint32_t height; /* default: 1, for one dimension */
    uint32_t batch;  /* default: 1 */
} sluice_fft_options;

/* Planning can wait for the GPU. A plan serves any streams of its device. */
SLUICE_API sluice_status sluice_fft_open(sluice_client client, int32_t device,
                                         const sluice_fft_options* options, sluice_fft* fft,
                                         sluice_error* error);

/* Transforms that were accepted still run. */
SLUICE_API sluice_status sluice_fft_close(sluice_fft fft, sluice_error* error);

/* Both operands are places in buffers, whose sizes are ignored. A complex transform may be in place;
 * otherwise they may not overlap. A real inverse transform may overwrite its source. */
SLUICE_API sluice_status sluice_fft_run(sluice_stream stream, sluice_fft fft,
                                        const sluice_argument* destination, const sluice_argument* source,
                                        sluice_ticket* ticket, sluice_error* error);

/* c = alpha * a * b + beta * c, for matrices stored row by row with no gaps. After any transposing, a has
 * `rows` rows of `depth`, and b has `depth` rows of `columns`. Every field counts as it is given. */
typedef struct sluice_product {
    uint32_t struct_size;
    int32_t precision;
    uint32_t rows;
    uint32_t columns;
    uint32_t depth;
    uint32_t transposes; /* SLUICE_TRANSPOSE_ flags */
    double alpha;
    double beta;
} sluice_product;

enum { SLUICE_TRANSPOSE_A = 1, SLUICE_TRANSPOSE_B = 2 };

/* The operands are places in buffers, whose sizes are ignored, and c overlaps neither of the others. */
SLUICE_API sluice_status sluice_gemm(sluice_stream stream, const sluice_product* product,
                                     const sluice_argument* c, const sluice_argument* a,
                                     const sluice_argument* b, sluice_ticket* ticket, sluice_error* error);

/* ---- Groups ----
 *
 * A group is a kept list of commands. Each submit of it is accepted whole or refused whole, runs with no
 * other thread's commands in between, and has one ticket. If a command fails, so does that ticket, and the
 * rest are skipped. Values are captured when they are added. Handles are checked, and uploads captured, at
 * each submit.
 *
 * Any operand may be {NULL, 0, SLUICE_PARAMETER(n), 0}, which stands for argument n of the submit. With
 * {NULL, size, SLUICE_PARAMETER(n), type}, a number with a type of its own is converted to that one.
 */

#define SLUICE_PARAMETER(n) (UINT64_C(0xf000000000000000) + (n))

SLUICE_API sluice_status sluice_group_open(sluice_client client, sluice_group* group, sluice_error* error);

/* What has been submitted still runs. */
SLUICE_API sluice_status sluice_group_close(sluice_group group, sluice_error* error);

SLUICE_API sluice_status sluice_group_launch(sluice_group group, sluice_kernel kernel,
                                             const sluice_shape* shape, const sluice_argument* arguments,
                                             uint32_t argument_count, sluice_error* error);

/* The same for a __global__ function, which is resolved on the device of each submit's stream. */
SLUICE_API sluice_status sluice_group_launch_function(sluice_group group, const void* function,
                                                      sluice_resolver resolve, const sluice_shape* shape,
                                                      const sluice_argument* arguments,
                                                      uint32_t argument_count, sluice_error* error);

/* `ticket` is the host memory of a sluice_ticket, where each submit stores the timestamp's own. */
SLUICE_API sluice_status sluice_group_timestamp(sluice_group group, const sluice_argument* ticket,
                                                sluice_error* error);

/* An upload, a download or a copy, as in sluice_copy_box. With a null box it copies all of the source. */
SLUICE_API sluice_status sluice_group_copy(sluice_group group, const sluice_argument* destination,
                                           const sluice_argument* source, const sluice_box* box,
                                           sluice_error* error);

/* `items` is null, or the host memory of a uint64_t. */
SLUICE_API sluice_status sluice_group_download_counted(sluice_group group, const sluice_argument* destination,
                                                       const sluice_argument* source,
                                                       const sluice_argument* counter, uint64_t item_size,
                                                       const sluice_argument* items, sluice_error* error);

SLUICE_API sluice_status sluice_group_fill(sluice_group group, const sluice_argument* destination,
                                           const sluice_argument* pattern, sluice_error* error);

SLUICE_API sluice_status sluice_group_fft(sluice_group group, sluice_fft fft,
                                          const sluice_argument* destination, const sluice_argument* source,
                                          sluice_error* error);
SLUICE_API sluice_status sluice_group_gemm(sluice_group group, const sluice_product* product,
                                           const sluice_argument* c, const sluice_argument* a,
                                           const sluice_argument* b, sluice_error* error);

/* `awaited` is the value of a sluice_ticket. */
SLUICE_API sluice_status sluice_group_wait_for(sluice_group group, const sluice_argument* awaited,
                                               sluice_error* error);

/* On any stream of the group's client. Room for one command is room for a whole group. */
SLUICE_API sluice_status sluice_group_submit(sluice_stream stream, sluice_group group,
                                             const sluice_argument* arguments, uint32_t argument_count,
                                             sluice_ticket* ticket, sluice_error* error);

/* ---- Rings ----
 *
 * A display takes the newest whole result from a ring, and holds nothing up: older ones are overwritten. Each
 * slot holds all the outputs of one frame. Frames are numbered from 1 as they are offered, refused ones too.
 */

/* From 3 to 1,024 slots, for 1 to 16 outputs of these sizes, in the client's pinned pool. One slot is kept
 * for the newest result, and one is needed while the display fetches; the rest limit the frames under way. */
SLUICE_API sluice_status sluice_ring_open(sluice_client client, int32_t device, uint32_t slots,
                                          const uint64_t* sizes, uint32_t output_count, sluice_ring* ring,
                                          sluice_error* error);

/* Ends a fetch that is waiting. What has been submitted still runs. */
SLUICE_API sluice_status sluice_ring_close(sluice_ring ring, sluice_error* error);

/* Copies one source to each output, as a group would. A source has its output's size, and is a place in a
 * buffer or host memory to capture. With no slot free, the stream counts as full. */
SLUICE_API sluice_status sluice_ring_publish(sluice_stream stream, sluice_ring ring,
                                             const sluice_argument* sources, uint32_t source_count,
                                             sluice_ticket* ticket, sluice_error* error);

/* The same as a step of a group, for up to 8 rings. The result is shown when the whole group has succeeded.
 */
SLUICE_API sluice_status sluice_group_publish(sluice_group group, sluice_ring ring,
                                              const sluice_argument* sources, uint32_t source_count,
                                              sluice_error* error);

typedef struct sluice_fetched {
    uint64_t frame;
    uint64_t skipped; /* frames between this and the last one fetched */
} sluice_fetched;

/* Waits for a newer result than the last one fetched, and copies each output to its host memory. If a frame
 * has failed or been cancelled, the next fetch gives its error. `fetched` may be null. */
SLUICE_API sluice_status sluice_ring_fetch(sluice_ring ring, const sluice_argument* destinations,
                                           uint32_t destination_count, int64_t timeout,
                                           sluice_fetched* fetched, sluice_error* error);

/* ---- Other CUDA code. These are CUstream and CUevent, which are also cudaStream_t and cudaEvent_t. ---- */

struct CUstream_st;
struct CUevent_st;

/* Later commands run once what was last recorded in `event`, before this call, has ended; so does the ticket.
 * The event, which may be of any device, can be recorded again or destroyed on return. The wait holds the
 * stream even if it is cancelled. */
SLUICE_API sluice_status sluice_stream_wait_for_event(sluice_stream stream, struct CUevent_st* event,
                                                      sluice_ticket* ticket, sluice_error* error);

/* Records `event`, of the ticket's device, so that it happens when the command has succeeded. The call
 * returns once other code can wait for it: when a mark has been issued, or any other command has ended. After
 * any status but SLUICE_OK the event is untouched. */
SLUICE_API sluice_status sluice_ticket_record_event(sluice_ticket ticket, struct CUevent_st* event,
                                                    int64_t timeout, sluice_error* error);

/* For another library's stream of the same device, or null for the legacy one. The first call has later
 * commands run after all that is on `other` now. The second has later work on `other` run after all commands
 * so far. Each borrows the stream for a moment, and so waits until earlier commands have been issued, not for
 * the GPU. If `other` is capturing a graph, they give SLUICE_WOULD_BLOCK. */
SLUICE_API sluice_status sluice_stream_order_after(sluice_stream stream, struct CUstream_st* other,
                                                   int64_t timeout, sluice_error* error);
SLUICE_API sluice_status sluice_stream_order_before(sluice_stream stream, struct CUstream_st* other,
                                                    int64_t timeout, sluice_error* error);

/* Returns 0, or else fails its ticket with SLUICE_FUNCTION_FAILED and what it wrote to `error`. */
typedef int32_t (*sluice_function)(void* user, struct CUstream_st* stream, sluice_error* error);
typedef void (*sluice_clean_up)(void* user);

/* Submits a call of `function`, on a helper thread with the device's context current, once all before it has
 * been issued. Later commands are issued when it has returned, and its ticket ends with the work that it put
 * on the stream. It may block, but a call to Sluice that would have to wait returns SLUICE_WOULD_BLOCK. After
 * SLUICE_OK, the callback thread calls `clean_up`, unless that is null, once its command has ended. */
SLUICE_API sluice_status sluice_stream_call(sluice_stream stream, sluice_function function,
                                            sluice_clean_up clean_up, void* user, sluice_ticket* ticket,
                                            sluice_error* error);

/* Adds such a call to a group. Submits to several streams may run it at once. `clean_up` is called when the
 * group is closed and its submits have ended. */
SLUICE_API sluice_status sluice_group_call(sluice_group group, sluice_function function,
                                           sluice_clean_up clean_up, void* user, sluice_error* error);

/* As sluice_stream_call, but on this thread. Waits until all before has been issued, not for the GPU, and
 * makes the context current. Until it returns the stream, the thread may not wait in Sluice, except to borrow
 * another stream with a timeout. */
SLUICE_API sluice_status sluice_stream_borrow(sluice_stream stream, int64_t timeout, struct CUstream_st** raw,
                                              sluice_error* error);

/* Call it on the thread that borrowed, for the latest stream first. It restores that thread's own context.
 * The ticket ends with the work that was put on the stream. */
SLUICE_API sluice_status sluice_stream_return(sluice_stream stream, sluice_ticket* ticket,
                                              sluice_error* error);

/* A scope for code that knows only the default stream: borrows the stream, and orders all default-stream work
 * from here to sluice_stream_leave after the stream's earlier commands and before its later ones. That holds
 * for legacy and per-thread default streams and for blocking streams, on the stream's device. Threads take
 * turns in the scopes of one stream. Scopes nest; one on another stream than the outer ones needs a timeout.
 */
SLUICE_API sluice_status sluice_stream_enter(sluice_stream stream, int64_t timeout, sluice_error* error);

/* As sluice_stream_return, whatever context the code has chosen meanwhile. A scope inside another on the same
 * stream gives that one's ticket. */
SLUICE_API sluice_status sluice_stream_leave(sluice_stream stream, sluice_ticket* ticket,
                                             sluice_error* error);

/* Call it before other code resets the primary context of the GPU that CUDA numbers `ordinal`. Sluice lets
 * what is queued there finish, within the timeout, and drops all that it holds of the context. To existing
 * clients the device is then lost; new ones start it afresh. With no reset, their memory goes when they are
 * closed.
 *
 *   SLUICE_OK           all work has ended, and a reset is safe
 *   SLUICE_TIMEOUT      work was cut off, as it is at once inside a scope, and a reset is safe
 *   SLUICE_WOULD_BLOCK  a reset is not safe yet: another thread is still making calls for one of the streams
 */
SLUICE_API sluice_status sluice_gpu_release(int32_t ordinal, int64_t timeout, sluice_error* error);

/* ---- Counters ---- */

typedef struct sluice_counters {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t queued;          /* commands that reached the worker */
    uint64_t direct;          /* launches, copies and fills issued one by one */
    uint64_t by_waiters;      /* those of them that a waiting thread issued itself */
    uint64_t batched;         /* launches issued as nodes of a graph */
    uint64_t patched;         /* those of them whose node had to change */
    uint64_t batched_copies;  /* small copies that shared a call; under the shim, also those in graphs */
    uint64_t chains;          /* graphs launched */
    uint64_t chains_built;    /* graphs built */
    uint64_t stalls;          /* submits that waited for room */
    uint64_t refusals;        /* submits that got none */
    uint64_t backlog;         /* commands that are submitted and not yet issued, now */
    uint64_t deepest_backlog; /* the most that the worker has had in hand for one stream */
    uint64_t issued;          /* commands that have left the backlog, cancelled ones too */
    uint64_t batches;         /* the turns in which they did */
    uint64_t largest_batch;
    uint64_t delays_sampled; /* a stream's first command and every 251st are timed from submit to issue */
    uint64_t total_delay;    /* of those, in nanoseconds */
    uint64_t longest_delay;
    /* The rest describe the stream's device. */
    uint64_t wake_ups;      /* times that the sleeping worker was signalled */
    uint64_t staged_bytes;  /* staging in use now */
    uint64_t pool_used;     /* the client's device memory: in buffers, or freed and still awaiting work */
    uint64_t pool_reserved; /* that, and what is pooled for reuse */
    uint64_t pinned_used;   /* the same two for pinned memory */
    uint64_t pinned_reserved;
} sluice_counters;

SLUICE_API sluice_status sluice_stream_counters(sluice_stream stream, sluice_counters* counters,
                                                sluice_error* error);

/* Commands are counted over all streams that the device has had, of every client. */
SLUICE_API sluice_status sluice_device_counters(sluice_client client, int32_t device,
                                                sluice_counters* counters, sluice_error* error);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,readability-identifier-naming) */
#endif
