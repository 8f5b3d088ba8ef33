// einsum and tensordot. Every dimension gets a label, and two operands at a time become one batched product.
#include <cctype>

#include "ops/Composites.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

/// A letter, or for a dimension under the ellipsis its negative place from the right.
using Labels = std::vector<int64_t>;

bool contains(const Labels& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

Labels concatenated(std::initializer_list<Labels> lists) {
  Labels all;
  for (const Labels& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

struct Term {
  Tensor tensor;
  Labels labels;

  int64_t dim_of(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
  int64_t size_of(int64_t label) const { return tensor.size(dim_of(label)); }
  int64_t count_of(const Labels& group) const {
    int64_t count = 1;
    for (const int64_t label : group) count *= size_of(label);
    return count;
  }
  Tensor in_order(const Labels& order) const {
    DimVector dims;
    for (const int64_t label : order) dims.push_back(dim_of(label));
    return tensor.permute(dims);
  }

  void sum_over(int64_t label) {
    tensor = tensor.sum(dim_of(label));
    std::erase(labels, label);
  }
  void sum_all_but(const Labels& kept) {
    for (const int64_t label : Labels(labels))
      if (!contains(kept, label)) sum_over(label);
  }
  void widen(int64_t label, int64_t size) {
    DimVector sizes(tensor.sizes());
    sizes[dim_of(label)] = size;
    tensor = tensor.expand(sizes);
  }
  /// A label that stands twice means the diagonal.
  void take_diagonals() {
    for (int64_t d = 0; d < int64_t(labels.size());) {
      const int64_t first = dim_of(labels[d]);
      if (first == d) {
        ++d;
        continue;
      }
      MINIC10_CHECK(tensor.size(first) == tensor.size(d), "a repeated subscript has two sizes in shape ",
                    tensor.sizes());
      tensor = tensor.diagonal(0, first, d).movedim(-1, first);
      labels.erase(labels.begin() + d);
    }
  }
};

/// Multiplies the two, and sums over the labels that they share and that are not `kept`.
Term contract(Term a, Term b, const Labels& kept) {
  a.sum_all_but(concatenated({kept, b.labels}));
  b.sum_all_but(concatenated({kept, a.labels}));
  Labels batch, rows, summed, columns;
  for (const int64_t label : a.labels) {
    if (!contains(b.labels, label)) {
      rows.push_back(label);
      continue;
    }
    if (a.size_of(label) == 1) a.widen(label, b.size_of(label));
    if (b.size_of(label) == 1) b.widen(label, a.size_of(label));
    MINIC10_CHECK(a.size_of(label) == b.size_of(label), "cannot pair a dim of size ", a.size_of(label),
                  " with one of size ", b.size_of(label));
    (contains(kept, label) ? batch : summed).push_back(label);
  }
  for (const int64_t label : b.labels)
    if (!contains(a.labels, label)) columns.push_back(label);

  const int64_t count = a.count_of(batch), depth = a.count_of(summed);
  const Tensor left =
      a.in_order(concatenated({batch, rows, summed})).reshape({count, a.count_of(rows), depth});
  const Tensor right =
      b.in_order(concatenated({batch, summed, columns})).reshape({count, depth, b.count_of(columns)});
  const Labels labels = concatenated({batch, rows, columns});
  DimVector sizes;
  for (const int64_t label : labels) sizes.push_back((contains(columns, label) ? b : a).size_of(label));
  return {(summed.empty() ? left * right : left.bmm(right)).reshape(sizes), labels};
}

constexpr std::string_view kEllipsis = "...";

Labels read_subscripts(std::string_view text, int64_t ellipsis_rank) {
  Labels labels;
  const size_t ellipsis = text.find(kEllipsis);
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t place = -ellipsis_rank; place < 0; ++place) labels.push_back(place);
      i += kEllipsis.size() - 1;
      continue;
    }
    MINIC10_CHECK(std::isalpha(uint8_t(text[i])), "cannot read the subscripts \"", text, '"');
    labels.push_back(uint8_t(text[i]));
  }
  return labels;
}

std::vector<Term> read_operands(std::string_view text, TensorList tensors) {
  const size_t count = std::ranges::count(text, ',') + 1;
  MINIC10_CHECK(count == tensors.size(), "the equation has ", count, " operands, and the call ",
                tensors.size());
  std::vector<Term> terms;
  for (const Tensor& tensor : tensors) {
    const std::string_view own = text.substr(0, text.find(','));
    text.remove_prefix(std::min(own.size() + 1, text.size()));
    terms.push_back(
        {tensor, read_subscripts(own, tensor.dim() - int64_t(own.size()) + int64_t(kEllipsis.size()))});
    MINIC10_CHECK(int64_t(terms.back().labels.size()) == tensor.dim(), "the subscripts \"", own,
                  "\" do not suit shape ", tensor.sizes());
  }
  return terms;
}

/// Without an arrow, the result has the ellipsis and then the letters that stand once, in alphabetical order.
Labels read_result(std::optional<std::string_view> text, const std::vector<Term>& terms) {
  Labels all;
  for (const Term& term : terms) all = concatenated({all, term.labels});
  std::ranges::sort(all);
  const int64_t ellipsis_rank = all.empty() ? 0 : std::max<int64_t>(-all[0], 0);
  Labels result = read_subscripts(text.value_or(kEllipsis), ellipsis_rank);
  for (const int64_t label : all)
    if (!text && label > 0 && std::ranges::count(all, label) == 1) result.push_back(label);
  for (const int64_t label : result)
    MINIC10_CHECK(contains(all, label) && std::ranges::count(result, label) == 1, "the result's subscript ",
                  char(label), " stands twice, or in no operand");
  return result;
}

}  // namespace

Tensor summed_product(std::string_view equation, TensorList tensors) {
  std::string compact(equation);
  std::erase(compact, ' ');
  const std::string_view text = compact;
  const size_t arrow = text.find("->");
  std::vector<Term> terms = read_operands(text.substr(0, arrow), tensors);
  const Labels wanted =
      read_result(arrow == text.npos ? std::nullopt : std::optional(text.substr(arrow + 2)), terms);

  for (Term& term : terms) term.take_diagonals();
  Term product = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    Labels kept = wanted;
    for (size_t later = i + 1; later < terms.size(); ++later)
      kept = concatenated({kept, terms[later].labels});
    product = contract(product, terms[i], kept);
  }
  product.sum_all_but(wanted);
  return product.in_order(wanted);
}

Tensor contracted_dims(const Tensor& a, const Tensor& b, IntArrayRef a_dims, IntArrayRef b_dims) {
  MINIC10_CHECK(a_dims.size() == b_dims.size(), "cannot pair dims ", a_dims, " with ", b_dims);
  require_same_dtype(a, b);
  const auto a_is_summed = dim_mask(a_dims, a.dim()), b_is_summed = dim_mask(b_dims, b.dim());
  Term left{a, {}}, right{b, {}};
  Labels kept;
  for (int64_t d = 0; d < a.dim() + b.dim(); ++d) {
    (d < a.dim() ? left : right).labels.push_back(d);
    if (!(d < a.dim() ? a_is_summed[d] : b_is_summed[d - a.dim()])) kept.push_back(d);
  }
  for (size_t i = 0; i < a_dims.size(); ++i)
    right.labels[maybe_wrap_dim(b_dims[i], b.dim(), false)] = maybe_wrap_dim(a_dims[i], a.dim(), false);
  return contract(left, right, kept).tensor;
}

}  // namespace ops
MINIC10_END_NAMESPACE
