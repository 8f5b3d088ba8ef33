// The losses of composites.txt.
#include "ops/Composites.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

constexpr int64_t kMeanReduction = 1;

int64_t class_dim(const Tensor& scores) { return scores.dim() == 1 ? 0 : 1; }

/// The scores, each times the weight of its class.
Tensor by_class(const Tensor& scores, const OptionalTensor& weight) {
  if (!Operand(weight)) return scores;
  MINIC10_CHECK(weight->dim() == 1 && weight->numel() == scores.size(class_dim(scores)), "weights of shape ",
                weight->sizes(), " do not suit scores of shape ", scores.sizes());
  DimVector sizes(scores.dim(), 1);
  sizes[class_dim(scores)] = -1;
  return scores * weight->view(sizes);
}

void require_same_shape(const Tensor& input, const Tensor& target) {
  MINIC10_CHECK(input.is_same_size(target), "the target has shape ", target.sizes(), ", and the input ",
                input.sizes());
}

}  // namespace

Tensor reduced(const Tensor& losses, int64_t reduction) {
  MINIC10_CHECK(reduction >= 0 && reduction <= 2, "the reduction is ", reduction, ", not None, Mean or Sum");
  if (reduction == 0) return losses;
  return reduction == kMeanReduction ? losses.mean() : losses.sum();
}

Tensor weighted(const Tensor& losses, const OptionalTensor& weight) {
  return Operand(weight) ? losses * *weight : losses;
}

// As in libtorch, a logarithm stops at -100, and the slope at 1e12 times the error.
Tensor binary_entropy(const Tensor& probabilities, const Tensor& target) {
  require_same_shape(probabilities, target);
  require_same_dtype(probabilities, target);
  for (const Tensor& values : {probabilities, target})
    MINIC10_CHECK(((values >= 0) & (values <= 1)).all().item<bool>(), "all elements must be between 0 and 1");
  constexpr double kSmallest = 1e-12F;
  const Tensor fixed = probabilities.detach(), is_extreme = fixed * rsub(fixed, 1) < kSmallest;
  const Tensor chance = where(is_extreme, fixed, probabilities);
  const Tensor slope = where(is_extreme, (fixed - target.detach()) / kSmallest, 0);
  return (target - 1) * (-chance).log1p().clamp_min(-100) - target * chance.log().clamp_min(-100) +
         (probabilities - fixed) * slope;
}

Tensor binary_entropy_of_logits(const Tensor& logits, const Tensor& target,
                                const OptionalTensor& positive_weight) {
  Tensor surprise = logaddexp(-logits, logits.new_zeros({}));
  if (Operand(positive_weight)) surprise = surprise * ((*positive_weight - 1) * target + 1);
  return rsub(target, 1) * logits + surprise;
}

Tensor huber(const Tensor& errors, double delta) {
  MINIC10_CHECK(delta > 0, "the threshold must be positive, not ", delta);
  const Tensor size = errors.abs();
  const Tensor is_small = size < delta;
  // The branch that is not taken must stay finite, or its gradient of zero would become NaN.
  return where(is_small, where(is_small, errors, 0).square() / 2, (size - delta / 2) * delta);
}

Tensor class_loss(const Tensor& log_probabilities, const Tensor& target, const OptionalTensor& weight,
                  int64_t reduction, int64_t ignored, double smoothing) {
  MINIC10_CHECK(log_probabilities.dim() > 0, "the input has no dim for the classes");
  MINIC10_CHECK(target.scalar_type() == kLong || target.scalar_type() == kByte,
                "the target must be Long, not ", target.scalar_type());
  const int64_t dim = class_dim(log_probabilities);
  const Tensor given = dim == 0 ? target.squeeze().to(kLong) : target.to(kLong);
  const Tensor is_ignored = given == ignored, classes = given.masked_fill(is_ignored, 0);
  const Tensor scores = by_class(log_probabilities, weight);
  require_same_shape(scores.select(dim, 0), classes);

  Tensor losses = -scores.gather(dim, classes.unsqueeze(dim)).squeeze(dim);
  if (smoothing > 0) losses = losses * (1 - smoothing) - scores.mean(dim) * smoothing;
  losses = losses.masked_fill(is_ignored, 0);
  if (reduction != kMeanReduction) return reduced(losses, reduction);
  const Tensor shares = Operand(weight) ? weight->take(classes) : ones_like(losses);
  return losses.sum() / shares.masked_fill(is_ignored, 0).sum();
}

Tensor cross_entropy(const Tensor& logits, const Tensor& target, const OptionalTensor& weight,
                     int64_t reduction, int64_t ignored, double smoothing) {
  MINIC10_CHECK(smoothing <= 1, "label_smoothing is ", smoothing, ", which is above 1");
  const int64_t dim = class_dim(logits);
  const Tensor log_probabilities = logits.log_softmax(dim);
  if (!logits.is_same_size(target))
    return class_loss(log_probabilities, target, weight, reduction, ignored, smoothing);

  MINIC10_CHECK(target.is_floating_point() && ignored < 0,
                "a target of probabilities must be floating-point, and has no ignore_index");
  Tensor chances = target;
  if (smoothing > 0) chances = target * (1 - smoothing) + smoothing / double(logits.size(dim));
  return reduced(-(by_class(log_probabilities, weight) * chances).sum(dim), reduction);
}

}  // namespace ops
MINIC10_END_NAMESPACE
