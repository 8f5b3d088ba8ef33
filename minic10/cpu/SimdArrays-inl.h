// Loops over contiguous arrays. Simd.cpp includes this once for each target.

template <class T>
using Whole = hn::ScalableTag<T>;
template <class T>
constexpr int64_t kLanes = hn::MaxLanes(Whole<T>());

// The last elements go through a padded vector, so a result never depends on its place in the array.
template <class T>
HWY_INLINE auto load_partial(const T* from, int64_t count, T padding) {
#if HWY_TARGET == HWY_AVX3
  const auto mask = hn::FirstN(Whole<T>(), count);
  return hn::IfThenElse(mask, hn::MaskedLoad(mask, Whole<T>(), from), hn::Set(Whole<T>(), padding));
#else
  HWY_ALIGN T lanes[kLanes<T>];
  hn::Store(hn::Set(Whole<T>(), padding), Whole<T>(), lanes);
  std::memcpy(lanes, from, count * sizeof(T));
  return hn::Load(Whole<T>(), lanes);
#endif
}

template <class T, class V>
HWY_INLINE void store_partial(V vector, T* to, int64_t count) {
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(vector, hn::FirstN(Whole<T>(), count), Whole<T>(), to);
#else
  HWY_ALIGN T lanes[kLanes<T>];
  hn::Store(vector, Whole<T>(), lanes);
  std::memcpy(to, lanes, count * sizeof(T));
#endif
}

template <class T>
constexpr int64_t kPerCacheLine = HWY_MAX(int64_t{kCpuAlignment / sizeof(T)}, kLanes<T>);

inline constexpr int64_t kBytesAhead = 2048;

/// The hardware's own prefetcher stops at the end of each page.
template <class T>
HWY_INLINE void prefetch_ahead(const T* place) {
  __builtin_prefetch(reinterpret_cast<const char*>(place) + kBytesAhead);
}

/// AMD's CPUs do from Zen 5 on, the first with this instruction. Hints only slow their simplest loops down.
HWY_INLINE bool foresees_long_arrays() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect");
#else
  return false;
#endif
}

template <class T, class F>
void unary(void* result, const void* const* inputs, int64_t count) {
  const Whole<T> d;
  T* out = static_cast<T*>(result);
  const T* in = static_cast<const T*>(inputs[0]);
  int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    prefetch_ahead(in + i);
    prefetch_ahead(out + i);
    hn::StoreU(F::of(d, hn::LoadU(d, in + i)), d, out + i);
  }
  if (i < count) store_partial(F::of(d, load_partial(in + i, count - i, T(1))), out + i, count - i);
}

template <class T, class F>
void binary(void* result, const void* const* inputs, int64_t count) {
  const Whole<T> d;
  const hn::CappedTag<T, 1> one;
  T* out = static_cast<T*>(result);
  const T *a = static_cast<const T*>(inputs[0]), *b = static_cast<const T*>(inputs[1]);
  int64_t i = 0;
  const auto compute = [&](int64_t at) HWY_ATTR {
    hn::StoreU(F::of(hn::LoadU(d, a + at), hn::LoadU(d, b + at)), d, out + at);
  };
  // What follows a short array is seldom the next to be used.
  const int64_t prefetched = count * int64_t{sizeof(T)} > kBytesAhead && !foresees_long_arrays() ? count : 0;
  HWY_UNROLL(2)
  for (; i + kPerCacheLine<T> <= prefetched; i += kPerCacheLine<T>) {
    prefetch_ahead(a + i);
    prefetch_ahead(b + i);
    prefetch_ahead(out + i);
    HWY_UNROLL(4)
    for (int64_t lane = 0; lane < kPerCacheLine<T>; lane += kLanes<T>) compute(i + lane);
  }
  HWY_UNROLL(4)
  for (; i + kLanes<T> <= count; i += kLanes<T>) compute(i);
  for (; i < count; ++i) hn::StoreU(F::of(hn::LoadU(one, a + i), hn::LoadU(one, b + i)), one, out + i);
}

/// The sum of a[i], or of a[i] * b[i]. Four accumulators hide the latency of an addition.
template <class T, bool Multiply>
HWY_INLINE T accumulate(const T* a, const T* b, int64_t count) {
  const Whole<T> d;
  hn::Vec<Whole<T>> sums[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  int64_t i = 0;
  const auto add = [&](int which) HWY_ATTR {
    const int64_t at = i + which * kLanes<T>;
    sums[which] = Multiply ? hn::MulAdd(hn::LoadU(d, a + at), hn::LoadU(d, b + at), sums[which])
                           : hn::Add(hn::LoadU(d, a + at), sums[which]);
  };
  for (; i + 4 * kLanes<T> <= count; i += 4 * kLanes<T>) {
    for (int64_t line = 0; !Multiply && line < 4 * kLanes<T>; line += kPerCacheLine<T>)
      prefetch_ahead(a + i + line);
    add(0), add(1), add(2), add(3);
  }
  for (; i + kLanes<T> <= count; i += kLanes<T>) add(0);
  T total = hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]))));
  for (; i < count; ++i) total += Multiply ? a[i] * b[i] : a[i];
  return total;
}

// Short blocks added up in double keep the error from growing with the length.
template <class T, bool Multiply>
HWY_INLINE double accumulate_in_blocks(const T* a, const T* b, int64_t count) {
  constexpr int64_t kBlock = 256 * kLanes<T>;
  double total = 0;
  for (int64_t i = 0; i < count; i += kBlock)
    total += accumulate<T, Multiply>(a + i, b + i, HWY_MIN(kBlock, count - i));
  return total;
}

