#include "cpu/Bands.h"

#include <algorithm>
#include <cmath>
#include <limits>

MINIC10_BEGIN_NAMESPACE
namespace cpu {
namespace {

/// Takes (x, y) to (length, 0).
struct Rotation {
  Rotation(double x, double y) : length(std::sqrt(x * x + y * y)) {
    if (length < 1e-140) length = std::hypot(x, y);
    if (length == 0) return;
    length = std::copysign(length, x);
    c = x / length;
    s = y / length;
  }
  double length, c = 1, s = 0;
};

/// A stretch of the band without zeros outside the diagonal, read from either end. A sweep converges at its
/// end, and is most accurate when the small elements are there.
class Stretch {
 public:
  Stretch(Band& band, int64_t first, int64_t last, bool is_reversed)
      : band_(band), start_(is_reversed ? last : first), step_(is_reversed ? -1 : 1), last_(last - first) {}

  int64_t last() const { return last_; }
  bool is_reversed() const { return step_ < 0; }
  double& diagonal(int64_t i) const { return band_.diagonal[start_ + i * step_]; }
  double& outer(int64_t i) const { return band_.outer[start_ + i * step_ - is_reversed()]; }

  template <class T>
  void rotate(Block<T> vectors, int64_t i, const Rotation& rotation) const {
    if (vectors.rows == 0) return;
    const int64_t column = start_ + i * step_;
    simd().of<T>().rotate(vectors.at(0, column), vectors.at(0, column + step_), vectors.rows, T(rotation.c),
                          T(rotation.s));
  }

