"""The family for torch.nn.functional: one layer, perhaps a write to a tensor, and two passes."""

import gradients
from arguments import Source


class Layers:
    """Each public method binds the operands of one layer, and returns its arguments."""

    def __init__(self, program, source, dtype):
        self.program = program
        self.source = source
        self.rng = source.rng
        self.dtype = dtype

    def _slip(self):
        return self.source.chance(0.015)

    def _size(self, low=1, high=4):
        return self.rng.randint(low, high)

    def _shape(self, low, high):
        return self.source.shape(self._size(low, high))

    def _tensor(self, shape, dtype, modulus, finish):
        """Multiples of a step, modulo a prime, so that there are ties and zeros."""

        def elements(count, _):
            start, step = self._size(0, 20), self.rng.choice([1, 2, 3, 5, 7])
            numbers = f"torch.arange({start}, {start + count}).mul({step}).remainder({modulus})"
            return f"{numbers}.to(torch.{dtype}){finish}"

        return self.source.tensor(self.source.shape() if self._slip() else shape, dtype, elements)

    def _numbers(self, shape):
        finish = ".sub(8)" + ("" if self.dtype == "int64" else ".div(4)")
        return self.program.operand(self._tensor(shape, self.dtype, 17, finish))

    def _probabilities(self, shape):
        return self.program.operand(self._tensor(shape, self.dtype, 11, ".div(10)"))

    def _constants(self, shape):
        """Positive, and without a gradient."""
        return self.program.bind(self._tensor(shape, self.dtype, 13, ".add(1).div(4)"), "operand")

    def _indices(self, shape, count):
        return self.program.operand(self._tensor(shape, "int64", max(count, 1) + self._slip(), ""))

    def _maybe(self, make, shape):
        return make(shape) if self.source.chance(0.65) else None

    def _ints(self, low, high, rank=2):
        numbers = tuple(self._size(low - self._slip(), high) for _ in range(rank))
        return numbers[0] if self.source.chance(0.5) else numbers

    def _options(self, **choices):
        """Some of the keywords, each with one of its values."""
        chosen = (name for name in choices if self.source.chance(0.45))
        return [f"{name}={self.rng.choice(choices[name])!r}" for name in chosen]

    def _batch(self):
        return [self.rng.choice([0, 1, 1, 2, 2, 2, 2])] if self.source.chance(0.8) else []

    def _images(self, least=1):
        plane = [self._size(least, 6), self._size(least, 6)]
        return self._numbers([*self._batch(), self._size(1, 3), *plane])

    def _reduction(self):
        old = self._options(size_average=[True, False], reduce=[True, False])
        return old if self.source.chance(0.1) else self._options(reduction=["none", "none", "sum"])

    def _activation(self, **choices):
        return [self._numbers(self._shape(0, 4)), *self._options(**choices)]

    def linear(self):
        features, outputs = self._size(), self._size()
        x = self._numbers([*self._shape(0, 3), features])
        bias = self.rng.choice([[outputs]] * 6 + [[], [1], [1, outputs]])
        return [x, self._numbers([outputs, features]), self._maybe(self._numbers, bias)]

    def embedding(self):
        rows = self._size(1, 5)
        options = self._options(
            padding_idx=[0, 1, -1],
            max_norm=[0.5, 2.0, 50.0],
            norm_type=[1.0, 3],
            scale_grad_by_freq=[True],
        )
        return [
            self._indices(self._shape(0, 3), rows),
            self._numbers([rows, self._size()]),
            *options,
        ]

    def _convolution(self, rank):
        groups = self.rng.choice([1, 1, 1, 2, 3])
        inputs, outputs = self._size(1, 2), groups * self._size(1, 2)
        plane = [self._size(1, 6) for _ in range(rank)]
        x = self._numbers([*self._batch(), groups * inputs, *plane])
        weight = self._numbers([outputs, inputs, *(self._size(1, 3) for _ in range(rank))])
        options = self._options(
            stride=[self._ints(1, 3, rank)],
            padding=[self._ints(0, 2, rank), self._ints(0, 2, rank), "same", "valid"],
            dilation=[self._ints(1, 2, rank)],
        )
        return [x, weight, self._maybe(self._numbers, [outputs]), *options, f"groups={groups}"]

    def conv1d(self):
        return self._convolution(1)

    def conv2d(self):
        return self._convolution(2)

    def batch_norm(self):
        shape = self._shape(2, 5)
        channels = shape[1:2]
        x = self._numbers(shape)
        running = (
            [self._constants(channels) for _ in "mv"] if self.source.chance(0.8) else [None] * 2
        )
        affine = [self._maybe(self._numbers, channels) for _ in "wb"]
        return [
            x,
            *running,
            *affine,
            *self._options(training=[True], momentum=[0.5, 1.0], eps=[0.1]),
        ]

    def _normalized(self, parameter_count):
        shape = self._shape(1, 4)
        last = shape[-self._size(1, len(shape)) :]
        x = self._numbers(shape)
        parameters = [self._maybe(self._numbers, last) for _ in range(parameter_count)]
        return [x, last, *parameters, *self._options(eps=[0.1, 1e-3])]

    def layer_norm(self):
        return self._normalized(2)

    def rms_norm(self):
        return self._normalized(1)

    def relu(self):
        return self._activation(inplace=[True])

    def leaky_relu(self):
        return self._activation(negative_slope=[0.2, 0, -1.0], inplace=[True])

    def elu(self):
        return self._activation(alpha=[0.5, 2, -1.0], inplace=[True])

    def gelu(self):
        return self._activation(approximate=["tanh", "tanh", "none"])

    def softplus(self):
        return self._activation(beta=[2, 0.5, -1], threshold=[1, 0.3])

    def softmax(self):
        return self._activation(dim=[0, -1, 1])

    def dropout(self):
        return self._activation(p=[0.0, 0.2, 0.9, 1.0], training=[True, False], inplace=[True])

    def normalize(self):
        return self._activation(p=[1, 3.0], dim=[0, -1, (0, 1)], eps=[0.9])

    def sigmoid(self):
        return self._activation()

    silu = relu
    log_softmax = softmax
    tanh = relu_ = leaky_relu_ = elu_ = sigmoid

    def pad(self):
        mode = self.rng.choice(["constant", "reflect", "replicate", "circular"])
        count = self._size(mode != "constant", 3)
        leading = self._shape(mode != "constant", 2)
        x = self._numbers([*leading, *(self._size(2, 4) for _ in range(count))])
        amounts = self.rng.choices([-1, 0, 0, 1, 1, 1, 2], k=2 * count + self._slip())
        return [
            x,
            amounts,
            repr(mode),
            *(self._options(value=[2, -1.5]) if mode == "constant" else []),
        ]

    def one_hot(self):
        return [self._indices(self._shape(0, 3), 3), *self._options(num_classes=[2, 3, 5])]

    def _pooling(self, **choices):
        options = self._options(
            stride=[self._ints(1, 3)], padding=[self._ints(0, 1)], ceil_mode=[True], **choices
        )
        # A dilated window could miss a single row altogether, and PyTorch would corrupt its heap.
        least = 2 if any("dilation" in option for option in options) else 1
        return [self._images(least), self._ints(1, 3), *options]

    def max_pool2d(self):
        return self._pooling(dilation=[self._ints(1, 2)], return_indices=[True])

    def avg_pool2d(self):
        return self._pooling(count_include_pad=[False], divisor_override=[1, 3])

    def adaptive_avg_pool2d(self):
        return [self._images(), self.rng.choice([1, (None, 2), self._ints(1, 7), self._ints(1, 3)])]

    def scaled_dot_product_attention(self):
        batch = [self._size(1, 2) for _ in range(self.rng.choice([0, 1, 2, 2, 2, 2, 3]))]
        queries, keys, features = self._size(), self._size(), self._size()
        repeats = self.rng.choice([1, 1, 1, 2]) if batch else 1
        heads = [*batch[:-1], batch[-1] * repeats] if batch else []
        arguments = [
            self._numbers([*heads, queries, features]),
            self._numbers([*batch, keys, features]),
            self._numbers([*batch, keys, features + self.source.chance(0.15)]),
        ]
        if repeats > 1 and self.source.chance(0.8):
            arguments.append("enable_gqa=True")
        if self.source.chance(0.5):
            shape = [*heads, queries, keys][-self._size(1, 5) :]
            shape = [1 if self.source.chance(0.2) else size for size in shape]
            visible = self.source.tensor(
                shape, "bool", lambda n, _: f"(torch.arange({n}) % 3 != 0)"
            )
            make = self.rng.choice(
                [self._numbers, self._constants, lambda _: self.program.operand(visible)]
            )
            arguments.append(f"attn_mask={make(shape)}")
        else:
            arguments += self._options(is_causal=[True])
        return [*arguments, *self._options(scale=[0.3, 2, -1.0], dropout_p=[0.0, 0.0, 0.4])]

    def mse_loss(self):
        shape = self._shape(0, 4)
        pair = [self._numbers(shape), self._numbers(shape[self.source.chance(0.15) :])]
        weight = [f"weight={self._probabilities(shape)}"] if self.source.chance(0.2) else []
        return [*pair, *weight, *self._reduction()]

    l1_loss = mse_loss

    def nll_loss(self, probabilities=False):
        shape = self._shape(1, 5)
        samples = list(shape)
        classes = samples.pop(min(1, len(shape) - 1))
        x = self._numbers(shape)
        target = self._probabilities(shape) if probabilities else self._indices(samples, classes)
        ignored = [] if probabilities else self._options(ignore_index=[0, 1])
        return [x, target, self._maybe(self._constants, [classes]), *ignored, *self._reduction()]

    def cross_entropy(self):
        return [
            *self.nll_loss(self.source.chance(0.35)),
            *self._options(label_smoothing=[0.1, 1.0]),
        ]

    def binary_cross_entropy(self):
        shape = self._shape(0, 4)
        pair = [self._probabilities(shape), self._probabilities(shape)]
        return [*pair, self._maybe(self._constants, shape[-2:]), *self._reduction()]

    def binary_cross_entropy_with_logits(self):
        shape = self._shape(0, 4)
        pair = [self._numbers(shape), self._probabilities(shape)]
        weights = [
            self._maybe(self._constants, shape[-2:]),
            f"pos_weight={self._maybe(self._constants, shape[-1:])}",
        ]
        return [*pair, *weights, *self._reduction()]


NAMES = sorted(name for name in vars(Layers) if not name.startswith("_"))
# These have many more ways to be called than the rest.
INTRICATE = [
    name
    for name in NAMES
    if any(
        part in name
        for part in ("conv", "norm", "pool", "pad", "linear", "attention", "nll", "cross")
    )
]


def family(program, rng):
    """Gradients are compared in float64, and the other dtypes only go forward."""
    dtype = rng.choice(["float64"] * 12 + ["float32"] * 4 + ["float16", "bfloat16", "int64"])
    source = Source(rng, [dtype], max_rank=4)
    if dtype == "float64":
        gradients.track_operands(program, source)
    name = rng.choice(NAMES + INTRICATE)
    arguments = getattr(Layers(program, source, dtype), name)()
    program.run("torch.manual_seed(0)", "seed")
    if program.bind(f"F.{name}({', '.join(map(str, arguments))})", name) is None:
        return
    result = program.names[-1] + ("[0]" if "return_indices=True" in arguments else "")
    if not program.value(result).requires_grad:
        return
    if source.chance(0.6):
        program.run(f"without_grad(lambda: {rng.choice(program.tensor_names())}.mul_(1))", "write")
    for _ in range(2):
        program.run(f"backward_from({result})", name)
