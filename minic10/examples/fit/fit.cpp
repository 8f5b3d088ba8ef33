// Fits a curve with a small network by gradient descent, and compares that with a polynomial from least
// squares.
#include <torch/torch.h>

#include <cstdio>

int main() try {
  torch::manual_seed(0);
  const auto x = torch::linspace(-2, 2, 64, torch::kDouble).unsqueeze(1);
  const auto y = (2 * x).sin() + 0.05 * torch::randn_like(x);

  const auto trainable = torch::dtype(torch::kDouble).requires_grad(true);
  const std::vector<torch::Tensor> weights{torch::randn({1, 8}, trainable), torch::randn({8}, trainable),
                                           torch::zeros({8, 1}, trainable)};
  for (int step = 0; step <= 2000; ++step) {
    const auto predicted = (x.mm(weights[0]) + weights[1]).tanh().mm(weights[2]);
    const auto loss = (predicted - y).square().mean();
    if (step % 500 == 0) std::printf("step %4d  loss %.5f\n", step, loss.item<double>());
    loss.backward();

    const torch::NoGradGuard no_grad;
    for (const auto& weight : weights) {
      weight.sub_(weight.grad(), 0.05);
      weight.mutable_grad().zero_();
    }
  }

  const auto powers = x.pow(torch::arange(6));
  const auto coefficients = std::get<0>(torch::linalg_lstsq(powers, y));
  std::printf("polynomial loss %.5f\n", torch::mse_loss(powers.mm(coefficients), y).item<double>());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
