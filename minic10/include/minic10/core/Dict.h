// The dictionary of operator signatures. It keeps the order of insertion, and its copies share their entries.
#pragma once

#include <minic10/core/IValue.h>

#include <list>
#include <unordered_map>

MINIC10_BEGIN_NAMESPACE

template <class Key, class Value>
class Dict final {
 public:
  class Entry {
   public:
    Entry(Key key, Value value) : key_(std::move(key)), value_(std::move(value)) {}
    const Key& key() const { return key_; }
    const Value& value() const { return value_; }
    void setValue(Value value) const { value_ = std::move(value); }

   private:
    Key key_;
    mutable Value value_;
  };
  using key_type = Key;
  using mapped_type = Value;
  using iterator = typename std::list<Entry>::iterator;

  iterator begin() const { return shared_->entries.begin(); }
  iterator end() const { return shared_->entries.end(); }
  size_t size() const { return shared_->entries.size(); }
  bool empty() const { return size() == 0; }
  bool is(const Dict& other) const { return shared_ == other.shared_; }
  void reserve(size_t count) const { shared_->index.reserve(count); }
  void clear() const { *shared_ = Shared(); }

  iterator find(const Key& key) const {
    const auto found = shared_->index.find(key);
    return found == shared_->index.end() ? end() : found->second;
  }
  bool contains(const Key& key) const { return find(key) != end(); }
  Value at(const Key& key) const { return shared_->index.at(key)->value(); }

  std::pair<iterator, bool> insert(const Key& key, Value value) const {
    if (const auto found = find(key); found != end()) return {found, false};
    return {shared_->index[key] = shared_->entries.emplace(end(), key, std::move(value)), true};
  }
  std::pair<iterator, bool> insert_or_assign(const Key& key, Value value) const {
    const auto result = insert(key, value);
    if (!result.second) result.first->setValue(std::move(value));
    return result;
  }
  void erase(iterator position) const {
    shared_->index.erase(position->key());
    shared_->entries.erase(position);
  }
  size_t erase(const Key& key) const {
    const auto found = find(key);
    if (found == end()) return 0;
    erase(found);
    return 1;
  }
  Dict copy() const {
    Dict result;
    for (const Entry& entry : *this) result.insert(entry.key(), entry.value());
    return result;
  }

 private:
  struct Shared {
    std::list<Entry> entries;
    std::unordered_map<Key, iterator> index;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

template <class Key, class Value>
IValue::IValue(const Dict<Key, Value>& dict) {
  std::vector<IValue> flat;
  for (const auto& entry : dict) {
    flat.emplace_back(entry.key());
    flat.emplace_back(entry.value());
  }
  *this = IValue(Kind::Dict, std::move(flat));
}

MINIC10_END_NAMESPACE
