#include "support.h"

namespace {

torch::Tensor scaled(const torch::Tensor& x, double factor) { return x * factor; }

TORCH_LIBRARY_IMPL(testing, CPU, m) { m.impl("scaled", TORCH_FN(scaled)); }
TORCH_LIBRARY(testing, m) { m.def("scaled(Tensor x, float factor=2) -> Tensor"); }

void refuse(const c10::OperatorHandle& op, c10::Stack*) { AT_ERROR("fell back from ", op.schema().name); }

c10::OperatorHandle find_op(const char* name, const char* overload = "") {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
}

TEST(Dispatcher, AKernelMayBeRegisteredBeforeItsSchema) {
  const auto op = find_op("testing::scaled").typed<torch::Tensor(const torch::Tensor&, double)>();
  EXPECT_TENSOR(op.call(torch::ones({1}), 3), {3.0});
  EXPECT_ERROR(op.call(torch::ones({1}, torch::kMeta), 3),
               "testing::scaled has no kernel for the Meta back end");
}

TEST(Dispatcher, BuiltInOperatorsCanBeCalledBoxed) {
  c10::Stack stack{"below", torch::ones({1}), 2, 3};
  find_op("aten::add", "Scalar").callBoxed(&stack);
  ASSERT_EQ(stack.size(), 2);
  EXPECT_TENSOR(stack[1].toTensor(), {7.0});
}

TEST(Dispatcher, RegistrationsEndWithTheirLibrary) {
  {
    torch::Library library(torch::Library::DEF, "scoped");
    library.def("sizes", [](const std::vector<torch::Tensor>& list, std::optional<int64_t> extra) {
      return std::make_tuple(int64_t(list.size()), extra.has_value());
    });
    EXPECT_EQ(find_op("scoped::sizes").schema().signature, "(Tensor[] _0, int? _1) -> (int _0, bool _1)");
    EXPECT_ERROR(library.def("sizes() -> ()"), "scoped::sizes is defined twice");
    EXPECT_ERROR(library.def("one(int x) -> ()", scaled),
                 "scoped::one: the schema has 1 arguments but the kernel takes 2");
  }
  EXPECT_ERROR(find_op("scoped::sizes"), "no operator scoped::sizes is defined");
}

TEST(Dispatcher, AKernelThatTorchWouldNeverCallIsRefused) {
  torch::Library library(torch::Library::IMPL, "aten", c10::DispatchKey::AutocastCPU);
  EXPECT_ERROR(library.impl("neg", [](const torch::Tensor& x) { return x; }),
               "minic10 cannot give torch a kernel for aten::neg under the key AutocastCPU");
}

TEST(Dispatcher, ABackEndTakesOverBuiltInOperators) {
  struct HostMemory : c10::Allocator {
    c10::DataPtr allocate(size_t nbytes) override {
      void* block = std::malloc(nbytes);
      return {block, block, std::free, c10::kPrivateUse1};
    }
  } allocator;
  c10::SetAllocator(c10::kPrivateUse1, &allocator);
  const torch::Tensor x = torch::empty({2, 3}, c10::kPrivateUse1);
  EXPECT_ERROR(x.neg(), "neg: aten::neg has no kernel for the PrivateUse1 back end");

  torch::Library aten(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1);
  aten.impl("add.Tensor",
            [](const torch::Tensor&, const torch::Tensor& b, const c10::Scalar&) { return b.t(); });
  EXPECT_EQ((torch::ones({1}) + x).sizes(), c10::IntArrayRef({3, 2}));

  torch::Library rest(torch::Library::IMPL, "_", c10::DispatchKey::PrivateUse1);
  rest.fallback(torch::CppFunction::makeFromBoxedFunction<refuse>());
  EXPECT_ERROR(x.neg_(), "neg_: fell back from aten::neg_");
  c10::SetAllocator(c10::kPrivateUse1, nullptr);
}

TEST(Schema, ReadsAnnotationsListsAndDefaults) {
  const auto schema = minic10::parse_schema(
      "a::f.out(Tensor?[] x, SymInt[2] k=3, *, str s='a, b', Tensor(a!)? y=None) -> (Tensor(a) p, int)");
  EXPECT_EQ(schema.full_name(), "a::f.out");
  EXPECT_TRUE(schema.arguments[0].type.has_optional_elements && !schema.arguments[0].type.is_optional);
  EXPECT_EQ(schema.arguments[1].default_value->toListRef().size(), 2);
  EXPECT_EQ(schema.arguments[2].default_value->toStringRef(), "a, b");
  EXPECT_TRUE(schema.arguments[3].keyword_only && schema.arguments[3].type.is_written &&
              schema.arguments[3].type.is_optional);
  EXPECT_EQ(schema.returns.size(), 2);
  EXPECT_ERROR(minic10::parse_schema("f(Dict d) -> ()"),
               "cannot read the schema `f(Dict d) -> ()`: expected a supported type at `Dict d) -> ()`");
}

TEST(Schema, EveryTruncationIsAnError) {
  const std::string_view text = "f(Tensor(a!) x, int[] k=[1, -2], str s=\"x\") -> (Tensor, float)";
  for (size_t length = 0; length < text.size(); ++length)
    EXPECT_THROW(minic10::parse_schema(text.substr(0, length)), c10::Error);
}

}  // namespace
