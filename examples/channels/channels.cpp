// Tasks go through an upload, four kernels and a download on several channels, each a stream with its own
// buffers. A kernel decides how long the download is, and no thread waits to find that out.
#include <algorithm>
#include <random>
#include <vector>

#include "driver_api.hpp"
#include "gate.hpp"
#include "image.hpp"

namespace {

using namespace std::chrono_literals;

constexpr unsigned channel_count = 4;
constexpr unsigned task_count = 200;
/// An image is the left part of a wider picture.
constexpr unsigned picture_width = 40;
constexpr int threshold = 100;
constexpr unsigned unwritten = ~0U;

struct Task {
    std::vector<int> picture = std::vector<int>(picture_width * image::height);
    std::vector<unsigned> edges = std::vector<unsigned>(image::pixels, unwritten);
    std::uint64_t edge_count = 0;
    sluice::Ticket start;
    sluice::Ticket end;
};

/// A texture starts at a multiple of 512 bytes, and a buffer at a multiple of 256.
sluice::BufferView<int> align_for_texture(const sluice::Buffer<int>& memory) {
    return memory.subview(example::address_of(memory) % 512 / sizeof(int), image::pitch * image::height);
}

CUtexObject create_texture(const sluice::BufferView<int>& pixels) {
    CUDA_RESOURCE_DESC resource{};
    resource.resType = CU_RESOURCE_TYPE_PITCH2D;
    resource.res.pitch2D = {.devPtr = example::address_of(pixels),
                            .format = CU_AD_FORMAT_SIGNED_INT32,
                            .numChannels = 1,
                            .width = image::width,
                            .height = image::height,
                            .pitchInBytes = image::pitch * sizeof(int)};
    CUDA_TEXTURE_DESC sampling{};
    std::ranges::fill(sampling.addressMode, CU_TR_ADDRESS_MODE_CLAMP);
    sampling.filterMode = CU_TR_FILTER_MODE_POINT;
    sampling.flags = CU_TRSF_READ_AS_INTEGER;
    CUtexObject texture = 0;
    DRIVER(cuTexObjectCreate, &texture, &resource, &sampling, nullptr);
    return texture;
}

class Channel {
public:
    Channel(sluice::Device device, const sluice::Module& module) : module_(module), stream_(device.stream()) {
        if (example::is_on_host()) return;
        texture_ = create_texture(pixels_);
        texture_owner_ = DRIVER_OWNER(texture_, cuTexObjectDestroy);
    }

    /// Returns at once. A gate, if there is one, holds the task up half way.
    void submit(Task& task, const example::Gate* gate = nullptr) const {
        const sluice::Shape shape{1, image::pixels};
        task.start = stream_.timestamp();
        stream_.upload(pixels_, task.picture,
                       {.width = image::width,
                        .height = image::height,
                        .destination = {.pitch = image::pitch},
                        .source = {.pitch = picture_width}});
        stream_.launch(differentiate_, shape, texture_, pixels_, slopes_);
        stream_.launch(classify_, shape, slopes_, threshold, is_edge_);
        if (gate != nullptr) gate->hold(stream_);
        stream_.launch(scan_, shape, is_edge_, places_, count_);
        stream_.launch(gather_, shape, is_edge_, places_, edges_);
        stream_.download_counted(task.edges, edges_, count_, task.edge_count);
        task.end = stream_.timestamp();
    }

private:
    const sluice::Module& module_;
    sluice::Kernel differentiate_ = module_.kernel("differentiate");
    sluice::Kernel classify_ = module_.kernel("classify");
    sluice::Kernel scan_ = module_.kernel("scan");
    sluice::Kernel gather_ = module_.kernel("gather");
    sluice::Stream stream_;
    sluice::Buffer<int> memory_ = stream_.allocate<int>(image::pitch * image::height + 256 / sizeof(int));
    sluice::BufferView<int> pixels_ = align_for_texture(memory_);
    sluice::Buffer<int> slopes_ = stream_.allocate<int>(image::pixels);
    sluice::Buffer<unsigned> is_edge_ = stream_.allocate<unsigned>(image::pixels);
    sluice::Buffer<unsigned> places_ = stream_.allocate<unsigned>(image::pixels);
    sluice::Buffer<unsigned> edges_ = stream_.allocate<unsigned>(image::pixels);
    sluice::Buffer<unsigned> count_ = stream_.allocate<unsigned>(1);
    CUtexObject texture_ = 0;
    example::Owner texture_owner_;
};

void check(const Task& task) {
    task.end.wait();
    std::vector<unsigned> expected;
    for (unsigned y = 0; y < image::height; ++y) {
        const int* row = &task.picture[y * picture_width];
        for (unsigned x = 0; x + 1 < image::width; ++x) {
            if (row[x + 1] - row[x] > threshold) expected.push_back(y * image::width + x);
        }
    }
    example::require(task.edge_count == expected.size(), "wrong number of edges");
    expected.resize(image::pixels, unwritten);
    example::require(task.edges == expected, "wrong edges, or more was written than the count");
}

void print_overlap(std::span<const Task> tasks, sluice::Ticket origin) {
    std::chrono::nanoseconds busy{};
    std::chrono::nanoseconds last{};
    for (unsigned index = 0; index < tasks.size(); ++index) {
        const auto start = sluice::elapsed(origin, tasks[index].start);
        const auto end = sluice::elapsed(origin, tasks[index].end);
        busy += end - start;
        last = std::max(last, end);
        if (index + 2 * channel_count < tasks.size()) continue;
        std::cout << "task " << index << ", channel " << index % channel_count << ": from " << start / 1us
                  << " to " << end / 1us << " us\n";
    }
    std::cout << tasks.size() << " tasks, " << 1.0 * busy / last << " at a time on average, on "
              << sluice::device_info(0).name << ".\n";
}

void run_tasks() {
    std::vector<Task> tasks(task_count + 2);
    std::mt19937 random;
    for (Task& task : tasks)
        std::ranges::generate(task.picture, [&] { return static_cast<int>(random() % 256); });

    const sluice::Client client;
    const sluice::Device device = client.device(0);
    const example::Owner context = example::enter_context(device);
    const sluice::Module module = example::load_kernels(device, "channels_kernels");
    std::vector<Channel> channels;
    channels.reserve(channel_count);
    for (unsigned index = 0; index < channel_count; ++index) channels.emplace_back(device, module);
    const example::Gate gate(device);

    const sluice::Stream clock = device.stream();
    const sluice::Ticket origin = clock.timestamp();
    origin.wait();
    for (unsigned index = 0; index < task_count; ++index)
        channels[index % channel_count].submit(tasks[index]);
    std::ranges::for_each(std::span(tasks).first(task_count), check);

    // How much those overlapped depends on the machine. This does not: a whole task passes one that is held
    // up.
    Task& slow = tasks[task_count];
    Task& quick = tasks[task_count + 1];
    channels[0].submit(slow, &gate);
    example::require(slow.start.wait(20s), "the slow task did not start");
    channels[1].submit(quick);
    example::require(quick.end.wait(20s), "one channel held up another");
    gate.open();
    check(slow);
    check(quick);
    example::require(
        sluice::elapsed(slow.start, quick.start) >= 0ns && sluice::elapsed(quick.end, slow.end) >= 0ns,
        "the timestamps show no overlap");

    print_overlap(std::span(tasks).first(task_count), origin);
}

}  // namespace

int main() { return example::run(run_tasks); }
