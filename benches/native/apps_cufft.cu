// FT with cuFFT's transforms.
#include "apps/cuda.cuh"
#include <cufft.h>

struct Transforms {
  static constexpr bool REVERSES_BITS = false;
  cufftHandle plan;

  explicit Transforms(ft::Box box) {
    long long extent[] = {box.depth, box.height, box.width};
    size_t scratch;
    OK(cufftCreate(&plan));
    OK(cufftMakePlanMany64(plan, 3, extent, nullptr, 1, 0, nullptr, 1, 0, CUFFT_Z2Z, 1, &scratch));
  }
  Transforms(const Transforms&) = delete;
  ~Transforms() { cufftDestroy(plan); }

  void run(ft::Complex* to, ft::Complex* from, int sign) {
    OK(cufftExecZ2Z(plan, (cufftDoubleComplex*)from, (cufftDoubleComplex*)to, sign));
  }
  void forward(ft::Complex* to, ft::Complex* from) { run(to, from, CUFFT_FORWARD); }
  void inverse(ft::Complex* to, ft::Complex* from) { run(to, from, CUFFT_INVERSE); }
};

int main(int argc, char** argv) {
  return answer_checked(argc, argv, {{"nas-ft/cuFFT", baseline<ft::App<Transforms>>(ft::CLASSES)}});
}
