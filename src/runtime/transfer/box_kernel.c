// Fills and copies of boxes that a driver has no call for, or a slow one. In CUDA C++ and OpenCL C.
// The library defines WORD_BYTES, PATTERN_BYTES and one of COPY, FILL and FILL_FROM_MEMORY.

#ifdef __OPENCL_VERSION__
#define KERNEL __kernel
#define GLOBAL __global
#define THREAD(axis, number) get_global_id(number)
#define THREADS(axis, number) get_global_size(number)
typedef ulong u64;
#else
#define KERNEL extern "C" __global__
#define GLOBAL
#define THREAD(axis, number) ((u64)blockIdx.axis * blockDim.axis + threadIdx.axis)
#define THREADS(axis, number) ((u64)gridDim.axis * blockDim.axis)
typedef unsigned long long u64;
#endif

#if WORD_BYTES == 16
typedef uint4 word;
#elif WORD_BYTES == 8
typedef u64 word;
#elif WORD_BYTES == 4
typedef unsigned int word;
#elif WORD_BYTES == 2
typedef unsigned short word;
#else
typedef unsigned char word;
#endif

// All in words.
typedef struct { u64 offset, row_pitch, plane_pitch; } Place;

typedef struct {
    u64 planes, rows, columns;
    // The words of a pattern, and those between one thread's: a whole number of patterns.
    u64 period, step;
    Place to, from;
    u64 pattern[PATTERN_BYTES / 8];
} Box;

#define ROW(base, place) (base + place.offset + plane * place.plane_pitch + row * place.row_pitch)

KERNEL void guanaco_box(
    GLOBAL word *to,
#ifndef FILL
    GLOBAL const word *from,
#endif
    const Box box
) {
    const u64 first = THREAD(x, 0), step = box.step;
    if (first >= step) return;
#if defined(FILL_FROM_MEMORY)
    const word value = from[first % box.period];
#elif defined(FILL)
    const unsigned int at = (unsigned int)first % (unsigned int)box.period * WORD_BYTES;
    const word value = (word)(box.pattern[at / 8] >> at % 8 * 8);
#endif
    for (u64 plane = THREAD(z, 2); plane < box.planes; plane += THREADS(z, 2)) {
        for (u64 row = THREAD(y, 1); row < box.rows; row += THREADS(y, 1)) {
            GLOBAL word *out = ROW(to, box.to);
            u64 column = first;
#ifdef COPY
            GLOBAL const word *in = ROW(from, box.from);
            // Several loads in flight at once, or narrow words cannot fill the memory bus.
            for (; column + 3 * step < box.columns; column += 4 * step) {
                const word a = in[column], b = in[column + step];
                const word c = in[column + 2 * step], d = in[column + 3 * step];
                out[column] = a, out[column + step] = b;
                out[column + 2 * step] = c, out[column + 3 * step] = d;
            }
            for (; column < box.columns; column += step) out[column] = in[column];
#else
            for (; column < box.columns; column += step) out[column] = value;
#endif
        }
    }
}
