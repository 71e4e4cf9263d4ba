// The primitive elementwise functions, one row each: TINYML_ELEMENTWISE(enumerator, "Name", members of ElementRow...).
// elementwise_function.hpp makes the enum of them, and elementwise_table.cpp the table. Their order means nothing.
// At ties and kinks, the gradients are TensorFlow's.

// Casts and choices. The op converts for `cast`, and the formats have rules of their own for both.

TINYML_ELEMENTWISE(cast, "Cast", .takes = anything, .formula = [](auto x) { return x; }, .float_ops = 0,
    .gradients = {[](At g) { return cast(g.dy, g.a.dtype()); }})
TINYML_ELEMENTWISE(where, "Select", .takes = anything,
    .formula = [](auto condition, auto a, auto b) { return condition != 0 ? a : b; }, .float_ops = 0,
    .gradients = {nullptr, [](At g) { return where(g.a, g.dy, 0); }, [](At g) { return where(g.a, 0, g.dy); }},
    .names = {"Where", "SelectV2"}, .decomposition = [](TensorSpan x) {
      return x[1].dtype() == DType::boolean ? (x[0] && x[1]) || (!x[0] && x[2]) : Tensor();
    })

// Signs and rounding.

TINYML_ELEMENTWISE(negative, "Neg", .takes = numbers, .formula = [](auto x) { return -wrapping(x); },
    .gradients = {[](At g) { return -g.dy; }},
    .call = negative, .names = {"Neg", "Neg", "numpy.Negative", "math.negative"})
TINYML_ELEMENTWISE(abs, "Abs", .takes = numbers,
    .formula = [](auto x) { return std::signbit(x) ? -wrapping(x) : wrapping(x); },
    .gradients = {[](At g) { return g.dy * sign(g.a); }},
    .call = abs, .names = {"Abs", "Abs", "numpy.Absolute", "math.abs"})
TINYML_ELEMENTWISE(sign, "Sign", .takes = numbers, .gives = steps,
    .formula = [](auto x) { return x > 0 ? 1 : x < 0 ? -1 : x; },
    .call = sign, .names = {"Sign", "Sign", "numpy.Sign", "math.sign"})
TINYML_ELEMENTWISE(floor, "Floor", .gives = steps, .formula = [](double x) { return std::floor(x); },
    .call = floor, .names = {"Floor", "Floor", "numpy.Floor", "math.floor"})
TINYML_ELEMENTWISE(ceil, "Ceil", .gives = steps, .formula = [](double x) { return std::ceil(x); },
    .call = ceil, .names = {"Ceil", "Ceil", "numpy.Ceil", "math.ceil"})
TINYML_ELEMENTWISE(trunc, "Trunc", .gives = steps, .formula = [](double x) { return std::trunc(x); },
    .call = trunc, .names = {.keras3 = "numpy.Trunc"},
    .decomposition = [](TensorSpan x) { return sign(x[0]) * floor(abs(x[0])); })
TINYML_ELEMENTWISE(round, "Round", .gives = steps, .formula = [](double x) { return std::nearbyint(x); },
    .call = round, .names = {"Round", "Round", "numpy.Round", "math.round"})

// Powers, exponentials and logarithms.

TINYML_ELEMENTWISE(square, "Square", .takes = numbers, .formula = [](auto x) { return wrapping(x) * wrapping(x); },
    .gradients = {[](At g) { return g.dy * (g.a * 2); }},
    .call = square, .names = {"", "Square", "numpy.Square", "math.square"},
    .decomposition = [](TensorSpan x) { return x[0] * x[0]; })
TINYML_ELEMENTWISE(sqrt, "Sqrt", .formula = [](double x) { return std::sqrt(x); }, .effort = 5,
    .gradients = {[](At g) { return g.dy * 0.5 / g.y; }},
    .call = sqrt, .names = {"Sqrt", "Sqrt", "numpy.Sqrt", "math.sqrt"})
