// Handles that borrow a tensor without touching its reference count. The tensor must outlive them.
#pragma once

#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE

class TensorRef {
 public:
  TensorRef(const TensorBase& tensor) : borrowed_(TensorImplPtr::reclaim(tensor.unsafeGetTensorImpl())) {}
  TensorRef(const TensorRef& other) : TensorRef(other.borrowed_) {}
  TensorRef& operator=(TensorRef other) noexcept {
    std::swap(borrowed_, other.borrowed_);
    return *this;
  }
  ~TensorRef() { borrowed_.unsafeReleaseTensorImpl(); }

  const Tensor& operator*() const& { return borrowed_; }
  const Tensor* operator->() const& { return &borrowed_; }

 private:
  Tensor borrowed_;
};

class OptionalTensorRef : public TensorRef {
 public:
  using TensorRef::TensorRef;
  OptionalTensorRef() : TensorRef(TensorBase()) {}

  bool has_value() const { return (*this)->defined(); }
  explicit operator bool() const { return has_value(); }
  const Tensor& getTensorRef() const& { return **this; }
};

inline MaybeOwned<Tensor> borrow_from_optional_tensor(const std::optional<Tensor>& tensor) {
  return tensor ? MaybeOwned<Tensor>::borrowed(*tensor) : MaybeOwned<Tensor>::owned(std::in_place);
}

MINIC10_END_NAMESPACE
