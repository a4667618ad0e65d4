// cuFFT's transforms.
#include "fft.hpp"
#include "harness.cuh"
#include <cufft.h>

template <class T, class Complex> auto transform(cufftType type, cufftResult (*run)(cufftHandle, Complex*, Complex*, int)) {
  return [=](Shape shape) {
    Array<T> from(2 * shape.elements()), to(2 * shape.elements());
    cufftHandle plan;
    OK(cufftPlanMany(&plan, shape.lengths.size(), shape.lengths.data(), nullptr, 1, 0, nullptr, 1, 0, type, shape.batch));
    double seconds = time_on_device([&] { OK(run(plan, (Complex*)from.data, (Complex*)to.data, CUFFT_FORWARD)); });
    OK(cufftDestroy(plan));
    return seconds;
  };
}

int main(int argc, char** argv) {
  auto rows = fft_rows("cuFFT", transform<float>(CUFFT_C2C, cufftExecC2C), transform<double>(CUFFT_Z2Z, cufftExecZ2Z));
  return answer_checked(argc, argv, rows);
}
