// Only built: it needs a GPU.
#include <sluice/cuda.hpp>

__global__ void clear(int* value) { *value = 0; }

int main() {
    const sluice::Client client;
    const sluice::Stream stream = client.device(0).stream();
    stream.launch(clear, {1, 1}, stream.allocate<int>(1)).wait();
}
