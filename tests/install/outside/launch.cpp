// Runs the kernel of the module that its argument names.
#include <sluice/sluice.hpp>

#include <array>
#include <cstdio>

int main(int /*argc*/, char** argv) {
    const sluice::Client client;
    const sluice::Module module = client.device(0).load_module_file(argv[1]);
    const sluice::Stream stream = client.device(0).stream();
    const auto result = stream.allocate<int>(1);
    std::array<int, 1> value{};
    stream.launch(module.kernel("square"), {1, 1}, result, 12);
    stream.download(value, result).wait();
    std::printf("the square is %d\n", value[0]);
}