TINYML_ELEMENTWISE(rsqrt, "Rsqrt", .formula = [](double x) { return 1 / std::sqrt(x); }, .float_ops = 2, .effort = 5,
    .gradients = {[](At g) { return g.dy * -0.5 * (square(g.y) * g.y); }},
    .call = rsqrt, .names = {"", "Rsqrt", "math.Rsqrt", "math.rsqrt"},
    .decomposition = [](TensorSpan x) { return reciprocal(sqrt(x[0])); })
TINYML_ELEMENTWISE(reciprocal, "Reciprocal", .formula = [](double x) { return 1 / x; }, .effort = 5,
    .gradients = {[](At g) { return -g.dy * square(g.y); }},
    .call = reciprocal, .names = {"Reciprocal", "Reciprocal", "numpy.Reciprocal", "math.reciprocal"})
TINYML_ELEMENTWISE(exp, "Exp", .formula = [](double x) { return std::exp(x); }, .effort = 10,
    .gradients = {[](At g) { return g.dy * g.y; }}, .call = exp, .names = {"Exp", "Exp", "numpy.Exp", "math.exp"})
TINYML_ELEMENTWISE(expm1, "Expm1", .formula = [](double x) { return std::expm1(x); }, .effort = 10,
    .gradients = {[](At g) { return g.dy * exp(g.a); }},
    .call = expm1, .names = {"", "Expm1", "numpy.Expm1", "math.expm1"}, .decomposition = [](TensorSpan x) {
      return series_near_zero(x[0], x[0] * (1 + x[0] * (x[0] / 6 + 0.5)), exp(x[0]) - 1);
    })
TINYML_ELEMENTWISE(log, "Log", .formula = [](double x) { return std::log(x); }, .effort = 10,
    .gradients = {[](At g) { return g.dy / g.a; }}, .call = log, .names = {"Log", "Log", "numpy.Log", "math.log"})
TINYML_ELEMENTWISE(log1p, "Log1p", .formula = [](double x) { return std::log1p(x); }, .effort = 10,
    .gradients = {[](At g) { return g.dy / (g.a + 1); }},
    .call = log1p, .names = {"", "Log1p", "numpy.Log1p", "math.log1p"}, .decomposition = [](TensorSpan x) {
      return series_near_zero(x[0], x[0] * (1 + x[0] * (x[0] / 3 - 0.5)), log(1 + x[0]));
    })
TINYML_ELEMENTWISE(log2, "Log2", .formula = [](double x) { return std::log2(x); }, .effort = 10,
    .gradients = {[](At g) { return g.dy / (g.a * std::numbers::ln2); }},
    .decomposition = [](TensorSpan x) { return log(x[0]) / std::numbers::ln2; })
TINYML_ELEMENTWISE(log10, "Log10", .formula = [](double x) { return std::log10(x); }, .effort = 10,
    .gradients = {[](At g) { return g.dy / (g.a * std::numbers::ln10); }},
    .decomposition = [](TensorSpan x) { return log(x[0]) / std::numbers::ln10; })
TINYML_ELEMENTWISE(erf, "Erf", .formula = [](double x) { return std::erf(x); }, .effort = 20,
    .gradients = {[](At g) { return g.dy * (exp(-square(g.a)) * erf_slope); }},
    .call = erf, .names = {"Erf", "Erf", "math.Erf", "math.erf"})
TINYML_ELEMENTWISE(erfinv, "Erfinv", .formula = [](double x) { return inverse_erf(x); }, .effort = 20,
    .gradients = {[](At g) { return g.dy * (exp(square(g.y)) / erf_slope); }},
    .call = erfinv, .names = {"", "", "math.Erfinv", "math.erfinv"}, .decomposition = decomposed_erfinv)

// Trigonometric and hyperbolic functions.

TINYML_ELEMENTWISE(sin, "Sin", .formula = [](double x) { return std::sin(x); }, .effort = 15,
    .gradients = {[](At g) { return g.dy * cos(g.a); }}, .call = sin, .names = {"Sin", "Sin", "numpy.Sin", "math.sin"})