template <class T>
double sum(const T* values, int64_t count) {
  return accumulate_in_blocks<T, false>(values, values, count);
}

template <class T>
T dot(const T* a, const T* b, int64_t count) {
  return T(accumulate_in_blocks<T, true>(a, b, count));
}

/// The extreme of a block, or NaN if it has one. `count` is at least one vector; the last one overlaps.
template <class T, bool Largest>
HWY_INLINE T extreme_of_block(const T* values, int64_t count) {
  const Whole<T> d;
  const auto better = [](auto a, auto b) HWY_ATTR { return Largest ? hn::Max(a, b) : hn::Min(a, b); };
  auto even = hn::LoadU(d, values + count - kLanes<T>),
       odd = hn::LoadU(d, values + HWY_MAX(count - 2 * kLanes<T>, 0));
  auto all_numbers = hn::And(hn::Eq(even, even), hn::Eq(odd, odd));
  for (int64_t i = 0; i + 2 * kLanes<T> <= count; i += 2 * kLanes<T>) {
    const auto a = hn::LoadU(d, values + i), b = hn::LoadU(d, values + i + kLanes<T>);
    even = better(even, a);
    odd = better(odd, b);
    all_numbers = hn::And(all_numbers, hn::And(hn::Eq(a, a), hn::Eq(b, b)));
  }
  if (!hn::AllTrue(d, all_numbers)) return std::numeric_limits<T>::quiet_NaN();
  return hn::GetLane(Largest ? hn::MaxOfLanes(d, better(even, odd)) : hn::MinOfLanes(d, better(even, odd)));
}

// Finds the block that holds the extreme with vectors, and then looks through that block alone.
template <class T>
int64_t find_extreme(const T* values, int64_t count, bool largest) {
  constexpr int64_t kBlock = 16 * kLanes<T>;
  int64_t position = 0;
  T best = values[0];
  for (int64_t i = 0, length = 0; i < count && !std::isnan(best); i += length) {
    length = count - i < kLanes<T> ? 1 : HWY_MIN(kBlock, count - i);
    const T found = length < kLanes<T> ? values[i]
                    : largest          ? extreme_of_block<T, true>(values + i, length)
                                       : extreme_of_block<T, false>(values + i, length);
    if (largest ? found <= best : found >= best) continue;
    best = found;
    position = i;
  }
  while (position + 1 < count && values[position] != best && !std::isnan(values[position])) ++position;
  return position;
}

template <class T, int Rows>
HWY_INLINE void add_rows(T* totals, const T* rows, int64_t columns, int64_t stride) {
  const Whole<T> d;
  int64_t j = 0;
  for (; j + kLanes<T> <= columns; j += kLanes<T>) {
    auto total = hn::LoadU(d, totals + j);
    HWY_UNROLL(4)
    for (int row = 0; row < Rows; ++row) total = hn::Add(total, hn::LoadU(d, rows + row * stride + j));
    hn::StoreU(total, d, totals + j);
  }
  for (; j < columns; ++j)
    for (int row = 0; row < Rows; ++row) totals[j] += rows[row * stride + j];
}

template <class T>
void sum_rows(T* totals, const T* rows, int64_t count, int64_t columns, int64_t stride) {
  std::memset(totals, 0, columns * sizeof(T));
  int64_t row = 0;
  for (; row + 4 <= count; row += 4) add_rows<T, 4>(totals, rows + row * stride, columns, stride);
  for (; row < count; ++row) add_rows<T, 1>(totals, rows + row * stride, columns, stride);
}

// A NaN may get lost in the maximum, but it reaches the sum, and so every result.
template <class T>
void softmax(T* out, const T* in, int64_t count, bool logarithm) {
  const Whole<T> d;
  const int64_t whole = count - count % kLanes<T>, rest = count - whole;
  const auto tail = load_partial(in + whole, rest, -std::numeric_limits<T>::infinity());
  auto largest = tail;
  int64_t seen = 0;
  for (; seen + 2 * kLanes<T> <= whole; seen += 2 * kLanes<T>)
    largest = hn::Max(largest, hn::Max(hn::LoadU(d, in + seen), hn::LoadU(d, in + seen + kLanes<T>)));
  if (seen < whole) largest = hn::Max(largest, hn::LoadU(d, in + seen));
  largest = hn::MaxOfLanes(d, largest);

  for (int64_t i = 0; i < whole; i += kLanes<T>) {
    __builtin_prefetch(in + count + i);  // the next line, whose maximum would otherwise wait for memory
    hn::StoreU(Exp::of(d, hn::Sub(hn::LoadU(d, in + i), largest)), d, out + i);
  }
  // The padding would underflow, which some CPUs take long over.
  const auto shifted_tail = hn::IfThenElseZero(hn::FirstN(d, rest), hn::Sub(tail, largest));
  double total = sum(out, whole);
  if (rest > 0) {
    const auto last = hn::IfThenElseZero(hn::FirstN(d, rest), Exp::of(d, shifted_tail));
    store_partial(last, out + whole, rest);
    total += hn::GetLane(hn::SumOfLanes(d, last));
  }

  if (logarithm) {
    const T shift = hn::GetLane(largest), log_total = T(std::log(total));
    for (int64_t i = 0; i < count; ++i) out[i] = in[i] - shift - log_total;
  } else {
    const T scale = T(1 / total);
    for (int64_t i = 0; i < count; ++i) out[i] *= scale;
  }
}
