// Between C++ signatures and the dispatcher's stack of IValues.
#pragma once

#include <minic10/core/Dict.h>
#include <minic10/core/Dispatcher.h>
#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE
namespace detail {

/// `from` makes a value that can be passed as a T, and `name` is T in the schema language.
template <class T>
struct Boxed {
  static_assert(
      sizeof(T) == 0,
      "operators take and return Tensor, int64_t, double, bool, Scalar, strings, ScalarType, Device, "
      "Layout, MemoryFormat, Generator, and lists, dicts, tuples and optionals of them");
};

#define MINIC10_BOXED(T, schema_name, getter)                     \
  template <>                                                     \
  struct Boxed<T> {                                               \
    static T from(const IValue& value) { return value.getter(); } \
    static std::string name() { return schema_name; }             \
  };
MINIC10_BOXED(int64_t, "int", toInt)
MINIC10_BOXED(double, "float", toDouble)
MINIC10_BOXED(bool, "bool", toBool)
MINIC10_BOXED(Scalar, "Scalar", toScalar)
MINIC10_BOXED(std::string, "str", toStringRef)
MINIC10_BOXED(std::string_view, "str", toStringRef)
MINIC10_BOXED(ScalarType, "ScalarType", toScalarType)
MINIC10_BOXED(Device, "Device", toDevice)
MINIC10_BOXED(Layout, "Layout", toLayout)
MINIC10_BOXED(MemoryFormat, "MemoryFormat", toMemoryFormat)
MINIC10_BOXED(TensorOptions, "TensorOptions", toTensorOptions)
#undef MINIC10_BOXED

template <>
struct Boxed<Tensor> {
  // Python has None for an undefined tensor.
  static Tensor from(const IValue& value) { return value.isNone() ? Tensor() : value.toTensor(); }
  static std::string name() { return "Tensor"; }
};

template <>
struct Boxed<Generator> {
  static Generator from(const IValue& value) { return Generator(value); }
  static std::string name() { return "Generator"; }
};

template <class Key, class Value>
struct Boxed<Dict<Key, Value>> {
  static Dict<Key, Value> from(const IValue& value) {
    Dict<Key, Value> dict;
    const std::vector<IValue>& flat = value.elements();
    for (size_t i = 0; i + 1 < flat.size(); i += 2) dict.insert(flat[i].to<Key>(), flat[i + 1].to<Value>());
    return dict;
  }
  static std::string name() { return "Dict(" + Boxed<Key>::name() + ", " + Boxed<Value>::name() + ")"; }
};

template <class T>
struct Boxed<std::vector<T>> {
  static std::vector<T> from(const IValue& value) {
    std::vector<T> list;
    for (const IValue& element : value.elements()) list.push_back(Boxed<T>::from(element));
    return list;
  }
  static std::string name() { return Boxed<T>::name() + "[]"; }
};
template <class T>
struct Boxed<List<T>> : Boxed<std::vector<T>> {
  static List<T> from(const IValue& value) { return Boxed<std::vector<T>>::from(value); }
};
template <class T>
struct Boxed<ArrayRef<T>> : Boxed<std::vector<T>> {};

template <class T>
struct Boxed<std::optional<T>> {
  static auto from(const IValue& value) {
    return value.isNone() ? std::nullopt : std::optional(Boxed<T>::from(value));
  }
  static std::string name() { return Boxed<T>::name() + "?"; }
};

template <class T>
struct Boxed<OptionalArrayRef<T>> : Boxed<std::optional<std::vector<T>>> {
  struct Held {
    std::optional<std::vector<T>> list;
    operator OptionalArrayRef<T>() const { return list ? OptionalArrayRef<T>(*list) : std::nullopt; }
  };
  static Held from(const IValue& value) { return {Boxed<std::optional<std::vector<T>>>::from(value)}; }
};

/// "(Tensor, int)", or with `named` "(Tensor _0, int _1)".
MINIC10_CPU_API std::string parenthesised(std::initializer_list<std::string> types, bool named);

/// A function's result as the values that it leaves on the stack: none, one, or the elements of a tuple.
template <class T>
struct Results {
  static Stack box(const T& result) { return Stack(1, IValue(result)); }
  static T unbox(const Stack& stack) { return Boxed<T>::from(stack.at(0)); }
  static std::string names() { return parenthesised({Boxed<T>::name()}, true); }
};
template <>
struct Results<void> {
  static void unbox(const Stack&) {}
  static std::string names() { return "()"; }
};
template <class... T>
struct Results<std::tuple<T...>> {
  static Stack box(const std::tuple<T...>& result) {
    return std::apply([](const auto&... element) { return Stack{IValue(element)...}; }, result);
  }
  static std::tuple<T...> unbox(const Stack& stack) { return unbox(stack, std::index_sequence_for<T...>()); }
  template <size_t... I>
  static std::tuple<T...> unbox([[maybe_unused]] const Stack& stack, std::index_sequence<I...>) {
    return std::tuple<T...>(Boxed<T>::from(stack.at(I))...);
  }
  static std::string names() { return parenthesised({Boxed<std::decay_t<T>>::name()...}, true); }
};

template <class... T>
struct Boxed<std::tuple<T...>> : Results<std::tuple<T...>> {
  static std::tuple<T...> from(const IValue& value) {
    return Results<std::tuple<T...>>::unbox(value.elements());
  }
  static std::string name() { return parenthesised({Boxed<std::decay_t<T>>::name()...}, false); }
};

template <class T>
T unbox_results(const Stack& stack) {
  return Results<T>::unbox(stack);
}

template <class T>
T& as_lvalue(T&& temporary) {
  return temporary;
}

MINIC10_CPU_API void replace_arguments(Stack& stack, size_t count, Stack results);

template <class F>
struct Signature : Signature<decltype(&F::operator())> {};
template <class R, class C, class... Args>
struct Signature<R (C::*)(Args...) const> : Signature<R (*)(Args...)> {};
template <class R, class... Args>
struct Signature<R (*)(Args...) noexcept> : Signature<R (*)(Args...)> {};
template <class R, class... Args>
struct Signature<R (*)(Args...)> {
  static constexpr size_t kArity = sizeof...(Args);

