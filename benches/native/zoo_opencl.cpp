// The zoo in OpenCL C, on an OpenCL CPU device.
#include "opencl.hpp"
#include "zoo/launch.hpp"
#include <filesystem>
#include <fstream>
#include <sstream>

const char* PRELUDE = R"cl(
#pragma OPENCL FP_CONTRACT OFF
#define KERNEL kernel void
#define DEVICE static
#define IN(T) global const T* restrict
#define OUT(T) global T* restrict
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
// Through an `int`, Intel's runtime takes half as long again for `options`.
#define I get_global_id(0)
#define TX ((int)get_local_id(0))
#define TY ((int)get_local_id(1))
#define WITHIN(h, w) if (PADDED && X >= (w)) return
#define SHARED local
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL _Pragma("unroll")
#define ROTATE rotate
#line 1
)cl";

struct Runtime {
  cl_device_id device = chosen_cpu();
  cl_context context = create(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  cl_command_queue queue = create(clCreateCommandQueue, context, device, 0);

  cl_program build(bool padded) const {
    auto path = std::filesystem::path(__FILE__).replace_filename("zoo/kernels.cl");
    std::ifstream file(path);
    if (!file) fail("cannot read " + path.string());
    std::stringstream text;
    text << "#define PADDED " << padded << PRELUDE << file.rdbuf();
    std::string source = text.str();
    const char* start = source.c_str();
    cl_program program = create(clCreateProgramWithSource, context, 1, &start, nullptr);
    if (clBuildProgram(program, 1, &device, "-cl-fp32-correctly-rounded-divide-sqrt", nullptr, nullptr)) {
      static char log[1 << 16];
      OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, nullptr));
      fail(log);
    }
    return program;
  }
};

const Runtime& runtime() {
  static Runtime only;
  return only;
}

cl_program program(bool padded) {
  static cl_program built[2];
  if (!built[padded]) built[padded] = runtime().build(padded);
  return built[padded];
}

struct Memory {
  cl_mem data;
  Memory(const void* host, size_t bytes)
      : data(create(clCreateBuffer, runtime().context, CL_MEM_COPY_HOST_PTR, bytes, const_cast<void*>(host))) {}
  Memory(const Memory&) = delete;
  ~Memory() { clReleaseMemObject(data); }
  void read(void* to, size_t offset, size_t len) const {
    OK(clEnqueueReadBuffer(runtime().queue, data, CL_TRUE, offset, len, to, 0, nullptr, nullptr));
  }
};

#define ON_DEVICE(name) #name

template <class T> void set(cl_kernel kernel, cl_uint index, const T& value) {
  OK(clSetKernelArg(kernel, index, sizeof value, &value));
}
void set(cl_kernel kernel, cl_uint index, const Memory& memory) { set(kernel, index, memory.data); }

template <class... Arguments> double time_kernel(const char* name, Launch launch, const Arguments&... arguments) {
  // An odd width leaves a runtime no good groups, and Intel's then rounds some sums differently.
  bool padded = launch.w % 16 != 0;
  size_t width = padded ? (size_t(launch.w) + 63) / 64 * 64 : launch.w;
  cl_kernel kernel = create(clCreateKernel, program(padded), name);
  cl_uint index = 0;
  (set(kernel, index++, arguments), ...);
  size_t all[] = {width, size_t(launch.h)}, block[] = {size_t(launch.block_w), size_t(launch.block_h)};
  double seconds = time_on_host([&] {
    OK(clEnqueueNDRangeKernel(runtime().queue, kernel, launch.h == 1 ? 1 : 2, nullptr, all,
                              launch.needs_block ? block : nullptr, 0, nullptr, nullptr));
    OK(clFinish(runtime().queue));
  });
  OK(clReleaseKernel(kernel));
  return seconds;
}

#include "zoo/rows.hpp"

int main(int argc, char** argv) { return answer_checked(argc, argv, zoo("OpenCL")); }
