// What CUDA's own launches, graphs, copies and pools cost.
#include "harness.cuh"

__global__ void nothing() {}
__global__ void increment(unsigned* count) { ++*count; }

cudaStream_t stream;

template <class F> double time_and_wait(int calls, F submit) {
  return time_on_host([&] {
    for (int k = 0; k < calls; k++) submit();
    OK(cudaStreamSynchronize(stream));
  });
}

auto launches(int count) {
  return [=](u64) { return time_and_wait(count, [] { nothing<<<1, 32, 0, stream>>>(); }); };
}

double replay(u64 nodes) {
  Array<unsigned> count(1);
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (u64 k = 0; k < nodes; k++) increment<<<1, 1, 0, stream>>>(count.data);
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiateWithFlags(&ready, graph, 0));
  return time_and_wait(1, [&] { OK(cudaGraphLaunch(ready, stream)); });
}

double pool(u64 n) {
  return time_and_wait(1000, [&] {
    void* memory;
    OK(cudaMallocAsync(&memory, 4 * n, stream));
    OK(cudaFreeAsync(memory, stream));
  });
}

double device_copy(u64 bytes) {
  Array<unsigned char> to(bytes), from(bytes);
  return time_on_device([&] { OK(cudaMemcpyAsync(to.data, from.data, bytes, cudaMemcpyDeviceToDevice)); });
}

auto transfer(cudaMemcpyKind kind) {
  return [=](u64 n) {
    Array<float> device(n);
    std::vector<float> host(n, 1);
    float *to = device.data, *from = host.data();
    if (kind == cudaMemcpyDeviceToHost) std::swap(to, from);
    return time_on_host([&] {
      OK(cudaMemcpy(to, from, 4 * n, kind));
      OK(cudaDeviceSynchronize());
    });
  };
}

int main(int argc, char** argv) {
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return answer(argc, argv, {
    {"launch/raw", launches(10000)},
    {"launch-wait/raw", launches(1)},
    {"graph/raw", replay},
    {"pool/cudaMallocAsync", pool},
    {"memcpy/cudaMemcpy", [](u64 n) { return device_copy(4 * n); }},
    // These two are held against a contiguous copy that moves as many bytes over the bus.
    {"box-copy/cudaMemcpy", [](u64 n) { return device_copy(4 * n * n * n); }},
    {"fill-12/cudaMemcpy", [](u64 n) { return device_copy(6 * n); }},
    {"upload/cudaMemcpy", transfer(cudaMemcpyHostToDevice)},
    {"download/cudaMemcpy", transfer(cudaMemcpyDeviceToHost)},
  });
}
