// The zoo in CUDA.
#include "harness.cuh"
#include "zoo/host.hpp"
#include "zoo/launch.hpp"
#include "zoo/memory.cuh"

namespace device {
#define KERNEL __global__ void
#define DEVICE __device__ inline
#define X int(blockIdx.x * blockDim.x + threadIdx.x)
// Rows take two axes of the grid, since each ends at 65,535.
#define Y int((blockIdx.z * gridDim.y + blockIdx.y) * blockDim.y + threadIdx.y)
#define I X
#define TX int(threadIdx.x)
#define TY int(threadIdx.y)
#define WITHIN(h, w) if (X >= (w) || Y >= (h)) return
#define SHARED __shared__
#define SYNC __syncthreads()
#define UNROLL _Pragma("unroll")
#include "zoo/kernels.cl"
#undef I
#undef X
#undef Y
}  // namespace device

#define ON_DEVICE(name) device::name

// The host's structs and the device's are the same text, so arguments go by their bytes.
template <class T> void* address(const T& value) { return const_cast<T*>(&value); }
void* address(const Memory& memory) { return address(memory.data); }

template <class... Parameters, class... Arguments>
double time_kernel(void (*kernel)(Parameters...), Launch launch, const Arguments&... arguments) {
  static_assert(sizeof...(Parameters) == sizeof...(Arguments));
  void* addresses[] = {address(arguments)...};
  unsigned tall = blocks_for(launch.h, launch.block_h), deep = blocks_for(tall, 65535);
  if (launch.needs_block && tall % deep) fail("the blocks do not fill a grid; give a smaller size");
  dim3 grid(blocks_for(launch.w, launch.block_w), blocks_for(tall, deep), deep);
  dim3 block(launch.block_w, launch.block_h);
  return time_on_device([&] { OK(cudaLaunchKernel(kernel, grid, block, addresses)); });
}

#include "zoo/rows.hpp"

int main(int argc, char** argv) { return answer_checked(argc, argv, zoo("nvcc")); }
