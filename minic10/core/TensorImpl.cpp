#include <minic10/core/Host.h>
#include <minic10/core/TensorBase.h>

#include <algorithm>
#include <cstring>

#include "core/History.h"
#include "core/ThreadLocals.h"

MINIC10_BEGIN_NAMESPACE

TensorImpl::TensorImpl(Storage storage, DispatchKeySet keys, TypeMeta dtype)
    : storage_(std::move(storage)), keys_(keys), dtype_(dtype) {
  if (storage_) device_ = storage_.device();
  set_sizes_contiguous({0});
}

MINIC10_INLINE_CALLEES TensorImpl::TensorImpl(Storage storage, ScalarType dtype, IntArrayRef sizes)
    : storage_(std::move(storage)),
      keys_(dispatch_key_of(storage_.device_type())),
      device_(storage_.device()),
      dtype_(dtype) {
  store_contiguous(sizes);
}

TensorImpl::TensorImpl(SameView, const TensorImpl& base)
    : storage_(base.storage_),
      offset_(base.offset_),
      numel_(base.numel_),
      keys_(base.keys_),
      device_(base.device_),
      dtype_(base.dtype_),
      contiguous_(base.contiguous_) {
  set_rank(base.rank_);
  if (MINIC10_LIKELY(rank_ <= kInlineRank))
    std::memcpy(inline_geometry_, base.inline_geometry_, sizeof inline_geometry_);
  else
    std::copy_n(base.geometry_, 2 * size_t{rank_}, geometry_);
  if (MINIC10_UNLIKELY(base.flags_ & kHasOwnCounter)) {
    ensure_history().counter = base.history_->counter;
    flags_ = kHasOwnCounter;
  }
  if (MINIC10_LIKELY(!storage_traits())) return;
  const detail::ThreadState state = detail::effective_state();
  origin_ = base.origin_ & ~kIsTheAttachedTensor;
  if (!state.grad_enabled) origin_ |= kViewWithoutGrad;
  if (!state.tracks_views_and_writes) origin_ |= kUntrackedView;
}

void TensorImpl::attach(Storage storage, ScalarType dtype) {
  storage_ = std::move(storage);
  mark_attached(dtype);
}

void TensorImpl::mark_attached(ScalarType dtype) {
  device_ = storage_.device();
  keys_ = DispatchKeySet(dispatch_key_of(device_.type()));
  dtype_ = dtype;
  origin_ = kIsTheAttachedTensor;
}

MINIC10_INLINE_CALLEES TensorImpl::~TensorImpl() {
  if (geometry_ != inline_geometry_) delete[] geometry_;
  storage_.recycle();
}

void* TensorImpl::operator new(size_t size) {
  if (MINIC10_UNLIKELY(size != sizeof(TensorImpl))) return ::operator new(size);
  return detail::thread_locals().tensors.take(size);
}

void TensorImpl::operator delete(void* block, size_t size) {
  if (MINIC10_UNLIKELY(size != sizeof(TensorImpl))) return ::operator delete(block);
  detail::thread_locals().tensors.give_back(block);
}

MINIC10_INLINE_CALLEES TensorImpl* TensorImpl::new_with_storage(IntArrayRef sizes, ScalarType dtype,
                                                                size_t nbytes, DeviceType device) {
  const detail::ThreadState& state = detail::thread_locals().state;
  intrusive_ptr<StorageImpl> storage = StorageImpl::allocate(nbytes, device);
  if (MINIC10_UNLIKELY(state.inference) && state.caller != detail::Caller::Torch && !state.is_helper)
    storage->set_traits(StorageImpl::kInference);
  return new TensorImpl(std::move(storage), dtype, sizes);
}

void TensorImpl::release_resources() {
  storage_ = Storage();
  base_.reset();
  history_.reset();
}

detail::History& TensorImpl::ensure_history() {
  if (!history_) history_ = std::make_unique<detail::History>();
  return *history_;
}

MINIC10_INLINE_CALLEES TensorImpl* TensorImpl::new_view_of(TensorImpl& source) {
  auto* view = new TensorImpl(SameView(), source);
  view->become_view_of(source);
  return view;
}

