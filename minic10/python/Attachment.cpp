#include "python/Attachment.h"

#include <mutex>
#include <unordered_map>

#include "python/Foreign.h"
#include "python/Session.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

std::atomic<uint64_t> current_epoch{1};

/// The owner of an attached storage. The other tensors on that storage are views that minic10 made.
struct Attachment final : StorageOwner {
  ~Attachment() override {
    if (block) Block::give_back(std::move(block));
    for (PyObject* held : {object, original_storage}) {
      if (!held || !Py_IsInitialized()) continue;
      if (PyGILState_Check())
        Py_DECREF(held);
      else
        run_with_gil([](void* last) { Py_DECREF(static_cast<PyObject*>(last)); }, held);
    }
  }
  const char* write_refusal() const override { return nullptr; }
  void on_write() override;

  PyObject* object = nullptr;
  std::unique_ptr<Block> block;  // in place of the object, until that is needed
  weak_intrusive_ptr<TensorImpl, UndefinedTensorImpl> tensor;
  PyObject* original_storage = nullptr;  // where the views are, even if `object` is pointed elsewhere
  Storage replaced;                      // other threads may still be reading the tensor's previous storage
  std::atomic<uint64_t> checked_in{0};   // an epoch
  std::atomic<uint32_t> unreported_writes{0};
  bool has_moved = false;
};

Attachment& attachment_of(const StorageImpl& storage) { return static_cast<Attachment&>(*storage.owner()); }
StorageImpl& storage_of(const TensorImpl& tensor) { return *tensor.storage().unsafeGetStorageImpl(); }
bool is_view(const TensorImpl& tensor) { return !(tensor.origin() & TensorImpl::kIsTheAttachedTensor); }

struct WrittenList {
  std::mutex mutex;
  std::vector<intrusive_ptr<Attachment>> attachments;
  std::atomic<bool> is_empty{true};
};

WrittenList& written_list() {
  static auto* list = new WrittenList;
  return *list;
}

void Attachment::on_write() {
  const detail::ThreadState& state = detail::thread_state();
  if (!state.tracks_views_and_writes || unreported_writes++ > 0 || !object) return;
  {
    const std::lock_guard lock(written_list().mutex);
    written_list().attachments.push_back(intrusive_ptr<Attachment>::reclaim_copy(this));
    written_list().is_empty = false;
  }
  if (!state.session) run_with_gil([](void*) { report_writes(); }, nullptr);
}

void report_writes_to(Attachment& attachment) {
  // Only a change matters to autograd, so a long loop of writes need not be repeated in Python.
  constexpr uint32_t kMostCounted = 32;
  if (attachment.unreported_writes.load(std::memory_order_relaxed) == 0) return;
  Torch::get().call("count_writes", Object::borrow(attachment.object),
                    from_integer(std::min(attachment.unreported_writes.exchange(0), kMostCounted)));
}

std::unordered_map<PyObject*, WeakStorage>& kept_storages() {
  static auto* kept = new std::unordered_map<PyObject*, WeakStorage>;
  return *kept;
}

Storage attached_storage(void* data, size_t nbytes, Device device, uint8_t traits) {
  Storage storage({}, nbytes, DataPtr(data, device));
  storage.unsafeGetStorageImpl()->set_owner(make_intrusive<Attachment>());
  storage.unsafeGetStorageImpl()->set_traits(traits | StorageImpl::kAttached);
  return storage;
}

void tie(const TensorImplPtr& tensor, Storage storage, ScalarType dtype) {
  attachment_of(*storage.unsafeGetStorageImpl()).tensor = tensor;
  tensor->attach(std::move(storage), dtype);
}

struct Memory {
  void* data;
  size_t nbytes;
  Device device;
  uint8_t traits;
};

TensorImplPtr new_attached_tensor(const Memory& now, ScalarType dtype, IntArrayRef sizes, IntArrayRef strides,
                                  int64_t offset) {
  TensorImplPtr tensor = Session::take_spare_tensor();
  if (tensor) {
    storage_of(*tensor).point_at(now.data, now.nbytes, now.device);
    storage_of(*tensor).set_traits(now.traits | StorageImpl::kAttached);
  } else {
    tensor =
        TensorImplPtr::make(attached_storage(now.data, now.nbytes, now.device, now.traits), dtype, sizes);
    attachment_of(storage_of(*tensor)).tensor = tensor;
  }
  tensor->mark_attached(dtype);
  tensor->follow(sizes, strides, offset);
  return tensor;
}

