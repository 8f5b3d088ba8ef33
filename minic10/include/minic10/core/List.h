// The list type of operator signatures. As in libtorch, its copies share their elements.
#pragma once

#include <minic10/util/ArrayRef.h>

#include <memory>

MINIC10_BEGIN_NAMESPACE

// Released binaries have a List that is a std::vector. The namespace keeps their symbols apart.
inline namespace sharing {

template <class T>
class List final {
  using Elements = std::vector<T>;

 public:
  using value_type = T;
  using size_type = size_t;
  using iterator = typename Elements::iterator;
  using const_iterator = iterator;

  List() : List(Elements()) {}
  List(Elements elements) : elements_(std::make_shared<Elements>(std::move(elements))) {}
  List(std::initializer_list<T> elements) : List(Elements(elements)) {}
  explicit List(ArrayRef<T> elements) : List(elements.vec()) {}
  explicit List(size_t count, const T& value = T()) : List(Elements(count, value)) {}
  template <class Iterator, class = typename std::iterator_traits<Iterator>::iterator_category>
  List(Iterator first, Iterator last) : List(Elements(first, last)) {}
  // With no move constructor, a list is never left without elements to point to.
  List(const List&) = default;
  List& operator=(const List&) = default;

  iterator begin() const { return elements_->begin(); }
  iterator end() const { return elements_->end(); }
  size_t size() const { return elements_->size(); }
  bool empty() const { return elements_->empty(); }
  template <class Own = Elements>
  auto data() const -> decltype(std::declval<Own&>().data()) {
    return elements_->data();
  }
  decltype(auto) operator[](size_t index) const { return elements_->at(index); }
  T get(size_t index) const { return elements_->at(index); }
  T extract(size_t index) const { return std::move(elements_->at(index)); }
  void set(size_t index, T value) const { elements_->at(index) = std::move(value); }

  void push_back(T value) const { elements_->push_back(std::move(value)); }
  iterator insert(iterator position, T value) const { return elements_->insert(position, std::move(value)); }
  void append(const List& other) const {
    for (size_t i = 0, count = other.size(); i < count; ++i) push_back(other.get(i));
  }

#define MINIC10_AS_IN_VECTOR(name)                       \
  template <class... Args>                               \
  decltype(auto) name(Args&&... args) const {            \
    return elements_->name(std::forward<Args>(args)...); \
  }
  MINIC10_AS_IN_VECTOR(assign)
  MINIC10_AS_IN_VECTOR(at)
  MINIC10_AS_IN_VECTOR(back)
  MINIC10_AS_IN_VECTOR(capacity)
  MINIC10_AS_IN_VECTOR(cbegin)
  MINIC10_AS_IN_VECTOR(cend)
  MINIC10_AS_IN_VECTOR(clear)
  MINIC10_AS_IN_VECTOR(emplace)
  MINIC10_AS_IN_VECTOR(emplace_back)
  MINIC10_AS_IN_VECTOR(erase)
  MINIC10_AS_IN_VECTOR(front)
  MINIC10_AS_IN_VECTOR(insert)
  MINIC10_AS_IN_VECTOR(pop_back)
  MINIC10_AS_IN_VECTOR(rbegin)
  MINIC10_AS_IN_VECTOR(rend)
  MINIC10_AS_IN_VECTOR(reserve)
  MINIC10_AS_IN_VECTOR(resize)
  MINIC10_AS_IN_VECTOR(shrink_to_fit)
#undef MINIC10_AS_IN_VECTOR
  void swap(List& other) noexcept { elements_.swap(other.elements_); }

  Elements vec() const { return *elements_; }
  operator Elements&() const { return *elements_; }
  List copy() const { return vec(); }
  bool is(const List& other) const { return elements_ == other.elements_; }
  size_t use_count() const { return size_t(elements_.use_count()); }

  friend bool operator==(const List& a, const List& b) { return *a.elements_ == *b.elements_; }
  friend bool operator!=(const List& a, const List& b) { return !(a == b); }
  friend std::ostream& operator<<(std::ostream& stream, const List& list) {
    return stream << *list.elements_;
  }

 private:
  std::shared_ptr<Elements> elements_;
};

}  // namespace sharing

template <class Key, class Value>
class Dict;

MINIC10_END_NAMESPACE
