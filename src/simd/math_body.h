template <typename T, Vector<T> (*function)(Vector<T>)>
void apply_in_place(T* x, std::size_t n) {
  std::size_t i = 0;
  for (; i + kLanes<T> <= n; i += kLanes<T>) store(x + i, function(load(x + i)));
  if (i < n) store_first(x + i, function(load_first(x + i, n - i, T{1})), n - i);
}

constexpr MathKernels kMathKernels = {
    apply_in_place<double, exp>,
    apply_in_place<double, log>,
    apply_in_place<float, exp>,
    apply_in_place<float, log>,
};
