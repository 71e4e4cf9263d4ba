"""Draws tiny models in which masks meet most kinds of layer, for either version of Keras, and padded data for them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

Tensor = Any  # Symbolic, of either version.
Layer = Any
Model = Any

# Every sequence is [BATCH, STEPS, WIDTH], so any two can be merged.
BATCH, STEPS, WIDTH, WORDS = 3, 5, 4, 7
DEEPEST = 2


class Draw:
    """One model and its inputs. Keras may refuse the model, and then the caller draws another."""

    def __init__(self, keras: ModuleType, rng: np.random.Generator) -> None:
        self.keras, self.layers, self.rng = keras, keras.layers, rng
        self.keras3 = keras.__name__ == "keras"
        self.drops_out = False  # Then no two libraries train alike.
        self.empty_rows = self.chance(0.3)
        self.inputs: list[Tensor] = []
        self.data: list[np.ndarray] = []
        self.model = self.whole_model()

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def pick(self, choices: Sequence[Any]) -> Any:
        return choices[self.rng.integers(len(choices))]

    def padding(self) -> np.ndarray:
        """True at the steps that hold data. Rows are padded at the end, at the start or anywhere."""
        steps = np.arange(STEPS)
        rows = [steps < self.rng.integers(1, STEPS), steps >= self.rng.integers(1, STEPS), self.rng.random(STEPS) < 0.7]
        rows[2][self.rng.integers(STEPS)] = True
        if self.empty_rows and self.chance(0.6):
            rows[self.rng.integers(BATCH)][:] = False
        return self.rng.permutation(np.array(rows))

    def new_input(self, data: np.ndarray) -> Tensor:
        self.inputs.append(self.keras.Input(data.shape[1:], dtype=data.dtype.name))
        self.data.append(data)
        return self.inputs[-1]

    def numbers(self, *shape: int) -> np.ndarray:
        return self.rng.normal(size=(BATCH, STEPS, *shape)).astype("float32")

    def source(self, masked: bool) -> Tensor:
        """A sequence that is made from a new input."""
        layers = self.layers
        if not masked:
            return self.new_input(self.numbers(WIDTH))
        if self.chance(0.15):  # Sentences of words.
            ids = self.rng.integers(1, WORDS, (BATCH, STEPS, 3)) * (self.rng.random((BATCH, STEPS, 3)) < 0.7)
            words = self.new_input((ids * self.padding()[..., None]).astype("int32"))
            embed, read = layers.Embedding(WORDS, WIDTH, mask_zero=True), self.recurrent(sequences=False)
            if self.chance(0.5):
                return layers.TimeDistributed(self.stack([embed, read], (3,), "int32"))(words)
            embedded = (layers.TimeDistributed(embed) if self.chance(0.5) else embed)(words)
            return layers.TimeDistributed(read)(embedded)
        if self.chance(0.6):
            data = (self.rng.integers(1, WORDS, (BATCH, STEPS)) * self.padding()).astype("int32")
            maker = layers.Embedding(WORDS, WIDTH, mask_zero=True)
        else:
            value = self.pick([0.0, -1.0])
            data = np.where(self.padding()[..., None], self.numbers(WIDTH), np.float32(value))
            maker = layers.Masking(value)
        if self.chance(0.25):
            maker = self.stack([maker, self.stepwise()], data.shape[1:], data.dtype.name)
        return maker(self.new_input(data))

    def stack(self, layers: list[Layer], shape: tuple[int, ...], dtype: str = "float32") -> Model:
        return self.keras.Sequential([self.keras.Input(shape, dtype=dtype), *layers])

    def recurrent(self, sequences: bool, state: bool = False, may_turn: bool = True) -> Layer:
        layers = self.layers
        options = {"return_sequences": sequences, "return_state": state}
        if may_turn and self.chance(0.25):
            mode = self.pick(["concat", "sum", "ave", "mul"])
            units = WIDTH // 2 if mode == "concat" else WIDTH
            return layers.Bidirectional(self.pick([layers.LSTM, layers.GRU])(units, **options), merge_mode=mode)
        options |= {"go_backwards": self.chance(0.2), "zero_output_for_mask": self.chance(0.2)}
        if self.chance(0.15):
            return layers.RNN(layers.GRUCell(WIDTH), **options)
        return self.pick([layers.LSTM, layers.GRU, layers.SimpleRNN])(WIDTH, unroll=self.chance(0.1), **options)

    def stepwise(self) -> Layer:
        """A layer that keeps the shape of a sequence."""
        layers = self.layers

        def dense() -> Layer:
            return layers.Dense(WIDTH, activation="tanh")

        def dropout() -> Layer:
            self.drops_out = True
            return self.pick([layers.Dropout, layers.SpatialDropout1D, layers.GaussianNoise])(0.1)

        makers: list[Callable[[], Layer]] = [
            dense,
            dense,
            dropout,
            lambda: layers.Dropout(0.0),
            lambda: layers.Activation(self.pick(["linear", "tanh", "softmax"])),
            lambda: self.pick([layers.ELU, layers.Identity, layers.ActivityRegularization])(),
            lambda: layers.PReLU(shared_axes=[1]),
            lambda: layers.Rescaling(0.5, 0.1),
            lambda: layers.Normalization(mean=0.1, variance=2.0),
            lambda: layers.BatchNormalization(momentum=0.5, epsilon=0.1),
            lambda: layers.LayerNormalization(epsilon=0.1),
            lambda: (layers.RMSNormalization if self.keras3 else layers.LayerNormalization)(epsilon=0.1),
            lambda: layers.GroupNormalization(2, epsilon=0.1),
            lambda: layers.EinsumDense("abc,cd->abd", (None, WIDTH), bias_axes="d"),
            lambda: layers.Conv1D(WIDTH, 2, padding=self.pick(["same", "causal"])),
            lambda: layers.AveragePooling1D(2, 1, "same"),
            lambda: layers.Reshape((STEPS, WIDTH)),
            lambda: layers.Masking(0.0),
            lambda: layers.TimeDistributed(dense()),
            lambda: layers.TimeDistributed(self.stack([dense(), dense()], (WIDTH,))),
            *[lambda: self.recurrent(sequences=True)] * 4,
        ]
        return self.pick(makers)()

    def explicit_mask(self) -> Tensor:
        return self.new_input(self.padding())

    def with_state(self, x: Tensor, context: Tensor, depth: int) -> Tensor:
        """An encoder's states start a decoder."""
        encoder = self.recurrent(sequences=self.chance(0.3), state=True)
        config = encoder.get_config()
        for each in (config, *(config[key]["config"] for key in ("layer", "backward_layer") if key in config)):
            each.pop("name")
            if "return_state" in each:
                each |= {"return_state": False, "return_sequences": True}
        if "cell" in config:
            decoder = self.layers.RNN(self.layers.GRUCell(WIDTH), return_sequences=True)
        else:
            decoder = type(encoder).from_config(config)
        named = {"mask": self.explicit_mask()} if depth == 0 and self.chance(0.15) else {}
        return decoder(x, initial_state=list(encoder(context)[1:]), **named)

    def attention(self, query: Tensor, value: Tensor, key: Tensor, depth: int) -> Tensor:
        layers = self.layers
        inputs = [query, value, key] if self.chance(0.2) else [query, value]
        named = {"use_causal_mask": self.chance(0.3), "return_attention_scores": self.chance(0.15)}
        if self.chance(0.35):
            if depth == 0 and self.chance(0.3):
                named["mask"] = [self.explicit_mask() if self.chance(0.5) else None for _ in range(2)]
            result = self.pick([layers.Attention, layers.AdditiveAttention])()(inputs, **named)
        else:
            dropout = 0.1 if self.chance(0.15) else 0.0
            self.drops_out |= dropout > 0
            if self.keras3 and self.chance(0.2):
                layer = layers.GroupQueryAttention(2, 2, 1, dropout=dropout)
            else:
                layer = layers.MultiHeadAttention(2, 2, dropout=dropout)
            result = layer(*inputs, **named)
        return result[0] if named["return_attention_scores"] else result

    def merge(self, operands: list[Tensor]) -> Tensor:
        layers = self.layers
        kind = self.pick(["Add", "Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"])
        merged = getattr(layers, kind)()(operands[:2] if kind == "Subtract" else operands)
        return layers.Dense(WIDTH)(merged) if kind == "Concatenate" else merged

    def nested(self, pool: list[Tensor], depth: int) -> list[Tensor]:
        if self.chance(0.45):
            stack = self.stack([self.stepwise() for _ in range(self.rng.integers(1, 3))], (STEPS, WIDTH))
            return [stack(pool[-1]), *([stack(self.pick(pool))] if self.chance(0.15) else [])]
        operands = [pool[-1], self.pick(pool)][: self.rng.integers(1, 3)]
        inputs = [self.keras.Input((STEPS, WIDTH)) for _ in operands]
        inner = self.grow(list(inputs), self.rng.integers(1, 3), depth + 1)
        outputs = [self.merge([inner[-1], inputs[0]]) if len(inputs) > 1 else inner[-1]]
        if len(inputs) > 1:
            outputs = [*outputs, self.stepwise()(inputs[1])][:: self.pick([1, -1])]
        model = self.keras.Model(single(inputs), single(outputs))
        results = model(single(operands))
        return list(results) if len(outputs) > 1 else [results]

    def grow(self, pool: list[Tensor], count: int, depth: int) -> list[Tensor]:
        """Adds sequences to the pool, each made from the last and perhaps from others."""
        for _ in range(count):
            x, other, third = pool[-1], self.pick(pool), self.pick(pool)
            kind = self.pick(
                ["layer"] * 3 + ["state", "attention", "block", "merge", "merge", "nested", "nested", "op"]
            )
            if kind == "state":
                pool.append(self.with_state(x, other, depth))
            elif kind == "attention":
                pool.append(self.attention(x, other, third, depth))
            elif kind == "block":  # As in a transformer.
                middle = self.layers.Add()([x, self.attention(x, x, x, depth)])
                ahead = self.stack([self.stepwise()], (STEPS, WIDTH)) if self.chance(0.6) else self.stepwise()
                pool.append(self.layers.Add()([middle, ahead(middle)]))
            elif kind == "merge":
                operands = [x, self.stepwise()(other), third][: self.rng.integers(2, 4)]
                pool.append(self.merge(operands[:: self.pick([1, -1])]))
            elif kind == "nested" and depth < DEEPEST:
                pool += self.nested(pool, depth)
            elif kind == "op" and self.chance(0.5):
                pool.append(x * 0.5 + other)
            else:
                pool.append(self.stepwise()(x))
        return pool

    def head(self, x: Tensor, other: Tensor) -> Tensor:
        layers = self.layers
        kind = self.pick(["steps"] * 4 + ["average", "average", "last", "last", "joined", "frames", "weights", "dot"])
        if kind == "joined":
            x = layers.Concatenate(axis=1)([x, other])
        if kind in ("average", "joined"):
            x = layers.GlobalAveragePooling1D()(x)
        elif kind == "last":
            x = self.recurrent(sequences=False)(x)
        elif kind == "dot":
            x = layers.Dot(2)([x, other])
        elif kind == "weights":
            return layers.Softmax()(layers.Flatten()(layers.Dense(1)(x)), mask=self.explicit_mask())
        elif kind == "frames":
            frames = layers.TimeDistributed(layers.Reshape((2, 2)))(x)
            recurrent = layers.ConvLSTM1D(1, 2, padding="same", return_sequences=True)
            frames = (layers.Bidirectional(recurrent) if self.chance(0.5) else recurrent)(frames)
            x = layers.Reshape((STEPS, -1))(frames)
        return layers.Dense(2, activation="sigmoid")(x)

    def whole_model(self) -> Model:
        if self.chance(0.1):
            ids = (self.rng.integers(1, WORDS, (BATCH, STEPS)) * self.padding()).astype("int32")
            self.data.append(ids)
            middle = [self.stepwise() for _ in range(self.rng.integers(1, 5))]
            ends = [self.layers.Embedding(WORDS, WIDTH, mask_zero=True), self.layers.Dense(2, activation="sigmoid")]
            return self.stack([ends[0], *middle, ends[1]], (STEPS,), "int32")
        pool = [self.source(masked=self.chance(0.65)) for _ in range(self.rng.integers(0, 3))] + [self.source(True)]
        pool = self.grow(pool, self.rng.integers(1, 5), 0)
        outputs = [self.head(pool[-1], self.pick(pool))]
        if self.chance(0.2):
            outputs.append(pool[-1] if self.chance(0.5) else self.head(self.pick(pool), self.pick(pool)))
        used = [i for i, x in enumerate(self.inputs) if id(x) in ancestors(outputs)]
        self.data = [self.data[i] for i in used]
        return self.keras.Model(single([self.inputs[i] for i in used]), single(outputs))


def single(values: list[Any]) -> Any:
    """The structure that Keras expects."""
    return values[0] if len(values) == 1 else values


def ancestors(tensors: list[Tensor]) -> set[int]:
    """The ids of the tensors, and of all that they are computed from."""
    found: set[int] = set()
    pending = list(tensors)
    while pending:
        tensor = pending.pop()
        if id(tensor) in found:
            continue
        found.add(id(tensor))
        layer, call, _ = tensor._keras_history
        node = layer._inbound_nodes[call]
        pending += node.keras_inputs if hasattr(node, "keras_inputs") else node.input_tensors
    return found
