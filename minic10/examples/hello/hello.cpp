// The same source builds against libtorch, or with: c++ hello.cpp $(pkg-config --cflags --libs minic10-torch)
#include <torch/torch.h>

#include <iostream>

int main() {
  const torch::Tensor t = torch::ones({2, 3}) * 2.5 + 1.0;
  std::cout << t << '\n' << t.sum() << '\n' << t.device() << ' ' << t.dtype() << '\n';
}