/// Points `tensor` at `object`, on a storage of its own.
void attach_to(const TensorImplPtr& tensor, PyObject* object, const Description& now) {
  Storage storage = attached_storage(now.data, now.nbytes, now.device, now.traits);
  StorageImpl& fresh = *storage.unsafeGetStorageImpl();
  attachment_of(fresh).object = Object::borrow(object).release();
  attachment_of(fresh).checked_in.store(current_epoch, std::memory_order_relaxed);
  if (is_view(*tensor)) attachment_of(fresh).replaced = tensor->storage();
  tensor->follow(now.sizes, now.strides, now.offset);
  tie(tensor, std::move(storage), now.dtype);
  Session::watch(tensor->storage());
}

/// Compares a storage with its torch tensor, and returns whether anything that its aliases share has changed.
bool revalidate(StorageImpl& storage, bool with_sizes = false) {
  Attachment& attachment = attachment_of(storage);
  if (attachment.has_moved) return false;
  // The tensor may be the storage's last user.
  const auto alive = intrusive_ptr<StorageImpl>::reclaim_copy(&storage);
  const uint64_t epoch = current_epoch;
  const Description now = Torch::get().describe(attachment.object, with_sizes);
  const TensorImplPtr tensor = attachment.tensor.lock();
  const uint8_t before = storage.traits();
  if (now.data != storage.data() || now.nbytes != storage.nbytes() || now.device != storage.device()) {
    attachment.has_moved = true;
    attachment.checked_in = 0;
    attachment.tensor.reset();
    storage.set_traits(before | StorageImpl::kExposed);
    if (tensor) attach_to(tensor, attachment.object, now);
    if (tensor && (before & StorageImpl::kExposed)) expose(storage_of(*tensor));
    return true;
  }
  if (tensor) {
    tensor->follow(now.sizes, now.strides, now.offset);
    if (tensor->dtype() != now.dtype) tensor->mark_attached(now.dtype);
  }
  const uint8_t traits = now.traits | (before & (StorageImpl::kAttached | StorageImpl::kExposed));
  if (traits != before) storage.set_traits(traits);
  attachment.checked_in = epoch;
  return (traits ^ before) & StorageImpl::kTracked;
}

/// Remembers torch's storage if views depend on it. `references` are the caller's own to `storage`.
void pin_for_views(StorageImpl& storage, uint32_t references) {
  Attachment& attachment = attachment_of(storage);
  if (attachment.original_storage || attachment.has_moved || (storage.traits() & StorageImpl::kHosted) ||
      detail::RefCounts::strong(&storage) <= references + !attachment.tensor.expired())
    return;
  attachment.original_storage = Torch::get().call("storage_of", Object::borrow(attachment.object)).release();
}

void reveal_block(const Tensor& shown, Role role) {
  const TensorImplPtr& impl = shown.getIntrusivePtr();
  StorageImpl& storage = storage_of(*impl);
  Attachment& attachment = attachment_of(storage);
  // An operator may return a view of its own temporary, where torch's result is no view.
  if (is_view(*impl) && impl->storage().unique()) tie(impl, impl->storage(), impl->dtype());
  const TensorImplPtr whole = is_view(*impl) ? attachment.tensor.lock() : TensorImplPtr();
  const TensorImpl* model = is_view(*impl) ? (whole ? whole.get() : nullptr) : impl.get();
  attachment.object = attachment.block->into_tensor(model).release();
  attachment.block.reset();
  storage.set_traits(storage.traits() & ~StorageImpl::kUnseen);
  report_writes_to(attachment);
  Session::watch(impl, is_view(*impl) ? Role::Temporary : role);
}