TINYML_ELEMENTWISE(cos, "Cos", .formula = [](double x) { return std::cos(x); }, .effort = 15,
    .gradients = {[](At g) { return -g.dy * sin(g.a); }}, .call = cos, .names = {"Cos", "Cos", "numpy.Cos", "math.cos"})
TINYML_ELEMENTWISE(tan, "Tan", .formula = [](double x) { return std::tan(x); }, .effort = 25,
    .gradients = {[](At g) { return g.dy * (square(g.y) + 1); }},
    .call = tan, .names = {"Tan", "Tan", "numpy.Tan", "math.tan"})
TINYML_ELEMENTWISE(arcsin, "Asin", .formula = [](double x) { return std::asin(x); }, .effort = 25,
    .gradients = {[](At g) { return g.dy * rsqrt(1 - square(g.a)); }},
    .call = arcsin, .names = {"Asin", "Asin", "numpy.Arcsin", "math.asin"})
TINYML_ELEMENTWISE(arccos, "Acos", .formula = [](double x) { return std::acos(x); }, .effort = 25,
    .gradients = {[](At g) { return -g.dy * rsqrt(1 - square(g.a)); }},
    .call = arccos, .names = {"Acos", "Acos", "numpy.Arccos", "math.acos"})
TINYML_ELEMENTWISE(arctan, "Atan", .formula = [](double x) { return std::atan(x); }, .effort = 25,
    .gradients = {[](At g) { return g.dy / (square(g.a) + 1); }},
    .call = arctan, .names = {"Atan", "Atan", "numpy.Arctan", "math.atan"})
TINYML_ELEMENTWISE(arctan2, "Atan2", .formula = [](double y, double x) { return std::atan2(y, x); }, .effort = 25,
    .gradients = {[](At g) { return g.dy * g.b / (square(g.a) + square(g.b)); },
                  [](At g) { return -g.dy * g.a / (square(g.a) + square(g.b)); }},
    .call = arctan2, .names = {"", "Atan2", "numpy.Arctan2", "math.atan2"}, .decomposition = decomposed_arctan2)
TINYML_ELEMENTWISE(sinh, "Sinh", .formula = [](double x) { return std::sinh(x); }, .effort = 25,
    .gradients = {[](At g) { return g.dy * cosh(g.a); }},
    .call = sinh, .names = {"Sinh", "Sinh", "numpy.Sinh", "math.sinh"})
TINYML_ELEMENTWISE(cosh, "Cosh", .formula = [](double x) { return std::cosh(x); }, .effort = 25,
    .gradients = {[](At g) { return g.dy * sinh(g.a); }},
    .call = cosh, .names = {"Cosh", "Cosh", "numpy.Cosh", "math.cosh"})
TINYML_ELEMENTWISE(tanh, "Tanh", .formula = [](double x) { return std::tanh(x); }, .effort = 10,
    .gradients = {[](At g) { return elementwise(F::tanh_grad, {g.dy, g.y}); }},
    .call = tanh, .names = {"Tanh", "Tanh", "numpy.Tanh", "math.tanh"})
TINYML_ELEMENTWISE(arcsinh, "Asinh", .formula = [](double x) { return std::asinh(x); }, .effort = 25,
    .gradients = {[](At g) { return g.dy / cosh(g.y); }},
    .call = arcsinh, .names = {"Asinh", "Asinh", "numpy.Arcsinh", "math.asinh"})
TINYML_ELEMENTWISE(arccosh, "Acosh", .formula = [](double x) { return std::acosh(x); }, .effort = 25,
    .gradients = {[](At g) { return g.dy / sinh(g.y); }},
    .call = arccosh, .names = {"Acosh", "Acosh", "numpy.Arccosh", "math.acosh"})
TINYML_ELEMENTWISE(arctanh, "Atanh", .formula = [](double x) { return std::atanh(x); }, .effort = 25,
    .gradients = {[](At g) { return g.dy / (1 - square(g.a)); }},
    .call = arctanh, .names = {"Atanh", "Atanh", "numpy.Arctanh", "math.atanh"})

