"""The families for torch.nn's modules and for the optimizers."""

import gradients
from arguments import Source
from layers import Layers


class Modules(Layers):
    """Each public method returns a module's class, its settings and its bound inputs."""

    def _affine(self, name):
        return self._options(eps=[0.1, 1e-3], **{name: [False]})

    def _loss(self, name, inputs, **choices):
        return name, [*self._options(**choices), *self._reduction()], inputs

    def linear(self):
        features = self._size()
        settings = [features, self._size(), *self._options(bias=[False])]
        return "Linear", settings, [self._numbers([*self._shape(0, 3), features])]

    def embedding(self):
        rows = self._size(1, 5)
        options = self._options(
            padding_idx=[0, 1, -1], max_norm=[0.5, 2.0], norm_type=[1.0], scale_grad_by_freq=[True]
        )
        indices = [self._indices(self._shape(0, 3), rows)]
        if self.source.chance(0.6):
            # The last digit of a float32 draw may differ, which would show in float64.
            return "Embedding", [rows, self._size(), *options, "dtype=torch.float64"], indices
        table = self._numbers([rows, self._size()])
        options += self._options(freeze=[False])
        return "Embedding.from_pretrained", [table, *options], indices

    def convolution(self):
        rank, groups = self._size(1, 2), self.rng.choice([1, 1, 2])
        channels = groups * self._size(1, 2)
        options = self._options(
            stride=[self._ints(1, 2, rank)],
            padding=[self._ints(0, 2, rank), "same", "valid"],
            dilation=[self._ints(1, 2, rank)],
            bias=[False],
            padding_mode=["reflect", "replicate", "circular"],
        )
        settings = [channels, groups * self._size(1, 2), self._ints(1, 3, rank), f"groups={groups}"]
        x = self._numbers([*self._batch(), channels, *(self._size(3, 6) for _ in range(rank))])
        return f"Conv{rank}d", settings + options, [x]

    def batch_norm(self):
        shape = self._shape(2, 4)
        options = self._options(momentum=[0.5, None], track_running_stats=[False], bias=[False])
        name = "BatchNorm2d" if len(shape) + self._slip() == 4 else "BatchNorm1d"
        return name, [shape[1], *self._affine("affine"), *options], [self._numbers(shape)]

    def layer_norm(self):
        shape = self._shape(1, 4)
        last = self.rng.choice([shape[-1], shape[-2:]])
        settings = [last, *self._affine("elementwise_affine")]
        if self.source.chance(0.5):
            return "RMSNorm", settings, [self._numbers(shape)]
        return "LayerNorm", settings + self._options(bias=[False]), [self._numbers(shape)]

    def activation(self):
        name, choices = self.rng.choice(list(ACTIVATIONS.items()))
        return name, self._options(**choices), [self._numbers(self._shape(0, 4))]

    def pooling(self):
        name, method = self.rng.choice(
            [
                ("MaxPool2d", self.max_pool2d),
                ("AvgPool2d", self.avg_pool2d),
                ("AdaptiveAvgPool2d", self.adaptive_avg_pool2d),
            ]
        )
        x, *settings = method()
        return name, settings, [x]

    def cell(self):
        name = self.rng.choice(["RNNCell", "GRUCell", "LSTMCell"])
        features, hidden, batch = self._size(), self._size(), self._batch()
        settings = [features, hidden, *self._options(bias=[False])]
        settings += self._options(nonlinearity=["relu"]) if name == "RNNCell" else []
        inputs = [self._numbers([*batch, features])]
        if self.source.chance(0.7):
            state = self._numbers([*batch, hidden])
            is_pair = name == "LSTMCell"
            inputs.append(f"({state}, {self._numbers([*batch, hidden])})" if is_pair else state)
        return name, settings, inputs

    def regression(self):
        shape = self._shape(0, 4)
        pair = [self._numbers(shape), self._numbers(shape)]
        return self._loss(self.rng.choice(["MSELoss", "L1Loss"]), pair)

    def classification(self):
        name, method = self.rng.choice(
            [
                ("NLLLoss", self.nll_loss),
                ("CrossEntropyLoss", self.cross_entropy),
                ("BCELoss", self.binary_cross_entropy),
                ("BCEWithLogitsLoss", self.binary_cross_entropy_with_logits),
            ]
        )
        x, target, *settings = method()
        return name, settings, [x, target]