void TensorImpl::become_view_of(TensorImpl& source) {
  const detail::ThreadState& state = detail::thread_locals().state;
  // torch keeps track of the views of its tensors, and nobody of those of an inference tensor.
  if (storage_traits() || state.caller == detail::Caller::Torch || !state.tracks_views_and_writes) return;
  TensorImpl* base = source.base_ ? source.base_.get() : &source;
  detail::RefCounts::add(base, detail::RefCounts::kStrong);
  base_ = intrusive_ptr<TensorImpl>::reclaim(base);
  set_view_kind(state.grad_enabled && !state.inference ? source.view_kind() : ViewKind::WithoutGrad);
  mark_history_current();
}

void TensorImpl::use_own_counter(uint32_t version) {
  ensure_history().counter = std::make_shared<std::atomic<uint32_t>>(version);
  flags_ |= kHasOwnCounter;
}

uint32_t TensorImpl::own_version() const { return history_->counter->load(std::memory_order_relaxed); }

void TensorImpl::bump_own_version() const {
  history_->counter->fetch_add(1, std::memory_order_relaxed);
  if (StorageOwner* owner = storage_.unsafeGetStorageImpl()->owner()) owner->on_write();
}

inline void TensorImpl::set_rank(size_t rank) {
  if (MINIC10_UNLIKELY(rank != rank_ && std::max<size_t>(rank, rank_) > kInlineRank)) {
    int64_t* geometry = rank > kInlineRank ? new int64_t[2 * rank] : inline_geometry_;
    if (geometry_ != inline_geometry_) delete[] geometry_;
    geometry_ = geometry;
  }
  rank_ = uint32_t(rank);
}

void TensorImpl::set_sizes_contiguous(IntArrayRef sizes) {
  set_sizes_and_strides(sizes, contiguous_strides(sizes));
}

inline void TensorImpl::store_contiguous(IntArrayRef sizes) {
  set_rank(sizes.size());
  int64_t step = 1, count = 1;
  for (size_t d = rank_; d-- > 0;) {
    const int64_t size = sizes[d];
    geometry_[d] = size;
    geometry_[rank_ + d] = step;
    step *= std::max<int64_t>(size, 1);
    count *= size;
  }
  numel_ = count;
}

void TensorImpl::store_geometry(IntArrayRef sizes, IntArrayRef strides) {
  set_rank(sizes.size());
  for (size_t d = 0; d < rank_; ++d) {
    geometry_[d] = sizes[d];
    geometry_[rank_ + d] = strides[d];
  }
  refresh();
}

void TensorImpl::set_sizes_and_strides(IntArrayRef sizes, IntArrayRef strides) {
  MINIC10_CHECK(sizes.size() == strides.size(), "shape ", sizes, " and strides ", strides,
                " differ in length");
  // The arguments may point into this tensor's own geometry.
  store_geometry(DimVector(sizes), DimVector(strides));
  report_geometry();
}

void TensorImpl::follow(IntArrayRef new_sizes, IntArrayRef new_strides, int64_t offset) {
  // Other threads may be reading, so nothing is written without need.
  if (sizes() != new_sizes || strides() != new_strides) store_geometry(new_sizes, new_strides);
  if (offset_ != offset) offset_ = offset;
}

void TensorImpl::restride_in_torch() {
  if (storage_traits() & StorageImpl::kUnseen) return;  // its torch tensor is yet to be made
  const TensorBase self(TensorImplPtr::reclaim_copy(this));
  detail::installed_host->ask(detail::HostRequest::restride, {self, sizes(), strides(), offset_});
}

bool TensorImpl::is_channels_last(MemoryFormat format) const {
  if (format == MemoryFormat::Preserve) return contiguous_;
  if (rank_ != (format == MemoryFormat::ChannelsLast ? 4 : 5)) return false;
  const DimVector wanted = contiguous_strides(sizes(), format);
  for (size_t d = 0; d < rank_; ++d)
    if (sizes()[d] != 1 && strides()[d] != wanted[d]) return false;
  return true;
}

bool TensorImpl::is_non_overlapping_and_dense() const {
  if (contiguous_) return true;
  // Grow a dense block by whichever dimension steps exactly over it.
  for (int64_t block = 1; block < numel_;) {
    size_t d = 0;
    while (d < rank_ && (sizes()[d] == 1 || strides()[d] != block)) ++d;
    if (d == rank_) return false;
    block *= sizes()[d];
  }
  return true;
}

