#pragma once

#include <gtest/gtest.h>
#include <torch/torch.h>

/// The message of the Error that `run` throws.
inline std::string message_of(minic10::function_ref<void()> run) {
  try {
    run();
  } catch (const minic10::Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

#define EXPECT_ERROR(expression, message) EXPECT_EQ(message_of([&] { (void)(expression); }), message)
#define EXPECT_TENSOR(actual, ...) EXPECT_EQ(minic10::str(actual), minic10::str(torch::tensor(__VA_ARGS__)))
