// Memory that torch has allocated for a tensor which Python has not seen yet.
#pragma once

#include "python/Torch.h"

MINIC10_BEGIN_NAMESPACE
namespace python {

class Block {
 public:
  /// Most tensors of a call are temporary, so small blocks are used again. Neither of these needs the GIL.
  static std::unique_ptr<Block> take(IntArrayRef sizes, IntArrayRef strides, ScalarType dtype, size_t nbytes);
  static void give_back(std::unique_ptr<Block> block);

  Block(const Block&) = delete;
  ~Block();

  void* data() const { return data_; }
  bool is_inference() const { return is_inference_; }
  /// Ends the block. The torch tensor has the geometry of `tensor`, or without one that of the allocation.
  Object into_tensor(const TensorImpl* tensor);

 private:
  Block(IntArrayRef sizes, IntArrayRef strides, ScalarType dtype, size_t nbytes, bool is_inference);
  void allocate();

  DimVector sizes_, strides_;
  ScalarType dtype_;
  bool is_inference_;
  size_t nbytes_, hash_;
  void* data_ = nullptr;
  TorchShim::Handle handle_ = nullptr;
  IValue object_;  // in place of the handle, for a torch without the shim
};

}  // namespace python
MINIC10_END_NAMESPACE
