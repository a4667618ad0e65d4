// The kernels of cli/src/bench/zoo with the same arithmetic and no checks, in the C that CUDA,
// OpenCL and the host share. Whoever includes this defines:
//
//   KERNEL, DEVICE    an entry point, and a function that it calls
//   IN(T), OUT(T)     a pointer to an array that no other pointer reaches
//   X, Y, TX, TY      the index in the launch and in the block
//   I                 X in the type that suits the device as a subscript
//   WITHIN(h, w)      returns if the index is outside these, where a launch can be larger
//   SHARED, SYNC      a block's memory and its barrier; the host has neither
//   UNROLL, ROTATE    unrolls the next loop; rotates a word to the left

// The alignment allows loads of 16 bytes.
typedef struct __attribute__((aligned(16))) { float x, y, z, w; } Point;
typedef struct __attribute__((aligned(16))) { uint words[16]; } Block;
typedef struct __attribute__((aligned(16))) { uchar letters[32]; } Read;
typedef struct { float x, y, z; } Force;
typedef struct { uint key[8], nonce[3]; } Secret;

DEVICE float normal_below(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
  float series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
  float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  return d > 0.0f ? 1.0f - tail : tail;
}

KERNEL options(OUT(float) out, IN(float) a, IN(float) b, int n) {
  WITHIN(1, n);
  float price = 5.0f + 25.0f * a[I], strike = 1.0f + 99.0f * b[I], years = 0.25f + 5.0f * (a[I] + b[I]);
  float spread = 0.3f * sqrt(years);
  float d = (log(price / strike) + 0.065f * years) / spread;
  out[I] = price * normal_below(d) - strike * exp(-0.02f * years) * normal_below(d - spread);
}

KERNEL escape(OUT(float) out, int h, int w) {
  WITHIN(h, w);
  float cr = (float)X / w * 3.0f - 2.0f, ci = (float)Y / h * 2.0f - 1.0f, re = cr, im = ci;
  int n = 0;
  for (; n < 256 && re * re + im * im <= 4.0f; n++) {
    float next = re * re - im * im + cr;
    im = 2.0f * re * im + ci;
    re = next;
  }
  out[Y * w + X] = n;
}

KERNEL gravity(OUT(float) out, IN(Point) targets, IN(Point) bodies, int count, int n) {
  WITHIN(1, n);
  Point at = targets[I];
  float fx = 0, fy = 0, fz = 0;
  for (int j = 0; j < count; j++) {
    float dx = bodies[j].x - at.x, dy = bodies[j].y - at.y, dz = bodies[j].z - at.z, mass = bodies[j].w;
    float nearness = 1.0f / sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
    float strength = mass * nearness * nearness * nearness;
    fx += dx * strength, fy += dy * strength, fz += dz * strength;
  }
  out[I] = fx * fx + fy * fy + fz * fz;
}

DEVICE int wrap(int i, int step, int len) {
  return step == 1 ? (i == 0 ? len - 1 : i - 1) : step == -1 ? (i + 1 == len ? 0 : i + 1) : i;
}

