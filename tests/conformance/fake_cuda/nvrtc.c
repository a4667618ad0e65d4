// An NVRTC of version MAJOR. Its "cubin" is the number of the architecture that it was asked for.
#include <stdlib.h>
#include <string.h>

// Version 13 starts at sm_75.
static const int architectures[] = {90, 75, 70, 60, 50}, count = MAJOR < 13 ? 5 : 2;

int nvrtcVersion(int* major, int* minor) { *major = MAJOR, *minor = 0; return 0; }
int nvrtcGetNumSupportedArchs(int* number) { *number = count; return 0; }
int nvrtcGetSupportedArchs(int* all) { memcpy(all, architectures, count * sizeof(int)); return 0; }
int nvrtcCreateProgram(char** program) { *program = calloc(8, 1); return 0; }
int nvrtcCompileProgram(char* program, int options, const char** option) {
  strncpy(program, strrchr(option[0], '_') + 1, 7);
  return atoi(program) < architectures[count - 1] ? 5 : 0;
}
int nvrtcGetCUBINSize(char* program, size_t* bytes) { *bytes = 8; return 0; }
int nvrtcGetCUBIN(char* program, char* image) { memcpy(image, program, 8); return 0; }