ACTIVATIONS = {
    "ReLU": {"inplace": [True]},
    "LeakyReLU": {"negative_slope": [0.2, -1.0], "inplace": [True]},
    "ELU": {"alpha": [0.5, 2], "inplace": [True]},
    "SiLU": {"inplace": [True]},
    "GELU": {"approximate": ["tanh"]},
    "Softplus": {"beta": [2, 0.5], "threshold": [1]},
    "Sigmoid": {},
    "Tanh": {},
    "Softmax": {"dim": [0, -1]},
    "LogSoftmax": {"dim": [0, -1]},
    "Dropout": {"p": [0.0, 0.2, 1.0], "inplace": [True]},
    "Flatten": {"start_dim": [0, -2], "end_dim": [1]},
    "Identity": {},
}
KINDS = [name for name in vars(Modules) if not name.startswith("_")]
CHANGES = [".eval()", ".eval()", ".requires_grad_(False)", ".to(memory_format=torch.channels_last)"]


def modules(program, rng):
    """A new module and one call, perhaps a write to one tensor of that call, and two passes."""
    source = Source(rng, ["float64"], max_rank=4)
    gradients.track_operands(program, source)
    kind = rng.choice(KINDS + ["activation"] * 2)
    name, settings, inputs = getattr(Modules(program, source, "float64"), kind)()
    program.run(f"torch.manual_seed({rng.randrange(100)})", "seed")
    change = rng.choice(CHANGES) if source.chance(0.35) else ""
    module = program.bind(f"nn.{name}({', '.join(map(str, settings))}).double(){change}", name)
    if module is None:
        return
    program.run(f"print({module}, list({module}.state_dict()))", name)
    own = program.bind(f"list({module}.state_dict(keep_vars=True).values())", name)
    if source.chance(0.15):
        seen = program.operand("[]")
        hook = f"lambda _, inputs, outputs: {seen}.extend(map(hooked_text, inputs + outputs))"
        program.run(f"{module}.register_full_backward_hook({hook})", "hook")
    result = program.bind(f"{module}({', '.join(inputs)})", name)
    if result is None:
        return
    result += "[0]" if isinstance(program.value(result), tuple) else ""
    if not program.value(result).requires_grad:
        return
    if source.chance(0.7):
        tensors = program.tensor_names() + [f"{own}[{i}]" for i in range(len(program.value(own)))]
        program.run(f"without_grad(lambda: {rng.choice(tensors)}.mul_(1))", "write")
    for _ in range(2):
        program.run(f"backward_from({result})", name)


SHARED_SETTINGS = {"lr": [0.1, 1.0], "weight_decay": [0.1], "maximize": [True], "foreach": [True]}
ADAM_SETTINGS = {"betas": [(0.5, 0.8)], "eps": [0.1], "amsgrad": [True]}
OPTIMIZERS = {
    "SGD": {"momentum": [0.5, 0.9], "dampening": [0, 0.2], "nesterov": [False, True]},
    "Adam": ADAM_SETTINGS,
    "AdamW": ADAM_SETTINGS,
}


def optimizers(program, rng):
    """A few steps on parameters that may share their elements, or be listed twice."""
    source = Source(rng, ["float64"], max_rank=3)
    name = rng.choice(list(OPTIMIZERS))
    choices = SHARED_SETTINGS | OPTIMIZERS[name]
    settings = {key: rng.choice(some) for key, some in choices.items() if source.chance(0.5)}
    listed = [program.operand(f"nn.Parameter({source.tensor(source.shape())}.clone())")]
    for _ in range(rng.randint(0, 2)):
        data = rng.choice([listed[0], f"{source.tensor(source.shape())}.clone()"])
        repeats = source.chance(0.2) and "foreach" not in settings  # Together they are left out.
        listed.append(listed[0] if repeats else program.operand(f"nn.Parameter({data})"))
    make = f"torch.optim.{name}([{', '.join(listed)}], **{settings})"
    optimizer = program.bind(make, name)
    if optimizer is None:
        return
    for _ in range(3):
        for parameter in listed:
            if source.chance(0.85):
                program.run(f"backward_from({parameter} * {parameter})", "backward")
        program.run(f"{optimizer}.step()", name)
        program.bind(f"[t for each in {optimizer}.state.values() for t in each.values()]", name)
        if source.chance(0.6):
            program.run(f"{optimizer}.zero_grad({source.chance(0.5)})", "zero_grad")
        if source.chance(0.2):
            state = f"{optimizer}.state_dict()"
            optimizer = program.bind(make, name)
            program.run(f"{optimizer}.load_state_dict({state})", "load_state_dict")