/// For memory from `from_blob`, from a helper thread or from before the call. torch cannot resize it.
void hand_over_to_torch(const Tensor& shown) {
  const Torch::OutsideModes outside;
  const Torch& torch = Torch::get();
  const TensorImplPtr& impl = shown.getIntrusivePtr();
  StorageImpl& storage = storage_of(*impl);
  struct Keeper {
    DataPtr data;
    WeakStorage block;  // a small storage has its data in its own heap block
  };
  const bool is_whole = impl->storage().unique() ||
                        (shown.is_non_overlapping_and_dense() && shown.nbytes() == storage.nbytes());
  auto* keeper = new Keeper{{}, impl->storage().getWeakStorageImpl()};
  const auto release = [](void* erased) { delete static_cast<Keeper*>(erased); };
  const Storage lent({}, storage.nbytes(),
                     DataPtr(storage.mutable_data(), keeper, release, storage.device()));
  const Object bytes = to_torch(Tensor(TensorImplPtr::make(lent, kByte, int64_t(storage.nbytes()))));
  const Object dtype = Torch::enumerator(torch.dtypes, int(shown.scalar_type()));
  const auto count = int64_t(storage.nbytes() / shown.itemsize());
  Object object =
      is_whole ? torch.call("on_bytes", bytes, dtype, to_tuple(shown.sizes()), to_tuple(shown.strides()),
                            from_integer(shown.storage_offset()))
               : torch.call("on_bytes", bytes, dtype, to_tuple(count), to_tuple(int64_t{1}), from_integer(0));
  if (storage.owner()) return;  // another thread was first

  keeper->data = storage.hand_over_data();
  storage.set_owner(make_intrusive<Attachment>());
  attachment_of(storage).object = object.release();
  storage.set_traits(StorageImpl::kAttached |
                     (detail::thread_state().inference ? StorageImpl::kInference : 0));
  if (is_whole) tie(impl, impl->storage(), impl->dtype());
  Session::watch(impl->storage());
}

void make_view_in_torch(const TensorImplPtr& view) {
  const Torch::OutsideModes outside;
  const Torch& torch = Torch::get();
  const Attachment& base = attachment_of(storage_of(*view));
  const Object object = torch.call("view_of", Object::borrow(base.object),
                                   Object::borrow(base.original_storage ? base.original_storage : Py_None),
                                   Torch::enumerator(torch.dtypes, int(view->dtype().toScalarType())),
                                   to_tuple(view->sizes()), to_tuple(view->strides()),
                                   from_integer(view->storage_offset()), from_integer(view->origin()));
  const Description now = torch.describe(object.get(), false);
  if (is_view(*view)) attach_to(view, object.get(), now);  // unless another thread was first
}

TensorImplPtr find_attached(PyObject* object) {
  TensorImplPtr found;
  const auto try_storage = [&](const StorageImpl& storage) {
    if (attachment_of(storage).object == object) found = attachment_of(storage).tensor.lock();
    return found.defined();
  };
  if (Session::find_recent(try_storage) || kept_storages().empty()) return found;
  if (const auto kept = kept_storages().find(object); kept != kept_storages().end())
    if (const intrusive_ptr<StorageImpl> storage = kept->second.lock()) try_storage(*storage);
  return found;
}

}  // namespace

Tensor attach(PyObject* object, Role role) {
  // An attachment would hold a second reference.
  if (TensorImplPtr known = Py_REFCNT(object) > 1 ? find_attached(object) : TensorImplPtr()) {
    after_change(*known);
    Session::watch(known->storage());
    return Tensor(std::move(known));
  }
  const Description now = Torch::get().describe(object, false);
  TensorImplPtr tensor = new_attached_tensor({now.data, now.nbytes, now.device, now.traits}, now.dtype,
                                             now.sizes, now.strides, now.offset);
  attachment_of(storage_of(*tensor)).object = Object::borrow(object).release();
  Session::watch(tensor, role);
  return Tensor(std::move(tensor));
}

TensorImplPtr allocate_in_torch(IntArrayRef sizes, IntArrayRef strides, ScalarType dtype, size_t nbytes) {
  std::unique_ptr<Block> block = Block::take(sizes, strides, dtype, nbytes);
  const uint8_t traits = StorageImpl::kUnseen | (block->is_inference() ? StorageImpl::kInference : 0);
  TensorImplPtr tensor = new_attached_tensor({block->data(), nbytes, kCPU, traits}, dtype, sizes, strides, 0);
  attachment_of(storage_of(*tensor)).block = std::move(block);
  return tensor;
}

bool clear_for_reuse(const TensorImplPtr& tensor) {
  StorageImpl& storage = storage_of(*tensor);
  // The weak references are the attachment's, and the one that stands for all strong ones.
  if (!tensor.unique() || tensor.weak_use_count() != 2 || is_view(*tensor) || !tensor->storage().unique() ||
      detail::RefCounts::weak(&storage) != 1)
    return false;
  Attachment& attachment = attachment_of(storage);
  if (attachment.original_storage || attachment.replaced || attachment.unreported_writes > 0 ||
      attachment.block)
    return false;
  attachment.checked_in.store(0, std::memory_order_relaxed);
  Py_CLEAR(attachment.object);
  return true;
}