// Arithmetic.

TINYML_ELEMENTWISE(add, "Add", .takes = numbers, .formula = [](auto a, auto b) { return wrapping(a) + wrapping(b); },
    .gradients = {[](At g) { return g.dy; }, [](At g) { return g.dy; }},
    .call = add, .names = {"Add", "Add", "numpy.Add", "math.add"})
TINYML_ELEMENTWISE(subtract, "Sub", .takes = numbers,
    .formula = [](auto a, auto b) { return wrapping(a) - wrapping(b); },
    .gradients = {[](At g) { return g.dy; }, [](At g) { return -g.dy; }},
    .call = subtract, .names = {"Sub", "Sub", "numpy.Subtract", "math.subtract"})
TINYML_ELEMENTWISE(multiply, "Mul", .takes = numbers,
    .formula = [](auto a, auto b) { return wrapping(a) * wrapping(b); },
    .gradients = {[](At g) { return g.dy * g.b; }, [](At g) { return g.dy * g.a; }},
    .call = multiply, .names = {"Mul", "Mul", "numpy.Multiply", "math.multiply"})
TINYML_ELEMENTWISE(divide, "Div", .formula = [](double a, double b) { return a / b; }, .effort = 5,
    .gradients = {[](At g) { return g.dy / g.b; }, [](At g) { return -g.dy * (g.y / g.b); }},
    .call = divide, .names = {"Div", "RealDiv", "numpy.TrueDivide", "math.truediv"})
TINYML_ELEMENTWISE(divide_no_nan, "DivNoNan", .formula = [](double a, double b) { return b == 0 ? 0 : a / b; },
    .effort = 5,
    .gradients = {[](At g) { return divide_no_nan(g.dy, g.b); }, [](At g) { return -g.dy * divide_no_nan(g.y, g.b); }},
    .call = divide_no_nan, .names = {"", "DivNoNan", "numpy.DivideNoNan", "math.divide_no_nan"},
    .decomposition = [](TensorSpan x) { return where(x[1] == 0, 0, x[0] / x[1]); })
// The other libraries round a quotient of reals before they take its floor, so only integers are written by name.
TINYML_ELEMENTWISE(floor_divide, "FloorDiv", .takes = numbers, .gives = steps,
    .formula = [](auto a, auto b) { return floored_quotient(a, b); }, .effort = 10, .call = floor_divide,
    .names = {"", "FloorDiv", "numpy.FloorDivide", "math.floordiv"}, .decomposition = decomposed_floor_divide)
TINYML_ELEMENTWISE(mod, "FloorMod", .takes = numbers, .formula = [](auto a, auto b) { return floored_remainder(a, b); },
    .effort = 10, .gradients = {[](At g) { return g.dy; }, [](At g) { return -g.dy * floor_divide(g.a, g.b); }},
    .call = mod, .names = {"Mod", "FloorMod", "numpy.Mod", "math.floormod"})
// a^0 is constant, also at a = 0, where a^-1 is infinite.
TINYML_ELEMENTWISE(power, "Pow", .takes = numbers, .formula = [](auto a, auto b) { return raised(a, b); },
    .effort = 60, .gradients = {[](At g) { return g.dy * (g.b * power(g.a, where(g.b == 0, 1, g.b - 1))); },
                                 [](At g) { return g.dy * g.y * log(where(g.a > 0, g.a, 1)); }},
    .call = power, .names = {"Pow", "Pow", "numpy.Power", "math.pow"})
TINYML_ELEMENTWISE(squared_difference, "SquaredDifference", .takes = numbers,
    .formula = [](auto a, auto b) { return (wrapping(a) - wrapping(b)) * (wrapping(a) - wrapping(b)); }, .float_ops = 2,
    .gradients = {[](At g) { return g.dy * 2 * (g.a - g.b); }, [](At g) { return g.dy * 2 * (g.b - g.a); }},
    .call = squared_difference, .names = {.tfjs = "SquaredDifference"},
    .decomposition = [](TensorSpan x) { return square(x[0] - x[1]); })
