// An OpenCL loader that passes calls on to the real one, but says what the environment tells it to,
// and holds its caller to that. FAKE_102F is the answer to the question 0x102F, in hexadecimal. If
// it is empty, the question is unknown.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICE_NOT_FOUND = -1, OUT_OF_RESOURCES = -5, INVALID_VALUE = -30, INVALID_ARG_SIZE = -51,
       INVALID_GLOBAL_WORK_SIZE = -63, CPU = 2, GPU = 4, PARAMETER_SIZE = 0x1017 };

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

#define INFO(name)                                                                       \
    int name(void *object, unsigned question, size_t room, void *answer, size_t *size) { \
        char variable[16];                                                               \
        sprintf(variable, "FAKE_%X", question);                                          \
        const char *digits = getenv(variable);                                           \
        if (!digits) return REAL(name)(object, question, room, answer, size);            \
        size_t bytes = strlen(digits) / 2;                                               \
        if (bytes == 0 || (answer && room < bytes)) return INVALID_VALUE;                \
        for (size_t at = 0; answer && at < bytes; at++)                                  \
            sscanf(digits + 2 * at, "%2hhx", (unsigned char *)answer + at);              \
        if (size) *size = bytes;                                                         \
        return 0;                                                                        \
    }
INFO(clGetDeviceInfo)
INFO(clGetPlatformInfo)

#define RELEASE(name) \
    int name(void *object) { return getenv("FAKE_LOST") ? OUT_OF_RESOURCES : REAL(name)(object); }
RELEASE(clReleaseCommandQueue)
RELEASE(clReleaseContext)
RELEASE(clReleaseDevice)
RELEASE(clReleaseEvent)
RELEASE(clReleaseKernel)
RELEASE(clReleaseMemObject)
RELEASE(clReleaseProgram)

// Intel's runtime for CPUs waits for all its queues here.
__attribute__((destructor)) static void unload(void) {
    if (getenv("FAKE_FINISHES")) fputs("waits for its queues\n", stderr);
}

// The CPU plays the only GPU.
int clGetDeviceIDs(void *platform, uint64_t type, unsigned room, void **devices, unsigned *count) {
    if (type != GPU) return DEVICE_NOT_FOUND;
    return REAL(clGetDeviceIDs)(platform, CPU, room, devices, count);
}

// The real loader would call through a null pointer for a driver of OpenCL 1.1.
int clRetainDevice(void *device) {
    if (getenv("FAKE_UNFIT")) abort();
    return REAL(clRetainDevice)(device);
}

// As NVIDIA's does, but more often.
void *clSVMAlloc(void *context, uint64_t flags, size_t size, unsigned alignment) {
    static _Thread_local unsigned calls;
    if (getenv("FAKE_BUSY") && ++calls % 5) return NULL;
    return REAL(clSVMAlloc)(context, flags, size, alignment);
}

int clBuildProgram(void *program, unsigned count, void **devices, const char *options, void *notify,
                   void *data) {
    char all[512];
    snprintf(all, sizeof all, "%s %s", options, getenv("FAKE_OPTIONS") ?: "");
    fprintf(stderr, "built with %s\n", options);
    return REAL(clBuildProgram)(program, count, devices, all, notify, data);
}

int clSetKernelArg(void *kernel, unsigned index, size_t size, const void *value) {
    static _Thread_local size_t total;
    size_t limit = SIZE_MAX;
    if (getenv("FAKE_1017")) clGetDeviceInfo(NULL, PARAMETER_SIZE, sizeof limit, &limit, NULL);
    total = (index ? total : 0) + (value ? size : sizeof(void *));
    return total > limit ? INVALID_ARG_SIZE : REAL(clSetKernelArg)(kernel, index, size, value);
}

// It has AMD's limit. A huge launch is only reported, since it would take long.
int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned rank, const size_t *offset,
                           const size_t *global, const size_t *local, unsigned waits,
                           const void *events, void *event) {
    for (unsigned axis = 0; axis < rank; axis++)
        if (global[axis] > UINT32_MAX) return INVALID_GLOBAL_WORK_SIZE;
    if (global[0] > 1 << 30) return fprintf(stderr, "left out %zu threads\n", global[0]), 0;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global, local, waits, events, event);
}
