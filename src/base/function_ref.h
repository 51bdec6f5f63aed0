#pragma once

namespace lanefold {

template <class Signature>
class FunctionRef;

// A borrowed callable: std::function without the allocation.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  FunctionRef() = default;
  template <class F>
  FunctionRef(const F& f)  // NOLINT(google-explicit-constructor)
      : callable_(&f), invoke_([](const void* callable, Args... args) {
          return static_cast<Result>((*static_cast<const F*>(callable))(args...));
        }) {}

  Result operator()(Args... args) const { return invoke_(callable_, args...); }

 private:
  const void* callable_ = nullptr;
  Result (*invoke_)(const void*, Args...) = nullptr;
};

}  // namespace lanefold