 private:
  Band& band_;
  int64_t start_, step_, last_;
};

/// The eigenvalue of [a b; b c] that is nearer to c.
double wilkinson_shift(double a, double b, double c) {
  if (b == 0) return c;
  const double half_gap = (a - c) / 2;
  return c - b * (b / (half_gap + std::copysign(std::hypot(half_gap, b), half_gap)));
}

template <class T>
void sweep_symmetric(const Stretch& band, Block<T> vectors) {
  const int64_t last = band.last();
  double x =
      band.diagonal(0) - wilkinson_shift(band.diagonal(last - 1), band.outer(last - 1), band.diagonal(last));
  double bulge = band.outer(0);
  for (int64_t i = 0; i < last; ++i) {
    const Rotation turn(x, bulge);
    if (i > 0) band.outer(i - 1) = turn.length;
    const double mixed = (band.diagonal(i + 1) - band.diagonal(i)) * turn.s + 2 * turn.c * band.outer(i);
    band.diagonal(i) += turn.s * mixed;
    band.diagonal(i + 1) -= turn.s * mixed;
    x = band.outer(i) = turn.c * mixed - band.outer(i);
    if (i + 1 < last) {
      bulge = turn.s * band.outer(i + 1);
      band.outer(i + 1) *= turn.c;
    }
    band.rotate(vectors, i, turn);
  }
}

/// The smaller singular value of [a b; 0 c].
double smaller_singular_value(double a, double b, double c) {
  const double larger =
      (std::hypot(std::abs(a) + std::abs(c), b) + std::hypot(std::abs(a) - std::abs(c), b)) / 2;
  return std::abs(a / larger * c);
}

/// Without a shift nothing is subtracted, so a tiny or zero element of the diagonal reaches the end unspoilt
/// (Demmel and Kahan).
template <class T>
void sweep_without_shift(const Stretch& band, Block<T> left, Block<T> right) {
  Rotation of_columns(1, 0), of_rows(1, 0);
  for (int64_t i = 0; i < band.last(); ++i) {
    of_columns = Rotation(band.diagonal(i) * of_columns.c, band.outer(i));
    if (i > 0) band.outer(i - 1) = of_rows.s * of_columns.length;
    of_rows = Rotation(of_rows.c * of_columns.length, band.diagonal(i + 1) * of_columns.s);
    band.diagonal(i) = of_rows.length;
    band.rotate(right, i, of_columns);
    band.rotate(left, i, of_rows);
  }
  const double corner = band.diagonal(band.last()) * of_columns.c;
  band.diagonal(band.last()) = corner * of_rows.c;
  band.outer(band.last() - 1) = corner * of_rows.s;
}

template <class T>
void sweep_bidiagonal(const Stretch& band, Block<T> left, Block<T> right) {
  // Read from the back, the band is that of the transposed matrix.
  if (band.is_reversed()) std::swap(left, right);
  const int64_t last = band.last();
  double smallest = INFINITY, largest = 0;
  for (int64_t i = 0; i <= last; ++i) {
    smallest = std::min(smallest, std::abs(band.diagonal(i)));
    largest = std::max({largest, std::abs(band.diagonal(i)), i < last ? std::abs(band.outer(i)) : 0});
  }
  if (smallest <= 1e-9 * largest) return sweep_without_shift(band, left, right);

  const double shift =
      smaller_singular_value(band.diagonal(last - 1), band.outer(last - 1), band.diagonal(last));
  double x = (band.diagonal(0) - shift) * (1 + shift / band.diagonal(0)), bulge = band.outer(0);
  for (int64_t i = 0; i < last; ++i) {
    const Rotation of_columns(x, bulge);
    if (i > 0) band.outer(i - 1) = of_columns.length;
    const double beside = of_columns.c * band.outer(i) - of_columns.s * band.diagonal(i),
                 next = of_columns.c * band.diagonal(i + 1);
    const Rotation of_rows(of_columns.c * band.diagonal(i) + of_columns.s * band.outer(i),
                           of_columns.s * band.diagonal(i + 1));
    band.diagonal(i) = of_rows.length;
    x = band.outer(i) = of_rows.c * beside + of_rows.s * next;
    band.diagonal(i + 1) = of_rows.c * next - of_rows.s * beside;
    if (i + 1 < last) {
      bulge = of_rows.s * band.outer(i + 1);
      band.outer(i + 1) *= of_rows.c;
    }
    band.rotate(right, i, of_columns);
    band.rotate(left, i, of_rows);
  }
}

template <class T, class Sweep>
bool sweep_until_diagonal(Band& band, const Sweep& sweep) {
  // Between equal values, the rounding of the sweep itself keeps an element from getting smaller than this.
  constexpr double kNoise = 4 * std::numeric_limits<double>::epsilon();
  constexpr double kPrecision = std::max<double>(std::numeric_limits<T>::epsilon() / 4, kNoise),
                   kNothing = 1e-100;
  const auto is_negligible = [&](int64_t i) {
    if (std::abs(band.outer[i]) >
        kPrecision * (std::abs(band.diagonal[i]) + std::abs(band.diagonal[i + 1])) + kNothing)
      return false;
    band.outer[i] = 0;
    return true;
  };
  const auto size = int64_t(band.diagonal.size());
  int64_t sweeps_left = 100 * size, previous_first = size;
  bool is_reversed = false;
  for (int64_t last = size - 1; last > 0;) {
    int64_t first = last;
    while (first > 0 && !is_negligible(first - 1)) --first;
    if (first == last) {
      --last;
      continue;
    }
    if (sweeps_left-- == 0) return false;
    // Turning round within a stretch would undo the progress at its end.
    if (last < previous_first) is_reversed = std::abs(band.diagonal[first]) < std::abs(band.diagonal[last]);
    previous_first = first;
    sweep(Stretch(band, first, last, is_reversed));
  }
  return true;
}

}  // namespace

template <class T>
bool diagonalise_symmetric(Band& band, Block<T> vectors) {
  return sweep_until_diagonal<T>(band, [&](const Stretch& stretch) { sweep_symmetric(stretch, vectors); });
}

template <class T>
bool diagonalise_bidiagonal(Band& band, Block<T> left, Block<T> right) {
  return sweep_until_diagonal<T>(band,
                                 [&](const Stretch& stretch) { sweep_bidiagonal(stretch, left, right); });
}

template bool diagonalise_symmetric(Band&, Block<float>);
template bool diagonalise_symmetric(Band&, Block<double>);
template bool diagonalise_bidiagonal(Band&, Block<float>, Block<float>);
template bool diagonalise_bidiagonal(Band&, Block<double>, Block<double>);

}  // namespace cpu
MINIC10_END_NAMESPACE
