// The tree sum in OpenCL C, on an OpenCL CPU device: what a compiler makes of barriers.
#include "opencl.hpp"

const char* SOURCE = R"(
kernel void block_sums(global const uint* x, global uint* sums, ulong n) {
  local uint tile[256];
  size_t me = get_local_id(0), i = get_global_id(0);
  tile[me] = i < n ? x[i] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t stride = 128; stride > 0; stride /= 2) {
    if (me < stride) tile[me] += tile[me + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (me == 0) sums[get_group_id(0)] = tile[0];
})";

double tree_sum(u64 n) {
  cl_device_id device = chosen_cpu();
  auto context = create(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  auto queue = create(clCreateCommandQueue, context, device, 0);
  auto program = create(clCreateProgramWithSource, context, 1, &SOURCE, nullptr);
  OK(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  auto kernel = create(clCreateKernel, program, "block_sums");

  size_t threads = 256, blocks = (n + threads - 1) / threads, all = blocks * threads;
  std::vector<cl_uint> host(n, 7);
  auto x = create(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 4 * n, host.data());
  auto sums = create(clCreateBuffer, context, CL_MEM_READ_WRITE, 4 * blocks, nullptr);
  OK(clSetKernelArg(kernel, 0, sizeof x, &x));
  OK(clSetKernelArg(kernel, 1, sizeof sums, &sums));
  OK(clSetKernelArg(kernel, 2, sizeof n, &n));
  double seconds = time_on_host([&] {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &all, &threads, 0, nullptr, nullptr));
    OK(clFinish(queue));
  });
  OK(clReleaseMemObject(x));
  OK(clReleaseMemObject(sums));
  return seconds;
}

int main(int argc, char** argv) { return answer(argc, argv, {{"tree-sum/OpenCL", tree_sum}}); }
