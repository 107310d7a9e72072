// A library from before C++14, in a scope.
#include <sluice/scope.hpp>

#include <cstdio>

int main() {
    sluice_client client = 0;
    sluice_stream stream = 0;
    sluice_client_open(nullptr, &client, nullptr);
    sluice_stream_open(client, 0, nullptr, &stream, nullptr);
    sluice::Scope(stream, std::chrono::seconds(20)).leave().wait();
    std::printf("scoped as C++ %ld\n", __cplusplus);
    return sluice_client_close(client, SLUICE_FOREVER, nullptr);
}
