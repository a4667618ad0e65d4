// A CUDA driver whose GPUs are the host. Each call is done when it returns, and kernels do nothing.
// FAKE_GPUS has their compute capabilities, as in "60 90".
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, HOST = 1, DEVICE = 2, UNIFIED = 4, IS_MANAGED = 8, PAGE = 4096 };

// A test sets the first, which each wait then returns, and reads the others.
int fake_failure, fake_calls, fake_launches, fake_replays;
#define OK return __atomic_add_fetch(&fake_calls, 1, __ATOMIC_RELAXED), 0

static int gpus[8], gpu_count;
static __thread void* current;

int cuInit(unsigned flags) {
  for (char* rest = getenv("FAKE_GPUS"); *rest;) gpus[gpu_count++] = strtol(rest, &rest, 10);
  return gpu_count ? 0 : 100;
}
int cuDriverGetVersion(int* version) { *version = 13000; OK; }
int cuDeviceGetCount(int* count) { *count = gpu_count; OK; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; OK; }
int cuDeviceGetName(char* name, int room, int device) { strcpy(name, "Fake"); OK; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { *bytes = 1 << 30; OK; }
int cuMemGetInfo_v2(size_t* unused, size_t* all) { *unused = *all = 1 << 30; OK; }
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  switch (attribute) {
    case 1: case 2: case 3: case 4: *value = 1024; break;               // A block's limits.
    case 5: case 6: case 7: case 8: case 11: *value = 1 << 20; break;  // The grid's, shared memory and the pitch.
    case 16: case 19: case 89: *value = 1; break;                      // Multiprocessors, pinned and managed memory.
    case 75: *value = gpus[device] / 10; break;
    case 76: *value = gpus[device] % 10; break;
    default: *value = 0;
  }
  OK;
}
int cuDevicePrimaryCtxRetain(void** context, int device) { *context = &gpus[device]; OK; }
int cuCtxGetCurrent(void** context) { *context = current; OK; }
int cuCtxSetCurrent(void* context) { current = context; OK; }

int cuStreamCreate(void** stream, unsigned flags) { *stream = gpus; OK; }
int cuEventCreate(void** event, unsigned flags) { *event = gpus; OK; }
int cuEventRecord(void* event, void* stream) { OK; }
int cuStreamWaitEvent(void* stream, void* event, unsigned flags) { OK; }
static int wait_for_all(void) { if (fake_failure) return fake_failure; OK; }
int cuStreamSynchronize(void* stream) { return wait_for_all(); }
int cuEventSynchronize(void* event) { return wait_for_all(); }
int cuEventQuery(void* event) { return wait_for_all(); }

// A module is the architecture that the fake NVRTC compiled for.
int cuModuleLoadData(void** module, const char* image) {
  *module = gpus;
  return atoi(image) == *(int*)current ? 0 : 209;
}
int cuModuleGetFunction(void** function, void* module, const char* name) { *function = module; OK; }
int cuFuncGetAttribute(int* value, int attribute, void* function) { *value = attribute ? 0 : 1024; OK; }
int cuFuncSetAttribute(void* function, int attribute, int value) { OK; }
int cuLaunchKernel() { fake_launches++; OK; }

typedef struct { char *start, *end; } Range;
static Range pinned, managed[16];
static int managed_count;

int cuMemAlloc_v2(char** start, size_t bytes) { *start = aligned_alloc(PAGE, (bytes / PAGE + 1) * PAGE); OK; }
int cuMemHostAlloc(char** start, size_t bytes, unsigned flags) { return cuMemAlloc_v2(start, bytes); }
int cuMemAllocManaged(char** start, size_t bytes, unsigned flags) {
  cuMemAlloc_v2(start, bytes);
  managed[managed_count++] = (Range){*start, *start + bytes};
  OK;
}
static int is_managed(char* at) {
  for (int k = 0; k < managed_count; k++)
    if (managed[k].start <= at && at < managed[k].end) return 1;
  return 0;
}
int cuPointerGetAttribute(int* value, int attribute, char* at) { *value = attribute == IS_MANAGED && is_managed(at); OK; }
int cuMemsetD8Async(char* to, char value, size_t count, void* stream) { memset(to, value, count); OK; }

// It pins whole pages, and one range at a time.
int cuMemHostRegister_v2(uintptr_t start, size_t bytes, unsigned flags) {
  if (pinned.start) return 712;
  pinned = (Range){(char*)(start / PAGE * PAGE), (char*)((start + bytes + PAGE - 1) / PAGE * PAGE)};
  OK;
}
int cuMemHostUnregister(void* start) { pinned = (Range){0, 0}; OK; }
int cuMemHostGetDevicePointer_v2(void** seen, void* start, unsigned flags) { *seen = start; OK; }
static int is_partly_pinned(char* start, size_t bytes) {
  char* end = start + bytes;
  return start < pinned.end && pinned.start < end && (start < pinned.start || pinned.end < end);
}

int cuMemcpyAsync(char* to, char* from, size_t bytes, void* stream) {
  if (is_partly_pinned(to, bytes) || is_partly_pinned(from, bytes)) return INVALID_VALUE;
  memcpy(to, from, bytes);
  OK;
}

typedef struct { size_t x, y, z, level; int type; char *host, *device, *array, *reserved; size_t pitch, rows; } End;
typedef struct { End from, to; size_t width, rows, planes; } Copy;

static char* row_of(const End* end, size_t plane, size_t row) {
  return (end->type == HOST ? end->host : end->device) + (plane * end->rows + row) * end->pitch;
}
int cuMemcpy3DAsync_v2(const Copy* copy, void* stream) {
  for (const End* end = &copy->from; end <= &copy->to; end++) {
    char *first = row_of(end, 0, 0), *last = row_of(end, copy->planes - 1, copy->rows - 1);
    if (is_partly_pinned(first, last + copy->width - first)) return INVALID_VALUE;
  }
  for (size_t plane = 0; plane < copy->planes; plane++)
    for (size_t row = 0; row < copy->rows; row++)
      memcpy(row_of(&copy->to, plane, row), row_of(&copy->from, plane, row), copy->width);
  OK;
}

// Graphs hold only copies. They have the rule of a system in which some GPU lacks concurrent managed access.
typedef struct { int count; Copy copies[16]; } Graph;

int cuGraphCreate(Graph** graph, unsigned flags) { *graph = calloc(1, sizeof(Graph)); OK; }
int cuGraphAddMemcpyNode(Copy** node, Graph* graph, void* after, size_t count, const Copy* copy, void* context) {
  for (const End* end = &copy->from; end <= &copy->to; end++)
    if (end->type == UNIFIED && is_managed(end->device)) return INVALID_VALUE;
  *node = &graph->copies[graph->count++];
  **node = *copy;
  OK;
}
int cuGraphInstantiateWithFlags(Graph** ready, Graph* graph, uint64_t flags) { *ready = graph; OK; }
int cuGraphLaunch(Graph* graph, void* stream) {
  for (int k = 0; k < graph->count; k++) cuMemcpy3DAsync_v2(&graph->copies[k], stream);
  fake_replays++;
  OK;
}