  static std::string schema() {
    return parenthesised({Boxed<std::decay_t<Args>>::name()...}, true) + " -> " +
           Results<std::decay_t<R>>::names();
  }

  template <class F, size_t... I>
  static Stack call(const F& function, [[maybe_unused]] const IValue* arguments, std::index_sequence<I...>) {
    // One expression each: the result may refer to an unboxed argument.
    if constexpr (std::is_void_v<R>)
      return function(as_lvalue(Boxed<std::decay_t<Args>>::from(arguments[I]))...), Stack();
    else
      return Results<std::decay_t<R>>::box(
          function(as_lvalue(Boxed<std::decay_t<Args>>::from(arguments[I]))...));
  }
};

template <class F>
void call_unboxed(const KernelFunction& kernel, const OperatorHandle&, Stack& stack) {
  constexpr size_t arity = Signature<F>::kArity;
  const auto run = [&](const F& function) {
    const IValue* arguments = stack.data() + (stack.size() - arity);
    replace_arguments(stack, arity,
                      Signature<F>::call(function, arguments, std::make_index_sequence<arity>()));
  };
  if constexpr (std::is_pointer_v<F>)
    run(reinterpret_cast<F>(kernel.function));
  else
    run(*static_cast<const F*>(kernel.functor.get()));
}

template <class F>
KernelFunction make_kernel(F function) {
  KernelFunction kernel;
  kernel.call = call_unboxed<F>;
  kernel.arity = Signature<F>::kArity;
  if constexpr (std::is_pointer_v<F>)
    kernel.function = reinterpret_cast<void (*)()>(function);
  else
    kernel.functor = std::make_shared<F>(std::move(function));
  return kernel;
}

}  // namespace detail

template <class T>
T IValue::to() const {
  // No operator takes an `int` or a `float`, but a Function may save one.
  if constexpr (std::is_floating_point_v<T>)
    return T(toDouble());
  else if constexpr (std::is_integral_v<T>)
    return T(toInt());
  else
    return detail::Boxed<T>::from(*this);
}

template <class R, class... Args>
class TypedOperatorHandle<R(Args...)> : public OperatorHandle {
 public:
  explicit TypedOperatorHandle(const OperatorHandle& op) : OperatorHandle(op) {}

  std::decay_t<R> call(Args... args) const {
    Stack stack;
    (stack.emplace_back(args), ...);
    callBoxed(stack);
    return detail::unbox_results<std::decay_t<R>>(stack);
  }
};

MINIC10_END_NAMESPACE
