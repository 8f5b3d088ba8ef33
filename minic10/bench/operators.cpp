// The operator benchmark. It compiles against minic10 and against libtorch: operators THREADS.
#include <torch/torch.h>

#include <thread>

#include "serve.h"

int main(int argc, char** argv) try {
  const int threads = argc > 1 ? std::stoi(argv[1]) : 1;
  torch::set_num_threads(threads);
  std::thread([] {}).join();  // glibc and libstdc++ skip atomics until a process has had a second thread
  BenchmarkServer server(threads);

  const auto small = torch::rand({2, 3}), other = torch::rand({2, 3});
  server.add("empty_6", [] { return torch::empty({2, 3}); });
  server.add("transpose", [=] { return small.transpose(0, 1); });
  server.add("slice", [=] { return small.slice(1, 0, 2); });
  server.add("add_6", [=] { return small + other; });
  server.add("scale_6", [=] { return small * 2; });
  server.add("clone_6", [=] { return small.clone(); });
  server.add("sum_6", [=] { return small.sum(1); });

  const auto a = torch::rand({1024, 1024}), b = torch::rand({1024, 1024}), large = torch::rand({2048, 2048});
  const auto rows = torch::randperm(1024), mask = a > 0.5;
  server.add("add_1M", [=] { return a + b; });
  server.add("add_1M_broadcast", [=, row = b[0]] { return a + row; });
  server.add("add_1M_transposed", [=] { return a + b.t(); });
  server.add("scale_1M", [=] { return a * 2; });
  server.add("compare_1M", [=] { return a > b; });
  server.add("where_1M", [=] { return torch::where(mask, a, b); });
  server.add("contiguous_4M_transposed", [=] { return large.t().contiguous(); });
  server.add("sum_1M", [=] { return a.sum(); });
  server.add("sum_1M_dim0", [=] { return a.sum(0); });
  server.add("sum_1M_dim1", [=] { return a.sum(1); });
  server.add("max_1M", [=] { return a.max(); });
  server.add("argmax_1M_dim1", [=] { return a.argmax(1); });
  server.add("exp_1M", [=] { return a.exp(); });
  server.add("tanh_1M", [=] { return a.tanh(); });
  server.add("sin_1M", [=] { return a.sin(); });
  server.add("softmax_1M", [=] { return a.softmax(1); });
  server.add("index_select_1M", [=] { return a.index_select(0, rows); });
  server.add("sort_64K", [values = a.view(-1).slice(0, 0, 65536)] { return values.sort(); });
  for (const int64_t size : {64, 512, 1024})
    server.add(
        "matmul_" + std::to_string(size),
        [x = torch::rand({size, size}), y = torch::rand({size, size})] { return torch::matmul(x, y); });
  server.serve();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
