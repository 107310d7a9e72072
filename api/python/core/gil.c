#include <Python.h>

#include <pthread.h>
#include <unistd.h>

static void hang(void* unused) {
    (void)unused;
    for (;;) pause();
}

/* Before 3.14, Python ends a daemon thread that asks for the lock during shutdown. Unwinding the C++ frames
 * above would abort the process, so the thread stays here, as it does in later versions. */
void sluice_python_take_gil(PyThreadState* state) {
    pthread_cleanup_push(hang, NULL);
    PyEval_RestoreThread(state);
    pthread_cleanup_pop(0);
}