TINYML_ELEMENTWISE(maximum, "Maximum", .takes = anything,
    .formula = [](auto a, auto b) { return greater_of(a, b); },
    .gradients = {[](At g) { return where(g.a >= g.b, g.dy, 0); }, [](At g) { return where(g.a >= g.b, 0, g.dy); }},
    .call = maximum, .names = {"Max", "Maximum", "numpy.Maximum", "math.maximum"})
TINYML_ELEMENTWISE(minimum, "Minimum", .takes = anything,
    .formula = [](auto a, auto b) { return lesser_of(a, b); },
    .gradients = {[](At g) { return where(g.a <= g.b, g.dy, 0); }, [](At g) { return where(g.a <= g.b, 0, g.dy); }},
    .call = minimum, .names = {"Min", "Minimum", "numpy.Minimum", "math.minimum"})

// Activations. Where a format takes a slope or a variant as an attribute, its writer and its reader have a rule.

TINYML_ELEMENTWISE(relu, "Relu", .takes = numbers, .formula = [](auto x) { return x <= 0 ? 0 : x; },
    .gradients = {[](At g) { return elementwise(F::relu_grad, {g.dy, g.y}); }}, .call = relu,
    .names = {"Relu", "Relu", "nn.Relu", "nn.relu"}, .decomposition = [](TensorSpan x) { return maximum(x[0], 0); })
TINYML_ELEMENTWISE(relu6, "Relu6", .takes = numbers, .formula = [](auto x) { return x <= 0 ? 0 : x > 6 ? 6 : x; },
    .gradients = {[](At g) { return elementwise(F::relu6_grad, {g.dy, g.y}); }}, .call = relu6,
    .names = {"", "Relu6", "nn.Relu6", "nn.relu6"}, .decomposition = [](TensorSpan x) { return clip(x[0], 0, 6); })
TINYML_ELEMENTWISE(sigmoid, "Sigmoid", .formula = [](double x) { return 1 / (1 + std::exp(-x)); }, .effort = 10,
    .gradients = {[](At g) { return elementwise(F::sigmoid_grad, {g.dy, g.y}); }},
    .call = sigmoid, .names = {"Sigmoid", "Sigmoid", "nn.Sigmoid", "math.sigmoid"})
TINYML_ELEMENTWISE(softplus, "Softplus", .formula = [](double x) { return real_softplus(x); }, .effort = 20,
    .gradients = {[](At g) { return g.dy * elementwise(F::sigmoid, g.a); }},
    .call = softplus, .names = {"Softplus", "Softplus", "nn.Softplus", "math.softplus"})
TINYML_ELEMENTWISE(silu, "Silu", .formula = [](double x) { return x / (1 + std::exp(-x)); }, .effort = 10,
    .gradients = {[](At g) {
      const Tensor gate = elementwise(F::sigmoid, g.a);
      return g.dy * (gate + g.y * (1 - gate));
    }},
    .call = silu, .names = {"", "", "nn.Silu", "nn.silu"},
    .decomposition = [](TensorSpan x) { return x[0] * elementwise(F::sigmoid, x[0]); })
TINYML_ELEMENTWISE(gelu, "Gelu", .formula = [](double x) { return x * 0.5 * std::erfc(-x / std::numbers::sqrt2); },
    .effort = 20, .gradients = {[](At g) { return elementwise(F::gelu_grad, {g.dy, g.a}); }},
    .decomposition = [](TensorSpan x) { return x[0] * 0.5 * (erf(x[0] / std::numbers::sqrt2) + 1); })
TINYML_ELEMENTWISE(leaky_relu, "LeakyRelu", .formula = [](double x, double slope) { return x > 0 ? x : x * slope; },
    .gradients = {[](At g) { return where(g.a > 0, g.dy, g.dy * g.b); }, [](At g) { return g.dy * minimum(g.a, 0); }},
    .decomposition = [](TensorSpan x) { return where(x[0] > 0, x[0], x[0] * x[1]); })
