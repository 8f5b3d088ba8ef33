// A part of a matrix, as the decompositions pass it around.
#pragma once

#include <memory>

#include "cpu/Simd.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {

/// Borrows its elements. One of its steps is 1.
template <class T>
struct Block {
  T* data;
  int64_t rows, columns, row_step, column_step;

  static Block by_columns(T* data, int64_t rows, int64_t columns) { return {data, rows, columns, 1, rows}; }

  T& operator()(int64_t row, int64_t column) const { return *at(row, column); }
  T* at(int64_t row, int64_t column) const { return data + row * row_step + column * column_step; }
  bool empty() const { return rows == 0 || columns == 0; }
  Matrix<T> matrix() const { return {data, row_step, column_step}; }
  Block t() const { return {data, columns, rows, column_step, row_step}; }

  Block part(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {at(row, column), height, width, row_step, column_step};
  }
  Block from(int64_t row, int64_t column) const { return part(row, column, rows - row, columns - column); }
  Block top(int64_t height) const { return part(0, 0, height, columns); }
  Block left(int64_t width) const { return part(0, 0, rows, width); }
};

/// An uninitialised matrix with contiguous columns.
template <class T>
class Scratch : public Block<T> {
 public:
  Scratch(int64_t height, int64_t width)
      : Block<T>{nullptr, height, width, 1, height}, memory_(new T[height * width]) {
    this->data = memory_.get();
  }

 private:
  std::unique_ptr<T[]> memory_;
};

template <class T>
void multiply(Block<T> c, Update update, Block<T> a, Block<T> b);
template <class T>
void assign(Block<T> to, Block<T> from);
template <class T>
void set_identity(Block<T> block);
/// The columns must be contiguous.
template <class T>
void clear_above_diagonal(Block<T> block);
template <class T>
void clear_below_diagonal(Block<T> block);

}  // namespace cpu
MINIC10_END_NAMESPACE
