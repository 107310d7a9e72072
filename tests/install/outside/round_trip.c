/* Sends a text to the device and back, and says whether the shim is in use. */
#include <sluice/sluice.h>

#include <stdio.h>

int main(void) {
    const char sent[] = "there and back";
    char received[sizeof sent] = "";
    sluice_client client;
    sluice_stream stream;
    sluice_buffer buffer;
    sluice_ticket done;
    sluice_error error;
    if (sluice_client_open(NULL, &client, &error) || sluice_stream_open(client, 0, NULL, &stream, &error) ||
        sluice_allocate_on(stream, sizeof sent, &buffer, &error) ||
        sluice_upload(stream, buffer, 0, sent, sizeof sent, NULL, &error) ||
        sluice_download(stream, received, buffer, 0, sizeof sent, &done, &error) ||
        sluice_ticket_wait(done, SLUICE_FOREVER, &error)) {
        puts(error.message);
        return 1;
    }
    printf("%s, %s the shim\n", received, sluice_shim_is_active() ? "with" : "without");
    return 0;
}