UndefinedTensorImpl::UndefinedTensorImpl() : TensorImpl(Storage(), DispatchKeySet(), TypeMeta()) {}
// First among static constructors, also when linked statically.
__attribute__((init_priority(101))) UndefinedTensorImpl UndefinedTensorImpl::singleton_;

namespace {

/// Whether the strides grow from the channels through the last dimension to the first, gaps allowed. Where
/// sizes of 1 leave both readings open, libtorch chooses the contiguous one.
bool has_channels_innermost(IntArrayRef sizes, IntArrayRef strides) {
  if (strides[1] == 0) return false;
  int64_t reach = 0;
  const auto steps_outward = [&](size_t d) {
    if (sizes[d] == 0 || strides[d] < reach) return false;
    reach = strides[d] * sizes[d];
    return true;
  };
  if (!steps_outward(1)) return false;
  for (size_t d = sizes.size() - 1; d > 1; --d)
    if (!steps_outward(d)) return false;
  return reach != strides[1] && steps_outward(0);
}

IValue ask_about(detail::HostRequest request, const TensorBase& tensor) {
  return detail::installed_host->ask(request, {tensor});
}

bool may_be_unusual(const TensorBase& tensor) {
  return tensor.has_trait(StorageImpl::kHosted) && !tensor.has_trait(StorageImpl::kPlainCuda);
}

}  // namespace

MemoryFormat TensorBase::suggest_memory_format() const {
  if ((dim() != 4 && dim() != 5) || !has_channels_innermost(sizes(), strides()))
    return MemoryFormat::Contiguous;
  return dim() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

Layout TensorBase::hosted_layout() const {
  if (has_trait(StorageImpl::kPlainCuda)) return kStrided;
  return Layout(ask_about(detail::HostRequest::layout_code_of, *this).toInt());
}

bool TensorBase::is_conj() const {
  return may_be_unusual(*this) && ask_about(detail::HostRequest::is_conj, *this).toBool();
}

bool TensorBase::is_neg() const {
  return may_be_unusual(*this) && ask_about(detail::HostRequest::is_neg, *this).toBool();
}

bool TensorBase::is_alias_of(const TensorBase& other) const {
  const Storage &mine = storage(), &theirs = other.storage();
  if (mine.unsafeGetStorageImpl() == theirs.unsafeGetStorageImpl()) return true;
  // An equal address does not settle it: it may be null, or two of torch's storages may borrow one array.
  return mine.data() == theirs.data() && has_trait(StorageImpl::kAttached) &&
         other.has_trait(StorageImpl::kAttached) &&
         detail::installed_host->ask(detail::HostRequest::is_alias_of, {*this, other}).toBool();
}

bool TensorBase::is_nested() const {
  return may_be_unusual(*this) && ask_about(detail::HostRequest::is_nested, *this).toBool();
}

bool TensorBase::is_view() const {
  if (!has_trait(StorageImpl::kAttached) && !detail::is_called_by_torch()) return impl_->base();
  return ask_about(detail::HostRequest::is_view, *this).toBool();
}

bool TensorBase::is_pinned() const {
  return has_trait(StorageImpl::kAttached) && ask_about(detail::HostRequest::is_pinned, *this).toBool();
}

int64_t TensorBase::_version() const {
  if (!has_trait(StorageImpl::kAttached)) return impl_->version();
  return ask_about(detail::HostRequest::version_of, *this).toInt();
}

void increment_version(const TensorBase& tensor) {
  MINIC10_CHECK(tensor.defined(), "increment_version: the tensor is undefined");
  if (tensor.has_trait(StorageImpl::kAttached))
    ask_about(detail::HostRequest::increment_version, tensor);
  else
    tensor.unsafeGetTensorImpl()->bump_version();
}

void TensorBase::check_has_data() const {
  MINIC10_CHECK(storage().data() || numel() == 0 || is_meta(),
                "data_ptr: the tensor has no data; it is sparse, fake, or wraps another tensor");
}

std::string TensorBase::toString() const {
  return defined() ? str(key_set().highestPriorityTypeId(), scalar_type(), "Type") : "UndefinedType";
}

void TensorBase::throw_bad_access(ScalarType wanted) const {
  MINIC10_CHECK(defined(), "data_ptr: the tensor is undefined");
  MINIC10_CHECK(!is_meta(), "data_ptr: a meta tensor has no data");
  MINIC10_FAIL("data_ptr: expected scalar type ", wanted, " but found ", scalar_type());
}

MINIC10_END_NAMESPACE