KERNEL lattice(OUT(float) to, IN(float) from, int h, int w) {
  WITHIN(h, w);
  const int DX[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, DY[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  float f[9], rho = 0, ux = 0, uy = 0;
  UNROLL for (int q = 0; q < 9; q++) {
    f[q] = from[(q * h + wrap(Y, DY[q], h)) * w + wrap(X, DX[q], w)];
    rho += f[q], ux += f[q] * DX[q], uy += f[q] * DY[q];
  }
  ux /= rho, uy /= rho;
  UNROLL for (int q = 0; q < 9; q++) {
    float along = DX[q] * ux + DY[q] * uy, weight = q == 0 ? 4.0f / 9 : q < 5 ? 1.0f / 9 : 1.0f / 36;
    float balance = weight * rho * (1.0f + 3.0f * along + 4.5f * along * along - 1.5f * (ux * ux + uy * uy));
    to[(q * h + Y) * w + X] = f[q] + 0.8f * (balance - f[q]);
  }
}

KERNEL sparse(OUT(float) y, IN(uint) starts, IN(uint) columns, IN(float) values, IN(float) x, int n) {
  WITHIN(1, n);
  float sum = 0;
  for (uint k = starts[I]; k < starts[I + 1]; k++) sum += values[k] * x[columns[k]];
  y[I] = sum;
}

KERNEL blur(OUT(float) out, IN(float) image, IN(float) weights, int h, int w) {
  WITHIN(h, w);
  int y = Y, x = X;
  float sum = 0;
  UNROLL for (int dy = 0; dy < 7; dy++)
    UNROLL for (int dx = 0; dx < 7; dx++)
      sum += weights[dy * 7 + dx] * image[min(max(y + dy - 3, 0), h - 1) * w + min(max(x + dx - 3, 0), w - 1)];
  out[y * w + x] = sum;
}

#ifdef SHARED
KERNEL tiles(OUT(float) c, IN(float) a, IN(float) b, int h, int w) {
  SHARED float left[16][16], right[16][16];
  float sum = 0;
  for (int step = 0; step < w / 16; step++) {
    left[TY][TX] = a[Y * w + 16 * step + TX];
    right[TY][TX] = b[(16 * step + TY) * w + X];
    SYNC;
    for (int k = 0; k < 16; k++) sum += left[TY][k] * right[k][TX];
    SYNC;
  }
  c[Y * w + X] = sum;
}

KERNEL bitonic(OUT(float) out, IN(float) keys) {
  SHARED float run[256];
  int me = TX;
  float own = keys[I];
  for (int level = 1; level <= 8; level++)
    for (int bit = level - 1; bit >= 0; bit--) {
      run[me] = own;
      SYNC;
      float other = run[me ^ 1 << bit];
      own = (other < own) == ((me >> level & 1) == (me >> bit & 1)) ? other : own;
      SYNC;
    }
  out[I] = own;
}
#endif

KERNEL product(OUT(float) c, IN(float) a, IN(float) b, int h, int w) {
  WITHIN(h, w);
  int y = Y, x = X;
  float sum = 0;
  for (int k = 0; k < w; k++) sum += a[y * w + k] * b[k * w + x];
  c[y * w + x] = sum;
}

DEVICE void quarter_round(uint* x, int a, int b, int c, int d) {
  x[a] += x[b], x[d] = ROTATE(x[d] ^ x[a], 16u);
  x[c] += x[d], x[b] = ROTATE(x[b] ^ x[c], 12u);
  x[a] += x[b], x[d] = ROTATE(x[d] ^ x[a], 8u);
  x[c] += x[d], x[b] = ROTATE(x[b] ^ x[c], 7u);
}

KERNEL cipher(OUT(Block) out, IN(Block) text, Secret secret, int n) {
  WITHIN(1, n);
  uint start[16], x[16];
  start[0] = 0x61707865, start[1] = 0x3320646e, start[2] = 0x79622d32, start[3] = 0x6b206574;
  UNROLL for (int i = 0; i < 8; i++) start[4 + i] = secret.key[i];
  start[12] = X;
  UNROLL for (int i = 0; i < 3; i++) start[13 + i] = secret.nonce[i];
  UNROLL for (int i = 0; i < 16; i++) x[i] = start[i];
  for (int pair = 0; pair < 10; pair++) {
    UNROLL for (int i = 0; i < 4; i++) quarter_round(x, i, 4 + i, 8 + i, 12 + i);
    UNROLL for (int i = 0; i < 4; i++) quarter_round(x, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
  }
  Block block = text[I];
  UNROLL for (int i = 0; i < 16; i++) block.words[i] ^= x[i] + start[i];
  out[I] = block;
}

KERNEL molecules(OUT(Force) forces, IN(uint) counts, IN(uint) neighbours, IN(Point) atoms, int n) {
  WITHIN(1, n);
  int count = counts[I];
  Point own = atoms[I];
  float fx = 0, fy = 0, fz = 0;
  for (int k = 0; k < count; k++) {
    Point other = atoms[neighbours[k * n + I]];
    float dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
    float square = dx * dx + dy * dy + dz * dz;
    if (square < 4.0f) {
      float inverse = 1.0f / square, sixth = inverse * inverse * inverse;
      float strength = other.w * inverse * sixth * (48.0f * sixth - 24.0f);
      fx += strength * dx, fy += strength * dy, fz += strength * dz;
    }
  }
  forces[I].x = fx, forces[I].y = fy, forces[I].z = fz;
}

KERNEL lookup(OUT(float) totals, IN(float) energies, IN(float) grids, IN(float) sections, IN(float) densities,
              int nuclides, int points, int n) {
  WITHIN(1, n);
  float energy = energies[I], sum = 0;
  for (int nuclide = 0; nuclide < nuclides; nuclide++) {
    // Every thread takes the same number of steps, and ends on an interval of the grid.
    int k = nuclide * points;
    for (int left = points - 1; left > 1; left -= left / 2) k += grids[k + left / 2] <= energy ? left / 2 : 0;
    float share = (energy - grids[k]) / (grids[k + 1] - grids[k]);
    sum += densities[nuclide] * (sections[k] + share * (sections[k + 1] - sections[k]));
  }
  totals[I] = sum;
}

KERNEL edits(OUT(uint) distances, IN(Read) reads, IN(uchar) reference, int len, int n) {
  WITHIN(1, n);
  uint row[33];
  Read own = reads[I];
  UNROLL for (int j = 0; j <= 32; j++) row[j] = j;
  for (int i = 0; i < len; i++) {
    uchar letter = reference[i];
    uint diagonal = row[0]++;
    UNROLL for (int j = 0; j < 32; j++) {
      uint replaced = diagonal + (own.letters[j] != letter);
      diagonal = row[j + 1];
      row[j + 1] = min(replaced, min(row[j], diagonal) + 1u);
    }
  }
  distances[I] = row[32];
}