TINYML_ELEMENTWISE(elu, "Elu", .formula = [](double x, double alpha) { return x > 0 ? x : alpha * std::expm1(x); },
    .effort = 10, .gradients = {[](At g) { return where(g.a > 0, g.dy, g.dy * (g.y + g.b)); },
                                [](At g) { return g.dy * expm1(minimum(g.a, 0)); }},
    .decomposition = [](TensorSpan x) { return where(x[0] > 0, x[0], expm1(minimum(x[0], 0)) * x[1]); })
// Its float ops are those of relu(logit) - logit * label + log1p(exp(-abs(logit))).
TINYML_ELEMENTWISE(sigmoid_cross_entropy, "SigmoidCrossEntropyWithLogits", .formula = [](double label, double logit) {
      return (logit > 0 ? 1 - label : -label) * logit + real_softplus(-std::abs(logit));
    }, .float_ops = 8, .effort = 20,
    .gradients = {[](At g) { return -g.dy * g.b; }, [](At g) { return g.dy * (elementwise(F::sigmoid, g.b) - g.a); }},
    .decomposition = [](TensorSpan x) { return (cast(x[1] > 0, x[1].dtype()) - x[0]) * x[1] + softplus(-abs(x[1])); })

// Shortcuts. Where their steps would be fused or differentiated, the public functions apply those instead.

TINYML_ELEMENTWISE(clip, "Clip", .takes = anything, .gives = shortcut, .formula = [](auto x, auto low, auto high) {
      return lesser_of(greater_of(x, low), high);
    }, .float_ops = 2, .decomposition = in_steps<clip_steps>)
TINYML_ELEMENTWISE(nan_to_num, "NanToNum", .gives = shortcut, .formula = [](double x, double nan, double largest) {
      return std::isnan(x) ? nan : lesser_of(greater_of(x, -largest), largest);
    }, .float_ops = 3, .decomposition = in_steps<nan_to_num_steps>)
TINYML_ELEMENTWISE(hard_sigmoid, "HardSigmoid", .gives = shortcut,
    .formula = [](double x) { return real_hard_sigmoid(x); }, .float_ops = 3,
    .decomposition = in_steps<hard_sigmoid_steps>)
TINYML_ELEMENTWISE(hard_silu, "HardSilu", .gives = shortcut,
    .formula = [](double x) { return x * real_hard_sigmoid(x); }, .float_ops = 4,
    .decomposition = in_steps<hard_silu_steps>)
TINYML_ELEMENTWISE(sparse_sigmoid, "SparseSigmoid", .gives = shortcut,
    .formula = [](double x) { return lesser_of(greater_of(x + 1, 0.0), 2.0) / 2; }, .float_ops = 4,
    .decomposition = in_steps<sparse_sigmoid_steps>)
TINYML_ELEMENTWISE(hard_shrink, "HardShrink", .gives = shortcut,
    .formula = [](double x, double limit) { return std::abs(x) <= limit ? 0 : x; }, .float_ops = 2,
    .decomposition = in_steps<hard_shrink_steps>)
TINYML_ELEMENTWISE(soft_shrink, "SoftShrink", .gives = shortcut,
    .formula = [](double x, double limit) { return x - lesser_of(greater_of(x, -limit), limit); }, .float_ops = 3,
    .decomposition = in_steps<soft_shrink_steps>)
TINYML_ELEMENTWISE(threshold, "Threshold", .gives = shortcut,
    .formula = [](double x, double limit, double otherwise) { return x <= limit ? otherwise : x; },
    .decomposition = in_steps<threshold_steps>)

// The gradients of activations, as single ops. `y` is the activation's result, and `x` its operand.

TINYML_ELEMENTWISE(relu_grad, "ReluGrad", .formula = [](double dy, double y) { return y > 0 ? dy : 0; },
    .gradients = {[](At g) { return elementwise(F::relu_grad, {g.dy, g.b}); }},
    .decomposition = [](TensorSpan x) { return where(x[1] > 0, x[0], 0); })
