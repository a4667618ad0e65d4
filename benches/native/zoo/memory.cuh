// An array on a CUDA device.
#pragma once
#include "../harness.hpp"

struct Memory {
  void* data;
  size_t bytes;
  Memory(const void* host, size_t bytes) : bytes(bytes) {
    OK(cudaMalloc(&data, bytes));
    OK(cudaMemcpy(data, host, bytes, cudaMemcpyHostToDevice));
  }
  Memory(const Memory&) = delete;
  ~Memory() { cudaFree(data); }
  void read(void* to, size_t offset, size_t len) const {
    OK(cudaMemcpy(to, static_cast<char*>(data) + offset, len, cudaMemcpyDeviceToHost));
  }
};
