// The benchmark of autograd and linear algebra. It compiles against minic10 and against libtorch: training
// THREADS.
#include <torch/torch.h>

#include <thread>

#include "serve.h"

using torch::Tensor;

/// Forward, backward and update, for a classifier with one hidden layer.
static auto descent_step(int64_t examples, int64_t features, int64_t hidden) {
  const Tensor inputs = torch::randn({examples, features}), classes = torch::randint(10, {examples, 1});
  const Tensor first = (torch::randn({features, hidden}) / 20).requires_grad_(),
               bias = torch::zeros({hidden}).requires_grad_();
  const Tensor second = (torch::randn({hidden, 10}) / 20).requires_grad_();
  return [=] {
    Tensor loss =
        -torch::addmm(bias, inputs, first).relu().mm(second).log_softmax(1).gather(1, classes).mean();
    loss.backward();
    const torch::NoGradGuard no_grad;
    for (const Tensor& parameter : {first, bias, second}) {
      parameter.sub_(parameter.grad(), 1e-4);
      parameter.grad().zero_();
    }
    return loss;
  };
}

int main(int argc, char** argv) try {
  const int threads = argc > 1 ? std::stoi(argv[1]) : 1;
  torch::set_num_threads(threads);
  std::thread([] {}).join();  // glibc and libstdc++ skip atomics until a process has had a second thread
  BenchmarkServer server(threads);

  const Tensor start = torch::rand({6}).requires_grad_();
  const auto chain = [=](int pairs) {
    Tensor value = start;
    while (pairs-- > 0) value = value.sin() + start;
    return value.sum();
  };
  server.add("chain_100", [=] { return torch::autograd::grad({chain(50)}, {start}); });
  server.add("second_derivative_20", [=] {
    return torch::autograd::grad({torch::autograd::grad({chain(10)}, {start}, {}, true, true)[0].sum()},
                                 {start});
  });
  server.add("step_small", descent_step(16, 32, 32));
  server.add("step_large", descent_step(256, 784, 256));

  for (const int64_t size : {128, 512}) {
    const Tensor general = torch::randn({size, size}),
                 positive = general.mm(general.t()) / size + torch::eye(size);
    const std::string suffix = "_" + std::to_string(size);
    server.add("cholesky" + suffix, [=] { return torch::linalg_cholesky(positive); });
    server.add("solve" + suffix, [=] { return torch::linalg_solve(general, positive); });
    server.add("qr" + suffix, [=] { return torch::linalg_qr(general); });
    server.add("eigh" + suffix, [=] { return torch::linalg_eigh(positive); });
    server.add("svd" + suffix, [=] { return torch::linalg_svd(general); });
  }
  server.add("inv_1000_of_4", [stack = torch::randn({1000, 4, 4})] { return torch::linalg_inv(stack); });
  server.serve();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
