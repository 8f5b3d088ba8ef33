// OpenBLAS on one thread, as the yardstick for matmul.
#include <cblas.h>

#include "serve.h"

int main() {
  constexpr int kSize = 1024;
  openblas_set_num_threads(1);
  std::vector<float> a(size_t{kSize} * kSize, 0.5F), b = a, c = a;
  BenchmarkServer server(1);
  server.add("matmul_1024", [&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, kSize, kSize, kSize, 1, a.data(), kSize, b.data(),
                kSize, 0, c.data(), kSize);
    return c[0];
  });
  server.serve();
}