TINYML_ELEMENTWISE(relu6_grad, "Relu6Grad", .formula = [](double dy, double y) { return y > 0 && y < 6 ? dy : 0; },
    .gradients = {[](At g) { return elementwise(F::relu6_grad, {g.dy, g.b}); }},
    .decomposition = [](TensorSpan x) { return where(x[1] > 0 && x[1] < 6, x[0], 0); })
TINYML_ELEMENTWISE(sigmoid_grad, "SigmoidGrad", .formula = [](double dy, double y) { return dy * y * (1 - y); },
    .gradients = {[](At g) { return elementwise(F::sigmoid_grad, {g.dy, g.b}); },
                  [](At g) { return g.dy * g.a * (1 - g.b * 2); }},
    .decomposition = [](TensorSpan x) { return x[0] * x[1] * (1 - x[1]); })
TINYML_ELEMENTWISE(tanh_grad, "TanhGrad", .formula = [](double dy, double y) { return dy * (1 - y * y); },
    .gradients = {[](At g) { return elementwise(F::tanh_grad, {g.dy, g.b}); },
                  [](At g) { return g.dy * g.a * (g.b * -2); }},
    .decomposition = [](TensorSpan x) { return x[0] * (1 - square(x[1])); })
TINYML_ELEMENTWISE(gelu_grad, "GeluGrad", .formula = [](double dy, double x) {
      const double z = x / std::numbers::sqrt2;
      return dy * (0.5 * std::erfc(-z) + z * std::exp(-z * z) * std::numbers::inv_sqrtpi);
    }, .effort = 20,
    .gradients = {[](At g) { return elementwise(F::gelu_grad, {g.dy, g.b}); },
                  [](At g) { return g.dy * g.a * exp(square(g.b) * -0.5) * (2 - square(g.b)) * normal_peak; }},
    .decomposition = [](TensorSpan x) {
      return x[0] * ((erf(x[1] / std::numbers::sqrt2) + 1) * 0.5 + x[1] * exp(square(x[1]) * -0.5) * normal_peak);
    })

// Tests, comparisons and logic.

TINYML_ELEMENTWISE(isnan, "IsNan", .takes = anything, .gives = truths, .formula = [](auto x) { return std::isnan(x); },
    .call = isnan, .names = {"IsNaN", "IsNan", "numpy.Isnan", "math.is_nan"},
    .decomposition = [](TensorSpan x) { return not_equal(x[0], x[0]); })
TINYML_ELEMENTWISE(isinf, "IsInf", .takes = anything, .gives = truths, .formula = [](auto x) { return std::isinf(x); },
    .call = isinf, .names = {"IsInf", "IsInf", "numpy.Isinf", "math.is_inf"},
    .decomposition = [](TensorSpan x) { return is_floating(x[0].dtype()) ? abs(x[0]) == HUGE_VAL : isnan(x[0]); })
TINYML_ELEMENTWISE(isfinite, "IsFinite", .takes = anything, .gives = truths,
    .formula = [](auto x) { return std::isfinite(x); },
    .call = isfinite, .names = {"", "IsFinite", "numpy.Isfinite", "math.is_finite"},
    .decomposition = [](TensorSpan x) { return !(isnan(x[0]) || isinf(x[0])); })
TINYML_ELEMENTWISE(equal, "Equal", .takes = anything, .gives = truths, .formula = [](auto a, auto b) { return a == b; },
    .call = equal, .names = {"Equal", "Equal", "numpy.Equal", "math.equal"})
TINYML_ELEMENTWISE(not_equal, "NotEqual", .takes = anything, .gives = truths,
    .formula = [](auto a, auto b) { return a != b; },
    .call = not_equal, .names = {"", "NotEqual", "numpy.NotEqual", "math.not_equal"},
    .decomposition = [](TensorSpan x) { return !equal(x[0], x[1]); })
TINYML_ELEMENTWISE(less, "Less", .takes = anything, .gives = truths, .formula = [](auto a, auto b) { return a < b; },
    .call = less, .names = {"Less", "Less", "numpy.Less", "math.less"})