bool cannot_attach(const Tensor& tensor) {
  const StorageImpl& storage = storage_of(*tensor.unsafeGetTensorImpl());
  return !(storage.traits() & StorageImpl::kAttached) && (storage.owner() || !storage.device().is_cpu());
}

Object show_to_torch(const Tensor& tensor, Role role) {
  const TensorImplPtr& impl = tensor.getIntrusivePtr();
  MINIC10_CHECK(!impl->requires_grad(), detail::kOwnGradientInsideTorch);
  if (!(impl->storage_traits() & StorageImpl::kAttached)) hand_over_to_torch(tensor);
  if (impl->storage_traits() & StorageImpl::kUnseen) reveal_block(tensor, role);
  if (is_view(*impl)) make_view_in_torch(impl);
  return Object::borrow(attachment_of(storage_of(*impl)).object);
}

void adopt_device_memory(const Tensor& tensor) {
  hand_over_to_torch(tensor);
  after_change(*tensor.unsafeGetTensorImpl());
}

PyObject* find_tensor_on(const void* data) {
  PyObject* found = nullptr;
  const auto visit = [&](const StorageImpl& storage) {
    if (storage.data() == data && !attachment_of(storage).has_moved) found = attachment_of(storage).object;
  };
  Session::for_each_watched(visit);
  for (auto kept = kept_storages().begin(); !found && kept != kept_storages().end(); ++kept)
    if (const intrusive_ptr<StorageImpl> storage = kept->second.lock()) visit(*storage);
  return found;
}

void before_change(const TensorImpl& tensor) { pin_for_views(storage_of(tensor), 0); }

void after_change(const TensorImpl& tensor) {
  StorageImpl& storage = storage_of(tensor);
  const void* data = storage.data();
  if (!revalidate(storage)) return;
  end_epoch();
  Session::for_each_watched([&](StorageImpl& other) {
    if (other.data() == data) revalidate(other);
  });
}

void expose(StorageImpl& storage) {
  pin_for_views(storage, 0);
  storage.set_traits(storage.traits() | StorageImpl::kExposed);
}

void keep(const intrusive_ptr<StorageImpl>& storage) {
  static size_t next_sweep = 64;
  pin_for_views(*storage, 1);
  storage->set_traits(storage->traits() | StorageImpl::kExposed);
  if (attachment_of(*storage).has_moved) return;
  kept_storages()[attachment_of(*storage).object] = storage;
  if (kept_storages().size() < next_sweep) return;
  std::erase_if(kept_storages(), [](const auto& entry) { return entry.second.expired(); });
  next_sweep = 2 * kept_storages().size() + 64;
}

void end_epoch() {
  current_epoch.store(current_epoch.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

void refresh_kept_if_few() {
  constexpr size_t kFew = 16;
  if (MINIC10_LIKELY(kept_storages().empty()) || kept_storages().size() > kFew) return;
  std::erase_if(kept_storages(), [](const auto& entry) { return entry.second.expired(); });
  std::vector<intrusive_ptr<StorageImpl>> alive;
  for (const auto& entry : kept_storages()) alive.push_back(entry.second.lock());
  for (const intrusive_ptr<StorageImpl>& storage : alive) {
    if (!storage || (storage->traits() & StorageImpl::kHosted)) continue;
    revalidate(*storage);
    Session::watch(storage);
  }
}

bool is_current(const TensorImpl& tensor, bool with_sizes) {
  const StorageImpl& storage = storage_of(tensor);
  return attachment_of(storage).checked_in == current_epoch &&
         !(with_sizes && (storage.traits() & StorageImpl::kSymbolic));
}

void refresh_attached(TensorImpl& tensor, bool with_sizes) {
  revalidate(storage_of(tensor), with_sizes);
  if (is_view(tensor) && attachment_of(storage_of(tensor)).has_moved)
    make_view_in_torch(TensorImplPtr::reclaim_copy(&tensor));
  Session::watch(tensor.storage());
}

void report_writes() {
  WrittenList& list = written_list();
  if (MINIC10_LIKELY(list.is_empty.load(std::memory_order_acquire))) return;
  std::unique_lock lock(list.mutex);
  const std::vector<intrusive_ptr<Attachment>> written = std::exchange(list.attachments, {});
  list.is_empty = true;
  lock.unlock();
  for (const intrusive_ptr<Attachment>& attachment : written) report_writes_to(*attachment);
}

}  // namespace python
MINIC10_END_NAMESPACE