TINYML_ELEMENTWISE(less_equal, "LessEqual", .takes = anything, .gives = truths,
    .formula = [](auto a, auto b) { return a <= b; },
    .call = less_equal, .names = {"LessOrEqual", "LessEqual", "numpy.LessEqual", "math.less_equal"})
TINYML_ELEMENTWISE(greater, "Greater", .takes = anything, .gives = truths,
    .formula = [](auto a, auto b) { return a > b; },
    .call = greater, .names = {"Greater", "Greater", "numpy.Greater", "math.greater"})
TINYML_ELEMENTWISE(greater_equal, "GreaterEqual", .takes = anything, .gives = truths,
    .formula = [](auto a, auto b) { return a >= b; },
    .call = greater_equal, .names = {"GreaterOrEqual", "GreaterEqual", "numpy.GreaterEqual", "math.greater_equal"})
TINYML_ELEMENTWISE(logical_not, "LogicalNot", .takes = booleans, .gives = truths,
    .formula = [](auto x) { return x == 0; }, .float_ops = 0,
    .call = logical_not, .names = {"Not", "LogicalNot", "numpy.LogicalNot", "math.logical_not"})
TINYML_ELEMENTWISE(logical_and, "LogicalAnd", .takes = booleans, .gives = truths,
    .formula = [](auto a, auto b) { return a != 0 && b != 0; }, .float_ops = 0,
    .call = logical_and, .names = {"And", "LogicalAnd", "numpy.LogicalAnd", "math.logical_and"})
TINYML_ELEMENTWISE(logical_or, "LogicalOr", .takes = booleans, .gives = truths,
    .formula = [](auto a, auto b) { return a != 0 || b != 0; }, .float_ops = 0,
    .call = logical_or, .names = {"Or", "LogicalOr", "numpy.LogicalOr", "math.logical_or"})

// The bits of integers. ONNX shifts only unsigned ones, so the shifts have no name there.

TINYML_ELEMENTWISE(bitwise_and, "BitwiseAnd", .takes = integers, .gives = steps,
    .formula = [](auto a, auto b) { return bits_of(a) & bits_of(b); }, .float_ops = 0,
    .call = bitwise_and, .names = {"BitwiseAnd"}, .decomposition = [](TensorSpan x) { return common_bits(x[0], x[1]); })
TINYML_ELEMENTWISE(bitwise_or, "BitwiseOr", .takes = integers, .gives = steps,
    .formula = [](auto a, auto b) { return bits_of(a) | bits_of(b); }, .float_ops = 0,
    .call = bitwise_or, .names = {"BitwiseOr"},
    .decomposition = [](TensorSpan x) { return x[0] - bitwise_and(x[0], x[1]) + x[1]; })
TINYML_ELEMENTWISE(bitwise_xor, "BitwiseXor", .takes = integers, .gives = steps,
    .formula = [](auto a, auto b) { return bits_of(a) ^ bits_of(b); }, .float_ops = 0,
    .call = bitwise_xor, .names = {"BitwiseXor"}, .decomposition = [](TensorSpan x) {
      const Tensor both = bitwise_and(x[0], x[1]);
      return (x[0] - both) + (x[1] - both);
    })
TINYML_ELEMENTWISE(left_shift, "LeftShift", .takes = integers, .gives = steps,
    .formula = [](auto x, auto count) { return bits_of(count) < 64 ? bits_of(x) << bits_of(count) : 0; },
    .float_ops = 0, .decomposition = [](TensorSpan x) { return shifted_by_arithmetic(x[0], x[1], true); })
TINYML_ELEMENTWISE(right_shift, "RightShift", .takes = integers, .gives = steps,
    .formula = [](auto x, auto count) {
      return static_cast<std::int64_t>(x) >> std::min<std::uint64_t>(bits_of(count), 63);
    },
    .float_ops = 0, .decomposition = [](TensorSpan x) { return shifted_by_arithmetic(x[0], x[1], false); })
